/* Drivers that are killed, and carried on from. The random runs do that under every kind of stream
 * and fault; these pin down what they cannot tell from luck. */
#include "dpdk_driver/conductor/resume/records.h"
#include "tests/sim/scenario.h"

#define TO_SECOND "aeron:udp?endpoint=10.0.0.2:9000"
#define DYNAMIC "aeron:udp?control=10.0.0.1:9000|control-mode=dynamic"

static struct sim_node *resuming_node(void)
{
    return NODE(.resumes = true);
}

static void resume(struct sim_node *node)
{
    struct rj_fault fault;
    if (!sim_node_resume(node, &fault)) {
        fail_msg("%s", fault.text);
    }
}

static void restart(struct sim_node *node)
{
    sim_node_interrupt(node);
    resume(node);
}

/* Kills the driver at its nth write from now. False if the command was done with fewer. */
static bool ask_and_kill(struct sim_stock *stock, struct rj_command command, int64_t writes,
                         int64_t *id)
{
    struct sim_node *node = stock->node;
    int64_t answers = stock->answers;
    *id = sim_stock_send(stock, command);
    node->writes_left = writes;
    pass(MS);
    bool was_killed = !node->is_running;
    node->writes_left = 0;
    if (was_killed) {
        resume(node);
    }
    WITHIN(SECONDS, sim_stock_answer(stock, *id) != NULL);
    pass(MS);
    assert_int_equal(stock->answers, answers + 1);
    assert_int_equal(stock->refusals, 0);
    return was_killed;
}

SCENARIO(a_command_is_carried_out_once_at_whichever_write_its_driver_dies)
{
    struct sim_node *node =
        NODE(.resumes = true, .counters = 1024, .settings = "aeron.publication.linger.timeout=0");
    struct sim_stock *stock = sim_stock(node);
    SIM_ASK(stock, RJ_COMMAND_ADD_SUBSCRIPTION, .stream_id = 1,
            .text = rj_text_of("aeron-spy:" TO_SECOND));
    pass(MS);
    stock->answers = 0;
    int64_t writes = 1;
    for (bool was_killed = true; was_killed; writes++) {
        int64_t id;
        was_killed =
            ask_and_kill(stock,
                         (struct rj_command){RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION, .stream_id = 1,
                                             .text = rj_text_of(TO_SECOND)},
                         writes, &id);
        assert_int_equal(node->host.log_count, 1);
        assert_int_equal(sim_count_counters(node, RJ_COUNTER_TYPE_PUBLISHER_LIMIT), 1);
        assert_int_equal(sim_count_counters(node, RJ_COUNTER_TYPE_SUBSCRIBER_POSITION), 1);
        ask_and_kill(stock, (struct rj_command){RJ_COMMAND_REMOVE_PUBLICATION, .target_id = id},
                     writes, &id);
        WITHIN(10 * SECONDS, node->host.log_count == 0);
    }
    assert_true(writes > 20);
    sim_stock_quit(stock);
}

SCENARIO(a_command_that_waits_for_a_name_is_answered_by_the_successor_and_in_order)
{
    struct sim_stock *stock = sim_stock(resuming_node());
    *sim_name(world, "slow") =
        (struct sim_name){"slow", "10.0.0.2", 3 * SECONDS, .link = sim_name(world, "slow")->link};
    SIM_SEND(stock, RJ_COMMAND_ADD_PUBLICATION, .text = rj_text_of("aeron:udp?endpoint=slow:1"));
    int64_t second = SIM_SEND(stock, RJ_COMMAND_ADD_SUBSCRIPTION, .text = rj_text_of("aeron:ipc"));
    pass(SECONDS);
    assert_int_equal(rj_command_ring_used(&stock->node->cnc.commands), 0);
    restart(stock->node);
    WITHIN(5 * SECONDS, sim_stock_answer(stock, second) != NULL);
    assert_string_equal(sim_stock_story(stock),
                        "counter ready, publication ready, subscription ready");
    sim_stock_quit(stock);
}

