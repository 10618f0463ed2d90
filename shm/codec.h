/* Reading and writing the fields of a message in order, so that each layout is stated once.
 *
 * A layout is a function that calls rj_codec_i32() and its kin on each field. The same function
 * then measures, writes or reads, as the codec's mode says. */
#pragma once

#include <string.h>

#include "shm/atomic.h"

/* Bytes that belong to somebody else, with no terminator. */
struct rj_text {
    const char *bytes;
    int32_t length;
};

/* For printf's "%.*s". */
#define RJ_TEXT_ARGUMENTS(text) (int)(text).length, (text).bytes

static inline struct rj_text rj_text_of(const char *string)
{
    return (struct rj_text){string, (int32_t)strlen(string)};
}

/* FNV-1a. Anybody can make it collide. */
static inline uint64_t rj_text_hash(struct rj_text text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (int32_t index = 0; index < text.length; index++) {
        hash = (hash ^ (uint8_t)text.bytes[index]) * UINT64_C(0x100000001b3);
    }
    return hash;
}

struct rj_codec {
    const uint8_t *input; /* set: read */
    uint8_t *output;      /* set: write. Neither: only measure */
    int64_t length;       /* of the input */
    int64_t offset;
    bool is_short; /* the input ended inside a field */
};

static inline void rj_codec_bytes(struct rj_codec *codec, void *field, int64_t size)
{
    if (codec->output != NULL) {
        memcpy(codec->output + codec->offset, field, (size_t)size);
    } else if (codec->input != NULL) {
        codec->is_short |= size > codec->length - codec->offset;
        if (codec->is_short) {
            return;
        }
        memcpy(field, codec->input + codec->offset, (size_t)size);
    }
    codec->offset += size;
}

static inline void rj_codec_i32(struct rj_codec *codec, int32_t *field)
{
    rj_codec_bytes(codec, field, sizeof(*field));
}

static inline void rj_codec_i64(struct rj_codec *codec, int64_t *field)
{
    rj_codec_bytes(codec, field, sizeof(*field));
}

/* A count and that many bytes, starting on a multiple of 4. Text that is read points into the
 * input. */
void rj_codec_text(struct rj_codec *codec, struct rj_text *text);

/* Pads what is written to at least `length`. Reading ignores it. */
void rj_codec_pad(struct rj_codec *codec, int64_t length);
