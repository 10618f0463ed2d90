#include "client/link/logs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/link/error.h"
#include "shm/invariant.h"

static bool map_log(const struct rj_client_platform *platform, struct rj_client_log *log,
                    struct rj_text name, struct rj_error *error)
{
    struct rj_mapping *mapping = &log->file->mapping;
    struct rj_fault fault;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%.*s", RJ_TEXT_ARGUMENTS(name));
    if (!RJ_PLATFORM(platform, map, path, RJ_MAP_PRE_TOUCHED, mapping, &fault)) {
        rj_error_from_fault(error, &fault);
        if (fault.os_error == ENOENT) {
            rj_error_append(error, ". Either the stream has ended already, or this process does "
                                   "not see the driver's files under the same paths");
        }
        return false;
    }
    if (!rj_log_attach(&log->log, mapping->memory, mapping->length, &fault)) {
        RJ_PLATFORM(platform, unmap, mapping);
        return rj_error_fail(error, RJ_ERROR_DAMAGED, "%s: %s", path, fault.text);
    }
    return true;
}

static bool index_log(struct rj_client_logs *logs, struct rj_client_log *log, int64_t id)
{
    return rj_table_make_room(&logs->by_id) &&
           rj_table_put(logs->by_id, (struct rj_key){id, log->generation}, log);
}

struct rj_client_log *rj_client_log_find(const struct rj_client_logs *logs, int64_t id)
{
    return rj_table_get(logs->by_id, (struct rj_key){id, logs->link->generation});
}

struct rj_client_log *rj_client_log_open(struct rj_client_logs *logs, int64_t id,
                                         struct rj_text path, struct rj_error *error)
{
    struct rj_link *link = logs->link;
    struct rj_client_log *log = rj_client_log_find(logs, id);
    if (log != NULL) {
        log->references++;
        return log;
    }
    struct rj_link_file *file = calloc(1, sizeof(*file));
    log = file != NULL ? malloc(sizeof(*log)) : NULL;
    if (log == NULL) {
        free(file);
        rj_error_no_memory(error);
        return NULL;
    }
    *log = (struct rj_client_log){
        .file = file, .generation = link->generation, .references = 1, .id = id, .image_id = id};
    rj_link_unlock(link);
    bool is_mapped = map_log(&link->platform, log, path, error);
    rj_link_lock(link);
    if (!is_mapped) {
        free(file);
        free(log);
        return NULL;
    }
    rj_link_keep_file(link, file, &log->file);
    if (link->generation != log->generation) {
        rj_error_set(error, RJ_ERROR_DRIVER_DEAD, "the client has left that driver");
    } else {
        if (id < link->first_id) {
            log->image_id = rj_command_ring_next_id(&link->connection->cnc.commands);
        }
        if (index_log(logs, log, id) && index_log(logs, log, log->image_id)) {
            return log;
        }
        rj_error_no_memory(error);
    }
    rj_client_log_release(logs, log);
    return NULL;
}

void rj_client_log_release(struct rj_client_logs *logs, struct rj_client_log *log)
{
    RJ_ASSERT(log == NULL || log->references > 0);
    if (log != NULL && --log->references == 0) {
        rj_table_remove(logs->by_id, (struct rj_key){log->id, log->generation});
        rj_table_remove(logs->by_id, (struct rj_key){log->image_id, log->generation});
        if (log->file != NULL) {
            rj_link_free_file(logs->link, log->file);
        }
        free(log);
    }
}
