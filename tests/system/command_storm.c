/* Eight processes send mixed commands through the smallest ring, while one is killed again and
 * again. The seven survivors check that each of their million commands is answered. This process
 * reads the broadcast, and checks that none is answered twice. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shm/commands.h"
#include "shm/events.h"
#include "shm/presence.h"
#include "shm/sanitizer.h"
#include "tests/system/command_support.h"

#define SURVIVORS 7
#define COMMANDS (RJ_IS_SANITIZED ? 100000 : 1000000)
#define PAIRS 32 /* adds that one process has under way, before it removes them again */
#define MOST_IDS (1 << 26)
#define CAST "aeron:udp?control-mode=manual"

struct worker {
    const struct test_daemon *daemon;
    int64_t quota;
    unsigned seed;
    struct rj_client *client;
    struct rj_publication *cast;
    struct rj_subscription *merge;
    char far[128];
    struct rj_error error;
};

enum move {
    PUBLICATION,
    SOCKET,
    COUNTER,
    SUBSCRIPTION,
    RECEIVE_DESTINATION,
    SESSION_ID,
    SEND_DESTINATION,
};

/* Logs and sockets cost the kernel far more than the ring, so they are the rarest. */
static enum move choose(struct worker *worker)
{
    static const int shares[] = {1, 4, 50, 200, 200, 200};
    int draw = rand_r(&worker->seed) % 1000;
    size_t move = 0;
    while (move < RJ_COUNT_OF(shares) && (draw -= shares[move]) >= 0) {
        move++;
    }
    return (enum move)move;
}

static const char *near_channel(enum move move)
{
    return move == SOCKET ? "aeron:udp?endpoint=127.0.0.1:0" : "aeron:ipc";
}

static struct rj_request *make(struct worker *worker, enum move move)
{
    struct rj_client *client = worker->client;
    struct rj_error *error = &worker->error;
    switch (move) {
    case PUBLICATION:
        return rj_client_add_publication_async(client, "aeron:ipc", 100, error);
    case COUNTER:
        return rj_client_add_counter_async(client, 1000, NULL, 0, "storm", error);
    case SUBSCRIPTION:
        return rj_client_add_subscription_async(client, "aeron:ipc", 200, error);
    case SESSION_ID:
        return rj_client_next_session_id_async(client, 1, error);
    case SEND_DESTINATION:
        return rj_publication_add_destination_async(worker->cast, worker->far, error);
    default:
        return rj_subscription_add_destination_async(worker->merge, near_channel(move), error);
    }
}

static struct rj_request *unmake(struct worker *worker, enum move move, struct rj_request *made)
{
    struct rj_error *error = &worker->error;
    switch (move) {
    case PUBLICATION:
        return rj_publication_close_async(rj_request_publication(made), error);
    case COUNTER:
        return rj_client_counter_close_async(rj_request_counter(made), error);
    case SUBSCRIPTION:
        return rj_subscription_close_async(rj_request_subscription(made), error);
    case SESSION_ID:
        return make(worker, move);
    case SEND_DESTINATION:
        return rj_publication_remove_destination_async(worker->cast, worker->far, error);
    default:
        return rj_subscription_remove_destination_async(worker->merge, near_channel(move), error);
    }
}

static void expect_answer(struct worker *worker, struct rj_request *request)
{
    REQUIRE(request != NULL && rj_request_wait(request, PATIENT, &worker->error) == RJ_REQUEST_DONE,
            &worker->error);
}

static void play_round(struct worker *worker)
{
    enum move moves[PAIRS];
    struct rj_request *requests[PAIRS];
    for (int at = 0; at < PAIRS; at++) {
        moves[at] = choose(worker);
        requests[at] = make(worker, moves[at]);
    }
    for (int at = 0; at < PAIRS; at++) {
        struct rj_request *made = requests[at];
        expect_answer(worker, made);
        requests[at] = unmake(worker, moves[at], made);
        rj_request_release(made);
    }
    for (int at = 0; at < PAIRS; at++) {
        expect_answer(worker, requests[at]);
        rj_request_release(requests[at]);
    }
}

