#include "client/resources/publication.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/data_path/stream.h"
#include "client/link/error.h"
#include "shm/invariant.h"

/* One stream behind the handle. Reconnecting puts another in its place, but an offer may still be
 * at work in this one, so it lasts at least as long as its log stays mapped. The publisher writes
 * to it at every offer, so it shares its cache lines with nothing. */
struct stream {
    _Alignas(RJ_CACHE_LINE) struct rj_offer_stream offer;
    int32_t generation;
    struct rj_client_log *log;
    struct stream *earlier;
};

struct publication {
    struct rj_resource resource;
    struct rj_publication handle;
    struct stream *latest; /* released */
    int64_t rejection_count;
    struct rj_error *rejection;
};

static struct publication *inside(const struct rj_publication *handle)
{
    return RJ_CONTAINER(handle, struct publication, handle);
}

struct rj_resource *rj_publication_resource(struct rj_publication *handle)
{
    return handle != NULL ? &inside(handle)->resource : NULL;
}

static void free_streams(struct rj_resources *all, struct stream **first)
{
    while (*first != NULL) {
        struct stream *stream = *first;
        *first = stream->earlier;
        rj_client_log_release(&all->logs, stream->log);
        free(stream);
    }
}

static bool bind_publication(struct rj_resource *resource, const struct rj_event *event,
                             struct rj_error *error)
{
    struct publication *publication = (struct publication *)resource;
    struct rj_client_log *log = rj_client_log_find(&resource->all->logs, event->other_id);
    RJ_ASSERT(log != NULL && publication->handle.live == NULL);
    static struct rj_doorbell unheard; /* for a stock driver */
    struct rj_client_table *client_table = resource->all->link->connection->cnc.client_table;
    struct rj_offer_stream offer = {
        .log = log->log,
        .limit = rj_connection_counter(resource->all->link->connection, event->counter_id),
        .doorbell = client_table != NULL ? &client_table->doorbell : &unheard,
        .is_exclusive = event->type == RJ_EVENT_EXCLUSIVE_PUBLICATION_READY,
    };
    offer.log.session_id = event->session_id;
    offer.log.stream_id = event->stream_id;
    if (!rj_offer_stream_start(&offer) || offer.limit == NULL) {
        return rj_error_fail(error, RJ_ERROR_DAMAGED,
                             "the driver gave the publication counter %d and term offset %d",
                             event->counter_id, offer.term_offset);
    }
    struct stream *stream = aligned_alloc(RJ_CACHE_LINE, sizeof(*stream));
    if (stream == NULL ||
        !rj_resource_index(resource, (struct rj_key){event->other_id, RJ_RESOURCE_PUBLICATION},
                           error)) {
        free(stream);
        return rj_error_no_memory(error);
    }
    struct stream *earlier = publication->latest;
    *stream = (struct stream){offer, earlier != NULL ? earlier->generation + 1 : 0, log, earlier};
    log->references++;
    resource->target_id = event->other_id;
    resource->session_id = event->session_id;
    resource->status_counter_id = event->status_counter_id;
    rj_store_release(&publication->latest, stream);
    rj_store_release(&publication->handle.live, &stream->offer);
    /* The one just replaced stays whatever its age, as the accessors have been reading it. */
    while (earlier != NULL && earlier->earlier != NULL && earlier->earlier->log->file != NULL) {
        earlier = earlier->earlier;
    }
    if (earlier != NULL) {
        free_streams(resource->all, &earlier->earlier);
    }
    return true;
}

static void unbind_publication(struct rj_resource *resource)
{
    struct rj_publication *handle = rj_resource_handle(resource);
    const struct rj_link *link = resource->all->link;
    bool may_return = link->options.reconnect && !rj_link_is_closed(link) && !resource->is_closed &&
                      !resource->has_ended;
    rj_store_relaxed(&handle->down_result, may_return ? RJ_OFFER_NOT_CONNECTED : RJ_OFFER_CLOSED);
    rj_store_release(&handle->live, NULL);
}

static void destroy_publication(struct rj_resource *resource)
{
    struct publication *publication = (struct publication *)resource;
    free_streams(resource->all, &publication->latest);
    free(publication->rejection);
}

#define KIND(command, event)                                                                       \
    {                                                                                              \
        .class = RJ_RESOURCE_PUBLICATION, .add_command = (command),                                \
        .remove_command = RJ_COMMAND_REMOVE_PUBLICATION, .reply = (event),                         \
        .size = sizeof(struct publication), .handle_offset = offsetof(struct publication, handle), \
        .bind = bind_publication, .unbind = unbind_publication, .destroy = destroy_publication     \
    }

