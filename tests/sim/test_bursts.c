/* Bursts of commands: no stock client fails to write one, and no client holds up another. */
#include "tests/sim/scenario.h"

#define MIB (1024 * KIB)
#define MOST_WAIT (10 * MS)

static const struct rj_command any_command = {.type = RJ_COMMAND_NEXT_SESSION_ID};

/* With the command ring and the broadcast buffer that a driver has by default. */
static struct sim_node *full_size_node(const char *settings)
{
    return NODE(.settings = settings, .command_capacity = 8 * MIB, .event_capacity = 16 * MIB,
                .counters = 4096);
}

static int64_t commands_done(const struct sim_node *node)
{
    return sim_driver_counter(node, RJ_DRIVER_COMMANDS);
}

static int64_t add_subscription(struct sim_stock *stock, const char *channel)
{
    const struct rj_event *answer = SIM_ASK(stock, .type = RJ_COMMAND_ADD_SUBSCRIPTION,
                                            .stream_id = STREAM, .text = rj_text_of(channel));
    assert_int_equal(answer->type, RJ_EVENT_SUBSCRIPTION_READY);
    return answer->id;
}

static int64_t time_stock_command(struct sim_stock *stock)
{
    int64_t start_ns = world->now.ns;
    assert_int_equal(sim_stock_ask(stock, any_command)->type, RJ_EVENT_NEXT_SESSION_ID);
    return world->now.ns - start_ns;
}

static int64_t time_command(struct sim_app *app)
{
    int64_t start_ns = world->now.ns;
    struct rj_request *request = rj_client_next_session_id_async(app->client, STREAM, NULL);
    WITHIN(5 * SECONDS, rj_request_poll(request, NULL) == RJ_REQUEST_DONE);
    rj_request_release(request);
    return world->now.ns - start_ns;
}

SCENARIO(bursts_of_destination_commands_all_succeed_and_hold_up_nobody)
{
    enum {
        CLIENTS = 4,
        COMMANDS = 5000
    };
    struct sim_node *node = full_size_node(NULL);
    struct sim_stock *bystander = sim_stock(node);
    struct sim_app *app = sim_app(node);
    struct sim_stock *clients[CLIENTS];
    int64_t subscriptions[CLIENTS];
    for (int index = 0; index < CLIENTS; index++) {
        clients[index] = sim_stock(node);
        clients[index]->is_c_client = true;
        subscriptions[index] = add_subscription(clients[index], "aeron:udp?control-mode=manual");
    }
    int64_t end = commands_done(node) + CLIENTS * COMMANDS;
    for (int index = 0; index < CLIENTS * COMMANDS; index++) {
        int client = index / COMMANDS;
        int32_t type = index % 2 == 0 ? RJ_COMMAND_ADD_RECEIVE_DESTINATION
                                      : RJ_COMMAND_REMOVE_RECEIVE_DESTINATION;
        const char *channel = TEXT("aeron:udp?endpoint=10.0.0.1:%d", 9000 + client);
        assert_true(SIM_SEND(clients[client], .type = type, .target_id = subscriptions[client],
                             .text = rj_text_of(channel)) >= 0);
    }
    assert_true(time_stock_command(bystander) < MOST_WAIT);
    assert_true(time_command(app) < MOST_WAIT);
    assert_true(commands_done(node) < end - CLIENTS * COMMANDS / 2);
    assert_true(sim_driver_counter(node, RJ_DRIVER_COMMANDS_HELD) > CLIENTS * COMMANDS / 2);

    WITHIN(SECONDS, commands_done(node) == end + 2);
    pass(MS);
    assert_int_equal(bystander->refusals, 0);
    int64_t timed = 0;
    for (int bucket = RJ_DRIVER_COMMANDS_WITHIN_10US; bucket <= RJ_DRIVER_COMMANDS_SLOWER;
         bucket++) {
        timed += sim_driver_counter(node, (enum rj_driver_counter)bucket);
    }
    assert_int_equal(timed, commands_done(node));
    assert_true(sim_driver_counter(node, RJ_DRIVER_COMMANDS_WITHIN_10US) < CLIENTS * COMMANDS / 2);
    for (int index = 0; index < CLIENTS; index++) {
        sim_stock_quit(clients[index]);
    }
}

SCENARIO(a_paced_flood_keeps_the_ring_empty_and_takes_only_its_turn)
{
    struct sim_node *node = NODE(.event_capacity = 1024 * KIB);
    struct sim_stock *flooder = sim_stock(node);
    struct sim_stock *bystander = sim_stock(node);
    struct sim_app *app = sim_app(node);
    add_subscription(flooder, "aeron:ipc");
    for (int count = 0; count < 20000; count++) {
        assert_true(sim_stock_send(flooder, any_command) >= 0);
        if (count % 32 == 0) {
            sim_step(world);
        }
    }
    WITHIN(SECONDS, sim_driver_counter(node, RJ_DRIVER_EVENT_WAITS) > 0);
    assert_true(time_stock_command(bystander) < MOST_WAIT);
    assert_true(time_command(app) < 100 * US);
    assert_true(sim_sole_counter(node, RJ_COUNTER_TYPE_CLIENT_QUEUE) > 10000);
    WITHIN(5 * SECONDS, sim_sole_counter(node, RJ_COUNTER_TYPE_CLIENT_QUEUE) == 0);
    sim_stock_quit(flooder);
}

