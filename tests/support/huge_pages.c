#include "tests/support/huge_pages.h"

#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "tests/support/scratch.h"
#include "tests/support/wait.h"

#define POOL_FOLDER "/sys/kernel/mm/hugepages/hugepages-2048kB/"
#define POOL_LOCK "/run/lock/ramjet-hugepages.lock"

static bool has_private_mounts;

bool test_private_mounts(void)
{
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0) {
        perror("skipped: cannot make a mount namespace");
        return false;
    }
    has_private_mounts = true;
    test_huge_pages_unmount();
    return true;
}

static long read_number(const char *path)
{
    char text[32] = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = descriptor >= 0 && read(descriptor, text, sizeof(text) - 1) > 0;
    close(descriptor);
    return is_read ? strtol(text, NULL, 10) : 0;
}

/* Pages that were given back while in use count as surplus until they are free. */
static long pool_size(void)
{
    return read_number(POOL_FOLDER "nr_hugepages") - read_number(POOL_FOLDER "surplus_hugepages");
}

/* Returns by how much the pool did change. */
static long change_pool(long pages)
{
    int lock = open(POOL_LOCK, O_RDONLY | O_CREAT | O_CLOEXEC, 0644);
    flock(lock, LOCK_EX);
    long before = pool_size();
    int descriptor = open(POOL_FOLDER "nr_hugepages", O_WRONLY | O_CLOEXEC);
    dprintf(descriptor, "%ld\n", rj_max(0, before + pages));
    close(descriptor);
    long change = pool_size() - before;
    close(lock);
    return change;
}

/* Adds the pages, reports how many, and takes them off again once the test's end of `lifeline`
 * is closed. */
static void guard_pages(int pages, int answers, int lifeline)
{
    setsid();
    signal(SIGPIPE, SIG_IGN);
    long added = change_pool(pages);
    char ignored;
    if (write(answers, &added, sizeof(added)) == sizeof(added)) {
        while (read(lifeline, &ignored, 1) > 0) {
        }
    }
    change_pool(-added);
    _exit(0);
}

bool test_huge_pages_reserve(int pages)
{
    int answers[2];
    int lifeline[2];
    long added = 0;
    if (pipe2(answers, O_CLOEXEC) != 0 || pipe2(lifeline, O_CLOEXEC) != 0) {
        return false;
    }
    if (fork() == 0) {
        close(lifeline[1]);
        guard_pages(pages, answers[1], lifeline[0]);
    }
    close(answers[1]);
    close(lifeline[0]);
    bool is_reserved = read(answers[0], &added, sizeof(added)) == sizeof(added) && added >= pages;
    close(answers[0]);
    if (!is_reserved) {
        fprintf(stderr, "skipped: got %ld of %d huge pages; this needs root\n", added, pages);
    }
    return is_reserved;
}

const char *test_huge_pages_mount(const char *name, int pages)
{
    const char *path = test_text("%s/%s", test_scratch(), name);
    const char *options = test_text("pagesize=2M,size=%dM,min_size=%dM", 2 * pages, 2 * pages);
    assert_true(has_private_mounts);
    assert_int_equal(mkdir(path, 0755), 0);
    /* Until they are set aside, another test's driver may borrow the pages. */
    WAIT_UNTIL(mount("none", path, "hugetlbfs", 0, options) == 0);
    return path;
}

int test_huge_pages_used(const char *mount)
{
    struct statvfs status;
    assert_int_equal(statvfs(mount, &status), 0);
    return (int)(status.f_blocks - status.f_bfree);
}

void test_huge_pages_unmount(void)
{
    for (bool has_unmounted = has_private_mounts; has_unmounted;) {
        has_unmounted = false;
        FILE *mounts = setmntent("/proc/self/mounts", "re");
        assert_non_null(mounts);
        for (struct mntent *entry; !has_unmounted && (entry = getmntent(mounts)) != NULL;) {
            has_unmounted = strcmp(entry->mnt_type, "hugetlbfs") == 0 &&
                            umount2(entry->mnt_dir, MNT_DETACH) == 0;
        }
        endmntent(mounts);
    }
}
