/* Loads for callgrind to count: two embedded drivers in one thread, joined by memif and then by
 * net_ring. Once they are connected their clocks move only by a fixed step in each round, so every
 * run does the same. */
#include <rte_eth_ring.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#include "dpdk_driver/ethdev/burst.h"
#include "dpdk_driver/runtime/driver.h"
#include "include/ramjet.h"

#define TIMEOUT RJ_CLIENT_SECONDS(60)
#define MOST_COPIES 16
#define LONGEST 1344
#define BATCH 16
#define FLOOR_HEADER 24
#define RING_LENGTH 1024
#define REQUIRE(condition) require(condition, #condition)

struct load {
    const char *name;
    size_t length;
    int burst; /* messages in a round */
    int rounds;
    int64_t round_ns;
    int copies;
    bool is_batched;
};

static const struct load loads[] = {
    {"lone-32", 32, 1, 8192, 1000, 1},
    {"flood-32", 32, 352, 256, 8000, 1},
    {"batched-32", 32, 352, 256, 8000, 1, true},
    {"flood-1344", LONGEST, 16, 256, 4000, 1},
    {"mdc-16", LONGEST, 2, 256, 8000, MOST_COPIES},
};

static struct rj_driver *drivers[2];
static struct rj_client *clients[2];
static uint8_t message[LONGEST];
static const char *link_name = "memif";

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

/* It sleeps, so that the helper threads run. */
static int attend(void *context)
{
    (void)context;
    usleep(100);
    return rj_driver_work(drivers[0]) + rj_driver_work(drivers[1]) + 1;
}

static void start(int side, const char *folder)
{
    char directory[256], device[256];
    snprintf(directory, sizeof(directory), "%s/%d", folder, side);
    snprintf(device, sizeof(device), "net_memif%d,role=%s,socket=%s/%slink,socket-abstract=no",
             side, side == 0 ? "server" : "client", folder, side == 0 ? "" : "./");
    const char *settings[][2] = {
        {"aeron.dir", directory},
        {"aeron.threading.mode", "INVOKER"},
        {"aeron.term.buffer.length", "1m"},
        {"aeron.term.buffer.sparse.file", "false"},
        {"aeron.client.liveness.timeout", "600s"},
        {"aeron.publication.unblock.timeout", "700s"},
        {"aeron.image.liveness.timeout", "600s"},
        {"ramjet.hugepages", "off"},
        {"ramjet.log.level", "error"},
        {"ramjet.port.0.device", device},
        {"ramjet.port.0.address", side == 0 ? "10.0.0.1/24" : "10.0.0.2/24"},
    };
    struct rj_driver_options *options = rj_driver_options_create();
    struct rj_driver_error error;
    for (size_t index = 0; index < RJ_COUNT_OF(settings); index++) {
        REQUIRE(rj_driver_options_set(options, settings[index][0], settings[index][1], &error));
    }
    drivers[side] = rj_driver_start(options, &error);
    require(drivers[side] != NULL, error.message);
    rj_driver_options_destroy(options);
}

static void pass_time(int64_t duration_ns)
{
    for (int side = 0; side < 2; side++) {
        drivers[side]->clock.base_ns += duration_ns;
    }
}

/* From now on the counter's rate rounds to nothing. */
static void hold_clocks(void)
{
    for (int side = 0; side < 2; side++) {
        struct rj_clock *clock = &drivers[side]->clock;
        clock->base_ns = rj_clock_read(clock).ns;
        clock->base_ticks = rj_clock_ticks();
        clock->ns_per_tick = 1;
    }
}

static void count_message(void *count, const struct rj_fragment *fragment)
{
    *(int64_t *)count += fragment->length > 0;
}

static void run_round(const struct load *load, struct rj_publication *publication,
                      struct rj_subscription **subscriptions, int64_t *received)
{
    struct iovec batch[BATCH];
    for (int index = 0; index < BATCH; index++) {
        batch[index] = (struct iovec){message, load->length};
    }
    for (int sent = 0; sent < load->burst; sent += load->is_batched ? BATCH : 1) {
        REQUIRE((load->is_batched ? rj_publication_offer_batch(publication, batch, BATCH)
                                  : rj_publication_offer(publication, message, load->length)) > 0);
    }
    rj_driver_work(drivers[0]);
    rj_driver_work(drivers[1]);
    for (int copy = 0; copy < load->copies; copy++) {
        rj_subscription_poll(subscriptions[copy], count_message, received, INT32_MAX);
    }
    pass_time(load->round_ns);
}

static void dump(const char *name, int64_t messages)
{
    char title[64];
    snprintf(title, sizeof(title), "%s/%s %lld", link_name, name, (long long)messages);
    CALLGRIND_TOGGLE_COLLECT;
    CALLGRIND_DUMP_STATS_AT(title);
}

struct streams {
    struct rj_publication *publication;
    struct rj_subscription *subscriptions[MOST_COPIES];
};

