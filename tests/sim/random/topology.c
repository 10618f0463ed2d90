#include "tests/sim/random/run.h"

#define TEXT(...) sim_text(run->world, __VA_ARGS__)
#define FIRST_PORT 9000
#define PORTS_PER_FEED 10

/* Each is taken with its chance. A later line replaces an earlier one. */
struct option {
    double chance;
    const char *text;
};

static const struct option driver_options[] = {
    {0.5, "aeron.threading.mode=SHARED\n"},
    {0.7, "aeron.timer.interval=50ms\naeron.publication.linger.timeout=2s\n"
          "aeron.image.liveness.timeout=4s\naeron.client.liveness.timeout=3s\n"
          "aeron.publication.unblock.timeout=4s\naeron.counters.free.to.reuse.timeout=500ms\n"
          "aeron.untethered.window.limit.timeout=200ms\naeron.untethered.resting.timeout=300ms\n"},
    {0.2, "aeron.rcv.status.message.timeout=50ms\n"},
    {0.2, "aeron.retransmit.unicast.delay=200us\n"},
    {0.3, "aeron.retransmit.unicast.linger=500us\n"},
    {0.2, "aeron.nak.multicast.max.backoff=1ms\n"},
    {0.1, "aeron.cubiccongestioncontrol.measurertt=true\n"},
    {0.1, "ramjet.heartbeat.first.delay=100ms\n"},
    {0.1, "ramjet.events.pace=20k\n"},
    {0.1, "aeron.sender.wildcard.port.range=20000 20063\n"},
    {0.05, "ramjet.port.0.line.rate=200mbit\n"},
    {0.05, "ramjet.traffic.rules=endpoint=*:9000 max-rate=8m dscp=10\n"},
};

static const struct option publication_options[] = {
    {0.1, "|pub-wnd=8k"},
    {0.1, "|max-resend=1"},
    {0.05, "|priority=high"},
    {0.05, "|priority=low"},
    {0.25, "|init-term-id=2147483000|term-id=2147483646|term-offset=61440"},
};

static const struct option subscription_options[] = {
    {0.15, "|cc=cubic"},
    {0.1, "|nak-delay=1ms"},
    {0.1, "|group=true"},
};

static const char *choose(struct run *run, const struct option *options, size_t count)
{
    const char *text = "";
    for (size_t index = 0; index < count; index++) {
        if (sim_chance(run->world, options[index].chance)) {
            text = TEXT("%s%s", text, options[index].text);
        }
    }
    return text;
}

static void add_machine(struct run *run, bool has_second_port)
{
    struct sim_world *world = run->world;
    static const int64_t rings[] = {1024, 4096, 16384};
    static const uint16_t receive_rings[] = {32, 128, 256};
    bool is_tight = run->climate == SAVAGE && sim_chance(world, 0.3);
    struct sim_node_plan plan = {
        .has_second_port = has_second_port, .resumes = run->has_outages, .state_cells = 2048};
    plan.settings = TEXT("%s%s", choose(run, driver_options, RJ_COUNT_OF(driver_options)),
                         is_tight ? "ramjet.limit.publications=10\nramjet.limit.images=10\n" : "");
    plan.command_capacity = 2 * SIM_PICK(world, rings);
    /* Events are paced for a stock client, which in a small buffer would take too long. */
    bool has_stock = sim_chance(world, 0.1);
    plan.has_no_event_rings = sim_chance(world, 0.2);
    plan.event_capacity = !has_stock && sim_chance(world, 0.3) ? 4096 : 0;
    plan.counters = is_tight ? 448 : 1024;
    plan.receive_ring = run->climate == CALM ? 256 : SIM_PICK(world, receive_rings);
    plan.transmit_queues = (uint16_t)sim_between(world, 1, RJ_PORT_MOST_QUEUES);

    struct machine *machine = &run->machines[run->machine_count++];
    machine->node = sim_node(world, plan);
    machine->name = TEXT("host%d", run->machine_count);
    sim_name(world, machine->name)->address = machine->node->address;
    if (has_stock) {
        machine->stock = sim_stock(machine->node);
        SIM_SEND(machine->stock, .type = RJ_COMMAND_ADD_COUNTER, .counter_type = 1001);
    }
}

/* A feed in the making. */
struct sketch {
    struct feed *feed;
    struct machine *source;
    int port;
    const char *channel; /* the publications' */
    const char *subscription_options;
    struct destinations destinations;
    bool can_be_spied_on;
};

static const char *host_of(struct run *run, const struct machine *machine)
{
    return sim_chance(run->world, 0.2) ? machine->name : machine->node->address;
}

