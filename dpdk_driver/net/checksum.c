#include "dpdk_driver/net/checksum.h"

#include <string.h>

/* Sums `size` bytes, up to 8, at `offset`, and copies them unless `to` is NULL. */
RJ_INLINE uint64_t take_word(uint8_t *to, const uint8_t *from, size_t offset, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, from + offset, size);
    if (to != NULL) {
        memcpy(to + offset, &word, size);
    }
    return (word & UINT32_MAX) + (word >> 32);
}

RJ_INLINE uint64_t take_tail(uint8_t *to, const uint8_t *from, size_t offset, size_t length)
{
    uint64_t sum = 0;
    for (; offset + 8 <= length; offset += 8) {
        sum += take_word(to, from, offset, 8);
    }
    if (rj_likely(offset == length)) {
        return sum;
    }
    for (; offset + 2 <= length; offset += 2) {
        sum += take_word(to, from, offset, 2);
    }
    return offset < length ? sum + take_word(to, from, offset, 1) : sum;
}

/* Each 32-bit lane holds two words. `whole` adds lanes as they are and may wrap; `high` adds their
 * upper words, which gives back the sum of the lower ones at the end. That is three operations for
 * each vector, and 32768 words cannot overflow the total. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments make declarations. */
#define DEFINE_CHECKSUMMER(name, width, attributes)                                             \
    typedef uint32_t name##_lanes __attribute__((vector_size(width)));                          \
    typedef name##_lanes name##_unaligned __attribute__((aligned(1)));                          \
                                                                                                \
    attributes RJ_INLINE uint64_t name##_take(uint8_t *to, const uint8_t *from, size_t length)  \
    {                                                                                           \
        name##_lanes whole = {0};                                                               \
        name##_lanes high = {0};                                                                \
        size_t vectors_end = length - length % (width);                                         \
        _Pragma("GCC unroll 2") for (size_t offset = 0; offset < vectors_end; offset += width)  \
        {                                                                                       \
            name##_lanes lanes = *(const name##_unaligned *)(from + offset);                    \
            if (to != NULL) {                                                                   \
                *(name##_unaligned *)(to + offset) = lanes;                                     \
            }                                                                                   \
            whole += lanes;                                                                     \
            high += lanes >> 16;                                                                \
        }                                                                                       \
        name##_lanes words = whole - (high << 16) + high;                                       \
        uint32_t sum = 0;                                                                       \
        for (size_t lane = 0; lane < (width) / sizeof(sum); lane++) {                           \
            sum += words[lane];                                                                 \
        }                                                                                       \
        return sum + take_tail(to, from, vectors_end, length);                                  \
    }                                                                                           \
                                                                                                \
    attributes static uint64_t name##_sum(const void *bytes, size_t length)                     \
    {                                                                                           \
        return name##_take(NULL, bytes, length);                                                \
    }                                                                                           \
                                                                                                \
    attributes __attribute__((nonnull)) static uint64_t name##_copy(void *to, const void *from, \
                                                                    size_t length)              \
    {                                                                                           \
        return name##_take(to, from, length);                                                   \
    }                                                                                           \
                                                                                                \
    static const struct rj_checksummer name = {#name, name##_sum, name##_copy}
/* NOLINTEND(bugprone-macro-parentheses) */

/* SSE2 on x86, and NEON on Arm. */
DEFINE_CHECKSUMMER(baseline, 16, );

#if defined(__x86_64__)
/* With its generic tuning, gcc splits each unaligned load and store in two. */
DEFINE_CHECKSUMMER(avx2, 32, __attribute__((target("avx2,tune=haswell"))));
DEFINE_CHECKSUMMER(avx512, 64, __attribute__((target("avx512f"))));
#endif

const struct rj_checksummer *rj_checksummer(int rank)
{
#if defined(__x86_64__)
    /* VBMI2 marks Ice Lake, Zen 4 and later. Earlier cores slow their clock for 512-bit work. */
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vbmi2") && rank-- == 0) {
        return &avx512;
    }
    if (__builtin_cpu_supports("avx2") && rank-- == 0) {
        return &avx2;
    }
#endif
    return rank == 0 ? &baseline : NULL;
}
