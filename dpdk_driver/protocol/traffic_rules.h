/* The operator's rules, which give a class of traffic to publications that match them. */
#pragma once

#include "dpdk_driver/protocol/channel/traffic_class.h"

#define RJ_MAX_TRAFFIC_RULES 128
#define RJ_TRAFFIC_PATTERN_SIZE 128

/* All of its conditions must hold. A pattern is as for fnmatch(3), and an empty one matches all. */
struct rj_traffic_rule {
    char alias[RJ_TRAFFIC_PATTERN_SIZE];
    int32_t first_stream_id;
    int32_t last_stream_id;
    char host[RJ_TRAFFIC_PATTERN_SIZE]; /* for the host as the channel writes it */
    struct rj_address subnet;           /* for its address; or unset */
    int32_t prefix;
    uint16_t port; /* 0 for any */
    struct rj_traffic_class traffic;
};

struct rj_traffic_rules {
    int32_t count;
    struct rj_traffic_rule rules[RJ_MAX_TRAFFIC_RULES];
};

/* What rules look at in a publication. */
struct rj_traffic_subject {
    const char *uri;
    int32_t stream_id;
    /* Its endpoint, or else its control address: as written, and as resolved. */
    const struct rj_host_port *where;
    const struct rj_address *address;
};

/* Each parameter comes from the first rule that matches and gives it, or else from `own`. */
struct rj_traffic_class rj_traffic_rules_apply(const struct rj_traffic_rules *rules,
                                               const struct rj_traffic_subject *subject,
                                               const struct rj_traffic_class *own);
