/* What cost.cpp compares ramjet.hpp with: the same loops, written on ramjet.h and compiled as C.
 * Each handles COST_MESSAGES messages, and returns how many succeeded. */
#pragma once

#include "include/ramjet.h"

#define COST_MESSAGES 1024
#define COST_LENGTH 32
#define COST_BATCH 16

int cost_c_offer(struct rj_publication *publication, const char *message);
int cost_c_claim(struct rj_publication *publication, const char *message);
int cost_c_batch(struct rj_publication *publication, const char *message);

/* These add up the messages' lengths, and return that many messages. */
int cost_c_poll(struct rj_subscription *subscription);
int cost_c_poll_controlled(struct rj_subscription *subscription);

/* As many polls, which find nothing. */
int cost_c_poll_empty(struct rj_subscription *subscription);
