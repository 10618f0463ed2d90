#include "dpdk_driver/net/igmp.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/net/packet.h"
#include "dpdk_driver/net/tx_queue.h"

#define ALL_HOSTS RTE_BE32(RTE_IPV4(224U, 0, 0, 1))
#define ALL_ROUTERS RTE_BE32(RTE_IPV4(224U, 0, 0, 2))
#define ALL_VERSION_3_ROUTERS RTE_BE32(RTE_IPV4(224U, 0, 0, 22))

/* RFC 3376's defaults. */
#define ROBUSTNESS 2
#define UNSOLICITED_INTERVAL_NS RJ_SECOND
#define OLDER_QUERIER_NS (260 * RJ_SECOND)
#define VERSION_1_RESPONSE_NS (10 * RJ_SECOND)
#define RESPONSE_UNIT_NS (100 * RJ_MILLISECOND)
#define LEAST_VERSION_3_QUERY 12

#define INTERNETWORK_CONTROL 0xc0
#define MOST_RECORDS 64 /* in one report, which then fits the least MTU */
#define MOST_OLDER_REPORTS_IN_A_TICK 16

enum message_type {
    QUERY = 0x11,
    VERSION_1_REPORT = 0x12,
    VERSION_2_REPORT = 0x16,
    VERSION_2_LEAVE = 0x17,
    VERSION_3_REPORT = 0x22,
};

/* With no sources listed, "exclude" is a member and "include" is not. */
enum record_type {
    IS_EXCLUDE = 2,
    TO_INCLUDE = 3,
    TO_EXCLUDE = 4,
};

struct message {
    uint8_t type;
    uint8_t response_code;
    uint16_t checksum;
    uint32_t group; /* in a version 3 report, the number of records */
};

struct record {
    uint8_t type;
    uint8_t auxiliary_length;
    uint16_t source_count;
    uint32_t group;
};

struct report {
    struct message message;
    struct record records[MOST_RECORDS];
};

bool rj_igmp_init(struct rj_igmp *igmp, const struct rj_path *path, int32_t socket_limit,
                  uint64_t seed)
{
    *igmp = (struct rj_igmp){
        .path = path,
        .groups = rj_allocate_lines(sizeof(struct rj_igmp_group) * (size_t)socket_limit),
        .capacity = socket_limit,
        .due_ns = RJ_NEVER,
        .random = {seed},
    };
    return igmp->groups != NULL;
}

void rj_igmp_destroy(struct rj_igmp *igmp)
{
    free(igmp->groups);
}

static int version(const struct rj_igmp *igmp, int64_t now_ns)
{
    if (now_ns < igmp->version_1_until_ns) {
        return 1;
    }
    return now_ns < igmp->version_2_until_ns ? 2 : 3;
}

static int64_t random_time(struct rj_igmp *igmp, int64_t now_ns, int64_t within_ns)
{
    return now_ns + (int64_t)(rj_random_fraction(&igmp->random) * (double)within_ns);
}

static void report_by(struct rj_igmp *igmp, struct rj_igmp_group *group, int64_t due_ns)
{
    group->due_ns = rj_min(group->due_ns, due_ns);
    igmp->due_ns = rj_min(igmp->due_ns, group->due_ns);
}

static struct rj_igmp_group *find(const struct rj_igmp *igmp, uint32_t address)
{
    for (int32_t index = 0; index < igmp->count; index++) {
        if (igmp->groups[index].address == address) {
            return &igmp->groups[index];
        }
    }
    return NULL;
}

bool rj_igmp_is_member(const struct rj_igmp *igmp, uint32_t group)
{
    const struct rj_igmp_group *found = find(igmp, group);
    return found != NULL && found->sockets > 0;
}

