#include "dpdk_driver/conductor/resources/subscriptions.h"
#include "dpdk_driver/base/allocate.h"

#include <stdlib.h>

bool rj_subscriptions_init(struct rj_subscriptions *subscriptions, struct rj_clients *clients,
                           struct rj_receive_endpoints *endpoints)
{
    *subscriptions = (struct rj_subscriptions){
        clients, endpoints, rj_table_create(clients->services->limits.registrations, 0)};
    return subscriptions->by_stream_id != NULL;
}

void rj_subscriptions_destroy(struct rj_subscriptions *subscriptions)
{
    rj_table_destroy(subscriptions->by_stream_id);
}

struct rj_driver_subscription *rj_subscriptions_find(const struct rj_subscriptions *subscriptions,
                                                     int64_t id)
{
    struct rj_registration *registration =
        rj_clients_registration(subscriptions->clients, id, RJ_REGISTRATION_SUBSCRIPTION);
    return registration != NULL
               ? RJ_CONTAINER(registration, struct rj_driver_subscription, registration)
               : NULL;
}

int32_t rj_subscriptions_count(const struct rj_subscriptions *subscriptions, int32_t stream_id)
{
    int32_t count = 0;
    RJ_EACH_SUBSCRIPTION (subscription, subscriptions, stream_id) {
        count++;
    }
    return count;
}

static const char *disagreement(const struct rj_subscription_facts *facts,
                                const struct rj_channel *uri)
{
    bool has_session = (uri->stated & RJ_STATED_SESSION_ID) != 0;
    if (facts->has_session != has_session ||
        (has_session && facts->session_id != uri->session_id)) {
        return NULL;
    }
    if (facts->is_reliable != uri->options.is_reliable) {
        return "reliable";
    }
    if (facts->rejoin != uri->options.rejoin) {
        return "rejoin";
    }
    return facts->is_response != (uri->control_mode == RJ_CONTROL_RESPONSE) ? "control-mode" : NULL;
}

enum rj_step rj_subscriptions_check_agrees(const struct rj_subscriptions *subscriptions,
                                           struct rj_task *task, const struct rj_channel *uri,
                                           const struct rj_endpoint *endpoint)
{
    RJ_EACH_SUBSCRIPTION (other, subscriptions, task->command.stream_id) {
        const char *key = other->endpoint == endpoint ? disagreement(&other->facts, uri) : NULL;
        if (key != NULL) {
            return rj_refuse(
                task, RJ_FAULT_GENERIC,
                "option conflicts with existing subscription: its %s differs from that of %s", key,
                other->facts.channel);
        }
    }
    return RJ_STEP_DONE;
}

static void tell_receiver(struct rj_subscriptions *subscriptions,
                          const struct rj_driver_subscription *subscription,
                          enum rj_receiver_message_kind kind)
{
    const struct rj_subscription_facts *facts = &subscription->facts;
    if (subscription->endpoint != NULL && (facts->has_session || !facts->is_response)) {
        struct rj_receiver_message message = {
            .kind = kind,
            .endpoint_id = subscription->endpoint->facts.id,
            .session_id = facts->session_id,
            .stream_id = facts->stream_id,
            .is_for_any_session = !facts->has_session,
        };
        rj_tell_receiver(subscriptions->clients->services, &message);
    }
}

static struct rj_subscription_facts
facts_of(struct rj_reserve *reserve, const struct rj_udp_channel *channel, struct rj_text text)
{
    const struct rj_channel *uri = &channel->uri;
    bool spies_on_form = uri->is_spy && !uri->is_ipc && !channel->is_unique;
    return (struct rj_subscription_facts){
        .kind = uri->is_ipc   ? RJ_SUBSCRIPTION_IPC
                : uri->is_spy ? RJ_SUBSCRIPTION_SPY
                              : RJ_SUBSCRIPTION_NETWORK,
        .channel = rj_reserve_copy_text(reserve, text),
        .spied_form = spies_on_form
                          ? rj_reserve_copy_text(reserve, rj_text_of(channel->canonical_form))
                          : NULL,
        .channel_tag = uri->channel_tag,
        .has_session = (uri->stated & RJ_STATED_SESSION_ID) != 0,
        .session_id = uri->session_id,
        .is_response = uri->control_mode == RJ_CONTROL_RESPONSE && !uri->is_spy,
        .is_tethered = uri->options.is_tethered,
        .rejoin = uri->options.rejoin,
        .is_reliable = uri->options.is_reliable,
        .is_sparse = uri->options.is_sparse,
        .group = uri->options.group,
    };
}

