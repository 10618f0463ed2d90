/* Loss injection: drops received datagrams on purpose, on any path, to try out recovery. */
#pragma once

#include "dpdk_driver/base/random.h"
#include "dpdk_driver/base/socket.h"

/* Each kind is off while zeroed. They look at the first frame of a datagram. */
struct rj_loss_config {
    struct {
        double rate;
        uint64_t seed;
        uint32_t type_mask; /* bit n selects frame type n */
    } random;
    /* One range of one term, once for each stream. */
    struct {
        int32_t term_id;
        int32_t term_offset;
        int32_t length;
    } fixed;
    /* Evenly spaced ranges of one term, once for each stream. */
    struct {
        int32_t term_id;
        int32_t radix;
        int32_t length;
        int32_t count;
    } gaps;
};

struct rj_loss_filter;

static inline bool rj_loss_is_on(const struct rj_loss_config *config)
{
    return config->random.rate > 0 || config->fixed.length > 0 || config->gaps.count > 0;
}

/* NULL if every kind is off, or if memory is short. One thread only. Release with free(). */
struct rj_loss_filter *rj_loss_filter_create(const struct rj_loss_config *config);

bool rj_loss_filter_drops(struct rj_loss_filter *filter, const struct rj_datagram *datagram);
