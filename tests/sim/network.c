#include "tests/sim/network.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "tests/sim/credit.h"

#define LEAST_DELAY_NS (5 * RJ_MICROSECOND)
#define MOST_IN_FLIGHT 65536
/* The checksum among these stands for the rest. */
#define RECORDED_BYTES 80

struct flight {
    int64_t arrival_ns;
    int64_t number;
    struct sim_nic *to;
    int32_t length;
    uint8_t packet[];
};

struct sim_network {
    struct sim_world *world;
    struct sim_nic *nics[SIM_MAX_NICS];
    int nic_count;
    struct sim_path paths[SIM_MAX_NICS][SIM_MAX_NICS];
    struct rj_list watches;
    struct sim_credits credits;
    int64_t flights_ever;
    int flight_count;
    struct flight **flights; /* a heap, earliest first */
};

static void end_network(void *object)
{
    struct sim_network *network = object;
    for (int index = 0; index < network->flight_count; index++) {
        free(network->flights[index]);
    }
    free(network->flights);
}

struct sim_network *sim_network_create(struct sim_world *world)
{
    struct sim_network *network = sim_allocate(world, sizeof(*network), end_network);
    network->world = world;
    network->flights = reallocarray(NULL, MOST_IN_FLIGHT, sizeof(struct flight *));
    rj_list_init(&network->watches);
    rj_list_init(&network->credits.list);
    return network;
}

void sim_network_plug(struct sim_network *network, struct sim_nic *nic)
{
    SIM_REQUIRE(network->world, network->nic_count < SIM_MAX_NICS, "too many NICs");
    nic->index = network->nic_count++;
    network->nics[nic->index] = nic;
}

static bool lands_before(const struct flight *a, const struct flight *b)
{
    return a->arrival_ns != b->arrival_ns ? a->arrival_ns < b->arrival_ns : a->number < b->number;
}

static void push_flight(struct sim_network *network, struct flight *flight)
{
    int at = network->flight_count++;
    for (; at > 0 && lands_before(flight, network->flights[(at - 1) / 2]); at = (at - 1) / 2) {
        network->flights[at] = network->flights[(at - 1) / 2];
    }
    network->flights[at] = flight;
}

static struct flight *pop_flight(struct sim_network *network)
{
    struct flight **flights = network->flights;
    struct flight *first = flights[0];
    struct flight *last = flights[--network->flight_count];
    int at = 0;
    for (int child = 1; child < network->flight_count; child = 2 * at + 1) {
        child +=
            child + 1 < network->flight_count && lands_before(flights[child + 1], flights[child]);
        if (!lands_before(flights[child], last)) {
            break;
        }
        flights[at] = flights[child];
        at = child;
    }
    flights[at] = last;
    return first;
}

static void launch(struct sim_network *network, const struct sim_path *path, struct sim_nic *to,
                   const uint8_t *packet, int32_t length)
{
    struct sim_world *world = network->world;
    const struct sim_weather *weather = &path->weather;
    SIM_REQUIRE(world, network->flight_count < MOST_IN_FLIGHT, "a packet storm");
    struct flight *flight = rj_allocate(sizeof(*flight) + (size_t)length);
    flight->arrival_ns =
        rj_max(world->now.ns, path->busy_until_ns) + rj_max(weather->delay_ns, LEAST_DELAY_NS);
    if (sim_chance(world, weather->reordering)) {
        flight->arrival_ns += sim_between(world, 0, weather->jitter_ns);
    }
    flight->number = network->flights_ever++;
    flight->to = to;
    flight->length = length;
    memcpy(flight->packet, packet, (size_t)length);
    if (sim_packet_is_ipv4(packet) && sim_chance(world, weather->corruption)) {
        /* Flips in two fragments of one datagram can cancel in UDP's checksum, which no driver
         * could tell. So a later fragment is hit only in its IP header. */
        struct sim_datagram first;
        int32_t end = sim_packet_read(packet, length, &first) ? length : SIM_IP_HEADERS;
        int64_t byte = sim_between(world, SIM_ETHERNET_HEADER, end - 1);
        flight->packet[byte] ^= (uint8_t)(1 << sim_between(world, 0, 7));
    }
    push_flight(network, flight);
}

/* False if it is lost. */
static bool forward(struct sim_network *network, struct sim_path *path, struct sim_nic *to,
                    const uint8_t *packet, int32_t length)
{
    struct sim_world *world = network->world;
    const struct sim_weather *weather = &path->weather;
    path->has_just_lost = sim_chance(world, weather->loss) ||
                          (path->has_just_lost && sim_chance(world, weather->burst));
    if (path->has_just_lost || world->now.ns < path->cut_until_ns) {
        return false;
    }
    if (path->rate > 0) {
        path->busy_until_ns =
            rj_max(path->busy_until_ns, world->now.ns) + sim_wire_time(length, path->rate);
    }
    launch(network, path, to, packet, length);
    if (sim_chance(world, weather->duplication)) {
        launch(network, path, to, packet, length);
    }
    return true;
}

