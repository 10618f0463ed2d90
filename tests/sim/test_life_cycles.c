/* How streams end: drained, timed out, revoked, rejected, or left in the middle of a message. */
#include "tests/sim/scenario.h"

#define HERE "10.0.0.1:9000"
#define THERE "aeron:udp?endpoint=10.0.0.2:9000"

SCENARIO(a_closed_publication_drains_to_a_slow_reader)
{
    struct pair pair = unicast_pair("", "|rcv-wnd=4k");
    pair.reader->paused_until_ns = world->now.ns + 30 * SECONDS;
    pair.writer->unsent = 1000;
    pass(10 * MS);
    sim_writer_close(pair.writer);
    WITHIN(35 * SECONDS, pair.reader->latest->was_complete);
    assert_int_equal(pair.reader->received, pair.writer->ledger->count);
    assert_true(pair.reader->received > 10);
}

SCENARIO(a_cast_lingers_in_full_and_a_unicast_only_until_its_receiver_has_all)
{
    struct pair pair = unicast_pair("|linger=60s", "");
    deliver(pair.writer, pair.reader, 10);
    finish(pair.writer, pair.reader);
    WITHIN(3 * SECONDS, pair.source->host.log_count == 0);
    struct sim_writer *cast = publish(pair.writer->app, "aeron:udp?control-mode=manual");
    send_to(cast, THERE);
    deliver(cast, pair.reader, 10);
    sim_writer_close(cast);
    pass(4900 * MS);
    assert_int_equal(pair.source->host.log_count, 1);
    WITHIN(4 * SECONDS, pair.source->host.log_count == 0);
    assert_int_equal(pair.reader->images_begun, 2);
}

SCENARIO(without_eos_an_image_ends_by_silence)
{
    struct pair pair = unicast_pair("|eos=false|linger=0", "");
    deliver(pair.writer, pair.reader, 10);
    sim_writer_close(pair.writer);
    pair.reader->may_be_cut = true;
    pass(9 * SECONDS);
    assert_int_equal(pair.reader->images_ended, 0);
    WITHIN(7 * SECONDS, pair.reader->images_ended == 1);
    assert_false(pair.reader->latest->was_complete);
}

static int images_after_a_long_cut(const char *options)
{
    struct pair pair = unicast_pair("", options);
    pair.reader->may_be_cut = true;
    deliver(pair.writer, pair.reader, 10);
    cut("10.0.0.1", "10.0.0.2", 15 * SECONDS);
    pass(18 * SECONDS);
    assert_int_equal(pair.reader->images_ended, 1);
    int images = pair.reader->images_begun;
    sim_reader_close(pair.reader);
    struct sim_reader *successor = subscribe(pair.reader->app, THERE);
    connect_to(successor, pair.writer);
    deliver(pair.writer, successor, 10);
    return images;
}

SCENARIO(an_image_that_timed_out_is_joined_again)
{
    assert_int_equal(images_after_a_long_cut(""), 2);
}

SCENARIO(without_rejoin_only_a_new_subscription_joins_again)
{
    assert_int_equal(images_after_a_long_cut("|rejoin=false"), 1);
}

SCENARIO(a_late_reader_joins_at_the_slowest)
{
    struct pair pair = unicast_pair("", "");
    deliver(pair.writer, pair.reader, 100);
    pair.reader->paused_until_ns = RJ_NEVER;
    pair.writer->unsent = 5;
    pass(10 * MS);
    struct sim_reader *late = subscribe(pair.reader->app, THERE);
    deliver(pair.writer, late, 0);
    assert_int_equal(late->received, 5);
}

SCENARIO(a_session_filter_lets_one_of_two_streams_through)
{
    struct pair pair = unicast_pair("|session-id=77", "|session-id=77");
    struct sim_writer *other = publish(pair.writer->app, THERE);
    assert_contains(refusal_to_publish(other->app, THERE "|session-id=77"), "77");
    pass(SECONDS);
    assert_false(is_connected(other));
    struct sim_reader *everything = subscribe(pair.reader->app, THERE);
    deliver(other, everything, 10);
    deliver(pair.writer, everything, 10);
    assert_int_equal(pair.reader->images_begun, 1);
    assert_int_equal(everything->received, 20);
}

