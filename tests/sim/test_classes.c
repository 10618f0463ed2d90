/* Classes of traffic: priorities on a slow link, rate limits, marks and the operator's rules. */
#include "tests/sim/scenario.h"

#define MBIT INT64_C(1000000)
#define MIB (1024 * KIB)
#define FULL 1376 /* the longest message of one datagram */
#define FULL_PACKET (SIM_UDP_HEADERS + 1408)
#define ENDLESS INT64_MAX
#define PINGS 100
#define LINE_50 "ramjet.port.0.line.rate=50mbit\n"

struct plant {
    struct sim_app *source;
    struct sim_app *sink;
    int ports_used;
};

struct stream {
    struct sim_writer *writer;
    struct sim_reader *reader;
    struct sim_watch *data;
};

static struct plant plant_with(struct sim_node_plan plan)
{
    struct sim_app *source = sim_app(sim_node(world, plan));
    return (struct plant){source, machine()};
}
#define PLANT(...) plant_with((struct sim_node_plan){__VA_ARGS__})

/* The nth goes to port 9000 + n, with stream id STREAM + n. */
static struct stream add_stream(struct plant *plant, const char *options, int32_t length)
{
    int number = plant->ports_used++;
    const char *address = TEXT("10.0.0.2:%d", 9000 + number);
    const char *channel = TEXT("aeron:udp?endpoint=%s", address);
    struct stream stream = {.reader = subscribe_on(plant->sink, channel, STREAM + number)};
    stream.writer = publish_on(plant->source, TEXT("%s%s", channel, options), STREAM + number);
    stream.data = WATCH(.kind = SIM_DATA, .to = address);
    stream.writer->shortest = stream.writer->longest = length;
    connect_to(stream.reader, stream.writer);
    return stream;
}

/* As on polling cores, where time otherwise leaps while all are idle. */
static void poll_closely(void)
{
    world->longest_step_ns = 10 * US;
}

static void relax(const struct stream *one, const struct stream *other)
{
    one->writer->unsent = other->writer->unsent = 0;
    deliver(one->writer, one->reader, 0);
    deliver(other->writer, other->reader, 0);
    world->longest_step_ns = MS;
}

static int64_t longest_delay(const struct stream *stream, int pings)
{
    int64_t longest_ns = 0;
    for (int ping = 0; ping < pings; ping++) {
        pass(sim_between(world, 100 * US, MS));
        int64_t start_ns = world->now.ns;
        int64_t received = stream->reader->received;
        stream->writer->unsent = 1;
        WITHIN(SECONDS, stream->reader->received > received);
        longest_ns = rj_max(longest_ns, world->now.ns - start_ns);
    }
    return longest_ns;
}

struct contest {
    int64_t added_ns;     /* to the longest delay of the orders, by the replay */
    int64_t bulk_percent; /* of the link, which the replay had meanwhile */
};

static struct contest contend(struct plant *plant, const char *order_options,
                              const char *replay_options, int64_t rate, int pings)
{
    struct stream orders = add_stream(plant, order_options, 32);
    struct stream replay = add_stream(plant, TEXT("|term-length=256k%s", replay_options), FULL);
    poll_closely();
    int64_t quiet_ns = longest_delay(&orders, 10);
    replay.writer->unsent = ENDLESS;
    pass(5 * MS);
    int64_t start_ns = world->now.ns;
    int64_t received = replay.reader->received;
    struct contest contest = {longest_delay(&orders, pings) - quiet_ns};
    contest.bulk_percent = (replay.reader->received - received) * sim_wire_time(FULL_PACKET, rate) *
                           100 / (world->now.ns - start_ns);
    relax(&orders, &replay);
    return contest;
}

static void narrow_the_way(int64_t rate)
{
    sim_path(world, "10.0.0.1", "10.0.0.2")->rate = rate;
}

SCENARIO(with_no_class_a_replay_drowns_the_orders)
{
    struct plant plant = PLANT(0);
    narrow_the_way(50 * MBIT);
    assert_true(contend(&plant, "", "", 50 * MBIT, 5).added_ns > 3 * MS);
}

