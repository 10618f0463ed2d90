/* Commands: their answers, the order of their events, and what holds up whom. */
#include "tests/sim/scenario.h"

#define HERE "aeron:udp?endpoint=10.0.0.1:9000"

static const struct rj_event *add(struct sim_stock *stock, int32_t type, const char *channel)
{
    return SIM_ASK(stock, .type = type, .stream_id = STREAM, .text = rj_text_of(channel));
}

static void assert_story(struct sim_stock *stock, int64_t duration_ns, const char *story)
{
    pass(duration_ns);
    assert_string_equal(sim_stock_story(stock), story);
}

SCENARIO(ipc_events_come_in_order)
{
    struct sim_stock *stock = sim_stock(NODE(0));
    int64_t subscription = add(stock, RJ_COMMAND_ADD_SUBSCRIPTION, "aeron:ipc")->id;
    assert_story(stock, MS, "counter ready, subscription ready");
    int64_t publication = add(stock, RJ_COMMAND_ADD_PUBLICATION, "aeron:ipc")->id;
    assert_story(stock, MS, "publication ready, available image");
    int64_t second = add(stock, RJ_COMMAND_ADD_SUBSCRIPTION, "aeron:ipc")->id;
    assert_story(stock, MS, "subscription ready, available image");
    SIM_ASK(stock, .type = RJ_COMMAND_REMOVE_SUBSCRIPTION, .target_id = second);
    assert_story(stock, 3 * SECONDS, "success");
    SIM_ASK(stock, .type = RJ_COMMAND_REJECT_IMAGE, .target_id = publication,
            .text = rj_text_of("no"));
    assert_story(stock, MS, "publication error, unavailable image, success");
    assert_story(stock, 12 * SECONDS, "available image");
    SIM_ASK(stock, .type = RJ_COMMAND_REMOVE_PUBLICATION, .target_id = publication);
    assert_story(stock, 3 * SECONDS, "success, unavailable image");
    SIM_ASK(stock, .type = RJ_COMMAND_REMOVE_SUBSCRIPTION, .target_id = subscription);
    SIM_SEND(stock, .type = RJ_COMMAND_CLOSE_CLIENT);
    assert_story(stock, 3 * SECONDS, "success, unavailable counter");
}

SCENARIO(network_events_come_in_order)
{
    struct sim_stock *stock = sim_stock(NODE(0));
    int64_t publication = add(stock, RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION, HERE)->id;
    assert_story(stock, MS, "counter ready, exclusive publication ready");
    int64_t merger = add(stock, RJ_COMMAND_ADD_SUBSCRIPTION, "aeron:udp?control-mode=manual")->id;
    const char *destinations[] = {"aeron-spy:" HERE, HERE};
    for (int index = 0; index < 2; index++) {
        sim_stock_story(stock);
        SIM_ASK(stock, .type = RJ_COMMAND_ADD_RECEIVE_DESTINATION, .target_id = merger,
                .text = rj_text_of(destinations[index]));
        assert_story(stock, SECONDS, "success, available image");
    }
    SIM_ASK(stock, .type = RJ_COMMAND_REMOVE_RECEIVE_DESTINATION, .target_id = merger,
            .text = rj_text_of(destinations[0]));
    assert_story(stock, MS, "success, unavailable image");
    SIM_ASK(stock, .type = RJ_COMMAND_REMOVE_PUBLICATION, .target_id = publication);
    assert_story(stock, 4 * SECONDS, "success, unavailable image");
    sim_stock_quit(stock);
}

