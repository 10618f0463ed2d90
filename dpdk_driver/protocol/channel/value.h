/* The kinds of value that channel URIs and settings share. Each reader takes the whole text or
 * nothing: on false the result is left alone. None needs a terminator or the heap. */
#pragma once

#include "dpdk_driver/base/address.h"
#include "shm/codec.h"

#define RJ_HOST_SIZE 384

/* A timestamp's offset is counted from the start of the payload. */
#define RJ_TIMESTAMP_OFF INT32_MIN
#define RJ_TIMESTAMP_RESERVED (-8)

struct rj_host_port {
    char host[RJ_HOST_SIZE]; /* as written, without brackets or scope; empty if absent */
    uint16_t port;
    struct rj_address address; /* set if the host is numeric */
};

struct rj_interface_pattern {
    bool is_given;
    bool is_name; /* {name}: `where.host` is the name of an interface */
    struct rj_host_port where;
    int32_t prefix; /* -1 for the whole address */
};

static inline bool rj_text_is(struct rj_text text, const char *word)
{
    return (size_t)text.length == strlen(word) && memcmp(text.bytes, word, strlen(word)) == 0;
}

bool rj_text_is_any_case(struct rj_text text, const char *word);

/* If `text` starts with `prefix`, removes it. */
static inline bool rj_text_take_prefix(struct rj_text *text, const char *prefix)
{
    int32_t length = (int32_t)strlen(prefix);
    if (text->length < length || memcmp(text->bytes, prefix, (size_t)length) != 0) {
        return false;
    }
    *text = (struct rj_text){text->bytes + length, text->length - length};
    return true;
}

/* Moves what comes before the first `separator` to `head`, and leaves what follows it in `text`.
 * If there is none, all of it moves, and the result is false. */
bool rj_text_cut(struct rj_text *text, char separator, struct rj_text *head);

/* Signed, in decimal or with 0x, from `least` to `most`. A leading 0 does not mean octal. */
bool rj_value_integer(struct rj_text text, int64_t least, int64_t most, int64_t *value);

/* Bytes, with an optional k, m or g in either case, which "b" or "ib" may follow. */
bool rj_value_size(struct rj_text text, int64_t least, int64_t most, int64_t *value);

/* Nanoseconds, or a number of ns, us, ms or s in either case. It saturates at INT64_MAX. */
bool rj_value_duration(struct rj_text text, int64_t *value_ns);

/* These three give NULL, or what is wrong. They may have changed the result by then. */
const char *rj_value_host_port(struct rj_text text, struct rj_host_port *where);
const char *rj_value_interface(struct rj_text text, struct rj_interface_pattern *pattern);
const char *rj_value_sources(struct rj_text text, struct rj_sources *sources);
