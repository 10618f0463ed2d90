#include "dpdk_driver/conductor/stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/readers.h"
#include "dpdk_driver/conductor/report.h"

const struct rj_list *rj_streams_of(const struct rj_conductor *conductor, int32_t stream_id)
{
    const struct rj_topic *topic = rj_index_get(conductor, RJ_INDEX_TOPIC, stream_id);
    return topic != NULL ? &topic->streams : &conductor->nothing;
}

const struct rj_list *rj_interests_of(const struct rj_conductor *conductor, int32_t stream_id)
{
    const struct rj_topic *topic = rj_index_get(conductor, RJ_INDEX_TOPIC, stream_id);
    return topic != NULL ? &topic->interests : &conductor->nothing;
}

struct rj_topic *rj_topic_open(struct rj_conductor *conductor, int32_t stream_id)
{
    struct rj_topic *topic = rj_index_get(conductor, RJ_INDEX_TOPIC, stream_id);
    if (topic == NULL) {
        topic = RJ_NEW(struct rj_topic);
        topic->stream_id = stream_id;
        rj_list_init(&topic->streams);
        rj_list_init(&topic->interests);
        rj_index_put(conductor, RJ_INDEX_TOPIC, stream_id, topic);
    }
    return topic;
}

void rj_topic_close_if_empty(struct rj_conductor *conductor, struct rj_topic *topic)
{
    if (rj_list_is_empty(&topic->streams) && rj_list_is_empty(&topic->interests)) {
        rj_index_remove(conductor, RJ_INDEX_TOPIC, topic->stream_id);
        free(topic);
    }
}

struct rj_log_metadata rj_stream_metadata(const struct rj_conductor *conductor,
                                          const struct rj_channel_options *options)
{
    const struct rj_system_buffers *system = &conductor->system_buffers;
    return (struct rj_log_metadata){
        .send_buffer = {options->send_buffer, system->send_default, system->send_most},
        .receive_buffer = {options->receive_buffer, system->receive_default, system->receive_most},
        .untethered_window_limit_ns = options->untethered.window_limit_ns,
        .untethered_linger_ns = options->untethered.linger_ns,
        .untethered_resting_ns = options->untethered.resting_ns,
        .is_sparse = options->is_sparse,
    };
}

void rj_stream_open(struct rj_conductor *conductor, struct rj_stream *stream,
                    struct rj_errand *file, struct rj_log_metadata *metadata, int64_t position)
{
    const struct rj_log_file *log_file = &file->job.log.file;
    metadata->page_size = log_file->page_size;
    rj_log_format(&stream->log, log_file->mapping.memory, log_file->mapping.length, metadata,
                  position);
    stream->id = metadata->registration_id;
    stream->file = file;
    stream->consumed = position;
    stream->clean = position;
    rj_backing_open(stream, position);
    stream->untethered = (struct rj_untethered_timeouts){
        .window_limit_ns = metadata->untethered_window_limit_ns,
        .linger_ns = metadata->untethered_linger_ns,
        .resting_ns = metadata->untethered_resting_ns,
    };
    stream->topic = rj_topic_open(conductor, stream->log.stream_id);
    rj_list_init(&stream->readers);
    rj_list_init(&stream->resting_readers);
    rj_list_append(&stream->topic->streams, &stream->topic_link);
    rj_poll_set_add(&conductor->streams, &stream->poll_set, conductor->now.ns);
    rj_index_put(conductor, RJ_INDEX_STREAM, stream->id, stream);
    rj_stream_enter(conductor, stream, RJ_STREAM_ACTIVE);
}

void rj_stream_enter(struct rj_conductor *conductor, struct rj_stream *stream,
                     enum rj_stream_state state)
{
    static const char *const names[] = {"active", "draining", "lingering"};
    rj_trace(conductor, "%s %" PRId64 ": %s session=%d stream=%d %s",
             stream->kind == RJ_STREAM_RECEIVED ? "image" : "publication", stream->id, names[state],
             stream->log.session_id, stream->log.stream_id, stream->channel);
    stream->state = state;
    stream->state_ns = conductor->now.ns;
    /* A whole tick, so that clients have time to map a log that is announced and ended at once. */
    stream->tick_ns = rj_after(conductor->now.ns, conductor->config.tick_ns);
}

void rj_stream_withdraw(struct rj_conductor *conductor, struct rj_stream *stream)
{
    rj_trace(conductor, "%s %" PRId64 ": gone",
             stream->kind == RJ_STREAM_RECEIVED ? "image" : "publication", stream->id);
    rj_readers_remove_all(conductor, stream);
    rj_index_remove(conductor, RJ_INDEX_STREAM, stream->id);
    rj_poll_set_remove(&conductor->streams, &stream->poll_set);
    rj_list_remove(&stream->topic_link);
    rj_topic_close_if_empty(conductor, stream->topic);
}

void rj_stream_release(struct rj_conductor *conductor, struct rj_stream *stream)
{
    rj_backing_close(&stream->backing);
    rj_give_back_log(conductor, stream->file);
    free(stream->channel);
}
