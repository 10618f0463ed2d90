#include "dpdk_driver/runtime/reload_verb.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/base/text_buffer.h"
#include "dpdk_driver/runtime/control.h"
#include "dpdk_driver/runtime/reload.h"
#include "dpdk_driver/settings/changes.h"

#define ANSWER_SIZE (64 * 1024)
#define PATIENCE_SECONDS 80 /* within systemd's default of 90 */

_Static_assert(RJ_RELOAD_APPLIED == 0 && RJ_RELOAD_FAILED == 1 && RJ_RELOAD_REFUSED == 2,
               "they are ramjetd's exit statuses");

struct request {
    const struct rj_reload_verb *verb;
    struct rj_settings_reader *reader;
    struct rj_settings before;
    struct rj_settings after;
    int32_t live_changes;
    int32_t other_changes;
    struct rj_text_buffer text;
    char answer[ANSWER_SIZE];
};

/* A line for the operator, and for the log. */
static RJ_PRINTF(3) void say(struct request *request, enum rj_severity severity, const char *format,
                             ...)
{
    char line[RJ_FAULT_TEXT_SIZE];
    char escaped[4 * sizeof(line)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    rj_logger_write(&request->verb->driver->logger, severity, "reload: %s", line);
    rj_escape(escaped, sizeof(escaped), line);
    rj_text_buffer_text(&request->text, escaped);
    rj_text_buffer_character(&request->text, '\n');
}

static const char *shown(const char *value)
{
    return value != NULL ? value : "unset";
}

static void count_change(void *context, const struct rj_setting_change *change)
{
    struct request *request = context;
    request->live_changes += change->is_live;
    request->other_changes += !change->is_live;
    if (!change->is_live) {
        say(request, RJ_SEVERITY_WARNING, "%s needs a take-over to go from %.200s to %.200s",
            change->name, shown(change->before), shown(change->after));
    }
}

static void tell_of_change(void *context, const struct rj_setting_change *change)
{
    say(context, RJ_SEVERITY_INFO, "%s is now %.400s (it was %.400s)", change->name,
        shown(change->after), shown(change->before));
}

static bool has_note(const struct rj_settings_reader *reader, const char *wanted)
{
    const char *note;
    for (int32_t index = 0; (note = rj_settings_note(reader, index)) != NULL; index++) {
        if (strcmp(note, wanted) == 0) {
            return true;
        }
    }
    return false;
}

/* Such as of a misspelt name, which would otherwise pass for no change. */
static void tell_of_new_notes(struct request *request)
{
    const char *note;
    for (int32_t index = 0; (note = rj_settings_note(request->reader, index)) != NULL; index++) {
        if (!has_note(*request->verb->in_force, note)) {
            say(request, RJ_SEVERITY_INFO, "%s", note);
        }
    }
}

/* A pipe would now be empty, and so would seem to take its settings away. */
static bool check_files(const struct rj_reload_verb *verb, struct rj_fault *fault)
{
    for (int index = 0; index < verb->argument_count; index++) {
        struct rj_text path = rj_text_of(verb->arguments[index]);
        struct stat status;
        rj_text_take_prefix(&path, "file://");
        if (path.bytes[0] != '-' && stat(path.bytes, &status) == 0 && !S_ISREG(status.st_mode)) {
            return rj_fail(fault, RJ_FAULT_GENERIC,
                           "%s is not a regular file, so the driver cannot read it again; use "
                           "`ramjetd --take-over` with one that is",
                           path.bytes);
        }
    }
    return true;
}

static bool read_again(struct request *request, struct rj_fault *fault)
{
    const struct rj_reload_verb *verb = request->verb;
    request->reader = rj_settings_reader_create();
    return (request->reader != NULL || rj_fail_memory(fault)) && check_files(verb, fault) &&
           rj_settings_read_environment(request->reader, environ, fault) &&
           rj_settings_read_arguments(request->reader, verb->argument_count, verb->arguments,
                                      fault) &&
           rj_settings_resolve(request->reader, &request->after, fault) &&
           rj_settings_resolve(*verb->in_force, &request->before, fault) &&
           (rj_settings_each_change(*verb->in_force, request->reader, count_change, request) ||
            rj_fail_memory(fault));
}

static enum rj_reload_result try_reload(struct request *request, struct rj_fault *fault)
{
    if (!read_again(request, fault)) {
        return fault->os_error == ENOMEM ? RJ_RELOAD_FAILED : RJ_RELOAD_REFUSED;
    }
    if (request->other_changes > 0) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                     "put %s back and reload again, or apply everything with `ramjetd --take-over`",
                     request->other_changes == 1 ? "that setting" : "those settings");
        return RJ_RELOAD_REFUSED;
    }
    fault->code = RJ_FAULT_NONE;
    return request->live_changes == 0
               ? RJ_RELOAD_APPLIED
               : rj_reload(request->verb->driver, &request->before, &request->after, fault);
}

