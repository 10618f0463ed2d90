/* Legs: what each destination of a multi-destination subscription does for an image, measured for
 * tools. Nothing that the receiver does depends on them.
 *
 * A packet only adds to its leg's private figures. Ten times a second the legs of an image are
 * compared, and copied to measures.dat. A leg is judged by the reviews that it misses while another
 * does not, and not by the clock, so a pause of the driver or of every sender accuses none. */
#pragma once

#include "dpdk_driver/base/pool.h"
#include "dpdk_driver/receiver/context.h"
#include "shm/list.h"

#define RJ_LEG_REVIEW_INTERVAL_NS (100 * RJ_MILLISECOND)

struct rj_rx_leg {
    struct rj_list link; /* among its image's, if it has one */
    int64_t position;    /* the furthest that it has shown, or -1 */
    int64_t heard_epoch_ns;
    /* Its lag in time is sampled: another leg reached this position at this time. */
    int64_t probe_position; /* or INT64_MAX */
    int64_t probe_ns;
    bool was_heard; /* since the last review */
    int64_t reviewed_position;
    int32_t silent_reviews;
    int32_t stalled_reviews;
    struct rj_measure measure;
};

/* Where all legs come from. A leg's place in the pool is that of its row. */
struct rj_rx_leg_store {
    const struct rj_rx_context *context;
    struct rj_measure_writer writer;
    struct rj_pool pool;
};

/* One image's. */
struct rj_rx_legs {
    struct rj_list list;
    bool wants_probe; /* at the next packet that takes the image further */
    int64_t reviewed_position;
};

/* False if memory is short. Destroy it in any case. */
bool rj_rx_leg_store_init(struct rj_rx_leg_store *store, const struct rj_rx_context *context);
void rj_rx_leg_store_destroy(struct rj_rx_leg_store *store);

struct rj_rx_leg_name {
    int64_t endpoint_id;
    int64_t transport_id;
    const struct rj_socket *socket;
    int64_t image_id; /* 0, with no `legs`, for a destination that delivers no image */
};

/* NULL, and counted, if every row is in use. */
struct rj_rx_leg *rj_rx_leg_add(struct rj_rx_leg_store *store, struct rj_rx_legs *legs,
                                struct rj_rx_leg_name name);

/* NULL is ignored. */
void rj_rx_leg_remove(struct rj_rx_leg_store *store, struct rj_rx_leg *leg);

/* A datagram of data, or a heartbeat, as its leg sees it. */
struct rj_rx_arrival {
    int64_t position;
    int64_t end;
    int64_t bytes;
    int64_t first_bytes;
    bool leads; /* it took the image further */
};
void rj_rx_leg_note(struct rj_rx_legs *legs, struct rj_rx_leg *leg,
                    const struct rj_rx_arrival *arrival, struct rj_now now);

/* Judges and shows an image's legs. Returns whether any has been heard since the last time. */
bool rj_rx_legs_review(struct rj_rx_leg_store *store, struct rj_rx_legs *legs);

/* The same for a leg without an image. `do_others_flow` is about its subscription. */
void rj_rx_leg_review_idle(struct rj_rx_leg_store *store, struct rj_rx_leg *leg,
                           bool do_others_flow);
