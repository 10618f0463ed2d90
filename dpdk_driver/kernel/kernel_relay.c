#include "dpdk_driver/kernel/kernel_relay.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <rte_mbuf.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/eal/eal.h"
#include "dpdk_driver/port/system.h"
#include "dpdk_driver/port/thread.h"

#define BURST 32
#define QUEUE_SIZE 255
/* A nap is this fraction of the time since the last packet, within these bounds. */
#define NAP_DIVISOR 64
#define SHORTEST_NAP_NS (10 * RJ_MICROSECOND)
#define LONGEST_NAP_NS RJ_MILLISECOND

struct outgoing {
    struct rj_queue *queue;
    _Alignas(RJ_CACHE_LINE) struct rte_mbuf
        *held[BURST]; /* taken from the queue, and not yet by the inner port */
    uint16_t held_count;
};

struct rj_relay {
    struct rj_port port;
    struct rj_port *inner;
    struct rj_queue *incoming;
    struct outgoing outgoing[RJ_PORT_MOST_QUEUES];
    pthread_mutex_t sending; /* between the relay's thread and rj_relay_flush() */
    int readable;
    int wake;
    bool is_active;
    bool must_stop;

    struct rj_thread thread;
};

static uint16_t receive(struct rj_port *port, struct rte_mbuf **packets, uint16_t most)
{
    struct rj_relay *relay = (struct rj_relay *)port;
    uint16_t count = 0;
    while (count < most && rj_queue_pop(relay->incoming, &packets[count])) {
        count++;
    }
    return count;
}

static uint16_t transmit(struct rj_port *port, uint16_t queue, struct rte_mbuf **packets,
                         uint16_t count)
{
    struct rj_relay *relay = (struct rj_relay *)port;
    uint16_t taken = 0;
    while (taken < count && rj_queue_push(relay->outgoing[queue].queue, &packets[taken])) {
        taken++;
    }
    return taken;
}

/* One burst from each queue. Returns the number of packets that were waiting; `sent` moved. */
static int pass_out(struct rj_relay *relay, int *sent)
{
    int waiting = 0;
    pthread_mutex_lock(&relay->sending);
    for (int queue = 0; queue < RJ_PORT_MOST_QUEUES; queue++) {
        struct outgoing *out = &relay->outgoing[queue];
        while (out->held_count < BURST && rj_queue_pop(out->queue, &out->held[out->held_count])) {
            out->held_count++;
        }
        waiting += out->held_count;
        uint16_t taken = relay->inner->operations->transmit(relay->inner, (uint16_t)queue,
                                                            out->held, out->held_count);
        out->held_count -= taken;
        memmove(out->held, out->held + taken, out->held_count * sizeof(struct rte_mbuf *));
        *sent += taken;
    }
    pthread_mutex_unlock(&relay->sending);
    return waiting;
}

static bool has_room(const struct rj_relay *relay)
{
    return rj_queue_count(relay->incoming) + BURST <= QUEUE_SIZE;
}

static int pass_in(struct rj_relay *relay)
{
    struct rte_mbuf *packets[BURST];
    uint16_t count = relay->inner->operations->receive(relay->inner, packets, BURST);
    for (uint16_t index = 0; index < count; index++) {
        rj_queue_push(relay->incoming, &packets[index]);
    }
    return count;
}

/* True if there is something to receive. */
static bool nap(struct rj_relay *relay, int64_t duration_ns, bool may_receive)
{
    struct pollfd waits[] = {{relay->wake, POLLIN}, {may_receive ? relay->readable : -1, POLLIN}};
    struct timespec timeout = {.tv_nsec = duration_ns};
    bool is_timed = duration_ns == 0 || rj_load_acquire(&relay->is_active) || !may_receive;
    ppoll(waits, RJ_COUNT_OF(waits), is_timed ? &timeout : NULL, NULL);
    if (waits[0].revents != 0) {
        eventfd_t count;
        eventfd_read(relay->wake, &count);
    }
    return waits[1].revents != 0;
}

