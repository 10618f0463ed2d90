/* The driver's set-up and tending of a device, against each contract. */
#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdio.h>
#include <unistd.h>

#include "dpdk_driver/ethdev/arguments.h"
#include "dpdk_driver/ethdev/device.h"
#include "shm/port_counters.h"
#include "tests/unit/pmd/fake_nic.h"
#include "tests/unit/port/fixture.h"

#define MANY_GROUPS 300
#define VLAN 42

struct end {
    struct fake_nic *nic;
    struct rj_device *device;
    struct rj_port *port;
    struct rj_counter counters[RJ_PORT_COUNTER_COUNT];
};

static struct end ends[2];
static struct end *const own = &ends[0];
static struct rj_journal *journal;
static char log_text[16384];

static bool has_logged(const char *words)
{
    for (struct rj_journal_line line; rj_journal_read(journal, &line);) {
        size_t used = strlen(log_text);
        snprintf(log_text + used, sizeof(log_text) - used, "%s\n", line.text);
    }
    return strstr(log_text, words) != NULL;
}

/* `config.device` holds only the arguments. */
static void open_nic(struct end *end, struct fake_nic *nic, struct rj_device_config config)
{
    const struct rj_device_config given = config;
    snprintf(config.device, sizeof(config.device), "%s%s", nic->name, given.device);
    config.mtu = config.mtu != 0 ? config.mtu : (int32_t)rj_min(nic->contract->link_mtu, 1500);
    config.addresses.count = (int32_t)rj_max(config.addresses.count, 1);
    config.addresses.entries[0].address = inet_addr("10.0.0.1");
    struct rj_fault fault = {0};
    *end = (struct end){nic, rj_device_open(&config, journal, &fault)};
    assert_string_equal(fault.text, "");
    end->port = rj_device_port(end->device);
    assert_true(rj_device_start_tending(end->device, end->counters, NULL, &fault));
}

static struct fake_nic *open_own(const struct contract *contract, struct rj_device_config config)
{
    if (contract->rules & SHARED_WITH_KERNEL) {
        run_in_namespace("ip link show " FAKE_INTERFACE
                         " >/dev/null 2>&1 || { ip link add " FAKE_INTERFACE
                         " up type veth peer name wire; ip link set wire up; }");
    }
    open_nic(own, fake_plug(contract, NULL), config);
    return own->nic;
}

static int close_all(void **state)
{
    (void)state;
    for (struct end *end = ends; end < ends + RJ_COUNT_OF(ends); end++) {
        if (end->nic != NULL) {
            (void)LOCKED(end->nic->holds_reset = false);
        }
        rj_device_close(end->device);
        *end = (struct end){0};
    }
    fake_unplug_all();
    has_logged("");
    log_text[0] = '\0';
    return 0;
}

static bool is_up(const struct end *end)
{
    return (rj_load_acquire(&end->port->link_epoch) & 1) != 0;
}

/* Each is lower than the one before, so that a sorted list that is cut loses the oldest. */
static uint32_t group_at(int index)
{
    return htonl(0xef010000U + (uint32_t)(MANY_GROUPS + 1 - index));
}

static bool receives(const struct end *end, int first, int count)
{
    bool has_all = true;
    for (int index = first; has_all && index < first + count; index++) {
        has_all = LOCKED(fake_receives_group(end->nic, group_at(index)));
    }
    return has_all;
}

static void assert_every_flow_arrives(const struct end *end)
{
    fake_deliver(end->nic, 24);
    int count = 0;
    for (int poll = 0; poll < 100; poll++) {
        count += poll_packet(end->port) != NULL;
    }
    assert_int_equal(count, 24);
}

/* Statistics are read in every tenth of a second, so this lets the thread make whole rounds. */
static void await_rounds(const struct end *end, int count)
{
    int64_t before = LOCKED(end->nic->statistics_reads);
    AWAIT(LOCKED(end->nic->statistics_reads) >= before + count, );
}

/* For every contract. */

