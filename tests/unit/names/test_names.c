/* The resolvers, with agents of this file's own that deliver each datagram at once. */
#include <stdio.h>

#include "dpdk_driver/base/random.h"
#include "dpdk_driver/names/announcement.h"
#include "dpdk_driver/names/gossip.h"
#include "dpdk_driver/names/names.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/protocol/channel/value.h"
#include "tests/support/check.h"

#define DRIVERS 3
#define COUNTERS 8
#define INBOX 16
#define STEP_NS (10 * RJ_MILLISECOND)

/* One driver. */
struct rj_net_agent {
    struct rj_names_config config;
    struct rj_counter_metadata metadata[COUNTERS];
    struct rj_counter values[COUNTERS];
    struct rj_counter_rest rests[COUNTERS];
    struct rj_counter_store store;
    struct rj_names *names;
    struct rj_address address;
    bool is_running;
    int waiting;
    struct rj_datagram inbox[INBOX];
    uint8_t payloads[INBOX][RJ_ANNOUNCEMENT_MAX];
};

static struct rj_net_agent drivers[DRIVERS];

static void deliver(struct rj_net_agent *to, const struct rj_address *source, const void *payload,
                    int32_t length)
{
    assert_true(to->waiting < INBOX && length <= RJ_ANNOUNCEMENT_MAX);
    memcpy(to->payloads[to->waiting], payload, (size_t)length);
    to->inbox[to->waiting] = (struct rj_datagram){to->payloads[to->waiting], length, *source};
    to->waiting++;
}

int rj_net_receive(struct rj_net_agent *agent, struct rj_now now,
                   const struct rj_datagram **datagrams)
{
    (void)now;
    int count = agent->waiting;
    *datagrams = agent->inbox;
    agent->waiting = 0;
    return count;
}

void rj_udp_route_init(struct rj_net_agent *agent, struct rj_udp_route *route,
                       const struct rj_socket *socket, const struct rj_address *remote)
{
    (void)agent;
    (void)socket;
    route->remote = *remote;
}

bool rj_net_send(struct rj_net_agent *agent, struct rj_udp_route *route, const void *payload,
                 int32_t length)
{
    for (int i = 0; i < DRIVERS; i++) {
        if (drivers[i].is_running && rj_address_equal(&drivers[i].address, &route->remote)) {
            deliver(&drivers[i], &agent->address, payload, length);
        }
    }
    return true;
}

int rj_net_flush(struct rj_net_agent *agent, struct rj_now now)
{
    (void)agent;
    (void)now;
    return 0;
}

static struct rj_now now;
static int32_t name_limit;

static struct rj_host_port host_port(const char *text)
{
    struct rj_host_port where = {0};
    assert_null(rj_value_host_port(rj_text_of(text), &where));
    return where;
}

static int reset(void **state)
{
    (void)state;
    for (int i = 0; i < DRIVERS; i++) {
        struct rj_net_agent *driver = &drivers[i];
        rj_names_destroy(driver->names);
        memset(driver, 0, sizeof(*driver));
        struct rj_counters counters = {driver->metadata, driver->values, COUNTERS};
        rj_counter_store_init(&driver->store, &counters, driver->rests, 0);
    }
    now.ns = 1;
    name_limit = 200;
    return 0;
}

static void create(struct rj_net_agent *driver)
{
    struct rj_fault fault;
    driver->names = rj_names_create(&driver->config, &driver->store, &fault);
    assert_non_null(driver->names);
}

/* It binds the wildcard address, so that others must learn its address from the datagram. */
static struct rj_net_agent *start(int index, const char *name, const char *address,
                                  const char *bootstrap)
{
    struct rj_net_agent *driver = &drivers[index];
    driver->config.supplier = RJ_NAMES_GOSSIP;
    driver->config.gossip = (struct rj_gossip_config){
        .timeout_ns = 10 * RJ_SECOND,
        .self_interval_ns = RJ_SECOND,
        .neighbour_interval_ns = 2 * RJ_SECOND,
        .bootstrap_interval_ns = 10 * RJ_SECOND,
        .limit = name_limit,
    };
    snprintf(driver->config.gossip.name, RJ_NAME_SIZE, "%s", name);
    if (bootstrap != NULL) {
        driver->config.gossip.bootstrap.count = 1;
        driver->config.gossip.bootstrap.rows[0] = host_port(bootstrap);
    }
    create(driver);
    driver->address = host_port(address).address;
    driver->is_running = true;
    struct rj_socket socket = {.local = rj_address_wildcard(driver->address.family),
                               .max_payload = 1472};
    socket.local.port = driver->address.port;
    rj_gossip_start(rj_names_gossip(driver->names), driver, &socket);
    return driver;
}

