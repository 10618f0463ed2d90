/* Lcore ids for threads that EAL did not start. An id gives a thread an mbuf cache and timers of
 * its own. */
#pragma once

#include <stdbool.h>

/* Gives the calling thread an id; without one it works, but slowly. True if the thread had none and
 * got one: it then calls rj_eal_leave() before it ends. */
bool rj_eal_join(void);
void rj_eal_leave(void);

/* The parts of those two. UINT_MAX stands for no id: it is what is borrowed when none is left, and
 * may be returned or acted as. rj_lcore_act_as() returns the id that the calling thread had. */
unsigned rj_lcore_borrow(void);
void rj_lcore_return(unsigned lcore);
unsigned rj_lcore_act_as(unsigned lcore);
