/* An input is a script of commands from a stock client. Each must be answered once. Afterwards the
 * driver must still serve a new client, and must free all that it held. */
#include <stdlib.h>

#include "tests/fuzz/live.h"
#include "tests/sim/stock.h"

/* A record's kind is the command's type, and these. With either, answers are not counted. */
#define KEEPS_IDS 0x80   /* else the client's id and a new correlation id are filled in */
#define BREAKS_RING 0x40 /* its first four bytes become the length of the ring's record */
#define TYPE_MASK 0x3f

/* The ids that the first two records are given. */
#define FIRST_ID 2
#define SECOND_ID 3

static void write_command(struct sim_stock *stock, const struct fuzz_record *record)
{
    struct sim_node *node = stock->node;
    const struct rj_command_ring *ring = &node->cnc.commands;
    int32_t length = (int32_t)rj_min(record->length, rj_command_ring_max_message(ring));
    void *message = rj_command_ring_claim(&(struct rj_command_writer){.ring = ring},
                                          record->kind & TYPE_MASK, length, 0);
    if (message == NULL) {
        return;
    }
    memcpy(message, record->bytes, (size_t)length);
    struct rj_command_header header = {stock->id, rj_command_ring_next_id(ring)};
    if ((record->kind & KEEPS_IDS) == 0) {
        memcpy(message, &header, (size_t)rj_min(length, sizeof(header)));
    }
    rj_command_ring_commit(message);
    if ((record->kind & BREAKS_RING) != 0 && length >= (int32_t)sizeof(int32_t)) {
        memcpy(&((struct rj_record *)message - 1)->length, record->bytes, sizeof(int32_t));
    }
    node->audit.is_off |= record->kind > TYPE_MASK || length < (int32_t)sizeof(header);
}

/* A static counter stays for good, and a channel can ask to linger for as long as it likes. */
static bool may_outlast_client(const struct fuzz_record *record)
{
    return (record->kind & TYPE_MASK) == RJ_COMMAND_ADD_STATIC_COUNTER ||
           memmem(record->bytes, (size_t)record->length, "linger", strlen("linger")) != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct sim_node *node = fuzz_node();
    struct sim_world *world = node->world;
    sim_name(world, "self")->address = node->address;
    struct sim_stock *stock = sim_stock(node);
    FUZZ_REQUIRE(stock->id + 1 == FIRST_ID, "the seeds name the wrong ids");

    bool may_keep_something = false;
    struct fuzz_script script = {bytes, length};
    for (struct fuzz_record record; fuzz_next_record(&script, &record);) {
        write_command(stock, &record);
        may_keep_something |= may_outlast_client(&record);
        sim_run(world, record.pause_ns);
    }
    sim_run(world, RJ_MILLISECOND);
    sim_remove_actor(world, &stock->actor);
    SIM_AWAIT(world, 10 * FUZZ_PATIENCE_NS, rj_command_ring_used(&node->cnc.commands) == 0);
    /* Answers are paced, and may wait for a name. */
    SIM_AWAIT(world, 10 * FUZZ_PATIENCE_NS, sim_audit_unanswered(&node->audit) < 0);
    /* By then the client, and any that it posed as, have timed out. */
    sim_run(world, node->settings->conductor.client_liveness_ns + 2 * RJ_SECOND);

    fuzz_check_service(node, "aeron:ipc");
    if (may_keep_something) {
        sim_node_stop(node, false);
    } else {
        sim_wind_up(world, FUZZ_PATIENCE_NS);
    }
    sim_world_destroy(world);
    return 0;
}

static void add_command(enum fuzz_pause pause, struct rj_command command)
{
    uint8_t message[RJ_CHANNEL_MAX];
    rj_command_encode(&command, message);
    fuzz_seed_record((uint8_t)command.type, pause, message, (size_t)rj_command_length(&command));
}

