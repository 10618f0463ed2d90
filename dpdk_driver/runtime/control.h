/* How one ramjetd asks something of the live one: a unix socket in the driver's directory, and one
 * verb for each connection.
 *
 * Clients may be able to write to the directory, so neither end trusts the name. The driver serves
 * only its own user and root, and the caller talks only to the directory's owner or root. The
 * socket keeps the bounds of messages, and each send or receive waits for a limited time. */
#pragma once

#include "dpdk_driver/port/thread.h"

struct rj_control_verb {
    const char *name; /* NULL ends a list */
    /* On the control thread, so it may block. The connection is closed when it returns. */
    void (*serve)(void *context, int connection);
    void *context;
};

/* Starts as all zeros. */
struct rj_control {
    const struct rj_control_verb *verbs;
    int folder;
    int listener;
    uint64_t inode; /* of the socket's file */
    struct rj_thread thread;
};

/* For the holder of `directory`: replaces any socket there, and starts a thread on `cpus` that
 * serves one connection at a time. `verbs` outlives it. A failure leaves nothing to stop. */
bool rj_control_start(struct rj_control *control, const char *directory,
                      const struct rj_control_verb *verbs, const cpu_set_t *cpus,
                      struct rj_fault *fault);

/* Waits for a verb that is being served, and removes the socket unless a successor has replaced it.
 * Harmless if it is not running. */
void rj_control_stop(struct rj_control *control);

/* Returns a connection on which `verb` has been sent, for the caller to close; or -1. With no live
 * driver, or one too old to have the socket, fault->os_error is ENOENT or ECONNREFUSED. A driver
 * that does not know the verb, or may not serve this user, closes the connection. */
int rj_control_ask(const char *directory, const char *verb, int64_t patience_ns,
                   struct rj_fault *fault);
