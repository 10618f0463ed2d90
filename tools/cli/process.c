#include "tools/cli/process.h"

#include <signal.h>
#include <time.h>

static int must_stop;

int64_t rj_cli_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * RJ_SECOND + now.tv_nsec;
}

int64_t rj_cli_epoch_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / RJ_MILLISECOND;
}

static void note_stop(int number)
{
    (void)number;
    rj_store_relaxed(&must_stop, 1);
}

void rj_cli_catch_stop(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t index = 0; index < RJ_COUNT_OF(numbers); index++) {
        struct sigaction before;
        sigaction(numbers[index], NULL, &before);
        if (numbers[index] != SIGHUP || before.sa_handler != SIG_IGN) { /* as under nohup */
            sigaction(numbers[index], &(struct sigaction){.sa_handler = note_stop}, NULL);
        }
    }
}

bool rj_cli_must_stop(void)
{
    return rj_load_relaxed(&must_stop) != 0;
}

void rj_cli_sleep(int64_t ns)
{
    nanosleep(&(struct timespec){ns / RJ_SECOND, ns % RJ_SECOND}, NULL);
}
