/* Every kind of channel carries every byte, in order, through bad weather. */
#include "tests/sim/scenario.h"

#define MANY 2000

static void assert_rotated_and_repaired(const struct sim_writer *writer)
{
    assert_true(rj_publication_position(writer->publication) > 6 * RJ_TERM_MIN);
    assert_true(sim_system_counter(writer->app->node, RJ_SYSTEM_RETRANSMITS_SENT) > 0);
}

SCENARIO(unicast_on_a_clean_network_needs_no_repair)
{
    struct pair pair = unicast_pair("", "");
    deliver(pair.writer, pair.reader, MANY);
    assert_int_equal(pair.reader->received, MANY);
    finish(pair.writer, pair.reader);
    assert_int_equal(sim_system_counter(pair.sink, RJ_SYSTEM_NAKS_SENT), 0);
    assert_int_equal(sim_errors_with(pair.source, "") + sim_errors_with(pair.sink, ""), 0);
}

SCENARIO(unicast_survives_bad_weather)
{
    make_weather_bad();
    struct pair pair = unicast_pair("", "");
    deliver(pair.writer, pair.reader, MANY);
    assert_int_equal(pair.reader->received, MANY);
    assert_rotated_and_repaired(pair.writer);
    finish(pair.writer, pair.reader);
}

SCENARIO(datagrams_above_the_link_mtu_survive_bad_weather)
{
    make_weather_bad();
    struct pair pair = unicast_pair("|mtu=4k", "");
    deliver(pair.writer, pair.reader, MANY);
    assert_true(sim_port_counter(pair.sink, RJ_PORT_REASSEMBLED_DATAGRAMS) > 0);
    finish(pair.writer, pair.reader);
}

SCENARIO(a_stream_crosses_the_wrap_of_term_ids)
{
    make_weather_bad();
    struct pair pair =
        unicast_pair("|init-term-id=2147483000|term-id=2147483645|term-offset=4096", "");
    assert_int_equal(pair.reader->latest->position, 645 * RJ_TERM_MIN + 4096);
    deliver(pair.writer, pair.reader, MANY);
    assert_int_equal(pair.reader->received, MANY);
    finish(pair.writer, pair.reader);
}

SCENARIO(cubic_congestion_control_survives_bad_weather)
{
    make_weather_bad();
    struct pair pair = unicast_pair("", "|cc=cubic");
    deliver(pair.writer, pair.reader, MANY);
    assert_rotated_and_repaired(pair.writer);
}

static void cast_to_both(struct sim_writer *writer, struct sim_reader *one,
                         struct sim_reader *other)
{
    connect_to(one, writer);
    connect_to(other, writer);
    deliver(writer, one, MANY);
    deliver(writer, other, 0);
    assert_int_equal(one->received, MANY);
    assert_int_equal(other->received, MANY);
    assert_rotated_and_repaired(writer);
    finish(writer, one);
    WITHIN(5 * SECONDS, other->latest->was_complete);
}

SCENARIO(manual_mdc_survives_bad_weather)
{
    make_weather_bad();
    struct sim_writer *writer = publish(machine(), "aeron:udp?control-mode=manual|fc=min,g:/2");
    send_to(writer, "aeron:udp?endpoint=10.0.0.2:9000");
    send_to(writer, "aeron:udp?endpoint=10.0.0.3:9000");
    struct sim_reader *one = subscribe(machine(), "aeron:udp?endpoint=10.0.0.2:9000");
    cast_to_both(writer, one, subscribe(machine(), "aeron:udp?endpoint=10.0.0.3:9000"));
}

SCENARIO(dynamic_mdc_survives_bad_weather)
{
    make_weather_bad();
    struct sim_writer *writer =
        publish(machine(), "aeron:udp?control=10.0.0.1:9000|control-mode=dynamic|fc=min,g:/2");
    struct sim_reader *one = subscribe(machine(), "aeron:udp?control=10.0.0.1:9000");
    cast_to_both(writer, one,
                 subscribe(machine(), "aeron:udp?control=10.0.0.1:9000|endpoint=10.0.0.3:9001"));
}

SCENARIO(multicast_survives_bad_weather)
{
    make_weather_bad();
    struct sim_writer *writer = publish(machine(), "aeron:udp?endpoint=239.1.1.1:9000|fc=min,g:/2");
    struct sim_reader *one = subscribe(machine(), "aeron:udp?endpoint=239.1.1.1:9000");
    cast_to_both(writer, one,
                 subscribe(machine(), "aeron:udp?endpoint=239.1.1.1:9000|interface=10.0.0.0/24"));
}

SCENARIO(mds_merges_two_ports_while_destinations_come_and_go)
{
    make_weather_bad();
    struct sim_writer *writer =
        publish(sim_app(NODE(.has_second_port = true)), "aeron:udp?control-mode=manual");
    struct sim_reader *reader =
        subscribe(sim_app(NODE(.has_second_port = true)), "aeron:udp?control-mode=manual");
    const char *paths[] = {"aeron:udp?endpoint=10.0.0.2:9000", "aeron:udp?endpoint=10.0.1.2:9000"};
    for (int index = 0; index < 2; index++) {
        send_to(writer, paths[index]);
        receive_at(reader, paths[index]);
    }
    connect_to(reader, writer);
    for (int round = 0; round < 6; round++) {
        writer->unsent += MANY;
        WITHIN(20 * SECONDS, writer->unsent < MANY * 2 / 3);
        stop_receiving_at(reader, paths[round % 2]);
        WITHIN(20 * SECONDS, writer->unsent < MANY / 3);
        receive_at(reader, paths[round % 2]);
        deliver(writer, reader, 0);
    }
    assert_int_equal(reader->received, 6 * MANY);
    assert_int_equal(reader->images_begun, 1);
    WITHIN(5 * SECONDS, rj_image_transport_count(reader->latest->image) == 2);
    finish(writer, reader);
}

SCENARIO(a_stream_to_its_own_driver_stays_off_the_wire)
{
    struct sim_app *app = machine();
    struct sim_watch *wire = WATCH(.kind = SIM_ANY);
    struct sim_reader *reader = subscribe(app, "aeron:udp?endpoint=10.0.0.1:9000");
    struct sim_writer *writer = publish(app, "aeron:udp?endpoint=10.0.0.1:9000");
    deliver(writer, reader, MANY);
    finish(writer, reader);
    assert_int_equal(reader->received, MANY);
    assert_int_equal(wire->count, 0);
}

SCENARIO(ipc_carries_two_publishers_as_one_stream_to_two_readers)
{
    struct sim_node *node = NODE(0);
    struct sim_reader *one = subscribe(sim_app(node), "aeron:ipc");
    struct sim_reader *other = subscribe(sim_app(node), "aeron:ipc");
    struct sim_writer *first = publish_shared(sim_app(node), "aeron:ipc");
    struct sim_writer *second = publish_shared(sim_app(node), "aeron:ipc");
    other->poll_limit = 1;
    second->unsent = MANY;
    deliver(first, one, MANY);
    deliver(second, other, 0);
    sim_writer_close(first);
    finish(second, one);
    assert_int_equal(one->received, 2 * MANY);
    assert_int_equal(other->received, 2 * MANY);
    assert_int_equal(one->images_begun, 1);
}
