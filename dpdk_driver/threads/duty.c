#include "dpdk_driver/threads/duty.h"

#define PUBLISH_INTERVAL_NS (10 * RJ_MILLISECOND)

_Static_assert(RJ_MEASURED_THREADS == RJ_AGENT_COUNT, "each agent may have a thread");

static const struct {
    enum rj_system_counter longest;
    enum rj_system_counter slow;
    enum rj_driver_counter busy;
} counters[RJ_AGENT_COUNT] = {
    {RJ_SYSTEM_RECEIVER_MAX_CYCLE, RJ_SYSTEM_RECEIVER_SLOW_CYCLES, RJ_DRIVER_RECEIVER_BUSY_NS},
    {RJ_SYSTEM_SENDER_MAX_CYCLE, RJ_SYSTEM_SENDER_SLOW_CYCLES, RJ_DRIVER_SENDER_BUSY_NS},
    {RJ_SYSTEM_CONDUCTOR_MAX_CYCLE, RJ_SYSTEM_CONDUCTOR_SLOW_CYCLES, RJ_DRIVER_CONDUCTOR_BUSY_NS},
};

void rj_duty_init(struct rj_duty *duty, unsigned agents, const struct rj_core *core,
                  const struct rj_clock *clock, const struct rj_thread_settings *settings,
                  struct rj_statistics statistics)
{
    *duty = (struct rj_duty){
        .receiver = (agents & RJ_AGENT_BIT(RJ_AGENT_RECEIVER)) != 0 ? core->receiver : NULL,
        .sender = (agents & RJ_AGENT_BIT(RJ_AGENT_SENDER)) != 0 ? core->sender : NULL,
        .conductor = (agents & RJ_AGENT_BIT(RJ_AGENT_CONDUCTOR)) != 0 ? core->conductor : NULL,
        .clock = clock,
        .cycles = &core->measures->cycles[__builtin_ctz(agents)],
        .last_ns = rj_clock_read(clock).ns,
        .agents = agents,
        .thresholds_ns = {settings->receiver.cycle_threshold_ns,
                          settings->sender.cycle_threshold_ns,
                          settings->conductor.cycle_threshold_ns},
        .statistics = statistics,
    };
    rj_store_relaxed(&duty->cycles->agents, agents);
}

/* The clock is not read between agents, so those that had work in a cycle share it equally. */
static int64_t busy_ns(const struct rj_duty *duty, int agent)
{
    int64_t total_ns = 0;
    for (unsigned workers = 1; workers <= RJ_ALL_AGENTS; workers++) {
        if ((workers & RJ_AGENT_BIT(agent)) != 0) {
            total_ns += duty->spent_ns[workers] / __builtin_popcount(workers);
        }
    }
    return total_ns;
}

void rj_duty_publish(struct rj_duty *duty, int64_t elapsed_ns)
{
    struct rj_statistics statistics = duty->statistics;
    duty->longest_ns = rj_max(duty->longest_ns, elapsed_ns);
    duty->notable_ns = duty->longest_ns;
    for (int agent = 0; agent < RJ_AGENT_COUNT; agent++) {
        if ((duty->agents & RJ_AGENT_BIT(agent)) == 0) {
            continue;
        }
        rj_counter_raise_to(&statistics.system[counters[agent].longest], elapsed_ns);
        if (elapsed_ns > duty->thresholds_ns[agent]) {
            rj_counter_add(&statistics.system[counters[agent].slow], 1);
        }
        rj_counter_add(&statistics.driver[counters[agent].busy], busy_ns(duty, agent));
        duty->notable_ns = rj_min(duty->notable_ns, duty->thresholds_ns[agent]);
    }
    memset(duty->spent_ns, 0, sizeof(duty->spent_ns));
    duty->publish_ns = duty->last_ns + PUBLISH_INTERVAL_NS;
    if (duty->timer.call != NULL) {
        duty->timer.call(duty->timer.context);
    }
}
