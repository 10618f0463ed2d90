/* Multi-destination casts and subscriptions, and names that move. */
#include "tests/sim/scenario.h"

#define CONTROL "10.0.0.1:9000"
#define DYNAMIC "aeron:udp?control=" CONTROL "|control-mode=dynamic"
#define MANUAL "aeron:udp?control-mode=manual"
#define PATH_A "10.0.0.1:9001"
#define PATH_B "10.0.0.1:9002"
#define WINDOW (8 * KIB)

SCENARIO(of_idle_live_and_idle_receivers_only_the_live_one_stays)
{
    struct sim_writer *writer = publish(machine(), DYNAMIC "|fc=min");
    struct sim_node *node = writer->app->node;
    struct sim_peer *peers[3];
    for (int index = 0; index < 3; index++) {
        peers[index] = sim_peer(world, TEXT("10.0.0.10%d:7000", index));
        sim_peer_report(peers[index], CONTROL, writer->ledger, 0, WINDOW, 0);
    }
    WITHIN(MS, sim_sole_counter(node, RJ_COUNTER_TYPE_DESTINATIONS) == 3);
    for (int second = 0; second < 6; second++) {
        sim_peer_report(peers[1], CONTROL, writer->ledger, 0, 2 * WINDOW, 0);
        pass(SECONDS);
    }
    assert_int_equal(sim_sole_counter(node, RJ_COUNTER_TYPE_DESTINATIONS), 1);
    assert_int_equal(sim_sole_counter(node, RJ_COUNTER_TYPE_FLOW_CONTROL_RECEIVERS), 1);
    assert_int_equal(sim_sole_counter(node, RJ_COUNTER_TYPE_SENDER_LIMIT), 2 * WINDOW);
    struct sim_watch *to_all = WATCH(.kind = SIM_HEARTBEAT);
    struct sim_watch *to_live = WATCH(.kind = SIM_HEARTBEAT, .to = "10.0.0.101");
    pass(SECONDS);
    assert_true(to_live->count > 0);
    assert_int_equal(to_all->count, to_live->count);
}

SCENARIO(a_receiver_that_follows_one_that_left_stays)
{
    struct sim_writer *writer = publish(machine(), DYNAMIC "|fc=min");
    struct sim_node *node = writer->app->node;
    struct sim_peer *leaver = sim_peer(world, "10.0.0.100:7000");
    struct sim_peer *newcomer = sim_peer(world, "10.0.0.101:7000");
    sim_peer_report(leaver, CONTROL, writer->ledger, 0, WINDOW, 0);
    WITHIN(10 * MS, is_connected(writer));
    sim_peer_report(leaver, CONTROL, writer->ledger, 0, WINDOW, RJ_STATUS_FLAG_END);
    WITHIN(100 * MS, !is_connected(writer));
    sim_peer_report(newcomer, CONTROL, writer->ledger, 0, 2 * WINDOW, 0);
    pass(4 * SECONDS);
    assert_true(is_connected(writer));
    assert_int_equal(sim_sole_counter(node, RJ_COUNTER_TYPE_FLOW_CONTROL_RECEIVERS), 1);
    assert_int_equal(sim_sole_counter(node, RJ_COUNTER_TYPE_SENDER_LIMIT), 2 * WINDOW);
}

SCENARIO(a_status_message_3_gib_ahead_is_ignored_and_counted)
{
    struct sim_writer *writer = publish(machine(), DYNAMIC);
    struct sim_node *node = writer->app->node;
    pass(MS);
    sim_peer_report(sim_peer(world, "10.0.0.100:7000"), CONTROL, writer->ledger, INT64_C(3) << 30,
                    WINDOW, 0);
    WITHIN(MS, sim_system_counter(node, RJ_SYSTEM_STATUS_MESSAGES_REJECTED) == 1);
    pass(SECONDS);
    assert_false(is_connected(writer));
    assert_int_equal(sim_sole_counter(node, RJ_COUNTER_TYPE_DESTINATIONS), 0);
    assert_int_equal(sim_sole_counter(node, RJ_COUNTER_TYPE_SENDER_LIMIT), 0);
    sim_writer_close(writer);
    WITHIN(8 * SECONDS, node->host.log_count == 0);
}

SCENARIO(a_control_name_is_followed_there_and_back)
{
    struct sim_app *hosts[] = {machine(), machine()};
    struct sim_name *name = sim_name(world, "feed");
    name->address = "10.0.0.1";
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?control=feed:9000");
    for (int move = 0; move < 3; move++) {
        name->address = hosts[move % 2]->node->address;
        struct sim_writer *writer = publish(
            hosts[move % 2], TEXT("aeron:udp?control=%s:9000|control-mode=dynamic", name->address));
        deliver(writer, reader, 100);
        finish(writer, reader);
    }
    assert_int_equal(reader->received, 300);
    assert_int_equal(sim_system_counter(reader->app->node, RJ_SYSTEM_RESOLUTION_CHANGES), 2);
}

