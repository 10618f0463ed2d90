#include "dpdk_driver/names/gossip.h"

#include <pthread.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/names/announcement.h"
#include "dpdk_driver/names/name_counter.h"
#include "dpdk_driver/net/net.h"

/* A stock driver reads one datagram in this time. */
#define PAGE_INTERVAL_NS (10 * RJ_MILLISECOND)

struct learnt_name {
    char name[RJ_NAME_SIZE];
    struct rj_address address;
    int64_t heard_ns; /* when its owner last announced it, as far as is known */
};

struct neighbour {
    struct rj_address address;
    int64_t heard_ns;
    bool has_spoken; /* otherwise it is known by hearsay */
};

struct bootstrap {
    struct rj_address address; /* unset until its name is found */
    int64_t question_ns;       /* RJ_NEVER while the caller looks, and for a numeric host */
    struct rj_counter *counter;
};

struct rj_gossip {
    const struct rj_gossip_config *config;
    struct rj_counters counters;
    struct rj_counter *neighbour_counter;
    struct rj_counter *name_counter;
    struct rj_net_agent *agent;
    struct bootstrap bootstraps[RJ_MAX_BOOTSTRAP_NEIGHBOURS];
    struct neighbour *neighbours; /* sorted */
    int32_t neighbour_count;
    int64_t self_due_ns;
    int64_t round_due_ns; /* a round passes on every learnt name, a page at a time */
    int64_t page_due_ns;
    int32_t next_in_round;

    pthread_mutex_t lock; /* held to change what follows, and by other threads to read it */
    struct rj_socket socket;
    struct learnt_name *names; /* sorted */
    int32_t name_count;
};

/* Tools and Aeron's tests read these labels. */
static void label_neighbours(const struct rj_gossip *gossip)
{
    const struct rj_address *first = NULL;
    for (int32_t i = gossip->config->bootstrap.count - 1; i >= 0; i--) {
        const struct rj_address *address = &gossip->bootstraps[i].address;
        first = rj_address_is_set(address) ? address : first;
    }
    rj_name_counter_label(
        &gossip->counters, gossip->neighbour_counter, "Resolver neighbors: bound %s%s%s",
        rj_address_format(&gossip->socket.local).text, first != NULL ? " bootstrap " : "",
        first != NULL ? rj_address_format(first).text : "");
}

static void label_bootstrap(const struct rj_gossip *gossip, int32_t index)
{
    const struct rj_host_port *where = &gossip->config->bootstrap.rows[index];
    const struct bootstrap *bootstrap = &gossip->bootstraps[index];
    bool is_ipv6 = where->address.family == RJ_FAMILY_IPV6;
    rj_name_counter_label(
        &gossip->counters, bootstrap->counter, "Bootstrap neighbor: name=%s%s%s:%d resolved=%s",
        is_ipv6 ? "[" : "", where->host, is_ipv6 ? "]" : "", where->port,
        rj_address_is_set(&bootstrap->address) ? rj_address_format(&bootstrap->address).text : "");
}

struct rj_gossip *rj_gossip_create(const struct rj_gossip_config *config,
                                   struct rj_counter_store *counters, struct rj_fault *fault)
{
    if (!rj_name_counters_have_room(counters, 2 + config->bootstrap.count, fault)) {
        return NULL;
    }
    struct rj_gossip *gossip = RJ_NEW(struct rj_gossip);
    if (gossip == NULL) {
        (void)rj_fail_memory(fault);
        return NULL;
    }
    gossip->config = config;
    gossip->counters = counters->counters;
    gossip->neighbours = rj_allocate((size_t)config->limit * sizeof(*gossip->neighbours));
    gossip->names = rj_allocate((size_t)config->limit * sizeof(*gossip->names));
    pthread_mutex_init(&gossip->lock, NULL);
    if (gossip->neighbours == NULL || gossip->names == NULL) {
        rj_gossip_destroy(gossip);
        (void)rj_fail_memory(fault);
        return NULL;
    }
    gossip->neighbour_counter =
        rj_name_counter_allocate(counters, RJ_COUNTER_TYPE_RESOLVER_NEIGHBOURS, NULL, 0);
    gossip->name_counter =
        rj_name_counter_allocate(counters, RJ_COUNTER_TYPE_RESOLVER_CACHE, NULL, 0);
    rj_name_counter_label(&gossip->counters, gossip->neighbour_counter, "Resolver neighbors");
    rj_name_counter_label(&gossip->counters, gossip->name_counter,
                          "Resolver cache entries: name=%s", config->name);
    for (int32_t i = 0; i < config->bootstrap.count; i++) {
        const struct rj_address *numeric = &config->bootstrap.rows[i].address;
        gossip->bootstraps[i] = (struct bootstrap){
            .address = *numeric,
            .question_ns = rj_address_is_set(numeric) ? RJ_NEVER : 0,
            .counter = rj_name_counter_allocate(counters, RJ_COUNTER_TYPE_RESOLVER_BOOTSTRAP, &i,
                                                sizeof(i)),
        };
        label_bootstrap(gossip, i);
    }
    return gossip;
}