SCENARIO(counters_keep_their_ids_labels_and_values)
{
    struct sim_node *node = resuming_node();
    struct sim_app *app = sim_app(node);
    struct sim_stock *stock = sim_stock(node);
    struct rj_text word = rj_text_of("word");
    SIM_ASK(stock, RJ_COMMAND_ADD_COUNTER, .counter_type = 1001, .key = word, .text = word);
    SIM_ASK(stock, RJ_COMMAND_ADD_STATIC_COUNTER, .target_id = 5, .counter_type = 1002);
    struct sim_reader *reader = subscribe(app, "aeron:udp?endpoint=10.0.0.1:9000|cc=cubic");
    struct sim_writer *writer = publish(app, "aeron:udp?control-mode=manual|fc=min");
    send_to(writer, "aeron:udp?endpoint=10.0.0.1:9000");
    deliver(writer, reader, 500);
    pass(100 * MS);
    const struct rj_counters *counters = &node->cnc.counters;
    int32_t first = node->state.identity.first_counter;
    size_t size = (size_t)(counters->capacity - first) * sizeof(*counters->metadata);
    const void *before = memcpy(sim_allocate(world, size, NULL), &counters->metadata[first], size);
    int64_t position = sim_sole_counter(node, RJ_COUNTER_TYPE_SENDER_POSITION);
    restart(node);
    pass(SECONDS);
    assert_memory_equal(before, &counters->metadata[first], size);
    assert_int_equal(sim_sole_counter(node, RJ_COUNTER_TYPE_SENDER_POSITION), position);
    assert_int_equal(sim_sole_counter(node, RJ_COUNTER_TYPE_RECEIVER_POSITION), position);
    assert_int_equal(app->notices[RJ_NOTICE_RESUMED], 1);
    deliver(writer, reader, 500);
    assert_int_equal(reader->images_begun, 1);
    node->counters_at_start++; /* the static one stays */
    sim_stock_quit(stock);
}

/* The second receiver's status messages are lost for a while after the restart. */
static void restart_with_one_unheard(const char *channel, struct sim_writer **writer,
                                     struct sim_reader *readers[2])
{
    struct sim_node *node = resuming_node();
    *writer = publish(sim_app(node), channel);
    for (int index = 0; index < 2; index++) {
        readers[index] = subscribe(machine(), DYNAMIC "|gtag=1");
        connect_to(readers[index], *writer);
    }
    deliver(*writer, readers[1], 100);
    pass(SECONDS);
    sim_node_interrupt(node);
    resume(node);
    sim_watch(world,
              (struct sim_watch){.kind = SIM_STATUS, .from = "10.0.0.3", .drops = INT64_MAX});
}

static void check_group_is_not_overrun(const char *channel)
{
    struct sim_writer *writer;
    struct sim_reader *readers[2];
    restart_with_one_unheard(channel, &writer, readers);
    int64_t limit = sim_sole_counter(writer->app->node, RJ_COUNTER_TYPE_SENDER_LIMIT);
    readers[1]->paused_until_ns = world->now.ns + SECONDS;
    readers[1]->may_be_cut = true;
    writer->unsent = 5000;
    pass(SECONDS / 2);
    assert_true(is_connected(writer));
    assert_in_range(sim_sole_counter(writer->app->node, RJ_COUNTER_TYPE_SENDER_POSITION),
                    limit - 2 * KIB, limit);
}

SCENARIO(a_min_group_is_not_overrun_before_it_has_reported_again)
{
    check_group_is_not_overrun(DYNAMIC "|fc=min");
}

SCENARIO(a_tagged_group_is_not_overrun_before_it_has_reported_again)
{
    check_group_is_not_overrun(DYNAMIC "|fc=tagged,g:1");
}

SCENARIO(dynamic_destinations_get_the_first_packet_before_they_have_reported_again)
{
    struct sim_writer *writer;
    struct sim_reader *readers[2];
    restart_with_one_unheard(DYNAMIC, &writer, readers);
    writer->unsent = 1;
    WITHIN(MS, sim_has_caught_up(readers[1], writer));
    readers[1]->may_be_cut = true;
}

