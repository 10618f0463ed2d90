/* A whole driver. start.c builds it in the order of these fields, and driver.c takes it apart. Each
 * part is handed only what it needs; nothing else sees this struct. */
#pragma once

#include "dpdk_driver/runtime/conductor_call.h"
#include "dpdk_driver/runtime/host.h"
#include "dpdk_driver/runtime/housekeeper.h"
#include "dpdk_driver/runtime/network_jobs.h"
#include "dpdk_driver/runtime/telemetry.h"
#include "dpdk_driver/threads/agents.h"

struct rj_driver {
    struct rj_clock clock;
    const struct rj_driver_options *options; /* only while it starts */
    struct rj_settings settings;
    struct rj_logger logger;
    struct rj_placement placement;
    struct rj_directory directory;
    struct rj_storage storage;
    struct rj_paths paths;
    struct rj_control_files files;
    struct rj_core_counters counters;
    struct rj_helper helpers[RJ_HELPER_COUNT];
    struct rj_log_store *logs;
    struct rj_names *names;
    struct rj_socket_jobs sockets;
    struct rj_capture *capture;
    struct rj_network_jobs *network;
    struct rj_housekeeper housekeeper;
    _Alignas(2 * RJ_CACHE_LINE) struct rj_real_host host;
    struct rj_core core;
    struct rj_agents agents;
    struct rj_conductor_call call;
    struct rj_telemetry telemetry;
    struct rj_runner *invoked; /* the runner that the application drives, once it has begun to */
    struct rj_wakeup *terminating; /* as in the options */
    bool starts_afresh;            /* since it could not resume */
    bool takes_over;               /* from a live driver */
    int64_t resumed_ns;            /* or 0 if it started afresh */
    bool is_published;
    bool stops_for_good; /* whatever ramjet.resume says; set it before closing */
    bool has_let_go;
};

/* The conductor's timer. Pipelines and clients leave work in memory and wake nobody, so this looks
 * there and wakes the helper that has some. It also follows the wall clock. */
void rj_driver_poll(void *context);

/* The quick part of closing a driver that resumes: a successor can then have its directory and its
 * UDP ports. Close it afterwards. */
void rj_driver_let_go(struct rj_driver *driver);

/* For the handler of a fatal signal. A successor that crashes in its first minute may have been
 * brought down by what it resumed, so the next driver starts afresh. */
void rj_driver_note_crash(struct rj_driver *driver);
