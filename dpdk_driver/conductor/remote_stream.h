/* A stream that the receiver writes, which clients know as an image: its cleaning and its end. */
#pragma once

#include "dpdk_driver/conductor/state.h"

/* Its turn on the poll set. */
int rj_remote_stream_visit(struct rj_conductor *conductor, struct rj_remote_stream *remote);

/* A subscriber has gone. If it was the last, the senders are told, and the stream is removed. */
void rj_remote_stream_check_wanted(struct rj_conductor *conductor, struct rj_remote_stream *remote);

void rj_remote_stream_remove(struct rj_conductor *conductor, struct rj_remote_stream *remote);

/* A message about a stream that the receiver still has. */
static inline struct rj_receiver_message
rj_remote_stream_message(const struct rj_remote_stream *remote, enum rj_receiver_message_kind kind)
{
    return (struct rj_receiver_message){
        .kind = kind,
        .endpoint_id = remote->stream.endpoint->id,
        .session_id = remote->stream.log.session_id,
        .stream_id = remote->stream.log.stream_id,
    };
}
