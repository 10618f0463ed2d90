/* The command ring and the client table, one step at a time. */
#include <signal.h>
#include <sys/mman.h>

#include "dpdk_driver/base/random.h"
#include "shm/command_reader.h"
#include "tests/unit/shm/groups.h"

#define CAPACITY 1024

static _Alignas(16) uint8_t memory[CAPACITY + 768];
static struct rj_client_table *client_table;
static struct rj_command_reader reader;
static struct rj_command_writer stock, first, second;

static int set_up(void **state)
{
    (void)state;
    memset(memory, 0, sizeof(memory));
    reader.head = 0;
    rj_command_ring_init(&reader.ring, memory, sizeof(memory));
    client_table = mmap(NULL, sizeof(*client_table), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stock = (struct rj_command_writer){&reader.ring, NULL, 0};
    first = (struct rj_command_writer){&reader.ring, client_table, 0};
    second = (struct rj_command_writer){&reader.ring, client_table, 5};
    return client_table == MAP_FAILED;
}

static int tear_down(void **state)
{
    (void)state;
    return munmap(client_table, sizeof(*client_table));
}

/* An empty ring that has been used up to `position`. */
static void start_at(int64_t position)
{
    reader.head = position;
    reader.ring.trailer->head = position;
    reader.ring.trailer->tail = position;
}

/* Its bytes all equal its type. */
static bool put(const struct rj_command_writer *writer, int32_t type, int32_t length)
{
    void *message = rj_command_ring_claim(writer, type, length, 0);
    if (message != NULL) {
        rj_command_ring_commit(memset(message, type, (size_t)length));
    }
    return message != NULL;
}

static void expect(enum rj_command_peek expected, int32_t type, int32_t length)
{
    struct rj_command_view view = {0};
    assert_int_equal(rj_command_reader_has_work(&reader), expected != RJ_PEEK_NOTHING);
    assert_int_equal(rj_command_reader_peek(&reader, &view), expected);
    if (expected == RJ_PEEK_COMMAND || expected == RJ_PEEK_PADDING) {
        assert_true(view.type == type && view.length == length && view.message != NULL);
        for (int32_t i = 0; expected == RJ_PEEK_COMMAND && i < length; i++) {
            assert_int_equal(((const uint8_t *)view.message)[i], type);
        }
        rj_command_reader_advance(&reader, view.end);
    }
}

static void skip_record(void)
{
    int64_t tail = rj_command_reader_tail(&reader);
    rj_command_reader_advance(&reader, rj_command_reader_next_record(&reader, tail));
}

static void a_record_has_aerons_layout_and_is_zeroed_after_use(void **state)
{
    (void)state;
    void *message = rj_command_ring_claim(&first, 4, 17, 0);
    assert_ptr_equal(message, memory + 8);
    assert_true(i32_at(memory, 0) == -25 && i32_at(memory, 4) == 4);
    assert_int_equal(i64_at(memory, CAPACITY + 128), 32);
    expect(RJ_PEEK_NOTHING, 0, 0);
    rj_command_ring_commit(memset(message, 4, 17));
    assert_int_equal(i32_at(memory, 0), 25);
    assert_int_equal(rj_command_ring_used(&reader.ring), 32);
    expect(RJ_PEEK_COMMAND, 4, 17);
    assert_int_equal(i64_at(memory, CAPACITY + 384), 32);
    assert_zeroed(memory, CAPACITY);
}

static void draining_goes_on_past_padding(void **state)
{
    (void)state;
    start_at(CAPACITY - 8);
    assert_true(put(&stock, 1, 16) && put(&first, 2, 16));
    expect(RJ_PEEK_PADDING, -1, 0);
    expect(RJ_PEEK_COMMAND, 1, 16);
    expect(RJ_PEEK_COMMAND, 2, 16);

    /* Java pads to the end even when the record then has no room, so padding can come alone. */
    *rj_command_ring_at(&reader.ring, reader.head) = (struct rj_record){CAPACITY - 48, -1};
    reader.ring.trailer->tail = 2 * CAPACITY;
    expect(RJ_PEEK_PADDING, -1, CAPACITY - 56);
    expect(RJ_PEEK_NOTHING, 0, 0);
    assert_zeroed(memory, CAPACITY);
}

static void a_record_that_fits_at_neither_end_finds_the_ring_full(void **state)
{
    (void)state;
    start_at(64);
    for (int i = 0; i < 7; i++) {
        assert_true(put(&stock, 1, 120));
    }
    uint8_t before[CAPACITY];
    memcpy(before, memory, CAPACITY);
    assert_false(put(&stock, 2, 72) || put(&first, 2, 72));
    assert_memory_equal(memory, before, CAPACITY);
    assert_int_equal(rj_command_ring_used(&reader.ring), CAPACITY - 128);

    assert_null(rj_command_ring_claim(&first, 2, 56, 72));
    assert_true(put(&first, 2, 56) && put(&first, 3, 56));
    assert_false(put(&first, 4, 0));
    expect(RJ_PEEK_COMMAND, 1, 120);
    assert_true(put(&first, 4, 120));
}

static int32_t rival_length;

/* Runs when a producer writes to its slot: after it has planned a claim, and before it
 * moves the tail. */
static void overtake(int number)
{
    (void)number;
    mprotect(client_table, sizeof(*client_table), PROT_READ | PROT_WRITE);
    put(&second, 2, rival_length);
}

static void put_against_a_rival(int32_t length, int32_t rivals)
{
    struct sigaction previous;
    rival_length = rivals;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = overtake}, &previous);
    mprotect(client_table, sizeof(*client_table), PROT_READ);
    bool is_put = put(&first, 1, length);
    sigaction(SIGSEGV, &previous, NULL);
    assert_true(is_put);
}

