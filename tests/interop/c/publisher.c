/* Sends numbered messages by offer, vectored offer and claim in turn. */
#include <time.h>

#include "tests/interop/c/message.h"
#include "tests/interop/c/task.h"

#define BATCH 16
#define BURST_DEPTH 512

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return RJ_CLIENT_SECONDS(now.tv_sec) + now.tv_nsec;
}

static bool open_publisher(struct task *task, const char *const *words, struct rj_error *error)
{
    int32_t stream = (int32_t)number_of(words[4]);
    task->publisher.publication =
        is(words[2], "publication")
            ? rj_client_add_publication(task->client, words[3], stream, TIMEOUT, error)
            : rj_client_add_exclusive_publication(task->client, words[3], stream, TIMEOUT, error);
    return task->publisher.publication != NULL;
}

static int64_t send_message(struct rj_publication *publication, int64_t number)
{
    int32_t stream = rj_publication_stream_id(publication);
    size_t length = message_length(number);
    if (number % 3 == 2 && length <= rj_publication_max_claim(publication)) {
        struct rj_claim claim;
        int64_t result = rj_publication_claim(publication, length, &claim);
        if (result > 0) {
            message_write(claim.data, stream, number);
            rj_claim_commit(&claim);
        }
        return result;
    }
    uint8_t bytes[MESSAGE_MAX_LENGTH];
    message_write(bytes, stream, number);
    if (number % 3 == 1) {
        struct iovec parts[] = {{bytes, 5}, {bytes + 5, length - 5}};
        return rj_publication_offer_vector(publication, parts, 2, 0);
    }
    return rj_publication_offer(publication, bytes, length);
}

static int work(struct task *task)
{
    struct publisher *publisher = &task->publisher;
    int count = 0;
    while (count < BATCH && publisher->sent < publisher->goal && now_ns() >= publisher->due_ns) {
        if (send_message(publisher->publication, publisher->sent) < 0) {
            publisher->blocked++;
            break;
        }
        count++;
        publisher->sent++;
        publisher->blocked = 0;
        publisher->due_ns = now_ns() + publisher->interval_ns;
    }
    return count;
}

static void status(struct task *task)
{
    struct rj_publication *publication = task->publisher.publication;
    struct rj_error rejection = {0};
    struct rj_client_address address = {0};
    rj_publication_rejections(publication, &rejection);
    rj_publication_local_addresses(publication, &address, 1);
    put_number("id", rj_publication_registration_id(publication));
    put_number("session", rj_publication_session_id(publication));
    put_number("sent", task->publisher.sent);
    put_number("blocked", task->publisher.blocked);
    put_number("position", rj_publication_position(publication));
    put_number("connected", rj_publication_is_connected(publication));
    put_text("address", address.text);
    put_text("rejection", rejection.message);
}

/* Adds and removes a destination as fast as the driver answers. */
static bool burst(struct rj_publication *publication, const char *channel, int64_t commands,
                  struct rj_error *error)
{
    bool is_sound = true;
    for (int64_t done = 0; is_sound && done < commands; done += BURST_DEPTH) {
        struct rj_request *requests[BURST_DEPTH];
        for (int index = 0; index < BURST_DEPTH; index++) {
            requests[index] =
                index % 2 == 0
                    ? rj_publication_add_destination_async(publication, channel, error)
                    : rj_publication_remove_destination_async(publication, channel, error);
        }
        for (int index = 0; index < BURST_DEPTH; index++) {
            is_sound = is_sound && requests[index] != NULL &&
                       rj_request_wait(requests[index], TIMEOUT, error) == RJ_REQUEST_DONE;
            rj_request_release(requests[index]);
        }
    }
    return is_sound;
}

static bool command(struct task *task, const char *const *words, struct rj_error *error)
{
    struct rj_publication *publication = task->publisher.publication;
    if (is(words[0], "send")) {
        task->publisher.goal = number_of(words[2]);
        task->publisher.interval_ns = number_of(words[3]);
        return true;
    }
    if (is(words[0], "add-destination")) {
        return rj_publication_add_destination(publication, words[2], TIMEOUT, error) >= 0;
    }
    if (is(words[0], "remove-destination")) {
        return rj_publication_remove_destination(publication, words[2], TIMEOUT, error);
    }
    if (is(words[0], "add-and-remove-by-id")) {
        int64_t id = rj_publication_add_destination(publication, words[2], TIMEOUT, error);
        return id >= 0 && rj_publication_remove_destination_by_id(publication, id, TIMEOUT, error);
    }
    if (is(words[0], "burst")) {
        return burst(publication, words[2], number_of(words[3]), error);
    }
    if (is(words[0], "revoke")) {
        task->kind = NULL;
        return rj_publication_revoke(publication, TIMEOUT, error);
    }
    return refuse(words[0], error);
}

static bool close_publisher(struct task *task, struct rj_error *error)
{
    return rj_publication_close(task->publisher.publication, TIMEOUT, error);
}

const struct task_kind publisher_kind = {open_publisher, work, status, command, close_publisher};
