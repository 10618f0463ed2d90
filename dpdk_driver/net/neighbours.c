#include "dpdk_driver/net/neighbours.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/base/random.h"
#include "dpdk_driver/net/arp.h"
#include "shm/list.h"

/* A new neighbour is asked at doubling intervals, and one that has failed once a second. */
#define FIRST_RETRY_NS (10 * RJ_MILLISECOND)
#define RETRY_NS RJ_SECOND
/* A known one is asked again after this long, and stays in use until it has ignored so many. */
#define REFRESH_NS (10 * RJ_SECOND)
#define REFRESH_REQUESTS 10
/* Refreshes are put off to a multiple of this, so that one pass over the entries serves many. */
#define REFRESH_GRAIN_NS (INT64_C(1) << 27)
/* A switch may not forward for a moment after a link comes up. */
#define ANNOUNCEMENTS 3
#define BURST_NS (RJ_SECOND / 4)

#define GENERATION_NS RJ_SECOND
#define IN_USE_NS (3 * GENERATION_NS)
#define KEEP_KNOWN_NS (60 * RJ_SECOND)

#define MOST_VISITS_IN_A_TICK 32
#define MOST_REPLACEMENT_TRIES 16
/* An agent may ask for all of its destinations before the receiver next runs. */
#define REQUESTS_FOR_EACH_ENTRY 16
#define MOST_REQUESTS 65535

struct entry {
    /* Any agent reads these two, and writes `used_ns`. */
    union rj_neighbour_row row;
    struct entry *next; /* in its bucket */
    int64_t used_ns;

    struct rj_list link; /* in its port's entries, or its share's free ones */
    int64_t since_ns;    /* when the asking began */
    int64_t due_ns;
    int32_t unanswered;    /* requests in a row */
    bool is_named_by_vlan; /* as its interface */
};

struct request {
    struct rj_link link;
    uint32_t address;
};

/* The entries that one agent may cause. */
struct share {
    struct rj_queue *requests;
    struct entry *entries;
    struct rj_list free;
    int32_t never_used;
    int32_t next_to_replace;
    int64_t excess; /* requests that found it full; halved each second */
    /* That agent's own. */
    _Alignas(RJ_CACHE_LINE) uint64_t last_key;
    int64_t last_request_ns;
};

struct port {
    struct rj_list entries; /* the next to be visited is first */
    int32_t count;
    int32_t visits_left;    /* in this pass */
    int64_t due_ns;         /* of the next pass */
    int announcements_left; /* of every address */
    int32_t announced;      /* addresses, in this round */
    int64_t announcement_ns;
    int64_t paid_ns;   /* when the broadcasts so far would end, at the port's rate */
    int64_t waited_ns; /* when a request last had to wait for that rate */
    int64_t waiting_since_ns;
};

struct table {
    struct rj_neighbours shared;
    struct entry **buckets;
    int index_bits;
    int32_t limit;

    _Alignas(RJ_CACHE_LINE) struct entry *entries;
    union rj_neighbour_row *rows;
    int64_t generation_ns;
    struct rj_random random;
    struct port ports[RJ_MAX_PORTS];
    struct share shares[RJ_NET_AGENT_COUNT];
};

static struct table *table_of(const struct rj_net_agent *agent)
{
    return RJ_CONTAINER(agent->neighbours, struct table, shared);
}

struct rj_neighbours *rj_neighbours_create(int32_t limit, union rj_neighbour_row *rows,
                                           uint64_t seed)
{
    struct table *table = rj_allocate_lines(sizeof(*table));
    if (table == NULL) {
        return NULL;
    }
    table->shared.generation = 1;
    table->limit = limit;
    table->rows = rows;
    table->random = (struct rj_random){seed};
    table->index_bits = (int)rte_log2_u32((uint32_t)limit * RJ_NET_AGENT_COUNT);
    table->buckets = rj_allocate(sizeof(struct entry *) << table->index_bits);
    table->entries = rj_allocate_lines(sizeof(struct entry) * RJ_NET_AGENT_COUNT * (size_t)limit);
    uint32_t requests = (uint32_t)rj_min(limit * REQUESTS_FOR_EACH_ENTRY - 1, MOST_REQUESTS);
    bool is_whole = table->buckets != NULL && table->entries != NULL;
    for (size_t id = 0; is_whole && id < RJ_NET_AGENT_COUNT; id++) {
        struct share *share = &table->shares[id];
        share->requests = rj_queue_create(sizeof(struct request), requests, RJ_ONE_WRITER);
        share->entries = table->entries + id * (size_t)limit;
        rj_list_init(&share->free);
        is_whole = share->requests != NULL;
    }
    for (int id = 0; id < RJ_MAX_PORTS; id++) {
        rj_list_init(&table->ports[id].entries);
    }
    if (!is_whole) {
        rj_neighbours_destroy(&table->shared);
        return NULL;
    }
    return &table->shared;
}

