/* The ranges that a sender has been asked to send again, and to whom.
 *
 * A repair waits out a delay, is sent, and then lingers. Until it is gone, further NAKs that start
 * inside it are ignored if it goes to the one who asks: they crossed it on the way, or come from
 * others who lost the same packet.
 *
 * A unicast stream that is stalled has nothing else to send, so a repeated NAK is answered after
 * 1/64 of the linger, and after twice as long each further time. A lost repair then costs little,
 * and a long link gets at most six copies too many.
 *
 * Under MDC a repair goes to the destination that asked. Once a quarter of them have asked for the
 * same bytes (at least 4, and at most 128), the next request is answered to all. */
#pragma once

#include "dpdk_driver/base/pool.h"
#include "shm/list.h"

/* In place of a destination's id. */
#define RJ_REPAIR_TO_ALL INT64_MAX

/* An object of the pool. */
struct rj_repair {
    struct rj_list link;
    int64_t start;
    int64_t end;
    int64_t next;        /* sent up to here; INT64_MAX once it lingers */
    int64_t deadline_ns; /* of the delay, then of the linger */
    int64_t destination_id;
    int32_t repeats; /* of earlier repairs that lingered when it was asked for */
};

struct rj_repair_policy {
    int64_t delay_ns;
    int64_t linger_ns;
    int32_t slots; /* for each destination, up to 256 in all; and for repairs to all */
    bool is_group; /* a repair to all keeps its slot while it lingers */
};

struct rj_repairs {
    struct rj_list list; /* oldest first */
    int32_t count;
    int32_t unsent_count;
    struct rj_repair_policy policy;
    struct rj_pool *pool;
};

struct rj_repair_request {
    int64_t start; /* below `end` */
    int64_t end;
    int64_t destination_id;    /* who asks, or RJ_REPAIR_TO_ALL */
    int32_t destination_count; /* how many the stream has */
    bool is_stalled;           /* flow control holds the stream back */
};

enum rj_repair_outcome {
    RJ_REPAIR_TAKEN,
    RJ_REPAIR_REPEATED,
    RJ_REPAIR_NO_SLOT,
};

void rj_repairs_init(struct rj_repairs *repairs, const struct rj_repair_policy *policy,
                     struct rj_pool *pool);
void rj_repairs_clear(struct rj_repairs *repairs);

enum rj_repair_outcome rj_repairs_request(struct rj_repairs *repairs,
                                          struct rj_repair_request request, int64_t now_ns);

/* The oldest repair that should be sent now, or NULL. Move its `next`, and finish it when it is
 * done. */
struct rj_repair *rj_repairs_due(const struct rj_repairs *repairs, int64_t now_ns);
void rj_repairs_finish(struct rj_repairs *repairs, struct rj_repair *repair, int64_t now_ns);

/* Forgets those that have lingered long enough. */
void rj_repairs_expire(struct rj_repairs *repairs, int64_t now_ns);
