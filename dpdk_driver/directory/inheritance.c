#include "dpdk_driver/directory/inheritance.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "dpdk_driver/directory/predecessor.h"
#include "dpdk_driver/threads/clock.h"

static bool open_state(struct rj_inheritance *inheritance, const char *directory,
                       struct rj_fault *fault)
{
    struct rj_mapping *mapping = &inheritance->state_mapping;
    if (!rj_folder_open_own(mapping, rj_file_path_join(directory, RJ_STATE_FILE).text,
                            RJ_MAP_READ_WRITE, fault) ||
        !rj_state_file_attach(&inheritance->state, mapping->memory, mapping->length, fault)) {
        return false;
    }
    char *huge_folder = inheritance->huge_folder.text;
    snprintf(huge_folder, sizeof(inheritance->huge_folder.text), "%.*s", RJ_DIRECTORY_SIZE + 16,
             inheritance->state.header->huge_folder);
    return huge_folder[0] == '\0' || rj_predecessor_is_huge_folder(huge_folder) ||
           rj_fail(fault, RJ_FAULT_GENERIC, "its huge pages in %s have gone", huge_folder);
}

static bool open_cnc(struct rj_inheritance *inheritance, const char *directory,
                     struct rj_fault *fault)
{
    struct rj_mapping *mapping = &inheritance->cnc_mapping;
    struct rj_cnc *cnc = &inheritance->cnc;
    const char *folders[] = {directory, inheritance->huge_folder.text};
    for (size_t index = 0;
         index < RJ_COUNT_OF(folders) && folders[index][0] != '\0' && mapping->memory == NULL;
         index++) {
        inheritance->cnc_path = rj_file_path_join(folders[index], RJ_CNC_FILE);
        rj_folder_open_own(mapping, inheritance->cnc_path.text, RJ_MAP_READ_WRITE, fault);
    }
    if (mapping->memory == NULL ||
        rj_cnc_attach(cnc, mapping->memory, mapping->length, fault) != RJ_CNC_READY) {
        fault->os_error = 0;
        return false;
    }
    const struct rj_state_identity *identity = &inheritance->state.identity;
    inheritance->plan = (struct rj_cnc_plan){
        .command_capacity = cnc->commands.capacity,
        .event_capacity = cnc->events.capacity,
        .counter_values_length = cnc->counters.capacity * (int64_t)sizeof(struct rj_counter),
        .error_log_length = cnc->errors.length,
        .event_ring_count = cnc->event_ring_count,
    };
    if (cnc->client_table == NULL || cnc->header->start_epoch_ms != identity->start_epoch_ms ||
        identity->first_counter >= cnc->counters.capacity || cnc->event_ring_count < 0 ||
        cnc->event_ring_count > RJ_MOST_EVENT_RINGS ||
        rj_cnc_length(&inheritance->plan, 1) > mapping->length) {
        return rj_fail_damaged(fault, "it does not go with " RJ_CNC_FILE);
    }
    inheritance->resumptions = rj_load_acquire(&cnc->client_table->resumptions);
    return true;
}

static int64_t heartbeat_of(const struct rj_inheritance *inheritance)
{
    return rj_load_acquire(&inheritance->cnc.commands.trailer->heartbeat_epoch_ms);
}

bool rj_inheritance_is_awaited(const struct rj_inheritance *inheritance, struct rj_fault *fault)
{
    return heartbeat_of(inheritance) > 0 ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "the last driver has told its clients that it has ended");
}

static bool is_fit(const struct rj_inheritance *inheritance,
                   const struct rj_directory_settings *settings, struct rj_fault *fault)
{
    const struct rj_state_header *header = inheritance->state.header;
    int64_t age_ms = rj_system_epoch_ms() - rj_max(heartbeat_of(inheritance), 0);
    if (!rj_inheritance_is_awaited(inheritance, fault)) {
        return false;
    }
    if (age_ms > settings->driver_timeout_ms) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "it has been gone for %" PRId64 " ms, and clients give up after "
                       "aeron.driver.timeout, %" PRId64 " ms",
                       age_ms, settings->driver_timeout_ms);
    }
    if (header->has_crashed) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "a driver that resumed its streams has crashed");
    }
    return (uint32_t)header->trials < RJ_MOST_TRIALS ||
           rj_fail(fault, RJ_FAULT_GENERIC, "%d drivers in a row have died in resuming its streams",
                   RJ_MOST_TRIALS);
}

bool rj_inheritance_find(struct rj_inheritance *inheritance, const char *directory,
                         const struct rj_directory_settings *settings, bool is_live,
                         struct rj_fault *fault)
{
    if (open_state(inheritance, directory, fault) && open_cnc(inheritance, directory, fault) &&
        (is_live || is_fit(inheritance, settings, fault)) &&
        rj_state_read(&inheritance->state, is_live, &inheritance->records, fault)) {
        return true;
    }
    rj_inheritance_close(inheritance);
    return false;
}

void rj_inheritance_close(struct rj_inheritance *inheritance)
{
    rj_state_records_free(&inheritance->records);
    rj_mapping_close(&inheritance->cnc_mapping);
    rj_mapping_close(&inheritance->state_mapping);
    *inheritance = (struct rj_inheritance){0};
}
