/* Limits are refused quickly and clearly, and floods do not stop a stream that is already there. */
#include "tests/sim/scenario.h"

#define THERE "aeron:udp?endpoint=10.0.0.2:9000"
#define FLOOD 20000

static void assert_limited(struct sim_app *app, const char *reason, const char *setting)
{
    assert_contains(reason, setting);
    assert_int_equal(sim_driver_counter(app->node, RJ_DRIVER_LIMIT_REFUSALS), 1);
}

SCENARIO(the_publication_limit_is_refused_by_name_and_frees_up_again)
{
    struct sim_app *app = sim_app(NODE(.settings = "ramjet.limit.publications=2"));
    publish(app, THERE);
    struct sim_writer *second = publish(app, "aeron:ipc");
    assert_limited(app, refusal_to_publish(app, THERE), "ramjet.limit.publications");
    sim_writer_close(second);
    pass(4 * SECONDS);
    publish(app, THERE);
}

SCENARIO(the_client_limit_is_refused_by_name)
{
    struct sim_node *node = NODE(.settings = "ramjet.limit.clients=1");
    subscribe(sim_app(node), "aeron:ipc");
    struct sim_app *app = sim_app(node);
    assert_limited(app, refusal_to_subscribe(app, "aeron:ipc"), "ramjet.limit.clients");
}

SCENARIO(the_registration_limit_is_refused_by_name)
{
    struct sim_app *app = sim_app(NODE(.settings = "ramjet.limit.registrations=2"));
    subscribe(app, "aeron:ipc");
    publish(app, "aeron:ipc");
    assert_limited(app, refusal_to_subscribe(app, "aeron:ipc"), "ramjet.limit.registrations");
}

SCENARIO(the_socket_limit_is_refused_by_name)
{
    struct sim_app *app = sim_app(NODE(.settings = "ramjet.limit.sockets=2"));
    subscribe(app, "aeron:udp?endpoint=10.0.0.1:9000");
    publish(app, THERE);
    assert_limited(app, refusal_to_subscribe(app, "aeron:udp?endpoint=10.0.0.1:9001"),
                   "ramjet.limit.sockets");
}

SCENARIO(the_log_memory_limit_is_refused_by_name)
{
    struct sim_app *app = sim_app(NODE(.settings = "ramjet.limit.log.memory=1m"));
    publish(app, "aeron:ipc?term-length=256k");
    assert_limited(app, refusal_to_publish(app, "aeron:ipc?term-length=128k"),
                   "ramjet.limit.log.memory");
    publish(app, "aeron:ipc");
}

SCENARIO(the_destination_limit_is_refused_by_name)
{
    struct sim_app *app = sim_app(NODE(.settings = "ramjet.limit.destinations=1"));
    struct sim_writer *writer = publish(app, "aeron:udp?control-mode=manual");
    send_to(writer, THERE);
    struct rj_error error;
    assert_int_equal(rj_publication_add_destination(writer->publication,
                                                    "aeron:udp?endpoint=10.0.0.2:9001", MS, &error),
                     -1);
    assert_contains(error.message, "ramjet.limit.destinations");
}

SCENARIO(the_remote_term_limit_is_refused_by_name)
{
    struct sim_app *source = machine();
    struct sim_app *app = sim_app(NODE(.settings = "ramjet.limit.remote.term.length=128k"));
    struct sim_reader *reader = subscribe(app, THERE);
    deliver(publish(source, THERE "|term-length=128k"), reader, 1);
    struct sim_writer *refused = publish(source, THERE "|term-length=256k");
    WITHIN(10 * MS, sim_errors_with(app->node, "ramjet.limit.remote.term.length") == 1);
    assert_int_equal(sim_driver_counter(app->node, RJ_DRIVER_LIMIT_REFUSALS), 1);
    assert_false(is_connected(refused));
}

SCENARIO(images_leave_some_log_memory_to_publications)
{
    struct sim_app *app = sim_app(NODE(.settings = "ramjet.limit.log.memory=2m"));
    subscribe(app, "aeron:udp?endpoint=10.0.0.1:9000")->may_be_cut = true;
    struct sim_peer *peer = sim_peer(world, "10.0.0.100:7000");
    for (int index = 0; index < 20; index++) {
        sim_peer_set_up(peer, "10.0.0.1:9000",
                        &(struct sim_ledger){.stream_id = STREAM, .session_id = index});
        pass(MS);
    }
    assert_true(sim_errors_with(app->node, "ramjet.limit.log.memory") > 0);
    publish(app, "aeron:ipc");
}

