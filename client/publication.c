/* Adding, describing and closing publications. Offers are in offer.c. */
#include "client/publication.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/attachment.h"
#include "client/destination.h"
#include "client/error.h"
#include "client/notice.h"
#include "client/request.h"

static bool start_stream(struct rj_publication_stream *stream, const struct rj_event *event,
                         struct rj_error *error)
{
    stream->log = stream->mapped->log;
    stream->log.session_id = event->session_id;
    stream->log.stream_id = event->stream_id;
    stream->max_payload = (size_t)(stream->log.mtu - RJ_FRAME_HEADER);
    stream->max_message = (size_t)rj_max_message_length(stream->log.term_length);
    if (stream->max_payload > stream->max_message) {
        stream->max_payload = stream->max_message;
    }
    stream->is_exclusive = event->type == RJ_EVENT_EXCLUSIVE_PUBLICATION_READY;

    const struct rj_log_metadata *metadata = stream->log.metadata;
    int32_t term_count = rj_load_acquire(&metadata->active_term_count);
    int64_t raw_tail = rj_load_acquire(&metadata->raw_tails[rj_log_partition(term_count)]);
    int32_t offset = rj_log_tail_offset(&stream->log, raw_tail);
    if (stream->limit == NULL || offset % RJ_FRAME_ALIGNMENT != 0) {
        return rj_error_fail(error, RJ_ERROR_DAMAGED,
                             "the driver gave the publication counter %d and term offset %d",
                             event->counter_id, offset);
    }
    rj_publication_enter_term(stream, rj_raw_tail_term_id(raw_tail), offset);
    return true;
}

static bool bind_publication(struct rj_holding *holding, const struct rj_event *event,
                             struct rj_error *error)
{
    struct rj_publication *publication = (struct rj_publication *)holding;
    struct rj_client *client = holding->client;
    /* The publisher writes to it at every offer, so it shares its cache lines with nothing. */
    size_t size = (size_t)rj_align(sizeof(struct rj_publication_stream), RJ_CACHE_LINE);
    struct rj_publication_stream *stream = aligned_alloc(RJ_CACHE_LINE, size);
    if (stream == NULL) {
        rj_error_no_memory(error);
        return false;
    }
    *stream = (struct rj_publication_stream){
        .limit = rj_attachment_counter(client->attachment, event->counter_id),
        .mapped = rj_client_log_open(client, event->other_id, event->text, error),
        .earlier = publication->latest,
        .generation = publication->latest != NULL ? publication->latest->generation + 1 : 0,
    };
    if (stream->mapped == NULL || !start_stream(stream, event, error)) {
        if (stream->mapped != NULL) {
            rj_client_log_release(client, stream->mapped);
        }
        free(stream);
        return false;
    }
    holding->target_id = event->other_id;
    holding->status_counter_id = event->status_counter_id;
    rj_client_index_insert(&client->by_target, &holding->entry, holding->target_id);
    rj_store_release(&publication->latest, stream);
    rj_store_release(&publication->live, stream);
    return true;
}

static void unbind_publication(struct rj_holding *holding)
{
    struct rj_publication *publication = (struct rj_publication *)holding;
    struct rj_client *client = holding->client;
    bool may_return =
        client->options.reconnect && !rj_client_is_closed(client) && !holding->is_closed;
    rj_store_relaxed(&publication->down_result,
                     may_return ? RJ_OFFER_NOT_CONNECTED : RJ_OFFER_CLOSED);
    rj_store_release(&publication->live, NULL);
    rj_client_index_remove(&client->by_target, &holding->entry);
}

static void destroy_publication(struct rj_holding *holding)
{
    struct rj_publication *publication = (struct rj_publication *)holding;
    while (publication->latest != NULL) {
        struct rj_publication_stream *stream = publication->latest;
        publication->latest = stream->earlier;
        rj_client_log_release(holding->client, stream->mapped);
        free(stream);
    }
    free(publication->rejection);
}

