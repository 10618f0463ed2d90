/* A request is one command on its way: queued, then written, then finished. This file keeps the
 * lists. queue.h writes requests to the ring, and outcome.h applies each result to the resource. */
#pragma once

#include "client/resources/notice.h"

enum rj_request_role {
    RJ_REQUEST_ADD,
    RJ_REQUEST_REMOVE,
    RJ_REQUEST_TELL, /* has no resource, may use the headroom, and is never given up */
    RJ_REQUEST_ASK,  /* has no resource, and is given up like an add */
};

/* All of one client's. */
struct rj_requests {
    int64_t retry_ns; /* when to try a full ring again, or 0; read with no lock */
    struct rj_link *link;
    struct rj_notices *notices;
    struct rj_list queued;   /* oldest first */
    struct rj_list written;  /* the same, awaiting answers */
    struct rj_list finished; /* those that the application still holds */
    struct rj_table *by_id;  /* the written ones */
    int32_t queued_count;
    int32_t written_count; /* the table has fewer if damaged shared memory repeats an id */
    int32_t restore_count; /* unfinished adds that restore a resource */
    bool has_unrestored;   /* one has failed, and is to be tried again */
    int64_t back_off_ns;
};

struct rj_request {
    struct rj_list node;
    struct rj_requests *all;
    struct rj_resource *resource; /* a reference, or NULL */
    enum rj_request_role role;
    enum rj_request_state state; /* released last, so that the owner can watch it with no lock */
    bool is_owned;               /* by the application; otherwise it frees itself */
    bool is_seen;                /* the owner knows that it is DONE */
    bool is_written;
    bool is_restore;
    bool is_undo;
    bool names_channel;        /* a destination's removal that was written by channel, not by id */
    struct rj_command command; /* as far as it is known before it is written */
    int64_t value;
    int64_t started_ns;
    struct rj_error *error; /* once FAILED; NULL if there was no memory for it */
    char text[];            /* of the command, if it has no resource */
};

static inline bool rj_request_is_urgent(enum rj_request_role role)
{
    return role == RJ_REQUEST_REMOVE || role == RJ_REQUEST_TELL;
}

/* Returns an unlisted request, or NULL without memory. A resource supplies the command's text and
 * stream id; without one the text is copied. */
struct rj_request *rj_request_new(struct rj_requests *all, enum rj_request_role role,
                                  struct rj_resource *resource, struct rj_command command);

/* The same for a removal, which closes the resource. Without memory the link is given up, as only
 * that keeps client and driver agreed. */
struct rj_request *rj_request_new_removal(struct rj_requests *all, struct rj_resource *resource,
                                          int32_t type);

/* Appends to the queue. Nothing is written before rj_requests_flush(). */
void rj_request_enqueue(struct rj_request *request);

/* Queues the removal of a resource that nobody wants, unless one is under way. */
void rj_requests_undo(struct rj_requests *all, struct rj_resource *resource);

/* Ends it, DONE if `cause` is NULL, with no effect on its resource and no notice. It is freed
 * unless the application owns it. */
void rj_request_end(struct rj_request *request, const struct rj_error *cause);
void rj_request_free(struct rj_request *request);

/* Names the command in its error. */
void rj_request_label(const struct rj_request *request, struct rj_error *error);

/* As rj_client_pending(). It takes the lock itself. */
int rj_requests_visit(struct rj_requests *all, rj_request_visitor *visitor, void *context);
