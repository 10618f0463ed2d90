/* Making and freeing a client, its threads, and the calls that concern it as a whole. */
#include "client/client.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "client/error.h"
#include "client/image.h"
#include "client/notice.h"
#include "client/request.h"
#include "client/subscription.h"
#include "client/work.h"
#include "version.h"

#define DEFAULT_QUEUE_LIMIT 4096
#define DEFAULT_DRIVER_TIMEOUT_NS (10 * RJ_SECOND)
#define DEFAULT_CLOSE_TIMEOUT_NS RJ_SECOND
#define CONNECT_INTERVAL_NS (10 * RJ_MILLISECOND)
#define DIRECTORY_MAX (PATH_MAX - 32)
#define SHORTEST_REST_NS (100 * RJ_MICROSECOND)
#define LONGEST_REST_NS (4 * RJ_MILLISECOND)

/* The options as first released; a caller cannot have fewer. */
#define FIRST_OPTIONS_SIZE (offsetof(struct rj_client_options, idle_context) + sizeof(void *))

const char *rj_client_version(void)
{
    return RJ_RELEASE;
}

static bool read_options(struct rj_client_options *options, const struct rj_client_options *given,
                         struct rj_error *error)
{
    *options = RJ_CLIENT_OPTIONS();
    if (given == NULL) {
        return true;
    }
    if (given->size < FIRST_OPTIONS_SIZE) {
        return rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                             "the options have no size. Start them from RJ_CLIENT_OPTIONS()");
    }
    for (size_t at = sizeof(*options); at < given->size; at++) {
        if (((const uint8_t *)given)[at] != 0) {
            return rj_error_fail(error, RJ_ERROR_INCOMPATIBLE,
                                 "an option is set that libramjet " RJ_RELEASE
                                 " does not have. Upgrade the library");
        }
    }
    memcpy(options, given, given->size < sizeof(*options) ? given->size : sizeof(*options));
    if (options->queue_limit < 0 || options->stall_ns < 0 || options->driver_timeout_ns < 0 ||
        options->close_timeout_ns < 0) {
        return rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                             "a limit or timeout in the options is negative. 0 gives the default");
    }
    if (options->name != NULL && strlen(options->name) > RJ_CLIENT_NAME_MAX) {
        rj_error_too_long(error, "client's name", strlen(options->name), RJ_CLIENT_NAME_MAX);
        return false;
    }
    if (options->directory != NULL && strlen(options->directory) > DIRECTORY_MAX) {
        rj_error_too_long(error, "directory", strlen(options->directory), DIRECTORY_MAX);
        return false;
    }
    return true;
}

static void init_tables(struct rj_client *client)
{
    struct rj_list *lists[] = {
        &client->old_attachments,  &client->commands.queued,
        &client->commands.written, &client->commands.finished,
        &client->notices.queue,    &client->holdings,
        &client->images,           &client->logs,
        &client->unopened_images,  &client->untidy_subscriptions,
    };
    for (size_t at = 0; at < RJ_COUNT_OF(lists); at++) {
        rj_list_init(lists[at]);
    }
    rj_client_index_init(&client->commands.by_id);
    rj_client_index_init(&client->by_target);
    rj_client_index_init(&client->by_channel);
    rj_client_index_init(&client->by_own_id);
    rj_client_index_init(&client->logs_by_id);
}

static struct rj_client *new_client(const struct rj_client_platform *platform,
                                    struct rj_client_options options)
{
    char usual[DIRECTORY_MAX];
    if (options.directory == NULL || options.directory[0] == '\0') {
        rj_default_directory(usual, sizeof(usual));
        options.directory = usual;
    }
    const char *name = options.name != NULL ? options.name : "";
    size_t directory_size = strlen(options.directory) + 1;
    struct rj_client *client = calloc(1, sizeof(*client) + directory_size + strlen(name) + 1);
    if (client == NULL) {
        return NULL;
    }
    char *text = (char *)(client + 1);
    options.directory = memcpy(text, options.directory, directory_size);
    options.name = memcpy(text + directory_size, name, strlen(name) + 1);
    if (options.queue_limit == 0) {
        options.queue_limit = DEFAULT_QUEUE_LIMIT;
    }
    if (options.driver_timeout_ns == 0) {
        options.driver_timeout_ns = DEFAULT_DRIVER_TIMEOUT_NS;
    }
    if (options.close_timeout_ns == 0) {
        options.close_timeout_ns = DEFAULT_CLOSE_TIMEOUT_NS;
    }
    client->options = options;
    client->platform = *platform;
    client->state = RJ_CLIENT_DETACHED;
    client->watch.event_tail = &client->watch.event_cursor;
    client->next_destination_id = 1;
    init_tables(client);

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&client->has_closed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_cond_init(&client->notices.has_arrived, NULL);
    pthread_mutex_init(&client->lock, NULL);
    return client;
}

