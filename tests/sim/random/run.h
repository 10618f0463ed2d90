/* One random run. The seed picks the machines, their settings and the feeds between them; then a
 * workload and faults, in turns. The faults stop, every feed must catch up, and all must be freed.
 */
#pragma once

#include "tests/sim/app.h"
#include "tests/sim/stock.h"

#define FIRST_OUTAGE_SEED 1000000000
#define MOST_MACHINES 4
#define APPS_PER_MACHINE 2
#define MOST_FEEDS 4
#define MOST_SOURCES 2
#define MOST_SINKS 5
#define MOST_DESTINATIONS 3

enum climate {
    CALM,   /* no faults */
    ROUGH,  /* faults that no timeout should notice: no add is refused, and no image cut off */
    SAVAGE, /* anything */
};

struct machine {
    struct sim_node *node;
    const char *name; /* resolves to its address */
    struct sim_app *apps[APPS_PER_MACHINE];
    struct sim_stock *stock;
};

/* The destinations that a publication or a subscription is meant to have. */
struct destinations {
    int count;
    const char *channels[MOST_DESTINATIONS];
    int withdrawn; /* the one that is left out for now, or -1 */
};

/* A place for a writer or a reader, which is filled again when it falls empty. */
struct role {
    struct machine *machine;
    int app_index;
    const char *channel;
    struct destinations destinations;
    bool is_resting; /* it stays empty for now */
    bool is_exclusive;
    bool is_untethered;
    bool is_unreliable;
    /* The two sources of a response channel name a sink's subscription, or its image of a source.
     */
    struct role *named_sink;
    const struct role *named_source;
    int64_t named_id;
    struct sim_writer *writer;
    struct sim_reader *reader;
};

struct feed {
    int32_t stream_id;
    bool may_be_cut; /* its flow control, or what was done to it, allows that */
    int source_count;
    struct role sources[MOST_SOURCES];
    int sink_count;
    struct role sinks[MOST_SINKS];
};

struct run {
    struct sim_world *world;
    enum climate climate;
    bool has_rejected;
    bool is_brief;    /* with few machines, feeds, turns and messages */
    bool has_outages; /* its drivers are killed, and resumed */
    int machine_count;
    struct machine machines[MOST_MACHINES];
    int feed_count;
    struct feed feeds[MOST_FEEDS];
};

void run_world(struct sim_world *world);

/* Some seeds are spent on this in its place. */
void run_gateway(struct sim_world *world);

void build_topology(struct run *run);

/* Starts what is missing: applications, writers, readers and destinations. */
void fill_roles(struct run *run);

void do_some_work(struct run *run);

/* Returns roughly how long the fault lasts. */
int64_t cause_a_fault(struct run *run);
void cause_an_outage(struct run *run);
void change_the_weather(struct run *run);
void end_all_faults(struct run *run);

static inline int pick_below(const struct run *run, int count)
{
    return (int)sim_between(run->world, 0, count - 1);
}

static inline struct machine *pick_machine(struct run *run)
{
    return &run->machines[pick_below(run, run->machine_count)];
}

/* NULL if the one that was picked is not running. */
static inline struct sim_app *pick_app(struct run *run)
{
    struct machine *machine = pick_machine(run);
    struct sim_app *app = machine->apps[pick_below(run, APPS_PER_MACHINE)];
    return app != NULL && app->client != NULL ? app : NULL;
}
