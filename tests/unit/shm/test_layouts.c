/* Commands, events and cnc.dat, byte for byte as Aeron has them. */
#include "shm/cnc.h"
#include "shm/commands.h"
#include "shm/events.h"
#include "tests/unit/shm/groups.h"

#define I32(byte) byte "\0\0\0"
#define I64(byte) byte "\0\0\0\0\0\0\0"
#define HEADER I64("\1") I64("\2")
#define TEXT I32("\5") "hello"
#define BYTES(literal)               \
    {                                \
        literal, sizeof(literal) - 1 \
    }

struct message {
    int32_t type;
    struct rj_text bytes;
};

static const struct rj_command command = {
    .client_id = 1,
    .correlation_id = 2,
    .target_id = 3,
    .argument = 4,
    .stream_id = 6,
    .counter_type = 7,
    .key = BYTES("k"),
    .text = BYTES("hello"),
};

static const struct message commands[] = {
    {0x01, BYTES(HEADER I32("\6") TEXT)},
    {0x02, BYTES(HEADER I64("\3") I64("\4"))},
    {0x03, BYTES(HEADER I32("\6") TEXT)},
    {0x04, BYTES(HEADER I64("\3") I32("\6") TEXT)},
    {0x05, BYTES(HEADER I64("\3"))},
    {0x06, BYTES(HEADER)},
    {0x07, BYTES(HEADER I64("\3") TEXT)},
    {0x08, BYTES(HEADER I64("\3") TEXT)},
    {0x09, BYTES(HEADER I32("\7") I32("\1") I32("k") TEXT)},
    {0x0A, BYTES(HEADER I64("\3"))},
    {0x0B, BYTES(HEADER)},
    {0x0C, BYTES(HEADER I64("\3") TEXT)},
    {0x0D, BYTES(HEADER I64("\3") TEXT)},
    {0x0E, BYTES(HEADER TEXT)},
    {0x0F, BYTES(HEADER I64("\3") I32("\7") I32("\1") I32("k") TEXT)},
    {0x10, BYTES(HEADER I64("\3") I64("\4") TEXT "\0")},
    {0x11, BYTES(HEADER I64("\3") I64("\4"))},
    {0x12, BYTES(HEADER I32("\6"))},
};

static const struct rj_event event = {
    .id = 1,
    .other_id = 2,
    .session_id = 3,
    .stream_id = 4,
    .counter_id = 6,
    .status_counter_id = 7,
    .code = 8,
    .text = BYTES("hello"),
    .source = BYTES("s"),
    .reporter = {9, 10, RJ_REPORTER_IPV4, 0x1f72, {127, 0, 0, 1}},
};

static const struct message events[] = {
    {0x0F01, BYTES(I64("\1") I32("\10") TEXT)},
    {0x0F02, BYTES(I64("\1") I32("\3") I32("\4") I64("\2") I32("\6") TEXT "\0\0\0" I32("\1") "s")},
    {0x0F03, BYTES(HEADER I32("\3") I32("\4") I32("\6") I32("\7") TEXT)},
    {0x0F04, BYTES(I64("\1"))},
    {0x0F05, BYTES(HEADER I32("\4") TEXT)},
    {0x0F06, BYTES(HEADER I32("\3") I32("\4") I32("\6") I32("\7") TEXT)},
    {0x0F07, BYTES(I64("\1") I32("\7"))},
    {0x0F08, BYTES(I64("\1") I32("\6"))},
    {0x0F09, BYTES(I64("\1") I32("\6"))},
    {0x0F0A, BYTES(I64("\1"))},
    {0x0F0B, BYTES(I64("\1") I32("\6"))},
    {0x0F0C, BYTES(HEADER I32("\3") I32("\4") I64("\11")
                       I64("\12") "\1\0\x72\x1f\x7f\0\0\1" I64("\0") I32("\0") I32("\10") TEXT)},
    {0x0F0D, BYTES(I64("\1") I32("\3"))},
};

