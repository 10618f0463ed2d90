#include "dpdk_driver/sender/destination.h"

#include "dpdk_driver/base/random.h"
#include "dpdk_driver/messages/queues.h"

#define TIMER_INTERVAL_NS RJ_MILLISECOND
#define MOST_TIMERS_AT_ONCE 32

bool rj_tx_destinations_init(struct rj_tx_destinations *destinations, struct rj_tx_context *context,
                             const struct rj_limits *limits, uint64_t seed)
{
    *destinations = (struct rj_tx_destinations){
        .context = context,
        .learnt_room = limits->destinations,
        .last_learnt_id = INT64_MIN, /* far from any that the conductor gives */
        .seed = seed,
        .by_id = rj_table_create(2 * limits->destinations, 0),
        .by_address = rj_table_create(2 * limits->destinations, seed),
        .by_receiver = rj_table_create(limits->destinations, seed),
    };
    rj_list_init(&destinations->heard);
    rj_list_init(&destinations->silent);
    return destinations->by_id != NULL && destinations->by_address != NULL &&
           destinations->by_receiver != NULL &&
           rj_tx_meters_init(&destinations->meters, context, seed) &&
           rj_pool_init(&destinations->pool, sizeof(struct rj_tx_destination),
                        2 * limits->destinations);
}

void rj_tx_destinations_destroy(struct rj_tx_destinations *destinations)
{
    rj_table_destroy(destinations->by_id);
    rj_table_destroy(destinations->by_address);
    rj_table_destroy(destinations->by_receiver);
    rj_tx_meters_destroy(&destinations->meters);
    rj_pool_destroy(&destinations->pool);
}

void rj_tx_group_init(struct rj_tx_group *group, int64_t endpoint_id, struct rj_counter *counter)
{
    *group = (struct rj_tx_group){.endpoint_id = endpoint_id, .counter = counter};
    rj_list_init(&group->destinations);
    rj_list_init(&group->cursors);
}

static void count(struct rj_tx_group *group, int32_t change)
{
    group->count += change;
    if (group->counter != NULL) {
        rj_counter_set(group->counter, group->count);
    }
}

void rj_tx_group_point_at(const struct rj_tx_context *context, struct rj_tx_group *group,
                          struct rj_tx_destination *destination, const struct rj_socket *socket,
                          const struct rj_address *address)
{
    rj_udp_route_init(context->agent, &destination->route, socket, address);
    if (!destination->has_address) {
        destination->has_address = true;
        rj_list_append(&group->destinations, &destination->link);
        count(group, 1);
    }
}

/* An IPv6 address and a port do not fit in a word, so this is a seeded hash of them. */
int64_t rj_tx_address_hash(const struct rj_tx_destinations *destinations,
                           const struct rj_address *address)
{
    uint64_t words[3] = {0};
    memcpy(words, address, sizeof(*address));
    uint64_t hash = destinations->seed;
    for (size_t index = 0; index < RJ_COUNT_OF(words); index++) {
        hash = rj_random_next(&(struct rj_random){hash ^ words[index]});
    }
    return (int64_t)hash;
}

static struct rj_key address_key(const struct rj_tx_destinations *destinations,
                                 const struct rj_tx_group *group, const struct rj_address *address)
{
    return (struct rj_key){group->endpoint_id, rj_tx_address_hash(destinations, address)};
}

static struct rj_key receiver_key(const struct rj_tx_group *group, uint16_t port,
                                  int64_t receiver_id)
{
    return (struct rj_key){(int64_t)((uint64_t)group->endpoint_id << 16 | port), receiver_id};
}

static void forget_receiver(struct rj_tx_destinations *destinations,
                            const struct rj_tx_destination *destination)
{
    struct rj_key key =
        receiver_key(destination->group, destination->route.remote.port, destination->receiver_id);
    if (rj_table_get(destinations->by_receiver, key) == destination) {
        rj_table_remove(destinations->by_receiver, key);
    }
}

