/* The private folders of one session, on ordinary and on huge pages. */
#pragma once

#include "tools/perf/site.h"

#define PERF_FOLDER_SIZE (PERF_PATH_SIZE / 2)

struct perf_workspace {
    char path[PERF_FOLDER_SIZE];
    char huge_path[PERF_FOLDER_SIZE]; /* empty if the session runs on ordinary pages */
    bool is_mounted;
};

/* It reserves no huge pages. It uses free ones of 2 MiB if there are enough for the whole session,
 * on a hugetlbfs that the user can write to or, as root, on a mount that no one else sees. */
bool perf_workspace_create(struct perf_workspace *workspace, const struct perf_options *options,
                           struct rj_fault *fault);

/* Harmless on a zeroed one. */
void perf_workspace_remove(struct perf_workspace *workspace);