void rj_gossip_destroy(struct rj_gossip *gossip)
{
    if (gossip != NULL) {
        pthread_mutex_destroy(&gossip->lock);
        free(gossip->neighbours);
        free(gossip->names);
        free(gossip);
    }
}

void rj_gossip_start(struct rj_gossip *gossip, struct rj_net_agent *agent,
                     const struct rj_socket *socket)
{
    gossip->agent = agent;
    pthread_mutex_lock(&gossip->lock);
    gossip->socket = *socket;
    pthread_mutex_unlock(&gossip->lock);
    label_neighbours(gossip);
}

static int compare_names(const void *one, const void *other)
{
    const struct learnt_name *a = one;
    const struct learnt_name *b = other;
    int order = strcmp(a->name, b->name);
    return order != 0 ? order : a->address.family - b->address.family;
}

/* Either may be a neighbour, which starts with its address. */
static int compare_addresses(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(struct rj_address));
}

/* The array has room for one more. */
static void insert_sorted(void *array, int32_t *count, const void *item, size_t size,
                          int (*compare)(const void *, const void *))
{
    uint8_t *place = (uint8_t *)array + (size_t)(*count)++ * size;
    for (; place != array && compare(place - size, item) > 0; place -= size) {
        memcpy(place, place - size, size);
    }
    memcpy(place, item, size);
}

static struct learnt_name *find_name(const struct rj_gossip *gossip, const char *name,
                                     uint16_t family)
{
    struct learnt_name key = {.address.family = family};
    if (memccpy(key.name, name, '\0', sizeof(key.name)) == NULL) {
        return NULL;
    }
    return bsearch(&key, gossip->names, (size_t)gossip->name_count, sizeof(key), compare_names);
}

static struct neighbour *find_neighbour(const struct rj_gossip *gossip,
                                        const struct rj_address *address)
{
    return bsearch(address, gossip->neighbours, (size_t)gossip->neighbour_count,
                   sizeof(struct neighbour), compare_addresses);
}

static bool has_spoken(const struct rj_gossip *gossip, const struct bootstrap *bootstrap)
{
    const struct neighbour *neighbour = find_neighbour(gossip, &bootstrap->address);
    return neighbour != NULL && neighbour->has_spoken;
}

bool rj_gossip_find(struct rj_gossip *gossip, const char *name, struct rj_address *address)
{
    pthread_mutex_lock(&gossip->lock);
    const struct learnt_name *learnt = find_name(gossip, name, RJ_FAMILY_IPV4);
    learnt = learnt != NULL ? learnt : find_name(gossip, name, RJ_FAMILY_IPV6);
    bool is_found = learnt != NULL || (rj_address_is_set(&gossip->socket.local) &&
                                       strcmp(name, gossip->config->name) == 0);
    if (is_found) {
        *address = learnt != NULL ? learnt->address : gossip->socket.local;
        address->port = 0;
    }
    pthread_mutex_unlock(&gossip->lock);
    return is_found;
}

/* Older news never replaces newer, so a driver that has moved is not dragged back by hearsay.
 * When the cache is full, the names that are in it stay. */
