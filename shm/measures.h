/* measures.dat: the figures that Aeron has no counter for. They are the histograms of duty cycles
 * and of repairs, a row for each leg of a multi-destination subscription, and a row for each
 * receiver of an MDC or multicast publication.
 *
 * Each driver makes a new file when it starts, and takes nothing from an earlier one. Every part
 * has one writer. Readers take no lock, and the driver cannot tell that they are there.
 * A reader ignores a file of another version. */
#pragma once

#include "shm/address.h"

#define RJ_MEASURES_FILE "measures.dat"
#define RJ_MEASURES_VERSION 1
#define RJ_MEASURED_THREADS 3
#define RJ_MEASURES_KERNEL UINT8_MAX /* in place of a port's number */

/* counts[n] is of the times from 2^n ns up to twice that. */
struct rj_time_histogram {
    _Alignas(2 * RJ_CACHE_LINE) int64_t sum_ns;
    /* For duty cycles, the agents that this thread runs: 1 receiver, 2 sender, 4 conductor. */
    int64_t agents;
    int64_t counts[64];
};

enum rj_leg_state {
    RJ_LEG_FLOWING,
    RJ_LEG_SILENT,  /* it brings nothing, while another leg does */
    RJ_LEG_STALLED, /* it brings nothing new, while another leg moves on */
};

/* One image, as one destination of its subscription delivers it. A destination that delivers no
 * image at all has a row too, without a stream. */
struct rj_leg_figures {
    int64_t bytes;       /* of data, whether or not another leg had brought them */
    int64_t first_bytes; /* those that no leg had brought */
    int64_t gaps;
    int64_t gap_bytes;
    int64_t lag_bytes; /* behind the leg that is furthest on */
    int64_t lag_ns;    /* how long after the first copy this leg's came; -1 before any sample */
    uint32_t id;       /* of the destination, among those of the driver */
    struct rj_shared_address source;
};

/* One publication, as one receiver answers it. A manual destination that answers for no
 * publication has a row too, without a stream. */
struct rj_destination_figures {
    int64_t naks;
    int64_t repairs; /* NAKs that started a repair */
    int64_t repair_bytes;
    int64_t position;  /* in its last status message, or -1 */
    int64_t lag_bytes; /* behind the sender when that came */
};

struct rj_measure {
    /* What the rows of one channel have in common; 0 in an unused row. For a destination without a
     * stream, it is the registration id of the channel's counter of destinations. */
    int64_t channel_id;
    int64_t stream;         /* the registration id of the image or publication, or 0 */
    int64_t heard_epoch_ms; /* 0 for never */
    uint8_t port;
    uint8_t leg_state;                /* an enum rj_leg_state */
    uint16_t vlan;                    /* of a leg, or 0 */
    struct rj_shared_address address; /* a leg's own, or the remote receiver's */
    union {
        struct rj_leg_figures leg;
        struct rj_destination_figures destination;
    };
};

struct rj_measure_row {
    uint64_t writes; /* odd during one */
    union {
        struct rj_measure measure;
        uint64_t words[15];
    };
};
RJ_ASSERT_SIZE(rj_measure_row, 128);

struct rj_measure_table {
    _Alignas(2 * RJ_CACHE_LINE) int32_t first; /* its place among the file's rows */
    int32_t capacity;
    int32_t extent;   /* no row from here on has been used */
    int64_t refusals; /* times that something went unmeasured for want of a row */
};

struct rj_measures {
    int32_t version; /* released last */
    struct rj_measure_table legs;
    struct rj_measure_table destinations;
    struct rj_time_histogram repairs;
    struct rj_time_histogram cycles[RJ_MEASURED_THREADS];
    struct rj_measure_row rows[];
};
RJ_ASSERT_OFFSET(rj_measures, repairs, 384);
RJ_ASSERT_OFFSET(rj_measures, rows, 2944);

int64_t rj_measures_length(int32_t legs, int32_t destinations);

/* `memory` is zeroed, of that length, and aligned as the structure is. */
struct rj_measures *rj_measures_format(void *memory, int32_t legs, int32_t destinations);

/* For a reader: NULL unless these bytes are a formatted file of this version. */
const struct rj_measures *rj_measures_attach(const void *memory, int64_t length);

/* For a reader: sets `rows` to those of a table that have ever been used, and returns their number.
 * They lie within the file's `length`, whatever it holds. */
int32_t rj_measures_rows(const struct rj_measures *measures, int64_t length,
                         const struct rj_measure_table *table, const struct rj_measure_row **rows);

/* False if the row is unused, or its writer has stopped half way. */
bool rj_measure_read(const struct rj_measure_row *row, struct rj_measure *measure);

/* A writer's private handle on its table, since anybody can change what the file says. */
struct rj_measure_writer {
    struct rj_measure_table *table;
    struct rj_measure_row *rows;
    int32_t capacity;
    int32_t extent;
};

/* `table` is one of the two in `measures`, which nobody else has mapped yet. */
struct rj_measure_writer rj_measure_writer_of(struct rj_measures *measures,
                                              struct rj_measure_table *table);

/* `index` is below the capacity. A zeroed `measure` makes the row unused. */
void rj_measure_write(struct rj_measure_writer *writer, int32_t index,
                      const struct rj_measure *measure);
void rj_measure_refuse(const struct rj_measure_writer *writer);

/* For its one writer. `ns` is not negative. */
static inline void rj_time_histogram_add(struct rj_time_histogram *histogram, int64_t ns)
{
    int64_t *count = &histogram->counts[63 ^ __builtin_clzll((uint64_t)ns | 1)];
    rj_store_relaxed(count, (int64_t)((uint64_t)rj_load_relaxed(count) + 1));
    rj_store_relaxed(&histogram->sum_ns,
                     (int64_t)((uint64_t)rj_load_relaxed(&histogram->sum_ns) + (uint64_t)ns));
}
