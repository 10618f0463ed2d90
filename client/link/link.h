/* A client's link to its driver, through one connection after another: the only way by which
 * commands go out and events come in.
 *
 * It has the client's one mutex. Unless a header says otherwise, every function below client/
 * needs that lock, except those of data_path/, which never take it. */
#pragma once

#include <pthread.h>

#include "client/link/connection.h"
#include "shm/events.h"
#include "shm/list.h"

#define RJ_LINK_EVENT_BUFFER 16384 /* stock drivers send longer events than ours */

enum rj_link_state {
    RJ_LINK_DETACHED, /* see `cause` */
    RJ_LINK_ATTACHED,
    RJ_LINK_CLOSING,
    RJ_LINK_CLOSED,
};

/* A file of the driver's. It is the start of a block from malloc(). */
struct rj_link_file {
    struct rj_list node;
    struct rj_mapping mapping;
    int64_t generation; /* of the connection that it came by */
    int32_t readers;    /* who may be reading it however long ago that connection ended */
    int64_t retire_ns;  /* once the connection has ended: when to give its pages back */
    bool is_retired;
    struct rj_link_file **owner; /* set to NULL when the link frees the file; may be NULL */
};

struct rj_link {
    /* What any thread may read, with no lock, to learn whether there is work. */
    const int64_t *event_tail; /* the driver's, or `event_cursor` when there is none */
    int64_t event_cursor;
    int64_t tick_ns; /* when the timed duties are next due, by the coarse clock */

    struct rj_client *client; /* to hand to the application */
    struct rj_client_platform platform;
    struct rj_client_options options; /* with its defaults filled in */
    pthread_mutex_t lock;
    enum rj_link_state state;
    struct rj_error cause; /* if it has a code while ATTACHED, the next turn detaches */

    struct rj_connection *connection; /* NULL when DETACHED or CLOSED */
    struct rj_connection latest;
    struct rj_link_file *cnc_file;
    int64_t generation; /* counts the connections that have ended */
    int64_t first_id;   /* any id below it may be one that an earlier connection gave out */

    struct rj_list files;      /* of this connection */
    struct rj_list old_files;  /* of those that ended, oldest first */
    struct rj_list free_files; /* to unmap once the lock is let go */
    int64_t sweep_ns;
    uint8_t event[RJ_LINK_EVENT_BUFFER];
};

/* Set the client, the platform and the options first, and zero the rest. Neither needs the lock. */
void rj_link_init(struct rj_link *link);
void rj_link_destroy(struct rj_link *link);

static inline void rj_link_lock(struct rj_link *link)
{
    pthread_mutex_lock(&link->lock);
}

void rj_link_unlock(struct rj_link *link);

/* The clocks need no lock. */
#define rj_link_now(link) RJ_PLATFORM(&(link)->platform, now_ns)
#define rj_link_coarse_now(link) RJ_PLATFORM(&(link)->platform, coarse_ns)

static inline bool rj_link_is_closed(const struct rj_link *link)
{
    return link->state >= RJ_LINK_CLOSING;
}

/* Otherwise says why not. */
bool rj_link_is_attached(const struct rj_link *link, struct rj_error *error);

/* One try at a new connection. */
bool rj_link_attach(struct rj_link *link, struct rj_error *error);

/* Has the current or next turn leave the driver. The first cause stands. */
void rj_link_give_up(struct rj_link *link, const struct rj_error *cause);

/* Ends the connection, if there is one. Its files stay mapped until rj_link_sweep(). */
void rj_link_leave(struct rj_link *link);

/* Takes the next event, whose text is valid until the next call. False if there is none, or if the
 * link has been given up. The driver keeps what was read until rj_link_acknowledge(). */
bool rj_link_read(struct rj_link *link, struct rj_event *event);
void rj_link_acknowledge(struct rj_link *link);

/* Takes over a mapping of this connection, and keeps *owner pointing at it. */
void rj_link_keep_file(struct rj_link *link, struct rj_link_file *file,
                       struct rj_link_file **owner);
void rj_link_free_file(struct rj_link *link, struct rj_link_file *file);

/* Lets go of the files of ended connections that have no readers. An offer takes no lock and may
 * still be at work in one, so that has two steps. The pages go a second after the end, and leave
 * harmless addresses. Those go a second after the end of a later connection. */
void rj_link_sweep(struct rj_link *link, int64_t now_ns);
