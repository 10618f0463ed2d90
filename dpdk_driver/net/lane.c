/* A lane's duty cycle: ports, mailboxes and timers, and then the flush. */
#include "dpdk_driver/net/lane.h"

#include "dpdk_driver/net/arp.h"
#include "dpdk_driver/net/input.h"
#include "dpdk_driver/net/reassembly.h"

#define TICK_NS RJ_MILLISECOND
#define WARNING_INTERVAL_NS RJ_SECOND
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

bool rj_lane_may_warn(struct rj_lane *lane)
{
    if (lane->now_ns < lane->quiet_until_ns) {
        return false;
    }
    lane->quiet_until_ns = lane->now_ns + WARNING_INTERVAL_NS;
    return true;
}

void rj_lane_warn_of_limit(struct rj_lane *lane, const char *things, const char *setting)
{
    if (rj_lane_may_warn(lane)) {
        rj_journal_write(lane->journal, RJ_SEVERITY_WARNING,
                         "further %s are being turned away; look for a flood, or raise %s", things,
                         setting);
    }
}

static int room_for_datagrams(const struct rj_lane *lane)
{
    return (int)rj_min(RJ_LANE_MOST_DATAGRAMS - lane->datagram_count, RJ_NET_BURST);
}

static void open_letter(struct rj_lane *lane, const struct rj_letter *letter)
{
    const struct rj_path *path = &lane->net->paths[letter->path];
    switch (letter->kind) {
    case RJ_LETTER_DATAGRAM:
        *rj_lane_next_datagram(lane) = letter->datagram;
        rj_lane_keep(lane, letter->packet);
        break;
    case RJ_LETTER_NEIGHBOUR:
        rj_neighbours_learn(lane, path, &letter->neighbour);
        break;
    case RJ_LETTER_TRANSMIT:
        /* Leaving it in the mailbox would let one port hold up the others. */
        rj_outlet_add_or_drop(lane, &lane->outlets[path->id], letter->packet);
        break;
    case RJ_LETTER_TURN_ROUND:
        rj_input_local(lane, path, letter->packet);
        break;
    }
}

static __attribute__((noinline)) void read_mailboxes(struct rj_lane *lane)
{
    EACH_BIT (from, lane->watched_mailboxes) {
        struct rj_letter letter;
        for (int room = room_for_datagrams(lane); room > 0; room--) {
            if (!rj_queue_pop(lane->mailboxes[from], &letter)) {
                lane->watched_mailboxes &= (uint8_t)(~(1U << from) | lane->always_watched);
                break;
            }
            open_letter(lane, &letter);
        }
    }
}

static void tend_port(struct rj_lane *lane, const struct rj_path *path)
{
    uint32_t epoch = rj_load_acquire(&path->port->link_epoch);
    bool has_come_up = epoch != lane->link_epochs[path->id] && (epoch & 1) != 0;
    lane->link_epochs[path->id] = epoch;
    if (has_come_up) {
        rj_neighbours_link_up(lane, path);
    }
    if (lane->id != RJ_LANE_RECEIVER) {
        return;
    }
    struct rj_station *station = &lane->net->stations[path->id];
    if (has_come_up) {
        rj_arp_link_up(lane, path);
        rj_igmp_link_up(&station->igmp, lane->now_ns);
    }
    rj_arp_tick(lane, path);
    rj_igmp_tick(&station->igmp, lane);
    rj_reassembly_tick(station->reassembly, lane->now_ns);
}

static __attribute__((noinline)) void tick(struct rj_lane *lane)
{
    lane->tick_ns = lane->now_ns + TICK_NS;
    if (lane->id == RJ_LANE_RECEIVER) {
        lane->watched_mailboxes |= 1U << RJ_LANE_NAMES;
    }
    EACH_BIT (id, lane->device_paths) {
        tend_port(lane, &lane->net->paths[id]);
    }
    rj_neighbours_tick(lane);
}

static void free_carriers(struct rj_lane *lane)
{
    rte_pktmbuf_free_bulk(lane->carriers, (unsigned)lane->datagram_count);
    lane->datagram_count = 0;
}

int rj_lane_receive(struct rj_lane *lane, struct rj_now now, const struct rj_datagram **datagrams)
{
    if (lane->datagram_count > 0) {
        free_carriers(lane);
    }
    *datagrams = lane->datagrams;
    lane->now_ns = now.ns;
    if (rj_unlikely(now.ns >= lane->tick_ns)) {
        tick(lane);
    }
    EACH_BIT (id, lane->polled_paths) {
        const struct rj_path *path = &lane->net->paths[id];
        struct rte_mbuf *packets[RJ_NET_BURST];
        int count = path->port->operations->receive(path->port, packets,
                                                    (uint16_t)room_for_datagrams(lane));
        if (count > 0) {
            if (rj_lane_is_tapped(lane)) {
                rj_lane_tap_received(lane, path, packets, count);
            }
            rj_input_burst(lane, path, packets, count);
        }
    }
    if (lane->watched_mailboxes != 0) {
        read_mailboxes(lane);
    }
    return lane->datagram_count;
}

static __attribute__((noinline)) int flush_busy(struct rj_lane *lane)
{
    EACH_BIT (index, lane->busy_outlets) {
        rj_outlet_flush(lane, &lane->outlets[index]);
    }
    int moved = lane->moved;
    lane->moved = 0;
    return moved;
}

int rj_lane_flush(struct rj_lane *lane, struct rj_now now)
{
    lane->now_ns = now.ns;
    if (lane->datagram_count > MOST_FREED_LATE) {
        free_carriers(lane);
    }
    return (lane->busy_outlets | lane->moved) != 0 ? flush_busy(lane) : 0;
}
