#include "shm/loss_report.h"

#define ALIGNMENT 64
#define HEADER ((int64_t)sizeof(struct rj_loss_record))

struct rj_loss_record *rj_loss_report_add(struct rj_loss_report *report,
                                          const struct rj_loss_entry *entry)
{
    struct rj_text channel = entry->channel;
    struct rj_text source = entry->source;
    int32_t padded_channel = (int32_t)rj_align(channel.length, sizeof(int32_t));
    int64_t space =
        rj_align(HEADER + 2 * (int64_t)sizeof(int32_t) + padded_channel + source.length, ALIGNMENT);
    if (space > report->length - report->offset) {
        return NULL;
    }
    struct rj_loss_record *record = (struct rj_loss_record *)(report->records + report->offset);
    struct rj_codec codec = {.output = (uint8_t *)(record + 1)};
    rj_codec_text(&codec, &channel);
    rj_codec_text(&codec, &source);
    /* The stock C reader leaves the channel's padding out of a record's length. Where that would
     * make it fall short, the padding becomes spaces in the channel. */
    if (rj_align(HEADER + codec.offset - (padded_channel - channel.length), ALIGNMENT) != space) {
        memcpy(codec.output, &padded_channel, sizeof(padded_channel));
        memset(codec.output + sizeof(int32_t) + channel.length, ' ',
               (size_t)(padded_channel - channel.length));
    }
    record->bytes = entry->record.bytes;
    record->first_epoch_ms = entry->record.first_epoch_ms;
    record->last_epoch_ms = entry->record.last_epoch_ms;
    record->session_id = entry->record.session_id;
    record->stream_id = entry->record.stream_id;
    rj_store_release(&record->count, entry->record.count);
    report->offset += space;
    return record;
}

void rj_loss_record_observe(struct rj_loss_record *record, int64_t count, int64_t bytes,
                            int64_t epoch_ms)
{
    rj_store_release(&record->last_epoch_ms, epoch_ms);
    rj_fetch_add(&record->bytes, bytes);
    rj_fetch_add(&record->count, count);
}

bool rj_loss_report_next(struct rj_loss_report *report, struct rj_loss_entry *entry)
{
    const struct rj_loss_record *record =
        (const struct rj_loss_record *)(report->records + report->offset);
    /* Pairs with the release in rj_loss_report_add(). */
    if (report->length - report->offset < HEADER || rj_load_acquire(&record->count) <= 0) {
        return false;
    }
    entry->record = *record;
    struct rj_codec codec = {.input = (const uint8_t *)(record + 1),
                             .length = report->length - report->offset - HEADER};
    rj_codec_text(&codec, &entry->channel);
    rj_codec_text(&codec, &entry->source);
    report->offset += rj_align(HEADER + codec.offset, ALIGNMENT);
    return !codec.is_short;
}
