/* Gives each network publication its class of traffic, from its channel and the operator's rules,
 * and keeps the sender up to date when those change. */
#pragma once

#include "dpdk_driver/conductor/resources/publication.h"

/* Works out and records the class of a publication that is about to be given to the sender. */
struct rj_traffic_class rj_classes_assign(struct rj_services *services,
                                          struct rj_driver_publication *publication);

/* Fails if a channel that would share the publication asks for another class. */
enum rj_step rj_classes_check_shared(struct rj_task *task, const struct rj_channel *uri,
                                     const struct rj_driver_publication *publication);

/* Both are copied. New publications get them at once, and the others by rj_classes_catch_up(). */
void rj_classes_configure(struct rj_streams *streams, const struct rj_traffic_rules *rules,
                          const struct rj_lines_config *lines);

/* Goes through a few of the publications that have not met the present rules. */
void rj_classes_catch_up(struct rj_streams *streams);
