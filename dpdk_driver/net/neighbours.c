#include "dpdk_driver/net/neighbours.h"

#include "dpdk_driver/net/agent.h"
#include "dpdk_driver/net/arp.h"
#include "dpdk_driver/net/packet.h"

/* An unknown neighbour is asked at doubling intervals. After this many, about a second and a
 * quarter, it is taken for dead: nothing is held for it, and it is asked once a second. */
#define FIRST_RETRY_NS (10 * RJ_MILLISECOND)
#define QUICK_REQUESTS 7
#define RETRY_NS RJ_SECOND
/* A known one is asked again after this long, and stays in use until it has ignored so many. */
#define REFRESH_NS (10 * RJ_SECOND)
#define REFRESH_REQUESTS 10
/* Refreshes are put off to a multiple of this, so that one pass over the cache serves many. */
#define REFRESH_GRAIN_NS (INT64_C(1) << 27)
#define MOST_REQUESTS_IN_A_TICK 16

/* Flows do not touch the cache when they send. This often they are made to look again, which
 * shows the entries that are in use. */
#define CENSUS_NS RJ_SECOND
#define IN_USE_NS (3 * CENSUS_NS)
#define KEEP_KNOWN_NS (60 * RJ_SECOND)

#define MOST_HELD_FOR_ONE 64

static struct rj_key key_of(const struct rj_path *path, uint32_t address)
{
    return (struct rj_key){path->id, address};
}

static uint32_t interest_index(const struct rj_path *path, uint32_t address)
{
    return rj_path_key_index(rj_path_key(path->id, address, 0), RJ_NEIGHBOURS_INTEREST_BITS);
}

void rj_neighbours_init(struct rj_neighbours *neighbours, int32_t limit, uint64_t seed)
{
    rj_list_init(&neighbours->known);
    rj_list_init(&neighbours->unknown);
    neighbours->due_ns = RJ_NEVER;
    rj_pool_init(&neighbours->pool, sizeof(struct rj_neighbour), limit);
    neighbours->table = rj_table_create(limit, seed);
}

void rj_neighbours_destroy(struct rj_neighbours *neighbours)
{
    for (int32_t index = 0; index < neighbours->held_count; index++) {
        rte_pktmbuf_free(neighbours->held[index].packet);
    }
    rj_table_destroy(neighbours->table);
    rj_pool_destroy(&neighbours->pool);
}

bool rj_neighbours_can_hold(const struct rj_neighbours *neighbours,
                            const struct rj_neighbour *neighbour, int count)
{
    if (neighbour->unanswered > QUICK_REQUESTS) {
        return false;
    }
    /* Half of the room is kept for first datagrams, so that dead neighbours cannot use it all. */
    if (neighbour->held_count == 0) {
        return neighbours->held_count + count <= RJ_NEIGHBOURS_MOST_HELD;
    }
    return neighbour->held_count + count <= MOST_HELD_FOR_ONE &&
           neighbours->held_count + count <= RJ_NEIGHBOURS_MOST_HELD / 2;
}

void rj_neighbours_hold(struct rj_neighbours *neighbours, struct rj_neighbour *neighbour,
                        struct rte_mbuf *packet)
{
    neighbours->held[neighbours->held_count++] = (struct rj_held_packet){neighbour, packet};
    neighbour->held_count++;
}

/* Sends what is held for a neighbour if it is known, and drops it if not. */
static void release_held(struct rj_net_agent *agent, struct rj_neighbour *neighbour)
{
    if (neighbour->held_count == 0) {
        return;
    }
    struct rj_neighbours *neighbours = &agent->neighbours;
    const struct rj_path *path = neighbour->path;
    int32_t kept = 0;
    for (int32_t index = 0; index < neighbours->held_count; index++) {
        struct rj_held_packet held = neighbours->held[index];
        if (held.neighbour != neighbour) {
            neighbours->held[kept++] = held;
        } else if (neighbour->is_known) {
            rj_headers_set_mac(rj_packet_headers(held.packet), path, neighbour->mac);
            rj_tx_queue_add_or_drop(agent, &agent->tx_queues[path->id], held.packet);
        } else {
            rj_path_count_shared(path, RJ_PORT_UNRESOLVED_DROPS, 1);
            rte_pktmbuf_free(held.packet);
        }
    }
    neighbours->held_count = kept;
    neighbour->held_count = 0;
}

static void add_interest(struct rj_neighbours *neighbours, const struct rj_neighbour *neighbour,
                         int32_t change)
{
    uint32_t *interest = &neighbours->interest[interest_index(neighbour->path, neighbour->address)];
    rj_store_relaxed(interest, *interest + (uint32_t)change);
}

