/* EAL makes a folder whatever it is told, and leaves its files behind. These remove them. */
#pragma once

#include "shm/fault.h"

/* Before rte_eal_init(). */
void rj_eal_files_prepare(void);

/* Makes a prefix's folder, and keeps other drivers out of it. EAL does that only if it shares its
 * memory. */
bool rj_eal_files_reserve(const char *prefix, struct rj_fault *fault);

/* Undoes that, and touches nothing else. */
void rj_eal_files_release(void);

/* After rte_eal_init(), even if it failed. Removes what was made under `prefix`: at once, or if
 * `are_needed` when the process exits. */
void rj_eal_files_dispose(const char *prefix, bool are_needed);

/* Removes the files of a prefix now and not at the exit, so that another process can have it. */
void rj_eal_files_give_up(void);
