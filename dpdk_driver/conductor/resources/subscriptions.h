/* The owner of subscriptions: what clients want to read. Each IPC or spy destination of one is a
 * subscription too, under the same ids. Publications and images link themselves to these. */
#pragma once

#include "dpdk_driver/base/multimap.h"
#include "dpdk_driver/conductor/resources/clients.h"
#include "dpdk_driver/conductor/resources/receive_endpoints.h"

enum rj_subscription_kind {
    RJ_SUBSCRIPTION_NETWORK,
    RJ_SUBSCRIPTION_IPC,
    RJ_SUBSCRIPTION_SPY,
};

struct rj_driver_subscription {
    struct rj_registration registration; /* a destination has only its parent's ids here */
    struct rj_subscription_facts {
        enum rj_subscription_kind kind;
        int32_t stream_id;
        char *channel;
        char *spied_form; /* the canonical form of a spy's channel, unless that is unique */
        int64_t channel_tag;
        bool has_session;
        int32_t session_id;
        bool is_response;   /* it wants nothing until it is given a session */
        int64_t request_id; /* the publication whose answer gave it that session */
        bool is_tethered;
        bool rejoin;
        bool is_reliable;
        bool is_sparse;
        enum rj_group_choice group;
    } facts;
    struct rj_endpoint *endpoint; /* RJ_SUBSCRIPTION_NETWORK only */
    struct rj_driver_subscription *parent;
    struct rj_list destinations; /* a parent's list, or a destination's link in it */
    struct rj_list stream_id_link;
    struct rj_list subscribers; /* see subscribers.h */
    struct rj_list blocked_sessions;
};

/* One that timed out under rejoin=false. The receiver ignores it, and a successor's must too. */
struct rj_blocked_session {
    struct rj_list link;
    struct rj_saved saved;
    const struct rj_driver_subscription *subscription;
    int32_t session_id;
};

struct rj_subscriptions {
    struct rj_clients *clients;
    struct rj_receive_endpoints *endpoints;
    struct rj_table *by_stream_id;
    int32_t blocked_count;
};

#define RJ_EACH_SUBSCRIPTION(item, subscriptions, stream_id)                     \
    RJ_MULTIMAP_EACH (item, (subscriptions)->by_stream_id, rj_id_key(stream_id), \
                      struct rj_driver_subscription, stream_id_link)

/* False if memory is short. Destroy it either way, once it is empty. */
bool rj_subscriptions_init(struct rj_subscriptions *subscriptions, struct rj_clients *clients,
                           struct rj_receive_endpoints *endpoints);
void rj_subscriptions_destroy(struct rj_subscriptions *subscriptions);

/* NULL if there is none. */
struct rj_driver_subscription *rj_subscriptions_find(const struct rj_subscriptions *subscriptions,
                                                     int64_t id);

int32_t rj_subscriptions_count(const struct rj_subscriptions *subscriptions, int32_t stream_id);

/* Subscriptions that would share images must agree on how those behave. */
enum rj_step rj_subscriptions_check_agrees(const struct rj_subscriptions *subscriptions,
                                           struct rj_task *task, const struct rj_channel *uri,
                                           const struct rj_endpoint *endpoint);

/* Adds the command's channel, as a destination of `parent` unless that is NULL. The caller answers,
 * and then has it linked to its streams. `endpoint` is NULL for IPC and spies. */
struct rj_driver_subscription *rj_subscriptions_add(struct rj_subscriptions *subscriptions,
                                                    const struct rj_command *command,
                                                    const struct rj_udp_channel *channel,
                                                    struct rj_endpoint *endpoint,
                                                    struct rj_driver_subscription *parent);

/* The same from facts, whose texts it takes over. */
struct rj_driver_subscription *rj_subscriptions_enter(struct rj_subscriptions *subscriptions,
                                                      struct rj_command_header command,
                                                      const struct rj_subscription_facts *facts,
                                                      struct rj_endpoint *endpoint,
                                                      struct rj_driver_subscription *parent);

/* Notes that for a successor, for as many sessions as the receiver remembers. */
void rj_subscriptions_block(struct rj_subscriptions *subscriptions,
                            struct rj_driver_subscription *subscription, int32_t session_id);

/* Points a response subscription at one session, in place of any before. True if that is a change.
 */
bool rj_subscriptions_pin(struct rj_subscriptions *subscriptions,
                          struct rj_driver_subscription *subscription, int64_t request_id,
                          int32_t session_id);

/* The first step of removal: the receiver makes no more images for it. */
void rj_subscriptions_withdraw(struct rj_subscriptions *subscriptions,
                               const struct rj_driver_subscription *subscription);

/* The last, once it has no subscriber and no destination. */
void rj_subscriptions_remove(struct rj_subscriptions *subscriptions,
                             struct rj_driver_subscription *subscription);

/* Whether it would take this session, leaving aside where that comes from. */
static inline bool rj_subscription_wants(const struct rj_driver_subscription *subscription,
                                         int32_t session_id)
{
    const struct rj_subscription_facts *facts = &subscription->facts;
    return facts->has_session ? facts->session_id == session_id : !facts->is_response;
}
