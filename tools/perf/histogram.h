/* Times in nanoseconds: exact below 512, and within 0.4% from there to 18 minutes.
 *
 * It is plain data, empty when zeroed. Another process may read it while it fills, and then sees
 * figures that are a few samples out. */
#pragma once

#include <stdio.h>

#include "shm/atomic.h"

#define PERF_PRECISION_BITS 8
#define PERF_RANGE_BITS 40
#define PERF_BUCKETS ((PERF_RANGE_BITS - PERF_PRECISION_BITS + 1) << PERF_PRECISION_BITS)

struct perf_histogram {
    int64_t count;
    int64_t sum;
    int64_t maximum;
    int64_t buckets[PERF_BUCKETS];
};

/* Each doubling of the time has 256 buckets: the top nine bits choose among them. */
static inline void perf_histogram_record(struct perf_histogram *histogram, int64_t ns)
{
    ns = rj_min(rj_max(ns, 0), (INT64_C(1) << PERF_RANGE_BITS) - 1);
    int top_bit = 63 - __builtin_clzll((uint64_t)ns | 1U << PERF_PRECISION_BITS);
    int shift = top_bit - PERF_PRECISION_BITS;
    histogram->buckets[(shift << PERF_PRECISION_BITS) + (ns >> shift)]++;
    histogram->count++;
    histogram->sum += ns;
    histogram->maximum = rj_max(histogram->maximum, ns);
}

/* The time that `percent` of the samples did not exceed, rounded up. 0 if there are none. */
int64_t perf_histogram_percentile(const struct perf_histogram *histogram, double percent);

/* Writes the text that HdrHistogram's plotter reads, in microseconds. */
void perf_histogram_write_hgrm(const struct perf_histogram *histogram, FILE *file);