/* A block of exactly `length`, so that a sanitizer sees any access past the end. */
static uint8_t *copy_of(struct rj_text bytes, int32_t length)
{
    uint8_t *copy = malloc((size_t)rj_max(length, 1));
    assert_non_null(copy);
    return memcpy(copy, bytes.bytes, (size_t)length);
}

static void expect_command(const struct rj_command *given, struct rj_text expected)
{
    uint8_t bytes[128];
    memset(bytes, 0xee, sizeof(bytes));
    assert_int_equal(rj_command_length(given), expected.length);
    rj_command_encode(given, bytes);
    assert_memory_equal(bytes, expected.bytes, (size_t)expected.length);
    assert_int_equal(bytes[expected.length], 0xee);
}

static void expect_event(const struct rj_event *given, struct rj_text expected)
{
    uint8_t bytes[128];
    memset(bytes, 0xee, sizeof(bytes));
    assert_int_equal(rj_event_length(given), expected.length);
    rj_event_encode(given, bytes);
    assert_memory_equal(bytes, expected.bytes, (size_t)expected.length);
    assert_int_equal(bytes[expected.length], 0xee);
}

static void every_command_has_its_layout(void **state)
{
    (void)state;
    assert_int_equal(RJ_COUNT_OF(commands), RJ_COMMAND_LAST);
    for (size_t i = 0; i < RJ_COUNT_OF(commands); i++) {
        struct rj_text bytes = commands[i].bytes;
        struct rj_command typed = command;
        typed.type = commands[i].type;
        expect_command(&typed, bytes);
        assert_true(rj_command_decode(&typed, typed.type, bytes.bytes, bytes.length));
        expect_command(&typed, bytes);
        assert_non_null(rj_command_name(typed.type));
    }
    assert_null(rj_command_name(0));
    assert_null(rj_command_name(RJ_COMMAND_LAST + 1));
}

static void every_event_has_its_layout(void **state)
{
    (void)state;
    for (size_t i = 0; i < RJ_COUNT_OF(events); i++) {
        struct rj_text bytes = events[i].bytes;
        struct rj_event typed = event;
        typed.type = events[i].type;
        expect_event(&typed, bytes);
        assert_true(rj_event_decode(&typed, typed.type, bytes.bytes, bytes.length));
        expect_event(&typed, bytes);
        assert_non_null(rj_event_name(typed.type));
    }
}

static void a_message_that_is_cut_short_is_refused(void **state)
{
    (void)state;
    for (size_t i = 0; i < RJ_COUNT_OF(commands); i++) {
        /* The flags of a removal and the terminator of a rejection may be left out. */
        int32_t type = commands[i].type;
        int32_t least = type == 0x02 ? 24 : commands[i].bytes.length - (type == 0x10);
        for (int32_t length = 0; length <= commands[i].bytes.length; length++) {
            struct rj_command decoded;
            uint8_t *bytes = copy_of(commands[i].bytes, length);
            assert_int_equal(rj_command_decode(&decoded, type, bytes, length), length >= least);
            free(bytes);
        }
    }
    for (size_t i = 0; i < RJ_COUNT_OF(events); i++) {
        for (int32_t length = 0; length < events[i].bytes.length; length++) {
            struct rj_event decoded;
            uint8_t *bytes = copy_of(events[i].bytes, length);
            assert_false(rj_event_decode(&decoded, events[i].type, bytes, length));
            free(bytes);
        }
    }
    struct rj_command decoded;
    assert_false(rj_command_decode(&decoded, 0x0E, HEADER "\xff\xff\xff\xff", 20));
    assert_false(rj_command_decode(&decoded, 0x0E, HEADER "\xff\xff\xff\x7f", 20));
    assert_true(decoded.correlation_id == 2 && decoded.text.length == 0);
}

