/* Interests: what a subscriber wants to read. */
#pragma once

#include "dpdk_driver/conductor/endpoints.h"

/* Adds one for the command's channel. The caller replies, and then links it to its streams.
 * `endpoint` is NULL for IPC and spies. */
struct rj_interest *rj_interest_add(struct rj_conductor *conductor,
                                    struct rj_registration *subscriber, int32_t stream_id,
                                    struct rj_text uri, const struct rj_place *place,
                                    struct rj_endpoint *endpoint);

/* Points a response interest at one session, in place of any before. */
void rj_interest_pin(struct rj_conductor *conductor, struct rj_interest *interest,
                     int32_t session_id);

/* Removes an IPC or spy destination, and tells the subscriber that its images are gone. */
void rj_interest_dismiss(struct rj_conductor *conductor, struct rj_interest *interest);

/* With no event: the client closes its own images. */
void rj_interests_remove_all(struct rj_conductor *conductor, struct rj_registration *subscriber);

/* The one for the subscriber's own channel. */
static inline struct rj_interest *rj_main_interest(const struct rj_registration *subscriber)
{
    return RJ_CONTAINER(subscriber->interests.next, struct rj_interest, link);
}
