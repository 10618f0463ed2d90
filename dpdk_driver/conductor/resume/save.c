#include "dpdk_driver/conductor/resume/save.h"

#include "dpdk_driver/conductor/resources/client_counters.h"
#include "dpdk_driver/conductor/resources/resources.h"
#include "dpdk_driver/conductor/resume/records.h"

struct draft {
    const struct rj_services *services;
    struct rj_saved_record record;
};

/* Sets the body that is in the union's `field`. */
#define SET_BODY(draft, field, ...)                                                      \
    ((draft)->record.body.field = (__typeof__((draft)->record.body.field)){__VA_ARGS__}, \
     (draft)->record.body_size = sizeof((draft)->record.body.field))

/* NULL is passed over. */
static void add_counter(struct draft *draft, const struct rj_counter *counter)
{
    struct rj_kept_counters *counters = &draft->record.counters;
    if (counter != NULL) {
        counters->ids[counters->count++] = rj_id_of_counter(draft->services, counter);
    }
}

static void set_text(struct draft *draft, int index, const char *text)
{
    draft->record.texts[index] = rj_text_of(text != NULL ? text : "");
}

static int64_t id_of(const struct rj_endpoint *endpoint)
{
    return endpoint != NULL ? endpoint->facts.id : 0;
}

static struct rj_registration_record registration_of(const struct rj_registration *registration)
{
    return (struct rj_registration_record){
        registration->id, registration->client != NULL ? registration->client->saved.order : 0};
}

static void save_client(struct draft *draft, const struct rj_driver_client *client)
{
    SET_BODY(draft, client, client->facts.id, client->facts.is_stock, client->facts.is_closing);
    add_counter(draft, client->heartbeat);
    add_counter(draft, client->commands);
    add_counter(draft, client->queue_length);
}

static void save_counter(struct draft *draft, const struct rj_client_counter *own)
{
    struct rj_registration_record registration = registration_of(&own->registration);
    SET_BODY(draft, registration, registration.id, registration.client);
    add_counter(draft, own->counter);
}

static void save_socket(struct draft *draft, const struct rj_endpoint_socket *held)
{
    const struct rj_socket *socket = rj_socket_of(held);
    SET_BODY(draft, endpoint, .id = held->endpoint->facts.id,
             .socket = {socket->path, socket->local, socket->source});
    add_counter(draft, held->address_counter);
}

static void save_endpoint(struct draft *draft, const struct rj_endpoint *endpoint)
{
    const struct rj_endpoint_facts *facts = &endpoint->facts;
    struct rj_endpoint_record *body = &draft->record.body.endpoint;
    if (endpoint->saved.kind == RJ_SAVED_SEND_ENDPOINT) {
        save_socket(draft, RJ_LIST_FIRST(&endpoint->sockets, struct rj_endpoint_socket, link));
    } else {
        SET_BODY(draft, endpoint, .id = facts->id, .receiver_id = facts->receiver_id);
    }
    body->creator_client_id = facts->creator.client_id;
    body->creator_id = facts->creator.correlation_id;
    body->addresses = facts->channel.addresses;
    add_counter(draft, endpoint->status);
    add_counter(draft, endpoint->destination_count);
    set_text(draft, 0, facts->uri);
}

static void save_transport(struct draft *draft, const struct rj_transport *transport)
{
    save_socket(draft, &transport->socket);
    draft->record.body.endpoint.transport_id = transport->facts.id;
    draft->record.body.endpoint.addresses = transport->facts.addresses;
    set_text(draft, 0, transport->facts.uri);
}

static void save_destination(struct draft *draft, const struct rj_destination_facts *facts)
{
    SET_BODY(draft, destination, facts->id, facts->client_id, facts->endpoint_id, facts->address,
             facts->name.address, facts->name.port, facts->path);
    set_text(draft, 0, facts->name.host);
}

