#include "tools/perf/rig/signals.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static int descriptor = -1;
static int interruption;

bool perf_signals_hold(void)
{
    static const int held[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGCHLD, SIGUSR1};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t index = 0; index < RJ_COUNT_OF(held); index++) {
        sigaddset(&signals, held[index]);
    }
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, there would be no child to wait for */
    sigprocmask(SIG_BLOCK, &signals, NULL);
    descriptor = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return descriptor >= 0;
}

void perf_signals_release(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    close(descriptor);
}

bool perf_signals_wait(int input, int64_t timeout_ns)
{
    struct pollfd waits[] = {{input, POLLIN}, {descriptor, POLLIN}};
    ppoll(waits, RJ_COUNT_OF(waits),
          &(struct timespec){timeout_ns / RJ_SECOND, timeout_ns % RJ_SECOND}, NULL);
    struct signalfd_siginfo information;
    while (read(descriptor, &information, sizeof(information)) == sizeof(information)) {
        if (information.ssi_signo != SIGCHLD && information.ssi_signo != SIGUSR1) {
            interruption = (int)information.ssi_signo;
        }
    }
    return waits[0].revents != 0;
}

int perf_interruption(void)
{
    return interruption;
}
