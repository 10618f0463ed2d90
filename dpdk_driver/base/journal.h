/* Log lines from threads that must not write to a file. Each such thread has a journal of its own,
 * and the housekeeper prints what they hold. */
#pragma once

#include "shm/counters.h"

enum rj_severity {
    RJ_SEVERITY_ERROR,
    RJ_SEVERITY_WARNING,
    RJ_SEVERITY_INFO,
    RJ_SEVERITY_TRACE,
};

struct rj_journal_line {
    enum rj_severity severity;
    char text[508]; /* may hold users' text, control characters included */
};

struct rj_journal;

/* Lines that find it full are counted in `drops`, which may be NULL. */
struct rj_journal *rj_journal_create(struct rj_counter *drops);
void rj_journal_destroy(struct rj_journal *journal);

/* Never waits. A NULL journal discards the line. */
void rj_journal_write(struct rj_journal *journal, enum rj_severity severity, const char *format,
                      ...) RJ_PRINTF(3);

bool rj_journal_read(struct rj_journal *journal, struct rj_journal_line *line);
