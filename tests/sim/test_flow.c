/* Who holds a publisher back: groups of receivers, spies and untethered readers. */
#include "tests/sim/scenario.h"

#define GROUP "aeron:udp?endpoint=239.1.1.1:9000"
#define THERE "aeron:udp?endpoint=10.0.0.2:9000"
#define PLENTY 1000

/* Offers plenty while `sleeper` does not read, and tells whether `other` was held up. */
static bool holds_back(struct sim_reader *sleeper, struct sim_reader *other,
                       struct sim_writer *writer)
{
    connect_to(sleeper, writer);
    connect_to(other, writer);
    pass(10 * MS);
    sleeper->paused_until_ns = RJ_NEVER;
    writer->unsent = PLENTY;
    pass(2 * SECONDS);
    sleeper->paused_until_ns = 0;
    return !sim_has_caught_up(other, writer);
}

SCENARIO(under_min_the_slowest_receiver_leads_and_loses_nothing)
{
    struct sim_writer *writer = publish(machine(), GROUP "|fc=min");
    struct sim_reader *slow = subscribe(machine(), GROUP "|rcv-wnd=8k");
    struct sim_reader *fast = subscribe(machine(), GROUP);
    struct sim_watch *data = WATCH(.kind = SIM_DATA);
    assert_true(holds_back(slow, fast, writer));
    assert_true(data->last.frame.data.term_offset + data->last.length <= 8 * KIB);
    deliver(writer, slow, 0);
    assert_int_equal(slow->received, PLENTY);
    assert_int_equal(sim_system_counter(slow->app->node, RJ_SYSTEM_OVER_RUNS), 0);
}

SCENARIO(under_max_a_slow_receiver_is_left_behind_and_joins_again)
{
    struct sim_writer *writer = publish(machine(), GROUP);
    struct sim_reader *slow = subscribe(machine(), GROUP);
    struct sim_reader *fast = subscribe(machine(), GROUP);
    slow->may_be_cut = true;
    assert_false(holds_back(slow, fast, writer));
    WITHIN(14 * SECONDS, slow->images_ended == 1 && slow->images_begun == 2);
    deliver(writer, slow, 10);
}

SCENARIO(under_tagged_only_the_tagged_receivers_count)
{
    struct sim_writer *writer = publish(machine(), GROUP "|fc=tagged,g:42/1");
    struct sim_reader *untagged = subscribe(machine(), GROUP "|gtag=41");
    untagged->may_be_cut = true;
    pass(SECONDS);
    assert_false(is_connected(writer));
    struct sim_reader *tagged = subscribe(machine(), GROUP "|gtag=42");
    assert_true(holds_back(tagged, untagged, writer));
    deliver(writer, tagged, 0);
    assert_false(holds_back(untagged, tagged, writer));
}

SCENARIO(a_group_waits_for_its_size_and_gives_up_on_the_silent)
{
    struct sim_writer *writer = publish(machine(), GROUP "|fc=min,g:/2,t:1s");
    struct sim_reader *one = subscribe(machine(), GROUP);
    writer->unsent = PLENTY;
    pass(SECONDS);
    assert_int_equal(writer->last_result, RJ_OFFER_NOT_CONNECTED);
    struct sim_reader *other = subscribe(machine(), GROUP);
    deliver(writer, other, 0);
    assert_int_equal(other->received, PLENTY);
    cut("10.0.0.1", "10.0.0.3", 3 * SECONDS);
    WITHIN(1200 * MS, !is_connected(writer));
    deliver(writer, one, PLENTY);
    deliver(writer, other, 0);
    assert_int_equal(other->received, 2 * PLENTY);
}

SCENARIO(a_receiver_with_a_small_window_is_admitted_beside_one_with_a_large)
{
    struct sim_writer *writer = publish(machine(), GROUP "|fc=min,g:/2");
    subscribe(machine(), GROUP);
    pass(SECONDS);
    struct sim_reader *small = subscribe(machine(), GROUP "|rcv-wnd=4k");
    deliver(writer, small, PLENTY);
    assert_int_equal(small->received, PLENTY);
}

