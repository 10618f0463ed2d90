/* What measures.dat says of each leg of a subscription, and of each receiver of a publication. */
#include "tests/sim/scenario.h"

#define MANUAL "aeron:udp?control-mode=manual"
#define PATH_A "10.0.0.1:9001"
#define PATH_B "10.0.0.1:9002"
#define FRAME SIM_HAND_MADE_FRAME

/* The only row with this address; or with NULL, a zeroed one whose `stream` counts the rows. */
static struct rj_measure find(const struct sim_node *node, bool is_leg, const char *address)
{
    const struct rj_measures *measures = node->core.measures;
    const struct rj_measure_row *rows;
    int32_t extent = rj_measures_rows(measures, INT64_MAX,
                                      is_leg ? &measures->legs : &measures->destinations, &rows);
    struct rj_measure found = {0};
    for (int32_t index = 0; index < extent; index++) {
        struct rj_measure row;
        if (!rj_measure_read(&rows[index], &row)) {
            continue;
        }
        if (address == NULL) {
            found.stream++;
            continue;
        }
        struct rj_shared_address wanted = rj_address_share(sim_address(address));
        if (memcmp(&row.address, &wanted, sizeof(wanted)) == 0) {
            assert_int_equal(found.channel_id, 0);
            found = row;
        }
    }
    return found;
}

struct feed {
    struct sim_reader *reader;
    struct sim_node *node;
    struct sim_peer *a;
    struct sim_peer *b;
    struct sim_ledger *stream;
    int64_t sent;
};

static struct rj_measure leg(const struct feed *feed, const char *address)
{
    return find(feed->node, true, address);
}

/* A has set the stream up, and B has said nothing yet. */
static struct feed make_feed(void)
{
    struct sim_reader *reader = subscribe(sim_app(NODE(.resumes = true)), MANUAL);
    receive_at(reader, "aeron:udp?endpoint=" PATH_A);
    receive_at(reader, "aeron:udp?endpoint=" PATH_B);
    pass(MS);
    struct feed feed = {reader, reader->app->node, sim_peer(world, "10.0.0.100:7000")};
    feed.b = sim_peer(world, "10.0.0.101:7000");
    feed.stream = sim_ledger(world, STREAM, 1234, -5);
    sim_peer_set_up(feed.a, PATH_A, feed.stream);
    WITHIN(10 * MS, reader->images_begun == 1);
    return feed;
}

/* Each that is named beats every 101 ms, as a quiet sender does. */
static void beat(const struct feed *feed, const char *which, int times)
{
    for (; times > 0; times--) {
        if (strchr(which, 'a') != NULL) {
            sim_peer_beat(feed->a, PATH_A, feed->stream, feed->sent, 0);
        }
        pass(50 * MS);
        if (strchr(which, 'b') != NULL) {
            sim_peer_beat(feed->b, PATH_B, feed->stream, feed->sent, 0);
        }
        pass(51 * MS);
    }
}

SCENARIO(each_leg_has_its_bytes_its_share_its_gaps_and_its_lag)
{
    struct feed feed = make_feed();
    beat(&feed, "ab", 2);
    sim_path(world, "10.0.0.101", "10.0.0.1")->weather.delay_ns = 305 * US;
    for (; feed.sent < 100; feed.sent++) {
        if (feed.sent % 25 != 10) {
            sim_peer_publish(feed.a, PATH_A, feed.stream, feed.sent, 1);
        }
        sim_peer_publish(feed.b, PATH_B, feed.stream, feed.sent, 1);
        pass(5 * MS);
    }
    beat(&feed, "ab", 2);
    struct rj_leg_figures a = leg(&feed, PATH_A).leg;
    struct rj_leg_figures b = leg(&feed, PATH_B).leg;
    assert_true(a.bytes == 96 * FRAME && a.first_bytes == 96 * FRAME);
    assert_true(b.bytes == 100 * FRAME && b.first_bytes == 4 * FRAME);
    assert_true(a.gaps == 4 && a.gap_bytes == 4 * FRAME && b.gaps == 0);
    assert_true(a.lag_bytes == 0 && b.lag_bytes == 0 && a.id != b.id);
    assert_int_equal(a.lag_ns, 0);
    assert_in_range(b.lag_ns, 280 * US, 320 * US);
    assert_int_equal(b.source.bytes[3], 101);
    assert_in_range(rj_epoch_ms(world->now) - leg(&feed, PATH_B).heard_epoch_ms, 0, 200);
}

SCENARIO(a_successor_measures_every_leg_of_an_image_that_it_inherits)
{
    struct feed feed = make_feed();
    beat(&feed, "ab", 2);
    sim_node_interrupt(feed.node);
    assert_true(sim_node_resume(feed.node, &(struct rj_fault){0}));
    beat(&feed, "ab", 7);
    assert_int_equal(leg(&feed, NULL).stream, 2);
    assert_true(leg(&feed, PATH_A).stream != 0 && leg(&feed, PATH_B).stream != 0);
    assert_int_equal(leg(&feed, PATH_A).leg_state, RJ_LEG_FLOWING);
    beat(&feed, "b", 6);
    assert_int_equal(leg(&feed, PATH_A).leg_state, RJ_LEG_SILENT);
}

