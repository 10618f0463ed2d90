/* The command path: how soon a command is answered, how many go through in a second, and what they
 * cost a live stream. The four timed parts share the run's duration. */
#include <stdlib.h>

#include "tools/perf/driver_view.h"
#include "tools/perf/measure/mock_resolver.h"
#include "tools/perf/measure/near.h"

#define PORTS (PERF_PORT_LIMIT - PERF_PORT_SPARE)
#define PIPELINE_DEPTH 64
#define PUBLICATIONS 10
#define REFILL_PATIENCE_NS RJ_SECOND
#define CHURN_RATE 10000

struct bench {
    struct perf_near *near;
    struct perf_end *end;
    void *handles[2]; /* a manual publication and a manual subscription, with no traffic */
    /* The churn beside the live stream. */
    struct perf_command command;
    int64_t issued;
    int64_t due;
    /* Taken in turn, so that no add waits for the socket of the last removal to close. */
    char channels[2][PORTS][PERF_CHANNEL_SIZE];
};

enum kind {
    ADD_SEND,
    REMOVE_SEND,
    ADD_RECEIVE,
    REMOVE_RECEIVE,
    KINDS,
};

static struct perf_command command_for(struct bench *bench, int64_t kind, int64_t round)
{
    int receives = kind >= ADD_RECEIVE;
    return (struct perf_command){(enum perf_verb)(PERF_ADD_SEND_DESTINATION + kind),
                                 bench->channels[receives][round % PORTS],
                                 .handle = bench->handles[receives]};
}

static bool prepare(struct bench *bench)
{
    struct perf_end *end = bench->end;
    for (int port = 0; port < PORTS; port++) {
        perf_channel(end, bench->channels[0][port], "endpoint", PERF_FAR, PERF_PORT_SPARE + port,
                     "");
        perf_channel(end, bench->channels[1][port], "endpoint", PERF_NEAR, PERF_PORT_SPARE + port,
                     "");
    }
    if (bench->handles[0] == NULL) {
        char channel[PERF_CHANNEL_SIZE];
        perf_channel(end, channel, "control", PERF_NEAR, PERF_PORT_SPARE_CONTROL,
                     "|control-mode=manual|term-length=64k");
        bench->handles[0] = perf_execute(
            end, (struct perf_command){PERF_ADD_PUBLICATION, channel, PERF_STREAM_SPARE});
        bench->handles[1] = perf_execute(end, (struct perf_command){PERF_ADD_SUBSCRIPTION,
                                                                    "aeron:udp?control-mode=manual",
                                                                    PERF_STREAM_SPARE});
    }
    return !end->is_halted;
}

/* Fails the end if the driver refused. */
static bool finish_command(struct perf_end *end, struct perf_command *command)
{
    end->is_halted = end->is_halted || !perf_await_reply(end, command, end->fault);
    return !end->is_halted;
}

static bool start_command(struct perf_end *end, struct perf_command *command)
{
    end->is_halted = end->is_halted || !end->backend->request(end->host, command, end->fault);
    return !end->is_halted;
}

static void time_one_by_one(struct bench *bench, int64_t duration_ns)
{
    static const char *const names[KINDS] = {"add_send_destination", "remove_send_destination",
                                             "add_receive_destination",
                                             "remove_receive_destination"};
    struct perf_end *end = bench->end;
    struct perf_histogram *times[KINDS];
    for (int kind = 0; kind < KINDS; kind++) {
        times[kind] = perf_add_series(bench->near, names[kind]);
    }
    int64_t finish = perf_now(end) + perf_ticks(end, duration_ns);
    int64_t round = 0;
    do {
        perf_expect(end, perf_now(end), "the driver to answer a command");
        for (int kind = 0; kind < KINDS; kind++) {
            struct perf_command command = command_for(bench, kind, round);
            int64_t start = perf_now(end);
            if (start_command(end, &command) && finish_command(end, &command)) {
                int64_t ns = perf_ns_since(end, start);
                perf_histogram_record(times[kind], ns);
                perf_histogram_record(&bench->near->outcome->times, ns);
            }
        }
        round++;
    } while (perf_pause(end, 1) && perf_continues(bench->near, perf_now(end), finish));
}