#define ADD(command_type, ...) \
    add_command(FUZZ_MILLISECONDS, (struct rj_command){RJ_COMMAND_##command_type, __VA_ARGS__})

static void seed_pair(const char *subscription, const char *publication)
{
    ADD(ADD_SUBSCRIPTION, .stream_id = 1, .text = rj_text_of(subscription));
    ADD(ADD_EXCLUSIVE_PUBLICATION, .stream_id = 1, .text = rj_text_of(publication));
    ADD(ADD_PUBLICATION, .stream_id = 1, .text = rj_text_of(publication));
    ADD(REJECT_IMAGE, .target_id = SECOND_ID + 1, .text = rj_text_of("no"));
    ADD(REMOVE_PUBLICATION, .target_id = SECOND_ID, .argument = RJ_REMOVE_FLAG_REVOKE);
    ADD(REMOVE_SUBSCRIPTION, .target_id = FIRST_ID);
    fuzz_save_seed();
}

static void seed_destinations(const char *channel)
{
    struct rj_text manual = rj_text_of("aeron:udp?control-mode=manual|tags=1,2");
    struct rj_text destination = rj_text_of(channel);
    ADD(ADD_SUBSCRIPTION, .stream_id = 1, .text = manual);
    ADD(ADD_PUBLICATION, .stream_id = 1, .text = manual);
    ADD(ADD_SEND_DESTINATION, .target_id = SECOND_ID, .text = destination);
    ADD(ADD_RECEIVE_DESTINATION, .target_id = FIRST_ID, .text = destination);
    ADD(ADD_PUBLICATION, .stream_id = 2, .text = rj_text_of("aeron:udp?tags=1|session-id=tag:2"));
    ADD(REMOVE_SEND_DESTINATION_BY_ID, .target_id = SECOND_ID, .argument = SECOND_ID + 1);
    ADD(REMOVE_SEND_DESTINATION, .target_id = SECOND_ID, .text = destination);
    ADD(REMOVE_RECEIVE_DESTINATION, .target_id = FIRST_ID, .text = destination);
    fuzz_save_seed();
}

void fuzz_make_seeds(void)
{
    static const char *const pairs[][2] = {
        {"aeron:ipc?tether=false", "aeron:ipc?session-id=5|term-length=128k|mtu=4k"},
        {"aeron:ipc?session-id=1", "aeron:ipc?init-term-id=1|term-id=2|term-offset=64"},
        {"aeron:udp?endpoint=self:9000|cc=cubic|rcv-wnd=8k|nak-delay=1ms|so-rcvbuf=64k",
         "aeron:udp?endpoint=self:9000|linger=1ms|eos=false|pub-wnd=4k|max-resend=2"},
        {"aeron:udp?endpoint=239.1.1.1:9000|interface=10.0.0.0/24|gtag=1",
         "aeron:udp?endpoint=239.1.1.1:9000|ttl=2|fc=tagged,g:1/1,t:1s"},
        {"aeron:udp?control=10.0.0.1:9000|endpoint=10.0.0.1:0|reliable=false|rejoin=false",
         "aeron:udp?control=10.0.0.1:9000|control-mode=dynamic|fc=min"},
        {"aeron-spy:aeron:udp?endpoint=10.0.0.2:9000|untethered-resting-timeout=1s",
         "aeron:udp?endpoint=10.0.0.2:9000|ssc=true|channel-snd-ts-offset=reserved"},
        {"aeron:udp?control-mode=response|control=10.0.0.1:9001",
         "aeron:udp?endpoint=10.0.0.1:9000|response-correlation-id=2"},
        {"aeron:ipc?control-mode=response", "aeron:ipc?response-correlation-id=2"},
        {"aeron:udp?endpoint=nowhere:1",
         "aeron:udp?control-mode=response|control=10.0.0.1:1|response-correlation-id=prototype"},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(pairs); index++) {
        seed_pair(pairs[index][0], pairs[index][1]);
    }
    seed_destinations("aeron:udp?endpoint=self:9000");
    seed_destinations("aeron:udp?endpoint=239.1.1.1:9000");
    seed_destinations("aeron:ipc");
    seed_destinations("aeron-spy:aeron:udp?tags=1");
    struct rj_text word = rj_text_of("word");
    ADD(ADD_COUNTER, .counter_type = 1001, .key = word, .text = word);
    ADD(REMOVE_COUNTER, .target_id = FIRST_ID);
    ADD(NEXT_SESSION_ID, .stream_id = 1);
    ADD(KEEPALIVE, 0);
    ADD(CLOSE_CLIENT, 0);
    fuzz_save_seed();
    ADD(ADD_STATIC_COUNTER, .target_id = 1, .counter_type = 1001, .key = word, .text = word);
    ADD(TERMINATE_DRIVER, .text = word);
    fuzz_save_seed();
}