static void *run(void *argument)
{
    struct rj_relay *relay = argument;
    bool has_joined = rj_eal_join();
    prctl(PR_SET_TIMERSLACK, 1000UL);
    int64_t last_busy_ns = 0;
    bool is_readable = false;
    while (!rj_load_acquire(&relay->must_stop)) {
        int moved = is_readable ? pass_in(relay) : 0;
        bool is_starved = is_readable && moved == 0; /* of mbufs */
        int waiting = pass_out(relay, &moved);
        int64_t now_ns = rj_port_monotonic_ns();
        if (moved > 0 || waiting > 0) {
            last_busy_ns = now_ns;
        }
        int64_t nap_ns =
            rj_min(rj_max((now_ns - last_busy_ns) / NAP_DIVISOR, SHORTEST_NAP_NS), LONGEST_NAP_NS);
        is_readable = nap(relay, moved > 0 ? 0 : nap_ns, has_room(relay) && !is_starved);
    }
    if (has_joined) {
        rj_eal_leave();
    }
    return NULL;
}

static bool set_up(struct rj_relay *relay, struct rj_fault *fault)
{
    relay->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (relay->wake < 0) {
        return rj_fail_os(fault, errno, "cannot make an eventfd");
    }
    relay->incoming = rj_queue_create(sizeof(struct rte_mbuf *), QUEUE_SIZE, RJ_ONE_WRITER);
    bool has_queues = relay->incoming != NULL;
    for (int queue = 0; has_queues && queue < RJ_PORT_MOST_QUEUES; queue++) {
        relay->outgoing[queue].queue =
            rj_queue_create(sizeof(struct rte_mbuf *), QUEUE_SIZE, RJ_ONE_WRITER);
        has_queues = relay->outgoing[queue].queue != NULL;
    }
    return has_queues || rj_fail_memory(fault);
}

struct rj_relay *rj_relay_create(struct rj_port *inner, int readable, const cpu_set_t *cpus,
                                 struct rj_fault *fault)
{
    static const struct rj_port_operations operations = {receive, transmit};
    struct rj_relay *relay = rj_allocate_lines(sizeof(*relay));
    if (relay == NULL) {
        rj_fail_memory(fault);
        return NULL;
    }
    relay->port = *inner;
    relay->port.operations = &operations;
    relay->inner = inner;
    relay->readable = readable;
    pthread_mutex_init(&relay->sending, NULL);
    if (!set_up(relay, fault) ||
        !rj_thread_start(&relay->thread, "rj-sockets", cpus, run, relay, fault)) {
        rj_relay_destroy(relay);
        return NULL;
    }
    return relay;
}

void rj_relay_destroy(struct rj_relay *relay)
{
    if (relay == NULL) {
        return;
    }
    if (relay->thread.is_started) {
        rj_store_release(&relay->must_stop, true);
        eventfd_write(relay->wake, 1);
        rj_thread_join(&relay->thread);
        rj_relay_flush(relay);
    }
    /* The mbufs that are left go with their pool. */
    for (int queue = 0; queue < RJ_PORT_MOST_QUEUES; queue++) {
        rj_queue_destroy(relay->outgoing[queue].queue);
    }
    rj_queue_destroy(relay->incoming);
    pthread_mutex_destroy(&relay->sending);
    rj_port_close_descriptor(&relay->wake);
    free(relay);
}

struct rj_port *rj_relay_port(struct rj_relay *relay)
{
    return &relay->port;
}

void rj_relay_set_active(struct rj_relay *relay, bool is_active)
{
    rj_store_release(&relay->is_active, is_active);
    eventfd_write(relay->wake, 1);
}

void rj_relay_flush(struct rj_relay *relay)
{
    int sent = 0;
    for (int bursts = 0; bursts <= QUEUE_SIZE / BURST + 1 && pass_out(relay, &sent) > 0; bursts++) {
    }
}
