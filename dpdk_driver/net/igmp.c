#include "dpdk_driver/net/igmp.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/net/igmp_report.h"
#include "dpdk_driver/net/packet.h"
#include "dpdk_driver/net/tx_queue.h"

#define ALL_HOSTS RTE_BE32(RTE_IPV4(224U, 0, 0, 1))
#define ANY_SOURCE 0
#define QUERY 0x11

/* RFC 3376's defaults. */
#define ROBUSTNESS 2
#define UNSOLICITED_INTERVAL_NS RJ_SECOND
#define OLDER_QUERIER_NS (260 * RJ_SECOND)
#define VERSION_1_RESPONSE_NS (10 * RJ_SECOND)
#define RESPONSE_UNIT_NS (100 * RJ_MILLISECOND)
#define LEAST_VERSION_3_QUERY 12

#define MOST_OLDER_REPORTS_IN_A_TICK 16

struct rj_igmp_membership {
    uint32_t group;
    uint32_t source;
    uint16_t vlan;
    uint16_t sockets;     /* 0 while the leave is being reported */
    uint8_t change;       /* the type of record that reports the join or the leave */
    uint8_t reports_left; /* of that; with none, a report answers a query */
    int64_t due_ns;
};

/* The memberships of one group on one VLAN. That of any source is the first, if it is there. */
struct group {
    struct rj_igmp_membership *first;
    struct rj_igmp_membership *end;
    bool is_joined;
    bool takes_any_source;
};

struct query {
    uint8_t type;
    uint8_t response_code;
    uint16_t checksum;
    uint32_t group;
};

bool rj_igmp_init(struct rj_igmp *igmp, const struct rj_path *path, int32_t socket_limit,
                  uint64_t seed)
{
    int32_t capacity = socket_limit * RJ_MAX_SOURCES;
    *igmp = (struct rj_igmp){
        .path = path,
        .memberships = rj_allocate_reserve(sizeof(*igmp->memberships) * (size_t)capacity),
        .capacity = capacity,
        .due_ns = RJ_NEVER,
        .random = {seed},
    };
    return igmp->memberships != NULL;
}

void rj_igmp_destroy(struct rj_igmp *igmp)
{
    free(igmp->memberships);
}

/* That of the VLAN, or else the one that ran out first. */
static struct rj_igmp_querier *querier_for(struct rj_igmp *igmp, uint16_t vlan)
{
    struct rj_igmp_querier *oldest = igmp->older_queriers;
    for (int index = 0; index < RJ_MAX_INTERFACES; index++) {
        struct rj_igmp_querier *querier = &igmp->older_queriers[index];
        if (querier->vlan == vlan) {
            return querier;
        }
        oldest = querier->until_ns < oldest->until_ns ? querier : oldest;
    }
    return oldest;
}

static int version(struct rj_igmp *igmp, uint16_t vlan, int64_t now_ns)
{
    const struct rj_igmp_querier *querier = querier_for(igmp, vlan);
    if (querier->vlan != vlan || now_ns >= querier->until_ns) {
        return 3;
    }
    return now_ns < querier->version_1_until_ns ? 1 : 2;
}

static int64_t random_time(struct rj_igmp *igmp, int64_t now_ns, int64_t within_ns)
{
    return now_ns + (int64_t)(rj_random_fraction(&igmp->random) * (double)within_ns);
}

static void report_by(struct rj_igmp *igmp, struct rj_igmp_membership *membership, int64_t due_ns)
{
    membership->due_ns = rj_min(membership->due_ns, due_ns);
    igmp->due_ns = rj_min(igmp->due_ns, membership->due_ns);
}

static struct rj_igmp_membership *end_of(const struct rj_igmp *igmp)
{
    return igmp->memberships + igmp->count;
}

static uint64_t key_of(uint16_t vlan, uint32_t group)
{
    return (uint64_t)vlan << 32 | rte_be_to_cpu_32(group);
}

