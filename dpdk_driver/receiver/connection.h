/* The ways by which one image is fed, and by which it answers: one for each transport. */
#pragma once

#include "dpdk_driver/receiver/state.h"

static inline struct rj_rx_connection *
rj_rx_connection_find(const struct rj_rx_image *image, const struct rj_rx_transport *transport)
{
    RJ_LIST_EACH (connection, &image->connections, struct rj_rx_connection, link) {
        if (connection->transport == transport) {
            return connection;
        }
    }
    return NULL;
}

/* NULL, and counted, if the pool is empty. */
struct rj_rx_connection *rj_rx_connection_add(struct rj_receiver *receiver,
                                              struct rj_rx_image *image,
                                              struct rj_rx_transport *transport);
void rj_rx_connection_remove(struct rj_receiver *receiver, struct rj_rx_image *image,
                             struct rj_rx_connection *connection);

struct rj_rx_connection *rj_rx_connection_wake(struct rj_receiver *receiver,
                                               struct rj_rx_image *image,
                                               struct rj_rx_transport *transport,
                                               const struct rj_address *source);

/* A frame of the image has come on `transport`. Returns its connection, or NULL if there is none to
 * be had. */
static inline struct rj_rx_connection *rj_rx_connection_hear(struct rj_receiver *receiver,
                                                             struct rj_rx_image *image,
                                                             struct rj_rx_transport *transport,
                                                             const struct rj_address *source)
{
    struct rj_rx_connection *connection = rj_rx_connection_find(image, transport);
    if (rj_unlikely(connection == NULL || !connection->has_had_frame ||
                    receiver->now.ns - connection->active_ns > RJ_PEER_TIMEOUT_NS)) {
        return rj_rx_connection_wake(receiver, image, transport, source);
    }
    connection->active_ns = receiver->now.ns;
    return connection;
}

/* Sends a control frame to every sender that is still there. Returns how many went. */
int rj_rx_connections_send(struct rj_receiver *receiver, struct rj_rx_image *image,
                           const void *frame, int32_t length);

/* Shows clients how many transports are delivering. */
void rj_rx_connections_show(const struct rj_receiver *receiver, const struct rj_rx_image *image);

/* Whether every sender has either ended the stream or been silent for as long as an image lives. */
bool rj_rx_connections_have_ended(const struct rj_receiver *receiver,
                                  const struct rj_rx_image *image);
