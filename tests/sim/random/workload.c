#include "tests/sim/random/run.h"

#include <inttypes.h>

#define UNUSED_STREAM 100
#define FLOOD 300

struct search {
    const char *channel;
    bool is_present;
};

static void look_at_destination(void *context, const struct rj_destination *destination)
{
    struct search *search = context;
    search->is_present |= strcmp(destination->channel, search->channel) == 0 &&
                          destination->state != RJ_DESTINATION_REMOVING;
}

static void match_destinations(const struct role *role)
{
    struct rj_publication *publication = role->writer != NULL ? role->writer->publication : NULL;
    struct rj_subscription *subscription = role->reader != NULL ? role->reader->subscription : NULL;
    for (int index = 0; index < role->destinations.count; index++) {
        struct search search = {role->destinations.channels[index], false};
        bool is_wanted = index != role->destinations.withdrawn;
        if (publication != NULL) {
            rj_publication_destinations(publication, look_at_destination, &search);
            if (search.is_present != is_wanted) {
                rj_request_detach((is_wanted ? rj_publication_add_destination_async
                                             : rj_publication_remove_destination_async)(
                    publication, search.channel, NULL));
            }
        } else if (subscription != NULL) {
            rj_subscription_destinations(subscription, look_at_destination, &search);
            if (search.is_present != is_wanted) {
                rj_request_detach((is_wanted ? rj_subscription_add_destination_async
                                             : rj_subscription_remove_destination_async)(
                    subscription, search.channel, NULL));
            }
        }
    }
}

/* NULL while the role's driver is away. */
static struct sim_app *app_for(struct run *run, const struct role *role)
{
    struct sim_app **app = &role->machine->apps[role->app_index];
    if (*app == NULL || (*app)->client == NULL) {
        *app = sim_app_try(role->machine->node, sim_chance(run->world, 0.5));
    }
    return *app;
}

static void check_refusal(const struct run *run, const struct sim_app *app, bool is_excused)
{
    SIM_REQUIRE(run->world, run->climate == SAVAGE || is_excused || app->client == NULL,
                "an add is refused: %s", app->last_error.message);
}

/* The role's response-correlation-id, or -1 while there is nothing for it to name. */
static int64_t id_to_name(const struct role *role)
{
    const struct sim_reader *reader = role->named_sink->reader;
    if (reader == NULL || reader->subscription == NULL) {
        return -1;
    }
    if (role->named_source == NULL) {
        return rj_subscription_registration_id(reader->subscription);
    }
    const struct sim_writer *writer = role->named_source->writer;
    const struct sim_view *view = writer != NULL ? sim_view_of(reader, writer) : NULL;
    return view != NULL ? rj_image_id(view->image) : -1;
}

/* NULL while it cannot be written yet. A writer whose channel is out of date is closed. */
static const char *channel_for(struct run *run, struct role *role)
{
    if (role->named_sink == NULL) {
        return role->channel;
    }
    int64_t id = id_to_name(role);
    if (role->writer != NULL && id != role->named_id) {
        sim_writer_close(role->writer);
        role->writer = NULL;
    }
    role->named_id = id;
    return id < 0 || role->writer != NULL
               ? NULL
               : sim_text(run->world, "%s|response-correlation-id=%" PRId64, role->channel, id);
}

/* A client that has reconnected may have an id for the request's image that only it can use. */
static void move_to_images_client(struct role *role)
{
    bool names_image = role->named_sink != NULL && role->named_source != NULL;
    const struct sim_reader *reader = names_image ? role->named_sink->reader : NULL;
    if (reader != NULL && reader->app->notices[RJ_NOTICE_RECONNECTED] > 0) {
        role->app_index = role->named_sink->app_index;
    }
}

