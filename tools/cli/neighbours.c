/* ramjet neighbours. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>

#include "shm/neighbour_table.h"
#include "tools/cli/memory.h"
#include "tools/cli/options.h"
#include "tools/cli/view/source.h"
#include "tools/cli/view/table.h"

static const char *const states[] = {
    [RJ_NEIGHBOUR_FAILED] = "failed", [RJ_NEIGHBOUR_ASKING] = "asking",
    [RJ_NEIGHBOUR_SILENT] = "silent", [RJ_NEIGHBOUR_REACHABLE] = "reachable",
    [RJ_NEIGHBOUR_STATIC] = "static",
};

static uint64_t key_of(const union rj_neighbour_row *row)
{
    return (uint64_t)row->port << 48 | (uint64_t)row->vlan << 32 | ntohl(row->address);
}

/* By port, VLAN and address, and then the worst state first. */
static int compare(const void *first, const void *second)
{
    const union rj_neighbour_row *a = first;
    const union rj_neighbour_row *b = second;
    return key_of(a) != key_of(b) ? (key_of(a) < key_of(b) ? -1 : 1) : a->state - b->state;
}

static json_t *describe(const union rj_neighbour_row *row)
{
    char address[INET_ADDRSTRLEN];
    inet_ntop(AF_INET, &row->address, address, sizeof(address));
    const uint8_t *mac = row->mac;
    return json_pack("{so so ss so ss}", "path", json_sprintf("port%u", row->port), "interface",
                     json_sprintf(row->vlan != 0 ? "port%u.%u" : "port%u", row->port, row->vlan),
                     "address", address, "mac",
                     row->state < RJ_NEIGHBOUR_SILENT
                         ? json_null()
                         : json_sprintf("%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2],
                                        mac[3], mac[4], mac[5]),
                     "state", states[row->state]);
}

/* Each agent has a cache of its own, so a neighbour may have several rows. */
static void add_rows(json_t *neighbours, const struct rj_mapping *file)
{
    const union rj_neighbour_row *shared = file->memory;
    union rj_neighbour_row *rows = rj_cli_allocate((size_t)file->length);
    size_t count = 0;
    for (size_t index = 0; index < (size_t)file->length / sizeof(*rows); index++) {
        count += rj_neighbour_row_read(&shared[index], &rows[count]);
    }
    qsort(rows, count, sizeof(*rows), compare);
    for (size_t index = 0; index < count; index++) {
        if (index == 0 || key_of(&rows[index]) != key_of(&rows[index - 1])) {
            json_array_append_new(neighbours, describe(&rows[index]));
        }
    }
    free(rows);
}

static bool read_neighbours(const char *directory, json_t *neighbours, struct rj_fault *fault)
{
    struct rj_source source;
    struct rj_mapping file;
    if (!rj_source_open(&source, directory, RJ_MAP_READ_ONLY, fault)) {
        return false;
    }
    bool has_file = rj_source_map(&source, RJ_NEIGHBOURS_FILE, RJ_MAP_READ_ONLY, &file, fault);
    rj_source_close(&source);
    if (has_file) {
        add_rows(neighbours, &file);
        rj_mapping_close(&file);
    }
    return has_file || fault->os_error == ENOENT;
}

static void print_table(const json_t *neighbours)
{
    static const char *const columns[] = {"interface", "address", "mac", "state"};
    struct rj_cli_table table = rj_cli_table_create("llll", "PATH ADDRESS MAC STATE");
    for (size_t index = 0; index < json_array_size(neighbours); index++) {
        rj_cli_table_row(&table);
        for (size_t column = 0; column < RJ_COUNT_OF(columns); column++) {
            const char *text = rj_cli_text_in(json_array_get(neighbours, index), columns[column]);
            rj_cli_table_cell(&table, "%s", text[0] != '\0' ? text : "-");
        }
    }
    rj_cli_table_finish(&table, stdout);
}

static enum rj_cli_exit run(const struct rj_cli_options *options)
{
    json_t *neighbours = json_array();
    json_t *whole = json_pack("{so}", "neighbours", neighbours);
    struct rj_fault fault;
    bool is_read = read_neighbours(options->directory, neighbours, &fault);
    if (!is_read) {
        rj_cli_complain("%s", fault.text);
    } else if (options->wants_json) {
        rj_cli_print_json(whole);
    } else if (json_array_size(neighbours) == 0) {
        puts("No neighbours on DPDK ports. For the kernel's, run `ip neighbour`.");
    } else {
        print_table(neighbours);
    }
    json_decref(whole);
    return is_read ? RJ_CLI_OK : RJ_CLI_FAILED;
}

const struct rj_cli_command rj_cli_neighbours = {
    .name = "neighbours",
    .summary = "List the ARP entries of a driver's DPDK ports",
    .options = "dj",
    .help = "An entry is static, reachable, silent (it ignored the last request), asking\n"
            "(no answer yet) or failed (datagrams for it are dropped).\n\n"
            "Examples:\n"
            "  ramjet neighbours --dir /dev/shm/ramjet-feed\n"
            "  ramjet neighbours --json | jq '.neighbours[] | select(.state == \"failed\")'\n\n"
            "Exit status: 0 read, 1 unreadable, 2 a bad option.\n",
    .run = run,
};
