/* The logs that a client has mapped, each once however many publications and images use it. */
#pragma once

#include "client/link/link.h"
#include "shm/log.h"
#include "shm/table.h"

struct rj_client_log {
    struct rj_log log;
    struct rj_link_file *file; /* NULL once rj_link_sweep() has unmapped it */
    int64_t generation;        /* of its connection */
    int32_t references;
    int64_t id;       /* a publication's original registration id, or an image's id */
    int64_t image_id; /* the same, unless the application may know that id from an earlier driver */
};

struct rj_client_logs {
    struct rj_link *link;
    struct rj_table *by_id; /* by generation, and by either id */
};

/* Returns a reference, or NULL. Mapping a log takes long, so it LETS GO OF THE LOCK meanwhile, and
 * fails if the connection has ended by then. One thread at a time. */
struct rj_client_log *rj_client_log_open(struct rj_client_logs *logs, int64_t id,
                                         struct rj_text path, struct rj_error *error);

/* NULL is ignored. */
void rj_client_log_release(struct rj_client_logs *logs, struct rj_client_log *log);

/* The log of this connection that has either id, or NULL. It takes no reference. */
struct rj_client_log *rj_client_log_find(const struct rj_client_logs *logs, int64_t id);