SCENARIO(a_leg_that_fills_a_gap_is_first_once_and_the_repair_is_timed)
{
    struct feed feed = make_feed();
    beat(&feed, "ab", 1);
    sim_peer_publish(feed.a, PATH_A, feed.stream, 0, 1);
    sim_peer_publish(feed.a, PATH_A, feed.stream, 3, 2);
    pass(3 * MS);
    sim_peer_publish(feed.b, PATH_B, feed.stream, 2, 3);
    sim_peer_publish(feed.b, PATH_B, feed.stream, 0, 3);
    feed.sent = 5;
    beat(&feed, "ab", 2);
    assert_int_equal(leg(&feed, PATH_A).leg.first_bytes, 3 * FRAME);
    assert_int_equal(leg(&feed, PATH_B).leg.first_bytes, 2 * FRAME);
    const struct rj_time_histogram *repairs = &feed.node->core.measures->repairs;
    assert_int_equal(repairs->counts[21], 1); /* from 2.1 to 4.2 ms */
    assert_in_range(repairs->sum_ns, 2900 * US, 3200 * US);
}

SCENARIO(a_leg_is_silent_within_a_second_and_only_while_another_flows)
{
    struct feed feed = make_feed();
    for (int second = 0; second < 30; second++) {
        beat(&feed, "ab", 10);
        assert_int_equal(leg(&feed, PATH_A).leg_state | leg(&feed, PATH_B).leg_state,
                         RJ_LEG_FLOWING);
    }
    beat(&feed, "", 20);
    beat(&feed, "b", 1);
    assert_int_equal(leg(&feed, PATH_A).leg_state, RJ_LEG_FLOWING);
    beat(&feed, "ab", 2);
    beat(&feed, "b", 6);
    assert_int_equal(leg(&feed, PATH_A).leg_state, RJ_LEG_SILENT);
    assert_int_equal(leg(&feed, PATH_B).leg_state, RJ_LEG_FLOWING);
    beat(&feed, "b", 300);
    assert_int_equal(leg(&feed, PATH_A).leg_state, RJ_LEG_SILENT);
    beat(&feed, "ab", 2);
    assert_int_equal(leg(&feed, PATH_A).leg_state, RJ_LEG_FLOWING);
}

SCENARIO(a_leg_that_has_never_delivered_is_silent_too)
{
    struct feed feed = make_feed();
    beat(&feed, "a", 7);
    struct rj_measure b = leg(&feed, PATH_B);
    assert_true(b.leg_state == RJ_LEG_SILENT && b.stream == 0 && b.heard_epoch_ms == 0);
    assert_int_equal(b.channel_id, leg(&feed, PATH_A).channel_id);
    beat(&feed, "ab", 2);
    b = leg(&feed, PATH_B);
    assert_true(b.leg_state == RJ_LEG_FLOWING && b.stream == leg(&feed, PATH_A).stream);
    stop_receiving_at(feed.reader, "aeron:udp?endpoint=" PATH_B);
    beat(&feed, "a", 2);
    assert_int_equal(leg(&feed, NULL).stream, 1);
}

SCENARIO(destinations_with_sessions_of_their_own_accuse_no_other)
{
    struct feed feed = make_feed();
    struct sim_ledger *other = sim_ledger(world, STREAM, 4321, 9);
    sim_peer_set_up(feed.b, PATH_B, other);
    for (int times = 0; times < 20; times++) {
        sim_peer_beat(feed.b, PATH_B, other, 0, 0);
        beat(&feed, "a", 1);
    }
    assert_int_equal(leg(&feed, NULL).stream, 2);
    assert_int_equal(leg(&feed, PATH_A).leg_state | leg(&feed, PATH_B).leg_state, RJ_LEG_FLOWING);
}

SCENARIO(a_leg_whose_publisher_hangs_is_stalled_and_one_that_ends_early_is_silent)
{
    struct feed feed = make_feed();
    beat(&feed, "ab", 2);
    for (; feed.sent < 7; feed.sent++) {
        sim_peer_publish(feed.a, PATH_A, feed.stream, feed.sent, 1);
        sim_peer_beat(feed.b, PATH_B, feed.stream, 0, 0);
        pass(100 * MS);
    }
    struct rj_measure b = leg(&feed, PATH_B);
    assert_int_equal(b.leg_state, RJ_LEG_STALLED);
    assert_in_range(b.leg.lag_bytes, 6 * FRAME, 7 * FRAME);
    assert_in_range(b.leg.lag_ns, 500 * MS, 700 * MS);
    for (int times = 0; times < 7; times++) {
        sim_peer_beat(feed.b, PATH_B, feed.stream, 0, RJ_HEARTBEAT_FLAG_END);
        beat(&feed, "a", 1);
    }
    assert_int_equal(leg(&feed, PATH_B).leg_state, RJ_LEG_SILENT);
}

