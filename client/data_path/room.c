#include "client/data_path/room.h"

/* Points an exclusive publisher at a term. */
static void enter_term(struct rj_offer_stream *stream, int32_t term_id, int32_t term_offset)
{
    const struct rj_log *log = &stream->log;
    stream->term_id = term_id;
    stream->term_offset = term_offset;
    stream->term_position = rj_log_position(log, term_id, 0);
    stream->term = (uint8_t *)rj_log_frame(log, stream->term_position);
    stream->raw_tail =
        &log->metadata->raw_tails[rj_log_partition(stream->term_position >> log->term_shift)];
}

bool rj_offer_stream_start(struct rj_offer_stream *stream)
{
    const struct rj_log *log = &stream->log;
    stream->max_message = (size_t)rj_max_message_length(log->term_length);
    stream->max_payload = (size_t)rj_min(log->mtu - RJ_FRAME_HEADER, (int64_t)stream->max_message);
    int32_t term_count = rj_load_acquire(&log->metadata->active_term_count);
    int64_t raw_tail = rj_load_acquire(&log->metadata->raw_tails[rj_log_partition(term_count)]);
    enter_term(stream, rj_raw_tail_term_id(raw_tail), rj_log_tail_offset(log, raw_tail));
    return stream->term_offset % RJ_FRAME_ALIGNMENT == 0;
}

bool rj_room_finish_term(const struct rj_log *log, int64_t term_position, int32_t offset)
{
    if (offset < log->term_length) {
        rj_log_write_padding(log, term_position + offset, log->term_length - offset);
    }
    return term_position + log->term_length < rj_log_max_position(log);
}

bool rj_room_rotate(struct rj_offer_stream *stream)
{
    const struct rj_log *log = &stream->log;
    int32_t offset = stream->term_offset;
    stream->term_offset = log->term_length;
    rj_store_release(stream->raw_tail, rj_raw_tail(stream->term_id, (uint32_t)log->term_length));
    if (!rj_room_finish_term(log, stream->term_position, offset)) {
        return false;
    }
    enter_term(stream, rj_term_id_add(stream->term_id, 1), 0);
    rj_store_release(stream->raw_tail, rj_raw_tail(stream->term_id, 0));
    rj_store_release(&log->metadata->active_term_count,
                     rj_term_count(stream->term_id, log->initial_term_id));
    return true;
}
