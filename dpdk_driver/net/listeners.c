#include "dpdk_driver/net/listeners.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "shm/invariant.h"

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
    };
    if (path->id == RJ_PATH_KERNEL) {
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
    if (listener->path == RJ_PATH_KERNEL) {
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