void rj_neighbours_destroy(struct rj_neighbours *neighbours)
{
    if (neighbours == NULL) {
        return;
    }
    struct table *table = RJ_CONTAINER(neighbours, struct table, shared);
    for (int id = 0; id < RJ_NET_AGENT_COUNT; id++) {
        rj_queue_destroy(table->shares[id].requests);
    }
    free(table->entries);
    free((void *)table->buckets);
    free(table);
}

static struct rj_link link_of(const struct entry *entry)
{
    return rj_link_of(entry->row.port, entry->row.vlan);
}

/* NULL once its VLAN has been removed. */
static const struct rj_interface *interface_of(const struct rj_net_agent *agent,
                                               const struct entry *entry)
{
    return rj_trunks_find(agent->edition, entry->row.port, entry->row.vlan);
}

static struct entry **bucket_of(const struct table *table, struct rj_link link, uint32_t address)
{
    uint64_t key = rj_path_key(link, rte_be_to_cpu_32(address), 0);
    return &table->buckets[rj_path_key_index(key, table->index_bits)];
}

/* An entry that is used again may lead another agent into the wrong bucket, where it finds nothing.
 * The acquires pair with the releases in add() and forget(). */
static struct entry *find(const struct table *table, struct rj_link link, uint32_t address,
                          union rj_neighbour_row *row)
{
    struct entry *entry = rj_load_acquire(bucket_of(table, link, address));
    for (; entry != NULL; entry = rj_load_acquire(&entry->next)) {
        if (rj_neighbour_row_read(&entry->row, row) && row->address == address &&
            row->port == link.path && row->vlan == link.vlan) {
            break;
        }
    }
    return entry;
}

union rj_neighbour_row rj_neighbours_look_up(const struct rj_net_agent *agent, struct rj_link link,
                                             uint32_t address)
{
    union rj_neighbour_row row;
    struct entry *entry = find(table_of(agent), link, address, &row);
    if (entry == NULL) {
        return (union rj_neighbour_row){.state = RJ_NEIGHBOUR_UNUSED};
    }
    rj_store_relaxed(&entry->used_ns, agent->now_ns);
    return row;
}

void rj_neighbours_request(const struct rj_net_agent *agent, struct rj_link link, uint32_t address)
{
    struct share *share = &table_of(agent)->shares[agent->id];
    uint64_t key = rj_path_key(link, address, 0);
    if (key != share->last_key || agent->now_ns != share->last_request_ns) {
        share->last_key = key;
        share->last_request_ns = agent->now_ns;
        rj_queue_push(share->requests, &(struct request){link, address});
        /* Pairs with the exchange in rj_neighbours_serve_requests(). */
        rj_store_release(&agent->neighbours->has_requests, true);
    }
}

/* Pairs with the acquire in each agent's duty cycle. */
static void raise_generation(struct table *table)
{
    rj_store_release(&table->shared.generation, table->shared.generation + 1);
}

void rj_neighbours_outdate_routes(struct rj_net_agent *agent)
{
    raise_generation(table_of(agent));
}

static void write_row(struct table *table, struct entry *entry, union rj_neighbour_row row)
{
    rj_neighbour_row_write(&entry->row, row);
    if (table->rows != NULL) {
        row.vlan = entry->is_named_by_vlan ? row.vlan : 0;
        row.has_vlan = entry->is_named_by_vlan;
        rj_neighbour_row_write(&table->rows[entry - table->entries], row);
    }
}

static void set_state(struct table *table, struct entry *entry, enum rj_neighbour_state state)
{
    union rj_neighbour_row row = entry->row;
    row.state = (uint8_t)state;
    write_row(table, entry, row);
}

static void schedule(struct table *table, struct entry *entry, int64_t due_ns)
{
    struct port *port = &table->ports[entry->row.port];
    entry->due_ns = due_ns;
    port->due_ns = rj_min(port->due_ns, due_ns);
}