SCENARIO(a_silent_stock_client_is_timed_out_with_its_counters)
{
    struct sim_node *node = NODE(0);
    struct sim_stock *silent = sim_stock(node);
    struct sim_stock *witness = sim_stock(node);
    int64_t counter = SIM_ASK(silent, .type = RJ_COMMAND_ADD_COUNTER, .counter_type = 1001)->id;
    assert_int_equal(
        SIM_ASK(witness, .type = RJ_COMMAND_REMOVE_COUNTER, .target_id = counter)->code,
        RJ_FAULT_UNKNOWN_COUNTER);
    silent->actor.stalled_until_ns = RJ_NEVER;
    assert_story(witness, 9 * SECONDS, "counter ready, counter ready, error");
    assert_story(witness, 3 * SECONDS, "client timeout, unavailable counter, unavailable counter");
    assert_int_equal(sim_system_counter(node, RJ_SYSTEM_CLIENT_TIMEOUTS), 1);
}

SCENARIO(a_client_that_is_timed_out_while_it_lives_is_told_and_cannot_offer)
{
    struct pair pair = unicast_pair("", "");
    struct sim_app *sleeper = pair.writer->app;
    deliver(pair.writer, pair.reader, 100);
    sleeper->process.actor.stalled_until_ns = RJ_NEVER;
    WITHIN(12 * SECONDS, sim_system_counter(pair.source, RJ_SYSTEM_CLIENT_TIMEOUTS) == 1);
    pass(MS);
    assert_true(rj_publication_offer(pair.writer->publication, "x", 1) < 0);
    pass(3 * SECONDS);
    assert_true(rj_publication_offer(pair.writer->publication, "x", 1) < 0);
    sleeper->process.actor.stalled_until_ns = 0;
    WITHIN(10 * MS, sleeper->notices[RJ_NOTICE_DISCONNECTED] == 1);
    assert_int_equal(sleeper->last_error.code, RJ_ERROR_CLIENT_TIMED_OUT);
    assert_int_equal(rj_publication_offer(pair.writer->publication, "x", 1), RJ_OFFER_CLOSED);
}

SCENARIO(steps_of_the_wall_clock_time_nobody_out)
{
    struct pair pair = unicast_pair("", "");
    struct sim_stock *stock = sim_stock(pair.source);
    add(stock, RJ_COMMAND_ADD_SUBSCRIPTION, "aeron:ipc");
    const int64_t steps_ns[] = {3600 * SECONDS, -7200 * SECONDS};
    for (size_t index = 0; index < RJ_COUNT_OF(steps_ns); index++) {
        world->now.epoch_ns += steps_ns[index];
        pass(12 * SECONDS);
        deliver(pair.writer, pair.reader, 100);
    }
    assert_int_equal(sim_system_counter(pair.source, RJ_SYSTEM_CLIENT_TIMEOUTS), 0);
    sim_stock_quit(stock);
}

SCENARIO(unknown_ids_are_refused_with_their_codes)
{
    struct sim_stock *stock = sim_stock(NODE(0));
    const int32_t cases[][2] = {
        {RJ_COMMAND_REMOVE_PUBLICATION, RJ_FAULT_UNKNOWN_PUBLICATION},
        {RJ_COMMAND_REMOVE_SUBSCRIPTION, RJ_FAULT_UNKNOWN_SUBSCRIPTION},
        {RJ_COMMAND_ADD_SEND_DESTINATION, RJ_FAULT_UNKNOWN_PUBLICATION},
        {RJ_COMMAND_REMOVE_SEND_DESTINATION, RJ_FAULT_UNKNOWN_PUBLICATION},
        {RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID, RJ_FAULT_UNKNOWN_PUBLICATION},
        {RJ_COMMAND_ADD_RECEIVE_DESTINATION, RJ_FAULT_UNKNOWN_SUBSCRIPTION},
        {RJ_COMMAND_REMOVE_RECEIVE_DESTINATION, RJ_FAULT_UNKNOWN_SUBSCRIPTION},
        {RJ_COMMAND_REMOVE_COUNTER, RJ_FAULT_UNKNOWN_COUNTER},
        {RJ_COMMAND_REJECT_IMAGE, RJ_FAULT_GENERIC},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(cases); index++) {
        const struct rj_event *answer =
            SIM_ASK(stock, .type = cases[index][0], .target_id = 999, .text = rj_text_of(HERE));
        assert_int_equal(answer->type, RJ_EVENT_ERROR);
        assert_int_equal(answer->code, cases[index][1]);
    }
}

