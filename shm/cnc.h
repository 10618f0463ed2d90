/* cnc.dat, the file through which a driver and its clients talk.
 *
 *   header | command ring | event broadcast | counter metadata | counter values | error log |
 *   client table | event rings
 *
 * The last two are Ramjet's, and the rest is Aeron's layout: stock clients never
 * look past the error log, and a stock driver's file has none. Nothing here does I/O; the caller
 * maps the file.
 */
#pragma once

#include "shm/broadcast.h"
#include "shm/client_table.h"
#include "shm/command_ring.h"
#include "shm/counters.h"
#include "shm/error_log.h"
#include "shm/fault.h"

#define RJ_CNC_FILE "cnc.dat"
#define RJ_SEMVER(major, minor, patch) ((major)*65536 + (minor)*256 + (patch))
#define RJ_CNC_VERSION RJ_SEMVER(0, 2, 0)

/* The Aeron release whose client protocol the driver speaks. */
#define RJ_AERON_VERSION RJ_SEMVER(1, 49, 3)
#define RJ_AERON_VERSION_TEXT "1.49.3"

struct rj_cnc_header {
    int32_t version;             /* 0 until the file is ready; released last */
    int32_t command_ring_length; /* with its trailer */
    int32_t broadcast_length;    /* with its trailer */
    int32_t counter_metadata_length;
    int32_t counter_values_length;
    int32_t error_log_length;
    int64_t client_liveness_ns;
    int64_t start_epoch_ms;
    int64_t pid;
    int32_t page_size; /* 0 in drivers before 1.48 */
    uint8_t unused[76];
};
RJ_ASSERT_OFFSET(rj_cnc_header, client_liveness_ns, 24);
RJ_ASSERT_OFFSET(rj_cnc_header, page_size, 48);
RJ_ASSERT_SIZE(rj_cnc_header, 128);

/* One process's checked view of the file. Lengths are private copies. */
struct rj_cnc {
    struct rj_cnc_header *header;
    struct rj_command_ring commands;
    struct rj_broadcast events;
    struct rj_counters counters;
    struct rj_error_log errors;
    struct rj_client_table *client_table; /* NULL under a stock driver */
    int32_t event_ring_count;
};

/* What a driver chooses. The capacities are powers of two, without trailers. */
struct rj_cnc_plan {
    int64_t command_capacity;
    int64_t event_capacity;
    int64_t counter_values_length;
    int64_t error_log_length;
    int64_t client_liveness_ns;
    int32_t event_ring_count;
};

/* The length of the file, a multiple of `page_size`. Clients cannot map more than INT32_MAX. */
int64_t rj_cnc_length(const struct rj_cnc_plan *plan, int64_t page_size);

/* Lays out zeroed memory of rj_cnc_length() bytes. Clients keep off until rj_cnc_publish(). */
void rj_cnc_format(struct rj_cnc *cnc, void *memory, const struct rj_cnc_plan *plan,
                   int64_t page_size, int64_t pid, int64_t epoch_ms);

/* Stores the first heartbeat, then the version. The system counters must exist by now. */
void rj_cnc_publish(const struct rj_cnc *cnc, int64_t epoch_ms);

/* The event ring of a slot below `event_ring_count`. */
struct rj_broadcast rj_cnc_event_ring(const struct rj_cnc *cnc, int32_t slot);

enum rj_cnc_state {
    RJ_CNC_READY,
    RJ_CNC_NOT_READY, /* too short, or no version yet: a driver is starting, or died while it did */
    RJ_CNC_INCOMPATIBLE, /* another major version */
    RJ_CNC_CORRUPT,      /* section lengths that no driver writes */
};

/* Checks a mapped file and, if it is READY, fills in `cnc`. Otherwise `fault` says why. It only
 * reads, and says nothing of whether the driver lives. */
enum rj_cnc_state rj_cnc_attach(struct rj_cnc *cnc, void *memory, int64_t length,
                                struct rj_fault *fault);
