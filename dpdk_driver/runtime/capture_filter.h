/* A capture's filter: classic BPF from the reader, for rte_bpf to run on the polling threads.
 *
 * The program comes through shared memory, so it is untrusted. rte_bpf_load() refuses loops, but
 * lets through loads whose offset wraps round and reads of stack that was never written, and takes
 * time for every path through the program. So those are checked here first. */
#pragma once

#include "shm/capture.h"

struct rte_bpf;

/* Needs EAL, and may take some milliseconds. `program` is a private copy. NULL if it is unsafe, too
 * intricate, or memory is short. Run it on an mbuf with rte_bpf_exec(), and release it with
 * rte_bpf_destroy(). */
struct rte_bpf *rj_capture_filter_load(struct rj_capture_instruction *program, uint32_t count);