SCENARIO(refused_channels_name_their_cause_and_leave_nothing)
{
    struct sim_app *app = machine();
    assert_contains(refusal_to_publish(app, "aeron:ipc?sparse=perhaps"), "perhaps");
    assert_contains(refusal_to_subscribe(app, "aeron:udp?endpoint=10.0.0.9:9000"), "10.0.0.9");
    assert_contains(refusal_to_publish(app, "aeron:udp?endpoint=nowhere:9000"), "nowhere");
    assert_int_equal(app->last_error.driver_code, RJ_FAULT_UNKNOWN_HOST);
    app->node->host.logs_to_refuse = 1;
    assert_contains(refusal_to_publish(app, HERE), "no space");
    assert_int_equal(app->last_error.driver_code, RJ_FAULT_STORAGE_SPACE);
    WITHIN(2 * SECONDS, app->node->host.socket_count == 0);
    subscribe(app, HERE);
    sim_name(world, "me")->address = "10.0.0.1";
    assert_contains(refusal_to_subscribe(app, "aeron:udp?endpoint=me:9000"), "9000");
    assert_contains(refusal_to_subscribe(app, HERE "|reliable=false"), "reliable");
    publish_shared(app, HERE);
    struct sim_writer *clash = sim_writer_begin(app, HERE "|mtu=512", STREAM, false);
    WITHIN(SECONDS, clash->request == NULL);
    assert_contains(app->last_error.message, "mtu");
}

SCENARIO(a_hung_look_up_holds_up_only_its_own_client_and_in_order)
{
    struct pair pair = unicast_pair("", "");
    sim_name(world, "slow")->address = "10.0.0.2";
    sim_name(world, "slow")->delay_ns = 30 * SECONDS;
    sim_name(world, "quick")->address = "10.0.0.2";
    struct sim_app *waiter = sim_app(pair.source);
    struct sim_writer *named = sim_writer_begin(waiter, "aeron:udp?endpoint=slow:9001", 1, true);
    struct sim_writer *behind = sim_writer_begin(waiter, "aeron:ipc", 1, true);
    int64_t start_ns = world->now.ns;
    publish(pair.writer->app, "aeron:udp?endpoint=quick:9002");
    deliver(pair.writer, pair.reader, 100);
    assert_true(world->now.ns - start_ns < 10 * MS);
    WITHIN(31 * SECONDS, behind->request == NULL);
    assert_non_null(named->publication);
    assert_non_null(behind->publication);
}

SCENARIO(a_client_may_die_while_its_commands_wait)
{
    struct sim_node *node = NODE(0);
    sim_name(world, "slow")->address = "10.0.0.1";
    sim_name(world, "slow")->delay_ns = SECONDS;
    node->host.log_delay_ns = SECONDS;
    struct sim_app *apps[] = {sim_app(node), sim_app(node)};
    sim_reader_begin(apps[0], "aeron:udp?endpoint=slow:9000", STREAM);
    sim_reader_begin(apps[0], "aeron:ipc", STREAM);
    sim_writer_begin(apps[1], HERE, STREAM, false);
    WITHIN(MS, node->host.job_count == 2);
    sim_app_kill(apps[0]);
    sim_app_kill(apps[1]);
    WITHIN(10 * SECONDS, sim_node_leftover(node) == NULL);
}

