#include "tests/sim/platform.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "shm/cnc.h"
#include "shm/presence.h"
#include "tests/sim/files.h"

struct presence {
    struct sim_file *file;
};

static int64_t now_ns(void *context)
{
    const struct sim_process *process = context;
    return process->world->now.ns + process->lost_ns;
}

static int64_t epoch_ms(void *context)
{
    return rj_epoch_ms(((struct sim_process *)context)->world->now);
}

static void pause_process(void *context, int64_t duration_ns)
{
    struct sim_process *process = context;
    if (process->is_dying) {
        process->lost_ns += rj_max(duration_ns, RJ_SECOND);
        return;
    }
    int64_t stalled_until_ns = process->actor.stalled_until_ns;
    process->actor.stalled_until_ns = RJ_NEVER;
    sim_run(process->world, rj_max(duration_ns, 1));
    process->actor.stalled_until_ns = stalled_until_ns;
}

static struct sim_file *open_file(void *context, const char *path, struct rj_fault *fault)
{
    struct sim_file *file = sim_file_open(((struct sim_process *)context)->world, path);
    if (file == NULL) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, ENOENT, "cannot open %s", path);
    }
    return file;
}

static bool map(void *context, const char *path, enum rj_mapping_access access,
                struct rj_mapping *mapping, struct rj_fault *fault)
{
    (void)access;
    if (((struct sim_process *)context)->cannot_map) {
        return rj_fail_os(fault, EMFILE, "cannot open %s", path);
    }
    const struct sim_file *file = open_file(context, path, fault);
    *mapping = file != NULL ? file->mapping : (struct rj_mapping){0};
    return file != NULL;
}

static void unmap(void *context, struct rj_mapping *mapping)
{
    if (mapping->memory != NULL) {
        sim_file_close(sim_file_at(((struct sim_process *)context)->world, mapping->memory));
    }
    *mapping = (struct rj_mapping){0};
}

static void *open_presence(void *context, const char *directory, struct rj_fault *fault)
{
    char path[RJ_FAULT_TEXT_SIZE];
    snprintf(path, sizeof(path), "%s/" RJ_CNC_FILE, directory);
    struct sim_file *file = open_file(context, path, fault);
    if (file == NULL) {
        return NULL;
    }
    struct presence *presence = RJ_NEW(struct presence);
    presence->file = file;
    return presence;
}

static bool is_held(void *context, void *presence, int32_t byte)
{
    (void)context;
    const void *holder = ((struct presence *)presence)->file->locks[byte];
    return holder != NULL && holder != presence;
}

static bool lock(void *context, void *presence, int32_t byte)
{
    if (is_held(context, presence, byte)) {
        return false;
    }
    ((struct presence *)presence)->file->locks[byte] = presence;
    return true;
}

static void unlock(void *context, void *presence, int32_t byte)
{
    (void)context;
    struct sim_file *file = ((struct presence *)presence)->file;
    if (file->locks[byte] == presence) {
        file->locks[byte] = NULL;
        file->has_unlocked = true;
    }
}

static void close_presence(void *context, void *presence)
{
    for (int32_t slot = 0; slot < RJ_CLIENT_SLOTS; slot++) {
        unlock(context, presence, RJ_PRESENCE_SLOT(slot));
    }
    sim_file_close(((struct presence *)presence)->file);
    free(presence);
}

struct rj_client_platform sim_platform(struct sim_process *process)
{
    return (struct rj_client_platform){
        .context = process,
        .now_ns = now_ns,
        .coarse_ns = now_ns,
        .epoch_ms = epoch_ms,
        .pause = pause_process,
        .map = map,
        .unmap = unmap,
        .open_presence = open_presence,
        .close_presence = close_presence,
        .lock = lock,
        .unlock = unlock,
        .is_held = is_held,
    };
}