static void the_loser_of_a_race_at_the_wrap_drops_its_padding(void **state)
{
    (void)state;
    start_at(CAPACITY - 32);
    put_against_a_rival(56, 40);
    expect(RJ_PEEK_PADDING, -1, 24);
    expect(RJ_PEEK_COMMAND, 2, 40);
    expect(RJ_PEEK_COMMAND, 1, 56);
    assert_int_equal(rj_command_ring_used(&reader.ring), 0);
}

static void the_loser_of_a_race_at_the_wrap_gains_padding(void **state)
{
    (void)state;
    start_at(CAPACITY - 64);
    put_against_a_rival(56, 40);
    expect(RJ_PEEK_COMMAND, 2, 40);
    expect(RJ_PEEK_PADDING, -1, 8);
    expect(RJ_PEEK_COMMAND, 1, 56);
}

static void junk_is_skipped_and_the_next_command_kept(void **state)
{
    (void)state;
    static const int32_t lengths[] = {1869768048, INT32_MAX, 7, 1, 200};
    for (size_t i = 0; i < RJ_COUNT_OF(lengths); i++) {
        struct rj_record *record = rj_command_ring_at(&reader.ring, reader.head);
        assert_true(put(&stock, 0x70, 40) && put(&first, 3, 24));
        record->length = lengths[i];
        expect(RJ_PEEK_JUNK, 0, 0);
        skip_record();
        expect(RJ_PEEK_COMMAND, 3, 24);
        expect(RJ_PEEK_NOTHING, 0, 0);
    }
    /* A record of type 0 is handed over once, like any other. */
    assert_true(put(&stock, 0, 16));
    expect(RJ_PEEK_COMMAND, 0, 16);
    assert_zeroed(memory, CAPACITY);
}

