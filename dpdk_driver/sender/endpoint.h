/* Send endpoints: the sockets and destinations that the publications of one channel share. */
#pragma once

#include "dpdk_driver/sender/destination.h"

struct rj_tx_endpoint {
    int32_t timestamp_offset;
    enum rj_cast cast;
    struct rj_tx_group group;
    int64_t id;
    uint8_t ttl;
    struct rj_list publications;             /* publication.c keeps it */
    struct rj_socket sockets[RJ_PATH_COUNT]; /* the port is 0 on a path that has none */
};

struct rj_tx_endpoints {
    struct rj_tx_destinations *destinations;
    struct rj_table *by_id;
    struct rj_pool pool;
};

/* False if memory is short. Destroy them in any case. */
bool rj_tx_endpoints_init(struct rj_tx_endpoints *endpoints,
                          struct rj_tx_destinations *destinations, const struct rj_limits *limits);
void rj_tx_endpoints_destroy(struct rj_tx_endpoints *endpoints);

/* Cannot fail: the conductor keeps within the limit. */
void rj_tx_endpoint_add(struct rj_tx_endpoints *endpoints, const struct rj_sender_message *message);

/* It has no publication left. Its destinations go with it. */
void rj_tx_endpoint_remove(struct rj_tx_endpoints *endpoints, struct rj_tx_endpoint *endpoint);

/* NULL if there is none. */
static inline struct rj_tx_endpoint *rj_tx_endpoint_find(const struct rj_tx_endpoints *endpoints,
                                                         int64_t id)
{
    return rj_table_get(endpoints->by_id, rj_id_key(id));
}
