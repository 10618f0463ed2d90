#include "shm/commands.h"

/* The stock C driver drops a shorter rejection. */
#define REJECT_IMAGE_LEAST_LENGTH 40

static void counter_layout(struct rj_codec *codec, struct rj_command *command)
{
    rj_codec_i32(codec, &command->counter_type);
    rj_codec_text(codec, &command->key);
    rj_codec_text(codec, &command->text);
}

/* Inlined, so that measuring, writing and reading each keep only their own part. */
RJ_INLINE void layout(struct rj_codec *codec, struct rj_command *command)
{
    rj_codec_i64(codec, &command->client_id);
    rj_codec_i64(codec, &command->correlation_id);
    switch (command->type) {
    case RJ_COMMAND_ADD_SUBSCRIPTION:
        rj_codec_i64(codec, &command->target_id); /* unused */
        /* fall through */
    case RJ_COMMAND_ADD_PUBLICATION:
    case RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION:
        rj_codec_i32(codec, &command->stream_id);
        rj_codec_text(codec, &command->text);
        break;
    case RJ_COMMAND_REMOVE_PUBLICATION:
        rj_codec_i64(codec, &command->target_id);
        /* Clients before 1.48 leave the flags out. */
        if (codec->input == NULL || codec->length - codec->offset >= (int64_t)sizeof(int64_t)) {
            rj_codec_i64(codec, &command->argument);
        }
        break;
    case RJ_COMMAND_REMOVE_SUBSCRIPTION:
    case RJ_COMMAND_REMOVE_COUNTER:
        rj_codec_i64(codec, &command->target_id);
        break;
    case RJ_COMMAND_ADD_SEND_DESTINATION:
    case RJ_COMMAND_REMOVE_SEND_DESTINATION:
    case RJ_COMMAND_ADD_RECEIVE_DESTINATION:
    case RJ_COMMAND_REMOVE_RECEIVE_DESTINATION:
        rj_codec_i64(codec, &command->target_id);
        /* fall through */
    case RJ_COMMAND_TERMINATE_DRIVER:
        rj_codec_text(codec, &command->text);
        break;
    case RJ_COMMAND_ADD_STATIC_COUNTER:
        rj_codec_i64(codec, &command->target_id);
        /* fall through */
    case RJ_COMMAND_ADD_COUNTER:
        counter_layout(codec, command);
        break;
    case RJ_COMMAND_REJECT_IMAGE:
        rj_codec_i64(codec, &command->target_id);
        rj_codec_i64(codec, &command->argument);
        rj_codec_text(codec, &command->text);
        /* The stock C driver also reads the reason up to a terminator. */
        rj_codec_pad(codec, rj_max(codec->offset + 1, REJECT_IMAGE_LEAST_LENGTH));
        break;
    case RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID:
        rj_codec_i64(codec, &command->target_id);
        rj_codec_i64(codec, &command->argument);
        break;
    case RJ_COMMAND_NEXT_SESSION_ID:
        rj_codec_i32(codec, &command->stream_id);
        break;
    default:
        break;
    }
}

RJ_INLINE int64_t write_or_measure(struct rj_command command, void *message)
{
    struct rj_codec codec = {.output = message};
    layout(&codec, &command);
    return codec.offset;
}

int64_t rj_command_length(const struct rj_command *command)
{
    return write_or_measure(*command, NULL);
}

void rj_command_encode(const struct rj_command *command, void *message)
{
    write_or_measure(*command, message);
}

bool rj_command_decode(struct rj_command *command, int32_t type, const void *message,
                       int32_t length)
{
    struct rj_codec codec = {.input = message, .length = length};
    *command = (struct rj_command){.type = type, .key = {"", 0}, .text = {"", 0}};
    layout(&codec, command);
    return !codec.is_short;
}

const char *rj_command_name(int32_t type)
{
    static const char *const names[] = {
        [RJ_COMMAND_ADD_PUBLICATION] = "add publication",
        [RJ_COMMAND_REMOVE_PUBLICATION] = "remove publication",
        [RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION] = "add exclusive publication",
        [RJ_COMMAND_ADD_SUBSCRIPTION] = "add subscription",
        [RJ_COMMAND_REMOVE_SUBSCRIPTION] = "remove subscription",
        [RJ_COMMAND_KEEPALIVE] = "keepalive",
        [RJ_COMMAND_ADD_SEND_DESTINATION] = "add send destination",
        [RJ_COMMAND_REMOVE_SEND_DESTINATION] = "remove send destination",
        [RJ_COMMAND_ADD_COUNTER] = "add counter",
        [RJ_COMMAND_REMOVE_COUNTER] = "remove counter",
        [RJ_COMMAND_CLOSE_CLIENT] = "close client",
        [RJ_COMMAND_ADD_RECEIVE_DESTINATION] = "add receive destination",
        [RJ_COMMAND_REMOVE_RECEIVE_DESTINATION] = "remove receive destination",
        [RJ_COMMAND_TERMINATE_DRIVER] = "terminate driver",
        [RJ_COMMAND_ADD_STATIC_COUNTER] = "add static counter",
        [RJ_COMMAND_REJECT_IMAGE] = "reject image",
        [RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID] = "remove send destination by id",
        [RJ_COMMAND_NEXT_SESSION_ID] = "next session id",
    };
    return type > 0 && type <= RJ_COMMAND_LAST ? names[type] : NULL;
}

bool rj_command_is_add(int32_t type)
{
    switch (type) {
    case RJ_COMMAND_ADD_PUBLICATION:
    case RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION:
    case RJ_COMMAND_ADD_SUBSCRIPTION:
    case RJ_COMMAND_ADD_SEND_DESTINATION:
    case RJ_COMMAND_ADD_RECEIVE_DESTINATION:
    case RJ_COMMAND_ADD_COUNTER:
    case RJ_COMMAND_ADD_STATIC_COUNTER:
        return true;
    default:
        return false;
    }
}
