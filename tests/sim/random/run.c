#include "tests/sim/random/run.h"

/* Long enough for the slowest chain of timeouts: a client's, an unblocking, then an image's. */
#define RECOVERY_NS (45 * RJ_SECOND)
/* Once a feed has caught up, and no image is left that only seems well. */
#define RECEIVER_TIMEOUT_NS (5 * RJ_SECOND)
#define DELIVERY_NS RJ_SECOND
#define MOST_LEFT_TO_OFFER 60

static void live_dangerously(struct run *run)
{
    struct sim_world *world = run->world;
    change_the_weather(run);
    for (int64_t turns = run->is_brief ? sim_between(world, 2, 5) : sim_scaled(world, 8, 80);
         turns > 0; turns--) {
        fill_roles(run);
        int64_t gap_ns = sim_scaled(world, 2 * RJ_MICROSECOND, 200 * RJ_MILLISECOND);
        if (run->climate != CALM && sim_chance(world, 0.35)) {
            int64_t duration_ns = cause_a_fault(run);
            gap_ns = sim_chance(world, 0.3) ? duration_ns : gap_ns;
        } else {
            do_some_work(run);
        }
        fill_roles(run);
        if (run->has_outages && (turns == 1 || sim_chance(world, run->is_brief ? 0.5 : 0.2))) {
            cause_an_outage(run);
        }
        sim_run(world, gap_ns);
    }
}

static void wake_roles(struct feed *feed)
{
    for (int index = 0; index < feed->source_count; index++) {
        struct role *role = &feed->sources[index];
        role->is_resting = false;
        role->destinations.withdrawn = -1;
        if (role->writer != NULL) {
            role->writer->unsent = rj_min(role->writer->unsent, MOST_LEFT_TO_OFFER) + 1;
            role->writer->pause_ns = 0;
        }
    }
    for (int index = 0; index < feed->sink_count; index++) {
        struct role *role = &feed->sinks[index];
        role->is_resting = false;
        role->destinations.withdrawn = -1;
        if (role->reader != NULL) {
            role->reader->paused_until_ns = 0;
        }
    }
}

/* Fails the run if `is_due` and the feed has not. */
static bool has_caught_up(const struct run *run, const struct feed *feed, bool is_due)
{
    for (int pair = 0; pair < feed->source_count * feed->sink_count; pair++) {
        const struct role *source = &feed->sources[pair / feed->sink_count];
        const struct role *sink = &feed->sinks[pair % feed->sink_count];
        const struct sim_writer *writer = source->writer;
        if (writer == NULL || sink->reader == NULL || !sim_has_caught_up(sink->reader, writer)) {
            SIM_REQUIRE(run->world, !is_due,
                        "stream %d does not catch up (%s; session %d) from %s on %s to %s on %s",
                        feed->stream_id, writer != NULL ? rj_offer_name(writer->last_result) : "",
                        writer != NULL && writer->ledger != NULL ? writer->ledger->session_id : 0,
                        source->channel, source->machine->node->name, sink->channel,
                        sink->machine->node->name);
            return false;
        }
    }
    return true;
}

/* Each writer offers at least one more message, and each reader must then have had all. */
static void catch_up(struct run *run, int64_t within_ns)
{
    struct sim_world *world = run->world;
    int64_t start_ns = world->now.ns;
    for (int index = 0; index < run->feed_count; index++) {
        wake_roles(&run->feeds[index]);
    }
    for (int done = 0; done < run->feed_count;) {
        int64_t waited_ns = world->now.ns - start_ns;
        fill_roles(run);
        sim_run(world, rj_min(RJ_MILLISECOND + waited_ns / 2, 200 * RJ_MILLISECOND));
        for (done = 0; done < run->feed_count &&
                       has_caught_up(run, &run->feeds[done], waited_ns > within_ns);) {
            done++;
        }
    }
}

/* A sender that follows its slowest receiver may still be waiting for one whose farewell was lost.
 */
static int64_t delivery_ns(const struct run *run)
{
    for (int index = 0; run->climate == ROUGH && index < run->feed_count; index++) {
        const char *channel = run->feeds[index].sources[0].channel;
        if (strstr(channel, "fc=min") != NULL || strstr(channel, "fc=tagged") != NULL) {
            return DELIVERY_NS + RECEIVER_TIMEOUT_NS;
        }
    }
    return DELIVERY_NS;
}

static void check_counters(const struct run *run, const struct sim_node *node)
{
    /* Corruption never gets past a checksum, so whatever is invalid was sent so. */
    SIM_REQUIRE(run->world, sim_system_counter(node, RJ_SYSTEM_INVALID_PACKETS) == 0,
                "%s was sent invalid frames", node->name);
    SIM_REQUIRE(run->world,
                run->climate != CALM || sim_port_counter(node, RJ_PORT_BAD_CHECKSUMS) +
                                                sim_port_counter(node, RJ_PORT_MALFORMED_PACKETS) ==
                                            0,
                "%s was sent malformed packets", node->name);
}

/* The writers go first, and the readers see their images end. */
static void close_feeds(struct run *run)
{
    for (struct feed *feed = run->feeds; feed < run->feeds + run->feed_count; feed++) {
        for (int index = 0; index < feed->source_count; index++) {
            sim_writer_close(feed->sources[index].writer);
        }
    }
    RJ_LIST_EACH (app, &run->world->apps, struct sim_app, link) {
        RJ_LIST_EACH (reader, &app->readers, struct sim_reader, link) {
            SIM_AWAIT(run->world, RECOVERY_NS, reader->images_ended == reader->images_begun);
        }
        SIM_AWAIT(run->world, RECOVERY_NS, rj_client_pending(app->client, NULL, NULL) == 0);
    }
}

void run_world(struct sim_world *world)
{
    static const enum climate climates[] = {CALM,   ROUGH,  ROUGH,  ROUGH,
                                            SAVAGE, SAVAGE, SAVAGE, SAVAGE};
    static const double skip_chances[] = {0, 0.1, 0.5};
    struct run *run = sim_allocate(world, sizeof(*run), NULL);
    run->world = world;
    run->climate = SIM_PICK(world, climates);
    run->has_outages = world->seed >= FIRST_OUTAGE_SEED;
    run->is_brief = run->has_outages && world->seed % 16 != 0;
    run->climate = run->has_outages && run->climate == CALM ? ROUGH : run->climate;
    world->skip_chance = SIM_PICK(world, skip_chances);
    world->longest_step_ns =
        sim_between(world, (run->is_brief ? 40 : 10) * RJ_MILLISECOND, 50 * RJ_MILLISECOND);
    world->step_growth = sim_between(world, run->is_brief ? 25 : 6, 30);
    SIM_TRACE(world, "climate %d", run->climate);
    build_topology(run);
    live_dangerously(run);
    end_all_faults(run);
    catch_up(run, RECOVERY_NS);
    catch_up(run, run->climate == SAVAGE || run->has_rejected ? RECOVERY_NS : delivery_ns(run));
    RJ_LIST_EACH (app, &world->apps, struct sim_app, link) {
        SIM_REQUIRE(world, run->climate == SAVAGE || app->notices[RJ_NOTICE_DISCONNECTED] == 0,
                    "a client of %s lost its driver", app->node->name);
    }
    if (sim_chance(world, 0.6)) {
        close_feeds(run);
    }
    for (int index = 0; index < run->machine_count; index++) {
        check_counters(run, run->machines[index].node);
        if (run->machines[index].stock != NULL) {
            sim_stock_quit(run->machines[index].stock);
        }
    }
    sim_wind_up(world, RECOVERY_NS);
}
