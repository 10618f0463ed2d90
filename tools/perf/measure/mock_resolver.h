/* A name look-up that hangs, for a driver embedded in this process.
 *
 * This program defines getaddrinfo(). A look-up of PERF_HUNG_HOST blocks there, and asks no name
 * server; every other one goes on to the C library. */
#pragma once

#include <stdbool.h>

#define PERF_HUNG_HOST "hung.ramjet-perf.invalid"

/* While this is on, the look-up blocks. Turning it off makes it fail. */
void perf_mock_resolver_hang(bool hangs);

/* Whether some thread is blocked in it now. */
bool perf_mock_resolver_is_blocking(void);