static void revoke_unread(struct sim_writer *writer, struct sim_reader *reader)
{
    connect_to(reader, writer);
    reader->paused_until_ns = RJ_NEVER;
    writer->unsent = 1000;
    pass(10 * MS);
    sim_writer_revoke(writer);
    WITHIN(4 * SECONDS, reader->images_ended == 1);
    assert_true(reader->latest->was_revoked);
    assert_int_equal(sim_system_counter(writer->app->node, RJ_SYSTEM_PUBLICATIONS_REVOKED), 1);
}

SCENARIO(a_revoked_stream_ends_unread_across_the_network_and_for_a_spy)
{
    struct pair pair = unicast_pair("", "");
    struct sim_reader *spy = subscribe(pair.writer->app, "aeron-spy:" THERE);
    revoke_unread(pair.writer, pair.reader);
    WITHIN(SECONDS, spy->latest->was_revoked);
    assert_int_equal(sim_system_counter(pair.sink, RJ_SYSTEM_IMAGES_REVOKED), 1);
}

SCENARIO(a_revoked_ipc_stream_ends_unread)
{
    struct sim_app *app = machine();
    struct sim_writer *writer = publish(app, "aeron:ipc");
    revoke_unread(writer, subscribe(app, "aeron:ipc"));
}

struct ended_stream {
    struct sim_peer *peer;
    struct sim_reader *reader;
    struct sim_ledger *ledger;
};

/* Ten messages have been read, and the image has gone. */
static struct ended_stream end_a_stream(int flags)
{
    struct sim_node *node =
        NODE(.settings = "aeron.rcv.status.message.timeout=10ms\naeron.timer.interval=10ms");
    struct ended_stream ended = {
        .peer = sim_peer(world, "10.0.0.9:7000"),
        .reader = subscribe(sim_app(node), "aeron:udp?endpoint=" HERE),
        .ledger = sim_ledger(world, STREAM, 1, 1),
    };
    sim_peer_set_up(ended.peer, HERE, ended.ledger);
    WITHIN(10 * MS, ended.reader->images_begun == 1);
    sim_peer_publish(ended.peer, HERE, ended.ledger, 0, 10);
    WITHIN(10 * MS, ended.reader->received == 10);
    ended.ledger->is_revoked = flags != 0;
    sim_peer_beat(ended.peer, HERE, ended.ledger, 10, RJ_HEARTBEAT_FLAG_END | flags);
    WITHIN(100 * MS, ended.reader->images_ended == 1);
    return ended;
}

static void set_up_late(struct ended_stream ended)
{
    pass(700 * MS);
    sim_peer_set_up(ended.peer, HERE, ended.ledger);
    pass(SECONDS);
    assert_int_equal(ended.reader->images_begun, 1);
}

SCENARIO(a_setup_that_a_revocation_overtook_starts_no_image)
{
    set_up_late(end_a_stream(RJ_HEARTBEAT_FLAG_REVOKED));
}

SCENARIO(a_setup_that_the_end_overtook_starts_no_image)
{
    set_up_late(end_a_stream(0));
}

SCENARIO(a_revoked_session_may_go_on_from_its_end_at_once)
{
    struct ended_stream ended = end_a_stream(RJ_HEARTBEAT_FLAG_REVOKED);
    struct sim_watch *requests = WATCH(.kind = SIM_SETUP_REQUEST);
    sim_peer_beat(ended.peer, HERE, ended.ledger, 10, 0);
    WITHIN(MS, requests->count == 1);
    struct rj_setup_frame setup = sim_setup_frame(ended.ledger);
    setup.term_offset = 10 * SIM_HAND_MADE_FRAME;
    sim_peer_send(ended.peer, HERE, &setup, sizeof(setup));
    WITHIN(10 * MS, ended.reader->images_begun == 2);
}

