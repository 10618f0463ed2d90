/* An Ethernet switch that floods broadcasts and multicasts, with weather on every path. */
#pragma once

#include "tests/sim/packet.h"
#include "tests/sim/world.h"

#define SIM_MAX_NICS 16

/* What happens to the packets from one NIC to another. The doubles are chances. */
struct sim_weather {
    int64_t delay_ns;
    int64_t jitter_ns; /* the most that `reordering` adds */
    double reordering;
    double loss;
    double burst; /* that a loss takes the next packet too */
    double duplication;
    double corruption; /* one bit, of those that a checksum covers */
};

struct sim_path {
    struct sim_weather weather;
    int64_t cut_until_ns;
    bool has_just_lost;
    /* A slow link beyond the switch, in bits a second, whose queue has no end; or 0. */
    int64_t rate;
    int64_t busy_until_ns;
};

/* Something with an address, plugged into the switch. */
struct sim_nic {
    uint32_t address; /* NICs hear each other if theirs differ in the last byte alone */
    void (*receive)(struct sim_nic *nic, const uint8_t *packet, int32_t length);
    bool is_hand_made; /* what it sends need not be sound */
    int index;
};

/* Counts, and may drop, the datagrams that match as they enter the switch. */
struct sim_watch {
    enum sim_kind kind;
    const char *from; /* "a.b.c.d" or "a.b.c.d:port"; NULL matches all */
    const char *to;
    uint8_t flags; /* that must be set */
    int64_t drops; /* how many more to drop */

    int64_t count;
    int64_t marked; /* with a DSCP */
    int64_t bytes;  /* of their payloads */
    int64_t last_ns;
    struct sim_datagram last;
    struct rj_list link;
};

/* How long a packet takes on an Ethernet link of so many bits a second. */
static inline int64_t sim_wire_time(int32_t length, int64_t rate)
{
    const int64_t preamble_check_and_gap = 24;
    return (length + preamble_check_and_gap) * 8 * RJ_SECOND / rate;
}

struct sim_network *sim_network_create(struct sim_world *world);
void sim_network_plug(struct sim_network *network, struct sim_nic *nic);
void sim_network_send(struct sim_network *network, const struct sim_nic *from,
                      const uint8_t *packet, int32_t length);

/* Delivers what has arrived, and returns how much. */
int sim_network_work(struct sim_network *network);
int64_t sim_network_next_arrival(const struct sim_network *network);

/* One direction, between two hosts that are named by address. */
struct sim_path *sim_path(struct sim_world *world, const char *from, const char *to);

/* Sets every path, those of later NICs too, and mends every cut. A delay of 0 is 5 us. */
void sim_set_weather(struct sim_world *world, struct sim_weather weather);

struct sim_watch *sim_watch(struct sim_world *world, struct sim_watch pattern);
#define SIM_WATCH(world, ...) sim_watch((world), (struct sim_watch){__VA_ARGS__})

/* The switch fails the run if a driver sends data that no status message has made room for. This
 * excuses a stream whose sender has other grounds: spies, or a receiver in its own driver. */
void sim_excuse_stream(struct sim_world *world, int32_t stream_id);
