#include "dpdk_driver/conductor/arrivals.h"

#include <inttypes.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/endpoints.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/readers.h"
#include "dpdk_driver/conductor/remote_stream.h"
#include "dpdk_driver/conductor/report.h"
#include "dpdk_driver/conductor/stream.h"

struct arrival {
    const struct rj_setup_frame *setup;
    struct rj_endpoint *endpoint;
    const struct rj_interest *interest;         /* the oldest that wants it */
    const struct rj_endpoint_socket *transport; /* NULL if it has been removed meanwhile */
    int32_t window;
};

static const struct rj_interest *find_interest(const struct rj_conductor *conductor,
                                               const struct arrival *arrival)
{
    RJ_LIST_EACH (interest, rj_interests_of(conductor, arrival->setup->stream_id),
                  struct rj_interest, topic_link) {
        if (interest->endpoint == arrival->endpoint &&
            rj_interest_wants_session(interest, arrival->setup->session_id)) {
            return interest;
        }
    }
    return NULL;
}

static int32_t count_sessions(const struct rj_conductor *conductor, const struct arrival *arrival)
{
    int32_t count = 0;
    RJ_LIST_EACH (stream, rj_streams_of(conductor, arrival->setup->stream_id), struct rj_stream,
                  topic_link) {
        count += stream->endpoint == arrival->endpoint;
    }
    return count;
}

/* The texts leave out the session and the source, so that a flood makes few distinct errors. */
static enum rj_step check(struct rj_conductor *conductor, const struct arrival *arrival)
{
    const struct rj_setup_frame *setup = arrival->setup;
    if (!rj_term_length_is_valid(setup->term_length) || !rj_mtu_is_valid(setup->mtu) ||
        !rj_term_offset_is_valid(setup->term_offset, setup->term_length) ||
        rj_term_count(setup->term_id, setup->initial_term_id) < 0) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "a SETUP has a term length, MTU or position that no Aeron sender has");
    }
    if (setup->mtu > arrival->window) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "the sender's mtuLength=%d > initialWindowLength=%d; raise rcv-wnd, or "
                         "lower the sender's mtu",
                         setup->mtu, arrival->window);
    }
    if (count_sessions(conductor, arrival) >= conductor->config.stream_session_limit) {
        return rj_refuse(
            conductor, RJ_FAULT_GENERIC,
            "stream %d is at its session limit of %d; raise aeron.driver.stream.session.limit",
            setup->stream_id, conductor->config.stream_session_limit);
    }
    const struct rj_limits *limits = &conductor->limits;
    return rj_step_of(rj_check_limit(conductor, setup->term_length - 1, limits->remote_term_length,
                                     "bytes in a sender's term",
                                     "ramjet.limit.remote.term.length") &&
                      rj_check_limit(conductor, conductor->census.remote_streams, limits->images,
                                     "images", "ramjet.limit.images"));
}

static bool is_group(const struct arrival *arrival)
{
    if (arrival->interest->group != RJ_GROUP_INFER) {
        return arrival->interest->group == RJ_GROUP_YES;
    }
    return (arrival->setup->header.flags & RJ_SETUP_FLAG_GROUP) != 0 ||
           (arrival->transport != NULL && rj_address_is_set(&arrival->transport->socket.group));
}

static struct rj_log_metadata metadata_for(const struct rj_conductor *conductor,
                                           const struct arrival *arrival, int64_t id)
{
    const struct rj_setup_frame *setup = arrival->setup;
    const struct rj_interest *interest = arrival->interest;
    struct rj_log_metadata metadata =
        rj_stream_metadata(conductor, &arrival->endpoint->channel.options);
    metadata.type = RJ_LOG_IMAGE;
    metadata.registration_id = id;
    metadata.initial_term_id = setup->initial_term_id;
    metadata.mtu = setup->mtu;
    metadata.term_length = setup->term_length;
    metadata.default_header.session_id = setup->session_id;
    metadata.default_header.stream_id = setup->stream_id;
    metadata.receiver_window = arrival->window;
    metadata.is_group = is_group(arrival);
    metadata.is_response = interest->is_response;
    metadata.rejoin = interest->rejoin;
    metadata.is_reliable = interest->is_reliable;
    metadata.is_sparse = interest->is_sparse;
    metadata.is_tethered = interest->is_tethered;
    return metadata;
}

static void allocate_counters(struct rj_conductor *conductor, struct rj_remote_stream *remote,
                              const struct arrival *arrival)
{
    const struct rj_stream *stream = &remote->stream;
    struct rj_receiver_counters *counters = &remote->receiver;
    int64_t owner_id = arrival->interest->subscriber->client_id;
    counters->high_water = rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_RECEIVER_HIGH_WATER,
                                             "rcv-hwm", owner_id, stream->consumed);
    counters->position = rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_RECEIVER_POSITION,
                                           "rcv-pos", owner_id, stream->consumed);
    counters->naks = rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_NAKS_SENT,
                                       "rcv-naks-sent", owner_id, 0);
    if (arrival->endpoint->channel.options.congestion == RJ_CONGESTION_CUBIC) {
        counters->rtt = rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_IMAGE_INDICATOR,
                                          "rcv-cc-cubic-rtt", RJ_COUNTER_NO_OWNER, 0);
        counters->window = rj_stream_counter(conductor, stream, RJ_COUNTER_TYPE_IMAGE_INDICATOR,
                                             "rcv-cc-cubic-wnd", RJ_COUNTER_NO_OWNER, 0);
    }
}

