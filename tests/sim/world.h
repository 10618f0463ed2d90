/* A world: whole drivers and their clients in one thread, on a fake clock and an imaginary switch.
 *
 * Everything that moves is an actor: a driver's agent, an application, a hand-made peer. Each step
 * runs the actors in an order drawn from the seed, then moves the clock on: a little if anybody
 * worked, and by ever more while all are idle. The same seed gives the same run, bit for bit.
 *
 * With SIM_TRACE=1 in the environment, every packet, command, event and notice is printed. */
#pragma once

#include "dpdk_driver/base/now.h"
#include "dpdk_driver/base/random.h"
#include "shm/fault.h"
#include "shm/list.h"

#define SIM_MAX_ACTORS 64
#define SIM_MAX_NODES 6

struct sim_network;
struct sim_node;

struct sim_actor {
    int (*work)(void *context); /* returns 0 if there was nothing to do */
    void *context;
    int64_t stalled_until_ns;
};

struct sim_world {
    uint64_t seed;
    struct rj_random random;
    struct rj_now now;
    int64_t step_ns;
    int64_t longest_step_ns; /* how late a timer may fire while all is idle */
    int64_t step_growth;     /* each idle step is so many times the last */
    double skip_chance;      /* that an actor misses a busy step */
    uint64_t hash;           /* of all that has happened */
    int64_t messages_read;
    bool traces;
    /* Called after a failure has been printed, and must not return. NULL aborts. */
    void (*on_failure)(void);

    struct sim_network *network;
    struct sim_node *nodes[SIM_MAX_NODES];
    int node_count;
    struct sim_actor *actors[SIM_MAX_ACTORS];
    int actor_count;
    struct rj_list files;
    struct rj_list names;
    struct rj_list ledgers;
    struct rj_list apps;
    struct rj_list belongings;
};

struct sim_world *sim_world_create(uint64_t seed);

/* Frees the world in whatever state it is, and checks nothing. */
void sim_world_destroy(struct sim_world *world);

/* Zeroed memory that lasts as long as the world. `end` may be NULL; the youngest ends first. */
void *sim_allocate(struct sim_world *world, size_t size, void (*end)(void *object));

void sim_add_actor(struct sim_world *world, struct sim_actor *actor);
void sim_remove_actor(struct sim_world *world, struct sim_actor *actor);

void sim_step(struct sim_world *world);
void sim_run(struct sim_world *world, int64_t duration_ns);

/* Steps until `condition` holds, and fails if it does not within the time. */
#define SIM_AWAIT(world, within_ns, condition)                                     \
    for (int64_t deadline_ns_ = (world)->now.ns + (within_ns); !(condition);       \
         sim_step_before((world), deadline_ns_, #condition, __FILE__, __LINE__)) { \
    }
void sim_step_before(struct sim_world *world, int64_t deadline_ns, const char *condition,
                     const char *file, int line);

_Noreturn void sim_fail(struct sim_world *world, const char *format, ...) RJ_PRINTF(2);
#define SIM_REQUIRE(world, condition, ...) ((condition) ? (void)0 : sim_fail((world), __VA_ARGS__))

void sim_print(const struct sim_world *world, const char *format, ...) RJ_PRINTF(2);
#define SIM_TRACE(world, ...) ((world)->traces ? sim_print((world), __VA_ARGS__) : (void)0)

/* Mixes a fact, and the time, into the world's hash. */
void sim_record(struct sim_world *world, const void *bytes, size_t length);

static inline bool sim_chance(struct sim_world *world, double chance)
{
    return chance > 0 && rj_random_fraction(&world->random) < chance;
}

/* From `low` to `high`, both included. */
static inline int64_t sim_between(struct sim_world *world, int64_t low, int64_t high)
{
    return low + (int64_t)(rj_random_next(&world->random) % (uint64_t)(high - low + 1));
}

/* The same, but each order of magnitude is as likely as another. `low` is above 0. */
int64_t sim_scaled(struct sim_world *world, int64_t low, int64_t high);

#define SIM_PICK(world, array) ((array)[sim_between((world), 0, (int64_t)RJ_COUNT_OF(array) - 1)])

/* Formats text that lasts as long as the world. */
const char *sim_text(struct sim_world *world, const char *format, ...) RJ_PRINTF(2);
