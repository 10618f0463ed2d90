/* The clock, and being asked to stop. */
#pragma once

#include "shm/atomic.h"

int64_t rj_cli_now_ns(void); /* monotonic */
int64_t rj_cli_epoch_ms(void);

/* From now on SIGINT, SIGTERM and SIGHUP interrupt system calls and set rj_cli_must_stop(). */
void rj_cli_catch_stop(void);
bool rj_cli_must_stop(void);

/* Ends early on a signal. */
void rj_cli_sleep(int64_t ns);
