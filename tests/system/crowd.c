#include "tests/system/crowd.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dpdk_driver/base/random.h"
#include "shm/log.h"

#define MOST_MEMBERS 128
#define MOST_SETTINGS 16
#define MOST_SOURCES 64
#define LONGEST_MIXED 3000
#define BURST 16
#define USUAL_PAUSE_NS RJ_MILLISECOND

struct crowd crowd;

static struct member *members;
static int member_count;

struct stamp {
    int64_t publisher;
    int64_t number;
    int64_t length;
};

static uint8_t byte_at(int64_t number, size_t index)
{
    return (uint8_t)(index * 7 + (size_t)number);
}

static size_t compose(uint8_t *message, struct stamp stamp, size_t length)
{
    if (length == 0) {
        length = sizeof(stamp) + (size_t)stamp.number * 131 % (LONGEST_MIXED - sizeof(stamp));
    }
    stamp.length = (int64_t)length;
    memcpy(message, &stamp, sizeof(stamp));
    for (size_t index = sizeof(stamp); index < length; index++) {
        message[index] = byte_at(stamp.number, index);
    }
    return length;
}

static struct rj_client *attach(const struct member *member)
{
    struct rj_error error;
    struct rj_client_options options =
        RJ_CLIENT_OPTIONS(.directory = member->directory, .reconnect = true);
    struct rj_client *client = rj_client_connect(&options, PATIENT, &error);
    REQUIRE(client != NULL, &error);
    return client;
}

static int publish(void *argument)
{
    struct member *self = argument;
    struct rj_error error;
    struct rj_publication *publication =
        (self->is_exclusive ? rj_client_add_exclusive_publication : rj_client_add_publication)(
            attach(self), self->channel, self->stream_id, PATIENT, &error);
    REQUIRE(publication != NULL, &error);
    static uint8_t message[RJ_MESSAGE_MAX];
    for (struct stamp stamp = {.publisher = getpid()};; test_sleep(self->pause_ns)) {
        for (int index = 0; index < BURST && self->count < rj_load_relaxed(&self->quota); index++) {
            size_t length = compose(message, stamp, self->length);
            if (rj_publication_offer(publication, message, length) < 0) {
                break;
            }
            stamp.number++;
            rj_fetch_add(&self->count, 1);
        }
    }
    return EXIT_FAILURE;
}

struct source {
    int64_t image_id;
    int64_t join_position;
    int64_t session_id;
    int64_t publisher;
};

struct checker {
    struct member *self;
    struct source sources[MOST_SOURCES];
    int64_t next_numbers[MOST_SOURCES];
};

static bool is_next(struct checker *checker, const struct rj_fragment *message, struct stamp stamp)
{
    struct source source = {rj_image_id(message->image), rj_image_join_position(message->image),
                            message->session_id, stamp.publisher};
    int64_t place = 0;
    while (place < MOST_SOURCES && memcmp(&checker->sources[place], &source, sizeof(source)) != 0) {
        place++;
    }
    bool is_in_order = place == MOST_SOURCES || checker->next_numbers[place] == stamp.number;
    if (place == MOST_SOURCES) {
        place = rj_fetch_add(&checker->self->sources, 1) % MOST_SOURCES;
        checker->sources[place] = source;
    }
    checker->next_numbers[place] = (int64_t)((uint64_t)stamp.number + 1);
    return is_in_order;
}

static void check(void *context, const struct rj_fragment *message)
{
    struct checker *checker = context;
    const uint8_t *bytes = message->data;
    struct stamp stamp = {.length = -1};
    if (message->length >= sizeof(stamp)) {
        memcpy(&stamp, bytes, sizeof(stamp));
    }
    bool is_sound = stamp.length == (int64_t)message->length;
    for (size_t index = sizeof(stamp); index < message->length; index++) {
        is_sound &= bytes[index] == byte_at(stamp.number, index);
    }
    rj_fetch_add(&checker->self->wrong, !is_sound || !is_next(checker, message, stamp));
    rj_fetch_add(&checker->self->count, 1);
}

static int subscribe(void *argument)
{
    struct member *self = argument;
    struct rj_error error;
    struct rj_subscription *subscription =
        rj_client_add_subscription(attach(self), self->channel, self->stream_id, PATIENT, &error);
    REQUIRE(subscription != NULL, &error);
    for (struct checker checker = {.self = self};;) {
        if (rj_subscription_poll(subscription, check, &checker, 4 * BURST) == 0) {
            test_sleep(self->pause_ns);
        }
    }
    return EXIT_FAILURE;
}

void member_start(struct member *member)
{
    member->pid = start_child(member->run, member);
}

