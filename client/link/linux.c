/* The client's platform on a real machine. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "client/link/error.h"
#include "client/link/platform.h"
#include "shm/cnc.h"
#include "shm/presence.h"

#define USUAL_PARENT "/dev/shm"
#define STOCK_DRIVER_TIMEOUT_MS 10000
#define MOST_ENTRIES_SEARCHED 4096

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * RJ_SECOND + time.tv_nsec;
}

static int64_t now_ns(void *context)
{
    (void)context;
    return read_clock(CLOCK_MONOTONIC);
}

static int64_t coarse_ns(void *context)
{
    (void)context;
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

static int64_t epoch_ms(void *context)
{
    (void)context;
    return read_clock(CLOCK_REALTIME) / RJ_MILLISECOND;
}

static void pause_for(void *context, int64_t duration_ns)
{
    (void)context;
    if (duration_ns == 0) {
        sched_yield();
    } else {
        nanosleep(&(struct timespec){duration_ns / RJ_SECOND, duration_ns % RJ_SECOND}, NULL);
    }
}

static bool map(void *context, const char *path, enum rj_mapping_access access,
                struct rj_mapping *mapping, struct rj_fault *fault)
{
    (void)context;
    return rj_mapping_open(mapping, path, access, fault);
}

static void unmap(void *context, struct rj_mapping *mapping)
{
    (void)context;
    rj_mapping_close(mapping);
}

/* Zero pages take the file's place in one step, so a thread that is still at work there comes to no
 * harm. Under mlockall() the kernel would fill them at once, so they start elsewhere with no
 * access, and are unlocked before they move in. The move is a raw call because sanitizers take it
 * for a write that races with that thread. */
static void retire(void *context, const struct rj_mapping *mapping)
{
    (void)context;
    size_t length = (size_t)mapping->length;
    void *zeros = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (zeros != MAP_FAILED &&
        (syscall(SYS_munlock, zeros, length) != 0 ||
         mprotect(zeros, length, PROT_READ | PROT_WRITE) != 0 ||
         syscall(SYS_mremap, zeros, length, length, (long)(MREMAP_MAYMOVE | MREMAP_FIXED),
                 mapping->memory) == -1)) {
        munmap(zeros, length);
    }
}

static void *open_presence(void *context, const char *directory, struct rj_fault *fault)
{
    (void)context;
    struct rj_presence *presence = malloc(sizeof(*presence));
    if (presence == NULL) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, ENOMEM, "cannot open " RJ_PRESENCE_FILE);
    } else if (!rj_presence_open(presence, directory, O_RDWR, 0, fault)) {
        free(presence);
        return NULL;
    }
    return presence;
}

static void close_presence(void *context, void *presence)
{
    (void)context;
    rj_presence_close(presence);
    free(presence);
}

static bool lock(void *context, void *presence, int32_t byte)
{
    (void)context;
    return rj_presence_lock(presence, byte);
}

static void unlock(void *context, void *presence, int32_t byte)
{
    (void)context;
    rj_presence_unlock(presence, byte);
}

static bool is_held(void *context, void *presence, int32_t byte)
{
    (void)context;
    return rj_presence_is_held(presence, byte);
}

static bool has_live_driver(const char *directory)
{
    struct rj_fault fault;
    struct rj_presence presence;
    if (rj_presence_open(&presence, directory, O_RDONLY, 0, &fault)) {
        bool is_live = rj_presence_is_held(&presence, RJ_PRESENCE_DRIVER);
        rj_presence_close(&presence);
        return is_live;
    }
    char path[PATH_MAX];
    struct rj_mapping mapping;
    struct rj_cnc cnc;
    snprintf(path, sizeof(path), "%s/" RJ_CNC_FILE, directory);
    bool is_live = rj_mapping_open(&mapping, path, RJ_MAP_READ_ONLY, &fault) &&
                   rj_cnc_attach(&cnc, mapping.memory, mapping.length, &fault) == RJ_CNC_READY &&
                   rj_load_acquire(&cnc.commands.trailer->heartbeat_epoch_ms) >=
                       epoch_ms(NULL) - STOCK_DRIVER_TIMEOUT_MS;
    rj_mapping_close(&mapping);
    return is_live;
}

static void list_drivers_under(const char *parent, const char **lead, struct rj_error *error)
{
    DIR *listing = opendir(parent);
    if (listing == NULL) {
        return;
    }
    const struct dirent *entry;
    for (int left = MOST_ENTRIES_SEARCHED; left > 0 && (entry = readdir(listing)) != NULL; left--) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s/%s", strcmp(parent, "/") != 0 ? parent : "",
                 entry->d_name);
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG && has_live_driver(path)) {
            rj_error_append(error, "%s%s", *lead, path);
            *lead = ", ";
        }
    }
    closedir(listing);
}

/* A driver on huge pages keeps cnc.dat in a hugetlbfs, and leaves a link in its directory. */
static bool explain_link(const char *directory, struct rj_error *error)
{
    char path[PATH_MAX];
    char target[PATH_MAX] = "";
    snprintf(path, sizeof(path), "%s/" RJ_CNC_FILE, directory);
    if (readlink(path, target, sizeof(target) - 1) <= 0 || access(path, F_OK) == 0 ||
        !has_live_driver(directory)) {
        return false;
    }
    rj_error_set(error, RJ_ERROR_NO_DRIVER,
                 "a driver runs in %s, but %s is a link to %s, which this process cannot see",
                 directory, path, target);
    /* The driver makes the link's own folder afresh at each start, so a mount of it goes stale. */
    rj_error_append(error, ". In a container, also mount the host's %s at the same path",
                    dirname(dirname(target)));
    return true;
}

/* Looks inside the directory, beside it, and in the usual place. */
static void explain_absence(void *context, const char *directory, struct rj_error *error)
{
    (void)context;
    if (explain_link(directory, error)) {
        return;
    }
    const char *lead = ". Drivers are running in: ";
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s", directory);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--) {
        path[end - 1] = '\0';
    }
    list_drivers_under(path, &lead, error);
    bool has_seen_usual = strcmp(path, USUAL_PARENT) == 0;
    const char *parent = dirname(path);
    list_drivers_under(parent, &lead, error);
    if (!has_seen_usual && strcmp(parent, USUAL_PARENT) != 0) {
        list_drivers_under(USUAL_PARENT, &lead, error);
    }
}

const struct rj_client_platform rj_client_linux = {
    .now_ns = now_ns,
    .coarse_ns = coarse_ns,
    .epoch_ms = epoch_ms,
    .pause = pause_for,
    .map = map,
    .unmap = unmap,
    .retire = retire,
    .open_presence = open_presence,
    .close_presence = close_presence,
    .lock = lock,
    .unlock = unlock,
    .is_held = is_held,
    .explain_absence = explain_absence,
};
