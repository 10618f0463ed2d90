/* How the driver sizes measures.dat, and names its paths there. shm/measures.h has the layout. */
#pragma once

#include "dpdk_driver/base/limits.h"
#include "dpdk_driver/base/socket.h"
#include "shm/measures.h"

static inline int32_t rj_measured_legs(const struct rj_limits *limits)
{
    return limits->images + limits->sockets;
}

static inline int32_t rj_measured_destinations(const struct rj_limits *limits)
{
    return limits->receivers;
}

static inline uint8_t rj_measured_port(int32_t path)
{
    return (uint8_t)(path == RJ_PATH_KERNEL ? RJ_MEASURES_KERNEL : path);
}
