/* The static window, and CUBIC (RFC 8312) with Aeron's constants. */
#include "dpdk_driver/protocol/congestion.h"

#include <math.h>

#define GROWTH 0.4
#define BACK_OFF 0.2
#define INITIAL_PACKETS 10
#define RTTS_BETWEEN_PROBES 4
#define LONGEST_RTT_NS (60 * RJ_SECOND)

static void set_packets(struct rj_congestion *congestion, double packets)
{
    congestion->packets = (int32_t)fmax(1, fmin(packets, congestion->most_packets));
    congestion->window = congestion->packets * congestion->mtu;
}

static void begin_recovery(struct rj_congestion *congestion, int32_t target_packets, int64_t now_ns)
{
    congestion->packets_at_loss = target_packets;
    congestion->seconds_to_recover = cbrt(target_packets * BACK_OFF / GROWTH);
    congestion->loss_ns = now_ns;
}

void rj_congestion_init(struct rj_congestion *congestion, enum rj_congestion_kind kind,
                        const struct rj_cubic_config *config, int32_t most_window, int32_t mtu,
                        int64_t now_ns)
{
    *congestion = (struct rj_congestion){
        .kind = kind,
        .config = *config,
        .window = most_window,
        .mtu = mtu,
        .most_packets = most_window / mtu,
        .update_ns = now_ns,
    };
    congestion->config.initial_rtt_ns = rj_max(1, rj_min(config->initial_rtt_ns, LONGEST_RTT_NS));
    congestion->rtt_ns = congestion->config.initial_rtt_ns;
    if (kind == RJ_CONGESTION_CUBIC) {
        begin_recovery(congestion, congestion->most_packets, now_ns);
        set_packets(congestion, INITIAL_PACKETS);
    }
}

void rj_congestion_on_loss(struct rj_congestion *congestion, int64_t now_ns)
{
    if (congestion->kind == RJ_CONGESTION_CUBIC) {
        begin_recovery(congestion, congestion->packets, now_ns);
        set_packets(congestion, congestion->packets * (1 - BACK_OFF));
    }
}

void rj_congestion_update(struct rj_congestion *congestion, int64_t now_ns)
{
    if (congestion->kind != RJ_CONGESTION_CUBIC ||
        congestion->packets >= congestion->most_packets ||
        now_ns - congestion->update_ns < congestion->config.initial_rtt_ns) {
        return;
    }
    congestion->update_ns = now_ns;
    double since_loss_ns = (double)(now_ns - congestion->loss_ns);
    double seconds = since_loss_ns / (double)RJ_SECOND - congestion->seconds_to_recover;
    double packets = congestion->packets_at_loss + GROWTH * seconds * seconds * seconds;
    if (congestion->config.is_tcp_friendly && packets < congestion->packets_at_loss) {
        double round_trips = since_loss_ns / (double)congestion->rtt_ns;
        packets = fmax(packets, congestion->packets_at_loss * (1 - BACK_OFF) +
                                    3 * BACK_OFF / (2 - BACK_OFF) * round_trips);
    }
    set_packets(congestion, packets);
}

bool rj_congestion_take_probe(struct rj_congestion *congestion, int64_t now_ns)
{
    int64_t interval =
        RTTS_BETWEEN_PROBES * rj_max(congestion->rtt_ns, congestion->config.initial_rtt_ns);
    if (congestion->kind != RJ_CONGESTION_CUBIC || !congestion->config.measures_rtt ||
        now_ns - congestion->probe_ns < interval) {
        return false;
    }
    congestion->probe_ns = now_ns;
    return true;
}

void rj_congestion_on_rtt(struct rj_congestion *congestion, int64_t rtt_ns, int64_t now_ns)
{
    congestion->rtt_ns = rj_max(1, rj_min(rtt_ns, LONGEST_RTT_NS));
    congestion->probe_ns = now_ns;
}
