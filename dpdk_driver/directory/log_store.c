#include "dpdk_driver/directory/log_store.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/threads/clock.h"
#include "shm/invariant.h"
#include "shm/log.h"

#define DEFAULT_POOLED_LOGS 2
#define LONGEST_DEFAULT_POOLED_TERM (64 * 1024 * 1024)
#define REFILL_RETRY_NS RJ_SECOND
#define SHORT_POOL "the log pool is short, so some logs will be made on demand: %s"
#define TURN_NS (50 * RJ_MICROSECOND)

struct pooled_log {
    struct rj_mapping mapping;
    int64_t serial;
    int32_t page_size;
};

/* The pool's logs of one term length on one NUMA node. */
struct shelf {
    struct rj_queue *logs; /* from the log thread to the conductor */
    int32_t term_length;
    int32_t wanted;
    int numa_node;
};

struct rj_log_pool {
    struct shelf shelves[RJ_MAX_POOL_SIZES * RJ_PATH_COUNT];
    int32_t shelf_count;
};

struct rj_log_store {
    struct rj_log_store_parts parts;
    pthread_mutex_t working; /* held by whoever makes or frees logs; never by a polling thread */
    struct rj_log_pool *pool;
    struct rj_old_logs old_logs;
    bool keeps_logs;
    int64_t first_serial;
    int64_t next_serial;
    int64_t refill_ns; /* not before this, after a failure */
    bool has_warned;
};

/* The whole pool lies in one folder. */
static void pooled_path(const struct rj_log_store *store, int64_t serial,
                        char path[RJ_LOG_PATH_SIZE])
{
    const struct rj_storage *storage = store->parts.storage;
    snprintf(path, RJ_LOG_PATH_SIZE, "%s/" RJ_POOL_FOLDER "/%" PRId64 RJ_LOG_SUFFIX,
             store->parts.has_huge_pages ? storage->huge_path : storage->directory->path, serial);
}

static void unshelve(struct rj_log_store *store, const struct pooled_log *log,
                     struct rj_log_file *file)
{
    file->mapping = log->mapping;
    file->page_size = log->page_size;
    file->has_holes = false;
    pooled_path(store, log->serial, file->path);
    rj_counter_add_shared(&store->parts.statistics.driver[RJ_DRIVER_LOGS_POOLED], -1);
}

static bool make(struct rj_log_store *store, const struct rj_storage_request *request,
                 struct rj_log_file *file, struct rj_fault *fault)
{
    struct rj_storage *storage = store->parts.storage;
    struct rj_statistics statistics = store->parts.statistics;
    if (!rj_storage_make(storage, request, file, fault)) {
        return false;
    }
    uint8_t *metadata = (uint8_t *)file->mapping.memory + file->mapping.length;
    if (!rj_mapping_touch(metadata - RJ_LOG_METADATA_LENGTH, RJ_LOG_METADATA_LENGTH)) {
        rj_storage_free(storage, file, request->name);
        return rj_fail(fault, RJ_FAULT_STORAGE_SPACE, "no room for %s. Enlarge its file system",
                       file->path);
    }
    rj_counter_add(&statistics.system[RJ_SYSTEM_BYTES_MAPPED], file->mapping.length);
    rj_counter_add(&statistics.driver[RJ_DRIVER_LOGS_ON_HUGE_PAGES],
                   rj_storage_is_huge(storage, file));
    rj_counter_set(&statistics.driver[RJ_DRIVER_HUGE_PAGE_FALLBACKS], storage->fallbacks);
    return true;
}

static void release(struct rj_log_store *store, struct rj_log_file *file, const char *name)
{
    struct rj_counter *system = store->parts.statistics.system;
    int64_t length = file->mapping.length;
    if (store->keeps_logs && name != NULL) {
        rj_mapping_close(&file->mapping);
    } else if (!rj_storage_free(store->parts.storage, file, name)) {
        rj_counter_add(&system[RJ_SYSTEM_LOG_FREE_FAILURES], 1);
    }
    rj_counter_add(&system[RJ_SYSTEM_BYTES_MAPPED], -length);
    store->refill_ns = 0;
}

static struct shelf *short_shelf(struct rj_log_pool *pool)
{
    for (int32_t index = 0; index < pool->shelf_count; index++) {
        struct shelf *shelf = &pool->shelves[index];
        if (rj_queue_count(shelf->logs) < (uint32_t)shelf->wanted) {
            return shelf;
        }
    }
    return NULL;
}

