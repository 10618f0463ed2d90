/* The counters that the driver makes for streams and channels, with the keys and labels that stock
 * clients and tools read. Each returns NULL only if the counters are used up; see
 * rj_need_counters(). */
#pragma once

#include "dpdk_driver/conductor/state.h"
#include "shm/commands.h"

/* For a stream whose id, log and channel are set. */
struct rj_counter *rj_stream_counter(struct rj_conductor *conductor, const struct rj_stream *stream,
                                     int32_t type, const char *name, int64_t owner_id,
                                     int64_t value);

struct rj_counter *rj_reader_counter(struct rj_conductor *conductor, const struct rj_stream *stream,
                                     const struct rj_interest *interest, int64_t position);

/* `bound` may be NULL. */
struct rj_counter *rj_channel_counter(struct rj_conductor *conductor,
                                      const struct rj_endpoint *endpoint, int32_t type,
                                      const struct rj_command_header *creator,
                                      const struct rj_socket *bound);

struct rj_counter *rj_address_counter(struct rj_conductor *conductor,
                                      const struct rj_endpoint *endpoint,
                                      const struct rj_command_header *owner,
                                      const struct rj_socket *socket);

/* NULL is ignored. */
void rj_free_counter(struct rj_conductor *conductor, struct rj_counter *counter);

/* Frees it once clients have been sent the events so far. */
void rj_retire_counter(struct rj_conductor *conductor, struct rj_counter *counter);

static inline int32_t rj_id_of_counter(const struct rj_conductor *conductor,
                                       const struct rj_counter *counter)
{
    return rj_counter_id(&conductor->cnc.counters, counter);
}
