/* The driver's side of `ramjet capture`: it makes capture.dat for a reader that asks, and taps the
 * net until that reader has gone. shm/capture.h has the protocol. */
#pragma once

#include "dpdk_driver/directory/directory.h"
#include "dpdk_driver/kernel/kernel.h"
#include "dpdk_driver/net/tap.h"
#include "dpdk_driver/threads/clock.h"

struct rj_capture;

/* All that it points to outlives the capture. */
struct rj_capture_parts {
    const struct rj_clock *clock;
    const struct rj_directory *directory;
    struct rj_logger *logger;
    struct rj_kernel *kernel;  /* or NULL */
    struct rj_net *const *net; /* filled in before the first rj_capture_tend() */
    const struct rj_counter *requests;
};

/* NULL if memory is short. */
struct rj_capture *rj_capture_create(const struct rj_capture_parts *parts);

/* Starts and ends captures, and may block. Call it when `requests` has changed, and within the time
 * that it returns. */
int64_t rj_capture_tend(struct rj_capture *capture);

/* No agent may be running, and the net must still be there. NULL is ignored. */
void rj_capture_destroy(struct rj_capture *capture);
