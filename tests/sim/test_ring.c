/* The command ring and the event buffer, with clients that die, stall, flood or write junk. */
#include "tests/sim/scenario.h"

#define LIVENESS (10 * SECONDS)
#define TICK SECONDS
#define CLAIM_LENGTH 64

static const struct rj_command any_command = {.type = RJ_COMMAND_NEXT_SESSION_ID};

static void *claim(struct sim_node *node, struct rj_client_table *client_table, int32_t slot)
{
    struct rj_command_writer writer = {&node->cnc.commands, client_table, slot};
    void *message = rj_command_ring_claim(&writer, any_command.type, CLAIM_LENGTH, 0);
    assert_non_null(message);
    return message;
}

/* The audit cannot follow the ring past a record that is not sound. */
static struct rj_record *claim_for_damage(struct sim_node *node,
                                          struct rj_client_table *client_table)
{
    struct rj_record *record = (struct rj_record *)claim(node, client_table, 0) - 1;
    sim_audit_commands(&node->audit);
    return record;
}

static int64_t unblocked_commands(const struct sim_node *node)
{
    return sim_system_counter(node, RJ_SYSTEM_UNBLOCKED_COMMANDS);
}

SCENARIO(a_slow_commit_after_a_long_idle_is_carried_out)
{
    struct sim_node *node = NODE(0);
    struct sim_stock *stock = sim_stock(node);
    pass(3 * LIVENESS);
    void *message = claim(node, NULL, 0);
    pass(LIVENESS - TICK);
    struct rj_command command = any_command;
    command.client_id = stock->id;
    command.correlation_id = rj_command_ring_next_id(&node->cnc.commands);
    rj_command_encode(&command, message);
    rj_command_ring_commit(message);
    WITHIN(10 * MS, sim_stock_answer(stock, command.correlation_id) != NULL);
    assert_int_equal(unblocked_commands(node), 0);
}

static void outwait_unknown_claim(bool is_marked, bool fills_ring)
{
    struct sim_node *node = NODE(0);
    struct sim_stock *stock = sim_stock(node);
    struct rj_record *record = claim_for_damage(node, NULL);
    if (!is_marked) {
        *record = (struct rj_record){0};
    }
    int64_t commands = 0;
    while ((fills_ring || commands == 0) && sim_stock_send(stock, any_command) >= 0) {
        commands++;
    }
    pass(LIVENESS - 10 * MS);
    assert_int_equal(stock->answers, 0);
    assert_true(sim_driver_counter(node, RJ_DRIVER_RING_OLDEST_NS) > LIVENESS - 2 * TICK);
    assert_true(sim_driver_counter(node, RJ_DRIVER_RING_USED) > CLAIM_LENGTH);
    WITHIN(4 * TICK, stock->answers == commands);
    assert_int_equal(unblocked_commands(node), 1);
}

SCENARIO(an_unknown_clients_claim_is_skipped_after_the_timeout)
{
    outwait_unknown_claim(true, false);
}

SCENARIO(an_unknown_clients_unmarked_claim_is_skipped_after_the_timeout)
{
    outwait_unknown_claim(false, false);
}

SCENARIO(a_stuck_claim_is_skipped_on_a_full_ring_too)
{
    outwait_unknown_claim(true, true);
}

static void die_in_claim(bool is_marked)
{
    struct sim_node *node = NODE(0);
    struct sim_app *victim = sim_app(node);
    struct sim_stock *stock = sim_stock(node);
    subscribe(victim, "aeron:udp?endpoint=10.0.0.1:9000");
    struct rj_record *record = claim_for_damage(node, node->cnc.client_table);
    if (!is_marked) {
        *record = (struct rj_record){0};
    }
    int64_t id = sim_stock_send(stock, any_command);
    pass(2 * SECONDS);
    assert_null(sim_stock_answer(stock, id));
    sim_app_kill(victim);
    WITHIN(20 * MS, sim_stock_answer(stock, id) != NULL);
    WITHIN(20 * MS, node->host.socket_count == 0);
    assert_int_equal(unblocked_commands(node), 1);
    assert_int_equal(sim_driver_counter(node, RJ_DRIVER_CLIENTS_DEPARTED), 1);
}

SCENARIO(a_dead_libramjet_clients_claim_is_skipped_at_once)
{
    die_in_claim(true);
}