static void run(int64_t duration_ns)
{
    for (int64_t end = now.ns + duration_ns; now.ns < end; now.ns += STEP_NS) {
        for (int i = 0; i < DRIVERS; i++) {
            if (drivers[i].is_running) {
                rj_gossip_work(rj_names_gossip(drivers[i].names), now);
            }
        }
    }
}

static void expect_answer(struct rj_net_agent *driver, const char *question, const char *expected)
{
    struct rj_host_port where = host_port(question);
    struct rj_name_answer answer = rj_names_look_up(driver->names, &where);
    if (answer.outcome == RJ_NAME_FOUND) {
        assert_string_equal(rj_address_format(&answer.address).text, expected);
    } else {
        assert_string_equal(answer.outcome == RJ_NAME_ASK_SYSTEM ? answer.host : "", expected);
    }
}

static void expect_counter(const struct rj_net_agent *driver, int32_t id, int32_t type,
                           int64_t value, const char *expected)
{
    char label[RJ_COUNTER_LABEL_SIZE + 1];
    rj_counters_label(&driver->store.counters, id, label);
    assert_string_equal(label, expected);
    assert_int_equal(driver->metadata[id].type, type);
    assert_int_equal(driver->values[id].value, value);
}

static void tell(struct rj_net_agent *driver, const char *name, const char *address, int32_t age_ms)
{
    struct rj_announcement announcement;
    struct rj_name_entry entry = {rj_text_of(name), host_port(address).address, age_ms};
    rj_announcement_init(&announcement, RJ_ANNOUNCEMENT_MAX);
    assert_true(rj_announcement_add(&announcement, &entry));
    deliver(driver, &entry.address, announcement.bytes, announcement.length);
    run(STEP_NS);
}

static void the_table_comes_first_and_a_counter_switches_a_name(void **state)
{
    (void)state;
    struct rj_net_agent *driver = &drivers[0];
    driver->config.supplier = RJ_NAMES_SWITCHED;
    driver->config.table.count = 1;
    driver->config.table.rows[0] = (struct rj_static_name){"Feed", host_port("[::2]:0").address};
    driver->config.switched =
        (struct rj_switched_names){2, {{"feed", {"x", "y"}}, {"node", {"a", "b"}}}};
    create(driver);
    expect_answer(driver, "feed:7", "[::2]:7");
    expect_answer(driver, "node0:7", "node0");
    expect_answer(driver, "node:7", "a");
    assert_int_equal(driver->metadata[1].type, 2001);
    assert_memory_equal(driver->metadata[1].key.bytes, "\4\0\0\0node", 8);
    rj_counter_set(&driver->values[1], 1);
    expect_answer(driver, "node:7", "b");
    rj_counter_set(&driver->values[1], -1);
    expect_answer(driver, "node:7", "");
    rj_counter_set(&driver->values[1], 2);
    expect_answer(driver, "node:7", "");

    struct rj_fault fault;
    driver->config.switched.count = COUNTERS;
    assert_null(rj_names_create(&driver->config, &driver->store, &fault));
    assert_contains(fault.text, "aeron.counters.buffer.length");
}

static const char known_bytes[] = "\x38\0\0\0\0\0\x07\0"
                                  "\x01\x80\x72\x1f\0\0\0\0\x0a\0\0\x01\x01\0A\0"
                                  "\x02\0\x01\0\x05\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x02"
                                  "\x03\0six\0\0";

static void an_announcement_has_aerons_layout(void **state)
{
    (void)state;
    struct rj_announcement announcement;
    struct rj_name_entry own = {rj_text_of("A"), host_port("10.0.0.1:8050").address, 0, true};
    struct rj_name_entry other = {rj_text_of("six"), host_port("[::2]:1").address, 5};
    rj_announcement_init(&announcement, 60);
    assert_true(rj_announcement_add(&announcement, &own));
    assert_true(rj_announcement_add(&announcement, &other));
    assert_false(rj_announcement_add(&announcement, &own));
    assert_int_equal(announcement.length, sizeof(known_bytes));
    assert_memory_equal(announcement.bytes, known_bytes, sizeof(known_bytes));

    struct rj_net_agent *driver = start(0, "B", "10.0.0.2:8050", NULL);
    deliver(driver, &own.address, known_bytes, sizeof(known_bytes));
    run(STEP_NS);
    expect_answer(driver, "A:9", "10.0.0.1:9");
    expect_answer(driver, "six:9", "[::2]:9");
}

