#include "dpdk_driver/threads/agents.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/eal/eal.h"
#include "dpdk_driver/port/thread.h"

#define START_POLL_NS (50 * RJ_MICROSECOND)
#define WARM_BLOCKS 64
#define WARM_BLOCK_SIZE 65536 /* small enough not to be given a mapping of its own */

/* The conductor uses the heap for commands, and libc makes system calls to grow a thread's heap. So
 * this grows and faults it in ahead of need. The block that it returns lies on top, and keeps libc
 * from giving the rest back. A block that cannot be had is done without. A successor's streams do
 * not wait for this. */
static void *warm_heap(struct rj_runner *runner)
{
    void *blocks[WARM_BLOCKS];
    for (int index = 0; index < WARM_BLOCKS; index++) {
        blocks[index] = rj_allocate_lines(WARM_BLOCK_SIZE);
        if (runner->has_streams) {
            rj_duty_cycle(&runner->duty);
        }
    }
    for (int index = 0; index < WARM_BLOCKS - 1; index++) {
        free(blocks[index]);
    }
    return blocks[WARM_BLOCKS - 1];
}

static void *run(void *argument)
{
    struct rj_runner *runner = argument;
    bool has_joined = rj_eal_join();
    void *heap_top = runner->warms_heap ? warm_heap(runner) : NULL;
    rj_store_relaxed(&runner->duty.last_ns, rj_clock_read(runner->duty.clock).ns);
    rj_store_release(&runner->is_running, true);
    while (!rj_load_relaxed(&runner->is_stopping)) {
        rj_idle_after(&runner->idle, rj_duty_cycle(&runner->duty));
    }
    if (has_joined) {
        rj_eal_leave();
    }
    free(heap_top);
    return NULL;
}

bool rj_agents_start(struct rj_agents *agents, const struct rj_agents_parts *parts,
                     struct rj_fault *fault)
{
    const struct rj_placement *placement = parts->placement;
    for (int32_t index = 0; index < placement->thread_count; index++) {
        const struct rj_thread_plan *plan = &placement->threads[index];
        struct rj_runner *runner = &agents->runners[agents->count++];
        rj_duty_init(&runner->duty, plan->agents, parts->core, parts->clock, parts->settings,
                     parts->statistics);
        runner->idle = (struct rj_idle){
            .kind = plan->idle.kind,
            .steps = plan->idle.steps,
            .descriptor = runner->duty.receiver != NULL ? parts->receive_descriptor : -1,
        };
        if (runner->duty.conductor != NULL) {
            runner->duty.timer = parts->conductor_timer;
        }
        runner->warms_heap = runner->duty.conductor != NULL && plan->cpu != RJ_NO_CPU;
        runner->has_streams = parts->has_streams;
        cpu_set_t cpus = plan->cpu != RJ_NO_CPU ? rj_one_cpu(plan->cpu) : placement->spare_cpus;
        if (plan->name != NULL &&
            !rj_thread_start(&runner->thread, plan->name, &cpus, run, runner, fault)) {
            return false;
        }
    }
    for (int32_t index = 0; index < agents->count; index++) {
        const struct rj_runner *runner = &agents->runners[index];
        while (runner->thread.is_started && !rj_load_acquire(&runner->is_running)) {
            rj_sleep(START_POLL_NS);
        }
    }
    return true;
}

void rj_agents_stop(struct rj_agents *agents)
{
    for (int32_t index = 0; index < agents->count; index++) {
        rj_store_relaxed(&agents->runners[index].is_stopping, true);
    }
    for (int32_t index = 0; index < agents->count; index++) {
        rj_thread_join(&agents->runners[index].thread);
    }
}

int64_t rj_agents_last_cycle_ns(const struct rj_agents *agents)
{
    int64_t earliest_ns = RJ_NEVER;
    for (int32_t index = 0; index < agents->count; index++) {
        earliest_ns = rj_min(earliest_ns, rj_load_relaxed(&agents->runners[index].duty.last_ns));
    }
    return earliest_ns;
}
