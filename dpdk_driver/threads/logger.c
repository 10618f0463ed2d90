#include "dpdk_driver/threads/logger.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#define TEXT_SIZE 2048
#define ESCAPE_LENGTH 4
#define MOST_LINES_AT_ONCE 256

_Static_assert((int)RJ_SEVERITY_ERROR == (int)RJ_DRIVER_LOG_ERROR &&
                   (int)RJ_SEVERITY_TRACE == (int)RJ_DRIVER_LOG_TRACE,
               "severities are handed to the application as they are");

static void print_line(void *context, enum rj_driver_log_level level, const char *line)
{
    static const char *const names[] = {"ERROR", "WARNING", "INFO", "TRACE"};
    (void)context;
    struct timespec now;
    struct tm parts;
    char date[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    printf("%s.%06ldZ %s %s\n", date, now.tv_nsec / RJ_MICROSECOND, names[level], line);
    fflush(stdout);
}

void rj_logger_init(struct rj_logger *logger, rj_driver_log_function *function, void *context,
                    enum rj_severity level)
{
    *logger = (struct rj_logger){
        .function = function != NULL ? function : print_line,
        .context = context,
        .level = level,
    };
    pthread_mutex_init(&logger->mutex, NULL);
}

void rj_logger_destroy(struct rj_logger *logger)
{
    pthread_mutex_destroy(&logger->mutex);
}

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

void rj_logger_write(struct rj_logger *logger, enum rj_severity severity, const char *format, ...)
{
    if (severity > logger->level) {
        return;
    }
    char text[TEXT_SIZE];
    char line[TEXT_SIZE * ESCAPE_LENGTH];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    rj_escape(line, sizeof(line), text);
    pthread_mutex_lock(&logger->mutex);
    logger->function(logger->context, (enum rj_driver_log_level)severity, line);
    pthread_mutex_unlock(&logger->mutex);
}

int rj_logger_drain(struct rj_logger *logger, struct rj_journal *journal)
{
    struct rj_journal_line line;
    int count = 0;
    while (count < MOST_LINES_AT_ONCE && journal != NULL && rj_journal_read(journal, &line)) {
        rj_logger_write(logger, line.severity, "%s", line.text);
        count++;
    }
    return count;
}
