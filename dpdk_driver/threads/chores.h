/* What passes between the conductor's thread and the threads that may wait.
 *
 * The conductor makes no system call, so it cannot wake anybody: the housekeeper polls. */
#pragma once

#include <pthread.h>

#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/messages/job.h"
#include "dpdk_driver/net/binder.h"

/* The most jobs that are out at once. Every queue of chores or jobs holds this many. */
#define RJ_MOST_CHORES 4095

enum rj_chore_kind {
    RJ_CHORE_JOB,
    RJ_CHORE_JOIN,
    RJ_CHORE_LEAVE,
    RJ_CHORE_LIST_LOG, /* a log from the pool needs its link in the directory */
};

/* Only a job is answered. */
struct rj_chore {
    enum rj_chore_kind kind;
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

struct rj_chores {
    struct rj_queue *waiting;  /* of struct rj_chore */
    struct rj_queue *finished; /* of struct rj_job * */
    pthread_mutex_t finishing; /* between the writers of `finished` */
    int32_t subnets_state;
    struct rj_kernel_subnets subnets;
};

/* For the housekeeper: the subnets to fill in, after which it releases RJ_SUBNETS_POSTED. Any that
 * the conductor has not taken are withdrawn. NULL while the conductor is reading them. */
static inline struct rj_kernel_subnets *rj_chores_begin_subnets(struct rj_chores *chores)
{
    int32_t state = RJ_SUBNETS_POSTED;
    rj_compare_exchange(&chores->subnets_state, &state, RJ_SUBNETS_NONE);
    return state != RJ_SUBNETS_BEING_READ ? &chores->subnets : NULL;
}

static inline void rj_chores_init(struct rj_chores *chores)
{
    chores->waiting = rj_queue_create(sizeof(struct rj_chore), RJ_MOST_CHORES, RJ_ONE_WRITER);
    chores->finished = rj_queue_create(sizeof(void *), RJ_MOST_CHORES, RJ_ONE_WRITER);
    pthread_mutex_init(&chores->finishing, NULL);
}

static inline void rj_chores_destroy(struct rj_chores *chores)
{
    rj_queue_destroy(chores->waiting);
    rj_queue_destroy(chores->finished);
    pthread_mutex_destroy(&chores->finishing);
}

/* Hands a job back to the conductor, from any thread that may wait. There is always room. */
static inline void rj_chores_finish(struct rj_chores *chores, struct rj_job *job)
{
    pthread_mutex_lock(&chores->finishing);
    rj_queue_push(chores->finished, &job);
    pthread_mutex_unlock(&chores->finishing);
}