bool rj_neighbours_may_want(const struct rj_neighbours *neighbours, const struct rj_path *path,
                            uint32_t address)
{
    return rj_load_relaxed(&neighbours->interest[interest_index(path, address)]) != 0;
}

static enum rj_neighbour_state state_of(const struct rj_neighbour *neighbour)
{
    if (neighbour->is_known) {
        /* The latest request may still be on its way. */
        return neighbour->unanswered > 1 ? RJ_NEIGHBOUR_SILENT : RJ_NEIGHBOUR_REACHABLE;
    }
    return neighbour->unanswered > QUICK_REQUESTS ? RJ_NEIGHBOUR_FAILED : RJ_NEIGHBOUR_ASKING;
}

static void show(const struct rj_neighbours *neighbours, const struct rj_neighbour *neighbour,
                 enum rj_neighbour_state state)
{
    if (neighbours->rows != NULL) {
        const struct rj_pool *pool = &neighbours->pool;
        size_t index = (size_t)((const uint8_t *)neighbour - pool->objects) / pool->object_size;
        union rj_neighbour_row row = {
            {neighbour->address, neighbour->path->id, .state = (uint16_t)state}};
        memcpy(row.mac, neighbour->mac, RJ_MAC_LENGTH);
        rj_neighbour_row_write(&neighbours->rows[index], row);
    }
}

/* No route has its MAC: it is unknown, or has not been used since the last census. */
static void forget(struct rj_net_agent *agent, struct rj_neighbour *neighbour)
{
    struct rj_neighbours *neighbours = &agent->neighbours;
    release_held(agent, neighbour);
    add_interest(neighbours, neighbour, -1);
    show(neighbours, neighbour, RJ_NEIGHBOUR_UNUSED);
    rj_table_remove(neighbours->table, key_of(neighbour->path, neighbour->address));
    rj_list_remove(&neighbour->link);
    rj_pool_give(&neighbours->pool, neighbour);
}

static void schedule(struct rj_neighbours *neighbours, struct rj_neighbour *neighbour,
                     int64_t due_ns)
{
    neighbour->due_ns = due_ns;
    neighbours->due_ns = rj_min(neighbours->due_ns, due_ns);
}

static void give_up(struct rj_net_agent *agent, struct rj_neighbour *neighbour)
{
    release_held(agent, neighbour);
    if (rj_path_is_up(neighbour->path) && rj_net_may_warn(agent)) {
        struct rj_address address = rj_address_ipv4(neighbour->address, 0);
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "port%d: %s does not answer ARP, so datagrams for it are dropped; check "
                         "that it is up, and on this link and VLAN",
                         neighbour->path->id, rj_address_format_host(&address).text);
    }
}

static void ask(struct rj_net_agent *agent, struct rj_neighbour *neighbour)
{
    struct rj_neighbours *neighbours = &agent->neighbours;
    if (neighbour->is_known && neighbour->unanswered == REFRESH_REQUESTS) {
        neighbour->is_known = false;
        neighbour->unanswered = QUICK_REQUESTS;
        rj_list_move_to_end(&neighbours->unknown, &neighbour->link);
        agent->generation++;
    }
    int64_t wait_ns = RETRY_NS;
    if (!neighbour->is_known && neighbour->unanswered < QUICK_REQUESTS) {
        wait_ns = FIRST_RETRY_NS << neighbour->unanswered;
    } else if (!neighbour->is_known && neighbour->unanswered == QUICK_REQUESTS) {
        give_up(agent, neighbour);
    }
    /* The first refresh troubles only the neighbour. The rest would find one with a new MAC. */
    bool is_direct = neighbour->is_known && neighbour->unanswered == 0;
    rj_arp_request(agent, neighbour->path, neighbour->address, is_direct ? neighbour->mac : NULL);
    if (neighbour->unanswered < UINT8_MAX) {
        neighbour->unanswered++;
    }
    show(neighbours, neighbour, state_of(neighbour));
    schedule(neighbours, neighbour, agent->now_ns + wait_ns);
}

static void make_room(struct rj_net_agent *agent)
{
    struct rj_neighbour *oldest =
        RJ_LIST_FIRST(&agent->neighbours.known, struct rj_neighbour, link);
    if (oldest == NULL || agent->now_ns - oldest->used_ns < IN_USE_NS) {
        oldest = RJ_LIST_FIRST(&agent->neighbours.unknown, struct rj_neighbour, link);
    }
    if (oldest != NULL) {
        forget(agent, oldest);
    }
}

