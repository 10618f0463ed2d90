/* The parameters of a publication. */
#include "dpdk_driver/protocol/channel/channel.h"
#include "dpdk_driver/protocol/channel/parameters.h"
#include "shm/log.h"

#define MOST_RESENDS 256

static bool read_session(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    if (!rj_parameter_is_given(parameters, RJ_URI_SESSION_ID)) {
        return true;
    }
    struct rj_text value = parameters->values[RJ_URI_SESSION_ID];
    if (rj_text_take_prefix(&value, "tag:")) {
        channel->stated |= RJ_STATED_SESSION_TAG;
        return rj_value_integer(value, INT64_MIN, INT64_MAX, &channel->session_tag) ||
               rj_parameter_refuse(parameters, RJ_URI_SESSION_ID, "a number must follow tag:");
    }
    channel->stated |= RJ_STATED_SESSION_ID;
    return rj_parameter_integer(parameters, RJ_URI_SESSION_ID, INT32_MIN, INT32_MAX,
                                &channel->session_id);
}

static bool read_response_id(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    if (!rj_parameter_is_given(parameters, RJ_URI_RESPONSE_ID)) {
        return true;
    }
    struct rj_text value = parameters->values[RJ_URI_RESPONSE_ID];
    if (rj_text_is(value, "prototype")) {
        channel->response_id = RJ_RESPONSE_PROTOTYPE;
        return true;
    }
    return rj_value_integer(value, RJ_NO_RESPONSE, INT64_MAX, &channel->response_id) ||
           rj_parameter_refuse(parameters, RJ_URI_RESPONSE_ID,
                               "it must be prototype, or the id of a subscription or an image");
}

static bool read_lengths(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    struct rj_channel_options *options = &channel->options;
    if (rj_parameter_is_given(parameters, RJ_URI_TERM_LENGTH) &&
        !(rj_parameter_size(parameters, RJ_URI_TERM_LENGTH, 0, &options->term_length) &&
          rj_term_length_is_valid(options->term_length))) {
        return rj_parameter_refuse(parameters, RJ_URI_TERM_LENGTH,
                                   "it must be a power of two from 64k to 1g");
    }
    if (rj_parameter_is_given(parameters, RJ_URI_MTU) &&
        !(rj_parameter_size(parameters, RJ_URI_MTU, 0, &options->mtu) &&
          rj_mtu_is_valid(options->mtu))) {
        return rj_parameter_refuse(parameters, RJ_URI_MTU,
                                   "it must be a multiple of 32 from 64 to 65504");
    }
    if (channel->response_id == RJ_RESPONSE_PROTOTYPE) {
        options->term_length = RJ_TERM_MIN; /* it never carries data */
    }
    return rj_parameter_size(parameters, RJ_URI_PUBLICATION_WINDOW, RJ_MTU_MIN,
                             &options->publication_window);
}

static bool read_position(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    int count = rj_parameter_is_given(parameters, RJ_URI_INITIAL_TERM_ID) +
                rj_parameter_is_given(parameters, RJ_URI_TERM_ID) +
                rj_parameter_is_given(parameters, RJ_URI_TERM_OFFSET);
    if (count == 0) {
        return true;
    }
    if (count < 3) {
        return rj_fail(parameters->fault, RJ_FAULT_INVALID_CHANNEL,
                       "a start position needs all of init-term-id, term-id and term-offset");
    }
    channel->stated |= RJ_STATED_POSITION;
    if (!rj_parameter_integer(parameters, RJ_URI_INITIAL_TERM_ID, INT32_MIN, INT32_MAX,
                              &channel->initial_term_id) ||
        !rj_parameter_integer(parameters, RJ_URI_TERM_ID, INT32_MIN, INT32_MAX,
                              &channel->term_id) ||
        !rj_parameter_integer(parameters, RJ_URI_TERM_OFFSET, 0, RJ_TERM_MAX,
                              &channel->term_offset)) {
        return false;
    }
    if (channel->term_offset % RJ_FRAME_ALIGNMENT != 0) {
        return rj_parameter_refuse(parameters, RJ_URI_TERM_OFFSET, "it must be a multiple of 32");
    }
    /* Term ids wrap, so "before" is judged by their difference. */
    if ((int32_t)((uint32_t)channel->term_id - (uint32_t)channel->initial_term_id) < 0) {
        return rj_parameter_refuse(parameters, RJ_URI_TERM_ID, "it lies before init-term-id=%d",
                                   channel->initial_term_id);
    }
    return true;
}

