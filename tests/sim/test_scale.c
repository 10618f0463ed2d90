/* Thousands of destinations behind a port of limited speed, and tables at their limits. */
#include <stdio.h>

#include "tests/sim/scenario.h"

#define CONTROL "10.0.0.1:9000"
#define CROWD_HOST "10.0.0.100"
#define FIRST_PORT 10000
#define MOST_MEMBERS 8192
#define WINDOW (32 * KIB)
#define NAK_INTERVAL_NS (20 * MS)
#define MESSAGE 1376 /* one to a datagram */
#define FRAME (MESSAGE + RJ_FRAME_HEADER)
#define PACKET_NS 500
#define TRANSMIT_RING 64
#define LARGE_LIMITS "ramjet.limit.destinations=8192\nramjet.limit.receivers=16384\n"

/* A receiver of a stream's first term. It asks for the first frame that it lacks. */
struct member {
    int64_t position;
    uint64_t received; /* a bit for each frame */
    int64_t reported;
    int64_t nak_ns;
    int64_t bytes; /* of data */
    int drops;     /* how many more data packets it loses */
    int setups;
};

/* One host with a member on each port. */
struct crowd {
    struct sim_peer *peer;
    void (*answer_arp)(struct sim_nic *nic, const uint8_t *packet, int32_t length);
    struct sim_writer *writer;
    int size;
    double loss;   /* of data, for each member apart */
    int64_t bytes; /* of all datagrams */
    struct member members[MOST_MEMBERS];
};
static struct crowd crowd;

static struct sim_peer *speaker(int index)
{
    crowd.peer->address.port = (uint16_t)(FIRST_PORT + index);
    return crowd.peer;
}

static void report(int index, int flags)
{
    struct member *member = &crowd.members[index];
    member->reported = member->position;
    sim_peer_report(speaker(index), CONTROL, crowd.writer->ledger, member->position, WINDOW, flags);
}

static void take_frame(int index, const struct sim_datagram *datagram)
{
    struct member *member = &crowd.members[index];
    const struct rj_frame *frame = &datagram->frame.data;
    const struct sim_ledger *stream = crowd.writer->ledger;
    int64_t position =
        rj_term_count(frame->term_id, stream->initial_term_id) * (int64_t)RJ_TERM_MIN +
        frame->term_offset;
    if (datagram->kind == SIM_DATA) {
        member->bytes += datagram->length;
        if (member->drops > 0 || sim_chance(world, crowd.loss)) {
            member->drops -= member->drops > 0;
            return;
        }
        member->received |= UINT64_C(1) << position / FRAME;
    }
    while ((member->received >> member->position / FRAME & 1) != 0) {
        member->position += FRAME;
    }
    if (position > member->position && world->now.ns >= member->nak_ns) {
        member->nak_ns = world->now.ns + NAK_INTERVAL_NS;
        sim_peer_nak(speaker(index), CONTROL, stream, member->position, FRAME);
    }
    if (member->position - member->reported > WINDOW / 4) {
        report(index, 0);
    }
}

static void take_packet(struct sim_nic *nic, const uint8_t *packet, int32_t length)
{
    struct sim_datagram datagram;
    if (!sim_packet_read(packet, length, &datagram)) {
        crowd.answer_arp(nic, packet, length);
        return;
    }
    int index = datagram.destination.port - FIRST_PORT;
    crowd.bytes += datagram.length;
    if (datagram.kind == SIM_SETUP) {
        crowd.members[index].setups++;
    } else if (datagram.kind == SIM_DATA || datagram.kind == SIM_HEARTBEAT) {
        take_frame(index, &datagram);
    }
}

/* A port that sends one packet in each PACKET_NS, from a short ring. */
static struct rj_port_operations fast_port;
static struct rj_port_operations slow_port;
static int64_t busy_until_ns;