static struct role *add_sink(struct run *run, struct sketch *sketch, struct machine *machine,
                             const char *channel)
{
    struct role *role = &sketch->feed->sinks[sketch->feed->sink_count++];
    *role = (struct role){.machine = machine, .destinations.withdrawn = -1};
    role->app_index = pick_below(run, APPS_PER_MACHINE);
    role->is_untethered = sim_chance(run->world, 0.1);
    role->channel = TEXT("%s%s", channel, role->is_untethered ? "|tether=false" : "");
    return role;
}

static struct role *add_network_sink(struct run *run, struct sketch *sketch,
                                     struct machine *machine, const char *parameters)
{
    static const char *const windows[] = {"", "", "|rcv-wnd=4k", "|rcv-wnd=16k"};
    if (machine == sketch->source) {
        sim_excuse_stream(run->world, sketch->feed->stream_id);
    }
    return add_sink(run, sketch, machine,
                    TEXT("aeron:udp?%s%s%s", parameters, sketch->subscription_options,
                         SIM_PICK(run->world, windows)));
}

static void sketch_ipc(struct run *run, struct sketch *sketch)
{
    sketch->channel = "aeron:ipc?alias=feed";
    for (int count = pick_below(run, 3); count >= 0; count--) {
        add_sink(run, sketch, sketch->source, sketch->channel);
    }
}

static void sketch_unicast(struct run *run, struct sketch *sketch)
{
    struct machine *sink = pick_machine(run);
    const char *endpoint = TEXT("endpoint=%s:%d", host_of(run, sink), sketch->port);
    bool is_unreliable = sim_chance(run->world, 0.1);
    sketch->channel = TEXT("aeron:udp?%s", endpoint);
    sketch->can_be_spied_on = true;
    for (int count = pick_below(run, 2); count >= 0; count--) {
        add_network_sink(run, sketch, sink,
                         TEXT("%s%s", endpoint, is_unreliable ? "|reliable=false" : ""))
            ->is_unreliable = is_unreliable;
    }
}

/* Subscribes on some machines, each at an endpoint of its own if there are no `parameters`.
 * Returns the flow control for the publication. */
static const char *add_group(struct run *run, struct sketch *sketch, const char *parameters)
{
    int count = 1 + pick_below(run, (int)rj_min(run->machine_count, MOST_DESTINATIONS));
    int first = pick_below(run, run->machine_count);
    for (int index = 0; index < count; index++) {
        struct machine *sink = &run->machines[(first + index) % run->machine_count];
        const char *own = parameters;
        if (parameters == NULL) {
            own = TEXT("endpoint=%s:%d", host_of(run, sink), sketch->port);
            sketch->destinations.channels[sketch->destinations.count++] = TEXT("aeron:udp?%s", own);
        }
        add_network_sink(run, sketch, sink, TEXT("%s|gtag=%d", own, index));
    }
    const char *strategies[] = {TEXT("|fc=min,g:/%d", count), "|fc=min", "|fc=tagged,g:0", ""};
    int strategy = pick_below(run, RJ_COUNT_OF(strategies));
    sketch->feed->may_be_cut = strategy > 0 && count > 1;
    return strategies[strategy];
}

static void sketch_multicast(struct run *run, struct sketch *sketch)
{
    const char *endpoint =
        TEXT("endpoint=239.1.1.%d:%d", 2 * sketch->feed->stream_id + 1, sketch->port);
    sketch->channel = TEXT("aeron:udp?%s%s", endpoint, add_group(run, sketch, endpoint));
    sketch->can_be_spied_on = true;
}

static void sketch_dynamic_cast(struct run *run, struct sketch *sketch)
{
    const char *control = TEXT("control=%s:%d", host_of(run, sketch->source), sketch->port);
    sketch->channel =
        TEXT("aeron:udp?%s|control-mode=dynamic%s", control, add_group(run, sketch, control));
    sketch->can_be_spied_on = true;
}

static void sketch_manual_cast(struct run *run, struct sketch *sketch)
{
    sketch->channel = TEXT("aeron:udp?control-mode=manual%s", add_group(run, sketch, NULL));
}

static void sketch_merger(struct run *run, struct sketch *sketch)
{
    struct machine *sink = pick_machine(run);
    bool has_second_port = sink->node->adapters[1] != NULL;
    sketch->channel = "aeron:udp?control-mode=manual";
    for (int index = 0; index < 2; index++) {
        sketch->destinations.channels[sketch->destinations.count++] =
            TEXT("aeron:udp?endpoint=10.0.%d.%d:%d", has_second_port ? index : 0,
                 (int)(sink - run->machines) + 1, sketch->port + index);
    }
    add_network_sink(run, sketch, sink, "control-mode=manual")->destinations = sketch->destinations;
}