static void fill_source(struct run *run, const struct feed *feed, struct role *role)
{
    struct sim_world *world = run->world;
    struct sim_writer *writer = role->writer;
    if (writer != NULL &&
        (writer->has_ended || (writer->request == NULL && writer->publication == NULL))) {
        check_refusal(run, writer->app, role->named_sink != NULL);
        if (!writer->has_ended) {
            move_to_images_client(role);
        }
        sim_writer_close(writer);
        role->writer = NULL;
    }
    const char *channel = channel_for(run, role);
    bool is_wanted = channel != NULL && role->writer == NULL && !role->is_resting;
    struct sim_app *app = is_wanted ? app_for(run, role) : NULL;
    if (app != NULL) {
        writer = sim_writer_begin(app, channel, feed->stream_id, role->is_exclusive);
        writer->longest = (int32_t)sim_scaled(world, 64, SIM_LONGEST_MESSAGE / 2);
        writer->shortest = sim_chance(world, 0.5) ? 0 : writer->longest / 2;
        writer->pause_ns = sim_chance(world, 0.5) ? 0 : sim_scaled(world, 10000, 50000000);
        writer->unsent = sim_scaled(world, 10, run->is_brief ? 60 : 300);
        role->writer = writer;
        /* A client that has reconnected refuses another's id that its lost driver could have given
         * out. A subscription that is added now has a later one. */
        if (writer->request == NULL && role->named_sink != NULL) {
            sim_reader_close(role->named_sink->reader);
            role->named_sink->reader = NULL;
        }
    }
}

static void fill_sink(struct run *run, const struct feed *feed, struct role *role)
{
    struct sim_reader *reader = role->reader;
    if (reader != NULL && reader->request == NULL && reader->subscription == NULL) {
        check_refusal(run, reader->app, false);
        sim_reader_close(reader);
        role->reader = NULL;
    }
    struct sim_app *app = role->reader == NULL && !role->is_resting ? app_for(run, role) : NULL;
    if (app != NULL) {
        role->reader = sim_reader_begin(app, role->channel, feed->stream_id);
        role->reader->poll_limit = (int)sim_scaled(run->world, 1, 64);
        role->reader->may_skip = role->is_unreliable;
        role->reader->may_repeat = role->is_untethered;
    }
    if (role->reader != NULL) {
        role->reader->may_be_cut =
            run->climate == SAVAGE || feed->may_be_cut || role->is_untethered;
    }
}

/* One that has lost its driver for good is of no more use. */
static void review_apps(struct run *run, struct machine *machine)
{
    for (int index = 0; index < APPS_PER_MACHINE; index++) {
        struct sim_app *app = machine->apps[index];
        if (app == NULL) {
            continue;
        }
        bool is_disconnected = app->notices[RJ_NOTICE_DISCONNECTED] > 0;
        bool has_had_error = app->notices[RJ_NOTICE_ERROR] > 0 && !run->has_rejected;
        SIM_REQUIRE(run->world, run->climate == SAVAGE || !(is_disconnected || has_had_error),
                    "an application is told: %s", app->last_error.message);
        if (is_disconnected && !app->reconnects) {
            sim_app_quit(app);
        }
    }
}

void fill_roles(struct run *run)
{
    for (int index = 0; index < run->machine_count; index++) {
        review_apps(run, &run->machines[index]);
    }
    for (struct feed *feed = run->feeds; feed < run->feeds + run->feed_count; feed++) {
        for (int index = 0; index < feed->source_count; index++) {
            fill_source(run, feed, &feed->sources[index]);
            match_destinations(&feed->sources[index]);
        }
        for (int index = 0; index < feed->sink_count; index++) {
            fill_sink(run, feed, &feed->sinks[index]);
            match_destinations(&feed->sinks[index]);
        }
    }
}

/* What a piece of work is done to. */
struct target {
    struct feed *feed;
    struct role *source;
    struct role *sink;
};

static void offer_more(struct run *run, struct target target)
{
    if (target.source->writer != NULL) {
        target.source->writer->unsent += sim_scaled(run->world, 1, 300);
    }
}

static void close_or_open_source(struct run *run, struct target target)
{
    struct role *role = target.source;
    if (role->writer != NULL) {
        (sim_chance(run->world, 0.2) ? sim_writer_revoke : sim_writer_close)(role->writer);
    }
    role->is_resting = role->writer != NULL && sim_chance(run->world, 0.3);
    role->writer = NULL;
}

