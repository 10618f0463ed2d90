/* What a reconnecting client does with ids, sessions and tags that only the lost driver knew. */
#include <inttypes.h>

#include "tests/sim/scenario.h"

#define REQUESTS "aeron:udp?endpoint=10.0.0.1:9000"
#define RESPONSES "aeron:udp?control-mode=response|control=10.0.0.1:9001"
#define RESPONSE_STREAM 8
#define THERE "aeron:udp?endpoint=10.0.0.2:9000"

static void restart_under(struct sim_app *app)
{
    int reconnections = app->notices[RJ_NOTICE_RECONNECTED];
    sim_node_stop(app->node, true);
    sim_node_start(app->node);
    WITHIN(2 * SECONDS, app->notices[RJ_NOTICE_RECONNECTED] > reconnections);
}

static struct sim_reader *tolerant(struct sim_reader *reader)
{
    reader->may_be_cut = true;
    return reader;
}

static struct sim_writer *request(struct sim_app *app, struct sim_reader *responses)
{
    return publish(app, TEXT(REQUESTS "|response-correlation-id=%" PRId64,
                             rj_subscription_registration_id(responses->subscription)));
}

static const char *response_channel(const struct sim_reader *server)
{
    return TEXT(RESPONSES "|response-correlation-id=%" PRId64, rj_image_id(server->latest->image));
}

static struct sim_writer *answer(struct sim_reader *server, struct sim_writer *requests,
                                 struct sim_reader *responses)
{
    connect_to(server, requests);
    struct sim_writer *writer = publish_on(server->app, response_channel(server), RESPONSE_STREAM);
    deliver(writer, responses, 10);
    return writer;
}

static struct sim_reader *await_responses(struct sim_app *app)
{
    return tolerant(subscribe_on(app, RESPONSES, RESPONSE_STREAM));
}

static void expect_end(const struct sim_writer *writer, const char *reason)
{
    assert_true(writer->has_ended);
    assert_int_equal(rj_publication_offer(writer->publication, "x", 1), RJ_OFFER_CLOSED);
    assert_contains(writer->app->last_error.message, reason);
}

SCENARIO(reconnecting_ends_a_response_publication_and_refuses_its_id)
{
    struct sim_app *gateway = sim_app_try(NODE(0), true);
    struct sim_reader *server = tolerant(subscribe(gateway, REQUESTS));
    struct sim_reader *old = await_responses(machine());
    struct sim_writer *stale = answer(server, request(old->app, old), old);
    const char *stale_channel = response_channel(server);
    sim_app_quit(old->app);
    restart_under(gateway);
    expect_end(stale, "names an image that ended");

    struct sim_reader *fresh = await_responses(sim_app(old->app->node));
    answer(server, request(fresh->app, fresh), fresh);
    assert_string_not_equal(response_channel(server), stale_channel);
    assert_null(sim_writer_begin(gateway, stale_channel, RESPONSE_STREAM, true)->request);
    assert_contains(gateway->last_error.message, "from before the client reconnected");
    assert_true(rj_publication_close(stale->publication, SECONDS, NULL));
    stale->publication = NULL;
}

SCENARIO(reconnecting_late_gives_no_image_an_id_that_was_used)
{
    struct sim_app *gateway = sim_app_try(NODE(0), true);
    struct sim_reader *server = tolerant(subscribe(gateway, REQUESTS));
    for (int count = 0; count < 20; count++) {
        rj_client_next_id(gateway->client);
    }
    int64_t last_id =
        rj_subscription_registration_id(subscribe_on(gateway, "aeron:ipc", 1)->subscription);
    gateway->process.actor.stalled_until_ns = RJ_NEVER;
    sim_node_stop(gateway->node, true);
    sim_node_start(gateway->node);
    struct sim_reader *responses = await_responses(machine());
    struct sim_writer *requests = request(responses->app, responses);
    struct sim_reader *early = tolerant(subscribe(sim_app(gateway->node), REQUESTS));
    connect_to(early, requests);
    assert_true(rj_image_id(early->latest->image) < last_id);

    gateway->process.actor.stalled_until_ns = 0;
    answer(server, requests, responses);
    assert_true(rj_image_id(server->latest->image) > last_id);
    assert_contains(refusal_to_publish(early->app, response_channel(server)), "not found");
    assert_true(rj_image_reject(server->latest->image, "by the driver's own id", SECONDS, NULL));
    WITHIN(SECONDS, rj_publication_rejections(requests->publication, NULL) == 1);
}

SCENARIO(reconnecting_gives_a_requester_its_subscriptions_new_id)
{
    struct sim_reader *server = tolerant(subscribe(machine(), REQUESTS));
    struct sim_app *app = sim_app_try(NODE(0), true);
    subscribe_on(sim_app(app->node), "aeron:ipc", 1); /* so that the ids differ next time */
    struct sim_reader *responses = await_responses(app);
    struct sim_writer *requests = request(app, responses);
    for (int round = 0; round < 3; round++) {
        answer(server, requests, responses);
        restart_under(app);
        pass(MS);
    }
    assert_int_equal(app->notices[RJ_NOTICE_ERROR], 0);
    sim_reader_close(responses);
    restart_under(app);
    expect_end(requests, "has been closed");
}

