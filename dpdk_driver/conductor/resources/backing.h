/* Keeps the pages of a sparse log allocated ahead of its writers.
 *
 * To touch a hole in a full file system is SIGBUS, for subscribers too. So writers are held below a
 * limit, which moves only once the host has allocated what lies before it. A shortage is then back
 * pressure and an error, and the stream goes on when there is room again. After one round of the
 * log there is nothing more to do. */
#pragma once

#include "dpdk_driver/conductor/services/services.h"

struct rj_backing {
    int64_t limit;  /* INT64_MAX once the whole log has pages */
    int64_t due_ns; /* for rj_backing_work() */
    int64_t start;
    int64_t end;       /* of the part that has pages */
    int64_t overshoot; /* this much past the limit has pages too */
    bool is_short;     /* the last extension failed */
    bool is_reported;
    struct rj_tracked_job *file;      /* the finished job that made the log */
    struct rj_tracked_job *extension; /* or NULL */
};

/* How far past its limit a publisher can write: it checks only where a message starts. */
int64_t rj_backing_overshoot(int32_t term_length, int32_t mtu);

/* How much of a log needs pages before anything is written to it. An image's overshoot is its
 * window. A publication that nobody reads is not written to, so it may start with RJ_BACKING_IDLE.
 */
int64_t rj_backing_first_length(int64_t overshoot);
#define RJ_BACKING_IDLE RJ_FRAME_HEADER

/* Takes over the log. */
void rj_backing_open(struct rj_backing *backing, struct rj_tracked_job *file, int64_t overshoot);

/* Call it when it is due. Writers have come, or are waiting to come, as far as `front`, which is
 * negative if none will. Returns whether the limit has moved. */
bool rj_backing_work(struct rj_backing *backing, struct rj_services *services, int64_t front,
                     const char *channel);

/* Whether writers have no room yet, and a shortage is not the reason. */
static inline bool rj_backing_is_idle(const struct rj_backing *backing)
{
    return backing->limit == backing->start && !backing->is_short;
}

/* The furthest that a frame may end. */
static inline int64_t rj_backing_room(const struct rj_backing *backing)
{
    return backing->limit == INT64_MAX ? INT64_MAX : backing->limit + backing->overshoot;
}

/* Gives the log back. */
void rj_backing_close(struct rj_backing *backing, struct rj_services *services);