/* Runs the driver only if the reply is not there yet. */
static void collect_reply(struct perf_end *end, struct perf_command *command)
{
    enum perf_reply reply =
        end->is_halted ? PERF_FAILED : end->backend->reply(end->host, command, end->fault);
    end->is_halted = reply == PERF_FAILED;
    if (reply == PERF_PENDING) {
        finish_command(end, command);
    }
}

/* Many adds at once, then their removals, for send and receive destinations in turn. */
static void time_pipeline(struct bench *bench, int64_t duration_ns)
{
    struct perf_end *end = bench->end;
    struct perf_command commands[PIPELINE_DEPTH];
    int64_t start = perf_now(end);
    int64_t finish = start + perf_ticks(end, duration_ns);
    int64_t round = 0;
    do {
        perf_expect(end, perf_now(end), "the driver to answer a command");
        for (int kind = 0; kind < KINDS; kind++) {
            for (int index = 0; index < PIPELINE_DEPTH; index++) {
                commands[index] = command_for(bench, kind, round + index);
                start_command(end, &commands[index]);
            }
            for (int index = 0; index < PIPELINE_DEPTH; index++) {
                collect_reply(end, &commands[index]);
            }
        }
        round += PIPELINE_DEPTH;
    } while (perf_pause(end, 1) && perf_continues(bench->near, perf_now(end), finish));
    perf_add_figure(bench->near, "commands_per_second",
                    (double)(round * KINDS) * RJ_SECOND / (double)perf_ns_since(end, start));
}

/* Sleeps, so that the housekeeper can have a CPU even where both are taken. */
static void await_refill(struct perf_end *end, const struct rj_counter *pooled, int64_t level)
{
    int64_t finish = perf_now(end) + perf_ticks(end, REFILL_PATIENCE_NS);
    do {
        perf_sleep(RJ_MILLISECOND);
        perf_work(end);
        perf_upkeep(end);
    } while (pooled != NULL && rj_counter_get(pooled) < level && perf_now(end) < finish &&
             !end->is_halted);
}

/* It grows with each answer. Ramjet's answers to libramjet do not pass through the event buffer. */
static int64_t answers_of(const struct perf_driver_view *view, const struct rj_counter *commands)
{
    return commands != NULL ? rj_counter_get(commands) : rj_broadcast_tail(&view->cnc.events);
}

/* The time in the driver ends with its answer: the client then still has to map the log. It begins
 * before the command is written, since a driver on another CPU starts at once. */
static void time_publications(struct bench *bench, const struct perf_driver_view *view)
{
    struct perf_end *end = bench->end;
    struct perf_histogram *in_driver = perf_add_series(bench->near, "add_publication_in_driver");
    struct perf_histogram *whole = perf_add_series(bench->near, "add_publication");
    const struct rj_counter *pooled = perf_ramjet_counter(view, RJ_DRIVER_LOGS_POOLED);
    const struct rj_counter *misses = perf_ramjet_counter(view, RJ_DRIVER_LOG_POOL_MISSES);
    const struct rj_counter *commands = perf_ramjet_counter(view, RJ_DRIVER_COMMANDS);
    int64_t earlier_misses = misses != NULL ? rj_counter_get(misses) : 0;
    char channel[PERF_CHANNEL_SIZE];
    perf_channel(end, channel, "endpoint", PERF_FAR, PERF_PORT_POOL,
                 "|term-length=" PERF_POOL_TERM);
    for (int index = 0; index < PUBLICATIONS && !end->is_halted; index++) {
        await_refill(end, pooled, PERF_POOL_LOGS);
        struct perf_command command = {PERF_ADD_PUBLICATION, channel, PERF_STREAM_SPARE};
        int64_t answers = answers_of(view, commands);
        int64_t start = perf_now(end);
        perf_expect(end, start, "the driver to add a publication");
        start_command(end, &command);
        while (answers_of(view, commands) == answers && perf_pause(end, perf_drive(end))) {
        }
        perf_histogram_record(in_driver, perf_ns_since(end, start));
        finish_command(end, &command);
        perf_histogram_record(whole, perf_ns_since(end, start));
    }
    await_refill(end, pooled, PERF_POOL_LOGS);
    if (misses != NULL) {
        perf_add_figure(bench->near, "pool_misses",
                        (double)(rj_counter_get(misses) - earlier_misses));
    }
}

