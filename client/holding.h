/* A holding is anything that the driver holds for the client: a publication, a subscription, a
 * counter or a destination. This is what they share, the life cycle above all.
 *
 *   added ─▶ confirmed by the driver ─▶ closed, and its removal sent ─▶ forgotten ─▶ freed
 *
 * It is listed until it is forgotten, and freed once no request, notice or destination refers to
 * it. `presence` follows the driver's side, which starts again with each attachment. */
#pragma once

#include "client/client.h"
#include "shm/commands.h"
#include "shm/events.h"

enum rj_holding_presence {
    RJ_HOLDING_ABSENT,
    RJ_HOLDING_QUEUED,  /* its add is in the local queue */
    RJ_HOLDING_WRITTEN, /* its add awaits an answer */
    RJ_HOLDING_HELD,
    RJ_HOLDING_LEAVING, /* its removal awaits an answer */
};

struct rj_holding;

/* What differs between kinds. Any of the functions may be NULL. */
struct rj_holding_kind {
    int32_t add_command;
    int32_t remove_command; /* 0 if it cannot be removed */
    int32_t reply;          /* the event that confirms the add */
    size_t size;            /* of the structure that begins with the holding */

    /* Fills in what the add command needs beyond the stream id and the text. */
    void (*describe)(const struct rj_holding *holding, struct rj_command *command);
    /* Starts to use what the driver has made. */
    bool (*bind)(struct rj_holding *holding, const struct rj_event *event, struct rj_error *error);
    /* Stops using it. It may be called when nothing is bound. */
    void (*unbind)(struct rj_holding *holding);
    void (*destroy)(struct rj_holding *holding);
};

struct rj_holding {
    const struct rj_holding_kind *kind;
    struct rj_client *client;
    struct rj_list link;
    struct rj_client_entry entry;
    int32_t references;
    enum rj_holding_presence presence;
    bool is_confirmed; /* the driver has held it at some time, so it is worth restoring */
    bool is_closed;
    bool is_forgotten;
    bool has_failed_to_restore;

    int64_t registration_id; /* the correlation id of its latest add; read with no lock */
    int64_t target_id;       /* what destination commands and events name it by */
    int32_t status_counter_id;
    int32_t stream_id;
    struct rj_text text;      /* channel or label, with a terminator */
    struct rj_holding *owner; /* of a destination */
    struct rj_list destinations;
};

/* Returns a zeroed structure of the kind's size, unlisted, with one reference. Needs no lock. */
struct rj_holding *rj_holding_new(struct rj_client *client, const struct rj_holding_kind *kind,
                                  struct rj_text text, struct rj_error *error);

/* Checks an application's channel. Needs no lock. */
bool rj_holding_check_channel(const char *channel, struct rj_text *text, struct rj_error *error);

static inline struct rj_holding *rj_holding_retain(struct rj_holding *holding)
{
    holding->references++;
    return holding;
}

/* NULL is ignored. */
void rj_holding_release(struct rj_holding *holding);

/* Stops the application's use of it. Only a destination can be opened again. */
void rj_holding_close(struct rj_holding *holding);

/* Closes it, unlists it with its destinations, and drops the first reference; once only. */
void rj_holding_forget(struct rj_holding *holding);

void rj_holding_unbind(struct rj_holding *holding);