void member_assert_alive(const struct member *member)
{
    int status = 0;
    if (waitpid(member->pid, &status, WNOHANG) != 0) {
        fail_msg("a client of stream %d on %s ended with wait status %#x", member->stream_id,
                 member->channel, (unsigned)status);
    }
}

void member_kill(struct member *member)
{
    pid_t pid = member->pid;
    assert_true(pid > 0);
    member_assert_alive(member);
    member->pid = 0;
    kill(pid, SIGKILL);
    assert_int_equal(await_child(pid), -SIGKILL);
}

void member_await(const struct member *member, int64_t more)
{
    int64_t goal = rj_load_relaxed(&member->count) + more;
    int64_t deadline_ns = test_now_ns() + PATIENT;
    while (rj_load_relaxed(&member->count) < goal) {
        member_assert_alive(member);
        if (test_now_ns() > deadline_ns) {
            fail_msg("stream %d on %s has stopped. The drivers said:\n%s\n%s", member->stream_id,
                     member->channel, test_daemon_output(crowd.drivers[0]),
                     test_daemon_output(crowd.drivers[1]));
        }
        test_sleep(RJ_MILLISECOND);
    }
}

struct member *crowd_add(int driver, struct member plan)
{
    assert_true(member_count < MOST_MEMBERS);
    struct member *member = &members[member_count++];
    *member = plan;
    member->directory = crowd.drivers[driver]->directory;
    member->run = plan.run != NULL ? plan.run : publish;
    member->quota = plan.quota != 0 ? plan.quota : INT64_MAX;
    member->pause_ns = plan.pause_ns != 0 ? plan.pause_ns : USUAL_PAUSE_NS;
    member_start(member);
    return member;
}

struct member *crowd_add_subscriber(int driver, const char *channel, int32_t stream_id)
{
    return crowd_add(driver,
                     (struct member){.run = subscribe, .channel = channel, .stream_id = stream_id});
}

struct feed crowd_add_feed(int from, int to, struct member plan)
{
    struct member *subscriber = crowd_add_subscriber(to, plan.channel, plan.stream_id);
    return (struct feed){crowd_add(from, plan), subscriber};
}

void crowd_gather(const char *const *extra)
{
    static const char *settings[MOST_SETTINGS] = {
        "-Daeron.threading.mode=SHARED_NETWORK",        "-Daeron.conductor.idle.strategy=sleep-ms",
        "-Daeron.sharednetwork.idle.strategy=sleep-ms", "-Daeron.timer.interval=10ms",
        "-Daeron.publication.linger.timeout=50ms",      "-Daeron.counters.buffer.length=1m",
    };
    int count = 6;
    for (; extra != NULL && *extra != NULL; extra++) {
        assert_true(count + 1 < MOST_SETTINGS);
        settings[count++] = *extra;
    }
    settings[count] = NULL;
    crowd.settings = settings;
    members = mmap(NULL, MOST_MEMBERS * sizeof(*members), PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(members != MAP_FAILED);
    test_daemon_start_pair(crowd.drivers, settings);
    const char *channels[] = {"aeron:ipc", "aeron:ipc", CROWD_TO_B, CROWD_TO_A};
    for (int which = 0; which < BYSTANDER_COUNT; which++) {
        int from = which % 2;
        crowd.bystanders[which] =
            crowd_add_feed(from, which < A_TO_B ? from : 1 - from,
                           (struct member){.channel = channels[which], .stream_id = 1 + which});
    }
    crowd_check_bystanders();
}

void crowd_check_bystander(enum bystander which)
{
    const struct member *subscriber = crowd.bystanders[which].subscriber;
    member_await(subscriber, CROWD_LAP);
    assert_int_equal(rj_load_relaxed(&subscriber->wrong), 0);
    assert_int_equal(rj_load_relaxed(&subscriber->sources), 1);
}

void crowd_check_bystanders(void)
{
    for (enum bystander which = 0; which < BYSTANDER_COUNT; which++) {
        crowd_check_bystander(which);
    }
}

uint64_t crowd_random(uint64_t bound)
{
    static struct rj_random random;
    if (random.state == 0) {
        const char *seed = getenv("TEST_SEED");
        random.state = seed != NULL ? strtoull(seed, NULL, 10) : 1;
    }
    return rj_random_next(&random) % bound;
}

void crowd_kill_all(void)
{
    for (; member_count > 0; member_count--) {
        pid_t pid = members[member_count - 1].pid;
        if (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0) {
            kill(pid, SIGKILL);
            await_child(pid);
        }
    }
}

int crowd_tear_down(void **state)
{
    crowd_kill_all();
    if (members != NULL) {
        munmap(members, MOST_MEMBERS * sizeof(*members));
        members = NULL;
    }
    return test_streams_tear_down(state);
}
