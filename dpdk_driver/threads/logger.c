#include "dpdk_driver/threads/logger.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "dpdk_driver/base/now.h"

#define ESCAPE_LENGTH 4
#define DATE_SIZE 32
/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. The rest is for the date. */
#define LINE_SIZE (PIPE_BUF - 2 * DATE_SIZE)
#define STDOUT_PATIENCE_MS 1000
#define LINES_AT_ONCE 256

_Static_assert((int)RJ_SEVERITY_ERROR == (int)RJ_DRIVER_LOG_ERROR &&
                   (int)RJ_SEVERITY_TRACE == (int)RJ_DRIVER_LOG_TRACE,
               "severities are handed to the application as they are");

/* How many bytes the control character at `text` has: ASCII's, or U+0080 to U+009F in UTF-8. */
static int control_length(const uint8_t *text)
{
    if (text[0] < 0x20 || text[0] == 0x7f) {
        return 1;
    }
    return text[0] == 0xc2 && text[1] >= 0x80 && text[1] <= 0x9f ? 2 : 0;
}

void rj_escape(char *line, size_t size, const char *text)
{
    size_t used = 0;
    int to_escape = 0;
    for (const uint8_t *at = (const uint8_t *)text; *at != 0 && used + ESCAPE_LENGTH < size; at++) {
        if (to_escape == 0) {
            to_escape = control_length(at);
        }
        if (to_escape > 0) {
            used += (size_t)snprintf(line + used, size - used, "\\x%02x", *at);
            to_escape--;
        } else {
            line[used++] = (char)*at;
        }
    }
    line[used] = '\0';
}

static bool stdout_has_room(struct rj_logger *logger)
{
    struct pollfd output = {.fd = fileno(stdout), .events = POLLOUT};
    int ready;
    do {
        ready = poll(&output, 1, logger->is_stdout_stalled ? 0 : STDOUT_PATIENCE_MS);
    } while (ready < 0 && errno == EINTR);
    logger->is_stdout_stalled = ready <= 0;
    return ready > 0;
}

/* It goes round stdio, whose lock and buffer a stalled application may hold. */
static bool print_on_stdout(struct rj_logger *logger, enum rj_severity severity, const char *line)
{
    static const char *const names[] = {"ERROR", "WARNING", "INFO", "TRACE"};
    struct timespec now;
    struct tm parts;
    char date[DATE_SIZE];
    char text[PIPE_BUF];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    int length = snprintf(text, sizeof(text), "%s.%06dZ %s %s\n", date,
                          (int)(now.tv_nsec / RJ_MICROSECOND), names[severity], line);
    return stdout_has_room(logger) && write(fileno(stdout), text, (size_t)length) == length;
}

static bool print(struct rj_logger *logger, enum rj_severity severity, const char *text)
{
    if (severity > rj_load_relaxed(&logger->level)) {
        return true;
    }
    char line[LINE_SIZE];
    rj_escape(line, sizeof(line), text);
    if (logger->function == NULL) {
        return print_on_stdout(logger, severity, line);
    }
    logger->function(logger->context, (enum rj_driver_log_level)severity, line);
    return true;
}

static void report_losses(struct rj_logger *logger)
{
    int64_t lost = rj_counter_get(&logger->lost);
    if (lost == logger->lost_reported) {
        return;
    }
    char text[128];
    snprintf(text, sizeof(text),
             "%" PRId64 " log lines were lost, because the log was not read as fast as it was "
             "written",
             lost - logger->lost_reported);
    if (print(logger, RJ_SEVERITY_WARNING, text)) {
        logger->lost_reported = lost;
    }
}

/* A writer that refills a shared journal meanwhile also signals the wake-up. */
static void drain(struct rj_logger *logger, struct rj_journal *journal)
{
    struct rj_journal_line line;
    for (int count = 0; count < LINES_AT_ONCE && journal != NULL && rj_journal_read(journal, &line);
         count++) {
        if (!print(logger, line.severity, line.text)) {
            rj_counter_add_shared(&logger->lost, 1);
        }
    }
}

void rj_logger_flush(struct rj_logger *logger)
{
    pthread_mutex_lock(&logger->printing);
    drain(logger, logger->conductor);
    drain(logger, logger->shared);
    report_losses(logger);
    pthread_mutex_unlock(&logger->printing);
}

void rj_logger_write(struct rj_logger *logger, enum rj_severity severity, const char *format, ...)
{
    if (severity > rj_load_relaxed(&logger->level)) {
        return;
    }
    struct rj_journal_line line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof(line.text), format, arguments);
    va_end(arguments);
    rj_journal_write(logger->shared, severity, "%s", line.text);
    if (!logger->thread.is_started) {
        rj_logger_flush(logger);
    }
}

bool rj_logger_init(struct rj_logger *logger, rj_driver_log_function *function, void *context)
{
    *logger = (struct rj_logger){
        .level = RJ_SEVERITY_INFO,
        .shared = rj_journal_create(&logger->lost),
        .conductor = rj_journal_create(&logger->lost),
        .printing = PTHREAD_MUTEX_INITIALIZER,
        .function = function,
        .context = context,
    };
    rj_wakeup_init(&logger->wakeup);
    bool has_all = logger->shared != NULL && logger->conductor != NULL;
    if (has_all) {
        rj_journal_share(logger->shared, &logger->wakeup);
        /* A traced conductor writes too fast to be polled. No other thread takes this lock. */
        rj_journal_share(logger->conductor, &logger->wakeup);
    }
    return has_all;
}

static void *run(void *argument)
{
    struct rj_logger *logger = argument;
    while (!rj_load_acquire(&logger->is_stopping)) {
        rj_logger_flush(logger);
        rj_wakeup_wait(&logger->wakeup, RJ_NEVER);
    }
    return NULL;
}

bool rj_logger_start(struct rj_logger *logger, const cpu_set_t *cpus, struct rj_fault *fault)
{
    return rj_thread_start(&logger->thread, "rj-logger", cpus, run, logger, fault);
}

void rj_logger_destroy(struct rj_logger *logger)
{
    rj_store_release(&logger->is_stopping, true);
    rj_wakeup_signal(&logger->wakeup);
    rj_thread_join(&logger->thread);
    rj_logger_flush(logger);
    rj_journal_destroy(logger->shared);
    rj_journal_destroy(logger->conductor);
    pthread_mutex_destroy(&logger->printing);
}
