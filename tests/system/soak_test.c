/* Clients and streams come and go beside steady streams, and whenever the churn pauses, both
 * drivers and a long-lived client must be back where they were.
 *
 *     soak_test [SECONDS]   without an argument, a few short spells */
#include <malloc.h>
#include <stdio.h>

#include "tests/system/crowd.h"

#include "shm/sanitizer.h"

#define WARMING_SPELLS 2
#define SHORT_SPELLS 3
#define SHORT_SPELL_STREAMS 40
#define LONG_SPELL_STREAMS 500
#define MESSAGES 20
#define MOST_GROWTH_KIB 512

static int64_t seconds;

static void count_message(void *context, const struct rj_fragment *message)
{
    (void)message;
    (*(int *)context)++;
}

static void pass_messages(struct rj_publication *publication, struct rj_subscription *subscription,
                          int32_t session_id)
{
    static const uint8_t message[2000];
    struct rj_image *image;
    int64_t deadline_ns = test_now_ns() + PATIENT;
    while ((image = rj_subscription_image_of_session(subscription, session_id)) == NULL) {
        REQUIRE(test_now_ns() < deadline_ns, NULL);
        test_sleep(RJ_MILLISECOND);
    }
    for (int sent = 0, received = 0; received < MESSAGES; test_sleep(RJ_MILLISECOND)) {
        while (sent < MESSAGES && rj_publication_offer(publication, message, sizeof(message)) > 0) {
            sent++;
        }
        rj_image_poll(image, count_message, &received, 2 * MESSAGES);
        REQUIRE(test_now_ns() < deadline_ns, NULL);
    }
    rj_image_release(image);
}

/* One stream from add to close: IPC, kernel UDP, memif, or memif through destinations. */
static void live_a_stream(struct rj_client *const clients[2], int32_t stream_id)
{
    static const char *const channels[] = {"aeron:ipc?term-length=4m",
                                           "aeron:udp?endpoint=127.0.0.1:0", CROWD_TO_B,
                                           "aeron:udp?control-mode=manual"};
    struct rj_error error;
    uint64_t kind = crowd_random(RJ_COUNT_OF(channels));
    char channel[128];
    snprintf(channel, sizeof(channel), "%s", channels[kind]);
    struct rj_subscription *subscription =
        rj_client_add_subscription(clients[kind > 0], channel, stream_id, PATIENT, &error);
    REQUIRE(subscription != NULL, &error);
    struct rj_client_address address;
    if (kind == 1) {
        REQUIRE(rj_subscription_local_addresses(subscription, &address, 1) == 1, NULL);
        snprintf(channel, sizeof(channel), "aeron:udp?endpoint=%s", address.text);
    }
    struct rj_publication *publication =
        rj_client_add_exclusive_publication(clients[0], channel, stream_id, PATIENT, &error);
    REQUIRE(publication != NULL, &error);
    if (kind == 3) {
        const char *any_port = "aeron:udp?endpoint=" TEST_ADDRESS_B ":0";
        REQUIRE(rj_subscription_add_destination(subscription, any_port, PATIENT, &error) >= 0 &&
                    rj_subscription_local_addresses(subscription, &address, 1) == 1,
                &error);
        snprintf(channel, sizeof(channel), "aeron:udp?endpoint=%s", address.text);
        REQUIRE(rj_publication_add_destination(publication, channel, PATIENT, &error) >= 0, &error);
    }
    struct rj_client_counter *counter =
        rj_client_add_counter(clients[0], 1001, "", 0, "churn", PATIENT, &error);
    REQUIRE(counter != NULL, &error);
    pass_messages(publication, subscription, rj_publication_session_id(publication));
    REQUIRE((crowd_random(2) == 0 ? rj_publication_close : rj_publication_revoke)(publication,
                                                                                  PATIENT, &error),
            &error);
    REQUIRE(rj_subscription_close(subscription, PATIENT, &error), &error);
    REQUIRE(rj_client_counter_close(counter, PATIENT, &error), &error);
}

