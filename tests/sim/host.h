/* What a conductor asks of its host, imagined: names from a table, and logs in memory. */
#pragma once

#include "dpdk_driver/core/socket_jobs.h"
#include "tests/sim/world.h"

#define SIM_MAX_JOBS 64

struct sim_host {
    struct sim_world *world;
    const char *directory;
    struct rj_socket_jobs sockets;

    int64_t log_delay_ns;  /* the most that a log takes to make or free; 0 is at once */
    double no_room_chance; /* that it cannot take a job just now */
    int logs_to_refuse;    /* the next so many find no space */
    int32_t longest_term;  /* nor do logs with longer terms than this, unless it is 0 */
    bool is_stopping;      /* every job finishes at once */

    bool keeps_logs; /* for a successor */
    int log_count;
    int socket_count;
    int job_count;
    struct {
        struct rj_job *job;
        int64_t due_ns;
    } jobs[SIM_MAX_JOBS];
};

struct sim_name {
    const char *name;
    const char *address; /* NULL makes the look-up fail */
    int64_t delay_ns;
    int64_t look_ups;
    struct rj_list link;
};

struct rj_host sim_host_interface(struct sim_host *host);

/* Finds a name that every host knows, or makes it. Others do not resolve. */
struct sim_name *sim_name(struct sim_world *world, const char *name);