static bool add_to_shelf(struct rj_log_store *store, struct shelf *shelf, struct rj_fault *fault)
{
    int64_t serial = store->next_serial++;
    struct rj_log_name name = rj_log_name_in(RJ_POOL_FOLDER, serial);
    struct rj_storage_request request = {
        .name = name.text,
        .length = rj_log_file_length(shelf->term_length, 1),
        .numa_node = shelf->numa_node,
        .is_checked = true,
        .is_unlisted = true,
        .pages = store->parts.has_huge_pages ? RJ_PAGES_HUGE : RJ_PAGES_ORDINARY,
    };
    struct rj_log_file file;
    if (!make(store, &request, &file, fault)) {
        return false;
    }
    bool had_room =
        rj_queue_push(shelf->logs, &(struct pooled_log){file.mapping, serial, file.page_size});
    RJ_ASSERT(had_room);
    rj_counter_add_shared(&store->parts.statistics.driver[RJ_DRIVER_LOGS_POOLED], 1);
    return true;
}

static void put_off_refilling(struct rj_log_store *store, const struct rj_fault *fault)
{
    store->refill_ns = rj_system_ns(CLOCK_MONOTONIC) + REFILL_RETRY_NS;
    if (!store->has_warned) {
        store->has_warned = true;
        rj_logger_write(store->parts.storage->logger, RJ_SEVERITY_WARNING, SHORT_POOL, fault->text);
    }
}

/* Adds one log at a time, so that a job waits for no more than one. */
static int64_t refill(struct rj_log_store *store)
{
    struct shelf *shelf = short_shelf(store->pool);
    struct rj_fault fault;
    if (shelf == NULL) {
        return RJ_NEVER;
    }
    int64_t wait_ns = store->refill_ns - rj_system_ns(CLOCK_MONOTONIC);
    if (wait_ns <= 0 && !add_to_shelf(store, shelf, &fault)) {
        put_off_refilling(store, &fault);
    }
    return wait_ns;
}

static struct shelf *find_shelf(struct rj_log_pool *pool, int32_t term_length, int numa_node)
{
    for (int32_t index = 0; index < pool->shelf_count; index++) {
        struct shelf *shelf = &pool->shelves[index];
        if (shelf->term_length == term_length && shelf->numa_node == numa_node) {
            return shelf;
        }
    }
    return NULL;
}

bool rj_log_store_take(struct rj_log_store *store, struct rj_job *job)
{
    struct shelf *shelf =
        find_shelf(store->pool, job->log.term_length, store->parts.numa_nodes[job->log.path]);
    struct pooled_log log;
    if (shelf == NULL || !rj_queue_pop(shelf->logs, &log)) {
        return false;
    }
    unshelve(store, &log, &job->log.file);
    struct rj_helper_message listing = {
        .kind = RJ_HELPER_LIST_LOG,
        .log = {.serial = log.serial, .id = job->log.id, .is_image = job->log.is_image},
    };
    rj_helper_send(store->parts.helper, &listing);
    return true;
}

/* The part may run off the end of the last term, into the first. */
bool rj_log_store_extend(const struct rj_log_store *store, struct rj_job *job)
{
    const struct rj_log_file *file = &job->log.file;
    int64_t ring = RJ_LOG_PARTITIONS * (int64_t)job->log.term_length;
    int64_t offset = job->log.position % ring;
    int64_t length = rj_min(job->log.length, ring);
    int64_t first = rj_min(length, ring - offset);
    return (rj_mapping_allocate(&file->mapping, file->path, offset, first) &&
            (first == length ||
             rj_mapping_allocate(&file->mapping, file->path, 0, length - first))) ||
           rj_fail(&job->fault, RJ_FAULT_STORAGE_SPACE,
                   "no room in %s for the pages of a sparse log, so its stream cannot go on. Free "
                   "some space in that file system, or enlarge it",
                   store->parts.storage->directory->path);
}

static bool make_on_demand(struct rj_log_store *store, struct rj_job *job, const char *name)
{
    if (rj_load_relaxed(&store->parts.helper->is_stopping)) {
        return rj_fail(&job->fault, RJ_FAULT_TRY_AGAIN, "the driver is shutting down");
    }
    struct rj_storage_request request = {
        .name = name,
        .length = rj_log_file_length(job->log.term_length, 1),
        .numa_node = store->parts.numa_nodes[job->log.path],
        .is_sparse = job->log.is_sparse,
        .is_checked = store->parts.settings->files.checks_storage,
    };
    if (!make(store, &request, &job->log.file, &job->fault)) {
        return false;
    }
    struct rj_log_file *file = &job->log.file;
    file->has_holes =
        request.is_sparse && request.is_checked && !rj_storage_is_huge(store->parts.storage, file);
    if (file->has_holes && !rj_log_store_extend(store, job)) {
        release(store, file, name);
        return false;
    }
    rj_counter_add(&store->parts.statistics.driver[RJ_DRIVER_LOG_POOL_MISSES], 1);
    return true;
}

