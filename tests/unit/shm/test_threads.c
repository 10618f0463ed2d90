/* The command ring and the broadcast under real threads. */
#include <pthread.h>
#include <unistd.h>

#include "shm/broadcast.h"
#include "shm/command_reader.h"
#include "tests/support/check.h"

#define THREADS 4
#define MESSAGES 20000
#define CAPACITY 8192
#define MOST_WORDS 12

/* ThreadSanitizer turns a 16-byte exchange into a lock, which an 8-byte one does not take. And a
 * lapped reader races with the writer by design: it finds out afterwards. */
#if defined(__SANITIZE_THREAD__)
#define IS_TSAN true
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define IS_TSAN true
#endif
#endif
#ifndef IS_TSAN
#define IS_TSAN false
#endif

struct worker {
    pthread_t thread;
    struct rj_command_writer writer;
    int64_t cursor;
    int64_t damaged;
};

static _Alignas(16) uint8_t memory[CAPACITY + 768];
static struct rj_broadcast broadcast;
static struct worker workers[THREADS];
static bool is_finished;

/* Yielding on a loaded machine gives up a whole time slice. */
static void wait_briefly(void)
{
    usleep(20);
}

static int32_t length_of(int64_t number)
{
    return (int32_t)(8 * (1 + number % MOST_WORDS));
}

static void fill(int64_t *words, int64_t number)
{
    for (int32_t i = 0; i < length_of(number) / 8; i++) {
        words[i] = number;
    }
}

static bool is_whole(const int64_t *words, int32_t length, int64_t number)
{
    int64_t expected[MOST_WORDS];
    fill(expected, number);
    return length == length_of(number) && memcmp(words, expected, (size_t)length) == 0;
}

static void start_workers(void *(*run)(void *))
{
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&workers[i].thread, NULL, run, &workers[i]), 0);
    }
}

static void join_workers(void)
{
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        assert_int_equal(workers[i].damaged, 0);
    }
}

static void *produce(void *argument)
{
    struct worker *worker = argument;
    int32_t type = worker->writer.slot + 1;
    for (int64_t number = 0; number < MESSAGES; number++) {
        void *message;
        while ((message = rj_command_ring_claim(&worker->writer, type, length_of(number), 0)) ==
               NULL) {
            wait_briefly();
        }
        fill(message, number);
        rj_command_ring_commit(message);
    }
    return NULL;
}

/* The first few producers have slots, and the rest write as stock clients do. */
static void run_producers(int libramjet)
{
    static struct rj_client_table client_table;
    struct rj_command_reader reader = {0};
    memset(memory, 0, sizeof(memory));
    memset(&client_table, 0, sizeof(client_table));
    rj_command_ring_init(&reader.ring, memory, sizeof(memory));
    for (int i = 0; i < THREADS; i++) {
        workers[i] =
            (struct worker){.writer = {&reader.ring, i < libramjet ? &client_table : NULL, i}};
    }
    start_workers(produce);
    int64_t expected[THREADS] = {0};
    for (int count = 0; count < THREADS * MESSAGES;) {
        struct rj_command_view view;
        enum rj_command_peek found = rj_command_reader_peek(&reader, &view);
        assert_true(found != RJ_PEEK_JUNK);
        if (found == RJ_PEEK_NOTHING) {
            wait_briefly();
            continue;
        }
        if (found == RJ_PEEK_COMMAND) {
            assert_true(view.type >= 1 && view.type <= THREADS);
            assert_true(is_whole(view.message, view.length, expected[view.type - 1]++));
            count++;
        }
        rj_command_reader_advance(&reader, view.end);
    }
    join_workers();
    assert_int_equal(rj_command_ring_used(&reader.ring), 0);

    /* Each slot's last claim can still be proved to be its own. */
    for (int slot = 0; slot < libramjet; slot++) {
        const struct rj_client_slot *held = &client_table.slots[slot];
        assert_int_equal(
            rj_command_ring_claim_of(&reader.ring, &client_table, slot, held->claim_start),
            held->claim_end);
    }
}

static void every_command_arrives_once_and_in_order(void **state)
{
    (void)state;
    run_producers(0);
    run_producers(THREADS);
    if (!IS_TSAN) {
        run_producers(THREADS / 2);
    }
}

static void *read_all(void *argument)
{
    struct worker *worker = argument;
    for (int64_t number = 0, cursor = 0; number < MESSAGES;) {
        struct rj_record header;
        int64_t words[MOST_WORDS];
        enum rj_broadcast_result result =
            rj_broadcast_read(&broadcast, &cursor, &header, words, sizeof(words));
        if (result == RJ_BROADCAST_EMPTY) {
            wait_briefly();
        } else if (result == RJ_BROADCAST_EVENT && is_whole(words, header.length, number++)) {
            rj_store_release(&worker->cursor, cursor);
        } else {
            worker->damaged++;
            break;
        }
    }
    rj_store_release(&worker->cursor, INT64_MAX / 2);
    return NULL;
}

static void *read_some(void *argument)
{
    struct worker *worker = argument;
    while (!rj_load_acquire(&is_finished)) {
        struct rj_record header;
        int64_t words[MOST_WORDS];
        /* Read the first event of a lap again and again, until the writer comes round to it. */
        worker->cursor = rj_broadcast_tail(&broadcast) / CAPACITY * CAPACITY;
        for (int i = 0; i < 1000; i++) {
            int64_t cursor = worker->cursor;
            if (rj_broadcast_read(&broadcast, &cursor, &header, words, sizeof(words)) ==
                RJ_BROADCAST_EVENT) {
                worker->damaged += !is_whole(words, header.length, header.type);
            }
        }
        wait_briefly();
    }
    return NULL;
}

static void run_broadcast(void *(*read)(void *), int32_t count, bool waits)
{
    memset(memory, 0, sizeof(memory));
    memset(workers, 0, sizeof(workers));
    is_finished = false;
    rj_broadcast_init(&broadcast, memory, CAPACITY + sizeof(struct rj_broadcast_trailer));
    start_workers(read);
    int64_t tail = 0;
    for (int32_t number = 0; number < count; number++) {
        int64_t words[MOST_WORDS];
        int64_t end = rj_broadcast_tail_after(&broadcast, tail, length_of(number));
        for (int i = 0; waits && i < THREADS; i++) {
            while (end >= rj_load_acquire(&workers[i].cursor) + CAPACITY) {
                wait_briefly();
            }
        }
        fill(words, number);
        tail = rj_broadcast_write(&broadcast, tail, number, words, length_of(number));
    }
    rj_store_release(&is_finished, true);
    join_workers();
}

static void readers_that_are_waited_for_get_every_event(void **state)
{
    (void)state;
    run_broadcast(read_all, MESSAGES, true);
}

static void a_lapped_reader_never_takes_a_torn_event(void **state)
{
    (void)state;
    if (IS_TSAN) {
        skip();
    }
    run_broadcast(read_some, 100 * MESSAGES, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_arrives_once_and_in_order),
        cmocka_unit_test(readers_that_are_waited_for_get_every_event),
        cmocka_unit_test(a_lapped_reader_never_takes_a_torn_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
