/* Classes of traffic, and the lines that they share, as plain data. docs/traffic-classes.md says
 * what they do. */
#pragma once

#include "dpdk_driver/base/socket.h"

#define RJ_PRIORITY_LOW (-1)
#define RJ_PRIORITY_HIGH 7
#define RJ_PRIORITY_LEVELS (RJ_PRIORITY_HIGH - RJ_PRIORITY_LOW + 1)

enum rj_traffic_parameter {
    RJ_TRAFFIC_PRIORITY,
    RJ_TRAFFIC_DSCP,
    RJ_TRAFFIC_VLAN_PRIORITY,
    RJ_TRAFFIC_MAX_RATE, /* bytes a second; 0 for no limit */
    RJ_TRAFFIC_PARAMETERS,
};

/* All zeros is that of a plain stream. */
struct rj_traffic_class {
    unsigned given;                        /* a bit for each parameter */
    int64_t values[RJ_TRAFFIC_PARAMETERS]; /* 0 unless given */
};

struct rj_lines_config {
    int64_t rates[RJ_PATH_COUNT]; /* bits a second; 0 to go by the link's speed */
    int64_t queue_ns;             /* ramjet.traffic.queue.time */
};

static inline bool rj_traffic_has(const struct rj_traffic_class *traffic,
                                  enum rj_traffic_parameter parameter)
{
    return (traffic->given >> parameter & 1) != 0;
}

/* Its priority, counted from the lowest. */
static inline int rj_traffic_level(const struct rj_traffic_class *traffic)
{
    return (int)traffic->values[RJ_TRAFFIC_PRIORITY] - RJ_PRIORITY_LOW;
}

/* Whether it asks for nothing. A mark of 0 is something, since it replaces the interface's. */
static inline bool rj_traffic_is_plain(const struct rj_traffic_class *traffic)
{
    return traffic->values[RJ_TRAFFIC_PRIORITY] == 0 && traffic->values[RJ_TRAFFIC_MAX_RATE] == 0 &&
           !rj_traffic_has(traffic, RJ_TRAFFIC_DSCP) &&
           !rj_traffic_has(traffic, RJ_TRAFFIC_VLAN_PRIORITY);
}
