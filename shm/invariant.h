/* Invariants: what Ramjet's own code guarantees to itself. A broken one ends the process with its
 * file, line and condition, since going on could lose or misdirect a message.
 *
 * Never assert what a packet, a user or shared memory supplies. Check that, and refuse it. */
#pragma once

#include "shm/atomic.h"

/* Checked in every build, whatever NDEBUG says. */
#define RJ_ASSERT(condition) \
    (rj_likely(condition) ? (void)0 : rj_assertion_failed(#condition, __FILE__, __LINE__))

/* For code that runs for each message or packet. Checked only in builds with the tests, so the
 * condition must have no effect. */
#ifdef RJ_DATA_PATH_ASSERTIONS
#define RJ_ASSERT_DATA_PATH(condition) RJ_ASSERT(condition)
#else
#define RJ_ASSERT_DATA_PATH(condition) ((void)sizeof(!(condition)))
#endif

_Noreturn void rj_assertion_failed(const char *condition, const char *file, int line)
    __attribute__((cold));
