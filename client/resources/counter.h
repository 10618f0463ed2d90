/* The application's own counters. The handle is the resource. */
#pragma once

#include "client/resources/resource.h"

struct rj_counter_description {
    int32_t type;
    const int64_t *static_id; /* NULL for an ordinary counter */
    const void *key;
    size_t key_length;
    const char *label;
};

/* As rj_resource_new(), once it has checked the lengths. */
struct rj_resource *rj_client_counter_new(struct rj_resources *all,
                                          struct rj_counter_description description,
                                          struct rj_error *error);

/* As rj_client_counters(), but for one counter unless `only_id` is RJ_NO_COUNTER. It takes the lock
 * itself. */
int rj_client_counters_visit(struct rj_link *link, int32_t only_id,
                             rj_client_counter_visitor *visitor, void *context);
