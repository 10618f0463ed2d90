/* What the end of a request means for its resource. Each of these may free the request. */
#pragma once

#include "client/requests/request.h"

/* Applies an event that may answer a request. It is for the one thread that reads events, and lets
 * go of the lock to map a publication's log. */
void rj_requests_answer(struct rj_requests *all, const struct rj_event *event);

void rj_request_succeed(struct rj_request *request);
void rj_request_fail(struct rj_request *request, const struct rj_error *cause);
