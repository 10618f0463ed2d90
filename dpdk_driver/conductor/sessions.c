#include "dpdk_driver/conductor/sessions.h"

#include "dpdk_driver/conductor/report.h"
#include "dpdk_driver/conductor/stream.h"

struct rj_stream *rj_session_holder(const struct rj_conductor *conductor,
                                    const struct rj_endpoint *endpoint, int32_t session_id,
                                    int32_t stream_id)
{
    RJ_LIST_EACH (stream, rj_streams_of(conductor, stream_id), struct rj_stream, topic_link) {
        /* One that is sent still answers NAKs while it lingers. */
        bool holds = stream->kind == RJ_STREAM_SENT ||
                     (stream->kind == RJ_STREAM_IPC && stream->state != RJ_STREAM_LINGERING);
        if (holds && stream->endpoint == endpoint && stream->log.session_id == session_id) {
            return stream;
        }
    }
    return NULL;
}

static bool is_taken(const struct rj_conductor *conductor, int32_t session_id, int32_t stream_id)
{
    RJ_LIST_EACH (stream, rj_streams_of(conductor, stream_id), struct rj_stream, topic_link) {
        if (stream->kind != RJ_STREAM_RECEIVED && stream->log.session_id == session_id) {
            return true;
        }
    }
    return false;
}

/* Ids wrap at 32 bits. */
static int32_t successor(int32_t session_id)
{
    return (int32_t)((uint32_t)session_id + 1);
}

int32_t rj_session_allocate(struct rj_conductor *conductor, int32_t stream_id)
{
    const struct rj_conductor_config *config = &conductor->config;
    int32_t session_id = conductor->next_session_id;
    if (session_id >= config->reserved_session_low && session_id <= config->reserved_session_high) {
        session_id = successor(config->reserved_session_high);
    }
    bool has_skipped_reserved = false;
    while (is_taken(conductor, session_id, stream_id)) {
        session_id = successor(session_id);
        /* Only once, so that the search ends even if the range leaves fewer ids than streams. */
        if (session_id == config->reserved_session_low && !has_skipped_reserved) {
            session_id = successor(config->reserved_session_high);
            has_skipped_reserved = true;
        }
    }
    conductor->next_session_id = successor(session_id);
    return session_id;
}

enum rj_step rj_give_next_session_id(struct rj_conductor *conductor, struct rj_task *task)
{
    rj_emit(conductor, &(struct rj_event){
                           .type = RJ_EVENT_NEXT_SESSION_ID,
                           .id = task->command.correlation_id,
                           .session_id = rj_session_allocate(conductor, task->command.stream_id),
                       });
    return RJ_STEP_DONE;
}
