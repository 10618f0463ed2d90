/* An input is a script of events for a client that holds one of everything, and is waiting for one
 * of every answer. The client then uses all that it believes it has, and must free it all. */
#include "tests/fuzz/live.h"

#define MOST_REQUESTS 20
#define FIRST_TYPE 0x0F00 /* a record's kind is added to this */

/* A request, and what it has made, if anything. */
struct outcome {
    struct rj_request *request;
    struct rj_publication *publication;
    struct rj_subscription *subscription;
    struct rj_client_counter *counter;
};

struct victim {
    struct sim_node *node;
    struct sim_app *app;
    struct outcome outcomes[MOST_REQUESTS];
    int count;
    int64_t unread; /* where the driver's true answers begin */
};

static struct outcome *keep(struct victim *victim, struct rj_request *request)
{
    FUZZ_REQUIRE(request != NULL, "a request is refused");
    victim->outcomes[victim->count].request = request;
    return &victim->outcomes[victim->count++];
}

static bool has_settled(struct outcome *outcome)
{
    struct rj_request *request = outcome->request;
    struct rj_error error = {0};
    enum rj_request_state state =
        request != NULL ? rj_request_poll(request, &error) : RJ_REQUEST_PENDING;
    if (state != RJ_REQUEST_PENDING) {
        FUZZ_REQUIRE(state == RJ_REQUEST_DONE || error.message[0] != '\0', "no reason given");
        *outcome = (struct outcome){NULL, rj_request_publication(request),
                                    rj_request_subscription(request), rj_request_counter(request)};
        rj_request_release(request);
    }
    return outcome->request == NULL;
}

static struct outcome *hold(struct victim *victim, struct rj_request *request)
{
    struct outcome *outcome = keep(victim, request);
    SIM_AWAIT(victim->node->world, RJ_SECOND, has_settled(outcome));
    return outcome;
}

static void ask_for_everything(struct victim *victim)
{
    static const char manual[] = "aeron:udp?control-mode=manual";
    static const char destination[] = "aeron:udp?endpoint=10.0.0.1:9000";
    struct rj_client *client = victim->app->client;
    struct rj_publication *caster =
        hold(victim, rj_client_add_publication_async(client, manual, 1, NULL))->publication;
    struct rj_subscription *merger =
        hold(victim, rj_client_add_subscription_async(client, manual, 1, NULL))->subscription;
    hold(victim, rj_client_add_subscription_async(client, "aeron:ipc", 2, NULL));
    hold(victim, rj_client_add_counter_async(client, 1001, "", 0, "held", NULL));
    struct outcome *leaver =
        hold(victim, rj_client_add_publication_async(client, "aeron:ipc", 2, NULL));
    sim_run(victim->node->world, RJ_MILLISECOND);

    victim->unread = rj_broadcast_tail(&victim->node->cnc.events);
    victim->app->process.actor.stalled_until_ns = RJ_NEVER;
    keep(victim, rj_publication_close_async(leaver->publication, NULL));
    leaver->publication = NULL;
    keep(victim, rj_client_add_exclusive_publication_async(client, "aeron:ipc", 2, NULL));
    keep(victim, rj_client_add_publication_async(client, manual, 1, NULL));
    keep(victim, rj_client_add_subscription_async(client, "aeron:ipc", 2, NULL));
    keep(victim, rj_client_add_subscription_async(client, "aeron:udp?ttl", 2, NULL));
    keep(victim, rj_publication_add_destination_async(caster, destination, NULL));
    keep(victim, rj_subscription_add_destination_async(merger, destination, NULL));
    keep(victim, rj_client_add_counter_async(client, 1001, "", 0, "awaited", NULL));
    keep(victim, rj_client_add_static_counter_async(client, 1001, 1, "", 0, "static", NULL));
    keep(victim, rj_client_next_session_id_async(client, 1, NULL));
    rj_request_release(rj_client_add_subscription_async(client, "aeron:ipc", 3, NULL));
    sim_run(victim->node->world, RJ_MILLISECOND);
}

/* The driver has done what was asked, so the logs and counters exist. Then it stands still. */
static struct victim make_victim(void)
{
    struct victim victim = {.node = fuzz_node()};
    victim.app = sim_app(victim.node);
    ask_for_everything(&victim);
    victim.node->conductor.stalled_until_ns = RJ_NEVER;
    victim.node->sender.stalled_until_ns = RJ_NEVER;
    victim.node->receiver.stalled_until_ns = RJ_NEVER;
    victim.app->process.actor.stalled_until_ns = 0;
    return victim;
}

static void touch_message(void *context, const struct rj_fragment *message)
{
    (void)context;
    fuzz_touch(message->data, message->length);
}

