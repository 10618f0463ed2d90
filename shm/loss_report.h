/* loss-report.dat: one record for each image that has had a gap. */
#pragma once

#include "shm/codec.h"

#define RJ_LOSS_REPORT_FILE "loss-report.dat"

/* Followed by the channel and the source, each a count and its bytes. */
struct rj_loss_record {
    int64_t count; /* 0 ends the list */
    int64_t bytes;
    int64_t first_epoch_ms;
    int64_t last_epoch_ms;
    int32_t session_id;
    int32_t stream_id;
};
RJ_ASSERT_SIZE(rj_loss_record, 40);

struct rj_loss_report {
    uint8_t *records;
    int64_t length;
    int64_t offset; /* where the next record is written, or read; starts at 0 */
};

struct rj_loss_entry {
    struct rj_loss_record record;
    struct rj_text channel;
    struct rj_text source;
};

/* Appends a record. NULL when the file is full. */
struct rj_loss_record *rj_loss_report_add(struct rj_loss_report *report,
                                          const struct rj_loss_entry *entry);

void rj_loss_record_observe(struct rj_loss_record *record, int64_t count, int64_t bytes,
                            int64_t epoch_ms);

/* Reads the next record; its text points into the file. False at the end. */
bool rj_loss_report_next(struct rj_loss_report *report, struct rj_loss_entry *entry);