static void starts_and_reads_every_queue(void **state)
{
    struct fake_nic *nic = open_own(*state, (struct rj_device_config){0});
    assert_true(is_up(own));
    assert_true(own->port->offloads_udp_checksum);
    if (nic->contract->rules & ONE_TX_QUEUE) {
        assert_int_equal(own->port->transmit_queues, 1);
    } else {
        assert_true(own->port->transmit_queues >= 2); /* or the sender would have to share */
    }
    assert_every_flow_arrives(own);
    assert_int_equal(has_logged("does not know"), strcmp(nic->contract->label, "unknown") == 0);
}

static void takes_any_ring_and_its_links_mtu(void **state)
{
    const struct contract *contract = *state;
    static const int32_t rings[] = {1, 1000, 32768};
    for (size_t index = 0; index < RJ_COUNT_OF(rings); index++) {
        struct fake_nic *nic =
            open_own(contract, (struct rj_device_config){.mtu = contract->link_mtu,
                                                         .receive_ring = rings[index],
                                                         .transmit_ring = rings[index],
                                                         .mbufs = 255,
                                                         .disables_checksum_offload = index == 0});
        assert_int_equal(LOCKED(nic->state.mtu), contract->link_mtu);
        assert_int_equal(LOCKED(nic->state.receive_ring), own->port->receive_ring);
        close_all(NULL);
    }
}

static void join_first_and_watch_it(void)
{
    rj_device_join(own->device, 0, group_at(0));
    AWAIT(receives(own, 0, 1), );
    (void)LOCKED(own->nic->watched_group = group_at(0));
}

static void joins_interrupt_no_group(void **state)
{
    struct fake_nic *nic = open_own(*state, (struct rj_device_config){.mbufs = 255});
    join_first_and_watch_it();
    for (int index = 1; index < MANY_GROUPS; index++) {
        rj_device_join(own->device, 0, group_at(index));
        if (index % 10 == 0) {
            AWAIT(receives(own, index, 1), );
        }
    }
    AWAIT(receives(own, 0, MANY_GROUPS), );
    (void)LOCKED(nic->watched_group = group_at(MANY_GROUPS - 1)); /* which no filter has room for */
    for (int index = 0; index < MANY_GROUPS - 1; index++) {
        rj_device_leave(own->device, 0, group_at(index));
    }
    const struct contract *contract = nic->contract;
    bool has_filter = contract->mac_slots > 0 || contract->list_size >= 16 ||
                      (contract->rules & SHARED_WITH_KERNEL);
    AWAIT(!has_filter || !receives(own, MANY_GROUPS - 2, 1), );
    assert_int_equal(LOCKED(nic->interruptions), 0);
    assert_false(has_logged("not received"));
}

static void a_reset_keeps_the_address_the_vlan_and_the_groups(void **state)
{
    const struct contract *contract = *state;
    struct fake_nic *nic = open_own(
        contract, (struct rj_device_config){.mbufs = 255, .addresses = {1, {{.vlan = VLAN}}}});
    rj_device_join(own->device, 0, group_at(0));
    AWAIT(receives(own, 0, 1), );
    fake_raise(nic, RTE_ETH_EVENT_INTR_RESET);
    AWAIT(has_logged("was reset") && is_up(own) && receives(own, 0, 1), );
    assert_int_equal(LOCKED(nic->resets), (contract->rules & HAS_RESET) != 0);
    assert_int_equal(LOCKED(nic->state.vlan), contract->rules & FILTERS_VLANS ? VLAN : 0);
    assert_int_equal(LOCKED(memcmp(&nic->state.mac, own->port->mac, 6)), 0);
    assert_every_flow_arrives(own);
}

