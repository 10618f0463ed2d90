/* An application: a real libramjet client, with writers that enter all that they offer in a ledger,
 * and readers that check all that they get against it. */
#pragma once

#include "tests/sim/ledger.h"
#include "tests/sim/node.h"
#include "tests/sim/platform.h"

#define SIM_NOTICE_KINDS (RJ_NOTICE_RESUMED + 1)
#define SIM_LONGEST_MESSAGE (32 * 1024)

struct sim_app {
    struct rj_list link; /* in the world, until it quits */
    struct sim_process process;
    struct sim_world *world;
    struct sim_node *node;
    struct rj_client *client; /* NULL once it has quit */
    bool reconnects;
    struct rj_list writers;
    struct rj_list readers;
    int notices[SIM_NOTICE_KINDS];
    struct rj_error last_error; /* of a notice, or of an add that failed */
};

struct sim_writer {
    struct rj_list link;
    struct sim_app *app;
    struct rj_request *request; /* while it is being added */
    struct rj_publication *publication;
    struct sim_ledger *ledger;
    int32_t generation;
    bool is_exclusive;
    bool has_ended; /* a notice has said that it will not be restored */
    /* Both go into the ledger of each of its streams. */
    const struct sim_reader *meant_for;
    const struct sim_reader *reply_to;

    int64_t unsent;   /* it offers messages until this is 0 */
    int32_t shortest; /* their lengths are drawn from this range */
    int32_t longest;
    int64_t pause_ns; /* the most that it waits between bursts */
    int64_t next_ns;
    int64_t last_result;
};

/* One image, as one reader has seen it. */
struct sim_view {
    struct rj_list link;
    struct rj_image *image; /* NULL once it has ended */
    struct sim_ledger *ledger;
    int64_t position;   /* after the last whole message, or where it joined */
    int disconnections; /* of its client, before it began */
    bool was_complete;
    bool was_revoked;
    struct sim_writer *response; /* that a server has added for it, or NULL */
};

struct sim_reader {
    struct rj_list link;
    struct sim_app *app;
    struct rj_request *request;
    struct rj_subscription *subscription;
    struct rj_list views;

    int64_t paused_until_ns;
    int poll_limit;
    bool may_be_cut;        /* an image may end before its stream does */
    bool may_skip;          /* reliable=false */
    bool may_repeat;        /* an untethered reader joins again wherever the others are */
    bool believes_anything; /* its streams have no true ledger */

    int64_t received;
    int64_t last_received_ns;
    int images_begun;
    int images_ended;
    struct sim_view *latest;
};

/* NULL if the driver cannot be reached. */
struct sim_app *sim_app_try(struct sim_node *node, bool reconnects);
struct sim_app *sim_app(struct sim_node *node);

/* Both free the client. One that is killed tells nobody. */
void sim_app_quit(struct sim_app *app);
void sim_app_kill(struct sim_app *app);

/* Neither waits for the driver. If the add fails, `request` and the handle are both NULL. */
struct sim_writer *sim_writer_begin(struct sim_app *app, const char *channel, int32_t stream_id,
                                    bool is_exclusive);
struct sim_reader *sim_reader_begin(struct sim_app *app, const char *channel, int32_t stream_id);

/* Nor do these. Harmless a second time. */
void sim_writer_close(struct sim_writer *writer);
void sim_writer_revoke(struct sim_writer *writer);
void sim_reader_close(struct sim_reader *reader);

/* The reader's open image of the writer's stream, or NULL. */
struct sim_view *sim_view_of(const struct sim_reader *reader, const struct sim_writer *writer);

/* Whether the writer has nothing left to offer, and the reader's image has given all of it. */
bool sim_has_caught_up(const struct sim_reader *reader, const struct sim_writer *writer);

/* Ends a run: the applications quit, and within the time each driver must have answered every
 * command and freed all that it held. Then the drivers stop, and must leave no mbuf behind. */
void sim_wind_up(struct sim_world *world, int64_t within_ns);

/* For app.c. */
void sim_writer_settle(struct sim_writer *writer);
int sim_writer_work(struct sim_writer *writer);
void sim_reader_settle(struct sim_reader *reader);
int sim_reader_work(struct sim_reader *reader);
void sim_reader_on_notice(struct sim_reader *reader, const struct rj_client_notice *notice);
void sim_reader_drop_images(struct sim_reader *reader);