static void send_message(struct rj_igmp *igmp, struct rj_net_agent *agent, struct rte_mbuf *packet,
                         uint32_t destination, struct message *message, size_t length)
{
    static const uint8_t router_alert[] = {0x94, 4, 0, 0};
    const size_t header_length = RJ_IP_HEADER_LENGTH + sizeof(router_alert);
    struct rj_headers *headers = rj_packet_headers(packet);
    uint8_t *bytes = rj_packet_network(packet);
    rj_headers_init(headers, igmp->path, destination, IPPROTO_IGMP, 1);
    memcpy(bytes + RJ_IP_HEADER_LENGTH, router_alert, sizeof(router_alert));
    headers->ip.version_ihl++; /* one more word */
    headers->ip.type_of_service = INTERNETWORK_CONTROL;
    headers->ip.packet_id = rj_net_next_ip_id(agent);
    headers->ip.total_length = rte_cpu_to_be_16((uint16_t)(header_length + length));
    headers->ip.hdr_checksum = rj_checksum_finish(rj_checksum_header(bytes, header_length));
    message->checksum = rj_checksum_finish(agent->checksummer.sum(message, length));
    memcpy(bytes + header_length, message, length);
    rj_packet_seal(packet, igmp->path, header_length + length);
    rj_tx_queue_add(agent, &agent->tx_queues[igmp->path->id], packet);
    rj_path_count(igmp->path, RJ_PORT_IGMP_REPORTS_SENT);
}

static void send_older(struct rj_igmp *igmp, struct rj_net_agent *agent, struct rte_mbuf *packet,
                       const struct record *record)
{
    bool is_version_1 = version(igmp, agent->now_ns) == 1;
    struct message message = {
        .type = is_version_1 ? VERSION_1_REPORT : VERSION_2_REPORT,
        .group = record->group,
    };
    if (record->type != TO_INCLUDE) {
        send_message(igmp, agent, packet, record->group, &message, sizeof(message));
    } else if (is_version_1) {
        rte_pktmbuf_free(packet); /* it has no leave */
    } else {
        message.type = VERSION_2_LEAVE;
        send_message(igmp, agent, packet, ALL_ROUTERS, &message, sizeof(message));
    }
}

static struct record take_record(struct rj_igmp_group *group, int64_t repeat_ns)
{
    struct record record = {.type = IS_EXCLUDE, .group = group->address};
    if (group->reports_left > 0) {
        group->reports_left--;
        record.type = group->sockets > 0 ? TO_EXCLUDE : TO_INCLUDE;
    }
    group->due_ns = group->reports_left > 0 ? repeat_ns : RJ_NEVER;
    return record;
}

/* Takes up to `most` records that are due, drops groups whose leave is done, and resets the timer.
 */
static uint32_t take_due(struct rj_igmp *igmp, int64_t now_ns, struct record *records,
                         uint32_t most)
{
    int64_t repeat_ns = random_time(igmp, now_ns + 1, UNSOLICITED_INTERVAL_NS);
    uint32_t taken = 0;
    int32_t kept = 0;
    igmp->due_ns = RJ_NEVER;
    for (int32_t index = 0; index < igmp->count; index++) {
        struct rj_igmp_group group = igmp->groups[index];
        if (group.due_ns <= now_ns && taken < most) {
            records[taken++] = take_record(&group, repeat_ns);
        }
        if (group.sockets > 0 || group.reports_left > 0) {
            igmp->groups[kept++] = group;
            igmp->due_ns = rj_min(igmp->due_ns, group.due_ns);
        }
    }
    igmp->count = kept;
    return taken;
}

/* With no link, mbuf or room, reports stay due. */
void rj_igmp_tick(struct rj_igmp *igmp, struct rj_net_agent *agent)
{
    struct rj_tx_queue *tx_queue = &agent->tx_queues[igmp->path->id];
    bool is_version_3 = version(igmp, agent->now_ns) == 3;
    int allowance = is_version_3 ? 1 : MOST_OLDER_REPORTS_IN_A_TICK;
    while (agent->now_ns >= igmp->due_ns && allowance-- > 0 && rj_path_is_up(igmp->path)) {
        struct rte_mbuf *packet =
            rj_tx_queue_has_room(tx_queue, 1) ? rj_tx_queue_take(tx_queue) : NULL;
        if (packet == NULL) {
            return;
        }
        struct report report;
        uint32_t count =
            take_due(igmp, agent->now_ns, report.records, is_version_3 ? MOST_RECORDS : 1);
        if (count == 0) {
            rte_pktmbuf_free(packet);
        } else if (is_version_3) {
            report.message = (struct message){VERSION_3_REPORT, .group = rte_cpu_to_be_32(count)};
            send_message(igmp, agent, packet, ALL_VERSION_3_ROUTERS, &report.message,
                         sizeof(report.message) + count * sizeof(struct record));
        } else {
            send_older(igmp, agent, packet, &report.records[0]);
        }
    }
}

