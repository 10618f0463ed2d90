/* Which socket a datagram is for. The receiver owns it. */
#pragma once

#include "dpdk_driver/net/path.h"

#define RJ_LISTENER_INDEX_BITS 12
#define RJ_RETURN_PATH_BITS 12

struct rj_listener {
    uint64_t key;             /* of the path, the address and the UDP port; 0 if in no bucket */
    struct rj_listener *next; /* in its bucket */
    uint64_t tag;
    uint32_t generation;
    uint32_t group; /* 0 for unicast, and in the kernel */
    enum rj_net_agent_id agent;
    uint8_t path;
    bool is_attached;
    bool is_on_every_port;
};

struct rj_listeners {
    struct rj_listener *by_socket;
    int32_t socket_limit;
    /* The sockets that listen on DPDK ports. */
    struct rj_listener *buckets[1 << RJ_LISTENER_INDEX_BITS];
    /* The multicast sockets of each bucket. Any agent reads these, to see whether what it sends to
     * a group may be wanted by this driver too. */
    uint32_t group_sockets[1 << RJ_LISTENER_INDEX_BITS];
    /* The path keys of peers that reached a wildcard socket by a path other than its own. Any agent
     * reads these. A peer that was pushed out comes back with its next datagram. */
    uint64_t return_paths[1 << RJ_RETURN_PATH_BITS];
    uint32_t return_path_turn;
};

/* False if memory is short. */
bool rj_listeners_init(struct rj_listeners *listeners, int32_t socket_limit);
void rj_listeners_destroy(struct rj_listeners *listeners);

/* The socket's index must be free. */
void rj_listeners_add(struct rj_listeners *listeners, const struct rj_path *path,
                      const struct rj_socket *socket, uint64_t tag);
void rj_listeners_remove(struct rj_listeners *listeners, struct rj_listener *listener);

/* A socket of any of the `paths` that listens to this UDP port on every DPDK port, or NULL. */
const struct rj_listener *rj_listeners_find_wildcard(const struct rj_listeners *listeners,
                                                     const struct rj_path *paths, uint16_t port);

/* Notes that `peer` reached a wildcard socket by `path`, which is not that socket's own. */
void rj_listeners_set_return_path(struct rj_listeners *listeners, uint32_t peer, uint16_t port,
                                  int32_t path);

/* On any agent: that path, or -1. */
int32_t rj_listeners_return_path(const struct rj_listeners *listeners, uint32_t peer,
                                 uint16_t port);

static inline uint32_t rj_listeners_bucket(uint64_t key)
{
    return rj_path_key_index(key, RJ_LISTENER_INDEX_BITS);
}

/* The first with this key from `listener` on, or NULL. */
static inline const struct rj_listener *rj_listeners_match(const struct rj_listener *listener,
                                                           uint64_t key)
{
    while (listener != NULL && listener->key != key) {
        listener = listener->next;
    }
    return listener;
}

static inline const struct rj_listener *rj_listeners_find(const struct rj_listeners *listeners,
                                                          uint64_t key)
{
    return rj_listeners_match(listeners->buckets[rj_listeners_bucket(key)], key);
}

/* Whoever is attached at a socket index, or NULL. */
static inline struct rj_listener *rj_listeners_at(const struct rj_listeners *listeners,
                                                  int32_t index)
{
    bool is_attached =
        index >= 0 && index < listeners->socket_limit && listeners->by_socket[index].is_attached;
    return is_attached ? &listeners->by_socket[index] : NULL;
}
