#include <pthread.h>
#include <sched.h>

#include "tests/unit/net/rig.h"

#define ROUND_TRIPS 20000
#define WINDOW 100

static void each_agent_gets_its_own_datagrams(void **state)
{
    struct rig *rig = rig_start(state);
    for (enum rj_net_agent_id agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
        rig_socket(rig, agent, 0, (uint16_t)(4000 + agent), 0);
    }
    for (size_t index = 0; index < 150; index++) {
        struct frame frame = wire_udp(PEER, OURS, (uint16_t)(4000 + index % 3), index);
        rig_queue(rig, 0, &frame);
    }
    rig_settle(rig);
    for (int agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
        assert_int_equal(rig->received_count[agent], 50);
        for (int index = 0; index < 50; index++) {
            const struct received *received = &rig->received[agent][index];
            assert_int_equal(received->datagram.length, index * 3 + agent);
            assert_int_equal(received->datagram.tag, 100 + agent);
            assert_true(received->is_pattern);
        }
    }
}

static void a_detach_stops_one_socket_alone(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_socket sockets[200];
    for (int index = 0; index < 200; index++) {
        sockets[index] = rig_socket(rig, RJ_NET_RECEIVER, 0, (uint16_t)(1 + index * 307), 0);
    }
    for (int index = 0; index < 200; index++) {
        sockets[index].generation += (uint32_t)index % 2; /* so the odd ones are not these */
        rj_net_detach(rig->net, &sockets[index], rig->now);
    }
    for (int index = 0; index < 200; index++) {
        rig_arrive(rig, wire_udp(PEER, OURS, sockets[index].local.port, 8));
    }
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 100);
    for (int index = 0; index < 100; index++) {
        assert_int_equal(rig->received[RJ_NET_RECEIVER][index].datagram.tag, 101 + 2 * index);
    }
}

static void an_idle_agent_costs_the_others_nothing(void **state)
{
    struct rig *rig = rig_start(state);
    rig_socket(rig, RJ_NET_NAMES, 0, 4000, 0);
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4001, 0);
    for (int index = 0; index < 6000; index++) {
        struct frame frame = wire_udp(PEER, OURS, (uint16_t)(4000 + index % 2), 32);
        rig_queue(rig, 0, &frame);
        rig_cycle_agent(rig, RJ_NET_RECEIVER);
    }
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 3000);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_HANDOVER_DROPS), 3000 - 63);
}

static void kernel_datagrams_go_by_index_and_generation(void **state)
{
    struct rig *rig = rig_start(state);
    rig_socket(rig, RJ_NET_SENDER, RJ_PATH_KERNEL, 4000, 0);
    struct frame payload = {.length = 20};
    memcpy(payload.bytes, wire_pattern(), payload.length);
    static const int32_t sockets[][2] = {{0, 1}, {0, 2}, {1, 0}, {-1, 1}, {256, 1}};
    for (size_t index = 0; index < RJ_COUNT_OF(sockets); index++) {
        struct rj_packet_note *note = rig_queue(rig, RJ_PATH_KERNEL, &payload);
        note->socket_index = sockets[index][0];
        note->socket_generation = (uint32_t)sockets[index][1];
        assert_true(rj_address_parse_host(&note->peer, "::1", 5000));
    }
    rig_settle(rig);
    assert_int_equal(rig->received_count[RJ_NET_SENDER], 1);
    const struct received *received = &rig->received[RJ_NET_SENDER][0];
    assert_true(received->is_pattern && received->datagram.length == 20);
    assert_string_equal(rj_address_format(&received->datagram.source).text, "[::1]:5000");
    assert_int_equal(rig_counter(rig, RJ_PATH_KERNEL, RJ_PORT_NO_SOCKET_DROPS), 4);
}