static void check_bottleneck(const char *settings, const char *orders, const char *replay,
                             int64_t queue_ns)
{
    struct plant plant = PLANT(.settings = TEXT(LINE_50 "%s", settings));
    narrow_the_way(50 * MBIT);
    struct contest contest = contend(&plant, orders, replay, 50 * MBIT, PINGS);
    assert_in_range(contest.added_ns, queue_ns / 2,
                    queue_ns + sim_wire_time(FULL_PACKET, 50 * MBIT));
    assert_in_range(contest.bulk_percent, 90, 99); /* the orders and their heartbeats take 6% */
}

SCENARIO(beyond_the_switch_orders_wait_for_the_queue_time_and_one_packet)
{
    check_bottleneck("", "|priority=high", "", 100 * US);
}

SCENARIO(a_replay_can_step_back_in_place_of_that)
{
    check_bottleneck("", "", "|priority=low", 100 * US);
}

SCENARIO(the_queue_time_and_the_priorities_can_come_from_the_settings)
{
    check_bottleneck("ramjet.traffic.queue.time=2ms\n"
                     "ramjet.traffic.rules=alias=ord* priority=2, stream-id=* priority=1\n",
                     "|alias=orders", "|priority=high", 2 * MS);
}

SCENARIO(a_port_with_one_queue_is_paced_by_the_speed_of_its_link)
{
    struct plant plant = PLANT(.transmit_queues = 1);
    struct sim_node *node = plant.source->node;
    sim_adapter_set_speed(node->adapters[0], 100 * MBIT);
    rj_counter_set(&node->counters.paths[0][RJ_PORT_LINK_SPEED], 100);
    struct contest contest = contend(&plant, "|priority=1", "", 100 * MBIT, PINGS);
    assert_true(contest.added_ns <= 100 * US + sim_wire_time(FULL_PACKET, 100 * MBIT));
    assert_in_range(contest.bulk_percent, 94, 99);
}

SCENARIO(a_queue_of_their_own_serves_orders_even_if_the_speed_is_unknown)
{
    struct plant plant = PLANT(0);
    struct sim_adapter *adapter = plant.source->node->adapters[0];
    sim_adapter_set_speed(adapter, 100 * MBIT);
    struct contest contest = contend(&plant, "|priority=1", "", 100 * MBIT, PINGS);
    /* The rings take turns, and a heartbeat may be ahead in that of the orders. */
    assert_true(contest.added_ns <= 20 * US + 2 * sim_wire_time(FULL_PACKET, 100 * MBIT));
    assert_in_range(contest.bulk_percent, 94, 100);
    assert_true(adapter->tx_rings[RJ_PORT_PRIORITY_QUEUE].tail >= PINGS);
}

/* Both flood. Gives the second's share of their bytes, in percent. */
static int64_t share_of_second(struct plant *plant, const char *first, const char *second)
{
    struct stream one = add_stream(plant, TEXT("|term-length=1m|mtu=352%s", first), 320);
    struct stream other = add_stream(plant, TEXT("|term-length=1m|mtu=352%s", second), 320);
    poll_closely();
    one.writer->unsent = other.writer->unsent = ENDLESS;
    pass(10 * MS);
    one.data->bytes = other.data->bytes = 0;
    pass(100 * MS);
    int64_t share = other.data->bytes * 100 / rj_max(one.data->bytes + other.data->bytes, 1);
    relax(&one, &other);
    return share;
}

SCENARIO(a_priority_that_fills_the_line_leaves_a_twentieth_to_a_lower_one)
{
    struct plant plant = PLANT(.settings = LINE_50);
    assert_in_range(share_of_second(&plant, "|priority=high", ""), 4, 6);
}

SCENARIO(equals_share_a_line_equally)
{
    struct plant plant = PLANT(.settings = LINE_50);
    assert_in_range(share_of_second(&plant, "", "|dscp=8"), 48, 51);
}

SCENARIO(nothing_starves_at_a_full_port_of_unknown_speed)
{
    struct plant plant = PLANT(.transmit_queues = 1);
    sim_adapter_set_speed(plant.source->node->adapters[0], 50 * MBIT);
    assert_in_range(share_of_second(&plant, "|priority=high", ""), 2, 20);
}

SCENARIO(a_mark_alone_gives_no_advantage_at_a_full_port)
{
    struct plant plant = PLANT(.transmit_queues = 1);
    sim_adapter_set_speed(plant.source->node->adapters[0], 50 * MBIT);
    assert_in_range(share_of_second(&plant, "|dscp=8", ""), 40, 60);
}