static void junk_in_the_trailer_is_put_right(void **state)
{
    (void)state;
    static const int64_t junk[] = {INT64_MAX, INT64_MIN, -8, 3, INT64_C(1) << 40};
    struct rj_command_trailer *trailer = reader.ring.trailer;
    int64_t *const fields[] = {&trailer->tail, &trailer->head, &trailer->cached_head};
    for (size_t field = 0; field < RJ_COUNT_OF(fields); field++) {
        for (size_t i = 0; i < RJ_COUNT_OF(junk); i++) {
            memset(memory, 0, sizeof(memory));
            start_at(2 * CAPACITY);
            *fields[field] = junk[i];
            assert_in_range(rj_command_ring_used(&reader.ring), 0, CAPACITY);
            assert_int_equal(rj_command_reader_tail(&reader), 2 * CAPACITY);
            for (int count = 0; count < 8; count++) {
                assert_true(put(&first, 1, 120));
            }
            assert_false(put(&first, 1, 120));
            expect(RJ_PEEK_COMMAND, 1, 120);
        }
    }
}

static void a_producer_does_not_trust_an_impossible_cached_head(void **state)
{
    (void)state;
    while (put(&stock, 1, 120)) {
    }
    reader.ring.trailer->cached_head = INT64_MIN;
    assert_false(put(&stock, 2, 120));
    reader.ring.trailer->cached_head = INT64_C(1) << 40;
    assert_false(put(&first, 2, 120));
    expect(RJ_PEEK_COMMAND, 1, 120);
}

static void a_ring_full_of_noise_is_drained_in_bounded_steps(void **state)
{
    (void)state;
    struct rj_random random = {5};
    for (int round = 0; round < 500; round++) {
        for (int64_t offset = 0; offset < CAPACITY; offset += 4) {
            uint64_t bits = rj_random_next(&random);
            int32_t word = bits % 4 == 0 ? (int32_t)(bits >> 32) : (int32_t)(bits % 81) - 20;
            memcpy(memory + offset, &word, sizeof(word));
        }
        int64_t tail = reader.head + CAPACITY;
        reader.ring.trailer->tail = tail;
        while (reader.head < tail) {
            struct rj_command_view view;
            enum rj_command_peek found = rj_command_reader_peek(&reader, &view);
            bool is_sound = found == RJ_PEEK_COMMAND || found == RJ_PEEK_PADDING;
            int64_t end = is_sound ? view.end : rj_command_reader_next_record(&reader, tail);
            assert_in_range(end, reader.head + 8, tail);
            rj_command_reader_advance(&reader, end);
        }
        assert_zeroed(memory, CAPACITY);
        assert_true(put(&stock, 1, 16));
        rj_command_reader_advance(&reader, rj_command_reader_tail(&reader));
    }
}

/* What a producer leaves if it dies just after it has moved the tail. */
static void die_after_the_exchange(const struct rj_command_writer *writer, int32_t length)
{
    struct rj_record *head = rj_command_ring_at(&reader.ring, reader.ring.trailer->tail);
    struct rj_record *message = rj_command_ring_claim(writer, 1, length, 0);
    assert_non_null(message);
    message[-1] = (struct rj_record){0};
    *head = (struct rj_record){0};
}

static int64_t claim_of(const struct rj_command_writer *writer, int64_t position)
{
    return rj_command_ring_claim_of(&reader.ring, client_table, writer->slot, position);
}

static void a_won_claim_is_proved_whoever_comes_after(void **state)
{
    (void)state;
    start_at(CAPACITY - 16);
    die_after_the_exchange(&first, 24);
    assert_int_equal(claim_of(&first, CAPACITY - 16), CAPACITY + 32);
    assert_true(put(&stock, 2, 16));
    assert_int_equal(claim_of(&first, CAPACITY), CAPACITY + 32);
    assert_true(put(&second, 3, 16) && put(&second, 4, 16));
    assert_int_equal(claim_of(&first, CAPACITY + 32), CAPACITY + 32);
    assert_int_equal(claim_of(&second, CAPACITY - 16), CAPACITY - 16);

    expect(RJ_PEEK_NOTHING, 0, 0);
    rj_command_reader_advance(&reader, claim_of(&first, reader.head));
    expect(RJ_PEEK_COMMAND, 2, 16);
}

