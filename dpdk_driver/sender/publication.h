/* The sender's publications, from their addition to their removal. poll.h sends their data and
 * repairs, and timers.h their heartbeats and SETUP. */
#pragma once

#include "dpdk_driver/base/pacer.h"
#include "dpdk_driver/base/poll_set.h"
#include "dpdk_driver/protocol/batch.h"
#include "dpdk_driver/protocol/flow_control.h"
#include "dpdk_driver/protocol/repairs.h"
#include "dpdk_driver/sender/cast.h"
#include "dpdk_driver/sender/endpoint.h"
#include "dpdk_driver/sender/quiet.h"

struct rj_tx_publication {
    struct rj_poll_set_entry poll_set;
    int64_t position; /* the next byte to send */
    int64_t timer_ns; /* the earliest of the three deadlines below */
    struct rj_tx_endpoint *endpoint;
    struct rj_tx_cast cast; /* while it is busy, nothing else is sent */
    struct rj_publication_plan plan;
    struct rj_flow_control flow;
    struct rj_repairs repairs;

    int64_t heartbeat_ns;
    int64_t heartbeat_delay_ns; /* grows while the stream is quiet */
    int64_t wary_until_ns;      /* until then, more than two heartbeats follow data */
    int64_t setup_ns;
    int64_t expiry_ns;
    int64_t last_setup_ns;
    int64_t padding_position; /* of the last padding frame sent */
    int64_t padding_end;
    int64_t end_position; /* INT64_MAX until the publishers have gone */
    int64_t end_ns;       /* heartbeats do not show the end before this */
    bool has_had_receiver;
    bool has_repeated_padding; /* for the heartbeat that is due */
    bool is_held_back;         /* by flow control; counted once each time */
    bool is_revoked;

    struct rj_poll_set *polled_in;   /* that of plain publications, or one of the schedule's */
    struct rj_traffic_class traffic; /* the schedule sets it */
    struct rj_pacer pacer;           /* for max-rate */

    struct rj_list link;               /* in the endpoint */
    struct rj_list meters;             /* meter.c keeps it */
    struct rj_tx_group response_group; /* empty, or just the next */
    struct rj_tx_destination response;
};

struct rj_tx_publications {
    struct rj_tx_context *context;
    struct rj_poll_set poll_set;
    struct rj_tx_quiet quiet;
    struct rj_tx_publication *first_starved; /* set only during a pass */
    int64_t waited_ns;                       /* when one last had to wait for a port; or 0 */
    const struct rj_tx_destinations *destinations;
    struct rj_table *by_stream;
    struct rj_pool pool;
    struct rj_pool repairs;
    struct rj_flow_control_store receivers;
};

/* False if memory is short. Destroy them in any case. */
bool rj_tx_publications_init(struct rj_tx_publications *publications, struct rj_tx_context *context,
                             const struct rj_tx_destinations *destinations,
                             const struct rj_limits *limits, uint64_t seed);
void rj_tx_publications_destroy(struct rj_tx_publications *publications);

/* The endpoint has a new destination: its publications that nobody receives yet announce
 * themselves. */
void rj_tx_publications_greet(struct rj_tx_publications *publications,
                              struct rj_tx_endpoint *endpoint);

/* Cannot fail: the conductor keeps within the limit. The plan's log, link and counters last until
 * the removal. */
struct rj_tx_publication *rj_tx_publication_add(struct rj_tx_publications *publications,
                                                struct rj_tx_endpoint *endpoint,
                                                const struct rj_publication_plan *plan);

/* It had a receiver under a predecessor: it sends heartbeats, and no SETUP unless it is asked. */
void rj_tx_publication_carry_on(const struct rj_tx_context *context,
                                struct rj_tx_publication *publication);

void rj_tx_publication_end(const struct rj_tx_context *context,
                           struct rj_tx_publication *publication, int64_t end_position,
                           bool is_revoked);
void rj_tx_publication_remove(struct rj_tx_publications *publications,
                              struct rj_tx_publication *publication);

/* NULL if there is none. */
static inline struct rj_tx_publication *
rj_tx_publication_find(const struct rj_tx_publications *publications, int64_t endpoint_id,
                       int32_t session_id, int32_t stream_id)
{
    return rj_table_get(publications->by_stream, rj_stream_key(endpoint_id, session_id, stream_id));
}

/* Some destinations have not had its last datagram yet. */
static inline bool rj_tx_publication_is_busy(const struct rj_tx_publication *publication)
{
    return rj_unlikely(rj_tx_cast_is_busy(&publication->cast));
}

/* Sends the batch at `position` of one that is not busy. `only` is NULL for every destination.
 * Returns the packets sent so far. */
RJ_INLINE int rj_tx_publication_send(struct rj_tx_context *context,
                                     struct rj_tx_publication *publication,
                                     struct rj_tx_destination *only, int64_t position,
                                     const struct rj_batch *batch)
{
    struct rj_frame *first = rj_log_frame(&publication->plan.log, position);
    int32_t timestamp_offset = publication->endpoint->timestamp_offset;
    if (rj_unlikely(timestamp_offset != RJ_TIMESTAMP_OFF)) {
        rj_frame_stamp(first, (int32_t)rj_min(rj_load_relaxed(&first->length), batch->length),
                       timestamp_offset, context->now.epoch_ns);
    }
    return rj_tx_cast_begin(context, &publication->cast, only, first, batch->length);
}

/* Has it visited in every pass for a while. */
static inline void rj_tx_publication_wake(struct rj_tx_publications *publications,
                                          struct rj_tx_publication *publication)
{
    rj_poll_set_heat(publication->polled_in, &publication->poll_set, publications->context->now.ns);
}

/* The SETUP that joins a receiver at the present position. */
struct rj_setup_frame rj_tx_publication_setup(const struct rj_tx_publication *publication);

/* Has a SETUP sent to all as soon as the last one is a little behind. */
void rj_tx_publication_hasten_setup(struct rj_tx_publications *publications,
                                    struct rj_tx_publication *publication);

/* Starts the quick heartbeats that follow any change. */
static inline void rj_tx_publication_hasten_heartbeat(const struct rj_tx_context *context,
                                                      struct rj_tx_publication *publication)
{
    if (publication->has_had_receiver) {
        publication->heartbeat_delay_ns =
            rj_min(context->config.first_heartbeat_ns, RJ_HEARTBEAT_INTERVAL_NS);
        publication->heartbeat_ns = context->now.ns + publication->heartbeat_delay_ns;
        publication->timer_ns = rj_min(publication->timer_ns, publication->heartbeat_ns);
    }
}

/* For a while it takes its link to be lossy. */
static inline void rj_tx_publication_be_wary(const struct rj_tx_context *context,
                                             struct rj_tx_publication *publication)
{
    publication->wary_until_ns = context->now.ns + 10 * RJ_SECOND;
}

/* Shows the conductor and the counters what flow control now says. */
void rj_tx_publication_show_flow(struct rj_tx_publication *publication);

/* The oldest position that can still be sent again. */
static inline int64_t rj_tx_publication_history(const struct rj_tx_publication *publication)
{
    /* The conductor cleans up to a term behind the sender. */
    return rj_max(publication->plan.position,
                  publication->position - publication->plan.log.term_length);
}

/* Where the last datagram of data ended. Padding is sent as its header alone. */
static inline int64_t rj_tx_publication_bytes_end(const struct rj_tx_publication *publication)
{
    return publication->position == publication->padding_end
               ? publication->padding_position + RJ_FRAME_HEADER
               : publication->position;
}
