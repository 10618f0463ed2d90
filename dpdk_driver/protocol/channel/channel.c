/* A URI's scheme, and the parameters that both sides read. */
#include "dpdk_driver/protocol/channel/channel.h"
#include "dpdk_driver/protocol/channel/parameters.h"
#include "shm/commands.h"

static void start_from_defaults(struct rj_channel *channel,
                                const struct rj_channel_defaults *defaults)
{
    memset(channel, 0, sizeof(*channel));
    channel->interface.prefix = -1;
    channel->channel_tag = RJ_NO_TAG;
    channel->entity_tag = RJ_NO_TAG;
    channel->session_tag = RJ_NO_TAG;
    channel->signals_end = true;
    channel->response_id = RJ_NO_RESPONSE;
    channel->send_timestamp_offset = RJ_TIMESTAMP_OFF;
    channel->receive_timestamp_offset = RJ_TIMESTAMP_OFF;
    channel->media_timestamp_offset = RJ_TIMESTAMP_OFF;
    channel->options = defaults->options;
}

/* Leaves the parameters in `uri`. */
static bool read_scheme(struct rj_channel *channel, struct rj_text *uri, struct rj_fault *fault)
{
    if (uri->length > RJ_CHANNEL_MAX) {
        return rj_fail(fault, RJ_FAULT_INVALID_CHANNEL,
                       "the URI is %d bytes long, and the limit is %d", uri->length,
                       RJ_CHANNEL_MAX);
    }
    channel->is_spy = rj_text_take_prefix(uri, "aeron-spy:");
    bool has_scheme = rj_text_take_prefix(uri, "aeron:");
    channel->is_ipc = has_scheme && rj_text_take_prefix(uri, "ipc");
    if (!channel->is_ipc && !(has_scheme && rj_text_take_prefix(uri, "udp"))) {
        return rj_fail(fault, RJ_FAULT_INVALID_CHANNEL,
                       "a channel starts with aeron:udp? or aeron:ipc, in lower case");
    }
    if (uri->length > 0 && !rj_text_take_prefix(uri, "?")) {
        return rj_fail(fault, RJ_FAULT_INVALID_CHANNEL,
                       "\"%.*s\" follows aeron:%s, where only a ? and parameters may",
                       (int)rj_min(uri->length, 120), uri->bytes, channel->is_ipc ? "ipc" : "udp");
    }
    return true;
}

static bool check_use(const struct rj_channel *channel, enum rj_channel_use use,
                      struct rj_fault *fault)
{
    if (channel->is_spy && (use == RJ_USE_PUBLICATION || use == RJ_USE_SEND_DESTINATION)) {
        return rj_fail(fault, RJ_FAULT_INVALID_CHANNEL,
                       "spies are invalid on the sending side; remove aeron-spy:");
    }
    if (channel->is_spy && channel->is_ipc) {
        return rj_fail(fault, RJ_FAULT_INVALID_CHANNEL,
                       "a spy watches a UDP channel; subscribe to aeron:ipc without aeron-spy:");
    }
    if (channel->is_ipc && use == RJ_USE_SEND_DESTINATION) {
        return rj_fail(fault, RJ_FAULT_INVALID_CHANNEL,
                       "a send destination cannot be IPC; write aeron:udp?endpoint=host:port");
    }
    return true;
}

static bool read_tags(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    if (!rj_parameter_is_given(parameters, RJ_URI_TAGS)) {
        return true;
    }
    struct rj_text second = parameters->values[RJ_URI_TAGS];
    struct rj_text first;
    rj_text_cut(&second, ',', &first);
    if (!rj_value_integer(first, INT64_MIN, INT64_MAX, &channel->channel_tag) ||
        (second.length > 0 &&
         !rj_value_integer(second, INT64_MIN, INT64_MAX, &channel->entity_tag))) {
        return rj_parameter_refuse(parameters, RJ_URI_TAGS,
                                   "it must be one whole number, or two joined by a comma");
    }
    return true;
}

