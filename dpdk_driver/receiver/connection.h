/* Connections: the ways by which one image is fed, and by which it answers. It has at most one on
 * each transport. */
#pragma once

#include "dpdk_driver/receiver/transport.h"

struct rj_rx_connection {
    struct rj_list link;
    struct rj_rx_transport *transport;
    int64_t active_ns; /* its last frame, or when it was made */
    uint64_t source;   /* see rj_rx_source_of(); 0 until it has had a frame */
    bool has_address;
    bool has_ended;
    struct rj_rx_leg *leg; /* under MDS, from its first frame; or NULL */
    struct rj_udp_route route;
};

/* Where all images' connections come from. Each image can always have one. */
struct rj_rx_connection_store {
    const struct rj_rx_context *context;
    struct rj_rx_transports *transports;
    int32_t most_further; /* connections in use, beyond which an image gets no second */
    struct rj_pool pool;
};

/* One image's. */
struct rj_rx_connections {
    struct rj_list list;
    struct rj_rx_connection_store *store;
    int32_t *shown_count; /* in the log's metadata */
    int64_t image_id;
    struct rj_rx_legs legs;
};

/* False if memory is short. Destroy it in any case. */
bool rj_rx_connection_store_init(struct rj_rx_connection_store *store,
                                 struct rj_rx_transports *transports,
                                 const struct rj_limits *limits);
void rj_rx_connection_store_destroy(struct rj_rx_connection_store *store);

void rj_rx_connections_init(struct rj_rx_connections *connections,
                            struct rj_rx_connection_store *store, const struct rj_log *log,
                            int64_t image_id);
void rj_rx_connections_clear(struct rj_rx_connections *connections);

/* A transport is new. If there is room, the image waits for it to have its say before it ends. */
void rj_rx_connections_expect(struct rj_rx_connections *connections,
                              struct rj_rx_transport *transport);

/* The transport's control address has moved, or it is about to be removed. It need not have a
 * connection here. */
void rj_rx_connections_follow(struct rj_rx_connections *connections,
                              const struct rj_rx_transport *transport);
void rj_rx_connections_drop(struct rj_rx_connections *connections,
                            const struct rj_rx_transport *transport);

/* For a successor, which knows only where the SETUP came from. The first frame says where the
 * sender is now, and each other transport is waited for. */
void rj_rx_connections_resume(struct rj_rx_connections *connections,
                              const struct rj_rx_endpoint *endpoint);

/* Frees those that were expected in vain, and shows clients how many are delivering. */
void rj_rx_connections_review(struct rj_rx_connections *connections);

/* Sends a control frame to the senders that are still there, or to all. Returns how many went. */
int rj_rx_connections_send(struct rj_rx_connections *connections, bool is_to_all, const void *frame,
                           int32_t length);

/* Whether every sender has either ended the stream or been silent for as long as an image lives. */
bool rj_rx_connections_have_ended(const struct rj_rx_connections *connections);

static inline struct rj_rx_connection *
rj_rx_connection_find(const struct rj_rx_connections *connections,
                      const struct rj_rx_transport *transport)
{
    RJ_LIST_EACH (connection, &connections->list, struct rj_rx_connection, link) {
        if (connection->transport == transport) {
            return connection;
        }
    }
    return NULL;
}

/* Tells senders apart in one word: the family, the port, and an IPv4 address or the start of an
 * IPv6 one. */
static inline uint64_t rj_rx_source_of(const struct rj_address *address)
{
    uint64_t word;
    memcpy(&word, address, sizeof(word));
    return word;
}

/* For a frame of the image. Returns its connection if that is awake and the frame is from its
 * sender, and otherwise NULL: then call rj_rx_connection_wake(). */
static inline struct rj_rx_connection *rj_rx_connection_hear(struct rj_rx_connections *connections,
                                                             struct rj_rx_transport *transport,
                                                             const struct rj_address *source,
                                                             int64_t now_ns)
{
    struct rj_rx_connection *connection = rj_rx_connection_find(connections, transport);
    transport->heard_ns = now_ns;
    if (rj_unlikely(connection == NULL || connection->source != rj_rx_source_of(source) ||
                    now_ns - connection->active_ns > RJ_PEER_TIMEOUT_NS)) {
        return NULL;
    }
    connection->active_ns = now_ns;
    return connection;
}

/* Returns the frame's connection, or NULL, which is counted, if there is none to be had. `is_new`
 * says whether a sender has begun to be answered.
 *
 * A connection that answers its source stays with that sender until it falls silent. Frames from
 * another do not keep it alive. */
struct rj_rx_connection *rj_rx_connection_wake(struct rj_rx_connections *connections,
                                               struct rj_rx_transport *transport,
                                               const struct rj_address *source, bool *is_new);