static void a_damaged_announcement_is_never_read_past_its_end(void **state)
{
    (void)state;
    struct rj_random random = {4};
    for (int round = 0; round < 50000; round++) {
        size_t length = 1 + rj_random_next(&random) % sizeof(known_bytes);
        uint8_t *bytes = malloc(length);
        assert_non_null(bytes);
        memcpy(bytes, known_bytes, length);
        bytes[0] = (uint8_t)length;
        bytes[rj_random_next(&random) % length] = (uint8_t)rj_random_next(&random);
        struct rj_text entries = rj_announcement_entries(bytes, (int32_t)length);
        struct rj_name_entry entry;
        while (rj_announcement_next(&entries, &entry)) {
            assert_true(entry.name.length >= 0 &&
                        entry.name.bytes + entry.name.length <= (char *)bytes + length);
        }
        free(bytes);
    }
}

static void names_spread_along_a_chain_and_expire(void **state)
{
    (void)state;
    struct rj_net_agent *a = start(0, "A", "10.0.0.1:8050", NULL);
    struct rj_net_agent *b = start(1, "AA", "10.0.0.2:8050", "10.0.0.1:8050");
    struct rj_net_agent *c = start(2, "C", "10.0.0.3:8052", "10.0.0.2:8050");
    run(30 * RJ_SECOND);
    expect_answer(a, "C:1", "10.0.0.3:1");
    expect_answer(c, "A:1", "10.0.0.1:1");
    expect_answer(c, "C:1", "0.0.0.0:1");
    expect_counter(a, 0, 15, 2, "Resolver neighbors: bound 0.0.0.0:8050");
    expect_counter(c, 0, 15, 2, "Resolver neighbors: bound 0.0.0.0:8052 bootstrap 10.0.0.2:8050");
    expect_counter(c, 1, 16, 2, "Resolver cache entries: name=C");
    expect_counter(c, 2, 21, 1, "Bootstrap neighbor: name=10.0.0.2:8050 resolved=10.0.0.2:8050");

    b->is_running = false;
    run(8 * RJ_SECOND);
    expect_answer(a, "AA:1", "10.0.0.2:1");
    run(2200 * RJ_MILLISECOND);
    expect_answer(a, "AA:1", "AA");
    expect_answer(a, "C:1", "10.0.0.3:1");
    assert_true(c->values[0].value == 1 && c->values[1].value == 1 && c->values[2].value == 0);
}

static void a_bootstrap_name_is_looked_up_while_it_is_silent(void **state)
{
    (void)state;
    struct rj_net_agent *a = start(0, "A", "[fd00::1]:8050", NULL);
    struct rj_net_agent *b = start(1, "B", "[fd00::2]:8050", "first:8050");
    struct rj_gossip *gossip = rj_names_gossip(b->names);
    assert_int_equal(rj_gossip_take_question(gossip, now), 0);
    run(20 * RJ_SECOND);
    assert_int_equal(rj_gossip_take_question(gossip, now), -1);
    rj_gossip_answer(gossip, 0, NULL, now);
    assert_int_equal(rj_gossip_take_question(gossip, now), -1);
    run(10 * RJ_SECOND);
    assert_int_equal(rj_gossip_take_question(gossip, now), 0);
    rj_gossip_answer(gossip, 0, &a->address, now);
    run(3 * STEP_NS);
    expect_answer(a, "B:1", "[fd00::2]:1");
    run(20 * RJ_SECOND);
    expect_counter(b, 2, 21, 1, "Bootstrap neighbor: name=first:8050 resolved=[fd00::1]:8050");
    assert_int_equal(rj_gossip_take_question(gossip, now), -1);
    a->is_running = false;
    run(11 * RJ_SECOND);
    assert_int_equal(rj_gossip_take_question(gossip, now), 0);
}

static void hearsay_does_not_stop_a_bootstrap_name_from_being_looked_up(void **state)
{
    (void)state;
    struct rj_net_agent *a = start(0, "A", "10.0.0.1:8050", "first:8050");
    struct rj_gossip *gossip = rj_names_gossip(a->names);
    struct rj_address old = host_port("10.0.0.9:8050").address;
    assert_int_equal(rj_gossip_take_question(gossip, now), 0);
    rj_gossip_answer(gossip, 0, &old, now);
    run(11 * RJ_SECOND);
    tell(a, "other", "10.0.0.9:8050", 0);
    assert_int_equal(rj_gossip_take_question(gossip, now), 0);
}