/* Checks what depends on the term length and the MTU, and turns the bound into the window. */
static bool fit_to_term(struct rj_channel *channel, int32_t window_bound, struct rj_fault *fault)
{
    struct rj_channel_options *options = &channel->options;
    int32_t half_term = options->term_length / 2;
    if (channel->term_offset > options->term_length) {
        return rj_fail(fault, RJ_FAULT_INVALID_CHANNEL,
                       "term-offset=%d: it must not exceed the term length, %d",
                       channel->term_offset, options->term_length);
    }
    if ((channel->stated & RJ_STATED_PUBLICATION_WINDOW) == 0) {
        options->publication_window =
            window_bound > 0 && window_bound < half_term ? window_bound : half_term;
    } else if (options->publication_window < options->mtu ||
               options->publication_window > half_term) {
        return rj_fail(fault, RJ_FAULT_INVALID_CHANNEL,
                       "pub-wnd=%d: it must be from the MTU, %d, to half the term length, %d",
                       options->publication_window, options->mtu, half_term);
    }
    return true;
}

/* g:<tag>, g:<tag>/<count> or g:/<count>, after the "g:". */
static bool read_group(struct rj_text text, struct rj_flow_control_options *flow)
{
    struct rj_text tag;
    int64_t size = flow->group_size;
    bool has_size = rj_text_cut(&text, '/', &tag);
    if (has_size && !rj_value_integer(text, 0, INT32_MAX, &size)) {
        return false;
    }
    flow->group_size = (int32_t)size;
    return (has_size && tag.length == 0) ||
           rj_value_integer(tag, INT64_MIN, INT64_MAX, &flow->group_tag);
}

static bool read_flow_option(struct rj_text option, struct rj_flow_control_options *flow)
{
    int64_t windows;
    if (rj_text_take_prefix(&option, "rrwm:")) {
        if (!rj_value_integer(option, 1, INT32_MAX, &windows)) {
            return false;
        }
        flow->retransmit_windows = (int32_t)windows;
        return true;
    }
    if (flow->strategy == RJ_FLOW_CONTROL_MAX) {
        return false;
    }
    if (rj_text_take_prefix(&option, "t:")) {
        return rj_value_duration(option, &flow->receiver_timeout_ns);
    }
    return rj_text_take_prefix(&option, "g:") && read_group(option, flow);
}

static bool is_multi_destination(const struct rj_channel *channel)
{
    return channel->control_mode == RJ_CONTROL_MANUAL ||
           channel->control_mode == RJ_CONTROL_DYNAMIC;
}

static bool read_flow(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    /* A name may yet turn out to be a multicast group. */
    const struct rj_address *address = &channel->endpoint.address;
    if (!rj_parameter_is_given(parameters, RJ_URI_FLOW_CONTROL) ||
        (!is_multi_destination(channel) && rj_address_is_set(address) &&
         !rj_address_is_multicast(address))) {
        return true;
    }
    struct rj_flow_control_options *flow = &channel->options.flow;
    struct rj_text rest = parameters->values[RJ_URI_FLOW_CONTROL];
    struct rj_text word;
    rj_text_cut(&rest, ',', &word);
    if (rj_text_is(word, "max")) {
        flow->strategy = RJ_FLOW_CONTROL_MAX;
    } else if (rj_text_is(word, "min")) {
        flow->strategy = RJ_FLOW_CONTROL_MIN;
    } else if (rj_text_is(word, "tagged")) {
        flow->strategy = RJ_FLOW_CONTROL_TAGGED;
    } else {
        return rj_parameter_refuse(parameters, RJ_URI_FLOW_CONTROL,
                                   "the strategy must be max, min or tagged");
    }
    while (rest.length > 0) {
        rj_text_cut(&rest, ',', &word);
        if (!read_flow_option(word, flow)) {
            return rj_parameter_refuse(parameters, RJ_URI_FLOW_CONTROL,
                                       "\"%.*s\" is not an option; all take rrwm:N, and min and "
                                       "tagged also g:TAG, g:TAG/COUNT, g:/COUNT and t:DURATION",
                                       (int)rj_min(word.length, 60), word.bytes);
        }
    }
    channel->stated |= RJ_STATED_FLOW_CONTROL;
    return true;
}

