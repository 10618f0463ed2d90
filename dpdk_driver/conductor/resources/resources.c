#include "dpdk_driver/conductor/resources/resources.h"

#include "dpdk_driver/conductor/resources/client_counters.h"

#define REMOVALS_PER_CYCLE 8

bool rj_resources_init(struct rj_resources *resources, struct rj_services *services,
                       const struct rj_conductor_parts *parts)
{
    resources->ids = parts->cnc.commands;
    resources->send_endpoints.destinations = &resources->destinations;
    resources->images =
        (struct rj_images){&resources->streams, &resources->subscriptions, parts->loss_report};
    bool is_whole = rj_streams_init(&resources->streams, services);
    is_whole &= rj_clients_init(&resources->clients, services, parts->cnc.client_table);
    return is_whole && rj_destinations_init(&resources->destinations, services) &&
           rj_endpoints_init(&resources->send_endpoints.all, services,
                             RJ_COUNTER_TYPE_SEND_CHANNEL) &&
           rj_publications_init(&resources->publications, &resources->streams, &resources->clients,
                                &resources->send_endpoints) &&
           rj_receive_endpoints_init(&resources->receive_endpoints, services) &&
           rj_subscriptions_init(&resources->subscriptions, &resources->clients,
                                 &resources->receive_endpoints);
}

static void remove_streams(struct rj_resources *resources, const struct rj_list *entries)
{
    RJ_LIST_EACH (stream, entries, struct rj_stream, entry.link) {
        if (stream->is_image) {
            rj_images_remove(&resources->images, rj_as_image(stream));
        } else {
            rj_publications_remove(&resources->publications, rj_as_publication(stream));
        }
    }
}

void rj_resources_destroy(struct rj_resources *resources)
{
    RJ_LIST_EACH (client, &resources->clients.open, struct rj_driver_client, link) {
        rj_clients_close(&resources->clients, client);
    }
    while (rj_resources_wind_up(resources) > 0) {
    }
    remove_streams(resources, &resources->streams.poll_set.hot);
    remove_streams(resources, &resources->streams.poll_set.cold);
    rj_subscriptions_destroy(&resources->subscriptions);
    rj_receive_endpoints_destroy(&resources->receive_endpoints);
    rj_publications_destroy(&resources->publications);
    rj_endpoints_destroy(&resources->send_endpoints.all);
    rj_destinations_destroy(&resources->destinations);
    rj_client_counters_destroy(&resources->clients);
    rj_clients_destroy(&resources->clients);
    rj_streams_destroy(&resources->streams);
}

int32_t rj_resources_count(const struct rj_resources *resources)
{
    return resources->clients.count + resources->clients.registration_count +
           resources->destinations.count + resources->send_endpoints.all.count +
           resources->receive_endpoints.all.count + resources->publications.count +
           resources->images.count;
}

bool rj_resources_have_id(const struct rj_resources *resources, int64_t id)
{
    return rj_clients_any_registration(&resources->clients, id) != NULL ||
           rj_streams_find(&resources->streams, id) != NULL ||
           rj_destinations_find(&resources->destinations, id) != NULL;
}

void rj_resources_link(struct rj_resources *resources, struct rj_driver_subscription *subscription)
{
    if (subscription->facts.kind == RJ_SUBSCRIPTION_NETWORK) {
        rj_images_link(&resources->images, subscription);
        return;
    }
    RJ_EACH_PUBLICATION (publication, &resources->publications, subscription->facts.stream_id) {
        rj_publication_link(resources->streams.services, publication, subscription);
    }
}

static void remove_one(struct rj_resources *resources, struct rj_driver_subscription *subscription)
{
    /* First, or the receiver might make the images again as soon as they are taken from it. */
    rj_subscriptions_withdraw(&resources->subscriptions, subscription);
    RJ_LIST_EACH (subscriber, &subscription->subscribers, struct rj_subscriber, subscription_link) {
        if (subscriber->stream->is_image) {
            rj_images_unlink(&resources->images, subscriber);
        } else {
            rj_publication_unlink(resources->streams.services, subscriber);
        }
    }
    rj_subscriptions_remove(&resources->subscriptions, subscription);
}

void rj_resources_remove_subscription(struct rj_resources *resources,
                                      struct rj_driver_subscription *subscription)
{
    if (subscription->parent == NULL) {
        RJ_LIST_EACH (destination, &subscription->destinations, struct rj_driver_subscription,
                      destinations) {
            remove_one(resources, destination);
        }
    }
    remove_one(resources, subscription);
}

int rj_resources_wind_up(struct rj_resources *resources)
{
    int count = 0;
    for (; count < REMOVALS_PER_CYCLE && rj_clients_are_closing(&resources->clients); count++) {
        struct rj_registration *held = rj_clients_wind_up(&resources->clients);
        if (held == NULL) {
            continue;
        }
        if (held->kind == RJ_REGISTRATION_PUBLISHER) {
            rj_publications_remove_publisher(&resources->publications,
                                             RJ_CONTAINER(held, struct rj_publisher, registration));
        } else if (held->kind == RJ_REGISTRATION_SUBSCRIPTION) {
            rj_resources_remove_subscription(
                resources, RJ_CONTAINER(held, struct rj_driver_subscription, registration));
        } else {
            rj_client_counters_remove(&resources->clients, held);
        }
    }
    return count;
}
