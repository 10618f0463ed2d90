/* A client writes junk over a log that is in use. Only that stream may suffer: no process dies,
 * the others go on, and the log is freed in the end. */
#include <glob.h>

#include "shm/log.h"
#include "tests/system/crowd.h"

#define ROUNDS 6
#define BLOTS 30

struct target {
    const char *channel;
    int subscriber_driver;
    int driver; /* whose log is written over */
    const char *folder;
};

/* Maps the log of a stream as any client could. False if it has none. */
static bool find_log(const struct target *target, int32_t stream_id, struct rj_mapping *mapping,
                     struct rj_log *log)
{
    glob_t paths = {0};
    struct rj_fault fault;
    bool is_found = false;
    glob(test_text("%s/%s/*", crowd.drivers[target->driver]->directory, target->folder), 0, NULL,
         &paths);
    for (size_t index = 0; index < paths.gl_pathc && !is_found; index++) {
        rj_mapping_close(mapping);
        is_found = rj_mapping_open(mapping, paths.gl_pathv[index], RJ_MAP_READ_WRITE, &fault) &&
                   rj_log_attach(log, mapping->memory, mapping->length, &fault) &&
                   log->stream_id == stream_id;
    }
    globfree(&paths);
    return is_found;
}

static int32_t junk(int32_t old)
{
    static const int32_t edges[] = {0,     1,     -1,     31,      32,        33,       -32,
                                    65504, 65536, -65536, 1 << 30, INT32_MAX, INT32_MIN};
    switch (crowd_random(3)) {
    case 0:
        return edges[crowd_random(RJ_COUNT_OF(edges))];
    case 1:
        return (int32_t)((uint32_t)old + (uint32_t)crowd_random(65) - 32);
    default:
        return (int32_t)crowd_random(UINT32_MAX);
    }
}

static void blot(int32_t *word)
{
    rj_store_relaxed(word, junk(rj_load_relaxed(word)));
}

/* The tails and the term count matter most, so they get as many blots as all the rest. */
static void blot_metadata(const struct rj_log *log)
{
    int32_t *words = (int32_t *)log->metadata;
    blot(&words[crowd_random(offsetof(struct rj_log_metadata, unused_1) / sizeof(*words))]);
    for (int index = 0; index < 8; index++) {
        blot(&words[crowd_random(sizeof(*log->metadata) / sizeof(*words))]);
    }
}

/* Frames that are there, and places where one will be looked for. */
static void blot_lengths(const struct rj_log *log)
{
    int64_t end = RJ_LOG_PARTITIONS * (int64_t)log->term_length;
    for (int64_t position = 0; position < end; position += RJ_FRAME_ALIGNMENT) {
        if (crowd_random(8) == 0) {
            blot(&rj_log_frame(log, position)->length);
        }
    }
}

static void scribble(const struct target *target, int round)
{
    int32_t stream_id = 100 + round;
    struct feed feed = crowd_add_feed(0, target->subscriber_driver,
                                      (struct member){.channel = target->channel,
                                                      .stream_id = stream_id,
                                                      .is_exclusive = round % 3 == 2});
    member_await(feed.subscriber, 1 + (int64_t)crowd_random(CROWD_LAP));
    struct rj_mapping mapping = {0};
    struct rj_log log = {0};
    assert_true(find_log(target, stream_id, &mapping, &log));
    for (int index = 0; index < BLOTS; index++) {
        (round % 2 == 0 ? blot_metadata : blot_lengths)(&log);
        test_sleep(RJ_MILLISECOND);
    }
    rj_mapping_close(&mapping);
    struct member *latecomer =
        crowd_add_subscriber(target->subscriber_driver, target->channel, stream_id);
    crowd_check_bystanders();
    member_kill(feed.publisher);
    crowd_check_bystanders();
    member_kill(feed.subscriber);
    member_kill(latecomer);
}

static void survive(struct target target)
{
    crowd_gather(NULL);
    for (int round = 0; round < ROUNDS; round++) {
        scribble(&target, round);
    }
    for (int driver = 0; driver < 2; driver++) {
        const char *logs = test_text("%s/*/*.logbuffer", crowd.drivers[driver]->directory);
        WAIT_UNTIL(test_count_matches(logs) == 3);
    }
    crowd_check_bystanders();
}

static void an_ipc_log(void **state)
{
    (void)state;
    survive((struct target){"aeron:ipc", 0, 0, "publications"});
}

static void a_log_that_is_being_sent(void **state)
{
    (void)state;
    survive((struct target){CROWD_TO_B, 1, 0, "publications"});
    assert_true(test_daemon_error_count(crowd.drivers[0], "a client is writing over the log") > 0);
}

static void a_log_that_is_being_received(void **state)
{
    (void)state;
    survive((struct target){CROWD_TO_B, 1, 1, "images"});
}

#define TEST(name) cmocka_unit_test_teardown(name, crowd_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_ipc_log),
        TEST(a_log_that_is_being_sent),
        TEST(a_log_that_is_being_received),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