/* Each agent sends, and only `owners[agent]` may then hand it to `queues[agent]`. */
static void check_queues(void **state, uint16_t count, const int *queues,
                         const enum rj_net_agent_id *owners)
{
    struct rig *rig = *state;
    rig->ports[0]->port.transmit_queues = count;
    rig_start(state);
    for (enum rj_net_agent_id agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
        rig_forget(rig);
        struct rj_socket socket = rig_socket(rig, agent, 0, (uint16_t)(3000 + agent), 0);
        struct rj_udp_route route = rig_route(rig, &socket, STATIC_PEER, 4000);
        assert_true(rj_net_send(rig->agents[agent], &route, wire_pattern(), 32));
        rig->now.ns += RJ_MILLISECOND;
        for (enum rj_net_agent_id step = 0; step < RJ_NET_AGENT_COUNT; step++) {
            enum rj_net_agent_id other = (RJ_NET_NAMES + step) % RJ_NET_AGENT_COUNT;
            int before = rig->ports[0]->sent_count;
            rig_cycle_agent(rig, other);
            assert_int_equal(rig->ports[0]->sent_count - before, other == owners[agent]);
        }
        assert_int_equal(rig->ports[0]->sent[0].queue, queues[agent]);
        wire_check_udp(&rig->ports[0]->sent[0], 32);
    }
}

static void with_four_queues_each_agent_has_one(void **state)
{
    check_queues(state, 4, (int[]){0, 1, 3},
                 (enum rj_net_agent_id[]){RJ_NET_RECEIVER, RJ_NET_SENDER, RJ_NET_NAMES});
}

static void with_two_queues_names_go_by_the_receiver(void **state)
{
    check_queues(state, 2, (int[]){0, 1, 0},
                 (enum rj_net_agent_id[]){RJ_NET_RECEIVER, RJ_NET_SENDER, RJ_NET_RECEIVER});
}

static void with_one_queue_the_sender_owns_it(void **state)
{
    check_queues(state, 1, (int[]){0, 0, 0},
                 (enum rj_net_agent_id[]){RJ_NET_SENDER, RJ_NET_SENDER, RJ_NET_SENDER});
}

static void agents_on_one_thread_share_the_queue(void **state)
{
    struct rig *rig = *state;
    rig->config.agents_share_thread = true;
    check_queues(state, 1, (int[]){0, 0, 0},
                 (enum rj_net_agent_id[]){RJ_NET_RECEIVER, RJ_NET_SENDER, RJ_NET_RECEIVER});
}

static void a_stuck_port_does_not_block_the_inbox(void **state)
{
    struct rig *rig = *state;
    rig->ports[0]->port.transmit_queues = 1;
    rig->ports[1]->port.transmit_queues = 1;
    rig_start(state);
    rig->ports[0]->transmit_room = 0;
    struct rj_udp_route routes[2];
    for (int path = 0; path < 2; path++) {
        struct rj_socket socket = rig_socket(rig, RJ_NET_RECEIVER, path, 3000, 0);
        routes[path] = rig_route(rig, &socket, IP(10, 0, path, 9), 4000);
    }
    for (int index = 0; index < 2000; index++) {
        assert_true(
            rj_net_send(rig->agents[RJ_NET_RECEIVER], &routes[index % 2], wire_pattern(), 8));
        rig_settle(rig);
    }
    assert_int_equal(rig->ports[1]->sent_count, 1000);
}

static void local_addresses_turn_round_with_no_link(void **state)
{
    struct rig *rig = *state;
    rig->config.agents_share_thread = true;
    rig->interfaces.entries[1].vlan = 5;
    rig->ports[0]->port.link_epoch = 0;
    rig->ports[1]->port.link_epoch = 0;
    rig_start(state);
    for (int path = 0; path < 2; path++) {
        rig_forget(rig);
        struct rj_socket listener = rig_socket(rig, RJ_NET_RECEIVER, path, 4000, 0);
        struct rj_udp_route there = rig_sender_route(rig, 0, IP(10, 0, path, 1));
        struct rj_udp_route back = rig_route(rig, &listener, OURS, 3000);
        rig_send(rig, &there, 1);
        rig_send(rig, &there, 65504);
        assert_true(rj_net_send(rig->agents[RJ_NET_RECEIVER], &back, wire_pattern(), 36));
        rig_settle(rig);
        assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 2);
        const struct received *longest = &rig->received[RJ_NET_RECEIVER][1];
        assert_true(longest->is_pattern && longest->datagram.length == 65504);
        assert_int_equal(longest->datagram.tag, 100 + listener.index);
        assert_true(rj_address_equal(&longest->datagram.source, &back.remote));
        assert_int_equal(rig->received_count[RJ_NET_SENDER], 1);
        assert_true(
            rj_address_equal(&rig->received[RJ_NET_SENDER][0].datagram.source, &there.remote));
    }
    assert_int_equal(rig_counter(rig, 1, RJ_PORT_LOCAL_DATAGRAMS), 2);
}

