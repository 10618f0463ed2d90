/* The owner of receive channel endpoints, and of their transports: the sockets that the receiver
 * reads streams from. An endpoint has one or, under MDS, one for each destination. */
#pragma once

#include "dpdk_driver/conductor/resources/endpoint.h"

struct rj_transport {
    struct rj_endpoint_socket socket;
    struct rj_transport_facts {
        int64_t id;
        int64_t endpoint_id;
        char *uri;
        char *canonical_form;
        struct rj_addresses addresses;
        struct rj_address control; /* where its control frames go; if unset, to each source */
        struct rj_host_port control_name;
    } facts;
    struct rj_list uri_link;
    bool is_resolving;
};

struct rj_receive_endpoints {
    struct rj_endpoints all;
    struct rj_table *transports;
    int64_t last_transport_id;
    int64_t next_receiver_id;
};

/* False if memory is short. Destroy it either way, once it is empty. */
bool rj_receive_endpoints_init(struct rj_receive_endpoints *endpoints,
                               struct rj_services *services);
void rj_receive_endpoints_destroy(struct rj_receive_endpoints *endpoints);

/* Checks that a subscription on `channel` may share the endpoint. */
enum rj_step rj_receive_endpoint_check_shared(const struct rj_endpoint *endpoint,
                                              struct rj_task *task, const struct rj_channel *uri);

/* Makes one with no user yet. It is the last thing that a step may wait for. */
enum rj_step rj_receive_endpoints_open(struct rj_receive_endpoints *endpoints, struct rj_task *task,
                                       const struct rj_udp_channel *channel,
                                       struct rj_endpoint **endpoint);

/* The same, with no transport. */
struct rj_endpoint *rj_receive_endpoints_add(struct rj_receive_endpoints *endpoints,
                                             struct rj_task *task,
                                             const struct rj_udp_channel *channel);

/* One user fewer. After the last it closes, with its transports. */
void rj_receive_endpoints_leave(struct rj_receive_endpoints *endpoints,
                                struct rj_endpoint *endpoint);

/* Adds the command's channel as a destination. It is the last thing that a step may wait for. */
enum rj_step rj_transports_add(struct rj_receive_endpoints *endpoints, struct rj_endpoint *endpoint,
                               struct rj_task *task, const struct rj_udp_channel *channel,
                               const struct rj_command_header *owner);
void rj_transports_remove(struct rj_receive_endpoints *endpoints, struct rj_endpoint *endpoint,
                          struct rj_transport *transport);
void rj_transports_move_control(struct rj_receive_endpoints *endpoints,
                                struct rj_transport *transport, const struct rj_address *control);

/* Each is NULL if there is none: by id; by the very text that added it; and by what a channel
 * means, or the address that it is bound to. */
struct rj_transport *rj_transports_find(const struct rj_receive_endpoints *endpoints, int64_t id);
struct rj_transport *rj_transports_added_as(const struct rj_receive_endpoints *endpoints,
                                            const struct rj_endpoint *endpoint, const char *uri);
struct rj_transport *rj_transports_match(const struct rj_endpoint *endpoint,
                                         const struct rj_udp_channel *channel);
