#include "tests/sim/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "shm/log.h"

static void end_ledger(void *object)
{
    free(((struct sim_ledger *)object)->entries);
}

struct sim_ledger *sim_ledger(struct sim_world *world, int32_t stream_id, int32_t session_id,
                              int32_t initial_term_id)
{
    RJ_LIST_EACH (ledger, &world->ledgers, struct sim_ledger, link) {
        if (ledger->stream_id == stream_id && ledger->session_id == session_id &&
            ledger->initial_term_id == initial_term_id) {
            return ledger;
        }
    }
    struct sim_ledger *ledger = sim_allocate(world, sizeof(*ledger), end_ledger);
    ledger->stream_id = stream_id;
    ledger->session_id = session_id;
    ledger->initial_term_id = initial_term_id;
    rj_list_append(&world->ledgers, &ledger->link);
    return ledger;
}

int64_t sim_ledger_reserved_value(const struct sim_ledger *ledger, int64_t index)
{
    struct rj_random random = {(uint64_t)(uint32_t)ledger->session_id << 32 ^ (uint64_t)index};
    return (int64_t)rj_random_next(&random);
}

void sim_ledger_fill(const struct sim_ledger *ledger, int64_t index, void *message, size_t length)
{
    uint64_t word = (uint64_t)sim_ledger_reserved_value(ledger, index);
    uint64_t stride = word | 1;
    size_t at = 0;
    for (; at + sizeof(word) <= length; at += sizeof(word), word += stride) {
        memcpy((uint8_t *)message + at, &word, sizeof(word));
    }
    memcpy((uint8_t *)message + at, &word, length - at);
}

void sim_ledger_append(struct sim_ledger *ledger, int64_t end, int32_t length,
                       int32_t fragment_length)
{
    if (ledger->count == ledger->capacity) {
        ledger->capacity = 2 * ledger->capacity + RJ_CACHE_LINE;
        struct sim_entry *entries =
            reallocarray(ledger->entries, (size_t)ledger->capacity, sizeof(*entries));
        if (entries == NULL) {
            abort();
        }
        ledger->entries = entries;
    }
    int64_t frames = rj_max(1, (length + fragment_length - 1) / fragment_length);
    int64_t span = frames * RJ_FRAME_HEADER + rj_align(length, RJ_FRAME_ALIGNMENT);
    ledger->entries[ledger->count++] = (struct sim_entry){end - span, end, length};
}

int64_t sim_ledger_seek(const struct sim_ledger *ledger, int64_t position)
{
    int64_t low = 0;
    int64_t high = ledger->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (ledger->entries[middle].start < position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}
