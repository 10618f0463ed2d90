#include "dpdk_driver/directory/old_logs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "dpdk_driver/base/allocate.h"
#include "shm/log.h"
#include "shm/table.h"

#define FIRST_CAPACITY 64

struct old_log {
    struct rj_list link;
    struct rj_log_file file;
    struct rj_log_name listed;
    bool is_taken;
    bool is_whole; /* all its pages exist */
};

static struct rj_key key_of(const char *name)
{
    return rj_id_key((int64_t)rj_text_hash(rj_text_of(name)));
}

static bool remember(struct rj_old_logs *logs, const char *name, struct old_log *log)
{
    return rj_table_make_room(&logs->by_path) && rj_table_put(logs->by_path, key_of(name), log);
}

/* The path within `folder`, or NULL. */
static const char *name_under(const char *folder, const char *path)
{
    size_t length = folder != NULL ? strlen(folder) : 0;
    return length > 0 && strncmp(path, folder, length) == 0 && path[length] == '/'
               ? path + length + 1
               : NULL;
}

/* Its name in either folder, if it is its own or one of the pool's; else NULL. */
static const char *name_of(const struct rj_storage *storage, const struct rj_job *job)
{
    const char *path = job->log.file.path;
    const char *name = name_under(storage->huge_path, path);
    name = name != NULL ? name : name_under(storage->directory->path, path);
    const char *serial = name != NULL ? name_under(RJ_POOL_FOLDER, name) : NULL;
    struct rj_log_name expected = serial != NULL
                                      ? rj_log_name_in(RJ_POOL_FOLDER, strtoll(serial, NULL, 10))
                                      : rj_log_name_of(job->log.id, job->log.is_image);
    return name != NULL && strcmp(name, expected.text) == 0 ? name : NULL;
}

static struct old_log *find_or_map(struct rj_old_logs *logs, const struct rj_job *job,
                                   struct rj_fault *fault)
{
    const struct rj_log_file *file = &job->log.file;
    const char *name = name_of(logs->storage, job);
    if (name == NULL) {
        (void)rj_fail_damaged(fault, "it names a log in a place where no driver puts one");
        return NULL;
    }
    if (logs->by_path == NULL) {
        rj_list_init(&logs->all);
        logs->by_path = rj_table_create(FIRST_CAPACITY, 0);
    }
    struct old_log *log = logs->by_path != NULL ? rj_table_get(logs->by_path, key_of(name)) : NULL;
    if (log != NULL) {
        return log;
    }
    if (logs->by_path == NULL || (log = RJ_NEW(struct old_log)) == NULL) {
        rj_fail_memory(fault);
        return NULL;
    }
    log->file = *file;
    log->listed = rj_log_name_of(job->log.id, job->log.is_image);
    log->is_whole = !job->log.is_sparse || rj_storage_is_huge(logs->storage, file) ||
                    strcmp(name, log->listed.text) != 0;
    rj_list_append(&logs->all, &log->link);
    return rj_folder_open_own(&log->file.mapping, file->path, RJ_MAP_READ_WRITE, fault) &&
                   (remember(logs, name, log) || rj_fail_memory(fault))
               ? log
               : NULL;
}

static void fault_in(const struct old_log *log)
{
    const struct rj_mapping *mapping = &log->file.mapping;
    int64_t length = log->is_whole ? mapping->length : rj_min(mapping->length, RJ_PAGE_MIN);
    rj_mapping_touch((uint8_t *)mapping->memory + mapping->length - length, length);
}

void rj_old_logs_prepare(struct rj_old_logs *logs, const struct rj_job *job)
{
    const struct old_log *log = find_or_map(logs, job, &(struct rj_fault){0});
    if (log != NULL) {
        fault_in(log);
    }
}

bool rj_old_logs_reopen(struct rj_old_logs *logs, struct rj_job *job)
{
    struct old_log *log = find_or_map(logs, job, &job->fault);
    if (log == NULL) {
        return false;
    }
    const struct rj_mapping *mapping = &log->file.mapping;
    if (log->is_taken || strcmp(log->file.path, job->log.file.path) != 0 ||
        mapping->length % RJ_PAGE_MIN != 0 ||
        mapping->length < rj_log_file_length(job->log.term_length, RJ_PAGE_MIN)) {
        return rj_fail_damaged(&job->fault, "it names a log twice, or one of the wrong length");
    }
    log->is_taken = true;
    job->log.file.mapping = *mapping;
    job->fault.code = RJ_FAULT_NONE;
    rj_counter_add(&logs->statistics.system[RJ_SYSTEM_BYTES_MAPPED], mapping->length);
    return true;
}

struct sweep {
    const struct rj_old_logs *logs;
    int64_t first;
    int64_t end;
};

static bool is_wanted(void *context, const char *folder, int64_t number)
{
    const struct sweep *sweep = context;
    const struct rj_table *by_path = sweep->logs->by_path;
    const struct old_log *log =
        by_path != NULL ? rj_table_get(by_path, key_of(rj_log_name_in(folder, number).text)) : NULL;
    return (log != NULL && log->is_taken) ||
           (strcmp(folder, RJ_POOL_FOLDER) == 0 && number >= sweep->first && number < sweep->end);
}

void rj_old_logs_sweep(struct rj_old_logs *logs, int64_t first, int64_t end)
{
    const struct rj_storage *storage = logs->storage;
    struct sweep sweep = {logs, first, end};
    if (logs->by_path != NULL) {
        RJ_LIST_EACH (log, &logs->all, struct old_log, link) {
            /* The predecessor may have died before it made the link. */
            if (log->is_taken && remember(logs, log->listed.text, log)) {
                rj_storage_list(storage, log->file.path, log->listed.text, &(struct rj_fault){0});
                fault_in(log);
            }
        }
    }
    rj_folder_delete_logs(storage->directory->path, is_wanted, &sweep);
    if (storage->huge_path != NULL) {
        rj_folder_delete_logs(storage->huge_path, is_wanted, &sweep);
    }
    rj_old_logs_close(logs);
}

void rj_old_logs_close(struct rj_old_logs *logs)
{
    if (logs->by_path == NULL) {
        return;
    }
    RJ_LIST_EACH (log, &logs->all, struct old_log, link) {
        if (!log->is_taken) {
            rj_mapping_close(&log->file.mapping);
        }
        free(log);
    }
    rj_table_destroy(logs->by_path);
    logs->by_path = NULL;
}
