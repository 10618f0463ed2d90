/* Mapped files, and the locks that tell who is alive. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shm/mapping.h"
#include "shm/presence.h"
#include "tests/unit/shm/groups.h"

#define LENGTH (1 << 20)

static char directory[64];
static char path[128];
static char lock_path[128];
static struct rj_fault fault;

static int set_up(void **state)
{
    (void)state;
    snprintf(directory, sizeof(directory), "/dev/shm/ramjet-test-XXXXXX");
    bool is_made = mkdtemp(directory) != NULL;
    snprintf(path, sizeof(path), "%s/file", directory);
    snprintf(lock_path, sizeof(lock_path), "%s/" RJ_PRESENCE_FILE, directory);
    return !is_made;
}

static int tear_down(void **state)
{
    (void)state;
    unlink(path);
    unlink(lock_path);
    return rmdir(directory);
}

static struct stat status_of(const char *file)
{
    struct stat status = {0};
    assert_int_equal(stat(file, &status), 0);
    return status;
}

static void a_new_file_is_whole_shared_and_has_its_mode(void **state)
{
    (void)state;
    struct rj_mapping made;
    struct rj_mapping opened;
    struct rj_file_plan plan = {LENGTH, 0660, getegid(), 0};
    mode_t mask = umask(077);
    bool is_made = rj_mapping_create(&made, path, &plan, &fault);
    umask(mask);
    assert_true(is_made);
    assert_int_equal(status_of(path).st_mode & 0777, 0660);
    assert_true(status_of(path).st_blocks * 512 >= LENGTH);
    ((uint8_t *)made.memory)[LENGTH - 4] = 7;

    assert_false(rj_mapping_create(&opened, path, &plan, &fault));
    assert_int_equal(fault.os_error, EEXIST);
    assert_true(rj_mapping_open(&opened, path, RJ_MAP_PRE_TOUCHED, &fault));
    assert_true(opened.length == LENGTH && i32_at(opened.memory, LENGTH - 4) == 7);
    assert_int_equal(rj_huge_page_size(path), 0);
    rj_mapping_close(&opened);
    rj_mapping_close(&made);
    rj_mapping_close(&made);
    assert_null(made.memory);
}

static void a_sparse_file_stays_sparse_until_it_is_touched(void **state)
{
    (void)state;
    struct rj_mapping mapping;
    struct rj_file_plan plan = {64 * LENGTH, 0600, -1, RJ_ANY_NODE, true};
    assert_true(rj_mapping_create(&mapping, path, &plan, &fault));
    rj_mapping_close(&mapping);
    assert_true(rj_mapping_open(&mapping, path, RJ_MAP_PRE_TOUCHED, &fault));
    assert_int_equal(status_of(path).st_blocks, 0);
    assert_true(rj_mapping_touch((uint8_t *)mapping.memory + 4090, 10));
    assert_in_range(status_of(path).st_blocks * 512, 8192, 2 * LENGTH);
    rj_mapping_close(&mapping);
}

static void a_failure_leaves_no_file_and_follows_no_link(void **state)
{
    (void)state;
    struct rj_mapping mapping;
    struct rj_file_plan plan = {INT64_C(1) << 60, 0600, -1, RJ_ANY_NODE};
    assert_false(rj_mapping_create(&mapping, path, &plan, &fault));
    assert_int_equal(fault.code, RJ_FAULT_STORAGE_SPACE);
    assert_false(rj_mapping_open(&mapping, path, RJ_MAP_READ_ONLY, &fault));
    assert_int_equal(fault.os_error, ENOENT);

    struct rj_presence presence;
    plan.length = 4096;
    assert_int_equal(symlink(path, lock_path), 0);
    assert_false(rj_mapping_create(&mapping, lock_path, &plan, &fault));
    assert_false(rj_presence_open(&presence, directory, O_RDWR | O_CREAT, 0600, &fault));
    rj_presence_close(&presence);
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_false(rj_mapping_open(&mapping, path, RJ_MAP_READ_ONLY, &fault));
    assert_int_equal(fault.os_error, ENODATA);
}

static void a_lock_belongs_to_one_opening_of_the_file(void **state)
{
    (void)state;
    struct rj_presence driver;
    struct rj_presence client;
    assert_false(rj_presence_open(&client, directory, O_RDWR, 0, &fault));
    assert_int_equal(fault.os_error, ENOENT);
    assert_true(rj_presence_open(&driver, directory, O_RDWR | O_CREAT, 0600, &fault));
    assert_true(rj_presence_open(&client, directory, O_RDWR, 0, &fault));
    assert_true(rj_presence_lock(&driver, RJ_PRESENCE_DRIVER));
    assert_false(rj_presence_lock(&client, RJ_PRESENCE_DRIVER));
    assert_true(rj_presence_lock(&client, RJ_PRESENCE_SLOT(0)));
    assert_true(rj_presence_is_held(&driver, RJ_PRESENCE_SLOT(0)));
    rj_presence_unlock(&client, RJ_PRESENCE_SLOT(0));
    assert_false(rj_presence_is_held(&driver, RJ_PRESENCE_SLOT(0)));
    rj_presence_close(&driver);
    assert_false(rj_presence_is_held(&client, RJ_PRESENCE_DRIVER));
    rj_presence_close(&client);
}

/* Takes the lock and forks. The grandchild says so; both then live until `line` is closed. */
static _Noreturn void hold_and_fork(int line)
{
    struct rj_presence presence;
    char byte = 0;
    if (!rj_presence_open(&presence, directory, O_RDWR, 0, &fault) ||
        !rj_presence_lock(&presence, RJ_PRESENCE_DRIVER) ||
        (fork() == 0 && write(line, &byte, 1) != 1)) {
        _exit(1);
    }
    _exit(read(line, &byte, 1) != 0);
}

static void a_death_is_seen_at_once_though_a_forked_child_lives(void **state)
{
    (void)state;
    struct rj_presence watcher;
    int line[2];
    char byte;
    assert_true(rj_presence_open(&watcher, directory, O_RDONLY | O_CREAT, 0600, &fault));
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, line), 0);
    pid_t holder = fork();
    assert_true(holder >= 0);
    if (holder == 0) {
        close(line[0]);
        hold_and_fork(line[1]);
    }
    close(line[1]);
    assert_int_equal(read(line[0], &byte, 1), 1);
    assert_true(rj_presence_is_held(&watcher, RJ_PRESENCE_DRIVER));
    kill(holder, SIGKILL);
    assert_int_equal(waitpid(holder, NULL, 0), holder);
    assert_false(rj_presence_is_held(&watcher, RJ_PRESENCE_DRIVER));
    assert_true(recv(line[0], &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN);
    close(line[0]);
    rj_presence_close(&watcher);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int run_file_tests(void)
{
    const struct CMUnitTest files[] = {
        TEST(a_new_file_is_whole_shared_and_has_its_mode),
        TEST(a_sparse_file_stays_sparse_until_it_is_touched),
        TEST(a_failure_leaves_no_file_and_follows_no_link),
        TEST(a_lock_belongs_to_one_opening_of_the_file),
        TEST(a_death_is_seen_at_once_though_a_forked_child_lives),
    };
    return cmocka_run_group_tests(files, NULL, NULL);
}
