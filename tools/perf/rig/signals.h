/* The controller takes signals only while it waits, so that it can always clean up. */
#pragma once

#include "shm/atomic.h"

/* Blocks the signals that end a program, and those that its children send. */
bool perf_signals_hold(void);

/* For a new child: back to the defaults. */
void perf_signals_release(void);

/* Sleeps until a signal comes, `input` (unless it is -1) is readable, or the time is up. True if it
 * is readable. */
bool perf_signals_wait(int input, int64_t timeout_ns);

/* The signal that has asked the program to end, or 0. */
int perf_interruption(void);