const struct rj_resource_kind rj_shared_publication_kind =
    KIND(RJ_COMMAND_ADD_PUBLICATION, RJ_EVENT_PUBLICATION_READY);
const struct rj_resource_kind rj_exclusive_publication_kind =
    KIND(RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION, RJ_EVENT_EXCLUSIVE_PUBLICATION_READY);

static void format_reporter(const struct rj_reporter *reporter, struct rj_client_address *address)
{
    char host[INET6_ADDRSTRLEN] = "";
    bool is_ipv6 = reporter->address_type == RJ_REPORTER_IPV6;
    inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, reporter->address, host, sizeof(host));
    snprintf(address->text, sizeof(address->text), "%s%s%s:%u", is_ipv6 ? "[" : "", host,
             is_ipv6 ? "]" : "", reporter->port);
}

static void record_rejection(struct publication *publication, struct rj_notices *notices,
                             const struct rj_event *event)
{
    struct rj_error error;
    struct rj_client_address source;
    rj_error_set(&error, RJ_ERROR_REJECTED, "%.*s", RJ_TEXT_ARGUMENTS(event->text));
    error.driver_code = event->code;
    format_reporter(&event->reporter, &source);
    publication->rejection_count++;
    if (publication->rejection == NULL) {
        publication->rejection = malloc(sizeof(error));
    }
    rj_error_copy(publication->rejection, &error);

    struct rj_client_notice notice =
        RJ_NOTICE(RJ_NOTICE_PUBLICATION_REJECTED, .error = &error, .source = source.text);
    notice.receiver_id = event->reporter.receiver_id;
    notice.group_tag = event->reporter.group_tag;
    RJ_LIST_EACH (destination, &publication->resource.destinations, struct rj_resource, node) {
        if (event->other_id != RJ_NULL_ID && destination->registration_id == event->other_id) {
            notice.destination_id = destination->destination_id;
        }
    }
    rj_notices_add(notices, &publication->resource, notice);
}

void rj_publications_on_error(struct rj_resources *all, struct rj_notices *notices,
                              const struct rj_event *event)
{
    struct rj_key key = {event->id, RJ_RESOURCE_PUBLICATION};
    struct rj_resource *resource = NULL;
    while ((resource = rj_resource_find(all, key, resource)) != NULL) {
        record_rejection((struct publication *)resource, notices, event);
    }
}

int64_t rj_publication_rejections(struct rj_publication *publication, struct rj_error *latest)
{
    const struct publication *own = inside(publication);
    rj_link_lock(own->resource.all->link);
    int64_t count = own->rejection_count;
    if (own->rejection != NULL) {
        rj_error_copy(latest, own->rejection);
    } else if (count > 0) {
        rj_error_no_memory(latest);
    }
    rj_link_unlock(own->resource.all->link);
    return count;
}

const char *rj_publication_channel(const struct rj_publication *publication)
{
    return inside(publication)->resource.text;
}

int32_t rj_publication_stream_id(const struct rj_publication *publication)
{
    return inside(publication)->resource.stream_id;
}

int64_t rj_publication_registration_id(const struct rj_publication *publication)
{
    return rj_load_relaxed(&inside(publication)->resource.registration_id);
}

int64_t rj_publication_original_registration_id(const struct rj_publication *publication)
{
    const struct rj_resource *resource = &inside(publication)->resource;
    rj_link_lock(resource->all->link);
    int64_t id = resource->target_id;
    rj_link_unlock(resource->all->link);
    return id;
}

static const struct stream *latest_of(const struct rj_publication *publication)
{
    return rj_load_acquire(&inside(publication)->latest);
}

int32_t rj_publication_generation(const struct rj_publication *publication)
{
    return latest_of(publication)->generation;
}

int32_t rj_publication_session_id(const struct rj_publication *publication)
{
    return latest_of(publication)->offer.log.session_id;
}

int32_t rj_publication_initial_term_id(const struct rj_publication *publication)
{
    return latest_of(publication)->offer.log.initial_term_id;
}

int32_t rj_publication_term_length(const struct rj_publication *publication)
{
    return latest_of(publication)->offer.log.term_length;
}

size_t rj_publication_max_message(const struct rj_publication *publication)
{
    return latest_of(publication)->offer.max_message;
}

size_t rj_publication_max_claim(const struct rj_publication *publication)
{
    return latest_of(publication)->offer.max_payload;
}

enum rj_client_channel_status rj_publication_channel_status(struct rj_publication *publication)
{
    return rj_resource_channel_status(&inside(publication)->resource);
}

int rj_publication_local_addresses(struct rj_publication *publication,
                                   struct rj_client_address *addresses, int capacity)
{
    return rj_resource_local_addresses(&inside(publication)->resource, addresses, capacity);
}
