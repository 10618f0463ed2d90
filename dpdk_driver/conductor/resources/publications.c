#include "dpdk_driver/conductor/resources/publications.h"

#include <stdlib.h>

#include "dpdk_driver/base/table.h"
#include "dpdk_driver/conductor/resources/classes.h"
#include "dpdk_driver/conductor/services/needs.h"

#define KEYS_PER_PUBLICATION 2

static struct rj_key session_key(int32_t session_id, int32_t stream_id)
{
    return rj_stream_key(RJ_NO_TAG, session_id, stream_id);
}

#define EACH_WITH_SESSION(item, publications, session_id, stream_id)                   \
    RJ_MULTIMAP_EACH (item, (publications)->index, session_key(session_id, stream_id), \
                      struct rj_driver_publication, session_link)

static struct rj_key response_key(const struct rj_driver_publication *response)
{
    return rj_stream_key(response->facts.response_id, 0, response->stream.log.stream_id);
}

bool rj_publications_init(struct rj_publications *publications, struct rj_streams *streams,
                          struct rj_clients *clients, struct rj_send_endpoints *endpoints)
{
    struct rj_services *services = streams->services;
    *publications = (struct rj_publications){
        .streams = streams,
        .clients = clients,
        .endpoints = endpoints,
        .index = rj_table_create(KEYS_PER_PUBLICATION * services->limits.publications, 0),
        .responses = rj_table_create(services->limits.publications, 0),
        .next_session_id = (int32_t)rj_random_next(&services->random),
    };
    return publications->index != NULL && publications->responses != NULL;
}

void rj_publications_destroy(struct rj_publications *publications)
{
    RJ_ASSERT(publications->count == 0);
    rj_table_destroy(publications->index);
    rj_table_destroy(publications->responses);
}

struct rj_driver_publication *rj_publications_find(const struct rj_publications *publications,
                                                   int64_t id)
{
    return rj_as_publication(rj_streams_find(publications->streams, id));
}

struct rj_publisher *rj_publications_publisher(const struct rj_publications *publications,
                                               int64_t id)
{
    struct rj_registration *registration =
        rj_clients_registration(publications->clients, id, RJ_REGISTRATION_PUBLISHER);
    return registration != NULL ? RJ_CONTAINER(registration, struct rj_publisher, registration)
                                : NULL;
}

const struct rj_driver_publication *
rj_publications_tagged(const struct rj_publications *publications, int64_t tag, bool is_for_ipc)
{
    if (tag == RJ_NO_TAG) {
        return NULL;
    }
    RJ_MULTIMAP_EACH (publication, publications->index, rj_id_key(tag),
                      struct rj_driver_publication, tag_link) {
        if (publication->stream.state != RJ_STREAM_LINGERING &&
            (publication->endpoint != NULL || is_for_ipc)) {
            return publication;
        }
    }
    return NULL;
}

struct rj_driver_publication *rj_publications_shared(const struct rj_publications *publications,
                                                     const struct rj_endpoint *endpoint,
                                                     int32_t stream_id, int64_t response_id)
{
    RJ_EACH_PUBLICATION (publication, publications, stream_id) {
        if (publication->endpoint == endpoint && publication->stream.state == RJ_STREAM_ACTIVE &&
            !publication->facts.is_exclusive && publication->facts.response_id == response_id) {
            return publication;
        }
    }
    return NULL;
}

const struct rj_driver_publication *
rj_publications_session_holder(const struct rj_publications *publications,
                               const struct rj_endpoint *endpoint, int32_t session_id,
                               int32_t stream_id)
{
    EACH_WITH_SESSION (publication, publications, session_id, stream_id) {
        /* A network publication still answers NAKs while it lingers. */
        if (publication->endpoint == endpoint &&
            (endpoint != NULL || publication->stream.state != RJ_STREAM_LINGERING)) {
            return publication;
        }
    }
    return NULL;
}