static void set_address(struct rj_tx_destinations *destinations,
                        struct rj_tx_destination *destination, const struct rj_socket *socket,
                        const struct rj_address *address)
{
    RJ_ASSERT(!destination->has_address);
    destination->has_address = true;
    rj_udp_route_init(destinations->context->agent, &destination->route, socket, address);
    struct rj_key key = address_key(destinations, destination->group, address);
    struct rj_tx_destination *twin = rj_table_get(destinations->by_address, key);
    if (twin != NULL) {
        rj_list_append(&twin->twins, &destination->twins);
    } else {
        rj_table_put(destinations->by_address, key, destination);
    }
    /* A twin's answers count for the first, and a multicast group's members answer for themselves.
     */
    const struct rj_counter *counter = destination->group->counter;
    bool must_answer = counter != NULL && !destination->is_learnt && twin == NULL &&
                       !rj_address_is_multicast(address);
    rj_tx_meters_open_destination(&destinations->meters, &destination->meters, &destination->route,
                                  must_answer ? counter->registration_id : 0);
}

static void clear_address(struct rj_tx_destinations *destinations,
                          struct rj_tx_destination *destination)
{
    if (!destination->has_address) {
        return;
    }
    destination->has_address = false;
    rj_tx_meters_close_destination(&destinations->meters, &destination->meters);
    forget_receiver(destinations, destination);
    struct rj_key key = address_key(destinations, destination->group, &destination->route.remote);
    if (rj_list_is_empty(&destination->twins)) {
        rj_table_remove(destinations->by_address, key);
    } else if (rj_table_get(destinations->by_address, key) == destination) {
        rj_table_put(destinations->by_address, key,
                     RJ_CONTAINER(destination->twins.next, struct rj_tx_destination, twins));
    }
    rj_list_remove(&destination->twins);
}

static void restart_timer(struct rj_tx_destinations *destinations,
                          struct rj_tx_destination *destination)
{
    destination->timer_ns = destinations->context->now.ns + RJ_PEER_TIMEOUT_NS;
    rj_list_move_to_end(&destinations->heard, &destination->timer_link);
}

static struct rj_tx_destination *add(struct rj_tx_destinations *destinations,
                                     struct rj_tx_group *group, int64_t id)
{
    struct rj_tx_destination *destination = rj_pool_take(&destinations->pool);
    RJ_ASSERT(destination != NULL);
    destination->id = id;
    destination->group = group;
    destination->reported_id = RJ_NO_TAG;
    rj_list_init(&destination->twins);
    rj_list_init(&destination->timer_link);
    rj_list_append(&group->destinations, &destination->link);
    rj_table_put(destinations->by_id, rj_id_key(id), destination);
    count(group, 1);
    return destination;
}

void rj_tx_destination_set(struct rj_tx_destinations *destinations, struct rj_tx_group *group,
                           const struct rj_socket *socket, const struct rj_sender_message *message)
{
    struct rj_tx_destination *destination =
        rj_tx_destination_find(destinations, message->destination.id);
    if (destination == NULL) {
        destination = add(destinations, group, message->destination.id);
    }
    RJ_ASSERT(destination->group == group);
    destination->reported_id = message->destination.reported_id;
    destination->is_named =
        message->destination.is_named && destinations->context->config.reresolution_interval_ns > 0;
    if (destination->is_named && rj_list_is_empty(&destination->timer_link)) {
        restart_timer(destinations, destination);
    }
    clear_address(destinations, destination);
    if (rj_address_is_set(&message->destination.address)) {
        set_address(destinations, destination, socket, &message->destination.address);
    }
}

struct rj_tx_destination *rj_tx_destination_learn(struct rj_tx_destinations *destinations,
                                                  struct rj_tx_group *group,
                                                  const struct rj_socket *socket,
                                                  const struct rj_address *address)
{
    if (destinations->learnt_room == 0) {
        rj_tx_count_refusal(destinations->context, "destinations", "ramjet.limit.destinations");
        return NULL;
    }
    destinations->learnt_room--;
    struct rj_tx_destination *destination =
        add(destinations, group, ++destinations->last_learnt_id);
    destination->is_learnt = true;
    set_address(destinations, destination, socket, address);
    restart_timer(destinations, destination);
    return destination;
}

