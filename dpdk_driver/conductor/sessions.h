/* Session ids. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

/* The local stream that holds this session on `endpoint` (NULL for IPC), or NULL. */
struct rj_stream *rj_session_holder(const struct rj_conductor *conductor,
                                    const struct rj_endpoint *endpoint, int32_t session_id,
                                    int32_t stream_id);

/* The next id outside the reserved range that no local stream with this stream id has. */
int32_t rj_session_allocate(struct rj_conductor *conductor, int32_t stream_id);

rj_task_step rj_give_next_session_id;