SCENARIO(a_slow_line_is_waited_for_and_not_passed_over)
{
    struct sim_app *source =
        sim_app(NODE(.has_second_port = true, .settings = "ramjet.port.1.line.rate=2mbit"));
    struct sim_app *sink = sim_app(NODE(.has_second_port = true));
    struct sim_writer *writer = publish(source, "aeron:udp?control-mode=manual|fc=min");
    struct sim_reader *fast = subscribe(sink, "aeron:udp?endpoint=10.0.0.2:9000");
    struct sim_reader *slow = subscribe(sink, "aeron:udp?endpoint=10.0.1.2:9000");
    send_to(writer, "aeron:udp?endpoint=10.0.0.2:9000");
    send_to(writer, "aeron:udp?endpoint=10.0.1.2:9000");
    connect_to(fast, writer);
    connect_to(slow, writer);
    writer->shortest = writer->longest = FULL;
    int64_t start_ns = world->now.ns;
    deliver(writer, slow, 50);
    assert_true(world->now.ns - start_ns >= 49 * sim_wire_time(FULL_PACKET, 2 * MBIT));
    assert_int_equal(sim_system_counter(source->node, RJ_SYSTEM_NAKS_RECEIVED), 0);
    assert_int_equal(sim_system_counter(source->node, RJ_SYSTEM_SHORT_SENDS), 0);
}

/* Every 100 ms of a flood, from its very start, must be within 3% of the rate. Returns the most
 * bytes that left in a millisecond. */
static int64_t check_rate(const struct stream *stream, int64_t rate)
{
    int64_t sent[300];
    int64_t most = 0;
    stream->writer->unsent = ENDLESS;
    for (int ms = 0; ms < (int)RJ_COUNT_OF(sent); ms++) {
        sent[ms] = stream->data->bytes;
        most = ms > 0 ? rj_max(most, sent[ms] - sent[ms - 1]) : 0;
        if (ms >= 100) {
            assert_in_range(sent[ms] - sent[ms - 100], rate * 97 / 1000, rate * 103 / 1000);
        }
        pass(MS);
    }
    return most;
}

SCENARIO(max_rate_paces_evenly_and_holds_the_publisher_back)
{
    struct plant plant = PLANT(0);
    struct stream stream = add_stream(&plant, "|max-rate=2m", FULL);
    struct sim_watch *heartbeats = WATCH(.kind = SIM_HEARTBEAT);
    world->longest_step_ns = 50 * US;
    pass(50 * MS); /* which saves nothing up */
    heartbeats->count = 0;
    assert_true(check_rate(&stream, 2 * MIB) <= 2 * 1408 + RJ_FRAME_HEADER); /* padding */
    assert_int_equal(heartbeats->count, 0);
    assert_int_equal(stream.writer->last_result, RJ_OFFER_BACK_PRESSURED);
    relax(&stream, &stream);
}

SCENARIO(max_rate_counts_repairs)
{
    struct plant plant = PLANT(.settings = "aeron.retransmit.unicast.linger=1ms");
    struct stream stream = add_stream(&plant, "|max-rate=2m|term-length=1m", FULL);
    sim_path(world, "10.0.0.1", "10.0.0.2")->weather.loss = 0.1;
    check_rate(&stream, 2 * MIB);
    assert_true(sim_system_counter(plant.source->node, RJ_SYSTEM_RETRANSMITTED_BYTES) > 40 * KIB);
    relax(&stream, &stream);
}

SCENARIO(a_low_rate_is_kept_with_short_datagrams)
{
    struct plant plant = PLANT(0);
    struct stream stream = add_stream(&plant, "|max-rate=100k", 32);
    assert_true(check_rate(&stream, 100 * KIB) <= 3 * 64);
    relax(&stream, &stream);
}

SCENARIO(a_limited_stream_is_drained_when_it_is_closed)
{
    struct plant plant = PLANT(0);
    struct stream stream = add_stream(&plant, "|max-rate=1k", FULL);
    stream.writer->unsent = 10;
    WITHIN(SECONDS, stream.writer->unsent == 0);
    sim_writer_close(stream.writer);
    WITHIN(20 * SECONDS, stream.reader->images_ended == 1);
    assert_int_equal(stream.reader->received, 10);
}

static int dscp_of(const struct stream *stream)
{
    deliver(stream->writer, stream->reader, 1);
    return stream->data->last.dscp;
}