static void rest(struct rj_client *client, int64_t duration_ns)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t nanoseconds = time.tv_nsec + duration_ns;
    time.tv_sec += nanoseconds / RJ_SECOND;
    time.tv_nsec = nanoseconds % RJ_SECOND;
    pthread_cond_timedwait(&client->has_closed, &client->lock, &time);
}

/* It rests even when busy: callers who are in a hurry do the work themselves. */
static void *run_service(void *argument)
{
    struct rj_client *client = argument;
    int64_t rest_ns = SHORTEST_REST_NS;
    rj_client_lock(client);
    while (!rj_client_is_closed(client)) {
        int work = rj_client_take_turn(client);
        bool is_active = work > 0 || client->commands.queued_count > 0;
        rest_ns = work > 0 ? SHORTEST_REST_NS
                           : rj_min(rest_ns * 2, is_active ? RJ_MILLISECOND : LONGEST_REST_NS);
        if (work < RJ_CLIENT_EVENT_BATCH) {
            rest(client, rest_ns);
        } else {
            rj_client_unlock(client);
            rj_client_lock(client);
        }
    }
    rj_client_unlock(client);
    return NULL;
}

static void *run_notices(void *argument)
{
    struct rj_client *client = argument;
    rj_client_lock(client);
    while (!rj_client_is_closed(client)) {
        if (!rj_client_deliver_notice(client)) {
            pthread_cond_wait(&client->notices.has_arrived, &client->lock);
        }
    }
    rj_client_unlock(client);
    return NULL;
}

/* The application's signals are for the application's threads. */
static bool start_thread(struct rj_client *client, void *(*run)(void *), const char *name,
                         struct rj_error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_t *thread = &client->threads[client->thread_count];
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(thread, NULL, run, client);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (result != 0) {
        struct rj_fault fault;
        rj_fault_set(&fault, RJ_FAULT_GENERIC, result, "cannot start the client's thread");
        rj_error_from_fault(error, &fault);
        return false;
    }
    client->thread_count++;
    pthread_setname_np(*thread, name);
    return true;
}

static bool start_threads(struct rj_client *client, struct rj_error *error)
{
    return client->options.is_application_driven ||
           (start_thread(client, run_service, "ramjet-client", error) &&
            (client->options.on_notice == NULL ||
             start_thread(client, run_notices, "ramjet-notices", error)));
}

static bool may_yet_start(enum rj_error_code code)
{
    return code == RJ_ERROR_NO_DRIVER || code == RJ_ERROR_DRIVER_DEAD ||
           code == RJ_ERROR_DRIVER_SHUT_DOWN;
}

static struct rj_attachment *await_driver(struct rj_client *client, int64_t timeout_ns,
                                          struct rj_error *error)
{
    const struct rj_client_platform *platform = &client->platform;
    int64_t deadline_ns = rj_after(rj_client_now(client), timeout_ns);
    struct rj_attachment *attachment;
    while ((attachment = rj_attachment_open(client, error)) == NULL && may_yet_start(error->code)) {
        int64_t now_ns = rj_client_now(client);
        if (now_ns >= deadline_ns) {
            char nearby[512] = "";
            if (platform->find_drivers != NULL) {
                platform->find_drivers(platform->context, client->options.directory, nearby,
                                       sizeof(nearby));
            }
            if (nearby[0] != '\0') {
                rj_error_append(error, ". Drivers are running in: %s", nearby);
            }
            break;
        }
        if (client->options.idle != NULL) {
            client->options.idle(client->options.idle_context);
        }
        platform->pause(platform->context, rj_min(CONNECT_INTERVAL_NS, deadline_ns - now_ns));
    }
    return attachment;
}

struct rj_client *rj_client_attach(const struct rj_client_platform *platform,
                                   const struct rj_client_options *options, int64_t timeout_ns,
                                   struct rj_error *error)
{
    struct rj_client_options checked;
    if (!read_options(&checked, options, error)) {
        return NULL;
    }
    struct rj_client *client = new_client(platform, checked);
    if (client == NULL) {
        rj_error_no_memory(error);
        return NULL;
    }
    struct rj_error failure;
    struct rj_attachment *attachment = await_driver(client, timeout_ns, &failure);
    if (attachment != NULL) {
        rj_client_begin(client, attachment);
        if (start_threads(client, &failure)) {
            return client;
        }
    }
    rj_error_copy(error, &failure);
    rj_client_destroy(client);
    return NULL;
}

