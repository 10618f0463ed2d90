#include "dpdk_driver/conductor/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define REPORT_SIZE (RJ_FAULT_TEXT_SIZE + RJ_CHANNEL_MAX + 256)
#define NEW_ERROR_BURST 200
#define NEW_ERROR_INTERVAL_NS RJ_SECOND

void rj_emit(struct rj_conductor *conductor, const struct rj_event *event)
{
    rj_trace(conductor, "event: %s id=%" PRId64 " %.*s", rj_event_name(event->type), event->id,
             (int)event->text.length, event->text.length > 0 ? event->text.bytes : "");
    rj_outbox_post(&conductor->outbox, event, conductor->now.ns);
}

void rj_emit_success(struct rj_conductor *conductor, int64_t correlation_id)
{
    rj_emit(conductor, &(struct rj_event){.type = RJ_EVENT_SUCCESS, .id = correlation_id});
}

static bool take_allowance(struct rj_conductor *conductor)
{
    int64_t paid_ns = rj_max(conductor->errors_paid_ns, conductor->now.ns) + NEW_ERROR_INTERVAL_NS;
    if (paid_ns - conductor->now.ns > NEW_ERROR_BURST * NEW_ERROR_INTERVAL_NS) {
        return false;
    }
    conductor->errors_paid_ns = paid_ns;
    return true;
}

/* Only the first of each kind goes to the journal; the error log counts the rest. New kinds are
 * rationed, so that a flood of them can fill neither at once. */
static void record(struct rj_conductor *conductor, enum rj_severity severity, const char *text)
{
    if (!rj_error_log_knows(&conductor->errors, rj_text_of(text)) && !take_allowance(conductor)) {
        severity = RJ_SEVERITY_WARNING;
        text = "WARNING: new errors are coming too quickly to be recorded, and are only counted";
    }
    if (rj_error_log_record(&conductor->errors, rj_text_of(text), rj_epoch_ms(conductor->now))) {
        rj_journal_write(conductor->journal, severity, "%s",
                         severity == RJ_SEVERITY_WARNING ? text + strlen("WARNING: ") : text);
    }
    rj_conductor_count(conductor, RJ_SYSTEM_ERRORS);
}

/* It starts as a stock C driver's does, since programs look for that: the negated code, or errno.
 */
static void describe(char text[REPORT_SIZE], const struct rj_fault *fault, const char *doing,
                     struct rj_text channel)
{
    snprintf(text, REPORT_SIZE, "(%d) %s: %s (%s%s%.*s)",
             fault->os_error != 0 ? fault->os_error : -(int)fault->code,
             rj_fault_name((int32_t)fault->code), fault->text, doing,
             channel.length > 0 ? ": " : "", (int)rj_min(channel.length, RJ_CHANNEL_MAX),
             channel.bytes);
}

void rj_report_fault(struct rj_conductor *conductor, const struct rj_fault *fault,
                     const char *doing, struct rj_text channel)
{
    char text[REPORT_SIZE];
    describe(text, fault, doing, channel);
    record(conductor, RJ_SEVERITY_ERROR, text);
}

void rj_report_refusal(struct rj_conductor *conductor, const struct rj_command *command)
{
    const struct rj_fault *fault = &conductor->fault;
    const char *name = rj_command_name(command->type);
    char text[REPORT_SIZE];
    describe(text, fault, name != NULL ? name : "reading a command", command->text);
    if (fault->code != RJ_FAULT_TRY_AGAIN) {
        record(conductor, RJ_SEVERITY_ERROR, text);
    }
    rj_emit(conductor, &(struct rj_event){
                           .type = RJ_EVENT_ERROR,
                           .id = command->correlation_id,
                           .code = (int32_t)fault->code,
                           .text = rj_text_of(text),
                       });
}

void rj_report_warning(struct rj_conductor *conductor, const char *format, ...)
{
    /* Stock tools tell a warning from an error by this word. */
    char text[REPORT_SIZE] = "WARNING: ";
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof(text) - used, format, arguments);
    va_end(arguments);
    record(conductor, RJ_SEVERITY_WARNING, text);
}

bool rj_check_limit(struct rj_conductor *conductor, int64_t used, int64_t limit, const char *things,
                    const char *setting)
{
    if (used < limit) {
        return true;
    }
    rj_counter_add_shared(&conductor->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
    return rj_fail(&conductor->fault, RJ_FAULT_GENERIC,
                   "the driver is at its limit of %" PRId64 " %s; close some, or raise %s", limit,
                   things, setting);
}