static void list(struct rj_log_store *store, const struct rj_helper_message *message)
{
    char path[RJ_LOG_PATH_SIZE];
    struct rj_fault fault;
    pooled_path(store, message->log.serial, path);
    if (!rj_storage_list(store->parts.storage, path,
                         rj_log_name_of(message->log.id, message->log.is_image).text, &fault)) {
        rj_logger_write(store->parts.storage->logger, RJ_SEVERITY_WARNING, "%s", fault.text);
    }
}

static void carry_out(struct rj_log_store *store, const struct rj_helper_message *message)
{
    if (message->kind == RJ_HELPER_LIST_LOG) {
        list(store, message);
        return;
    }
    if (message->kind == RJ_HELPER_SWEEP_LOGS) {
        rj_old_logs_sweep(&store->old_logs, store->first_serial, store->next_serial);
        return;
    }
    struct rj_job *job = message->job;
    struct rj_log_name name = rj_log_name_of(job->log.id, job->log.is_image);
    if (job->kind == RJ_JOB_MAKE_LOG) {
        job->has_failed = !make_on_demand(store, job, name.text);
    } else {
        RJ_ASSERT(job->kind == RJ_JOB_FREE_LOG);
        release(store, &job->log.file, name.text);
    }
    rj_helper_finish(store->parts.helper, job);
}

static void take(void *context, const struct rj_helper_message *message)
{
    struct rj_log_store *store = context;
    pthread_mutex_lock(&store->working);
    carry_out(store, message);
    pthread_mutex_unlock(&store->working);
}

static int64_t tend(void *context)
{
    struct rj_log_store *store = context;
    pthread_mutex_lock(&store->working);
    int64_t wait_ns = refill(store);
    pthread_mutex_unlock(&store->working);
    return wait_ns;
}

static bool add_shelves(const struct rj_log_store *store, struct rj_log_pool *pool,
                        int32_t term_length, int32_t wanted)
{
    for (int32_t path = 0; path < RJ_PATH_COUNT && wanted > 0; path++) {
        int numa_node = store->parts.numa_nodes[path];
        if (find_shelf(pool, term_length, numa_node) != NULL) {
            continue;
        }
        struct rj_queue *logs =
            rj_queue_create(sizeof(struct pooled_log), (uint32_t)wanted, RJ_ONE_WRITER);
        if (logs == NULL) {
            return false;
        }
        RJ_ASSERT(pool->shelf_count < (int32_t)RJ_COUNT_OF(pool->shelves));
        pool->shelves[pool->shelf_count++] = (struct shelf){logs, term_length, wanted, numa_node};
    }
    return true;
}

/* An empty pool. NULL if memory is short. */
static struct rj_log_pool *plan_pool(struct rj_log_store *store,
                                     const struct rj_log_pool_plan *plan)
{
    struct rj_log_pool *pool = RJ_NEW(struct rj_log_pool);
    int32_t usual_term = store->parts.settings->conductor.channel.options.term_length;
    bool is_whole = pool != NULL;
    if (is_whole && plan->is_automatic && store->parts.has_huge_pages &&
        usual_term <= LONGEST_DEFAULT_POOLED_TERM) {
        is_whole = add_shelves(store, pool, usual_term, DEFAULT_POOLED_LOGS);
    }
    for (int32_t index = 0; is_whole && index < plan->count; index++) {
        is_whole =
            add_shelves(store, pool, plan->sizes[index].term_length, plan->sizes[index].logs);
    }
    if (!is_whole) {
        rj_log_store_discard_pool(store, pool);
        return NULL;
    }
    return pool;
}

/* False, with the cure added to the fault, if the operator wants the whole pool or none. */
static bool may_be_short(const struct rj_log_store *store, const struct rj_log_pool_plan *plan,
                         struct rj_fault *fault)
{
    if (store->parts.settings->memory.hugepages != RJ_HUGEPAGES_REQUIRE || plan->is_automatic) {
        return true;
    }
    rj_fault_append(fault, "; or make ramjet.log.pool smaller");
    return false;
}

static bool is_successor(const struct rj_log_store *store)
{
    return rj_inheritance_is_found(&store->parts.storage->directory->inheritance);
}

/* A successor's streams come first, and its predecessor's pool may still have the pages. */
static bool fill_pool(struct rj_log_store *store, struct rj_fault *fault)
{
    const struct rj_memory_settings *memory = &store->parts.settings->memory;
    if (is_successor(store)) {
        return true;
    }
    struct shelf *shelf;
    while ((shelf = short_shelf(store->pool)) != NULL && add_to_shelf(store, shelf, fault)) {
    }
    if (shelf != NULL && !may_be_short(store, &memory->log_pool, fault)) {
        return false;
    }
    if (shelf != NULL) {
        put_off_refilling(store, fault);
    }
    return true;
}

