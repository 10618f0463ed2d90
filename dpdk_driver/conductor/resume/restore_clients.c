#include "dpdk_driver/conductor/resume/restore_clients.h"

#include "dpdk_driver/conductor/resources/client_counters.h"
#include "dpdk_driver/conductor/services/needs.h"

static void remember(struct rj_restorer *restorer, void *restored)
{
    rj_table_put(restorer->by_order, (struct rj_key){restorer->order, restorer->record.kind},
                 restored);
}

enum rj_step rj_restore_client(struct rj_restorer *restorer)
{
    const struct rj_client_record *body = &restorer->record.body.client;
    struct rj_clients *clients = &restorer->resources->clients;
    RJ_REQUIRE(rj_need_room(&restorer->task, clients->count, restorer->services->limits.clients,
                            "clients", "ramjet.limit.clients"));
    RJ_EXPECT(restorer, body->is_closing || rj_clients_find(clients, body->id) == NULL);
    struct rj_driver_client *client = rj_clients_restore(
        clients, (struct rj_client_facts){body->id, body->is_stock, body->is_closing});
    if (!body->is_closing) {
        rj_clients_name(clients, body->id, client);
    }
    remember(restorer, client);
    return RJ_STEP_DONE;
}

void rj_restore_client_ids(struct rj_clients *clients)
{
    RJ_LIST_EACH (client, &clients->closing, struct rj_driver_client, link) {
        rj_clients_name(clients, client->facts.id, NULL);
    }
    RJ_LIST_EACH (client, &clients->open, struct rj_driver_client, link) {
        rj_clients_name(clients, client->facts.id, client);
    }
}

static enum rj_step need_registration_room(struct rj_restorer *restorer)
{
    return rj_need_room(&restorer->task, restorer->resources->clients.registration_count,
                        restorer->services->limits.registrations,
                        "publications, subscriptions and counters", "ramjet.limit.registrations");
}

/* Sets the header that the record's registration is made with. */
static enum rj_step prepare_registration(struct rj_restorer *restorer,
                                         struct rj_command_header *header)
{
    const struct rj_registration_record *body = &restorer->record.body.registration;
    struct rj_clients *clients = &restorer->resources->clients;
    struct rj_driver_client *client = rj_restored(restorer, RJ_SAVED_CLIENT, body->client);
    RJ_EXPECT(restorer, client != NULL && rj_clients_any_registration(clients, body->id) == NULL);
    rj_clients_name(clients, client->facts.id, client);
    *header = (struct rj_command_header){client->facts.id, body->id};
    return need_registration_room(restorer);
}

