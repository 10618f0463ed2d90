#include "dpdk_driver/conductor/subscribers.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/accounts.h"
#include "dpdk_driver/conductor/interests.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/readers.h"
#include "dpdk_driver/conductor/receive_endpoint.h"
#include "dpdk_driver/conductor/report.h"
#include "dpdk_driver/conductor/stream.h"

static bool is_local(const struct rj_channel *channel)
{
    return channel->is_ipc || channel->is_spy;
}

/* Subscribers that share images must agree on how those behave. */
static enum rj_step check_agrees(struct rj_conductor *conductor, const struct rj_channel *channel,
                                 const struct rj_endpoint *endpoint, int32_t stream_id)
{
    bool has_session = (channel->stated & RJ_STATED_SESSION_ID) != 0;
    RJ_LIST_EACH (other, rj_interests_of(conductor, stream_id), struct rj_interest, topic_link) {
        if (other->endpoint != endpoint || other->has_session != has_session ||
            (has_session && other->session_id != channel->session_id)) {
            continue;
        }
        const char *key = NULL;
        if (other->is_reliable != channel->options.is_reliable) {
            key = "reliable";
        } else if (other->rejoin != channel->options.rejoin) {
            key = "rejoin";
        } else if (other->is_response != (channel->control_mode == RJ_CONTROL_RESPONSE)) {
            key = "control-mode";
        }
        if (key != NULL) {
            return rj_refuse(
                conductor, RJ_FAULT_GENERIC,
                "option conflicts with existing subscription: its %s differs from that of %s", key,
                other->channel);
        }
    }
    return RJ_STEP_DONE;
}

/* One for each stream that it may be linked to, so that no image is missed for want of a counter.
 */
static enum rj_step need_counters(struct rj_conductor *conductor, int32_t stream_id)
{
    int32_t count = RJ_COUNTERS_PER_TASK;
    RJ_LIST_EACH (stream, rj_streams_of(conductor, stream_id), struct rj_stream, topic_link) {
        count++;
    }
    return rj_need_counters(conductor, count);
}

enum rj_step rj_add_subscriber(struct rj_conductor *conductor, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    struct rj_place place;
    struct rj_endpoint *endpoint = NULL;
    RJ_REQUIRE(rj_need_place(conductor, task, RJ_USE_SUBSCRIPTION, &place));
    RJ_REQUIRE(rj_account_check_room(conductor, command));
    RJ_REQUIRE(need_counters(conductor, command->stream_id));
    if (!is_local(&place.channel)) {
        RJ_REQUIRE(rj_endpoint_find(conductor, &place, false, &endpoint));
        RJ_REQUIRE(endpoint != NULL
                       ? check_agrees(conductor, &place.channel, endpoint, command->stream_id)
                       : RJ_STEP_DONE);
        RJ_REQUIRE(rj_need_receive_endpoint(conductor, task, &place, endpoint));
        endpoint = endpoint != NULL ? endpoint : rj_receive_endpoint_open(conductor, task, &place);
    }
    struct rj_registration *subscriber =
        rj_register(conductor, command, RJ_REGISTRATION_SUBSCRIBER);
    struct rj_interest *interest =
        rj_interest_add(conductor, subscriber, command->stream_id, command->text, &place, endpoint);
    rj_emit(conductor, &(struct rj_event){
                           .type = RJ_EVENT_SUBSCRIPTION_READY,
                           .id = command->correlation_id,
                           .status_counter_id = endpoint != NULL
                                                    ? rj_id_of_counter(conductor, endpoint->status)
                                                    : RJ_NO_COUNTER,
                       });
    rj_readers_link_interest(conductor, interest);
    return RJ_STEP_DONE;
}

static enum rj_step find_subscriber(struct rj_conductor *conductor, int64_t id,
                                    struct rj_registration **subscriber)
{
    *subscriber = rj_registration_find(conductor, id, RJ_REGISTRATION_SUBSCRIBER);
    return *subscriber != NULL
               ? RJ_STEP_DONE
               : rj_refuse(conductor, RJ_FAULT_UNKNOWN_SUBSCRIPTION,
                           "there is no subscription with registration id %" PRId64, id);
}

