/* Transports: an endpoint's sockets, and the requests for a SETUP that go out through them. An
 * endpoint has one, or under MDS any number. */
#pragma once

#include "dpdk_driver/receiver/endpoint.h"

/* Its address is the tag of its socket's datagrams. */
struct rj_rx_transport {
    struct rj_rx_endpoint *endpoint;
    int64_t heard_ns; /* the last frame that an image took from it; other traffic does not count */
    int64_t id;
    struct rj_socket socket;
    struct rj_address control; /* if unset, each stream is answered at its source */
    bool is_named;
    int64_t register_ns;
    int64_t look_up_ns;
    struct rj_list link; /* in the endpoint */
    struct rj_list registering_link;
    /* Under MDS, one that delivers no image is shown to tools as a leg by itself. */
    int32_t delivering_count; /* its connections that have had a frame */
    struct rj_rx_leg *idle_leg;
    int64_t review_ns;
    int64_t flowing_reviews; /* the endpoint's, at the last review */
    struct rj_list idle_link;
};

struct rj_rx_transports {
    const struct rj_rx_context *context;
    struct rj_list registering; /* in the order of register_ns */
    struct rj_list idle;        /* in the order of review_ns */
    struct rj_rx_leg_store legs;
    struct rj_table *by_id;
    struct rj_pool pool;
};

/* False if memory is short. Destroy them in any case. */
bool rj_rx_transports_init(struct rj_rx_transports *transports, const struct rj_rx_context *context,
                           const struct rj_limits *limits);
void rj_rx_transports_destroy(struct rj_rx_transports *transports);

/* Renews the registrations with dynamic MDC publishers that are due, and has the names of silent
 * ones looked up again. */
void rj_rx_transports_register(struct rj_rx_transports *transports);

/* Shows tools the MDS transports that deliver no image, as they fall due. */
void rj_rx_transports_review(struct rj_rx_transports *transports);

/* One of the transport's connections has had its first frame (1), or has gone since (-1). */
void rj_rx_transport_count_delivering(struct rj_rx_transports *transports,
                                      struct rj_rx_transport *transport, int change);

/* Cannot fail: the conductor keeps within the limit. */
struct rj_rx_transport *rj_rx_transport_add(struct rj_rx_transports *transports,
                                            struct rj_rx_endpoint *endpoint,
                                            const struct rj_receiver_message *message);
void rj_rx_transport_move_control(struct rj_rx_transports *transports,
                                  struct rj_rx_transport *transport,
                                  const struct rj_address *control);

/* No image has a connection on it. */
void rj_rx_transport_remove(struct rj_rx_transports *transports, struct rj_rx_transport *transport);

/* NULL if there is none. */
static inline struct rj_rx_transport *
rj_rx_transport_find(const struct rj_rx_transports *transports, int64_t id)
{
    return rj_table_get(transports->by_id, rj_id_key(id));
}

static inline struct rj_rx_leg_name rj_rx_transport_leg(const struct rj_rx_transport *transport,
                                                        int64_t image_id)
{
    return (struct rj_rx_leg_name){transport->endpoint->id, transport->id, &transport->socket,
                                   image_id};
}

/* Asks the sender of one stream for a SETUP: at the transport's control address, else at `source`.
 */
void rj_rx_transport_ask(const struct rj_rx_context *context,
                         const struct rj_rx_transport *transport, const struct rj_address *source,
                         int32_t session_id, int32_t stream_id);

/* The same, of each publisher that the endpoint registers with. */
void rj_rx_transports_ask(const struct rj_rx_context *context,
                          const struct rj_rx_endpoint *endpoint, int32_t session_id,
                          int32_t stream_id);
