/* From the CPU settings as Aeron means them to the system's own CPU numbers. */
#include <sched.h>

#include "dpdk_driver/settings/table.h"

/* The kernel cuts a thread's affinity down to its cpuset, under either version of cgroups. */
static cpu_set_t find_cpuset(void)
{
    cpu_set_t before;
    cpu_set_t cpuset;
    sched_getaffinity(0, sizeof(before), &before);
    memset(&cpuset, 0xff, sizeof(cpuset));
    sched_setaffinity(0, sizeof(cpuset), &cpuset);
    sched_getaffinity(0, sizeof(cpuset), &cpuset);
    sched_setaffinity(0, sizeof(before), &before);
    return cpuset;
}

static bool take_from_cpuset(struct rj_settings_reader *reader, const char *name, int32_t *cpu,
                             struct rj_fault *fault)
{
    if (*cpu == RJ_NO_CPU) {
        return true;
    }
    struct rj_setting_key key = rj_setting_find(rj_text_of(name));
    cpu_set_t cpuset = find_cpuset();
    int32_t place = 0;
    for (int32_t member = 0; member < RJ_MAX_CPUS; member++) {
        if (CPU_ISSET((size_t)member, &cpuset) && place++ == *cpu) {
            rj_settings_add_note(reader, key, "place %d in the cpuset is CPU %d", *cpu, member);
            *cpu = member;
            return true;
        }
    }
    return rj_refuse(fault,
                     "%s: %s=%d: with aeron.driver.cpuset.affinity it is a place in this process's "
                     "cpuset, from 0 to %d. Choose one of those, or give the process more CPUs",
                     rj_settings_given(reader, key).origin, name, *cpu, place - 1);
}

bool rj_draft_conclude_cpus(struct rj_draft *draft, struct rj_settings_reader *reader,
                            struct rj_fault *fault)
{
    struct rj_thread_settings *threads = &draft->settings.threads;
    const struct {
        const char *name;
        int32_t *cpu;
    } agents[] = {
        {"aeron.conductor.cpu.affinity", &threads->conductor.cpu},
        {"aeron.sender.cpu.affinity", &threads->sender.cpu},
        {"aeron.receiver.cpu.affinity", &threads->receiver.cpu},
        {"aeron.driver.native.resource.agent.cpu.affinity", &draft->resource_agent_cpu},
    };
    for (size_t i = 0; draft->counts_cpus_in_cpuset && i < RJ_COUNT_OF(agents); i++) {
        if (!take_from_cpuset(reader, agents[i].name, agents[i].cpu, fault)) {
            return false;
        }
    }
    if (threads->housekeeping_cpus.count == 0 && draft->resource_agent_cpu != RJ_NO_CPU) {
        rj_cpu_list_add(&threads->housekeeping_cpus, draft->resource_agent_cpu);
    }
    return true;
}
