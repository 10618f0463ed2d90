/* Ordered access to plain integers in shared memory, and alignment arithmetic.
 *
 * Shared layouts are declared with plain integers, because their bytes are fixed by Aeron and are
 * also cleared and copied in bulk. The compiler's builtins give them C11 ordering. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RJ_CACHE_LINE 64

#define rj_load_relaxed(pointer) __atomic_load_n((pointer), __ATOMIC_RELAXED)
#define rj_load_acquire(pointer) __atomic_load_n((pointer), __ATOMIC_ACQUIRE)
#define rj_store_relaxed(pointer, value) __atomic_store_n((pointer), (value), __ATOMIC_RELAXED)
#define rj_store_release(pointer, value) __atomic_store_n((pointer), (value), __ATOMIC_RELEASE)
#define rj_fetch_add(pointer, value) __atomic_fetch_add((pointer), (value), __ATOMIC_SEQ_CST)
/* On failure, *expected is given the value that was found. */
#define rj_compare_exchange(pointer, expected, value)                                    \
    __atomic_compare_exchange_n((pointer), (expected), (value), false, __ATOMIC_SEQ_CST, \
                                __ATOMIC_SEQ_CST)
#define rj_fence_acquire() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define rj_fence_release() __atomic_thread_fence(__ATOMIC_RELEASE)

#define rj_likely(condition) __builtin_expect(!!(condition), 1)
#define rj_unlikely(condition) __builtin_expect(!!(condition), 0)
#define RJ_INLINE static inline __attribute__((always_inline))

#define RJ_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define RJ_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Pins a field of a shared layout to its offset. */
#define RJ_ASSERT_OFFSET(type, field, offset) \
    _Static_assert(offsetof(struct type, field) == (offset), #type "." #field " has moved")
#define RJ_ASSERT_SIZE(type, size) \
    _Static_assert(sizeof(struct type) == (size), #type " changed size")

#define RJ_MICROSECOND INT64_C(1000)
#define RJ_MILLISECOND INT64_C(1000000)
#define RJ_SECOND INT64_C(1000000000)

/* Rounds up to a multiple of `alignment`, a power of two. */
static inline int64_t rj_align(int64_t value, int64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline bool rj_is_power_of_two(int64_t value)
{
    return value > 0 && (value & (value - 1)) == 0;
}

static inline int64_t rj_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t rj_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The time `duration` after `start`. Users may give durations up to INT64_MAX, so it saturates. */
static inline int64_t rj_after(int64_t start, int64_t duration)
{
    int64_t sum;
    return __builtin_add_overflow(start, duration, &sum) ? INT64_MAX : sum;
}