static enum rj_reload_result carry_out(struct request *request)
{
    struct rj_settings_reader **in_force = request->verb->in_force;
    struct rj_fault fault = {0};
    enum rj_reload_result result = try_reload(request, &fault);
    if (result != RJ_RELOAD_APPLIED) {
        say(request, RJ_SEVERITY_WARNING, "nothing was changed: %s", fault.text);
        return result;
    }
    rj_settings_each_change(*in_force, request->reader, tell_of_change, request);
    tell_of_new_notes(request);
    if (fault.code != RJ_FAULT_NONE) {
        say(request, RJ_SEVERITY_WARNING, "%s", fault.text);
    }
    if (request->live_changes == 0) {
        say(request, RJ_SEVERITY_INFO, "no setting has changed in the files that the driver reads");
    }
    struct rj_settings_reader *old = *in_force;
    *in_force = request->reader;
    request->reader = old;
    return result;
}

void rj_reload_serve(void *context, int connection)
{
    static const char no_memory[] = "\1nothing was changed: the driver is out of memory\n";
    struct request *request = RJ_NEW(struct request);
    if (request == NULL) {
        send(connection, no_memory, strlen(no_memory), MSG_NOSIGNAL);
        return;
    }
    request->verb = context;
    request->text = rj_text_buffer_on(request->answer + 1, sizeof(request->answer) - 1);
    request->answer[0] = (char)carry_out(request);
    send(connection, request->answer, 1 + strlen(request->answer + 1), MSG_NOSIGNAL);
    rj_settings_reader_destroy(request->reader);
    free(request);
}

static ssize_t fetch_answer(const char *directory, char *answer, struct rj_fault *fault)
{
    int connection = rj_control_ask(directory, RJ_VERB_RELOAD, PATIENCE_SECONDS * RJ_SECOND, fault);
    if (connection < 0) {
        return -1;
    }
    ssize_t length = recv(connection, answer, ANSWER_SIZE, 0);
    if (length < 0 && errno == EAGAIN) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                     "the driver has not answered in %d s. It may still reload; see its log",
                     PATIENCE_SECONDS);
    } else if (length <= 0) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                     "the driver did not answer. It has stopped, or this is neither its user nor "
                     "root");
    }
    close(connection);
    return length;
}

int rj_reload_ask(const struct rj_settings *settings)
{
    static char answer[ANSWER_SIZE];
    char usual[RJ_DIRECTORY_SIZE];
    struct rj_fault fault;
    rj_default_directory(usual, sizeof(usual));
    const char *given = settings->directory.path;
    ssize_t length = fetch_answer(given[0] != '\0' ? given : usual, answer, &fault);
    if (length <= 0) {
        rj_escape(answer, sizeof(answer), fault.text);
        fprintf(stderr, "ramjetd: %s\n", answer);
        return RJ_RELOAD_FAILED;
    }
    fwrite(answer + 1, 1, (size_t)length - 1, answer[0] == RJ_RELOAD_APPLIED ? stdout : stderr);
    return (uint8_t)answer[0];
}
