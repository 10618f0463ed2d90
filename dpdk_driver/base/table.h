/* The hash table, with the driver's own kind of key. */
#pragma once

#include "shm/table.h"

/* A stream's key within one endpoint. */
static inline struct rj_key rj_stream_key(int64_t endpoint_id, int32_t session_id,
                                          int32_t stream_id)
{
    return (struct rj_key){endpoint_id,
                           (int64_t)((uint64_t)(uint32_t)session_id << 32 | (uint32_t)stream_id)};
}
