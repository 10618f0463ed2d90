#include "dpdk_driver/net/igmp_report.h"

#include "dpdk_driver/net/packet.h"
#include "dpdk_driver/net/tx_queue.h"

#define ALL_ROUTERS RTE_BE32(RTE_IPV4(224U, 0, 0, 2))
#define ALL_VERSION_3_ROUTERS RTE_BE32(RTE_IPV4(224U, 0, 0, 22))
#define INTERNETWORK_CONTROL 0xc0
#define HEADER_WORDS 2 /* of a message, and of a record */

enum message_type {
    VERSION_1_REPORT = 0x12,
    VERSION_2_REPORT = 0x16,
    VERSION_2_LEAVE = 0x17,
    VERSION_3_REPORT = 0x22,
};

bool rj_igmp_report_add(struct rj_igmp_report *report, enum rj_igmp_record_type type,
                        uint32_t group, uint32_t source)
{
    union rj_igmp_word *body = report->words + HEADER_WORDS;
    union rj_igmp_word *record = body + report->last_record;
    bool is_new = report->record_count == 0 || record[0].type != type || record[1].address != group;
    if (HEADER_WORDS + report->word_count + is_new * HEADER_WORDS + (source != 0) >
        RJ_IGMP_REPORT_WORDS) {
        return false;
    }
    if (is_new) {
        report->last_record = report->word_count;
        report->word_count += HEADER_WORDS;
        report->record_count++;
        record = body + report->last_record;
        record[0].type = (uint8_t)type;
        record[1].address = group;
    }
    if (source != 0) {
        body[report->word_count++].address = source;
        record->number = rte_cpu_to_be_16((uint16_t)(rte_be_to_cpu_16(record->number) + 1));
    }
    return true;
}

static void send_message(struct rj_net_agent *agent, const struct rj_interface *interface,
                         struct rte_mbuf *packet, uint32_t destination, union rj_igmp_word *message,
                         size_t word_count)
{
    static const uint8_t router_alert[] = {0x94, 4, 0, 0};
    const size_t header_length = RJ_IP_HEADER_LENGTH + sizeof(router_alert);
    const struct rj_path *path = &agent->paths[interface->path];
    size_t length = word_count * sizeof(*message);
    struct rj_headers *headers = rj_packet_headers(packet);
    uint8_t *bytes = rj_packet_network(packet);
    rj_headers_init(headers, path, interface, destination, IPPROTO_IGMP, 1);
    memcpy(bytes + RJ_IP_HEADER_LENGTH, router_alert, sizeof(router_alert));
    headers->ip.version_ihl++; /* one more word */
    headers->ip.type_of_service = INTERNETWORK_CONTROL;
    headers->ip.packet_id = rj_net_next_ip_id(agent);
    headers->ip.total_length = rte_cpu_to_be_16((uint16_t)(header_length + length));
    headers->ip.hdr_checksum = rj_checksum_finish(rj_checksum_header(bytes, header_length));
    message->number = rj_checksum_finish(agent->checksummer.sum(message, length));
    memcpy(bytes + header_length, message, length);
    rj_packet_seal(packet, header_length + length);
    rj_tx_queue_add(agent, &agent->tx_queues[path->id], packet);
    rj_path_count(path, RJ_PORT_IGMP_REPORTS_SENT);
}

void rj_igmp_report_send(struct rj_igmp_report *report, struct rj_net_agent *agent,
                         const struct rj_interface *interface, struct rte_mbuf *packet)
{
    report->words[0].type = VERSION_3_REPORT;
    report->words[1].number = rte_cpu_to_be_16(report->record_count);
    send_message(agent, interface, packet, ALL_VERSION_3_ROUTERS, report->words,
                 HEADER_WORDS + (size_t)report->word_count);
}

void rj_igmp_send_older(struct rj_net_agent *agent, const struct rj_interface *interface,
                        struct rte_mbuf *packet, int version, uint32_t group, bool is_member)
{
    union rj_igmp_word message[HEADER_WORDS] = {{0}, {group}};
    if (version == 1 && !is_member) {
        rte_pktmbuf_free(packet);
        return;
    }
    message->type = version == 1 ? VERSION_1_REPORT
                    : is_member  ? VERSION_2_REPORT
                                 : VERSION_2_LEAVE;
    send_message(agent, interface, packet, is_member ? group : ALL_ROUTERS, message, HEADER_WORDS);
}
