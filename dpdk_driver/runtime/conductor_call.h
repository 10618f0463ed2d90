/* Lets one thread that may wait have a function run between two of the conductor's duty cycles. */
#pragma once

#include "shm/atomic.h"

/* Starts as all zeros. */
struct rj_conductor_call {
    int state;
    void (*function)(void *context);
    void *context;
};

/* Returns once the function has run. False if the conductor has not begun it within a few seconds,
 * and then it never will. */
bool rj_conductor_call_make(struct rj_conductor_call *call, void (*function)(void *context),
                            void *context);

/* On the conductor's thread. */
void rj_conductor_call_poll(struct rj_conductor_call *call);