SCENARIO(plain_unicast_has_no_rows)
{
    struct pair pair = unicast_pair("", "");
    deliver(pair.writer, pair.reader, 100);
    pass(SECONDS);
    assert_int_equal(pair.sink->core.measures->legs.extent, 0);
    assert_int_equal(pair.source->core.measures->destinations.extent, 0);
}

/* The second receiver loses packets, and then is cut off. */
static void check_lossy_link(struct sim_writer *writer, struct sim_reader *sound,
                             struct sim_reader *lossy)
{
    struct sim_node *node = writer->app->node;
    connect_to(sound, writer);
    connect_to(lossy, writer);
    sim_path(world, "10.0.0.1", "10.0.0.3")->weather.loss = 0.1;
    deliver(writer, lossy, 300);
    pass(SECONDS);
    struct rj_destination_figures good = find(node, false, "10.0.0.2:9000").destination;
    struct rj_destination_figures bad = find(node, false, "10.0.0.3:9000").destination;
    assert_true(good.position > 0 && good.naks == 0 && good.repairs == 0 && good.lag_bytes == 0);
    assert_int_equal(bad.naks, sim_system_counter(node, RJ_SYSTEM_NAKS_RECEIVED));
    assert_int_equal(bad.repairs, sim_system_counter(node, RJ_SYSTEM_RETRANSMITS_SENT));
    assert_int_equal(bad.repair_bytes, sim_system_counter(node, RJ_SYSTEM_RETRANSMITTED_BYTES));
    assert_true(bad.repairs > 0);

    lossy->paused_until_ns = world->now.ns + 2 * SECONDS;
    writer->shortest = writer->longest = 96;
    deliver(writer, sound, 10);
    pass(SECONDS);
    assert_true(find(node, false, "10.0.0.3:9000").destination.lag_bytes >= 10 * FRAME);
    assert_int_equal(find(node, false, "10.0.0.2:9000").destination.lag_bytes, 0);
    deliver(writer, lossy, 0);
    lossy->may_be_cut = true;
    cut("10.0.0.1", "10.0.0.3", 7 * SECONDS);
    pass(6 * SECONDS);
}

SCENARIO(a_multicast_sender_names_the_lossy_receiver)
{
    const char *channel = "aeron:udp?endpoint=239.1.1.1:9000|fc=min";
    struct sim_writer *writer = publish(machine(), channel);
    struct sim_reader *sound = subscribe(machine(), channel);
    check_lossy_link(writer, sound, subscribe(machine(), channel));
    assert_int_equal(find(writer->app->node, false, NULL).stream, 1);
}

SCENARIO(an_mdc_sender_names_the_lossy_destination_and_the_dead_one)
{
    struct sim_writer *writer = publish(machine(), MANUAL "|fc=min");
    struct sim_node *node = writer->app->node;
    struct sim_reader *sound = subscribe(machine(), "aeron:udp?endpoint=10.0.0.2:9000");
    struct sim_reader *lossy = subscribe(machine(), "aeron:udp?endpoint=10.0.0.3:9000");
    send_to(writer, "aeron:udp?endpoint=10.0.0.2:9000");
    send_to(writer, "aeron:udp?endpoint=10.0.0.3:9000");
    send_to(writer, "aeron:udp?endpoint=10.0.0.2:9999");
    check_lossy_link(writer, sound, lossy);
    struct rj_measure dead = find(node, false, "10.0.0.2:9999");
    assert_true(dead.channel_id != 0 && dead.stream == 0 && dead.heard_epoch_ms == 0);
    assert_true(find(node, false, "10.0.0.3:9000").destination.naks > 0);
    stop_sending_to(writer, "aeron:udp?endpoint=10.0.0.2:9999");
    stop_sending_to(writer, "aeron:udp?endpoint=10.0.0.3:9000");
    pass(MS);
    assert_int_equal(find(node, false, NULL).stream, 1);
}

SCENARIO(strangers_fill_only_the_rows_that_there_are_and_not_for_long)
{
    struct sim_writer *writer = publish(machine(), MANUAL "|control=10.0.0.1:9000");
    struct sim_node *node = writer->app->node;
    struct sim_peer *peer = sim_peer(world, "10.0.0.100:7000");
    const struct rj_measure_table *table = &node->core.measures->destinations;
    for (int count = 0; count < table->capacity + 20; count++) {
        peer->address.port++;
        sim_peer_nak(peer, "10.0.0.1:9000", writer->ledger, 0, FRAME);
        pass(MS);
    }
    assert_int_equal(find(node, false, NULL).stream, table->capacity);
    assert_int_equal(table->refusals, 20);
    pass(6 * SECONDS);
    assert_int_equal(find(node, false, NULL).stream, 0);
}