static void close_or_open_sink(struct run *run, struct target target)
{
    struct role *role = target.sink;
    if (role->reader != NULL) {
        sim_reader_close(role->reader);
    }
    role->is_resting = role->reader != NULL && sim_chance(run->world, 0.3);
    role->reader = NULL;
}

static void pause_sink(struct run *run, struct target target)
{
    if (target.sink->reader != NULL) {
        int64_t longest_ns = run->climate == SAVAGE ? 20 * RJ_SECOND : 300 * RJ_MILLISECOND;
        target.sink->reader->paused_until_ns =
            run->world->now.ns + sim_scaled(run->world, RJ_MILLISECOND, longest_ns);
    }
}

static void move_destination(struct run *run, struct target target)
{
    struct role *role = target.sink->destinations.count > 0 ? target.sink : target.source;
    struct destinations *destinations = &role->destinations;
    if (destinations->count > 0) {
        destinations->withdrawn =
            destinations->withdrawn >= 0 ? -1 : pick_below(run, destinations->count);
        target.feed->may_be_cut |= role == target.source;
    }
}

static void reject_image(struct run *run, struct target target)
{
    const struct sim_reader *reader = target.sink->reader;
    if (reader != NULL && reader->latest != NULL && reader->latest->image != NULL &&
        sim_chance(run->world, 0.3)) {
        rj_request_release(rj_image_reject_async(reader->latest->image, "not today", NULL));
        target.feed->may_be_cut = true;
        run->has_rejected = true;
    }
}

/* Adds that are abandoned at once, which the client must undo. Some are refused. */
static void burst_commands(struct run *run, struct target target)
{
    static const char *const channels[] = {"aeron:ipc", "aeron:udp?endpoint=10.0.0.1:0",
                                           "aeron:udp?endpoint=nowhere:1", "aeron:udp?ttl"};
    (void)target;
    struct sim_app *app = pick_app(run);
    for (int64_t count = sim_scaled(run->world, 1, 40); app != NULL && count > 0; count--) {
        struct rj_request *requests[] = {
            rj_client_next_session_id_async(app->client, UNUSED_STREAM, NULL),
            rj_client_add_counter_async(app->client, 1001, "", 0, "a counter", NULL),
            count > 4 ? NULL
                      : rj_client_add_subscription_async(app->client, channels[count - 1],
                                                         UNUSED_STREAM, NULL),
        };
        for (size_t index = 0; index < RJ_COUNT_OF(requests); index++) {
            rj_request_release(requests[index]);
        }
    }
}

/* So much at once that the ring fills, and the client has to queue. */
static void flood_commands(struct run *run, struct target target)
{
    struct sim_app *app = target.source->writer != NULL ? target.source->writer->app : NULL;
    if (app != NULL && app->client != NULL && sim_chance(run->world, 0.2)) {
        for (int count = 0; count < FLOOD; count++) {
            rj_request_release(rj_client_next_session_id_async(app->client, UNUSED_STREAM, NULL));
        }
    }
}

static void quit_app(struct run *run, struct target target)
{
    (void)target;
    struct sim_app *app = pick_app(run);
    if (app != NULL) {
        sim_app_quit(app);
    }
}

void do_some_work(struct run *run)
{
    static void (*const kinds[])(struct run *, struct target) = {
        offer_more,         offer_more, offer_more,       offer_more,   close_or_open_source,
        close_or_open_sink, pause_sink, move_destination, reject_image, burst_commands,
        move_destination,   quit_app,   flood_commands};
    struct target target = {.feed = &run->feeds[pick_below(run, run->feed_count)]};
    target.source = &target.feed->sources[pick_below(run, target.feed->source_count)];
    target.sink = &target.feed->sinks[pick_below(run, target.feed->sink_count)];
    SIM_PICK(run->world, kinds)(run, target);
}
