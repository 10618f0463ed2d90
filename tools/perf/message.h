/* The messages that the two ends exchange, and the check of every byte and of their order.
 *
 * A message is a header and a body. The body is a slice of a fixed pattern, chosen by the sequence
 * number, so writing it is one copy and checking it is one comparison. The near end steers the far
 * end with these same messages, so two hosts need no other connection. */
#pragma once

#include <string.h>

#include "shm/atomic.h"

#define PERF_MIN_LENGTH 32
#define PERF_MAX_LENGTH 65536
#define PERF_PATTERN_SLICES 61 /* a prime, so that the same place in another term differs */

enum perf_message_kind {
    PERF_DATA,  /* only to be checked */
    PERF_ECHO,  /* to be answered with the same length and value, which is a time */
    PERF_READY, /* the far end is connected, or watches the stream that it was asked to */
    PERF_WATCH, /* the far end is to poll the idle stream that the value numbers */
    PERF_REST,  /* the far end may sleep until the next message */
    PERF_QUIT,
    PERF_ASK_TALLY,
    PERF_TALLY,   /* one of PERF_TALLY_COUNT answers, in the order of enum perf_tally */
    PERF_PROBE,   /* a request of `qualify`, which the value names; PERF_READY answers it */
    PERF_CLASSES, /* the same for `classes` */
    PERF_PACED,   /* its arrival is timed; the value counts from 0 in each run */
};

enum perf_tally {
    PERF_INTACT,
    PERF_LOST,
    PERF_DISORDERED, /* late, or seen before */
    PERF_DAMAGED,
    PERF_PAGE_FAULTS, /* of the polling thread */
    PERF_TALLY_COUNT,
};

struct perf_header {
    uint64_t sequence;
    int64_t value;
    uint32_t length; /* of the whole message */
    uint32_t kind;
    uint64_t seal; /* of the fields above */
};
RJ_ASSERT_SIZE(perf_header, PERF_MIN_LENGTH);

struct perf_pattern {
    _Alignas(RJ_CACHE_LINE) uint8_t bytes[PERF_MAX_LENGTH + PERF_PATTERN_SLICES * RJ_CACHE_LINE];
};

/* Follows one stream. It starts zeroed, apart from `pattern`. */
struct perf_checker {
    const struct perf_pattern *pattern;
    uint64_t expected;
    int64_t tally[PERF_TALLY_COUNT];
    struct perf_header header; /* of the message in hand */
    uint32_t checked;          /* its bytes so far, while more fragments are to come; else 0 */
};

void perf_pattern_fill(struct perf_pattern *pattern);

static inline const uint8_t *perf_pattern_slice(const struct perf_pattern *pattern,
                                                uint64_t sequence)
{
    return pattern->bytes + sequence % PERF_PATTERN_SLICES * RJ_CACHE_LINE;
}

/* Odd multipliers, so that a change in any one field changes the seal. */
static inline uint64_t perf_seal(const struct perf_header *header)
{
    return ~(header->sequence * UINT64_C(0x9e3779b97f4a7c15) +
             (uint64_t)header->value * UINT64_C(0xc2b2ae3d27d4eb4f) +
             ((uint64_t)header->kind << 32 | header->length));
}

/* `buffer` is aligned to 8. */
static inline void perf_message_write(uint8_t *buffer, const struct perf_pattern *pattern,
                                      uint64_t sequence, enum perf_message_kind kind,
                                      uint32_t length, int64_t value)
{
    struct perf_header header = {sequence, value, length, kind, 0};
    header.seal = perf_seal(&header);
    *(struct perf_header *)buffer = header;
    if (length > sizeof(header)) {
        memcpy(buffer + sizeof(header), perf_pattern_slice(pattern, sequence),
               length - sizeof(header));
    }
}

/* The general case of perf_check(). */
bool perf_check_fragment(struct perf_checker *checker, const uint8_t *bytes, size_t length);

/* Takes the next fragment of a stream, and counts what it finds. True if it completes an intact
 * message, whose header is then in the checker. */
static inline bool perf_check(struct perf_checker *checker, const uint8_t *bytes, size_t length)
{
    const struct perf_header *header = (const struct perf_header *)bytes;
    if (rj_likely(checker->checked == 0 && length >= sizeof(*header) && header->length == length &&
                  length <= PERF_MAX_LENGTH && header->sequence == checker->expected &&
                  header->seal == perf_seal(header) &&
                  (length == sizeof(*header) ||
                   memcmp(header + 1, perf_pattern_slice(checker->pattern, checker->expected),
                          length - sizeof(*header)) == 0))) {
        checker->header = *header;
        checker->expected++;
        checker->tally[PERF_INTACT]++;
        return true;
    }
    return perf_check_fragment(checker, bytes, length);
}