static const struct rj_holding_kind shared_kind = {
    .add_command = RJ_COMMAND_ADD_PUBLICATION,
    .remove_command = RJ_COMMAND_REMOVE_PUBLICATION,
    .reply = RJ_EVENT_PUBLICATION_READY,
    .size = sizeof(struct rj_publication),
    .bind = bind_publication,
    .unbind = unbind_publication,
    .destroy = destroy_publication,
};

static const struct rj_holding_kind exclusive_kind = {
    .add_command = RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION,
    .remove_command = RJ_COMMAND_REMOVE_PUBLICATION,
    .reply = RJ_EVENT_EXCLUSIVE_PUBLICATION_READY,
    .size = sizeof(struct rj_publication),
    .bind = bind_publication,
    .unbind = unbind_publication,
    .destroy = destroy_publication,
};

struct rj_publication *rj_client_add_publication(struct rj_client *client, const char *channel,
                                                 int32_t stream_id, int64_t timeout_ns,
                                                 struct rj_error *error)
{
    return rj_request_finish_add(rj_request_add_channel(client, &shared_kind, channel, stream_id,
                                                        RJ_REQUEST_BLOCKING, error),
                                 timeout_ns, error);
}

struct rj_request *rj_client_add_publication_async(struct rj_client *client, const char *channel,
                                                   int32_t stream_id, struct rj_error *error)
{
    return rj_request_add_channel(client, &shared_kind, channel, stream_id, RJ_REQUEST_ASYNC,
                                  error);
}

struct rj_publication *rj_client_add_exclusive_publication(struct rj_client *client,
                                                           const char *channel, int32_t stream_id,
                                                           int64_t timeout_ns,
                                                           struct rj_error *error)
{
    return rj_request_finish_add(rj_request_add_channel(client, &exclusive_kind, channel, stream_id,
                                                        RJ_REQUEST_BLOCKING, error),
                                 timeout_ns, error);
}

struct rj_request *rj_client_add_exclusive_publication_async(struct rj_client *client,
                                                             const char *channel, int32_t stream_id,
                                                             struct rj_error *error)
{
    return rj_request_add_channel(client, &exclusive_kind, channel, stream_id, RJ_REQUEST_ASYNC,
                                  error);
}

struct rj_request *rj_publication_close_async(struct rj_publication *publication,
                                              struct rj_error *error)
{
    return rj_request_close_handle((struct rj_holding *)publication, error);
}

bool rj_publication_close(struct rj_publication *publication, int64_t timeout_ns,
                          struct rj_error *error)
{
    return publication == NULL || rj_request_finish(rj_publication_close_async(publication, error),
                                                    timeout_ns, NULL, error);
}

struct rj_request *rj_publication_revoke_async(struct rj_publication *publication,
                                               struct rj_error *error)
{
    struct rj_holding *holding = &publication->holding;
    struct rj_client *client = holding->client;
    if (holding->kind != &exclusive_kind) {
        rj_error_set(error, RJ_ERROR_INVALID_ARGUMENT,
                     "only an exclusive publication can be revoked. Close this one instead");
        return NULL;
    }
    struct rj_request *request = NULL;
    rj_client_lock(client);
    if (client->attachment == NULL ||
        rj_attachment_supports(client->attachment, RJ_COMMAND_REMOVE_PUBLICATION,
                               RJ_REMOVE_FLAG_REVOKE, error)) {
        request = rj_request_remove(holding, 0, RJ_REMOVE_FLAG_REVOKE, error);
    }
    rj_client_unlock(client);
    return request;
}

bool rj_publication_revoke(struct rj_publication *publication, int64_t timeout_ns,
                           struct rj_error *error)
{
    return rj_request_finish(rj_publication_revoke_async(publication, error), timeout_ns, NULL,
                             error);
}

