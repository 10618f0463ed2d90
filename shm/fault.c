#include "shm/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void rj_fault_set(struct rj_fault *fault, enum rj_fault_code code, int os_error, const char *format,
                  ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->text, sizeof(fault->text), format, arguments);
    va_end(arguments);
    fault->code = code;
    fault->os_error = os_error;
    if (os_error != 0) {
        char buffer[128];
        rj_fault_append(fault, ": %s", strerror_r(os_error, buffer, sizeof(buffer)));
    }
}

void rj_fault_append(struct rj_fault *fault, const char *format, ...)
{
    size_t used = strlen(fault->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->text + used, sizeof(fault->text) - used, format, arguments);
    va_end(arguments);
}

const char *rj_fault_name(int32_t code)
{
    static const char *const names[] = {
        [RJ_FAULT_NONE] = "no error",
        [RJ_FAULT_INVALID_CHANNEL] = "invalid channel",
        [RJ_FAULT_UNKNOWN_SUBSCRIPTION] = "unknown subscription",
        [RJ_FAULT_UNKNOWN_PUBLICATION] = "unknown publication",
        [RJ_FAULT_CHANNEL_ENDPOINT] = "channel endpoint error",
        [RJ_FAULT_UNKNOWN_COUNTER] = "unknown counter",
        [RJ_FAULT_UNKNOWN_COMMAND] = "unknown command type",
        [RJ_FAULT_MALFORMED_COMMAND] = "malformed command",
        [RJ_FAULT_NOT_SUPPORTED] = "not supported",
        [RJ_FAULT_UNKNOWN_HOST] = "unknown host",
        [RJ_FAULT_TRY_AGAIN] = "resource temporarily unavailable",
        [RJ_FAULT_GENERIC] = "generic error, see message",
        [RJ_FAULT_STORAGE_SPACE] = "insufficient storage space",
        [RJ_FAULT_IMAGE_REJECTED] = "image rejected",
        [RJ_FAULT_PUBLICATION_REVOKED] = "publication revoked",
    };
    return code >= 0 && (size_t)code < RJ_COUNT_OF(names) ? names[code] : "unknown error code";
}
