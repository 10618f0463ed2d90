/* One end of a measurement: a process whose pinned thread runs application, client and driver.
 *
 * An end *halts* when it fails, when it has waited too long, or when the controller closes the
 * session. From then on every wait returns false at once. */
#pragma once

#include <sched.h>

#include "tools/perf/backend/backend.h"
#include "tools/perf/board.h"

#define PERF_POLL_LIMIT 1024
#define PERF_CHANNEL_SIZE 256

/* Offsets from --udp-port. Those below PERF_MAX_DESTINATIONS are the far end's subscriptions. */
enum perf_port {
    PERF_PORT_RETURN = 100,
    PERF_PORT_CONTROL,
    PERF_PORT_SPARE_CONTROL,
    PERF_PORT_IDLE,
    PERF_PORT_POOL,
    PERF_PORT_BULK,
    PERF_PORT_LIMITED,
    PERF_PORT_SPARE = 200,
    PERF_PORT_LIMIT = 2000,
};

enum perf_stream {
    PERF_STREAM_OUT = 7001,
    PERF_STREAM_BACK,
    PERF_STREAM_SPARE,
    PERF_STREAM_IDLE, /* and those after it */
};

struct perf_source {
    void *publication;
    uint64_t sequence;
};

struct perf_end {
    const struct perf_backend *backend;
    void *host;
    struct perf_clock clock;
    struct perf_source source;
    int sink_count;
    uint32_t mtu; /* of its publications */
    unsigned turns_to_upkeep;
    bool yields; /* it shares its CPU, and gives it up when idle */
    bool is_halted;
    struct perf_end *partner; /* the other end, in the crossed shape */
    struct perf_end *far;     /* the same, once it gets a turn after each of this one's */
    int64_t deadline;         /* in ticks */
    const char *awaited;
    void (*on_upkeep)(struct perf_end *end);
    const struct perf_options *options;
    const struct perf_site *site;
    struct perf_board *board;
    struct rj_fault *fault;
    void **idle_streams; /* publications at the near end, subscriptions at the far one */
    struct perf_sink sinks[PERF_MAX_DESTINATIONS + 1];
    struct perf_pattern pattern;
    _Alignas(RJ_CACHE_LINE) uint8_t long_message[PERF_MAX_LENGTH];
};

/* The body of each end's process. It returns at a halt, or when the near end quits. */
void perf_run_near(struct perf_end *end);
void perf_run_far(struct perf_end *end);

/* The far end in steps, for a near end that has it in its own thread: adding its streams, waiting
 * for those of the near end, and one turn, which returns the work done. */
bool perf_prepare_far(struct perf_end *end);
bool perf_connect_far(struct perf_end *end);
int perf_turn_far(struct perf_end *end);

/* Opens the backend, pins the thread, runs the end of `side` and closes it. In the crossed shape it
 * runs both. Returns the exit status. */
int perf_end_main(const struct perf_options *options, const struct perf_site *sites,
                  enum perf_side side, struct perf_board *board);

const struct perf_backend *perf_backend_of(enum perf_driver driver);

/* Pins this thread, and names it. */
bool perf_pin(int64_t cpu, const char *name, struct rj_fault *fault);

/* Sets a flag of the board, and wakes the controller. */
void perf_announce(bool *flag, bool value);

/* The page faults of this thread so far. */
int64_t perf_page_faults(void);

/* Each adds its side's streams. Every sink gets `on_message`, with the end as its context. */
bool perf_add_streams(struct perf_end *end,
                      void (*on_message)(struct perf_sink *, const struct perf_header *));
bool perf_await_streams(struct perf_end *end);
bool perf_add_idle_streams(struct perf_end *end);
bool perf_await_idle_streams(struct perf_end *end);

/* "aeron:udp?<key>=<that side's address>:<port>", then `rest`. Returns `channel`. */
char *perf_channel(const struct perf_end *end, char channel[PERF_CHANNEL_SIZE], const char *key,
                   enum perf_side side, int port, const char *rest);

