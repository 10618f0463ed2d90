/* What the pipelines tell the conductor. A message that finds the queue full is dropped; the packet
 * or timer behind each one comes round again. */
#pragma once

#include "dpdk_driver/base/address.h"
#include "dpdk_driver/protocol/wire.h"

enum rj_conductor_message_kind {
    RJ_CONDUCTOR_NEW_SESSION,    /* id: transport */
    RJ_CONDUCTOR_RECEIVER_ERROR, /* id: publication */
    RJ_CONDUCTOR_RESPONSE_SETUP, /* id: the request publication */
    RJ_CONDUCTOR_SILENT_PEER,    /* id: a destination or transport that has a name */
};

struct rj_conductor_message {
    enum rj_conductor_message_kind kind;
    int64_t endpoint_id;
    int64_t id;
    struct rj_address source;
    union {
        struct rj_setup_frame setup;
        struct {
            struct rj_error_frame frame;
            int64_t destination_id;
            char text[RJ_ERROR_TEXT_MAX + 1];
        } error;
        int32_t response_session_id;
    };
};
