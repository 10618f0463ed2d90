/* An agent's duty cycle: ports, inboxes and timers, and then the flush. */
#include "dpdk_driver/net/arp_queue.h"
#include "dpdk_driver/net/input.h"
#include "dpdk_driver/net/neighbours.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/net/reassembly.h"
#include "dpdk_driver/net/tx_queue.h"

#define TICK_NS RJ_MILLISECOND
/* So few mbufs wait for the next duty cycle, by when the application has had their messages and any
 * answer has left. More could leave the sender of a small pool with none. */
#define MOST_FREED_LATE 2

/* Declares `bit`, and runs it over the numbers of the bits that are set in `mask` now. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `bit` makes a declaration. */
#define EACH_BIT(bit, mask)                                                    \
    for (unsigned bit, bit##_rest = (mask);                                    \
         bit##_rest != 0 && (bit = (unsigned)__builtin_ctz(bit##_rest), true); \
         bit##_rest &= bit##_rest - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

void rj_net_warn_of_limit(struct rj_net_agent *agent, const char *things, const char *setting)
{
    if (rj_net_may_warn(agent, RJ_NET_WARNING_LIMIT)) {
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "further %s are being turned away; look for a flood, or raise %s", things,
                         setting);
    }
}

static int room_for_datagrams(const struct rj_net_agent *agent)
{
    return (int)rj_min(RJ_NET_MOST_DATAGRAMS - agent->datagram_count, RJ_NET_BURST);
}

static void open_message(struct rj_net_agent *agent, const struct rj_net_message *message)
{
    const struct rj_path *path = &agent->paths[message->path];
    switch (message->kind) {
    case RJ_NET_MESSAGE_DATAGRAM:
        *rj_net_next_datagram(agent) = message->datagram;
        rj_net_keep_datagram(agent, message->packet);
        break;
    case RJ_NET_MESSAGE_TRANSMIT:
        /* Leaving it in the inbox would let one port hold up the others. */
        rj_tx_queue_add_or_drop(agent, &agent->tx_queues[path->id], message->packet);
        break;
    case RJ_NET_MESSAGE_TURN_ROUND:
        rj_input_local(agent, path, message->packet);
        break;
    }
}

static __attribute__((noinline)) void read_inboxes(struct rj_net_agent *agent)
{
    EACH_BIT (from, agent->watched_inboxes) {
        struct rj_net_message message;
        for (int room = room_for_datagrams(agent); room > 0; room--) {
            if (!rj_queue_pop(agent->inboxes[from], &message)) {
                agent->watched_inboxes &= (uint8_t)(~(1U << from) | agent->always_watched);
                break;
            }
            open_message(agent, &message);
        }
    }
}

static void tick_port(struct rj_net_agent *agent, const struct rj_path *path)
{
    struct rj_input *input = &agent->input[path->id];
    uint32_t epoch = rj_load_acquire(&path->port->link_epoch);
    if (epoch != input->link_epoch && (epoch & 1) != 0) {
        rj_neighbours_link_up(agent, path);
        rj_igmp_link_up(&input->igmp, agent->now_ns);
    }
    input->link_epoch = epoch;
    rj_neighbours_tick(agent, path);
    rj_igmp_tick(&input->igmp, agent);
    rj_reassembly_tick(input->reassembly, agent->now_ns);
}

/* The kernel's port can only count what it fails to send, as any thread may be working it. */
static void tick_kernel(struct rj_net_agent *agent)
{
    int64_t errors =
        rj_counter_get(&agent->paths[RJ_PATH_KERNEL].counters[RJ_PORT_DEVICE_SEND_ERRORS]);
    if (errors > agent->kernel_send_errors && rj_net_may_warn(agent, RJ_NET_WARNING_KERNEL_SEND)) {
        agent->kernel_send_errors = errors;
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "the kernel has no route to a peer, or its firewall forbids one, so "
                         "datagrams for it are dropped; try `ip route get` on the peers of "
                         "channels that take the kernel side path, or set ramjet.port.N.gateway");
    }
}

static void take_up_edition(struct rj_net_agent *agent)
{
    EACH_BIT (id, agent->grown_ports) {
        rj_neighbours_announce(agent, &agent->paths[id]);
    }
    rj_neighbours_outdate_routes(agent);
    agent->has_new_edition = false;
    agent->grown_ports = 0;
}

static __attribute__((noinline)) void tick(struct rj_net_agent *agent)
{
    agent->tick_ns = agent->now_ns + TICK_NS;
    rj_net_follow_trunks(agent);
    if (agent->has_new_edition) {
        take_up_edition(agent);
    }
    if (agent->id == RJ_NET_RECEIVER) {
        agent->watched_inboxes |= 1U << RJ_NET_NAMES;
    }
    EACH_BIT (id, agent->polled_paths) {
        if (id == RJ_PATH_KERNEL) {
            tick_kernel(agent);
        } else {
            tick_port(agent, &agent->paths[id]);
        }
    }
    const struct rj_arp_queue *waiting = agent->arp_queue;
    if (waiting->count > 0 && agent->now_ns >= waiting->packets[0].deadline_ns) {
        rj_arp_queue_release(agent);
    }
}

static void free_datagrams(struct rj_net_agent *agent)
{
    rte_pktmbuf_free_bulk(agent->datagram_mbufs, (unsigned)agent->datagram_count);
    agent->datagram_count = 0;
}

int rj_net_receive(struct rj_net_agent *agent, struct rj_now now,
                   const struct rj_datagram **datagrams)
{
    if (agent->datagram_count > 0) {
        free_datagrams(agent);
    }
    *datagrams = agent->datagrams;
    agent->now_ns = now.ns;
    if (rj_unlikely(now.ns >= agent->tick_ns)) {
        tick(agent);
    }
    if (rj_unlikely(rj_load_relaxed(&agent->neighbours->has_requests)) &&
        agent->id == RJ_NET_RECEIVER) {
        rj_neighbours_serve_requests(agent);
    }
    EACH_BIT (id, agent->polled_paths) {
        const struct rj_path *path = &agent->paths[id];
        struct rte_mbuf *packets[RJ_NET_BURST];
        int count = path->port->operations->receive(path->port, packets,
                                                    (uint16_t)room_for_datagrams(agent));
        if (count > 0) {
            if (rj_net_is_tapped(agent)) {
                rj_net_show_tap(agent, path->id, false, packets, count);
            }
            rj_input_burst(agent, path, packets, count);
        }
    }
    if (agent->watched_inboxes != 0) {
        read_inboxes(agent);
    }
    uint64_t generation = rj_load_acquire(&agent->neighbours->generation);
    if (rj_unlikely(generation != agent->generation)) {
        agent->generation = generation;
        rj_net_follow_trunks(agent); /* which the receiver did before it raised the generation */
        rj_arp_queue_release(agent);
    }
    return agent->datagram_count;
}

static __attribute__((noinline)) int flush_busy(struct rj_net_agent *agent)
{
    EACH_BIT (index, agent->busy_tx_queues) {
        rj_tx_queue_flush(agent, &agent->tx_queues[index]);
    }
    int moved = agent->moved;
    agent->moved = 0;
    return moved;
}

int rj_net_flush(struct rj_net_agent *agent, struct rj_now now)
{
    agent->now_ns = now.ns;
    if (agent->datagram_count > MOST_FREED_LATE) {
        free_datagrams(agent);
    }
    return (agent->busy_tx_queues | (uint32_t)agent->moved) != 0 ? flush_busy(agent) : 0;
}
