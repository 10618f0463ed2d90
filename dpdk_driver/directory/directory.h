/* The driver directory, held by one driver at a time. */
#pragma once

#include "dpdk_driver/directory/inheritance.h"
#include "dpdk_driver/settings/settings.h"
#include "dpdk_driver/threads/logger.h"
#include "shm/mapping.h"

/* Must not move once claimed. */
struct rj_directory {
    char path[RJ_DIRECTORY_SIZE]; /* absolute */
    struct rj_access access;
    struct rj_presence presence;
    bool is_claimed;
    struct rj_inheritance inheritance;
    int folders_made; /* how many of the last components of `path` */
};

/* Only names it. */
bool rj_directory_visit(struct rj_directory *directory,
                        const struct rj_directory_settings *settings, struct rj_fault *fault);

/* Takes the lock of one that has been visited. If a live driver has it, fault->os_error is EBUSY.
 */
bool rj_directory_lock(struct rj_directory *directory, struct rj_fault *fault);

/* Makes and locks the directory. If the settings resume, and what its last driver left is fit for
 * that, it becomes the inheritance; otherwise it is cleared away. After a failure there is nothing
 * to release. */
bool rj_directory_claim(struct rj_directory *directory,
                        const struct rj_directory_settings *settings, struct rj_logger *logger,
                        struct rj_fault *fault);

/* Makes and maps a file of at least `length` bytes in it, for clients too, with all its pages. A
 * successor's neighbours.dat and measures.dat have their names only after
 * rj_directory_publish_files(). */
bool rj_directory_make_file(const struct rj_directory *directory, const char *name, int64_t length,
                            struct rj_mapping *mapping, struct rj_fault *fault);

void rj_directory_publish_files(const struct rj_directory *directory);

enum rj_directory_fate {
    RJ_DIRECTORY_LEAVE,  /* as it is, for a successor */
    RJ_DIRECTORY_KEEP,   /* delete only the logs, and the state */
    RJ_DIRECTORY_DELETE, /* the directory too, unless somebody else's files are in it */
    RJ_DIRECTORY_UNDO,   /* delete the driver's files, and only the folders that the claim made */
};

/* Harmless on a zeroed directory. */
void rj_directory_release(struct rj_directory *directory, enum rj_directory_fate fate);
