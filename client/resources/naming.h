/* What a channel names that means something only to one run of a driver: the id of an image or of a
 * subscription, a session, a position or a tag. A later driver may have given the same number to
 * somebody else, so it must never be sent there as it is. docs/client.md has the rules. */
#pragma once

#include "client/resources/resource.h"

/* For the application's add. False if the channel has an id from an earlier connection. */
bool rj_naming_admit(struct rj_resource *resource, struct rj_error *error);

/* For when the driver is lost, and before each restoration. The first call finds the resources that
 * the channel names. Returns why it can never be restored, or NULL. */
const char *rj_naming_review(struct rj_resource *resource);

/* For a restoration, once the driver holds all that it names. False without memory. */
bool rj_naming_translate(struct rj_resource *resource, struct rj_error *error);