void rj_tx_destination_remove(struct rj_tx_destinations *destinations,
                              struct rj_tx_destination *destination)
{
    RJ_ASSERT(destination != NULL);
    struct rj_tx_group *group = destination->group;
    RJ_LIST_EACH (cursor, &group->cursors, struct rj_tx_cursor, link) {
        if (cursor->next == destination) {
            rj_tx_cursor_advance(cursor, group);
        }
    }
    clear_address(destinations, destination);
    destinations->learnt_room += destination->is_learnt;
    count(group, -1);
    rj_table_remove(destinations->by_id, rj_id_key(destination->id));
    rj_list_remove(&destination->link);
    rj_list_remove(&destination->timer_link);
    rj_pool_give(&destinations->pool, destination);
}

struct rj_tx_destination *rj_tx_destination_of(const struct rj_tx_destinations *destinations,
                                               const struct rj_tx_group *group,
                                               const struct rj_address *source,
                                               const int64_t *receiver_id)
{
    struct rj_tx_destination *destination =
        RJ_LIST_FIRST(&group->destinations, struct rj_tx_destination, link);
    /* Unicast is spared the hash. */
    if (group->count != 1 || !destination->has_address ||
        !rj_address_equal(&destination->route.remote, source)) {
        destination =
            rj_table_get(destinations->by_address, address_key(destinations, group, source));
    }
    if (destination != NULL || receiver_id == NULL) {
        return destination;
    }
    return rj_table_get(destinations->by_receiver, receiver_key(group, source->port, *receiver_id));
}

void rj_tx_destination_hear(struct rj_tx_destinations *destinations,
                            struct rj_tx_destination *destination, int64_t receiver_id,
                            bool is_receiving)
{
    if (destination->is_learnt || (destination->is_named && is_receiving)) {
        restart_timer(destinations, destination);
    }
    /* A learnt one is wherever it speaks from. */
    struct rj_key key =
        receiver_key(destination->group, destination->route.remote.port, receiver_id);
    if (!destination->is_learnt && rj_table_get(destinations->by_receiver, key) != destination) {
        forget_receiver(destinations, destination);
        destination->receiver_id = receiver_id;
        rj_table_put(destinations->by_receiver, key, destination);
    }
}

/* False if the conductor's queue is full. */
static bool report_silence(struct rj_tx_destinations *destinations,
                           struct rj_tx_destination *destination)
{
    const struct rj_tx_context *context = destinations->context;
    struct rj_conductor_message message = {.kind = RJ_CONDUCTOR_SILENT_PEER,
                                           .endpoint_id = destination->group->endpoint_id,
                                           .id = destination->id};
    if (!rj_tell_conductor(context->queues, &context->statistics, &message)) {
        return false;
    }
    destination->timer_ns = rj_after(context->now.ns, context->config.reresolution_interval_ns);
    rj_list_move_to_end(&destinations->silent, &destination->timer_link);
    return true;
}

static void run_timers_of(struct rj_tx_destinations *destinations, struct rj_list *list)
{
    for (int done = 0; done < MOST_TIMERS_AT_ONCE; done++) {
        struct rj_tx_destination *first = RJ_LIST_FIRST(list, struct rj_tx_destination, timer_link);
        if (first == NULL || destinations->context->now.ns <= first->timer_ns) {
            return;
        }
        if (first->is_learnt) {
            rj_tx_destination_remove(destinations, first);
        } else if (!report_silence(destinations, first)) {
            return;
        }
    }
}

void rj_tx_destinations_run_timers(struct rj_tx_destinations *destinations)
{
    destinations->timer_ns = destinations->context->now.ns + TIMER_INTERVAL_NS;
    run_timers_of(destinations, &destinations->heard);
    run_timers_of(destinations, &destinations->silent);
    rj_tx_meters_expire(&destinations->meters);
}