/* It is empty, and where the group belongs, if there is no such group. */
static struct group find(const struct rj_igmp *igmp, uint16_t vlan, uint32_t address)
{
    struct group group = {igmp->memberships};
    for (int32_t count = igmp->count; count > 0;) {
        struct rj_igmp_membership *middle = group.first + count / 2;
        bool is_before = key_of(middle->vlan, middle->group) < key_of(vlan, address);
        group.first = is_before ? middle + 1 : group.first;
        count = is_before ? (count - 1) / 2 : count / 2;
    }
    for (group.end = group.first;
         group.end < end_of(igmp) && group.end->vlan == vlan && group.end->group == address;
         group.end++) {
        group.is_joined |= group.end->sockets > 0;
        group.takes_any_source |= group.end->sockets > 0 && group.end->source == ANY_SOURCE;
    }
    return group;
}

/* Where the source is in the group, or belongs. */
static struct rj_igmp_membership *place_of(struct group group, uint32_t source)
{
    while (group.first < group.end &&
           rte_be_to_cpu_32(group.first->source) < rte_be_to_cpu_32(source)) {
        group.first++;
    }
    return group.first;
}

bool rj_igmp_is_member(const struct rj_igmp *igmp, uint16_t vlan, uint32_t group, uint32_t source)
{
    struct group found = find(igmp, vlan, group);
    const struct rj_igmp_membership *place = place_of(found, source);
    return found.takes_any_source ||
           (place < found.end && place->source == source && place->sockets > 0);
}

static enum rj_igmp_record_type type_to_report(const struct rj_igmp_membership *membership)
{
    if (membership->reports_left > 0) {
        return membership->change;
    }
    return membership->source == ANY_SOURCE ? RJ_IGMP_IS_EXCLUDE : RJ_IGMP_IS_INCLUDE;
}

static void note_reported(struct rj_igmp_membership *membership, int64_t repeat_ns)
{
    membership->reports_left = (uint8_t)rj_max(membership->reports_left - 1, 0);
    membership->due_ns = membership->reports_left > 0 ? repeat_ns : RJ_NEVER;
}

/* Sends one packet, for `first` and for as many more that are due as it can speak for: those of the
 * VLAN in version 3, and else those of the group. Returns the version. */
static int send_due(struct rj_igmp *igmp, struct rj_net_agent *agent,
                    struct rj_igmp_membership *first, struct rte_mbuf *packet)
{
    const struct rj_interface *interface =
        rj_trunks_find(agent->edition, igmp->path->id, first->vlan);
    int spoken = version(igmp, first->vlan, agent->now_ns);
    int64_t repeat_ns = random_time(igmp, agent->now_ns + 1, UNSOLICITED_INTERVAL_NS);
    struct group group = find(igmp, first->vlan, first->group);
    struct rj_igmp_report report = {0};
    for (struct rj_igmp_membership *next = first;
         next < (spoken == 3 ? end_of(igmp) : group.end) && next->vlan == first->vlan; next++) {
        if (next->due_ns > agent->now_ns) {
            continue;
        }
        if (!rj_igmp_report_add(&report, type_to_report(next), next->group, next->source)) {
            break;
        }
        note_reported(next, repeat_ns);
    }
    if (interface == NULL) { /* the VLAN was removed before the leave was repeated */
        rte_pktmbuf_free(packet);
    } else if (spoken == 3) {
        rj_igmp_report_send(&report, agent, interface, packet);
    } else {
        rj_igmp_send_older(agent, interface, packet, spoken, first->group, group.is_joined);
    }
    return spoken;
}

/* Drops those whose leave is done, and resets the timer. Returns the first to be due, or NULL. */
static struct rj_igmp_membership *sweep(struct rj_igmp *igmp)
{
    struct rj_igmp_membership *soonest = NULL;
    int32_t kept = 0;
    igmp->due_ns = RJ_NEVER;
    for (int32_t index = 0; index < igmp->count; index++) {
        struct rj_igmp_membership membership = igmp->memberships[index];
        if (membership.sockets == 0 && membership.reports_left == 0) {
            continue;
        }
        if (membership.due_ns < igmp->due_ns) {
            igmp->due_ns = membership.due_ns;
            soonest = &igmp->memberships[kept];
        }
        igmp->memberships[kept++] = membership;
    }
    igmp->count = kept;
    return soonest;
}

