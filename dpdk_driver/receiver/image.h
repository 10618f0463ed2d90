/* Images: what one says to its senders, and when it ends. insert.h fills its log. */
#pragma once

#include "dpdk_driver/base/poll_set.h"
#include "dpdk_driver/protocol/gaps.h"
#include "dpdk_driver/receiver/connection.h"

#define RJ_RECENT_EDGES 4

struct rj_rx_image {
    struct rj_poll_set_entry poll_set;
    int64_t high_water;      /* the furthest position that is known to exist */
    int64_t complete;        /* nothing before this is missing */
    int64_t status_position; /* as last told to the senders */
    int64_t room;            /* as last read from the link */
    int64_t heard_ns;
    int64_t timer_ns; /* no later than the next NAK, status message or review */
    bool is_deaf;     /* it has ended or been rejected, and takes nothing more */
    bool has_ended;
    bool wants_status;
    bool is_revoked;
    struct rj_rx_connections connections;
    struct rj_rx_endpoint *endpoint;
    struct rj_image_plan plan;

    int64_t status_ns;
    int64_t review_ns; /* of its legs */
    int32_t status_window;
    int64_t edges[RJ_RECENT_EDGES]; /* of the last windows advertised, newest first */
    int64_t end_position;           /* the furthest that a sender has ended at, or -1 */
    const char *rejection;
    bool wants_response;
    int32_t response_session_id;
    struct rj_nak_timing nak_timing;
    struct rj_congestion congestion;
    struct rj_list link; /* in the endpoint */
    struct rj_gaps gaps;
};

struct rj_rx_images {
    struct rj_rx_context *context;
    struct rj_poll_set poll_set;
    struct rj_pool pool;
    struct rj_rx_connection_store connections;
};

/* False if memory is short. Destroy them in any case. */
bool rj_rx_images_init(struct rj_rx_images *images, struct rj_rx_context *context,
                       struct rj_rx_transports *transports, const struct rj_limits *limits);
void rj_rx_images_destroy(struct rj_rx_images *images);

/* Gives every image that is due its turn. Returns how many had moved on. */
int rj_rx_images_work(struct rj_rx_images *images);

/* For each image of the transport's endpoint: the transport is new, its control address has moved,
 * or it is about to be removed. */
void rj_rx_images_expect(struct rj_rx_transport *transport);
void rj_rx_images_follow(const struct rj_rx_transport *transport);
void rj_rx_images_drop(const struct rj_rx_transport *transport);

/* Cannot fail: the conductor keeps within the limit. `transport` brought the SETUP, and is NULL if
 * it has gone since. The plan's log, link and counters last until the removal. */
struct rj_rx_image *rj_rx_image_add(struct rj_rx_images *images, struct rj_rx_endpoint *endpoint,
                                    struct rj_rx_transport *transport,
                                    const struct rj_image_plan *plan);

/* Tells the senders that this receiver is leaving, unless they know, and lets go of the log. */
void rj_rx_image_remove(struct rj_rx_images *images, struct rj_rx_image *image);

/* From now on it takes nothing, and sends `reason` in place of its status. */
void rj_rx_image_reject(struct rj_rx_context *context, struct rj_rx_image *image,
                        const char *reason);

/* Starts or stops telling the senders which session carries the responses to them. */
void rj_rx_image_set_response(struct rj_rx_image *image, bool is_wanted, int32_t session_id);

void rj_rx_image_on_rtt(struct rj_rx_context *context, struct rj_rx_image *image,
                        struct rj_rtt_frame probe);

/* A SETUP with the image's ids has come. */
void rj_rx_image_on_setup(struct rj_rx_images *images, struct rj_rx_image *image,
                          struct rj_rx_transport *transport, const struct rj_address *source,
                          const struct rj_setup_frame *setup);

/* The slow way of rj_rx_image_hear(). */
struct rj_rx_connection *rj_rx_image_connect(struct rj_rx_images *images, struct rj_rx_image *image,
                                             struct rj_rx_transport *transport,
                                             const struct rj_address *source);

/* A frame of the image has come on `transport`. Returns its connection, or NULL if there is none to
 * be had. */
static inline struct rj_rx_connection *rj_rx_image_hear(struct rj_rx_images *images,
                                                        struct rj_rx_image *image,
                                                        struct rj_rx_transport *transport,
                                                        const struct rj_address *source)
{
    struct rj_rx_connection *connection =
        rj_rx_connection_hear(&image->connections, transport, source, images->context->now.ns);
    return rj_likely(connection != NULL) ? connection
                                         : rj_rx_image_connect(images, image, transport, source);
}

/* How far data is taken. It is half a term, whatever the window: a group's sender follows its
 * fastest receiver, and a merge takes live data while it catches up. */
static inline int64_t rj_rx_image_reach(const struct rj_rx_image *image)
{
    return image->status_position + image->plan.log.term_length / 2;
}
