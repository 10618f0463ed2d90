#include "dpdk_driver/directory/storage.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MOUNT_CURE                                                                                 \
    ". Mount hugetlbfs with pagesize=2M where the driver's user can write (or name such a folder " \
    "in ramjet.hugepages.dir), and reserve pages with sysctl vm.nr_hugepages"

static bool use_directory_itself(struct rj_storage *storage, struct rj_fault *fault)
{
    const char *path = storage->directory->path;
    if (storage->policy == RJ_HUGEPAGES_OFF) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "ramjet.hugepages is off, but aeron.dir (%s) is on hugetlbfs; change one",
                       path);
    }
    if (!rj_huge_pages_suit(path, fault)) {
        rj_fault_append(fault, ". Put aeron.dir on /dev/shm, or on a mount with pagesize=2M");
        return false;
    }
    storage->huge_path = path;
    return true;
}

bool rj_storage_open(struct rj_storage *storage, const struct rj_directory *directory,
                     const struct rj_settings *settings, struct rj_logger *logger,
                     struct rj_fault *fault)
{
    *storage = (struct rj_storage){
        .directory = directory,
        .files = &settings->files,
        .logger = logger,
        .policy = settings->memory.hugepages,
    };
    if (rj_huge_page_size(directory->path) != 0) {
        if (!use_directory_itself(storage, fault)) {
            return false;
        }
    } else if (directory->inheritance.huge_folder.text[0] != '\0') {
        storage->huge_folder.path = directory->inheritance.huge_folder;
        storage->huge_path = storage->huge_folder.path.text;
        storage->is_inherited = storage->is_named = true;
    } else if (storage->policy == RJ_HUGEPAGES_OFF) {
        return true;
    } else if (rj_huge_folder_open(&storage->huge_folder, settings->memory.hugepages_directory,
                                   &directory->access, logger, &storage->no_huge_path)) {
        storage->huge_path = storage->huge_folder.path.text;
    } else {
        rj_fault_append(&storage->no_huge_path, MOUNT_CURE);
        return storage->policy == RJ_HUGEPAGES_PREFER ||
               rj_fail(fault, RJ_FAULT_STORAGE_SPACE, "ramjet.hugepages is require, but %s",
                       storage->no_huge_path.text);
    }
    storage->huge_page_size = rj_huge_page_size(storage->huge_path);
    return true;
}

bool rj_storage_lock(struct rj_storage *storage, struct rj_fault *fault)
{
    struct rj_huge_folder *folder = &storage->huge_folder;
    if (storage->is_inherited &&
        !rj_folder_lock_soon(folder->path.text, &folder->presence, fault)) {
        return false;
    }
    storage->is_inherited = false;
    return true;
}

void rj_storage_leave(struct rj_storage *storage)
{
    if (storage->is_named && !storage->is_inherited && storage->huge_folder.path.text[0] != '\0') {
        rj_presence_close(&storage->huge_folder.presence);
        storage->is_inherited = true;
    }
}

void rj_storage_close(struct rj_storage *storage)
{
    if (!storage->is_inherited) {
        rj_huge_folder_close(&storage->huge_folder);
    }
    storage->huge_path = NULL;
}

static bool make_in(const struct rj_storage *storage, const char *folder, int64_t page_size,
                    const struct rj_storage_request *request, struct rj_log_file *file,
                    struct rj_fault *fault)
{
    struct rj_file_plan plan = {
        .length = rj_align(request->length, page_size),
        .mode = storage->directory->access.file_mode,
        .group = storage->directory->access.group,
        .numa_node = request->numa_node,
        .is_sparse = request->is_sparse,
    };
    file->page_size = (int32_t)page_size;
    snprintf(file->path, sizeof(file->path), "%s/%s", folder, request->name);
    return rj_mapping_create(&file->mapping, file->path, &plan, fault);
}

