#include "tests/fuzz/live.h"

#define CHECKED_STREAM 0x5ca1ab1e

/* Waiting for the usual ones would take most of the time. */
static const char quick_timeouts[] = "aeron.timer.interval=200ms\n"
                                     "aeron.publication.linger.timeout=200ms\n"
                                     "aeron.image.liveness.timeout=2s\n"
                                     "aeron.client.liveness.timeout=3s\n"
                                     "aeron.counters.free.to.reuse.timeout=200ms\n";

static struct sim_node *make_node(bool resumes)
{
    struct sim_world *world = sim_world_create(1);
    world->longest_step_ns = 500 * RJ_MILLISECOND;
    world->step_growth = 30;
    struct sim_node *node =
        SIM_NODE(world, .settings = quick_timeouts, .receive_ring = 64, .counters = 448,
                 .event_capacity = 32 * 1024, .has_no_event_rings = true, .resumes = resumes,
                 .state_cells = 128);
    node->host.longest_term = 4 * RJ_TERM_MIN;
    return node;
}

struct sim_node *fuzz_node(void)
{
    return make_node(false);
}

struct sim_node *fuzz_resuming_node(void)
{
    return make_node(true);
}

struct sim_writer *fuzz_publish(struct sim_app *app, const char *channel, int32_t stream_id)
{
    struct sim_writer *writer = sim_writer_begin(app, channel, stream_id, true);
    writer->longest = 2000;
    sim_excuse_stream(app->world, stream_id);
    SIM_AWAIT(app->world, FUZZ_PATIENCE_NS, writer->request == NULL);
    FUZZ_REQUIRE(writer->publication != NULL, "%s", app->last_error.message);
    return writer;
}

struct sim_reader *fuzz_subscribe(struct sim_app *app, const char *channel, int32_t stream_id)
{
    struct sim_reader *reader = sim_reader_begin(app, channel, stream_id);
    reader->believes_anything = true;
    SIM_AWAIT(app->world, FUZZ_PATIENCE_NS, reader->request == NULL);
    FUZZ_REQUIRE(reader->subscription != NULL, "%s", app->last_error.message);
    return reader;
}

void fuzz_check_service(struct sim_node *node, const char *channel)
{
    struct sim_app *app = sim_app(node);
    struct sim_reader *reader = fuzz_subscribe(app, channel, CHECKED_STREAM);
    reader->believes_anything = false;
    struct sim_writer *writer = fuzz_publish(app, channel, CHECKED_STREAM);
    writer->unsent = 2;
    SIM_AWAIT(node->world, FUZZ_PATIENCE_NS, sim_has_caught_up(reader, writer));
}