struct rj_driver_subscription *rj_subscriptions_enter(struct rj_subscriptions *subscriptions,
                                                      struct rj_command_header command,
                                                      const struct rj_subscription_facts *facts,
                                                      struct rj_endpoint *endpoint,
                                                      struct rj_driver_subscription *parent)
{
    struct rj_services *services = subscriptions->clients->services;
    struct rj_driver_subscription *subscription =
        rj_reserve_allocate(&services->reserve, sizeof(*subscription));
    subscription->facts = *facts;
    rj_list_init(&subscription->blocked_sessions);
    subscription->endpoint = endpoint;
    subscription->parent = parent;
    rj_list_init(&subscription->subscribers);
    if (parent != NULL) {
        subscription->registration = parent->registration;
        rj_state_enter(&services->state, &subscription->registration.saved, RJ_SAVED_SUBSCRIPTION);
        rj_list_append(&parent->destinations, &subscription->destinations);
        subscriptions->clients->registration_count++;
    } else {
        rj_list_init(&subscription->destinations);
        rj_clients_register(subscriptions->clients, &subscription->registration,
                            RJ_REGISTRATION_SUBSCRIPTION, command);
    }
    if (endpoint != NULL) {
        endpoint->users++;
    }
    rj_multimap_add(subscriptions->by_stream_id, rj_id_key(subscription->facts.stream_id),
                    &subscription->stream_id_link);
    tell_receiver(subscriptions, subscription, RJ_RECEIVE_ADD_SUBSCRIPTION);
    return subscription;
}

struct rj_driver_subscription *rj_subscriptions_add(struct rj_subscriptions *subscriptions,
                                                    const struct rj_command *command,
                                                    const struct rj_udp_channel *channel,
                                                    struct rj_endpoint *endpoint,
                                                    struct rj_driver_subscription *parent)
{
    struct rj_subscription_facts facts =
        facts_of(&subscriptions->clients->services->reserve, channel, command->text);
    facts.stream_id = parent != NULL ? parent->facts.stream_id : command->stream_id;
    struct rj_driver_subscription *subscription =
        rj_subscriptions_enter(subscriptions, rj_header_of(command), &facts, endpoint, parent);
    if (facts.has_session) {
        tell_receiver(subscriptions, subscription, RJ_RECEIVE_ASK_FOR_SETUP);
    }
    return subscription;
}

void rj_subscriptions_block(struct rj_subscriptions *subscriptions,
                            struct rj_driver_subscription *subscription, int32_t session_id)
{
    struct rj_services *services = subscriptions->clients->services;
    struct rj_blocked_session *blocked =
        rj_state_is_kept(&services->state) && subscriptions->blocked_count < services->limits.images
            ? RJ_NEW(struct rj_blocked_session)
            : NULL;
    if (blocked != NULL) {
        blocked->subscription = subscription;
        blocked->session_id = session_id;
        rj_list_append(&subscription->blocked_sessions, &blocked->link);
        rj_state_enter(&services->state, &blocked->saved, RJ_SAVED_BLOCKED_SESSION);
        subscriptions->blocked_count++;
    }
}

bool rj_subscriptions_pin(struct rj_subscriptions *subscriptions,
                          struct rj_driver_subscription *subscription, int64_t request_id,
                          int32_t session_id)
{
    struct rj_subscription_facts *facts = &subscription->facts;
    if (facts->request_id != request_id || !facts->has_session || facts->session_id != session_id) {
        rj_state_touch(&subscriptions->clients->services->state, &subscription->registration.saved);
    }
    facts->request_id = request_id;
    /* A responder that restarts answers under a new session. */
    bool is_change = !facts->has_session || facts->session_id != session_id;
    if (is_change) {
        tell_receiver(subscriptions, subscription, RJ_RECEIVE_REMOVE_SUBSCRIPTION);
        facts->has_session = true;
        facts->session_id = session_id;
        tell_receiver(subscriptions, subscription, RJ_RECEIVE_ADD_SUBSCRIPTION);
    }
    tell_receiver(subscriptions, subscription, RJ_RECEIVE_ASK_FOR_SETUP);
    return is_change;
}

void rj_subscriptions_withdraw(struct rj_subscriptions *subscriptions,
                               const struct rj_driver_subscription *subscription)
{
    tell_receiver(subscriptions, subscription, RJ_RECEIVE_REMOVE_SUBSCRIPTION);
}

void rj_subscriptions_remove(struct rj_subscriptions *subscriptions,
                             struct rj_driver_subscription *subscription)
{
    struct rj_state *state = &subscriptions->clients->services->state;
    RJ_ASSERT(rj_list_is_empty(&subscription->subscribers));
    rj_state_forget(state, &subscription->registration.saved);
    RJ_LIST_EACH (blocked, &subscription->blocked_sessions, struct rj_blocked_session, link) {
        rj_state_forget(state, &blocked->saved);
        subscriptions->blocked_count--;
        free(blocked);
    }
    if (subscription->endpoint != NULL) {
        rj_receive_endpoints_leave(subscriptions->endpoints, subscription->endpoint);
    }
    if (subscription->parent != NULL) {
        rj_list_remove(&subscription->destinations);
        subscriptions->clients->registration_count--;
    } else {
        RJ_ASSERT(rj_list_is_empty(&subscription->destinations));
        rj_clients_unregister(subscriptions->clients, &subscription->registration);
    }
    rj_multimap_remove(subscriptions->by_stream_id, rj_id_key(subscription->facts.stream_id),
                       &subscription->stream_id_link);
    free(subscription->facts.channel);
    free(subscription->facts.spied_form);
    free(subscription);
}