static void a_vlan_is_added_and_removed_while_the_device_runs(void **state)
{
    const struct contract *contract = *state;
    static const struct rj_device_addresses both = {2, {{0x0100000a}, {0x0100020a, VLAN}}};
    static const struct rj_device_addresses untagged = {1, {{0x0100000a}}};
    struct fake_nic *nic = open_own(contract, (struct rj_device_config){.mbufs = 255});
    bool has_rules = LOCKED(nic->state.rules[0]) != 0;
    struct rj_fault fault;
    (void)LOCKED(nic->refuses_rules = true);
    assert_int_equal(rj_device_add_addresses(own->device, &both, &fault), !has_rules);
    (void)LOCKED(nic->refuses_rules = false);
    assert_true(rj_device_add_addresses(own->device, &both, &fault));
    for (int round = 0; round < 2; round++) {
        assert_int_equal(LOCKED(nic->state.vlan), contract->rules & FILTERS_VLANS ? VLAN : 0);
        assert_int_equal(LOCKED(nic->state.rules[1]), has_rules ? both.entries[1].address : 0);
        if (round == 0) {
            fake_raise(nic, RTE_ETH_EVENT_INTR_RESET);
            AWAIT(has_logged("was reset") && is_up(own), );
        }
    }
    rj_device_keep_addresses(own->device, &untagged);
    assert_true(LOCKED(nic->state.vlan) == 0 && LOCKED(nic->state.rules[1]) == 0);
    assert_every_flow_arrives(own);
}

/* For contracts with some rule. */

static void an_untrusted_function_keeps_its_groups_and_says_what_it_may_lose(void **state)
{
    struct fake_nic *nic = open_own(*state, (struct rj_device_config){.mbufs = 255});
    (void)LOCKED(nic->is_untrusted = true);
    join_first_and_watch_it();
    for (int index = 1; index < 10; index++) {
        rj_device_join(own->device, 0, group_at(index));
    }
    AWAIT(receives(own, 0, 10), );
    assert_false(has_logged("trust"));
    for (int index = 10; index < 40; index++) {
        rj_device_join(own->device, 0, group_at(index));
    }
    AWAIT(has_logged("vf N trust on"), );
    assert_true(receives(own, 0, 10));
    assert_int_equal(LOCKED(nic->interruptions), 0);
}

static void a_costly_link_is_not_polled(void **state)
{
    struct fake_nic *nic = open_own(*state, (struct rj_device_config){.mbufs = 255});
    await_rounds(own, 2);
    assert_in_range(LOCKED(nic->link_questions), 0, 1);
    if (nic->contract->rules & HAS_LINK_INTERRUPT) {
        (void)LOCKED(nic->is_link_down = true);
        fake_raise(nic, RTE_ETH_EVENT_INTR_LSC);
        AWAIT(!is_up(own), );
    }
}

static void timestamps_are_on_only_with_their_clock(void **state)
{
    struct fake_nic *nic =
        open_own(*state, (struct rj_device_config){.mbufs = 255, .wants_timestamps = true});
    bool has_clock = nic->contract->clock == TIMESTAMPS_WITH_CLOCK;
    assert_int_equal(own->port->has_timestamps, has_clock);
    assert_int_equal(LOCKED((nic->state.conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP) != 0),
                     has_clock);
    assert_int_equal(has_logged("offers no clock"), !has_clock);
    assert_int_equal(has_logged("resource0"),
                     !has_clock && (nic->contract->rules & SHARED_WITH_KERNEL));
    assert_every_flow_arrives(own);
}

/* For one contract each. */

static void assert_arguments(const char *label, struct rj_device_config config,
                             const char *expected)
{
    config.mbufs = 255;
    assert_string_equal(open_own(contract_of(label), config)->arguments, expected);
    assert_true(has_logged(expected[0] != '\0' ? expected : "no arguments"));
    close_all(NULL);
}

static void latency_arguments_are_the_default_and_the_users_win(void **state)
{
    (void)state;
    assert_arguments("ice", (struct rj_device_config){0}, "rx_low_latency=1");
    assert_arguments("ice", (struct rj_device_config){",rx_low_latency=0"}, "rx_low_latency=0");
    assert_arguments("ice", (struct rj_device_config){.disables_latency_arguments = true}, "");
    assert_arguments("sfc", (struct rj_device_config){0}, "perf_profile=low-latency");
    assert_arguments("mlx5", (struct rj_device_config){",sq_db_nc=1,txq_inline_max=128"},
                     "txqs_min_inline=0,rxq_cqe_comp_en=0,sq_db_nc=1,txq_inline_max=128");
    assert_arguments("mlx5",
                     (struct rj_device_config){",sq_db_nc=2", .disables_latency_arguments = true},
                     "sq_db_nc=2");
}

