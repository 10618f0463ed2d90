/* What an image says to its senders, and when it ends. */
#pragma once

#include "dpdk_driver/receiver/state.h"

void rj_rx_image_add(struct rj_receiver *receiver, struct rj_rx_endpoint *endpoint,
                     struct rj_rx_session *session, const struct rj_image_plan *plan);

/* From now on it takes nothing, and sends `reason` in place of its status. */
void rj_rx_image_reject(struct rj_receiver *receiver, struct rj_rx_image *image,
                        const char *reason);

/* Starts or stops telling the senders which session carries the responses to them. */
void rj_rx_image_set_response(struct rj_receiver *receiver, struct rj_rx_image *image,
                              bool is_wanted, int32_t session_id);

void rj_rx_image_on_rtt(struct rj_receiver *receiver, struct rj_rx_image *image,
                        struct rj_rtt_frame probe);

/* Tells the senders that this receiver is leaving, unless they know, and lets go of the log. */
void rj_rx_image_remove(struct rj_receiver *receiver, struct rj_rx_session *session);

/* Gives every image that is due its turn. Returns how many had moved on. */
int rj_rx_images_work(struct rj_receiver *receiver);

/* How far data is taken. It is half a term, whatever the window: a group's sender follows its
 * fastest receiver, and a merge takes live data while it catches up. */
static inline int64_t rj_rx_image_reach(const struct rj_rx_image *image)
{
    return image->status_position + image->plan.log.term_length / 2;
}
