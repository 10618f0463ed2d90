/* The part of a duty cycle in which datagrams have a class. udp_send.c acts on it. */
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/net/tx_queue.h"

#define BITS_PER_MEGABIT 1000000

void rj_net_set_lines(struct rj_net_agent *agent, const struct rj_lines_config *config)
{
    for (int path = 0; path < RJ_PATH_COUNT; path++) {
        rj_line_configure(&agent->lines[path], config->rates[path], config->queue_ns);
    }
}

void rj_net_begin_classes(struct rj_net_agent *agent)
{
    for (unsigned rest = agent->open_paths; rest != 0; rest &= rest - 1) {
        int path = __builtin_ctz(rest);
        struct rj_line *line = &agent->lines[path];
        if (rj_unlikely(agent->now_ns >= line->review_ns)) {
            int64_t speed = rj_counter_get(&agent->paths[path].counters[RJ_PORT_LINK_SPEED]);
            /* Any client can write to a counter. */
            bool is_known = speed > 0 && speed <= RJ_PACER_MOST_RATE / BITS_PER_MEGABIT;
            rj_line_review(line, is_known ? speed * BITS_PER_MEGABIT : 0, agent->now_ns);
        }
        rj_line_begin_cycle(line);
        rj_tx_queue_set_classed(&agent->tx_queues[path], true);
    }
}

void rj_net_use_class(struct rj_net_agent *agent, const struct rj_traffic_class *traffic)
{
    agent->traffic = traffic;
}

void rj_net_end_classes(struct rj_net_agent *agent)
{
    agent->traffic = NULL;
    for (unsigned rest = agent->open_paths; rest != 0; rest &= rest - 1) {
        rj_tx_queue_set_classed(&agent->tx_queues[__builtin_ctz(rest)], false);
    }
}
