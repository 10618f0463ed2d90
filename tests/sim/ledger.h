/* The truth about a stream: every message that was ever offered to it, and where it lies. */
#pragma once

#include "tests/sim/world.h"

struct sim_reader;

struct sim_entry {
    int64_t start;
    int64_t end;
    int32_t length;
};

struct sim_ledger {
    struct rj_list link;
    int32_t stream_id;
    int32_t session_id;
    int32_t initial_term_id;
    bool is_revoked;
    const struct sim_reader *meant_for; /* the only one that may get its messages, or NULL */
    const struct sim_reader *reply_to;  /* the one that responses to it are meant for */
    int64_t count;
    int64_t capacity;
    struct sim_entry *entries;
};

/* Finds or makes it. */
struct sim_ledger *sim_ledger(struct sim_world *world, int32_t stream_id, int32_t session_id,
                              int32_t initial_term_id);

/* Message number `index`; no two are alike. */
void sim_ledger_fill(const struct sim_ledger *ledger, int64_t index, void *message, size_t length);
int64_t sim_ledger_reserved_value(const struct sim_ledger *ledger, int64_t index);

/* `fragment_length` is the most payload that one frame holds. */
void sim_ledger_append(struct sim_ledger *ledger, int64_t end, int32_t length,
                       int32_t fragment_length);

/* The first message that starts at or after `position`, or `count`. */
int64_t sim_ledger_seek(const struct sim_ledger *ledger, int64_t position);
