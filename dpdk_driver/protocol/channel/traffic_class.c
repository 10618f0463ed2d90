#include "dpdk_driver/protocol/channel/traffic_class.h"

#include <inttypes.h>
#include <stdio.h>

#include "dpdk_driver/base/pacer.h"

#define MOST_DSCP 63
#define MOST_VLAN_PRIORITY 7

const char *const rj_traffic_keys[RJ_TRAFFIC_PARAMETERS] = {"priority", "dscp", "vlan-priority",
                                                            "max-rate"};

static bool read_word(struct rj_text text, const char *word, int64_t meaning, int64_t *value)
{
    *value = meaning;
    return rj_text_is_any_case(text, word);
}

static const char *read_value(enum rj_traffic_parameter parameter, struct rj_text text,
                              int64_t *value)
{
    if (parameter == RJ_TRAFFIC_PRIORITY) {
        return read_word(text, "low", RJ_PRIORITY_LOW, value) ||
                       read_word(text, "normal", 0, value) ||
                       read_word(text, "high", RJ_PRIORITY_HIGH, value) ||
                       rj_value_integer(text, 0, RJ_PRIORITY_HIGH, value)
                   ? NULL
                   : "it must be low, normal, high, or a number from 0 (normal) to 7 (high)";
    }
    if (parameter == RJ_TRAFFIC_DSCP) {
        return rj_value_integer(text, 0, MOST_DSCP, value)
                   ? NULL
                   : "it must be a whole number from 0 to 63, such as 46 for expedited forwarding";
    }
    if (parameter == RJ_TRAFFIC_VLAN_PRIORITY) {
        return rj_value_integer(text, 0, MOST_VLAN_PRIORITY, value)
                   ? NULL
                   : "it must be a whole number from 0 to 7";
    }
    return read_word(text, "none", 0, value) ||
                   rj_value_size(text, RJ_PACER_LEAST_RATE, RJ_PACER_MOST_RATE, value)
               ? NULL
               : "it must be bytes a second from 1k to 1024g, such as 512k or 2m; or none";
}

const char *rj_traffic_read(struct rj_traffic_class *traffic, enum rj_traffic_parameter parameter,
                            struct rj_text value)
{
    traffic->given |= 1U << parameter;
    return read_value(parameter, value, &traffic->values[parameter]);
}

struct rj_traffic_text rj_traffic_format(const struct rj_traffic_class *traffic)
{
    struct rj_traffic_text out = {"no class"};
    size_t used = 0;
    for (enum rj_traffic_parameter parameter = 0; parameter < RJ_TRAFFIC_PARAMETERS; parameter++) {
        int64_t value = traffic->values[parameter];
        char number[24];
        snprintf(number, sizeof(number), "%" PRId64, value);
        const char *word = value < 0                                        ? "low"
                           : value == 0 && parameter == RJ_TRAFFIC_MAX_RATE ? "none"
                                                                            : number;
        if (rj_traffic_has(traffic, parameter)) {
            used += (size_t)snprintf(out.text + used, sizeof(out.text) - used, "%s%s=%s",
                                     used > 0 ? "|" : "", rj_traffic_keys[parameter], word);
        }
    }
    return out;
}
