#include "dpdk_driver/conductor/resources/stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dpdk_driver/conductor/services/labels.h"

#define KEYS_PER_STREAM 2

bool rj_streams_init(struct rj_streams *streams, struct rj_services *services)
{
    rj_poll_set_init(&streams->poll_set);
    streams->services = services;
    streams->index = rj_table_create(
        KEYS_PER_STREAM * (services->limits.publications + services->limits.images), 0);
    return streams->index != NULL;
}

void rj_streams_destroy(struct rj_streams *streams)
{
    rj_table_destroy(streams->index);
}

struct rj_stream *rj_streams_find(const struct rj_streams *streams, int64_t id)
{
    return rj_table_get(streams->index, rj_id_key(id));
}

struct rj_log_metadata rj_stream_metadata(const struct rj_services *services,
                                          const struct rj_channel_options *options)
{
    const struct rj_system_buffers *system = &services->system_buffers;
    return (struct rj_log_metadata){
        .send_buffer = {options->send_buffer, system->send_default, system->send_most},
        .receive_buffer = {options->receive_buffer, system->receive_default, system->receive_most},
        .untethered_window_limit_ns = options->untethered.window_limit_ns,
        .untethered_linger_ns = options->untethered.linger_ns,
        .untethered_resting_ns = options->untethered.resting_ns,
        .is_sparse = options->is_sparse,
    };
}

void rj_streams_add(struct rj_streams *streams, struct rj_stream *stream,
                    struct rj_log_metadata *metadata)
{
    const struct rj_log_file *file = &stream->backing.file->job.log.file;
    int64_t position = stream->backing.start;
    metadata->page_size = file->page_size;
    if (stream->backing.file->job.kind == RJ_JOB_REOPEN_LOG) {
        rj_log_reopen(&stream->log, file->mapping.memory, file->mapping.length, metadata);
    } else {
        rj_log_format(&stream->log, file->mapping.memory, file->mapping.length, metadata, position);
    }
    rj_state_enter(&streams->services->state, &stream->saved,
                   stream->is_image ? RJ_SAVED_IMAGE : RJ_SAVED_PUBLICATION);
    stream->facts.id = metadata->registration_id;
    stream->facts.untethered = (struct rj_untethered_timeouts){
        .window_limit_ns = metadata->untethered_window_limit_ns,
        .linger_ns = metadata->untethered_linger_ns,
        .resting_ns = metadata->untethered_resting_ns,
    };
    stream->consumed = position;
    stream->clean = position;
    rj_list_init(&stream->subscribers);
    rj_list_init(&stream->resting_subscribers);
    rj_poll_set_add(&streams->poll_set, &stream->entry, streams->services->now.ns);
    RJ_ASSERT(rj_table_put(streams->index, rj_id_key(stream->facts.id), stream));
    rj_multimap_add(streams->index, rj_streams_key(stream->is_image, stream->log.stream_id),
                    &stream->stream_id_link);
    rj_stream_enter(streams->services, stream, RJ_STREAM_ACTIVE);
}

static const char *kind_of(const struct rj_stream *stream)
{
    return stream->is_image ? "image" : "publication";
}

void rj_stream_enter(struct rj_services *services, struct rj_stream *stream,
                     enum rj_stream_state state)
{
    static const char *const names[] = {"active", "draining", "lingering"};
    RJ_ASSERT(state >= stream->state);
    rj_trace(services, "%s %" PRId64 ": %s session=%d stream=%d %s", kind_of(stream),
             stream->facts.id, names[state], stream->log.session_id, stream->log.stream_id,
             stream->facts.channel);
    rj_state_touch(&services->state, &stream->saved);
    stream->state = state;
    stream->state_ns = services->now.ns;
    /* A whole tick, so that clients have time to map a log that is announced and ended at once. */
    stream->tick_ns = rj_after(services->now.ns, services->config.tick_ns);
}

bool rj_stream_extend(struct rj_services *services, struct rj_stream *stream, int64_t front)
{
    bool has_moved =
        rj_backing_work(&stream->backing, services, stream->state == RJ_STREAM_ACTIVE ? front : -1,
                        stream->facts.channel);
    if (has_moved) {
        rj_state_touch(&services->state, &stream->saved);
    }
    return has_moved;
}

struct rj_counter *rj_stream_counter(struct rj_services *services, const struct rj_stream *stream,
                                     int32_t type, const char *name, bool is_owned, int64_t value)
{
    struct rj_counter_description description = {
        .type = type,
        .registration_id = stream->facts.id,
        .owner_id = is_owned ? stream->facts.owner_id : RJ_COUNTER_NO_OWNER,
        .value = value,
    };
    struct rj_counter *counter = rj_stream_counter_create(
        services->counters, description, &stream->log, name, stream->facts.channel);
    RJ_ASSERT(counter != NULL);
    return counter;
}

void rj_streams_remove(struct rj_streams *streams, struct rj_stream *stream,
                       void (*release)(struct rj_services *services, struct rj_retiree *retiree))
{
    RJ_ASSERT(rj_list_is_empty(&stream->subscribers) &&
              rj_list_is_empty(&stream->resting_subscribers));
    rj_trace(streams->services, "%s %" PRId64 ": gone", kind_of(stream), stream->facts.id);
    rj_table_remove(streams->index, rj_id_key(stream->facts.id));
    rj_multimap_remove(streams->index, rj_streams_key(stream->is_image, stream->log.stream_id),
                       &stream->stream_id_link);
    rj_state_forget(&streams->services->state, &stream->saved);
    rj_poll_set_remove(&streams->poll_set, &stream->entry);
    rj_retire(streams->services, &stream->retiree, release);
}

void rj_stream_release(struct rj_services *services, struct rj_stream *stream)
{
    rj_backing_close(&stream->backing, services);
    free(stream->facts.channel);
}
