/* The comparisons that `compare` knows. */
#pragma once

#include <stddef.h>

#define PERF_MAX_TRIALS 6
#define PERF_MAX_FORMULAS 24

struct perf_trial {
    const char *name;
    const char *arguments; /* a task and options, which win over the user's */
};

/* Both lists end with NULL. A formula is "trial.field", or two of those around " / " or " - ". */
struct perf_scenario {
    const char *name;
    const char *title;
    struct perf_trial trials[PERF_MAX_TRIALS + 1];
    const char *formulas[PERF_MAX_FORMULAS + 1];
};

extern const struct perf_scenario perf_scenarios[];
extern const size_t perf_scenario_count;
