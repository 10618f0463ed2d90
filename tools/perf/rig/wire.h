/* Two network namespaces joined by a veth pair.
 *
 * They have no names, so they vanish with the last process or descriptor that holds them, however
 * the program ends. Without root they are made inside a user namespace, which the caller then stays
 * in. */
#pragma once

#include "tools/perf/site.h"

#define PERF_WIRE_INTERFACE(side) ((side) == PERF_NEAR ? "near" : "far")

/* Sets each site's `network`, which the caller closes, even after a failure. A site without a
 * device has its address given to the kernel. `bottleneck` is in bits a second from the near end
 * to the far one, or 0. */
bool perf_wire_create(struct perf_site sites[PERF_SIDES], int64_t bottleneck,
                      struct rj_fault *fault);
