/* The Internet checksum (RFC 1071), in the widest vectors that the processor has.
 *
 * A sum is of 16-bit words as they lie in memory, so a folded sum is stored with no byte swap.
 * Sums of pieces that start at even offsets may be added together. */
#pragma once

#include "shm/atomic.h"

struct rj_checksummer {
    const char *name;
    /* Both take any alignment and up to 65535 bytes, and touch none beyond `length`. */
    uint64_t (*sum)(const void *bytes, size_t length);
    /* Each byte is read once, so the sum is that of the copy even if `from` is changing. */
    uint64_t (*copy)(void *to, const void *from, size_t length);
};

/* Those that this processor runs well, the fastest first; NULL past the last. There is always one.
 */
const struct rj_checksummer *rj_checksummer(int rank);

static inline uint16_t rj_checksum_fold(uint64_t sum)
{
    /* Adding a word to its own rotation leaves the end-around sum of its halves in the top half. */
    uint32_t half = (uint32_t)((sum + (sum << 32 | sum >> 32)) >> 32);
    return (uint16_t)((half + (half << 16 | half >> 16)) >> 16);
}

/* What goes in the header, when the field was zero while summing. */
static inline uint16_t rj_checksum_finish(uint64_t sum)
{
    return (uint16_t)~rj_checksum_fold(sum);
}

/* Whether a sum that includes the checksum field is right. */
static inline bool rj_checksum_holds(uint64_t sum)
{
    return rj_checksum_fold(sum) == UINT16_MAX;
}

/* For a header: `length` is a small multiple of 4. */
static inline uint64_t rj_checksum_header(const void *header, size_t length)
{
    uint64_t sum = 0;
#pragma GCC unroll 5
    for (size_t offset = 0; offset < length; offset += sizeof(uint32_t)) {
        uint32_t word;
        __builtin_memcpy(&word, (const uint8_t *)header + offset, sizeof(word));
        sum += word;
    }
    return sum;
}
