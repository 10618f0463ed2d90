/* Usage: test_scenarios [PATTERN [SEED]] */
#include "tests/sim/scenario.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define MOST_SCENARIOS 256
#define PATIENCE (20 * SECONDS)

struct sim_world *world;

static struct CMUnitTest tests[MOST_SCENARIOS];
static struct scenario {
    const char *name;
    void (*body)(void);
} scenarios[MOST_SCENARIOS];
static size_t scenario_count;
static uint64_t seed = 1;
static bool has_passed;

static void fail_scenario(void)
{
    fail();
}

static void run_scenario(void **state)
{
    const struct scenario *scenario = *state;
    has_passed = false;
    world = sim_world_create(seed);
    world->on_failure = fail_scenario;
    scenario->body();
    sim_wind_up(world, 2 * PATIENCE);
    has_passed = true;
}

static int end_scenario(void **state)
{
    const struct scenario *scenario = *state;
    if (!has_passed) {
        for (int index = 0; index < world->node_count; index++) {
            sim_print_errors(world->nodes[index]);
        }
        fprintf(stderr, "replay: SIM_TRACE=1 %s %s %" PRIu64 "\n", program_invocation_name,
                scenario->name, seed);
    }
    sim_world_destroy(world);
    return 0;
}

void scenario_register(const char *name, void (*body)(void))
{
    if (scenario_count == MOST_SCENARIOS) {
        abort();
    }
    scenarios[scenario_count] = (struct scenario){name, body};
    tests[scenario_count] = (struct CMUnitTest){.name = name,
                                                .test_func = run_scenario,
                                                .teardown_func = end_scenario,
                                                .initial_state = &scenarios[scenario_count]};
    scenario_count++;
}

int main(int count, char **arguments)
{
    if (count > 1) {
        cmocka_set_test_filter(arguments[1]);
    }
    if (count > 2) {
        seed = strtoull(arguments[2], NULL, 0);
    }
    return _cmocka_run_group_tests("scenarios", tests, scenario_count, NULL, NULL) != 0;
}

void pass(int64_t duration_ns)
{
    sim_run(world, duration_ns);
}

struct sim_app *machine(void)
{
    return sim_app(NODE(0));
}

static struct sim_writer *await_writer(struct sim_writer *writer)
{
    WITHIN(PATIENCE, writer->request == NULL);
    SIM_REQUIRE(world, writer->publication != NULL, "%s", writer->app->last_error.message);
    return writer;
}

struct sim_writer *publish_on(struct sim_app *app, const char *channel, int32_t stream_id)
{
    return await_writer(sim_writer_begin(app, channel, stream_id, true));
}

struct sim_reader *subscribe_on(struct sim_app *app, const char *channel, int32_t stream_id)
{
    struct sim_reader *reader = sim_reader_begin(app, channel, stream_id);
    WITHIN(PATIENCE, reader->request == NULL);
    SIM_REQUIRE(world, reader->subscription != NULL, "%s", app->last_error.message);
    return reader;
}

struct sim_writer *publish(struct sim_app *app, const char *channel)
{
    return publish_on(app, channel, STREAM);
}

struct sim_writer *publish_shared(struct sim_app *app, const char *channel)
{
    return await_writer(sim_writer_begin(app, channel, STREAM, false));
}

struct sim_reader *subscribe(struct sim_app *app, const char *channel)
{
    return subscribe_on(app, channel, STREAM);
}

const char *refusal_to_publish(struct sim_app *app, const char *channel)
{
    struct sim_writer *writer = sim_writer_begin(app, channel, STREAM, true);
    WITHIN(PATIENCE, writer->request == NULL);
    assert_null(writer->publication);
    assert_int_equal(app->last_error.code, RJ_ERROR_REFUSED);
    return app->last_error.message;
}

const char *refusal_to_subscribe(struct sim_app *app, const char *channel)
{
    struct sim_reader *reader = sim_reader_begin(app, channel, STREAM);
    WITHIN(PATIENCE, reader->request == NULL);
    assert_null(reader->subscription);
    assert_int_equal(app->last_error.code, RJ_ERROR_REFUSED);
    return app->last_error.message;
}

/* The application goes on with its streams meanwhile, which it would not in a blocking call. */
static void await_success(struct sim_app *app, struct rj_request *request)
{
    enum rj_request_state state = RJ_REQUEST_FAILED;
    WITHIN(PATIENCE, request == NULL || (state = rj_request_poll(request, &app->last_error)) !=
                                            RJ_REQUEST_PENDING);
    SIM_REQUIRE(world, state == RJ_REQUEST_DONE, "%s", app->last_error.message);
    rj_request_release(request);
}

void send_to(struct sim_writer *writer, const char *destination)
{
    await_success(writer->app, rj_publication_add_destination_async(
                                   writer->publication, destination, &writer->app->last_error));
}

void stop_sending_to(struct sim_writer *writer, const char *destination)
{
    await_success(writer->app, rj_publication_remove_destination_async(
                                   writer->publication, destination, &writer->app->last_error));
}

void receive_at(struct sim_reader *reader, const char *destination)
{
    await_success(reader->app, rj_subscription_add_destination_async(
                                   reader->subscription, destination, &reader->app->last_error));
}

void stop_receiving_at(struct sim_reader *reader, const char *destination)
{
    await_success(reader->app, rj_subscription_remove_destination_async(
                                   reader->subscription, destination, &reader->app->last_error));
}

bool is_connected(const struct sim_writer *writer)
{
    return rj_publication_is_connected(writer->publication);
}

void connect_to(struct sim_reader *reader, struct sim_writer *writer)
{
    WITHIN(PATIENCE, sim_view_of(reader, writer) != NULL && is_connected(writer));
}

void deliver(struct sim_writer *writer, struct sim_reader *reader, int64_t count)
{
    writer->unsent += count;
    WITHIN(PATIENCE, sim_has_caught_up(reader, writer));
}

void finish(struct sim_writer *writer, struct sim_reader *reader)
{
    const struct sim_view *view = sim_view_of(reader, writer);
    assert_non_null(view);
    sim_writer_close(writer);
    WITHIN(PATIENCE, view->image == NULL);
    assert_true(view->was_complete);
}

void make_weather_bad(void)
{
    sim_set_weather(world, (struct sim_weather){.delay_ns = 20 * US,
                                                .jitter_ns = 300 * US,
                                                .reordering = 0.1,
                                                .loss = 0.05,
                                                .burst = 0.3,
                                                .duplication = 0.05,
                                                .corruption = 0.01});
}

void cut(const char *one, const char *other, int64_t duration_ns)
{
    sim_path(world, one, other)->cut_until_ns = world->now.ns + duration_ns;
    sim_path(world, other, one)->cut_until_ns = world->now.ns + duration_ns;
}

struct pair unicast_pair(const char *publication_options, const char *subscription_options)
{
    struct sim_app *source = machine();
    struct sim_app *sink = machine();
    struct pair pair = {.source = source->node, .sink = sink->node};
    pair.reader = subscribe(sink, TEXT("aeron:udp?endpoint=10.0.0.2:9000%s", subscription_options));
    pair.writer = publish(source, TEXT("aeron:udp?endpoint=10.0.0.2:9000%s", publication_options));
    connect_to(pair.reader, pair.writer);
    return pair;
}
