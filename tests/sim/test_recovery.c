/* How long it takes to get over a loss, and what becomes of frames that are not sound. */
#include "tests/sim/scenario.h"

#define HERE "10.0.0.1:9000"

/* A connected pair whose messages each fill one datagram. */
static struct pair quiet_pair(const char *subscription_options)
{
    struct pair pair = unicast_pair("", subscription_options);
    world->longest_step_ns = 20 * US;
    pair.writer->shortest = pair.writer->longest = 1000;
    deliver(pair.writer, pair.reader, 10);
    pass(300 * MS);
    return pair;
}

static void deliver_within(int64_t duration_ns, struct pair pair, int64_t count)
{
    pair.writer->unsent += count;
    WITHIN(duration_ns, sim_has_caught_up(pair.reader, pair.writer));
    world->longest_step_ns = 2 * MS;
}

SCENARIO(a_lost_last_packet_is_repaired_within_1_ms)
{
    struct pair pair = quiet_pair("");
    WATCH(.kind = SIM_DATA, .drops = 1);
    deliver_within(MS, pair, 1);
    assert_int_equal(sim_system_counter(pair.source, RJ_SYSTEM_RETRANSMITS_SENT), 1);
}

SCENARIO(a_loss_in_mid_stream_is_repaired_within_100_us_and_reported)
{
    struct pair pair = quiet_pair("");
    WATCH(.kind = SIM_DATA, .drops = 1);
    deliver_within(100 * US, pair, 5);
    pass(2 * SECONDS);
    struct rj_loss_report report = pair.sink->loss_report;
    struct rj_loss_entry entry;
    assert_true(rj_loss_report_next(&report, &entry));
    assert_int_equal(entry.record.count, 1);
    assert_int_equal(entry.record.bytes, 1056);
    assert_int_equal(entry.record.stream_id, STREAM);
}

static int64_t heartbeats_for_ten_sparse_messages(struct pair pair)
{
    int64_t before = sim_system_counter(pair.source, RJ_SYSTEM_HEARTBEATS_SENT);
    world->longest_step_ns = 100 * US;
    for (int message = 0; message < 10; message++) {
        pair.writer->unsent = 1;
        pass(100 * MS);
    }
    return sim_system_counter(pair.source, RJ_SYSTEM_HEARTBEATS_SENT) - before;
}

SCENARIO(two_heartbeats_follow_a_message_unless_the_link_has_lost_one_lately)
{
    struct pair pair = quiet_pair("");
    assert_int_equal(heartbeats_for_ten_sparse_messages(pair), 20);
    WATCH(.kind = SIM_DATA, .drops = 1);
    deliver_within(MS, pair, 1);
    assert_int_equal(heartbeats_for_ten_sparse_messages(pair), 60);
    world->longest_step_ns = 2 * MS;
    pass(10 * SECONDS);
    heartbeats_for_ten_sparse_messages(pair);
    assert_int_equal(heartbeats_for_ten_sparse_messages(pair), 20);
    world->longest_step_ns = 2 * MS;
}

SCENARIO(a_stalled_stream_does_not_wait_out_the_linger_for_a_lost_repair)
{
    struct pair pair = quiet_pair("");
    int64_t sent = sim_sole_counter(pair.source, RJ_COUNTER_TYPE_SENDER_POSITION);
    struct sim_watch *loss = WATCH(.kind = SIM_DATA, .drops = INT64_MAX);
    pair.writer->unsent = 60;
    WITHIN(MS, sim_system_counter(pair.source, RJ_SYSTEM_RETRANSMITS_SENT) == 1);
    pass(50 * US);
    assert_true(sim_sole_counter(pair.source, RJ_COUNTER_TYPE_SENDER_POSITION) > sent);
    loss->drops = 0;
    deliver_within(2 * MS, pair, 0);
}

