#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include <rte_ethdev.h>

#include "dpdk_driver/eal/eal.h"
#include "dpdk_driver/eal/plugins.h"
#include "dpdk_driver/ethdev/device.h"
#include "dpdk_driver/ethdev/netdev.h"
#include "dpdk_driver/ethdev/pmd_insides.h"
#include "dpdk_driver/ethdev/setup.h"
#include "shm/port_counters.h"
#include "tests/unit/port/fixture.h"

#define VETH_PAIR(a, b)                                                                          \
    "ip link add " a " mtu 9000 type veth peer name " b " mtu 9000; for end in " a " " b "; do " \
    "ip link set $end addrgenmode none; ip link set $end up; done"

struct end {
    struct rj_device *device;
    struct rj_port *port;
    struct rj_counter counters[RJ_PORT_COUNTER_COUNT];
};

static void open_end(struct end *end, const char *text, int32_t mtu)
{
    struct rj_device_config config = {.mtu = mtu};
    snprintf(config.device, sizeof(config.device), "%s", text);
    struct rj_fault fault = {0};
    *end = (struct end){rj_device_open(&config, NULL, &fault)};
    assert_string_equal(fault.text, "");
    end->port = rj_device_port(end->device);
    assert_true(rj_device_start_tending(end->device, end->counters, NULL, &fault));
}

static void open_memif(struct end *end, const char *role, int32_t mtu)
{
    char text[128];
    snprintf(text, sizeof(text), "net_memif0,role=%s,socket=ramjet-test-%d", role, getpid());
    open_end(end, text, mtu);
}

static int64_t count_of(const struct end *end, enum rj_port_counter counter)
{
    return rj_counter_get(&end->counters[counter]);
}

static void await_link(struct end *end, bool is_up)
{
    AWAIT((rj_load_acquire(&end->port->link_epoch) & 1) == is_up, );
}

static void await_in_namespace(const char *condition)
{
    char command[256];
    snprintf(command, sizeof(command), "timeout 30 sh -c 'until %s; do sleep 0.01; done'",
             condition);
    run_in_namespace(command);
}

static void assert_refused(const char *text, int32_t mtu, const char *reason)
{
    struct rj_device_config config = {.mtu = mtu};
    snprintf(config.device, sizeof(config.device), "%s", text);
    struct rj_fault fault;
    assert_null(rj_device_open(&config, NULL, &fault));
    assert_contains(fault.text, reason);
}

/* A broadcast of an experimental Ethernet type. */
static const uint8_t *frame_with(uint8_t mark)
{
    static uint8_t frame[9014] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0, 0, 1, 0x88, 0xb5};
    memset(frame + 14, mark, sizeof(frame) - 14);
    return frame;
}

static void assert_carries(struct end *from, struct end *to, size_t length)
{
    static uint8_t mark;
    const uint8_t *frame = frame_with(++mark);
    await_link(from, true);
    await_link(to, true);
    poll_packet(to->port); /* a memif client offers its buffers when it polls */
    AWAIT(send_packet(from->port, NULL, frame, length), );
    const struct packet *packet = await_packet(to->port);
    assert_int_equal(packet->length, length);
    assert_memory_equal(packet->bytes, frame, length);
}

static void a_memif_client_may_start_first(void **state)
{
    (void)state;
    struct end client;
    struct end server;
    open_memif(&client, "client", 9000);
    assert_true(send_packet(client.port, NULL, frame_with(0), 60));
    open_memif(&server, "server", 9000);
    assert_carries(&client, &server, 9014);
    assert_carries(&server, &client, 60);
    assert_memory_not_equal(client.port->mac, server.port->mac, 6);
    AWAIT(count_of(&client, RJ_PORT_DEVICE_SENT_BYTES) == 9014, );
    AWAIT(count_of(&client, RJ_PORT_DEVICE_UNSENT) == 1, );
    assert_int_equal(mbufs_in_use(client.port), 0);

    rj_device_request_reset(client.device);
    AWAIT(rj_load_acquire(&client.port->link_epoch) == 3, );
    assert_carries(&client, &server, 60);
    rj_device_close(server.device);
    rj_device_close(client.device);
}

