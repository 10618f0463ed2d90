#include "dpdk_driver/core/core.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/messages/queues.h"
#include "shm/port_counters.h"

#define QUEUE_CAPACITY 1023
#define LABEL(name, label) label,
#define SUFFIX_SIZE 80
#define SPARE_COUNTERS 256

static struct rj_counter *allocate_path_counters(struct rj_counter_store *store, int32_t path)
{
    static const char *const labels[] = {RJ_PORT_COUNTERS(LABEL)};
    struct rj_counter *first = &store->counters.values[store->never_used];
    for (int32_t statistic = 0; statistic < RJ_PORT_COUNTER_COUNT; statistic++) {
        struct rj_port_counter_key key = {path, statistic};
        char label[RJ_COUNTER_LABEL_SIZE];
        if (path == RJ_PATH_KERNEL) {
            snprintf(label, sizeof(label), "Kernel path: %s", labels[statistic]);
        } else {
            snprintf(label, sizeof(label), "Port %d: %s", path, labels[statistic]);
        }
        rj_counter_store_allocate(store, &(struct rj_counter_description){
                                             .type = RJ_COUNTER_TYPE_PORT,
                                             .key = &key,
                                             .key_length = sizeof(key),
                                             .label = rj_text_of(label),
                                             .owner_id = RJ_COUNTER_NO_OWNER,
                                         });
    }
    return first;
}

/* In the largest unit that is exact, as Aeron's tools expect. `mode` follows it. */
static void label_threshold(const struct rj_counters *counters, int32_t id, int64_t ns,
                            const char *mode)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    for (; unit + 1 < RJ_COUNT_OF(units) && ns % 1000 == 0; unit++) {
        ns /= 1000;
    }
    char suffix[SUFFIX_SIZE];
    snprintf(suffix, sizeof(suffix), ": threshold=%" PRId64 "%s%s%s", ns, units[unit],
             mode[0] != '\0' ? " " : "", mode);
    rj_counters_extend_label(counters, id, suffix);
}

static void label_timings(const struct rj_counters *counters, const struct rj_settings *settings)
{
    const struct rj_thread_settings *threads = &settings->threads;
    const char *mode = rj_threading_mode_name(threads->mode);
    const struct {
        int32_t longest;
        int32_t slow;
        int64_t threshold_ns;
    } agents[] = {
        {RJ_SYSTEM_CONDUCTOR_MAX_CYCLE, RJ_SYSTEM_CONDUCTOR_SLOW_CYCLES,
         threads->conductor.cycle_threshold_ns},
        {RJ_SYSTEM_SENDER_MAX_CYCLE, RJ_SYSTEM_SENDER_SLOW_CYCLES,
         threads->sender.cycle_threshold_ns},
        {RJ_SYSTEM_RECEIVER_MAX_CYCLE, RJ_SYSTEM_RECEIVER_SLOW_CYCLES,
         threads->receiver.cycle_threshold_ns},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(agents); index++) {
        rj_counters_extend_label(counters, agents[index].longest, ": ");
        rj_counters_extend_label(counters, agents[index].longest, mode);
        label_threshold(counters, agents[index].slow, agents[index].threshold_ns, mode);
    }
    label_threshold(counters, RJ_SYSTEM_RESOLVER_SLOW_LOOKUPS, settings->names.threshold_ns, "");
}

bool rj_core_counters_init(struct rj_core_counters *counters, const struct rj_cnc *cnc,
                           const struct rj_settings *settings)
{
    *counters = (struct rj_core_counters){0};
    struct rj_counter_rest *rests = rj_allocate((size_t)cnc->counters.capacity * sizeof(*rests));
    if (rests == NULL) {
        return false;
    }
    rj_counter_store_init(&counters->store, &cnc->counters, rests, settings->files.counter_rest_ns);
    counters->statistics = rj_statistics_allocate(&counters->store);
    label_timings(&cnc->counters, settings);
    for (int32_t path = 0; path < RJ_PATH_COUNT; path++) {
        if (path == RJ_PATH_KERNEL ? settings->network.has_kernel_path
                                   : settings->network.ports[path].is_used) {
            counters->paths[path] = allocate_path_counters(&counters->store, path);
        }
    }
    return true;
}

int32_t rj_core_counters_leave_room(struct rj_core_counters *counters)
{
    struct rj_counter_store *store = &counters->store;
    int32_t spare = (int32_t)rj_min(SPARE_COUNTERS, rj_counter_store_available(store, 0) / 4);
    rj_counter_store_reserve(store, store->never_used + spare);
    return store->never_used;
}

void rj_core_counters_destroy(struct rj_core_counters *counters)
{
    free(counters->store.rests);
    *counters = (struct rj_core_counters){0};
}