SCENARIO(reconnecting_ends_a_requester_whose_subscription_is_another_clients)
{
    struct sim_app *app = sim_app_try(NODE(0), true);
    struct sim_writer *requests = request(app, await_responses(sim_app_try(app->node, true)));
    restart_under(app);
    expect_end(requests, "a subscription that this client does not have");
}

SCENARIO(reconnecting_ends_a_fixed_session_on_the_network_unless_told_not_to)
{
    struct sim_app *app = sim_app_try(NODE(0), true);
    struct sim_writer *placed =
        publish(app, THERE "|session-id=7|init-term-id=1|term-id=1|term-offset=0");
    struct sim_writer *fixed = publish(app, THERE "|session-id=8|tags=1,2");
    struct sim_writer *follower = publish_on(app, THERE "|session-id=tag:2", 9);
    struct sim_writer *kept[] = {publish(app, THERE "|session-id=9|reconnect=true"),
                                 publish(app, "aeron:ipc?session-id=7")};
    restart_under(app);
    expect_end(placed, "has ended with its driver");
    expect_end(fixed, "has ended with its driver");
    expect_end(follower, "has ended with its driver");
    for (size_t index = 0; index < RJ_COUNT_OF(kept); index++) {
        assert_int_equal(rj_publication_generation(kept[index]->publication), 1);
    }
}

SCENARIO(reconnecting_follows_the_session_of_the_clients_own_publication)
{
    struct sim_app *app = sim_app_try(NODE(0), true);
    struct sim_app *other = sim_app_try(app->node, true);
    struct sim_writer *writer = publish(app, "aeron:ipc");
    const char *channel =
        TEXT("aeron:ipc?session-id=%d", rj_publication_session_id(writer->publication));
    struct sim_reader *reader = tolerant(subscribe(app, channel));
    struct sim_reader *merger = tolerant(subscribe(app, "aeron:udp?control-mode=manual"));
    receive_at(merger, channel);
    struct sim_reader *stranger = tolerant(subscribe(other, channel));
    restart_under(app);
    pass(100 * MS);
    deliver(writer, reader, 10);
    deliver(writer, merger, 10);
    stop_receiving_at(merger, channel);
    assert_int_equal(other->last_error.code, RJ_ERROR_NOT_RESTORED);
    assert_int_equal(rj_subscription_channel_status(stranger->subscription),
                     RJ_CLIENT_CHANNEL_DETACHED);
}

SCENARIO(reconnecting_never_follows_a_tag_to_a_strangers_endpoint)
{
    struct sim_app *app = sim_app_try(NODE(0), true);
    struct sim_app *owner = sim_app_try(app->node, true);
    struct sim_reader *reader = tolerant(subscribe(machine(), THERE));
    int64_t lasting = rj_client_next_id(owner->client);
    publish_on(owner, TEXT(THERE "|tags=%" PRId64, lasting), 1);
    publish_on(owner, "aeron:udp?endpoint=10.0.0.2:9001|tags=1", 1);
    struct sim_writer *safe = publish(app, TEXT("aeron:udp?tags=%" PRId64, lasting));
    struct sim_writer *unsafe = publish(app, "aeron:udp?tags=1");
    publish_on(app, "aeron:udp?endpoint=10.0.0.2:9002|tags=2", 1);
    struct sim_writer *waiting = publish(app, "aeron:udp?tags=2");

    sim_node_stop(app->node, true);
    pass(100 * MS);
    expect_end(unsafe, "a tag that this client did not set");
    app->process.actor.stalled_until_ns = owner->process.actor.stalled_until_ns = RJ_NEVER;
    sim_node_start(app->node);
    struct sim_app *stranger = sim_app(app->node);
    for (int count = 0; count < 20; count++) {
        assert_true(rj_client_next_id(stranger->client) > lasting);
    }
    publish_on(stranger, "aeron:udp?endpoint=10.0.0.9:9000|tags=2", 1);
    app->process.actor.stalled_until_ns = owner->process.actor.stalled_until_ns = 0;
    pass(3 * SECONDS);
    deliver(safe, reader, 10);
    assert_int_equal(rj_publication_generation(waiting->publication), 0);
    sim_app_quit(stranger);
    WITHIN(20 * SECONDS, rj_publication_generation(waiting->publication) == 1);
}

SCENARIO(reconnecting_leaves_out_what_opted_out)
{
    struct sim_app *app = sim_app_try(NODE(0), true);
    struct sim_writer *once = publish(app, "aeron:ipc?reconnect=false");
    struct sim_writer *caster = publish(app, "aeron:udp?control-mode=manual");
    send_to(caster, THERE "|reconnect=false");
    send_to(caster, "aeron:udp?endpoint=10.0.0.3:9000");
    assert_null(sim_reader_begin(app, "aeron:ipc?reconnect=no", STREAM)->request);
    assert_contains(app->last_error.message, "reconnect must be true or false");
    restart_under(app);
    expect_end(once, "reconnect=false");
    assert_false(caster->has_ended);
    assert_int_equal(rj_publication_destinations(caster->publication, NULL, NULL), 1);
    assert_int_equal(app->notices[RJ_NOTICE_ERROR], 2);
    restart_under(app);
    assert_int_equal(app->notices[RJ_NOTICE_ERROR], 2);
}