/* A window is the user's to set, so it is never shrunk to fit. */
static void weigh_window(struct rj_conductor *conductor, struct rj_remote_stream *remote,
                         const struct arrival *arrival)
{
    const struct rj_socket *socket =
        arrival->transport != NULL ? &arrival->transport->socket : NULL;
    if (socket == NULL || socket->path == RJ_PATH_KERNEL) {
        return;
    }
    remote->path = socket->path;
    remote->window_packets = arrival->window / arrival->setup->mtu;
    int64_t packets = conductor->window_packets[socket->path] += remote->window_packets;
    if (packets > socket->receive_packets && !conductor->has_warned_of_ring[socket->path]) {
        conductor->has_warned_of_ring[socket->path] = true;
        rj_journal_write(
            conductor->journal, RJ_SEVERITY_WARNING,
            "the receiver windows on port %d add up to %" PRId64
            " packets and its RX ring holds %d, so bursts "
            "may be dropped and sent again; raise ramjet.port.%d.rx.ring, or lower rcv-wnd",
            socket->path, packets, socket->receive_packets, socket->path);
    }
}

static int64_t position_of(const struct rj_setup_frame *setup)
{
    return (int64_t)rj_term_count(setup->term_id, setup->initial_term_id) * setup->term_length +
           setup->term_offset;
}

static void create(struct rj_conductor *conductor, struct rj_task *task,
                   const struct arrival *arrival)
{
    const struct rj_setup_frame *setup = arrival->setup;
    struct rj_remote_stream *remote = rj_allocate_lines(sizeof(*remote));
    struct rj_stream *stream = &remote->stream;
    stream->kind = RJ_STREAM_RECEIVED;
    stream->window = arrival->window;
    stream->channel = rj_copy_text(rj_text_of(arrival->interest->channel));
    stream->source = rj_address_format(&task->message.source);
    stream->endpoint = rj_endpoint_join(arrival->endpoint);
    struct rj_log_metadata metadata = metadata_for(conductor, arrival, task->message.image_id);
    int64_t position = position_of(setup);
    rj_stream_open(conductor, stream, rj_take_log(task), &metadata, position);
    remote->shown_consumed = position;
    remote->link.consumed = position;
    remote->link.room = rj_backing_room(&stream->backing);
    remote->wants_response = (setup->header.flags & RJ_SETUP_FLAG_SEND_RESPONSE) != 0;
    conductor->census.remote_streams++;
    allocate_counters(conductor, remote, arrival);
    weigh_window(conductor, remote, arrival);
    stream->log.metadata->active_transport_count = arrival->transport != NULL;

    /* Readers first, so that all of them start at the very beginning. */
    rj_readers_link_stream(conductor, stream);
    struct rj_receiver_message message = rj_remote_stream_message(remote, RJ_RECEIVE_ADD_IMAGE);
    message.image = (struct rj_image_plan){
        .log = stream->log,
        .position = position,
        .transport_id = task->message.id,
        .source = task->message.source,
        .window = arrival->window,
        .congestion = arrival->endpoint->channel.options.congestion,
        .nak_delay_ns = arrival->endpoint->channel.options.nak_delay_ns,
        .is_reliable = arrival->interest->is_reliable,
        .is_group = is_group(arrival),
        .link = &remote->link,
        .counters = remote->receiver,
    };
    rj_tell_receiver(conductor, &message);
}

static enum rj_step admit(struct rj_conductor *conductor, struct rj_task *task,
                          struct arrival *arrival)
{
    arrival->transport = rj_endpoint_socket_find(arrival->endpoint, task->message.id);
    arrival->window = (int32_t)rj_min(arrival->endpoint->channel.options.receiver_window,
                                      arrival->setup->term_length / 2);
    RJ_REQUIRE(check(conductor, arrival));
    if (task->message.image_id == 0) {
        task->message.image_id = rj_command_ring_next_id(&conductor->cnc.commands);
    }
    if (rj_index_get(conductor, RJ_INDEX_STREAM, task->message.image_id) != NULL) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "a fresh id is in use; a client is writing over " RJ_CNC_FILE);
    }
    struct rj_log_wish wish = {
        .id = task->message.image_id,
        .is_image = true,
        .term_length = arrival->setup->term_length,
        .is_sparse = arrival->interest->is_sparse,
        .position = position_of(arrival->setup),
        .overshoot = arrival->window,
        .path = arrival->transport != NULL ? arrival->transport->socket.path : RJ_PATH_KERNEL,
    };
    RJ_REQUIRE(rj_need_log(conductor, task, &wish));
    RJ_REQUIRE(rj_need_stream_counters(conductor, arrival->setup->stream_id));
    create(conductor, task, arrival);
    return RJ_STEP_DONE;
}

static enum rj_step answer(struct rj_conductor *conductor, struct rj_task *task)
{
    struct arrival arrival = {
        .setup = &task->message.setup,
        .endpoint = rj_index_get(conductor, RJ_INDEX_ENDPOINT, task->message.endpoint_id),
    };
    arrival.interest = arrival.endpoint != NULL ? find_interest(conductor, &arrival) : NULL;
    enum rj_step outcome =
        arrival.interest != NULL ? admit(conductor, task, &arrival) : RJ_STEP_FAILED;
    if (outcome != RJ_STEP_FAILED) {
        return outcome;
    }
    if (arrival.interest != NULL) {
        rj_report_fault(conductor, &conductor->fault, "making an image",
                        rj_text_of(arrival.endpoint->uri));
    }
    rj_tell_receiver(conductor, &(struct rj_receiver_message){
                                    .kind = RJ_RECEIVE_REFUSE_SESSION,
                                    .endpoint_id = task->message.endpoint_id,
                                    .session_id = arrival.setup->session_id,
                                    .stream_id = arrival.setup->stream_id,
                                });
    return outcome;
}

void rj_arrival_begin(struct rj_conductor *conductor, const struct rj_conductor_message *message)
{
    rj_task_for_message(conductor, message, answer);
}
