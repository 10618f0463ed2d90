/* The datagram in which drivers tell each other names: a frame header, then entries. */
#pragma once

#include "dpdk_driver/base/address.h"
#include "shm/codec.h"

#define RJ_ANNOUNCEMENT_MAX 1408 /* the longest that is sent: Aeron's default MTU */

struct rj_name_entry {
    struct rj_text name;
    struct rj_address address; /* of that driver's resolver */
    int32_t age_ms;
    bool is_self; /* the sender's own name */
};

struct rj_announcement {
    int32_t length;
    int32_t capacity;
    uint8_t bytes[RJ_ANNOUNCEMENT_MAX];
};

void rj_announcement_init(struct rj_announcement *announcement, int32_t capacity);

/* False if there is no room for it. */
bool rj_announcement_add(struct rj_announcement *announcement, const struct rj_name_entry *entry);

/* The entries of a received datagram; empty if it is not an announcement. */
struct rj_text rj_announcement_entries(const uint8_t *payload, int32_t length);

/* Takes the next entry, whose name points into the datagram. False at the end, or at a bad one. */
bool rj_announcement_next(struct rj_text *entries, struct rj_name_entry *entry);