static void short_messages_are_padded_for_stock_c_peers(void **state)
{
    (void)state;
    assert_int_equal(rj_command_length(&(struct rj_command){RJ_COMMAND_REJECT_IMAGE}), 40);
    assert_int_equal(rj_event_length(&(struct rj_event){RJ_EVENT_PUBLICATION_ERROR}), 72);
}

static const struct rj_cnc_plan stock_plan = {1 << 20, 1 << 20, 8 << 20, 4 << 20, 10 * RJ_SECOND};

static void cnc_has_its_layout(void **state)
{
    (void)state;
    struct rj_cnc cnc;
    struct rj_fault fault;
    int64_t length = rj_cnc_length(&stock_plan, 4096);
    uint8_t *file = calloc(1, (size_t)length);
    assert_non_null(file);
    assert_int_equal(rj_cnc_length(&stock_plan, 2 << 20), 50331648);
    rj_cnc_format(&cnc, file, &stock_plan, 4096, 77, 1234);
    assert_int_equal(rj_cnc_attach(&cnc, file, length, &fault), RJ_CNC_NOT_READY);
    rj_cnc_publish(&cnc, 5678);

    const int32_t lengths[] = {512, 1049344, 1048704, 32 << 20, 8 << 20, 4 << 20};
    assert_memory_equal(file, lengths, sizeof(lengths));
    assert_int_equal(i64_at(file, 24), 10 * RJ_SECOND);
    assert_true(i64_at(file, 32) == 1234 && i64_at(file, 40) == 77 && i32_at(file, 48) == 4096);
    assert_int_equal(i64_at(file, 128 + (1 << 20) + 640), 5678);

    memset(&cnc, 0, sizeof(cnc));
    assert_int_equal(rj_cnc_attach(&cnc, file, length, &fault), RJ_CNC_READY);
    assert_ptr_equal(cnc.commands.data, file + 128);
    assert_ptr_equal(cnc.events.data, file + 1049472);
    assert_ptr_equal(cnc.counters.metadata, file + 2098176);
    assert_ptr_equal(cnc.counters.values, file + 35652608);
    assert_ptr_equal(cnc.errors.records, file + 44041216);
    assert_ptr_equal(cnc.client_table, file + 48235520);
    assert_int_equal(rj_command_ring_next_id(&cnc.commands), 1);

    /* A stock driver's file ends here, or has only zeros after this. */
    assert_int_equal(rj_cnc_attach(&cnc, file, 48238592, &fault), RJ_CNC_READY);
    assert_null(cnc.client_table);
    memset(file + 48235520, 0, 16);
    assert_int_equal(rj_cnc_attach(&cnc, file, length, &fault), RJ_CNC_READY);
    assert_null(cnc.client_table);
    assert_int_equal(rj_cnc_attach(&cnc, file, 48235519, &fault), RJ_CNC_CORRUPT);

    for (size_t i = 0; i < RJ_COUNT_OF(lengths); i++) {
        const int32_t junk[] = {-8, INT32_MIN, INT32_MAX};
        for (size_t j = 0; j < RJ_COUNT_OF(junk); j++) {
            memcpy(file, lengths, sizeof(lengths));
            memcpy(file + 4 * i, &junk[j], 4);
            assert_int_equal(rj_cnc_attach(&cnc, file, length, &fault),
                             i == 0 ? RJ_CNC_INCOMPATIBLE : RJ_CNC_CORRUPT);
        }
    }
    free(file);
}

int run_layout_tests(void)
{
    const struct CMUnitTest layouts[] = {
        cmocka_unit_test(every_command_has_its_layout),
        cmocka_unit_test(every_event_has_its_layout),
        cmocka_unit_test(a_message_that_is_cut_short_is_refused),
        cmocka_unit_test(short_messages_are_padded_for_stock_c_peers),
        cmocka_unit_test(cnc_has_its_layout),
    };
    return cmocka_run_group_tests(layouts, NULL, NULL);
}
