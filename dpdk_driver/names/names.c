#include "dpdk_driver/names/names.h"

#include <stdlib.h>
#include <strings.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/names/gossip.h"
#include "dpdk_driver/names/name_counter.h"

struct switch_key {
    int32_t length;
    char name[RJ_COUNTER_NAME_SIZE];
};
RJ_ASSERT_SIZE(switch_key, RJ_COUNTER_KEY_SIZE);

struct rj_names {
    const struct rj_names_config *config;
    struct rj_gossip *gossip;
    int32_t switch_count;
    struct rj_counter *switches[RJ_MAX_SWITCHED_NAMES];
};

static bool allocate_switches(struct rj_names *names, struct rj_counter_store *counters,
                              struct rj_fault *fault)
{
    const struct rj_switched_names *switched = &names->config->switched;
    if (!rj_name_counters_have_room(counters, switched->count, fault)) {
        return false;
    }
    for (int32_t i = 0; i < switched->count; i++) {
        const struct rj_switched_name *row = &switched->rows[i];
        struct switch_key key = {.length = (int32_t)strlen(row->name)};
        memcpy(key.name, row->name, (size_t)key.length);
        names->switches[names->switch_count++] =
            rj_name_counter_allocate(counters, RJ_COUNTER_TYPE_SWITCHED_NAME, &key, sizeof(key));
        rj_name_counter_label(&counters->counters, names->switches[i],
                              "Host of %s: 0 for %s, 1 for %s, -1 for none", row->name,
                              row->hosts[0], row->hosts[1]);
    }
    return true;
}

struct rj_names *rj_names_create(const struct rj_names_config *config,
                                 struct rj_counter_store *counters, struct rj_fault *fault)
{
    struct rj_names *names = RJ_NEW(struct rj_names);
    if (names == NULL) {
        (void)rj_fail_memory(fault);
        return NULL;
    }
    bool is_made = true;
    names->config = config;
    if (config->supplier == RJ_NAMES_GOSSIP) {
        names->gossip = rj_gossip_create(&config->gossip, counters, fault);
        is_made = names->gossip != NULL;
    } else if (config->supplier == RJ_NAMES_SWITCHED) {
        is_made = allocate_switches(names, counters, fault);
    }
    if (!is_made) {
        free(names);
        return NULL;
    }
    return names;
}

void rj_names_destroy(struct rj_names *names)
{
    if (names != NULL) {
        rj_gossip_destroy(names->gossip);
        free(names);
    }
}

struct rj_gossip *rj_names_gossip(struct rj_names *names)
{
    return names->gossip;
}

/* As in the DNS, case does not matter. */
static bool find_static(const struct rj_static_names *table, const char *host,
                        struct rj_address *address)
{
    for (int32_t i = 0; i < table->count; i++) {
        if (strcasecmp(table->rows[i].name, host) == 0) {
            *address = table->rows[i].address;
            return true;
        }
    }
    return false;
}

/* The host that stands for `host` now, which may be itself; NULL if it is switched off. */
static const char *follow_switch(const struct rj_names *names, const char *host)
{
    for (int32_t i = 0; i < names->switch_count; i++) {
        const struct rj_switched_name *row = &names->config->switched.rows[i];
        if (strcmp(row->name, host) == 0) {
            int64_t choice = rj_counter_get(names->switches[i]);
            return choice == 0 || choice == 1 ? row->hosts[choice] : NULL;
        }
    }
    return host;
}

struct rj_name_answer rj_names_look_up(struct rj_names *names, const struct rj_host_port *where)
{
    struct rj_name_answer answer = {.outcome = RJ_NAME_FOUND};
    if (find_static(&names->config->table, where->host, &answer.address) ||
        (names->gossip != NULL && rj_gossip_find(names->gossip, where->host, &answer.address))) {
        answer.address.port = where->port;
        return answer;
    }
    answer.host = follow_switch(names, where->host);
    answer.outcome = answer.host != NULL ? RJ_NAME_ASK_SYSTEM : RJ_NAME_UNKNOWN;
    return answer;
}
