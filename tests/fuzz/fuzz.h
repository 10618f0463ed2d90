/* What the fuzz targets share.
 *
 * A target defines LLVMFuzzerTestOneInput() and fuzz_make_seeds(). If FUZZ_SEEDS names a folder,
 * the seeds are written there before libFuzzer starts.
 *
 * The input of a target with a live driver is a script: records, with a marker between them, so
 * that a mutation which adds or removes bytes changes one record and leaves the others. */
#pragma once

#include "shm/codec.h"
#include "shm/fault.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
void fuzz_make_seeds(void);

_Noreturn void fuzz_fail(const char *format, ...) RJ_PRINTF(1);
#define FUZZ_REQUIRE(condition, ...) ((condition) ? (void)0 : fuzz_fail(__VA_ARGS__))

/* Reads every byte, for the sanitizer to check. */
void fuzz_touch(const void *bytes, size_t length);

#define FUZZ_RECORD_HEADER 2 /* a byte each for the kind and the pause */
#define FUZZ_MOST_RECORDS 60

static const uint8_t fuzz_marker[] = {0xf5, '-', '-', 0xf5};

struct fuzz_record {
    uint8_t kind;     /* the target gives it its meaning */
    int64_t pause_ns; /* after it */
    const uint8_t *bytes;
    int32_t length;
};

struct fuzz_script {
    const uint8_t *rest;
    size_t length;
    int count;
    int64_t paused_ns;
};

/* False at the end. The number of records and the sum of their pauses are bounded. */
bool fuzz_next_record(struct fuzz_script *script, struct fuzz_record *record);

enum fuzz_pause {
    FUZZ_NO_PAUSE,
    FUZZ_MICROSECONDS,
    FUZZ_MILLISECONDS,
    FUZZ_SECOND,
    FUZZ_PAST_TIMEOUTS,
};

/* A seed is put together piece by piece, and then saved. */
void fuzz_seed_text(const char *format, ...) RJ_PRINTF(1);
void fuzz_seed_bytes(const void *bytes, size_t length);
void fuzz_seed_record(uint8_t kind, enum fuzz_pause pause, const void *bytes, size_t length);
void fuzz_save_seed(void);
