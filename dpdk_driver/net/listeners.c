#include "dpdk_driver/net/listeners.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "shm/invariant.h"

#define RETURN_PATH_WAYS 4
#define PATH_SHIFT 48 /* in a path key */

bool rj_listeners_init(struct rj_listeners *listeners, int32_t socket_limit)
{
    listeners->by_socket = rj_allocate_lines(sizeof(struct rj_listener) * (size_t)socket_limit);
    listeners->socket_limit = socket_limit;
    return listeners->by_socket != NULL;
}

void rj_listeners_destroy(struct rj_listeners *listeners)
{
    free(listeners->by_socket);
}

void rj_listeners_add(struct rj_listeners *listeners, const struct rj_path *path,
                      const struct rj_socket *socket, uint64_t tag)
{
    struct rj_listener *listener = &listeners->by_socket[socket->index];
    RJ_ASSERT(socket->index < listeners->socket_limit && !listener->is_attached);
    *listener = (struct rj_listener){
        .tag = tag,
        .generation = socket->generation,
        .agent = socket->agent,
        .path = path->id,
        .is_attached = true,
        .is_on_every_port = socket->is_on_every_port,
    };
    if (path->id == RJ_PATH_KERNEL && !socket->is_on_every_port) {
        return;
    }
    listener->group = socket->group.ipv4;
    listener->key = listener->group != 0
                        ? rj_path_key(path->id, listener->group, socket->group.port)
                        : rj_path_key(path->id, path->interface.address, socket->local.port);
    uint32_t bucket = rj_listeners_bucket(listener->key);
    listener->next = listeners->buckets[bucket];
    listeners->buckets[bucket] = listener;
    if (listener->group != 0) {
        rj_store_relaxed(&listeners->group_sockets[bucket], listeners->group_sockets[bucket] + 1);
    }
}

void rj_listeners_remove(struct rj_listeners *listeners, struct rj_listener *listener)
{
    listener->is_attached = false;
    if (listener->key == 0) {
        return;
    }
    uint32_t bucket = rj_listeners_bucket(listener->key);
    struct rj_listener **link = &listeners->buckets[bucket];
    while (*link != listener) {
        RJ_ASSERT(*link != NULL);
        link = &(*link)->next;
    }
    *link = listener->next;
    if (listener->group != 0) {
        rj_store_relaxed(&listeners->group_sockets[bucket], listeners->group_sockets[bucket] - 1);
    }
}

const struct rj_listener *rj_listeners_find_wildcard(const struct rj_listeners *listeners,
                                                     const struct rj_path *paths, uint16_t port)
{
    for (const struct rj_path *path = paths; path < paths + RJ_PATH_COUNT; path++) {
        const struct rj_listener *listener =
            rj_listeners_find(listeners, rj_path_key(path->id, path->interface.address, port));
        if (listener != NULL && listener->is_on_every_port) {
            return listener;
        }
    }
    return NULL;
}

static uint32_t first_way(uint32_t peer, uint16_t port)
{
    return rj_path_key_index(rj_path_key(0, peer, port), RJ_RETURN_PATH_BITS) &
           ~(RETURN_PATH_WAYS - 1U);
}

int32_t rj_listeners_return_path(const struct rj_listeners *listeners, uint32_t peer, uint16_t port)
{
    for (uint32_t way = 0; way < RETURN_PATH_WAYS; way++) {
        uint64_t key = rj_load_relaxed(&listeners->return_paths[first_way(peer, port) + way]);
        int32_t path = (int32_t)(key >> PATH_SHIFT);
        if (key != 0 && key == rj_path_key(path, peer, port)) {
            return path;
        }
    }
    return -1;
}

void rj_listeners_set_return_path(struct rj_listeners *listeners, uint32_t peer, uint16_t port,
                                  int32_t path)
{
    if (rj_listeners_return_path(listeners, peer, port) < 0) {
        uint32_t way = listeners->return_path_turn++ % RETURN_PATH_WAYS;
        rj_store_relaxed(&listeners->return_paths[first_way(peer, port) + way],
                         rj_path_key(path, peer, port));
    }
}
