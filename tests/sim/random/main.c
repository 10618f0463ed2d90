/* Usage: test_random FIRST_SEED [COUNT]
 *
 * Runs each seed, and some of them twice to see that they repeat. It goes on after a failure.
 * SIGINT and SIGTERM end it after the seed in hand. */
#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/sim/random/run.h"

#define REPEAT_EVERY 50
#define GATEWAY_EVERY 16
#define MOST_FAILURES 20
#define HANG_SECONDS 120
#define PROGRESS_EVERY 10000

static jmp_buf escape;
static char replay[RJ_FAULT_TEXT_SIZE];
static volatile sig_atomic_t is_interrupted;

static struct {
    uint64_t seeds;
    int failures;
    int64_t messages;
    int64_t seconds;
} totals;

/* A sanitizer calls this before it reports. */
void __asan_on_error(void);
void __asan_on_error(void)
{
    fputs(replay, stderr);
}

static void on_crash(int number)
{
    if (write(STDERR_FILENO, replay, strlen(replay)) < 0) {
        _exit(EXIT_FAILURE);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void on_interrupt(int number)
{
    is_interrupted = number;
}

static void on_failure(void)
{
    longjmp(escape, 1);
}

static bool passes(struct sim_world *world)
{
    world->on_failure = on_failure;
    if (setjmp(escape) != 0) {
        return false;
    }
    bool is_gateway =
        world->seed < FIRST_OUTAGE_SEED && world->seed % GATEWAY_EVERY == GATEWAY_EVERY - 1;
    (is_gateway ? run_gateway : run_world)(world);
    return true;
}

/* Returns the hash of the run, or 0 if it failed. */
static uint64_t run_seed(uint64_t seed)
{
    snprintf(replay, sizeof(replay), "replay: SIM_TRACE=1 %s %" PRIu64 "\n",
             program_invocation_name, seed);
    alarm(HANG_SECONDS);
    struct sim_world *world = sim_world_create(seed);
    uint64_t hash = passes(world) ? world->hash | 1 : 0;
    for (int index = 0; hash == 0 && world->traces && index < world->node_count; index++) {
        sim_print_errors(world->nodes[index]);
    }
    totals.messages += world->messages_read;
    totals.seconds += world->now.ns / RJ_SECOND;
    sim_world_destroy(world);
    return hash;
}

static void print_totals(void)
{
    printf("%" PRIu64 " seeds, %d failed; %" PRId64 " messages checked in %" PRId64
           " simulated seconds\n",
           totals.seeds, totals.failures, totals.messages, totals.seconds);
    fflush(stdout);
}

static bool read_number(const char *text, uint64_t *number)
{
    char *end;
    *number = strtoull(text, &end, 0);
    return text[0] >= '0' && text[0] <= '9' && *end == '\0';
}

int main(int count, char **arguments)
{
    uint64_t first;
    uint64_t seeds = 1;
    if (count < 2 || count > 3 || !read_number(arguments[1], &first) ||
        (count == 3 && !read_number(arguments[2], &seeds))) {
        fprintf(stderr, "usage: %s FIRST_SEED [COUNT]\n", arguments[0]);
        return 2;
    }
    const int crashes[] = {SIGABRT, SIGALRM, SIGFPE, SIGSEGV};
    for (size_t index = 0; index < RJ_COUNT_OF(crashes); index++) {
        signal(crashes[index], on_crash);
    }
    signal(SIGINT, on_interrupt);
    signal(SIGTERM, on_interrupt);
    uint64_t last_hash = 0;
    while (totals.seeds < seeds && totals.failures < MOST_FAILURES && !is_interrupted) {
        uint64_t seed = first + totals.seeds++;
        uint64_t hash = run_seed(seed);
        if (hash != 0 && seed % REPEAT_EVERY == 0 &&
            (hash == last_hash || run_seed(seed) != hash)) {
            fprintf(stderr, "FAILED: the run does not follow from its seed\n");
            hash = 0;
        }
        if (hash == 0) {
            fputs(replay, stderr);
            totals.failures++;
        }
        if (totals.seeds % PROGRESS_EVERY == 0 && totals.seeds < seeds) {
            print_totals();
        }
        last_hash = hash;
    }
    print_totals();
    return totals.failures == 0 && totals.seeds == seeds ? EXIT_SUCCESS : EXIT_FAILURE;
}
