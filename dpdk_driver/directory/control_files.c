#include "dpdk_driver/directory/control_files.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dpdk_driver/base/measures.h"
#include "dpdk_driver/threads/clock.h"
#include "shm/neighbour_table.h"

#define COUNTERS_AT_ONCE 1024
#define FIRST_RECORDS_LENGTH (INT64_C(64) * 1024)
#define STATIC_ROWS ((int64_t)RJ_MAX_INTERFACES * RJ_MAX_STATIC_NEIGHBOURS)
#define SMALL_PAGE 4096

static bool touch_more_counters(struct rj_control_files *files)
{
    const struct rj_counters *counters = &files->cnc.counters;
    int32_t first = files->counter_pages.allocated;
    int64_t count = rj_min(COUNTERS_AT_ONCE, counters->capacity - first);
    bool is_done =
        rj_mapping_touch(&counters->metadata[first],
                         count * (int64_t)sizeof(*counters->metadata)) &&
        rj_mapping_touch(&counters->values[first], count * (int64_t)sizeof(*counters->values));
    if (is_done) {
        rj_store_release(&files->counter_pages.allocated, first + (int32_t)count);
    }
    rj_store_relaxed(&files->counter_pages.is_starved, !is_done);
    return is_done;
}

bool rj_control_files_need_pages(const struct rj_control_files *files)
{
    int32_t allocated = rj_load_relaxed(&files->counter_pages.allocated);
    return allocated < files->cnc.counters.capacity &&
           rj_load_relaxed(&files->counter_pages.wanted) > allocated - COUNTERS_AT_ONCE / 2;
}

void rj_control_files_tend(struct rj_control_files *files)
{
    while (rj_control_files_need_pages(files) && touch_more_counters(files)) {
    }
}

static bool format_cnc(struct rj_control_files *files, const struct rj_cnc_plan *plan)
{
    uint8_t *memory = files->cnc_file.mapping.memory;
    int64_t length = files->cnc_file.mapping.length;
    struct rj_cnc_plan without_rings = *plan;
    without_rings.event_ring_count = 0;
    int64_t client_table_start =
        rj_cnc_length(&without_rings, 1) - (int64_t)sizeof(struct rj_client_table);
    /* Formatting writes to the rings' trailers and the client table, and must not meet a full
     * tmpfs. */
    if (!rj_mapping_touch(
            memory, rj_min(plan->command_capacity + plan->event_capacity + SMALL_PAGE, length)) ||
        !rj_mapping_touch(memory + client_table_start, length - client_table_start)) {
        return false;
    }
    rj_cnc_format(&files->cnc, memory, plan, files->cnc_file.page_size, getpid(),
                  rj_system_epoch_ms());
    const struct rj_error_log *errors = &files->cnc.errors;
    return touch_more_counters(files) &&
           rj_mapping_allocate(&files->cnc_file.mapping, files->cnc_file.path,
                               errors->records - memory, errors->length) &&
           rj_mapping_touch(errors->records, rj_min(errors->length, FIRST_RECORDS_LENGTH));
}

static struct rj_file_plan sparse_plan(const struct rj_storage *storage, int64_t length)
{
    return (struct rj_file_plan){
        .length = length,
        .mode = storage->directory->access.file_mode,
        .group = storage->directory->access.group,
        .numa_node = RJ_ANY_NODE,
        .is_sparse = true,
    };
}

bool rj_control_files_make(struct rj_control_files *files, struct rj_storage *storage,
                           int numa_node, bool is_sparse, struct rj_fault *fault)
{
    const struct rj_file_settings *settings = storage->files;
    const char *directory = storage->directory->path;
    struct rj_storage_request request = {
        .name = RJ_CNC_FILE,
        .length = rj_cnc_length(&settings->cnc, 1),
        .numa_node = numa_node,
        .is_sparse = is_sparse,
    };
    int64_t loss_page_size = rj_max(settings->page_size, rj_huge_page_size(directory));
    struct rj_file_plan loss_plan =
        sparse_plan(storage, rj_align(settings->loss_report_length, loss_page_size));
    loss_plan.is_sparse = false;
    if (!rj_storage_make(storage, &request, &files->cnc_file, fault) ||
        !rj_mapping_create(&files->loss_file,
                           rj_file_path_join(directory, RJ_LOSS_REPORT_FILE).text, &loss_plan,
                           fault)) {
        return false;
    }
    files->is_huge = rj_storage_is_huge(storage, &files->cnc_file);
    files->loss_report =
        (struct rj_loss_report){.records = files->loss_file.memory, .length = loss_plan.length};
    if (!format_cnc(files, &settings->cnc)) {
        return rj_fail(fault, RJ_FAULT_STORAGE_SPACE,
                       "no room for " RJ_CNC_FILE " in %s. Enlarge its file system", directory);
    }
    return true;
}