static uint16_t transmit_slowly(struct rj_port *port, uint16_t queue, struct rte_mbuf **packets,
                                uint16_t count)
{
    busy_until_ns = rj_max(busy_until_ns, world->now.ns);
    int64_t room = TRANSMIT_RING - (busy_until_ns - world->now.ns) / PACKET_NS;
    uint16_t taken = fast_port.transmit(port, queue, packets, (uint16_t)rj_min(count, room));
    busy_until_ns += (int64_t)taken * PACKET_NS;
    return taken;
}

static struct sim_app *slow_machine(void)
{
    struct sim_node *node = NODE(.settings = LARGE_LIMITS, .receive_ring = 4096);
    struct rj_port *port = &node->adapters[0]->port;
    fast_port = *port->operations;
    slow_port = fast_port;
    slow_port.transmit = transmit_slowly;
    port->operations = &slow_port;
    busy_until_ns = 0;
    return sim_app(node);
}

static void gather(int size, const char *channel)
{
    crowd = (struct crowd){.size = size, .writer = publish(slow_machine(), channel)};
    crowd.writer->shortest = MESSAGE;
    crowd.writer->longest = MESSAGE;
    crowd.peer = sim_peer(world, CROWD_HOST);
    crowd.answer_arp = crowd.peer->nic.receive;
    crowd.peer->nic.receive = take_packet;
    pass(MS);
    report(0, RJ_STATUS_FLAG_SEND_SETUP);
    WITHIN(SECONDS, crowd.members[0].setups > 0);
    for (int index = 0; index < size; index++) {
        report(index, 0);
        pass(index % 32 == 0 ? 50 * US : 0);
    }
    WITHIN(SECONDS,
           sim_sole_counter(crowd.writer->app->node, RJ_COUNTER_TYPE_DESTINATIONS) == size);
    WITHIN(SECONDS, is_connected(crowd.writer));
    pass(150 * MS);
    crowd.bytes = 0;
}

static void gather_dynamic(int size, const char *flow_control)
{
    gather(size, TEXT("aeron:udp?control=" CONTROL "|control-mode=dynamic|fc=%s", flow_control));
}

static bool has_all_got(int64_t position)
{
    for (int index = crowd.size - 1; index >= 0; index--) {
        if (crowd.members[index].position < position) {
            return false;
        }
    }
    return true;
}

/* Returns the bytes on the wire, as a share of one copy for each member. */
static double cast(int64_t messages)
{
    int64_t bytes = messages * FRAME;
    crowd.writer->unsent += messages;
    WITHIN(2 * SECONDS, has_all_got(bytes));
    pass(2 * MS);
    return (double)crowd.bytes / (double)(bytes * crowd.size);
}

static void assert_lossless(int size, const char *flow_control)
{
    gather_dynamic(size, flow_control);
    double cost = cast(40);
    printf("%d destinations under %s: %.3f times the ideal bytes\n", size, flow_control, cost);
    assert_true(cost < 1.02);
    assert_int_equal(sim_system_counter(crowd.writer->app->node, RJ_SYSTEM_NAKS_RECEIVED), 0);
}

SCENARIO(a_cast_to_1000_destinations_sends_each_byte_once)
{
    assert_lossless(1000, "max");
}

SCENARIO(a_cast_to_2000_destinations_sends_each_byte_once)
{
    assert_lossless(2000, "min");
}

SCENARIO(a_cast_at_the_destination_limit_sends_each_byte_once)
{
    gather_dynamic(MOST_MEMBERS, "min");
    assert_true(cast(8) < 1.02);
    assert_int_equal(sim_system_counter(crowd.writer->app->node, RJ_SYSTEM_NAKS_RECEIVED), 0);
}

SCENARIO(losses_that_are_spread_over_a_large_cast_cost_little)
{
    gather_dynamic(1000, "min");
    crowd.loss = 0.01;
    assert_true(cast(40) < 1.03);
}

