#include <errno.h>

#include "dpdk_driver/net/binder.h"
#include "tests/unit/net/rig.h"

#define KERNEL RJ_PATH_KERNEL

static struct rj_binder_config config;
static struct rj_interfaces interfaces;
static struct rj_binder *binder;
static struct rj_fault fault;

/* NULL is an address that is not set. */
static struct rj_address address(const char *host, uint16_t port)
{
    struct rj_address parsed = {0};
    assert_true(host == NULL || rj_address_parse_host(&parsed, host, port));
    return parsed;
}

static void rebuild(void)
{
    rj_binder_destroy(binder);
    binder = rj_binder_create(&config);
    struct rj_kernel_subnet subnets[] = {
        {address("192.168.1.5", 0), 24},
        {address("10.0.0.200", 0), 24},
        {address("172.16.5.1", 0), 24},
    };
    rj_binder_set_kernel_subnets(binder, subnets, RJ_COUNT_OF(subnets));
}

static int set_up(void **state)
{
    (void)state;
    config = (struct rj_binder_config){.allows_kernel_path = true, .socket_limit = 8, .seed = 1};
    config.interfaces = &interfaces;
    config.receive_packets[0] = 1024;
    config.receive_packets[2] = 512;
    interfaces.count = 2;
    interfaces.entries[0] = (struct rj_interface){
        .address_count = 1, .addresses = {{htonl(OURS), 24}}, .gateway = htonl(PEER)};
    struct rj_interface *interface = &interfaces.entries[1];
    *interface = (struct rj_interface){
        .path = 2, .address_count = 1, .addresses = {{htonl(OURS_ON_PORT_1), 25}}};
    interface->routes[0] = (struct rj_route){htonl(IP(172, 16, 0, 0)), 16, htonl(IP(10, 0, 1, 2))};
    interface->routes[1] = (struct rj_route){htonl(IP(239, 2, 0, 0)), 16, 0};
    interface->route_count = 2;
    rebuild();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    rj_binder_destroy(binder);
    binder = NULL;
    return 0;
}

static int32_t route(const char *local_host, const char *peer_host)
{
    struct rj_address local = address(local_host, 0);
    struct rj_address peer = address(peer_host, 4000);
    return rj_binder_route(binder, &local, &peer, &fault);
}

static struct rj_socket_request request(int32_t path, const char *host, uint16_t port)
{
    return (struct rj_socket_request){.path = path, .local = address(host, port)};
}

static struct rj_socket open_socket(struct rj_socket_request wanted)
{
    struct rj_socket socket;
    assert_true(rj_binder_open(binder, &wanted, &socket, &fault));
    return socket;
}

static void check_refused(struct rj_socket_request wanted, const char *fragment)
{
    struct rj_socket socket;
    assert_false(rj_binder_open(binder, &wanted, &socket, &fault));
    assert_int_equal(fault.code, RJ_FAULT_GENERIC);
    assert_contains(fault.text, fragment);
}

static void a_local_address_decides(void **state)
{
    (void)state;
    assert_int_equal(route("10.0.0.1", "192.168.1.9"), 0);
    assert_int_equal(route("10.0.1.1", NULL), 2);
    assert_int_equal(route("127.0.0.1", NULL), KERNEL);
    assert_int_equal(route("::1", NULL), KERNEL);
    assert_int_equal(route("192.168.1.5", "10.0.0.7"), KERNEL);
    assert_int_equal(route("10.0.0.200", NULL), KERNEL);
}

static const char *warning_for(const char *local_host, const char *peer_host)
{
    assert_int_equal(route(local_host, peer_host), KERNEL);
    struct rj_socket socket = open_socket(request(KERNEL, local_host, 0));
    struct rj_address peer = address(peer_host, 4000);
    fault = (struct rj_fault){0};
    rj_binder_kernel_bound(binder, &socket, &peer, &fault);
    return fault.text;
}

static void the_kernel_may_reach_a_ports_subnet_through_a_router(void **state)
{
    (void)state;
    assert_contains(warning_for("192.168.1.5", "10.0.1.7"), "port2 only through a router");
    assert_string_equal(warning_for("192.168.1.5", "10.0.0.7"), "");
    assert_string_equal(warning_for("192.168.1.5", "198.51.100.1"), "");
    assert_int_equal(route("127.0.0.1", "10.0.1.7"), -1);
    assert_contains(fault.text, "no route from 127.0.0.1 to 10.0.1.7");
}

