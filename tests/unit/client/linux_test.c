/* The client's platform on a real machine. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shm/presence.h"
#include "tests/unit/client/fixture.h"

#define PAGES 8

static void a_dangling_link_is_named_with_the_mount_to_add(void **state)
{
    (void)state;
    char directory[] = "/tmp/ramjet-test-XXXXXX";
    char link[64];
    char lock[64];
    assert_non_null(mkdtemp(directory));
    snprintf(link, sizeof(link), "%s/" RJ_CNC_FILE, directory);
    snprintf(lock, sizeof(lock), "%s/" RJ_PRESENCE_FILE, directory);
    struct rj_presence driver;
    struct rj_fault fault;
    assert_true(rj_presence_open(&driver, directory, O_RDWR | O_CREAT, 0600, &fault));
    assert_true(rj_presence_lock(&driver, RJ_PRESENCE_DRIVER));
    assert_int_equal(symlink("/unmounted/huge/ramjet-abc/cnc.dat", link), 0);

    struct rj_error hidden;
    struct rj_error gone;
    assert_null(rj_client_connect(&RJ_CLIENT_OPTIONS(.directory = directory), 0, &hidden));
    rj_presence_close(&driver);
    assert_null(rj_client_connect(&RJ_CLIENT_OPTIONS(.directory = directory), 0, &gone));
    assert_int_equal(unlink(link) | unlink(lock) | rmdir(directory), 0);
    assert_int_equal(hidden.code, RJ_ERROR_NO_DRIVER);
    assert_contains(hidden.message, "cnc.dat is a link to /unmounted/huge/ramjet-abc/cnc.dat");
    assert_contains(hidden.message, "mount the host's /unmounted/huge at the same path");
    assert_contains(gone.message, "no driver runs in");
}

/* The calls are raw because sanitizers make mlockall() do nothing. */
static void a_retired_file_takes_no_memory_though_memory_is_locked(void **state)
{
    (void)state;
    size_t length = PAGES * (size_t)getpagesize();
    uint8_t *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memset(memory, 1, length);
    assert_int_equal(syscall(SYS_mlockall, MCL_FUTURE), 0);
    rj_client_linux.retire(NULL, &(struct rj_mapping){memory, (int64_t)length});
    assert_int_equal(syscall(SYS_munlockall), 0);
    unsigned char resident[PAGES];
    assert_int_equal(mincore(memory, length, resident), 0);
    for (int page = 0; page < PAGES; page++) {
        assert_int_equal(resident[page] & 1, 0);
    }
    assert_int_equal(memory[length - 1]++, 0);
    munmap(memory, length);
}

int run_linux_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dangling_link_is_named_with_the_mount_to_add),
        cmocka_unit_test(a_retired_file_takes_no_memory_though_memory_is_locked),
    };
    return cmocka_run_group_tests_name("linux", tests, NULL, NULL);
}
