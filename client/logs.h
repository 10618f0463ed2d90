/* The logs that a client has mapped, each once however many publications and images use it. */
#pragma once

#include "client/client.h"
#include "shm/codec.h"
#include "shm/log.h"

struct rj_client_log {
    struct rj_list link;
    struct rj_client_entry entry;
    const struct rj_attachment *attachment;
    struct rj_mapping mapping;
    struct rj_log log;
    int32_t references;
    int32_t readers; /* those of the references that are images */
    bool is_retired;
};

/* Returns a reference to the log of a publication's original registration id, or an image id. */
struct rj_client_log *rj_client_log_open(struct rj_client *client, int64_t id, struct rj_text path,
                                         struct rj_error *error);
void rj_client_log_release(struct rj_client *client, struct rj_client_log *log);

/* For when the attachment ends: the next driver will use the same ids for other files. */
void rj_client_logs_forget_ids(struct rj_client *client);

/* Gives back the pages of the ended attachments' files, as far as nobody can be reading messages
 * from them, so that a new driver can have the huge pages. */
void rj_client_logs_retire(struct rj_client *client, int64_t now_ns);
