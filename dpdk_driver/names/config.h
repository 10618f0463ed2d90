/* How host names become addresses, ahead of the system's resolver. */
#pragma once

#include "dpdk_driver/protocol/channel/channel.h"

#define RJ_NAME_SIZE 256
#define RJ_COUNTER_NAME_SIZE 108 /* a name that must fit in a counter's key */
#define RJ_MAX_STATIC_NAMES 256
#define RJ_MAX_SWITCHED_NAMES 32
#define RJ_MAX_BOOTSTRAP_NEIGHBOURS 20

enum rj_name_supplier {
    RJ_NAMES_SYSTEM,
    RJ_NAMES_GOSSIP,   /* "driver": drivers tell each other their names */
    RJ_NAMES_SWITCHED, /* "csv_table": a counter chooses between two hosts for each name */
};

struct rj_static_name {
    char name[RJ_NAME_SIZE];
    struct rj_address address; /* with port 0 */
};

struct rj_static_names {
    int32_t count;
    struct rj_static_name rows[RJ_MAX_STATIC_NAMES];
};

struct rj_switched_name {
    char name[RJ_COUNTER_NAME_SIZE];
    char hosts[2][RJ_NAME_SIZE];
};

struct rj_switched_names {
    int32_t count;
    struct rj_switched_name rows[RJ_MAX_SWITCHED_NAMES];
};

struct rj_bootstrap_neighbours {
    int32_t count;
    struct rj_host_port rows[RJ_MAX_BOOTSTRAP_NEIGHBOURS];
};

struct rj_gossip_config {
    char name[RJ_NAME_SIZE];
    struct rj_interface_pattern interface; /* where its socket is bound */
    struct rj_bootstrap_neighbours bootstrap;
    int64_t timeout_ns;            /* of a learnt name, and of a neighbour */
    int64_t self_interval_ns;      /* between announcements of its own name */
    int64_t neighbour_interval_ns; /* between announcements of all that it has learnt */
    int64_t bootstrap_interval_ns; /* between look-ups of silent bootstrap neighbours */
    int32_t limit;                 /* the most names, and the most neighbours */
};

struct rj_names_config {
    enum rj_name_supplier supplier;
    struct rj_static_names table; /* asked first, whatever the supplier */
    struct rj_switched_names switched;
    struct rj_gossip_config gossip;
    int64_t timeout_ns;   /* a look-up that takes longer has failed */
    int64_t threshold_ns; /* a look-up that takes longer is counted as slow */
};
