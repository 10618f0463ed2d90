#include "dpdk_driver/conductor/publishers.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/accounts.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/local_stream.h"
#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/new_stream.h"
#include "dpdk_driver/conductor/readers.h"
#include "dpdk_driver/conductor/report.h"
#include "dpdk_driver/conductor/responses.h"
#include "dpdk_driver/conductor/send_endpoint.h"
#include "dpdk_driver/conductor/sessions.h"
#include "dpdk_driver/conductor/stream.h"

static const struct rj_local_stream *find_tagged_in(const struct rj_list *entries, int64_t tag,
                                                    bool is_ipc)
{
    RJ_LIST_EACH (stream, entries, struct rj_stream, poll_set.link) {
        const struct rj_local_stream *local = rj_as_local(stream);
        if (local != NULL && local->entity_tag == tag && stream->state != RJ_STREAM_LINGERING &&
            (stream->kind == RJ_STREAM_SENT || is_ipc)) {
            return local;
        }
    }
    return NULL;
}

/* session-id=tag:N borrows the session, MTU and term length of the publication with that entity
 * tag. */
static enum rj_step borrow_session(struct rj_conductor *conductor, struct rj_channel *channel)
{
    const struct rj_local_stream *tagged =
        find_tagged_in(&conductor->streams.hot, channel->session_tag, channel->is_ipc);
    if (tagged == NULL) {
        tagged = find_tagged_in(&conductor->streams.cold, channel->session_tag, channel->is_ipc);
    }
    if (tagged == NULL) {
        return rj_refuse(conductor, RJ_FAULT_INVALID_CHANNEL,
                         "session-id=tag:%" PRId64
                         " names no publication; add the one with that entity tag first",
                         channel->session_tag);
    }
    struct rj_channel_options *options = &channel->options;
    const struct rj_log *log = &tagged->stream.log;
    if (((channel->stated & RJ_STATED_MTU) != 0 && options->mtu != log->mtu) ||
        ((channel->stated & RJ_STATED_TERM_LENGTH) != 0 &&
         options->term_length != log->term_length)) {
        return rj_refuse(
            conductor, RJ_FAULT_INVALID_CHANNEL,
            "the tagged publication has mtu=%d and term-length=%d; give the same, or neither",
            log->mtu, log->term_length);
    }
    if (channel->term_offset > log->term_length) {
        return rj_refuse(conductor, RJ_FAULT_INVALID_CHANNEL,
                         "term-offset is past the tagged publication's term-length=%d",
                         log->term_length);
    }
    channel->stated |= RJ_STATED_SESSION_ID;
    channel->session_id = log->session_id;
    options->mtu = log->mtu;
    options->term_length = log->term_length;
    bool has_window = (channel->stated & RJ_STATED_PUBLICATION_WINDOW) != 0;
    options->publication_window =
        has_window ? (int32_t)rj_min(options->publication_window, log->term_length / 2)
                   : tagged->stream.window;
    return RJ_STEP_DONE;
}

static struct rj_local_stream *find_shared(const struct rj_conductor *conductor,
                                           const struct rj_channel *channel,
                                           const struct rj_endpoint *endpoint, int32_t stream_id)
{
    RJ_LIST_EACH (stream, rj_streams_of(conductor, stream_id), struct rj_stream, topic_link) {
        struct rj_local_stream *local = rj_as_local(stream);
        if (local != NULL && stream->endpoint == endpoint && stream->state == RJ_STREAM_ACTIVE &&
            !local->is_exclusive && local->response_id == channel->response_id) {
            return local;
        }
    }
    return NULL;
}

static enum rj_step check_shared(struct rj_conductor *conductor, const struct rj_channel *channel,
                                 const struct rj_local_stream *local)
{
    const struct rj_log *log = &local->stream.log;
    const struct {
        bool is_checked;
        const char *key;
        int64_t given;
        int64_t held;
    } terms[] = {
        {channel->stated & RJ_STATED_SESSION_ID, "session-id", channel->session_id,
         log->session_id},
        {channel->stated & RJ_STATED_MTU, "mtu", channel->options.mtu, log->mtu},
        {channel->stated & RJ_STATED_TERM_LENGTH, "term-length", channel->options.term_length,
         log->term_length},
        {channel->stated & RJ_STATED_POSITION, "init-term-id", channel->initial_term_id,
         log->initial_term_id},
        {channel->stated & RJ_STATED_POSITION, "term-id", channel->term_id, local->start_term_id},
        {channel->stated & RJ_STATED_POSITION, "term-offset", channel->term_offset,
         local->start_term_offset},
        {!channel->is_ipc, "ssc", channel->options.spies_simulate_connection,
         local->spies_simulate_connection},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(terms); index++) {
        if (terms[index].is_checked && terms[index].given != terms[index].held) {
            return rj_refuse(conductor, RJ_FAULT_GENERIC,
                             "the existing publication has %s=%" PRId64 ", not %" PRId64
                             "; give the same, or add an exclusive publication",
                             terms[index].key, terms[index].held, terms[index].given);
        }
    }
    return RJ_STEP_DONE;
}

