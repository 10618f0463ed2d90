/* IGMP's reports and leaves, as packets. For igmp.c. */
#pragma once

#include "dpdk_driver/net/agent.h"

#define RJ_IGMP_REPORT_WORDS 130 /* which fit the least MTU */

/* RFC 3376, section 4.2.12. */
enum rj_igmp_record_type {
    RJ_IGMP_IS_INCLUDE = 1,
    RJ_IGMP_IS_EXCLUDE = 2,
    RJ_IGMP_TO_INCLUDE = 3,
    RJ_IGMP_TO_EXCLUDE = 4,
    RJ_IGMP_ALLOW = 5,
    RJ_IGMP_BLOCK = 6,
};

/* One of version 3, being written. It starts as all zeros. */
struct rj_igmp_report {
    uint16_t record_count;
    uint16_t word_count;  /* after the header's two */
    uint16_t last_record; /* where it starts */
    union rj_igmp_word {
        uint32_t address;
        struct {
            uint8_t type;
            uint8_t code;
            uint16_t number; /* a checksum or a count, in network order */
        };
    } words[RJ_IGMP_REPORT_WORDS];
};

/* Adds a source to the last record if that has the same type and group, and else adds a record. A
 * `source` of 0 is none. False if the report is full. */
bool rj_igmp_report_add(struct rj_igmp_report *report, enum rj_igmp_record_type type,
                        uint32_t group, uint32_t source);

/* These take over `packet`, for which the port's TX queue has room. */
void rj_igmp_report_send(struct rj_igmp_report *report, struct rj_net_agent *agent,
                         const struct rj_interface *interface, struct rte_mbuf *packet);

/* A report of `version` 1 or 2, or else a leave, which version 1 does not have. */
void rj_igmp_send_older(struct rj_net_agent *agent, const struct rj_interface *interface,
                        struct rte_mbuf *packet, int version, uint32_t group, bool is_member);
