#include "dpdk_driver/threads/placement.h"

static void add_thread(struct rj_placement *placement, const char *name, unsigned agents,
                       const char *cpu_setting, int32_t cpu, const struct rj_idle_settings *idle)
{
    placement->threads[placement->thread_count++] =
        (struct rj_thread_plan){name, cpu_setting, agents, cpu, *idle};
    placement->has_pinned_thread |= cpu != RJ_NO_CPU;
}

static void add_threads(struct rj_placement *placement, const struct rj_thread_settings *settings)
{
    static const char conductor_cpu[] = "aeron.conductor.cpu.affinity";
    static const char sender_cpu[] = "aeron.sender.cpu.affinity";
    const unsigned receiver = RJ_AGENT_BIT(RJ_AGENT_RECEIVER);
    const unsigned sender = RJ_AGENT_BIT(RJ_AGENT_SENDER);
    switch (settings->mode) {
    case RJ_THREADING_INVOKER:
        add_thread(placement, NULL, RJ_ALL_AGENTS, NULL, RJ_NO_CPU, &settings->shared_idle);
        return;
    case RJ_THREADING_SHARED:
        add_thread(placement, "rj-shared", RJ_ALL_AGENTS, conductor_cpu, settings->conductor.cpu,
                   &settings->shared_idle);
        return;
    case RJ_THREADING_SHARED_NETWORK:
        add_thread(placement, "rj-network", receiver | sender, sender_cpu, settings->sender.cpu,
                   &settings->shared_network_idle);
        break;
    case RJ_THREADING_DEDICATED:
        add_thread(placement, "rj-receiver", receiver, "aeron.receiver.cpu.affinity",
                   settings->receiver.cpu, &settings->receiver.idle);
        add_thread(placement, "rj-sender", sender, sender_cpu, settings->sender.cpu,
                   &settings->sender.idle);
        break;
    }
    add_thread(placement, "rj-conductor", RJ_AGENT_BIT(RJ_AGENT_CONDUCTOR), conductor_cpu,
               settings->conductor.cpu, &settings->conductor.idle);
}

/* Agents that spun on one core would each wait a whole time slice for the other. */
static enum rj_idle_kind natural_idling(const struct rj_placement *placement, int32_t cpu)
{
    int tenants = 0;
    for (int32_t index = 0; index < placement->thread_count; index++) {
        tenants += placement->threads[index].cpu == cpu;
    }
    if (cpu == RJ_NO_CPU) {
        return RJ_IDLE_BACK_OFF;
    }
    return tenants > 1 ? RJ_IDLE_YIELD : RJ_IDLE_NOTHING;
}

void rj_placement_plan(struct rj_placement *placement, const struct rj_thread_settings *settings,
                       const cpu_set_t *allowed)
{
    *placement = (struct rj_placement){.spare_cpus = *allowed};
    add_threads(placement, settings);
    for (int32_t index = 0; index < placement->thread_count; index++) {
        struct rj_thread_plan *thread = &placement->threads[index];
        if (thread->idle.kind == RJ_IDLE_AUTOMATIC) {
            thread->idle.kind = natural_idling(placement, thread->cpu);
        }
        if (thread->cpu != RJ_NO_CPU) {
            CPU_CLR((size_t)thread->cpu, &placement->spare_cpus);
        }
    }
    if (CPU_COUNT(&placement->spare_cpus) == 0) {
        placement->spare_cpus = *allowed;
    }
    for (int32_t cpu = 0; cpu < RJ_MAX_CPUS; cpu++) {
        if (rj_cpu_list_has(&settings->housekeeping_cpus, cpu)) {
            CPU_SET((size_t)cpu, &placement->helper_cpus);
        }
    }
    if (CPU_COUNT(&placement->helper_cpus) == 0) {
        placement->helper_cpus = placement->spare_cpus;
    }
}

static bool can_run_on(const cpu_set_t *cpus)
{
    cpu_set_t before;
    sched_getaffinity(0, sizeof(before), &before);
    if (CPU_EQUAL(cpus, &before)) {
        return true;
    }
    bool is_allowed = sched_setaffinity(0, sizeof(*cpus), cpus) == 0;
    sched_setaffinity(0, sizeof(before), &before);
    return is_allowed;
}

bool rj_placement_check(const struct rj_placement *placement, struct rj_fault *fault)
{
    static const char cure[] = "Choose from the cores that lscpu lists as online and that this "
                               "process's cpuset allows";
    for (int32_t index = 0; index < placement->thread_count; index++) {
        const struct rj_thread_plan *thread = &placement->threads[index];
        cpu_set_t cpus = rj_one_cpu(thread->cpu);
        if (thread->cpu != RJ_NO_CPU && !can_run_on(&cpus)) {
            return rj_fail(fault, RJ_FAULT_GENERIC, "%s: the driver cannot run on core %d. %s",
                           thread->cpu_setting, thread->cpu, cure);
        }
    }
    return can_run_on(&placement->helper_cpus) ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "ramjet.housekeeping.cpus: the driver can run on none of them. %s", cure);
}