struct rj_driver_publication *
rj_publications_newest_response(const struct rj_publications *publications,
                                const struct rj_driver_publication *response, bool must_be_active)
{
    struct rj_driver_publication *newest = NULL;
    RJ_MULTIMAP_EACH (other, publications->responses, response_key(response),
                      struct rj_driver_publication, response_link) {
        if (other->stream.state == RJ_STREAM_ACTIVE || !must_be_active) {
            newest = other;
        }
    }
    return newest;
}

/* Ids wrap at 32 bits. */
static int32_t successor(int32_t session_id)
{
    return (int32_t)((uint32_t)session_id + 1);
}

int32_t rj_publications_next_session_id(struct rj_publications *publications, int32_t stream_id)
{
    const struct rj_conductor_config *config = &publications->streams->services->config;
    int32_t session_id = publications->next_session_id;
    if (session_id >= config->reserved_session_low && session_id <= config->reserved_session_high) {
        session_id = successor(config->reserved_session_high);
    }
    bool has_skipped_reserved = false;
    while (rj_table_get(publications->index, session_key(session_id, stream_id)) != NULL) {
        session_id = successor(session_id);
        /* Only once, so that the search ends even if the range leaves fewer ids than streams. */
        if (session_id == config->reserved_session_low && !has_skipped_reserved) {
            session_id = successor(config->reserved_session_high);
            has_skipped_reserved = true;
        }
    }
    publications->next_session_id = successor(session_id);
    return session_id;
}

static bool has_position(const struct rj_channel *uri)
{
    return (uri->stated & RJ_STATED_POSITION) != 0;
}

enum rj_step rj_publications_need_log(const struct rj_publications *publications,
                                      struct rj_task *task, const struct rj_channel *uri,
                                      int32_t path, bool is_wanted)
{
    const struct rj_channel_options *options = &uri->options;
    RJ_REQUIRE(rj_need_room(task, publications->count, task->services->limits.publications,
                            "publications", "ramjet.limit.publications"));
    int64_t terms = rj_term_count(uri->term_id, uri->initial_term_id);
    struct rj_log_wish wish = {
        .id = task->command.correlation_id,
        .term_length = options->term_length,
        .is_sparse = options->is_sparse,
        .position = has_position(uri) ? terms * options->term_length + uri->term_offset : 0,
        .length = is_wanted ? rj_backing_first_length(
                                  rj_backing_overshoot(options->term_length, options->mtu))
                            : RJ_BACKING_IDLE,
        .path = path,
    };
    return rj_need_log(task, &wish);
}

static struct rj_publication_facts facts_of(const struct rj_task *task,
                                            const struct rj_channel *uri,
                                            const struct rj_endpoint *endpoint)
{
    struct rj_services *services = task->services;
    struct rj_publication_facts facts = {
        .is_exclusive = task->command.type == RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION,
        .is_group = endpoint != NULL && rj_send_endpoint_is_group(endpoint),
        .is_response = uri->control_mode == RJ_CONTROL_RESPONSE,
        .signals_end = uri->signals_end,
        .spies_simulate_connection = uri->options.spies_simulate_connection,
        .start_term_id =
            has_position(uri) ? uri->term_id : (int32_t)rj_random_next(&services->random),
        .start_term_offset = has_position(uri) ? uri->term_offset : 0,
        .entity_tag = uri->entity_tag,
        .response_id = uri->response_id,
        .linger_ns = uri->options.linger_ns,
        .max_resend = uri->options.max_resend,
        .traffic = uri->traffic,
        .flow = {.strategy = RJ_FLOW_CONTROL_MAX,
                 .retransmit_windows = services->config.unicast_retransmit_windows},
    };
    if (facts.is_group) {
        bool has_own = (uri->stated & RJ_STATED_FLOW_CONTROL) != 0;
        facts.flow = (has_own ? uri : rj_endpoint_uri(endpoint))->options.flow;
    }
    return facts;
}