SCENARIO(an_ended_session_may_be_replayed_to_a_new_subscriber_at_once)
{
    struct sim_app *app = machine();
    struct sim_peer *peer = sim_peer(world, "10.0.0.9:7000");
    struct sim_ledger *ledger = sim_ledger(world, STREAM, 1, 1);
    subscribe_on(app, "aeron:udp?endpoint=" HERE, STREAM + 1); /* which keeps the endpoint */
    for (int replay = 0; replay < 2; replay++) {
        struct sim_reader *reader = subscribe(app, "aeron:udp?endpoint=" HERE);
        sim_peer_set_up(peer, HERE, ledger);
        WITHIN(10 * MS, reader->images_begun == 1);
        sim_peer_publish(peer, HERE, ledger, 0, 10);
        sim_peer_beat(peer, HERE, ledger, 10, RJ_HEARTBEAT_FLAG_END);
        WITHIN(10 * MS, reader->received == 10);
        pass(10 * MS);
        sim_reader_close(reader);
        pass(10 * MS);
    }
}

SCENARIO(a_revoked_session_may_be_replayed_after_a_second)
{
    struct ended_stream ended = end_a_stream(RJ_HEARTBEAT_FLAG_REVOKED);
    pass(SECONDS);
    ended.reader->may_repeat = true;
    sim_peer_set_up(ended.peer, HERE, ended.ledger);
    WITHIN(10 * MS, ended.reader->images_begun == 2);
}

static void reject_and_rejoin(struct sim_writer *writer, struct sim_reader *reader)
{
    deliver(writer, reader, 10);
    reader->may_be_cut = true;
    assert_true(rj_image_reject(reader->latest->image, "wrong schema", SECONDS, NULL));
    WITHIN(SECONDS, writer->app->notices[RJ_NOTICE_PUBLICATION_REJECTED] == 1);
    assert_contains(writer->app->last_error.message, "wrong schema");
    WITHIN(SECONDS, !is_connected(writer));
    pass(8 * SECONDS);
    assert_int_equal(reader->images_begun, 1);
    WITHIN(7 * SECONDS, reader->images_begun == 2);
    deliver(writer, reader, 10);
    assert_int_equal(writer->app->notices[RJ_NOTICE_PUBLICATION_REJECTED], 1);
    assert_int_equal(sim_system_counter(reader->app->node, RJ_SYSTEM_IMAGES_REJECTED), 1);
}

SCENARIO(a_rejection_reaches_the_publisher_once_though_the_first_is_lost)
{
    struct pair pair = unicast_pair("", "");
    WATCH(.kind = SIM_ERROR, .drops = 1);
    reject_and_rejoin(pair.writer, pair.reader);
}

SCENARIO(an_ipc_rejection_reaches_the_publisher_and_cools_down)
{
    struct sim_node *node = NODE(0);
    struct sim_writer *writer = publish(sim_app(node), "aeron:ipc");
    reject_and_rejoin(writer, subscribe(sim_app(node), "aeron:ipc"));
}

static void count_message(void *count, const struct rj_fragment *message)
{
    *(int *)count += message->length > 0;
}

SCENARIO(a_dismissed_reader_that_has_not_heard_yet_still_finds_its_messages_whole)
{
    struct sim_node *node = NODE(0);
    struct sim_writer *writer = publish(sim_app(node), "aeron:ipc");
    struct sim_reader *fast = subscribe(sim_app(node), "aeron:ipc");
    struct sim_reader *slow = subscribe(sim_app(node), "aeron:ipc");
    fast->may_be_cut = slow->may_be_cut = true;
    connect_to(slow, writer);
    slow->app->process.actor.stalled_until_ns = RJ_NEVER;
    writer->shortest = writer->longest = 500;
    deliver(writer, fast, 10);
    assert_true(rj_image_reject(fast->latest->image, "wrong schema", SECONDS, NULL));
    pass(20 * MS);
    int count = 0;
    rj_subscription_poll(slow->subscription, count_message, &count, 100);
    assert_int_equal(count, 10);
    slow->app->process.actor.stalled_until_ns = 0;
}