SCENARIO(a_lost_nak_and_a_lost_heartbeat_cost_under_2_ms)
{
    struct pair pair = quiet_pair("");
    WATCH(.kind = SIM_DATA, .drops = 1);
    WATCH(.kind = SIM_HEARTBEAT, .drops = 1);
    WATCH(.kind = SIM_NAK, .drops = 1);
    deliver_within(2 * MS, pair, 1);
}

SCENARIO(an_image_outlasts_the_end_of_its_stream_until_it_is_repaired)
{
    struct pair pair = unicast_pair("", "");
    deliver(pair.writer, pair.reader, 1);
    struct sim_watch *loss = WATCH(.kind = SIM_DATA, .drops = INT64_MAX);
    struct sim_watch *end = WATCH(.kind = SIM_HEARTBEAT, .flags = RJ_HEARTBEAT_FLAG_END);
    pair.writer->unsent = 1;
    WITHIN(MS, loss->count > 0);
    sim_writer_close(pair.writer);
    WITHIN(SECONDS, end->count > 1);
    loss->drops = 0;
    WITHIN(5 * SECONDS, pair.reader->images_ended == 1);
    assert_true(pair.reader->latest->was_complete);
    assert_int_equal(pair.reader->received, 2);
}

SCENARIO(a_lost_repair_costs_under_15_ms)
{
    struct pair pair = quiet_pair("");
    WATCH(.kind = SIM_DATA, .drops = 2);
    deliver_within(15 * MS, pair, 1);
}

SCENARIO(lost_status_messages_at_a_full_window_cost_under_2_ms)
{
    struct pair pair = quiet_pair("|rcv-wnd=8k");
    sim_path(world, "10.0.0.2", "10.0.0.1")->cut_until_ns = world->now.ns + 100 * US;
    deliver_within(2 * MS, pair, 50);
}

SCENARIO(lost_padding_that_reaches_past_the_window_is_repaired)
{
    struct pair pair = unicast_pair("", "");
    struct sim_writer *writer = pair.writer;
    /* Frames of 1056 bytes: the 31st ends at 32736, and 64 bytes are left after the 62nd. */
    writer->shortest = writer->longest = 1000;
    deliver(writer, pair.reader, 31);
    pass(SECONDS);
    pair.reader->paused_until_ns = RJ_NEVER;
    writer->unsent = 31;
    pass(SECONDS);
    /* A stock sender does not repeat the padding unasked, so its heartbeat has to be enough. */
    struct sim_watch *loss = WATCH(.kind = SIM_DATA, .drops = INT64_MAX);
    writer->unsent = 1;
    WITHIN(SECONDS, sim_system_counter(pair.sink, RJ_SYSTEM_NAKS_SENT) > 0);
    loss->drops = 0;
    pass(20 * SECONDS);
    pair.reader->paused_until_ns = 0;
    deliver(writer, pair.reader, 100);
    assert_int_equal(pair.reader->images_begun, 1);
}

/* Since 1.51 a stock sender discards a status that is more than half a term behind it. */
SCENARIO(a_paused_reader_reports_within_half_a_term_of_padding_and_keeps_its_edge)
{
    struct pair pair =
        unicast_pair("|init-term-id=1|term-id=1|term-offset=32736|term-length=64k", "");
    connect_to(pair.reader, pair.writer);
    pair.reader->paused_until_ns = RJ_NEVER;
    /* After 31 frames of 1056 bytes, 64 bytes of padding end the term. Half of them are in the
     * window. */
    pair.writer->shortest = pair.writer->longest = 1000;
    pair.writer->unsent = 100;
    struct sim_watch *statuses = WATCH(.kind = SIM_STATUS);
    pass(SECONDS);
    const struct rj_status_frame *status = &statuses->last.frame.status;
    assert_int_equal(status->term_offset, RJ_TERM_MIN / 2);
    assert_int_equal(status->term_offset + status->window, 32736 + RJ_TERM_MIN / 2);
    assert_int_equal(sim_system_counter(pair.source, RJ_SYSTEM_RETRANSMITS_SENT), 0);
    pair.reader->paused_until_ns = 0;
    deliver(pair.writer, pair.reader, 0);
}

