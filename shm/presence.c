#include "shm/presence.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* fork() concerns the whole process, so the list of what a child must close does too. */
static pthread_mutex_t open_files_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct rj_list open_files = {&open_files, &open_files};
static pthread_once_t fork_handlers_once = PTHREAD_ONCE_INIT;

static void lock_open_files(void)
{
    pthread_mutex_lock(&open_files_mutex);
}

static void unlock_open_files(void)
{
    pthread_mutex_unlock(&open_files_mutex);
}

static void forget(struct rj_presence *presence)
{
    close(presence->descriptor);
    presence->descriptor = -1;
    rj_list_remove(&presence->link);
}

static void close_all_in_child(void)
{
    RJ_LIST_EACH (presence, &open_files, struct rj_presence, link) {
        forget(presence);
    }
    unlock_open_files();
}

static void install_fork_handlers(void)
{
    pthread_atfork(lock_open_files, unlock_open_files, close_all_in_child);
}

bool rj_presence_open(struct rj_presence *presence, const char *directory, int flags, unsigned mode,
                      struct rj_fault *fault)
{
    char path[PATH_MAX];
    presence->descriptor = -1;
    if (snprintf(path, sizeof(path), "%s/" RJ_PRESENCE_FILE, directory) >= (int)sizeof(path)) {
        return rj_fail_os(fault, ENAMETOOLONG, "cannot use the directory %s", directory);
    }
    pthread_once(&fork_handlers_once, install_fork_handlers);
    lock_open_files();
    presence->descriptor = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, mode);
    int error = errno;
    if (presence->descriptor >= 0) {
        rj_list_append(&open_files, &presence->link);
    }
    unlock_open_files();
    return presence->descriptor >= 0 || rj_fail_os(fault, error, "cannot open %s", path);
}

void rj_presence_close(struct rj_presence *presence)
{
    lock_open_files();
    if (presence->descriptor >= 0) {
        forget(presence);
    }
    unlock_open_files();
}

static struct flock one_byte(short type, int32_t byte)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool rj_presence_lock(const struct rj_presence *presence, int32_t byte)
{
    struct flock lock = one_byte(F_WRLCK, byte);
    return fcntl(presence->descriptor, F_OFD_SETLK, &lock) == 0;
}

void rj_presence_unlock(const struct rj_presence *presence, int32_t byte)
{
    struct flock lock = one_byte(F_UNLCK, byte);
    fcntl(presence->descriptor, F_OFD_SETLK, &lock);
}

bool rj_presence_is_held(const struct rj_presence *presence, int32_t byte)
{
    struct flock lock = one_byte(F_WRLCK, byte);
    return fcntl(presence->descriptor, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}
