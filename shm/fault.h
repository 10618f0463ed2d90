/* An error as a value: one of Aeron's error codes, and a sentence that names cause and cure. */
#pragma once

#include "shm/atomic.h"

/* The codes of an ERROR event. */
enum rj_fault_code {
    RJ_FAULT_NONE = 0,
    RJ_FAULT_INVALID_CHANNEL = 1,
    RJ_FAULT_UNKNOWN_SUBSCRIPTION = 2,
    RJ_FAULT_UNKNOWN_PUBLICATION = 3,
    RJ_FAULT_CHANNEL_ENDPOINT =
        4, /* old drivers only; never sent, as Java would not take it for a reply */
    RJ_FAULT_UNKNOWN_COUNTER = 5,
    RJ_FAULT_UNKNOWN_COMMAND = 6,
    RJ_FAULT_MALFORMED_COMMAND = 7,
    RJ_FAULT_NOT_SUPPORTED = 8,
    RJ_FAULT_UNKNOWN_HOST = 9,
    RJ_FAULT_TRY_AGAIN = 10,
    RJ_FAULT_GENERIC = 11,
    RJ_FAULT_STORAGE_SPACE = 12,
    RJ_FAULT_IMAGE_REJECTED = 13,
    RJ_FAULT_PUBLICATION_REVOKED = 14,
};

#define RJ_FAULT_TEXT_SIZE 1024

struct rj_fault {
    enum rj_fault_code code;
    int os_error; /* the errno behind it, or 0 */
    char text[RJ_FAULT_TEXT_SIZE];
};

/* Fills in a fault. Text that does not fit is cut. */
void rj_fault_set(struct rj_fault *fault, enum rj_fault_code code, int os_error, const char *format,
                  ...) RJ_PRINTF(4);

/* Both are false, for `return rj_fail(...)`. rj_fail_os appends ": <the errno's text>". */
#define rj_fail(fault, code, ...) (rj_fault_set((fault), (code), 0, __VA_ARGS__), false)
#define rj_fail_os(fault, os_error, ...) \
    (rj_fault_set((fault), RJ_FAULT_GENERIC, (os_error), __VA_ARGS__), false)

/* Adds to the end of the text: the cure, or what a caller knows of the context. */
void rj_fault_append(struct rj_fault *fault, const char *format, ...) RJ_PRINTF(2);

/* A few lower-case words for any code, known or not. */
const char *rj_fault_name(int32_t code);
