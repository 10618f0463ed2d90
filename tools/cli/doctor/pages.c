/* Huge pages: the mount, the page size, and those needed against those free. */
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "dpdk_driver/eal/eal.h"
#include "dpdk_driver/ethdev/plan.h"
#include "shm/log.h"
#include "shm/mapping.h"
#include "tools/cli/doctor/doctor.h"

#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)
#define LARGEST_FILE_PAGE (32 * MIB) /* the driver passes over mounts with larger ones */
#define ALL_NODES (-1)

struct mount {
    char path[PATH_MAX]; /* empty for none */
    int64_t page_size;   /* 0 if it is not hugetlbfs */
    int64_t room;        /* what its size= option still allows; INT64_MAX if it has none */
};

struct need {
    int64_t files;   /* cnc.dat and the log pool, on pages of the mount's size */
    int64_t packets; /* DPDK's memory, on pages of any size */
    int64_t vital;   /* how much of `files` the driver cannot start without, under `require` */
};

static int64_t size_option(const struct mntent *entry, const char *name)
{
    const char *option = hasmntopt(entry, name);
    if (option == NULL || option[strlen(name)] != '=') {
        return 0;
    }
    char *unit;
    int64_t size = strtoll(option + strlen(name) + 1, &unit, 10);
    return size * (*unit == 'K' ? 1024 : *unit == 'M' ? MIB : *unit == 'G' ? GIB : 1);
}

static bool contains(const char *folder, const char *path)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(folder, path, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* 0 for a mount that the driver would use, else a rank of how far it is from that. */
static int flaw_of(const struct rj_doctor *doctor, const struct mount *mount)
{
    struct stat status;
    if (mount->page_size == 0 || mount->page_size > LARGEST_FILE_PAGE) {
        return mount->page_size == 0 ? 3 : 2;
    }
    return !rj_host_stat(doctor->root, &status, "%s", mount->path) ||
           !rj_doctor_may_access(doctor, mount->path, W_OK | X_OK) ||
           (status.st_uid != 0 && status.st_uid != doctor->user_id) ||
           ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && (status.st_mode & S_ISVTX) == 0);
}

