#include "dpdk_driver/conductor/resume/records.h"

/* A body that is longer than ours is a later release's, and its end is passed over. */
static void lay_out(struct rj_saved_record *record, struct rj_codec *codec)
{
    struct rj_text body = {(const char *)&record->body, record->body_size};
    struct rj_text ids = {(const char *)record->counters.ids,
                          record->counters.count * (int32_t)sizeof(int32_t)};
    rj_codec_text(codec, &body);
    rj_codec_text(codec, &ids);
    for (size_t index = 0; index < RJ_COUNT_OF(record->texts); index++) {
        rj_codec_text(codec, &record->texts[index]);
    }
    if (codec->input != NULL) {
        record->body_size = (int32_t)rj_min(body.length, sizeof(record->body));
        record->counters.count =
            (int32_t)rj_min(ids.length / (int32_t)sizeof(int32_t), RJ_MOST_KEPT_COUNTERS);
        memcpy(&record->body, body.bytes, (size_t)record->body_size);
        memcpy(record->counters.ids, ids.bytes, (size_t)record->counters.count * sizeof(int32_t));
    }
}

void rj_record_encode(struct rj_saved_record *record, struct rj_codec *codec)
{
    lay_out(record, codec);
}

bool rj_record_decode(struct rj_saved_record *record, const struct rj_state_record *stored)
{
    struct rj_codec codec = {.input = stored->bytes, .length = stored->length};
    memset(record, 0, sizeof(*record));
    record->kind = stored->kind;
    lay_out(record, &codec);
    return !codec.is_short;
}

bool rj_record_log_file(const struct rj_saved_record *record, struct rj_log_file *file)
{
    struct rj_text path = record->texts[1];
    *file = (struct rj_log_file){.page_size = record->body.stream.page_size,
                                 .has_holes = record->body.stream.has_holes};
    if (path.length >= RJ_LOG_PATH_SIZE) {
        return false;
    }
    memcpy(file->path, path.bytes, (size_t)path.length);
    return true;
}
