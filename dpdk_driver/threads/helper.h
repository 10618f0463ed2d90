/* A helper thread: it carries out what the conductor's thread sends it, and sleeps in between.
 *
 * Each helper has one queue in and one queue out, so a helper that blocks holds up no other. */
#pragma once

#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/base/wakeup.h"
#include "dpdk_driver/messages/job.h"
#include "dpdk_driver/port/thread.h"

/* The most jobs that are out at once. Each queue of a helper holds this many. */
#define RJ_MOST_JOBS 4095

enum rj_helper_message_kind {
    RJ_HELPER_JOB, /* the only kind that is answered, by rj_helper_finish() */
    RJ_HELPER_JOIN,
    RJ_HELPER_LEAVE,
    RJ_HELPER_LIST_LOG,   /* a log from the pool needs its link in the directory */
    RJ_HELPER_SWEEP_LOGS, /* a successor has reopened all the logs that are in use */
};

struct rj_helper_message {
    enum rj_helper_message_kind kind;
    union {
        struct rj_job *job;
        struct {
            int32_t path;
            uint16_t vlan;
            uint32_t group;
        } filter;
        struct {
            int64_t serial;
            int64_t id;
            bool is_image;
        } log;
    };
};

struct rj_helper_role {
    const char *name; /* of the thread */
    void *context;
    void (*take)(void *context, const struct rj_helper_message *message);
    /* Called after each batch of messages and each wake-up. Returns how long the thread may sleep,
     * in nanoseconds, or RJ_NEVER. */
    int64_t (*tend)(void *context);
};

struct rj_helper {
    struct rj_helper_role role;
    struct rj_queue *messages;
    struct rj_queue *finished; /* of struct rj_job * */
    bool is_stopping;
    struct rj_thread thread;
    _Alignas(2 * RJ_CACHE_LINE) struct rj_wakeup wakeup; /* any thread may signal it */
    int64_t busy_since_ns;
};

/* Takes a zeroed helper. False if memory is short; destroy it either way. */
bool rj_helper_init(struct rj_helper *helper, struct rj_helper_role role);

bool rj_helper_start(struct rj_helper *helper, const cpu_set_t *cpus, struct rj_fault *fault);

/* Ends the thread, and takes the messages that it left on the caller's thread. Both are harmless on
 * a zeroed helper. */
void rj_helper_stop(struct rj_helper *helper);
void rj_helper_destroy(struct rj_helper *helper);

/* For the conductor's thread. Sending needs room. It never waits, but may make a system call to
 * wake the helper. Before the helper has started, and once it has stopped, the message is taken
 * before the call returns. */
bool rj_helper_has_room(const struct rj_helper *helper);
void rj_helper_send(struct rj_helper *helper, const struct rj_helper_message *message);

/* For the conductor's thread: a finished job, or NULL. */
struct rj_job *rj_helper_collect(struct rj_helper *helper);

/* For the role: hands a job back. */
void rj_helper_finish(struct rj_helper *helper, struct rj_job *job);

/* How long its present round of work has lasted; 0 while it sleeps. Any thread may ask. */
int64_t rj_helper_busy_ns(const struct rj_helper *helper);
