/* A request is one command on its way: queued, then written, then finished.
 *
 * request.c starts and ends them for the application, queue.c writes them to the ring, and
 * outcome.c applies each result to the holding. */
#pragma once

#include "client/holding.h"

enum rj_request_role {
    RJ_REQUEST_ADD,
    RJ_REQUEST_REMOVE,
    RJ_REQUEST_TELL, /* has no holding, may use the headroom, and is never given up */
    RJ_REQUEST_ASK,  /* has no holding, and is given up like an add */
};

struct rj_request {
    struct rj_list link;
    struct rj_client_entry entry; /* by correlation id, while written */
    struct rj_client *client;
    struct rj_holding *holding; /* a reference, or NULL */
    enum rj_request_role role;
    enum rj_request_state state; /* released last, so that the owner can watch it with no lock */
    bool is_owned;               /* by the application; otherwise it frees itself */
    bool is_seen;                /* the owner knows that it is DONE */
    bool is_written;
    bool is_restore;
    bool is_undo;
    bool names_channel; /* a destination's removal that was written by channel, not by id */
    int32_t type;
    int32_t stream_id;
    int64_t target_id;
    int64_t argument;
    int64_t value;
    int64_t started_ns;
    struct rj_error *error; /* once FAILED; NULL if there was no memory for it */
    int32_t text_length;
    char text[]; /* if it has no holding */
};

/* A blocking call may queue past the limit: its threads and arguments are a bound already. */
enum rj_request_manner {
    RJ_REQUEST_ASYNC,
    RJ_REQUEST_BLOCKING,
};

/* ---- request.c ---- */

/* Lists a new holding and starts its add. On failure the holding is freed. */
struct rj_request *rj_request_add(struct rj_holding *holding, enum rj_request_manner manner,
                                  struct rj_error *error);

/* Closes a holding and starts its removal, by `type` if that is not 0. */
struct rj_request *rj_request_remove(struct rj_holding *holding, int32_t type, int64_t flags,
                                     struct rj_error *error);

/* Starts a command that has no holding. */
struct rj_request *rj_request_send(struct rj_client *client, enum rj_request_role role,
                                   const struct rj_command *command, enum rj_request_manner manner,
                                   struct rj_error *error);

/* Whether the client can take a command of this role now. */
bool rj_request_admit(struct rj_client *client, enum rj_request_role role,
                      enum rj_request_manner manner, struct rj_error *error);

/* Queues the add of a holding that an earlier driver held. False without memory. */
bool rj_request_restore(struct rj_holding *holding);

/* Queues the removal of a holding that nobody wants, unless one is under way. */
void rj_request_undo(struct rj_holding *holding);

/* The following take the lock themselves, and pass on a NULL request as failure. */

struct rj_request *rj_request_add_channel(struct rj_client *client,
                                          const struct rj_holding_kind *kind, const char *channel,
                                          int32_t stream_id, enum rj_request_manner manner,
                                          struct rj_error *error);
struct rj_request *rj_request_close_handle(struct rj_holding *holding, struct rj_error *error);

/* Waits, then releases the request. `value` may be NULL. */
bool rj_request_finish(struct rj_request *request, int64_t timeout_ns, int64_t *value,
                       struct rj_error *error);

/* The same for the add of a handle, which it returns. */
void *rj_request_finish_add(struct rj_request *request, int64_t timeout_ns, struct rj_error *error);

/* ---- queue.c ---- */

/* Appends to the queue. Nothing is written before rj_request_flush(). */
void rj_request_enqueue(struct rj_request *request);

/* Writes queued requests in order until one has to wait, and returns how many. */
int rj_request_flush(struct rj_client *client);

/* False, with the limit, if the ring can never take the request. */
bool rj_request_fits(const struct rj_request *request, struct rj_error *error);

/* Writes the client's farewell, if the ring has room for it now. */
bool rj_request_write_close(struct rj_client *client);

/* Says why a request, or with NULL the queue as a whole, is not getting on. */
void rj_request_diagnose(struct rj_client *client, const struct rj_request *request,
                         struct rj_error *error);

/* Names the command in its error. */
void rj_request_label(const struct rj_request *request, struct rj_error *error);

/* ---- outcome.c: each of these may free the request ---- */

/* Applies the driver's answer. */
void rj_request_answer(struct rj_request *request, const struct rj_event *event);

void rj_request_succeed(struct rj_request *request);
void rj_request_fail(struct rj_request *request, const struct rj_error *cause);

/* Ends it, DONE if `cause` is NULL, with no effect on its holding and no notice. */
void rj_request_end(struct rj_request *request, const struct rj_error *cause);

void rj_request_free(struct rj_request *request);
