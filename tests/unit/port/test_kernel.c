/* Each test runs with the system calls inline, and again with them relayed. */
#include <errno.h>
#include <time.h>

#include "dpdk_driver/kernel/kernel.h"
#include "shm/port_counters.h"
#include "tests/unit/port/fixture.h"

static struct rj_kernel *kernel;
static struct rj_port *port;
static struct rj_counter counters[RJ_PORT_COUNTER_COUNT];
static bool is_relayed;
static uint32_t generation;

static int set_up(void **state)
{
    (void)state;
    memset(counters, 0, sizeof(counters));
    struct rj_fault fault;
    kernel = rj_kernel_create(&(struct rj_kernel_config){8, is_relayed, NULL, counters}, &fault);
    assert_non_null(kernel);
    port = rj_kernel_port(kernel);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    rj_kernel_destroy(kernel);
    return 0;
}

static struct rj_address address_of(const char *host, uint16_t number)
{
    struct rj_address address;
    assert_true(rj_address_parse_host(&address, host, number));
    return address;
}

static struct rj_socket open_socket(int32_t index, struct rj_socket_request request)
{
    struct rj_socket socket = {.index = index, .generation = ++generation};
    struct rj_fault fault = {0};
    rj_kernel_open(kernel, &request, &socket, &fault);
    assert_string_equal(fault.text, "");
    return socket;
}

static struct rj_socket open_unicast(int32_t index, const char *host)
{
    return open_socket(
        index, (struct rj_socket_request){.local = address_of(host, 0), .wants_timestamps = true});
}

static void send_from(const struct rj_socket *socket, struct rj_address to, const void *bytes,
                      size_t length)
{
    struct rj_packet_note note = {socket->index, socket->generation, to};
    AWAIT(send_packet(port, &note, bytes, length), );
}

static void assert_longest_datagram_arrives(const char *host)
{
    static uint8_t payload[RJ_KERNEL_MAX_PAYLOAD];
    payload[sizeof(payload) - 1]++;
    struct rj_socket from = open_unicast(0, host);
    struct rj_socket to = open_unicast(7, host);
    send_from(&from, to.local, payload, sizeof(payload));
    const struct packet *packet = await_packet(port);
    assert_int_equal(packet->length, sizeof(payload));
    assert_memory_equal(packet->bytes, payload, sizeof(payload));
    assert_int_equal(packet->note.socket_index, 7);
    assert_int_equal(packet->note.socket_generation, to.generation);
    assert_true(rj_address_equal(&packet->note.peer, &from.local));
    assert_in_range(packet->note.epoch_ns / RJ_SECOND, time(NULL) - 60, time(NULL) + 1);
}

static void ipv4_carries_the_longest_datagram(void **state)
{
    (void)state;
    assert_longest_datagram_arrives("127.0.0.1");
}

static void ipv6_carries_the_longest_datagram(void **state)
{
    (void)state;
    if (rj_port_read_number(1, "/proc/sys/net/ipv6/conf/lo/disable_ipv6") != 0) {
        skip();
    }
    assert_longest_datagram_arrives("::1");
}

/* A socket of the test's own receives, and asks the kernel for the IP header's byte. */
static void assert_dscp_arrives(const char *host, int level, int option)
{
    struct rj_socket from = open_unicast(0, host);
    struct rj_kernel_socket to;
    struct rj_packet_note note = {from.index, from.generation};
    struct rj_fault fault;
    assert_true(rj_kernel_socket_open(
        &to, &(struct rj_socket_request){.local = address_of(host, 0)}, &note.peer, &fault));
    assert_int_equal(setsockopt(to.descriptors[0], level, option, &(int){1}, sizeof(int)), 0);
    for (note.dscp = 46; note.dscp >= 0; note.dscp -= 23) {
        AWAIT(send_packet(port, &note, "x", 1), );
        _Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(int)) * 2] = {0};
        struct msghdr message = {.msg_control = control, .msg_controllen = sizeof(control)};
        AWAIT(recvmsg(to.descriptors[0], &message, 0) >= 0, );
        assert_int_equal(*CMSG_DATA((struct cmsghdr *)control), note.dscp << 2);
    }
    rj_kernel_socket_close(&to);
    rj_kernel_close(kernel, &from);
}

