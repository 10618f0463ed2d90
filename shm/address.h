/* An IP address and a UDP port, as the driver shows them to tools. */
#pragma once

#include "shm/atomic.h"

struct rj_shared_address {
    uint16_t ip_version; /* 4 or 6; 0 for no address */
    uint16_t port;       /* host order */
    uint8_t bytes[16];   /* network order */
};
RJ_ASSERT_SIZE(rj_shared_address, 20);
