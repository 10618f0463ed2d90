/* Response channels. */
#include <inttypes.h>

#include "tests/sim/scenario.h"

#define REQUESTS "aeron:udp?endpoint=10.0.0.1:9000"
#define RESPONSES "aeron:udp?control-mode=response|control=10.0.0.1:9001"
#define RESPONSE_STREAM 8

struct caller {
    struct sim_writer *requests;
    struct sim_reader *responses;
};

static struct caller call(struct sim_app *app, const char *requests, const char *responses)
{
    struct sim_reader *reader = subscribe_on(app, responses, RESPONSE_STREAM);
    return (struct caller){
        publish(app, TEXT("%s|response-correlation-id=%" PRId64, requests,
                          rj_subscription_registration_id(reader->subscription))),
        reader};
}

static struct sim_writer *respond(struct sim_reader *server, const char *responses,
                                  int64_t image_id)
{
    return publish_on(server->app, TEXT("%s|response-correlation-id=%" PRId64, responses, image_id),
                      RESPONSE_STREAM);
}

/* A second request for the same subscription, once the first has its image. */
static struct caller call_again(struct sim_reader *server, struct caller first, int64_t *image_id)
{
    deliver(first.requests, server, 1);
    *image_id = rj_image_id(server->latest->image);
    return (struct caller){
        publish(first.requests->app, rj_publication_channel(first.requests->publication)),
        first.responses};
}

static struct sim_writer *answer(struct sim_reader *server, struct caller caller,
                                 const char *responses)
{
    connect_to(server, caller.requests);
    deliver(caller.requests, server, 10);
    int64_t image_id = rj_image_id(sim_view_of(server, caller.requests)->image);
    struct sim_writer *writer = respond(server, responses, image_id);
    deliver(writer, caller.responses, 200);
    return writer;
}

SCENARIO(each_caller_gets_its_own_responses_in_bad_weather)
{
    make_weather_bad();
    struct sim_reader *server = subscribe(machine(), REQUESTS);
    struct sim_app *shared = machine();
    struct caller callers[] = {call(shared, REQUESTS, RESPONSES), call(shared, REQUESTS, RESPONSES),
                               call(machine(), REQUESTS, RESPONSES)};
    for (size_t index = 0; index < RJ_COUNT_OF(callers); index++) {
        answer(server, callers[index], RESPONSES);
    }
    pass(SECONDS);
    struct sim_watch *setups = WATCH(.kind = SIM_RESPONSE_SETUP);
    pass(SECONDS);
    assert_int_equal(setups->count, 0);
    for (size_t index = 0; index < RJ_COUNT_OF(callers); index++) {
        assert_int_equal(callers[index].responses->received, 200);
        assert_int_equal(callers[index].responses->images_begun, 1);
    }
}

SCENARIO(a_response_channel_connects_again_after_the_server_restarts)
{
    struct sim_node *node = NODE(0);
    struct sim_app *app = sim_app(node);
    struct caller caller = call(machine(), REQUESTS, RESPONSES);
    caller.responses->may_be_cut = true;
    answer(subscribe(app, REQUESTS), caller, RESPONSES);
    sim_app_kill(app);
    sim_node_stop(node, true);
    sim_node_start(node);
    answer(subscribe(sim_app(node), REQUESTS), caller, RESPONSES);
    assert_int_equal(caller.responses->received, 400);
}

/* The responder's driver resumes while the requester is unheard for `absence_ns`. */
static void lose_receiver_and_resume(struct sim_writer *response, struct sim_node *node,
                                     int64_t absence_ns)
{
    struct sim_watch *lost = WATCH(.kind = SIM_STATUS, .to = "10.0.0.1:9001", .drops = INT64_MAX);
    WITHIN(10 * SECONDS, !rj_publication_is_connected(response->publication));
    sim_node_interrupt(node);
    assert_true(sim_node_resume(node, &(struct rj_fault){0}));
    pass(absence_ns);
    lost->drops = 0;
    WITHIN(SECONDS, rj_publication_is_connected(response->publication));
}

SCENARIO(a_resumed_response_invites_a_requester_that_had_timed_out)
{
    struct sim_node *node = NODE(.resumes = true);
    struct sim_reader *server = subscribe(sim_app(node), REQUESTS);
    struct caller caller = call(machine(), REQUESTS, RESPONSES);
    caller.responses->may_be_cut = true;
    struct sim_writer *earlier = answer(server, caller, RESPONSES);
    struct sim_writer *later = answer(server, caller, RESPONSES);
    lose_receiver_and_resume(later, node, 15 * SECONDS);
    deliver(later, caller.responses, 10);
    assert_int_equal(caller.responses->received, 410);
    assert_false(rj_publication_is_connected(earlier->publication));
}

SCENARIO(a_resumed_response_finds_a_requester_that_had_timed_out_and_closed_its_requests)
{
    struct sim_node *node = NODE(.resumes = true);
    struct sim_reader *server = subscribe(sim_app(node), REQUESTS);
    struct caller caller = call(machine(), REQUESTS, RESPONSES);
    struct sim_writer *response = answer(server, caller, RESPONSES);
    finish(caller.requests, server);
    pass(20 * SECONDS);
    lose_receiver_and_resume(response, node, 0);
    deliver(response, caller.responses, 10);
    assert_int_equal(caller.responses->received, 210);
}