struct rj_log_store *rj_log_store_create(const struct rj_log_store_parts *parts,
                                         struct rj_fault *fault)
{
    struct rj_log_store *store = RJ_NEW(struct rj_log_store);
    if (store != NULL) {
        store->parts = *parts;
        pthread_mutex_init(&store->working, NULL);
        store->old_logs = (struct rj_old_logs){parts->storage, parts->statistics};
        /* Clear of the numbers that predecessors have used. */
        store->first_serial = store->next_serial =
            is_successor(store) ? rj_system_ns(CLOCK_REALTIME) / RJ_MICROSECOND : 0;
    }
    struct rj_helper_role role = {"rj-logs", store, take, tend};
    if (store == NULL || !rj_helper_init(parts->helper, role) ||
        (store->pool = plan_pool(store, &parts->settings->memory.log_pool)) == NULL) {
        rj_fail_memory(fault);
    } else if (fill_pool(store, fault)) {
        return store;
    }
    rj_log_store_destroy(store);
    return NULL;
}

void rj_log_store_pause(struct rj_log_store *store)
{
    pthread_mutex_lock(&store->working);
}

void rj_log_store_go_on(struct rj_log_store *store)
{
    pthread_mutex_unlock(&store->working);
    rj_wakeup_signal(&store->parts.helper->wakeup);
}

/* Between two logs, the helper gets a turn. */
static void end_turn(struct rj_log_store *store)
{
    pthread_mutex_unlock(&store->working);
    rj_sleep(TURN_NS);
}

struct rj_log_pool *rj_log_store_prepare_pool(struct rj_log_store *store,
                                              const struct rj_log_pool_plan *plan,
                                              struct rj_fault *fault)
{
    struct rj_log_pool *pool = plan_pool(store, plan);
    struct rj_fault cause;
    bool is_made = true;
    if (pool == NULL) {
        rj_fail_memory(fault);
        return NULL;
    }
    for (struct shelf *shelf = pool->shelves; shelf < pool->shelves + pool->shelf_count; shelf++) {
        const struct shelf *old = find_shelf(store->pool, shelf->term_length, shelf->numa_node);
        for (int32_t count = old != NULL ? old->wanted : 0; is_made && count < shelf->wanted;
             count++) {
            rj_log_store_pause(store);
            is_made = add_to_shelf(store, shelf, &cause);
            end_turn(store);
        }
    }
    if (!is_made && !may_be_short(store, plan, &cause)) {
        *fault = cause;
        rj_log_store_discard_pool(store, pool);
        return NULL;
    }
    if (!is_made) {
        rj_fault_set(fault, cause.code, 0, SHORT_POOL, cause.text);
    }
    return pool;
}

struct rj_log_pool *rj_log_store_exchange_pool(struct rj_log_store *store, struct rj_log_pool *pool)
{
    struct rj_log_pool *old = store->pool;
    for (struct shelf *shelf = pool->shelves; shelf < pool->shelves + pool->shelf_count; shelf++) {
        const struct shelf *from = find_shelf(old, shelf->term_length, shelf->numa_node);
        struct pooled_log log;
        while (from != NULL && rj_queue_count(shelf->logs) < (uint32_t)shelf->wanted &&
               rj_queue_pop(from->logs, &log)) {
            rj_queue_push(shelf->logs, &log);
        }
    }
    store->pool = pool;
    return old;
}

void rj_log_store_discard_pool(struct rj_log_store *store, struct rj_log_pool *pool)
{
    for (int32_t index = 0; pool != NULL && index < pool->shelf_count; index++) {
        struct pooled_log log;
        struct rj_log_file file;
        while (rj_queue_pop(pool->shelves[index].logs, &log)) {
            rj_log_store_pause(store);
            unshelve(store, &log, &file);
            release(store, &file, NULL);
            end_turn(store);
        }
        rj_queue_destroy(pool->shelves[index].logs);
    }
    free(pool);
}

void rj_log_store_destroy(struct rj_log_store *store)
{
    if (store == NULL) {
        return;
    }
    rj_log_store_discard_pool(store, store->pool);
    rj_old_logs_close(&store->old_logs);
    free(store);
}

struct rj_old_logs *rj_log_store_old_logs(struct rj_log_store *store)
{
    return &store->old_logs;
}

void rj_log_store_keep_logs(struct rj_log_store *store)
{
    if (store != NULL) {
        store->keeps_logs = true;
    }
}