static void without_one_the_peer_decides(void **state)
{
    (void)state;
    assert_int_equal(route("0.0.0.0", "10.0.0.7"), 0); /* the kernel is on that subnet too */
    assert_int_equal(route(NULL, "10.0.1.7"), 2);
    assert_int_equal(route(NULL, "10.0.1.1"), 2);
    assert_int_equal(route(NULL, "172.16.9.9"), 2);
    assert_int_equal(route(NULL, "172.16.5.9"), KERNEL); /* longer than the port's route */
    assert_int_equal(route(NULL, "192.168.1.9"), KERNEL);
    assert_int_equal(route(NULL, "10.0.0.200"), KERNEL);
    assert_int_equal(route(NULL, "127.0.0.1"), KERNEL);
    assert_int_equal(route("::", "fd00::1"), KERNEL);
    assert_int_equal(route(NULL, "198.51.100.1"), 0);
    interfaces.entries[0].gateway = 0;
    rebuild();
    assert_int_equal(route(NULL, "198.51.100.1"), KERNEL);
}

static void with_neither_the_default_port_serves(void **state)
{
    (void)state;
    assert_int_equal(route("0.0.0.0", NULL), 0);
    assert_int_equal(route(NULL, "239.1.1.1"), 0);
    assert_int_equal(route(NULL, "239.2.1.1"), 2);
    assert_int_equal(route("::", NULL), KERNEL);
    config.default_path = 2;
    rebuild();
    assert_int_equal(route("0.0.0.0", NULL), 2);
    assert_int_equal(route(NULL, "0.0.0.0"), KERNEL); /* as a peer, it means this host */
    assert_int_equal(route(NULL, "239.1.1.1"), 2);
    interfaces.count = 1;
    rebuild();
    assert_int_equal(route(NULL, NULL), 0);
    interfaces.count = 0;
    rebuild();
    assert_int_equal(route(NULL, "239.1.1.1"), KERNEL);
}

/* Port 2 gets VLAN 200, with two addresses. */
static void add_vlan(void)
{
    interfaces.entries[interfaces.count++] = (struct rj_interface){
        2, true, 200, 2, {{htonl(IP(10, 2, 0, 1)), 24}, {htonl(IP(10, 3, 0, 1)), 24}}};
    rj_binder_set_interfaces(binder, &interfaces, 0);
}

static void a_vlan_is_chosen_as_a_port_is(void **state)
{
    (void)state;
    struct rj_address found;
    assert_false(rj_binder_find_named(binder, "port2.200", RJ_FAMILY_IPV4, &found));
    add_vlan();
    assert_true(rj_binder_find_named(binder, "port2.200", RJ_FAMILY_IPV4, &found));
    assert_int_equal(found.ipv4, htonl(IP(10, 2, 0, 1)));
    struct rj_address subnet = address("10.3.0.0", 0);
    assert_true(rj_binder_find_in_subnet(binder, &subnet, 16, &found));
    assert_int_equal(found.ipv4, htonl(IP(10, 3, 0, 1)));
    assert_true(route(NULL, "10.3.0.9") == 2 && route("10.2.0.1", "10.3.0.9") == 2);
    assert_int_equal(route("10.2.0.1", "10.0.1.9"), -1);
    assert_int_equal(route("10.3.0.2", NULL), -1);
    assert_contains(fault.text, "10.3.0.1 (port2.200)");
    struct rj_socket_request sending = request(2, "0.0.0.0", 0);
    sending.peer = address("10.3.0.9", 4000);
    assert_int_equal(open_socket(sending).source.ipv4, htonl(IP(10, 3, 0, 1)));
}

static void each_address_has_its_own_udp_ports(void **state)
{
    (void)state;
    add_vlan();
    struct rj_socket first = open_socket(request(2, "10.2.0.1", 4000));
    struct rj_socket second = open_socket(request(2, "10.3.0.1", 4000));
    assert_true(second.vlan == 200 && second.interface == htonl(IP(10, 3, 0, 1)));
    check_refused(request(2, "10.3.0.1", 4000), "has that UDP port");
    rj_binder_close(binder, &first);
    check_refused(request(2, "0.0.0.0", 4000), "has that UDP port");
    rj_binder_close(binder, &second);
    open_socket(request(2, "0.0.0.0", 4000));
    check_refused(request(2, "10.2.0.1", 4000), "has that UDP port");
}

static void an_address_stays_while_a_socket_has_it(void **state)
{
    (void)state;
    add_vlan();
    open_socket(request(2, "0.0.0.0", 4001));
    struct rj_socket socket = open_socket(request(2, "10.3.0.1", 4000));
    assert_true(rj_binder_can_take(binder, &interfaces, &fault));
    interfaces.entries[2].vlan = 201;
    assert_false(rj_binder_can_take(binder, &interfaces, &fault));
    assert_contains(fault.text, "--take-over");
    interfaces.count = 2;
    assert_false(rj_binder_can_take(binder, &interfaces, &fault));
    assert_contains(fault.text,
                    "removed from port2.200, but a channel has the socket 10.3.0.1:4000");
    rj_binder_close(binder, &socket);
    assert_true(rj_binder_can_take(binder, &interfaces, &fault));
}

