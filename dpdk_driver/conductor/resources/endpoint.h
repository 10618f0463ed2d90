/* What send and receive channel endpoints have in common: which channels share one, and the life of
 * its sockets. Only the owners of those two kinds change one. */
#pragma once

#include "dpdk_driver/conductor/resources/udp_channel.h"
#include "shm/table.h"

/* Each is at the start of an allocation, which is freed with it. */
struct rj_endpoint {
    struct rj_endpoint_facts {
        int64_t id; /* above 0; clients never see it */
        struct rj_command_header creator;
        char *uri;
        struct rj_udp_channel channel;
        int64_t receiver_id; /* of a receive endpoint */
    } facts;
    struct rj_list form_link;
    struct rj_list sockets;
    int32_t users;
    struct rj_counter *status;
    struct rj_counter *destination_count; /* NULL but for MDC */
    struct rj_saved saved;
    struct rj_retiree retiree;
};

/* Likewise. */
struct rj_endpoint_socket {
    struct rj_list link;
    struct rj_tracked_job *job; /* that opened it */
    struct rj_counter *address_counter;
    struct rj_endpoint *endpoint;
    struct rj_saved saved; /* a send endpoint's first is in the endpoint's record */
    struct rj_retiree retiree;
};

/* Those of one direction. */
struct rj_endpoints {
    struct rj_services *services;
    struct rj_table *index;
    int32_t count;
    int32_t counter_type;
    int64_t last_id;
};

static inline const struct rj_socket *rj_socket_of(const struct rj_endpoint_socket *held)
{
    return &held->job->job.socket.socket;
}

/* NULL if it has none. */
static inline const struct rj_socket *rj_endpoint_first_socket(const struct rj_endpoint *endpoint)
{
    const struct rj_endpoint_socket *first =
        RJ_LIST_FIRST(&endpoint->sockets, struct rj_endpoint_socket, link);
    return first != NULL ? rj_socket_of(first) : NULL;
}

static inline const struct rj_channel *rj_endpoint_uri(const struct rj_endpoint *endpoint)
{
    return &endpoint->facts.channel.uri;
}

/* A channel that gives only the endpoint's tag takes its sources too. */
static inline bool rj_endpoint_sources_differ(const struct rj_endpoint *endpoint,
                                              const struct rj_channel *uri)
{
    const struct rj_channel *held = rj_endpoint_uri(endpoint);
    return rj_host_is_given(&uri->endpoint) &&
           (memcmp(&uri->sources, &held->sources, sizeof(uri->sources)) != 0 ||
            memcmp(&uri->control_sources, &held->control_sources, sizeof(uri->sources)) != 0);
}

/* False if memory is short. Destroy it either way, once it is empty. */
bool rj_endpoints_init(struct rj_endpoints *endpoints, struct rj_services *services,
                       int32_t counter_type);
void rj_endpoints_destroy(struct rj_endpoints *endpoints);

/* NULL if it has gone. */
struct rj_endpoint *rj_endpoints_find(const struct rj_endpoints *endpoints, int64_t id);

/* Sets *endpoint to the one that the channel shares, or to NULL if it needs a new one and may have
 * it. */
enum rj_step rj_endpoints_match(const struct rj_endpoints *endpoints, struct rj_task *task,
                                const struct rj_udp_channel *channel,
                                struct rj_endpoint **endpoint);

/* The parameter in which a channel's socket buffers disagree with the endpoint's, or NULL. */
const char *rj_endpoint_buffer_conflict(const struct rj_endpoint *endpoint,
                                        const struct rj_channel *uri);

/* Enters a zeroed one, with no user and no socket. The task's socket, if any, goes in its label. */
void rj_endpoints_add(struct rj_endpoints *endpoints, struct rj_endpoint *endpoint,
                      const struct rj_task *task, const struct rj_udp_channel *channel);

/* Gives it the task's socket, and shows its address. The caller tells the pipelines. */
void rj_endpoint_add_socket(struct rj_endpoint *endpoint, struct rj_endpoint_socket *held,
                            struct rj_task *task, const struct rj_command_header *owner);

/* The caller has told the pipelines of both. An endpoint goes after its last socket, and the
 * sockets of one that has no user left take its status counter with them. */
void rj_endpoint_remove_socket(struct rj_services *services, struct rj_endpoint *endpoint,
                               struct rj_endpoint_socket *held);
void rj_endpoints_remove(struct rj_endpoints *endpoints, struct rj_endpoint *endpoint);