static bool is_named_by(const struct rj_address *address, const char *text)
{
    if (text == NULL) {
        return true;
    }
    struct rj_address named = sim_address(text);
    return named.ipv4 == address->ipv4 && (named.port == 0 || named.port == address->port);
}

/* False if a watch drops it. */
static bool show_to_watches(struct sim_network *network, const struct sim_datagram *datagram)
{
    bool passes = true;
    RJ_LIST_EACH (watch, &network->watches, struct sim_watch, link) {
        if ((watch->kind == SIM_ANY || watch->kind == datagram->kind) &&
            (datagram->frame.header.flags & watch->flags) == watch->flags &&
            is_named_by(&datagram->source, watch->from) &&
            is_named_by(&datagram->destination, watch->to)) {
            watch->count++;
            watch->marked += datagram->dscp != 0;
            watch->bytes += datagram->length;
            watch->last = *datagram;
            watch->last_ns = network->world->now.ns;
            passes &= watch->drops == 0;
            watch->drops -= watch->drops > 0;
        }
    }
    return passes;
}

static bool hears(const struct sim_nic *nic, const struct sim_nic *from, const uint8_t *packet)
{
    uint8_t mac[SIM_MAC_LENGTH];
    sim_mac_of(nic->address, mac);
    bool is_group = (packet[0] & 1) != 0;
    return nic != from && memcmp(&nic->address, &from->address, 3) == 0 &&
           (is_group || memcmp(packet, mac, sizeof(mac)) == 0);
}

void sim_network_send(struct sim_network *network, const struct sim_nic *from,
                      const uint8_t *packet, int32_t length)
{
    struct sim_world *world = network->world;
    sim_record(world, packet, (size_t)rj_min(length, RECORDED_BYTES));
    struct sim_datagram datagram;
    bool is_udp = sim_packet_read(packet, length, &datagram);
    bool passes = !is_udp || show_to_watches(network, &datagram);
    if (is_udp) {
        sim_credits_observe(world, &network->credits, &datagram, from->is_hand_made);
    }
    bool is_lost = !passes;
    for (int index = 0; passes && index < network->nic_count; index++) {
        struct sim_nic *to = network->nics[index];
        if (hears(to, from, packet)) {
            is_lost |= !forward(network, &network->paths[from->index][index], to, packet, length);
        }
    }
    if (world->traces) {
        char text[RJ_FAULT_TEXT_SIZE] = "ARP, IGMP or a fragment";
        if (is_udp) {
            sim_datagram_describe(&datagram, text, sizeof(text));
        }
        sim_print(world, "  %s%s", text, is_lost ? " LOST" : "");
    }
}

int64_t sim_network_next_arrival(const struct sim_network *network)
{
    return network->flight_count > 0 ? network->flights[0]->arrival_ns : RJ_NEVER;
}

int sim_network_work(struct sim_network *network)
{
    int count = 0;
    for (; sim_network_next_arrival(network) <= network->world->now.ns; count++) {
        struct flight *flight = pop_flight(network);
        flight->to->receive(flight->to, flight->packet, flight->length);
        free(flight);
    }
    return count;
}

static int index_of(struct sim_world *world, const char *address)
{
    for (int index = 0; index < world->network->nic_count; index++) {
        if (world->network->nics[index]->address == sim_address(address).ipv4) {
            return index;
        }
    }
    sim_fail(world, "no NIC has the address %s", address);
}

struct sim_path *sim_path(struct sim_world *world, const char *from, const char *to)
{
    return &world->network->paths[index_of(world, from)][index_of(world, to)];
}

void sim_set_weather(struct sim_world *world, struct sim_weather weather)
{
    for (int from = 0; from < SIM_MAX_NICS; from++) {
        for (int to = 0; to < SIM_MAX_NICS; to++) {
            world->network->paths[from][to] = (struct sim_path){.weather = weather};
        }
    }
}

struct sim_watch *sim_watch(struct sim_world *world, struct sim_watch pattern)
{
    struct sim_watch *watch = sim_allocate(world, sizeof(*watch), NULL);
    *watch = pattern;
    rj_list_append(&world->network->watches, &watch->link);
    return watch;
}

void sim_excuse_stream(struct sim_world *world, int32_t stream_id)
{
    sim_credits_excuse(world, &world->network->credits, stream_id);
}
