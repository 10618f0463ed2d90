#include "dpdk_driver/conductor/services/errors.h"

#include <stdarg.h>
#include <stdio.h>

#define NEW_ERROR_BURST 200
#define NEW_ERROR_INTERVAL_NS RJ_SECOND
/* Stock tools tell a warning from an error by this word. The driver's log has its own. */
#define WARNING "WARNING: "

static bool take_ration(struct rj_errors *errors)
{
    int64_t paid_ns = rj_max(errors->paid_ns, errors->now->ns) + NEW_ERROR_INTERVAL_NS;
    if (paid_ns - errors->now->ns > NEW_ERROR_BURST * NEW_ERROR_INTERVAL_NS) {
        return false;
    }
    errors->paid_ns = paid_ns;
    return true;
}

static void record(struct rj_errors *errors, enum rj_severity severity, const char *text)
{
    if (!rj_error_log_knows(&errors->writer, rj_text_of(text)) && !take_ration(errors)) {
        severity = RJ_SEVERITY_WARNING;
        text = WARNING "new errors are coming too quickly to be recorded, and are only counted";
    }
    if (rj_error_log_record(&errors->writer, rj_text_of(text), rj_epoch_ms(*errors->now))) {
        rj_journal_write(errors->journal, severity, "%s",
                         severity == RJ_SEVERITY_WARNING ? text + strlen(WARNING) : text);
    }
    rj_counter_add(errors->count, 1);
}

/* It starts as a stock C driver's does, since programs look for that: the negated code, or errno.
 */
void rj_errors_describe(struct rj_error_text *text, const struct rj_fault *fault, const char *doing,
                        struct rj_text channel)
{
    snprintf(text->text, sizeof(text->text), "(%d) %s: %s (%s%s%.*s)",
             fault->os_error != 0 ? fault->os_error : -(int)fault->code,
             rj_fault_name((int32_t)fault->code), fault->text, doing,
             channel.length > 0 ? ": " : "", (int)rj_min(channel.length, RJ_CHANNEL_MAX),
             channel.bytes);
}

void rj_errors_record(struct rj_errors *errors, const struct rj_error_text *text)
{
    record(errors, RJ_SEVERITY_ERROR, text->text);
}

void rj_errors_report(struct rj_errors *errors, const struct rj_fault *fault, const char *doing,
                      const char *channel)
{
    struct rj_error_text text;
    rj_errors_describe(&text, fault, doing, rj_text_of(channel));
    rj_errors_record(errors, &text);
}

void rj_errors_warn(struct rj_errors *errors, const char *format, ...)
{
    struct rj_error_text text = {WARNING};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text + strlen(WARNING), sizeof(text.text) - strlen(WARNING), format, arguments);
    va_end(arguments);
    record(errors, RJ_SEVERITY_WARNING, text.text);
}

void rj_errors_advise(struct rj_errors *errors, const char *text)
{
    uint64_t hash = rj_text_hash(rj_text_of(text));
    int index = 0;
    while (index < errors->advice_count && errors->advice[index] != hash) {
        index++;
    }
    if (index == errors->advice_count && index < RJ_MOST_ADVICE) {
        errors->advice[errors->advice_count++] = hash;
        rj_journal_write(errors->journal, RJ_SEVERITY_WARNING, "%s", text);
    }
}
