/* The publications and subscriptions between the two ends. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/perf/measure/end.h"

#define IDLE_TERM_LENGTH 65536

char *perf_channel(const struct perf_end *end, char channel[PERF_CHANNEL_SIZE], const char *key,
                   enum perf_side side, int port, const char *rest)
{
    if (end->options->link == PERF_IPC) {
        snprintf(channel, PERF_CHANNEL_SIZE, "aeron:ipc?alias=perf%s", rest);
    } else {
        snprintf(channel, PERF_CHANNEL_SIZE, "aeron:udp?%s=%s:%" PRId64 "%s", key,
                 end->site->hosts[side], end->options->udp_port + port, rest);
    }
    return channel;
}

void *perf_add_publication(struct perf_end *end, const char *start, int32_t stream_id,
                           int64_t term_length)
{
    /* For `recovery`: term 0 is the one with gaps, and from this offset on they fall inside
     * messages, where no heartbeat can take their place. */
    bool has_gaps = end->options->task == PERF_TASK_RECOVERY && stream_id == PERF_STREAM_OUT;
    char channel[2 * PERF_CHANNEL_SIZE];
    snprintf(channel, sizeof(channel), "%s|term-length=%" PRId64 "|mtu=%u|sparse=false%s", start,
             term_length, end->mtu, has_gaps ? "|init-term-id=0|term-id=0|term-offset=32" : "");
    return perf_execute(end, (struct perf_command){PERF_ADD_PUBLICATION, channel, stream_id});
}

void *perf_add_subscription(struct perf_end *end, const char *channel, int32_t stream_id)
{
    return perf_execute(end, (struct perf_command){PERF_ADD_SUBSCRIPTION, channel, stream_id});
}

static void add_destinations(struct perf_end *end, enum perf_verb verb, void *handle, int64_t count)
{
    char channel[PERF_CHANNEL_SIZE];
    for (int port = 0; port < count; port++) {
        perf_channel(end, channel, "endpoint", PERF_FAR, port, "");
        perf_execute(end, (struct perf_command){verb, channel, .handle = handle});
    }
}

static void *add_outward_publication(struct perf_end *end)
{
    const struct perf_options *options = end->options;
    char channel[PERF_CHANNEL_SIZE];
    int64_t copies = options->destinations + options->paths;
    if (copies == 0) {
        perf_channel(end, channel, "endpoint", PERF_FAR, 0,
                     options->task == PERF_TASK_CLASSES && !options->is_plain ? "|priority=high"
                                                                              : "");
    } else {
        /* Under `max` flow control, a receiver that fell behind would be left to lose messages. */
        perf_channel(end, channel, "control", PERF_NEAR, PERF_PORT_CONTROL,
                     options->destinations > 1 ? "|control-mode=manual|fc=min"
                                               : "|control-mode=manual");
    }
    void *publication = perf_add_publication(end, channel, PERF_STREAM_OUT, options->term_length);
    add_destinations(end, PERF_ADD_SEND_DESTINATION, publication, copies);
    return publication;
}

static void add_near_streams(struct perf_end *end)
{
    char channel[PERF_CHANNEL_SIZE];
    bool is_alone = end->options->task == PERF_TASK_CLIENT;
    perf_channel(end, channel, "endpoint", PERF_NEAR, PERF_PORT_RETURN, "");
    end->sinks[end->sink_count++].subscription =
        perf_add_subscription(end, channel, is_alone ? PERF_STREAM_OUT : PERF_STREAM_BACK);
    end->source.publication = add_outward_publication(end);
}

static void add_far_streams(struct perf_end *end)
{
    const struct perf_options *options = end->options;
    char channel[PERF_CHANNEL_SIZE];
    if (options->paths > 0) {
        void *merged = perf_add_subscription(end, "aeron:udp?control-mode=manual|group=false",
                                             PERF_STREAM_OUT);
        add_destinations(end, PERF_ADD_RECEIVE_DESTINATION, merged, options->paths);
        end->sinks[end->sink_count++].subscription = merged;
    }
    while (end->sink_count < rj_max(options->destinations, 1)) {
        perf_channel(end, channel, "endpoint", PERF_FAR, end->sink_count,
                     options->destinations > 0 ? "|group=false" : "");
        end->sinks[end->sink_count++].subscription =
            perf_add_subscription(end, channel, PERF_STREAM_OUT);
    }
    perf_channel(end, channel, "endpoint", PERF_NEAR, PERF_PORT_RETURN, "");
    end->source.publication =
        perf_add_publication(end, channel, PERF_STREAM_BACK, options->term_length);
}

bool perf_add_streams(struct perf_end *end,
                      void (*on_message)(struct perf_sink *, const struct perf_header *))
{
    for (size_t index = 0; index < RJ_COUNT_OF(end->sinks); index++) {
        end->sinks[index] = (struct perf_sink){
            .checker.pattern = &end->pattern, .on_message = on_message, .context = end};
    }
    (end->site->side == PERF_NEAR ? add_near_streams : add_far_streams)(end);
    return !end->is_halted;
}

/* Sleeps between turns: nothing is timed yet, and the other end may need the CPU. */
static bool await(struct perf_end *end, bool (*is_connected)(void *), void *handle)
{
    while (!end->is_halted && !is_connected(handle)) {
        if (perf_work(end) == 0) {
            perf_sleep(50 * RJ_MICROSECOND);
        }
        perf_upkeep(end);
    }
    return !end->is_halted;
}

static void expect_peer(struct perf_end *end)
{
    perf_expect(end, perf_now(end),
                end->site->side == PERF_FAR ? (end->board->near_is_due ? "the near end" : NULL)
                : perf_runs_side(end->options, PERF_FAR) || end->options->is_qualifying
                    ? "the far end to connect"
                    : "the far end to connect; start `ramjet-perf echo` there first, with the same "
                      "--udp-port, --destinations, --paths and --idle-streams");
}

bool perf_await_streams(struct perf_end *end)
{
    expect_peer(end);
    await(end, end->backend->has_receiver, end->source.publication);
    for (int index = 0; index < end->sink_count; index++) {
        await(end, end->backend->has_sender, end->sinks[index].subscription);
    }
    return !end->is_halted;
}

bool perf_add_idle_streams(struct perf_end *end)
{
    int32_t count = (int32_t)end->options->idle_streams;
    bool is_near = end->site->side == PERF_NEAR;
    end->idle_streams = calloc((size_t)count + 1, sizeof(void *));
    if (end->idle_streams == NULL) {
        end->is_halted = true;
        return perf_fail(end->fault, "out of memory");
    }
    char channel[PERF_CHANNEL_SIZE];
    perf_channel(end, channel, "endpoint", PERF_FAR, PERF_PORT_IDLE, "");
    for (int32_t index = 0; index < count; index++) {
        int32_t stream_id = PERF_STREAM_IDLE + index;
        end->idle_streams[index] =
            is_near ? perf_add_publication(end, channel, stream_id, IDLE_TERM_LENGTH)
                    : perf_add_subscription(end, channel, stream_id);
    }
    return !end->is_halted;
}

bool perf_await_idle_streams(struct perf_end *end)
{
    bool is_near = end->site->side == PERF_NEAR;
    for (int32_t index = 0; index < end->options->idle_streams && !end->is_halted; index++) {
        expect_peer(end);
        await(end, is_near ? end->backend->has_receiver : end->backend->has_sender,
              end->idle_streams[index]);
    }
    return !end->is_halted;
}
