#include "dpdk_driver/directory/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/port/thread.h"
#include "dpdk_driver/state/state_file.h"
#include "dpdk_driver/threads/clock.h"
#include "shm/capture.h"
#include "shm/cnc.h"
#include "shm/loss_report.h"
#include "shm/measures.h"
#include "shm/neighbour_table.h"

#define GROUP_ENTRY_SIZE ((size_t)1024 * 1024) /* it lists every member */
#define LOCK_ATTEMPTS 8
/* A process that was killed keeps its lock until the kernel has unmapped its memory. */
#define DYING_NS RJ_SECOND
#define LOCK_RETRY_NS (2 * RJ_MILLISECOND)

static const char *const log_folders[] = {RJ_PUBLICATIONS_FOLDER, RJ_IMAGES_FOLDER, RJ_POOL_FOLDER};
static const char *const files[] = {RJ_CNC_FILE,        RJ_STATE_FILE,    RJ_LOSS_REPORT_FILE,
                                    RJ_NEIGHBOURS_FILE, RJ_MEASURES_FILE, RJ_CAPTURE_FILE,
                                    RJ_CONTROL_SOCKET};

struct rj_file_path rj_file_path_join(const char *folder, const char *name)
{
    struct rj_file_path path;
    snprintf(path.text, sizeof(path.text), "%s/%s", folder, name);
    return path;
}

struct rj_file_path rj_file_path_new(const char *folder, const char *name)
{
    struct rj_file_path path;
    snprintf(path.text, sizeof(path.text), "%s/%s" RJ_NEW_SUFFIX, folder, name);
    return path;
}

struct rj_log_name rj_log_name_in(const char *folder, int64_t number)
{
    struct rj_log_name name;
    snprintf(name.text, sizeof(name.text), "%s/%" PRId64 RJ_LOG_SUFFIX, folder, number);
    return name;
}

void rj_file_path_ascend(struct rj_file_path *path)
{
    char *slash = strrchr(path->text, '/');
    if (slash != NULL) {
        *slash = '\0';
    }
}

bool rj_access_init(struct rj_access *access, unsigned file_mode, const char *group,
                    struct rj_fault *fault)
{
    *access = (struct rj_access){.file_mode = file_mode, .group = -1};
    if (group[0] == '\0') {
        return true;
    }
    char *end;
    long long number = strtoll(group, &end, 10);
    if (*end == '\0' && number >= 0 && number < UINT32_MAX) {
        access->group = number;
        return true;
    }
    struct group entry;
    struct group *found = NULL;
    char *buffer = rj_allocate(GROUP_ENTRY_SIZE);
    if (buffer == NULL) {
        return rj_fail_memory(fault);
    }
    getgrnam_r(group, &entry, buffer, GROUP_ENTRY_SIZE, &found);
    free(buffer);
    if (found == NULL) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "ramjet.client.group: this host has no group \"%s\"; make it with groupadd, "
                       "or give a group's number",
                       group);
    }
    access->group = entry.gr_gid;
    return true;
}

static bool is_ours_or_roots(const struct stat *status)
{
    return status->st_uid == geteuid() || status->st_uid == 0;
}

static bool make_component(const char *path, int *made, struct rj_fault *fault)
{
    struct stat status;
    if (lstat(path, &status) != 0) {
        if (mkdir(path, 0755) == 0) {
            ++*made;
            return true;
        }
        if (errno != EEXIST || lstat(path, &status) != 0) {
            return rj_fail_os(fault, errno, "cannot make the directory %s", path);
        }
    }
    if (S_ISLNK(status.st_mode) && !is_ours_or_roots(&status)) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "%s is a link made by user %u, which the driver will not follow", path,
                       status.st_uid);
    }
    return true;
}

bool rj_folder_make_path(const char *path, int *made, struct rj_fault *fault)
{
    struct rj_file_path prefix = rj_file_path_join(path, "");
    for (char *slash = strchr(prefix.text + 1, '/'); slash != NULL;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!make_component(prefix.text, made, fault)) {
            return false;
        }
        *slash = '/';
    }
    return true;
}