static void use_publication(struct rj_publication *publication)
{
    struct rj_client_address addresses[2];
    struct rj_error error;
    rj_publication_offer(publication, "message", strlen("message"));
    rj_publication_position(publication);
    rj_publication_rejections(publication, &error);
    rj_publication_channel_status(publication);
    rj_publication_local_addresses(publication, addresses, RJ_COUNT_OF(addresses));
}

static void use_subscription(struct rj_subscription *subscription)
{
    struct rj_client_address addresses[2];
    rj_subscription_poll(subscription, touch_message, NULL, 4);
    rj_subscription_channel_status(subscription);
    rj_subscription_local_addresses(subscription, addresses, RJ_COUNT_OF(addresses));
    struct rj_image *image = rj_subscription_image_at(subscription, 0);
    if (image != NULL) {
        fuzz_touch(rj_image_source(image), strlen(rj_image_source(image)));
        rj_image_is_end_of_stream(image);
        rj_image_release(image);
    }
}

static void use_outcome(struct outcome *outcome)
{
    if (!has_settled(outcome)) {
        return;
    }
    if (outcome->publication != NULL) {
        use_publication(outcome->publication);
    } else if (outcome->subscription != NULL) {
        use_subscription(outcome->subscription);
    } else if (outcome->counter != NULL) {
        rj_client_counter_add(outcome->counter, RJ_FRAME_ALIGNMENT);
    }
}

static void end_victim(struct victim *victim)
{
    struct sim_world *world = victim->node->world;
    victim->app->process.is_dying = true;
    sim_app_quit(victim->app);
    RJ_LIST_EACH (file, &world->files, struct sim_file, link) {
        FUZZ_REQUIRE(file->users == 1, "the client leaves %s mapped", file->path);
    }
    sim_world_destroy(world);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct victim victim = make_victim();
    const struct rj_broadcast *events = &victim.node->cnc.events;
    int64_t tail = events->trailer->tail = events->trailer->tail_intent = victim.unread;
    struct fuzz_script script = {bytes, length};
    for (struct fuzz_record record; fuzz_next_record(&script, &record);) {
        tail = rj_broadcast_write(events, tail, FIRST_TYPE + record.kind, record.bytes,
                                  (int32_t)rj_min(record.length, rj_broadcast_max_message(events)));
        sim_run(victim.node->world, record.pause_ns);
        for (int index = 0; index < victim.count; index++) {
            use_outcome(&victim.outcomes[index]);
        }
    }
    end_victim(&victim);
    return 0;
}

static void add_event(struct rj_event event)
{
    uint8_t message[RJ_EVENT_MAX];
    rj_event_encode(&event, message);
    fuzz_seed_record((uint8_t)(event.type - FIRST_TYPE), FUZZ_MICROSECONDS, message,
                     (size_t)rj_event_length(&event));
}

static void seed_true_answers(const struct victim *victim, bool is_one_seed)
{
    _Alignas(int64_t) uint8_t message[RJ_EVENT_MAX];
    struct rj_record header;
    for (int64_t cursor = victim->unread;
         rj_broadcast_read(&victim->node->cnc.events, &cursor, &header, message, sizeof(message)) ==
         RJ_BROADCAST_EVENT;) {
        fuzz_seed_record((uint8_t)(header.type - FIRST_TYPE), FUZZ_MICROSECONDS, message,
                         (size_t)header.length);
        if (!is_one_seed) {
            fuzz_save_seed();
        }
    }
    fuzz_save_seed();
}

void fuzz_make_seeds(void)
{
    struct victim victim = make_victim();
    seed_true_answers(&victim, true);
    seed_true_answers(&victim, false);
    struct rj_text word = rj_text_of("word");
    int64_t caster = rj_publication_registration_id(victim.outcomes[0].publication);
    int64_t reader = rj_subscription_registration_id(victim.outcomes[2].subscription);
    const struct rj_event others[] = {
        {RJ_EVENT_PUBLICATION_ERROR, caster, .text = word,
         .reporter = {.address_type = RJ_REPORTER_IPV4}},
        {RJ_EVENT_UNAVAILABLE_IMAGE, reader + 2, reader, .text = word},
        {RJ_EVENT_UNAVAILABLE_COUNTER, reader + 1},
        {RJ_EVENT_ERROR, .code = RJ_FAULT_CHANNEL_ENDPOINT, .text = word},
        {RJ_EVENT_CLIENT_TIMEOUT, rj_client_id(victim.app->client)},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(others); index++) {
        add_event(others[index]);
        fuzz_save_seed();
    }
    end_victim(&victim);
}
