/* What a driver knows of host names before it asks the system: the static table, then the names of
 * the supplier that the settings chose. Nothing here reads a clock or asks the system itself. */
#pragma once

#include "dpdk_driver/names/config.h"
#include "shm/counter_store.h"

/* Tests write 0 or 1 to a counter of this type to choose a switched name's host, or -1 for none. */
#define RJ_COUNTER_TYPE_SWITCHED_NAME 2001

struct rj_gossip;
struct rj_names;

/* At start-up, before the conductor takes over `counters`. `config` outlives the names. */
struct rj_names *rj_names_create(const struct rj_names_config *config,
                                 struct rj_counter_store *counters, struct rj_fault *fault);

/* NULL is ignored. The counters stay, as the system's do. */
void rj_names_destroy(struct rj_names *names);

/* The driver-to-driver resolver, for the caller to start and run; NULL if it is off. */
struct rj_gossip *rj_names_gossip(struct rj_names *names);

enum rj_name_outcome {
    RJ_NAME_FOUND,
    RJ_NAME_ASK_SYSTEM,
    RJ_NAME_UNKNOWN, /* fail with RJ_FAULT_UNKNOWN_HOST */
};

struct rj_name_answer {
    enum rj_name_outcome outcome;
    struct rj_address address; /* FOUND: with the port that was asked for */
    const char *host;          /* ASK_SYSTEM: `where->host`, or a name in the config */
};

/* Any thread may ask, but not a polling one: with gossip on, this takes a brief lock. */
struct rj_name_answer rj_names_look_up(struct rj_names *names, const struct rj_host_port *where);