SCENARIO(a_closed_publication_does_not_wait_for_ever_for_its_group_to_grow)
{
    struct sim_writer *writer = publish(machine(), GROUP "|fc=min,g:/2");
    struct sim_reader *leaver = subscribe(machine(), GROUP "|rcv-wnd=4k");
    struct sim_reader *stayer = subscribe(machine(), GROUP);
    assert_true(holds_back(leaver, stayer, writer));
    sim_reader_close(leaver);
    sim_writer_close(writer);
    stayer->may_be_cut = true;
    pass(10 * SECONDS);
    assert_int_equal(writer->app->node->host.log_count, 1);
    WITHIN(10 * SECONDS, writer->app->node->host.log_count == 0);
}

SCENARIO(a_receiver_that_leaves_releases_a_min_group_at_once)
{
    struct sim_writer *writer = publish(machine(), GROUP "|fc=min");
    struct sim_reader *slow = subscribe(machine(), GROUP);
    struct sim_reader *fast = subscribe(machine(), GROUP);
    assert_true(holds_back(slow, fast, writer));
    sim_reader_close(slow);
    WITHIN(1500 * MS, sim_has_caught_up(fast, writer));
}

SCENARIO(a_spy_sees_all_and_holds_the_publisher_back)
{
    struct pair pair = unicast_pair("", "");
    struct sim_reader *spy = subscribe(pair.writer->app, "aeron-spy:" THERE);
    assert_true(holds_back(spy, pair.reader, pair.writer));
    assert_int_equal(pair.writer->last_result, RJ_OFFER_BACK_PRESSURED);
    deliver(pair.writer, spy, 0);
    finish(pair.writer, spy);
    assert_int_equal(spy->received, PLENTY);
}

SCENARIO(a_spy_alone_connects_a_publication_only_with_ssc)
{
    struct sim_app *app = machine();
    struct sim_writer *plain = publish(app, THERE);
    struct sim_writer *writer = publish(app, THERE "|ssc=true");
    struct sim_reader *spy = subscribe(app, "aeron-spy:" THERE);
    struct sim_app *late = machine();
    struct sim_watch *data = WATCH(.kind = SIM_DATA);
    deliver(writer, spy, PLENTY);
    assert_false(is_connected(plain));
    assert_int_equal(data->count, 0);
    pass(10 * MS);
    struct sim_reader *reader = subscribe(late, THERE);
    connect_to(reader, writer);
    pass(10 * MS);
    deliver(writer, reader, PLENTY);
    assert_int_equal(reader->received, PLENTY);
}

SCENARIO(a_spy_finds_its_channel_by_tag)
{
    struct sim_app *app = machine();
    struct sim_writer *writer = publish(app, "aeron:udp?control-mode=manual|tags=5,6|ssc=true");
    struct sim_reader *spy = subscribe(app, "aeron-spy:aeron:udp?tags=5");
    deliver(writer, spy, PLENTY);
    finish(writer, spy);
    assert_int_equal(spy->received, PLENTY);
}

static void set_aside_and_bring_back(struct sim_writer *writer, struct sim_reader *tethered,
                                     const char *channel)
{
    struct sim_reader *laggard = subscribe(tethered->app, TEXT("%s|tether=false", channel));
    laggard->may_be_cut = true;
    assert_true(holds_back(laggard, tethered, writer));
    laggard->paused_until_ns = RJ_NEVER;
    WITHIN(6 * SECONDS, laggard->images_ended == 1);
    /* It may be in the middle of a poll, so the log must not move under it yet. */
    pass(3 * SECONDS);
    assert_false(sim_has_caught_up(tethered, writer));
    WITHIN(4 * SECONDS, sim_has_caught_up(tethered, writer));
    laggard->paused_until_ns = 0;
    pass(8 * SECONDS);
    assert_int_equal(laggard->images_begun, 1);
    WITHIN(4 * SECONDS, laggard->images_begun == 2);
    deliver(writer, laggard, PLENTY);
    assert_int_equal(laggard->received, PLENTY);
}