static void a_memif_has_its_pages_before_its_link_is_up(void **state)
{
    (void)state;
    struct end client;
    struct end server;
    open_memif(&server, "server", 1500);
    open_memif(&client, "client", 1500);
    await_link(&server, true);
    await_link(&client, true);
    FILE *maps = fopen("/proc/self/smaps", "re");
    assert_non_null(maps);
    int regions = 0;
    long size = -1;
    bool is_region = false;
    for (char line[512]; fgets(line, sizeof(line), maps) != NULL;) {
        is_region = is_region || strstr(line, "memif_region") != NULL;
        if (is_region && strncmp(line, "Size:", 5) == 0) {
            size = strtol(line + 5, NULL, 10);
        } else if (is_region && strncmp(line, "Rss:", 4) == 0) {
            assert_int_equal(strtol(line + 4, NULL, 10), size);
            regions++;
            is_region = false;
        }
    }
    fclose(maps);
    assert_int_equal(regions, 2);
    rj_device_close(client.device);
    rj_device_close(server.device);
}

static void a_closed_memif_listens_no_more(void **state)
{
    (void)state;
    char listeners[128];
    snprintf(listeners, sizeof(listeners),
             "grep -q \"00010000 .*@ramjet-memif-%d-\" /proc/net/unix", getpid());
    struct end server;
    open_memif(&server, "server", 0);
    assert_int_equal(system(listeners), 0);
    rj_device_close(server.device);
    assert_int_not_equal(system(listeners), 0);
}

/* Where the code of a library lies. */
static uintptr_t code_of(const char *library)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    assert_non_null(maps);
    uintptr_t address = 0;
    for (char line[512]; fgets(line, sizeof(line), maps) != NULL;) {
        if (strstr(line, library) != NULL && strstr(line, " r-xp ") != NULL) {
            address = strtoul(line, NULL, 16);
        }
    }
    fclose(maps);
    assert_int_not_equal(address, 0);
    return address;
}

static void the_driver_of_a_port_that_has_yet_to_start_is_not_idle(void **state)
{
    (void)state;
    struct end client;
    open_memif(&client, "client", 1500);
    struct rj_plugins *plugins = rj_plugins_survey();
    assert_false(rj_plugins_is_idle(plugins, code_of("/librte_net_memif.so")));
    assert_false(rj_plugins_is_idle(plugins, code_of("/librte_mempool_ring.so")));
    assert_false(rj_plugins_is_idle(plugins, code_of("/libc.so")));
    assert_true(rj_plugins_is_idle(plugins, code_of("/librte_net_af_packet.so")));
    free(plugins);
    rj_device_close(client.device);
}

static bool must_stop;

static void *poll_hard(void *port)
{
    bool has_joined = rj_eal_join();
    const uint8_t frame[1500] = {0};
    while (!rj_load_acquire(&must_stop)) {
        poll_packet(port);
        send_packet(port, NULL, frame, sizeof(frame));
    }
    if (has_joined) {
        rj_eal_leave();
    }
    return NULL;
}

/* DPDK's driver alone unmaps the rings under the polling thread. */
static void a_memif_outlives_its_peers(void **state)
{
    (void)state;
    static const char *const roles[] = {"server", "client"};
    for (int stayer = 0; stayer < 2; stayer++) {
        struct end own;
        open_memif(&own, roles[stayer], 0);
        pthread_t poller;
        must_stop = false;
        assert_int_equal(pthread_create(&poller, NULL, poll_hard, own.port), 0);
        for (int round = 0; round < 8; round++) {
            struct end peer;
            open_memif(&peer, roles[!stayer], 0);
            assert_int_equal(await_packet(peer.port)->length, 1500);
            rj_device_close(peer.device);
        }
        await_link(&own, false);
        assert_int_equal(rj_load_acquire(&own.port->link_epoch), 16);
        rj_store_release(&must_stop, true);
        pthread_join(poller, NULL);
        rj_device_close(own.device);
    }
}