/* One dynamic cast, heard through two registrations. */
static void sketch_registering_merger(struct run *run, struct sketch *sketch)
{
    struct machine *sink = pick_machine(run);
    const char *control = TEXT("control=%s:%d", host_of(run, sketch->source), sketch->port);
    sketch->channel = TEXT("aeron:udp?%s|control-mode=dynamic", control);
    sketch->can_be_spied_on = true;
    struct destinations *destinations =
        &add_network_sink(run, sketch, sink, "control-mode=manual")->destinations;
    for (int index = 1; index <= 2; index++) {
        destinations->channels[destinations->count++] =
            TEXT("aeron:udp?%s|endpoint=%s:%d", control, sink->node->address, sketch->port + index);
    }
    /* The sender takes up to a second to hear of a destination that is added again. */
    sketch->feed->may_be_cut = run->climate != CALM;
}

static struct sketch begin_feed(struct run *run, struct machine *source)
{
    struct feed *feed = &run->feeds[run->feed_count++];
    feed->stream_id = run->feed_count;
    return (struct sketch){
        .feed = feed,
        .source = source,
        .port = FIRST_PORT + PORTS_PER_FEED * feed->stream_id,
        .subscription_options =
            choose(run, subscription_options, RJ_COUNT_OF(subscription_options)),
        .destinations.withdrawn = -1,
    };
}

/* Two feeds: requests, and the responses to them. */
static void add_conversation(struct run *run)
{
    struct sketch requests = begin_feed(run, pick_machine(run));
    struct sketch responses = begin_feed(run, pick_machine(run));
    const char *server = responses.source->node->address;
    const char *there = TEXT("endpoint=%s:%d", server, requests.port);
    const char *back = TEXT("control-mode=response|control=%s:%d", server, responses.port);
    struct role *listener = add_network_sink(run, &requests, responses.source, there);
    struct role *caller = add_network_sink(run, &responses, requests.source, back);
    requests.feed->source_count = responses.feed->source_count = 1;
    requests.feed->sources[0] = (struct role){.machine = requests.source,
                                              .channel = TEXT("aeron:udp?%s", there),
                                              .is_exclusive = true,
                                              .named_sink = caller};
    responses.feed->sources[0] = (struct role){.machine = responses.source,
                                               .channel = TEXT("aeron:udp?%s", back),
                                               .is_exclusive = true,
                                               .named_sink = listener,
                                               .named_source = &requests.feed->sources[0]};
}

static void add_feed(struct run *run)
{
    static void (*const kinds[])(struct run *, struct sketch *) = {
        sketch_ipc,          sketch_unicast,     sketch_unicast, sketch_multicast,
        sketch_dynamic_cast, sketch_manual_cast, sketch_merger,  sketch_registering_merger};
    static const char *const mtus[] = {"", "", "", "|mtu=256", "|mtu=4k"};
    struct sim_world *world = run->world;
    struct sketch sketch = begin_feed(run, pick_machine(run));
    struct feed *feed = sketch.feed;
    SIM_PICK(world, kinds)(run, &sketch);

    const char *options = choose(run, publication_options, RJ_COUNT_OF(publication_options));
    if (sketch.can_be_spied_on && sim_chance(world, 0.4)) {
        add_sink(run, &sketch, sketch.source, TEXT("aeron-spy:%s", sketch.channel));
        if (sim_chance(world, 0.3)) {
            options = TEXT("%s|ssc=true", options);
            sim_excuse_stream(world, feed->stream_id);
            feed->may_be_cut = true;
        }
    }
    const char *term = sim_chance(world, 0.15) ? "|term-length=128k" : "";
    term = sim_chance(world, 0.02) ? "|term-length=1m" : term;
    const char *channel = TEXT("%s%s%s%s", sketch.channel, options, term, SIM_PICK(world, mtus));
    feed->source_count = 1 + pick_below(run, MOST_SOURCES);
    for (int index = 0; index < feed->source_count; index++) {
        feed->sources[index] = (struct role){.machine = sketch.source,
                                             .app_index = index,
                                             .channel = channel,
                                             .destinations = sketch.destinations,
                                             .is_exclusive = sim_chance(world, 0.5)};
    }
}

void build_topology(struct run *run)
{
    bool has_second_ports = sim_chance(run->world, 0.15);
    for (int64_t count = sim_between(run->world, 2, run->is_brief ? 2 : MOST_MACHINES); count > 0;
         count--) {
        add_machine(run, has_second_ports);
    }
    if (sim_chance(run->world, 0.15)) {
        add_conversation(run);
    }
    for (int64_t count = sim_between(run->world, 1, run->is_brief ? 1 : MOST_FEEDS);
         run->feed_count < count;) {
        add_feed(run);
    }
}
