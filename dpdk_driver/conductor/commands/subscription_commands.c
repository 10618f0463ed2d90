#include "dpdk_driver/conductor/commands/subscription_commands.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/services/needs.h"

static bool is_local(const struct rj_channel *uri)
{
    return uri->is_ipc || uri->is_spy;
}

/* With a counter for each stream that it may be linked to, so that it misses none, and with pages
 * for the publications that it will connect. */
static enum rj_step need_room(struct rj_resources *resources, struct rj_task *task,
                              const struct rj_channel *uri, int32_t stream_id)
{
    int32_t count = RJ_COUNTERS_PER_TASK;
    bool are_ready = true;
    RJ_REQUIRE(rj_clients_need_room(&resources->clients, task));
    RJ_EACH_PUBLICATION (publication, &resources->publications, stream_id) {
        count++;
        are_ready &= rj_publication_prepare_for(publication, uri);
    }
    RJ_EACH_IMAGE (image, &resources->images, stream_id) {
        count++;
    }
    return are_ready ? rj_need_counters(task, count) : RJ_STEP_WAIT;
}

static enum rj_step need_endpoint(struct rj_resources *resources, struct rj_task *task,
                                  const struct rj_udp_channel *channel,
                                  struct rj_endpoint **endpoint)
{
    RJ_REQUIRE(rj_endpoints_match(&resources->receive_endpoints.all, task, channel, endpoint));
    if (*endpoint == NULL) {
        return rj_receive_endpoints_open(&resources->receive_endpoints, task, channel, endpoint);
    }
    RJ_REQUIRE(
        rj_subscriptions_check_agrees(&resources->subscriptions, task, &channel->uri, *endpoint));
    return rj_receive_endpoint_check_shared(*endpoint, task, &channel->uri);
}

enum rj_step rj_add_subscription(struct rj_resources *resources, struct rj_task *task)
{
    struct rj_udp_channel channel;
    struct rj_endpoint *endpoint = NULL;
    RJ_REQUIRE(rj_need_channel(task, RJ_USE_SUBSCRIPTION, &channel));
    RJ_REQUIRE(need_room(resources, task, &channel.uri, task->command.stream_id));
    if (!is_local(&channel.uri)) {
        RJ_REQUIRE(need_endpoint(resources, task, &channel, &endpoint));
    }
    struct rj_driver_subscription *subscription =
        rj_subscriptions_add(&resources->subscriptions, &task->command, &channel, endpoint, NULL);
    int32_t status_id =
        rj_id_of_counter(task->services, endpoint != NULL ? endpoint->status : NULL);
    rj_answer(task, (struct rj_event){.type = RJ_EVENT_SUBSCRIPTION_READY,
                                      .status_counter_id = status_id});
    rj_resources_link(resources, subscription);
    return RJ_STEP_DONE;
}

static enum rj_step find(const struct rj_resources *resources, struct rj_task *task,
                         struct rj_driver_subscription **subscription)
{
    *subscription = rj_subscriptions_find(&resources->subscriptions, task->command.target_id);
    return *subscription != NULL
               ? RJ_STEP_DONE
               : rj_refuse(task, RJ_FAULT_UNKNOWN_SUBSCRIPTION,
                           "there is no subscription with registration id %" PRId64,
                           task->command.target_id);
}

enum rj_step rj_remove_subscription(struct rj_resources *resources, struct rj_task *task)
{
    struct rj_driver_subscription *subscription;
    RJ_REQUIRE(find(resources, task, &subscription));
    rj_resources_remove_subscription(resources, subscription);
    return rj_succeed(task);
}

static enum rj_step find_manual(const struct rj_resources *resources, struct rj_task *task,
                                struct rj_driver_subscription **subscription)
{
    RJ_REQUIRE(find(resources, task, subscription));
    const struct rj_endpoint *endpoint = (*subscription)->endpoint;
    if (endpoint == NULL || rj_endpoint_uri(endpoint)->control_mode != RJ_CONTROL_MANUAL) {
        return rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                         "%s takes no destinations; subscribe with control-mode=manual",
                         (*subscription)->facts.channel);
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_add_receive_destination(struct rj_resources *resources, struct rj_task *task)
{
    struct rj_driver_subscription *parent;
    struct rj_udp_channel channel;
    RJ_REQUIRE(find_manual(resources, task, &parent));
    RJ_REQUIRE(rj_need_channel(task, RJ_USE_RECEIVE_DESTINATION, &channel));
    if (!is_local(&channel.uri)) {
        struct rj_command_header owner = {parent->registration.client_id, parent->registration.id};
        RJ_REQUIRE(rj_transports_add(&resources->receive_endpoints, parent->endpoint, task,
                                     &channel, &owner));
        return rj_succeed(task);
    }
    RJ_REQUIRE(need_room(resources, task, &channel.uri, parent->facts.stream_id));
    struct rj_driver_subscription *destination =
        rj_subscriptions_add(&resources->subscriptions, &task->command, &channel, NULL, parent);
    rj_succeed(task);
    rj_resources_link(resources, destination);
    return RJ_STEP_DONE;
}

static enum rj_step remove_local_destination(struct rj_resources *resources, struct rj_task *task,
                                             const struct rj_driver_subscription *parent)
{
    RJ_LIST_EACH (destination, &parent->destinations, struct rj_driver_subscription, destinations) {
        if (strcmp(destination->facts.channel, task->command.text.bytes) == 0) {
            rj_succeed(task);
            RJ_LIST_EACH (subscriber, &destination->subscribers, struct rj_subscriber,
                          subscription_link) {
                rj_subscriber_dismiss(task->services, subscriber);
            }
            rj_resources_remove_subscription(resources, destination);
            return RJ_STEP_DONE;
        }
    }
    return rj_refuse(task, RJ_FAULT_UNKNOWN_SUBSCRIPTION,
                     "the subscription has no such destination; write it exactly as it was added");
}

enum rj_step rj_remove_receive_destination(struct rj_resources *resources, struct rj_task *task)
{
    struct rj_driver_subscription *parent;
    RJ_REQUIRE(find_manual(resources, task, &parent));
    /* As written first: that needs no look-up, and works for a name that has moved or gone. */
    struct rj_transport *transport = rj_transports_added_as(
        &resources->receive_endpoints, parent->endpoint, task->command.text.bytes);
    if (transport == NULL) {
        struct rj_udp_channel channel;
        RJ_REQUIRE(rj_need_uri(task, RJ_USE_RECEIVE_DESTINATION, &channel.uri));
        if (is_local(&channel.uri)) {
            return remove_local_destination(resources, task, parent);
        }
        RJ_REQUIRE(rj_need_channel(task, RJ_USE_RECEIVE_DESTINATION, &channel));
        transport = rj_transports_match(parent->endpoint, &channel);
    }
    if (transport != NULL) {
        rj_transports_remove(&resources->receive_endpoints, parent->endpoint, transport);
    }
    return rj_succeed(task);
}