static int64_t idle_ns(const struct rj_net_agent *agent, const struct entry *entry)
{
    return agent->now_ns - rj_load_relaxed(&entry->used_ns);
}

/* A route that has its MAC looks again in the next generation. */
static void forget(struct table *table, struct entry *entry)
{
    struct entry **link = bucket_of(table, link_of(entry), entry->row.address);
    while (*link != entry) {
        RJ_ASSERT(*link != NULL);
        link = &(*link)->next;
    }
    rj_store_release(link, entry->next);
    set_state(table, entry, RJ_NEIGHBOUR_UNUSED);
    table->ports[entry->row.port].count--;
    rj_list_move_to_end(&table->shares[(entry - table->entries) / table->limit].free, &entry->link);
}

/* False if the port is more than `burst_ns` ahead of its rate. */
static bool broadcast(struct rj_net_agent *agent, const struct rj_interface *interface,
                      uint32_t address, int64_t burst_ns)
{
    struct port *port = &table_of(agent)->ports[interface->path];
    if (port->paid_ns - agent->now_ns >= burst_ns) {
        return false;
    }
    port->paid_ns = rj_max(port->paid_ns, agent->now_ns) +
                    RJ_SECOND / agent->edition->interfaces.arp_rates[interface->path];
    rj_arp_request(agent, interface, address, NULL);
    return true;
}

/* False, with nothing changed, if the request has to wait for the port's rate. */
static bool ask(struct rj_net_agent *agent, struct entry *entry, int64_t burst_ns)
{
    struct table *table = table_of(agent);
    const struct rj_interface *interface = interface_of(agent, entry);
    /* The first refresh troubles only the neighbour. The rest would find one with a new MAC. */
    if (rj_neighbour_has_mac(entry->row) && entry->unanswered == 0) {
        rj_arp_request(agent, interface, entry->row.address, entry->row.mac);
    } else if (!broadcast(agent, interface, entry->row.address, burst_ns)) {
        return false;
    }
    int64_t wait_ns = RETRY_NS;
    if (entry->row.state == RJ_NEIGHBOUR_ASKING) {
        entry->since_ns = entry->unanswered == 0 ? agent->now_ns : entry->since_ns;
        wait_ns = rj_min(agent->now_ns - entry->since_ns + FIRST_RETRY_NS, RETRY_NS);
    } else if (entry->row.state == RJ_NEIGHBOUR_REACHABLE && entry->unanswered > 0) {
        set_state(table, entry, RJ_NEIGHBOUR_SILENT);
    }
    entry->unanswered = (int32_t)rj_min(entry->unanswered + 1, REFRESH_REQUESTS);
    schedule(table, entry, agent->now_ns + wait_ns);
    return true;
}

/* Frees an entry that is idle or has failed, if it finds one. The more requests there are for a
 * full share, the fewer get to look, or those that come first would take every entry that fails. */
static void make_room(struct rj_net_agent *agent, struct share *share, const struct rj_path *path)
{
    struct table *table = table_of(agent);
    bool may_look = rj_random_next(&table->random) % (uint64_t)(table->limit + share->excess) <
                    (uint64_t)table->limit;
    for (int tries = 0; may_look && tries < MOST_REPLACEMENT_TRIES; tries++) {
        struct entry *entry = &share->entries[share->next_to_replace];
        share->next_to_replace = (share->next_to_replace + 1) % table->limit;
        if (idle_ns(agent, entry) >= IN_USE_NS) {
            forget(table, entry);
            return;
        }
        if (entry->row.state == RJ_NEIGHBOUR_FAILED) {
            forget(table, entry);
            break;
        }
    }
    share->excess++;
    rj_path_count(path, RJ_PORT_NEIGHBOUR_REFUSALS);
    if (rj_net_may_warn(agent, RJ_NET_WARNING_ARP_TABLE_FULL)) {
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "all %d ARP entries are in use, so datagrams for further hosts are "
                         "dropped; raise ramjet.limit.neighbours",
                         table->limit);
    }
}

