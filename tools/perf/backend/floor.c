/* The floor: one message in each Ethernet frame, on a bare DPDK port.
 *
 * There is no IP, checksum, log or repair. Memif pushes back when it is full, but other links drop,
 * so on those each frame says how many its sender has received and the near end keeps within a
 * window. The ends find each other by broadcasting empty frames. */
#include <stdlib.h>

#include <rte_ethdev.h>
#include <rte_version.h>

#include "dpdk_driver/ethdev/arguments.h"
#include "tools/perf/backend/backend.h"
#include "tools/perf/clock.h"

#define ETHER_TYPE 0x88b5 /* IEEE's, for local experiments */
#define BURST 32
#define MBUF_CACHE 256
#define GREETING_INTERVAL_NS (10 * RJ_MILLISECOND)

/* The message follows it. */
struct frame {
    struct rte_ether_hdr ethernet;
    uint16_t length; /* of the message; 0 for none */
    uint32_t received;
    uint32_t side;
};
RJ_ASSERT_SIZE(frame, 24);

struct host {
    uint16_t port;
    struct rte_mempool *pool;
    struct frame template;
    bool has_peer;
    int64_t next_greeting_ns;
    /* Counts of messages. They wrap, so only their differences mean anything. */
    uint32_t sent;
    uint32_t delivered; /* as the peer last said */
    uint32_t received;
    uint32_t acknowledged;
    uint32_t window; /* 0 on memif */
    uint16_t queued;
    struct rte_mbuf *queue[BURST];
};

/* A NIC gets the arguments for latency that Ramjet gives it, or the floor would be no floor. */
static const char *with_latency_arguments(const char *device)
{
    static char text[3 * RJ_DEVICE_TEXT_SIZE];
    struct rj_device_string string;
    if (!rj_device_string_parse(&string, device, &(struct rj_fault){0}) ||
        string.kind != RJ_DEVICE_PCI) {
        return device;
    }
    rj_device_add_latency_arguments(&string, &(struct rj_device_config){0});
    size_t used =
        (size_t)snprintf(text, sizeof(text), "%s%s", string.name, string.count > 0 ? "," : "");
    rj_device_string_join(&string, text + used, sizeof(text) - used);
    return text;
}

static bool start_eal(const struct perf_site *site, struct rj_fault *fault)
{
    bool is_virtual = strncmp(site->device, "net_", 4) == 0;
    char cores[32];
    snprintf(cores, sizeof(cores), "--lcores=0@%d", sched_getcpu());
    const char *words[16] = {"ramjet-perf", cores, "--no-telemetry", is_virtual ? "--vdev" : "-a",
                             with_latency_arguments(site->device)};
    int count = 5;
    if (is_virtual) {
        words[count++] = "--no-pci";
    }
    if (site->huge_directory[0] != '\0') {
        words[count++] = "--in-memory";
    } else {
        words[count++] = "--no-huge";
        words[count++] = "--no-shconf";
        words[count++] = "-m256";
    }
    return rte_eal_init(count, (char **)words) >= 0 ||
           perf_fail(fault, "DPDK did not start on %s: %s", site->device, rte_strerror(rte_errno));
}

static bool start_port(struct host *host, const struct perf_site *site, uint16_t ring,
                       struct rj_fault *fault)
{
    if (rte_eth_dev_count_avail() == 0) {
        return perf_fail(fault, "DPDK could not open %s", site->device);
    }
    host->port = (uint16_t)rte_eth_find_next(0);
    unsigned node = (unsigned)rte_eth_dev_socket_id(host->port);
    /* AF_XDP alone keeps 4,096 in its rings. */
    host->pool = rte_pktmbuf_pool_create("floor", 2U * ring + 6143, MBUF_CACHE, 0,
                                         RTE_MBUF_DEFAULT_BUF_SIZE, (int)node);
    int result = host->pool == NULL
                     ? -rte_errno
                     : rte_eth_dev_configure(host->port, 1, 1, &(struct rte_eth_conf){0});
    if (result == 0) {
        result = rte_eth_rx_queue_setup(host->port, 0, ring, node, NULL, host->pool);
    }
    if (result == 0) {
        result = rte_eth_tx_queue_setup(host->port, 0, ring, node, NULL);
    }
    if (result == 0) {
        result = rte_eth_dev_start(host->port);
    }
    if (result == 0) {
        result = rte_eth_macaddr_get(host->port, &host->template.ethernet.src_addr);
    }
    return result == 0 ||
           perf_fail(fault, "%s did not start: %s", site->device, rte_strerror(abs(result)));
}

