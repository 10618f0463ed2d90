/* A run about reconnection. A gateway answers requesters who come and go, and keeps a response
 * publication for each until it is told that it has ended. It also casts a feed, perhaps with a
 * fixed session. Drivers restart, and no application mends anything that it is not told about. */
#include <inttypes.h>

#include "tests/sim/random/run.h"

#define REQUESTS "aeron:udp?endpoint=10.0.0.1:9000"
#define RESPONSES "aeron:udp?control-mode=response|control=10.0.0.1:9001"
#define FEED "aeron:udp?endpoint=239.1.1.1:9002"
#define REQUEST_STREAM 1
#define RESPONSE_STREAM 2
#define FEED_STREAM 3
#define NODES 3
#define REQUESTERS 3
#define RECOVERY_NS (45 * RJ_SECOND)

struct requester {
    struct sim_reader *responses; /* NULL while it is away */
    struct sim_writer *requests;
};

struct gateway {
    struct sim_world *world;
    struct sim_reader *requests;
    struct requester requesters[REQUESTERS];
    int feed_style;
    int next_session_id;
    struct sim_writer *feed;
    struct sim_reader *listener;
};

static struct sim_reader *listen_on(struct sim_node *node, const char *channel, int32_t stream_id)
{
    struct sim_app *app = sim_app_try(node, true);
    SIM_REQUIRE(node->world, app != NULL, "cannot attach to %s", node->name);
    struct sim_reader *reader = sim_reader_begin(app, channel, stream_id);
    reader->may_be_cut = true;
    SIM_AWAIT(node->world, RECOVERY_NS, reader->subscription != NULL);
    return reader;
}

static void come_or_go(struct gateway *gateway, struct requester *requester)
{
    struct sim_world *world = gateway->world;
    if (requester->responses != NULL) {
        sim_app_quit(requester->responses->app);
        requester->responses = NULL;
        return;
    }
    struct sim_reader *reader =
        listen_on(world->nodes[sim_between(world, 1, NODES - 1)], RESPONSES, RESPONSE_STREAM);
    struct sim_writer *writer =
        sim_writer_begin(reader->app,
                         sim_text(world, REQUESTS "|response-correlation-id=%" PRId64,
                                  rj_subscription_registration_id(reader->subscription)),
                         REQUEST_STREAM, true);
    writer->reply_to = reader;
    SIM_AWAIT(world, RECOVERY_NS, writer->publication != NULL);
    *requester = (struct requester){reader, writer};
}

static bool is_gone(const struct sim_writer *writer)
{
    return writer->has_ended || (writer->request == NULL && writer->publication == NULL);
}

static void cast(struct gateway *gateway)
{
    static const char *const positions[] = {"", "|init-term-id=5|term-id=6|term-offset=4096"};
    const char *session = sim_text(gateway->world, "|session-id=%d", gateway->next_session_id++);
    gateway->feed =
        sim_writer_begin(gateway->requests->app,
                         sim_text(gateway->world, FEED "%s%s", positions[gateway->feed_style % 2],
                                  gateway->feed_style < 2 ? session : ""),
                         FEED_STREAM, true);
}

static void serve(struct gateway *gateway)
{
    struct sim_app *app = gateway->requests->app;
    RJ_LIST_EACH (view, &gateway->requests->views, struct sim_view, link) {
        if (view->image != NULL && (view->response == NULL || is_gone(view->response))) {
            view->response = sim_writer_begin(
                app,
                sim_text(gateway->world, RESPONSES "|response-correlation-id=%" PRId64,
                         rj_image_id(view->image)),
                RESPONSE_STREAM, true);
            view->response->meant_for = view->ledger->reply_to;
        }
    }
    if (is_gone(gateway->feed)) {
        cast(gateway);
    }
    RJ_LIST_EACH (writer, &app->writers, struct sim_writer, link) {
        if (is_gone(writer)) {
            sim_writer_close(writer);
        }
    }
}

static void run_for(struct gateway *gateway, int64_t duration_ns)
{
    serve(gateway);
    RJ_LIST_EACH (app, &gateway->world->apps, struct sim_app, link) {
        RJ_LIST_EACH (writer, &app->writers, struct sim_writer, link) {
            writer->longest = 200;
            writer->unsent = 3;
        }
    }
    sim_run(gateway->world, duration_ns);
}

static bool is_served(const struct gateway *gateway, const struct requester *requester)
{
    const struct sim_view *view = sim_view_of(gateway->requests, requester->requests);
    return view != NULL && sim_has_caught_up(gateway->requests, requester->requests) &&
           view->response != NULL && sim_has_caught_up(requester->responses, view->response);
}

/* Whatever is offered once all is calm must arrive. Returns what does not, or NULL. */
static const char *what_lags(const struct gateway *gateway)
{
    for (int index = 0; index < REQUESTERS; index++) {
        const struct requester *requester = &gateway->requesters[index];
        if (requester->responses != NULL && !is_served(gateway, requester)) {
            return "a requester";
        }
    }
    return sim_has_caught_up(gateway->listener, gateway->feed) ? NULL : "the feed";
}

void run_gateway(struct sim_world *world)
{
    struct gateway *gateway = sim_allocate(world, sizeof(*gateway), NULL);
    gateway->world = world;
    world->longest_step_ns = 20 * RJ_MILLISECOND;
    for (int count = 0; count < NODES; count++) {
        sim_node(world, (struct sim_node_plan){.counters = 1024});
    }
    gateway->requests = listen_on(world->nodes[0], REQUESTS, REQUEST_STREAM);
    gateway->listener = listen_on(world->nodes[1], FEED, FEED_STREAM);
    gateway->feed_style = (int)sim_between(world, 0, 3);
    cast(gateway);
    for (int64_t turns = sim_between(world, 10, 30); turns > 0; turns--) {
        if (sim_chance(world, 0.2)) {
            struct sim_node *node =
                world->nodes[sim_chance(world, 0.5) ? 0 : sim_between(world, 1, NODES - 1)];
            sim_node_stop(node, sim_chance(world, 0.7));
            sim_run(world, sim_scaled(world, RJ_MILLISECOND, RJ_SECOND));
            sim_node_start(node);
        } else if (sim_chance(world, 0.6)) {
            come_or_go(gateway, &gateway->requesters[sim_between(world, 0, REQUESTERS - 1)]);
        }
        run_for(gateway, sim_scaled(world, 10 * RJ_MILLISECOND, 2 * RJ_SECOND));
    }
    int64_t deadline_ns = world->now.ns + RECOVERY_NS;
    const char *laggard;
    do {
        run_for(gateway, 300 * RJ_MILLISECOND);
        laggard = what_lags(gateway);
        SIM_REQUIRE(world, laggard == NULL || world->now.ns < deadline_ns, "%s never recovers",
                    laggard);
    } while (laggard != NULL);
    sim_wind_up(world, RECOVERY_NS);
}
