/* The agents' cores: their NUMA node, isolation, sibling threads, governor and interrupts. */
#include <stdlib.h>

#include "tools/cli/doctor/doctor.h"

#define CPUS "/sys/devices/system/cpu"

struct thread {
    const char *setting;
    int32_t cpu;
};

static int list_threads(const struct rj_thread_settings *settings, struct thread threads[3])
{
    threads[0] = (struct thread){"aeron.conductor.cpu.affinity", settings->conductor.cpu};
    threads[1] = (struct thread){"aeron.sender.cpu.affinity", settings->sender.cpu};
    threads[2] = (struct thread){"aeron.receiver.cpu.affinity", settings->receiver.cpu};
    static const int counts[] = {[RJ_THREADING_DEDICATED] = 3,
                                 [RJ_THREADING_SHARED_NETWORK] = 2,
                                 [RJ_THREADING_SHARED] = 1,
                                 [RJ_THREADING_INVOKER] = 0};
    return counts[settings->mode];
}

static cpu_set_t read_cpus(const struct rj_doctor *doctor, const char *path)
{
    return rj_host_parse_cpus(rj_host_line(doctor->root, "%s", path).text);
}

static cpu_set_t without(cpu_set_t cpus, const cpu_set_t *others)
{
    cpu_set_t common;
    CPU_AND(&common, &cpus, others);
    CPU_XOR(&cpus, &cpus, &common);
    return cpus;
}

static bool meets(cpu_set_t cpus, const cpu_set_t *others)
{
    CPU_AND(&cpus, &cpus, others);
    return CPU_COUNT(&cpus) > 0;
}

static cpu_set_t cpus_of_node(const struct rj_doctor *doctor, int node)
{
    return rj_host_parse_cpus(
        rj_host_line(doctor->root, "/sys/devices/system/node/node%d/cpulist", node).text);
}

static void check_node(struct rj_doctor *doctor, const struct thread *thread)
{
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        int node = doctor->port_nodes[path];
        cpu_set_t local = cpus_of_node(doctor, node);
        if (CPU_COUNT(&local) == 0) {
            continue;
        }
        bool is_local = CPU_ISSET((size_t)thread->cpu, &local);
        rj_doctor_find(doctor, is_local ? RJ_VERDICT_OK : RJ_VERDICT_WARNING, "numa",
                       "core %d is %son node %d, with port %d", thread->cpu, is_local ? "" : "not ",
                       node, path);
        if (!is_local) {
            rj_doctor_cure(doctor, "Set %s to one of %s", thread->setting,
                           rj_host_format_cpus(&local).text);
        }
    }
}

static void check_thread(struct rj_doctor *doctor, const struct thread *thread,
                         const cpu_set_t *online)
{
    size_t cpu = (size_t)thread->cpu;
    if (thread->cpu == RJ_NO_CPU) {
        rj_doctor_find(doctor, RJ_VERDICT_WARNING, "cores",
                       "%s is not set, so that thread sleeps when it is idle", thread->setting);
        rj_doctor_cure(doctor, "Set it to an isolated core");
    } else if (!CPU_ISSET(cpu, online)) {
        rj_doctor_find(doctor, RJ_VERDICT_ERROR, "cores", "core %zu is not online", cpu);
        rj_doctor_cure(doctor, "Set %s to one of %s", thread->setting,
                       rj_host_format_cpus(online).text);
    } else if (CPU_ISSET(cpu, &doctor->agent_cpus)) {
        rj_doctor_find(doctor, RJ_VERDICT_WARNING, "cores", "two threads share core %zu", cpu);
        rj_doctor_cure(doctor, "Give %s a core of its own, or use aeron.threading.mode=SHARED",
                       thread->setting);
    } else {
        CPU_SET(cpu, &doctor->agent_cpus);
        check_node(doctor, thread);
    }
}

static void check_housekeeping(struct rj_doctor *doctor, const cpu_set_t *online)
{
    const struct rj_cpu_list *list = &doctor->settings->threads.housekeeping_cpus;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (int32_t cpu = 0; cpu < RJ_MAX_CPUS; cpu++) {
        if (rj_cpu_list_has(list, cpu)) {
            CPU_SET((size_t)cpu, &cpus);
        }
    }
    bool is_offline = list->count > 0 && !meets(cpus, online);
    if (is_offline || meets(cpus, &doctor->agent_cpus)) {
        cpu_set_t spare = without(*online, &doctor->agent_cpus);
        rj_doctor_find(doctor, is_offline ? RJ_VERDICT_ERROR : RJ_VERDICT_WARNING, "cores",
                       "ramjet.housekeeping.cpus has %s",
                       is_offline ? "no core that is online" : "an agent's core");
        rj_doctor_cure(doctor, "Unset it, or choose from %s", rj_host_format_cpus(&spare).text);
    }
}