static bool make_huge(const struct rj_storage *storage, const struct rj_storage_request *request,
                      struct rj_log_file *file, struct rj_fault *fault)
{
    if (storage->huge_path == NULL) {
        *fault = storage->no_huge_path;
        return false;
    }
    int64_t page_size = rj_max(storage->huge_page_size, storage->files->page_size);
    if (!make_in(storage, storage->huge_path, page_size, request, file, fault)) {
        if (fault->code == RJ_FAULT_STORAGE_SPACE) {
            rj_fault_set(fault, RJ_FAULT_STORAGE_SPACE, 0,
                         "too few huge pages are free for %s, which needs %" PRId64 " of %" PRId64
                         " KiB. Raise vm.nr_hugepages, and the mount's size= option if it has one",
                         file->path, rj_align(request->length, page_size) / storage->huge_page_size,
                         storage->huge_page_size >> 10);
        }
        return false;
    }
    if (!request->is_unlisted && storage->huge_path != storage->directory->path &&
        !rj_storage_list(storage, file->path, request->name, fault)) {
        rj_storage_free(storage, file, NULL);
        return false;
    }
    return true;
}

static bool check_room(const struct rj_storage *storage, const struct rj_storage_request *request,
                       struct rj_fault *fault)
{
    const char *path = storage->directory->path;
    struct statvfs status;
    /* A tmpfs without a size limit reports no blocks at all. */
    if (!request->is_checked || statvfs(path, &status) != 0 || status.f_blocks == 0) {
        return true;
    }
    int64_t usable = (int64_t)(status.f_bavail * status.f_frsize);
    int64_t length = rj_align(request->length, storage->files->page_size);
    if (usable < length) {
        return rj_fail(fault, RJ_FAULT_STORAGE_SPACE,
                       "no room for a log of %" PRId64 " bytes in %s, which has %" PRId64
                       " free. Enlarge its file system, or use a shorter term-length",
                       length, path, usable);
    }
    if (usable <= storage->files->low_storage_threshold) {
        rj_fault_set(fault, RJ_FAULT_STORAGE_SPACE, 0,
                     "%s has no more than %" PRId64 " bytes free, which is "
                     "aeron.low.file.store.warning.threshold. Enlarge its file system",
                     path, storage->files->low_storage_threshold);
    }
    return true;
}

bool rj_storage_make(struct rj_storage *storage, const struct rj_storage_request *request,
                     struct rj_log_file *file, struct rj_fault *fault)
{
    fault->code = RJ_FAULT_NONE;
    struct rj_fault why_not_huge;
    bool wants_huge = storage->policy != RJ_HUGEPAGES_OFF && request->pages != RJ_PAGES_ORDINARY;
    if (wants_huge) {
        if (make_huge(storage, request, file, &why_not_huge)) {
            return true;
        }
        if (storage->policy == RJ_HUGEPAGES_REQUIRE || request->pages == RJ_PAGES_HUGE ||
            storage->huge_path == storage->directory->path) {
            *fault = why_not_huge;
            return false;
        }
    }
    if (!check_room(storage, request, fault)) {
        return false;
    }
    if (!make_in(storage, storage->directory->path, storage->files->page_size, request, file,
                 fault)) {
        if (fault->code == RJ_FAULT_STORAGE_SPACE) {
            rj_fault_append(fault, ". Enlarge its file system, or give the host more memory");
        }
        return false;
    }
    if (wants_huge && storage->fallbacks++ == 0) {
        rj_logger_write(storage->logger, RJ_SEVERITY_WARNING, "using ordinary pages, as %s",
                        why_not_huge.text);
    }
    return true;
}

bool rj_storage_is_huge(const struct rj_storage *storage, const struct rj_log_file *file)
{
    size_t length = storage->huge_path != NULL ? strlen(storage->huge_path) : 0;
    return length > 0 && strncmp(file->path, storage->huge_path, length) == 0 &&
           file->path[length] == '/';
}

bool rj_storage_list(const struct rj_storage *storage, const char *path, const char *name,
                     struct rj_fault *fault)
{
    struct rj_file_path listed = rj_file_path_join(storage->directory->path, name);
    /* hugetlbfs cannot hold a symbolic link. */
    int result = storage->huge_path == storage->directory->path ? link(path, listed.text)
                                                                : symlink(path, listed.text);
    return result == 0 || rj_fail_os(fault, errno, "cannot make the link %s", listed.text);
}

bool rj_storage_free(const struct rj_storage *storage, struct rj_log_file *file, const char *name)
{
    rj_mapping_close(&file->mapping);
    if (name != NULL) {
        unlink(rj_file_path_join(storage->directory->path, name).text);
    }
    return unlink(file->path) == 0 || errno == ENOENT;
}