bool rj_folder_is_trusted(const char *path, struct rj_fault *fault)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return rj_fail_os(fault, errno, "cannot use %s", path);
    }
    if (!S_ISDIR(status.st_mode)) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "%s is not a directory", path);
    }
    if (!is_ours_or_roots(&status)) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "%s belongs to user %u, who could swap the driver's files", path,
                       status.st_uid);
    }
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && (status.st_mode & S_ISVTX) == 0) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "other users can swap the files in %s (chmod +t or go-w stops that)", path);
    }
    return true;
}

static bool is_listed(const char *name, const char *const *list, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        size_t length = strlen(list[index]);
        if (strncmp(name, list[index], length) == 0 &&
            (name[length] == '\0' ||
             (list == files && strcmp(name + length, RJ_NEW_SUFFIX) == 0))) {
            return true;
        }
    }
    return false;
}

bool rj_folder_is_dedicated(const char *path)
{
    static const char *const others[] = {".", "..", RJ_PRESENCE_FILE};
    struct stat status;
    struct stat parent;
    if (stat(path, &status) != 0 || stat(rj_file_path_join(path, "..").text, &parent) != 0 ||
        status.st_uid != geteuid() || (status.st_mode & S_ISVTX) != 0 ||
        status.st_dev != parent.st_dev) {
        return false;
    }
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return false;
    }
    const struct dirent *entry;
    while ((entry = readdir(folder)) != NULL &&
           (is_listed(entry->d_name, others, RJ_COUNT_OF(others)) ||
            is_listed(entry->d_name, files, RJ_COUNT_OF(files)) ||
            is_listed(entry->d_name, log_folders, RJ_COUNT_OF(log_folders)))) {
    }
    closedir(folder);
    return entry == NULL;
}

static bool refuse_group(const char *path, const struct rj_access *access, struct rj_fault *fault)
{
    rj_fault_set(fault, RJ_FAULT_GENERIC, errno,
                 "cannot give %s to group %lld, which ramjet.client.group names and the driver's "
                 "user must be a member of",
                 path, (long long)access->group);
    return false;
}

bool rj_folder_restrict(const char *path, const struct rj_access *access, struct rj_fault *fault)
{
    /* Clients make nothing in a folder, so they only ever list and search it. */
    unsigned readers = access->file_mode & (S_IRGRP | S_IROTH);
    if (access->group >= 0 && chown(path, (uid_t)-1, (gid_t)access->group) != 0) {
        return refuse_group(path, access, fault);
    }
    return chmod(path, S_IRWXU | readers | readers >> 2) == 0 ||
           rj_fail_os(fault, errno, "cannot set the mode of %s", path);
}

/* False with ESTALE if the file was deleted by its last holder after it was opened here. */
static bool lock_open_file(const char *path, const struct rj_presence *presence,
                           struct rj_fault *fault)
{
    struct stat status;
    if (!rj_presence_lock(presence, RJ_PRESENCE_DRIVER)) {
        return rj_fail_os(fault, EBUSY, "a driver holds %s", path);
    }
    if (fstat(presence->descriptor, &status) != 0 || status.st_nlink == 0) {
        return rj_fail_os(fault, ESTALE, "%s was deleted", path);
    }
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink != 1) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "%s is not a plain file of this user's", path);
    }
    return true;
}

bool rj_folder_share_lock(const char *path, const struct rj_access *access,
                          const struct rj_presence *presence, struct rj_fault *fault)
{
    if (access->group >= 0 && fchown(presence->descriptor, (uid_t)-1, (gid_t)access->group) != 0) {
        return refuse_group(path, access, fault);
    }
    return fchmod(presence->descriptor, access->file_mode) == 0 ||
           rj_fail_os(fault, errno, "cannot set the mode of the lock file in %s", path);
}

