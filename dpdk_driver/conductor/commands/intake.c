#include "dpdk_driver/conductor/commands/intake.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/commands/handlers.h"
#include "dpdk_driver/conductor/commands/rejection.h"

/* Few, so that on a shared core a burst of commands delays a message by microseconds at most. */
#define COMMANDS_RUN_PER_CYCLE 4
#define COMMANDS_QUEUED_PER_CYCLE 64
/* With more than this in the ring, about a hundred commands, it is emptied into the clients'
 * queues. With less, the commands of all clients run in the order of their writing. */
#define CROWDED_BYTES 8192
/* For a client that is still writing over the ring to finish. */
#define OVERRUN_GRACE_NS (5 * RJ_MILLISECOND)
/* Before junk is skipped, producers that have claimed space behind it get this long to mark it. */
#define JUNK_GRACE_NS (100 * RJ_MILLISECOND)
#define NOT_STUCK (-1)

void rj_intake_init(struct rj_intake *intake, struct rj_scheduler *scheduler,
                    const struct rj_cnc *cnc)
{
    intake->reader.ring = cnc->commands;
    intake->services = scheduler->services;
    intake->scheduler = scheduler;
    intake->slots = cnc->client_table;
    intake->stuck_head = NOT_STUCK;
}

/* While the state is kept, a command stays in the ring until a commit has recorded it. */
static void advance(struct rj_intake *intake, int64_t end)
{
    if (rj_state_is_kept(&intake->services->state)) {
        rj_command_reader_pass(&intake->reader, end);
        intake->services->state.has_changed = true;
    } else {
        rj_command_reader_advance(&intake->reader, end);
    }
}

/* The record may change while it is read. */
static void take(struct rj_intake *intake, const struct rj_command_view *view, bool may_run)
{
    struct rj_command command;
    bool is_whole = rj_command_decode(&command, view->type, view->message, view->length);
    const char *name = rj_command_name(view->type);
    if (name == NULL || !is_whole) {
        command.argument = view->length;
        rj_scheduler_add_command(intake->scheduler, &command, RJ_HANDLING_MALFORMED, may_run);
        return;
    }
    if (command.type == RJ_COMMAND_REJECT_IMAGE && command.client_id == 0) {
        command.client_id = rj_rejecting_client(intake->scheduler->resources, command.target_id);
    }
    rj_trace(intake->services,
             "command: %s client=%" PRId64 " id=%" PRId64 " target=%" PRId64 " stream=%d %.*s",
             name, command.client_id, command.correlation_id, command.target_id, command.stream_id,
             view->type == RJ_COMMAND_TERMINATE_DRIVER ? 0 : (int)command.text.length,
             command.text.bytes);
    rj_scheduler_add_command(intake->scheduler, &command, RJ_HANDLING_USUAL, may_run);
}

int rj_intake_work(struct rj_intake *intake)
{
    struct rj_command_reader *reader = &intake->reader;
    int64_t used =
        rj_command_reader_has_work(reader) ? rj_command_reader_tail(reader) - reader->head : 0;
    rj_counter_raise_to(&intake->services->statistics.driver[RJ_DRIVER_RING_HIGH_WATER], used);
    bool is_crowded = used > rj_min(CROWDED_BYTES, reader->ring.capacity / 4);
    int most = is_crowded ? COMMANDS_QUEUED_PER_CYCLE : COMMANDS_RUN_PER_CYCLE;
    int count = 0;
    int finished = rj_scheduler_work(intake->scheduler, is_crowded ? 1 : COMMANDS_RUN_PER_CYCLE);
    for (; used > 0 && count < most && rj_scheduler_has_room(intake->scheduler); count++) {
        struct rj_command_view view;
        enum rj_command_peek found = rj_command_reader_peek(reader, &view);
        if (found == RJ_PEEK_COMMAND) {
            take(intake, &view, !is_crowded);
        } else if (found != RJ_PEEK_PADDING) {
            break;
        }
        advance(intake, view.end);
    }
    return count + finished;
}

static int64_t age_of_oldest(struct rj_intake *intake, int64_t tail, int64_t now_ns)
{
    const struct rj_ring_sample *newest =
        &intake->samples[(intake->first_sample + intake->sample_count - 1) % RJ_RING_SAMPLES];
    if (intake->sample_count < RJ_RING_SAMPLES &&
        (intake->sample_count == 0 || newest->tail != tail)) {
        intake->samples[(intake->first_sample + intake->sample_count++) % RJ_RING_SAMPLES] =
            (struct rj_ring_sample){tail, now_ns};
    }
    while (intake->sample_count > 0 &&
           intake->samples[intake->first_sample].tail <= intake->reader.head) {
        intake->first_sample = (intake->first_sample + 1) % RJ_RING_SAMPLES;
        intake->sample_count--;
    }
    return intake->sample_count > 0 ? now_ns - intake->samples[intake->first_sample].ns : 0;
}