static void stale_and_unusable_news_is_passed_over(void **state)
{
    (void)state;
    struct rj_net_agent *driver = start(0, "A", "10.0.0.1:8050", NULL);
    tell(driver, "moved", "10.0.0.8:1", 3000);
    tell(driver, "moved", "10.0.0.9:1", 0);
    tell(driver, "moved", "10.0.0.8:1", 3020);
    expect_answer(driver, "moved:1", "10.0.0.9:1");
    tell(driver, "old", "10.0.0.7:1", INT32_MAX);
    tell(driver, "group", "224.0.1.1:1", 0);
    tell(driver, "nowhere", "0.0.0.0:1", 0);
    tell(driver, "portless", "10.0.0.7:0", 0);
    tell(driver, "", "10.0.0.7:1", 0);
    tell(driver, "A", "10.0.0.1:8050", 0);
    assert_int_equal(driver->values[1].value, 1);
}

static void a_full_cache_keeps_its_names_and_passes_them_on_in_pages(void **state)
{
    (void)state;
    struct rj_net_agent *a = start(0, "A", "10.0.0.1:8050", NULL);
    struct rj_net_agent *b = start(1, "B", "10.0.0.2:8050", "10.0.0.1:8050");
    run(1100 * RJ_MILLISECOND);
    for (int i = 0; i < 250; i++) {
        char name[32];
        char address[32];
        snprintf(name, sizeof(name), "driver-%d", i);
        snprintf(address, sizeof(address), "10.1.0.%d:1", i + 1);
        tell(a, name, address, 0);
    }
    run(3 * RJ_SECOND);
    assert_true(a->values[0].value == 200 && a->values[1].value == 200);
    expect_answer(a, "B:1", "10.0.0.2:1");
    expect_answer(b, "driver-198:5", "10.1.0.199:5");
    expect_answer(b, "driver-199:5", "driver-199");
}

static void a_thousand_names_are_found_while_others_expire(void **state)
{
    (void)state;
    enum {
        NAMES = 1024
    };
    name_limit = NAMES;
    struct rj_net_agent *a = start(0, "A", "10.0.0.1:8050", NULL);
    char names[NAMES][16];
    char addresses[NAMES][32];
    for (int i = 0; i < NAMES; i++) {
        snprintf(names[i], sizeof(names[i]), "n%d", i * 389 % NAMES);
        snprintf(addresses[i], sizeof(addresses[i]), "10.1.%d.%d:1", i % 7, i / 7 + 1);
        struct rj_announcement announcement;
        struct rj_name_entry entry = {rj_text_of(names[i]), host_port(addresses[i]).address,
                                      i % 2 * 9000};
        rj_announcement_init(&announcement, RJ_ANNOUNCEMENT_MAX);
        assert_true(rj_announcement_add(&announcement, &entry));
        deliver(a, &entry.address, announcement.bytes, announcement.length);
        rj_gossip_work(rj_names_gossip(a->names), now);
    }
    assert_true(a->values[0].value == NAMES && a->values[1].value == NAMES);
    run(2 * RJ_SECOND);
    assert_true(a->values[0].value == NAMES / 2 && a->values[1].value == NAMES / 2);
    for (int i = 0; i < NAMES; i++) {
        char question[32];
        snprintf(question, sizeof(question), "%.15s:1", names[i]);
        expect_answer(a, question, i % 2 == 0 ? addresses[i] : names[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_table_comes_first_and_a_counter_switches_a_name, reset),
        cmocka_unit_test_setup(an_announcement_has_aerons_layout, reset),
        cmocka_unit_test(a_damaged_announcement_is_never_read_past_its_end),
        cmocka_unit_test_setup(names_spread_along_a_chain_and_expire, reset),
        cmocka_unit_test_setup(a_bootstrap_name_is_looked_up_while_it_is_silent, reset),
        cmocka_unit_test_setup(hearsay_does_not_stop_a_bootstrap_name_from_being_looked_up, reset),
        cmocka_unit_test_setup(stale_and_unusable_news_is_passed_over, reset),
        cmocka_unit_test_setup(a_full_cache_keeps_its_names_and_passes_them_on_in_pages, reset),
        cmocka_unit_test_setup(a_thousand_names_are_found_while_others_expire, reset),
    };
    return cmocka_run_group_tests(tests, NULL, reset);
}
