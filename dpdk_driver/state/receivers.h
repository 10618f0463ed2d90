/* The rows of resume.dat in which the sender keeps the remote receivers of its publications. With
 * them a successor knows from its first packet where to send, and whom to wait for.
 *
 * A row is written when a receiver comes, goes or changes its standing, and never for a status
 * message that changes none of that. With no file, nothing is kept. */
#pragma once

#include "dpdk_driver/state/state_file.h"

#define RJ_RECEIVER_IS_LIVE 1
#define RJ_RECEIVER_IS_TRACKED 2

struct rj_receiver_rows {
    struct rj_state_file file;
    int32_t *free_rows;
    int32_t free_count;
};

/* Every row counts as free. False if memory is short; destroy them either way. */
bool rj_receiver_rows_init(struct rj_receiver_rows *rows, const struct rj_state_file *file);
void rj_receiver_rows_destroy(struct rj_receiver_rows *rows);

/* Brings a receiver's row up to date. *row is NULL while it has none; flags of 0 free it. */
void rj_receiver_rows_save(struct rj_receiver_rows *rows, struct rj_saved_receiver **row,
                           struct rj_saved_receiver receiver);

/* Offers a copy of each row that a predecessor left, and frees those for which `take` is false. */
void rj_receiver_rows_restore(struct rj_receiver_rows *rows,
                              bool (*take)(void *context, struct rj_saved_receiver *row,
                                           const struct rj_saved_receiver *copy),
                              void *context);
