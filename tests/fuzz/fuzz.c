#include "tests/fuzz/fuzz.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_PAUSED_NS (12 * RJ_SECOND)

static const char *seed_folder;
static FILE *seed;

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count;
    (void)arguments;
    seed_folder = getenv("FUZZ_SEEDS");
    if (seed_folder != NULL) {
        fuzz_make_seeds();
    }
    return 0;
}

void fuzz_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("FAILED: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

void fuzz_touch(const void *bytes, size_t length)
{
    static uint8_t copy[4096];
    for (size_t at = 0; at < length; at += sizeof(copy)) {
        memcpy(copy, (const uint8_t *)bytes + at,
               length - at < sizeof(copy) ? length - at : sizeof(copy));
        __asm__ volatile("" : : "r"(copy) : "memory");
    }
}

bool fuzz_next_record(struct fuzz_script *script, struct fuzz_record *record)
{
    static const int64_t pauses_ns[] = {
        [FUZZ_MICROSECONDS] = 20 * RJ_MICROSECOND,
        [FUZZ_MILLISECONDS] = 25 * RJ_MILLISECOND,
        [FUZZ_SECOND] = RJ_SECOND,
        [FUZZ_PAST_TIMEOUTS] = 6 * RJ_SECOND,
    };
    if (script->length < FUZZ_RECORD_HEADER || script->count++ == FUZZ_MOST_RECORDS) {
        return false;
    }
    const uint8_t *start = script->rest;
    size_t length = script->length - FUZZ_RECORD_HEADER;
    const uint8_t *end =
        memmem(start + FUZZ_RECORD_HEADER, length, fuzz_marker, sizeof(fuzz_marker));
    *record = (struct fuzz_record){
        .kind = start[0],
        .pause_ns = pauses_ns[start[1] < RJ_COUNT_OF(pauses_ns) ? start[1] : FUZZ_MICROSECONDS],
        .bytes = start + FUZZ_RECORD_HEADER,
        .length = (int32_t)(end != NULL ? (size_t)(end - start) - FUZZ_RECORD_HEADER : length),
    };
    record->pause_ns = rj_min(record->pause_ns, MOST_PAUSED_NS - script->paused_ns);
    script->paused_ns += record->pause_ns;
    size_t used = end != NULL ? (size_t)(end - start) + sizeof(fuzz_marker) : script->length;
    script->rest += used;
    script->length -= used;
    return true;
}

static FILE *open_seed(void)
{
    static int count;
    if (seed == NULL) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s/seed-%d", seed_folder, count++);
        seed = fopen(path, "w");
        FUZZ_REQUIRE(seed != NULL, "cannot write %s; FUZZ_SEEDS must name a folder", path);
    }
    return seed;
}

void fuzz_seed_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(open_seed(), format, arguments);
    va_end(arguments);
}

void fuzz_seed_bytes(const void *bytes, size_t length)
{
    fwrite(bytes, 1, length, open_seed());
}

void fuzz_seed_record(uint8_t kind, enum fuzz_pause pause, const void *bytes, size_t length)
{
    fuzz_seed_bytes((uint8_t[]){kind, (uint8_t)pause}, FUZZ_RECORD_HEADER);
    fuzz_seed_bytes(bytes, length);
    fuzz_seed_bytes(fuzz_marker, sizeof(fuzz_marker));
}

void fuzz_save_seed(void)
{
    FUZZ_REQUIRE(fclose(open_seed()) == 0, "cannot write a seed in %s", seed_folder);
    seed = NULL;
}
