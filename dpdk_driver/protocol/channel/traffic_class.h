/* The parameters of a class of traffic as text, which URIs and the operator's rules share. */
#pragma once

#include "dpdk_driver/base/traffic.h"
#include "dpdk_driver/protocol/channel/value.h"

/* By enum rj_traffic_parameter. */
extern const char *const rj_traffic_keys[RJ_TRAFFIC_PARAMETERS];

/* Gives NULL, or what is wrong. */
const char *rj_traffic_read(struct rj_traffic_class *traffic, enum rj_traffic_parameter parameter,
                            struct rj_text value);

struct rj_traffic_text {
    char text[64];
};

/* As in a URI, such as "priority=7|dscp=46"; or "no class". */
struct rj_traffic_text rj_traffic_format(const struct rj_traffic_class *traffic);
