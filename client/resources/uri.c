#include "client/resources/uri.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "shm/invariant.h"

struct rj_text rj_uri_value(const char *channel, const char *key)
{
    /* Of these keys a repeat wins, and of the others the first. */
    bool last_wins = strstr("endpoint interface control-mode tags", key) != NULL;
    size_t length = strlen(key);
    struct rj_text value = {"", 0};
    for (const char *at = strchr(channel, '?'); at != NULL; at = strchr(at + 1, '|')) {
        if (strncmp(at + 1, key, length) == 0 && at[1 + length] == '=' &&
            (last_wins || value.length == 0)) {
            value = (struct rj_text){at + length + 2, (int32_t)strcspn(at + length + 2, "|")};
        }
    }
    return value;
}

bool rj_uri_says(const char *channel, const char *key, const char *value)
{
    struct rj_text given = rj_uri_value(channel, key);
    return (size_t)given.length == strlen(value) && memcmp(given.bytes, value, strlen(value)) == 0;
}

int64_t rj_uri_number(struct rj_text value)
{
    char *end;
    int64_t number = strtoll(value.bytes, &end, 0);
    return end != value.bytes ? number : -1;
}

char *rj_uri_with_number(const char *channel, const char *key, int64_t number)
{
    struct rj_text value = rj_uri_value(channel, key);
    RJ_ASSERT(value.length > 0);
    char *copy;
    int length = asprintf(&copy, "%.*s%" PRId64 "%s", (int)(value.bytes - channel), channel, number,
                          value.bytes + value.length);
    return length >= 0 ? copy : NULL;
}
