/* Send destinations: where the frames of an endpoint go, and whether anybody listens there.
 *
 * The conductor adds a destination, or dynamic MDC learns it from a status message. Adding, finding
 * and removing one take the same time however many there are. */
#pragma once

#include "dpdk_driver/messages/sender_message.h"
#include "dpdk_driver/sender/meter.h"

/* The destinations that each get a copy of a publication's frames. */
struct rj_tx_group {
    struct rj_list destinations;
    int32_t count;
    int64_t endpoint_id;
    struct rj_counter *counter; /* shows `count`; or NULL */
    struct rj_list cursors;
    int64_t refused_ns[RJ_PATH_COUNT]; /* since when each path has refused its casts, or 0 */
};

struct rj_tx_destination {
    struct rj_list link; /* in its group */
    bool has_address;    /* false while its name does not resolve */
    bool is_learnt;
    bool is_named;
    struct rj_udp_route route;
    struct rj_tx_group *group;
    int64_t id;
    int64_t reported_id;
    int64_t receiver_id;  /* of the last status message from it */
    struct rj_list twins; /* a ring of those in its group that have the same address */
    struct rj_list timer_link;
    int64_t timer_ns;
    struct rj_tx_destination_meters meters; /* while it has an address */
};

/* A place in a group. While `next` is set it is among the group's cursors, and the removal of that
 * destination moves it on. */
struct rj_tx_cursor {
    struct rj_tx_destination *next; /* NULL at the end */
    bool is_single;                 /* it ends after `next` */
    struct rj_list link;
};

struct rj_tx_destinations {
    int64_t timer_ns;
    struct rj_tx_context *context;
    /* The learnt and the named, each list in the order of its timers. */
    struct rj_list heard;
    struct rj_list silent;
    int32_t learnt_room;
    int64_t last_learnt_id;
    uint64_t seed;
    struct rj_table *by_id;
    struct rj_table *by_address;
    struct rj_table *by_receiver;
    struct rj_pool pool;
    struct rj_tx_meters meters;
};

/* False if memory is short. Destroy them in any case. */
bool rj_tx_destinations_init(struct rj_tx_destinations *destinations, struct rj_tx_context *context,
                             const struct rj_limits *limits, uint64_t seed);
void rj_tx_destinations_destroy(struct rj_tx_destinations *destinations);

/* Drops the learnt destinations that have fallen silent, and has the names of the others looked up
 * again. Call it once `timer_ns` has come. */
void rj_tx_destinations_run_timers(struct rj_tx_destinations *destinations);

void rj_tx_group_init(struct rj_tx_group *group, int64_t endpoint_id, struct rj_counter *counter);

/* For a response publication, whose group is its own: makes `destination`, which the caller owns
 * and has zeroed, its only member, or moves it. */
void rj_tx_group_point_at(const struct rj_tx_context *context, struct rj_tx_group *group,
                          struct rj_tx_destination *destination, const struct rj_socket *socket,
                          const struct rj_address *address);

/* Carries out RJ_SEND_SET_DESTINATION. Cannot fail: the conductor keeps within the limit. */
void rj_tx_destination_set(struct rj_tx_destinations *destinations, struct rj_tx_group *group,
                           const struct rj_socket *socket, const struct rj_sender_message *message);

/* NULL, and counted, at the limit. */
struct rj_tx_destination *rj_tx_destination_learn(struct rj_tx_destinations *destinations,
                                                  struct rj_tx_group *group,
                                                  const struct rj_socket *socket,
                                                  const struct rj_address *address);

void rj_tx_destination_remove(struct rj_tx_destinations *destinations,
                              struct rj_tx_destination *destination);

/* NULL if there is none. */
static inline struct rj_tx_destination *
rj_tx_destination_find(const struct rj_tx_destinations *destinations, int64_t id)
{
    return rj_table_get(destinations->by_id, rj_id_key(id));
}

/* The destination that a frame from `source` speaks for, or NULL. A host with several addresses may
 * answer from another, and is then known by its port and `receiver_id`, which may be NULL. */
struct rj_tx_destination *rj_tx_destination_of(const struct rj_tx_destinations *destinations,
                                               const struct rj_tx_group *group,
                                               const struct rj_address *source,
                                               const int64_t *receiver_id);

/* Tells the addresses that frames come from apart, in one word. */
int64_t rj_tx_address_hash(const struct rj_tx_destinations *destinations,
                           const struct rj_address *address);

/* A status message has come from it. Any renews a learnt destination. A named one counts as alive
 * only if it `is_receiving` one of the endpoint's publications. */
void rj_tx_destination_hear(struct rj_tx_destinations *destinations,
                            struct rj_tx_destination *destination, int64_t receiver_id,
                            bool is_receiving);

/* Sends one datagram now, behind whatever the port has queued. False, and counted, if it is
 * refused. */
static inline bool rj_tx_destination_send(struct rj_tx_context *context,
                                          struct rj_tx_destination *destination,
                                          const void *payload, int32_t length)
{
    if (rj_unlikely(!rj_net_send(context->agent, &destination->route, payload, length))) {
        rj_counter_add_shared(&context->statistics.system[RJ_SYSTEM_SHORT_SENDS], 1);
        return false;
    }
    context->bytes_sent += length;
    return true;
}

/* `cursor->next` is set. */
static inline void rj_tx_cursor_advance(struct rj_tx_cursor *cursor,
                                        const struct rj_tx_group *group)
{
    cursor->next = cursor->is_single ? NULL
                                     : RJ_LIST_NEXT(&group->destinations, cursor->next,
                                                    struct rj_tx_destination, link);
}
