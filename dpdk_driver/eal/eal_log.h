/* Takes the logs of DPDK, libbpf and libxdp away from stderr. */
#pragma once

#include "dpdk_driver/base/journal.h"

/* One line of DPDK's or libbpf's log, without its newline. It may be called on any thread, even a
 * polling one, though never on two at once. It must not call DPDK. */
typedef void rj_eal_logger(void *context, enum rj_severity severity, const char *line);

void rj_eal_log_set(rj_eal_logger *log, void *context);

/* Log lines go to the latest rj_eal_start()'s logger. Call this before its context is freed. */
void rj_eal_forget_logger(void *log_context);

/* Before rte_eal_init(). `is_verbose` raises DPDK's chatter from trace to info. */
void rj_eal_log_capture(bool is_verbose);

/* While it starts, EAL complains of much that does not matter, such as page sizes that the host
 * lacks. Until this is called again, errors count as `severity`, and other lines as less. */
void rj_eal_log_limit(enum rj_severity severity);

/* After rte_eal_init(), which loads these libraries. */
void rj_eal_log_capture_bpf(void);

/* The errors that DPDK logs after a call to forget are what explain adds to a fault. */
void rj_eal_log_forget(void);
void rj_eal_log_explain(struct rj_fault *fault);