static void bad_devices_are_explained(void **state)
{
    (void)state;
    assert_refused("ffff:ff:1f.7", 0, "dpdk-devbind.py");
    assert_refused("net_nothing0", 0, "cannot drive the device net_nothing0");
    assert_refused("net_af_packet0", 0, "iface=");
    assert_refused("net_af_packet0,iface=absent0", 0, "no interface \"absent0\"");
    assert_refused("net_memif0,rolle=server", 0, "no argument \"rolle\"");
    struct end first;
    open_memif(&first, "server", 0);
    char text[128];
    snprintf(text, sizeof(text), "net_memif1,role=server,socket=ramjet-test-%d", getpid());
    assert_refused(text, 0, "a socket= of its own");
    assert_refused("net_memif0", 0, "busy");
    rj_device_close(first.device);
}

static void af_packet_follows_its_interface(void **state)
{
    (void)state;
    run_in_namespace(VETH_PAIR("pa", "pb"));
    assert_refused("net_af_packet0,iface=pa", 9100, "ip link set pa mtu 9100");
    struct end a;
    struct end b;
    open_end(&a, "net_af_packet0,iface=pa", 9000);
    open_end(&b, "net_af_packet0,iface=pb,framecnt=64", 9000);
    assert_carries(&a, &b, 9014);
    assert_null(poll_packet(a.port)); /* not its own frame */

    /* The first fragment of a UDP datagram, which the kernel would hold for the rest. */
    const uint8_t fragment[66] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2,  0, 0,    0, 0,  1,
                                  8,    0,    0x45, 0,    0,    52,   0,  1, 0x20, 0, 64, 17,
                                  0x46, 0xb6, 10,   0,    0,    1,    10, 0, 0,    2};
    assert_true(send_packet(a.port, NULL, fragment, sizeof(fragment)));
    assert_memory_equal(await_packet(b.port)->bytes, fragment, sizeof(fragment));

    rj_device_join(b.device, 0, inet_addr("239.129.2.3"));
    rj_device_join(b.device, 0, inet_addr("239.129.2.3"));
    rj_device_leave(b.device, 0, inet_addr("239.129.2.3"));
    await_in_namespace("ip maddress show pb | grep -q 01:00:5e:01:02:03");
    rj_device_leave(b.device, 0, inet_addr("239.129.2.3"));
    await_in_namespace("! ip maddress show pb | grep -q 01:00:5e:01:02:03");

    run_in_namespace("ip link set pb down");
    await_link(&a, false);
    await_link(&b, false);
    run_in_namespace("ip link set pb up");
    assert_carries(&b, &a, 60);
    uint32_t epoch = rj_load_acquire(&a.port->link_epoch);
    rj_device_request_reset(a.device);
    AWAIT(rj_load_acquire(&a.port->link_epoch) == epoch + 2, );
    assert_int_equal(count_of(&a, RJ_PORT_DEVICE_RESETS), 1);
    assert_carries(&a, &b, 60);

    for (int count = 0; count < 100; count++) {
        AWAIT(send_packet(a.port, NULL, frame_with(0), 60), );
    }
    AWAIT(count_of(&b, RJ_PORT_DEVICE_MISSED) == 100 - 64, );
    rj_device_close(a.device);
    rj_device_close(b.device);
}

static void a_missing_clock_draws_a_warning(void **state)
{
    (void)state;
    struct rj_journal *journal = rj_journal_create(NULL);
    struct rj_device_config config = {.wants_timestamps = true};
    snprintf(config.device, sizeof(config.device), "net_memif0,role=server,socket=ramjet-test-%d",
             getpid());
    struct rj_fault fault;
    struct rj_device *device = rj_device_open(&config, journal, &fault);
    assert_non_null(device);
    struct rj_journal_line line;
    assert_true(rj_journal_read(journal, &line));
    assert_contains(line.text, "Remove ramjet.port.0.timestamps");
    rj_device_close(device);
    rj_journal_destroy(journal);
}

/* Frames may be lost while a device changes, so this sends until one arrives. */
static void await_carrying(struct end *from, struct end *to)
{
    while (poll_packet(to->port) != NULL) {
    }
    AWAIT(poll_packet(to->port) != NULL, send_packet(from->port, NULL, frame_with(0), 60));
}

