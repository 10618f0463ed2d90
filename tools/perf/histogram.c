#include "tools/perf/histogram.h"

#include <inttypes.h>
#include <math.h>

#define LINES_PER_HALVING 5

struct level {
    int64_t ns;
    int64_t samples; /* at or below it */
};

static int64_t highest_in(int bucket)
{
    int shift = (int)rj_max((bucket >> PERF_PRECISION_BITS) - 1, 0);
    int64_t top_bits = bucket - (shift << PERF_PRECISION_BITS);
    return ((top_bits + 1) << shift) - 1;
}

static struct level find_level(const struct perf_histogram *histogram, double percent)
{
    /* The small margin keeps 99.9% of 1000 from rounding up to 1000. */
    int64_t rank = rj_max((int64_t)ceil((double)histogram->count * percent / 100 - 1e-6), 1);
    int64_t samples = 0;
    for (int bucket = 0; bucket < PERF_BUCKETS; bucket++) {
        samples += histogram->buckets[bucket];
        if (samples >= rank) {
            return (struct level){rj_min(highest_in(bucket), histogram->maximum), samples};
        }
    }
    return (struct level){histogram->maximum, histogram->count};
}

int64_t perf_histogram_percentile(const struct perf_histogram *histogram, double percent)
{
    return find_level(histogram, percent).ns;
}

static double deviation(const struct perf_histogram *histogram, double mean)
{
    double squares = 0;
    for (int bucket = 0; bucket < PERF_BUCKETS; bucket++) {
        double distance = (double)rj_min(highest_in(bucket), histogram->maximum) - mean;
        squares += distance * distance * (double)histogram->buckets[bucket];
    }
    return sqrt(squares / (double)rj_max(histogram->count, 1));
}

void perf_histogram_write_hgrm(const struct perf_histogram *histogram, FILE *file)
{
    fprintf(file, "%12s %14s %10s %14s\n\n", "Value", "Percentile", "TotalCount",
            "1/(1-Percentile)");
    for (int line = 0;; line++) {
        double above = exp2(-(double)line / LINES_PER_HALVING);
        struct level level = find_level(histogram, 100 * (1 - above));
        if (level.samples >= histogram->count) {
            break;
        }
        fprintf(file, "%12.3f %2.12f %10" PRId64 " %14.2f\n", (double)level.ns / 1000, 1 - above,
                level.samples, 1 / above);
    }
    double maximum = (double)histogram->maximum / 1000;
    double mean = (double)histogram->sum / (double)rj_max(histogram->count, 1);
    fprintf(file, "%12.3f %2.12f %10" PRId64 "\n", maximum, 1.0, histogram->count);
    fprintf(file, "#[Mean    = %12.3f, StdDeviation   = %12.3f]\n", mean / 1000,
            deviation(histogram, mean) / 1000);
    fprintf(file, "#[Max     = %12.3f, Total count    = %12" PRId64 "]\n", maximum,
            histogram->count);
    fprintf(file, "#[Buckets = %12d, SubBuckets     = %12d]\n",
            PERF_RANGE_BITS - PERF_PRECISION_BITS, 2 << PERF_PRECISION_BITS);
}