/* With no link, mbuf or room, reports stay due. */
void rj_igmp_tick(struct rj_igmp *igmp, struct rj_net_agent *agent)
{
    struct rj_tx_queue *tx_queue = &agent->tx_queues[igmp->path->id];
    int allowance = MOST_OLDER_REPORTS_IN_A_TICK;
    while (agent->now_ns >= igmp->due_ns && allowance > 0 && rj_path_is_up(igmp->path)) {
        struct rj_igmp_membership *first = sweep(igmp);
        struct rte_mbuf *packet = agent->now_ns >= igmp->due_ns && rj_tx_queue_has_room(tx_queue, 1)
                                      ? rj_tx_queue_take(tx_queue)
                                      : NULL;
        if (packet == NULL) {
            return;
        }
        allowance = send_due(igmp, agent, first, packet) == 3 ? 0 : allowance - 1;
    }
}

/* Every host is in 224.0.0.1, and never says so. */
static void report_change(struct rj_igmp *igmp, struct rj_igmp_membership *membership,
                          enum rj_igmp_record_type change, int64_t now_ns)
{
    if (membership->group != ALL_HOSTS) {
        membership->change = (uint8_t)change;
        membership->reports_left = ROBUSTNESS;
        report_by(igmp, membership, now_ns);
    }
}

static void cancel_reports(struct rj_igmp_membership *membership)
{
    membership->reports_left = 0;
    membership->due_ns = RJ_NEVER;
}

/* Reports the whole state of a group, in place of any change that is still to be repeated. */
static void report_mode(struct rj_igmp *igmp, struct group group, int64_t now_ns)
{
    for (struct rj_igmp_membership *next = group.first; next < group.end; next++) {
        bool speaks = group.takes_any_source || !group.is_joined ? next->source == ANY_SOURCE
                                                                 : next->sockets > 0;
        cancel_reports(next);
        if (speaks) {
            report_change(igmp, next,
                          group.takes_any_source ? RJ_IGMP_TO_EXCLUDE : RJ_IGMP_TO_INCLUDE, now_ns);
        }
    }
}

/* Each has a socket or is being left, so a full table has one that is being left. */
static void make_room(struct rj_igmp *igmp)
{
    struct rj_igmp_membership *leaving = igmp->memberships;
    while (leaving->sockets > 0) {
        leaving++;
        RJ_ASSERT(leaving < end_of(igmp));
    }
    cancel_reports(leaving);
    sweep(igmp);
}

/* The source's membership, which is added if there is none. */
static struct rj_igmp_membership *find_or_add(struct rj_igmp *igmp, uint16_t vlan, uint32_t address,
                                              uint32_t source)
{
    struct group group = find(igmp, vlan, address);
    struct rj_igmp_membership *place = place_of(group, source);
    if (place < group.end && place->source == source) {
        return place;
    }
    if (igmp->count == igmp->capacity) {
        make_room(igmp);
        place = place_of(find(igmp, vlan, address), source);
    }
    memmove(place + 1, place, (size_t)(end_of(igmp) - place) * sizeof(*place));
    igmp->count++;
    *place = (struct rj_igmp_membership){address, source, vlan, .due_ns = RJ_NEVER};
    return place;
}

/* `step` is 1 for a join, and -1 for a leave. */
static void count_socket(struct rj_igmp *igmp, struct rj_net_agent *agent, uint16_t vlan,
                         uint32_t address, const struct rj_sources *sources, int step)
{
    struct group before = find(igmp, vlan, address);
    for (int32_t index = 0; index < rj_max(sources->count, 1); index++) {
        uint32_t source = sources->count > 0 ? sources->addresses[index] : ANY_SOURCE;
        struct rj_igmp_membership *membership = find_or_add(igmp, vlan, address, source);
        RJ_ASSERT(membership->sockets + step >= 0);
        membership->sockets = (uint16_t)(membership->sockets + step);
        if (source != ANY_SOURCE && !before.takes_any_source && membership->sockets == (step > 0)) {
            report_change(igmp, membership, step > 0 ? RJ_IGMP_ALLOW : RJ_IGMP_BLOCK,
                          agent->now_ns);
        }
    }
    struct group after = find(igmp, vlan, address);
    if (after.takes_any_source != before.takes_any_source) {
        report_mode(igmp, after, agent->now_ns);
    }
    rj_counter_add(&igmp->path->counters[RJ_PORT_GROUPS], after.is_joined - before.is_joined);
    rj_igmp_tick(igmp, agent);
}