SCENARIO(a_stream_is_whole_after_a_partition_and_after_a_link_flap)
{
    struct pair pair = unicast_pair("", "");
    pair.writer->unsent = 3000;
    WITHIN(SECONDS, pair.reader->received > 500);
    cut("10.0.0.1", "10.0.0.2", 7 * SECONDS);
    pass(7 * SECONDS);
    assert_false(is_connected(pair.writer));
    WITHIN(400 * MS, pair.reader->received > 1500);
    pair.source->adapters[0]->down_until_ns = world->now.ns + 2 * SECONDS;
    WITHIN(2400 * MS, sim_has_caught_up(pair.reader, pair.writer));
    assert_int_equal(pair.reader->received, 3000);
}

SCENARIO(a_stream_is_whole_after_its_card_jams_and_runs_out_of_mbufs)
{
    struct pair pair = unicast_pair("", "");
    pair.writer->unsent = 3000;
    WITHIN(SECONDS, pair.reader->received > 500);
    pair.source->adapters[0]->jammed_until_ns = world->now.ns + 50 * MS;
    WITHIN(100 * MS, pair.reader->received > 1500);
    pair.source->adapters[0]->starved_until_ns = world->now.ns + 50 * MS;
    WITHIN(400 * MS, sim_has_caught_up(pair.reader, pair.writer));
    assert_int_equal(pair.reader->received, 3000);
    assert_true(sim_port_counter(pair.source, RJ_PORT_TRANSMIT_FULL) > 0);
}

SCENARIO(an_unreliable_reader_skips_what_is_lost_and_never_splices_messages)
{
    struct pair pair = unicast_pair("", "|reliable=false");
    make_weather_bad();
    pair.reader->may_skip = true;
    deliver(pair.writer, pair.reader, 3000);
    assert_in_range(pair.reader->received, 300, 2999);
    assert_int_equal(sim_system_counter(pair.sink, RJ_SYSTEM_NAKS_SENT), 0);
    assert_true(sim_system_counter(pair.sink, RJ_SYSTEM_GAP_FILLS) > 0);
}

struct source {
    struct sim_reader *reader;
    struct sim_node *node;
    struct sim_peer *peer;
    struct sim_ledger *stream;
};

static struct source hand_made_source(void)
{
    struct sim_reader *reader = subscribe(machine(), "aeron:udp?endpoint=" HERE);
    pass(MS);
    return (struct source){reader, reader->app->node, sim_peer(world, "10.0.0.100:7000"),
                           sim_ledger(world, STREAM, 1234, INT32_MAX)};
}

static void set_up(struct source source)
{
    sim_peer_set_up(source.peer, HERE, source.stream);
    pass(10 * MS);
}

SCENARIO(the_next_setup_succeeds_after_an_image_could_not_be_made)
{
    struct source source = hand_made_source();
    source.node->host.logs_to_refuse = 1;
    set_up(source);
    assert_int_equal(source.reader->images_begun, 0);
    assert_int_equal(sim_errors_with(source.node, "no space"), 1);
    pass(RJ_SETUP_INTERVAL_NS);
    set_up(source);
    assert_int_equal(source.reader->images_begun, 1);
}

SCENARIO(setups_that_no_sender_may_send_make_no_image)
{
    struct source source = hand_made_source();
    struct rj_setup_frame setups[7];
    for (size_t index = 0; index < RJ_COUNT_OF(setups); index++) {
        setups[index] = sim_setup_frame(source.stream);
    }
    setups[0].term_length = 100000;
    setups[1].term_length = RJ_TERM_MAX; /* past ramjet.limit.remote.term.length */
    setups[2].mtu = 1400;
    setups[3].mtu = RJ_MTU_MAX;
    setups[4].term_offset = 2 * RJ_TERM_MIN;
    setups[5].term_offset = 8;
    setups[6].term_id--;
    for (size_t index = 0; index < RJ_COUNT_OF(setups); index++) {
        sim_peer_send(source.peer, HERE, &setups[index], sizeof(setups[index]));
        pass(RJ_SETUP_INTERVAL_NS);
    }
    assert_int_equal(source.node->host.log_count, 0);
    set_up(source);
    assert_int_equal(source.reader->images_begun, 1);
}

