/* One thread's duty cycle: the agents that it runs, and the timing of them. This is the path of
 * every message, so it reads the clock once and touches shared counters only now and then. */
#pragma once

#include "dpdk_driver/core/core.h"
#include "dpdk_driver/threads/clock.h"

enum rj_agent {
    RJ_AGENT_RECEIVER,
    RJ_AGENT_SENDER,
    RJ_AGENT_CONDUCTOR,
    RJ_AGENT_COUNT,
};

#define RJ_AGENT_BIT(agent) (1U << (agent))
#define RJ_ALL_AGENTS (RJ_AGENT_BIT(RJ_AGENT_COUNT) - 1)

/* What the conductor's thread calls every 10 ms or so, after a duty cycle. It must not wait. */
struct rj_duty_timer {
    void (*call)(void *context);
    void *context;
};

struct rj_duty {
    /* Each is NULL if another thread runs it. */
    struct rj_receiver *receiver;
    struct rj_sender *sender;
    struct rj_conductor *conductor;
    const struct rj_clock *clock;
    struct rj_time_histogram *cycles;
    int64_t last_ns;    /* when the last cycle began; any thread may read it */
    int64_t notable_ns; /* a cycle longer than this is a record, or over a threshold */
    int64_t publish_ns;
    unsigned workers; /* the agents that had work in the last cycle */
    unsigned agents;
    /* Time not yet published, by the set of agents that had work in it. */
    int64_t spent_ns[RJ_ALL_AGENTS + 1];
    int64_t thresholds_ns[RJ_AGENT_COUNT];
    int64_t longest_ns;
    struct rj_statistics statistics;
    struct rj_duty_timer timer; /* zeroed for none */
};

/* `agents` is a set of RJ_AGENT_BIT. */
void rj_duty_init(struct rj_duty *duty, unsigned agents, const struct rj_core *core,
                  const struct rj_clock *clock, const struct rj_thread_settings *settings,
                  struct rj_statistics statistics);

/* Brings the counters up to date, after a cycle of `elapsed_ns`. */
void rj_duty_publish(struct rj_duty *duty, int64_t elapsed_ns);

/* The conductor makes way for a message that has just arrived, but never twice in a row. */
static inline int rj_duty_conduct(struct rj_duty *duty, struct rj_now now, int sent, int received)
{
    if (received > 0 && (duty->workers & RJ_AGENT_BIT(RJ_AGENT_RECEIVER)) == 0) {
        return 0;
    }
    if (sent > 0 && received == 0) {
        rj_conductor_use_lull(duty->conductor, now.ns);
    }
    return rj_conductor_work(duty->conductor, now);
}

/* A cycle's length is the time from its start to the next one's, as in Aeron. */
static inline int rj_duty_cycle(struct rj_duty *duty)
{
    struct rj_now now = rj_clock_read(duty->clock);
    /* A thread that moves between cores may find the new one's counter a few ticks behind. */
    now.ns = rj_max(now.ns, duty->last_ns);
    int64_t elapsed_ns = now.ns - duty->last_ns;
    rj_store_relaxed(&duty->last_ns, now.ns);
    duty->spent_ns[duty->workers] += elapsed_ns;

    /* An application that runs the driver offers just before this call, and polls just after it. */
    int sent = duty->sender != NULL ? rj_sender_work(duty->sender, now) : 0;
    int received = duty->receiver != NULL ? rj_receiver_work(duty->receiver, now) : 0;
    int conducted = duty->conductor != NULL ? rj_duty_conduct(duty, now, sent, received) : 0;

    duty->workers = (unsigned)(received > 0) << RJ_AGENT_RECEIVER |
                    (unsigned)(sent > 0) << RJ_AGENT_SENDER |
                    (unsigned)(conducted > 0) << RJ_AGENT_CONDUCTOR;
    rj_time_histogram_add(duty->cycles, elapsed_ns);
    if (rj_unlikely(elapsed_ns > duty->notable_ns || now.ns >= duty->publish_ns)) {
        rj_duty_publish(duty, elapsed_ns);
    }
    return received + sent + conducted;
}
