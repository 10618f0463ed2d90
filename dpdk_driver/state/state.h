/* The records in resume.dat, which change in transactions.
 *
 * The owner of a thing embeds an rj_saved in it, and says when the thing appears, changes and goes.
 * At the commit, each that has changed is written anew, and one store then makes all of that count.
 * So a driver that is killed at any instruction leaves the state of its last commit. A record is
 * never changed in place, and there is nothing to compact.
 *
 * With no file, every call does nothing. One thread at a time. */
#pragma once

#include "dpdk_driver/state/state_file.h"
#include "shm/codec.h"
#include "shm/list.h"

#define RJ_LONGEST_RECORD 32768

/* All zeros stands for a thing that is not saved. */
struct rj_saved {
    struct rj_list changed_link;
    int64_t order; /* counts up from 1, and names the record in others */
    int32_t kind;
    int32_t cell; /* its first; negative until it is written */
    uint32_t checksum;
};

struct rj_state {
    bool has_changed; /* since the last commit */
    struct rj_state_file file;
    struct rj_state_commit commit; /* the last, with the sum kept up to date */
    struct rj_list changed;
    int64_t last_order;
    int32_t *links; /* by cell: the next of its record, or of its list */
    int32_t extent;
    int32_t used;
    int32_t free_cells;
    int32_t dying_cells; /* they are free after the next commit */
    uint8_t *buffer;
};

/* It writes nothing to the file. False if memory is short; destroy it either way. */
bool rj_state_init(struct rj_state *state, const struct rj_state_file *file);
void rj_state_destroy(struct rj_state *state);

static inline bool rj_state_is_kept(const struct rj_state *state)
{
    return state->file.header != NULL;
}

/* Whether half of the file is still free. That half is for commands and events in transit, and for
 * a successor, whose first commit writes everything anew. */
static inline bool rj_state_has_room(const struct rj_state *state)
{
    return state->used <= state->file.identity.cell_count / 2;
}

void rj_state_enter(struct rj_state *state, struct rj_saved *saved, int32_t kind);

/* Both ignore a thing that was never entered. */
void rj_state_touch(struct rj_state *state, struct rj_saved *saved);
void rj_state_forget(struct rj_state *state, struct rj_saved *saved);

/* Writes a thing's record, of at most RJ_LONGEST_RECORD bytes. */
typedef void rj_state_encoder(void *context, const struct rj_saved *saved, struct rj_codec *codec);

/* False if some record found no room. The state is then marked as incomplete, until a later commit
 * has written all. */
bool rj_state_commit(struct rj_state *state, int64_t command_head, rj_state_encoder *encode,
                     void *context);

/* A private copy, whose checksum was right. */
struct rj_state_record {
    int64_t order;
    int32_t kind;
    int32_t length;
    int32_t cell;
    uint8_t *bytes;
};

/* By kind, and oldest first within a kind. */
struct rj_state_records {
    struct rj_state_commit commit;
    struct rj_state_record *rows;
    int32_t count;
};

/* Reads the state of the last commit. If the file `is_live`, its driver may be writing: the result
 * is then a rough view, without the records that were changing. Free it after a failure too. */
bool rj_state_read(const struct rj_state_file *file, bool is_live, struct rj_state_records *records,
                   struct rj_fault *fault);
void rj_state_records_free(struct rj_state_records *records);

/* For a successor that has entered all that it restored from `records`: its first commit replaces
 * them. */
void rj_state_supersede(struct rj_state *state, const struct rj_state_records *records);
