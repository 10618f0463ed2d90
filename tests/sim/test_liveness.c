/* Traffic that nobody asked for is no sign of life. */
#include "tests/sim/scenario.h"

#define HERE "10.0.0.1:9000"
#define WINDOW (8 * KIB)

static void follow_a_moved_feed(struct sim_app *old_host, struct sim_app *new_host,
                                struct sim_reader *reader, struct sim_name *name)
{
    publish_on(old_host, "aeron:udp?control=10.0.0.1:9000|control-mode=dynamic", STREAM + 1);
    struct sim_writer *writer =
        publish(new_host, "aeron:udp?control=10.0.0.2:9000|control-mode=dynamic");
    pass(SECONDS);
    name->address = "10.0.0.2";
    WITHIN(7 * SECONDS, sim_view_of(reader, writer) != NULL);
    deliver(writer, reader, 10);
}

SCENARIO(a_control_name_is_followed_while_its_old_host_casts_another_stream)
{
    struct sim_app *hosts[] = {machine(), machine()};
    struct sim_name *name = sim_name(world, "feed");
    name->address = "10.0.0.1";
    follow_a_moved_feed(hosts[0], hosts[1], subscribe(machine(), "aeron:udp?control=feed:9000"),
                        name);
}

SCENARIO(the_name_of_a_receive_destination_is_followed_in_the_same_way)
{
    struct sim_app *hosts[] = {machine(), machine()};
    struct sim_name *name = sim_name(world, "feed");
    name->address = "10.0.0.1";
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?control-mode=manual");
    receive_at(reader, "aeron:udp?endpoint=10.0.0.3:0|control=feed:9000");
    follow_a_moved_feed(hosts[0], hosts[1], reader, name);
}

SCENARIO(a_send_destination_is_followed_while_its_old_host_asks_for_another_stream)
{
    struct sim_name *name = sim_name(world, "sink");
    name->address = "10.0.0.2";
    struct sim_writer *writer = publish(machine(), "aeron:udp?control-mode=manual|control=" HERE);
    subscribe_on(machine(), "aeron:udp?endpoint=10.0.0.2:9001|control=" HERE, STREAM + 1);
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?endpoint=10.0.0.3:9001");
    send_to(writer, "aeron:udp?endpoint=sink:9001");
    pass(SECONDS);
    name->address = "10.0.0.3";
    WITHIN(7 * SECONDS, sim_view_of(reader, writer) != NULL);
}

SCENARIO(a_receiver_that_asks_for_ever_and_never_joins_holds_a_group_only_once)
{
    struct sim_writer *writer =
        publish(machine(), "aeron:udp?control=" HERE "|control-mode=dynamic|fc=min,t:1s");
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?control=" HERE);
    connect_to(reader, writer);
    struct sim_peer *asker = sim_peer(world, "10.0.0.100:7000");
    for (int request = 0; request < 15; request++) {
        sim_peer_report(asker, HERE, writer->ledger, 0, WINDOW, RJ_STATUS_FLAG_SEND_SETUP);
        pass(100 * MS);
    }
    writer->shortest = writer->longest = KIB;
    writer->unsent = 200;
    WITHIN(100 * MS, sim_has_caught_up(reader, writer));
}

static struct sim_reader *read_ten_messages(struct sim_peer *peer, struct sim_ledger *stream)
{
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?endpoint=" HERE);
    reader->may_be_cut = true;
    sim_peer_set_up(peer, HERE, stream);
    WITHIN(SECONDS, reader->images_begun == 1);
    sim_peer_publish(peer, HERE, stream, 0, 10);
    WITHIN(SECONDS, reader->received == 10);
    return reader;
}

SCENARIO(a_sender_that_has_started_again_from_behind_does_not_keep_the_old_image)
{
    struct sim_ledger *stream = sim_ledger(world, STREAM, 1, 0);
    struct sim_peer *peer = sim_peer(world, "10.0.0.100:7000");
    struct sim_reader *reader = read_ten_messages(peer, stream);
    for (int second = 0; second < 12; second++) {
        sim_peer_beat(peer, HERE, stream, 2, 0);
        pass(SECONDS);
    }
    assert_int_equal(reader->images_ended, 1);
}

SCENARIO(a_sender_that_takes_over_a_stream_from_another_address_is_answered)
{
    struct sim_ledger *stream = sim_ledger(world, STREAM, 1, 0);
    struct sim_reader *reader = read_ten_messages(sim_peer(world, "10.0.0.100:7000"), stream);
    struct sim_peer *successor = sim_peer(world, "10.0.0.101:7000");
    struct sim_watch *answers = WATCH(.kind = SIM_STATUS, .to = "10.0.0.101");
    for (int second = 0; second < 7; second++) {
        assert_true(second > 4 || answers->count == 0);
        sim_peer_beat(successor, HERE, stream, 10, 0);
        pass(SECONDS);
    }
    assert_true(answers->count > 0);
    assert_int_equal(reader->images_ended, 0);
}