static int churn(void *argument)
{
    struct member *self = argument;
    /* Left alone, glibc raises this threshold and then keeps large blocks that have been freed.
     * An image's buffer for a whole message is 512 KiB here, and would count as growth. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    struct rj_client *clients[2];
    for (int driver = 0; driver < 2; driver++) {
        struct rj_error error;
        struct rj_client_options options =
            RJ_CLIENT_OPTIONS(.directory = crowd.drivers[driver]->directory);
        clients[driver] = rj_client_connect(&options, PATIENT, &error);
        REQUIRE(clients[driver] != NULL, &error);
    }
    for (;; test_sleep(self->pause_ns)) {
        if (self->count < rj_load_relaxed(&self->quota)) {
            live_a_stream(clients, self->stream_id + (int32_t)self->count);
            rj_fetch_add(&self->count, 1);
        }
    }
    return EXIT_FAILURE;
}

struct usage {
    int64_t descriptors;
    int64_t threads;
    int64_t shared_mappings;
    int64_t private_kib;
};

static int64_t status_field(pid_t pid, const char *name)
{
    const char *field = strstr(test_read_file(test_text("/proc/%d/status", pid)), name);
    assert_non_null(field);
    return strtol(field + strlen(name), NULL, 10);
}

static struct usage usage_of(pid_t pid)
{
    struct usage usage = {
        .descriptors = test_count_matches(test_text("/proc/%d/fd/*", pid)),
        .threads = status_field(pid, "Threads:"),
        .private_kib = status_field(pid, "RssAnon:"),
    };
    const char *maps = test_read_file(test_text("/proc/%d/maps", pid));
    for (; (maps = strstr(maps, " rw-s ")) != NULL; maps++) {
        usage.shared_mappings++;
    }
    return usage;
}

static bool holds_no_more(pid_t pid, const struct usage *before)
{
    struct usage usage = usage_of(pid);
    return usage.descriptors <= before->descriptors && usage.threads <= before->threads &&
           usage.shared_mappings <= before->shared_mappings;
}

/* The steady client lives so many streams, while others are killed in the middle of theirs. */
static void run_spell(struct member *steady, struct member *doomed, int64_t streams)
{
    rj_fetch_add(&steady->quota, streams);
    while (rj_load_relaxed(&steady->count) < steady->quota) {
        member_start(doomed);
        test_sleep((int64_t)crowd_random(100 * RJ_MILLISECOND));
        member_kill(doomed);
        member_assert_alive(steady);
    }
    crowd_check_bystanders();
}

static void await_quiet(const int counters[2])
{
    for (int driver = 0; driver < 2; driver++) {
        const char *logs = test_text("%s/*/*.logbuffer", crowd.drivers[driver]->directory);
        /* The steady client has three counters of its own. */
        WAIT_UNTIL(count_counters(crowd.drivers[driver], -1) == counters[driver] + 3);
        WAIT_UNTIL(test_count_matches(logs) == 3);
    }
}

static void memory_and_descriptors_stay_flat(void **state)
{
    (void)state;
    crowd_gather(NULL);
    int counters[] = {count_counters(crowd.drivers[0], -1), count_counters(crowd.drivers[1], -1)};
    int64_t pause_ns = (seconds > 0 ? 10 : 1) * RJ_MILLISECOND;
    for (enum bystander which = 0; which < BYSTANDER_COUNT; which++) {
        rj_store_relaxed(&crowd.bystanders[which].publisher->pause_ns, 2 * pause_ns);
        rj_store_relaxed(&crowd.bystanders[which].subscriber->pause_ns, 2 * pause_ns);
    }
    struct member plan = {.run = churn, .channel = "any", .stream_id = 100, .pause_ns = pause_ns};
    struct member *doomed = crowd_add(0, plan);
    member_kill(doomed);
    plan.stream_id = 1 << 30;
    plan.quota = 1;
    struct member *steady = crowd_add(0, plan);
    const pid_t pids[] = {crowd.drivers[0]->pid, crowd.drivers[1]->pid, steady->pid};
    struct usage warm[RJ_COUNT_OF(pids)] = {0};
    int64_t start_ns = test_now_ns();
    for (int spell = 0;
         spell < WARMING_SPELLS + SHORT_SPELLS || test_now_ns() - start_ns < seconds * RJ_SECOND;
         spell++) {
        run_spell(steady, doomed, seconds > 0 ? LONG_SPELL_STREAMS : SHORT_SPELL_STREAMS);
        await_quiet(counters);
        printf("%5lld s, %lld streams, %lld deaths; KiB and descriptors:",
               (long long)((test_now_ns() - start_ns) / RJ_SECOND),
               (long long)steady->count + doomed->count,
               (long long)test_driver_counter(crowd.drivers[0], RJ_DRIVER_CLIENTS_DEPARTED));
        for (size_t index = 0; index < RJ_COUNT_OF(pids); index++) {
            if (spell < WARMING_SPELLS) {
                warm[index] = usage_of(pids[index]);
            }
            WAIT_UNTIL(holds_no_more(pids[index], &warm[index]));
            struct usage usage = usage_of(pids[index]);
            printf("  %lld %lld", (long long)usage.private_kib, (long long)usage.descriptors);
            if (!RJ_IS_SANITIZED) { /* a sanitizer keeps freed memory, and records of its own */
                assert_in_range(usage.private_kib, 1, warm[index].private_kib + MOST_GROWTH_KIB);
            }
        }
        printf("\n");
    }
}

int main(int count, char **arguments)
{
    seconds = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(memory_and_descriptors_stay_flat, crowd_tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