SCENARIO(a_dead_libramjet_clients_unmarked_claim_is_skipped_at_once)
{
    die_in_claim(false);
}

SCENARIO(a_dead_client_is_not_blamed_for_a_live_ones_claim)
{
    struct sim_node *node = NODE(0);
    struct sim_app *victim = sim_app(node);
    subscribe(victim, "aeron:ipc");
    void *message = claim(node, NULL, 0);
    sim_app_kill(victim);
    pass(2 * SECONDS);
    assert_int_equal(unblocked_commands(node), 0);
    rj_command_encode(&(struct rj_command){.type = any_command.type}, message);
    rj_command_ring_commit(message);
}

static void write_junk(int32_t length, int32_t type)
{
    struct sim_node *node = NODE(0);
    struct sim_stock *stock = sim_stock(node);
    struct rj_record *record = claim_for_damage(node, NULL);
    *record = (struct rj_record){length, type};
    assert_int_equal(sim_stock_ask(stock, any_command)->type, RJ_EVENT_NEXT_SESSION_ID);
    pass(3 * LIVENESS);
    assert_int_equal(sim_system_counter(node, RJ_SYSTEM_ERRORS), 1);
    assert_int_equal(sim_stock_ask(stock, any_command)->type, RJ_EVENT_NEXT_SESSION_ID);
}

SCENARIO(a_record_of_type_0_is_counted_once)
{
    write_junk(RJ_RECORD_HEADER + CLAIM_LENGTH, 0);
}

SCENARIO(a_record_with_text_for_a_length_is_counted_once)
{
    write_junk(1869768048, RJ_COMMAND_ADD_PUBLICATION);
}

SCENARIO(events_are_paced_so_that_a_stock_client_that_pauses_is_not_lapped)
{
    struct sim_node *node = NODE(0);
    struct sim_stock *sleeper = sim_stock(node);
    struct sim_stock *flooder = sim_stock(node);
    SIM_ASK(sleeper, .type = RJ_COMMAND_ADD_SUBSCRIPTION, .text = rj_text_of("aeron:ipc"));
    sleeper->actor.stalled_until_ns = world->now.ns + 2 * SECONDS;
    int64_t start = rj_broadcast_tail(&node->cnc.events);
    int64_t commands = 0;
    while (world->now.ns < sleeper->actor.stalled_until_ns) {
        commands += commands < 5000 && sim_stock_send(flooder, any_command) >= 0;
        sim_step(world);
    }
    int64_t capacity = node->cnc.events.capacity;
    assert_in_range(rj_broadcast_tail(&node->cnc.events) - start, capacity * 7 / 8, capacity - 1);
    assert_true(sim_driver_counter(node, RJ_DRIVER_EVENT_WAITS) > 0);
    WITHIN(LIVENESS, flooder->answers == commands);
    sim_stock_quit(sleeper);
}

/* Each answer takes 24 bytes or more of the event buffer. */
static void ask_for_session_ids(struct sim_app *app, int count)
{
    for (int index = 0; index < count; index++) {
        struct rj_request *request;
        WITHIN(LIVENESS,
               (request = rj_client_next_session_id_async(app->client, STREAM, NULL)) != NULL);
        WITHIN(LIVENESS, rj_request_poll(request, NULL) == RJ_REQUEST_DONE);
        rj_request_release(request);
    }
}

SCENARIO(libramjet_clients_are_not_paced)
{
    struct sim_app *app = machine();
    int64_t start_ns = world->now.ns;
    ask_for_session_ids(app, 10000);
    assert_true(world->now.ns - start_ns < 200 * MS);
}

SCENARIO(events_wait_for_a_libramjet_client_without_a_ring_that_pauses)
{
    struct sim_node *node = NODE(.has_no_event_rings = true);
    struct sim_app *sleeper = sim_app(node);
    subscribe(sleeper, "aeron:ipc");
    int64_t waking_ns = world->now.ns + SECONDS;
    sleeper->process.actor.stalled_until_ns = waking_ns;
    ask_for_session_ids(sim_app(node), 10000);
    assert_in_range(world->now.ns, waking_ns, waking_ns + 200 * MS);
    assert_true(rj_client_check(sleeper->client, NULL));
    assert_int_equal(sim_driver_counter(node, RJ_DRIVER_CLIENTS_LAPPED), 0);
}

