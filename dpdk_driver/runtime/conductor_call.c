#include "dpdk_driver/runtime/conductor_call.h"

#include "dpdk_driver/port/thread.h"
#include "dpdk_driver/threads/clock.h"

#define PATIENCE_NS (5 * RJ_SECOND)
#define POLL_NS (200 * RJ_MICROSECOND)

enum state {
    IDLE,
    ASKED,
    RUNNING,
};

/* Either side may take a call that has been asked for: to run it, or to withdraw it. */
static bool take(struct rj_conductor_call *call, enum state next)
{
    return __atomic_compare_exchange_n(&call->state, &(int){ASKED}, (int)next, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

bool rj_conductor_call_make(struct rj_conductor_call *call, void (*function)(void *context),
                            void *context)
{
    int64_t deadline_ns = rj_system_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    call->function = function;
    call->context = context;
    rj_store_release(&call->state, ASKED); /* pairs with take() */
    while (rj_load_acquire(&call->state) != IDLE) {
        if (rj_system_ns(CLOCK_MONOTONIC) > deadline_ns && take(call, IDLE)) {
            return false;
        }
        rj_sleep(POLL_NS);
    }
    return true;
}

void rj_conductor_call_poll(struct rj_conductor_call *call)
{
    if (rj_unlikely(rj_load_relaxed(&call->state) == ASKED) && take(call, RUNNING)) {
        call->function(call->context);
        rj_store_release(&call->state, IDLE); /* pairs with the caller's wait */
    }
}