static bool check_network(const struct rj_channel *channel, const struct rj_parameters *parameters)
{
    const struct rj_channel_options *options = &channel->options;
    bool has_endpoint = rj_host_is_given(&channel->endpoint);
    if (has_endpoint && channel->endpoint.port == 0 && !is_multi_destination(channel)) {
        return rj_parameter_refuse(
            parameters, RJ_URI_ENDPOINT,
            "a publication cannot send to port 0; give the subscriber's port");
    }
    if (rj_host_is_given(&channel->control) && !has_endpoint &&
        channel->control_mode == RJ_CONTROL_NONE) {
        return rj_parameter_refuse(parameters, RJ_URI_CONTROL,
                                   "it needs an endpoint too, or control-mode=manual, dynamic or "
                                   "response");
    }
    if (channel->control_mode == RJ_CONTROL_RESPONSE && channel->response_id == RJ_NO_RESPONSE) {
        return rj_parameter_refuse(
            parameters, RJ_URI_CONTROL_MODE,
            "it needs response-correlation-id, the id of the request's image");
    }
    /* Without so-sndbuf, the size that counts may be an existing endpoint's. */
    if ((channel->stated & (RJ_STATED_SEND_BUFFER | RJ_STATED_SESSION_TAG)) ==
            RJ_STATED_SEND_BUFFER &&
        options->send_buffer > 0 && options->mtu > options->send_buffer) {
        return rj_parameter_refuse(parameters, RJ_URI_SEND_BUFFER,
                                   "it must be at least the mtu, %d", options->mtu);
    }
    return true;
}

static bool read_class(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    static const enum rj_uri_key keys[RJ_TRAFFIC_PARAMETERS] = {
        RJ_URI_PRIORITY, RJ_URI_DSCP, RJ_URI_VLAN_PRIORITY, RJ_URI_MAX_RATE};
    for (enum rj_traffic_parameter parameter = 0; parameter < RJ_TRAFFIC_PARAMETERS; parameter++) {
        enum rj_uri_key key = keys[parameter];
        const char *wrong =
            rj_parameter_is_given(parameters, key)
                ? rj_traffic_read(&channel->traffic, parameter, parameters->values[key])
                : NULL;
        if (wrong != NULL) {
            return rj_parameter_refuse(parameters, key, "%s", wrong);
        }
    }
    return true;
}

/* The rest of a class has nothing to act on, but a publisher may count on being held back. */
static bool check_ipc(const struct rj_parameters *parameters)
{
    return !rj_parameter_is_given(parameters, RJ_URI_MAX_RATE) ||
           rj_text_is_any_case(parameters->values[RJ_URI_MAX_RATE], "none") ||
           rj_parameter_refuse(parameters, RJ_URI_MAX_RATE,
                               "IPC has no sender to pace it; leave it out, or publish over UDP");
}

static bool read_network(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    struct rj_channel_options *options = &channel->options;
    return rj_parameter_duration(parameters, RJ_URI_LINGER, &options->linger_ns) &&
           rj_parameter_bool(parameters, RJ_URI_END_OF_STREAM, &channel->signals_end) &&
           rj_parameter_bool(parameters, RJ_URI_SPIES_CONNECT,
                             &options->spies_simulate_connection) &&
           rj_parameter_integer(parameters, RJ_URI_MAX_RESEND, 1, MOST_RESENDS,
                                &options->max_resend) &&
           rj_parameter_timestamp(parameters, RJ_URI_SEND_TIMESTAMP,
                                  &channel->send_timestamp_offset) &&
           read_class(channel, parameters) && read_flow(channel, parameters) &&
           check_network(channel, parameters);
}

bool rj_channel_read_publication(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    static const struct {
        enum rj_uri_key key;
        enum rj_stated flag;
    } noted[] = {
        {RJ_URI_STREAM_ID, RJ_STATED_STREAM_ID},
        {RJ_URI_TERM_LENGTH, RJ_STATED_TERM_LENGTH},
        {RJ_URI_MTU, RJ_STATED_MTU},
        {RJ_URI_PUBLICATION_WINDOW, RJ_STATED_PUBLICATION_WINDOW},
        {RJ_URI_RESPONSE_ID, RJ_STATED_RESPONSE_ID},
    };
    for (size_t i = 0; i < RJ_COUNT_OF(noted); i++) {
        channel->stated |= rj_parameter_is_given(parameters, noted[i].key) ? noted[i].flag : 0;
    }
    int32_t window_bound = channel->options.publication_window;
    if (!read_session(channel, parameters) ||
        !rj_parameter_integer(parameters, RJ_URI_STREAM_ID, INT32_MIN, INT32_MAX,
                              &channel->stream_id) ||
        !read_response_id(channel, parameters) || !read_lengths(channel, parameters) ||
        !read_position(channel, parameters) ||
        !(channel->is_ipc ? check_ipc(parameters) : read_network(channel, parameters))) {
        return false;
    }
    /* With a session tag the lengths are another publication's, so a misfit here proves nothing. */
    return fit_to_term(channel, window_bound, parameters->fault) ||
           (channel->stated & RJ_STATED_SESSION_TAG) != 0;
}
