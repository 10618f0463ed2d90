/* EAL makes a folder whatever it is told, and leaves its files behind. These remove them. Private
 * to the ports. */
#pragma once

#include <stdbool.h>

/* Before rte_eal_init(). */
void rj_eal_files_prepare(void);

/* After it, even if it failed. Removes what was made under `prefix`: at once, or if `are_needed`
 * when the process exits. */
void rj_eal_files_dispose(const char *prefix, bool are_needed);