static void eal_is_told_of_each_nic_once_with_its_arguments(void **state)
{
    (void)state;
    fake_plug(contract_of("ice"), NULL);
    fake_plug(contract_of("iavf"), NULL);
    fake_plug(contract_of("mana"), NULL);
    static const struct rj_device_config configs[] = {
        {"net_bonding0,mode=1,member=fffe:00:00.0,member=fffe:00:01.0"},
        {"000D3A4F-b1c2-000d-3a4f-b1c2000d3a4f,vf=fffe:00:02.0;mac=02:00:00:00:00:01,latency=10"},
        {"fffe:00:02.0,mac=02:00:00:00:00:02"},
    };
    static const char *const expected[][2] = {
        {"fffe:00:00.0", "rx_low_latency=1"},
        {"fffe:00:01.0", ""},
        {"fffe:00:02.0", "mac=02:00:00:00:00:01,mac=02:00:00:00:00:02"},
        {"000d3a4f-b1c2-000d-3a4f-b1c2000d3a4f", "latency=10"},
    };
    static struct rj_eal_devices devices;
    for (size_t index = 0; index < RJ_COUNT_OF(configs); index++) {
        rj_device_declare(&configs[index], &devices);
    }
    assert_int_equal(devices.nic_count, RJ_COUNT_OF(expected));
    for (size_t index = 0; index < RJ_COUNT_OF(expected); index++) {
        assert_string_equal(devices.nics[index].name, expected[index][0]);
        assert_string_equal(devices.nics[index].arguments, expected[index][1]);
    }
}

static void the_ring_holds_two_windows_unless_the_user_chose(void **state)
{
    (void)state;
    static const struct {
        struct rj_device_config config;
        uint16_t ring;
    } cases[] = {
        {{.window_packets = (128 << 10) / 1408}, 2048},
        {{.window_packets = (2 << 20) / 1408}, 4096},
        {{.window_packets = (2 << 20) / 1408, .receive_ring = 512}, 512},
        {{.window_packets = (2 << 20) / 1408, .mbufs = 4095}, 2048},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(cases); index++) {
        open_own(contract_of("ice 25.11"), cases[index].config);
        assert_int_equal(own->port->receive_ring, cases[index].ring);
        close_all(NULL);
    }
}

static void a_slow_reset_stops_no_other_port(void **state)
{
    (void)state;
    struct end *other = &ends[1];
    open_nic(other, fake_plug(contract_of("i40e"), NULL), (struct rj_device_config){.mbufs = 255});
    struct fake_nic *slow = open_own(contract_of("iavf"), (struct rj_device_config){.mbufs = 255});
    (void)LOCKED(slow->holds_reset = true);
    fake_raise(slow, RTE_ETH_EVENT_INTR_RESET);
    AWAIT(LOCKED(slow->resets) == 1, );
    rj_device_join(own->device, 0, group_at(1)); /* which does not wait either */
    rj_device_join(other->device, 0, group_at(0));
    AWAIT(receives(other, 0, 1), );
    (void)LOCKED(other->nic->is_link_down = true);
    AWAIT(!is_up(other), );
    assert_int_equal(rj_counter_get(&own->counters[RJ_PORT_LINK_UP]), 0);
    (void)LOCKED(slow->holds_reset = false);
    AWAIT(is_up(own) && receives(own, 1, 1), );
}

static void only_igbvf_is_reset_when_its_link_returns(void **state)
{
    (void)state;
    static const char *const labels[] = {"igbvf", "ixgbevf"};
    for (int index = 0; index < 2; index++) {
        struct end *end = &ends[index];
        open_nic(end, fake_plug(contract_of(labels[index]), NULL),
                 (struct rj_device_config){.mbufs = 255, .number = index});
        (void)LOCKED(end->nic->is_link_down = true);
        AWAIT(!is_up(end), );
        (void)LOCKED(end->nic->is_link_down = false);
        AWAIT(is_up(end), );
        assert_every_flow_arrives(end);
        await_rounds(end, 2);
        assert_true(is_up(end));
        assert_int_equal(rj_counter_get(&end->counters[RJ_PORT_DEVICE_RESETS]), index == 0);
    }
}

