/* From the local queue to the command ring. */
#pragma once

#include "client/requests/request.h"

/* Writes queued requests in order until one has to wait, and returns how many. */
int rj_requests_flush(struct rj_requests *all);

/* False if the driver is too old for the request, or its ring too small. */
bool rj_request_is_possible(const struct rj_request *request, struct rj_error *error);

/* Says why a written request, or one in the queue, is not getting on. */
void rj_requests_diagnose(const struct rj_requests *all, bool is_written, struct rj_error *error);
