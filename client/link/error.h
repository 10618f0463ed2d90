/* Filling in errors. Each function ignores a NULL error. */
#pragma once

#include "include/ramjet.h"
#include "shm/fault.h"

/* Clears the error, and sets its code and message. */
void rj_error_set(struct rj_error *error, enum rj_error_code code, const char *format, ...)
    RJ_PRINTF(3);

/* False, for `return rj_error_fail(...)`. */
#define rj_error_fail(...) (rj_error_set(__VA_ARGS__), false)

void rj_error_append(struct rj_error *error, const char *format, ...) RJ_PRINTF(2);

/* Puts "<text>: " before the message. */
void rj_error_prefix(struct rj_error *error, const char *format, ...) RJ_PRINTF(2);

void rj_error_copy(struct rj_error *error, const struct rj_error *source);

/* These are false too. */
bool rj_error_no_memory(struct rj_error *error);
bool rj_error_closing(struct rj_error *error);
bool rj_error_too_long(struct rj_error *error, const char *what, size_t length, int64_t limit);

/* For a file of the driver's that could not be opened or mapped. */
void rj_error_from_fault(struct rj_error *error, const struct rj_fault *fault);