static void a_failed_reset_leads_to_a_new_probe(void **state)
{
    (void)state;
    struct fake_nic *nic =
        open_own(contract_of("ixgbevf"), (struct rj_device_config){.mbufs = 255});
    (void)LOCKED(nic->fails_reset = true);
    fake_raise(nic, RTE_ETH_EVENT_INTR_RESET);
    AWAIT(has_logged("did not come back") && has_logged("is back") && is_up(own), );
    assert_every_flow_arrives(own);
}

/* mlx5 reports its own removal, and VFIO asks for the other. */
static void removed_devices_are_given_back_and_used_again(void **state)
{
    (void)state;
    open_nic(&ends[1], fake_plug(contract_of("ice"), NULL),
             (struct rj_device_config){.mbufs = 255});
    open_own(contract_of("mlx5"), (struct rj_device_config){.mbufs = 255});
    for (struct end *end = ends; end < ends + 2; end++) {
        rj_device_join(end->device, 0, group_at(0));
        (void)LOCKED(end->nic->is_present = false);
    }
    fake_raise(own->nic, RTE_ETH_EVENT_INTR_RMV);
    fake_ask_back(ends[1].nic);
    for (struct end *end = ends; end < ends + 2; end++) {
        AWAIT(!LOCKED(end->nic->is_probed) && !is_up(end), );
        (void)LOCKED(end->nic->is_present = true);
    }
    for (struct end *end = ends; end < ends + 2; end++) {
        AWAIT(is_up(end) && receives(end, 0, 1), );
        assert_every_flow_arrives(end);
    }
    assert_string_equal(ends[1].nic->arguments, "rx_low_latency=1");
}

static void bnxt_is_left_alone_while_it_recovers(void **state)
{
    (void)state;
    struct end *other = &ends[1];
    open_nic(other, fake_plug(contract_of("i40e"), NULL), (struct rj_device_config){.mbufs = 255});
    struct fake_nic *nic = open_own(contract_of("bnxt"), (struct rj_device_config){.mbufs = 255});
    fake_raise(nic, RTE_ETH_EVENT_ERR_RECOVERING);
    AWAIT(!is_up(own), );
    (void)LOCKED(nic->is_recovering = true);
    rj_device_join(own->device, 0, group_at(0));
    await_rounds(other, 3);
    (void)LOCKED(nic->is_recovering = false);
    assert_int_equal(LOCKED(nic->calls_in_recovery), 0);
    fake_raise(nic, RTE_ETH_EVENT_RECOVERY_SUCCESS);
    AWAIT(is_up(own) && receives(own, 0, 1), );
}

static void enas_watchdog_runs(void **state)
{
    (void)state;
    struct fake_nic *nic = open_own(contract_of("ena"), (struct rj_device_config){.mbufs = 255});
    AWAIT(LOCKED(nic->watchdog_runs) > 0, );
}

static void manas_ports_share_an_address(void **state)
{
    (void)state;
    struct fake_nic *first = fake_plug(contract_of("mana"), NULL);
    struct fake_nic *second = fake_plug(contract_of("mana"), first);
    open_nic(&ends[0], second, (struct rj_device_config){",mac=02:00:00:00:00:01", .mbufs = 255});
    open_nic(&ends[1], first, (struct rj_device_config){",mac=02:00:00:00:00:00", .mbufs = 255});
    assert_every_flow_arrives(&ends[0]);
    rj_device_close(ends[0].device);
    ends[0].device = NULL;
    assert_true(LOCKED(first->is_probed));
    assert_every_flow_arrives(&ends[1]);
}

static bool receives_arp(void)
{
    const struct packet *packet = poll_packet(own->port);
    return packet != NULL && packet->bytes[15] == VLAN && packet->bytes[17] == 6;
}

