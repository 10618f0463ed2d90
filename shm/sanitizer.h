/* For builds with AddressSanitizer or ThreadSanitizer. In other builds this costs nothing. */
#pragma once

#include <stdbool.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define RJ_IS_SANITIZED true
#else
#define RJ_IS_SANITIZED false
#endif

/* ThreadSanitizer sees one process. These two show it an order between the driver's threads that
 * passes through a client: one thread releases to the client, and another acquires from it. */
#if defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#define RJ_RELEASED_TO_CLIENT(address) __tsan_release(address)
#define RJ_ACQUIRED_FROM_CLIENT(address) __tsan_acquire(address)
#else
#define RJ_RELEASED_TO_CLIENT(address) ((void)0)
#define RJ_ACQUIRED_FROM_CLIENT(address) ((void)0)
#endif

/* For a function that only reads what another may be writing, as a sequence lock's reader does:
 * its caller finds out afterwards whether that was so, and then drops the value. */
#define RJ_SPECULATIVE_READ __attribute__((no_sanitize_thread))
