#include "dpdk_driver/port/guard.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dpdk_driver/port/thread.h"

static void fence_every_thread(void)
{
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0 ||
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) {
        /* A sandbox may forbid the call. No processor holds a store back for this long. */
        rj_sleep(10 * RJ_MILLISECOND);
    }
}

void rj_port_guard_shut(struct rj_port_guard *guard)
{
    if (!__atomic_exchange_n(&guard->is_open, false, __ATOMIC_SEQ_CST)) {
        return;
    }
    fence_every_thread();
    for (int user = 0; user < RJ_PORT_GUARD_USERS; user++) {
        while (rj_load_acquire(&guard->users[user].is_inside)) {
            rj_sleep(20 * RJ_MICROSECOND);
        }
    }
}