static void read_control_mode(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    if (!rj_parameter_is_given(parameters, RJ_URI_CONTROL_MODE)) {
        return;
    }
    struct rj_text mode = parameters->values[RJ_URI_CONTROL_MODE];
    if (rj_text_is(mode, "response")) {
        channel->control_mode = RJ_CONTROL_RESPONSE;
    } else if (!channel->is_ipc && rj_text_is(mode, "manual")) {
        channel->control_mode = RJ_CONTROL_MANUAL;
    } else if (!channel->is_ipc && rj_text_is(mode, "dynamic")) {
        channel->control_mode = RJ_CONTROL_DYNAMIC;
    }
}

static bool read_addresses(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    if (!rj_parameter_address(parameters, RJ_URI_ENDPOINT, &channel->endpoint) ||
        !rj_parameter_address(parameters, RJ_URI_CONTROL, &channel->control)) {
        return false;
    }
    if (rj_parameter_is_given(parameters, RJ_URI_INTERFACE)) {
        const char *wrong =
            rj_value_interface(parameters->values[RJ_URI_INTERFACE], &channel->interface);
        if (wrong != NULL) {
            return rj_parameter_refuse(parameters, RJ_URI_INTERFACE, "%s", wrong);
        }
    }
    bool has_control = rj_host_is_given(&channel->control);
    if (channel->control_mode == RJ_CONTROL_DYNAMIC && !has_control) {
        return rj_parameter_refuse(parameters, RJ_URI_CONTROL_MODE, "it needs control=host:port");
    }
    if (!rj_host_is_given(&channel->endpoint) && !has_control &&
        channel->channel_tag == RJ_NO_TAG && channel->control_mode == RJ_CONTROL_NONE) {
        return rj_fail(parameters->fault, RJ_FAULT_INVALID_CHANNEL,
                       "a UDP channel needs endpoint=host:port, control=host:port, tags, or "
                       "control-mode=manual or response");
    }
    return true;
}

/* Each side listens to one group: a subscription to the data, and a publication to the feedback. */
static bool read_sources(struct rj_channel *channel, const struct rj_parameters *parameters,
                         enum rj_channel_use use)
{
    enum rj_uri_key key = use == RJ_USE_PUBLICATION ? RJ_URI_CONTROL_SOURCES : RJ_URI_SOURCES;
    if (!rj_parameter_is_given(parameters, key) || channel->is_spy ||
        use == RJ_USE_SEND_DESTINATION) {
        return true;
    }
    const char *wrong =
        rj_value_sources(parameters->values[key],
                         use == RJ_USE_PUBLICATION ? &channel->control_sources : &channel->sources);
    return wrong == NULL || rj_parameter_refuse(parameters, key, "%s", wrong);
}

static bool read_socket(struct rj_channel *channel, const struct rj_parameters *parameters)
{
    struct rj_channel_options *options = &channel->options;
    int32_t ttl = 0;
    bool is_encrypted = false;
    if (!rj_parameter_integer(parameters, RJ_URI_TTL, 0, INT32_MAX, &ttl) ||
        !rj_parameter_size(parameters, RJ_URI_SEND_BUFFER, 0, &options->send_buffer) ||
        !rj_parameter_size(parameters, RJ_URI_RECEIVE_BUFFER, 0, &options->receive_buffer) ||
        !rj_parameter_bool(parameters, RJ_URI_ENCRYPTION, &is_encrypted)) {
        return false;
    }
    if (ttl > 0) {
        options->ttl = (uint8_t)rj_min(ttl, UINT8_MAX);
    }
    if (rj_parameter_is_given(parameters, RJ_URI_SEND_BUFFER)) {
        channel->stated |= RJ_STATED_SEND_BUFFER;
    }
    if (rj_parameter_is_given(parameters, RJ_URI_RECEIVE_BUFFER)) {
        channel->stated |= RJ_STATED_RECEIVE_BUFFER;
    }
    return !is_encrypted ||
           rj_parameter_refuse(parameters, RJ_URI_ENCRYPTION,
                               "Ramjet cannot encrypt; remove it only if clear text is acceptable");
}

