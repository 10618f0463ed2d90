/* What passes between the conductor's thread and the threads that may wait.
 *
 * The conductor makes no system call, so it cannot wake anybody: the housekeeper polls. */
#pragma once

#include <pthread.h>

#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/mail/job.h"
#include "dpdk_driver/net/binder.h"

/* The most jobs that are out at once. Every queue of errands or jobs holds this many. */
#define RJ_MOST_ERRANDS 4095

enum rj_errand_kind {
    RJ_ERRAND_JOB,
    RJ_ERRAND_JOIN,
    RJ_ERRAND_LEAVE,
    RJ_ERRAND_LIST_LOG, /* a log from the pool needs its link in the directory */
};

/* Only a job is answered. */
struct rj_errand {
    enum rj_errand_kind kind;
    union {
        struct rj_job *job;
        struct {
            int32_t path;
            uint32_t group;
        } filter;
        struct {
            int64_t serial;
            int64_t id;
            bool is_image;
        } log;
    };
};

struct rj_kernel_subnets {
    int32_t count;
    struct rj_kernel_subnet entries[RJ_MAX_KERNEL_SUBNETS];
};

enum rj_subnets_state {
    RJ_SUBNETS_NONE,
    RJ_SUBNETS_POSTED,
    RJ_SUBNETS_BEING_READ,
};

struct rj_errands {
    struct rj_queue *waiting;  /* of struct rj_errand */
    struct rj_queue *finished; /* of struct rj_job * */
    pthread_mutex_t finishing; /* between the writers of `finished` */
    int32_t subnets_state;
    struct rj_kernel_subnets subnets;
};

/* For the housekeeper: the subnets to fill in, after which it releases RJ_SUBNETS_POSTED. Any that
 * the conductor has not taken are withdrawn. NULL while the conductor is reading them. */
static inline struct rj_kernel_subnets *rj_errands_begin_subnets(struct rj_errands *errands)
{
    int32_t state = RJ_SUBNETS_POSTED;
    rj_compare_exchange(&errands->subnets_state, &state, RJ_SUBNETS_NONE);
    return state != RJ_SUBNETS_BEING_READ ? &errands->subnets : NULL;
}

static inline void rj_errands_init(struct rj_errands *errands)
{
    errands->waiting = rj_queue_create(sizeof(struct rj_errand), RJ_MOST_ERRANDS, RJ_ONE_WRITER);
    errands->finished = rj_queue_create(sizeof(void *), RJ_MOST_ERRANDS, RJ_ONE_WRITER);
    pthread_mutex_init(&errands->finishing, NULL);
}

static inline void rj_errands_destroy(struct rj_errands *errands)
{
    rj_queue_destroy(errands->waiting);
    rj_queue_destroy(errands->finished);
    pthread_mutex_destroy(&errands->finishing);
}

/* Hands a job back to the conductor, from any thread that may wait. There is always room. */
static inline void rj_errands_finish(struct rj_errands *errands, struct rj_job *job)
{
    pthread_mutex_lock(&errands->finishing);
    rj_queue_push(errands->finished, &job);
    pthread_mutex_unlock(&errands->finishing);
}
