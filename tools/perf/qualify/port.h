/* The port of an end of `qualify`. This is the one part of the harness that looks inside its
 * embedded driver. */
#pragma once

#include "tools/perf/measure/end.h"

int64_t perf_port_counter(const struct perf_end *end, enum rj_port_counter counter);

/* Has the device reset soon, as if it had asked for that. */
void perf_reset_port(const struct perf_end *end);