static bool read_log(struct rj_channel_options *options, const struct rj_parameters *parameters)
{
    struct rj_untethered_timeouts *timeouts = &options->untethered;
    int64_t linger_ns = 0;
    if (!rj_parameter_bool(parameters, RJ_URI_SPARSE, &options->is_sparse) ||
        !rj_parameter_duration(parameters, RJ_URI_UNTETHERED_WINDOW_LIMIT,
                               &timeouts->window_limit_ns) ||
        !rj_parameter_duration(parameters, RJ_URI_UNTETHERED_LINGER, &linger_ns) ||
        !rj_parameter_duration(parameters, RJ_URI_UNTETHERED_RESTING, &timeouts->resting_ns)) {
        return false;
    }
    if (linger_ns != 0) {
        timeouts->linger_ns = linger_ns;
    } else if (timeouts->linger_ns == 0) {
        timeouts->linger_ns = timeouts->window_limit_ns;
    }
    return true;
}

/* A UDP destination takes these from the channel that it is added to. */
static bool check_destination(const struct rj_channel *channel,
                              const struct rj_parameters *parameters)
{
    static const enum rj_uri_key forbidden[] = {
        RJ_URI_MTU,         RJ_URI_RECEIVER_WINDOW, RJ_URI_RECEIVE_BUFFER,
        RJ_URI_SEND_BUFFER, RJ_URI_RESPONSE_ID,
    };
    static const char reason[] = "a destination cannot have this; put it on the parent channel";
    for (size_t i = 0; i < RJ_COUNT_OF(forbidden); i++) {
        if (rj_parameter_is_given(parameters, forbidden[i])) {
            return rj_parameter_refuse(parameters, forbidden[i], "%s", reason);
        }
    }
    return channel->control_mode != RJ_CONTROL_RESPONSE ||
           rj_parameter_refuse(parameters, RJ_URI_CONTROL_MODE,
                               "a destination cannot be a response channel");
}

static bool check_send_destination(const struct rj_channel *channel,
                                   const struct rj_parameters *parameters)
{
    if (!rj_host_is_given(&channel->endpoint)) {
        return rj_fail(parameters->fault, RJ_FAULT_INVALID_CHANNEL,
                       "a send destination needs endpoint=host:port");
    }
    return channel->endpoint.port != 0 ||
           rj_parameter_refuse(parameters, RJ_URI_ENDPOINT,
                               "a destination cannot be port 0; give the subscriber's port");
}

bool rj_channel_parse(struct rj_channel *channel, struct rj_text uri, enum rj_channel_use use,
                      const struct rj_channel_defaults *defaults, struct rj_fault *fault)
{
    struct rj_parameters parameters;
    start_from_defaults(channel, defaults);
    if (!read_scheme(channel, &uri, fault) || !check_use(channel, use, fault) ||
        !rj_parameters_split(&parameters, uri, fault) || !read_tags(channel, &parameters)) {
        return false;
    }
    read_control_mode(channel, &parameters);
    bool is_destination = use == RJ_USE_SEND_DESTINATION || use == RJ_USE_RECEIVE_DESTINATION;
    if (channel->is_ipc) {
        channel->options.term_length = defaults->ipc_term_length;
        channel->options.mtu = defaults->ipc_mtu;
        channel->options.publication_window = defaults->ipc_publication_window;
    } else if ((is_destination && !channel->is_spy && !check_destination(channel, &parameters)) ||
               !read_addresses(channel, &parameters) || !read_sources(channel, &parameters, use) ||
               !read_socket(channel, &parameters)) {
        return false;
    }
    if (use == RJ_USE_SEND_DESTINATION) {
        return check_send_destination(channel, &parameters);
    }
    return read_log(&channel->options, &parameters) &&
           (use == RJ_USE_PUBLICATION ? rj_channel_read_publication(channel, &parameters)
                                      : rj_channel_read_subscription(channel, &parameters));
}

bool rj_channel_find_near_miss(struct rj_text uri, struct rj_fault *warning)
{
    struct rj_text pair;
    rj_text_cut(&uri, '?', &pair);
    while (uri.length > 0) {
        struct rj_text name;
        rj_text_cut(&uri, '|', &pair);
        rj_text_cut(&pair, '=', &name);
        const char *meant = rj_parameter_meant_by(name);
        if (meant != NULL) {
            rj_fault_set(warning, RJ_FAULT_NONE, 0,
                         "\"%.*s\" is not a channel parameter, and is ignored; the nearest is %s",
                         name.length, name.bytes, meant);
            return true;
        }
    }
    return false;
}
