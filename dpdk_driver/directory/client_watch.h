/* Finds the clients that have died, by their locks: step 3 in shm/client_table.h. */
#pragma once

#include "shm/cnc.h"
#include "shm/presence.h"

/* Fill in the pointers, and zero the rest. */
struct rj_client_watch {
    const struct rj_cnc *cnc;
    const struct rj_presence *presence;
    int64_t next_scan_ns;
    bool has_clients;  /* at the last scan */
    bool is_urgent;    /* set by the poll, and cleared by the scan */
    int64_t last_head; /* at the last poll */
};

/* If a scan is due, marks the slots of dead clients, with a system call for each client. Returns
 * the time until the next one. */
int64_t rj_client_watch_scan(struct rj_client_watch *watch, int64_t now_ns);

/* Whether a scan is due at once: the command ring is stuck, perhaps on a dead client's claim, or a
 * first client may have come. It only reads memory, and may run on another thread than the scan. */
bool rj_client_watch_poll(struct rj_client_watch *watch);