/* Each adds a stream to a channel of that form, and halts if it cannot. */
void *perf_add_publication(struct perf_end *end, const char *start, int32_t stream_id,
                           int64_t term_length);
void *perf_add_subscription(struct perf_end *end, const char *channel, int32_t stream_id);

/* Waits for the reply to a command that has been requested. A refusal goes to `fault`, and halts
 * nothing. */
bool perf_await_reply(struct perf_end *end, struct perf_command *command, struct rj_fault *fault);

/* Carries out a command, and halts if it fails. Returns its handle, or NULL. */
void *perf_execute(struct perf_end *end, struct perf_command command);

/* The near end's call times a cache line's round trip to the far end, which must be awake and
 * answers in its upkeep. 0 unless both run here, on CPUs of their own, and are not deployed. In the
 * crossed shape the drivers' thread answers. */
int64_t perf_time_cache_trip(struct perf_end *end);
void perf_return_cache_trips(struct perf_board *board);

/* For `qualify`: puts the port's facts on the board, and fits the end's `mtu` to the port. It does
 * nothing in another task, or on the floor. */
void perf_inspect_port(struct perf_end *end);

/* The far end's part in a probe. It turns the value of a PERF_PROBE into that of its answer. */
int64_t perf_serve_probe(struct perf_end *end, int64_t request);

/* The same for PERF_CLASSES. */
int64_t perf_serve_classes(struct perf_end *end, int64_t request);

/* The client's duty cycle and every slow check. */
void perf_upkeep(struct perf_end *end);

static inline int64_t perf_now(const struct perf_end *end)
{
    return perf_clock_ticks(&end->clock);
}

static inline int64_t perf_ticks(const struct perf_end *end, int64_t ns)
{
    return perf_clock_to_ticks(&end->clock, ns);
}

static inline int64_t perf_ns_since(const struct perf_end *end, int64_t ticks)
{
    return perf_clock_to_ns(&end->clock, perf_now(end) - ticks);
}

/* Has the end halt if, long after `now`, it still waits for this. */
static inline void perf_expect(struct perf_end *end, int64_t now, const char *awaited)
{
    end->deadline = now + perf_ticks(end, end->options->patience_ns);
    end->awaited = awaited;
}

/* Ends a turn of any loop. False once the end has halted. */
static inline bool perf_pause(struct perf_end *end, int work)
{
    if (end->far != NULL) {
        work += perf_turn_far(end->far);
    }
    if (end->yields && work == 0) {
        sched_yield();
    }
    if (rj_unlikely(--end->turns_to_upkeep == 0)) {
        perf_upkeep(end);
    }
    return !end->is_halted;
}

static inline int perf_drive(struct perf_end *end)
{
    return end->backend->drive(end->host);
}

/* The message loop: the driver's duty cycle, then a poll of each subscription. */
static inline int perf_work(struct perf_end *end)
{
    int work = perf_drive(end);
    for (int index = 0; index < end->sink_count; index++) {
        work += end->backend->poll(&end->sinks[index], PERF_POLL_LIMIT);
    }
    return work;
}

static inline bool perf_turn(struct perf_end *end)
{
    return perf_pause(end, perf_work(end));
}

/* False if there is no room now. */
static inline bool perf_try_send(struct perf_end *end, struct perf_source *source,
                                 enum perf_message_kind kind, uint32_t length, int64_t value)
{
    const struct perf_backend *backend = end->backend;
    if (rj_likely(length <= PERF_MAX_UNFRAGMENTED)) {
        uint8_t *room = backend->claim(end->host, source->publication, length);
        if (room == NULL) {
            return false;
        }
        perf_message_write(room, &end->pattern, source->sequence++, kind, length, value);
        backend->commit(end->host);
        return true;
    }
    perf_message_write(end->long_message, &end->pattern, source->sequence, kind, length, value);
    bool is_sent = backend->offer(source->publication, end->long_message, length);
    source->sequence += is_sent;
    return is_sent;
}