static int work(void *argument)
{
    struct worker *worker = argument;
    struct rj_error *error = &worker->error;
    struct rj_client *client = worker->client = rj_client_connect(
        &RJ_CLIENT_OPTIONS(.directory = worker->daemon->directory, .is_application_driven = true),
        PATIENT, error);
    REQUIRE(client != NULL, error);
    worker->cast = rj_client_add_exclusive_publication(client, CAST, 1, PATIENT, error);
    worker->merge = rj_client_add_subscription(client, CAST, 2, PATIENT, error);
    struct rj_subscription *sink =
        rj_client_add_subscription(client, near_channel(SOCKET), 3, PATIENT, error);
    struct rj_client_address address;
    REQUIRE(worker->cast != NULL && worker->merge != NULL && sink != NULL, error);
    REQUIRE(rj_subscription_local_addresses(sink, &address, 1) == 1, NULL);
    snprintf(worker->far, sizeof(worker->far), "aeron:udp?endpoint=%s", address.text);

    for (int64_t sent = 0; sent < worker->quota; sent += 2 * PAIRS) {
        play_round(worker);
    }
    REQUIRE(rj_client_pending(client, NULL, NULL) == 0, NULL);
    REQUIRE(rj_publication_destinations(worker->cast, NULL, NULL) == 0, NULL);
    REQUIRE(rj_subscription_destinations(worker->merge, NULL, NULL) == 0, NULL);
    rj_client_destroy(client);
    return 0;
}

static int32_t take_slot(const struct test_daemon *daemon, struct rj_presence *presence)
{
    const struct rj_cnc *cnc = &daemon->cnc;
    struct rj_fault fault;
    REQUIRE(rj_presence_open(presence, daemon->directory, O_RDWR, 0, &fault), NULL);
    int64_t id = rj_command_ring_next_id(&cnc->commands);
    for (int32_t slot = 0;; slot = (slot + 1) % RJ_CLIENT_SLOTS) {
        if (rj_presence_lock(presence, RJ_PRESENCE_SLOT(slot))) {
            if (rj_client_table_take_slot(cnc->client_table, slot, id, getpid(),
                                          rj_broadcast_tail(&cnc->events), false)) {
                return slot;
            }
            rj_presence_unlock(presence, RJ_PRESENCE_SLOT(slot));
        }
    }
}

/* A random kill seldom lands between claim and commit, so some victims make sure of it. */
static int die_in_a_claim(void *argument)
{
    const struct test_daemon *daemon = ((struct worker *)argument)->daemon;
    struct rj_presence presence;
    struct rj_command_writer writer = {&daemon->cnc.commands, daemon->cnc.client_table,
                                       take_slot(daemon, &presence)};
    while (rj_command_ring_claim(&writer, RJ_COMMAND_ADD_PUBLICATION, 64, 0) == NULL) {
        test_sleep(RJ_MICROSECOND);
    }
    return raise(SIGKILL);
}

struct observer {
    const struct test_daemon *daemon;
    struct rj_presence presence;
    struct rj_client_slot *slot;
    int64_t cursor;
    int64_t answers;
    uint8_t *is_answered; /* by correlation id */
};

static void observe(struct observer *observer)
{
    _Alignas(8) uint8_t message[RJ_EVENT_MAX];
    struct rj_record header;
    enum rj_broadcast_result result;
    while ((result = rj_broadcast_read(&observer->daemon->cnc.events, &observer->cursor, &header,
                                       message, sizeof(message))) == RJ_BROADCAST_EVENT) {
        struct rj_event event;
        assert_true(rj_event_decode(&event, header.type, message, header.length));
        assert_int_not_equal(event.type, RJ_EVENT_CLIENT_TIMEOUT);
        if (event.type != RJ_EVENT_UNAVAILABLE_COUNTER && event.type != RJ_EVENT_AVAILABLE_IMAGE &&
            event.type != RJ_EVENT_UNAVAILABLE_IMAGE) {
            assert_in_range(event.id, 1, MOST_IDS - 1);
            assert_int_equal(observer->is_answered[event.id]++, 0);
            observer->answers++;
        }
    }
    assert_int_equal(result, RJ_BROADCAST_EMPTY);
    rj_store_release(&observer->slot->event_position, observer->cursor);
}

