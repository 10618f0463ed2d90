#include "client/link/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void rj_error_set(struct rj_error *error, enum rj_error_code code, const char *format, ...)
{
    if (error == NULL) {
        return;
    }
    memset(error, 0, offsetof(struct rj_error, message));
    error->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
}

void rj_error_append(struct rj_error *error, const char *format, ...)
{
    if (error == NULL) {
        return;
    }
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof(error->message) - used, format, arguments);
    va_end(arguments);
}

void rj_error_prefix(struct rj_error *error, const char *format, ...)
{
    if (error == NULL) {
        return;
    }
    char rest[sizeof(error->message)];
    snprintf(rest, sizeof(rest), "%s", error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    rj_error_append(error, ": %s", rest);
}

void rj_error_copy(struct rj_error *error, const struct rj_error *source)
{
    if (error != NULL) {
        *error = *source;
    }
}

bool rj_error_no_memory(struct rj_error *error)
{
    if (error != NULL) {
        rj_error_set(error, RJ_ERROR_SYSTEM, "the client is out of memory");
        error->os_error = ENOMEM;
    }
    return false;
}

bool rj_error_closing(struct rj_error *error)
{
    return rj_error_fail(error, RJ_ERROR_CLOSING, "the client has been closed");
}

bool rj_error_too_long(struct rj_error *error, const char *what, size_t length, int64_t limit)
{
    if (error != NULL) {
        rj_error_set(error, RJ_ERROR_TOO_LONG, "the %s has %zu bytes, and the limit is %" PRId64,
                     what, length, limit);
        error->limit = limit;
    }
    return false;
}

void rj_error_from_fault(struct rj_error *error, const struct rj_fault *fault)
{
    if (error == NULL) {
        return;
    }
    if (fault->os_error == EACCES || fault->os_error == EPERM || fault->os_error == EROFS) {
        rj_error_set(error, RJ_ERROR_NO_PERMISSION,
                     "%s. A client must be able to read and write the driver's files: run it as "
                     "the driver's user, or share them through a group",
                     fault->text);
    } else {
        rj_error_set(error, fault->os_error != 0 ? RJ_ERROR_SYSTEM : RJ_ERROR_DAMAGED, "%s",
                     fault->text);
    }
    error->os_error = fault->os_error;
}

const char *rj_error_name(enum rj_error_code code)
{
    static const char *const names[] = {
        [RJ_ERROR_NONE] = "no error",
        [RJ_ERROR_RING_FULL] = "ring full",
        [RJ_ERROR_BACKLOG] = "backlog",
        [RJ_ERROR_DRIVER_STALLED] = "driver stalled",
        [RJ_ERROR_DRIVER_DEAD] = "driver dead",
        [RJ_ERROR_DRIVER_SHUT_DOWN] = "driver shut down",
        [RJ_ERROR_NO_DRIVER] = "no driver",
        [RJ_ERROR_NO_PERMISSION] = "no permission",
        [RJ_ERROR_INCOMPATIBLE] = "incompatible version",
        [RJ_ERROR_TOO_LONG] = "too long",
        [RJ_ERROR_CLOSING] = "client closing",
        [RJ_ERROR_REFUSED] = "refused by the driver",
        [RJ_ERROR_TIMED_OUT] = "timed out",
        [RJ_ERROR_CLIENT_TIMED_OUT] = "client timed out",
        [RJ_ERROR_EVENTS_LOST] = "events lost",
        [RJ_ERROR_INVALID_ARGUMENT] = "invalid argument",
        [RJ_ERROR_SYSTEM] = "system error",
        [RJ_ERROR_DAMAGED] = "shared memory damaged",
        [RJ_ERROR_REJECTED] = "rejected by a receiver",
        [RJ_ERROR_NOT_RESTORED] = "not restored",
    };
    return (size_t)code < RJ_COUNT_OF(names) ? names[code] : "unknown error";
}

const char *rj_offer_name(int64_t result)
{
    static const char *const names[] = {
        [-RJ_OFFER_NOT_CONNECTED] = "not connected",
        [-RJ_OFFER_BACK_PRESSURED] = "back pressured",
        [-RJ_OFFER_TRY_AGAIN] = "try again",
        [-RJ_OFFER_CLOSED] = "closed",
        [-RJ_OFFER_MAX_POSITION] = "maximum position reached",
        [-RJ_OFFER_TOO_LONG] = "too long",
        [-RJ_OFFER_INVALID] = "invalid block",
    };
    if (result >= 0) {
        return "success";
    }
    return result > -(int64_t)RJ_COUNT_OF(names) ? names[-result] : "unknown result";
}