SCENARIO(each_of_4000_silent_names_is_looked_up_again)
{
    enum {
        NAMES = 4000
    };
    struct sim_name *crowd_name = sim_name(world, "crowd");
    struct sim_name *last_name = sim_name(world, "last");
    crowd_name->address = last_name->address = "10.0.0.99"; /* which nobody has */
    struct sim_writer *writer = publish(sim_app(NODE(.settings = LARGE_LIMITS)),
                                        "aeron:udp?control-mode=manual|control=" CONTROL);
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?endpoint=10.0.0.2:9001");
    for (int index = 1; index < NAMES; index++) {
        send_to(writer, TEXT("aeron:udp?endpoint=crowd:%d", FIRST_PORT + index));
    }
    send_to(writer, "aeron:udp?endpoint=last:9001");
    last_name->address = "10.0.0.2";
    WITHIN(8 * SECONDS, sim_view_of(reader, writer) != NULL);
}

SCENARIO(a_host_that_answers_from_another_address_is_known_by_its_receiver_id)
{
    struct sim_name *name = sim_name(world, "sink");
    name->address = CROWD_HOST;
    struct sim_writer *writer =
        publish(machine(), "aeron:udp?control-mode=manual|control=" CONTROL);
    struct sim_peer *first = sim_peer(world, CROWD_HOST ":7000");
    struct sim_peer *second = sim_peer(world, "10.0.0.101:7000");
    send_to(writer, "aeron:udp?endpoint=sink:7000");
    /* The twin has the address to itself once the first has gone. */
    send_to(writer, "aeron:udp?endpoint=sink:7000|alias=twin");
    stop_sending_to(writer, "aeron:udp?endpoint=sink:7000");
    struct rj_status_frame status = {
        .header = RJ_WIRE_HEADER(RJ_FRAME_STATUS, 0, RJ_STATUS_UNTAGGED_LENGTH),
        .session_id = writer->ledger->session_id,
        .stream_id = STREAM,
        .term_id = writer->ledger->initial_term_id,
        .receiver_id = 42,
    };
    pass(MS);
    name->address = "10.0.0.102";
    for (int round = 0; round < 8; round++) {
        sim_peer_send(round == 0 ? first : second, CONTROL, &status, RJ_STATUS_UNTAGGED_LENGTH);
        pass(SECONDS);
    }
    assert_int_equal(sim_system_counter(writer->app->node, RJ_SYSTEM_RESOLUTION_CHANGES), 0);
    WITHIN(6 * SECONDS, sim_system_counter(writer->app->node, RJ_SYSTEM_RESOLUTION_CHANGES) == 1);
}

SCENARIO(a_repair_goes_only_to_the_destinations_that_asked)
{
    gather_dynamic(1000, "min");
    for (int index = 0; index < crowd.size; index += 20) {
        crowd.members[index].drops = 1;
    }
    cast(1);
    for (int index = 0; index < crowd.size; index++) {
        assert_int_equal(crowd.members[index].bytes, (index % 20 == 0 ? 2 : 1) * FRAME);
    }
}

SCENARIO(a_repair_that_many_ask_for_goes_to_all)
{
    gather_dynamic(1000, "min");
    for (int index = 1; index < crowd.size; index++) {
        crowd.members[index].drops = 1;
    }
    assert_true(cast(1) < 2.3);
    assert_int_equal(crowd.members[0].bytes, 2 * FRAME);
}

SCENARIO(in_a_large_cast_only_the_receiver_that_asks_is_sent_a_setup)
{
    gather_dynamic(100, "max");
    int before[] = {crowd.members[0].setups, crowd.members[1].setups};
    report(1, RJ_STATUS_FLAG_SEND_SETUP);
    pass(50 * MS);
    assert_int_equal(crowd.members[0].setups, before[0]);
    assert_int_equal(crowd.members[1].setups, before[1] + 1);
}

SCENARIO(a_quiet_stream_gets_its_turn_on_a_port_that_a_cast_fills)
{
    gather_dynamic(1000, "min");
    struct sim_reader *reader = subscribe_on(machine(), "aeron:udp?endpoint=10.0.0.2:9001", 8);
    struct sim_writer *quiet = publish_on(crowd.writer->app, "aeron:udp?endpoint=10.0.0.2:9001", 8);
    connect_to(reader, quiet);
    pass(50 * MS);
    crowd.writer->unsent = 40;
    pass(MS);
    quiet->longest = quiet->shortest;
    quiet->unsent = 1;
    WITHIN(300 * US, reader->received == 1);
}