static int count_finished(pid_t survivors[SURVIVORS])
{
    int finished = 0;
    for (int at = 0; at < SURVIVORS; at++) {
        int status = 0;
        if (survivors[at] != 0 && waitpid(survivors[at], &status, WNOHANG) == survivors[at]) {
            assert_int_equal(status, 0);
            survivors[at] = 0;
        }
        finished += survivors[at] == 0;
    }
    return finished;
}

static int count_slots(const struct test_daemon *daemon)
{
    int count = 0;
    for (int32_t at = 0; at < RJ_CLIENT_SLOTS; at++) {
        count += rj_load_acquire(&daemon->cnc.client_table->slots[at].client_id) != 0;
    }
    return count;
}

/* The observer sees every answer only if clients are offered no event rings, as by release 0.1.0.
 */
static void storm(int64_t commands, bool has_rings)
{
    struct test_daemon *daemon = start_driver(NULL);
    if (!has_rings) {
        daemon->cnc.client_table->ring_count = 0;
    }
    WAIT_UNTIL(test_exists(test_text("%s/control.sock", daemon->directory))); /* opened last */
    const char *descriptors = test_text("/proc/%d/fd/*", daemon->pid);
    int counters_before = count_counters(daemon, -1);
    int descriptors_before = test_count_matches(descriptors);
    static uint8_t is_answered[MOST_IDS];
    memset(is_answered, 0, sizeof(is_answered));
    struct observer observer = {.daemon = daemon, .is_answered = is_answered};
    observer.slot = &daemon->cnc.client_table->slots[take_slot(daemon, &observer.presence)];
    observer.cursor = observer.slot->event_position;

    struct worker worker = {.daemon = daemon, .quota = commands / SURVIVORS + 1};
    pid_t survivors[SURVIVORS];
    for (int at = 0; at < SURVIVORS; at++) {
        worker.seed++;
        survivors[at] = start_child(work, &worker);
    }
    worker.quota = INT64_MAX;
    int kills = 0;
    for (; kills < 20 || count_finished(survivors) < SURVIVORS; kills++) {
        worker.seed++;
        pid_t victim = start_child(kills % 4 == 3 ? die_in_a_claim : work, &worker);
        for (int rounds = 1 + kills * 7 % 50; rounds > 0; rounds--) {
            test_sleep(2 * RJ_MILLISECOND);
            observe(&observer);
        }
        kill(victim, SIGKILL);
        assert_int_equal(await_child(victim), -SIGKILL);
    }
    observe(&observer);
    rj_presence_close(&observer.presence);
    printf("%lld answers, %d kills, %lld abandoned claims\n", (long long)observer.answers, kills,
           (long long)test_system_counter(daemon, RJ_SYSTEM_UNBLOCKED_COMMANDS));
    assert_true((has_rings ? test_driver_counter(daemon, RJ_DRIVER_COMMANDS) : observer.answers) >=
                commands);
    assert_true(test_system_counter(daemon, RJ_SYSTEM_UNBLOCKED_COMMANDS) > 0);

    WAIT_UNTIL(count_slots(daemon) == 0);
    WAIT_UNTIL(rj_command_ring_used(&daemon->cnc.commands) == 0);
    WAIT_UNTIL(count_counters(daemon, -1) == counters_before);
    const char *logs = test_text("%s/*/*.logbuffer", daemon->directory);
    WAIT_UNTIL(test_count_matches(logs) == 0);
    WAIT_UNTIL(test_count_matches(descriptors) <= descriptors_before);
    assert_int_equal(test_driver_counter(daemon, RJ_DRIVER_RING_JUNK), 0);
    assert_int_equal(test_daemon_stop(daemon), 0);
}

static void every_command_is_answered_once_and_nothing_leaks(void **state)
{
    (void)state;
    storm(COMMANDS, false);
}

static void event_rings_pass_from_killed_clients_to_new_ones(void **state)
{
    (void)state;
    storm(COMMANDS / 10, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_command_is_answered_once_and_nothing_leaks,
                                  test_daemons_tear_down),
        cmocka_unit_test_teardown(event_rings_pass_from_killed_clients_to_new_ones,
                                  test_daemons_tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
