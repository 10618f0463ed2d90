/* A driver's directory, opened without attaching as a client. The driver may be Ramjet or stock,
 * alive or not, and does not know that it is being read. */
#pragma once

#include <jansson.h>

#include "shm/cnc.h"
#include "shm/mapping.h"
#include "shm/system_counters.h"

struct rj_source {
    const char *directory;
    struct rj_mapping mapping;
    struct rj_cnc cnc;
};

/* Close it soon: a mapping keeps a dead driver's huge pages. */
bool rj_source_open(struct rj_source *source, const char *directory, enum rj_mapping_access access,
                    struct rj_fault *fault);
void rj_source_close(struct rj_source *source);

/* Maps another file of the directory. */
bool rj_source_map(const struct rj_source *source, const char *name, enum rj_mapping_access access,
                   struct rj_mapping *mapping, struct rj_fault *fault);

/* A counter that tools write to, of a live Ramjet driver, or NULL. `otherwise` is the advice for a
 * stock driver. */
struct rj_counter *rj_source_switch(const struct rj_source *source, enum rj_driver_counter which,
                                    const char *otherwise, struct rj_fault *fault);

/* "running", "stalled", "dead" or "stopped". A `stall_ns` of 0 suits the kind of driver. */
const char *rj_source_state(const struct rj_source *source, int64_t stall_ns,
                            int64_t *heartbeat_age_ns);

/* Arrays with an object for each distinct error, and for each stream that has had a gap. The
 * second is NULL if the loss report cannot be read. */
json_t *rj_source_errors(const struct rj_source *source);
json_t *rj_source_losses(const struct rj_source *source, struct rj_fault *fault);

/* A private copy of one counter. */
struct rj_reading {
    struct rj_counter counter;
    struct rj_counter_metadata metadata;
    char label[RJ_COUNTER_LABEL_SIZE + 1];
};

/* Copies the first counter after *id, which starts at RJ_NO_COUNTER. False at the end. */
bool rj_source_next(const struct rj_source *source, int32_t *id, struct rj_reading *reading);
