#include "dpdk_driver/protocol/traffic_rules.h"

#include <fnmatch.h>
#include <stdio.h>

#include "shm/commands.h"

/* Empty if it has none. */
static struct rj_text alias_of(const char *uri)
{
    struct rj_text rest = rj_text_of(uri);
    struct rj_text pair;
    rj_text_cut(&rest, '?', &pair);
    while (rest.length > 0) {
        rj_text_cut(&rest, '|', &pair);
        if (rj_text_take_prefix(&pair, "alias=")) {
            return pair;
        }
    }
    return rest;
}

static bool fits(const char *pattern, const char *text, int flags)
{
    return pattern[0] == '\0' || fnmatch(pattern, text, flags) == 0;
}

static bool matches(const struct rj_traffic_rule *rule, const struct rj_traffic_subject *subject,
                    const char *alias)
{
    return subject->stream_id >= rule->first_stream_id &&
           subject->stream_id <= rule->last_stream_id &&
           (rule->port == 0 || rule->port == subject->where->port) &&
           (!rj_address_is_set(&rule->subnet) ||
            rj_address_in_subnet(subject->address, &rule->subnet, rule->prefix)) &&
           fits(rule->host, subject->where->host, FNM_CASEFOLD) && fits(rule->alias, alias, 0);
}

static void fill_gaps(struct rj_traffic_class *traffic, const struct rj_traffic_class *source)
{
    for (enum rj_traffic_parameter parameter = 0; parameter < RJ_TRAFFIC_PARAMETERS; parameter++) {
        if (!rj_traffic_has(traffic, parameter)) {
            traffic->values[parameter] = source->values[parameter];
        }
    }
    traffic->given |= source->given;
}

struct rj_traffic_class rj_traffic_rules_apply(const struct rj_traffic_rules *rules,
                                               const struct rj_traffic_subject *subject,
                                               const struct rj_traffic_class *own)
{
    if (rules->count == 0) {
        return *own;
    }
    char alias[RJ_CHANNEL_MAX];
    struct rj_text text = alias_of(subject->uri);
    snprintf(alias, sizeof(alias), "%.*s", text.length, text.bytes);
    struct rj_traffic_class traffic = {0};
    for (int32_t index = 0; index < rules->count; index++) {
        if (matches(&rules->rules[index], subject, alias)) {
            fill_gaps(&traffic, &rules->rules[index].traffic);
        }
    }
    fill_gaps(&traffic, own);
    return traffic;
}