/* A receiver answers the address that it first heard, and a successor insists on it. */
static void an_address_stays_while_a_peer_knows_a_socket_by_it(void **state)
{
    (void)state;
    add_vlan();
    struct rj_socket_request sending = request(2, "0.0.0.0", 4000);
    sending.peer = address("10.3.0.9", 4000);
    struct rj_socket socket = open_socket(sending);
    interfaces.entries[2].vlan = 201;
    assert_true(rj_binder_can_take(binder, &interfaces, &fault));
    interfaces.count = 2;
    assert_false(rj_binder_can_take(binder, &interfaces, &fault));
    assert_contains(fault.text, "a channel has the socket 10.3.0.1:4000");
    rj_binder_close(binder, &socket);
    assert_true(rj_binder_can_take(binder, &interfaces, &fault));
}

static void the_kernel_path_can_be_refused(void **state)
{
    (void)state;
    config.allows_kernel_path = false;
    rebuild();
    assert_int_equal(route("127.0.0.1", NULL), -1);
    assert_contains(fault.text, "127.0.0.1 needs the kernel side path, and ramjet.kernel.path");
    assert_int_equal(route(NULL, "192.168.1.9"), -1);
    assert_int_equal(route(NULL, "10.0.0.200"), 0);
    check_refused(request(KERNEL, "127.0.0.1", 4000), "ramjet.kernel.path");
}

static void an_address_that_is_not_ours_names_those_that_are(void **state)
{
    (void)state;
    assert_int_equal(route("10.0.0.3", NULL), -1);
    assert_int_equal(fault.os_error, EADDRNOTAVAIL);
    assert_contains(fault.text, "10.0.0.3");
    assert_contains(fault.text, "10.0.0.1 (port0), 10.0.1.1 (port2)");
    check_refused(request(0, "10.0.1.1", 4000), "not an address of this driver");
    check_refused(request(1, NULL, 4000), "ramjet.port.1.device");
    check_refused(request(0, "::", 4000), "only IPv4");

    assert_int_equal(route("198.51.100.1", NULL), KERNEL);
    struct rj_socket socket = open_socket(request(KERNEL, "198.51.100.1", 4000));
    rj_fault_set(&fault, RJ_FAULT_GENERIC, EADDRNOTAVAIL, "cannot bind");
    rj_binder_kernel_refused(binder, &socket, &fault);
    assert_contains(fault.text, "10.0.0.1 (port0)");
}

static void a_udp_port_has_one_owner_on_each_dpdk_port(void **state)
{
    (void)state;
    struct rj_socket first = open_socket(request(0, "10.0.0.1", 4000));
    assert_int_equal(first.receive_packets, 1024);
    assert_int_equal(first.max_payload, 65504);
    check_refused(request(0, "0.0.0.0", 4000), "Address already in use");
    assert_int_equal(fault.os_error, EADDRINUSE);
    open_socket(request(2, "10.0.1.1", 4000));
    rj_binder_close(binder, &first);
    open_socket(request(0, "0.0.0.0", 4000));
    rj_binder_close(binder, &first);
    check_refused(request(0, "10.0.0.1", 4000), "Address already in use");
}

static void multicast_sockets_share_a_port(void **state)
{
    (void)state;
    struct rj_socket_request member = request(0, "10.0.0.1", 4000);
    member.group = address("239.1.1.1", 4000);
    struct rj_socket first = open_socket(member);
    open_socket(request(0, "10.0.0.1", 4000));
    open_socket(member);
    rj_binder_close(binder, &first);
    check_refused(request(0, "10.0.0.1", 4000), "Address already in use");
}

static void ephemeral_ports_follow_the_seed(void **state)
{
    (void)state;
    uint16_t first = open_socket(request(0, NULL, 0)).local.port;
    assert_in_range(first, 32768, 60999);
    open_socket(request(0, NULL, (uint16_t)(first + 1)));
    assert_int_equal(open_socket(request(0, NULL, 0)).local.port, first + 2);
    assert_int_equal(open_socket(request(KERNEL, "127.0.0.1", 0)).local.port, 0);
    rebuild();
    assert_int_equal(open_socket(request(0, NULL, 0)).local.port, first);
    config.seed++;
    rebuild();
    assert_int_not_equal(open_socket(request(0, NULL, 0)).local.port, first);
}