SCENARIO(what_a_rejected_reader_took_before_it_heard_is_not_given_again)
{
    struct sim_node *node = NODE(0);
    struct sim_writer *writer = publish(sim_app(node), "aeron:ipc");
    struct sim_reader *rejecter = subscribe(sim_app(node), "aeron:ipc");
    struct sim_reader *deaf = subscribe(sim_app(node), "aeron:ipc");
    rejecter->may_be_cut = deaf->may_be_cut = true;
    connect_to(rejecter, writer);
    connect_to(deaf, writer);
    rejecter->paused_until_ns = deaf->app->process.actor.stalled_until_ns = RJ_NEVER;
    writer->shortest = writer->longest = 500;
    writer->unsent = 10;
    WITHIN(SECONDS, writer->unsent == 0);
    assert_true(rj_image_reject(rejecter->latest->image, "wrong schema", SECONDS, NULL));
    int count = 0;
    rj_subscription_poll(deaf->subscription, count_message, &count, 4);
    assert_int_equal(count, 4);
    int64_t position = rj_image_position(deaf->latest->image);
    deaf->paused_until_ns = RJ_NEVER;
    deaf->app->process.actor.stalled_until_ns = 0;
    WITHIN(15 * SECONDS, deaf->images_begun == 2);
    assert_int_equal(rj_image_join_position(deaf->latest->image), position);
    rejecter->paused_until_ns = deaf->paused_until_ns = 0;
    deliver(writer, deaf, 0);
    assert_int_equal(deaf->received, 6);
}

SCENARIO(an_image_that_cannot_be_mapped_at_first_is_read_whole_later)
{
    struct sim_app *app = machine();
    struct sim_writer *writer = publish(app, "aeron:ipc");
    struct sim_app *short_of_files = sim_app(app->node);
    short_of_files->process.cannot_map = true;
    struct sim_reader *reader = subscribe(short_of_files, "aeron:ipc");
    writer->unsent = 2000;
    pass(SECONDS);
    assert_int_equal(short_of_files->notices[RJ_NOTICE_ERROR], 1);
    short_of_files->process.cannot_map = false;
    WITHIN(SECONDS, reader->received == 2000);

    short_of_files->process.cannot_map = true;
    sim_writer_revoke(publish(app, "aeron:ipc"));
    pass(100 * MS);
    short_of_files->process.cannot_map = false;
    pass(SECONDS);
    assert_int_equal(reader->images_begun, 1);
}

static void die_in_a_message(struct sim_writer *writer)
{
    struct rj_claim claim;
    assert_true(rj_publication_claim(writer->publication, 100, &claim) > 0);
    sim_app_kill(writer->app);
}

static void outlive_a_fellow_publisher(struct sim_app *app, const char *channel,
                                       struct sim_reader *reader)
{
    struct sim_writer *survivor = publish_shared(app, channel);
    deliver(survivor, reader, 10);
    die_in_a_message(publish_shared(sim_app(app->node), channel));
    survivor->unsent = 500;
    pass(14 * SECONDS);
    assert_int_equal(reader->received, 10);
    WITHIN(4 * SECONDS, sim_has_caught_up(reader, survivor));
    assert_int_equal(reader->received, 510);
    assert_int_equal(sim_system_counter(app->node, RJ_SYSTEM_UNBLOCKED_PUBLICATIONS), 1);
}

SCENARIO(the_claims_of_several_dead_publishers_cost_one_timeout)
{
    struct sim_app *app = machine();
    struct sim_reader *reader = subscribe(app, "aeron:ipc");
    struct sim_writer *survivor = publish_shared(app, "aeron:ipc");
    for (int count = 0; count < 3; count++) {
        die_in_a_message(publish_shared(sim_app(app->node), "aeron:ipc"));
    }
    survivor->unsent = 1;
    WITHIN(20 * SECONDS, reader->received == 1);
    assert_int_equal(sim_system_counter(app->node, RJ_SYSTEM_UNBLOCKED_PUBLICATIONS), 3);
}

