#include "dpdk_driver/eal/eal_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "dpdk_driver/port/system.h"
#include "shm/presence.h"

#define LONGEST_SOCKET "/dpdk_telemetry.v2"
#define FOLDER_ATTEMPTS 8

static struct {
    char root[PATH_MAX]; /* the folder "dpdk", which holds one for each prefix */
    bool root_existed;
    char prefix[NAME_MAX];
    pid_t owner;
    char reserved[PATH_MAX];
    struct rj_presence presence;
} files;

void rj_eal_files_prepare(void)
{
    /* The places that EAL tries, in its order. */
    const char *base = getenv("RUNTIME_DIRECTORY");
    if (base == NULL) {
        base = getuid() == 0 ? "/var/run" : getenv("XDG_RUNTIME_DIR");
    }
    snprintf(files.root, sizeof(files.root), "%s/dpdk", base != NULL ? base : "/tmp");
    files.root_existed = access(files.root, F_OK) == 0;
}

/* Another driver may remove the root between the two steps, as it is empty then. */
static bool make_folder(const char *path)
{
    for (int attempt = 0; attempt < FOLDER_ATTEMPTS; attempt++) {
        if ((mkdir(files.root, S_IRWXU) == 0 || errno == EEXIST) &&
            (mkdir(path, S_IRWXU) == 0 || errno == EEXIST)) {
            return true;
        }
    }
    return false;
}

/* In /tmp another user may have got there first, with a folder or a link. */
static bool is_own_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

/* Any DPDK program that is running with this folder keeps its configuration locked. */
static bool is_used_by_dpdk(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/config", folder);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    struct flock lock = {.l_type = F_WRLCK};
    bool is_locked =
        descriptor >= 0 && fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    rj_port_close_descriptor(&descriptor);
    return is_locked;
}

bool rj_eal_files_reserve(const char *prefix, struct rj_fault *fault)
{
    char *path = files.reserved;
    snprintf(path, sizeof(files.reserved), "%s/%s", files.root, prefix);
    if (strlen(path) + sizeof(LONGEST_SOCKET) > sizeof(((struct sockaddr_un *)NULL)->sun_path)) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "%s is too long a path for a socket: shorten ramjet.dpdk.prefix", path);
    }
    if (!make_folder(path)) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot make %s for ramjet.dpdk.prefix", path);
        rj_fault_append(fault, ". Name another place in RUNTIME_DIRECTORY");
        return false;
    }
    if (!is_own_folder(files.root) || !is_own_folder(path)) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "%s, for ramjet.dpdk.prefix, is another user's or is reached by a link. "
                       "Name another place in RUNTIME_DIRECTORY",
                       path);
    }
    if (!rj_presence_open(&files.presence, path, O_RDWR | O_CREAT, 0600, fault)) {
        return false;
    }
    if (!rj_presence_lock(&files.presence, RJ_PRESENCE_DRIVER) || is_used_by_dpdk(path)) {
        rj_presence_close(&files.presence);
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "a live program has ramjet.dpdk.prefix=%s: give this one another", prefix);
    }
    return true;
}

void rj_eal_files_release(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" RJ_PRESENCE_FILE, files.reserved);
    unlink(path);
    rj_presence_close(&files.presence);
    rmdir(files.reserved);
}

static void remove_runtime_folder(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", files.root, files.prefix);
    if (!is_own_folder(files.root) || !is_own_folder(path)) {
        return;
    }
    DIR *folder = opendir(path);
    if (folder != NULL) {
        for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
            unlinkat(dirfd(folder), entry->d_name, 0);
        }
        closedir(folder);
    }
    rmdir(path);
    if (!files.root_existed) {
        rmdir(files.root);
    }
}

/* They are called <prefix>map_<number>, on whichever hugetlbfs EAL chose. */
static void remove_huge_page_files(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (maps == NULL) {
        return;
    }
    char start[NAME_MAX + 8];
    snprintf(start, sizeof(start), "/%smap_", files.prefix);
    char line[PATH_MAX];
    while (fgets(line, sizeof(line), maps) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        if (path != NULL && strncmp(strrchr(path, '/'), start, strlen(start)) == 0) {
            unlink(path);
        }
    }
    fclose(maps);
}

static void remove_at_exit(void)
{
    if (getpid() == files.owner) { /* not a child of a fork */
        remove_huge_page_files();
        remove_runtime_folder();
    }
}

void rj_eal_files_give_up(void)
{
    if (files.owner != 0 && files.reserved[0] != '\0') {
        remove_at_exit();
        files.owner = 0;
    }
}

void rj_eal_files_dispose(const char *prefix, bool are_needed)
{
    snprintf(files.prefix, sizeof(files.prefix), "%s", prefix);
    files.owner = getpid();
    if (are_needed) {
        atexit(remove_at_exit);
    } else {
        remove_runtime_folder();
    }
}