/* Every host is in 224.0.0.1, and never says so. */
static void report_change(struct rj_igmp *igmp, struct rj_igmp_group *group, int64_t now_ns)
{
    if (group->address != ALL_HOSTS) {
        group->reports_left = ROBUSTNESS;
        report_by(igmp, group, now_ns);
    }
}

/* A group has a socket or is being left, so a full table has one that is being left. */
static struct rj_igmp_group *add(struct rj_igmp *igmp, uint32_t address)
{
    struct rj_igmp_group *group = igmp->groups;
    if (igmp->count < igmp->capacity) {
        group += igmp->count++;
    } else {
        while (group->sockets > 0) {
            group++;
            RJ_ASSERT(group < igmp->groups + igmp->count);
        }
    }
    *group = (struct rj_igmp_group){.address = address, .due_ns = RJ_NEVER};
    return group;
}

void rj_igmp_join(struct rj_igmp *igmp, struct rj_net_agent *agent, uint32_t group)
{
    struct rj_igmp_group *entry = find(igmp, group);
    if (entry == NULL) {
        entry = add(igmp, group);
    }
    if (entry->sockets++ == 0) {
        rj_counter_add(&igmp->path->counters[RJ_PORT_GROUPS], 1);
        report_change(igmp, entry, agent->now_ns);
        rj_igmp_tick(igmp, agent);
    }
}

void rj_igmp_leave(struct rj_igmp *igmp, struct rj_net_agent *agent, uint32_t group)
{
    struct rj_igmp_group *entry = find(igmp, group);
    if (entry != NULL && --entry->sockets == 0) {
        rj_counter_add(&igmp->path->counters[RJ_PORT_GROUPS], -1);
        report_change(igmp, entry, agent->now_ns);
        rj_igmp_tick(igmp, agent);
    }
}

void rj_igmp_link_up(struct rj_igmp *igmp, int64_t now_ns)
{
    for (int32_t index = 0; index < igmp->count; index++) {
        report_change(igmp, &igmp->groups[index], now_ns);
    }
}

/* Notes the querier's version, and returns the time within which it wants answers. */
static int64_t heed_querier(struct rj_igmp *igmp, uint8_t code, size_t length, int64_t now_ns)
{
    if (length >= LEAST_VERSION_3_QUERY) {
        /* From 128 up it is a small floating-point number. */
        int units = code < 0x80 ? code : (0x10 | (code & 0xf)) << ((code >> 4 & 7) + 3);
        return units * RESPONSE_UNIT_NS;
    }
    if (code == 0) {
        igmp->version_1_until_ns = now_ns + OLDER_QUERIER_NS;
        return VERSION_1_RESPONSE_NS;
    }
    igmp->version_2_until_ns = now_ns + OLDER_QUERIER_NS;
    return code * RESPONSE_UNIT_NS;
}

/* Other hosts' reports never silence ours: a snooping switch has to hear from each port. */
void rj_igmp_input(struct rj_igmp *igmp, struct rj_net_agent *agent, const uint8_t *bytes,
                   size_t length)
{
    struct message query;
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
    int64_t within_ns = heed_querier(igmp, query.response_code, length, agent->now_ns) / 2;
    int64_t shared_ns = random_time(igmp, agent->now_ns, within_ns);
    bool is_version_3 = version(igmp, agent->now_ns) == 3;
    for (int32_t index = 0; index < igmp->count; index++) {
        struct rj_igmp_group *group = &igmp->groups[index];
        if (group->sockets > 0 && group->address != ALL_HOSTS &&
            (query.group == 0 || query.group == group->address)) {
            report_by(igmp, group,
                      is_version_3 ? shared_ns : random_time(igmp, agent->now_ns, within_ns));
        }
    }
}
