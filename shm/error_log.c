#include "shm/error_log.h"

#define HEADER ((int64_t)sizeof(struct rj_error_record))
#define ALIGNMENT 8
#define PROBES 8

/* FNV-1a, never 0. */
static uint64_t hash_of(struct rj_text text)
{
    return rj_text_hash(text) | UINT64_C(1) << 63;
}

/* The place that holds `hash`, else a free one, else the one that has gone longest unused. */
static size_t place_of(const struct rj_error_writer *writer, uint64_t hash)
{
    size_t oldest = hash % RJ_ERROR_LOG_RECENT;
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        size_t place = (hash + probe) % RJ_ERROR_LOG_RECENT;
        if (writer->recent[place].hash == hash || writer->recent[place].hash == 0) {
            return place;
        }
        if (writer->recent[place].occurrence < writer->recent[oldest].occurrence) {
            oldest = place;
        }
    }
    return oldest;
}

static int64_t append(struct rj_error_writer *writer, struct rj_text text, int64_t epoch_ms)
{
    int64_t offset = writer->used;
    if (HEADER + text.length > writer->log.length - offset) {
        return -1;
    }
    struct rj_error_record *record = (struct rj_error_record *)(writer->log.records + offset);
    memcpy(record + 1, text.bytes, (size_t)text.length);
    record->first_epoch_ms = epoch_ms;
    rj_store_release(&record->length, (int32_t)(HEADER + text.length));
    writer->used += rj_align(HEADER + text.length, ALIGNMENT);
    return offset;
}

bool rj_error_log_record(struct rj_error_writer *writer, struct rj_text text, int64_t epoch_ms)
{
    uint64_t hash = hash_of(text);
    size_t place = place_of(writer, hash);
    bool is_new = writer->recent[place].hash != hash;
    writer->recent[place].occurrence = ++writer->occurrences;
    if (is_new) {
        writer->recent[place].hash = hash;
        writer->recent[place].offset = append(writer, text, epoch_ms);
    }
    if (writer->recent[place].offset >= 0) {
        struct rj_error_record *record =
            (struct rj_error_record *)(writer->log.records + writer->recent[place].offset);
        rj_fetch_add(&record->count, 1);
        rj_store_release(&record->last_epoch_ms, epoch_ms);
    }
    return is_new;
}

bool rj_error_log_knows(const struct rj_error_writer *writer, struct rj_text text)
{
    uint64_t hash = hash_of(text);
    return writer->recent[place_of(writer, hash)].hash == hash;
}

bool rj_error_log_next(const struct rj_error_log *log, int64_t *offset,
                       struct rj_error_entry *entry)
{
    if (log->length - *offset < HEADER) {
        return false;
    }
    const struct rj_error_record *record = (const struct rj_error_record *)(log->records + *offset);
    /* Pairs with the release in append(). */
    int32_t length = rj_load_acquire(&record->length);
    if (length < HEADER || length > log->length - *offset) {
        return false;
    }
    entry->last_epoch_ms = rj_load_acquire(&record->last_epoch_ms);
    entry->count = rj_load_relaxed(&record->count);
    entry->first_epoch_ms = record->first_epoch_ms;
    entry->text = (struct rj_text){(const char *)(record + 1), (int32_t)(length - HEADER)};
    *offset += rj_align(length, ALIGNMENT);
    return true;
}
