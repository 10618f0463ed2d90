#include "tests/system/command_support.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct test_daemon *start_driver(const char *extra)
{
    return test_daemon_start(
        "driver",
        TEST_WORDS("-Dramjet.command.ring.size=4k", "-Daeron.threading.mode=SHARED",
                   "-Daeron.timer.interval=10ms", "-Daeron.publication.linger.timeout=0",
                   "-Daeron.counters.free.to.reuse.timeout=100ms",
                   "-Dramjet.events.lag.timeout=30s", "-Daeron.publication.unblock.timeout=200s",
                   extra != NULL ? extra : "-Daeron.client.liveness.timeout=100s"));
}

void stop_driver(const struct test_daemon *daemon)
{
    int status;
    assert_int_equal(kill(daemon->pid, SIGSTOP), 0);
    assert_int_equal(waitpid(daemon->pid, &status, WUNTRACED), daemon->pid);
}

void continue_driver(const struct test_daemon *daemon)
{
    assert_int_equal(kill(daemon->pid, SIGCONT), 0);
}

struct rj_client *connect_to(const struct test_daemon *daemon, struct rj_client_options options)
{
    options.directory = daemon->directory;
    struct rj_client *client = rj_client_connect(&options, PATIENT, NULL);
    assert_non_null(client);
    return client;
}

static int64_t add_up(const struct test_daemon *daemon, int32_t type, bool by_value)
{
    const struct rj_counters *counters = &daemon->cnc.counters;
    int64_t total = 0;
    int32_t id = RJ_NO_COUNTER;
    while ((id = rj_counters_next(counters, id)) != RJ_NO_COUNTER) {
        if (type == -1 || counters->metadata[id].type == type) {
            total += by_value ? rj_counter_get(&counters->values[id]) : 1;
        }
    }
    return total;
}

int count_counters(const struct test_daemon *daemon, int32_t type)
{
    return (int)add_up(daemon, type, false);
}

int64_t sum_counters(const struct test_daemon *daemon, int32_t type)
{
    return add_up(daemon, type, true);
}

pid_t start_child(int (*run)(void *), void *argument)
{
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGSEGV, SIG_DFL); /* cmocka's handlers belong to the parent */
        signal(SIGBUS, SIG_DFL);
        _exit(run(argument));
    }
    return child;
}

int await_child(pid_t child)
{
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

void require_in_child(bool is_well, const char *what, const struct rj_error *error)
{
    if (!is_well) {
        fprintf(stderr, "not so: %s. %s\n", what, error != NULL ? error->message : "");
        _exit(EXIT_FAILURE);
    }
}
