/* The application's side of a request: starting it, waiting for it, and letting it go. */
#pragma once

#include "client/client.h"

/* A blocking call may queue past the limit: its threads and arguments are a bound already. */
enum rj_call_manner {
    RJ_CALL_ASYNC,
    RJ_CALL_BLOCKING,
};

/* Whether the client can take a command of this role now. It may take a turn at the work. */
bool rj_call_admit(struct rj_client *client, enum rj_request_role role, enum rj_call_manner manner,
                   struct rj_error *error);

/* Hands a new request to the application and sets it going, or frees it. NULL is taken for a lack
 * of memory. */
struct rj_request *rj_call_start(struct rj_request *request, struct rj_error *error);

/* Lists a new resource and starts its add, or frees it. NULL is passed on. */
struct rj_request *rj_call_add(struct rj_resource *resource, enum rj_call_manner manner,
                               struct rj_error *error);

/* Closes a resource and starts its removal, by `type` if that is not 0. */
struct rj_request *rj_call_remove(struct rj_resource *resource, int32_t type, int64_t flags,
                                  struct rj_error *error);

/* These take the lock themselves, wait, and release the request; NULL is passed on as a failure.
 * `value` may be NULL. The second is for the add of a handle, which it returns. */
bool rj_call_finish(struct rj_request *request, int64_t timeout_ns, int64_t *value,
                    struct rj_error *error);
void *rj_call_finish_add(struct rj_request *request, int64_t timeout_ns, struct rj_error *error);
