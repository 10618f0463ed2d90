/* resume.dat, from a driver that had one of everything. Each record of the script changes some
 * bytes: of the file; of a receiver or a record, whose checksum is then put right; or of the
 * counters' values. A successor must refuse that state, or run on it. */
#include "dpdk_driver/state/state.h"
#include "tests/fuzz/live.h"
#include "tests/sim/network.h"
#include "tests/sim/stock.h"

#define RAW 0xff
#define RECEIVER 0xfe
#define COUNTERS 0xfd
#define COUNTERS_IN_USE 64
#define MOST_RECORDS 64
#define HERE "aeron:udp?endpoint=10.0.0.1:9000"

static int64_t add(struct sim_stock *stock, int32_t type, int64_t target_id, const char *text)
{
    return SIM_ASK(stock, type, .target_id = target_id, .stream_id = 1, .counter_type = 1001,
                   .text = rj_text_of(text))
        ->id;
}

static void make_everything(struct sim_node *node)
{
    struct sim_stock *stock = sim_stock(node);
    sim_excuse_stream(node->world, 1);
    int64_t id = add(stock, RJ_COMMAND_ADD_SUBSCRIPTION, 0, "aeron:udp?control-mode=manual");
    add(stock, RJ_COMMAND_ADD_RECEIVE_DESTINATION, id, HERE);
    add(stock, RJ_COMMAND_ADD_RECEIVE_DESTINATION, id, "aeron:ipc");
    add(stock, RJ_COMMAND_ADD_SUBSCRIPTION, 0, "aeron-spy:" HERE "|tether=false");
    id = add(stock, RJ_COMMAND_ADD_PUBLICATION, 0, "aeron:udp?control-mode=manual|fc=min|tags=1,2");
    add(stock, RJ_COMMAND_ADD_SEND_DESTINATION, id, HERE);
    add(stock, RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION, 0, HERE);
    id = add(stock, RJ_COMMAND_ADD_PUBLICATION, 0, "aeron:ipc");
    add(stock, RJ_COMMAND_REMOVE_PUBLICATION, id, "");
    add(stock, RJ_COMMAND_ADD_COUNTER, 0, "word");
    add(stock, RJ_COMMAND_ADD_STATIC_COUNTER, 1, "word");
    sim_name(node->world, "slow")->delay_ns = RJ_SECOND;
    SIM_SEND(stock, RJ_COMMAND_ADD_PUBLICATION, .text = rj_text_of("aeron:udp?endpoint=slow:1"));
    sim_run(node->world, 5 * RJ_MILLISECOND);
    sim_remove_actor(node->world, &stock->actor);
}

/* The first two bytes of a change say where it goes. */
static void change(uint8_t *bytes, int64_t length, const struct fuzz_record *record)
{
    uint16_t place;
    if (record->length > (int32_t)sizeof(place) && length > 0) {
        memcpy(&place, record->bytes, sizeof(place));
        int64_t offset = place % length;
        memcpy(bytes + offset, record->bytes + sizeof(place),
               (size_t)rj_min(record->length - (int32_t)sizeof(place), length - offset));
    }
}

static void encode(void *context, const struct rj_saved *saved, struct rj_codec *codec)
{
    const struct rj_state_records *records = context;
    for (const struct rj_state_record *row = records->rows; row < records->rows + records->count;
         row++) {
        if (row->order == saved->order) {
            rj_codec_bytes(codec, row->bytes, row->length);
        }
    }
}

static void write_back(const struct rj_state_file *file, struct rj_state_records *records)
{
    struct rj_state state;
    struct rj_saved saved[MOST_RECORDS];
    FUZZ_REQUIRE(rj_state_init(&state, file) && records->count <= MOST_RECORDS, "no room");
    rj_state_supersede(&state, records);
    for (int32_t index = 0; index < records->count; index++) {
        state.last_order = records->rows[index].order - 1;
        rj_state_enter(&state, &saved[index], records->rows[index].kind);
    }
    rj_state_commit(&state, records->commit.command_head, encode, records);
    rj_state_destroy(&state);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct sim_node *node = fuzz_resuming_node();
    struct sim_world *world = node->world;
    struct rj_state_records records;
    struct rj_fault fault;
    struct fuzz_record record;
    make_everything(node);
    sim_node_interrupt(node);
    node->audit.is_off = node->audit.is_blind = true;
    FUZZ_REQUIRE(rj_state_read(&node->state, false, &records, &fault), "%s", fault.text);
    for (struct fuzz_script script = {bytes, length}; fuzz_next_record(&script, &record);) {
        const struct rj_state_record *row = &records.rows[record.kind % records.count];
        change(row->bytes, record.kind < COUNTERS ? row->length : 0, &record);
    }
    write_back(&node->state, &records);
    rj_state_records_free(&records);
    for (struct fuzz_script script = {bytes, length}; fuzz_next_record(&script, &record);) {
        const struct rj_mapping *mapping = &node->state_file->mapping;
        struct rj_saved_receiver *receiver = node->state.receivers;
        struct rj_counter *counters =
            &node->cnc.counters.values[node->state.identity.first_counter];
        if (record.kind == RAW) {
            change(mapping->memory, mapping->length, &record);
        } else if (record.kind == RECEIVER) {
            change((uint8_t *)receiver, sizeof(*receiver), &record);
            receiver->checksum = RJ_STATE_CHECKSUM_OF(receiver);
        } else if (record.kind == COUNTERS) {
            change((uint8_t *)counters, COUNTERS_IN_USE * (int64_t)sizeof(*counters), &record);
        }
    }
    bool has_resumed = sim_node_resume(node, &fault);
    FUZZ_REQUIRE(has_resumed || length > 0, "%s", fault.text);
    if (has_resumed) {
        sim_run(world, 10 * RJ_SECOND);
    }
    sim_world_destroy(world);
    return 0;
}

void fuzz_make_seeds(void)
{
    for (uint8_t kind = 0; kind < 28; kind++) {
        const uint8_t bytes[] = {(uint8_t)(4 + 8 * (kind % 5)), 0, 1};
        fuzz_seed_record(kind, FUZZ_NO_PAUSE, bytes, sizeof(bytes));
        fuzz_save_seed();
    }
    fuzz_seed_record(RAW, FUZZ_NO_PAUSE, "\x28\x00\x01", 3);
    fuzz_save_seed();
    fuzz_seed_record(RECEIVER, FUZZ_NO_PAUSE, "\x20\x00\x01", 3);
    fuzz_save_seed();
    fuzz_seed_record(COUNTERS, FUZZ_NO_PAUSE, "\x01\x08\x01", 3);
    fuzz_save_seed();
}