static struct rj_log_metadata metadata_of(struct rj_publications *publications,
                                          const struct rj_command *command,
                                          const struct rj_channel *uri,
                                          const struct rj_publication_facts *facts)
{
    const struct rj_channel_options *options = &uri->options;
    bool has_session = (uri->stated & RJ_STATED_SESSION_ID) != 0;
    struct rj_log_metadata metadata = rj_stream_metadata(publications->streams->services, options);
    metadata.type = facts->is_exclusive ? RJ_LOG_EXCLUSIVE : RJ_LOG_CONCURRENT;
    metadata.registration_id = command->correlation_id;
    metadata.initial_term_id = has_position(uri) ? uri->initial_term_id : facts->start_term_id;
    metadata.mtu = options->mtu;
    metadata.term_length = options->term_length;
    metadata.default_header.session_id =
        has_session ? uri->session_id
                    : rj_publications_next_session_id(publications, command->stream_id);
    metadata.default_header.stream_id = command->stream_id;
    metadata.publication_window = options->publication_window;
    metadata.max_resend = facts->max_resend;
    metadata.entity_tag = facts->entity_tag;
    metadata.response_correlation_id = facts->response_id;
    metadata.linger_ns = facts->linger_ns;
    metadata.is_group = facts->is_group;
    metadata.is_response = facts->is_response;
    metadata.signals_end = facts->signals_end;
    metadata.spies_simulate_connection = facts->spies_simulate_connection;
    return metadata;
}

static void create_counters(struct rj_services *services, struct rj_driver_publication *publication)
{
    const struct rj_stream *stream = &publication->stream;
    struct rj_sender_counters *sender = &publication->sender;
    int64_t position = stream->consumed;
    const char *name =
        publication->facts.is_exclusive ? "pub-pos (exclusive)" : "pub-pos (concurrent)";
    publication->position_counter = rj_stream_counter(
        services, stream, RJ_COUNTER_TYPE_PUBLISHER_POSITION, name, true, position);
    publication->limit_counter = rj_stream_counter(
        services, stream, RJ_COUNTER_TYPE_PUBLISHER_LIMIT, "pub-lmt", true, position);
    if (publication->endpoint == NULL) {
        return;
    }
    sender->position = rj_stream_counter(services, stream, RJ_COUNTER_TYPE_SENDER_POSITION,
                                         "snd-pos", true, position);
    sender->limit = rj_stream_counter(services, stream, RJ_COUNTER_TYPE_SENDER_LIMIT, "snd-lmt",
                                      true, position);
    sender->back_pressure = rj_stream_counter(
        services, stream, RJ_COUNTER_TYPE_SENDER_BACK_PRESSURE, "snd-bpe", true, 0);
    sender->naks = rj_stream_counter(services, stream, RJ_COUNTER_TYPE_NAKS_RECEIVED,
                                     "snd-naks-received", true, 0);
    if (publication->facts.flow.strategy != RJ_FLOW_CONTROL_MAX) {
        sender->receivers = rj_stream_counter(
            services, stream, RJ_COUNTER_TYPE_FLOW_CONTROL_RECEIVERS, "fc-receivers", false, 0);
    }
}

void rj_publications_give_to_sender(struct rj_services *services,
                                    struct rj_driver_publication *publication, int64_t limit,
                                    bool is_resumed)
{
    const struct rj_publication_facts *facts = &publication->facts;
    struct rj_sender_message message = {.kind = RJ_SEND_ADD_PUBLICATION,
                                        .endpoint_id = publication->endpoint->facts.id};
    message.publication = (struct rj_publication_plan){
        .id = publication->stream.facts.id,
        .log = publication->stream.log,
        .position = publication->stream.backing.start,
        .sent = publication->furthest,
        .limit = limit,
        .flow = facts->flow,
        .traffic = rj_classes_assign(services, publication),
        .max_resend = facts->max_resend,
        .is_group = facts->is_group,
        .signals_end = facts->signals_end,
        .wants_response = !facts->is_response && facts->response_id >= 0,
        .is_resumed = is_resumed,
        .link = &publication->link,
        .counters = publication->sender,
        .publisher_limit = publication->limit_counter,
    };
    rj_tell_sender(services, &message);
}