SCENARIO(a_client_that_goes_during_a_hung_look_up_holds_nobody_back)
{
    struct sim_node *node = NODE(0);
    sim_name(world, "slow")->delay_ns = 5 * SECONDS;
    struct sim_writer *writer = publish(sim_app(node), "aeron:ipc");
    struct sim_reader *bystander = subscribe(writer->app, "aeron:ipc");
    struct sim_app *killed = sim_app(node);
    struct sim_stock *closed = sim_stock(node);
    subscribe(killed, "aeron:ipc");
    add(closed, RJ_COMMAND_ADD_SUBSCRIPTION, "aeron:ipc");
    sim_reader_begin(killed, "aeron:udp?endpoint=slow:9000", STREAM);
    SIM_SEND(closed, .type = RJ_COMMAND_ADD_SUBSCRIPTION, .stream_id = STREAM,
             .text = rj_text_of("aeron:udp?endpoint=slow:9001"));
    WITHIN(MS, node->host.job_count == 2);
    sim_app_kill(killed);
    sim_stock_quit(closed);
    writer->unsent = 2000;
    WITHIN(SECONDS, bystander->received == 2000);
    assert_int_equal(sim_system_counter(node, RJ_SYSTEM_ERRORS), 0);
}

SCENARIO(a_port_that_a_closing_client_still_holds_is_waited_for)
{
    struct sim_node *node = NODE(0);
    struct sim_app *leaving = sim_app(node);
    struct sim_reader *successor = subscribe(sim_app(node), "aeron:udp?control-mode=manual");
    receive_at(subscribe(leaving, "aeron:udp?control-mode=manual"), HERE);
    node->host.log_delay_ns = 10 * MS;
    sim_writer_begin(leaving, "aeron:ipc", STREAM, true);
    WITHIN(MS, node->host.job_count == 1);
    sim_app_quit(leaving);
    receive_at(successor, HERE);
}

SCENARIO(a_client_that_reconnects_to_the_same_driver_has_each_destination_once)
{
    const char *destination = "aeron:udp?endpoint=10.0.0.9:9000";
    struct sim_app *app = sim_app_try(NODE(0), true);
    struct sim_writer *writer = publish(app, "aeron:udp?control=10.0.0.1:9001|control-mode=manual");
    sim_peer(world, "10.0.0.9:9000");
    send_to(writer, destination);
    app->process.actor.stalled_until_ns = RJ_NEVER;
    WITHIN(12 * SECONDS, sim_system_counter(app->node, RJ_SYSTEM_CLIENT_TIMEOUTS) == 1);
    app->process.actor.stalled_until_ns = 0;
    WITHIN(SECONDS, app->notices[RJ_NOTICE_RECONNECTED] == 1);
    stop_sending_to(writer, destination);
    pass(MS);
    struct sim_watch *sent = WATCH(.to = "10.0.0.9:9000");
    pass(SECONDS);
    assert_int_equal(sent->count, 0);
}

SCENARIO(two_clients_that_add_one_shared_publication_at_once_share_it)
{
    struct sim_node *node = NODE(0);
    node->host.log_delay_ns = 10 * MS;
    struct sim_writer *one = sim_writer_begin(sim_app(node), HERE, STREAM, false);
    struct sim_writer *other = sim_writer_begin(sim_app(node), HERE, STREAM, false);
    WITHIN(SECONDS, one->publication != NULL && other->publication != NULL);
    assert_ptr_equal(one->ledger, other->ledger);
    WITHIN(SECONDS, node->host.log_count == 1);
}

SCENARIO(a_channel_can_be_added_again_straight_after_its_removal)
{
    struct sim_app *app = machine();
    const char *control = "aeron:udp?control=10.0.0.1:9001|control-mode=dynamic|linger=0";
    struct sim_reader *merger = subscribe(app, "aeron:udp?control-mode=manual");
    for (int round = 0; round < 40; round++) {
        /* The agents are late by turns, so that the add meets each stage of the removal. */
        (round % 2 == 0 ? &app->node->receiver : &app->node->sender)->stalled_until_ns =
            world->now.ns + round * US;
        sim_reader_close(subscribe(app, HERE));
        receive_at(merger, HERE);
        rj_request_detach(
            rj_subscription_remove_destination_async(merger->subscription, HERE, NULL));
        sim_writer_close(publish(app, control));
        pass(round * round * MS);
    }
    assert_int_equal(sim_system_counter(app->node, RJ_SYSTEM_ERRORS), 0);
}

