#include "tests/unit/client/mock_platform.h"

#include <stdlib.h>

#include "shm/presence.h"

static int64_t now_ns(void *context)
{
    const struct mock *mock = context;
    return mock->has_real_clock ? rj_client_linux.now_ns(NULL) : mock->now_ns;
}

static int64_t epoch_ms(void *context)
{
    return INT64_C(1700000000000) + now_ns(context) / RJ_MILLISECOND;
}

static void pause_for(void *context, int64_t duration_ns)
{
    struct mock *mock = context;
    if (mock->has_real_clock) {
        rj_client_linux.pause(NULL, duration_ns);
    } else {
        mock->now_ns += duration_ns;
    }
}

/* The path of a log is its address. */
static bool map(void *context, const char *path, enum rj_mapping_access access,
                struct rj_mapping *mapping, struct rj_fault *fault)
{
    struct mock *mock = context;
    bool is_log = access == RJ_MAP_PRE_TOUCHED;
    int error = is_log ? mock->log_error : mock->cnc_error;
    if (error != 0) {
        return rj_fail_os(fault, error, "cannot open %s", path);
    }
    *mapping = is_log ? (struct rj_mapping){(void *)strtoull(path, NULL, 16),
                                            rj_log_file_length(MOCK_TERM, RJ_PAGE_MIN)}
                      : mock->file;
    rj_fetch_add(&mock->mapped, 1);
    if (is_log && rj_load_acquire(&mock->holds_mappings)) {
        rj_fetch_add(&mock->held_mappings, 1);
        for (int left_ms = 20000; left_ms > 0 && rj_load_acquire(&mock->holds_mappings);
             left_ms--) {
            pause_for(mock, RJ_MILLISECOND);
        }
        rj_fetch_add(&mock->held_mappings, -1);
    }
    if (mock->map_ns > 0) {
        pause_for(mock, mock->map_ns);
        mock->longest_silence_ms =
            rj_max(mock->longest_silence_ms, epoch_ms(mock) - mock->heartbeats[0]->value);
    }
    return true;
}

static void unmap(void *context, struct rj_mapping *mapping)
{
    (void)mapping;
    rj_fetch_add(&((struct mock *)context)->mapped, -1);
}

static void retire(void *context, const struct rj_mapping *mapping)
{
    (void)mapping;
    rj_fetch_add(&((struct mock *)context)->retired, 1);
}

static void *open_presence(void *context, const char *directory, struct rj_fault *fault)
{
    (void)context;
    (void)directory;
    (void)fault;
    return malloc(1);
}

static void close_presence(void *context, void *presence)
{
    struct mock *mock = context;
    for (size_t byte = 0; byte < RJ_COUNT_OF(mock->slot_locks); byte++) {
        void *holder = presence;
        (void)rj_compare_exchange(&mock->slot_locks[byte], &holder, NULL);
    }
    free(presence);
}

static bool lock(void *context, void *presence, int32_t byte)
{
    void *nobody = NULL;
    return rj_compare_exchange(&((struct mock *)context)->slot_locks[byte], &nobody, presence);
}

static void unlock(void *context, void *presence, int32_t byte)
{
    (void)presence;
    rj_store_release(&((struct mock *)context)->slot_locks[byte], NULL);
}

static bool is_held(void *context, void *presence, int32_t byte)
{
    (void)presence;
    return byte == RJ_PRESENCE_DRIVER && ((struct mock *)context)->is_alive;
}

struct rj_client_platform mock_platform(struct mock *mock)
{
    return (struct rj_client_platform){
        .context = mock,
        .now_ns = now_ns,
        .coarse_ns = now_ns,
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
    };
}