enum rj_step rj_restore_counter(struct rj_restorer *restorer)
{
    struct rj_command_header header;
    RJ_EXPECT(restorer, restorer->record.counters.count == 1);
    RJ_REQUIRE(prepare_registration(restorer, &header));
    rj_client_counters_enter(&restorer->resources->clients, header)->counter =
        rj_restored_counter(restorer);
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_static_counter(struct rj_restorer *restorer)
{
    RJ_EXPECT(restorer, restorer->record.counters.count == 1);
    rj_client_counters_enter_static(&restorer->resources->clients, rj_restored_counter(restorer));
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_subscription(struct rj_restorer *restorer)
{
    const struct rj_subscription_record *body = &restorer->record.body.subscription;
    const struct rj_text *texts = restorer->record.texts;
    struct rj_reserve *reserve = &restorer->services->reserve;
    struct rj_endpoint *endpoint =
        rj_endpoints_find(&restorer->resources->receive_endpoints.all, body->endpoint_id);
    struct rj_driver_subscription *parent =
        rj_restored(restorer, RJ_SAVED_SUBSCRIPTION, body->parent);
    struct rj_command_header header = {0};
    RJ_EXPECT(restorer, (endpoint != NULL) == (body->endpoint_id != 0) &&
                            (parent != NULL) == (body->parent != 0) &&
                            (parent == NULL || (parent->parent == NULL && endpoint == NULL)) &&
                            body->group <= RJ_GROUP_NO);
    RJ_REQUIRE(parent != NULL ? need_registration_room(restorer)
                              : prepare_registration(restorer, &header));
    struct rj_subscription_facts facts = {
        .kind = endpoint != NULL ? RJ_SUBSCRIPTION_NETWORK
                : body->is_spy   ? RJ_SUBSCRIPTION_SPY
                                 : RJ_SUBSCRIPTION_IPC,
        .stream_id = body->stream_id,
        .channel = rj_reserve_copy_text(reserve, texts[0]),
        .spied_form = texts[1].length > 0 ? rj_reserve_copy_text(reserve, texts[1]) : NULL,
        .channel_tag = body->channel_tag,
        .has_session = body->has_session,
        .session_id = body->session_id,
        .is_response = body->is_response,
        .request_id = body->request_id,
        .is_tethered = body->is_tethered,
        .rejoin = body->rejoin,
        .is_reliable = body->is_reliable,
        .is_sparse = body->is_sparse,
        .group = (enum rj_group_choice)body->group,
    };
    remember(restorer, rj_subscriptions_enter(&restorer->resources->subscriptions, header, &facts,
                                              endpoint, parent));
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_publisher(struct rj_restorer *restorer)
{
    struct rj_publications *publications = &restorer->resources->publications;
    struct rj_driver_publication *publication =
        rj_publications_find(publications, restorer->record.body.publisher.publication_id);
    struct rj_command_header header;
    RJ_EXPECT(restorer, publication != NULL);
    RJ_REQUIRE(prepare_registration(restorer, &header));
    rj_publications_add_publisher(publications, publication, header);
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_blocked_session(struct rj_restorer *restorer)
{
    const struct rj_subscriber_record *body = &restorer->record.body.subscriber;
    struct rj_driver_subscription *subscription =
        rj_restored(restorer, RJ_SAVED_SUBSCRIPTION, body->subscription);
    RJ_EXPECT(restorer, subscription != NULL && subscription->endpoint != NULL);
    rj_subscriptions_block(&restorer->resources->subscriptions, subscription, body->session_id);
    rj_tell_receiver(restorer->services,
                     &(struct rj_receiver_message){.kind = RJ_RECEIVE_BLOCK_SESSION,
                                                   .endpoint_id = subscription->endpoint->facts.id,
                                                   .session_id = body->session_id,
                                                   .stream_id = subscription->facts.stream_id});
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_event_buffer(struct rj_restorer *restorer)
{
    const struct rj_events_record *body = &restorer->record.body.events;
    RJ_EXPECT(restorer, body->tail >= 0 && body->tail < INT64_MAX / 4 &&
                            body->tail % RJ_RECORD_ALIGNMENT == 0 &&
                            rj_events_restore_buffer(&restorer->services->events, body->slot,
                                                     body->latest, body->tail, body->client_id));
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_event(struct rj_restorer *restorer)
{
    const struct rj_events_record *body = &restorer->record.body.events;
    RJ_EXPECT(restorer,
              rj_event_name(body->type) != NULL &&
                  rj_events_restore(&restorer->services->events, body->slot, body->client_id,
                                    body->type, restorer->record.texts[0]));
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_command(struct rj_restorer *restorer)
{
    const struct rj_command_record *body = &restorer->record.body.command;
    struct rj_scheduler *scheduler = restorer->scheduler;
    struct rj_command command = {
        .type = body->type,
        .client_id = body->client_id,
        .correlation_id = body->correlation_id,
        .target_id = body->target_id,
        .argument = body->argument,
        .stream_id = body->stream_id,
        .counter_type = body->counter_type,
        .key = restorer->record.texts[1],
        .text = restorer->record.texts[0],
    };
    RJ_EXPECT(restorer, body->handling == RJ_HANDLING_USUAL
                            ? rj_command_name(body->type) != NULL
                            : body->handling == RJ_HANDLING_MALFORMED ||
                                  body->handling == RJ_HANDLING_QUEUE_FULL);
    if (rj_table_get(scheduler->by_client, rj_id_key(body->client_id)) == NULL) {
        RJ_REQUIRE(rj_need_room(&restorer->task, scheduler->queue_count - RJ_SPARE_QUEUES,
                                restorer->services->limits.clients, "clients",
                                "ramjet.limit.clients"));
    }
    rj_scheduler_add_command(scheduler, &command, (enum rj_handling)body->handling, false);
    return RJ_STEP_DONE;
}