SCENARIO(a_short_event_does_not_overtake_a_long_one_that_waits_for_room)
{
    const int64_t room_for_the_short_one = 88;
    struct sim_node *node = NODE(.settings = "aeron.timer.interval=10ms", .event_capacity = 4 * KIB,
                                 .has_no_event_rings = true);
    struct sim_app *paused = sim_app(node);
    struct sim_app *busy = sim_app(node);
    struct sim_reader *reader = subscribe(paused, "aeron:udp?endpoint=10.0.0.1:9000");
    for (int count = 0; count < 5; count++) {
        subscribe(busy, "aeron:ipc");
    }
    pass(MS);
    paused->process.actor.stalled_until_ns = RJ_NEVER;
    int64_t lap = rj_broadcast_tail(&node->cnc.events) + node->cnc.events.capacity;
    while (lap - rj_broadcast_tail(&node->cnc.events) > room_for_the_short_one) {
        rj_request_release(rj_client_next_session_id_async(busy->client, STREAM, NULL));
        pass(20 * US);
    }
    struct sim_peer *peer = sim_peer(world, "10.0.0.9:7000");
    struct sim_ledger *stream = sim_ledger(world, STREAM, 1, 1);
    sim_peer_set_up(peer, "10.0.0.1:9000", stream);
    WITHIN(MS, sim_driver_counter(node, RJ_DRIVER_EVENT_WAITS) == 1);
    pass(MS);
    sim_peer_beat(peer, "10.0.0.1:9000", stream, 0,
                  RJ_HEARTBEAT_FLAG_END | RJ_HEARTBEAT_FLAG_REVOKED);
    pass(50 * MS);
    paused->process.actor.stalled_until_ns = 0;
    WITHIN(10 * MS, reader->images_ended == 1);
}

SCENARIO(events_overtake_a_libramjet_client_without_a_ring_that_has_stopped)
{
    struct sim_node *node = NODE(.has_no_event_rings = true);
    struct sim_app *sleeper = sim_app(node);
    subscribe(sleeper, "aeron:ipc");
    sleeper->process.actor.stalled_until_ns = RJ_NEVER;
    int64_t start_ns = world->now.ns;
    ask_for_session_ids(sim_app(node), 10000);
    assert_in_range(world->now.ns - start_ns, 2 * SECONDS, 3 * SECONDS);
    assert_int_equal(sim_driver_counter(node, RJ_DRIVER_CLIENTS_LAPPED), 1);
    sleeper->process.actor.stalled_until_ns = 0;
    WITHIN(10 * MS, sleeper->notices[RJ_NOTICE_DISCONNECTED] == 1);
    assert_int_equal(sleeper->last_error.code, RJ_ERROR_EVENTS_LOST);
}

/* How long a fixed number of messages take, while `flooder` keeps the ring full of commands. */
static int64_t time_stream(struct pair pair, struct sim_writer *flooder)
{
    int64_t start_ns = world->now.ns;
    pair.writer->unsent = 5000;
    while (!sim_has_caught_up(pair.reader, pair.writer)) {
        assert_true(world->now.ns - start_ns < SECONDS);
        while (flooder != NULL && rj_client_pending(flooder->app->client, NULL, NULL) < 200) {
            const char *destination = "aeron:udp?endpoint=10.0.0.2:9001";
            rj_request_detach(
                rj_publication_add_destination_async(flooder->publication, destination, NULL));
            rj_request_detach(
                rj_publication_remove_destination_async(flooder->publication, destination, NULL));
        }
        sim_step(world);
    }
    return world->now.ns - start_ns;
}

SCENARIO(a_command_burst_does_not_starve_a_stream)
{
    struct pair pair = unicast_pair("", "");
    pair.writer->shortest = pair.writer->longest = 1000;
    int64_t quiet_ns = time_stream(pair, NULL);
    struct sim_writer *flooder = publish(sim_app(pair.source), "aeron:udp?control-mode=manual");
    assert_true(time_stream(pair, flooder) < quiet_ns * 5 / 4);
    assert_true(sim_driver_counter(pair.source, RJ_DRIVER_COMMANDS) > 1000);
    assert_int_equal(flooder->app->notices[RJ_NOTICE_ERROR], 0);
}
