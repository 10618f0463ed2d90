/* The error log: each distinct error once, with a count and the first and last times it was seen.
 */
#pragma once

#include "shm/codec.h"

struct rj_error_record {
    int32_t length; /* with this header; 0 ends the list */
    int32_t count;
    int64_t last_epoch_ms;
    int64_t first_epoch_ms;
};
RJ_ASSERT_SIZE(rj_error_record, 24);

struct rj_error_log {
    uint8_t *records;
    int64_t length;
};

#define RJ_ERROR_LOG_RECENT 256

/* The driver's side. It finds repeats through a small index, so that recording takes the same time
 * however long the log is. Zero all but `log` to begin. */
struct rj_error_writer {
    struct rj_error_log log;
    int64_t used;
    uint64_t occurrences;
    struct {
        uint64_t hash;
        int64_t offset;
        uint64_t occurrence; /* its latest */
    } recent[RJ_ERROR_LOG_RECENT];
};

/* Records one occurrence, and returns whether it is not a known repeat. A full log keeps counting
 * the errors that it holds. */
bool rj_error_log_record(struct rj_error_writer *writer, struct rj_text text, int64_t epoch_ms);

/* Whether this would be a known repeat. */
bool rj_error_log_knows(const struct rj_error_writer *writer, struct rj_text text);

struct rj_error_entry {
    int32_t count;
    int64_t first_epoch_ms;
    int64_t last_epoch_ms;
    struct rj_text text; /* points into the log */
};

/* Reads the entry at *offset, which starts at 0, and moves past it. False at the end. */
bool rj_error_log_next(const struct rj_error_log *log, int64_t *offset,
                       struct rj_error_entry *entry);
