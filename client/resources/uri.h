/* Reading a channel's parameters. Judging a channel is the driver's job. Nothing here needs the
 * lock. */
#pragma once

#include "shm/codec.h"

#define RJ_URI_IPC "aeron:ipc"
#define RJ_URI_UDP "aeron:udp?"
#define RJ_URI_SPY "aeron-spy:"

static inline bool rj_uri_is(const char *channel, const char *prefix)
{
    return strncmp(channel, prefix, strlen(prefix)) == 0;
}

/* The value that a driver takes for `key`, pointing into the channel; of length 0 if it has none.
 */
struct rj_text rj_uri_value(const char *channel, const char *key);

/* Whether `key` has exactly this value. */
bool rj_uri_says(const char *channel, const char *key, const char *value);

/* The number that `value` starts with, or -1. */
int64_t rj_uri_number(struct rj_text value);

/* A copy to free(), with `number` as the value of `key`, which it must have. NULL without memory.
 */
char *rj_uri_with_number(const char *channel, const char *key, int64_t number);
