/* A machine with a production driver core on it. The nth has the address 10.0.0.n, and 10.0.1.n on
 * a second port. */
#pragma once

#include "dpdk_driver/core/core.h"
#include "shm/port_counters.h"
#include "tests/sim/adapter.h"
#include "tests/sim/audit.h"
#include "tests/sim/files.h"
#include "tests/sim/host.h"

#define SIM_MAX_ADAPTERS 2

/* Zero gives a small default. */
struct sim_node_plan {
    const char *settings; /* properties, on top of small limits and 64 KiB terms */
    int64_t command_capacity;
    int64_t event_capacity;
    int32_t counters;
    uint16_t receive_ring;
    uint16_t transmit_queues;
    bool has_second_port;
    bool has_no_event_rings; /* as with release 0.1.0 on either side */
    bool resumes;            /* it keeps its state */
    int32_t state_cells;
    bool keeps_log; /* for sim_lines_with() */
};

struct sim_node {
    struct sim_world *world;
    const char *name; /* also its directory */
    const char *address;
    struct rj_settings *settings;
    struct sim_adapter *adapters[SIM_MAX_ADAPTERS];
    bool is_running;

    struct sim_actor conductor;
    struct sim_actor sender;
    struct sim_actor receiver;
    struct sim_actor housekeeper;

    struct sim_file *file;
    struct rj_cnc cnc;
    struct rj_loss_report loss_report;
    struct rj_core_counters counters;
    struct rj_core core;
    struct rj_journal *journal;
    const char *log; /* all that the journal has held, or NULL if that is not kept */
    struct sim_host host;
    struct sim_audit audit;
    int32_t counters_at_start;

    int32_t state_cells;         /* 0 if it keeps no state */
    struct sim_file *state_file; /* or NULL */
    struct rj_state_file state;
    int64_t writes_left; /* of the state, before it is killed; 0 for no end */
    bool is_dying;
};

/* Makes a node and starts its driver. */
struct sim_node *sim_node(struct sim_world *world, struct sim_node_plan plan);
#define SIM_NODE(world, ...) sim_node((world), (struct sim_node_plan){__VA_ARGS__})

/* Fails the run if the driver leaves an mbuf, a log or a socket behind. */
void sim_node_stop(struct sim_node *node, bool is_killed);
void sim_node_start(struct sim_node *node);

/* Kills a driver that keeps its state, and fails the run if taking it apart writes to a file. */
void sim_node_interrupt(struct sim_node *node);

/* Starts a driver that carries on from that one, unless `writes_left` runs out. If it cannot, it
 * says why and leaves the files. */
bool sim_node_resume(struct sim_node *node, struct rj_fault *fault);

/* Both, with the kill at the driver's nth write of its state from now, or after 5 ms if it makes
 * fewer. */
void sim_node_outage(struct sim_node *node, int64_t writes, int64_t duration_ns);

/* What the driver holds that a fresh one does not, in words; NULL if nothing. */
const char *sim_node_leftover(struct sim_node *node);

int64_t sim_system_counter(const struct sim_node *node, enum rj_system_counter counter);
int64_t sim_driver_counter(const struct sim_node *node, enum rj_driver_counter counter);
int64_t sim_port_counter(const struct sim_node *node, enum rj_port_counter counter);

/* How many counters of a type there are, and the value of the only one. */
int sim_count_counters(const struct sim_node *node, int32_t type);
int64_t sim_sole_counter(const struct sim_node *node, int32_t type);

/* How often the error log has had an entry with this in it. */
int64_t sim_errors_with(const struct sim_node *node, const char *fragment);
/* How often the driver's log has this in it. */
int sim_lines_with(const struct sim_node *node, const char *fragment);
void sim_print_errors(const struct sim_node *node);