static struct rj_neighbour *add(struct rj_net_agent *agent, const struct rj_path *path,
                                uint32_t address)
{
    struct rj_neighbours *neighbours = &agent->neighbours;
    if (neighbours->pool.in_use == neighbours->pool.capacity) {
        make_room(agent);
    }
    struct rj_neighbour *neighbour = rj_pool_take(&neighbours->pool);
    if (neighbour == NULL) {
        rj_path_count_shared(path, RJ_PORT_NEIGHBOUR_REFUSALS, 1);
        if (rj_net_may_warn(agent)) {
            rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                             "all %d ARP entries are in use, so datagrams for further hosts are "
                             "dropped; raise ramjet.limit.neighbours",
                             neighbours->pool.capacity);
        }
        return NULL;
    }
    neighbour->path = path;
    neighbour->address = address;
    rj_list_append(&neighbours->unknown, &neighbour->link);
    /* The table holds as many as the pool. */
    rj_table_put(neighbours->table, key_of(path, address), neighbour);
    add_interest(neighbours, neighbour, 1);
    ask(agent, neighbour);
    return neighbour;
}

struct rj_neighbour *rj_neighbours_need(struct rj_net_agent *agent, const struct rj_path *path,
                                        uint32_t address)
{
    struct rj_neighbours *neighbours = &agent->neighbours;
    struct rj_neighbour *neighbour = rj_table_get(neighbours->table, key_of(path, address));
    if (neighbour == NULL) {
        neighbour = add(agent, path, address);
    }
    if (neighbour != NULL) {
        neighbour->used_ns = agent->now_ns;
        rj_list_move_to_end(neighbour->is_known ? &neighbours->known : &neighbours->unknown,
                            &neighbour->link);
    }
    return neighbour;
}

void rj_neighbours_learn(struct rj_net_agent *agent, const struct rj_path *path,
                         const struct rj_static_neighbour *heard)
{
    struct rj_neighbours *neighbours = &agent->neighbours;
    if (!rj_neighbours_may_want(neighbours, path, heard->address)) {
        return;
    }
    struct rj_neighbour *neighbour = rj_table_get(neighbours->table, key_of(path, heard->address));
    if (neighbour == NULL) {
        return;
    }
    if (!neighbour->is_known) {
        neighbour->is_known = true;
        rj_list_move_to_end(&neighbours->known, &neighbour->link);
    } else if (memcmp(neighbour->mac, heard->mac, RJ_MAC_LENGTH) != 0) {
        rj_path_count_shared(path, RJ_PORT_MAC_CHANGES, 1);
        agent->generation++;
    }
    memcpy(neighbour->mac, heard->mac, RJ_MAC_LENGTH);
    neighbour->unanswered = 0;
    show(neighbours, neighbour, RJ_NEIGHBOUR_REACHABLE);
    schedule(neighbours, neighbour, rj_align(agent->now_ns + REFRESH_NS, REFRESH_GRAIN_NS));
    release_held(agent, neighbour);
}

static void restart_all(struct rj_net_agent *agent, struct rj_list *list,
                        const struct rj_path *path)
{
    RJ_LIST_EACH (neighbour, list, struct rj_neighbour, link) {
        if (neighbour->path == path) {
            neighbour->unanswered = neighbour->is_known ? 1 : 0; /* either way, a broadcast */
            schedule(&agent->neighbours, neighbour, agent->now_ns);
        }
    }
}

void rj_neighbours_link_up(struct rj_net_agent *agent, const struct rj_path *path)
{
    if (agent->neighbours.table != NULL) {
        restart_all(agent, &agent->neighbours.known, path);
        restart_all(agent, &agent->neighbours.unknown, path);
    }
}

static void tend_all(struct rj_net_agent *agent, struct rj_list *list, int64_t keep_ns)
{
    int allowance = MOST_REQUESTS_IN_A_TICK;
    RJ_LIST_EACH (neighbour, list, struct rj_neighbour, link) {
        if (agent->now_ns < neighbour->due_ns || allowance-- <= 0) {
            schedule(&agent->neighbours, neighbour, neighbour->due_ns);
        } else if (agent->now_ns - neighbour->used_ns >= keep_ns) {
            forget(agent, neighbour);
        } else {
            ask(agent, neighbour);
        }
    }
}

void rj_neighbours_tick(struct rj_net_agent *agent)
{
    struct rj_neighbours *neighbours = &agent->neighbours;
    if (agent->now_ns >= neighbours->census_ns) {
        neighbours->census_ns = agent->now_ns + CENSUS_NS;
        agent->generation++;
    }
    if (neighbours->table != NULL && agent->now_ns >= neighbours->due_ns) {
        neighbours->due_ns = RJ_NEVER;
        tend_all(agent, &neighbours->unknown, IN_USE_NS);
        tend_all(agent, &neighbours->known, KEEP_KNOWN_NS);
    }
}
