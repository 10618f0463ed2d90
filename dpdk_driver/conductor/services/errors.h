/* The conductor's errors and warnings, for the error log in cnc.dat and for the driver's log.
 *
 * The error log counts repeats, and only the first of each kind is printed. New kinds are rationed,
 * so that a flood of them can fill neither. */
#pragma once

#include "dpdk_driver/base/journal.h"
#include "dpdk_driver/base/now.h"
#include "shm/commands.h"
#include "shm/error_log.h"

#define RJ_MOST_ADVICE 64

struct rj_errors {
    const struct rj_now *now;
    struct rj_journal *journal;
    struct rj_counter *count;
    int64_t paid_ns; /* when the ration of new errors will be whole again */
    int advice_count;
    uint64_t advice[RJ_MOST_ADVICE]; /* the hashes of what has been given */
    struct rj_error_writer writer;
};

struct rj_error_text {
    char text[RJ_FAULT_TEXT_SIZE + RJ_CHANNEL_MAX + 256];
};

/* Words a fault that happened while `doing` something to `channel`, which may be empty. */
void rj_errors_describe(struct rj_error_text *text, const struct rj_fault *fault, const char *doing,
                        struct rj_text channel);

void rj_errors_record(struct rj_errors *errors, const struct rj_error_text *text);

/* Both of the above. */
void rj_errors_report(struct rj_errors *errors, const struct rj_fault *fault, const char *doing,
                      const char *channel);

/* For something that is going wrong and is nobody's command. It counts as an error, as in Aeron. */
void rj_errors_warn(struct rj_errors *errors, const char *format, ...) RJ_PRINTF(2);

/* For something that works, but perhaps not as it was meant to. It is printed once, and is no
 * error. */
void rj_errors_advise(struct rj_errors *errors, const char *text);