static bool create_net(struct rj_core *core, const struct rj_core_parts *parts,
                       struct rj_random *random, struct rj_fault *fault)
{
    const struct rj_settings *settings = parts->settings;
    struct rj_net_config config = {
        .interfaces = &settings->network.interfaces,
        .socket_limit = settings->limits.sockets,
        .neighbour_limit = settings->network.neighbour_limit,
        .neighbour_rows = parts->neighbour_rows,
        .agents_share_thread = settings->threads.mode != RJ_THREADING_DEDICATED,
        .seed = rj_random_next(random),
    };
    for (int agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
        config.journals[agent] = core->net_warnings[agent] = rj_journal_create(NULL);
        if (config.journals[agent] == NULL) {
            return rj_fail_memory(fault);
        }
    }
    for (int32_t path = 0; path < RJ_PATH_COUNT; path++) {
        config.paths[path].port = parts->ports[path];
        config.paths[path].counters = parts->counters->paths[path];
    }
    core->net = rj_net_create(&config, fault);
    return core->net != NULL;
}

static void create_receiver(struct rj_core *core, const struct rj_core_parts *parts,
                            struct rj_random *random)
{
    struct rj_receiver_parts receiver = {
        .config = parts->settings->receiver,
        .limits = parts->settings->limits,
        .loss = parts->settings->loss,
        .queues = &core->agent_queues->receiver,
        .net = core->net,
        .measures = parts->measures,
        .statistics = parts->counters->statistics,
        .seed = rj_random_next(random),
    };
    core->receiver = rj_receiver_create(&receiver);
}

static void create_sender(struct rj_core *core, const struct rj_core_parts *parts,
                          struct rj_random *random)
{
    struct rj_sender_parts sender = {
        .config = parts->settings->sender,
        .limits = parts->settings->limits,
        .loss = parts->settings->loss,
        .queues = &core->agent_queues->sender,
        .agent = rj_net_agent_of(core->net, RJ_NET_SENDER),
        .state = parts->state,
        .doorbell = &parts->cnc.client_table->doorbell,
        .measures = parts->measures,
        .statistics = parts->counters->statistics,
        .seed = rj_random_next(random),
    };
    core->sender = rj_sender_create(&sender);
}

static void create_conductor(struct rj_core *core, const struct rj_core_parts *parts,
                             struct rj_random *random, struct rj_now now)
{
    struct rj_conductor_parts conductor = {
        .config = parts->settings->conductor,
        .limits = parts->settings->limits,
        .system_buffers = parts->system_buffers,
        .cnc = parts->cnc,
        .counters = &parts->counters->store,
        .statistics = parts->counters->statistics,
        .loss_report = parts->loss_report,
        .agent_queues = core->agent_queues,
        .host = parts->host,
        .journal = parts->conductor_journal,
        .state = parts->state,
        .seed = rj_random_next(random),
    };
    memcpy(conductor.net_warnings, core->net_warnings, sizeof(conductor.net_warnings));
    core->conductor = rj_conductor_create(&conductor, now);
}

bool rj_core_create(struct rj_core *core, const struct rj_core_parts *parts, struct rj_now now,
                    struct rj_fault *fault)
{
    struct rj_random random = {parts->seed};
    *core =
        (struct rj_core){.measures = parts->measures,
                         .agent_queues = rj_agent_queues_create(
                             parts->queue_capacity != 0 ? parts->queue_capacity : QUEUE_CAPACITY)};
    if (core->agent_queues == NULL) {
        return rj_fail_memory(fault);
    }
    if (!create_net(core, parts, &random, fault)) {
        rj_core_destroy(core);
        return false;
    }
    create_receiver(core, parts, &random);
    create_sender(core, parts, &random);
    create_conductor(core, parts, &random, now);
    if (core->receiver == NULL || core->sender == NULL || core->conductor == NULL) {
        rj_core_destroy(core);
        return rj_fail_memory(fault);
    }
    rj_core_set_traffic(core, parts->settings);
    return true;
}

void rj_core_set_traffic(const struct rj_core *core, const struct rj_settings *settings)
{
    struct rj_lines_config lines = {.queue_ns = settings->traffic.queue_ns};
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        lines.rates[path] = settings->network.ports[path].line_rate;
    }
    lines.rates[RJ_PATH_KERNEL] = settings->traffic.kernel_line_rate;
    rj_conductor_set_traffic(core->conductor, &settings->traffic.rules, &lines);
}

struct resumption {
    struct rj_core *core;
    struct rj_now now;
};

static void catch_up(void *context)
{
    const struct resumption *resumption = context;
    rj_sender_catch_up(resumption->core->sender, resumption->now);
    rj_receiver_catch_up(resumption->core->receiver, resumption->now);
}

bool rj_core_resume(struct rj_core *core, const struct rj_state_records *records, struct rj_now now,
                    struct rj_fault *fault)
{
    struct resumption resumption = {core, now};
    if (!rj_conductor_resume(core->conductor, records,
                             (struct rj_pipeline_runner){catch_up, &resumption}, now, fault)) {
        rj_conductor_leave(core->conductor);
        return false;
    }
    rj_sender_resume(core->sender);
    return true;
}

void rj_core_destroy(struct rj_core *core)
{
    rj_sender_destroy(core->sender);
    rj_receiver_destroy(core->receiver);
    rj_conductor_destroy(core->conductor);
    rj_net_destroy(core->net);
    for (int agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
        rj_journal_destroy(core->net_warnings[agent]);
    }
    rj_agent_queues_destroy(core->agent_queues);
    *core = (struct rj_core){0};
}