/* One command at a time, each when it is due, between the turns of the live stream. */
static void churn(struct perf_near *near)
{
    struct bench *bench = near->sideline_context;
    struct perf_end *end = bench->end;
    if (bench->command.request != NULL) {
        end->is_halted |=
            end->backend->reply(end->host, &bench->command, end->fault) == PERF_FAILED;
    } else if (perf_now(end) >= bench->due) {
        bench->command = command_for(bench, bench->issued % KINDS, bench->issued / KINDS);
        start_command(end, &bench->command);
        bench->issued++;
        bench->due += perf_ticks(end, RJ_SECOND / CHURN_RATE);
    }
}

/* Reads the clock as churn() does, so that the quiet stream has the same loop. */
static void abstain(struct perf_near *near)
{
    struct bench *bench = near->sideline_context;
    bench->due = perf_now(bench->end);
}

static void time_stream(struct bench *bench, const struct perf_order *order, const char *name,
                        perf_sideline *sideline)
{
    struct perf_near *near = bench->near;
    near->times = perf_add_series(near, name);
    near->sideline = sideline;
    near->sideline_context = bench;
    bench->issued = 0;
    bench->due = perf_now(bench->end);
    int64_t start = bench->due;
    perf_measure_round_trips(near, order, order->duration_ns / 4);
    near->sideline = NULL;
    if (sideline != churn) {
        return;
    }
    perf_add_figure(near, "disturbing_commands_per_second",
                    (double)bench->issued * RJ_SECOND / (double)perf_ns_since(bench->end, start));
    if (bench->command.request != NULL) {
        finish_command(bench->end, &bench->command);
    }
    if (bench->issued % 2 == 1) { /* an add without its removal */
        perf_execute(bench->end, command_for(bench, bench->issued % KINDS, bench->issued / KINDS));
    }
}

/* A second client names a host whose look-up hangs, and stays attached meanwhile. */
static void time_stream_with_hung_lookup(struct bench *bench, const struct perf_order *order)
{
    struct perf_end *end = bench->end;
    struct perf_command command = {PERF_ADD_PUBLICATION, "aeron:udp?endpoint=" PERF_HUNG_HOST ":9",
                                   PERF_STREAM_SPARE};
    void *client = end->backend->open(end->options, end->site, false, end->fault);
    if (client == NULL) {
        end->is_halted = true;
        return;
    }
    perf_mock_resolver_hang(true);
    end->is_halted |= !end->backend->request(client, &command, end->fault);
    perf_expect(end, perf_now(end), "the driver to look up a name");
    while (!perf_mock_resolver_is_blocking() && perf_turn(end)) {
        sched_yield();
    }
    time_stream(bench, order, "stream_disturbed", churn);
    perf_add_figure(bench->near, "hung_lookups", perf_mock_resolver_is_blocking());
    perf_mock_resolver_hang(false);
    end->backend->close(client);
}

void perf_measure_commands(struct perf_near *near, const struct perf_order *order)
{
    static struct bench bench; /* its two handles serve every run */
    bench.near = near;
    bench.end = near->end;
    const struct perf_options *options = near->end->options;
    struct perf_driver_view view;
    if (!prepare(&bench) ||
        !perf_driver_view_open(&view, near->end->site->directory, near->end->fault)) {
        near->end->is_halted = true;
        return;
    }
    time_one_by_one(&bench, order->duration_ns / 4);
    time_pipeline(&bench, order->duration_ns / 4);
    time_stream(&bench, order, "stream_quiet", abstain);
    /* The mock reaches only a driver in this process, and a stock one would hang with it. */
    if (options->driver == PERF_RAMJET && perf_embeds_driver(options, PERF_NEAR)) {
        time_stream_with_hung_lookup(&bench, order);
    } else {
        time_stream(&bench, order, "stream_disturbed", churn);
        perf_add_figure(near, "hung_lookups", 0);
    }
    perf_tell(near, PERF_REST, 0);
    time_publications(&bench, &view);
    rj_mapping_close(&view.mapping);
}