struct rj_client *rj_client_connect(const struct rj_client_options *options, int64_t timeout_ns,
                                    struct rj_error *error)
{
    return rj_client_attach(&rj_client_linux, options, timeout_ns, error);
}

void rj_client_destroy(struct rj_client *client)
{
    if (client == NULL) {
        return;
    }
    rj_client_close(client);
    for (int at = 0; at < client->thread_count; at++) {
        pthread_join(client->threads[at], NULL);
    }
    RJ_LIST_EACH (request, &client->commands.finished, struct rj_request, link) {
        rj_request_free(request);
    }
    RJ_LIST_EACH (holding, &client->holdings, struct rj_holding, link) {
        rj_holding_forget(holding);
    }
    rj_subscriptions_tidy(client, INT64_MAX);
    RJ_LIST_EACH (image, &client->images, struct rj_image, link) {
        image->references = 1;
        rj_image_drop(image);
    }
    RJ_LIST_EACH (old, &client->old_attachments, struct rj_attachment, link) {
        rj_attachment_free(client, old);
    }
    rj_client_index_free(&client->commands.by_id);
    rj_client_index_free(&client->by_target);
    rj_client_index_free(&client->by_channel);
    rj_client_index_free(&client->by_own_id);
    rj_client_index_free(&client->logs_by_id);
    pthread_cond_destroy(&client->has_closed);
    pthread_cond_destroy(&client->notices.has_arrived);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

bool rj_client_check(struct rj_client *client, struct rj_error *error)
{
    rj_client_lock(client);
    if (!rj_client_is_closed(client)) {
        rj_store_relaxed(&client->watch.tick_ns, INT64_MIN);
        rj_client_take_turn(client);
    }
    bool is_well = rj_request_admit(client, RJ_REQUEST_ASK, RJ_REQUEST_BLOCKING, error) &&
                   rj_attachment_driver_runs(client, client->attachment, error);
    rj_client_unlock(client);
    return is_well;
}

int64_t rj_client_id(struct rj_client *client)
{
    rj_client_lock(client);
    int64_t id = client->id;
    rj_client_unlock(client);
    return id;
}

const char *rj_client_directory(const struct rj_client *client)
{
    return client->options.directory;
}

int64_t rj_client_next_id(struct rj_client *client)
{
    rj_client_lock(client);
    int64_t id = client->attachment != NULL
                     ? rj_command_ring_next_id(&client->attachment->cnc.commands)
                     : RJ_NULL_ID;
    rj_client_unlock(client);
    return id;
}

static struct rj_request *ask(struct rj_client *client, struct rj_command command,
                              enum rj_request_manner manner, struct rj_error *error)
{
    rj_client_lock(client);
    struct rj_request *request = rj_request_send(client, RJ_REQUEST_ASK, &command, manner, error);
    rj_client_unlock(client);
    return request;
}

bool rj_client_next_session_id(struct rj_client *client, int32_t stream_id, int32_t *session_id,
                               int64_t timeout_ns, struct rj_error *error)
{
    struct rj_command command = {.type = RJ_COMMAND_NEXT_SESSION_ID, .stream_id = stream_id};
    int64_t value = 0;
    if (!rj_request_finish(ask(client, command, RJ_REQUEST_BLOCKING, error), timeout_ns, &value,
                           error)) {
        return false;
    }
    *session_id = (int32_t)value;
    return true;
}

struct rj_request *rj_client_next_session_id_async(struct rj_client *client, int32_t stream_id,
                                                   struct rj_error *error)
{
    struct rj_command command = {.type = RJ_COMMAND_NEXT_SESSION_ID, .stream_id = stream_id};
    return ask(client, command, RJ_REQUEST_ASYNC, error);
}

static struct rj_request *terminate(struct rj_client *client, const void *token, size_t length,
                                    enum rj_request_manner manner, struct rj_error *error)
{
    if (length > RJ_TERMINATE_TOKEN_MAX) {
        rj_error_too_long(error, "token", length, RJ_TERMINATE_TOKEN_MAX);
        return NULL;
    }
    struct rj_command command = {
        .type = RJ_COMMAND_TERMINATE_DRIVER,
        .text = {token, token != NULL ? (int32_t)length : 0},
    };
    return ask(client, command, manner, error);
}

bool rj_client_terminate_driver(struct rj_client *client, const void *token, size_t length,
                                int64_t timeout_ns, struct rj_error *error)
{
    return rj_request_finish(terminate(client, token, length, RJ_REQUEST_BLOCKING, error),
                             timeout_ns, NULL, error);
}

struct rj_request *rj_client_terminate_driver_async(struct rj_client *client, const void *token,
                                                    size_t length, struct rj_error *error)
{
    return terminate(client, token, length, RJ_REQUEST_ASYNC, error);
}
