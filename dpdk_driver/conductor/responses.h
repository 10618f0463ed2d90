/* Response channels, by which a server answers each client without being told its address.
 *
 * The requester's publication names its own response subscription. The responder's publication
 * names the image of that request stream. Its session id goes back to the requester, over UDP in
 * frames that the image sends, and the response subscription is then pinned to it. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

/* Checks what a publication's response-correlation-id names. A prototype is given its small terms.
 */
enum rj_step rj_response_check(struct rj_conductor *conductor, struct rj_channel *channel);

/* For a new stream: if it is a response, lets the requester know of it. */
void rj_response_begin(struct rj_conductor *conductor, struct rj_local_stream *local);

/* The requester has connected to the response stream, or never will. */
void rj_response_stop_inviting(struct rj_conductor *conductor, struct rj_local_stream *local);

/* For a stream that has been withdrawn: if it was a response, the newest one that is left for the
 * same request takes its place. */
void rj_response_end(struct rj_conductor *conductor, struct rj_local_stream *local);

/* The responses to the local stream `request_id` come under this session. */
void rj_response_on_invitation(struct rj_conductor *conductor, int64_t request_id,
                               int32_t session_id);
