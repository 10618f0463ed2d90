/* What the command line asks for. Text points into the arguments, which must outlive it. */
#pragma once

#include <stdio.h>

#include "shm/fault.h"

#define PERF_MAX_BATCH 64
#define PERF_MAX_LIST 32
#define PERF_MAX_DESTINATIONS 64
#define PERF_MTU 1408
#define PERF_FRAME_HEADER 32
#define PERF_MAX_UNFRAGMENTED (PERF_MTU - PERF_FRAME_HEADER)

/* From the range that is set aside for benchmarks. */
#define PERF_NEAR_HOST "198.18.0.1"
#define PERF_FAR_HOST "198.18.0.2"
#define PERF_QUALIFY_REPORT "ramjet-qualify.json"

#define perf_fail(fault, ...) rj_fail((fault), RJ_FAULT_GENERIC, __VA_ARGS__)

enum perf_task {
    PERF_TASK_LATENCY,
    PERF_TASK_THROUGHPUT,
    PERF_TASK_COMMANDS,
    PERF_TASK_FLOOR,
    PERF_TASK_RECOVERY,
    PERF_TASK_RESTARTS,
    PERF_TASK_CLIENT,
    PERF_TASK_BURSTS,
    PERF_TASK_CLASSES,
    PERF_TASK_COMPARE,
    PERF_TASK_ECHO,
    PERF_TASK_QUALIFY,
    PERF_TASK_SETTINGS,
    PERF_TASK_HELP,
    PERF_TASK_VERSION,
};

enum perf_driver {
    PERF_RAMJET,
    PERF_STOCK,
    PERF_FLOOR,
};

enum perf_link {
    PERF_MEMIF,
    PERF_AF_XDP,
    PERF_AF_PACKET,
    PERF_KERNEL,
    PERF_IPC,
    PERF_EXTERNAL, /* the user's: it follows from --peer or --attach */
};

/* The client library, and what it does, in `bursts`. */
enum perf_client {
    PERF_CLIENT_RAMJET,
    PERF_CLIENT_C,
    PERF_CLIENT_JAVA,
};

enum perf_load {
    PERF_LOAD_SUSTAINED,
    PERF_LOAD_REJECTIONS,
    PERF_LOAD_DESTINATIONS,
    PERF_LOAD_PUBLICATIONS,
    PERF_LOAD_STOPPED,
};

enum perf_pages {
    PERF_PAGES_AUTOMATIC,
    PERF_PAGES_HUGE,
    PERF_PAGES_ORDINARY,
};

/* The near end sends and measures; the far end checks and answers. */
enum perf_side {
    PERF_NEAR,
    PERF_FAR,
    PERF_SIDES,
};

struct perf_numbers {
    int count;
    int64_t values[PERF_MAX_LIST];
};

struct perf_texts {
    int count;
    const char *values[PERF_MAX_LIST];
};

struct perf_options {
    enum perf_task task;
    enum perf_driver driver;
    enum perf_link link;
    enum perf_pages pages;
    enum perf_client client;
    enum perf_load load;
    struct perf_numbers lengths;
    struct perf_numbers rates; /* 0 is a closed loop */
    struct perf_numbers cpus;  /* the two ends, then their deployed drivers */
    int64_t duration_ns;
    int64_t warm_up_ns;
    int64_t term_length;
    int64_t ring;
    int64_t burst;
    int64_t batch;
    int64_t destinations; /* 0 for plain unicast */
    int64_t paths;        /* 0 without MDS */
    int64_t idle_streams;
    int64_t udp_port;
    int64_t rounds;
    int64_t cache_trip_ns; /* the longest that a comparison accepts, or 0 */
    int64_t patience_ns;   /* the longest wait for anything; 0 until it is settled */
    int64_t vlan;          /* the one that `qualify` tries; 0 for none, and -1 if not given */
    int64_t bottleneck;    /* bits a second on the veth pair, or 0 */
    int64_t line_rate;     /* bits a second, or 0 */
    int64_t max_rate;      /* bytes a second; 0 until it is settled */
    bool is_plain;         /* `classes` with none */
    double loss;
    bool is_qualifying; /* settling makes the task of `qualify` latency, or with --far, echo */
    bool is_far;
    bool is_deployed;
    bool is_crossed; /* deployed, with one thread for both ends and one for both drivers */
    bool kills;      /* `restarts` does, in place of a take-over */
    bool is_interactive;
    bool is_verbose;
    bool prints_json;
    const char *stock;
    const char *jar;
    const char *ramjetd;
    const char *device;
    const char *far_device;
    const char *address;
    const char *peer;
    const char *attach[PERF_SIDES];
    const char *hgrm;
    const char *report;
    struct perf_texts settings[PERF_STOCK + 1]; /* name=value, by driver */
    struct perf_texts scenarios;
};

extern const char *const perf_task_names[];
extern const char *const perf_driver_names[];
extern const char *const perf_link_names[];
extern const char *const perf_client_names[];
extern const char *const perf_load_names[];

void perf_options_init(struct perf_options *options);

/* Reads a task and options, in any order, over what `options` already holds. */
bool perf_options_parse(struct perf_options *options, int count, char *const *words,
                        struct rj_fault *fault);

/* Sets one option by its long name, without dashes. */
bool perf_options_set(struct perf_options *options, const char *name, const char *value,
                      struct rj_fault *fault);

/* Works out what follows from the options, and refuses those that do not go together. */
bool perf_options_settle(struct perf_options *options, struct rj_fault *fault);

/* The part of that which bounds the length of a message. */
bool perf_options_check_lengths(const struct perf_options *options, struct rj_fault *fault);

void perf_options_print_help(const struct perf_options *options, FILE *file);

/* Whether -D gives the port a VLAN. */
bool perf_is_always_tagged(const struct perf_options *options);

/* Whether this invocation runs that end. */
bool perf_runs_side(const struct perf_options *options, enum perf_side side);

/* Whether that end has a driver, or for the floor a port, inside its own process. */
bool perf_embeds_driver(const struct perf_options *options, enum perf_side side);

/* Whether a polling thread runs in this place, an index into `cpus`; and whether it has to take
 * turns on its CPU with another. */
bool perf_is_occupied(const struct perf_options *options, int place);
bool perf_shares_cpu(const struct perf_options *options, int place);
