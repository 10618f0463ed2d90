#include "dpdk_driver/net/listeners.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "shm/invariant.h"

#define RETURN_PATH_WAYS 4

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

void rj_listeners_add(struct rj_listeners *listeners, const struct rj_socket *socket, uint64_t tag)
{
    struct rj_listener *listener = &listeners->by_socket[socket->index];
    RJ_ASSERT(socket->index < listeners->socket_limit && !listener->is_attached);
    *listener = (struct rj_listener){
        .tag = tag,
        .generation = socket->generation,
        .agent = socket->agent,
        .path = (uint8_t)socket->path,
        .is_attached = true,
        .is_on_every_port = socket->is_on_every_port,
        .sources = socket->sources,
    };
    if (socket->path == RJ_PATH_KERNEL && !socket->is_on_every_port) {
        return;
    }
    listener->group = socket->group.ipv4;
    listener->key = listener->group != 0 ? rj_path_key(rj_link_of(socket->path, socket->vlan),
                                                       listener->group, socket->group.port)
                                         : rj_path_key(rj_link_of(socket->path, 0),
                                                       socket->interface, socket->local.port);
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
                                                     uint16_t port)
{
    for (int32_t path = 0; path < RJ_PATH_COUNT; path++) {
        const struct rj_listener *listener =
            rj_listeners_find(listeners, rj_path_key(rj_link_of(path, 0), 0, port));
        if (listener != NULL && listener->is_on_every_port) {
            return listener;
        }
    }
    return NULL;
}

static uint32_t first_way(uint32_t peer, uint16_t port)
{
    return rj_path_key_index(rj_path_key((struct rj_link){0}, peer, port), RJ_RETURN_PATH_BITS) &
           ~(RETURN_PATH_WAYS - 1U);
}

/* The index of the peer's entry, with its `key`; or -1. */
static int32_t find_return_path(const struct rj_listeners *listeners, uint32_t peer, uint16_t port,
                                uint64_t *key)
{
    uint32_t first = first_way(peer, port);
    for (uint32_t index = first; index < first + RETURN_PATH_WAYS; index++) {
        *key = rj_load_relaxed(&listeners->return_paths[index]);
        if (*key != 0 && *key == rj_path_key(rj_link_of_key(*key), peer, port)) {
            return (int32_t)index;
        }
    }
    return -1;
}

bool rj_listeners_return_path(const struct rj_listeners *listeners, uint32_t peer, uint16_t port,
                              struct rj_link *link)
{
    uint64_t key = 0;
    bool is_noted = find_return_path(listeners, peer, port, &key) >= 0;
    *link = rj_link_of_key(key);
    return is_noted;
}

void rj_listeners_set_return_path(struct rj_listeners *listeners, uint32_t peer, uint16_t port,
                                  struct rj_link link)
{
    uint64_t noted = 0;
    uint64_t key = rj_path_key(link, peer, port);
    int32_t index = find_return_path(listeners, peer, port, &noted);
    if (index < 0) {
        index = (int32_t)(first_way(peer, port) + listeners->return_path_turn++ % RETURN_PATH_WAYS);
    }
    if (noted != key) {
        rj_store_relaxed(&listeners->return_paths[index], key);
    }
}
