/* The commands that clients write to the ring. */
#pragma once

#include "shm/codec.h"

#define RJ_NULL_ID (-1)
#define RJ_CHANNEL_MAX 4095
#define RJ_REJECT_REASON_MAX 1023
#define RJ_TERMINATE_TOKEN_MAX 4096
#define RJ_REMOVE_FLAG_REVOKE 1

/* With the fields of struct rj_command that each one carries, and the Aeron release that brought
 * it. */
enum rj_command_type {
    RJ_COMMAND_ADD_PUBLICATION = 0x01,            /* stream_id, text: channel */
    RJ_COMMAND_REMOVE_PUBLICATION = 0x02,         /* target_id, argument: flags (1.48) */
    RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION = 0x03,  /* stream_id, text: channel */
    RJ_COMMAND_ADD_SUBSCRIPTION = 0x04,           /* stream_id, text: channel */
    RJ_COMMAND_REMOVE_SUBSCRIPTION = 0x05,        /* target_id */
    RJ_COMMAND_KEEPALIVE = 0x06,                  /* no reply */
    RJ_COMMAND_ADD_SEND_DESTINATION = 0x07,       /* target_id: publication, text: channel */
    RJ_COMMAND_REMOVE_SEND_DESTINATION = 0x08,    /* the same */
    RJ_COMMAND_ADD_COUNTER = 0x09,                /* counter_type, key, text: label */
    RJ_COMMAND_REMOVE_COUNTER = 0x0A,             /* target_id */
    RJ_COMMAND_CLOSE_CLIENT = 0x0B,               /* no reply */
    RJ_COMMAND_ADD_RECEIVE_DESTINATION = 0x0C,    /* target_id: subscription, text: channel */
    RJ_COMMAND_REMOVE_RECEIVE_DESTINATION = 0x0D, /* the same */
    RJ_COMMAND_TERMINATE_DRIVER = 0x0E,           /* text: token; no reply */
    RJ_COMMAND_ADD_STATIC_COUNTER = 0x0F, /* target_id: its registration id, then as 0x09 (1.45) */
    RJ_COMMAND_REJECT_IMAGE = 0x10, /* target_id: image, argument: position, text: reason (1.47) */
    RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID = 0x11, /* target_id, argument: destination (1.46.1) */
    RJ_COMMAND_NEXT_SESSION_ID = 0x12,               /* stream_id (1.49) */
    RJ_COMMAND_LAST = RJ_COMMAND_NEXT_SESSION_ID,
};

/* How every command begins. */
struct rj_command_header {
    int64_t client_id;
    int64_t correlation_id;
};

struct rj_command {
    int32_t type;
    int64_t client_id;
    int64_t correlation_id; /* of an add, this becomes the registration id */
    int64_t target_id;
    int64_t argument;
    int32_t stream_id;
    int32_t counter_type;
    struct rj_text key;
    struct rj_text text;
};

int64_t rj_command_length(const struct rj_command *command);

/* Writes rj_command_length() bytes. */
void rj_command_encode(const struct rj_command *command, void *message);

/* False if the message is too short for its type; the fields before the cut are still filled in.
 * An unknown type decodes as a bare header. Text points into `message`. */
bool rj_command_decode(struct rj_command *command, int32_t type, const void *message,
                       int32_t length);

/* "add publication" and so on, or NULL for an unknown type. */
const char *rj_command_name(int32_t type);

/* Whether it asks the driver to hold something more. */
bool rj_command_is_add(int32_t type);
