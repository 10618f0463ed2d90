/* What /proc and /sys tell of this host and of a process. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "tools/perf/clock.h"
#include "tools/perf/site.h"

/* Of 2 MiB, and promised to no one. */
int64_t perf_free_huge_pages(void);

/* The hardware and the kernel, as a new object. */
json_t *perf_describe_host(const struct perf_clock *clock);

/* Resident bytes. */
struct perf_memory {
    int64_t other;
    int64_t files; /* cnc.dat and logs, live or pooled */
    int64_t huge_files;
};

struct perf_memory perf_measure_memory(pid_t process, const struct perf_site *site);
