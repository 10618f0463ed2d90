#include "tests/sim/world.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "tests/sim/network.h"
#include "tests/support/eal.h"

#define EAL_MEGABYTES 256
#define HEAP_KEPT (32 << 20)
#define BUSY_STEP_NS (2 * RJ_MICROSECOND)
#define START_EPOCH_NS (1800000000 * RJ_SECOND)

struct belonging {
    struct rj_list link;
    void (*end)(void *object);
    max_align_t object[];
};

struct sim_world *sim_world_create(uint64_t seed)
{
    test_eal_start(EAL_MEGABYTES);
    /* Giving logs back to the kernel after each seed would cost more than running it. */
    mallopt(M_MMAP_THRESHOLD, HEAP_KEPT);
    mallopt(M_TRIM_THRESHOLD, 4 * HEAP_KEPT);
    struct sim_world *world = RJ_NEW(struct sim_world);
    *world = (struct sim_world){
        .seed = seed,
        .random = {seed},
        .now = {RJ_SECOND, START_EPOCH_NS},
        .step_ns = BUSY_STEP_NS,
        .longest_step_ns = 2 * RJ_MILLISECOND,
        .step_growth = 2,
        .traces = getenv("SIM_TRACE") != NULL,
    };
    rj_list_init(&world->files);
    rj_list_init(&world->names);
    rj_list_init(&world->ledgers);
    rj_list_init(&world->apps);
    rj_list_init(&world->belongings);
    world->network = sim_network_create(world);
    return world;
}

void sim_world_destroy(struct sim_world *world)
{
    for (struct rj_list *at = world->belongings.previous; at != &world->belongings;
         at = at->previous) {
        struct belonging *belonging = RJ_CONTAINER(at, struct belonging, link);
        if (belonging->end != NULL) {
            belonging->end(belonging->object);
        }
    }
    RJ_LIST_EACH (belonging, &world->belongings, struct belonging, link) {
        free(belonging);
    }
    free(world);
}

void *sim_allocate(struct sim_world *world, size_t size, void (*end)(void *object))
{
    struct belonging *belonging = rj_allocate(sizeof(*belonging) + size);
    belonging->end = end;
    rj_list_append(&world->belongings, &belonging->link);
    return belonging->object;
}

void sim_add_actor(struct sim_world *world, struct sim_actor *actor)
{
    SIM_REQUIRE(world, world->actor_count < SIM_MAX_ACTORS, "too many actors");
    world->actors[world->actor_count++] = actor;
}

void sim_remove_actor(struct sim_world *world, struct sim_actor *actor)
{
    for (int index = 0; index < world->actor_count; index++) {
        if (world->actors[index] == actor) {
            world->actors[index] = world->actors[--world->actor_count];
            return;
        }
    }
}

/* One exchange in each step is enough to reach every order. */
static void shuffle_actors(struct sim_world *world)
{
    if (world->actor_count > 1) {
        int64_t other = sim_between(world, 0, world->actor_count - 1);
        struct sim_actor *first = world->actors[0];
        world->actors[0] = world->actors[other];
        world->actors[other] = first;
    }
}

static void step_until(struct sim_world *world, int64_t limit_ns)
{
    bool was_busy = world->step_ns == BUSY_STEP_NS;
    int work = sim_network_work(world->network);
    shuffle_actors(world);
    for (int index = 0; index < world->actor_count; index++) {
        struct sim_actor *actor = world->actors[index];
        if (world->now.ns >= actor->stalled_until_ns &&
            !(was_busy && sim_chance(world, world->skip_chance))) {
            work += actor->work(actor->context);
        }
    }
    world->step_ns = work > 0 ? BUSY_STEP_NS
                              : rj_min(world->step_growth * world->step_ns, world->longest_step_ns);
    int64_t next_ns = rj_min(limit_ns, sim_network_next_arrival(world->network));
    int64_t passed_ns = rj_max(BUSY_STEP_NS, rj_min(world->step_ns, next_ns - world->now.ns));
    world->now.ns += passed_ns;
    world->now.epoch_ns += passed_ns;
}

void sim_step(struct sim_world *world)
{
    step_until(world, RJ_NEVER);
}

void sim_run(struct sim_world *world, int64_t duration_ns)
{
    int64_t end_ns = world->now.ns + duration_ns;
    while (world->now.ns < end_ns) {
        step_until(world, end_ns);
    }
}

void sim_step_before(struct sim_world *world, int64_t deadline_ns, const char *condition,
                     const char *file, int line)
{
    SIM_REQUIRE(world, world->now.ns < deadline_ns, "%s:%d: waited in vain for %s", file, line,
                condition);
    step_until(world, deadline_ns);
}

static void print_time(const struct sim_world *world, const char *mark)
{
    fprintf(stderr, "%3" PRId64 ".%06" PRId64 " %s", world->now.ns / RJ_SECOND,
            world->now.ns % RJ_SECOND / RJ_MICROSECOND, mark);
}

void sim_print(const struct sim_world *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_time(world, " ");
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void sim_fail(struct sim_world *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_time(world, "FAILED: ");
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    if (world->on_failure != NULL) {
        world->on_failure();
    }
    abort();
}

void sim_record(struct sim_world *world, const void *bytes, size_t length)
{
    struct rj_random mixer = {world->hash ^ (uint64_t)world->now.ns};
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const uint8_t *)bytes + at,
               length - at < sizeof(word) ? length - at : sizeof(word));
        mixer.state = rj_random_next(&mixer) ^ word;
    }
    world->hash = rj_random_next(&mixer);
}

int64_t sim_scaled(struct sim_world *world, int64_t low, int64_t high)
{
    /* In whole numbers, so that a seed means the same with every maths library. */
    int64_t doublings = __builtin_clzll((uint64_t)low) - __builtin_clzll((uint64_t)high);
    int64_t floor = rj_min(low << sim_between(world, 0, doublings), high);
    return sim_between(world, floor, rj_min(2 * floor, high));
}

const char *sim_text(struct sim_world *world, const char *format, ...)
{
    char text[RJ_FAULT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    size_t size = strlen(text) + 1;
    return memcpy(sim_allocate(world, size, NULL), text, size);
}