static void mlx5_gets_the_arp_of_its_vlan_from_the_kernel(void **state)
{
    (void)state;
    open_own(contract_of("mlx5"),
             (struct rj_device_config){.mbufs = 255, .addresses = {1, {{.vlan = VLAN}}}});
    run_in_namespace("ip -details link show " FAKE_INTERFACE " | grep -q 'promiscuity 1'");
    const uint8_t arp[64] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2,    0, 0,
                             0,    0,    9,    0x81, 0,    0,    VLAN, 8, 6};
    struct sockaddr_ll wire = {.sll_family = AF_PACKET, .sll_ifindex = (int)if_nametoindex("wire")};
    int sender = socket(AF_PACKET, SOCK_RAW, 0);
    AWAIT(receives_arp(),
          sendto(sender, arp, sizeof(arp), 0, (struct sockaddr *)&wire, sizeof(wire)));
    close(sender);
}

static void a_refused_join_is_reported_and_tried_again(void **state)
{
    (void)state;
    struct fake_nic *nic = open_own(contract_of("mlx5"), (struct rj_device_config){.mbufs = 255});
    (void)LOCKED(nic->refuses_rules = true);
    rj_device_join(own->device, 0, group_at(0));
    AWAIT(has_logged("refused a flow rule for 239.1.1.45"), );
    (void)LOCKED(nic->refuses_rules = false);
    AWAIT(receives(own, 0, 1), );
}

static struct CMUnitTest tests[256];
static size_t test_count;

static void add_test(const char *name, CMUnitTestFunction test, const struct contract *contract)
{
    static char names[RJ_COUNT_OF(tests)][128];
    snprintf(names[test_count], sizeof(names[0]), "%s%s%s", contract != NULL ? contract->label : "",
             contract != NULL ? ": " : "", name);
    tests[test_count] =
        (struct CMUnitTest){names[test_count], test, NULL, close_all, (void *)contract};
    test_count++;
}

#define ADD(test, contract) add_test(#test, test, contract)

static void add_tests_of(const struct contract *contract)
{
    ADD(starts_and_reads_every_queue, contract);
    ADD(takes_any_ring_and_its_links_mtu, contract);
    ADD(joins_interrupt_no_group, contract);
    ADD(a_reset_keeps_the_address_the_vlan_and_the_groups, contract);
    ADD(a_vlan_is_added_and_removed_while_the_device_runs, contract);
    if (contract->rules & UNTRUSTED_MODES_IGNORED) {
        ADD(an_untrusted_function_keeps_its_groups_and_says_what_it_may_lose, contract);
    }
    if (contract->rules & COSTLY_LINK) {
        ADD(a_costly_link_is_not_polled, contract);
    }
    if (contract->clock != NO_TIMESTAMPS) {
        ADD(timestamps_are_on_only_with_their_clock, contract);
    }
}

int main(void)
{
    enter_namespace();
    static struct rj_wakeup unheard;
    rj_wakeup_init(&unheard);
    journal = rj_journal_create(NULL);
    rj_journal_share(journal, &unheard);
    static struct rj_eal_config eal;
    struct rj_fault fault;
    if (!rj_eal_start(&eal, &fault)) {
        fprintf(stderr, "%s\n", fault.text);
        return EXIT_FAILURE;
    }
    for (const struct contract *contract = contracts; contract->label != NULL; contract++) {
        add_tests_of(contract);
    }
    ADD(latency_arguments_are_the_default_and_the_users_win, NULL);
    ADD(eal_is_told_of_each_nic_once_with_its_arguments, NULL);
    ADD(the_ring_holds_two_windows_unless_the_user_chose, NULL);
    ADD(a_slow_reset_stops_no_other_port, NULL);
    ADD(only_igbvf_is_reset_when_its_link_returns, NULL);
    ADD(a_failed_reset_leads_to_a_new_probe, NULL);
    ADD(removed_devices_are_given_back_and_used_again, NULL);
    ADD(bnxt_is_left_alone_while_it_recovers, NULL);
    ADD(enas_watchdog_runs, NULL);
    ADD(manas_ports_share_an_address, NULL);
    ADD(mlx5_gets_the_arp_of_its_vlan_from_the_kernel, NULL);
    ADD(a_refused_join_is_reported_and_tried_again, NULL);
    return _cmocka_run_group_tests("pmds", tests, test_count, NULL, NULL) != 0;
}
