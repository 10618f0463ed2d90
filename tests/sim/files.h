/* Files in memory. One lasts until it is unlinked and its last user has let go, so that under ASan
 * a later touch is caught. */
#pragma once

#include "shm/mapping.h"
#include "tests/sim/world.h"

struct sim_file {
    struct rj_list link;
    struct rj_mapping mapping;
    int users;
    bool is_linked;
    bool is_kept;
    void *saved;
    /* For a cnc.dat, which stands for its directory's lock file too: who holds each byte. */
    const void **locks;
    bool has_unlocked;
    char path[];
};

/* Zeroed, and with one user. */
struct sim_file *sim_file_create(struct sim_world *world, const char *path, int64_t length);

/* Adds a user. NULL if there is no such file. */
struct sim_file *sim_file_open(struct sim_world *world, const char *path);

struct sim_file *sim_file_at(struct sim_world *world, const void *memory);
void sim_file_close(struct sim_file *file);

/* The creator's close. */
void sim_file_delete(struct sim_file *file);

/* For a process that is killed: what it writes to these files while its memory is freed is undone.
 */
void sim_files_save(struct sim_world *world, const char *path_prefix);
bool sim_files_restore(struct sim_world *world); /* returns whether it had written anything */

/* Deletes the logs under a prefix that are not marked as kept, and clears the marks. */
void sim_files_sweep(struct sim_world *world, const char *path_prefix);
