/* Mutates a script record by record. Making a driver for an input costs far more than a record
 * does, so each input is given several new ones, and most follow the record that they were copied
 * from. */
#include "dpdk_driver/base/random.h"
#include "tests/fuzz/fuzz.h"

#define MOST_CHANGES 12
#define LONGEST_RECORD 2048

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t capacity, unsigned seed);

static size_t below(struct rj_random *random, size_t limit)
{
    return rj_random_next(random) % limit;
}

/* Sets a field of 32 or 64 bits to a power of two, or next to one; or moves it by so much. */
static void change_field(struct rj_random *random, uint8_t *bytes, size_t length)
{
    static const int64_t nudges[] = {0, 0, 1, -1, 32, -32};
    size_t size = below(random, 4) == 0 ? sizeof(uint64_t) : sizeof(uint32_t);
    if (length < FUZZ_RECORD_HEADER + size) {
        return;
    }
    uint8_t *field = bytes + FUZZ_RECORD_HEADER + 2 * below(random, (length - size) / 2);
    size_t bits = 8 * size;
    uint64_t step = UINT64_C(1) << (below(random, 4) == 0 ? bits - 1 : below(random, bits));
    uint64_t value = 0;
    if (below(random, 2) == 0) {
        memcpy(&value, field, size);
    }
    value += (uint64_t)((int64_t)below(random, 3) - 1) * step +
             (uint64_t)nudges[below(random, RJ_COUNT_OF(nudges))];
    memcpy(field, &value, size);
}

/* Returns the new length of the script. */
static size_t change_record(struct rj_random *random, uint8_t *bytes, size_t length,
                            size_t capacity)
{
    struct fuzz_script script = {bytes, length};
    struct fuzz_record chosen = {0};
    for (struct fuzz_record record; fuzz_next_record(&script, &record);) {
        chosen = below(random, (size_t)script.count) == 0 ? record : chosen;
    }
    size_t old_length = FUZZ_RECORD_HEADER + (size_t)chosen.length;
    if (chosen.bytes == NULL || old_length > LONGEST_RECORD) {
        return LLVMFuzzerMutate(bytes, length, capacity);
    }
    size_t start = (size_t)(chosen.bytes - bytes) - FUZZ_RECORD_HEADER;
    size_t end = start + old_length;
    uint8_t piece[sizeof(fuzz_marker) + LONGEST_RECORD];
    memcpy(piece, fuzz_marker, sizeof(fuzz_marker));
    uint8_t *copy = memcpy(piece + sizeof(fuzz_marker), bytes + start, old_length);
    size_t new_length = old_length;
    if (below(random, 2) == 0) {
        change_field(random, copy, old_length);
    } else {
        new_length = LLVMFuzzerMutate(copy, old_length, LONGEST_RECORD);
    }
    if (script.count < FUZZ_MOST_RECORDS && below(random, 4) > 0) {
        start = end;
        copy = piece;
        new_length += sizeof(fuzz_marker);
    }
    if (start + new_length + (length - end) > capacity) {
        return length;
    }
    memmove(bytes + start + new_length, bytes + end, length - end);
    memcpy(bytes + start, copy, new_length);
    return start + new_length + (length - end);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t capacity, unsigned seed)
{
    struct rj_random random = {seed};
    if (below(&random, 4) == 0) {
        return LLVMFuzzerMutate(bytes, length, capacity);
    }
    for (size_t count = 1 + below(&random, MOST_CHANGES); count > 0; count--) {
        length = change_record(&random, bytes, length, capacity);
    }
    return length;
}
