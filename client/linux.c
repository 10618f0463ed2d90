/* The client's platform on a real machine. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "client/platform.h"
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
 * harm. It is a raw call because sanitizers take mmap() for a write that races with that thread. */
static void retire(void *context, const struct rj_mapping *mapping)
{
    (void)context;
    syscall(SYS_mmap, mapping->memory, mapping->length, (long)(PROT_READ | PROT_WRITE),
            (long)(MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);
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

static void list_drivers_under(const char *parent, char *text, size_t size)
{
    DIR *listing = opendir(parent[0] != '\0' ? parent : "/");
    if (listing == NULL) {
        return;
    }
    for (int searched = 0; searched < MOST_ENTRIES_SEARCHED; searched++) {
        const struct dirent *entry = readdir(listing);
        if (entry == NULL) {
            break;
        }
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s/%s", parent, entry->d_name);
        size_t used = strlen(text);
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG &&
            used + strlen(path) + sizeof(", ") <= size && has_live_driver(path)) {
            snprintf(text + used, size - used, "%s%s", used > 0 ? ", " : "", path);
        }
    }
    closedir(listing);
}

/* Looks beside the directory, inside it, and in the usual place. */
static void find_drivers(void *context, const char *directory, char *text, size_t size)
{
    (void)context;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s", directory);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--) {
        path[end - 1] = '\0';
    }
    text[0] = '\0';
    list_drivers_under(path, text, size);
    bool has_seen_usual = strcmp(path, USUAL_PARENT) == 0;
    char *slash = strrchr(path, '/');
    if (slash != NULL) {
        *slash = '\0';
    }
    list_drivers_under(slash != NULL ? path : ".", text, size);
    if (!has_seen_usual && strcmp(path, USUAL_PARENT) != 0) {
        list_drivers_under(USUAL_PARENT, text, size);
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
    .find_drivers = find_drivers,
};
