/* The receiver's settings. */
#pragma once

#include "dpdk_driver/protocol/congestion.h"

struct rj_receiver_config {
    int64_t status_interval_ns;       /* aeron.rcv.status.message.timeout */
    int64_t image_liveness_ns;        /* aeron.image.liveness.timeout */
    int64_t nak_retry_ratio;          /* aeron.nak.unicast.retry.delay.ratio */
    int64_t nak_group_backoff_ns;     /* aeron.nak.multicast.max.backoff */
    int32_t nak_group_size;           /* aeron.nak.multicast.group.size */
    int64_t reresolution_interval_ns; /* aeron.driver.reresolution.check.interval; 0 for never */
    struct rj_cubic_config cubic;
};
