#include "dpdk_driver/conductor/ring_watch.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/dispatch.h"
#include "dpdk_driver/conductor/report.h"

/* Few, so that on a shared core a burst of commands delays a message by microseconds at most. */
#define COMMANDS_PER_CYCLE 4
/* Before junk is skipped, producers that have claimed space behind it get this long to mark it. */
#define JUNK_GRACE_NS (100 * RJ_MILLISECOND)
#define NOT_STUCK (-1)

void rj_ring_watch_init(struct rj_ring_watch *watch, const struct rj_command_ring *ring)
{
    *watch = (struct rj_ring_watch){
        .reader = {.ring = *ring},
        .stuck_head = NOT_STUCK,
        .samples = rj_allocate(RJ_RING_SAMPLES * sizeof(struct rj_ring_sample)),
    };
}

void rj_ring_watch_destroy(struct rj_ring_watch *watch)
{
    free(watch->samples);
}

static bool may_take_command(const struct rj_conductor *conductor)
{
    return !rj_outbox_is_behind(&conductor->outbox) && !rj_post_is_behind(&conductor->post) &&
           rj_waiting_has_room(conductor);
}

int rj_ring_take_commands(struct rj_conductor *conductor)
{
    struct rj_command_reader *reader = &conductor->ring.reader;
    rj_counter_raise_to(&conductor->statistics.driver[RJ_DRIVER_RING_HIGH_WATER],
                        rj_command_reader_tail(reader) - reader->head);
    int count = 0;
    for (; count < COMMANDS_PER_CYCLE && may_take_command(conductor); count++) {
        struct rj_command_view view;
        enum rj_command_peek found = rj_command_reader_peek(reader, &view);
        if (found == RJ_PEEK_COMMAND) {
            rj_dispatch(conductor, view.type, view.message, view.length);
        } else if (found != RJ_PEEK_PADDING) {
            break;
        }
        rj_command_reader_advance(reader, view.end);
    }
    return count;
}

static int64_t age_of_oldest(struct rj_ring_watch *watch, int64_t tail, int64_t now_ns)
{
    const struct rj_ring_sample *newest =
        &watch->samples[(watch->first_sample + watch->sample_count - 1) % RJ_RING_SAMPLES];
    if (watch->sample_count < RJ_RING_SAMPLES &&
        (watch->sample_count == 0 || newest->tail != tail)) {
        watch->samples[(watch->first_sample + watch->sample_count++) % RJ_RING_SAMPLES] =
            (struct rj_ring_sample){tail, now_ns};
    }
    while (watch->sample_count > 0 &&
           watch->samples[watch->first_sample].tail <= watch->reader.head) {
        watch->first_sample = (watch->first_sample + 1) % RJ_RING_SAMPLES;
        watch->sample_count--;
    }
    return watch->sample_count > 0 ? now_ns - watch->samples[watch->first_sample].ns : 0;
}

/* The end of the claim at the head if its owner is provably dead, else the head. */
static int64_t end_of_dead_claim(const struct rj_conductor *conductor, int64_t tail)
{
    const struct rj_client_table *client_table = conductor->cnc.client_table;
    const struct rj_command_reader *reader = &conductor->ring.reader;
    int32_t extent = rj_client_table_extent(client_table);
    for (int32_t slot = 0; slot < extent; slot++) {
        if (rj_client_slot_departed(&client_table->slots[slot]) == 0) {
            continue;
        }
        int64_t end = rj_command_ring_claim_of(&reader->ring, client_table, slot, reader->head);
        /* It may have committed just before it died, and after the head was last looked at. */
        if (end > reader->head && end <= tail && end % RJ_RECORD_ALIGNMENT == 0 &&
            !rj_command_reader_has_work(reader)) {
            return end;
        }
    }
    return reader->head;
}

static void report_junk(struct rj_conductor *conductor)
{
    rj_counter_add(&conductor->statistics.driver[RJ_DRIVER_RING_JUNK], 1);
    rj_fault_set(
        &conductor->fault, RJ_FAULT_MALFORMED_COMMAND, 0,
        "skipped a record with an impossible length; a client is writing over " RJ_CNC_FILE);
    rj_report_fault(conductor, &conductor->fault, "reading the command ring", rj_text_of(""));
}

static void repair(struct rj_conductor *conductor, int64_t tail)
{
    struct rj_ring_watch *watch = &conductor->ring;
    struct rj_command_reader *reader = &watch->reader;
    struct rj_command_view view;
    enum rj_command_peek found = rj_command_reader_peek(reader, &view);
    if (found == RJ_PEEK_COMMAND || found == RJ_PEEK_PADDING) {
        return;
    }
    /* Only time spent stuck at this very record counts, however long the ring was idle before. */
    if (watch->stuck_head != reader->head) {
        watch->stuck_head = reader->head;
        watch->stuck_tail = tail;
        watch->stuck_ns = conductor->now.ns;
    }
    int64_t patience_ns =
        found == RJ_PEEK_JUNK ? JUNK_GRACE_NS : conductor->config.client_liveness_ns;
    int64_t end = found == RJ_PEEK_JUNK ? reader->head : end_of_dead_claim(conductor, tail);
    if (end == reader->head && conductor->now.ns - watch->stuck_ns > patience_ns) {
        end = rj_command_reader_next_record(reader, rj_min(watch->stuck_tail, tail));
    }
    if (end == reader->head) {
        return;
    }
    rj_command_reader_advance(reader, end);
    if (found == RJ_PEEK_JUNK) {
        report_junk(conductor);
    } else {
        rj_conductor_count(conductor, RJ_SYSTEM_UNBLOCKED_COMMANDS);
    }
}

void rj_ring_chores(struct rj_conductor *conductor)
{
    struct rj_ring_watch *watch = &conductor->ring;
    struct rj_counter *statistics = conductor->statistics.driver;
    int64_t tail = rj_command_reader_tail(&watch->reader);
    int64_t used = tail - watch->reader.head;
    rj_counter_set(&statistics[RJ_DRIVER_RING_USED], used);
    rj_counter_raise_to(&statistics[RJ_DRIVER_RING_HIGH_WATER], used);
    rj_counter_set(&statistics[RJ_DRIVER_RING_OLDEST_NS],
                   age_of_oldest(watch, tail, conductor->now.ns));
    if (used > 0) {
        repair(conductor, tail);
        return;
    }
    watch->stuck_head = NOT_STUCK;
    if (rj_command_reader_scrub(&watch->reader)) {
        report_junk(conductor);
    }
}
