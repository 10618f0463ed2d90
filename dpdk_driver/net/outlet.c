#include "dpdk_driver/net/outlet.h"

#include "dpdk_driver/net/frame.h"
#include "dpdk_driver/net/lane.h"

/* Of a small pool, one outlet queues at most a quarter, and keeps a sixty-fourth spare. */
#define QUEUED_SHARE 4
#define SPARE_SHARE 64

static void post_to(struct rj_outlet *outlet, enum rj_lane_id owner)
{
    outlet->is_posted = true;
    outlet->owner = owner;
}

/* Where two threads want one queue the sender has it, so that data never takes the extra hop. */
static void choose_queue(struct rj_outlet *outlet, enum rj_lane_id lane, bool agents_share_thread)
{
    if (lane < outlet->path->port->transmit_queues && outlet->path->port->transmit_queues > 1) {
        outlet->queue = (uint16_t)lane;
    } else if (lane == RJ_LANE_NAMES) {
        post_to(outlet, RJ_LANE_RECEIVER);
    } else if (lane == RJ_LANE_RECEIVER && !agents_share_thread) {
        post_to(outlet, RJ_LANE_SENDER);
    }
}

void rj_outlet_init(struct rj_lane *lane, int index, bool agents_share_thread)
{
    struct rj_outlet *outlet = &lane->outlets[index];
    outlet->bit = (uint16_t)(1U << index);
    outlet->capacity = RJ_OUTLET_MOST_PACKETS;
    if (index == RJ_OUTLET_LOCAL) {
        post_to(outlet, RJ_LANE_RECEIVER);
        return;
    }
    outlet->path = &lane->net->paths[index];
    uint32_t pool_size = outlet->path->port->pool->size;
    int64_t least = index == RJ_PATH_KERNEL ? 1 : RJ_MOST_FRAGMENTS;
    outlet->capacity = (uint16_t)rj_min(rj_max(pool_size / QUEUED_SHARE, least), outlet->capacity);
    outlet->spare_batch = (uint16_t)rj_min(rj_max(pool_size / SPARE_SHARE, 1), RJ_NET_BURST);
    choose_queue(outlet, lane->id, agents_share_thread);
}

void rj_outlet_destroy(struct rj_outlet *outlet)
{
    rte_pktmbuf_free_bulk(outlet->packets, outlet->count);
    rte_pktmbuf_free_bulk(outlet->spares, outlet->spare_count);
}

static bool fetch_spares(struct rj_outlet *outlet, uint16_t count)
{
    if (rte_pktmbuf_alloc_bulk(outlet->path->port->pool, outlet->spares, count) != 0) {
        return false;
    }
    outlet->spare_count = count;
    return true;
}

bool rj_outlet_restock(struct rj_outlet *outlet)
{
    if (fetch_spares(outlet, outlet->spare_batch) || fetch_spares(outlet, 1)) {
        return true;
    }
    rj_path_count_shared(outlet->path, RJ_PORT_POOL_EMPTY, 1);
    return false;
}

bool rj_outlet_take_many(struct rj_outlet *outlet, struct rte_mbuf **packets, int count)
{
    for (int index = 0; index < count; index++) {
        packets[index] = rj_outlet_take(outlet);
        if (packets[index] == NULL) {
            rte_pktmbuf_free_bulk(packets, (unsigned)index);
            return false;
        }
    }
    return true;
}

static void drop(struct rj_lane *lane, struct rte_mbuf *packet, enum rj_port_counter counter)
{
    rj_path_count_shared(&lane->net->paths[packet->port], counter, 1);
    rte_pktmbuf_free(packet);
}

static void drop_all(struct rj_lane *lane, struct rj_outlet *outlet, enum rj_port_counter counter)
{
    for (int index = 0; index < outlet->count; index++) {
        drop(lane, outlet->packets[index], counter);
    }
    outlet->count = 0;
    outlet->is_behind = false;
}

void rj_outlet_add_or_drop(struct rj_lane *lane, struct rj_outlet *outlet, struct rte_mbuf *packet)
{
    if (rj_outlet_has_room(outlet, 1)) {
        rj_outlet_add(lane, outlet, packet);
    } else {
        drop(lane, packet, RJ_PORT_STALLED_DROPS);
    }
}

static uint16_t post_packets(struct rj_lane *lane, const struct rj_outlet *outlet)
{
    struct rj_letter letter = {
        .kind = outlet->path != NULL ? RJ_LETTER_TRANSMIT : RJ_LETTER_TURN_ROUND,
    };
    uint16_t taken = 0;
    for (; taken < outlet->count; taken++) {
        letter.packet = outlet->packets[taken];
        letter.path = letter.packet->port;
        if (!rj_lane_post(lane, outlet->owner, &letter)) {
            break;
        }
    }
    return taken;
}

static void keep_the_rest(struct rj_lane *lane, struct rj_outlet *outlet, uint16_t taken)
{
    outlet->count = (uint16_t)(outlet->count - taken);
    outlet->refused = outlet->count;
    for (int index = 0; taken > 0 && index < outlet->count; index++) {
        outlet->packets[index] = outlet->packets[index + taken];
    }
    if (taken > 0 || !outlet->is_behind) {
        outlet->progress_ns = lane->now_ns;
    }
    outlet->is_stalled = taken == 0 && (outlet->is_stalled ||
                                        lane->now_ns - outlet->progress_ns >= RJ_OUTLET_STALL_NS);
    if (outlet->is_stalled) {
        drop_all(lane, outlet, RJ_PORT_STALLED_DROPS);
    } else if (!outlet->is_behind) {
        outlet->is_behind = true;
        rj_path_count_shared(&lane->net->paths[outlet->packets[0]->port], RJ_PORT_TRANSMIT_FULL, 1);
    }
}

void rj_outlet_drain(struct rj_lane *lane, struct rj_outlet *outlet)
{
    const struct rj_path *path = outlet->path;
    uint16_t taken;
    if (rj_unlikely(path != NULL && !rj_path_is_up(path))) {
        drop_all(lane, outlet, RJ_PORT_LINK_DOWN_DROPS);
        return;
    }
    if (rj_lane_is_tapped(lane)) {
        rj_lane_tap_outlet(lane, outlet);
    }
    if (path == NULL || outlet->is_posted) {
        taken = post_packets(lane, outlet);
    } else {
        taken = path->port->operations->transmit(path->port, outlet->queue, outlet->packets,
                                                 outlet->count);
    }
    lane->moved += taken;
    if (rj_unlikely(taken < outlet->count)) {
        keep_the_rest(lane, outlet, taken);
        return;
    }
    outlet->count = 0;
    outlet->is_behind = false;
    outlet->is_stalled = false;
}

void rj_outlet_flush(struct rj_lane *lane, struct rj_outlet *outlet)
{
    if (outlet->count > 0) {
        rj_outlet_drain(lane, outlet);
    }
    if (outlet->count == 0) {
        lane->busy_outlets &= (uint16_t)~outlet->bit;
    }
    /* The packets have left, so the chores below delay none of them. */
    if (outlet->uncounted_datagrams > 0) {
        rj_path_count_shared(outlet->path, RJ_PORT_SENT_DATAGRAMS, outlet->uncounted_datagrams);
        outlet->uncounted_datagrams = 0;
        if (outlet->spare_count == 0) {
            fetch_spares(outlet, outlet->spare_batch);
        }
    }
}