static void add(struct rj_net_agent *agent, struct share *share, struct request request)
{
    struct table *table = table_of(agent);
    const struct rj_interface *interface =
        rj_trunks_find(agent->edition, request.link.path, request.link.vlan);
    if (interface == NULL) {
        return;
    }
    if (rj_list_is_empty(&share->free) && share->never_used < table->limit) {
        rj_list_append(&share->free, &share->entries[share->never_used++].link);
    } else if (rj_list_is_empty(&share->free)) {
        make_room(agent, share, &agent->paths[request.link.path]);
    }
    struct entry *entry = RJ_LIST_FIRST(&share->free, struct entry, link);
    if (entry == NULL) {
        return;
    }
    RJ_ASSERT(entry->row.state == RJ_NEIGHBOUR_UNUSED);
    struct entry **bucket = bucket_of(table, request.link, request.address);
    entry->unanswered = 0;
    entry->is_named_by_vlan = interface->is_named_by_vlan;
    rj_store_relaxed(&entry->used_ns, agent->now_ns);
    write_row(table, entry,
              (union rj_neighbour_row){{request.address, interface->path, interface->vlan,
                                        .state = RJ_NEIGHBOUR_ASKING}});
    rj_store_release(&entry->next, *bucket);
    rj_store_release(bucket, entry);
    rj_list_move_to_end(&table->ports[request.link.path].entries, &entry->link);
    table->ports[request.link.path].count++;
    if (!ask(agent, entry, BURST_NS)) {
        schedule(table, entry, agent->now_ns);
    }
}

void rj_neighbours_serve_requests(struct rj_net_agent *agent)
{
    struct table *table = table_of(agent);
    (void)__atomic_exchange_n(&table->shared.has_requests, false, __ATOMIC_ACQUIRE);
    for (struct share *share = table->shares; share < table->shares + RJ_NET_AGENT_COUNT; share++) {
        struct request request;
        union rj_neighbour_row row;
        for (int count = 0; count < RJ_NET_BURST && rj_queue_pop(share->requests, &request);
             count++) {
            agent->moved++;
            rj_net_follow_trunks(
                agent); /* the request may be for a VLAN that has just been added */
            if (find(table, request.link, request.address, &row) == NULL) {
                add(agent, share, request);
            }
        }
        if (rj_queue_count(share->requests) > 0) {
            rj_store_release(&table->shared.has_requests, true);
        }
    }
}

void rj_neighbours_learn(struct rj_net_agent *agent, const struct rj_interface *interface,
                         const struct rj_static_neighbour *heard)
{
    struct table *table = table_of(agent);
    union rj_neighbour_row row;
    struct entry *entry =
        find(table, rj_link_of(interface->path, interface->vlan), heard->address, &row);
    if (entry == NULL) {
        return;
    }
    bool had_mac = rj_neighbour_has_mac(row);
    bool is_news = !had_mac || memcmp(row.mac, heard->mac, RJ_MAC_LENGTH) != 0;
    memcpy(row.mac, heard->mac, RJ_MAC_LENGTH);
    row.state = RJ_NEIGHBOUR_REACHABLE;
    write_row(table, entry, row);
    entry->unanswered = 0;
    schedule(table, entry, rj_align(agent->now_ns + REFRESH_NS, REFRESH_GRAIN_NS));
    if (is_news) {
        raise_generation(table);
    }
    if (is_news && had_mac) {
        rj_path_count(&agent->paths[interface->path], RJ_PORT_MAC_CHANGES);
    }
}

void rj_neighbours_announce(struct rj_net_agent *agent, const struct rj_path *path)
{
    struct port *port = &table_of(agent)->ports[path->id];
    port->announcements_left = ANNOUNCEMENTS;
    port->announced = 0;
    port->announcement_ns = agent->now_ns;
}

/* Goes on with a round of announcements, as far as the port's rate and one tick allow. */
static void continue_announcing(struct rj_net_agent *agent, const struct rj_path *path,
                                struct port *port)
{
    int32_t place = 0;
    int32_t end = port->announced + MOST_VISITS_IN_A_TICK;
    RJ_EACH_INTERFACE (interface, &agent->edition->interfaces) {
        for (int32_t index = 0; interface->path == path->id && index < interface->address_count;
             index++) {
            if (place++ < port->announced) {
                continue;
            }
            if (place > end ||
                !broadcast(agent, interface, interface->addresses[index].address, BURST_NS)) {
                return;
            }
            port->announced++;
        }
    }
    port->announcements_left--;
    port->announced = 0;
    port->announcement_ns = agent->now_ns + RETRY_NS;
}