bool rj_control_files_inherit(struct rj_control_files *files, const struct rj_storage *storage,
                              struct rj_fault *fault)
{
    const struct rj_inheritance *inheritance = &storage->directory->inheritance;
    struct rj_log_file *file = &files->cnc_file;
    snprintf(file->path, sizeof(file->path), "%s", inheritance->cnc_path.text);
    if (!rj_mapping_open(&file->mapping, file->path, RJ_MAP_READ_WRITE, fault) ||
        !rj_folder_open_own(&files->loss_file,
                            rj_file_path_join(storage->directory->path, RJ_LOSS_REPORT_FILE).text,
                            RJ_MAP_PRE_TOUCHED, fault)) {
        return false;
    }
    if (file->mapping.length != inheritance->cnc_mapping.length) {
        return rj_fail_damaged(fault, RJ_CNC_FILE " has changed its length");
    }
    if (!rj_mapping_cover(&file->mapping)) {
        return rj_fail_os(fault, errno, "cannot make a stand-in for " RJ_CNC_FILE);
    }
    rj_cnc_format(&files->cnc, file->mapping.memory, &inheritance->plan, RJ_PAGE_MIN, 0, 0);
    files->is_huge = rj_storage_is_huge(storage, file);
    files->loss_report = (struct rj_loss_report){.records = files->loss_file.memory,
                                                 .length = files->loss_file.length};
    files->state = inheritance->state;
    files->counter_pages.allocated = files->cnc.counters.capacity;
    rj_mapping_touch(inheritance->state_mapping.memory, inheritance->state_mapping.length);
    return true;
}

bool rj_control_files_take_over(struct rj_control_files *files,
                                const struct rj_inheritance *inheritance, struct rj_fault *fault)
{
    const struct rj_counters *counters = &files->cnc.counters;
    size_t count = (size_t)inheritance->state.identity.first_counter;
    memcpy(inheritance->cnc.counters.values, counters->values, count * sizeof(*counters->values));
    memcpy(inheritance->cnc.counters.metadata, counters->metadata,
           count * sizeof(*counters->metadata));
    if (!rj_mapping_uncover(&files->cnc_file.mapping, files->cnc_file.path, fault)) {
        return false;
    }
    int32_t *allocated = &files->counter_pages.allocated;
    for (*allocated = 0;
         *allocated == 0 || (*allocated < counters->capacity &&
                             counters->metadata[*allocated - 2].state != RJ_COUNTER_UNUSED);) {
        if (!touch_more_counters(files)) {
            return rj_fail(fault, RJ_FAULT_STORAGE_SPACE, "no room for counters in " RJ_CNC_FILE);
        }
    }
    return true;
}

void rj_control_files_fault_in(const struct rj_control_files *files)
{
    const struct rj_mapping *mapping = &files->cnc_file.mapping;
    uint8_t *start = mapping->memory;
    uint8_t *client_table = (uint8_t *)files->cnc.client_table;
    rj_mapping_touch(start, (uint8_t *)files->cnc.counters.metadata - start);
    rj_mapping_touch(client_table, start + mapping->length - client_table);
}

bool rj_control_files_add_state(struct rj_control_files *files,
                                const struct rj_directory *directory,
                                const struct rj_settings *settings, int32_t first_counter,
                                struct rj_fault *fault)
{
    struct rj_state_identity identity = {
        .first_counter = first_counter,
        .start_epoch_ms = files->cnc.header->start_epoch_ms,
        .receiver_count = settings->limits.receivers,
    };
    struct rj_file_plan plan = {
        .length = rj_align(
            rj_state_file_length(identity.receiver_count, settings->directory.state_length),
            rj_max(1, rj_huge_page_size(directory->path))),
        .mode = S_IRUSR | S_IWUSR,
        .group = -1,
        .numa_node = RJ_ANY_NODE,
    };
    if (!rj_mapping_create(&files->state_file,
                           rj_file_path_join(directory->path, RJ_STATE_FILE).text, &plan, fault)) {
        rj_fault_append(fault, ". Enlarge its file system, or lower ramjet.resume.length");
        return false;
    }
    rj_state_file_format(&files->state, files->state_file.memory, plan.length, identity);
    return true;
}

