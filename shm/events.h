/* The events that the driver broadcasts. */
#pragma once

#include "shm/codec.h"

/* Java clients before 1.47 die of a longer event, whoever it is meant for. */
#define RJ_EVENT_MAX 4096

/* With the fields of struct rj_event that each one carries. */
enum rj_event_type {
    RJ_EVENT_ERROR = 0x0F01, /* id: command, code, text */
    /* id: image, other_id: subscription, session_id, stream_id, counter_id: position, text: log
     * path, source */
    RJ_EVENT_AVAILABLE_IMAGE = 0x0F02,
    /* id: command, other_id: original registration, session_id, stream_id, counter_id: limit,
     * status_counter_id, text: log path */
    RJ_EVENT_PUBLICATION_READY = 0x0F03,
    RJ_EVENT_SUCCESS = 0x0F04, /* id: command */
    RJ_EVENT_UNAVAILABLE_IMAGE =
        0x0F05, /* id: image, other_id: subscription, stream_id, text: channel */
    RJ_EVENT_EXCLUSIVE_PUBLICATION_READY = 0x0F06, /* as PUBLICATION_READY */
    RJ_EVENT_SUBSCRIPTION_READY = 0x0F07,          /* id: command, status_counter_id */
    RJ_EVENT_COUNTER_READY = 0x0F08,               /* id: registration, counter_id */
    RJ_EVENT_UNAVAILABLE_COUNTER = 0x0F09,         /* id: registration, counter_id */
    RJ_EVENT_CLIENT_TIMEOUT = 0x0F0A,              /* id: client */
    RJ_EVENT_STATIC_COUNTER = 0x0F0B,              /* id: command, counter_id */
    /* id: original registration, other_id: destination, session_id, stream_id, reporter, code, text
     */
    RJ_EVENT_PUBLICATION_ERROR = 0x0F0C,
    RJ_EVENT_NEXT_SESSION_ID = 0x0F0D, /* id: command, session_id */
};

#define RJ_REPORTER_IPV4 1
#define RJ_REPORTER_IPV6 2

/* The receiver that a publication error came from. */
struct rj_reporter {
    int64_t receiver_id; /* -1 for IPC */
    int64_t group_tag;   /* or -1 */
    int16_t address_type;
    uint16_t port;
    uint8_t address[16]; /* network order */
};

struct rj_event {
    int32_t type;
    int64_t id;
    int64_t other_id;
    int32_t session_id;
    int32_t stream_id;
    int32_t counter_id;
    int32_t status_counter_id; /* the channel's, or -1 for IPC and spies */
    int32_t code;
    struct rj_text text;
    struct rj_text source;
    struct rj_reporter reporter;
};

int64_t rj_event_length(const struct rj_event *event);

/* Writes rj_event_length() bytes. */
void rj_event_encode(const struct rj_event *event, void *message);

/* False if the message is too short for its type. An unknown type decodes as its first id alone.
 * Text points into `message`. */
bool rj_event_decode(struct rj_event *event, int32_t type, const void *message, int32_t length);

/* "publication ready" and so on, or NULL for an unknown type. */
const char *rj_event_name(int32_t type);
