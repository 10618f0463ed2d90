#include "dpdk_driver/directory/directory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "dpdk_driver/directory/predecessor.h"
#include "dpdk_driver/port/thread.h"
#include "dpdk_driver/threads/clock.h"
#include "shm/mapping.h"
#include "shm/measures.h"
#include "shm/neighbour_table.h"

static bool choose_path(struct rj_directory *directory, const char *setting, struct rj_fault *fault)
{
    struct rj_file_path given;
    struct rj_file_path base = {""};
    if (setting[0] == '\0') {
        rj_default_directory(given.text, sizeof(given.text));
    } else {
        snprintf(given.text, sizeof(given.text), "%s", setting);
    }
    if (given.text[0] != '/' && getcwd(base.text, sizeof(base.text)) == NULL) {
        return rj_fail_os(fault, errno, "cannot find the working directory for %s", given.text);
    }
    /* Without empty and "." components, each slash stands for one folder. */
    struct rj_file_path whole = rj_file_path_join(base.text, given.text);
    size_t length = 0;
    char *rest = NULL;
    for (char *name = strtok_r(whole.text, "/", &rest); name != NULL;
         name = strtok_r(NULL, "/", &rest)) {
        if (strcmp(name, ".") != 0 && length < sizeof(directory->path)) {
            length += (size_t)snprintf(directory->path + length, sizeof(directory->path) - length,
                                       "/%s", name);
        }
    }
    if (length == 0 || length >= sizeof(directory->path)) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the directory's absolute path must have 2 to %d characters",
                       RJ_DIRECTORY_SIZE - 1);
    }
    return true;
}

bool rj_directory_lock(struct rj_directory *directory, struct rj_fault *fault)
{
    directory->is_claimed = rj_folder_lock_soon(directory->path, &directory->presence, fault);
    if (!directory->is_claimed && fault->os_error == EBUSY) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                     "the directory %s is in use by a live driver (pid %" PRId64
                     "). Stop it, or give this one another aeron.dir",
                     directory->path, rj_predecessor_pid(directory->path));
        fault->os_error = EBUSY;
    }
    return directory->is_claimed;
}

static bool claim_path(struct rj_directory *directory, const struct rj_directory_settings *settings,
                       struct rj_logger *logger, struct rj_fault *fault)
{
    const char *path = directory->path;
    if (!rj_folder_make_path(path, &directory->folders_made, fault) ||
        rj_predecessor_is_live(path, settings, fault)) {
        return false;
    }
    /* One that serves no other purpose is closed to others below, and so becomes trusted. */
    bool is_dedicated = rj_folder_is_dedicated(path);
    if ((!is_dedicated && !rj_folder_is_trusted(path, fault)) ||
        !rj_directory_lock(directory, fault)) {
        return false;
    }
    if (settings->resumes) {
        struct rj_fault why;
        if (rj_inheritance_find(&directory->inheritance, path, settings, false, &why)) {
            return true;
        }
        if (why.os_error != ENOENT) {
            rj_logger_write(logger, RJ_SEVERITY_WARNING,
                            "starting afresh, without the last driver's streams: %s", why.text);
        }
    }
    if (is_dedicated && !rj_folder_restrict(path, &directory->access, fault)) {
        return false;
    }
    if (directory->folders_made == 0 && settings->warns_if_exists) {
        rj_logger_write(logger, RJ_SEVERITY_WARNING, "the directory %s already exists", path);
    }
    rj_predecessor_retire(path, !settings->deletes_on_start, logger);
    return rj_folder_furnish(path, &directory->access, fault) &&
           rj_folder_share_lock(path, &directory->access, &directory->presence, fault);
}

bool rj_directory_visit(struct rj_directory *directory,
                        const struct rj_directory_settings *settings, struct rj_fault *fault)
{
    *directory = (struct rj_directory){0};
    return rj_access_init(&directory->access, (unsigned)settings->file_mode, settings->client_group,
                          fault) &&
           choose_path(directory, settings->path, fault);
}

bool rj_directory_claim(struct rj_directory *directory,
                        const struct rj_directory_settings *settings, struct rj_logger *logger,
                        struct rj_fault *fault)
{
    if (!rj_directory_visit(directory, settings, fault)) {
        return false;
    }
    if (claim_path(directory, settings, logger, fault)) {
        return true;
    }
    if (fault->os_error != EBUSY) {
        rj_fault_append(fault, ". Put that right, or give the driver another aeron.dir");
    }
    rj_directory_release(directory, RJ_DIRECTORY_UNDO);
    return false;
}

/* Each driver has these of its own. */
static const char *const own_files[] = {RJ_MEASURES_FILE, RJ_NEIGHBOURS_FILE};

static bool is_own_file(const char *name)
{
    for (size_t index = 0; index < RJ_COUNT_OF(own_files); index++) {
        if (strcmp(name, own_files[index]) == 0) {
            return true;
        }
    }
    return false;
}

bool rj_directory_make_file(const struct rj_directory *directory, const char *name, int64_t length,
                            struct rj_mapping *mapping, struct rj_fault *fault)
{
    struct rj_file_plan plan = {
        .length = rj_align(length, rj_max(1, rj_huge_page_size(directory->path))),
        .mode = directory->access.file_mode,
        .group = directory->access.group,
        .numa_node = RJ_ANY_NODE,
    };
    struct rj_file_path path = rj_inheritance_is_found(&directory->inheritance) && is_own_file(name)
                                   ? rj_file_path_new(directory->path, name)
                                   : rj_file_path_join(directory->path, name);
    unlink(path.text);
    return rj_mapping_create(mapping, path.text, &plan, fault);
}

void rj_directory_publish_files(const struct rj_directory *directory)
{
    for (size_t index = 0; index < RJ_COUNT_OF(own_files); index++) {
        struct rj_file_path path = rj_file_path_join(directory->path, own_files[index]);
        if (rename(rj_file_path_new(directory->path, own_files[index]).text, path.text) != 0) {
            unlink(path.text);
        }
    }
}

void rj_directory_release(struct rj_directory *directory, enum rj_directory_fate fate)
{
    rj_inheritance_close(&directory->inheritance);
    if (directory->is_claimed) {
        if (fate == RJ_DIRECTORY_KEEP) {
            unlink(rj_file_path_join(directory->path, RJ_STATE_FILE).text);
            rj_folder_delete_logs(directory->path, NULL, NULL);
        } else if (fate != RJ_DIRECTORY_LEAVE) {
            rj_folder_delete(directory->path, fate == RJ_DIRECTORY_DELETE);
        }
        rj_presence_close(&directory->presence);
        directory->is_claimed = false;
    }
    struct rj_file_path folder = rj_file_path_join(directory->path, "");
    rj_file_path_ascend(&folder);
    while (fate == RJ_DIRECTORY_UNDO && directory->folders_made > 0 && folder.text[0] != '\0') {
        /* A claim that failed half way down its path made fewer folders than the path has. */
        if (rmdir(folder.text) == 0) {
            directory->folders_made--;
        }
        rj_file_path_ascend(&folder);
    }
    directory->folders_made = 0;
}