SCENARIO(past_its_bound_a_client_cannot_add_but_can_remove_and_reject)
{
    struct sim_node *node = NODE(.settings = "ramjet.limit.held.commands=4");
    struct sim_stock *stock = sim_stock(node);
    sim_name(world, "slow")->address = "10.0.0.1";
    sim_name(world, "slow")->delay_ns = SECONDS;
    struct sim_writer *writer = publish(sim_app(node), "aeron:ipc");
    int64_t subscription = add_subscription(stock, "aeron:ipc");
    struct rj_command add = {.type = RJ_COMMAND_ADD_SUBSCRIPTION,
                             .text = rj_text_of("aeron:udp?endpoint=slow:9000")};
    sim_stock_send(stock, add);
    int64_t ids[100];
    for (int index = 0; index < 99; index++) {
        ids[index] = SIM_SEND(stock, .type = RJ_COMMAND_REJECT_IMAGE,
                              .target_id = rj_publication_registration_id(writer->publication),
                              .text = rj_text_of("no"));
    }
    ids[99] = SIM_SEND(stock, .type = RJ_COMMAND_REMOVE_SUBSCRIPTION, .target_id = subscription);
    assert_int_equal(sim_stock_ask(stock, add)->code, RJ_FAULT_TRY_AGAIN);
    WITHIN(3 * SECONDS, sim_stock_answer(stock, ids[99]) != NULL);
    for (int index = 0; index < 100; index++) {
        assert_int_equal(sim_stock_answer(stock, ids[index])->type, RJ_EVENT_SUCCESS);
    }
    sim_stock_quit(stock);
}

SCENARIO(libramjet_adds_nothing_to_what_stock_clients_read)
{
    struct sim_node *node = NODE(0);
    struct sim_stock *stock = sim_stock(node);
    struct sim_app *app = sim_app(node);
    add_subscription(stock, "aeron:udp?control-mode=manual");
    struct sim_reader *reader = subscribe(app, "aeron:ipc");
    pass(MS);
    int64_t tail = rj_broadcast_tail(&node->cnc.events);
    connect_to(reader, publish(app, "aeron:ipc"));
    for (int count = 0; count < 10000; count++) {
        assert_true(time_command(app) < 100 * US);
    }
    assert_int_equal(rj_broadcast_tail(&node->cnc.events), tail);
    sim_stock_quit(stock);
}

/* Each makes two events for every client. */
static void churn_counters(struct sim_app *app, int count)
{
    for (int index = 0; index < count; index++) {
        int64_t start_ns = world->now.ns;
        struct rj_client_counter *counter =
            rj_client_add_counter(app->client, 1001, "", 0, "churn", SECONDS, NULL);
        assert_non_null(counter);
        assert_true(rj_client_counter_close(counter, SECONDS, NULL));
        assert_true(world->now.ns - start_ns < MOST_WAIT);
        pass(MS);
    }
}

SCENARIO(a_stopped_libramjet_client_holds_up_nobody_and_misses_nothing)
{
    struct sim_node *node = NODE(.counters = 2048);
    struct sim_app *sleeper = sim_app(node);
    struct sim_app *busy = sim_app(node);
    subscribe(sleeper, "aeron:ipc");
    subscribe(busy, "aeron:ipc");
    pass(MS);
    int before = sleeper->notices[RJ_NOTICE_COUNTER_UNAVAILABLE];
    sleeper->process.actor.stalled_until_ns = RJ_NEVER;
    churn_counters(busy, 700);
    assert_true(sim_driver_counter(node, RJ_DRIVER_EVENT_WAITS) > 0);
    sleeper->process.actor.stalled_until_ns = 0;
    WITHIN(100 * MS, sleeper->notices[RJ_NOTICE_COUNTER_UNAVAILABLE] == before + 700);
    assert_true(rj_client_check(sleeper->client, NULL));
}

SCENARIO(a_libramjet_client_that_stays_stopped_is_told_that_it_lost_events)
{
    struct sim_node *node = NODE(.counters = 2048);
    struct sim_app *sleeper = sim_app(node);
    subscribe(sleeper, "aeron:ipc");
    sleeper->process.actor.stalled_until_ns = RJ_NEVER;
    churn_counters(sim_app(node), 3000);
    assert_int_equal(sim_driver_counter(node, RJ_DRIVER_CLIENTS_LAPPED), 1);
    sleeper->process.actor.stalled_until_ns = 0;
    WITHIN(10 * MS, sleeper->notices[RJ_NOTICE_DISCONNECTED] == 1);
    assert_int_equal(sleeper->last_error.code, RJ_ERROR_EVENTS_LOST);
}