SCENARIO(the_held_command_limit_is_refused_by_name_at_once)
{
    struct sim_node *node = NODE(.settings = "ramjet.limit.held.commands=2");
    struct sim_stock *stock = sim_stock(node);
    sim_name(world, "slow")->delay_ns = SECONDS;
    struct rj_command add = {.type = RJ_COMMAND_ADD_SUBSCRIPTION,
                             .stream_id = STREAM,
                             .text = rj_text_of("aeron:udp?endpoint=slow:9000")};
    int64_t first = sim_stock_send(stock, add);
    sim_stock_send(stock, add);
    assert_contains(sim_stock_ask(stock, add)->text.bytes, "ramjet.limit.held.commands");
    assert_null(sim_stock_answer(stock, first));
    assert_int_equal(sim_driver_counter(node, RJ_DRIVER_LIMIT_REFUSALS), 1);
    WITHIN(3 * SECONDS, stock->answers == 3);
    sim_stock_quit(stock);
}

SCENARIO(new_errors_are_rationed_and_all_are_counted)
{
    struct sim_app *app = machine();
    for (int index = 0; index < 1000; index++) {
        const char *name = TEXT("x%d", index);
        assert_contains(refusal_to_subscribe(app, name), name);
    }
    assert_int_equal(sim_system_counter(app->node, RJ_SYSTEM_ERRORS), 1000);
    assert_int_equal(sim_errors_with(app->node, "too quickly"), 800);
    pass(SECONDS);
    refusal_to_subscribe(app, "later");
    assert_int_equal(sim_errors_with(app->node, "later"), 1);
}

SCENARIO(running_out_of_counters_refuses_whole_adds_and_leaks_none)
{
    for (int spare = 0; spare < 5; spare++) {
        struct sim_app *app = sim_app(NODE(.counters = 192));
        subscribe(app, "aeron:ipc");
        while (app->node->counters.store.never_used < 192 - 16 - 5 * spare) {
            assert_non_null(rj_client_add_counter(app->client, 1001, "", 0, "filler", MS, NULL));
        }
        const char *channel = TEXT("aeron:udp?endpoint=%s:9000", app->node->address);
        sim_reader_begin(app, channel, STREAM);
        for (int index = 0; index < 3; index++) {
            sim_writer_begin(app, channel, STREAM, true);
            sim_writer_begin(app, "aeron:ipc", STREAM, true);
        }
        pass(SECONDS);
        assert_contains(app->last_error.message, "aeron.counters.buffer.length");
    }
}

SCENARIO(windows_that_add_up_to_more_than_the_receive_ring_get_one_warning)
{
    struct sim_app *source = machine();
    struct sim_node *node = NODE(.receive_ring = 64, .keeps_log = true);
    struct sim_reader *reader = subscribe(sim_app(node), THERE "|rcv-wnd=32k");
    struct sim_watch *status = WATCH(.kind = SIM_STATUS);
    struct sim_writer *writers[6];
    for (int index = 0; index < 6; index++) {
        writers[index] = publish(source, THERE);
        connect_to(reader, writers[index]);
        assert_int_equal(sim_lines_with(node, "raise ramjet.port.0.rx.ring"), index >= 2);
        assert_int_equal(sim_system_counter(node, RJ_SYSTEM_ERRORS), 0);
        assert_int_equal(status->last.frame.status.window, 32 * KIB);
    }
    node->receiver.stalled_until_ns = world->now.ns + 10 * MS;
    for (int index = 0; index < 6; index++) {
        writers[index]->unsent = 200;
    }
    WITHIN(5 * SECONDS, reader->received == 6 * 200);
    assert_true(node->adapters[0]->missed > 0);
}

/* Sends one packet of a flood in each step, and requires the stream to flow all the while. */
static void flood_beside(struct sim_writer *writer, struct sim_reader *reader,
                         void (*send)(struct sim_peer *, struct sim_writer *, int))
{
    struct sim_peer *peer = sim_peer(world, "10.0.0.100:7000");
    connect_to(reader, writer);
    writer->pause_ns = 100 * US;
    writer->unsent = FLOOD;
    for (int index = 0; index < FLOOD; index++) {
        send(peer, writer, index);
        pass(2 * US);
    }
    assert_true(reader->received > 1000);
    writer->unsent = 0;
    deliver(writer, reader, 1);
    assert_int_equal(reader->received, writer->ledger->count);
}

