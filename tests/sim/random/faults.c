#include "tests/sim/random/run.h"

#define LONGEST_ROUGH_NS (80 * RJ_MILLISECOND)
#define LONGEST_SAVAGE_NS (16 * RJ_SECOND)
#define LONGEST_OUTAGE_NS (4 * RJ_SECOND)
#define ROUGH_KINDS 9

/* Nothing half of the time, else a chance of up to so many in a thousand. */
static double some_chance(struct sim_world *world, int64_t most_per_mille)
{
    return sim_chance(world, 0.5) ? 0 : (double)sim_scaled(world, 2, most_per_mille) / 1000;
}

void change_the_weather(struct run *run)
{
    struct sim_world *world = run->world;
    bool is_savage = run->climate == SAVAGE;
    struct sim_weather weather = {.delay_ns = sim_scaled(world, 5000, 2 * RJ_MILLISECOND)};
    if (run->climate != CALM) {
        weather.jitter_ns = sim_scaled(world, 10000, (is_savage ? 200 : 5) * RJ_MILLISECOND);
        weather.reordering = some_chance(world, 500);
        weather.loss = some_chance(world, is_savage ? 400 : 60);
        weather.burst = some_chance(world, is_savage ? 900 : 500);
        weather.duplication = some_chance(world, 300);
        weather.corruption = some_chance(world, 30);
    }
    sim_set_weather(world, weather);
}

struct fault {
    struct machine *machine;
    struct sim_adapter *adapter;
    int64_t duration_ns;
    int64_t until_ns;
};

static void turn_weather(struct run *run, struct fault fault)
{
    (void)fault;
    change_the_weather(run);
}

static void partition_one_way(struct run *run, struct fault fault)
{
    sim_path(run->world, fault.machine->node->address, pick_machine(run)->node->address)
        ->cut_until_ns = fault.until_ns;
}

static void trouble_adapter(struct run *run, struct fault fault)
{
    struct sim_adapter *adapter = fault.adapter;
    int64_t *deadlines[] = {&adapter->down_until_ns, &adapter->jammed_until_ns,
                            &adapter->starved_until_ns};
    *SIM_PICK(run->world, deadlines) = fault.until_ns;
    adapter->refusal_chance = some_chance(run->world, 500);
}

static void stall_agent(struct run *run, struct fault fault)
{
    struct sim_node *node = fault.machine->node;
    struct sim_actor *agents[] = {&node->conductor, &node->sender, &node->receiver};
    for (int count = 1 + pick_below(run, RJ_COUNT_OF(agents)); count > 0; count--) {
        SIM_PICK(run->world, agents)->stalled_until_ns = fault.until_ns;
    }
}

static void stall_app(struct run *run, struct fault fault)
{
    struct sim_app *app = pick_app(run);
    if (app != NULL) {
        app->process.actor.stalled_until_ns = fault.until_ns;
    }
}

static void slow_host(struct run *run, struct fault fault)
{
    struct sim_host *host = &fault.machine->node->host;
    host->log_delay_ns = rj_min(fault.duration_ns / 4, RJ_SECOND);
    host->no_room_chance = some_chance(run->world, 700);
    sim_name(run->world, pick_machine(run)->name)->delay_ns = fault.duration_ns / 4;
}

static void step_wall_clock(struct run *run, struct fault fault)
{
    (void)fault;
    int64_t step_ns = sim_scaled(run->world, RJ_MILLISECOND, 100000 * RJ_SECOND);
    run->world->now.epoch_ns += sim_chance(run->world, 0.5) ? step_ns : -step_ns;
}

static void break_host(struct run *run, struct fault fault)
{
    if (sim_chance(run->world, 0.5)) {
        fault.machine->node->host.logs_to_refuse = pick_below(run, 4);
    } else {
        sim_name(run->world, fault.machine->name)->address = NULL;
    }
}

