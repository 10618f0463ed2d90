/* The groups of test_shm, each giving its number of failures, and what they share. */
#pragma once

#include "tests/support/check.h"

int run_broadcast_tests(void);
int run_capture_tests(void);
int run_counter_tests(void);
int run_file_tests(void);
int run_layout_tests(void);
int run_log_tests(void);
int run_measures_tests(void);
int run_report_tests(void);
int run_ring_tests(void);

/* Fields by their offsets in Aeron's layouts, so that a test does not lean on our structs. */
static inline int32_t i32_at(const void *memory, int64_t offset)
{
    int32_t value;
    memcpy(&value, (const uint8_t *)memory + offset, sizeof(value));
    return value;
}

static inline int64_t i64_at(const void *memory, int64_t offset)
{
    int64_t value;
    memcpy(&value, (const uint8_t *)memory + offset, sizeof(value));
    return value;
}

static inline void assert_zeroed(const void *memory, int64_t length)
{
    for (int64_t i = 0; i < length; i++) {
        assert_int_equal(((const uint8_t *)memory)[i], 0);
    }
}
