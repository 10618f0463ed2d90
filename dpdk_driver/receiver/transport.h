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
};

struct rj_rx_transports {
    const struct rj_rx_context *context;
    struct rj_list registering; /* in the order of register_ns */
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

/* Asks the sender of one stream for a SETUP: at the transport's control address, else at `source`.
 */
void rj_rx_transport_ask(const struct rj_rx_context *context,
                         const struct rj_rx_transport *transport, const struct rj_address *source,
                         int32_t session_id, int32_t stream_id);

/* The same, of each publisher that the endpoint registers with. */
void rj_rx_transports_ask(const struct rj_rx_context *context,
                          const struct rj_rx_endpoint *endpoint, int32_t session_id,
                          int32_t stream_id);
