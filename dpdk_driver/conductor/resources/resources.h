/* The owners, put together. What touches more than one of them is done here or by a command. */
#pragma once

#include "dpdk_driver/conductor/resources/images.h"
#include "dpdk_driver/conductor/resources/publications.h"

struct rj_resources {
    struct rj_streams streams;
    struct rj_clients clients;
    struct rj_destinations destinations;
    struct rj_send_endpoints send_endpoints;
    struct rj_receive_endpoints receive_endpoints;
    struct rj_subscriptions subscriptions;
    struct rj_publications publications;
    struct rj_images images;
    struct rj_command_ring ids; /* images take theirs from the clients' sequence */
};

/* False if memory is short. Destroy it either way. It must not move. */
bool rj_resources_init(struct rj_resources *resources, struct rj_services *services,
                       const struct rj_conductor_parts *parts);

/* Removes whatever is left. */
void rj_resources_destroy(struct rj_resources *resources);

/* How many there are of every kind. */
int32_t rj_resources_count(const struct rj_resources *resources);

/* Whether a client's command has given this id to anything that still exists. */
bool rj_resources_have_id(const struct rj_resources *resources, int64_t id);

/* Links and announces the subscription to each stream that it wants and is not linked to yet. */
void rj_resources_link(struct rj_resources *resources, struct rj_driver_subscription *subscription);

/* With its destinations, and with no event: the client closes its own images. */
void rj_resources_remove_subscription(struct rj_resources *resources,
                                      struct rj_driver_subscription *subscription);

/* Removes a little of what closing clients held, and returns how much. */
int rj_resources_wind_up(struct rj_resources *resources);
