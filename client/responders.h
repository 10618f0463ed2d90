/* The response publications of responders: one for each requester's image, added when the image
 * comes and removed when it goes. The subscription is not shown the image until its response
 * publication is connected, so that every request that it reads can be answered.
 *
 * Except for the last, these are for the one thread that reads events, and may let go of the lock.
 */
#pragma once

#include "client/client.h"

/* Takes an image's coming or going, whatever its subscription. */
void rj_responders_on_image(struct rj_client *client, const struct rj_event *event);

/* Shows the images whose responses are ready, and removes the responses of closed responders. */
void rj_responders_tend(struct rj_client *client);

void rj_responders_free(struct rj_client *client);