enum rj_step rj_remove_subscriber(struct rj_conductor *conductor, struct rj_task *task)
{
    struct rj_registration *subscriber;
    RJ_REQUIRE(find_subscriber(conductor, task->command.target_id, &subscriber));
    rj_unregister(conductor, subscriber);
    rj_emit_success(conductor, task->command.correlation_id);
    return RJ_STEP_DONE;
}

static enum rj_step find_manual_subscriber(struct rj_conductor *conductor, int64_t id,
                                           struct rj_registration **subscriber)
{
    RJ_REQUIRE(find_subscriber(conductor, id, subscriber));
    const struct rj_interest *interest = rj_main_interest(*subscriber);
    if (interest->endpoint == NULL ||
        interest->endpoint->channel.control_mode != RJ_CONTROL_MANUAL) {
        return rj_refuse(conductor, RJ_FAULT_INVALID_CHANNEL,
                         "%s takes no destinations; subscribe with control-mode=manual",
                         interest->channel);
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_add_receive_destination(struct rj_conductor *conductor, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    struct rj_registration *subscriber;
    struct rj_place place;
    RJ_REQUIRE(find_manual_subscriber(conductor, command->target_id, &subscriber));
    RJ_REQUIRE(rj_need_place(conductor, task, RJ_USE_RECEIVE_DESTINATION, &place));
    const struct rj_interest *parent = rj_main_interest(subscriber);
    if (is_local(&place.channel)) {
        RJ_REQUIRE(rj_account_check_room(conductor, command));
        RJ_REQUIRE(need_counters(conductor, parent->topic->stream_id));
        struct rj_interest *interest = rj_interest_add(
            conductor, subscriber, parent->topic->stream_id, command->text, &place, NULL);
        rj_emit_success(conductor, command->correlation_id);
        rj_readers_link_interest(conductor, interest);
        return RJ_STEP_DONE;
    }
    RJ_REQUIRE(rj_need_counters(conductor, 1));
    RJ_REQUIRE(rj_need_transport(conductor, task, &place, &parent->endpoint->channel));
    struct rj_socket socket = rj_take_socket(conductor, task);
    rj_transport_add(conductor, parent->endpoint, &socket, command->text, &place,
                     &(struct rj_command_header){subscriber->client_id, subscriber->id});
    rj_emit_success(conductor, command->correlation_id);
    return RJ_STEP_DONE;
}

static enum rj_step remove_local_destination(struct rj_conductor *conductor,
                                             const struct rj_command *command,
                                             struct rj_registration *subscriber)
{
    RJ_LIST_EACH (interest, &subscriber->interests, struct rj_interest, link) {
        if (interest->endpoint == NULL && strcmp(interest->channel, command->text.bytes) == 0) {
            rj_emit_success(conductor, command->correlation_id);
            rj_interest_dismiss(conductor, interest);
            return RJ_STEP_DONE;
        }
    }
    return rj_refuse(conductor, RJ_FAULT_UNKNOWN_SUBSCRIPTION,
                     "the subscription has no such destination; write it exactly as it was added");
}

enum rj_step rj_remove_receive_destination(struct rj_conductor *conductor, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    struct rj_registration *subscriber;
    struct rj_place place;
    RJ_REQUIRE(find_manual_subscriber(conductor, command->target_id, &subscriber));
    struct rj_endpoint *endpoint = rj_main_interest(subscriber)->endpoint;
    /* As written first: that needs no look-up, and works for a name that has moved or gone. */
    struct rj_endpoint_socket *transport = rj_transport_added_as(endpoint, command->text);
    if (transport == NULL) {
        RJ_REQUIRE(
            rj_step_of(rj_channel_parse(&place.channel, command->text, RJ_USE_RECEIVE_DESTINATION,
                                        &conductor->config.channel, &conductor->fault)));
        if (is_local(&place.channel)) {
            return remove_local_destination(conductor, command, subscriber);
        }
        RJ_REQUIRE(rj_need_place(conductor, task, RJ_USE_RECEIVE_DESTINATION, &place));
        transport = rj_transport_find(endpoint, &place);
    }
    if (transport != NULL) {
        rj_endpoint_socket_remove(conductor, endpoint, transport);
    }
    rj_emit_success(conductor, command->correlation_id);
    return RJ_STEP_DONE;
}