SCENARIO(an_endpoint_name_is_looked_up_again_only_after_silence)
{
    struct sim_name *name = sim_name(world, "sink");
    name->address = "10.0.0.2";
    struct sim_writer *writer = publish(machine(), "aeron:udp?endpoint=sink:9000");
    struct sim_reader *first = subscribe(machine(), "aeron:udp?endpoint=10.0.0.2:9000");
    struct sim_reader *second = subscribe(machine(), "aeron:udp?endpoint=10.0.0.3:9000");
    deliver(writer, first, 100);
    pass(10 * SECONDS);
    assert_int_equal(name->look_ups, 1);
    name->address = NULL;
    sim_reader_close(first);
    WITHIN(8 * SECONDS, sim_errors_with(writer->app->node, "endpoint=sink") > 0);
    name->address = "10.0.0.3";
    connect_to(second, writer);
    deliver(writer, second, 100);
    assert_int_equal(second->received, 100);
}

SCENARIO(a_send_destination_may_resolve_later_and_be_removed_by_name)
{
    struct sim_writer *writer = publish(machine(), MANUAL);
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?endpoint=10.0.0.2:9000");
    send_to(writer, "aeron:udp?endpoint=late:9000");
    pass(SECONDS);
    sim_name(world, "late")->address = "10.0.0.2";
    deliver(writer, reader, 100);
    stop_sending_to(writer, "aeron:udp?endpoint=late:9000");
    reader->may_be_cut = true;
    WITHIN(13 * SECONDS, reader->images_ended == 1);
    assert_int_equal(sim_sole_counter(writer->app->node, RJ_COUNTER_TYPE_DESTINATIONS), 0);
}

SCENARIO(destinations_join_and_leave_a_cast_in_mid_stream)
{
    make_weather_bad();
    struct sim_writer *writer = publish(machine(), MANUAL "|fc=min");
    struct sim_reader *steady = subscribe(machine(), "aeron:udp?endpoint=10.0.0.2:9000");
    struct sim_reader *guest = subscribe(machine(), "aeron:udp?endpoint=10.0.0.3:9000");
    guest->may_be_cut = true;
    send_to(writer, "aeron:udp?endpoint=10.0.0.2:9000");
    writer->pause_ns = 10 * MS;
    writer->unsent = 3000;
    WITHIN(5 * SECONDS, steady->received > 100);
    int64_t id = rj_publication_add_destination(writer->publication,
                                                "aeron:udp?endpoint=10.0.0.3:9000", SECONDS, NULL);
    WITHIN(5 * SECONDS, guest->received > 100);
    assert_true(rj_image_join_position(guest->latest->image) > 0);
    assert_true(rj_publication_remove_destination_by_id(writer->publication, id, SECONDS, NULL));
    pass(10 * MS);
    struct sim_watch *to_guest = WATCH(.to = "10.0.0.3");
    deliver(writer, steady, 0);
    assert_int_equal(steady->received, 3000);
    assert_int_equal(to_guest->count, 0);
}

/* A subscription with two destinations, and a hand-made source for each. */
struct merger {
    struct sim_reader *reader;
    struct sim_peer *a;
    struct sim_peer *b;
    struct sim_ledger *stream;
};

static struct merger make_merger(void)
{
    struct sim_reader *reader = subscribe(machine(), MANUAL);
    receive_at(reader, "aeron:udp?endpoint=" PATH_A);
    receive_at(reader, "aeron:udp?endpoint=" PATH_B);
    pass(MS);
    struct sim_peer *a = sim_peer(world, "10.0.0.100:7000");
    return (struct merger){reader, a, sim_peer(world, "10.0.0.101:7000"),
                           sim_ledger(world, STREAM, 1234, -5)};
}

SCENARIO(a_setup_on_the_second_destination_makes_one_image)
{
    struct merger merger = make_merger();
    sim_peer_set_up(merger.b, PATH_B, merger.stream);
    WITHIN(10 * MS, merger.reader->images_begun == 1);
    sim_peer_set_up(merger.a, PATH_A, merger.stream);
    sim_peer_publish(merger.a, PATH_A, merger.stream, 0, 20);
    sim_peer_publish(merger.b, PATH_B, merger.stream, 10, 20);
    pass(SECONDS);
    assert_int_equal(merger.reader->images_begun, 1);
    assert_int_equal(merger.reader->received, 30);
    assert_int_equal(rj_image_transport_count(merger.reader->latest->image), 2);
}