static void save_subscription(struct draft *draft,
                              const struct rj_driver_subscription *subscription)
{
    const struct rj_subscription_facts *facts = &subscription->facts;
    const struct rj_driver_subscription *parent = subscription->parent;
    SET_BODY(draft, subscription, .registration = registration_of(&subscription->registration),
             .parent = parent != NULL ? parent->registration.saved.order : 0,
             .endpoint_id = id_of(subscription->endpoint), .channel_tag = facts->channel_tag,
             .request_id = facts->request_id, .stream_id = facts->stream_id,
             .session_id = facts->session_id, .is_spy = facts->kind == RJ_SUBSCRIPTION_SPY,
             .has_session = facts->has_session, .is_response = facts->is_response,
             .is_tethered = facts->is_tethered, .rejoin = facts->rejoin,
             .is_reliable = facts->is_reliable, .is_sparse = facts->is_sparse,
             .group = (uint8_t)facts->group);
    set_text(draft, 0, facts->channel);
    set_text(draft, 1, facts->spied_form);
}

static struct rj_stream_record stream_of(struct draft *draft, const struct rj_stream *stream,
                                         const struct rj_endpoint *endpoint)
{
    const struct rj_job *job = &stream->backing.file->job;
    set_text(draft, 0, stream->facts.channel);
    set_text(draft, 1, job->log.file.path);
    return (struct rj_stream_record){
        .id = stream->facts.id,
        .owner_id = stream->facts.owner_id,
        .endpoint_id = id_of(endpoint),
        .start = stream->backing.start,
        .backed_length = stream->backing.end - stream->backing.start,
        .clean = stream->clean,
        .consumed = stream->consumed,
        .session_id = stream->log.session_id,
        .stream_id = stream->log.stream_id,
        .initial_term_id = stream->log.initial_term_id,
        .term_length = stream->log.term_length,
        .mtu = stream->log.mtu,
        .window = stream->window,
        .page_size = job->log.file.page_size,
        .state = (uint8_t)stream->state,
        .is_sparse = job->log.is_sparse,
        .has_holes = job->log.file.has_holes,
    };
}

static void save_publication(struct draft *draft, const struct rj_driver_publication *publication)
{
    const struct rj_publication_facts *facts = &publication->facts;
    const struct rj_sender_counters *sender = &publication->sender;
    SET_BODY(draft, publication,
             .stream = stream_of(draft, &publication->stream, publication->endpoint),
             .furthest = publication->furthest, .end_position = publication->end_position,
             .start_term_id = facts->start_term_id, .start_term_offset = facts->start_term_offset,
             .is_exclusive = facts->is_exclusive, .is_revoked = publication->is_revoked,
             .is_rejected = publication->rejected_until_ns != 0,
             .is_wanted = publication->is_wanted, .awaits_requester = publication->awaits_requester,
             .spies_simulate_connection = facts->spies_simulate_connection,
             .has_had_subscribers = publication->has_had_subscribers);
    add_counter(draft, publication->position_counter);
    add_counter(draft, publication->limit_counter);
    add_counter(draft, sender->position);
    add_counter(draft, sender->limit);
    add_counter(draft, sender->back_pressure);
    add_counter(draft, sender->naks);
    add_counter(draft, sender->receivers);
}

static void save_image(struct draft *draft, const struct rj_driver_image *image)
{
    const struct rj_image_facts *facts = &image->facts;
    SET_BODY(draft, image, .stream = stream_of(draft, &image->stream, image->endpoint),
             .transport_id = facts->transport_id, .source = facts->source,
             .is_reliable = facts->is_reliable, .is_group = facts->is_group,
             .wants_response = facts->wants_response, .is_rejected = facts->rejection != NULL,
             .ending = (uint8_t)image->ending);
    set_text(draft, 2, facts->rejection);
    add_counter(draft, image->receiver.high_water);
    add_counter(draft, image->receiver.position);
    add_counter(draft, image->receiver.naks);
    add_counter(draft, image->receiver.rtt);
    add_counter(draft, image->receiver.window);
}

static void save_publisher(struct draft *draft, const struct rj_publisher *publisher)
{
    SET_BODY(draft, publisher, registration_of(&publisher->registration),
             publisher->publication->stream.facts.id);
}