/* The static ones follow the rows of the agents. */
static int64_t first_static_row(const struct rj_settings *settings)
{
    return (int64_t)RJ_NET_AGENT_COUNT * settings->network.neighbour_limit;
}

void rj_control_files_show_static_neighbours(const struct rj_control_files *files,
                                             const struct rj_settings *settings)
{
    if (files->neighbours_file.memory == NULL) {
        return;
    }
    union rj_neighbour_row *row = files->neighbours_file.memory;
    row += first_static_row(settings);
    for (int index = 0; index < STATIC_ROWS; index++) {
        rj_neighbour_row_write(&row[index], (union rj_neighbour_row){0});
    }
    RJ_EACH_INTERFACE (interface, &settings->network.interfaces) {
        for (int32_t index = 0; index < interface->neighbour_count; index++) {
            const struct rj_static_neighbour *entry = &interface->neighbours[index];
            union rj_neighbour_row shown = {{
                .address = entry->address,
                .port = interface->path,
                .vlan = interface->is_named_by_vlan ? interface->vlan : 0,
                .state = RJ_NEIGHBOUR_STATIC,
                .has_vlan = interface->is_named_by_vlan,
            }};
            memcpy(shown.mac, entry->mac, sizeof(shown.mac));
            rj_neighbour_row_write(row++, shown);
        }
    }
}

bool rj_control_files_add_neighbours(struct rj_control_files *files,
                                     const struct rj_directory *directory,
                                     const struct rj_settings *settings, struct rj_fault *fault)
{
    int64_t count = first_static_row(settings) + STATIC_ROWS;
    if (rj_settings_have_port(settings) &&
        !rj_directory_make_file(directory, RJ_NEIGHBOURS_FILE,
                                count * (int64_t)sizeof(union rj_neighbour_row),
                                &files->neighbours_file, fault)) {
        return false;
    }
    rj_control_files_show_static_neighbours(files, settings);
    return true;
}

bool rj_control_files_add_measures(struct rj_control_files *files,
                                   const struct rj_directory *directory,
                                   const struct rj_limits *limits, struct rj_fault *fault)
{
    int32_t legs = rj_measured_legs(limits);
    int32_t destinations = rj_measured_destinations(limits);
    if (!rj_directory_make_file(directory, RJ_MEASURES_FILE, rj_measures_length(legs, destinations),
                                &files->measures_file, fault)) {
        return false;
    }
    rj_measures_format(files->measures_file.memory, legs, destinations);
    return true;
}

static bool copy_used_pages(const struct rj_mapping *to, const struct rj_mapping *from)
{
    static const uint8_t zeros[SMALL_PAGE];
    for (int64_t offset = 0; offset < from->length; offset += SMALL_PAGE) {
        const uint8_t *source = (const uint8_t *)from->memory + offset;
        uint8_t *target = (uint8_t *)to->memory + offset;
        if (memcmp(source, zeros, SMALL_PAGE) != 0) {
            if (!rj_mapping_touch(target, SMALL_PAGE)) {
                return false;
            }
            memcpy(target, source, SMALL_PAGE);
        }
    }
    return true;
}

static void replace_link_by_copy(const struct rj_mapping *cnc, const struct rj_storage *storage)
{
    struct rj_file_path link = rj_file_path_join(storage->directory->path, RJ_CNC_FILE);
    struct rj_file_path copy_path = rj_file_path_new(storage->directory->path, RJ_CNC_FILE);
    struct rj_file_plan plan = sparse_plan(storage, cnc->length);
    struct rj_mapping copy;
    struct rj_fault ignored;
    if (!rj_mapping_create(&copy, copy_path.text, &plan, &ignored) ||
        !copy_used_pages(&copy, cnc) || rename(copy_path.text, link.text) != 0) {
        unlink(copy_path.text);
        unlink(link.text);
    }
    rj_mapping_close(&copy);
}

void rj_control_files_close(struct rj_control_files *files, const struct rj_storage *storage,
                            bool are_kept)
{
    if (are_kept && files->is_huge && storage->huge_path != storage->directory->path) {
        replace_link_by_copy(&files->cnc_file.mapping, storage);
    }
    rj_mapping_close(&files->cnc_file.mapping);
    rj_mapping_close(&files->loss_file);
    rj_mapping_close(&files->state_file);
    rj_mapping_close(&files->measures_file);
    rj_mapping_close(&files->neighbours_file);
}