static void a_dead_losers_intent_does_not_take_a_live_claim(void **state)
{
    (void)state;
    const struct rj_command_writer *const winners[] = {&second, &stock};
    for (size_t i = 0; i < RJ_COUNT_OF(winners); i++) {
        assert_true(put(&first, 1, 16));
        expect(RJ_PEEK_COMMAND, 1, 16);
        client_table->slots[first.slot].claim_start = reader.head;
        client_table->slots[first.slot].claim_end = reader.head + 32;
        void *message = rj_command_ring_claim(winners[i], 2, 24, 0);
        assert_int_equal(claim_of(&first, reader.head), reader.head);
        rj_command_ring_commit(memset(message, 2, 24));
        expect(RJ_PEEK_COMMAND, 2, 24);
    }
}

static void a_stock_clients_dead_claim_is_skipped_exactly(void **state)
{
    (void)state;
    void *late = rj_command_ring_claim(&stock, 1, 40, 0);
    assert_non_null(late);
    memcpy(late, &(struct rj_record){24, 1}, 8); /* its message looks like a record */
    assert_true(put(&stock, 2, 16));
    skip_record();
    rj_command_ring_commit(late);
    expect(RJ_PEEK_COMMAND, 2, 16);
    assert_zeroed(memory, CAPACITY);

    /* One that never marked its claim, across the wrap. */
    start_at(CAPACITY - 16);
    die_after_the_exchange(&stock, 24);
    assert_true(put(&stock, 3, 16));
    skip_record();
    expect(RJ_PEEK_COMMAND, 3, 16);
}

static void a_slot_is_taken_found_and_given_up(void **state)
{
    (void)state;
    assert_true(rj_client_table_take_slot(client_table, 7, 42, 1, 0, false));
    assert_false(rj_client_table_take_slot(client_table, 7, 43, 1, 0, false));
    assert_true(rj_client_table_take_slot(client_table, 2, 43, 1, 0, false));
    assert_int_equal(rj_client_table_extent(client_table), 8);
    assert_true(rj_client_table_find(client_table, 42) == 7 &&
                rj_client_table_find(client_table, 0) == -1);
    struct rj_client_slot *slot = &client_table->slots[7];
    assert_int_equal(rj_client_slot_departed(slot), 0);
    slot->departed_id = 42;
    assert_int_equal(rj_client_slot_departed(slot), 42);
    slot->client_id = 0;
    assert_true(rj_client_table_take_slot(client_table, 7, 44, 1, 0, false));
    assert_int_equal(rj_client_slot_departed(slot), 0);
    client_table->slots_used = INT32_MAX;
    assert_int_equal(rj_client_table_find(client_table, 45), -1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int run_ring_tests(void)
{
    const struct CMUnitTest ring[] = {
        TEST(a_record_has_aerons_layout_and_is_zeroed_after_use),
        TEST(draining_goes_on_past_padding),
        TEST(a_record_that_fits_at_neither_end_finds_the_ring_full),
        TEST(the_loser_of_a_race_at_the_wrap_drops_its_padding),
        TEST(the_loser_of_a_race_at_the_wrap_gains_padding),
        TEST(junk_is_skipped_and_the_next_command_kept),
        TEST(junk_in_the_trailer_is_put_right),
        TEST(a_producer_does_not_trust_an_impossible_cached_head),
        TEST(a_ring_full_of_noise_is_drained_in_bounded_steps),
        TEST(a_won_claim_is_proved_whoever_comes_after),
        TEST(a_dead_losers_intent_does_not_take_a_live_claim),
        TEST(a_stock_clients_dead_claim_is_skipped_exactly),
        TEST(a_slot_is_taken_found_and_given_up),
    };
    return cmocka_run_group_tests(ring, NULL, NULL);
}