SCENARIO(an_untethered_network_reader_is_set_aside_and_brought_back)
{
    struct pair pair = unicast_pair("", "");
    set_aside_and_bring_back(pair.writer, pair.reader, THERE);
}

SCENARIO(an_untethered_ipc_reader_is_set_aside_and_brought_back)
{
    struct sim_app *app = machine();
    struct sim_writer *writer = publish(app, "aeron:ipc");
    set_aside_and_bring_back(writer, subscribe(app, "aeron:ipc"), "aeron:ipc?alias=laggard");
}

SCENARIO(an_untethered_spy_is_set_aside_and_brought_back)
{
    struct pair pair = unicast_pair("", "");
    set_aside_and_bring_back(pair.writer, subscribe(pair.writer->app, "aeron-spy:" THERE),
                             "aeron-spy:" THERE);
}

SCENARIO(an_untethered_reader_that_was_lapped_gets_no_message_out_of_place)
{
    struct pair pair = unicast_pair("", "");
    struct sim_app *sleeper = sim_app(pair.sink);
    struct sim_reader *laggard = subscribe(sleeper, THERE "|tether=false");
    laggard->may_be_cut = laggard->may_repeat = true;
    connect_to(laggard, pair.writer);
    /* Frames of 1 KiB fill three terms, and begin on the fourth. */
    pair.writer->shortest = pair.writer->longest = KIB - RJ_FRAME_HEADER;
    pair.writer->unsent = 3 * 64 + 10;
    laggard->paused_until_ns = RJ_NEVER;
    pass(4 * SECONDS);
    sleeper->process.actor.stalled_until_ns = RJ_NEVER;
    WITHIN(9 * SECONDS, sim_has_caught_up(pair.reader, pair.writer));
    /* It polls before it has heard that it was set aside. */
    laggard->paused_until_ns = 0;
    assert_int_equal(sim_reader_work(laggard), 0);
    sleeper->process.actor.stalled_until_ns = 0;
    WITHIN(12 * SECONDS, laggard->images_begun == 2);
    deliver(pair.writer, laggard, 10);
    assert_int_equal(laggard->received, 10);
}

static void end_beside_a_laggard(struct sim_writer *writer, struct sim_reader *tethered,
                                 const char *channel)
{
    struct sim_reader *laggard = subscribe(tethered->app, TEXT("%s|tether=false", channel));
    laggard->may_be_cut = true;
    connect_to(laggard, writer);
    laggard->paused_until_ns = RJ_NEVER;
    deliver(writer, tethered, 3);
    sim_writer_close(writer);
    WITHIN(15 * SECONDS, tethered->images_ended == 1);
    assert_true(tethered->latest->was_complete);
}

SCENARIO(an_untethered_network_reader_does_not_hold_up_the_end)
{
    struct pair pair = unicast_pair("", "");
    end_beside_a_laggard(pair.writer, pair.reader, THERE);
}

SCENARIO(an_untethered_ipc_reader_does_not_hold_up_the_end)
{
    struct sim_app *app = machine();
    struct sim_writer *writer = publish(app, "aeron:ipc");
    end_beside_a_laggard(writer, subscribe(app, "aeron:ipc"), "aeron:ipc?alias=laggard");
}

SCENARIO(a_publisher_never_enters_a_term_that_is_still_dirty)
{
    struct pair pair = unicast_pair("", "");
    deliver(pair.writer, pair.reader, PLENTY);
    for (int round = 0; round < 20; round++) {
        /* Only the conductor cleans. */
        pair.source->conductor.stalled_until_ns = world->now.ns + 5 * MS;
        pair.writer->unsent += PLENTY;
        pass(4 * MS);
        assert_int_equal(pair.writer->last_result, RJ_OFFER_BACK_PRESSURED);
        WITHIN(SECONDS, pair.writer->unsent < PLENTY / 2);
    }
    deliver(pair.writer, pair.reader, 0);
    assert_int_equal(pair.reader->received, 21 * PLENTY);
}