static void send_setup(struct sim_peer *peer, struct sim_writer *writer, int index)
{
    (void)writer;
    sim_peer_set_up(peer, "10.0.0.2:9000",
                    &(struct sim_ledger){.stream_id = STREAM, .session_id = index});
}

SCENARIO(a_flood_of_setups_is_held_to_the_image_limit)
{
    struct pair pair = unicast_pair("", "");
    pair.reader->may_be_cut = true;
    flood_beside(pair.writer, pair.reader, send_setup);
    assert_int_equal(pair.sink->host.log_count, pair.sink->settings->limits.images);
    assert_true(sim_driver_counter(pair.sink, RJ_DRIVER_LIMIT_REFUSALS) > FLOOD / 2);
    assert_true(sim_errors_with(pair.sink, "ramjet.limit.images") > 0);
    assert_true(pair.sink->cnc.errors.records[pair.sink->cnc.errors.length / 2] == 0);
    WITHIN(25 * SECONDS, pair.sink->host.log_count == 1);
    deliver(publish(pair.writer->app, THERE), pair.reader, 10);
}

static void send_registration(struct sim_peer *peer, struct sim_writer *writer, int index)
{
    peer->address.port = (uint16_t)(10000 + index);
    sim_peer_report(peer, "10.0.0.1:9000", writer->ledger,
                    rj_publication_position(writer->publication), 0,
                    index % 2 == 0 ? RJ_STATUS_FLAG_SEND_SETUP : 0);
}

SCENARIO(a_flood_of_registrations_is_held_to_the_destination_limit)
{
    struct sim_app *app = sim_app(NODE(.settings = "ramjet.limit.destinations=8"));
    struct sim_writer *writer =
        publish(app, "aeron:udp?control=10.0.0.1:9000|control-mode=dynamic");
    flood_beside(writer, subscribe(machine(), "aeron:udp?control=10.0.0.1:9000"),
                 send_registration);
    assert_int_equal(sim_sole_counter(app->node, RJ_COUNTER_TYPE_DESTINATIONS), 8);
    assert_true(sim_driver_counter(app->node, RJ_DRIVER_LIMIT_REFUSALS) > FLOOD / 2);
    WITHIN(6 * SECONDS, sim_sole_counter(app->node, RJ_COUNTER_TYPE_DESTINATIONS) == 1);
}

static void send_nak(struct sim_peer *peer, struct sim_writer *writer, int index)
{
    const struct sim_ledger *ledger = writer->ledger;
    int64_t position =
        ledger->count > 0 ? ledger->entries[rj_max(0, ledger->count - 1 - index % 40)].start : 0;
    sim_peer_nak(peer, "10.0.0.1:9001", ledger, position + (index % 3 == 0 ? 32 : 0), INT32_MAX);
}

SCENARIO(a_flood_of_naks_does_not_stop_new_data)
{
    struct pair pair = unicast_pair("|control=10.0.0.1:9001", "");
    flood_beside(pair.writer, pair.reader, send_nak);
    assert_true(sim_system_counter(pair.source, RJ_SYSTEM_NAKS_RECEIVED) > FLOOD / 2);
    assert_int_equal(sim_system_counter(pair.sink, RJ_SYSTEM_INVALID_PACKETS), 0);
}

static void send_arp(struct sim_peer *peer, struct sim_writer *writer, int index)
{
    (void)writer;
    uint8_t packet[SIM_ARP_LENGTH];
    uint32_t stranger = peer->address.ipv4;
    ((uint8_t *)&stranger)[3] = (uint8_t)(10 + index % 240);
    sim_packet_write_arp(packet, index % 3 == 0, stranger,
                         sim_address(index % 2 == 0 ? "10.0.0.1" : "10.0.0.2").ipv4);
    sim_network_send(world->network, &peer->nic, packet, sizeof(packet));
}

SCENARIO(a_flood_of_arp_does_not_push_out_a_neighbour_in_use)
{
    struct pair pair = unicast_pair("", "");
    flood_beside(pair.writer, pair.reader, send_arp);
    assert_int_equal(sim_port_counter(pair.source, RJ_PORT_UNRESOLVED_DROPS), 0);
    assert_int_equal(sim_system_counter(pair.sink, RJ_SYSTEM_NAKS_SENT), 0);
}
