/* The one reach into EAL's insides: it writes a thread's _lcore_id. The public way,
 * rte_thread_register(), would shut out secondary processes such as dpdk-dumpcap for good. The test
 * a_joined_thread_has_an_mbuf_cache in tests/unit/port/test_eal.c fails when DPDK changes under it.
 */
#include "dpdk_driver/eal/lcore.h"

#include <rte_lcore.h>

#include "shm/invariant.h"

static bool is_lent[RTE_MAX_LCORE];

/* These ids come from the top, and rte_thread_register()'s from the bottom. */
unsigned rj_lcore_borrow(void)
{
    for (unsigned lcore = RTE_MAX_LCORE - 1; lcore > 0; lcore--) {
        /* The acquire pairs with the release in rj_lcore_return(), and hands over the caches. */
        if (rte_eal_lcore_role(lcore) == ROLE_OFF &&
            !__atomic_exchange_n(&is_lent[lcore], true, __ATOMIC_ACQUIRE)) {
            return lcore;
        }
    }
    return LCORE_ID_ANY;
}

void rj_lcore_return(unsigned lcore)
{
    if (lcore != LCORE_ID_ANY) {
        RJ_ASSERT(lcore < RTE_MAX_LCORE && rj_load_relaxed(&is_lent[lcore]));
        rj_store_release(&is_lent[lcore], false);
    }
}

unsigned rj_lcore_act_as(unsigned lcore)
{
    unsigned previous = rte_lcore_id();
    RTE_PER_LCORE(_lcore_id) = lcore;
    return previous;
}

bool rj_eal_join(void)
{
    if (rte_lcore_id() != LCORE_ID_ANY) {
        return false;
    }
    rj_lcore_act_as(rj_lcore_borrow());
    return rte_lcore_id() != LCORE_ID_ANY;
}

void rj_eal_leave(void)
{
    rj_lcore_return(rj_lcore_act_as(LCORE_ID_ANY));
}
