#include "tests/support/daemon.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_DAEMONS 64
#define MOST_WORDS 512
#define EXIT_NOT_RUN 127
#define GRACE_NS (5 * RJ_SECOND)

struct words {
    const char *list[MOST_WORDS];
    int count;
};

static struct test_daemon daemons[MOST_DAEMONS];
static int daemon_count;

static void add_words(struct words *words, const char *const *more)
{
    for (; more != NULL && *more != NULL; more++) {
        assert_true(words->count + 1 < MOST_WORDS);
        words->list[words->count++] = *more;
    }
}

static bool is_given(const struct words *variables, const char *variable)
{
    size_t length = strcspn(variable, "=") + 1;
    for (int index = 0; index < variables->count; index++) {
        if (strncmp(variables->list[index], variable, length) == 0) {
            return true;
        }
    }
    return false;
}

/* The first value for a name wins. */
static void add_variables(struct words *variables, const char *const *more)
{
    for (; more != NULL && *more != NULL; more++) {
        if (!is_given(variables, *more)) {
            add_words(variables, TEST_WORDS(*more));
        }
    }
}

static void become_daemon(const struct test_daemon *daemon, const struct words *command,
                          const struct words *variables)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open(daemon->output_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDOUT_FILENO);
    dup2(open(daemon->errors_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
    execve(command->list[0], (char *const *)command->list, (char *const *)variables->list);
    _exit(EXIT_NOT_RUN);
}

struct test_daemon *test_daemon_spawn(const char *name, const char *const *arguments,
                                      const char *const *environment)
{
    assert_true(daemon_count < MOST_DAEMONS);
    struct test_daemon *daemon = &daemons[daemon_count++];
    *daemon = (struct test_daemon){
        .directory = name[0] == '/' ? name : test_text("%s/%s", test_scratch(), name),
        .output_path = test_text("%s/%d.out", test_scratch(), daemon_count),
        .errors_path = test_text("%s/%d.err", test_scratch(), daemon_count),
    };
    struct words command = {{TEST_RAMJETD}, 1};
    add_words(&command, arguments);
    struct words variables = {0};
    add_variables(&variables, environment);
    add_variables(&variables,
                  TEST_WORDS(test_text("AERON_DIR=%s", daemon->directory), "RAMJET_HUGEPAGES=off",
                             "AERON_TERM_BUFFER_LENGTH=64k", "AERON_IPC_TERM_BUFFER_LENGTH=64k"));
    for (char **variable = environ; *variable != NULL; variable++) {
        if (strncmp(*variable, "AERON_", strlen("AERON_")) != 0 &&
            strncmp(*variable, "RAMJET_", strlen("RAMJET_")) != 0) {
            add_variables(&variables, TEST_WORDS(*variable));
        }
    }
    daemon->pid = fork();
    assert_true(daemon->pid >= 0);
    if (daemon->pid == 0) {
        become_daemon(daemon, &command, &variables);
    }
    return daemon;
}

static bool is_ready(struct test_daemon *daemon)
{
    struct rj_fault fault;
    if (waitpid(daemon->pid, NULL, WNOHANG) == daemon->pid) {
        daemon->pid = 0;
        fail_msg("ramjetd ended: %s%s", test_daemon_output(daemon), test_daemon_errors(daemon));
    }
    char path[4096];
    snprintf(path, sizeof(path), "%s/" RJ_CNC_FILE, daemon->directory);
    rj_mapping_close(&daemon->mapping);
    return rj_mapping_open(&daemon->mapping, path, RJ_MAP_READ_WRITE, &fault) &&
           rj_cnc_attach(&daemon->cnc, daemon->mapping.memory, daemon->mapping.length, &fault) ==
               RJ_CNC_READY &&
           daemon->cnc.header->pid == daemon->pid;
}

void test_daemon_await_ready(struct test_daemon *daemon)
{
    WAIT_UNTIL(is_ready(daemon));
}

struct test_daemon *test_daemon_start(const char *name, const char *const *arguments)
{
    struct test_daemon *daemon = test_daemon_spawn(name, arguments, NULL);
    test_daemon_await_ready(daemon);
    return daemon;
}

static struct test_daemon *spawn_end(int index, const char *const *arguments)
{
    const char *name = index == 0 ? "a" : "b";
    const char *role = index == 0 ? "server" : "client";
    const char *address = index == 0 ? TEST_ADDRESS_A : TEST_ADDRESS_B;
    const char *device =
        test_text("RAMJET_PORT_0_DEVICE=net_memif0,role=%s,socket=%s/memif", role, test_scratch());
    return test_daemon_spawn(name, arguments,
                             TEST_WORDS(device, test_text("RAMJET_PORT_0_ADDRESS=%s/24", address)));
}

void test_daemon_start_pair(struct test_daemon *pair[2], const char *const *arguments)
{
    pair[0] = spawn_end(0, arguments);
    pair[1] = spawn_end(1, arguments);
    test_daemon_await_ready(pair[0]);
    test_daemon_await_ready(pair[1]);
    WAIT_UNTIL(test_port_counter(pair[0], 0, RJ_PORT_LINK_UP) == 1 &&
               test_port_counter(pair[1], 0, RJ_PORT_LINK_UP) == 1);
}

void test_daemon_restart(struct test_daemon *pair[2], int index, const char *const *arguments)
{
    rj_mapping_close(&pair[index]->mapping);
    pair[index] = spawn_end(index, arguments);
    test_daemon_await_ready(pair[index]);
}

int test_daemon_wait(struct test_daemon *daemon)
{
    int status = 0;
    assert_true(daemon->pid > 0);
    WAIT_UNTIL(waitpid(daemon->pid, &status, WNOHANG) == daemon->pid);
    daemon->pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int test_daemon_stop(struct test_daemon *daemon)
{
    assert_true(daemon->pid > 0);
    kill(daemon->pid, SIGTERM);
    return test_daemon_wait(daemon);
}

void test_daemon_kill(struct test_daemon *daemon)
{
    assert_true(daemon->pid > 0);
    kill(daemon->pid, SIGKILL);
    test_daemon_wait(daemon);
}

const char *test_daemon_output(const struct test_daemon *daemon)
{
    return test_read_file(daemon->output_path);
}

const char *test_daemon_errors(const struct test_daemon *daemon)
{
    return test_read_file(daemon->errors_path);
}

static int64_t keyed_counter(const struct test_daemon *daemon, int32_t type, const void *key,
                             size_t key_length)
{
    const struct rj_counters *counters = &daemon->cnc.counters;
    int32_t id = RJ_NO_COUNTER;
    do {
        id = rj_counters_next(counters, id);
        assert_true(id != RJ_NO_COUNTER);
    } while (counters->metadata[id].type != type ||
             memcmp(&counters->metadata[id].key, key, key_length) != 0);
    return rj_counter_get(&counters->values[id]);
}

int64_t test_system_counter(const struct test_daemon *daemon, enum rj_system_counter which)
{
    return rj_counter_get(&daemon->cnc.counters.values[which]);
}

int64_t test_driver_counter(const struct test_daemon *daemon, enum rj_driver_counter which)
{
    int32_t key = (int32_t)which;
    return keyed_counter(daemon, RJ_COUNTER_TYPE_DRIVER, &key, sizeof(key));
}

int64_t test_port_counter(const struct test_daemon *daemon, int32_t path,
                          enum rj_port_counter which)
{
    struct rj_port_counter_key key = {path, (int32_t)which};
    return keyed_counter(daemon, RJ_COUNTER_TYPE_PORT, &key, sizeof(key));
}

int test_daemon_error_count(const struct test_daemon *daemon, const char *text)
{
    int count = 0;
    struct rj_error_entry entry;
    for (int64_t offset = 0; rj_error_log_next(&daemon->cnc.errors, &offset, &entry);) {
        if (memmem(entry.text.bytes, (size_t)entry.text.length, text, strlen(text)) != NULL) {
            count += entry.count;
        }
    }
    return count;
}

const char *test_daemon_thread(const struct test_daemon *daemon, const char *name)
{
    glob_t threads = {0};
    const char *found = NULL;
    glob(test_text("/proc/%d/task/*", daemon->pid), 0, NULL, &threads);
    for (size_t index = 0; index < threads.gl_pathc; index++) {
        const char *comm = test_read_file(test_text("%s/comm", threads.gl_pathv[index]));
        if (strcmp(comm, test_text("%s\n", name)) == 0) {
            found = test_text("%s", threads.gl_pathv[index]);
        }
    }
    globfree(&threads);
    return found;
}

/* A driver that is killed leaves DPDK's files behind, and no record of its coverage. */
static void end_gently(struct test_daemon *daemon)
{
    kill(daemon->pid, SIGTERM);
    kill(daemon->pid, SIGCONT);
    for (int64_t deadline_ns = test_now_ns() + GRACE_NS; test_now_ns() < deadline_ns;) {
        if (waitpid(daemon->pid, NULL, WNOHANG) != 0) {
            return;
        }
        test_sleep(RJ_MILLISECOND);
    }
    test_daemon_kill(daemon);
}

int test_daemons_tear_down(void **state)
{
    (void)state;
    while (daemon_count > 0) {
        struct test_daemon *daemon = &daemons[--daemon_count];
        if (daemon->pid > 0) {
            end_gently(daemon);
        }
        rj_mapping_close(&daemon->mapping);
    }
    test_scratch_remove();
    return 0;
}