SCENARIO(a_client_that_died_in_the_outage_is_cleared_away_and_one_that_lived_is_not)
{
    struct sim_node *node = resuming_node();
    struct sim_app *doomed = sim_app(node);
    struct sim_stock *stocks[] = {sim_stock(node), sim_stock(node)};
    publish_on(doomed, "aeron:ipc", 1);
    for (int index = 0; index < 2; index++) {
        SIM_ASK(stocks[index], RJ_COMMAND_ADD_PUBLICATION, .stream_id = 2 + index,
                .text = rj_text_of("aeron:ipc"));
    }
    struct sim_app *app = sim_app(node);
    struct sim_reader *reader = subscribe(app, "aeron:ipc");
    struct sim_writer *writer = publish(app, "aeron:ipc");
    sim_node_interrupt(node);
    sim_app_kill(doomed);
    sim_remove_actor(world, &stocks[1]->actor);
    writer->unsent = 2000;
    pass(9 * SECONDS);
    resume(node);
    deliver(writer, reader, 1);
    WITHIN(5 * SECONDS, sim_count_counters(node, RJ_COUNTER_TYPE_CLIENT_HEARTBEAT) == 2);
    pass(20 * SECONDS);
    assert_int_equal(node->host.log_count, 2);
    assert_non_null(stocks[0]->heartbeat);
    assert_int_equal(app->notices[RJ_NOTICE_DISCONNECTED], 0);
    sim_stock_quit(stocks[0]);
}

/* The slowest subscriber's process dies, and so does the driver, at its nth write from then. */
static bool lose_slowest_and_kill(int64_t writes)
{
    struct sim_node *node = resuming_node();
    struct sim_app *app = sim_app(node);
    struct sim_writer *writer = publish(app, "aeron:ipc");
    struct sim_reader *fast = subscribe(app, "aeron:ipc");
    struct sim_reader *slow = subscribe(sim_app(node), "aeron:ipc");
    connect_to(slow, writer);
    slow->paused_until_ns = RJ_NEVER;
    writer->unsent = 100000;
    WITHIN(SECONDS, writer->last_result == RJ_OFFER_BACK_PRESSURED);
    writer->unsent = 0;
    WITHIN(SECONDS, sim_has_caught_up(fast, writer));
    sim_app_kill(slow->app);
    node->writes_left = writes;
    pass(200 * MS);
    bool was_killed = !node->is_running;
    node->writes_left = 0;
    if (was_killed) {
        resume(node);
    }
    struct sim_reader *late = subscribe(app, "aeron:ipc");
    connect_to(late, writer);
    writer->unsent = 10;
    WITHIN(SECONDS, sim_has_caught_up(late, writer));
    return was_killed;
}

SCENARIO(a_dead_subscriber_holds_nothing_up_at_whichever_write_of_its_removal_the_driver_dies)
{
    assert_true(lose_slowest_and_kill(1));
    assert_true(lose_slowest_and_kill(2));
    assert_true(lose_slowest_and_kill(4));
}

SCENARIO(a_datagram_that_was_half_written_is_asked_for_again)
{
    struct sim_writer *writer = publish(machine(), TO_SECOND);
    struct sim_node *node = resuming_node();
    struct sim_reader *reader = subscribe(sim_app(node), TO_SECOND);
    writer->shortest = writer->longest = 96;
    deliver(writer, reader, 10);
    sim_node_interrupt(node);
    /* The second of two frames has its header, and neither its payload nor the first frame. */
    struct sim_file *file = sim_file_open(
        world, TEXT("/node2/images/%lld.logbuffer", (long long)rj_image_id(reader->latest->image)));
    struct rj_log log;
    assert_true(rj_log_attach(&log, file->mapping.memory, file->mapping.length, NULL));
    int64_t position = reader->latest->position;
    struct rj_frame *torn = rj_log_frame(&log, position + 128);
    *torn = *rj_log_frame(&log, position - 128);
    torn->term_offset += 2 * 128;
    sim_file_close(file);
    resume(node);
    deliver(writer, reader, 1);
    deliver(writer, reader, 1);
    assert_int_equal(reader->received, 12);
}

static bool is_received(const struct sim_writer *writer, struct rj_error *error)
{
    return rj_publication_flush(writer->publication, RJ_FLUSH_RECEIVED, 0, error);
}