static void check_isolation(struct rj_doctor *doctor)
{
    struct rj_host_text agents = rj_host_format_cpus(&doctor->agent_cpus);
    cpu_set_t isolated = read_cpus(doctor, CPUS "/isolated");
    cpu_set_t tickless = read_cpus(doctor, CPUS "/nohz_full");
    cpu_set_t shared = without(doctor->agent_cpus, &isolated);
    cpu_set_t ticking = without(doctor->agent_cpus, &tickless);
    if (CPU_COUNT(&shared) == 0 && CPU_COUNT(&ticking) == 0) {
        rj_doctor_find(doctor, RJ_VERDICT_OK, "isolation", "cores %s are isolated and tickless",
                       agents.text);
        return;
    }
    bool is_shared = CPU_COUNT(&shared) > 0;
    rj_doctor_find(doctor, RJ_VERDICT_WARNING, "isolation", "%s cores %s",
                   is_shared ? "other tasks may run on" : "the timer tick interrupts",
                   rj_host_format_cpus(is_shared ? &shared : &ticking).text);
    rj_doctor_cure(doctor, "Boot with isolcpus=managed_irq,domain,%s nohz_full=%s rcu_nocbs=%s",
                   agents.text, agents.text, agents.text);
}

static bool check_siblings(struct rj_doctor *doctor, size_t cpu)
{
    cpu_set_t siblings = rj_host_parse_cpus(
        rj_host_line(doctor->root, CPUS "/cpu%zu/topology/thread_siblings_list", cpu).text);
    CPU_CLR(cpu, &siblings);
    cpu_set_t isolated = read_cpus(doctor, CPUS "/isolated");
    cpu_set_t busy = without(siblings, &isolated);
    bool has_agent = meets(siblings, &doctor->agent_cpus);
    if (!has_agent && CPU_COUNT(&busy) == 0) {
        return true;
    }
    rj_doctor_find(doctor, RJ_VERDICT_WARNING, "siblings",
                   "core %zu shares its physical core with %s, where %s", cpu,
                   rj_host_format_cpus(&siblings).text,
                   has_agent ? "another agent spins" : "other tasks may run");
    rj_doctor_cure(doctor, "Give each agent a physical core, and isolate its sibling and leave it "
                           "idle; or boot with nosmt");
    return false;
}

static bool check_governor(struct rj_doctor *doctor, size_t cpu)
{
    struct rj_host_text governor =
        rj_host_line(doctor->root, CPUS "/cpu%zu/cpufreq/scaling_governor", cpu);
    if (governor.text[0] == '\0' || strcmp(governor.text, "performance") == 0) {
        return true;
    }
    rj_doctor_find(doctor, RJ_VERDICT_WARNING, "governor", "core %zu has the %s governor", cpu,
                   governor.text);
    rj_doctor_cure(doctor, "echo performance >" CPUS "/cpu%zu/cpufreq/scaling_governor", cpu);
    return false;
}

static void check_each_core(struct rj_doctor *doctor, bool (*check)(struct rj_doctor *, size_t),
                            const char *name, const char *if_well)
{
    bool is_well = true;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        is_well &= !CPU_ISSET(cpu, &doctor->agent_cpus) || check(doctor, cpu);
    }
    if (is_well) {
        rj_doctor_find(doctor, RJ_VERDICT_OK, name, "%s", if_well);
    }
}

static void check_interrupts(struct rj_doctor *doctor, const cpu_set_t *online)
{
    glob_t interrupts = rj_host_glob(doctor->root, "/proc/irq/[0-9]*");
    cpu_set_t culprits; /* a set of small numbers, like one of cores */
    CPU_ZERO(&culprits);
    int count = 0;
    for (size_t index = 0; index < interrupts.gl_pathc; index++) {
        const char *path = interrupts.gl_pathv[index];
        struct rj_host_text list = rj_host_line(doctor->root, "%s/effective_affinity_list", path);
        struct stat status;
        if (!rj_host_stat(doctor->root, &status, "%s/effective_affinity_list", path)) {
            list = rj_host_line(doctor->root, "%s/smp_affinity_list", path);
        }
        if (meets(rj_host_parse_cpus(list.text), &doctor->agent_cpus)) {
            CPU_SET(strtoul(basename(path), NULL, 10), &culprits);
            count++;
        }
    }
    globfree(&interrupts);
    if (count == 0) {
        rj_doctor_find(doctor, RJ_VERDICT_OK, "interrupts", "none goes to an agent's core");
        return;
    }
    cpu_set_t spare = without(*online, &doctor->agent_cpus);
    rj_doctor_find(doctor, RJ_VERDICT_WARNING, "interrupts",
                   "%d go to the agents' cores: IRQ %.200s", count,
                   rj_host_format_cpus(&culprits).text);
    if (CPU_COUNT(&spare) == 0) {
        rj_doctor_cure(doctor, "Leave a core to the kernel, with fewer threads or more cores");
        return;
    }
    rj_doctor_cure(doctor,
                   "Boot with irqaffinity=%s, or write that list to /proc/irq/N/smp_affinity_list "
                   "and ban the agents' cores in irqbalance",
                   rj_host_format_cpus(&spare).text);
}

void rj_doctor_check_cores(struct rj_doctor *doctor)
{
    cpu_set_t online = read_cpus(doctor, CPUS "/online");
    struct thread threads[3] = {0};
    int count = list_threads(&doctor->settings->threads, threads);
    for (int index = 0; index < count; index++) {
        check_thread(doctor, &threads[index], &online);
    }
    check_housekeeping(doctor, &online);
    if (CPU_COUNT(&doctor->agent_cpus) > 0) {
        check_isolation(doctor);
        check_each_core(doctor, check_siblings, "siblings", "no agent shares a physical core");
        check_each_core(doctor, check_governor, "governor",
                        "no governor slows an agent's core down");
        check_interrupts(doctor, &online);
    }
}
