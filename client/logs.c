#include "client/logs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/attachment.h"
#include "client/error.h"

/* An offer that was under way when the attachment ended has long finished by then. */
#define LINGER_NS RJ_SECOND

static bool map_log(const struct rj_client *client, struct rj_client_log *log, struct rj_text name,
                    struct rj_error *error)
{
    const struct rj_client_platform *platform = &client->platform;
    struct rj_fault fault;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%.*s", RJ_TEXT_ARGUMENTS(name));
    if (!platform->map(platform->context, path, RJ_MAP_PRE_TOUCHED, &log->mapping, &fault)) {
        rj_error_from_fault(error, &fault);
        if (fault.os_error == ENOENT) {
            rj_error_append(error, ". Either the stream has ended already, or this process does "
                                   "not see the driver's files under the same paths");
        }
        return false;
    }
    if (!rj_log_attach(&log->log, log->mapping.memory, log->mapping.length, &fault)) {
        platform->unmap(platform->context, &log->mapping);
        return rj_error_fail(error, RJ_ERROR_DAMAGED, "%s: %s", path, fault.text);
    }
    return true;
}

struct rj_client_log *rj_client_log_open(struct rj_client *client, int64_t id, struct rj_text path,
                                         struct rj_error *error)
{
    struct rj_client_entry *entry = rj_client_index_find(&client->logs_by_id, id, NULL);
    if (entry != NULL) {
        struct rj_client_log *known = RJ_CONTAINER(entry, struct rj_client_log, entry);
        known->references++;
        return known;
    }
    struct rj_client_log *log = calloc(1, sizeof(*log));
    if (log == NULL) {
        rj_error_no_memory(error);
        return NULL;
    }
    if (!map_log(client, log, path, error)) {
        free(log);
        return NULL;
    }
    log->attachment = client->attachment;
    log->references = 1;
    rj_list_append(&client->logs, &log->link);
    rj_client_index_insert(&client->logs_by_id, &log->entry, id);
    return log;
}

void rj_client_log_release(struct rj_client *client, struct rj_client_log *log)
{
    if (--log->references == 0) {
        rj_list_remove(&log->link);
        rj_client_index_remove(&client->logs_by_id, &log->entry);
        client->platform.unmap(client->platform.context, &log->mapping);
        free(log);
    }
}

void rj_client_logs_forget_ids(struct rj_client *client)
{
    RJ_LIST_EACH (log, &client->logs, struct rj_client_log, link) {
        rj_client_index_remove(&client->logs_by_id, &log->entry);
    }
}

/* False if an image is still in the way. */
static bool retire_logs_of(struct rj_client *client, const struct rj_attachment *attachment)
{
    bool is_done = true;
    RJ_LIST_EACH (log, &client->logs, struct rj_client_log, link) {
        if (log->attachment != attachment || log->is_retired) {
            continue;
        }
        if (log->readers > 0) {
            is_done = false;
            continue;
        }
        client->platform.retire(client->platform.context, &log->mapping);
        log->is_retired = true;
    }
    return is_done;
}

void rj_client_logs_retire(struct rj_client *client, int64_t now_ns)
{
    if (client->platform.retire == NULL) {
        return;
    }
    RJ_LIST_EACH (old, &client->old_attachments, struct rj_attachment, link) {
        if (!old->is_retired && now_ns - old->ended_ns >= LINGER_NS) {
            client->platform.retire(client->platform.context, &old->mapping);
            old->is_retired = retire_logs_of(client, old);
            old->ended_ns = now_ns;
        }
    }
}