static void format_reporter(const struct rj_reporter *reporter, struct rj_client_address *address)
{
    char host[INET6_ADDRSTRLEN] = "";
    bool is_ipv6 = reporter->address_type == RJ_REPORTER_IPV6;
    inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, reporter->address, host, sizeof(host));
    snprintf(address->text, sizeof(address->text), "%s%s%s:%u", is_ipv6 ? "[" : "", host,
             is_ipv6 ? "]" : "", reporter->port);
}

static void record_rejection(struct rj_publication *publication, const struct rj_event *event)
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

    struct rj_client_notice notice = rj_client_notice_of(RJ_NOTICE_PUBLICATION_REJECTED, &error);
    notice.source = source.text;
    notice.receiver_id = event->reporter.receiver_id;
    notice.group_tag = event->reporter.group_tag;
    notice.destination_id = rj_destination_id_of(&publication->holding, event->other_id);
    rj_client_post(publication->holding.client, &publication->holding, notice);
}

void rj_publication_on_error(struct rj_client *client, const struct rj_event *event)
{
    struct rj_client_entry *entry = NULL;
    while ((entry = rj_client_index_find(&client->by_target, event->id, entry)) != NULL) {
        struct rj_holding *holding = RJ_CONTAINER(entry, struct rj_holding, entry);
        if (holding->kind->remove_command == RJ_COMMAND_REMOVE_PUBLICATION) {
            record_rejection((struct rj_publication *)holding, event);
        }
    }
}

int64_t rj_publication_rejections(struct rj_publication *publication, struct rj_error *latest)
{
    rj_client_lock(publication->holding.client);
    int64_t count = publication->rejection_count;
    if (publication->rejection != NULL) {
        rj_error_copy(latest, publication->rejection);
    } else if (count > 0) {
        rj_error_no_memory(latest);
    }
    rj_client_unlock(publication->holding.client);
    return count;
}

bool rj_publication_is_connected(const struct rj_publication *publication)
{
    const struct rj_publication_stream *stream = rj_load_acquire(&publication->live);
    return stream != NULL && rj_load_acquire(&stream->log.metadata->is_connected) == 1;
}

int64_t rj_publication_position(const struct rj_publication *publication)
{
    const struct rj_publication_stream *stream = rj_load_acquire(&publication->live);
    return stream != NULL ? rj_log_publisher_position(&stream->log)
                          : rj_load_relaxed(&publication->down_result);
}

int64_t rj_publication_limit(const struct rj_publication *publication)
{
    const struct rj_publication_stream *stream = rj_load_acquire(&publication->live);
    return stream != NULL ? rj_counter_get(stream->limit)
                          : rj_load_relaxed(&publication->down_result);
}

const char *rj_publication_channel(const struct rj_publication *publication)
{
    return publication->holding.text.bytes;
}

int32_t rj_publication_stream_id(const struct rj_publication *publication)
{
    return publication->holding.stream_id;
}

int64_t rj_publication_registration_id(const struct rj_publication *publication)
{
    return rj_load_relaxed(&publication->holding.registration_id);
}

static const struct rj_publication_stream *latest_of(const struct rj_publication *publication)
{
    return rj_load_acquire(&publication->latest);
}

int32_t rj_publication_generation(const struct rj_publication *publication)
{
    return latest_of(publication)->generation;
}

int32_t rj_publication_session_id(const struct rj_publication *publication)
{
    return latest_of(publication)->log.session_id;
}

int32_t rj_publication_initial_term_id(const struct rj_publication *publication)
{
    return latest_of(publication)->log.initial_term_id;
}

int32_t rj_publication_term_length(const struct rj_publication *publication)
{
    return latest_of(publication)->log.term_length;
}

size_t rj_publication_max_message(const struct rj_publication *publication)
{
    return latest_of(publication)->max_message;
}

size_t rj_publication_max_claim(const struct rj_publication *publication)
{
    return latest_of(publication)->max_payload;
}