static void turning_round_pushes_back_rather_than_drops(void **state)
{
    struct rig *rig = rig_start(state);
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, 0);
    struct rj_udp_route route = rig_sender_route(rig, 0, OURS);
    int32_t taken = 0;
    while (rj_net_send(rig->agents[RJ_NET_SENDER], &route, wire_pattern(), taken)) {
        assert_true(++taken < 1000);
    }
    assert_false(rj_net_is_ready(rig->agents[RJ_NET_SENDER], &route));
    rig_settle(rig);
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], taken);
    for (int32_t index = 0; index < taken; index++) {
        assert_int_equal(rig->received[RJ_NET_RECEIVER][index].datagram.length, index);
    }
}

static void a_net_destroyed_in_mid_cycle_frees_everything(void **state)
{
    struct rig *rig = rig_start(state);
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, 0);
    static const uint32_t hosts[] = {OURS, PEER, STATIC_PEER};
    rig->ports[0]->transmit_room = 0;
    for (size_t index = 0; index < RJ_COUNT_OF(hosts); index++) {
        struct rj_udp_route route = rig_sender_route(rig, 0, hosts[index]);
        for (int count = 0; count < 50; count++) {
            rig_send(rig, &route, 3000);
        }
    }
    const struct rj_datagram *datagrams;
    assert_true(rj_net_receive(rig->agents[RJ_NET_RECEIVER], rig->now, &datagrams) > 0);
}

struct echo {
    struct rig *rig;
    struct rj_udp_route route;
};

static void *run_echo(void *context)
{
    struct echo *echo = context;
    struct rj_net_agent *agent = echo->rig->agents[RJ_NET_RECEIVER];
    for (int echoed = 0; echoed < ROUND_TRIPS; sched_yield()) {
        const struct rj_datagram *datagrams;
        int count = rj_net_receive(agent, echo->rig->now, &datagrams);
        for (int index = 0; index < count; index++, echoed++) {
            if (!rj_net_send(agent, &echo->route, datagrams[index].payload,
                             datagrams[index].length)) {
                abort();
            }
        }
        rj_net_flush(agent, echo->rig->now);
    }
    /* The last replies have still to turn round. */
    for (int cycles = 0; cycles < WINDOW; cycles++) {
        rig_cycle_agent(echo->rig, RJ_NET_RECEIVER);
    }
    return NULL;
}

static void two_threads_keep_order(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_socket listener = rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, 0);
    struct rj_udp_route route = rig_sender_route(rig, 0, OURS);
    struct echo echo = {rig, rig_route(rig, &listener, OURS, 3000)};
    struct rj_net_agent *agent = rig->agents[RJ_NET_SENDER];
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_echo, &echo), 0);
    int misplaced = 0;
    for (int sent = 0, back = 0; back < ROUND_TRIPS; sched_yield()) {
        const struct rj_datagram *datagrams;
        int count = rj_net_receive(agent, rig->now, &datagrams);
        for (int index = 0; index < count; index++, back++) {
            misplaced += memcmp(datagrams[index].payload, &back, sizeof(back)) != 0;
        }
        while (sent < rj_min(back + WINDOW, ROUND_TRIPS) &&
               rj_net_send(agent, &route, &sent, sizeof(sent))) {
            sent++;
        }
        rj_net_flush(agent, rig->now);
    }
    pthread_join(thread, NULL);
    assert_int_equal(misplaced, 0);
}

int run_agent_tests(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(each_agent_gets_its_own_datagrams),
        RIG_TEST(a_detach_stops_one_socket_alone),
        RIG_TEST(an_idle_agent_costs_the_others_nothing),
        RIG_TEST(kernel_datagrams_go_by_index_and_generation),
        RIG_TEST(with_four_queues_each_agent_has_one),
        RIG_TEST(with_two_queues_names_go_by_the_receiver),
        RIG_TEST(with_one_queue_the_sender_owns_it),
        RIG_TEST(agents_on_one_thread_share_the_queue),
        RIG_TEST(a_stuck_port_does_not_block_the_inbox),
        RIG_TEST(local_addresses_turn_round_with_no_link),
        RIG_TEST(turning_round_pushes_back_rather_than_drops),
        RIG_TEST(a_net_destroyed_in_mid_cycle_frees_everything),
        RIG_TEST(two_threads_keep_order),
    };
    return cmocka_run_group_tests_name("agents", tests, NULL, NULL);
}
