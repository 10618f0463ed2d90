/* A resource is anything that the driver holds for the client: a publication, a subscription, a
 * counter or a destination. This is what they share, the life cycle above all.
 *
 *   added ─▶ confirmed by the driver ─▶ closed, and its removal sent ─▶ forgotten ─▶ freed
 *
 * It is listed until it is forgotten, and freed once no request, notice or other resource refers to
 * it. `presence` follows the driver's side, which starts again with each connection. Each kind
 * keeps its own state in a private structure that begins with the resource. */
#pragma once

#include "client/link/logs.h"

enum rj_resource_presence {
    RJ_RESOURCE_ABSENT,
    RJ_RESOURCE_QUEUED,  /* its add is in the local queue */
    RJ_RESOURCE_WRITTEN, /* its add awaits an answer */
    RJ_RESOURCE_HELD,
    RJ_RESOURCE_LEAVING, /* its removal awaits an answer */
};

enum rj_resource_class {
    RJ_RESOURCE_PUBLICATION,
    RJ_RESOURCE_SUBSCRIPTION,
    RJ_RESOURCE_COUNTER,
    RJ_RESOURCE_DESTINATION,
};

/* The ways in which a channel can name another resource; see naming.h. */
enum rj_resource_naming {
    RJ_NAMED_BY_RESPONSE_ID,
    RJ_NAMED_BY_SESSION_ID,
    RJ_NAMED_BY_ENTITY_TAG,
    RJ_NAMED_BY_CHANNEL_TAG,
    RJ_NAMINGS,
};

struct rj_resource;

/* What differs between kinds. Any of the functions may be NULL. */
struct rj_resource_kind {
    enum rj_resource_class class;
    int32_t add_command;
    int32_t remove_command; /* 0 if it cannot be removed */
    int32_t reply;          /* the event that confirms the add */
    size_t size;            /* of the kind's structure */
    size_t handle_offset;   /* of the application's handle in it */

    /* Fills in what the add command needs beyond the stream id and the text. */
    void (*describe)(const struct rj_resource *resource, struct rj_command *command);
    /* Starts to use what the driver has made. A publication's log has been opened. */
    bool (*bind)(struct rj_resource *resource, const struct rj_event *event,
                 struct rj_error *error);
    /* Stops using it. It may be called when nothing is bound. */
    void (*unbind)(struct rj_resource *resource);
    void (*destroy)(struct rj_resource *resource);
};

/* All of one client's. */
struct rj_resources {
    struct rj_link *link;
    struct rj_client_logs logs;
    struct rj_list list;    /* oldest first, but for destinations, which their owners list */
    struct rj_table *index; /* a key's second word is a class, or a destination's owner */
    int64_t last_destination_id;
};

struct rj_resource {
    const struct rj_resource_kind *kind;
    struct rj_resources *all;
    struct rj_list node;
    int32_t references;

    /* What the application asked for. */
    const char *text; /* channel or label */
    int32_t stream_id;
    int64_t destination_id;
    struct rj_resource *owner; /* of a destination; a reference */
    struct rj_list destinations;
    rj_client_notice_handler *on_notice; /* in place of the client's, or NULL */
    void *notice_context;
    int64_t close_flags; /* of its removal */
    bool is_lent;        /* the library added it, and the application may not close it */

    /* What this connection knows it by. */
    enum rj_resource_presence presence;
    char *translation;       /* of the channel, or NULL if it serves as it is */
    int64_t registration_id; /* the correlation id of its latest add; read with no lock */
    int64_t target_id;       /* what destination commands and events name it by */
    int32_t session_id;      /* of a publication */
    int32_t status_counter_id;
    struct rj_key key;
    struct rj_list twins; /* a ring of those with the same key; all NULL while not in the index */

    bool is_confirmed; /* the driver has held it at some time, so it is worth restoring */
    bool is_reviewed;  /* `named` has been filled in */
    bool has_failed_to_restore;
    bool has_ended; /* it is the application's still, but will never be restored */
    bool is_closed;
    bool is_forgotten;
    struct rj_resource *named[RJ_NAMINGS]; /* references, or NULL, until it is forgotten */
};

/* Returns a zeroed structure of the kind's size, unlisted, with one reference. */
struct rj_resource *rj_resource_new(struct rj_resources *all, const struct rj_resource_kind *kind,
                                    const char *text, struct rj_error *error);

/* The same, once it has checked an application's channel. */
struct rj_resource *rj_resource_new_channel(struct rj_resources *all,
                                            const struct rj_resource_kind *kind,
                                            const char *channel, int32_t stream_id,
                                            struct rj_error *error);

static inline struct rj_resource *rj_resource_retain(struct rj_resource *resource)
{
    resource->references++;
    return resource;
}

static inline void *rj_resource_handle(struct rj_resource *resource)
{
    return (char *)resource + resource->kind->handle_offset;
}

/* NULL is ignored. */
void rj_resource_release(struct rj_resource *resource);

/* Takes it out of the index too. */
void rj_resource_unbind(struct rj_resource *resource);

/* Stops the application's use of it. Only a destination can be opened again. */
void rj_resource_close(struct rj_resource *resource);

/* Closes it, unlists it with its destinations, and drops the first reference; once only. */
void rj_resource_forget(struct rj_resource *resource);

bool rj_resource_index(struct rj_resource *resource, struct rj_key key, struct rj_error *error);

/* The next with this key after `after`, oldest first; the first if that is NULL; else NULL. */
struct rj_resource *rj_resource_find(const struct rj_resources *all, struct rj_key key,
                                     const struct rj_resource *after);

/* As the public calls. They take the lock themselves. */
enum rj_client_channel_status rj_resource_channel_status(const struct rj_resource *resource);
int rj_resource_local_addresses(const struct rj_resource *resource,
                                struct rj_client_address *addresses, int capacity);
