/* The sender's settings. */
#pragma once

#include <stdint.h>

struct rj_sender_config {
    int64_t connection_timeout_ns; /* aeron.publication.connection.timeout */
    int64_t retransmit_delay_ns;   /* aeron.retransmit.unicast.delay */
    int64_t retransmit_linger_ns;  /* aeron.retransmit.unicast.linger */
    int64_t first_heartbeat_ns;    /* ramjet.heartbeat.first.delay: after the last data; 200 us */
    int64_t reresolution_interval_ns; /* aeron.driver.reresolution.check.interval; 0 for never */
};
