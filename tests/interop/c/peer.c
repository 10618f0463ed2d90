/* An application on libramjet that does as it is told. See bed/peer.py. */
#include <poll.h>
#include <unistd.h>

#include "tests/interop/c/task.h"

#define MAX_TASKS 512
#define MAX_WORDS 8

struct peer {
    struct rj_client *client;
    struct task tasks[MAX_TASKS];
    int64_t errors;
};

static void on_notice(void *context, const struct rj_client_notice *notice)
{
    struct peer *peer = context;
    if (notice->kind == RJ_NOTICE_ERROR || notice->kind == RJ_NOTICE_DISCONNECTED) {
        fprintf(stderr, "%s: %s\n", rj_error_name(notice->error->code), notice->error->message);
        peer->errors++;
    }
    for (struct task *task = peer->tasks; task < peer->tasks + MAX_TASKS; task++) {
        if (task->kind == &subscriber_kind &&
            task->subscriber.subscription == notice->subscription) {
            subscriber_notice(&task->subscriber, notice);
        }
    }
}

/* The task of this name; for NULL, a free slot. */
static struct task *find_task(struct peer *peer, const char *name)
{
    for (struct task *task = peer->tasks; task < peer->tasks + MAX_TASKS; task++) {
        if (name == NULL ? task->kind == NULL : task->kind != NULL && is(task->name, name)) {
            return task;
        }
    }
    return NULL;
}

static bool open_task(struct peer *peer, const char *const *words, struct rj_error *error)
{
    const struct task_kind *kind = strstr(words[2], "publication") != NULL ? &publisher_kind
                                   : strstr(words[2], "counter") != NULL   ? &counter_kind
                                   : is(words[2], "subscription")          ? &subscriber_kind
                                                                           : NULL;
    struct task *task = find_task(peer, NULL);
    if (kind == NULL || task == NULL) {
        return refuse(words[2], error);
    }
    memset(task, 0, sizeof(*task));
    task->client = peer->client;
    snprintf(task->name, sizeof(task->name), "%s", words[1]);
    task->kind = kind->open(task, words, error) ? kind : NULL;
    return task->kind != NULL;
}

static bool close_task(struct task *task, struct rj_error *error)
{
    const struct task_kind *kind = task->kind;
    task->kind = NULL;
    return kind == NULL || kind->close(task, error);
}

static void reset(struct peer *peer)
{
    for (struct task *task = peer->tasks; task < peer->tasks + MAX_TASKS; task++) {
        struct rj_error error;
        if (!close_task(task, &error)) {
            fprintf(stderr, "closing %s: %s\n", task->name, error.message);
            peer->errors++;
        }
    }
    put_number("errors", peer->errors);
    peer->errors = 0;
}

static bool next_session_id(struct peer *peer, const char *stream, struct rj_error *error)
{
    int32_t session = 0;
    if (!rj_client_next_session_id(peer->client, (int32_t)number_of(stream), &session, TIMEOUT,
                                   error)) {
        return false;
    }
    put_number("session", session);
    return true;
}

static bool execute(struct peer *peer, const char *const *words, struct rj_error *error)
{
    if (is(words[0], "open")) {
        return open_task(peer, words, error);
    }
    if (is(words[0], "reset")) {
        reset(peer);
        return true;
    }
    if (is(words[0], "next-session-id")) {
        return next_session_id(peer, words[1], error);
    }
    if (is(words[0], "terminate")) {
        return rj_client_terminate_driver(peer->client, NULL, 0, TIMEOUT, error);
    }
    struct task *task = find_task(peer, words[1]);
    if (task == NULL) {
        return refuse(words[1], error);
    }
    if (is(words[0], "status")) {
        task->kind->status(task);
        return true;
    }
    return is(words[0], "close") ? close_task(task, error)
                                 : task->kind->command(task, words, error);
}

static void answer(struct peer *peer, char *line)
{
    const char *words[MAX_WORDS];
    for (int index = 0; index < MAX_WORDS; index++) {
        words[index] = line != NULL ? strsep(&line, "\t\n") : "";
    }
    struct rj_error error = {0};
    if (execute(peer, words, &error)) {
        printf("\tok\n");
    } else {
        for (char *end; (end = strchr(error.message, '\n')) != NULL;) {
            *end = ' ';
        }
        printf("%s\terror\n", error.message);
    }
    fflush(stdout);
}

static int work(struct peer *peer)
{
    int count = rj_client_do_work(peer->client);
    for (struct task *task = peer->tasks; task < peer->tasks + MAX_TASKS; task++) {
        if (task->kind != NULL && task->kind->work != NULL) {
            count += task->kind->work(task);
        }
    }
    return count;
}

int main(int argc, char **argv)
{
    static struct peer peer;
    struct rj_error error;
    struct rj_client_options options =
        RJ_CLIENT_OPTIONS(.directory = argc > 1 ? argv[1] : NULL, .is_application_driven = true,
                          .driver_timeout_ns = TIMEOUT, .on_notice = on_notice,
                          .notice_context = &peer);
    peer.client = rj_client_connect(&options, TIMEOUT, &error);
    if (peer.client == NULL) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    /* The test waits for each answer, so stdin's buffer never hides a line from poll(). */
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    for (;;) {
        char line[4096];
        if (poll(&input, 1, work(&peer) > 0 ? 0 : 1) <= 0) {
            continue;
        }
        if (fgets(line, sizeof(line), stdin) == NULL) {
            break;
        }
        answer(&peer, line);
    }
    reset(&peer);
    rj_client_destroy(peer.client);
    return EXIT_SUCCESS;
}