static void each_datagram_has_its_own_dscp(void **state)
{
    (void)state;
    assert_dscp_arrives("127.0.0.1", IPPROTO_IP, IP_RECVTOS);
    if (rj_port_read_number(1, "/proc/sys/net/ipv6/conf/lo/disable_ipv6") == 0) {
        assert_dscp_arrives("::1", IPPROTO_IPV6, IPV6_RECVTCLASS);
    }
}

static void binding_fails_with_its_cause(void **state)
{
    (void)state;
    struct rj_socket first = open_unicast(0, "127.0.0.1");
    struct rj_socket second = {.index = 1};
    struct rj_socket_request request = {.local = first.local};
    struct rj_fault fault;
    assert_false(rj_kernel_open(kernel, &request, &second, &fault));
    assert_int_equal(fault.os_error, EADDRINUSE);
    rj_kernel_close(kernel, &first);
    assert_true(rj_kernel_open(kernel, &request, &second, &fault));
    request.local = address_of("192.0.2.1", 0);
    assert_false(rj_kernel_open(kernel, &request, &first, &fault));
    assert_contains(fault.text, "cannot bind 192.0.2.1:0");
    assert_int_equal(fault.os_error, EADDRNOTAVAIL);
}

static void a_close_sends_what_came_before_and_nothing_after(void **state)
{
    (void)state;
    struct rj_socket to = open_unicast(0, "127.0.0.1");
    struct rj_socket old = open_unicast(1, "127.0.0.1");
    send_from(&old, to.local, "a", 1);
    rj_kernel_close(kernel, &old);
    struct rj_socket new = open_unicast(1, "127.0.0.1");
    send_from(&old, to.local, "b", 1);
    send_from(&new, address_of("::1", 9), "c", 1); /* the wrong family: an error, not a blockage */
    send_from(&new, to.local, "d", 1);
    assert_int_equal(await_packet(port)->bytes[0], 'a');
    assert_int_equal(await_packet(port)->bytes[0], 'd');
    assert_int_equal(rj_counter_get(&counters[RJ_PORT_DEVICE_SEND_ERRORS]), 1);
}

static void assert_only_joined_groups_arrive(const char *host, const char *const groups[3])
{
    struct rj_address data = address_of(groups[0], 4000);
    struct rj_address control = address_of(groups[1], 4000);
    struct rj_address local = address_of(host, 4000);
    struct rj_socket receiver =
        open_socket(0, (struct rj_socket_request){.local = local, .group = data});
    open_socket(1,
                (struct rj_socket_request){.local = local, .group = address_of(groups[2], 4000)});
    local.port = 0;
    struct rj_socket sender = open_socket(
        2, (struct rj_socket_request){.agent = RJ_NET_SENDER, .local = local, .group = control});
    assert_true(sender.local.port != 0 && sender.local.port != 4000);
    for (int round = 0; round < 2; round++) {
        send_from(&sender, data, "data", 4);
        const struct packet *packet = await_packet(port);
        assert_int_equal(packet->note.socket_index, 0);
        assert_true(rj_address_equal(&packet->note.peer, &sender.local));
        send_from(&receiver, control, "status", 6);
        packet = await_packet(port);
        assert_int_equal(packet->note.socket_index, 2);
        assert_true(rj_address_same_host(&packet->note.peer, &local));
    }
}

static void ipv4_multicast_is_filtered(void **state)
{
    (void)state;
    run_in_namespace("true");
    assert_only_joined_groups_arrive("127.0.0.1",
                                     (const char *const[]){"239.1.1.1", "239.1.1.2", "239.1.1.3"});
}