static void a_removed_interface_is_used_again_with_its_groups(void **state)
{
    (void)state;
    run_in_namespace(VETH_PAIR("ra", "rb"));
    struct end a;
    struct end b;
    open_end(&a, "net_af_packet0,iface=ra", 0);
    open_end(&b, "net_af_packet0,iface=rb", 0);
    rj_device_join(a.device, 0, inet_addr("239.1.2.3"));
    assert_carries(&a, &b, 60);
    run_in_namespace("ip link delete ra");
    await_link(&a, false);
    run_in_namespace(VETH_PAIR("ra", "rb"));
    await_carrying(&a, &b);
    await_carrying(&b, &a);
    await_in_namespace("ip maddress show ra | grep -q 01:00:5e:01:02:03");
    rj_device_close(a.device);
    rj_device_close(b.device);
}

static void a_vlan_that_the_kernel_lacks_is_let_in(void **state)
{
    (void)state;
    run_in_namespace(VETH_PAIR("va", "vb"));
    struct rj_device_config config = {"net_af_packet0,iface=va", .addresses = {1, {{.vlan = 42}}}};
    struct rj_device *device = rj_device_open(&config, NULL, &(struct rj_fault){0});
    assert_non_null(device);
    run_in_namespace("ip -details link show va | grep -q 'promiscuity 1'");
    rj_device_close(device);
    run_in_namespace("ip -details link show va | grep -q 'promiscuity 0'");
}

static void af_xdp_reads_the_first_of_too_many_queues_and_warns(void **state)
{
    (void)state;
    run_in_namespace("ip link add qa numrxqueues 16 numtxqueues 16 type veth peer name qb");
    struct rj_setup setup = {.plan.receive_queues = 1, .journal = rj_journal_create(NULL)};
    struct rj_ethdev ethdev = {.id = RJ_NO_ETHDEV};
    struct rj_fault fault;
    assert_true(rj_device_string_parse(&ethdev.string, "net_af_xdp0,iface=qa", &fault));
    assert_true(rj_setup_interface(&setup, &ethdev, &fault));
    assert_string_equal(rj_device_string_get(&ethdev.string, "queue_count"), "1");
    struct rj_journal_line line;
    assert_true(rj_journal_read(setup.journal, &line));
    assert_contains(line.text, "reads 1 of the 16 queues");
    assert_contains(line.text, "ethtool --set-channels qa combined 1");
    rj_netdev_close(&ethdev.netdev);
    rj_journal_destroy(setup.journal);
    assert_refused("net_af_xdp0,iface=qa,queue_count=16", 0, "give 1 to 8");
}

/* Of the real PMDs that run here, only a bond claims one. */
static void a_link_interrupt_can_be_hidden(void **state)
{
    (void)state;
    assert_int_equal(rte_eal_hotplug_add("vdev", "net_bonding9", "mode=1"), 0);
    uint16_t id;
    struct rte_eth_dev_info info;
    assert_int_equal(rte_eth_dev_get_port_by_name("net_bonding9", &id), 0);
    struct rte_eth_conf conf = {.intr_conf.lsc = 1};
    assert_true(rte_eth_dev_info_get(id, &info) == 0 && (*info.dev_flags & RTE_ETH_DEV_INTR_LSC));
    rj_insides_hide_link_interrupt(id);
    assert_int_equal(rte_eth_dev_configure(id, 1, 1, &conf), -EINVAL);
    assert_true(rte_eth_dev_info_get(id, &info) == 0 && !(*info.dev_flags & RTE_ETH_DEV_INTR_LSC));
    rte_eth_dev_close(id);
    rte_dev_remove(info.device);
}

