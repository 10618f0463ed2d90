/* Meters: what each receiver of an MDC or multicast publication asks for, and how far behind it is,
 * measured for tools. Nothing that the sender does depends on them, and only status messages and
 * NAKs touch them, each in constant time.
 *
 * A NAK does not say which receiver sent it, so receivers are told apart by
 * address. A meter lasts as long as its publication and its destination. One with no destination,
 * as under multicast, ends when its receiver falls silent. */
#pragma once

#include "dpdk_driver/base/pool.h"
#include "dpdk_driver/base/table.h"
#include "dpdk_driver/sender/context.h"
#include "shm/list.h"

/* The meters of one destination. */
struct rj_tx_destination_meters {
    struct rj_list list;
    /* While the list is empty, this one shows that nothing answers there. */
    struct rj_tx_meter *idle;
    int64_t channel_id; /* for that; 0 if the destination is not to be shown so */
    const struct rj_udp_route *route;
};

struct rj_tx_meter {
    struct rj_key key;
    struct rj_list publication_link;
    struct rj_list link; /* in its destination's list, or else among the unowned */
    struct rj_tx_destination_meters *destination; /* or NULL */
    int64_t heard_ns;
    struct rj_measure measure;
};

/* A meter's place in the pool is that of its row. */
struct rj_tx_meters {
    const struct rj_tx_context *context;
    struct rj_list unowned; /* the longest silent first */
    struct rj_table *by_key;
    struct rj_measure_writer writer;
    struct rj_pool pool;
};

/* False if memory is short. Destroy them in any case. */
bool rj_tx_meters_init(struct rj_tx_meters *meters, const struct rj_tx_context *context,
                       uint64_t seed);
void rj_tx_meters_destroy(struct rj_tx_meters *meters);

/* Who sent a control frame, and to which publication. */
struct rj_tx_speaker {
    int64_t publication_id;
    struct rj_list *publication_meters;
    struct rj_tx_destination_meters *destination; /* or NULL */
    const struct rj_address *address; /* the destination's, or else the frame's source */
    int64_t address_hash;
    int32_t path;
};

/* Finds or makes the speaker's meter. Change its figures, and then show it. NULL, and counted, if
 * every row is in use. */
struct rj_tx_meter *rj_tx_meter_hear(struct rj_tx_meters *meters,
                                     const struct rj_tx_speaker *speaker);
void rj_tx_meter_show(struct rj_tx_meters *meters, const struct rj_tx_meter *meter);

/* A destination has been given the address in `route`. `channel_id` is as in its structure. */
void rj_tx_meters_open_destination(struct rj_tx_meters *meters,
                                   struct rj_tx_destination_meters *destination,
                                   const struct rj_udp_route *route, int64_t channel_id);

/* It is losing that address. */
void rj_tx_meters_close_destination(struct rj_tx_meters *meters,
                                    struct rj_tx_destination_meters *destination);

/* The publication that has this list is being removed. */
void rj_tx_meters_close_publication(struct rj_tx_meters *meters, struct rj_list *list);

/* Ends a few of the meters whose receivers have fallen silent. */
void rj_tx_meters_expire(struct rj_tx_meters *meters);