/* Valid, and answered with success: there is no such destination. */
static struct rj_command removal(int64_t subscription, int64_t longest)
{
    const char *channel =
        TEXT("aeron:udp?endpoint=10.0.0.1:9000|alias=%0*d", (int)sim_between(world, 1, longest), 0);
    return (struct rj_command){.type = RJ_COMMAND_REMOVE_RECEIVE_DESTINATION,
                               .target_id = subscription,
                               .text = rj_text_of(channel)};
}

/* Stops the driver, fills the ring, lets the C client overrun it, and checks what is carried out.
 */
static void overrun(struct sim_node *node, struct sim_stock *stock, int64_t subscription)
{
    const struct rj_command_ring *ring = &node->cnc.commands;
    struct written {
        int64_t id;
        int64_t start;
        int64_t end;
        bool is_intact;
    } commands[256];
    int count = 0;
    node->conductor.stalled_until_ns = RJ_NEVER;
    stock->is_c_client = false;
    for (;; count++) {
        struct rj_command command = removal(subscription, 100);
        int64_t id = sim_stock_send(stock, command);
        if (id < 0) {
            break;
        }
        int64_t length = rj_command_length(&command);
        int64_t start =
            (ring->trailer->tail - rj_record_space((int32_t)length)) & (ring->capacity - 1);
        commands[count] = (struct written){id, start, start + RJ_RECORD_HEADER + length};
    }
    uint8_t before[4 * KIB];
    memcpy(before, ring->data, sizeof(before));
    stock->is_c_client = true;
    for (int64_t failures = sim_between(world, 1, 3); failures > 0; failures--) {
        struct rj_command command = removal(subscription, 400);
        command.text = rj_text_of(TEXT("%s|x=%0120d", command.text.bytes, 0));
        assert_int_equal(sim_stock_send(stock, command), -1);
    }
    stock->is_c_client = false;
    int64_t intact = 0;
    for (int index = 0; index < count; index++) {
        struct written *command = &commands[index];
        command->is_intact = memcmp(before + command->start, ring->data + command->start,
                                    (size_t)(command->end - command->start)) == 0;
        intact += command->is_intact;
    }

    int64_t done = commands_done(node);
    int64_t overruns = sim_driver_counter(node, RJ_DRIVER_RING_OVERRUNS);
    node->conductor.stalled_until_ns = 0;
    WITHIN(50 * MS, rj_command_ring_used(ring) == 0);
    assert_true(time_stock_command(stock) < 50 * MS);
    WITHIN(SECONDS, sim_driver_counter(node, RJ_DRIVER_COMMANDS_HELD) == 0);
    pass(MS);
    assert_int_equal(commands_done(node) - done, intact + 1);
    assert_int_equal(stock->refusals, 0);
    assert_true(intact == count || sim_driver_counter(node, RJ_DRIVER_RING_OVERRUNS) > overruns);
    for (int index = 0; index < count; index++) {
        assert_int_equal(sim_stock_answer(stock, commands[index].id) != NULL,
                         commands[index].is_intact);
    }
}

SCENARIO(after_an_overrun_every_whole_command_is_carried_out_and_no_other)
{
    for (int round = 0; round < 4; round++) {
        struct sim_node *node = NODE(.command_capacity = 4 * KIB, .event_capacity = 1024 * KIB);
        node->audit.is_off = true;
        /* The client's id lands where a record has its length. */
        node->cnc.commands.trailer->next_id +=
            round == 0 ? 0 : (INT64_C(24) << 8) << (round - 1) * 8;
        struct sim_stock *stock = sim_stock(node);
        int64_t subscription = add_subscription(stock, "aeron:udp?control-mode=manual");
        for (int count = 0; count < 100; count++) {
            overrun(node, stock, subscription);
        }
        assert_true(sim_errors_with(node, "found the command ring full") > 50);
        sim_stock_quit(stock);
    }
}

SCENARIO(libramjet_names_the_overrun_that_destroyed_its_command)
{
    struct sim_node *node = NODE(.command_capacity = 4 * KIB);
    struct sim_app *app = sim_app(node);
    struct sim_stock *stock = sim_stock(node);
    node->audit.is_off = true;
    node->conductor.stalled_until_ns = world->now.ns + MS;
    struct rj_request *request = rj_client_next_session_id_async(app->client, STREAM, NULL);
    WITHIN(100 * US, rj_command_ring_used(&node->cnc.commands) > 0);
    stock->is_c_client = true;
    while (SIM_SEND(stock, .type = RJ_COMMAND_ADD_SUBSCRIPTION, .text = rj_text_of("aeron:ipc")) >=
           0) {
    }
    struct rj_error error;
    assert_false(rj_request_wait(request, SECONDS, &error) == RJ_REQUEST_DONE);
    assert_contains(error.message, "overrun the command ring");
    rj_request_release(request);
    sim_stock_quit(stock);
}