struct rj_driver_publication *rj_publications_add(struct rj_publications *publications,
                                                  struct rj_task *task,
                                                  const struct rj_channel *uri,
                                                  struct rj_endpoint *endpoint)
{
    struct rj_services *services = task->services;
    struct rj_driver_publication *publication =
        rj_reserve_allocate_lines(&services->reserve, sizeof(*publication));
    struct rj_stream *stream = &publication->stream;
    publication->facts = facts_of(task, uri, endpoint);
    publication->endpoint = endpoint;
    stream->window = uri->options.publication_window;
    stream->facts.owner_id = task->command.client_id;
    stream->facts.channel = rj_reserve_copy_text(&services->reserve, task->command.text);
    stream->facts.source = (struct rj_address_text){"aeron:ipc"};
    rj_backing_open(&stream->backing, rj_take_log(task),
                    rj_backing_overshoot(uri->options.term_length, uri->options.mtu));
    struct rj_log_metadata metadata =
        metadata_of(publications, &task->command, uri, &publication->facts);
    rj_streams_add(publications->streams, stream, &metadata);
    publication->limit = stream->consumed;
    publication->furthest = stream->consumed;
    publication->end_position = INT64_MAX;
    create_counters(services, publication);

    rj_multimap_add(publications->index, session_key(stream->log.session_id, stream->log.stream_id),
                    &publication->session_link);
    if (uri->entity_tag != RJ_NO_TAG) {
        rj_multimap_add(publications->index, rj_id_key(uri->entity_tag), &publication->tag_link);
    }
    if (publication->facts.is_response) {
        rj_multimap_add(publications->responses, response_key(publication),
                        &publication->response_link);
    }
    publications->count++;
    if (endpoint != NULL) {
        endpoint->users++;
    }
    if (endpoint != NULL && task->restoration == NULL) {
        rj_publications_give_to_sender(services, publication, publication->furthest, false);
    }
    return publication;
}

static void release(struct rj_services *services, struct rj_retiree *retiree)
{
    struct rj_driver_publication *publication =
        RJ_CONTAINER(retiree, struct rj_driver_publication, stream.retiree);
    const struct rj_sender_counters *sender = &publication->sender;
    struct rj_counter *const counters[] = {publication->position_counter,
                                           publication->limit_counter,
                                           sender->position,
                                           sender->limit,
                                           sender->back_pressure,
                                           sender->naks,
                                           sender->receivers};
    for (size_t index = 0; index < RJ_COUNT_OF(counters); index++) {
        rj_free_counter(services, counters[index]);
    }
    rj_stream_release(services, &publication->stream);
    free(publication);
}

void rj_publications_remove(struct rj_publications *publications,
                            struct rj_driver_publication *publication)
{
    struct rj_services *services = publications->streams->services;
    const struct rj_log *log = &publication->stream.log;
    RJ_ASSERT(publication->publishers == 0);
    rj_publication_unlink_all(services, publication);
    rj_publication_tell_sender(services, publication, RJ_SEND_REMOVE_PUBLICATION);
    if (publication->endpoint != NULL) {
        rj_send_endpoints_leave(publications->endpoints, publication->endpoint);
    }
    rj_multimap_remove(publications->index, session_key(log->session_id, log->stream_id),
                       &publication->session_link);
    if (publication->facts.entity_tag != RJ_NO_TAG) {
        rj_multimap_remove(publications->index, rj_id_key(publication->facts.entity_tag),
                           &publication->tag_link);
    }
    if (publication->facts.is_response) {
        rj_multimap_remove(publications->responses, response_key(publication),
                           &publication->response_link);
    }
    publications->count--;
    rj_streams_remove(publications->streams, &publication->stream, release);
}

void rj_publications_add_publisher(struct rj_publications *publications,
                                   struct rj_driver_publication *publication,
                                   struct rj_command_header command)
{
    struct rj_publisher *publisher =
        rj_reserve_allocate(&publications->streams->services->reserve, sizeof(*publisher));
    publisher->publication = publication;
    publication->publishers++;
    rj_clients_register(publications->clients, &publisher->registration, RJ_REGISTRATION_PUBLISHER,
                        command);
}

void rj_publications_remove_publisher(struct rj_publications *publications,
                                      struct rj_publisher *publisher)
{
    rj_publication_leave(publications->streams->services, publisher->publication);
    rj_clients_unregister(publications->clients, &publisher->registration);
    free(publisher);
}
