/* Finds the clients that have died, by their locks: step 3 in shm/client_table.h. */
#pragma once

#include "shm/cnc.h"
#include "shm/presence.h"

/* Fill in the pointers, and zero the rest. */
struct rj_client_watch {
    const struct rj_cnc *cnc;
    const struct rj_presence *presence;
    int64_t last_head;
    int64_t next_scan_ns;
};

/* Call it every millisecond or so. It looks at the slots now and then, and at once while the
 * command ring is stuck, perhaps on a dead client's claim. Returns how many it marked. */
int rj_client_watch_work(struct rj_client_watch *watch, int64_t now_ns);