SCENARIO(destinations_may_go_while_a_datagram_is_on_its_way_to_them)
{
    gather(1, "aeron:udp?control=" CONTROL "|control-mode=dynamic");
    struct sim_app *app = crowd.writer->app;
    struct sim_reader *reader = subscribe_on(machine(), "aeron:udp?endpoint=10.0.0.2:9001", 8);
    struct sim_writer *writer = publish_on(app, "aeron:udp?control-mode=manual", 8);
    for (int port = 0; port < 200; port++) {
        send_to(writer, TEXT("aeron:udp?endpoint=10.0.0.2:%d", FIRST_PORT + port));
    }
    send_to(writer, "aeron:udp?endpoint=10.0.0.2:9001");
    connect_to(reader, writer);
    writer->shortest = writer->longest = MESSAGE;
    writer->unsent = 20;
    pass(20 * US);
    app->node->adapters[0]->jammed_until_ns = world->now.ns + 50 * MS;
    for (int port = 0; port < 200; port++) {
        stop_sending_to(writer, TEXT("aeron:udp?endpoint=10.0.0.2:%d", FIRST_PORT + port));
    }
    deliver(writer, reader, 0);
    assert_int_equal(sim_system_counter(app->node, RJ_SYSTEM_NAKS_RECEIVED), 0);
}

SCENARIO(a_jammed_port_does_not_hold_up_the_other_feed)
{
    struct sim_app *source = sim_app(NODE(.has_second_port = true));
    struct sim_app *sink = sim_app(NODE(.has_second_port = true));
    struct sim_reader *reader = subscribe(sink, "aeron:udp?endpoint=10.0.1.2:9000");
    struct sim_writer *writer = publish(source, "aeron:udp?control-mode=manual");
    send_to(writer, "aeron:udp?endpoint=10.0.0.2:9000");
    send_to(writer, "aeron:udp?endpoint=10.0.1.2:9000");
    connect_to(reader, writer);
    source->node->adapters[0]->jammed_until_ns = world->now.ns + SECONDS;
    writer->shortest = writer->longest = MESSAGE;
    writer->unsent = 1000;
    WITHIN(20 * MS, sim_has_caught_up(reader, writer));
}

SCENARIO(a_subscription_with_60_feeds_of_a_stream_each_gets_them_all)
{
    enum {
        FEEDS = 60
    };
    struct sim_app *source = machine();
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?control-mode=manual");
    for (int feed = 0; feed < FEEDS; feed++) {
        const char *channel = TEXT("aeron:udp?endpoint=10.0.0.2:%d", FIRST_PORT + feed);
        receive_at(reader, channel);
        struct sim_writer *writer = publish(source, channel);
        connect_to(reader, writer);
        deliver(writer, reader, 1);
    }
    assert_int_equal(sim_driver_counter(reader->app->node, RJ_DRIVER_LIMIT_REFUSALS), 0);
}

SCENARIO(a_thousand_streams_that_start_at_once_all_get_an_image)
{
    enum {
        STREAMS = 1000
    };
    struct sim_node *node = NODE(.settings = "ramjet.limit.images=1000", .receive_ring = 4096,
                                 .counters = 8 * STREAMS, .event_capacity = 1024 * KIB);
    struct sim_reader *reader = subscribe(sim_app(node), "aeron:udp?endpoint=" CONTROL);
    reader->believes_anything = true;
    reader->may_be_cut = true;
    struct sim_peer *peer = sim_peer(world, CROWD_HOST ":7000");
    for (int round = 0; round < 5; round++) {
        for (int session = 0; session < STREAMS; session++) {
            sim_peer_set_up(peer, CONTROL,
                            &(struct sim_ledger){.session_id = session, .stream_id = STREAM});
        }
        pass(100 * MS);
    }
    assert_int_equal(reader->images_begun, STREAMS);
}