SCENARIO(publications_of_one_channel_have_marks_of_their_own)
{
    struct plant plant = PLANT(.settings = "ramjet.port.0.dscp=8");
    struct stream plain = add_stream(&plant, "", 32);
    struct stream other = plain;
    const char *channel = "aeron:udp?endpoint=10.0.0.2:9000";
    other.reader = subscribe_on(plant.sink, channel, 99);
    other.writer = publish_on(plant.source, TEXT("%s|dscp=46|mtu=4k", channel), 99);
    other.writer->shortest = other.writer->longest = 4000; /* in fragments */
    connect_to(other.reader, other.writer);
    assert_int_equal(dscp_of(&other), 46);
    assert_int_equal(dscp_of(&plain), 8);
    struct stream unmarked = add_stream(&plant, "|dscp=0", 32);
    assert_int_equal(dscp_of(&unmarked), 0);
}

SCENARIO(a_vlan_priority_with_no_vlan_draws_one_warning)
{
    struct plant plant = PLANT(0);
    add_stream(&plant, "|vlan-priority=5", 32);
    pass(5 * SECONDS);
    assert_int_equal(sim_errors_with(plant.source->node, "vlan-priority has no effect"), 1);
}

SCENARIO(a_shared_publication_has_one_class)
{
    struct sim_app *app = machine();
    publish_shared(app, "aeron:udp?endpoint=10.0.0.2:9000|priority=high");
    publish_shared(app, "aeron:udp?endpoint=10.0.0.2:9000|priority=7|max-rate=none");
    publish_shared(app, "aeron:udp?endpoint=10.0.0.2:9000");
    struct sim_writer *writer =
        sim_writer_begin(app, "aeron:udp?endpoint=10.0.0.2:9000|max-rate=1m", STREAM, false);
    WITHIN(SECONDS, writer->request == NULL);
    assert_null(writer->publication);
    assert_non_null(strstr(app->last_error.message, "with priority=7, so max-rate cannot differ"));
}

static void set_rule(const struct plant *plant, enum rj_traffic_parameter parameter, int64_t value)
{
    struct sim_node *node = plant->source->node;
    struct rj_traffic_rules *rules = &node->settings->traffic.rules;
    rules->count = value >= 0;
    rules->rules[0] = (struct rj_traffic_rule){.last_stream_id = INT32_MAX};
    rules->rules[0].traffic.given = 1U << parameter;
    rules->rules[0].traffic.values[parameter] = value;
    rj_core_set_traffic(&node->core, node->settings);
}

SCENARIO(new_rules_reach_a_stream_while_it_flows)
{
    struct plant plant = PLANT(.keeps_log = true);
    struct stream stream = add_stream(&plant, "|dscp=10|max-rate=4m", FULL);
    world->longest_step_ns = 50 * US;
    check_rate(&stream, 4 * MIB);
    set_rule(&plant, RJ_TRAFFIC_MAX_RATE, MIB);
    pass(MS);
    check_rate(&stream, MIB);
    assert_int_equal(stream.data->last.dscp, 10);
    set_rule(&plant, RJ_TRAFFIC_DSCP, 46);
    pass(MS);
    check_rate(&stream, 4 * MIB);
    assert_int_equal(stream.data->last.dscp, 46);
    relax(&stream, &stream);
    set_rule(&plant, RJ_TRAFFIC_DSCP, -1);
    pass(10 * MS);
    assert_int_equal(dscp_of(&stream), 10);
    assert_int_equal(sim_lines_with(plant.source->node, "stream 7 has dscp=46|max-rate=4194304"),
                     1);
    assert_int_equal(sim_system_counter(plant.source->node, RJ_SYSTEM_NAKS_RECEIVED), 0);
}

SCENARIO(new_rules_reach_many_quiet_streams)
{
    enum {
        MANY = 150
    };
    struct plant plant = PLANT(.settings = "ramjet.limit.publications=256\n"
                                           "ramjet.limit.registrations=512",
                               .counters = 2048);
    for (int index = 0; index < MANY; index++) {
        publish_on(plant.source, "aeron:udp?endpoint=10.0.0.2:9000", index);
    }
    pass(SECONDS);
    set_rule(&plant, RJ_TRAFFIC_DSCP, 46);
    pass(10 * MS);
    struct sim_watch *setups = WATCH(.kind = SIM_SETUP);
    pass(200 * MS);
    assert_true(setups->count >= MANY);
    assert_int_equal(setups->marked, setups->count);
}
