/* Log lines on their way to the one thread that prints them, so that no other waits for the log. */
#pragma once

#include "dpdk_driver/base/wakeup.h"
#include "shm/counters.h"
#include "shm/fault.h"

enum rj_severity {
    RJ_SEVERITY_ERROR,
    RJ_SEVERITY_WARNING,
    RJ_SEVERITY_INFO,
    RJ_SEVERITY_TRACE,
};

struct rj_journal_line {
    enum rj_severity severity;
    char text[RJ_FAULT_TEXT_SIZE + 252]; /* may hold users' text, control characters included */
};

struct rj_journal;

/* For one writer, which makes no system call. Lines that find it full are counted in `drops`, which
 * may be NULL. NULL if memory is short. */
struct rj_journal *rj_journal_create(struct rj_counter *drops);
void rj_journal_destroy(struct rj_journal *journal);

/* Before its first use: any thread may write to it, under a brief lock, and each line wakes
 * `reader`. */
void rj_journal_share(struct rj_journal *journal, struct rj_wakeup *reader);

/* Never waits for the reader. A NULL journal discards the line. */
void rj_journal_write(struct rj_journal *journal, enum rj_severity severity, const char *format,
                      ...) RJ_PRINTF(3);

bool rj_journal_read(struct rj_journal *journal, struct rj_journal_line *line);
