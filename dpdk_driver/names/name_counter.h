/* The counters of the resolvers, which last as long as the driver. Private to this folder. */
#pragma once

#include "shm/counter_store.h"
#include "shm/fault.h"

bool rj_name_counters_have_room(struct rj_counter_store *store, int32_t count,
                                struct rj_fault *fault);

/* With no label yet. The room has been checked. */
struct rj_counter *rj_name_counter_allocate(struct rj_counter_store *store, int32_t type,
                                            const void *key, int32_t key_length);

/* Replaces the label. */
void rj_name_counter_label(const struct rj_counters *counters, const struct rj_counter *counter,
                           const char *format, ...) RJ_PRINTF(3);