bool rj_folder_lock(const char *path, struct rj_presence *presence, struct rj_fault *fault)
{
    struct rj_file_path file = rj_file_path_join(path, RJ_PRESENCE_FILE);
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (!rj_presence_open(presence, path, O_RDWR | O_CREAT, 0600, fault)) {
            return false;
        }
        if (lock_open_file(file.text, presence, fault)) {
            return true;
        }
        rj_presence_close(presence);
        if (fault->os_error != ESTALE) {
            break;
        }
    }
    return false;
}

bool rj_folder_lock_soon(const char *path, struct rj_presence *presence, struct rj_fault *fault)
{
    int64_t deadline_ns = rj_system_ns(CLOCK_MONOTONIC) + DYING_NS;
    while (!rj_folder_lock(path, presence, fault)) {
        if (fault->os_error != EBUSY || rj_system_ns(CLOCK_MONOTONIC) > deadline_ns) {
            return false;
        }
        rj_sleep(LOCK_RETRY_NS);
    }
    return true;
}

bool rj_folder_furnish(const char *path, const struct rj_access *access, struct rj_fault *fault)
{
    for (size_t index = 0; index < RJ_COUNT_OF(log_folders); index++) {
        struct rj_file_path folder = rj_file_path_join(path, log_folders[index]);
        struct stat status;
        if ((mkdir(folder.text, S_IRWXU) != 0 && errno != EEXIST) ||
            lstat(folder.text, &status) != 0) {
            return rj_fail_os(fault, errno, "cannot make the directory %s", folder.text);
        }
        if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
            return rj_fail(fault, RJ_FAULT_GENERIC,
                           "%s is not a directory of this user's; remove it", folder.text);
        }
        if (!rj_folder_restrict(folder.text, access, fault)) {
            return false;
        }
    }
    return true;
}

bool rj_folder_open_own(struct rj_mapping *mapping, const char *path, enum rj_mapping_access access,
                        struct rj_fault *fault)
{
    struct stat status;
    if (lstat(path, &status) != 0) {
        return rj_fail_os(fault, errno, "cannot open %s", path);
    }
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid()) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "%s is not a plain file of this user's", path);
    }
    return rj_mapping_open(mapping, path, access, fault);
}

static bool is_log_name(const char *name)
{
    size_t number_length = strspn(name, "-0123456789");
    return number_length > 0 && strcmp(name + number_length, RJ_LOG_SUFFIX) == 0;
}

static void delete_logs_in(const char *path, const char *name, rj_log_is_wanted *is_wanted,
                           void *context)
{
    int descriptor =
        open(rj_file_path_join(path, name).text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) {
        return;
    }
    struct stat status;
    bool is_ours = fstat(descriptor, &status) == 0 && status.st_uid == geteuid();
    DIR *folder = is_ours ? fdopendir(descriptor) : NULL;
    if (folder == NULL) {
        close(descriptor);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (is_log_name(entry->d_name) &&
            (is_wanted == NULL || !is_wanted(context, name, strtoll(entry->d_name, NULL, 10)))) {
            unlinkat(descriptor, entry->d_name, 0);
        }
    }
    closedir(folder);
}

void rj_folder_delete_logs(const char *path, rj_log_is_wanted *is_wanted, void *context)
{
    for (size_t index = 0; index < RJ_COUNT_OF(log_folders); index++) {
        delete_logs_in(path, log_folders[index], is_wanted, context);
    }
}

void rj_folder_clear(const char *path)
{
    rj_folder_delete_logs(path, NULL, NULL);
    for (size_t index = 0; index < RJ_COUNT_OF(log_folders); index++) {
        rmdir(rj_file_path_join(path, log_folders[index]).text);
    }
    for (size_t index = 0; index < RJ_COUNT_OF(files); index++) {
        unlink(rj_file_path_join(path, files[index]).text);
        unlink(rj_file_path_new(path, files[index]).text);
    }
}

void rj_folder_delete(const char *path, bool with_folder)
{
    rj_folder_clear(path);
    unlink(rj_file_path_join(path, RJ_PRESENCE_FILE).text);
    if (with_folder) {
        rmdir(path);
    }
}
