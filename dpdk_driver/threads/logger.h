/* The driver's log: one line for each event. It takes a lock and may write to a file, so polling
 * threads use a journal instead. */
#pragma once

#include <pthread.h>

#include "dpdk_driver/base/journal.h"
#include "include/ramjet_driver.h"

struct rj_logger {
    pthread_mutex_t mutex;
    rj_driver_log_function *function;
    void *context;
    enum rj_severity level;
};

/* A NULL `function` prints on stdout. Lines less severe than `level` are dropped. */
void rj_logger_init(struct rj_logger *logger, rj_driver_log_function *function, void *context,
                    enum rj_severity level);
void rj_logger_destroy(struct rj_logger *logger);

void rj_logger_write(struct rj_logger *logger, enum rj_severity severity, const char *format, ...)
    RJ_PRINTF(3);

/* Logs what a journal holds, up to a bound. Returns the number of lines. */
int rj_logger_drain(struct rj_logger *logger, struct rj_journal *journal);

/* Copies as much of `text` as fits, writing each byte of a control character as \xNN. */
void rj_escape(char *line, size_t size, const char *text);