static struct rj_command rejection_of_new_image(struct sim_node *node, struct sim_stock *stock,
                                                int64_t *subscription)
{
    node->audit.is_off = true;
    stock->is_c_client = true;
    *subscription = add_subscription(stock, TEXT("aeron:udp?endpoint=%s:9000", node->address));
    struct sim_writer *writer =
        publish(machine(), TEXT("aeron:udp?endpoint=%s:9000", node->address));
    WITHIN(SECONDS, is_connected(writer));
    return (struct rj_command){
        .type = RJ_COMMAND_REJECT_IMAGE, .target_id = *subscription + 1, .text = rj_text_of("bad")};
}

SCENARIO(a_c_clients_rejections_keep_their_place_before_its_removal)
{
    struct sim_node *node = full_size_node(NULL);
    struct sim_stock *stock = sim_stock(node);
    int64_t subscription;
    struct rj_command rejection = rejection_of_new_image(node, stock, &subscription);
    for (int count = 0; count < 30000; count++) {
        assert_int_equal(sim_stock_send(stock, rejection), 0);
    }
    SIM_ASK(stock, .type = RJ_COMMAND_REMOVE_SUBSCRIPTION, .target_id = subscription);
    assert_int_equal(sim_system_counter(node, RJ_SYSTEM_IMAGES_REJECTED), 30000);
    sim_stock_quit(stock);
}

SCENARIO(a_c_clients_rejections_are_found_whole_after_an_overrun)
{
    struct sim_node *node = NODE(.command_capacity = 4 * KIB);
    struct sim_stock *stock = sim_stock(node);
    int64_t subscription;
    struct rj_command rejection = rejection_of_new_image(node, stock, &subscription);
    int64_t written = 0;
    while (sim_stock_send(stock, rejection) == 0) {
        written++;
    }
    assert_int_equal(sim_stock_send(stock, removal(subscription, 1)), -1);
    WITHIN(50 * MS, sim_system_counter(node, RJ_SYSTEM_IMAGES_REJECTED) >= written - 2);
    sim_stock_quit(stock);
}

SCENARIO(a_flood_of_unknown_commands_takes_only_its_turn)
{
    struct sim_node *node = NODE(.event_capacity = 1024 * KIB);
    struct sim_stock *flooder = sim_stock(node);
    struct sim_stock *bystander = sim_stock(node);
    for (int count = 0; count < 5000; count++) {
        WITHIN(SECONDS, SIM_SEND(flooder, .type = RJ_COMMAND_LAST + 1) >= 0);
    }
    assert_true(time_stock_command(bystander) < 2 * MOST_WAIT);
    WITHIN(5 * SECONDS, flooder->refusals == 5000);
}

SCENARIO(a_client_that_stops_while_it_opens_a_socket_keeps_nobody_from_theirs)
{
    struct sim_node *node = NODE(.counters = 2048);
    struct sim_app *sleeper = sim_app(node);
    struct sim_app *busy = sim_app(node);
    subscribe(sleeper, "aeron:ipc");
    subscribe(busy, "aeron:ipc");
    node->host.no_room_chance = 1;
    sim_reader_begin(sleeper, "aeron:udp?endpoint=10.0.0.1:9000", STREAM);
    pass(MS);
    sleeper->process.actor.stalled_until_ns = RJ_NEVER;
    churn_counters(busy, 500);
    node->host.no_room_chance = 0;
    int64_t start_ns = world->now.ns;
    subscribe(busy, "aeron:udp?endpoint=10.0.0.1:9001");
    assert_true(world->now.ns - start_ns < MOST_WAIT);
    sleeper->process.actor.stalled_until_ns = 0;
}

SCENARIO(a_client_that_closes_with_many_counters_holds_up_no_stock_client)
{
    struct sim_node *node =
        NODE(.settings = "ramjet.limit.registrations=8192\nramjet.events.pace=200k",
             .counters = 8192);
    struct sim_stock *bystander = sim_stock(node);
    struct sim_app *app = sim_app(node);
    add_subscription(bystander, "aeron:ipc");
    for (int count = 0; count < 4000; count++) {
        assert_non_null(rj_client_add_counter(app->client, 1001, "", 0, "many", SECONDS, NULL));
    }
    sim_app_quit(app);
    pass(5 * MS);
    assert_true(time_stock_command(bystander) < MOST_WAIT);
    sim_stock_quit(bystander);
}