static void a_bond_outlives_the_resets_and_removal_of_its_members(void **state)
{
    (void)state;
    run_in_namespace(VETH_PAIR("ba", "bb") ";" VETH_PAIR("bc", "bd"));
    struct end bond;
    struct end peer;
    open_end(&bond,
             "net_bonding0,mode=1,member=net_af_packet0;iface=ba,member=net_af_packet1;iface=bc",
             0);
    open_end(&peer, "net_af_packet0,iface=bb", 0);
    assert_carries(&bond, &peer, 1514);
    assert_carries(&peer, &bond, 60);
    rj_device_request_reset(bond.device);
    AWAIT(count_of(&bond, RJ_PORT_DEVICE_RESETS) == 2, );
    struct end other;
    open_end(&other, "net_af_packet0,iface=bd", 0);
    run_in_namespace("ip link delete ba");
    await_carrying(&bond, &other);
    await_carrying(&other, &bond);
    run_in_namespace("ip link delete bc");
    await_link(&bond, false);
    run_in_namespace(VETH_PAIR("ba", "bb"));
    await_carrying(&bond, &peer);
    await_carrying(&peer, &bond);
    rj_device_close(other.device);
    rj_device_close(peer.device);
    rj_device_close(bond.device);
}

/* What a NIC that is shared with the kernel relies on. */
static void arp_is_copied_from_the_kernel(void **state)
{
    (void)state;
    run_in_namespace(VETH_PAIR("ka", "kb"));
    struct rj_netdev netdev;
    struct rj_fault fault;
    assert_true(rj_netdev_open(&netdev, "kb", &fault) && rj_netdev_copy_control(&netdev, &fault));
    struct end peer;
    open_end(&peer, "net_af_packet0,iface=ka", 0);
    await_link(&peer, true);
    const uint8_t tagged_arp[64] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0,
                                    0,    1,    0x81, 0,    0,    42,   8, 6, 9};
    assert_true(send_packet(peer.port, NULL, frame_with(0), 60));
    assert_true(send_packet(peer.port, NULL, tagged_arp, sizeof(tagged_arp)));
    uint8_t copy[2048];
    size_t length;
    AWAIT((length = rj_netdev_read_control(&netdev, copy, sizeof(copy))) > 0, );
    assert_int_equal(length, sizeof(tagged_arp));
    assert_memory_equal(copy, tagged_arp, length);
    rj_device_close(peer.device);
    rj_netdev_close(&netdev);
}

static void af_xdp_carries_frames(void **state)
{
    (void)state;
    run_in_namespace(VETH_PAIR("xa", "xb") "; ip link set xa mtu 1500; ip link set xb mtu 1500");
    struct rj_fault fault;
    struct end own = {
        rj_device_open(&(struct rj_device_config){"net_af_xdp0,iface=xa"}, NULL, &fault)};
    if (own.device == NULL) { /* it takes real root, and a kernel with XDP sockets */
        print_message("%s\n", fault.text);
        skip();
        return;
    }
    own.port = rj_device_port(own.device);
    struct end peer;
    open_end(&peer, "net_af_packet0,iface=xb", 0);
    for (int count = 0; count < 10000; count++) { /* through every mbuf of the pool */
        assert_carries(&own, &peer, 1514);
        assert_carries(&peer, &own, 1514);
    }
    rj_device_close(peer.device);
    rj_device_close(own.device);
}

int run_device_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_memif_client_may_start_first),
        cmocka_unit_test(a_memif_has_its_pages_before_its_link_is_up),
        cmocka_unit_test(the_driver_of_a_port_that_has_yet_to_start_is_not_idle),
        cmocka_unit_test(a_memif_outlives_its_peers),
        cmocka_unit_test(bad_devices_are_explained),
        cmocka_unit_test(af_packet_follows_its_interface),
        cmocka_unit_test(a_missing_clock_draws_a_warning),
        cmocka_unit_test(a_closed_memif_listens_no_more),
        cmocka_unit_test(a_removed_interface_is_used_again_with_its_groups),
        cmocka_unit_test(a_vlan_that_the_kernel_lacks_is_let_in),
        cmocka_unit_test(af_xdp_reads_the_first_of_too_many_queues_and_warns),
        cmocka_unit_test(a_link_interrupt_can_be_hidden),
        cmocka_unit_test(a_bond_outlives_the_resets_and_removal_of_its_members),
        cmocka_unit_test(arp_is_copied_from_the_kernel),
        cmocka_unit_test(af_xdp_carries_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