static void join(struct rj_conductor *conductor, const struct rj_command *command,
                 struct rj_local_stream *local)
{
    const struct rj_stream *stream = &local->stream;
    rj_register(conductor, command, RJ_REGISTRATION_PUBLISHER)->stream = local;
    local->publishers++;
    rj_emit(conductor,
            &(struct rj_event){
                .type = local->is_exclusive ? RJ_EVENT_EXCLUSIVE_PUBLICATION_READY
                                            : RJ_EVENT_PUBLICATION_READY,
                .id = command->correlation_id,
                .other_id = stream->id,
                .session_id = stream->log.session_id,
                .stream_id = stream->log.stream_id,
                .counter_id = rj_id_of_counter(conductor, local->limit_counter),
                .status_counter_id = stream->endpoint != NULL
                                         ? rj_id_of_counter(conductor, stream->endpoint->status)
                                         : RJ_NO_COUNTER,
                .text = rj_text_of(stream->file->job.log.file.path),
            });
}

static enum rj_step check_new(struct rj_conductor *conductor, const struct rj_channel *channel,
                              const struct rj_endpoint *endpoint, int32_t stream_id)
{
    bool may_clash =
        (channel->stated & RJ_STATED_SESSION_ID) != 0 && (channel->is_ipc || endpoint != NULL);
    const struct rj_stream *holder =
        may_clash ? rj_session_holder(conductor, endpoint, channel->session_id, stream_id) : NULL;
    if (holder != NULL && rj_local_stream_is_about_to_go(conductor, rj_as_local(holder))) {
        return RJ_STEP_WAIT;
    }
    if (holder != NULL) {
        return rj_refuse(conductor, RJ_FAULT_INVALID_CHANNEL,
                         "existing publication has clashing sessionId=%d for streamId=%d; choose "
                         "another, or wait until it has lingered",
                         channel->session_id, stream_id);
    }
    return rj_step_of(rj_check_limit(conductor, conductor->census.local_streams,
                                     conductor->limits.publications, "publications",
                                     "ramjet.limit.publications"));
}

enum rj_step rj_add_publisher(struct rj_conductor *conductor, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    struct rj_place place;
    struct rj_channel *channel = &place.channel;
    struct rj_endpoint *endpoint = NULL;
    struct rj_socket_request request = {.path = RJ_PATH_KERNEL};
    RJ_REQUIRE(rj_need_place(conductor, task, RJ_USE_PUBLICATION, &place));
    if ((channel->stated & RJ_STATED_STREAM_ID) != 0 && channel->stream_id != command->stream_id) {
        return rj_refuse(conductor, RJ_FAULT_INVALID_CHANNEL,
                         "stream-id=%d is not the stream %d that is asked for", channel->stream_id,
                         command->stream_id);
    }
    RJ_REQUIRE((channel->stated & RJ_STATED_SESSION_TAG) != 0 ? borrow_session(conductor, channel)
                                                              : RJ_STEP_DONE);
    RJ_REQUIRE(rj_response_check(conductor, channel));
    RJ_REQUIRE(rj_account_check_room(conductor, command));
    RJ_REQUIRE(rj_need_stream_counters(conductor, command->stream_id));
    if (!channel->is_ipc) {
        RJ_REQUIRE(rj_endpoint_find(conductor, &place, true, &endpoint));
        RJ_REQUIRE(rj_send_endpoint_plan(conductor, &place, endpoint, &request));
    }
    bool needs_endpoint = !channel->is_ipc && endpoint == NULL;
    bool may_share = command->type == RJ_COMMAND_ADD_PUBLICATION && !needs_endpoint;
    struct rj_local_stream *local =
        may_share ? find_shared(conductor, channel, endpoint, command->stream_id) : NULL;
    if (local != NULL) {
        RJ_REQUIRE(check_shared(conductor, channel, local));
        join(conductor, command, local);
        return RJ_STEP_DONE;
    }

    RJ_REQUIRE(check_new(conductor, channel, endpoint, command->stream_id));
    struct rj_log_wish wish = {
        .id = command->correlation_id,
        .term_length = channel->options.term_length,
        .is_sparse = channel->options.is_sparse,
        .position = rj_start_position(channel),
        .overshoot = rj_backing_overshoot(channel->options.term_length, channel->options.mtu),
        .path = request.path,
    };
    RJ_REQUIRE(rj_need_log(conductor, task, &wish));
    if (needs_endpoint) {
        RJ_REQUIRE(rj_need_socket(conductor, task, &request));
        endpoint = rj_send_endpoint_open(conductor, task, &place);
    }
    local = rj_local_stream_create(conductor, task, channel, endpoint);
    join(conductor, command, local);
    rj_response_begin(conductor, local);
    rj_readers_link_stream(conductor, &local->stream);
    return RJ_STEP_DONE;
}

enum rj_step rj_remove_publisher(struct rj_conductor *conductor, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    struct rj_registration *publisher =
        rj_registration_find(conductor, command->target_id, RJ_REGISTRATION_PUBLISHER);
    if (publisher == NULL || publisher->client_id != command->client_id) {
        return rj_refuse(conductor, RJ_FAULT_UNKNOWN_PUBLICATION,
                         "this client has no publication with registration id %" PRId64,
                         command->target_id);
    }
    struct rj_local_stream *local = publisher->stream;
    bool revokes = (command->argument & RJ_REMOVE_FLAG_REVOKE) != 0;
    /* Clients take the reply to mean that the end of the stream is in the log. */
    if (revokes) {
        rj_local_stream_revoke(conductor, local);
    }
    rj_unregister(conductor, publisher);
    rj_emit_success(conductor, command->correlation_id);
    if (revokes) {
        rj_local_stream_dismiss_readers(conductor, local);
    }
    return RJ_STEP_DONE;
}
