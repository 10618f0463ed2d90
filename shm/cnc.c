#include "shm/cnc.h"

#include <inttypes.h>

#define METADATA_PER_VALUE \
    ((int64_t)(sizeof(struct rj_counter_metadata) / sizeof(struct rj_counter)))
#define CLIENT_TABLE_ALIGNMENT 128
#define EVENT_RING_LENGTH (RJ_EVENT_RING_CAPACITY + (int64_t)sizeof(struct rj_broadcast_trailer))

static struct rj_cnc_header header_for(const struct rj_cnc_plan *plan)
{
    return (struct rj_cnc_header){
        .command_ring_length =
            (int32_t)(plan->command_capacity + (int64_t)sizeof(struct rj_command_trailer)),
        .broadcast_length =
            (int32_t)(plan->event_capacity + (int64_t)sizeof(struct rj_broadcast_trailer)),
        .counter_metadata_length = (int32_t)(plan->counter_values_length * METADATA_PER_VALUE),
        .counter_values_length = (int32_t)plan->counter_values_length,
        .error_log_length = (int32_t)plan->error_log_length,
        .client_liveness_ns = plan->client_liveness_ns,
    };
}

static int64_t end_of_sections(const struct rj_cnc_header *header)
{
    return (int64_t)sizeof(*header) + header->command_ring_length + header->broadcast_length +
           header->counter_metadata_length + header->counter_values_length +
           header->error_log_length;
}

static int64_t client_table_offset(const struct rj_cnc_header *header)
{
    return rj_align(end_of_sections(header), CLIENT_TABLE_ALIGNMENT);
}

int64_t rj_cnc_length(const struct rj_cnc_plan *plan, int64_t page_size)
{
    int64_t sections = (int64_t)(sizeof(struct rj_cnc_header) + sizeof(struct rj_command_trailer) +
                                 sizeof(struct rj_broadcast_trailer)) +
                       plan->command_capacity + plan->event_capacity +
                       plan->counter_values_length * (METADATA_PER_VALUE + 1) +
                       plan->error_log_length;
    return rj_align(rj_align(sections, CLIENT_TABLE_ALIGNMENT) +
                        (int64_t)sizeof(struct rj_client_table) +
                        plan->event_ring_count * EVENT_RING_LENGTH,
                    page_size);
}

static void locate_sections(struct rj_cnc *cnc, uint8_t *memory, const struct rj_cnc_header *header)
{
    uint8_t *at = memory + sizeof(*header);
    cnc->header = (struct rj_cnc_header *)memory;
    rj_command_ring_init(&cnc->commands, at, header->command_ring_length);
    at += header->command_ring_length;
    rj_broadcast_init(&cnc->events, at, header->broadcast_length);
    at += header->broadcast_length;
    cnc->counters.metadata = (struct rj_counter_metadata *)at;
    at += header->counter_metadata_length;
    cnc->counters.values = (struct rj_counter *)at;
    cnc->counters.capacity = header->counter_values_length / (int32_t)sizeof(struct rj_counter);
    at += header->counter_values_length;
    cnc->errors = (struct rj_error_log){.records = at, .length = header->error_log_length};
    cnc->client_table = NULL;
    cnc->event_ring_count = 0;
}

void rj_cnc_format(struct rj_cnc *cnc, void *memory, const struct rj_cnc_plan *plan,
                   int64_t page_size, int64_t pid, int64_t epoch_ms)
{
    struct rj_cnc_header header = header_for(plan);
    header.start_epoch_ms = epoch_ms;
    header.pid = pid;
    header.page_size = (int32_t)page_size;
    locate_sections(cnc, memory, &header);
    *cnc->header = header;
    cnc->client_table =
        (struct rj_client_table *)((uint8_t *)memory + client_table_offset(&header));
    cnc->client_table->magic = RJ_CLIENT_TABLE_MAGIC;
    cnc->client_table->version = RJ_CLIENT_TABLE_VERSION;
    cnc->client_table->ring_count = plan->event_ring_count;
    cnc->client_table->features = RJ_FEATURE_RECEIVED_POSITION;
    cnc->event_ring_count = plan->event_ring_count;
    /* Id 0 means "nobody" in the client table, and in the commands of stock C clients. */
    rj_command_ring_next_id(&cnc->commands);
}