SCENARIO(each_connection_gets_one_status_message_and_only_a_stranger_is_asked_for_setup)
{
    struct merger merger = make_merger();
    struct sim_watch *requests = WATCH(.kind = SIM_SETUP_REQUEST);
    sim_peer_beat(merger.b, PATH_B, merger.stream, 0, 0);
    pass(10 * MS);
    assert_int_equal(requests->count, 1);
    assert_string_equal(rj_address_format(&requests->last.source).text, PATH_B);
    assert_string_equal(rj_address_format(&requests->last.destination).text, "10.0.0.101:7000");
    sim_peer_set_up(merger.a, PATH_A, merger.stream);
    pass(10 * MS);
    sim_peer_set_up(merger.b, PATH_B, merger.stream);
    pass(10 * MS);
    struct sim_watch *all = WATCH(.kind = SIM_STATUS);
    struct sim_watch *to_a = WATCH(.kind = SIM_STATUS, .from = PATH_A, .to = "10.0.0.100:7000");
    struct sim_watch *to_b = WATCH(.kind = SIM_STATUS, .from = PATH_B, .to = "10.0.0.101:7000");
    pass(SECONDS);
    assert_int_equal(to_a->count, 5);
    assert_int_equal(to_b->count, 5);
    assert_int_equal(all->count, 10);
}

SCENARIO(a_revoked_replay_leaves_time_to_add_the_live_path)
{
    struct sim_writer *replay = publish(machine(), "aeron:udp?endpoint=10.0.0.2:9000|eos=false");
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?control-mode=manual");
    receive_at(reader, "aeron:udp?endpoint=10.0.0.2:9000");
    deliver(replay, reader, 10);
    struct sim_watch *revocations =
        WATCH(.kind = SIM_HEARTBEAT, .flags = RJ_HEARTBEAT_FLAG_REVOKED);
    sim_writer_revoke(replay);
    pass(50 * MS);
    receive_at(reader, "aeron:udp?endpoint=10.0.0.2:9001");
    pass(3 * SECONDS);
    assert_true(revocations->count > 0);
    assert_int_equal(reader->images_ended, 0);
}

SCENARIO(a_merged_stream_ends_at_its_true_end_when_one_path_ends_early)
{
    struct merger merger = make_merger();
    sim_peer_set_up(merger.a, PATH_A, merger.stream);
    pass(10 * MS);
    sim_peer_publish(merger.b, PATH_B, merger.stream, 0, 5);
    sim_peer_publish(merger.a, PATH_A, merger.stream, 0, 10);
    for (int second = 0; second < 4; second++) {
        sim_peer_beat(merger.a, PATH_A, merger.stream, 10, RJ_HEARTBEAT_FLAG_END);
        sim_peer_beat(merger.b, PATH_B, merger.stream, 5, 0);
        pass(SECONDS);
    }
    assert_int_equal(merger.reader->images_ended, 0);
    sim_peer_publish(merger.b, PATH_B, merger.stream, 5, 15);
    sim_peer_beat(merger.b, PATH_B, merger.stream, 20, RJ_HEARTBEAT_FLAG_END);
    WITHIN(4 * SECONDS, merger.reader->images_ended == 1);
    assert_int_equal(merger.reader->received, 20);
}

SCENARIO(a_replay_catches_up_with_live_data_and_is_dropped)
{
    struct merger merger = make_merger();
    sim_peer_set_up(merger.a, PATH_A, merger.stream);
    pass(10 * MS);
    sim_peer_publish(merger.b, PATH_B, merger.stream, 200, 20);
    pass(MS);
    assert_int_equal(merger.reader->received, 0);
    sim_peer_publish(merger.a, PATH_A, merger.stream, 0, 205);
    WITHIN(10 * MS, merger.reader->received == 220);
    assert_int_equal(rj_image_transport_count(merger.reader->latest->image), 2);
    stop_receiving_at(merger.reader, "aeron:udp?endpoint=" PATH_A);
    sim_peer_publish(merger.b, PATH_B, merger.stream, 220, 20);
    sim_peer_beat(merger.b, PATH_B, merger.stream, 240, RJ_HEARTBEAT_FLAG_END);
    WITHIN(4 * SECONDS, merger.reader->images_ended == 1);
    assert_int_equal(merger.reader->received, 240);
}

SCENARIO(ipc_and_spy_destinations_are_images_of_their_own)
{
    struct pair pair = unicast_pair("", "");
    struct sim_app *app = pair.writer->app;
    struct sim_writer *local = publish(app, "aeron:ipc");
    struct sim_reader *merger = subscribe(app, MANUAL);
    receive_at(merger, "aeron:ipc");
    receive_at(merger, "aeron-spy:aeron:udp?endpoint=10.0.0.2:9000");
    deliver(local, merger, 300);
    deliver(pair.writer, merger, 300);
    assert_int_equal(merger->received, 600);
    merger->may_be_cut = true;
    stop_receiving_at(merger, "aeron:ipc");
    WITHIN(10 * MS, merger->images_ended == 1 && !is_connected(local));
    finish(pair.writer, merger);
}
