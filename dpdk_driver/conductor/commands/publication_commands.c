#include "dpdk_driver/conductor/commands/publication_commands.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/resources/classes.h"
#include "dpdk_driver/conductor/resources/responses.h"
#include "dpdk_driver/conductor/services/needs.h"

/* session-id=tag:N borrows the session, MTU and term length of the publication with that entity
 * tag. */
static enum rj_step borrow_session(const struct rj_publications *publications, struct rj_task *task,
                                   struct rj_channel *uri)
{
    const struct rj_driver_publication *tagged =
        rj_publications_tagged(publications, uri->session_tag, uri->is_ipc);
    if (tagged == NULL) {
        return rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                         "session-id=tag:%" PRId64
                         " names no publication; add the one with that entity tag first",
                         uri->session_tag);
    }
    struct rj_channel_options *options = &uri->options;
    const struct rj_log *log = &tagged->stream.log;
    if (((uri->stated & RJ_STATED_MTU) != 0 && options->mtu != log->mtu) ||
        ((uri->stated & RJ_STATED_TERM_LENGTH) != 0 && options->term_length != log->term_length)) {
        return rj_refuse(
            task, RJ_FAULT_INVALID_CHANNEL,
            "the tagged publication has mtu=%d and term-length=%d; give the same, or neither",
            log->mtu, log->term_length);
    }
    if (uri->term_offset > log->term_length) {
        return rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                         "term-offset is past the tagged publication's term-length=%d",
                         log->term_length);
    }
    uri->stated |= RJ_STATED_SESSION_ID;
    uri->session_id = log->session_id;
    options->mtu = log->mtu;
    options->term_length = log->term_length;
    bool has_window = (uri->stated & RJ_STATED_PUBLICATION_WINDOW) != 0;
    options->publication_window =
        has_window ? (int32_t)rj_min(options->publication_window, log->term_length / 2)
                   : tagged->stream.window;
    return RJ_STEP_DONE;
}

static enum rj_step check_shared(struct rj_task *task, const struct rj_channel *uri,
                                 const struct rj_driver_publication *publication)
{
    const struct rj_log *log = &publication->stream.log;
    const struct rj_publication_facts *facts = &publication->facts;
    const struct {
        bool is_checked;
        const char *key;
        int64_t given;
        int64_t held;
    } terms[] = {
        {uri->stated & RJ_STATED_SESSION_ID, "session-id", uri->session_id, log->session_id},
        {uri->stated & RJ_STATED_MTU, "mtu", uri->options.mtu, log->mtu},
        {uri->stated & RJ_STATED_TERM_LENGTH, "term-length", uri->options.term_length,
         log->term_length},
        {uri->stated & RJ_STATED_POSITION, "init-term-id", uri->initial_term_id,
         log->initial_term_id},
        {uri->stated & RJ_STATED_POSITION, "term-id", uri->term_id, facts->start_term_id},
        {uri->stated & RJ_STATED_POSITION, "term-offset", uri->term_offset,
         facts->start_term_offset},
        {!uri->is_ipc, "ssc", uri->options.spies_simulate_connection,
         facts->spies_simulate_connection},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(terms); index++) {
        if (terms[index].is_checked && terms[index].given != terms[index].held) {
            return rj_refuse(task, RJ_FAULT_GENERIC,
                             "the existing publication has %s=%" PRId64 ", not %" PRId64
                             "; give the same, or add an exclusive publication",
                             terms[index].key, terms[index].held, terms[index].given);
        }
    }
    return RJ_STEP_DONE;
}

static enum rj_step need_session(const struct rj_publications *publications, struct rj_task *task,
                                 const struct rj_channel *uri, const struct rj_endpoint *endpoint)
{
    int32_t stream_id = task->command.stream_id;
    bool may_clash = (uri->stated & RJ_STATED_SESSION_ID) != 0 && (uri->is_ipc || endpoint != NULL);
    const struct rj_driver_publication *holder =
        may_clash
            ? rj_publications_session_holder(publications, endpoint, uri->session_id, stream_id)
            : NULL;
    if (holder == NULL) {
        return RJ_STEP_DONE;
    }
    return rj_publication_is_about_to_go(task->services, holder)
               ? RJ_STEP_WAIT
               : rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                           "existing publication has clashing sessionId=%d for streamId=%d; choose "
                           "another, or wait until it has lingered",
                           uri->session_id, stream_id);
}

