/* Where one end runs, and the settings that its driver gets there. */
#pragma once

#include "tools/perf/options.h"

#define PERF_PATH_SIZE 512
#define PERF_MAX_SETTINGS 80

/* The log pool that `commands` takes its publications from. */
#define PERF_POOL_TERM "1m"
#define PERF_POOL_LOGS 2

struct perf_setting {
    char name[128];
    char value[PERF_PATH_SIZE];
};

struct perf_settings {
    int count;
    struct perf_setting rows[PERF_MAX_SETTINGS];
};

struct perf_site {
    enum perf_side side;
    int network;                         /* its network namespace, or -1 to stay in ours */
    char directory[PERF_PATH_SIZE];      /* of its driver */
    char huge_directory[PERF_PATH_SIZE]; /* on hugetlbfs; empty for ordinary pages */
    char device[PERF_PATH_SIZE];         /* empty for kernel sockets */
    char address[32];                    /* with its prefix length */
    char hosts[PERF_SIDES][16];          /* the addresses of both ends */
    struct perf_settings settings;
};

/* The low-latency settings of the chosen driver, for any host. */
void perf_settings_tune(struct perf_settings *settings, const struct perf_options *options);

/* Fills in site->settings: the tuning, what the site and the task need, then the user's own. */
void perf_site_configure(struct perf_site *site, const struct perf_options *options);

/* Makes the settings this process's only AERON_* and RAMJET_* variables. */
void perf_settings_export(const struct perf_settings *settings);