static void ranges_go_round_on_every_path(void **state)
{
    (void)state;
    config.receiver_range = (struct rj_binder_range){65533, 65535};
    config.sender_range = (struct rj_binder_range){7000, 7000};
    for (int32_t path = 0; path <= KERNEL; path += KERNEL) {
        rebuild();
        struct rj_socket_request wanted = request(path, "0.0.0.0", 0);
        wanted.uses_port_range = true;
        struct rj_socket first = open_socket(wanted);
        assert_int_equal(first.local.port, 65533);
        rj_binder_close(binder, &first);
        open_socket(request(path, "0.0.0.0", 65534));
        assert_int_equal(open_socket(wanted).local.port, 65535);
        assert_int_equal(open_socket(wanted).local.port, 65533);
        check_refused(wanted, "no available ports in range 65533 65535");
        assert_contains(fault.text, "aeron.receiver.wildcard.port.range");
        wanted.agent = RJ_NET_SENDER;
        assert_int_equal(open_socket(wanted).local.port, 7000);
    }
}

static void a_port_that_the_kernel_chose_is_passed_over(void **state)
{
    (void)state;
    config.receiver_range = (struct rj_binder_range){7000, 7001};
    rebuild();
    struct rj_socket_request wanted = request(KERNEL, "127.0.0.1", 0);
    struct rj_socket socket = open_socket(wanted);
    socket.local.port = 7000;
    rj_binder_kernel_bound(binder, &socket, &(struct rj_address){0}, &fault);
    wanted.uses_port_range = true;
    socket = open_socket(wanted);
    assert_int_equal(socket.local.port, 7001);
    rj_binder_kernel_refused(binder, &socket, &fault);
    assert_int_equal(open_socket(wanted).local.port, 7001);
}

static void indexes_are_bounded_and_come_back_with_a_new_generation(void **state)
{
    (void)state;
    struct rj_socket first = open_socket(request(0, NULL, 0));
    rj_binder_close(binder, &first);
    for (int32_t index = 1; index < config.socket_limit; index++) {
        assert_int_equal(open_socket(request(0, NULL, 0)).index, index);
    }
    struct rj_socket again = open_socket(request(KERNEL, "127.0.0.1", 0));
    assert_int_equal(again.index, first.index);
    assert_int_not_equal(again.generation, first.generation);
    rj_binder_close(binder, &first);
    check_refused(request(0, NULL, 0), "ramjet.limit.sockets");
}

static uint32_t find(const char *host, int32_t prefix)
{
    struct rj_address subnet = address(host, 0);
    struct rj_address found;
    return rj_binder_find_in_subnet(binder, &subnet, prefix, &found) ? ntohl(found.ipv4) : 0;
}

static void ports_are_found_by_name_and_by_subnet(void **state)
{
    (void)state;
    struct rj_address found;
    assert_true(rj_binder_find_named(binder, "port2", RJ_FAMILY_IPV4, &found));
    assert_int_equal(ntohl(found.ipv4), OURS_ON_PORT_1);
    assert_false(rj_binder_find_named(binder, "port1", RJ_FAMILY_IPV4, &found));
    assert_false(rj_binder_find_named(binder, "port00", RJ_FAMILY_IPV4, &found));
    assert_false(rj_binder_find_named(binder, "port0", RJ_FAMILY_IPV6, &found));
    assert_int_equal(find("10.0.0.1", -1), OURS);
    assert_int_equal(find("10.0.0.2", -1), 0);
    assert_int_equal(find("10.0.0.77", 24), OURS);
    assert_int_equal(find("10.0.0.0", 8), OURS_ON_PORT_1);
    assert_int_equal(find("0.0.0.0", 0), OURS);
    assert_int_equal(find("::", 0), 0);
}

#define BINDER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int run_binder_tests(void)
{
    const struct CMUnitTest tests[] = {
        BINDER_TEST(a_local_address_decides),
        BINDER_TEST(the_kernel_may_reach_a_ports_subnet_through_a_router),
        BINDER_TEST(without_one_the_peer_decides),
        BINDER_TEST(with_neither_the_default_port_serves),
        BINDER_TEST(a_vlan_is_chosen_as_a_port_is),
        BINDER_TEST(each_address_has_its_own_udp_ports),
        BINDER_TEST(an_address_stays_while_a_socket_has_it),
        BINDER_TEST(an_address_stays_while_a_peer_knows_a_socket_by_it),
        BINDER_TEST(the_kernel_path_can_be_refused),
        BINDER_TEST(an_address_that_is_not_ours_names_those_that_are),
        BINDER_TEST(a_udp_port_has_one_owner_on_each_dpdk_port),
        BINDER_TEST(multicast_sockets_share_a_port),
        BINDER_TEST(ephemeral_ports_follow_the_seed),
        BINDER_TEST(ranges_go_round_on_every_path),
        BINDER_TEST(a_port_that_the_kernel_chose_is_passed_over),
        BINDER_TEST(indexes_are_bounded_and_come_back_with_a_new_generation),
        BINDER_TEST(ports_are_found_by_name_and_by_subnet),
    };
    return cmocka_run_group_tests_name("binder", tests, NULL, NULL);
}