/* It may be in the middle of a message, and of a command. */
static void kill_app(struct run *run, struct fault fault)
{
    (void)fault;
    struct sim_app *app = pick_app(run);
    if (app == NULL) {
        return;
    }
    struct sim_writer *writer = RJ_LIST_FIRST(&app->writers, struct sim_writer, link);
    if (writer != NULL && writer->publication != NULL && sim_chance(run->world, 0.5)) {
        rj_publication_claim(writer->publication, 100, &(struct rj_claim){0});
    }
    const struct rj_cnc *cnc = &app->node->cnc;
    if (rj_client_check(app->client, NULL) && sim_chance(run->world, 0.5)) {
        struct rj_command_writer claimer = {
            &cnc->commands, cnc->client_table,
            rj_client_table_find(cnc->client_table, rj_client_id(app->client))};
        if (claimer.slot >= 0) {
            rj_command_ring_claim(&claimer, RJ_COMMAND_KEEPALIVE, 40, 0);
        }
    }
    sim_app_kill(app);
}

static void restart_driver(struct run *run, struct fault fault)
{
    struct machine *machine = fault.machine;
    if (machine->stock != NULL) {
        sim_remove_actor(run->world, &machine->stock->actor);
        machine->stock = NULL;
    }
    sim_node_stop(machine->node, sim_chance(run->world, 0.7));
    sim_run(run->world, fault.duration_ns / 2);
    sim_node_start(machine->node);
}

int64_t cause_a_fault(struct run *run)
{
    static void (*const kinds[])(struct run *, struct fault) = {
        turn_weather, partition_one_way, trouble_adapter, trouble_adapter, stall_agent,
        stall_agent,  stall_app,         slow_host,       step_wall_clock, break_host,
        kill_app,     kill_app,          restart_driver};
    struct sim_world *world = run->world;
    bool is_savage = run->climate == SAVAGE;
    struct fault fault = {.machine = pick_machine(run)};
    struct sim_adapter *const *adapters = fault.machine->node->adapters;
    fault.adapter = adapters[adapters[1] != NULL && sim_chance(world, 0.5)];
    fault.duration_ns = is_savage && sim_chance(world, 0.4)
                            ? sim_scaled(world, RJ_SECOND / 2, LONGEST_SAVAGE_NS)
                            : sim_scaled(world, 20000, LONGEST_ROUGH_NS);
    fault.until_ns = world->now.ns + fault.duration_ns;
    int kind = pick_below(run, is_savage ? (int)RJ_COUNT_OF(kinds) : ROUGH_KINDS);
    SIM_TRACE(world, "fault %d on %s for %g s", kind, fault.machine->node->name,
              (double)fault.duration_ns / RJ_SECOND);
    kinds[kind](run, fault);
    return fault.duration_ns;
}

/* Any driver may have had a command just now, and the last to have had one is picked more often. */
void cause_an_outage(struct run *run)
{
    struct sim_world *world = run->world;
    struct sim_node *node = pick_machine(run)->node;
    for (int index = 0; index < run->machine_count; index++) {
        struct sim_node *other = run->machines[index].node;
        if (rj_command_ring_used(&other->cnc.commands) > 0 && sim_chance(world, 0.7)) {
            node = other;
        }
    }
    int64_t longest_ns = run->climate == SAVAGE ? LONGEST_OUTAGE_NS : LONGEST_ROUGH_NS;
    sim_node_outage(node, sim_chance(world, 0.8) ? sim_scaled(world, 1, 100) : 0,
                    sim_scaled(world, 2000, longest_ns));
}

void end_all_faults(struct run *run)
{
    struct sim_world *world = run->world;
    SIM_TRACE(world, "the faults end");
    sim_set_weather(world, (struct sim_weather){0});
    for (int index = 0; index < world->actor_count; index++) {
        world->actors[index]->stalled_until_ns = 0;
    }
    for (int index = 0; index < run->machine_count; index++) {
        struct sim_node *node = run->machines[index].node;
        struct sim_name *name = sim_name(world, run->machines[index].name);
        name->address = node->address;
        name->delay_ns = 0;
        node->host.log_delay_ns = 0;
        node->host.no_room_chance = 0;
        node->host.logs_to_refuse = 0;
        for (int path = 0; path < SIM_MAX_ADAPTERS && node->adapters[path] != NULL; path++) {
            struct sim_adapter *adapter = node->adapters[path];
            adapter->down_until_ns = adapter->jammed_until_ns = adapter->starved_until_ns = 0;
            adapter->refusal_chance = 0;
        }
    }
}
