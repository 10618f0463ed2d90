#include "dpdk_driver/state/receivers.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"

bool rj_receiver_rows_init(struct rj_receiver_rows *rows, const struct rj_state_file *file)
{
    int32_t count = file->identity.receiver_count;
    *rows = (struct rj_receiver_rows){*file, rj_allocate((size_t)(count + 1) * sizeof(int32_t))};
    while (rows->free_rows != NULL && count > 0) {
        rows->free_rows[rows->free_count++] = --count;
    }
    return rows->free_rows != NULL;
}

void rj_receiver_rows_destroy(struct rj_receiver_rows *rows)
{
    free(rows->free_rows);
}

void rj_receiver_rows_save(struct rj_receiver_rows *rows, struct rj_saved_receiver **row,
                           struct rj_saved_receiver receiver)
{
    int32_t flags = receiver.flags;
    if (*row == NULL) {
        if (flags == 0 || rows->free_count == 0) {
            return;
        }
        *row = &rows->file.receivers[rows->free_rows[--rows->free_count]];
        receiver.flags = 0;
        receiver.checksum = RJ_STATE_CHECKSUM_OF(&receiver);
        rj_state_file_order(&rows->file);
        **row = receiver;
    }
    rj_state_file_order(&rows->file);
    (*row)->flags = flags;
    if (flags == 0) {
        rows->free_rows[rows->free_count++] = (int32_t)(*row - rows->file.receivers);
        *row = NULL;
    }
}

void rj_receiver_rows_restore(struct rj_receiver_rows *rows,
                              bool (*take)(void *context, struct rj_saved_receiver *row,
                                           const struct rj_saved_receiver *copy),
                              void *context)
{
    rows->free_count = 0;
    for (int32_t index = rows->file.identity.receiver_count - 1; index >= 0; index--) {
        struct rj_saved_receiver *row = &rows->file.receivers[index];
        if (row->flags != 0) {
            struct rj_saved_receiver copy = *row;
            if (copy.checksum == RJ_STATE_CHECKSUM_OF(&copy) && take(context, row, &copy)) {
                continue;
            }
            row->flags = 0;
        }
        rows->free_rows[rows->free_count++] = index;
    }
}