SCENARIO(a_response_that_resumes_before_its_first_status_message_finds_its_requester)
{
    struct sim_node *node = NODE(.resumes = true);
    struct sim_reader *server = subscribe(sim_app(node), REQUESTS);
    struct caller caller = call(machine(), REQUESTS, RESPONSES);
    connect_to(server, caller.requests);
    struct sim_writer *response = respond(server, RESPONSES, rj_image_id(server->latest->image));
    struct sim_watch *setups = WATCH(.kind = SIM_SETUP, .from = "10.0.0.1:9001");
    WITHIN(SECONDS, setups->count > 0);
    WATCH(.kind = SIM_RESPONSE_SETUP, .drops = INT64_MAX);
    sim_node_interrupt(node);
    pass(10 * MS);
    assert_true(sim_node_resume(node, &(struct rj_fault){0}));
    deliver(response, caller.responses, 10);
    assert_int_equal(caller.responses->images_begun, 1);
}

SCENARIO(a_late_answer_to_a_closed_request_does_not_take_the_subscription)
{
    struct sim_reader *server = subscribe(machine(), REQUESTS);
    struct caller first = call(machine(), REQUESTS, RESPONSES);
    int64_t image_id;
    struct caller second = call_again(server, first, &image_id);
    sim_writer_close(first.requests);
    answer(server, second, RESPONSES);
    respond(server, RESPONSES, image_id);
    pass(SECONDS);
    assert_int_equal(first.responses->images_begun, 1);
}

SCENARIO(of_two_open_requests_the_newer_keeps_the_subscription_through_a_resume)
{
    struct sim_node *node = NODE(.resumes = true);
    struct sim_reader *server = subscribe(sim_app(node), REQUESTS);
    struct caller older = call(machine(), REQUESTS, RESPONSES);
    int64_t image_id;
    struct caller newer = call_again(server, older, &image_id);
    struct sim_writer *response = answer(server, newer, RESPONSES);
    struct sim_writer *late = respond(server, RESPONSES, image_id);
    pass(SECONDS);
    sim_node_interrupt(node);
    assert_true(sim_node_resume(node, &(struct rj_fault){0}));
    pass(SECONDS);
    deliver(response, newer.responses, 10);
    assert_int_equal(newer.responses->images_begun, 1);
    assert_false(rj_publication_is_connected(late->publication));

    finish(response, newer.responses);
    WITHIN(20 * SECONDS, rj_publication_is_connected(late->publication));
    deliver(late, older.responses, 10);
}

SCENARIO(a_caller_goes_back_to_the_earlier_response_when_the_later_one_closes)
{
    const char *channels[][2] = {{REQUESTS, RESPONSES},
                                 {"aeron:ipc?alias=requests", "aeron:ipc?control-mode=response"}};
    struct sim_node *node = NODE(0);
    for (size_t index = 0; index < RJ_COUNT_OF(channels); index++) {
        struct sim_reader *server = subscribe(sim_app(node), channels[index][0]);
        struct caller caller =
            call(index == 0 ? machine() : sim_app(node), channels[index][0], channels[index][1]);
        connect_to(server, caller.requests);
        int64_t image_id = rj_image_id(server->latest->image);
        caller.responses->may_be_cut = true;
        struct sim_watch *lost = WATCH(.kind = SIM_RESPONSE_SETUP, .drops = INT64_MAX);
        struct sim_writer *earlier = respond(server, channels[index][1], image_id);
        struct sim_writer *later = respond(server, channels[index][1], image_id);
        lost->drops = 0;
        deliver(later, caller.responses, 10);
        finish(later, caller.responses);
        WITHIN(20 * SECONDS, sim_view_of(caller.responses, earlier) != NULL);
        deliver(earlier, caller.responses, 10);
        assert_int_equal(caller.responses->received, 20);
    }
}

SCENARIO(ipc_has_response_channels_too)
{
    struct sim_node *node = NODE(0);
    const char *responses = "aeron:ipc?control-mode=response";
    struct sim_reader *server = subscribe(sim_app(node), "aeron:ipc");
    struct caller one = call(sim_app(node), "aeron:ipc?alias=one", responses);
    struct caller other = call(sim_app(node), "aeron:ipc?alias=other", responses);
    answer(server, one, responses);
    answer(server, other, responses);
    assert_int_equal(one.responses->received, 200);
    assert_int_equal(other.responses->received, 200);
}

SCENARIO(a_response_needs_an_image_that_asked_for_one)
{
    struct pair pair = unicast_pair("", "");
    const char *channel = "aeron:udp?control-mode=response|control=10.0.0.2:9001";
    refusal_to_publish(pair.reader->app, channel);
    refusal_to_publish(pair.reader->app, TEXT("%s|response-correlation-id=999", channel));
    refusal_to_publish(pair.reader->app, TEXT("%s|response-correlation-id=%" PRId64, channel,
                                              rj_image_id(pair.reader->latest->image)));
    assert_false(is_connected(
        publish(pair.reader->app, TEXT("%s|response-correlation-id=prototype", channel))));
}
