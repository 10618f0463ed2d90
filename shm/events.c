#include "shm/events.h"

/* Stock C clients take a shorter publication error for a malformed event, and exit. */
#define PUBLICATION_ERROR_LEAST_LENGTH 72

static void publication_error_layout(struct rj_codec *codec, struct rj_event *event)
{
    struct rj_reporter *reporter = &event->reporter;
    rj_codec_i64(codec, &event->other_id);
    rj_codec_i32(codec, &event->session_id);
    rj_codec_i32(codec, &event->stream_id);
    rj_codec_i64(codec, &reporter->receiver_id);
    rj_codec_i64(codec, &reporter->group_tag);
    rj_codec_bytes(codec, &reporter->address_type, sizeof(reporter->address_type));
    rj_codec_bytes(codec, &reporter->port, sizeof(reporter->port));
    rj_codec_bytes(codec, reporter->address, sizeof(reporter->address));
    rj_codec_i32(codec, &event->code);
    rj_codec_text(codec, &event->text);
    rj_codec_pad(codec, PUBLICATION_ERROR_LEAST_LENGTH);
}

static void layout(struct rj_codec *codec, struct rj_event *event)
{
    rj_codec_i64(codec, &event->id);
    switch (event->type) {
    case RJ_EVENT_ERROR:
        rj_codec_i32(codec, &event->code);
        rj_codec_text(codec, &event->text);
        break;
    case RJ_EVENT_AVAILABLE_IMAGE:
        rj_codec_i32(codec, &event->session_id);
        rj_codec_i32(codec, &event->stream_id);
        rj_codec_i64(codec, &event->other_id);
        rj_codec_i32(codec, &event->counter_id);
        rj_codec_text(codec, &event->text);
        rj_codec_text(codec, &event->source);
        break;
    case RJ_EVENT_PUBLICATION_READY:
    case RJ_EVENT_EXCLUSIVE_PUBLICATION_READY:
        rj_codec_i64(codec, &event->other_id);
        rj_codec_i32(codec, &event->session_id);
        rj_codec_i32(codec, &event->stream_id);
        rj_codec_i32(codec, &event->counter_id);
        rj_codec_i32(codec, &event->status_counter_id);
        rj_codec_text(codec, &event->text);
        break;
    case RJ_EVENT_UNAVAILABLE_IMAGE:
        rj_codec_i64(codec, &event->other_id);
        rj_codec_i32(codec, &event->stream_id);
        rj_codec_text(codec, &event->text);
        break;
    case RJ_EVENT_SUBSCRIPTION_READY:
        rj_codec_i32(codec, &event->status_counter_id);
        break;
    case RJ_EVENT_COUNTER_READY:
    case RJ_EVENT_UNAVAILABLE_COUNTER:
    case RJ_EVENT_STATIC_COUNTER:
        rj_codec_i32(codec, &event->counter_id);
        break;
    case RJ_EVENT_PUBLICATION_ERROR:
        publication_error_layout(codec, event);
        break;
    case RJ_EVENT_NEXT_SESSION_ID:
        rj_codec_i32(codec, &event->session_id);
        break;
    default:
        break;
    }
}

static int64_t write_or_measure(struct rj_event event, void *message)
{
    struct rj_codec codec = {.output = message};
    layout(&codec, &event);
    return codec.offset;
}

int64_t rj_event_length(const struct rj_event *event)
{
    return write_or_measure(*event, NULL);
}

void rj_event_encode(const struct rj_event *event, void *message)
{
    write_or_measure(*event, message);
}

bool rj_event_decode(struct rj_event *event, int32_t type, const void *message, int32_t length)
{
    struct rj_codec codec = {.input = message, .length = length};
    *event = (struct rj_event){.type = type, .text = {"", 0}, .source = {"", 0}};
    layout(&codec, event);
    return !codec.is_short;
}

const char *rj_event_name(int32_t type)
{
    static const char *const names[] = {
        "error",
        "available image",
        "publication ready",
        "success",
        "unavailable image",
        "exclusive publication ready",
        "subscription ready",
        "counter ready",
        "unavailable counter",
        "client timeout",
        "static counter",
        "publication error",
        "next session id",
    };
    return type >= RJ_EVENT_ERROR && type <= RJ_EVENT_NEXT_SESSION_ID ? names[type - RJ_EVENT_ERROR]
                                                                      : NULL;
}
