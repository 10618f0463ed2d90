/* Which socket a datagram is for. The receiver owns it. */
#pragma once

#include "dpdk_driver/net/path.h"

#define RJ_LISTENER_INDEX_BITS 12
#define RJ_RETURN_PATH_BITS 12

struct rj_listener {
    /* Of the path, the socket's interface or 0, and the UDP port. For multicast, of the link, the
     * group and the port. 0 if it is in no bucket. */
    uint64_t key;
    struct rj_listener *next; /* in its bucket */
    uint64_t tag;
    uint32_t generation;
    uint32_t group; /* 0 for unicast, and in the kernel */
    enum rj_net_agent_id agent;
    uint8_t path;
    bool is_attached;
    bool is_on_every_port;
    struct rj_sources sources;
};

struct rj_listeners {
    struct rj_listener *by_socket;
    int32_t socket_limit;
    /* The sockets that listen on DPDK ports. */
    struct rj_listener *buckets[1 << RJ_LISTENER_INDEX_BITS];
    /* The multicast sockets of each bucket. Any agent reads these, to see whether what it sends to
     * a group may be wanted by this driver too. */
    uint32_t group_sockets[1 << RJ_LISTENER_INDEX_BITS];
    /* The path keys of peers that reached a wildcard socket by a trunk, or by a path other than its
     * own. Any agent reads these. A peer that was pushed out comes back with its next datagram. */
    uint64_t return_paths[1 << RJ_RETURN_PATH_BITS];
    uint32_t return_path_turn;
};

/* False if memory is short. */
bool rj_listeners_init(struct rj_listeners *listeners, int32_t socket_limit);
void rj_listeners_destroy(struct rj_listeners *listeners);

/* The socket's index must be free. */
void rj_listeners_add(struct rj_listeners *listeners, const struct rj_socket *socket, uint64_t tag);
void rj_listeners_remove(struct rj_listeners *listeners, struct rj_listener *listener);

/* A socket of any path that listens to this UDP port on every DPDK port, or NULL. */
const struct rj_listener *rj_listeners_find_wildcard(const struct rj_listeners *listeners,
                                                     uint16_t port);

/* Notes that `peer` reached a wildcard socket by `link`. */
void rj_listeners_set_return_path(struct rj_listeners *listeners, uint32_t peer, uint16_t port,
                                  struct rj_link link);

/* On any agent: sets that link, if one is noted. */
bool rj_listeners_return_path(const struct rj_listeners *listeners, uint32_t peer, uint16_t port,
                              struct rj_link *link);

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

/* Of `listener` and the later ones of its group, the first that takes `source`; or NULL. */
static inline const struct rj_listener *rj_listeners_taking(const struct rj_listener *listener,
                                                            uint32_t source)
{
    while (listener != NULL && !rj_sources_allow(&listener->sources, source)) {
        listener = rj_listeners_match(listener->next, listener->key);
    }
    return listener;
}

/* Whoever is attached at a socket index, or NULL. */
static inline struct rj_listener *rj_listeners_at(const struct rj_listeners *listeners,
                                                  int32_t index)
{
    bool is_attached =
        index >= 0 && index < listeners->socket_limit && listeners->by_socket[index].is_attached;
    return is_attached ? &listeners->by_socket[index] : NULL;
}
