/* Receives numbered messages, and checks each one and the order within each session. */
#include "tests/interop/c/message.h"
#include "tests/interop/c/task.h"

#define BATCH 64

static bool open_subscriber(struct task *task, const char *const *words, struct rj_error *error)
{
    task->subscriber.first = -1;
    task->subscriber.subscription = rj_client_add_subscription(
        task->client, words[3], (int32_t)number_of(words[4]), TIMEOUT, error);
    return task->subscriber.subscription != NULL;
}

void subscriber_notice(struct subscriber *subscriber, const struct rj_client_notice *notice)
{
    if (notice->kind == RJ_NOTICE_IMAGE_AVAILABLE) {
        if (subscriber->latest != NULL) {
            rj_image_release(subscriber->latest);
        }
        rj_image_retain(notice->image);
        subscriber->latest = notice->image;
        subscriber->joined++;
    } else if (notice->kind == RJ_NOTICE_IMAGE_UNAVAILABLE) {
        subscriber->left++;
    }
}

/* The number that is due in the session; in a new one, `number`. */
static int64_t *due_in(struct subscriber *subscriber, int32_t session, int64_t number)
{
    for (int index = 0; index < subscriber->session_count; index++) {
        if (subscriber->sessions[index].id == session) {
            return &subscriber->sessions[index].next;
        }
    }
    if (subscriber->session_count == MAX_SESSIONS) {
        return NULL;
    }
    int index = subscriber->session_count++;
    subscriber->sessions[index].id = session;
    subscriber->sessions[index].next = number;
    return &subscriber->sessions[index].next;
}

static void on_message(void *context, const struct rj_fragment *message)
{
    struct subscriber *subscriber = context;
    int64_t number = message_read(message->data, message->length, message->stream_id);
    int64_t *due = due_in(subscriber, message->session_id, number);
    if (number < 0 || due == NULL || number < *due) {
        fprintf(stderr, "got message %" PRId64 " of %zu bytes at position %" PRId64 "\n", number,
                message->length, message->position);
        subscriber->faults++;
        return;
    }
    subscriber->gaps += number > *due;
    if (subscriber->received++ == 0) {
        subscriber->first = number;
    }
    *due = number + 1;
    subscriber->next = number + 1;
    subscriber->reserved = message->reserved_value;
}

static int work(struct task *task)
{
    struct subscriber *subscriber = &task->subscriber;
    if (subscriber->is_paused) {
        return 0;
    }
    return rj_subscription_poll(subscriber->subscription, on_message, subscriber, BATCH);
}

static void status(struct task *task)
{
    const struct subscriber *subscriber = &task->subscriber;
    struct rj_client_address address = {0};
    rj_subscription_local_addresses(subscriber->subscription, &address, 1);
    put_number("id", rj_subscription_registration_id(subscriber->subscription));
    put_number("received", subscriber->received);
    put_number("first", subscriber->first);
    put_number("next", subscriber->next);
    put_number("gaps", subscriber->gaps);
    put_number("faults", subscriber->faults);
    put_number("joined", subscriber->joined);
    put_number("left", subscriber->left);
    put_number("images", rj_subscription_image_count(subscriber->subscription));
    put_number("reserved", subscriber->reserved);
    put_text("address", address.text);
    const struct rj_image *image = subscriber->latest;
    if (image != NULL) {
        put_number("image", rj_image_id(image));
        put_number("session", rj_image_session_id(image));
        put_text("source", rj_image_source(image));
        put_number("join_position", rj_image_join_position(image));
        put_number("transports", rj_image_transport_count(image));
        put_number("ended", rj_image_is_end_of_stream(image));
        put_number("revoked", rj_image_is_revoked(image));
    }
}

static bool command(struct task *task, const char *const *words, struct rj_error *error)
{
    struct subscriber *subscriber = &task->subscriber;
    struct rj_subscription *subscription = subscriber->subscription;
    if (is(words[0], "add-destination")) {
        return rj_subscription_add_destination(subscription, words[2], TIMEOUT, error) >= 0;
    }
    if (is(words[0], "remove-destination")) {
        return rj_subscription_remove_destination(subscription, words[2], TIMEOUT, error);
    }
    if (is(words[0], "pause") || is(words[0], "resume")) {
        subscriber->is_paused = is(words[0], "pause");
        return true;
    }
    if (is(words[0], "reject") && subscriber->latest != NULL) {
        return rj_image_reject(subscriber->latest, words[2], TIMEOUT, error);
    }
    return refuse(words[0], error);
}

static bool close_subscriber(struct task *task, struct rj_error *error)
{
    if (task->subscriber.latest != NULL) {
        rj_image_release(task->subscriber.latest);
    }
    return rj_subscription_close(task->subscriber.subscription, TIMEOUT, error);
}

const struct task_kind subscriber_kind = {open_subscriber, work, status, command, close_subscriber};