static void keep_name(struct rj_gossip *gossip, const struct learnt_name *news)
{
    struct learnt_name *known = find_name(gossip, news->name, news->address.family);
    pthread_mutex_lock(&gossip->lock);
    if (known == NULL && gossip->name_count < gossip->config->limit) {
        insert_sorted(gossip->names, &gossip->name_count, news, sizeof(*news), compare_names);
    } else if (known != NULL && news->heard_ns >= known->heard_ns) {
        *known = *news;
    }
    pthread_mutex_unlock(&gossip->lock);
}

/* Only its own word keeps a neighbour alive. */
static void keep_neighbour(struct rj_gossip *gossip, const struct learnt_name *news, bool is_self)
{
    struct neighbour *known = find_neighbour(gossip, &news->address);
    if (known == NULL && gossip->neighbour_count < gossip->config->limit) {
        struct neighbour neighbour = {news->address, news->heard_ns, is_self};
        insert_sorted(gossip->neighbours, &gossip->neighbour_count, &neighbour, sizeof(neighbour),
                      compare_addresses);
    } else if (known != NULL && is_self) {
        known->heard_ns = news->heard_ns;
        known->has_spoken = true;
    }
}

static void learn(struct rj_gossip *gossip, const struct rj_name_entry *entry,
                  const struct rj_address *source, int64_t now_ns)
{
    int64_t age_ns = rj_max(entry->age_ms, 0) * RJ_MILLISECOND;
    struct learnt_name news = {.address = entry->address, .heard_ns = now_ns - age_ns};
    if (entry->name.length == 0 || entry->name.length >= RJ_NAME_SIZE ||
        age_ns >= gossip->config->timeout_ns) {
        return;
    }
    memcpy(news.name, entry->name.bytes, (size_t)entry->name.length);
    if (entry->is_self && rj_address_is_wildcard(&entry->address)) {
        news.address = *source;
    }
    bool is_own = news.address.port == gossip->socket.local.port &&
                  strcmp(news.name, gossip->config->name) == 0;
    if (is_own || strlen(news.name) != (size_t)entry->name.length || news.address.port == 0 ||
        rj_address_is_wildcard(&news.address) || rj_address_is_multicast(&news.address)) {
        return;
    }
    keep_name(gossip, &news);
    keep_neighbour(gossip, &news, entry->is_self);
}

static int receive(struct rj_gossip *gossip, struct rj_now now)
{
    const struct rj_datagram *datagrams;
    int count = rj_net_receive(gossip->agent, now, &datagrams);
    for (int i = 0; i < count; i++) {
        struct rj_text entries = rj_announcement_entries(datagrams[i].payload, datagrams[i].length);
        struct rj_name_entry entry;
        while (rj_announcement_next(&entries, &entry)) {
            learn(gossip, &entry, &datagrams[i].source, now.ns);
        }
    }
    return count;
}

static void expire(struct rj_gossip *gossip, int64_t now_ns)
{
    int64_t oldest_ns = now_ns - gossip->config->timeout_ns;
    int32_t kept = 0;
    for (int32_t i = 0; i < gossip->neighbour_count; i++) {
        if (gossip->neighbours[i].heard_ns > oldest_ns) {
            gossip->neighbours[kept++] = gossip->neighbours[i];
        }
    }
    gossip->neighbour_count = kept;
    pthread_mutex_lock(&gossip->lock);
    kept = 0;
    for (int32_t i = 0; i < gossip->name_count; i++) {
        if (gossip->names[i].heard_ns > oldest_ns && kept++ != i) {
            gossip->names[kept - 1] = gossip->names[i];
        }
    }
    gossip->name_count = kept;
    pthread_mutex_unlock(&gossip->lock);
}

static void send_to(struct rj_gossip *gossip, const struct rj_address *address,
                    const struct rj_announcement *announcement, struct rj_now now)
{
    if (address->family != gossip->socket.local.family) {
        return;
    }
    struct rj_udp_route route;
    rj_udp_route_init(gossip->agent, &route, &gossip->socket, address);
    /* There may be more neighbours than a burst holds. What is lost is repeated in time. */
    if (!rj_net_send(gossip->agent, &route, announcement->bytes, announcement->length)) {
        rj_net_flush(gossip->agent, now);
        rj_net_send(gossip->agent, &route, announcement->bytes, announcement->length);
    }
}

