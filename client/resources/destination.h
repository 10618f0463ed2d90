/* Destinations: resources whose owner is a publication or a subscription. The application names one
 * by its id, which is the client's own, or by any channel that the driver would take for it. */
#pragma once

#include "client/resources/resource.h"

/* As rj_resource_new_channel(). */
struct rj_resource *rj_destination_new(struct rj_resource *owner, const char *channel,
                                       struct rj_error *error);

/* Lets the next two find it, until it is closed. */
bool rj_destination_index(struct rj_resource *destination, struct rj_error *error);
struct rj_resource *rj_destination_find(const struct rj_resource *owner, const char *channel);
struct rj_resource *rj_destination_find_id(const struct rj_resource *owner, int64_t id);

/* The driver has carried out a removal by the channel of a destination that it did not hold. If it
 * held another with that channel, that is the one that went. */
void rj_destination_forget_twin(const struct rj_resource *destination);

/* As the public calls. It takes the lock itself. */
int rj_destinations_visit(struct rj_resource *owner, rj_destination_visitor *visitor,
                          void *context);
