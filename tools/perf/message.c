#include "tools/perf/message.h"

void perf_pattern_fill(struct perf_pattern *pattern)
{
    uint32_t state = 1;
    for (size_t index = 0; index < sizeof(pattern->bytes); index++) {
        state = state * 1664525 + 1013904223;
        pattern->bytes[index] = (uint8_t)(state >> 24);
    }
}

static bool reject(struct perf_checker *checker, enum perf_tally reason)
{
    checker->tally[reason]++;
    checker->checked = 0;
    return false;
}

static bool begin_message(struct perf_checker *checker, const uint8_t *bytes, size_t length)
{
    struct perf_header *header = &checker->header;
    if (length < sizeof(*header)) {
        return reject(checker, PERF_DAMAGED);
    }
    memcpy(header, bytes, sizeof(*header));
    if (header->seal != perf_seal(header) || header->length < sizeof(*header) ||
        header->length > PERF_MAX_LENGTH) {
        return reject(checker, PERF_DAMAGED);
    }
    if (header->sequence < checker->expected) {
        return reject(checker, PERF_DISORDERED);
    }
    checker->tally[PERF_LOST] += (int64_t)(header->sequence - checker->expected);
    checker->expected = header->sequence + 1;
    checker->checked = sizeof(*header);
    return true;
}

bool perf_check_fragment(struct perf_checker *checker, const uint8_t *bytes, size_t length)
{
    const struct perf_header *header = &checker->header;
    if (checker->checked == 0) {
        if (!begin_message(checker, bytes, length)) {
            return false;
        }
        bytes += sizeof(*header);
        length -= sizeof(*header);
    }
    const uint8_t *body = perf_pattern_slice(checker->pattern, header->sequence);
    if (length > header->length - checker->checked ||
        memcmp(bytes, body + (checker->checked - sizeof(*header)), length) != 0) {
        return reject(checker, PERF_DAMAGED);
    }
    checker->checked += (uint32_t)length;
    if (checker->checked < header->length) {
        return false;
    }
    checker->checked = 0;
    checker->tally[PERF_INTACT]++;
    return true;
}