SCENARIO(a_successor_knows_what_a_receiver_that_has_left_had_received)
{
    struct sim_node *node = resuming_node();
    struct sim_writer *writer = publish(sim_app(node), TO_SECOND);
    struct sim_reader *reader = subscribe(machine(), TO_SECOND);
    deliver(writer, reader, 10);
    pass(SECONDS);
    sim_reader_close(reader);
    WITHIN(10 * SECONDS, !is_connected(writer));
    restart(node);
    pass(SECONDS);
    assert_true(is_received(writer, NULL));
}

/* The next receiver reports a position past messages that it never had. */
SCENARIO(a_flush_fails_for_what_only_a_receiver_that_has_left_was_sent)
{
    struct sim_node *node = resuming_node();
    struct sim_writer *writer = publish(sim_app(node), TO_SECOND);
    struct sim_app *far = machine();
    struct sim_reader *reader = subscribe(far, TO_SECOND);
    struct rj_error error;
    for (int is_read = 1; is_read >= 0; is_read--) {
        connect_to(reader, writer);
        reader->paused_until_ns = is_read ? 0 : RJ_NEVER;
        writer->unsent = 1;
        pass(MS);
        WITHIN(SECONDS, is_received(writer, NULL) == is_read);
        sim_reader_close(reader);
        WITHIN(10 * SECONDS, !is_connected(writer));
        writer->unsent = 0;
        reader = subscribe(far, TO_SECOND);
        connect_to(reader, writer);
        pass(SECONDS);
        assert_int_equal(is_received(writer, &error), is_read);
    }
    assert_contains(error.message, "joined at position");
    restart(node);
    pass(SECONDS);
    assert_false(is_received(writer, NULL));
    deliver(writer, reader, 1);
    WITHIN(SECONDS, is_received(writer, NULL));
}

SCENARIO(a_session_that_may_not_rejoin_stays_blocked)
{
    struct sim_writer *writer = publish(machine(), TO_SECOND);
    struct sim_node *node = resuming_node();
    struct sim_reader *reader = subscribe(sim_app(node), TO_SECOND "|rejoin=false");
    reader->may_be_cut = true;
    deliver(writer, reader, 10);
    cut("10.0.0.1", "10.0.0.2", 15 * SECONDS);
    pass(30 * SECONDS);
    assert_int_equal(reader->images_ended, 1);
    restart(node);
    pass(10 * SECONDS);
    assert_int_equal(reader->images_begun, 1);
}

SCENARIO(events_that_waited_for_a_paused_client_still_reach_it)
{
    struct sim_node *node = NODE(.resumes = true, .counters = 1024, .state_cells = 4096,
                                 .settings = "aeron.counters.free.to.reuse.timeout=0");
    struct sim_app *paused = sim_app(node);
    struct sim_stock *stock = sim_stock(node);
    subscribe(paused, "aeron:ipc");
    paused->process.actor.stalled_until_ns = RJ_NEVER;
    for (int count = 0; count < 450; count++) {
        int64_t id = SIM_ASK(stock, RJ_COMMAND_ADD_COUNTER, .counter_type = 1001)->id;
        SIM_ASK(stock, RJ_COMMAND_REMOVE_COUNTER, .target_id = id);
    }
    assert_true(sim_driver_counter(node, RJ_DRIVER_EVENT_WAITS) > 0);
    restart(node);
    paused->process.actor.stalled_until_ns = 0;
    pass(SECONDS);
    assert_int_equal(paused->notices[RJ_NOTICE_COUNTER_UNAVAILABLE], 450);
    sim_stock_quit(stock);
}

