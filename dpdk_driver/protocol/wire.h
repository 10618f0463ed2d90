/* Aeron's UDP frames. Data and padding frames are in shm/log.h, being the same in a log.
 *
 * Integers are little-endian, as the host's are. A datagram is either one control frame, or an
 * exact copy of a range of one term. */
#pragma once

#include <string.h>

#include "shm/log.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "frames are read and written in place");

#define RJ_FRAME_NAK 0x02
#define RJ_FRAME_STATUS 0x03
#define RJ_FRAME_ERROR 0x04
#define RJ_FRAME_SETUP 0x05
#define RJ_FRAME_RTT 0x06
#define RJ_FRAME_RESPONSE_SETUP 0x0B

#define RJ_HEARTBEAT_FLAG_END 0x20
#define RJ_HEARTBEAT_FLAG_REVOKED 0x10
#define RJ_SETUP_FLAG_SEND_RESPONSE 0x80
#define RJ_SETUP_FLAG_GROUP 0x40
#define RJ_STATUS_FLAG_SEND_SETUP 0x80
#define RJ_STATUS_FLAG_END 0x40
#define RJ_RTT_FLAG_REPLY 0x80 /* "please reply" */
#define RJ_ERROR_FLAG_GROUP_TAG 0x08

#define RJ_ERROR_TEXT_MAX 1023

/* The intervals that every driver counts on. */
#define RJ_SETUP_INTERVAL_NS (100 * RJ_MILLISECOND)
#define RJ_HEARTBEAT_INTERVAL_NS (100 * RJ_MILLISECOND)
#define RJ_REGISTRATION_INTERVAL_NS RJ_SECOND
#define RJ_PEER_TIMEOUT_NS (5 * RJ_SECOND)

#define RJ_WIRE __attribute__((packed, aligned(4)))

struct rj_wire_header {
    int32_t length;
    uint8_t version;
    uint8_t flags;
    uint16_t type;
};

struct rj_setup_frame {
    struct rj_wire_header header;
    int32_t term_offset; /* with term_id, the sender's position now */
    int32_t session_id;
    int32_t stream_id;
    int32_t initial_term_id;
    int32_t term_id;
    int32_t term_length;
    int32_t mtu;
    int32_t ttl;
};
RJ_ASSERT_SIZE(rj_setup_frame, 40);

struct RJ_WIRE rj_status_frame {
    struct rj_wire_header header;
    int32_t session_id;
    int32_t stream_id;
    int32_t term_id; /* with term_offset, how far the slowest subscriber has read */
    int32_t term_offset;
    int32_t window;
    int64_t receiver_id;
    int64_t group_tag; /* only there if the length says so */
};
RJ_ASSERT_SIZE(rj_status_frame, 44);
#define RJ_STATUS_UNTAGGED_LENGTH ((int32_t)offsetof(struct rj_status_frame, group_tag))

struct rj_nak_frame {
    struct rj_wire_header header;
    int32_t session_id;
    int32_t stream_id;
    int32_t term_id;
    int32_t term_offset;
    int32_t length;
};
RJ_ASSERT_SIZE(rj_nak_frame, 28);

struct rj_rtt_frame {
    struct rj_wire_header header;
    int32_t session_id;
    int32_t stream_id;
    int64_t echo_ns;
    int64_t reception_delta_ns;
    int64_t receiver_id;
};
RJ_ASSERT_SIZE(rj_rtt_frame, 40);

struct rj_response_setup_frame {
    struct rj_wire_header header;
    int32_t session_id; /* of the request stream */
    int32_t stream_id;
    int32_t response_session_id;
};
RJ_ASSERT_SIZE(rj_response_setup_frame, 20);

/* The text follows. */
struct rj_error_frame {
    struct rj_wire_header header;
    int32_t session_id;
    int32_t stream_id;
    int64_t receiver_id;
    int64_t group_tag;
    int32_t code;
    int32_t text_length;
};
RJ_ASSERT_SIZE(rj_error_frame, 40);

/* An aligned copy of the fixed part of a datagram's first frame. */
union rj_wire_frame {
    struct rj_wire_header header;
    /* How every frame that a receiver sends begins. */
    struct {
        struct rj_wire_header header;
        int32_t session_id;
        int32_t stream_id;
    } feedback;
    struct rj_frame data;
    struct rj_setup_frame setup;
    struct rj_status_frame status;
    struct rj_nak_frame nak;
    struct rj_rtt_frame rtt;
    struct rj_response_setup_frame response_setup;
    struct rj_error_frame error;
};

#define RJ_WIRE_HEADER(frame_type, frame_flags, frame_length)                                    \
    {                                                                                            \
        .length = (int32_t)(frame_length), .flags = (uint8_t)(frame_flags), .type = (frame_type) \
    }

bool rj_wire_read_control(union rj_wire_frame *frame, const uint8_t *payload, int32_t length);

/* False for a datagram that is malformed. One of an unknown type is sound, and only its header is
 * filled in. Of a data datagram, only the first header is checked here. */
static inline bool rj_wire_read(union rj_wire_frame *frame, const uint8_t *payload, int32_t length)
{
    if (rj_likely(length >= RJ_FRAME_HEADER)) {
        memcpy(frame, payload, sizeof(frame->data));
        if (rj_likely(frame->header.type <= RJ_FRAME_DATA)) {
            return frame->header.version == 0;
        }
    }
    return rj_wire_read_control(frame, payload, length);
}

static inline bool rj_status_has_group_tag(const struct rj_status_frame *status)
{
    return status->header.length == sizeof(*status);
}

/* Whether a frame can start at this offset in a term. */
static inline bool rj_term_offset_is_valid(int32_t term_offset, int32_t term_length)
{
    return term_offset >= 0 && term_offset < term_length && term_offset % RJ_FRAME_ALIGNMENT == 0;
}
