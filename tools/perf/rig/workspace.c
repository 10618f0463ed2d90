#include "tools/perf/rig/workspace.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <mntent.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "shm/mapping.h"
#include "tools/perf/rig/host.h"

#define HUGE_PAGE (INT64_C(2) << 20)
#define PAGES_FOR_A_DRIVER 77 /* DPDK's memory and cnc.dat */
#define PAGES_FOR_COMMANDS 32
#define FOLDER_NAME "ramjet-perf-XXXXXX"

static int64_t pages_needed(const struct perf_options *options)
{
    if (options->driver == PERF_FLOOR) {
        return 2 * PAGES_FOR_A_DRIVER;
    }
    int64_t log = 3 * options->term_length / HUGE_PAGE + 1;
    return 2 * PAGES_FOR_A_DRIVER + (3 + rj_max(options->destinations, 1)) * log +
           2 * options->idle_streams +
           (options->task == PERF_TASK_COMMANDS ? PAGES_FOR_COMMANDS : 0);
}

static bool make_folder(char path[PERF_FOLDER_SIZE], const char *parent)
{
    if (snprintf(path, PERF_FOLDER_SIZE, "%s/" FOLDER_NAME, parent) >= PERF_FOLDER_SIZE ||
        mkdtemp(path) == NULL) {
        path[0] = '\0';
    }
    return path[0] != '\0';
}

static bool use_existing_mount(struct perf_workspace *workspace)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (mounts == NULL) {
        return false;
    }
    const struct mntent *entry;
    while ((entry = getmntent(mounts)) != NULL) {
        if (strcmp(entry->mnt_type, "hugetlbfs") == 0 && hasmntopt(entry, "size") == NULL &&
            rj_huge_page_size(entry->mnt_dir) == HUGE_PAGE &&
            make_folder(workspace->huge_path, entry->mnt_dir)) {
            break;
        }
    }
    endmntent(mounts);
    return workspace->huge_path[0] != '\0';
}

static bool mount_privately(struct perf_workspace *workspace)
{
    char *path = workspace->huge_path;
    workspace->is_mounted = unshare(CLONE_NEWNS) == 0 &&
                            mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
                            make_folder(path, workspace->path) &&
                            mount("none", path, "hugetlbfs", 0, "pagesize=2M,mode=0700") == 0;
    if (!workspace->is_mounted) {
        path[0] = '\0';
    }
    return workspace->is_mounted;
}

bool perf_workspace_create(struct perf_workspace *workspace, const struct perf_options *options,
                           struct rj_fault *fault)
{
    if (!make_folder(workspace->path, "/dev/shm")) {
        return rj_fail_os(fault, errno, "cannot make a folder in /dev/shm");
    }
    if (options->pages == PERF_PAGES_ORDINARY || options->attach[PERF_NEAR] != NULL) {
        return true;
    }
    int64_t needed = pages_needed(options);
    int64_t free_pages = perf_free_huge_pages();
    if (free_pages >= needed && (mount_privately(workspace) || use_existing_mount(workspace))) {
        return true;
    }
    if (options->pages == PERF_PAGES_AUTOMATIC) {
        return true;
    }
    if (free_pages >= needed) {
        return perf_fail(fault, "there is no hugetlbfs of 2 MiB pages that this user can write to: "
                                "mount one, or run as root");
    }
    return perf_fail(fault,
                     "this needs %" PRId64 " free huge pages of 2 MiB, and there are %" PRId64
                     ": raise vm.nr_hugepages, or leave out --pages huge",
                     needed, free_pages);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    if (path[0] != '\0') {
        nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    }
}

void perf_workspace_remove(struct perf_workspace *workspace)
{
    if (workspace->is_mounted) {
        umount2(workspace->huge_path, MNT_DETACH);
    }
    remove_tree(workspace->huge_path);
    remove_tree(workspace->path);
    *workspace = (struct perf_workspace){0};
}