static void join(struct rj_publications *publications, const struct rj_task *task,
                 struct rj_driver_publication *publication)
{
    const struct rj_stream *stream = &publication->stream;
    const struct rj_endpoint *endpoint = publication->endpoint;
    rj_publications_add_publisher(publications, publication, rj_header_of(&task->command));
    struct rj_event answer = {
        .type = publication->facts.is_exclusive ? RJ_EVENT_EXCLUSIVE_PUBLICATION_READY
                                                : RJ_EVENT_PUBLICATION_READY,
        .other_id = stream->facts.id,
        .session_id = stream->log.session_id,
        .stream_id = stream->log.stream_id,
        .counter_id = rj_id_of_counter(task->services, publication->limit_counter),
        .status_counter_id =
            rj_id_of_counter(task->services, endpoint != NULL ? endpoint->status : NULL),
        .text = rj_text_of(stream->backing.file->job.log.file.path),
    };
    rj_answer(task, answer);
}

static enum rj_step need_channel(const struct rj_resources *resources, struct rj_task *task,
                                 struct rj_udp_channel *channel)
{
    struct rj_channel *uri = &channel->uri;
    RJ_REQUIRE(rj_need_channel(task, RJ_USE_PUBLICATION, channel));
    if ((uri->stated & RJ_STATED_STREAM_ID) != 0 && uri->stream_id != task->command.stream_id) {
        return rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                         "stream-id=%d is not the stream %d that is asked for", uri->stream_id,
                         task->command.stream_id);
    }
    if ((uri->stated & RJ_STATED_SESSION_TAG) != 0) {
        RJ_REQUIRE(borrow_session(&resources->publications, task, uri));
    }
    return rj_responses_check(resources, task, uri);
}

enum rj_step rj_add_publication(struct rj_resources *resources, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    struct rj_publications *publications = &resources->publications;
    struct rj_udp_channel channel;
    const struct rj_channel *uri = &channel.uri;
    struct rj_endpoint *endpoint = NULL;
    struct rj_socket_request request = {.path = RJ_PATH_KERNEL};

    RJ_REQUIRE(need_channel(resources, task, &channel));
    RJ_REQUIRE(rj_clients_need_room(&resources->clients, task));
    /* One for each subscription that may be linked to it, so that none misses it. */
    int32_t subscriptions = rj_subscriptions_count(&resources->subscriptions, command->stream_id);
    RJ_REQUIRE(rj_need_counters(task, RJ_COUNTERS_PER_TASK + subscriptions));
    if (!uri->is_ipc) {
        RJ_REQUIRE(rj_send_endpoints_plan(&resources->send_endpoints, task, &channel, &endpoint,
                                          &request));
    }
    bool needs_endpoint = !uri->is_ipc && endpoint == NULL;
    bool may_share = command->type == RJ_COMMAND_ADD_PUBLICATION && !needs_endpoint;
    struct rj_driver_publication *publication =
        may_share
            ? rj_publications_shared(publications, endpoint, command->stream_id, uri->response_id)
            : NULL;
    if (publication != NULL) {
        RJ_REQUIRE(check_shared(task, uri, publication));
        RJ_REQUIRE(rj_classes_check_shared(task, uri, publication));
        join(publications, task, publication);
        return RJ_STEP_DONE;
    }

    RJ_REQUIRE(need_session(publications, task, uri, endpoint));
    RJ_REQUIRE(rj_publications_need_log(publications, task, uri, request.path, subscriptions > 0));
    if (needs_endpoint) {
        RJ_REQUIRE(rj_need_socket(task, &request));
        endpoint = rj_send_endpoints_open(&resources->send_endpoints, task, &channel);
    }
    publication = rj_publications_add(publications, task, uri, endpoint);
    join(publications, task, publication);
    rj_responses_begin(resources, publication);
    rj_publication_link_all(task->services, publication, &resources->subscriptions);
    return RJ_STEP_DONE;
}

enum rj_step rj_remove_publication(struct rj_resources *resources, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    struct rj_publisher *publisher =
        rj_publications_publisher(&resources->publications, command->target_id);
    if (publisher == NULL || publisher->registration.client_id != command->client_id) {
        return rj_refuse(task, RJ_FAULT_UNKNOWN_PUBLICATION,
                         "this client has no publication with registration id %" PRId64,
                         command->target_id);
    }
    struct rj_driver_publication *publication = publisher->publication;
    bool revokes = (command->argument & RJ_REMOVE_FLAG_REVOKE) != 0;
    /* Clients take the answer to mean that the end of the stream is in the log. */
    if (revokes) {
        rj_publication_cut_short(task->services, publication);
    }
    rj_publications_remove_publisher(&resources->publications, publisher);
    rj_succeed(task);
    if (revokes) {
        rj_publication_dismiss_subscribers(task->services, publication);
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_give_next_session_id(struct rj_resources *resources, struct rj_task *task)
{
    int32_t session_id =
        rj_publications_next_session_id(&resources->publications, task->command.stream_id);
    rj_answer(task, (struct rj_event){.type = RJ_EVENT_NEXT_SESSION_ID, .session_id = session_id});
    return RJ_STEP_DONE;
}