void rj_neighbours_link_up(struct rj_net_agent *agent, const struct rj_path *path)
{
    struct table *table = table_of(agent);
    struct port *port = &table->ports[path->id];
    rj_neighbours_announce(agent, path);
    RJ_LIST_EACH (entry, &port->entries, struct entry, link) {
        entry->unanswered = rj_neighbour_has_mac(entry->row); /* either way, a broadcast */
        if (entry->row.state == RJ_NEIGHBOUR_FAILED) {
            set_state(table, entry, RJ_NEIGHBOUR_ASKING);
        }
        schedule(table, entry, agent->now_ns);
    }
}

static void fail_if_unanswered(struct rj_net_agent *agent, const struct rj_path *path,
                               struct entry *entry)
{
    bool has_failed = rj_neighbour_has_mac(entry->row)
                          ? entry->unanswered == REFRESH_REQUESTS
                          : entry->row.state == RJ_NEIGHBOUR_ASKING && entry->unanswered > 0 &&
                                agent->now_ns - entry->since_ns >= RJ_ARP_TIMEOUT_NS;
    if (!has_failed) {
        return;
    }
    set_state(table_of(agent), entry, RJ_NEIGHBOUR_FAILED);
    raise_generation(table_of(agent));
    /* A neighbour that has gone after its streams ended loses nothing. */
    if (idle_ns(agent, entry) < IN_USE_NS && rj_path_is_up(path) &&
        rj_net_may_warn(agent, RJ_NET_WARNING_NO_ARP_ANSWER)) {
        struct rj_address address = rj_address_ipv4(entry->row.address, 0);
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "%s: %s does not answer ARP, so datagrams for it are dropped; check "
                         "that it is up, and on this link and VLAN",
                         rj_interface_name(interface_of(agent, entry)).text,
                         rj_address_format_host(&address).text);
    }
}

/* False if the entry has to wait for the port's rate. It then keeps its turn. */
static bool visit(struct rj_net_agent *agent, const struct rj_path *path, struct entry *entry)
{
    struct table *table = table_of(agent);
    if (agent->now_ns >= entry->due_ns) {
        if (interface_of(agent, entry) == NULL ||
            idle_ns(agent, entry) >=
                (rj_neighbour_has_mac(entry->row) ? KEEP_KNOWN_NS : IN_USE_NS)) {
            forget(table, entry);
            return true;
        }
        fail_if_unanswered(agent, path, entry);
        if (!ask(agent, entry, BURST_NS / 2)) {
            return false;
        }
    }
    schedule(table, entry, entry->due_ns);
    rj_list_move_to_end(&table->ports[path->id].entries, &entry->link);
    return true;
}

/* False if it stopped for the port's rate. */
static bool continue_pass(struct rj_net_agent *agent, const struct rj_path *path, struct port *port)
{
    if (port->visits_left == 0 && agent->now_ns >= port->due_ns) {
        port->visits_left = port->count;
        port->due_ns = RJ_NEVER;
    }
    port->visits_left = (int32_t)rj_min(port->visits_left, port->count);
    for (int visits = 0; visits < MOST_VISITS_IN_A_TICK && port->visits_left > 0; visits++) {
        if (!visit(agent, path, RJ_LIST_FIRST(&port->entries, struct entry, link))) {
            return false;
        }
        port->visits_left--;
    }
    return true;
}

void rj_neighbours_tick(struct rj_net_agent *agent, const struct rj_path *path)
{
    struct table *table = table_of(agent);
    struct port *port = &table->ports[path->id];
    if (agent->now_ns >= table->generation_ns) {
        table->generation_ns = agent->now_ns + GENERATION_NS;
        raise_generation(table);
        for (int id = 0; id < RJ_NET_AGENT_COUNT; id++) {
            table->shares[id].excess /= 2;
        }
    }
    if (port->announcements_left > 0 && agent->now_ns >= port->announcement_ns) {
        continue_announcing(agent, path, port);
    }
    if (continue_pass(agent, path, port)) {
        return;
    }
    if (agent->now_ns - port->waited_ns > BURST_NS) {
        port->waiting_since_ns = agent->now_ns;
    }
    port->waited_ns = agent->now_ns;
    if (agent->now_ns - port->waiting_since_ns >= RJ_ARP_TIMEOUT_NS &&
        rj_net_may_warn(agent, RJ_NET_WARNING_ARP_RATE)) {
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "port%d is at its limit of %d ARP broadcasts a second, so datagrams for "
                         "new hosts may be dropped; remove the destinations that `ramjet "
                         "neighbours` shows as failed, or raise ramjet.port.%d.arp.rate",
                         path->id, agent->edition->interfaces.arp_rates[path->id], path->id);
    }
}
