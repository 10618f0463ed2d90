/* The driver's log: one line for each event.
 *
 * Whatever takes the lines may block, so they wait in journals for a thread that does nothing else.
 * A line that finds its journal full is lost and counted. So is a line for a stdout that has taken
 * nothing for a second. */
#pragma once

#include "dpdk_driver/base/journal.h"
#include "dpdk_driver/port/thread.h"
#include "include/ramjet_driver.h"

/* Must not move. */
struct rj_logger {
    enum rj_severity level; /* lines less severe than this are left out; any thread may store it */
    struct rj_journal *shared; /* for any thread that does not poll */
    struct rj_journal *conductor;
    struct rj_counter lost;

    struct rj_wakeup wakeup;
    struct rj_thread thread;
    bool is_stopping;
    pthread_mutex_t printing; /* guards the fields below */
    rj_driver_log_function *function;
    void *context;
    int64_t lost_reported;
    bool is_stdout_stalled;
};

/* A NULL `function` prints on stdout. False if memory is short; destroy it either way. */
bool rj_logger_init(struct rj_logger *logger, rj_driver_log_function *function, void *context);

/* Until this succeeds, rj_logger_write() prints on its caller's thread. */
bool rj_logger_start(struct rj_logger *logger, const cpu_set_t *cpus, struct rj_fault *fault);

/* Prints what is left, and waits for a `function` that is running. Nobody may write any more. */
void rj_logger_destroy(struct rj_logger *logger);

/* For any thread that does not poll. */
void rj_logger_write(struct rj_logger *logger, enum rj_severity severity, const char *format, ...)
    RJ_PRINTF(3);

/* Prints what the journals hold, on the caller's thread, which may block. */
void rj_logger_flush(struct rj_logger *logger);

/* Copies as much of `text` as fits, writing each byte of a control character as \xNN. */
void rj_escape(char *line, size_t size, const char *text);