static void send_to_neighbours(struct rj_gossip *gossip, const struct rj_announcement *announcement,
                               struct rj_now now)
{
    for (int32_t i = 0; i < gossip->neighbour_count; i++) {
        send_to(gossip, &gossip->neighbours[i].address, announcement, now);
    }
}

static void announce_self(struct rj_gossip *gossip, struct rj_now now)
{
    struct rj_announcement announcement;
    struct rj_name_entry self = {rj_text_of(gossip->config->name), gossip->socket.local, 0, true};
    rj_announcement_init(&announcement, gossip->socket.max_payload);
    rj_announcement_add(&announcement, &self);
    send_to_neighbours(gossip, &announcement, now);
    for (int32_t i = 0; i < gossip->config->bootstrap.count; i++) {
        if (find_neighbour(gossip, &gossip->bootstraps[i].address) == NULL) {
            send_to(gossip, &gossip->bootstraps[i].address, &announcement, now);
        }
    }
}

static void announce_page(struct rj_gossip *gossip, struct rj_now now)
{
    struct rj_announcement announcement;
    rj_announcement_init(&announcement, gossip->socket.max_payload);
    for (; gossip->next_in_round < gossip->name_count; gossip->next_in_round++) {
        const struct learnt_name *learnt = &gossip->names[gossip->next_in_round];
        /* Rounded up, so that passing a name back and forth cannot keep it young. */
        int64_t age_ms = (now.ns - learnt->heard_ns + RJ_MILLISECOND - 1) / RJ_MILLISECOND;
        struct rj_name_entry entry = {rj_text_of(learnt->name), learnt->address, (int32_t)age_ms};
        if (!rj_announcement_add(&announcement, &entry)) {
            break;
        }
    }
    send_to_neighbours(gossip, &announcement, now);
}

static void announce(struct rj_gossip *gossip, struct rj_now now)
{
    if (now.ns >= gossip->self_due_ns) {
        gossip->self_due_ns = now.ns + gossip->config->self_interval_ns;
        announce_self(gossip, now);
    }
    if (now.ns >= gossip->round_due_ns && gossip->next_in_round >= gossip->name_count) {
        gossip->round_due_ns = now.ns + gossip->config->neighbour_interval_ns;
        gossip->next_in_round = 0;
    }
    if (now.ns >= gossip->page_due_ns && gossip->next_in_round < gossip->name_count) {
        gossip->page_due_ns = now.ns + PAGE_INTERVAL_NS;
        announce_page(gossip, now);
    }
}

int rj_gossip_work(struct rj_gossip *gossip, struct rj_now now)
{
    int count = receive(gossip, now);
    expire(gossip, now.ns);
    announce(gossip, now);
    rj_counter_set(gossip->neighbour_counter, gossip->neighbour_count);
    rj_counter_set(gossip->name_counter, gossip->name_count);
    for (int32_t i = 0; i < gossip->config->bootstrap.count; i++) {
        const struct bootstrap *bootstrap = &gossip->bootstraps[i];
        rj_counter_set(bootstrap->counter, has_spoken(gossip, bootstrap));
    }
    return count + rj_net_flush(gossip->agent, now);
}

int32_t rj_gossip_take_question(struct rj_gossip *gossip, struct rj_now now)
{
    for (int32_t i = 0; i < gossip->config->bootstrap.count; i++) {
        struct bootstrap *bootstrap = &gossip->bootstraps[i];
        if (now.ns >= bootstrap->question_ns && !has_spoken(gossip, bootstrap)) {
            bootstrap->question_ns = RJ_NEVER;
            return i;
        }
    }
    return -1;
}

void rj_gossip_answer(struct rj_gossip *gossip, int32_t index, const struct rj_address *address,
                      struct rj_now now)
{
    struct bootstrap *bootstrap = &gossip->bootstraps[index];
    bootstrap->question_ns = now.ns + gossip->config->bootstrap_interval_ns;
    if (address == NULL) {
        return; /* the last address that it had is still the best guess */
    }
    struct rj_address found = *address;
    found.port = gossip->config->bootstrap.rows[index].port;
    if (!rj_address_equal(&found, &bootstrap->address)) {
        bootstrap->address = found;
        gossip->self_due_ns = now.ns;
        label_bootstrap(gossip, index);
        label_neighbours(gossip);
    }
}