SCENARIO(adds_are_refused_before_the_state_is_full_and_an_overflow_is_not_resumed)
{
    struct sim_node *node = NODE(.resumes = true, .state_cells = 36);
    struct sim_stock *stock = sim_stock(node);
    const struct rj_event *answer;
    while ((answer = SIM_ASK(stock, RJ_COMMAND_ADD_COUNTER, .counter_type = 1001))->type !=
           RJ_EVENT_ERROR) {
    }
    assert_non_null(strstr(answer->text.bytes, "ramjet.resume.length"));
    restart(node);
    pass(MS);
    sim_stock_quit(stock);
    pass(SECONDS);

    stock = sim_stock(node);
    sim_name(world, "slow")->delay_ns = 3 * SECONDS;
    for (int count = 0; count < 40; count++) {
        SIM_SEND(stock, RJ_COMMAND_ADD_PUBLICATION,
                 .text = rj_text_of("aeron:udp?endpoint=slow:1"));
    }
    pass(MS);
    assert_true(sim_errors_with(node, "no driver could carry on") > 0);
    sim_node_interrupt(node);
    struct rj_fault fault;
    assert_false(sim_node_resume(node, &fault));
    assert_non_null(strstr(fault.text, "ramjet.resume.length"));
    sim_remove_actor(world, &stock->actor);
    sim_node_start(node);
}

SCENARIO(any_damaged_byte_of_a_record_is_found)
{
    struct sim_node *node = NODE(.resumes = true, .state_cells = 64);
    publish(sim_app(node), TO_SECOND);
    sim_node_interrupt(node);
    struct rj_state_records sound;
    struct rj_state_records damaged;
    struct rj_fault fault;
    assert_true(rj_state_read(&node->state, false, &sound, &fault));
    for (const struct rj_state_record *row = sound.rows; row < sound.rows + sound.count; row++) {
        struct rj_state_cell *cell = &node->state.cells[row->cell];
        uint8_t *end = cell->payload + rj_min(row->length, RJ_STATE_CELL_PAYLOAD);
        for (uint8_t *byte = (uint8_t *)&cell->order; byte < end; byte++) {
            bool is_unused = byte >= (uint8_t *)&cell->next && byte < cell->payload &&
                             row->length <= RJ_STATE_CELL_PAYLOAD;
            *byte ^= 0x10;
            assert_int_equal(rj_state_read(&node->state, false, &damaged, &fault), is_unused);
            rj_state_records_free(&damaged);
            *byte ^= 0x10;
        }
        int64_t born = cell->born;
        cell->born = 0;
        assert_false(rj_state_read(&node->state, false, &damaged, &fault));
        rj_state_records_free(&damaged);
        cell->born = born;
    }
    rj_state_records_free(&sound);
    resume(node);
}

/* The file was written by release 0.2.0, for a client with a subscription to 10.0.0.1:9000 and a
 * manual MDC publication that had sent to it. It must stay readable. */
SCENARIO(a_state_file_of_version_1_is_read)
{
    struct rj_mapping mapping;
    struct rj_state_file file;
    struct rj_state_records records;
    struct rj_fault fault;
    assert_true(rj_mapping_open(&mapping, TEST_STATE_OF_VERSION_1, RJ_MAP_READ_ONLY, &fault));
    assert_true(rj_state_file_attach(&file, mapping.memory, mapping.length, &fault));
    assert_true(rj_state_read(&file, false, &records, &fault));
    const char *story = "";
    for (int32_t index = 0; index < records.count; index++) {
        struct rj_saved_record record;
        assert_true(rj_record_decode(&record, &records.rows[index]));
        story = TEXT("%s%d/%d ", story, record.kind, record.counters.count);
        if (record.kind == RJ_SAVED_PUBLICATION || record.kind == RJ_SAVED_IMAGE) {
            assert_int_equal(record.body.stream.session_id, 77);
            assert_int_equal(record.body.stream.stream_id, STREAM);
            assert_int_equal(record.body.stream.term_length, 64 * KIB);
        } else if (record.kind == RJ_SAVED_DESTINATION) {
            assert_int_equal(record.body.destination.address.port, 9000);
        } else if (record.kind == RJ_SAVED_TRANSPORT) {
            assert_int_equal(record.body.endpoint.socket.local.port, 9000);
        }
    }
    assert_string_equal(story,
                        "10/3 40/3 60/0 70/1 80/1 90/0 100/6 110/0 120/3 130/1 150/0 150/0 ");
    assert_int_equal(file.receivers[0].session_id, 77);
    assert_int_equal(file.receivers[0].checksum, RJ_STATE_CHECKSUM_OF(&file.receivers[0]));
    rj_state_records_free(&records);
    rj_mapping_close(&mapping);
}