static void save_subscriber(struct draft *draft, const struct rj_subscriber *subscriber)
{
    SET_BODY(draft, subscriber, subscriber->subscription->registration.saved.order,
             subscriber->stream->facts.id, (int32_t)subscriber->state);
    add_counter(draft, subscriber->position);
}

static void save_blocked(struct draft *draft, const struct rj_blocked_session *blocked)
{
    SET_BODY(draft, subscriber, blocked->subscription->registration.saved.order,
             .session_id = blocked->session_id);
}

static void save_buffer(struct draft *draft, const struct rj_event_queue *queue)
{
    SET_BODY(draft, events,
             queue->slot >= 0 ? draft->services->events.rings[queue->slot].overtaken_id : 0,
             queue->latest, queue->tail, queue->slot);
}

static void save_event(struct draft *draft, const struct rj_encoded_event *event)
{
    SET_BODY(draft, events, event->client_id, .slot = event->slot, .type = event->type);
    draft->record.texts[0] = (struct rj_text){(const char *)event->message, event->length};
}

static void save_command(struct draft *draft, const struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    SET_BODY(draft, command, command->client_id, command->correlation_id, command->target_id,
             command->argument, command->type, command->stream_id, command->counter_type,
             (int32_t)task->handling);
    draft->record.texts[0] = command->text;
    draft->record.texts[1] = command->key;
}

static void fill_in(struct draft *draft, const struct rj_saved *saved)
{
#define OWNER(type, member) RJ_CONTAINER(saved, struct type, member)
    switch ((enum rj_saved_kind)saved->kind) {
    case RJ_SAVED_CLIENT:
        save_client(draft, OWNER(rj_driver_client, saved));
        break;
    case RJ_SAVED_COUNTER:
    case RJ_SAVED_STATIC_COUNTER:
        save_counter(draft, OWNER(rj_client_counter, registration.saved));
        break;
    case RJ_SAVED_SEND_ENDPOINT:
    case RJ_SAVED_RECEIVE_ENDPOINT:
        save_endpoint(draft, OWNER(rj_endpoint, saved));
        break;
    case RJ_SAVED_SEND_SOCKET:
        save_socket(draft, OWNER(rj_endpoint_socket, saved));
        break;
    case RJ_SAVED_DESTINATION:
        save_destination(draft, &OWNER(rj_send_destination, saved)->facts);
        break;
    case RJ_SAVED_TRANSPORT:
        save_transport(draft, OWNER(rj_transport, socket.saved));
        break;
    case RJ_SAVED_SUBSCRIPTION:
        save_subscription(draft, OWNER(rj_driver_subscription, registration.saved));
        break;
    case RJ_SAVED_PUBLICATION:
        save_publication(draft, OWNER(rj_driver_publication, stream.saved));
        break;
    case RJ_SAVED_PUBLISHER:
        save_publisher(draft, OWNER(rj_publisher, registration.saved));
        break;
    case RJ_SAVED_IMAGE:
        save_image(draft, OWNER(rj_driver_image, stream.saved));
        break;
    case RJ_SAVED_SUBSCRIBER:
        save_subscriber(draft, OWNER(rj_subscriber, saved));
        break;
    case RJ_SAVED_BLOCKED_SESSION:
        save_blocked(draft, OWNER(rj_blocked_session, saved));
        break;
    case RJ_SAVED_EVENT_BUFFER:
        save_buffer(draft, OWNER(rj_event_queue, saved));
        break;
    case RJ_SAVED_EVENT:
        save_event(draft, OWNER(rj_encoded_event, saved));
        break;
    case RJ_SAVED_COMMAND:
        save_command(draft, OWNER(rj_task, saved));
        break;
    }
#undef OWNER
}

void rj_save(void *context, const struct rj_saved *saved, struct rj_codec *codec)
{
    struct draft draft = {.services = context};
    fill_in(&draft, saved);
    rj_record_encode(&draft.record, codec);
}
