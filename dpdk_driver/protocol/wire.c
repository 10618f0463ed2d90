#include "dpdk_driver/protocol/wire.h"

static int32_t least_length(uint16_t type)
{
    switch (type) {
    case RJ_FRAME_PAD:
    case RJ_FRAME_DATA:
        return RJ_FRAME_HEADER;
    case RJ_FRAME_NAK:
        return sizeof(struct rj_nak_frame);
    case RJ_FRAME_STATUS:
        return RJ_STATUS_UNTAGGED_LENGTH;
    case RJ_FRAME_ERROR:
        return sizeof(struct rj_error_frame);
    case RJ_FRAME_SETUP:
        return sizeof(struct rj_setup_frame);
    case RJ_FRAME_RTT:
        return sizeof(struct rj_rtt_frame);
    case RJ_FRAME_RESPONSE_SETUP:
        return sizeof(struct rj_response_setup_frame);
    default:
        return sizeof(struct rj_wire_header);
    }
}

bool rj_wire_read_control(union rj_wire_frame *frame, const uint8_t *payload, int32_t length)
{
    if (length < (int32_t)sizeof(frame->header)) {
        return false;
    }
    memset(frame, 0, sizeof(*frame));
    memcpy(frame, payload, (size_t)rj_min(length, sizeof(*frame)));
    if (frame->header.version != 0 || length < least_length(frame->header.type)) {
        return false;
    }
    switch (frame->header.type) {
    case RJ_FRAME_STATUS:
        return frame->header.length <= length && frame->status.window >= 0;
    case RJ_FRAME_ERROR:
        return frame->error.text_length >= 0 && frame->error.text_length <= RJ_ERROR_TEXT_MAX &&
               frame->error.text_length <= length - (int32_t)sizeof(frame->error);
    default:
        return true;
    }
}