/* The end of the claim at the head if its owner is provably dead, else the head. */
static int64_t end_of_dead_claim(const struct rj_intake *intake, int64_t tail)
{
    const struct rj_command_reader *reader = &intake->reader;
    int32_t extent = rj_client_table_extent(intake->slots);
    for (int32_t slot = 0; slot < extent; slot++) {
        if (rj_client_slot_departed(&intake->slots->slots[slot]) == 0) {
            continue;
        }
        int64_t end = rj_command_ring_claim_of(&reader->ring, intake->slots, slot, reader->head);
        /* It may have committed just before it died, and after the head was last looked at. */
        if (end > reader->head && end <= tail && end % RJ_RECORD_ALIGNMENT == 0 &&
            !rj_command_reader_has_work(reader)) {
            return end;
        }
    }
    return reader->head;
}

static void report_junk(struct rj_services *services)
{
    struct rj_fault fault;
    rj_counter_add(&services->statistics.driver[RJ_DRIVER_RING_JUNK], 1);
    rj_fault_set(
        &fault, RJ_FAULT_MALFORMED_COMMAND, 0,
        "skipped a record with an impossible length; a client is writing over " RJ_CNC_FILE);
    rj_errors_report(&services->errors, &fault, "reading the command ring", "");
}

static void report_overrun(struct rj_services *services)
{
    struct rj_fault fault;
    rj_counter_add(&services->statistics.driver[RJ_DRIVER_RING_OVERRUNS], 1);
    rj_fault_set(&fault, RJ_FAULT_MALFORMED_COMMAND, 0,
                 "a stock C client found the command ring full, and wrote its command over the "
                 "start of it. That command, and "
                 "any that it overwrote, will never be answered. Keep the driver running, or raise "
                 "aeron.conductor.buffer.length");
    rj_errors_report(&services->errors, &fault, "reading the command ring", "");
}

static void repair(struct rj_intake *intake, int64_t tail)
{
    struct rj_services *services = intake->services;
    struct rj_command_reader *reader = &intake->reader;
    struct rj_command_view view;
    enum rj_command_peek found = rj_command_reader_peek(reader, &view);
    if (found == RJ_PEEK_COMMAND || found == RJ_PEEK_PADDING) {
        return;
    }
    /* Only time spent stuck at this very record counts, however long the ring was idle before. */
    if (intake->stuck_head != reader->head) {
        intake->stuck_head = reader->head;
        intake->stuck_tail = tail;
        intake->stuck_ns = services->now.ns;
    }
    if (found == RJ_PEEK_OVERRUN) {
        if (services->now.ns - intake->stuck_ns >= OVERRUN_GRACE_NS) {
            advance(intake, rj_command_reader_next_whole(reader, tail));
            report_overrun(services);
        }
        return;
    }
    int64_t patience_ns =
        found == RJ_PEEK_JUNK ? JUNK_GRACE_NS : services->config.client_liveness_ns;
    int64_t end = found == RJ_PEEK_JUNK ? reader->head : end_of_dead_claim(intake, tail);
    if (end == reader->head && services->now.ns - intake->stuck_ns > patience_ns) {
        end = rj_command_reader_next_record(reader, rj_min(intake->stuck_tail, tail));
    }
    if (end == reader->head) {
        return;
    }
    advance(intake, end);
    if (found == RJ_PEEK_JUNK) {
        report_junk(services);
    } else {
        rj_count(services, RJ_SYSTEM_UNBLOCKED_COMMANDS);
    }
}

void rj_intake_tend(struct rj_intake *intake)
{
    struct rj_counter *statistics = intake->services->statistics.driver;
    int64_t tail = rj_command_reader_tail(&intake->reader);
    int64_t used = tail - intake->reader.head;
    rj_counter_set(&statistics[RJ_DRIVER_RING_USED], used);
    rj_counter_raise_to(&statistics[RJ_DRIVER_RING_HIGH_WATER], used);
    rj_counter_set(&statistics[RJ_DRIVER_RING_OLDEST_NS],
                   age_of_oldest(intake, tail, intake->services->now.ns));
    if (used > 0) {
        repair(intake, tail);
        return;
    }
    intake->stuck_head = NOT_STUCK;
    bool is_overrun = (intake->reader.head & (intake->reader.ring.capacity - 1)) == 0 &&
                      rj_command_reader_is_overrun(&intake->reader);
    if (rj_command_reader_scrub(&intake->reader)) {
        (is_overrun ? report_overrun : report_junk)(intake->services);
    }
}