static void open_streams(struct streams *streams, const struct load *load, int32_t stream_id)
{
    streams->publication = rj_client_add_exclusive_publication(
        clients[0],
        load->copies > 1 ? "aeron:udp?control-mode=manual|fc=min"
                         : "aeron:udp?endpoint=10.0.0.2:4000",
        stream_id, TIMEOUT, NULL);
    REQUIRE(streams->publication != NULL);
    for (int copy = 0; copy < load->copies; copy++) {
        char channel[64];
        snprintf(channel, sizeof(channel), "aeron:udp?endpoint=10.0.0.2:%d", 4000 + copy);
        streams->subscriptions[copy] =
            rj_client_add_subscription(clients[1], channel, stream_id, TIMEOUT, NULL);
        REQUIRE(streams->subscriptions[copy] != NULL);
        REQUIRE(load->copies == 1 ||
                rj_publication_add_destination(streams->publication, channel, TIMEOUT, NULL) >= 0);
    }
    int64_t deadline_ns = rj_system_ns(CLOCK_MONOTONIC) + TIMEOUT;
    for (int copy = 0; copy < load->copies; copy++) {
        while (rj_subscription_image_count(streams->subscriptions[copy]) == 0 ||
               rj_publication_limit(streams->publication) <= 0) {
            REQUIRE(rj_system_ns(CLOCK_MONOTONIC) < deadline_ns);
            attend(NULL);
            rj_client_do_work(clients[0]);
            rj_client_do_work(clients[1]);
        }
    }
}

/* The timers started on the real clock. The first jump makes them all fire, so that none falls
 * in the count by chance. By the second, the streams that their status messages woke fall quiet. */
static void measure(const struct load *load, struct streams *streams)
{
    int64_t received = 0;
    for (int round = -load->rounds; round < load->rounds; round++) {
        if (round == -load->rounds * 3 / 4) {
            pass_time(2 * RJ_SECOND);
        } else if (round == -load->rounds / 2) {
            pass_time(30 * RJ_MILLISECOND);
        } else if (round == 0) {
            CALLGRIND_TOGGLE_COLLECT;
        }
        run_round(load, streams->publication, streams->subscriptions, &received);
    }
    int64_t messages = (int64_t)load->rounds * load->burst;
    dump(load->name, messages);
    for (int round = 0; round < 1000 && received < 2 * messages * load->copies; round++) {
        run_round(&(struct load){.copies = load->copies, .round_ns = 1000}, NULL,
                  streams->subscriptions, &received);
    }
    REQUIRE(received == 2 * messages * load->copies);
}

/* The same ports with no protocol. */
static __attribute__((noinline)) void floor_round(const struct load *load)
{
    struct rj_port *near = drivers[0]->paths.ports[0];
    struct rj_port *far = drivers[1]->paths.ports[0];
    struct rte_mbuf *packets[32];
    uint16_t count = (uint16_t)load->burst;
    REQUIRE(rte_pktmbuf_alloc_bulk(near->pool, packets, count) == 0);
    for (int index = 0; index < count; index++) {
        char *frame = rte_pktmbuf_append(packets[index], (uint16_t)(FLOOR_HEADER + load->length));
        REQUIRE(frame != NULL);
        memcpy(frame + FLOOR_HEADER, message, load->length);
    }
    REQUIRE(near->operations->transmit(near, 0, packets, count) == count);
    uint16_t received = far->operations->receive(far, packets, RJ_COUNT_OF(packets));
    REQUIRE(received >= count);
    rte_pktmbuf_free_bulk(packets, received);
}

static void measure_floor(const struct load *load)
{
    CALLGRIND_TOGGLE_COLLECT;
    for (int round = 0; round < load->rounds; round++) {
        floor_round(load);
    }
    dump(load->name, (int64_t)load->rounds * load->burst);
}

/* Memif copies each packet in and out, where a NIC would not. net_ring only passes pointers. */
static void move_to_rings(void)
{
    struct rte_ring *rings[2] = {rte_ring_create("there", RING_LENGTH, SOCKET_ID_ANY, 0),
                                 rte_ring_create("back", RING_LENGTH, SOCKET_ID_ANY, 0)};
    REQUIRE(rings[0] != NULL && rings[1] != NULL);
    for (int side = 0; side < 2; side++) {
        struct rj_bursts *bursts =
            RJ_CONTAINER(drivers[side]->paths.ports[0], struct rj_bursts, port);
        int made = rte_eth_from_rings(rings[side]->name, &rings[1 - side], 1, &rings[side], 1, 0);
        uint16_t id = (uint16_t)made;
        REQUIRE(made >= 0 && rte_eth_dev_configure(id, 1, 1, &(struct rte_eth_conf){0}) == 0 &&
                rte_eth_rx_queue_setup(id, 0, RING_LENGTH, 0, NULL, bursts->port.pool) == 0 &&
                rte_eth_tx_queue_setup(id, 0, RING_LENGTH, 0, NULL) == 0 &&
                rte_eth_dev_start(id) == 0);
        bursts->id = id;
    }
    link_name = "ring";
}

static void measure_all(struct streams *streams)
{
    for (size_t index = 0; index < RJ_COUNT_OF(loads); index++) {
        measure(&loads[index], &streams[index]);
    }
    measure_floor(&loads[0]);
    measure_floor(&loads[3]);
}

int main(int count, char **arguments)
{
    static struct streams streams[RJ_COUNT_OF(loads)];
    REQUIRE(count == 2);
    start(0, arguments[1]);
    start(1, arguments[1]);
    for (int side = 0; side < 2; side++) {
        clients[side] =
            rj_client_connect(&RJ_CLIENT_OPTIONS(.directory = rj_driver_directory(drivers[side]),
                                                 .is_application_driven = true, .idle = attend),
                              TIMEOUT, NULL);
        REQUIRE(clients[side] != NULL);
    }
    for (size_t index = 0; index < RJ_COUNT_OF(loads); index++) {
        open_streams(&streams[index], &loads[index], (int32_t)index);
    }
    hold_clocks();
    CALLGRIND_START_INSTRUMENTATION;
    measure_all(streams);
    move_to_rings();
    measure_all(streams);
    _exit(EXIT_SUCCESS); /* a clean stop would wait on the clocks */
}
