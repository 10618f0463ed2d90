/* The folders that hold a driver's files: the driver directory, and its twin on hugetlbfs.
 *
 *   ramjet.lock  cnc.dat  loss-report.dat  neighbours.dat  measures.dat  capture.dat
 *   resume.dat  control.sock  publications/  images/  pool/
 *
 * Nothing here follows a link that another user made, or deletes a name that is not a driver's. */
#pragma once

#include <limits.h>

#include "shm/mapping.h"
#include "shm/presence.h"

#define RJ_PUBLICATIONS_FOLDER "publications"
#define RJ_IMAGES_FOLDER "images"
#define RJ_POOL_FOLDER "pool"
#define RJ_CONTROL_SOCKET "control.sock"
#define RJ_LOG_SUFFIX ".logbuffer"
#define RJ_NEW_SUFFIX ".new" /* of a file that is yet to take the place of another */

/* Who may use a driver's files. */
struct rj_access {
    unsigned file_mode;
    int64_t group; /* or -1 */
};

struct rj_file_path {
    char text[PATH_MAX];
};

struct rj_file_path rj_file_path_join(const char *folder, const char *name);

/* The same, with RJ_NEW_SUFFIX. */
struct rj_file_path rj_file_path_new(const char *folder, const char *name);

/* Relative to either folder. */
struct rj_log_name {
    char text[64];
};

struct rj_log_name rj_log_name_in(const char *folder, int64_t number);

/* The name under which a log is listed. */
static inline struct rj_log_name rj_log_name_of(int64_t id, bool is_image)
{
    return rj_log_name_in(is_image ? RJ_IMAGES_FOLDER : RJ_PUBLICATIONS_FOLDER, id);
}

/* Takes the last component off. */
void rj_file_path_ascend(struct rj_file_path *path);

/* `group` is a name, a number, or empty for none. */
bool rj_access_init(struct rj_access *access, unsigned file_mode, const char *group,
                    struct rj_fault *fault);

/* Makes whatever is missing of an absolute path, refusing any link on it that belongs to neither
 * this user nor root. Adds the number of folders made to *made, after a failure too. */
bool rj_folder_make_path(const char *path, int *made, struct rj_fault *fault);

/* Whether other users are unable to swap what this user puts in the folder. */
bool rj_folder_is_trusted(const char *path, struct rj_fault *fault);

/* Whether it is this user's and serves no other purpose, so that its mode may be changed. */
bool rj_folder_is_dedicated(const char *path);

/* Gives a folder the group and mode that go with `access`. */
bool rj_folder_restrict(const char *path, const struct rj_access *access, struct rj_fault *fault);

/* Takes the driver's byte of the folder's lock file, which is made if need be. If a driver holds
 * it, fault->os_error is EBUSY. On failure `presence` is left closed. */
bool rj_folder_lock(const char *path, struct rj_presence *presence, struct rj_fault *fault);

/* The same, with a second's patience for a driver that is dying. */
bool rj_folder_lock_soon(const char *path, struct rj_presence *presence, struct rj_fault *fault);

/* Opens the folder's locked lock file to the clients that `access` allows. */
bool rj_folder_share_lock(const char *path, const struct rj_access *access,
                          const struct rj_presence *presence, struct rj_fault *fault);

/* Makes the folders for logs. */
bool rj_folder_furnish(const char *path, const struct rj_access *access, struct rj_fault *fault);

/* Maps a file, if it is a plain one of this user's. */
bool rj_folder_open_own(struct rj_mapping *mapping, const char *path, enum rj_mapping_access access,
                        struct rj_fault *fault);

/* Whether the log of that number in one of the folders for logs is to stay. */
typedef bool rj_log_is_wanted(void *context, const char *folder, int64_t number);

/* Deletes the logs; all of them if `is_wanted` is NULL. */
void rj_folder_delete_logs(const char *path, rj_log_is_wanted *is_wanted, void *context);

/* Deletes all of a driver's files and folders in it, but for the lock file. */
void rj_folder_clear(const char *path);

/* Clears it, deletes the lock file and, if `with_folder` and nothing else is in it, the folder. */
void rj_folder_delete(const char *path, bool with_folder);
