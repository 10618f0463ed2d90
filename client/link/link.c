#include "client/link/link.h"

#include <stdlib.h>

#include "client/link/error.h"
#include "shm/invariant.h"

#define LINGER_NS RJ_SECOND
#define SWEEP_INTERVAL_NS (LINGER_NS / 10)
#define HIGHEST_FIRST_ID (INT64_MAX / 16) /* shared memory may hold any number */

void rj_link_init(struct rj_link *link)
{
    link->event_tail = &link->event_cursor;
    rj_list_init(&link->files);
    rj_list_init(&link->old_files);
    rj_list_init(&link->free_files);
    pthread_mutex_init(&link->lock, NULL);
}

void rj_link_destroy(struct rj_link *link)
{
    RJ_ASSERT(link->connection == NULL && rj_list_is_empty(&link->files));
    rj_link_lock(link);
    RJ_LIST_EACH (file, &link->old_files, struct rj_link_file, node) {
        rj_link_free_file(link, file);
    }
    rj_link_unlock(link);
    pthread_mutex_destroy(&link->lock);
}

void rj_link_unlock(struct rj_link *link)
{
    struct rj_link_file *file;
    while ((file = RJ_LIST_FIRST(&link->free_files, struct rj_link_file, node)) != NULL) {
        rj_list_remove(&file->node);
        pthread_mutex_unlock(&link->lock);
        RJ_PLATFORM(&link->platform, unmap, &file->mapping);
        free(file);
        pthread_mutex_lock(&link->lock);
    }
    pthread_mutex_unlock(&link->lock);
}

bool rj_link_is_attached(const struct rj_link *link, struct rj_error *error)
{
    if (rj_link_is_closed(link)) {
        rj_error_closing(error);
    } else if (link->state == RJ_LINK_DETACHED) {
        rj_error_copy(error, &link->cause);
    }
    return link->state == RJ_LINK_ATTACHED;
}

bool rj_link_attach(struct rj_link *link, struct rj_error *error)
{
    RJ_ASSERT(link->state == RJ_LINK_DETACHED);
    struct rj_connection opened;
    struct rj_link_file *file = calloc(1, sizeof(*file));
    if (file == NULL) {
        return rj_error_no_memory(error);
    }
    if (!rj_connection_open(&opened, &link->platform, &link->options, link->first_id, error)) {
        free(file);
        return false;
    }
    file->mapping = opened.mapping;
    rj_link_keep_file(link, file, NULL);
    link->cnc_file = file;
    link->latest = opened;
    link->connection = &link->latest;
    link->state = RJ_LINK_ATTACHED;
    link->cause.code = RJ_ERROR_NONE;
    /* Read after the slot was taken: from then on the driver does not lap this position. */
    rj_store_relaxed(&link->event_cursor, rj_broadcast_tail(&opened.events));
    rj_link_acknowledge(link);
    rj_store_release(&link->event_tail, &opened.events.trailer->tail);
    return true;
}

void rj_link_give_up(struct rj_link *link, const struct rj_error *cause)
{
    if (link->state == RJ_LINK_ATTACHED && link->cause.code == RJ_ERROR_NONE) {
        link->cause = *cause;
        rj_store_relaxed(&link->tick_ns, INT64_MIN);
    }
}

void rj_link_leave(struct rj_link *link)
{
    if (link->connection == NULL) {
        return;
    }
    int64_t next_id = rj_load_acquire(&link->connection->cnc.commands.trailer->next_id);
    link->first_id = rj_max(link->first_id, rj_min(next_id, HIGHEST_FIRST_ID));
    rj_store_release(&link->event_tail, &link->event_cursor);
    rj_connection_close(link->connection);
    link->connection = NULL;
    link->generation++;
    int64_t retire_ns = rj_link_coarse_now(link) + LINGER_NS;
    RJ_LIST_EACH (file, &link->files, struct rj_link_file, node) {
        file->retire_ns = retire_ns;
        rj_list_move_to_end(&link->old_files, &file->node);
    }
}

static void be_lapped(struct rj_link *link)
{
    struct rj_error error;
    /* If the client was timed out as well, that is the better explanation. */
    if (rj_connection_beat(link->connection, &error)) {
        rj_error_set(&error, RJ_ERROR_EVENTS_LOST,
                     "the driver's events overtook this client, which no longer knows what the "
                     "driver holds. %s, or give the driver a larger aeron.clients.buffer.length",
                     link->options.is_application_driven ? "Call rj_client_do_work() more often"
                                                         : "Keep the process running");
        rj_connection_describe(link->connection, &error);
    }
    rj_link_give_up(link, &error);
}

bool rj_link_read(struct rj_link *link, struct rj_event *event)
{
    if (link->state != RJ_LINK_ATTACHED || link->cause.code != RJ_ERROR_NONE) {
        return false;
    }
    struct rj_record header;
    int64_t cursor = link->event_cursor;
    enum rj_broadcast_result result = rj_broadcast_read(&link->connection->events, &cursor, &header,
                                                        link->event, sizeof(link->event));
    if (result != RJ_BROADCAST_EVENT) {
        if (result == RJ_BROADCAST_LAPPED) {
            be_lapped(link);
        }
        return false;
    }
    rj_store_relaxed(&link->event_cursor, cursor);
    /* An error whose text is too long for the buffer is an answer all the same. */
    if (!rj_event_decode(event, header.type, link->event, header.length) &&
        (header.type != RJ_EVENT_ERROR || header.length != sizeof(link->event))) {
        *event = (struct rj_event){.id = RJ_NULL_ID}; /* of no type, and about nothing */
    }
    return true;
}

void rj_link_acknowledge(struct rj_link *link)
{
    if (link->state == RJ_LINK_ATTACHED && link->connection->slot != NULL) {
        rj_store_release(&link->connection->slot->event_position, link->event_cursor);
    }
}

void rj_link_keep_file(struct rj_link *link, struct rj_link_file *file, struct rj_link_file **owner)
{
    file->generation = link->generation;
    file->owner = owner;
    rj_list_append(&link->files, &file->node);
}

void rj_link_free_file(struct rj_link *link, struct rj_link_file *file)
{
    RJ_ASSERT(file->readers == 0);
    if (file->owner != NULL) {
        *file->owner = NULL;
    }
    rj_list_move_to_end(&link->free_files, &file->node);
}

void rj_link_sweep(struct rj_link *link, int64_t now_ns)
{
    if (now_ns < link->sweep_ns) {
        return;
    }
    link->sweep_ns = now_ns + SWEEP_INTERVAL_NS;
    int64_t latest_due = -1;
    RJ_LIST_EACH (file, &link->old_files, struct rj_link_file, node) {
        latest_due = now_ns >= file->retire_ns ? file->generation : latest_due;
    }
    RJ_LIST_EACH (file, &link->old_files, struct rj_link_file, node) {
        if (file->readers == 0 && file->generation < latest_due) {
            rj_link_free_file(link, file);
        } else if (file->readers == 0 && file->generation == latest_due && !file->is_retired &&
                   link->platform.retire != NULL) {
            RJ_PLATFORM(&link->platform, retire, &file->mapping);
            file->is_retired = true;
        }
    }
}
