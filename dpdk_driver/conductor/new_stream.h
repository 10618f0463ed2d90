/* Setting up a local stream, once every check has passed and its log is there. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

/* Takes the task's log and, unless `endpoint` is NULL for IPC, gives the stream to the sender.
 * It has no publisher and no reader yet. */
struct rj_local_stream *rj_local_stream_create(struct rj_conductor *conductor, struct rj_task *task,
                                               const struct rj_channel *channel,
                                               struct rj_endpoint *endpoint);

/* Where a new stream on this channel begins. */
int64_t rj_start_position(const struct rj_channel *channel);