SCENARIO(a_client_with_150_subscriptions_comes_and_goes_against_150_publishers)
{
    enum {
        STREAMS = 150
    };
    struct sim_node_plan plan = {.counters = 8192,
                                 .settings = "ramjet.limit.publications=256\n"
                                             "ramjet.limit.images=512\n"
                                             "ramjet.limit.sockets=512\n"
                                             "ramjet.limit.destinations=256\n"
                                             "ramjet.limit.receivers=1024\n"
                                             "ramjet.limit.registrations=1024\n"};
    struct sim_app *source = sim_app(sim_node(world, plan));
    struct sim_node *sink = sim_node(world, plan);
    const char *channels[STREAMS];
    struct sim_writer *writers[STREAMS];
    for (int index = 0; index < STREAMS; index++) {
        channels[index] = TEXT("aeron:udp?endpoint=10.0.0.2:%d", 9000 + index);
        writers[index] = publish_on(source, channels[index], index);
    }
    for (int round = 0; round < 4; round++) {
        struct sim_app *app = sim_app(sink);
        struct sim_reader *readers[STREAMS];
        sink->receiver.stalled_until_ns = world->now.ns + 100 * MS;
        for (int index = 0; index < STREAMS; index++) {
            readers[index] = sim_reader_begin(app, channels[index], index);
        }
        for (int index = 0; index < STREAMS; index++) {
            connect_to(readers[index], writers[index]);
            deliver(writers[index], readers[index], 3);
            assert_int_equal(readers[index]->received, 3);
        }
        (round % 2 == 0 ? sim_app_quit : sim_app_kill)(app);
    }
}

SCENARIO(a_reconnecting_client_outlives_its_driver)
{
    struct sim_node *source = NODE(0);
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?endpoint=10.0.0.2:9000");
    struct sim_app *app = sim_app_try(source, true);
    struct sim_writer *writer = publish(app, "aeron:udp?control-mode=manual");
    reader->may_be_cut = true;
    send_to(writer, "aeron:udp?endpoint=10.0.0.2:9000");
    deliver(writer, reader, 100);
    sim_node_stop(source, true);
    WITHIN(SECONDS, app->notices[RJ_NOTICE_DISCONNECTED] == 1);
    assert_int_equal(app->last_error.code, RJ_ERROR_DRIVER_DEAD);
    sim_node_start(source);
    WITHIN(2 * SECONDS, app->notices[RJ_NOTICE_RECONNECTED] == 1);
    deliver(writer, reader, 100);
    assert_int_equal(reader->received, 200);
    assert_int_equal(reader->images_begun, 2);
}

SCENARIO(two_clients_share_a_new_channel_while_the_housekeeper_has_no_room)
{
    struct sim_node *node = NODE(0);
    struct sim_app *apps[] = {sim_app(node), sim_app(node)};
    node->host.log_delay_ns = 10 * MS;
    for (int port = 9000; port < 9020; port++) {
        const char *sent = TEXT("aeron:udp?control=10.0.0.1:%d|control-mode=dynamic", port);
        struct sim_writer *one = sim_writer_begin(apps[0], sent, STREAM, true);
        struct sim_writer *other = sim_writer_begin(apps[1], sent, STREAM, true);
        /* The logs come in either order, and then both sockets have to wait. */
        pass(100 * US);
        node->host.no_room_chance = 1;
        pass(20 * MS);
        node->host.no_room_chance = 0;
        WITHIN(SECONDS, one->request == NULL && other->request == NULL);
        assert_non_null(one->publication);
        assert_non_null(other->publication);
        sim_writer_close(one);
        sim_writer_close(other);
        pass(SECONDS);
    }
}
