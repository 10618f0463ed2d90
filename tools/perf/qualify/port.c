#include "tools/perf/qualify/port.h"

#include <limits.h>

#include <rte_devargs.h>
#include <rte_ethdev.h>

#include "dpdk_driver/ethdev/pmd.h"
#include "dpdk_driver/runtime/driver.h"

#define IP_AND_UDP_HEADERS 28

static struct rj_device *device_of(const struct perf_end *end)
{
    return perf_ramjet_driver(end->host)->paths.devices[0];
}

int64_t perf_port_counter(const struct perf_end *end, enum rj_port_counter counter)
{
    return rj_counter_get(&perf_ramjet_driver(end->host)->counters.paths[0][counter]);
}

void perf_reset_port(const struct perf_end *end)
{
    rj_device_request_reset(device_of(end));
}

/* The process has no ethdev but its port's, which are several for a bond. */
static void ask_ethdevs(struct perf_port_facts *facts)
{
    for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
        struct rte_eth_dev_info info;
        if (!rte_eth_dev_is_valid_port(id) || rte_eth_dev_info_get(id, &info) != 0) {
            continue;
        }
        facts->has_latency_arguments |= rj_pmd_named(info.driver_name)->latency_arguments != NULL;
        const struct rte_devargs *given = rte_dev_devargs(info.device);
        if (facts->arguments[0] == '\0' && given != NULL && given->args != NULL) {
            snprintf(facts->arguments, sizeof(facts->arguments), "%s", given->args);
        }
        /* A positive result means only that the text was cut. */
        if (facts->firmware[0] == '\0' &&
            rte_eth_dev_fw_version_get(id, facts->firmware, sizeof(facts->firmware) - 1) < 0) {
            facts->firmware[0] = '\0';
        }
    }
}

/* The port sends to one neighbour: the other end, or a gateway. */
static enum rj_neighbour_state find_next_hop(const struct perf_site *site)
{
    char path[PATH_MAX];
    struct rj_mapping file;
    snprintf(path, sizeof(path), "%s/" RJ_NEIGHBOURS_FILE, site->directory);
    if (!rj_mapping_open(&file, path, RJ_MAP_READ_ONLY, &(struct rj_fault){0})) {
        return RJ_NEIGHBOUR_UNUSED;
    }
    int64_t best = RJ_NEIGHBOUR_UNUSED;
    const union rj_neighbour_row *rows = file.memory;
    for (size_t index = 0; index < (size_t)file.length / sizeof(*rows); index++) {
        union rj_neighbour_row row;
        best = rj_neighbour_row_read(&rows[index], &row) ? rj_max(best, row.state) : best;
    }
    rj_mapping_close(&file);
    return (enum rj_neighbour_state)best;
}

void perf_inspect_port(struct perf_end *end)
{
    if (!end->options->is_qualifying || end->options->driver != PERF_RAMJET) {
        return;
    }
    struct perf_port_facts *facts = &end->board->ends[end->site->side].port;
    const struct rj_port *port = rj_device_port(device_of(end));
    if (facts->pmd[0] == '\0') { /* only at the start: later a reset may be under way */
        snprintf(facts->pmd, sizeof(facts->pmd), "%s", rj_device_driver_name(device_of(end)));
        ask_ethdevs(facts);
    }
    facts->mtu = port->mtu;
    facts->offloads_checksums = port->offloads_udp_checksum || port->offloads_ipv4_checksum;
    facts->has_clock = port->has_timestamps;
    facts->next_hop = find_next_hop(end->site);
    for (enum rj_port_counter counter = 0; counter < RJ_PORT_COUNTER_COUNT; counter++) {
        facts->counters[counter] = perf_port_counter(end, counter);
    }
    end->mtu = (facts->mtu - IP_AND_UDP_HEADERS) / PERF_FRAME_HEADER * PERF_FRAME_HEADER;
    facts->longest_message = end->mtu - PERF_FRAME_HEADER;
}