static void ipv6_multicast_is_filtered(void **state)
{
    (void)state;
    if (rj_port_read_number(1, "/proc/sys/net/ipv6/conf/lo/disable_ipv6") != 0) {
        skip();
    }
    run_in_namespace(
        "ip link add six0 type veth peer name six1; ip link set six0 up; ip link set six1 up; "
        "ip address add fd00::1/64 dev six0 nodad; until ip -6 route show table local "
        "dev six0 | grep -q ff00; do sleep 0.05; done");
    assert_only_joined_groups_arrive("fd00::1",
                                     (const char *const[]){"ff05::11", "ff05::12", "ff05::13"});
    run_in_namespace("ip link delete six0");
}

/* Datagrams for a neighbour that never answers stay charged to their socket. */
static void a_stuck_socket_does_not_hold_up_another(void **state)
{
    (void)state;
    run_in_namespace("ip link add sa type veth peer name sb; ip link set sa up; ip link set sb up; "
                     "ip address add 10.9.0.1/24 dev sa");
    struct rj_socket stuck = open_socket(
        0, (struct rj_socket_request){.local = address_of("10.9.0.1", 0), .send_buffer = 4096});
    struct rj_socket sound = open_unicast(1, "127.0.0.1");
    static const uint8_t payload[1000];
    for (int count = 0; count < 50; count++) {
        send_from(&stuck, address_of("10.9.0.2", 9), payload, sizeof(payload));
    }
    send_from(&sound, sound.local, "x", 1);
    assert_int_equal(await_packet(port)->length, 1);
    assert_true(rj_counter_get(&counters[RJ_PORT_DEVICE_UNSENT]) > 0);
    run_in_namespace("ip link delete sa");
}

static bool must_stop;
static uint32_t live_generation;
static int64_t delivered;

static void *exchange(void *target)
{
    while (!rj_load_acquire(&must_stop)) {
        struct rj_packet_note note = {0, rj_load_acquire(&live_generation),
                                      *(struct rj_address *)target};
        send_packet(port, &note, &note.socket_generation, sizeof(uint32_t));
        const struct packet *packet = poll_packet(port);
        if (packet != NULL) {
            /* The socket talks to itself, so no other generation's datagram may come to it. */
            assert_memory_equal(packet->bytes, &packet->note.socket_generation, sizeof(uint32_t));
            rj_fetch_add(&delivered, 1);
        }
    }
    return NULL;
}

static void sockets_come_and_go_under_traffic(void **state)
{
    (void)state;
    struct rj_socket socket = open_unicast(0, "127.0.0.1");
    struct rj_address local = socket.local;
    pthread_t thread;
    must_stop = false;
    assert_int_equal(pthread_create(&thread, NULL, exchange, &local), 0);
    for (int round = 0; round < 50; round++) {
        int64_t before = rj_load_relaxed(&delivered);
        rj_store_release(&live_generation, socket.generation);
        AWAIT(rj_load_relaxed(&delivered) > before, );
        rj_kernel_close(kernel, &socket);
        socket = open_socket(0, (struct rj_socket_request){.local = local});
    }
    rj_store_release(&must_stop, true);
    pthread_join(thread, NULL);
}

int run_kernel_tests(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(ipv4_carries_the_longest_datagram),
        TEST(ipv6_carries_the_longest_datagram),
        TEST(each_datagram_has_its_own_dscp),
        TEST(binding_fails_with_its_cause),
        TEST(a_close_sends_what_came_before_and_nothing_after),
        TEST(ipv4_multicast_is_filtered),
        TEST(ipv6_multicast_is_filtered),
        TEST(a_stuck_socket_does_not_hold_up_another),
        TEST(sockets_come_and_go_under_traffic),
    };
    int failures = cmocka_run_group_tests_name("inline", tests, NULL, NULL);
    is_relayed = true;
    return failures + cmocka_run_group_tests_name("relayed", tests, NULL, NULL);
}