static void *open_host(const struct perf_options *options, const struct perf_site *site,
                       bool embeds, struct rj_fault *fault)
{
    (void)embeds;
    static struct host host; /* EAL starts once in a process, so there is only ever one */
    host.window = strncmp(site->device, "net_memif", 9) == 0 ? 0 : (uint32_t)options->ring / 2;
    host.template.side = site->side;
    host.template.ethernet.ether_type = RTE_BE16(ETHER_TYPE);
    memset(&host.template.ethernet.dst_addr, 0xff, RTE_ETHER_ADDR_LEN);
    bool is_open =
        start_eal(site, fault) && start_port(&host, site, (uint16_t)options->ring, fault);
    return is_open ? &host : NULL;
}

static void close_host(void *context)
{
    struct host *host = context;
    rte_eth_dev_stop(host->port);
    rte_eth_dev_close(host->port);
}

static int flush(void *context)
{
    struct host *host = context;
    if (host->queued == 0) {
        return 0;
    }
    uint16_t taken = rte_eth_tx_burst(host->port, 0, host->queue, host->queued);
    host->queued = (uint16_t)(host->queued - taken);
    if (host->queued > 0) {
        memmove(host->queue, host->queue + taken, host->queued * sizeof(struct rte_mbuf *));
    }
    return taken;
}

static uint8_t *enqueue(struct host *host, size_t length)
{
    if (host->queued == BURST && flush(host) == 0) {
        return NULL;
    }
    struct rte_mbuf *packet = rte_pktmbuf_alloc(host->pool);
    if (packet == NULL) {
        return NULL;
    }
    struct frame *frame = rte_pktmbuf_mtod(packet, struct frame *);
    *frame = host->template;
    frame->length = (uint16_t)length;
    frame->received = host->received;
    host->acknowledged = host->received;
    packet->data_len = (uint16_t)(sizeof(*frame) + length);
    packet->pkt_len = packet->data_len;
    host->queue[host->queued++] = packet;
    return (uint8_t *)(frame + 1);
}

static bool attend(void *context, struct rj_fault *fault)
{
    (void)fault;
    struct host *host = context;
    if (!host->has_peer && host->queued == 0 && perf_monotonic_ns() >= host->next_greeting_ns) {
        host->next_greeting_ns = perf_monotonic_ns() + GREETING_INTERVAL_NS;
        enqueue(host, 0);
    }
    return true;
}

/* The port is its own publication and subscription. */
static bool request(void *host, struct perf_command *command, struct rj_fault *fault)
{
    command->handle = host;
    return command->verb <= PERF_ADD_SUBSCRIPTION ||
           perf_fail(fault, "the floor has no destinations");
}

static enum perf_reply reply(void *host, struct perf_command *command, struct rj_fault *fault)
{
    (void)host;
    (void)command;
    (void)fault;
    return PERF_DONE;
}

static bool has_peer(void *context)
{
    return ((struct host *)context)->has_peer;
}

static uint8_t *claim(void *context, void *publication, size_t length)
{
    (void)publication;
    struct host *host = context;
    bool is_held = host->window > 0 && host->template.side == PERF_NEAR &&
                   host->sent - host->delivered >= host->window;
    return is_held ? NULL : enqueue(host, length);
}

static void commit(void *context)
{
    ((struct host *)context)->sent++;
}

static void take(struct host *host, struct perf_sink *sink, const struct rte_mbuf *packet)
{
    const struct frame *frame = rte_pktmbuf_mtod(packet, const struct frame *);
    if (packet->data_len < sizeof(*frame) || frame->ethernet.ether_type != RTE_BE16(ETHER_TYPE) ||
        frame->side == host->template.side || frame->length > packet->data_len - sizeof(*frame)) {
        return;
    }
    if (rj_unlikely(!host->has_peer || rte_is_broadcast_ether_addr(&frame->ethernet.dst_addr))) {
        host->template.ethernet.dst_addr = frame->ethernet.src_addr;
        host->has_peer = true;
        enqueue(host, 0);
    }
    host->delivered = frame->received;
    if (frame->length > 0) {
        host->received++;
        perf_sink_take(sink, (const uint8_t *)(frame + 1), frame->length);
    }
}

static int poll_sink(struct perf_sink *sink, int limit)
{
    (void)limit;
    struct host *host = sink->subscription;
    struct rte_mbuf *packets[BURST];
    uint16_t count = rte_eth_rx_burst(host->port, 0, packets, BURST);
    for (uint16_t index = 0; index < count; index++) {
        take(host, sink, packets[index]);
    }
    if (count > 0) {
        rte_pktmbuf_free_bulk(packets, count);
    }
    if (host->window > 0 && host->received - host->acknowledged >= host->window / 4) {
        enqueue(host, 0);
    }
    return count;
}

const struct perf_backend perf_floor_backend = {
    .open = open_host,
    .close = close_host,
    .drive = flush,
    .attend = attend,
    .request = request,
    .reply = reply,
    .has_receiver = has_peer,
    .has_sender = has_peer,
    .claim = claim,
    .commit = commit,
    .poll = poll_sink,
    .version = rte_version,
};
