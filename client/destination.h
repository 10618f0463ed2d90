/* What other parts need of a destination, which is a holding with an owner. */
#pragma once

#include "client/holding.h"

/* Whether removals can find it. */
void rj_destination_index(struct rj_holding *holding);
void rj_destination_unindex(struct rj_holding *holding);

/* The driver has carried out a removal by the channel of a destination that it did not hold. If it
 * held another with that channel, that is the one that went. */
void rj_destination_forget_twin(const struct rj_holding *holding);

/* The id that the application knows it by. */
int64_t rj_destination_id(const struct rj_holding *holding);

/* The same, from the id that the driver knows it by; or -1. */
int64_t rj_destination_id_of(const struct rj_holding *owner, int64_t registration_id);
