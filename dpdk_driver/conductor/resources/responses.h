/* Response channels, by which a server answers each client without being told its address.
 *
 * The requester's publication names its own response subscription. The responder's publication
 * names the image of that request stream. Its session id goes back to the requester, over UDP in
 * frames that the image sends, and the response subscription is then pinned to it. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"

/* Checks what a publication's response-correlation-id names. A prototype is given its small terms.
 */
enum rj_step rj_responses_check(const struct rj_resources *resources, struct rj_task *task,
                                struct rj_channel *uri);

/* For a new publication: if it is a response, lets the requester know of it. */
void rj_responses_begin(struct rj_resources *resources, struct rj_driver_publication *publication);

/* For a restored publication. The newest response to a request invites its requester again, since
 * the requester's address outlives a driver only while it is a live receiver. */
void rj_responses_resume(struct rj_resources *resources, struct rj_driver_publication *publication,
                         bool was_inviting);

/* The requester has connected to the response, or never will. */
void rj_responses_stop_inviting(struct rj_resources *resources,
                                struct rj_driver_publication *publication);

/* For a publication that is about to be removed: if it was a response, the newest one that is left
 * for the same request takes its place. */
void rj_responses_end(struct rj_resources *resources, struct rj_driver_publication *publication);

/* The responses to the publication `request_id` come under this session. */
void rj_responses_on_invitation(struct rj_resources *resources, int64_t request_id,
                                int32_t session_id);
