#include "dpdk_driver/conductor/new_stream.h"

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/send_endpoint.h"
#include "dpdk_driver/conductor/sessions.h"
#include "dpdk_driver/conductor/stream.h"

static struct rj_log_metadata metadata_for(struct rj_conductor *conductor,
                                           const struct rj_command *command,
                                           const struct rj_channel *channel,
                                           const struct rj_local_stream *local)
{
    const struct rj_channel_options *options = &channel->options;
    bool has_position = (channel->stated & RJ_STATED_POSITION) != 0;
    bool has_session = (channel->stated & RJ_STATED_SESSION_ID) != 0;
    struct rj_log_metadata metadata = rj_stream_metadata(conductor, options);
    metadata.type = local->is_exclusive ? RJ_LOG_EXCLUSIVE : RJ_LOG_CONCURRENT;
    metadata.registration_id = command->correlation_id;
    metadata.initial_term_id =
        has_position ? channel->initial_term_id : (int32_t)rj_random_next(&conductor->random);
    metadata.mtu = options->mtu;
    metadata.term_length = options->term_length;
    metadata.default_header.session_id =
        has_session ? channel->session_id : rj_session_allocate(conductor, command->stream_id);
    metadata.default_header.stream_id = command->stream_id;
    metadata.publication_window = options->publication_window;
    metadata.max_resend = options->max_resend;
    metadata.entity_tag = channel->entity_tag;
    metadata.response_correlation_id = channel->response_id;
    metadata.linger_ns = options->linger_ns;
    metadata.is_group = local->is_group;
    metadata.is_response = local->is_response;
    metadata.signals_end = channel->signals_end;
    metadata.spies_simulate_connection = options->spies_simulate_connection;
    return metadata;
}

static void give_to_sender(struct rj_conductor *conductor, struct rj_local_stream *local,
                           const struct rj_channel *channel, int64_t owner_id)
{
    const struct rj_stream *stream = &local->stream;
    struct rj_flow_control_options flow = {.strategy = RJ_FLOW_CONTROL_MAX,
                                           .retransmit_windows =
                                               conductor->config.unicast_retransmit_windows};
    if (local->is_group) {
        bool has_own = (channel->stated & RJ_STATED_FLOW_CONTROL) != 0;
        flow = has_own ? channel->options.flow : stream->endpoint->channel.options.flow;
    }
    struct rj_sender_counters *counters = &local->sender;
    counters->position = rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_SENDER_POSITION,
                                           "snd-pos", owner_id, local->limit);
    counters->limit = rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_SENDER_LIMIT, "snd-lmt",
                                        owner_id, local->limit);
    counters->back_pressure = rj_stream_counter(
        conductor, stream, RJ_COUNTER_TYPE_SENDER_BACK_PRESSURE, "snd-bpe", owner_id, 0);
    counters->naks = rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_NAKS_RECEIVED,
                                       "snd-naks-received", owner_id, 0);
    if (flow.strategy != RJ_FLOW_CONTROL_MAX) {
        counters->receivers =
            rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_FLOW_CONTROL_RECEIVERS,
                              "fc-receivers", RJ_COUNTER_NO_OWNER, 0);
    }
    rj_tell_sender(conductor,
                   &(struct rj_sender_message){
                       .kind = RJ_SEND_ADD_PUBLICATION,
                       .endpoint_id = stream->endpoint->id,
                       .publication =
                           {
                               .id = stream->id,
                               .log = stream->log,
                               .position = local->limit,
                               .flow = flow,
                               .max_resend = channel->options.max_resend,
                               .is_group = local->is_group,
                               .signals_end = channel->signals_end,
                               .wants_response = !local->is_response && local->response_id >= 0,
                               .link = &local->link,
                               .counters = *counters,
                           },
                   });
}

int64_t rj_start_position(const struct rj_channel *channel)
{
    if ((channel->stated & RJ_STATED_POSITION) == 0) {
        return 0;
    }
    int64_t terms = rj_term_count(channel->term_id, channel->initial_term_id);
    return terms * channel->options.term_length + channel->term_offset;
}

struct rj_local_stream *rj_local_stream_create(struct rj_conductor *conductor, struct rj_task *task,
                                               const struct rj_channel *channel,
                                               struct rj_endpoint *endpoint)
{
    const struct rj_command *command = &task->command;
    struct rj_local_stream *local = rj_allocate_lines(sizeof(*local));
    local->is_exclusive = command->type == RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION;
    local->is_group =
        endpoint != NULL && rj_is_group_channel(&endpoint->channel, &endpoint->addresses);
    local->is_response = channel->control_mode == RJ_CONTROL_RESPONSE;
    local->spies_simulate_connection = channel->options.spies_simulate_connection;
    local->entity_tag = channel->entity_tag;
    local->response_id = channel->response_id;
    local->linger_ns = channel->options.linger_ns;
    local->signals_end = channel->signals_end;
    local->end_position = INT64_MAX;

    struct rj_log_metadata metadata = metadata_for(conductor, command, channel, local);
    bool has_position = (channel->stated & RJ_STATED_POSITION) != 0;
    local->start_term_id = has_position ? channel->term_id : metadata.initial_term_id;
    local->start_term_offset = has_position ? channel->term_offset : 0;
    int64_t position = rj_start_position(channel);
    local->limit = position;
    local->furthest = position;

    struct rj_stream *stream = &local->stream;
    stream->kind = endpoint != NULL ? RJ_STREAM_SENT : RJ_STREAM_IPC;
    stream->window = channel->options.publication_window;
    stream->channel = rj_copy_text(command->text);
    stream->source = (struct rj_address_text){"aeron:ipc"};
    stream->endpoint = endpoint != NULL ? rj_endpoint_join(endpoint) : NULL;
    rj_stream_open(conductor, stream, rj_take_log(task), &metadata, position);
    conductor->census.local_streams++;

    const char *position_name =
        local->is_exclusive ? "pub-pos (exclusive)" : "pub-pos (concurrent)";
    local->position_counter =
        rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_PUBLISHER_POSITION, position_name,
                          command->client_id, position);
    local->limit_counter = rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_PUBLISHER_LIMIT,
                                             "pub-lmt", command->client_id, position);
    if (endpoint != NULL) {
        give_to_sender(conductor, local, channel, command->client_id);
    }
    return local;
}