SCENARIO(end_of_stream_is_seen_beside_another_flag)
{
    struct source source = hand_made_source();
    set_up(source);
    sim_peer_publish(source.peer, HERE, source.stream, 0, 3);
    sim_peer_beat(source.peer, HERE, source.stream, 3, RJ_HEARTBEAT_FLAG_END | 0x01);
    WITHIN(4 * SECONDS, source.reader->latest->was_complete);
}

SCENARIO(a_datagram_whose_second_frame_runs_past_its_end_is_dropped_whole)
{
    struct source source = hand_made_source();
    set_up(source);
    uint8_t frames[2 * SIM_HAND_MADE_FRAME];
    sim_make_frame(source.stream, 0, frames);
    sim_make_frame(source.stream, 1, frames + SIM_HAND_MADE_FRAME);
    sim_peer_send(source.peer, HERE, frames, sizeof(frames) - RJ_FRAME_ALIGNMENT);
    pass(10 * MS);
    assert_int_equal(source.reader->received, 0);
    assert_int_equal(sim_system_counter(source.node, RJ_SYSTEM_INVALID_PACKETS), 1);
    sim_peer_send(source.peer, HERE, frames, sizeof(frames));
    WITHIN(10 * MS, source.reader->received == 2);
}

SCENARIO(a_gap_that_goes_unanswered_is_asked_for_alone_and_within_one_term)
{
    const int term = RJ_TERM_MIN / SIM_HAND_MADE_FRAME;
    struct source source = hand_made_source();
    set_up(source);
    for (int sent = 0; sent < term - 1; sent += 73) {
        sim_peer_publish(source.peer, HERE, source.stream, sent, 73);
        pass(10 * MS);
    }
    assert_int_equal(source.reader->received, term - 1);
    sim_peer_publish(source.peer, HERE, source.stream, term + 1, 1);
    sim_peer_publish(source.peer, HERE, source.stream, term + 3, 1);
    pass(50 * MS);
    struct sim_watch *naks = WATCH(.kind = SIM_NAK);
    for (int64_t seen = 0; seen < 10; seen++) {
        WITHIN(10 * MS, naks->count > seen);
        assert_int_equal(naks->count, seen + 1);
        assert_int_equal(naks->last.frame.nak.term_offset, RJ_TERM_MIN - SIM_HAND_MADE_FRAME);
    }
    /* A new gap is still asked for at once, or a long path would have them repaired in turn. */
    sim_peer_publish(source.peer, HERE, source.stream, term + 5, 1);
    WITHIN(MS, naks->last.frame.nak.term_offset == 4 * SIM_HAND_MADE_FRAME);
    sim_peer_publish(source.peer, HERE, source.stream, term - 1, 2);
    WITHIN(MS, naks->last.frame.nak.term_offset == 2 * SIM_HAND_MADE_FRAME);
}

SCENARIO(more_gaps_than_are_tracked_are_all_asked_for)
{
    struct source source = hand_made_source();
    set_up(source);
    struct sim_watch *naks = WATCH(.kind = SIM_NAK);
    for (int index = 1; index < 200; index += 2) {
        sim_peer_publish(source.peer, HERE, source.stream, index, 1);
    }
    while (source.reader->received < 200) {
        int64_t seen = naks->count;
        WITHIN(20 * MS, naks->count > seen || source.reader->received == 200);
        const struct rj_nak_frame *nak = &naks->last.frame.nak;
        sim_peer_publish(source.peer, HERE, source.stream, nak->term_offset / SIM_HAND_MADE_FRAME,
                         nak->length / SIM_HAND_MADE_FRAME);
    }
    assert_int_equal(source.reader->images_begun, 1);
}