static int64_t room_on(const struct rj_doctor *doctor, const struct mntent *entry)
{
    if (hasmntopt(entry, "size") == NULL) {
        return INT64_MAX;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s%s", doctor->root, entry->mnt_dir);
    struct statfs status;
    return statfs(path, &status) == 0 && status.f_type == HUGETLBFS_MAGIC
               ? (int64_t)status.f_bavail * status.f_bsize
               : size_option(entry, "size");
}

/* The mount that holds `folder`, or with NULL the best hugetlbfs. */
static struct mount find_mount(const struct rj_doctor *doctor, const char *folder)
{
    struct mount best = {""};
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/proc/self/mounts", doctor->root);
    FILE *mounts = setmntent(path, "re");
    for (struct mntent *entry; mounts != NULL && (entry = getmntent(mounts)) != NULL;) {
        struct mount mount = {.room = INT64_MAX};
        snprintf(mount.path, sizeof(mount.path), "%s", entry->mnt_dir);
        if (strcmp(entry->mnt_type, "hugetlbfs") == 0) {
            mount.page_size = size_option(entry, "pagesize");
            mount.room = room_on(doctor, entry);
        }
        if (folder != NULL ? contains(mount.path, folder) && strlen(mount.path) >= strlen(best.path)
                           : flaw_of(doctor, &mount) < flaw_of(doctor, &best)) {
            best = mount;
        }
    }
    if (mounts != NULL) {
        endmntent(mounts);
    }
    return best;
}

/* Returns whether files can go on the mount. */
static bool check_mount(struct rj_doctor *doctor, enum rj_verdict lack, struct mount *mount)
{
    const char *named = doctor->settings->memory.hugepages_directory;
    *mount = find_mount(doctor, named[0] != '\0' ? named : NULL);
    if (named[0] != '\0') {
        snprintf(mount->path, sizeof(mount->path), "%s", named);
    }
    if (mount->page_size == 0) {
        rj_doctor_find(doctor, lack, "hugepages", "%s%s", named,
                       named[0] != '\0' ? " is not on hugetlbfs" : "no hugetlbfs is mounted");
        rj_doctor_cure(doctor, "ramjet-setup --user %s mounts one%s", doctor->user,
                       named[0] != '\0' ? "; then unset ramjet.hugepages.dir" : "");
    } else if (mount->page_size > LARGEST_FILE_PAGE) {
        rj_doctor_find(doctor, lack, "page-size",
                       "%s has pages of %s. Each log is a file and would take a whole one, so the "
                       "driver puts no log there; packet buffers can still use them",
                       mount->path, rj_cli_bytes((double)mount->page_size).text);
        rj_doctor_cure(doctor, "Add 2 MiB pages and their mount: ramjet-setup --hugepages 1G");
    } else if (flaw_of(doctor, mount) != 0) {
        rj_doctor_find(doctor, lack, "permissions",
                       "%s cannot write to %s, or other users could swap files there", doctor->user,
                       mount->path);
        rj_doctor_cure(doctor, "Make it that user's, with mode 0755; or ramjet-setup --user %s",
                       doctor->user);
    }
    return flaw_of(doctor, mount) == 0;
}

static int64_t pool_bytes(const struct rj_settings *settings, int64_t page_size)
{
    const struct rj_log_pool_plan *pool = &settings->memory.log_pool;
    int64_t usual = settings->conductor.channel.options.term_length;
    int64_t bytes =
        pool->is_automatic && usual <= 64 * MIB ? 2 * rj_log_file_length(usual, page_size) : 0;
    for (int32_t index = 0; index < pool->count; index++) {
        bytes +=
            pool->sizes[index].logs * rj_log_file_length(pool->sizes[index].term_length, page_size);
    }
    return bytes;
}

static int node_of_path(const struct rj_doctor *doctor, int32_t path)
{
    int node = doctor->port_nodes[path];
    return node >= 0 ? node : doctor->port_nodes[doctor->settings->network.default_path];
}

static struct need need_on(const struct rj_doctor *doctor, int node, int64_t page_size)
{
    const struct rj_settings *settings = doctor->settings;
    struct need need = {0};
    for (int32_t path = 0; path <= RJ_PATH_KERNEL; path++) {
        int own = node_of_path(doctor, path);
        if (node != ALL_NODES && own != node) {
            continue;
        }
        int32_t first = 0;
        while (node_of_path(doctor, first) != own) {
            first++;
        }
        need.files += first == path ? pool_bytes(settings, page_size) : 0;
        if (path == RJ_PATH_KERNEL) {
            need.vital = settings->memory.log_pool.is_automatic ? 0 : need.files;
            need.vital += rj_cnc_length(&settings->files.cnc, page_size);
            need.files += rj_cnc_length(&settings->files.cnc, page_size);
            need.packets += rj_settings_have_port(settings) ? RJ_EAL_BASE_HEAP : 0;
        } else if (settings->network.ports[path].is_used) {
            need.packets += (int64_t)rj_device_heap_bytes(&settings->network.ports[path].device);
        }
    }
    return need;
}

int64_t rj_doctor_dpdk_bytes(const struct rj_doctor *doctor)
{
    return need_on(doctor, ALL_NODES, 2 * MIB).packets;
}

/* Free bytes in pages of `page_size`, or with 0 of every size. */
static int64_t free_on(const struct rj_doctor *doctor, int node, int64_t page_size)
{
    glob_t pools =
        node == ALL_NODES
            ? rj_host_glob(doctor->root, "/sys/kernel/mm/hugepages/hugepages-*")
            : rj_host_glob(doctor->root, "/sys/devices/system/node/node%d/hugepages/hugepages-*",
                           node);
    int64_t bytes = 0;
    for (size_t index = 0; index < pools.gl_pathc; index++) {
        const char *pool = pools.gl_pathv[index];
        int64_t size = strtoll(strrchr(pool, '-') + 1, NULL, 10) * 1024;
        int64_t pages = rj_host_number(doctor->root, 0, "%s/free_hugepages", pool) -
                        rj_host_number(doctor->root, 0, "%s/resv_hugepages", pool);
        bytes += page_size == 0 || size == page_size ? rj_max(pages, 0) * size : 0;
    }
    globfree(&pools);
    return bytes;
}

static void check_supply(struct rj_doctor *doctor, int node, const struct mount *mount,
                         enum rj_verdict lack)
{
    int64_t page_size = mount->page_size;
    struct need need = need_on(doctor, node, page_size);
    int64_t for_files = free_on(doctor, node, page_size);
    int64_t larger = free_on(doctor, node, 0) - for_files;
    int64_t needed = need.files + rj_max(0, need.packets - larger);
    int64_t log =
        rj_log_file_length(doctor->settings->conductor.channel.options.term_length, page_size);
    char place[32] = "";
    char prefix[16] = "";
    if (node != ALL_NODES) {
        snprintf(place, sizeof(place), "on node %d, ", node);
        snprintf(prefix, sizeof(prefix), "%d:", node);
    }
    bool has_room = for_files >= needed + log;
    bool can_start = for_files >= needed - need.files + need.vital;
    enum rj_verdict verdict = has_room ? RJ_VERDICT_OK : can_start ? RJ_VERDICT_WARNING : lack;
    if (doctor->needs_physical_addresses && for_files + larger < need.packets) {
        verdict = node == ALL_NODES ? RJ_VERDICT_ERROR : verdict;
    }
    rj_doctor_find(doctor, verdict, node == ALL_NODES ? "hugepages" : "numa",
                   "%s%" PRId64 " MiB of %" PRId64 " KiB pages are free. Starting takes %" PRId64
                   " MiB for cnc.dat and the log pool and about %" PRId64
                   " MiB for DPDK, which leaves room for %" PRId64 " more logs of %" PRId64 " MiB",
                   place, for_files / MIB, page_size / 1024, need.files / MIB, need.packets / MIB,
                   rj_max(0, rj_min(for_files - needed, mount->room - need.files)) / log,
                   log / MIB);
    if (!has_room) {
        rj_doctor_cure(doctor,
                       "Reserve at least %" PRId64 " MiB more, and a log's worth for each stream: "
                       "ramjet-setup --hugepages %s%" PRId64 "G",
                       rj_align(needed + log - for_files, page_size) / MIB, prefix,
                       rj_align(needed + log, GIB) / GIB);
    }
}

static void check_sizes(struct rj_doctor *doctor, const struct mount *mount, enum rj_verdict lack)
{
    if (free_on(doctor, ALL_NODES, GIB) > 0) {
        rj_doctor_find(doctor, RJ_VERDICT_OK, "page-size",
                       "the 1 GiB pages are left to packet buffers, since each log would take a "
                       "whole one. Logs go on the smaller pages of %s",
                       mount->path);
    }
    struct need need = need_on(doctor, ALL_NODES, mount->page_size);
    int64_t log = rj_log_file_length(doctor->settings->conductor.channel.options.term_length,
                                     mount->page_size);
    if (mount->room < need.files + log) {
        rj_doctor_find(doctor, mount->room < need.vital ? lack : RJ_VERDICT_WARNING, "hugepages",
                       "the size= of %s leaves %" PRId64 " MiB. Starting takes %" PRId64
                       " MiB, and each log %" PRId64,
                       mount->path, mount->room / MIB, need.files / MIB, log / MIB);
        rj_doctor_cure(doctor, "Mount it with a larger size= option, or with none");
    }
}

void rj_doctor_check_pages(struct rj_doctor *doctor)
{
    static const struct mount usual = {.page_size = 2 * MIB, .room = INT64_MAX};
    const struct rj_settings *settings = doctor->settings;
    struct mount mount = find_mount(doctor, settings->directory.path);
    bool holds_directory = mount.page_size != 0;
    if (settings->memory.hugepages == RJ_HUGEPAGES_OFF) {
        bool is_fatal = holds_directory || doctor->needs_physical_addresses;
        rj_doctor_find(doctor, is_fatal ? RJ_VERDICT_ERROR : RJ_VERDICT_OK, "hugepages",
                       "ramjet.hugepages is off");
        if (is_fatal) {
            rj_doctor_cure(doctor, "Set it to require, as %s",
                           holds_directory ? "aeron.dir is on hugetlbfs" : "a NIC has no IOMMU");
        }
        return;
    }
    enum rj_verdict lack = settings->memory.hugepages == RJ_HUGEPAGES_REQUIRE || holds_directory
                               ? RJ_VERDICT_ERROR
                               : RJ_VERDICT_WARNING;
    if (holds_directory && mount.page_size > LARGEST_FILE_PAGE) {
        rj_doctor_find(doctor, lack, "page-size",
                       "aeron.dir is on %s, where each log would take a whole page of %s",
                       mount.path, rj_cli_bytes((double)mount.page_size).text);
        rj_doctor_cure(doctor, "Put aeron.dir on /dev/shm, or on a mount with pagesize=2M");
        mount = usual;
    } else if (holds_directory || check_mount(doctor, lack, &mount)) {
        check_sizes(doctor, &mount, lack);
    } else {
        mount = usual;
    }
    check_supply(doctor, ALL_NODES, &mount, lack);
    glob_t nodes = rj_host_glob(doctor->root, "/sys/devices/system/node/node[0-9]*");
    for (int node = 0; nodes.gl_pathc > 1 && node < RJ_DOCTOR_MOST_NODES; node++) {
        struct need need = need_on(doctor, node, mount.page_size);
        if (need.files + need.packets > 0) {
            check_supply(doctor, node, &mount, RJ_VERDICT_WARNING);
        }
    }
    globfree(&nodes);
}
