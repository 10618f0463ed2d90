/* The parameters of a subscription, and of a destination that is added to one. */
#include <stdlib.h>

#include "dpdk_driver/protocol/channel/channel.h"
#include "dpdk_driver/protocol/channel/parameters.h"

#define TIMESTAMP_SIZE 8

static bool read_group(struct rj_channel_options *options, const struct rj_parameters *parameters)
{
    if (rj_parameter_is_given(parameters, RJ_URI_GROUP)) {
        struct rj_text value = parameters->values[RJ_URI_GROUP];
        enum rj_group_choice otherwise = rj_text_is(value, "infer") ? RJ_GROUP_INFER : RJ_GROUP_NO;
        options->group = rj_text_is(value, "true") ? RJ_GROUP_YES : otherwise;
    }
    if (!rj_parameter_is_given(parameters, RJ_URI_GROUP_TAG)) {
        return true;
    }
    options->has_group_tag = true;
    return rj_value_integer(parameters->values[RJ_URI_GROUP_TAG], INT64_MIN, INT64_MAX,
                            &options->group_tag) ||
           rj_parameter_refuse(parameters, RJ_URI_GROUP_TAG, "it must be a 64-bit whole number");
}

static bool read_congestion(struct rj_channel_options *options,
                            const struct rj_parameters *parameters)
{
    if (!rj_parameter_is_given(parameters, RJ_URI_CONGESTION)) {
        return true;
    }
    bool is_cubic = rj_text_is(parameters->values[RJ_URI_CONGESTION], "cubic");
    options->congestion = is_cubic ? RJ_CONGESTION_CUBIC : RJ_CONGESTION_STATIC;
    return is_cubic || rj_text_is(parameters->values[RJ_URI_CONGESTION], "static") ||
           rj_parameter_refuse(parameters, RJ_URI_CONGESTION, "it must be static or cubic");
}

static bool read_timestamps(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    if (!rj_parameter_timestamp(parameters, RJ_URI_RECEIVE_TIMESTAMP,
                                &channel->receive_timestamp_offset) ||
        !rj_parameter_timestamp(parameters, RJ_URI_MEDIA_TIMESTAMP,
                                &channel->media_timestamp_offset)) {
        return false;
    }
    int32_t receive = channel->receive_timestamp_offset;
    int32_t media = channel->media_timestamp_offset;
    return receive == RJ_TIMESTAMP_OFF || media == RJ_TIMESTAMP_OFF ||
           abs(receive - media) >= TIMESTAMP_SIZE ||
           rj_parameter_refuse(parameters, RJ_URI_MEDIA_TIMESTAMP,
                               "it overlaps channel-rcv-ts-offset; keep them 8 bytes apart");
}

static bool read_network(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    struct rj_channel_options *options = &channel->options;
    if (rj_parameter_is_given(parameters, RJ_URI_RECEIVER_WINDOW)) {
        channel->stated |= RJ_STATED_RECEIVER_WINDOW;
    }
    return read_group(options, parameters) && read_congestion(options, parameters) &&
           rj_parameter_size(parameters, RJ_URI_RECEIVER_WINDOW, 1, &options->receiver_window) &&
           rj_parameter_duration(parameters, RJ_URI_NAK_DELAY, &options->nak_delay_ns) &&
           rj_parameter_bool(parameters, RJ_URI_RELIABLE, &options->is_reliable) &&
           read_timestamps(channel, parameters);
}

static bool check_socket(const struct rj_channel *channel, const struct rj_parameters *parameters)
{
    const struct rj_channel_options *options = &channel->options;
    if (rj_host_is_given(&channel->control) && channel->control.port == 0) {
        return rj_parameter_refuse(parameters, RJ_URI_CONTROL,
                                   "a subscription cannot reach port 0; give the publisher's port");
    }
    if (options->receive_buffer > 0 && options->receiver_window > options->receive_buffer) {
        return rj_fail(parameters->fault, RJ_FAULT_INVALID_CHANNEL,
                       "the receiver window, %d, exceeds the receive buffer, %d; lower rcv-wnd, or "
                       "raise so-rcvbuf or aeron.socket.so_rcvbuf",
                       options->receiver_window, options->receive_buffer);
    }
    return true;
}

bool rj_channel_read_subscription(struct rj_channel *channel,
                                  const struct rj_parameters *parameters)
{
    if (rj_parameter_is_given(parameters, RJ_URI_SESSION_ID)) {
        channel->stated |= RJ_STATED_SESSION_ID;
    }
    return rj_parameter_integer(parameters, RJ_URI_SESSION_ID, INT32_MIN, INT32_MAX,
                                &channel->session_id) &&
           rj_parameter_bool(parameters, RJ_URI_REJOIN, &channel->options.rejoin) &&
           rj_parameter_bool(parameters, RJ_URI_TETHER, &channel->options.is_tethered) &&
           (channel->is_ipc || read_network(channel, parameters)) &&
           (channel->is_ipc || channel->is_spy || check_socket(channel, parameters));
}