SCENARIO(a_dead_publishers_claim_is_padded_over_on_a_network_stream)
{
    struct sim_app *app = machine();
    outlive_a_fellow_publisher(app, THERE, subscribe(machine(), THERE));
}

SCENARIO(a_dead_publishers_claim_is_padded_over_on_an_ipc_stream)
{
    struct sim_app *app = machine();
    outlive_a_fellow_publisher(app, "aeron:ipc", subscribe(app, "aeron:ipc"));
}

SCENARIO(a_stream_whose_only_publisher_dies_in_a_message_still_ends)
{
    struct pair pair = unicast_pair("", "");
    deliver(pair.writer, pair.reader, 10);
    die_in_a_message(pair.writer);
    WITHIN(6 * SECONDS, pair.reader->latest->was_complete);
}

SCENARIO(a_scribbled_log_does_not_disturb_another_stream)
{
    struct pair pair = unicast_pair("", "");
    struct sim_writer *vandal = publish_on(pair.writer->app, THERE, STREAM + 1);
    struct sim_reader *victim = subscribe_on(pair.reader->app, THERE, STREAM + 1);
    vandal->ledger->is_revoked = true; /* the driver will do that */
    deliver(vandal, victim, 10);
    struct rj_claim claim;
    assert_true(rj_publication_claim(vandal->publication, 100, &claim) > 0);
    ((struct rj_frame *)claim.data - 1)->length = INT32_MAX - 31;
    WITHIN(3 * SECONDS, sim_system_counter(pair.source, RJ_SYSTEM_ERRORS) > 0);
    deliver(pair.writer, pair.reader, 1000);
    sim_writer_close(vandal);
    WITHIN(30 * SECONDS, victim->images_ended == 1);
    assert_int_equal(victim->received, 10);
}

SCENARIO(an_image_is_labelled_with_the_channel_of_its_own_subscription)
{
    struct pair pair = unicast_pair("", "|alias=first");
    struct sim_reader *reader = subscribe_on(pair.reader->app, THERE "|alias=second", STREAM + 1);
    connect_to(reader, publish_on(pair.writer->app, THERE, STREAM + 1));
    const struct rj_counters *counters = &pair.sink->cnc.counters;
    int count = 0;
    for (int32_t id = RJ_NO_COUNTER; (id = rj_counters_next(counters, id)) != RJ_NO_COUNTER;) {
        const struct rj_counter_metadata *metadata = &counters->metadata[id];
        if (metadata->type == RJ_COUNTER_TYPE_RECEIVER_HIGH_WATER) {
            assert_contains(metadata->label, metadata->key.stream.stream_id == STREAM
                                                 ? "alias=first"
                                                 : "alias=second");
            count++;
        }
    }
    assert_int_equal(count, 2);
}

/* Aeron's Archive needs the pause. */
SCENARIO(the_end_of_a_stream_shows_after_a_pause_even_with_no_linger)
{
    struct sim_node *source = NODE("aeron.timer.interval=5ms");
    struct sim_writer *writer = publish(sim_app(source), THERE "|linger=0");
    struct sim_reader *reader = subscribe(machine(), THERE);
    deliver(writer, reader, 10);
    sim_writer_close(writer);
    pass(90 * MS);
    assert_false(rj_image_is_end_of_stream(reader->latest->image));
    WITHIN(20 * MS, rj_image_is_end_of_stream(reader->latest->image));
}

SCENARIO(the_end_of_a_stream_shows_though_the_sender_was_held_up_for_all_of_its_linger)
{
    struct sim_node *source = NODE("aeron.timer.interval=5ms");
    struct sim_writer *writer = publish(sim_app(source), THERE "|linger=0");
    struct sim_reader *reader = subscribe(machine(), THERE);
    deliver(writer, reader, 10);
    source->sender.stalled_until_ns = world->now.ns + 300 * MS;
    sim_writer_close(writer);
    WITHIN(450 * MS, rj_image_is_end_of_stream(reader->latest->image));
}
