#include "dpdk_driver/directory/huge_folder.h"

#include <errno.h>
#include <inttypes.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "dpdk_driver/directory/predecessor.h"
#include "shm/mapping.h"

bool rj_huge_pages_suit(const char *path, struct rj_fault *fault)
{
    int64_t page_size = rj_huge_page_size(path);
    if (page_size == 0) {
        return rj_fail(fault, RJ_FAULT_STORAGE_SPACE, "%s is not on a hugetlbfs mount", path);
    }
    if (page_size > RJ_LARGEST_FILE_PAGE) {
        return rj_fail(fault, RJ_FAULT_STORAGE_SPACE,
                       "%s has pages of %" PRId64 " MiB, and each log would take a whole one", path,
                       page_size >> 20);
    }
    return true;
}

/* Reclaiming goes by the sticky bit, so it is set last, once the folder is locked. */
static bool prepare(struct rj_huge_folder *folder, const struct rj_access *access,
                    struct rj_fault *fault)
{
    const char *path = folder->path.text;
    struct stat status;
    if (!rj_folder_lock(path, &folder->presence, fault) ||
        !rj_folder_restrict(path, access, fault)) {
        return false;
    }
    if (stat(path, &status) != 0 || chmod(path, (status.st_mode & ACCESSPERMS) | S_ISVTX) != 0) {
        return rj_fail_os(fault, errno, "cannot set the mode of %s", path);
    }
    return rj_folder_furnish(path, access, fault);
}

static bool open_under(struct rj_huge_folder *folder, const char *mount,
                       const struct rj_access *access, struct rj_logger *logger,
                       struct rj_fault *fault)
{
    struct rj_file_path real;
    if (realpath(mount, real.text) == NULL) {
        return rj_fail_os(fault, errno, "cannot use %s", mount);
    }
    if (strlen(real.text) >= RJ_DIRECTORY_SIZE) {
        return rj_fail_os(fault, ENAMETOOLONG, "cannot use %s", mount);
    }
    if (!rj_huge_pages_suit(real.text, fault) || !rj_folder_is_trusted(real.text, fault)) {
        return false;
    }
    rj_predecessor_reclaim_mount(real.text, logger);
    struct rj_file_path path = rj_file_path_join(real.text, RJ_HUGE_FOLDER_PREFIX "XXXXXX");
    if (mkdtemp(path.text) == NULL) {
        return rj_fail_os(fault, errno, "cannot make a folder in %s", mount);
    }
    folder->path = path;
    if (!prepare(folder, access, fault)) {
        rj_huge_folder_close(folder);
        return false;
    }
    return true;
}

bool rj_huge_folder_open(struct rj_huge_folder *folder, const char *mount,
                         const struct rj_access *access, struct rj_logger *logger,
                         struct rj_fault *fault)
{
    if (mount[0] != '\0') {
        return open_under(folder, mount, access, logger, fault);
    }
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (mounts == NULL) {
        return rj_fail_os(fault, errno, "cannot read /proc/self/mounts");
    }
    rj_fault_set(fault, RJ_FAULT_STORAGE_SPACE, 0, "no hugetlbfs is mounted");
    struct mntent entry;
    char strings[2 * PATH_MAX];
    bool is_open = false;
    while (!is_open && getmntent_r(mounts, &entry, strings, sizeof(strings)) != NULL) {
        is_open = strcmp(entry.mnt_type, "hugetlbfs") == 0 &&
                  open_under(folder, entry.mnt_dir, access, logger, fault);
    }
    endmntent(mounts);
    return is_open;
}

void rj_huge_folder_close(struct rj_huge_folder *folder)
{
    if (folder->path.text[0] != '\0') {
        rj_folder_delete(folder->path.text, true);
        rj_presence_close(&folder->presence);
        folder->path.text[0] = '\0';
    }
}
