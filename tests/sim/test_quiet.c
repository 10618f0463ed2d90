/* The first message after a silence, among many quiet publications. */
#include "tests/sim/scenario.h"

#define COUNT 256
#define CHANNEL "aeron:udp?endpoint=10.0.0.2:9000"
#define LIMITS                                                                            \
    "ramjet.limit.publications=300\nramjet.limit.images=300\nramjet.limit.registrations=" \
    "600\nramjet.limit.receivers=600\n"

static struct sim_node *source;
static struct sim_writer *writers[COUNT];
static struct sim_reader *readers[COUNT];

static void open_streams(const char *options)
{
    source = NODE(.settings = LIMITS, .counters = 4096);
    struct sim_app *near = sim_app(source);
    struct sim_app *far = sim_app(NODE(.settings = LIMITS, .counters = 4096));
    for (int index = 0; index < COUNT; index++) {
        readers[index] = subscribe_on(far, CHANNEL, index);
        writers[index] = publish_on(near, TEXT(CHANNEL "%s", options), index);
        writers[index]->longest = writers[index]->shortest = 100;
        connect_to(readers[index], writers[index]);
    }
}

/* How many of the sender's duty cycles it takes, with no time passing. A publisher whose ring is
 * wiped out is like a stock one. */
static int cycles_to_send(int index, bool rings)
{
    struct rj_doorbell *doorbell = &source->cnc.client_table->doorbell;
    pass(30 * MS);
    while (rj_sender_work(source->core.sender, world->now) > 0) {
    }
    struct rj_doorbell before = *doorbell;
    int64_t bytes = sim_system_counter(source, RJ_SYSTEM_BYTES_SENT);
    writers[index]->unsent = 1;
    assert_true(sim_writer_work(writers[index]) > 0);
    *doorbell = rings ? *doorbell : before;
    int cycles = 0;
    while (sim_system_counter(source, RJ_SYSTEM_BYTES_SENT) < bytes + 100 && cycles < COUNT) {
        rj_sender_work(source->core.sender, world->now);
        cycles++;
    }
    deliver(writers[index], readers[index], 0);
    return cycles;
}

SCENARIO(a_quiet_publication_that_rings_is_sent_in_the_next_cycle_every_time)
{
    open_streams("");
    for (int turn = 0; turn < 8; turn++) {
        assert_int_equal(cycles_to_send(turn / 2 * 85, true), 1);
    }
}

SCENARIO(a_quiet_publication_with_a_class_is_too)
{
    open_streams("|priority=high");
    assert_int_equal(cycles_to_send(100, true), 1);
}

SCENARIO(a_quiet_publication_that_does_not_ring_is_found_by_the_scan)
{
    open_streams("");
    for (int turn = 0; turn < 8; turn++) {
        assert_in_range(cycles_to_send(turn / 2 * 85, false), 1, COUNT / 16);
    }
}

SCENARIO(junk_in_the_doorbell_harms_nothing)
{
    open_streams("");
    sim_writer_close(writers[7]);
    pass(30 * MS);
    for (int turn = 0; turn < 2000; turn++) {
        rj_doorbell_ring(&source->cnc.client_table->doorbell,
                         turn < 600 ? (uint32_t)turn : (uint32_t)sim_between(world, 0, UINT32_MAX));
        sim_step(world);
    }
    assert_int_equal(cycles_to_send(8, true), 1);
}