void rj_igmp_join(struct rj_igmp *igmp, struct rj_net_agent *agent, uint16_t vlan, uint32_t group,
                  const struct rj_sources *sources)
{
    count_socket(igmp, agent, vlan, group, sources, 1);
}

void rj_igmp_leave(struct rj_igmp *igmp, struct rj_net_agent *agent, uint16_t vlan, uint32_t group,
                   const struct rj_sources *sources)
{
    count_socket(igmp, agent, vlan, group, sources, -1);
}

void rj_igmp_link_up(struct rj_igmp *igmp, int64_t now_ns)
{
    for (struct group group = {.end = igmp->memberships}; group.end < end_of(igmp);) {
        group = find(igmp, group.end->vlan, group.end->group);
        if (group.is_joined) {
            report_mode(igmp, group, now_ns);
        }
    }
}

/* Notes the querier's version, and returns the time within which it wants answers. */
static int64_t heed_querier(struct rj_igmp *igmp, uint16_t vlan, uint8_t code, size_t length,
                            int64_t now_ns)
{
    if (length >= LEAST_VERSION_3_QUERY) {
        /* From 128 up it is a small floating-point number. */
        int units = code < 0x80 ? code : (0x10 | (code & 0xf)) << ((code >> 4 & 7) + 3);
        return units * RESPONSE_UNIT_NS;
    }
    struct rj_igmp_querier *querier = querier_for(igmp, vlan);
    if (querier->vlan != vlan) {
        *querier = (struct rj_igmp_querier){vlan};
    }
    querier->until_ns = now_ns + OLDER_QUERIER_NS;
    if (code == 0) {
        querier->version_1_until_ns = querier->until_ns;
        return VERSION_1_RESPONSE_NS;
    }
    return code * RESPONSE_UNIT_NS;
}

/* A query about some sources gets the group's whole state too, which tells the querier no less. */
static void answer(struct rj_igmp *igmp, struct group group, int64_t due_ns)
{
    struct rj_igmp_membership *end = group.takes_any_source ? group.first + 1 : group.end;
    for (struct rj_igmp_membership *next = group.first; next < end; next++) {
        if (next->sockets > 0 && next->group != ALL_HOSTS) {
            report_by(igmp, next, due_ns);
        }
    }
}

/* Other hosts' reports never silence ours: a snooping switch has to hear from each port. */
void rj_igmp_input(struct rj_igmp *igmp, struct rj_net_agent *agent, uint16_t vlan,
                   const uint8_t *bytes, size_t length)
{
    struct query query;
    if (length < sizeof(query) || (length > sizeof(query) && length < LEAST_VERSION_3_QUERY)) {
        rj_path_count(igmp->path, RJ_PORT_MALFORMED_PACKETS);
        return;
    }
    memcpy(&query, bytes, sizeof(query));
    if (query.type != QUERY) {
        rj_path_count(igmp->path, RJ_PORT_IGNORED_PACKETS);
        return;
    }
    rj_path_count(igmp->path, RJ_PORT_IGMP_QUERIES);
    /* Half of the time allowed, so that an answer which is held up is still in time. */
    int64_t within_ns = heed_querier(igmp, vlan, query.response_code, length, agent->now_ns) / 2;
    int64_t shared_ns = random_time(igmp, agent->now_ns, within_ns);
    bool is_version_3 = version(igmp, vlan, agent->now_ns) == 3;
    struct group group = find(igmp, vlan, query.group);
    if (query.group != 0) {
        answer(igmp, group, shared_ns);
        return;
    }
    while (group.end < end_of(igmp) && group.end->vlan == vlan) {
        group = find(igmp, vlan, group.end->group);
        answer(igmp, group, is_version_3 ? shared_ns : random_time(igmp, agent->now_ns, within_ns));
    }
}
