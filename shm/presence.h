/* Who is alive, by locks that the kernel drops the moment a process dies.
 *
 * The driver directory holds an empty lock file. The driver locks byte 0 and the client in client
 * table slot n locks byte 1 + n. The locks belong to an open file description, so they work across
 * pid namespaces and between threads of one process. The file is never mapped, since a mapping
 * would keep the description open, and a forked child closes its copy at once. */
#pragma once

#include "shm/fault.h"
#include "shm/list.h"

#define RJ_PRESENCE_FILE "ramjet.lock"
#define RJ_PRESENCE_DRIVER 0
#define RJ_PRESENCE_SLOT(index) (1 + (index))

/* Must not move while it is open. */
struct rj_presence {
    int descriptor; /* -1 when closed, and in a forked child */
    struct rj_list link;
};

/* Opens the lock file of `directory` with open(2) `flags` and `mode`, never through a link.
 * fault->os_error is ENOENT if there is none, as in a stock driver's directory. O_RDONLY is enough
 * for rj_presence_is_held(). On failure `presence` is left closed. */
bool rj_presence_open(struct rj_presence *presence, const char *directory, int flags, unsigned mode,
                      struct rj_fault *fault);

/* Drops every lock. Harmless after a failed open, or a second time. */
void rj_presence_close(struct rj_presence *presence);

/* False if somebody else holds the byte. */
bool rj_presence_lock(const struct rj_presence *presence, int32_t byte);
void rj_presence_unlock(const struct rj_presence *presence, int32_t byte);

/* Whether somebody else holds the byte. If the kernel cannot tell, they do: death needs proof. */
bool rj_presence_is_held(const struct rj_presence *presence, int32_t byte);