void rj_cnc_publish(const struct rj_cnc *cnc, int64_t epoch_ms)
{
    rj_store_release(&cnc->commands.trailer->heartbeat_epoch_ms, epoch_ms);
    rj_store_release(&cnc->header->version, RJ_CNC_VERSION);
}

struct rj_broadcast rj_cnc_event_ring(const struct rj_cnc *cnc, int32_t slot)
{
    struct rj_broadcast ring;
    rj_broadcast_init(&ring, (uint8_t *)(cnc->client_table + 1) + slot * EVENT_RING_LENGTH,
                      EVENT_RING_LENGTH);
    return ring;
}

static bool lengths_are_sound(const struct rj_cnc_header *header)
{
    int64_t commands = header->command_ring_length - (int64_t)sizeof(struct rj_command_trailer);
    int64_t events = header->broadcast_length - (int64_t)sizeof(struct rj_broadcast_trailer);
    return rj_is_power_of_two(commands) && commands >= RJ_CACHE_LINE &&
           rj_is_power_of_two(events) && events >= RJ_CACHE_LINE &&
           header->counter_values_length > 0 && header->counter_values_length % 8 == 0 &&
           header->counter_metadata_length % 8 == 0 &&
           header->counter_metadata_length >= header->counter_values_length * METADATA_PER_VALUE &&
           header->error_log_length >= 0;
}

enum rj_cnc_state rj_cnc_attach(struct rj_cnc *cnc, void *memory, int64_t length,
                                struct rj_fault *fault)
{
    const struct rj_cnc_header *shared = memory;
    /* Pairs with the release in rj_cnc_publish(). */
    int32_t version = length > (int64_t)sizeof(*shared) ? rj_load_acquire(&shared->version) : 0;
    if (version == 0) {
        rj_fault_set(fault, RJ_FAULT_TRY_AGAIN, 0,
                     RJ_CNC_FILE " is not ready: its driver has not finished starting");
        return RJ_CNC_NOT_READY;
    }
    if (version < RJ_CNC_VERSION || version >= RJ_SEMVER(1, 0, 0)) {
        rj_fault_set(fault, RJ_FAULT_NOT_SUPPORTED, 0,
                     RJ_CNC_FILE
                     " has layout version %d.%d.%d, and this build reads 0.2 and later 0.x",
                     version >> 16, (version >> 8) & 0xff, version & 0xff);
        return RJ_CNC_INCOMPATIBLE;
    }
    struct rj_cnc_header header = *shared;
    if (!lengths_are_sound(&header) || end_of_sections(&header) > length) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                     RJ_CNC_FILE " is damaged: its section lengths do not fit its %" PRId64
                                 " bytes",
                     length);
        return RJ_CNC_CORRUPT;
    }
    locate_sections(cnc, memory, &header);
    int64_t rest = length - client_table_offset(&header) - (int64_t)sizeof(struct rj_client_table);
    if (rest >= 0) {
        struct rj_client_table *client_table =
            (struct rj_client_table *)((uint8_t *)memory + client_table_offset(&header));
        if (client_table->magic == RJ_CLIENT_TABLE_MAGIC &&
            client_table->version == RJ_CLIENT_TABLE_VERSION) {
            cnc->client_table = client_table;
            cnc->event_ring_count = (int32_t)rj_min(rj_load_relaxed(&client_table->ring_count),
                                                    rest / EVENT_RING_LENGTH);
        }
    }
    return RJ_CNC_READY;
}
