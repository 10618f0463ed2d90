/* Making and freeing a client, its threads, and the calls that concern it as a whole. */
#include <limits.h>
#include <stdlib.h>

#include "client/link/error.h"
#include "client/reconnect.h"
#include "client/requests/queue.h"
#include "client/resources/counter.h"
#include "client/responders.h"
#include "client/thread.h"
#include "client/waiter.h"
#include "client/work.h"
#include "version.h"

#define DEFAULT_QUEUE_LIMIT 4096
#define DEFAULT_DRIVER_TIMEOUT_NS (10 * RJ_SECOND)
#define DEFAULT_CLOSE_TIMEOUT_NS RJ_SECOND
#define CONNECT_INTERVAL_NS (10 * RJ_MILLISECOND)
#define DIRECTORY_MAX (PATH_MAX - 32)
#define NAME_MAX_LENGTH 100
#define FIRST_TABLE_CAPACITY 64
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
    if (options->name != NULL && strlen(options->name) > NAME_MAX_LENGTH) {
        return rj_error_too_long(error, "client's name", strlen(options->name), NAME_MAX_LENGTH);
    }
    if (options->directory != NULL && strlen(options->directory) > DIRECTORY_MAX) {
        return rj_error_too_long(error, "directory", strlen(options->directory), DIRECTORY_MAX);
    }
    return true;
}

/* False without memory. The client can be destroyed either way. */
static bool assemble(struct rj_client *client)
{
    struct rj_link *link = &client->link;
    struct rj_notices *notices = &client->notices;
    struct rj_resources *resources = &client->resources;
    struct rj_subscriptions *subscriptions = &client->subscriptions;
    struct rj_requests *requests = &client->requests;
    link->client = client;
    rj_link_init(link);
    notices->link = link;
    *resources = (struct rj_resources){link,
                                       {link, rj_table_create(FIRST_TABLE_CAPACITY, 0)},
                                       .index = rj_table_create(FIRST_TABLE_CAPACITY, 0)};
    *subscriptions = (struct rj_subscriptions){resources, notices, {&resources->logs}};
    *requests = (struct rj_requests){
        .link = link, .notices = notices, .by_id = rj_table_create(FIRST_TABLE_CAPACITY, 0)};
    struct rj_list *lists[] = {
        &notices->queue,           &resources->list,       &subscriptions->images.list,
        &subscriptions->unopened,  &subscriptions->untidy, &requests->queued,
        &requests->written,        &requests->finished,    &client->responders.connecting,
        &client->responders.shown, &client->waiters};
    for (size_t at = 0; at < RJ_COUNT_OF(lists); at++) {
        rj_list_init(lists[at]);
    }
    pthread_cond_init(&client->has_closed, NULL);
    pthread_cond_init(&notices->has_arrived, NULL);
    return resources->logs.by_id != NULL && resources->index != NULL && requests->by_id != NULL;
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
    client->link.options = options;
    client->link.platform = *platform;
    if (!assemble(client)) {
        rj_client_destroy(client);
        return NULL;
    }
    return client;
}

/* It rests even when busy: callers who are in a hurry do the work themselves. */
static void *run_service(void *argument)
{
    struct rj_client *client = argument;
    int64_t rest_ns = SHORTEST_REST_NS;
    rj_link_lock(&client->link);
    while (!rj_link_is_closed(&client->link)) {
        int work = rj_client_take_turn(client, false);
        bool is_active = work > 0 || client->requests.queued_count > 0;
        rest_ns = work > 0 ? SHORTEST_REST_NS
                           : rj_min(rest_ns * 2, is_active ? RJ_MILLISECOND : LONGEST_REST_NS);
        rj_link_unlock(&client->link); /* which unmaps what the turn has freed */
        rj_link_lock(&client->link);
        if (work < RJ_CLIENT_EVENT_BATCH) {
            rj_client_rest(&client->link, &client->has_closed, rest_ns);
        }
    }
    rj_link_unlock(&client->link);
    return NULL;
}

static void *run_notices(void *argument)
{
    struct rj_client *client = argument;
    rj_link_lock(&client->link);
    while (!rj_link_is_closed(&client->link)) {
        if (!rj_notices_deliver(&client->notices)) {
            pthread_cond_wait(&client->notices.has_arrived, &client->link.lock);
        }
    }
    rj_link_unlock(&client->link);
    return NULL;
}

static bool start_thread(struct rj_client *client, void *(*run)(void *), const char *name,
                         struct rj_error *error)
{
    bool has_started =
        rj_client_start_thread(&client->threads[client->thread_count], run, client, name, error);
    client->thread_count += has_started;
    return has_started;
}

static bool start_threads(struct rj_client *client, struct rj_error *error)
{
    return client->link.options.is_application_driven ||
           (start_thread(client, run_service, "ramjet-client", error) &&
            start_thread(client, run_notices, "ramjet-notices", error));
}

static bool may_yet_start(enum rj_error_code code)
{
    return code == RJ_ERROR_NO_DRIVER || code == RJ_ERROR_DRIVER_DEAD ||
           code == RJ_ERROR_DRIVER_SHUT_DOWN;
}

static bool await_driver(struct rj_link *link, int64_t timeout_ns, struct rj_error *error)
{
    int64_t deadline_ns = rj_after(rj_link_now(link), timeout_ns);
    while (!rj_link_attach(link, error)) {
        int64_t now_ns = rj_link_now(link);
        if (!may_yet_start(error->code)) {
            return false;
        }
        if (now_ns >= deadline_ns) {
            if (link->platform.explain_absence != NULL) {
                RJ_PLATFORM(&link->platform, explain_absence, link->options.directory, error);
            }
            return false;
        }
        if (link->options.idle != NULL) {
            link->options.idle(link->options.idle_context);
        }
        RJ_PLATFORM(&link->platform, pause, rj_min(CONNECT_INTERVAL_NS, deadline_ns - now_ns));
    }
    return true;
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
    if (await_driver(&client->link, timeout_ns, &failure) && start_threads(client, &failure)) {
        return client;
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

/* Closing the client removes its handles. It does not revoke, reject, or remove a destination from
 * a channel that another client shares. */
static bool outlasts_close(const struct rj_request *request)
{
    return request->role == RJ_REQUEST_TELL ||
           (request->role == RJ_REQUEST_REMOVE &&
            (request->resource->owner != NULL || request->command.argument != 0));
}

static void drop_needless_requests(struct rj_client *client, const struct rj_error *closing)
{
    RJ_LIST_EACH (request, &client->requests.queued, struct rj_request, node) {
        if (request->role == RJ_REQUEST_ADD) {
            request->resource->presence = RJ_RESOURCE_ABSENT;
        }
        if (!outlasts_close(request)) {
            rj_request_end(request, closing);
        }
    }
    RJ_LIST_EACH (request, &client->requests.written, struct rj_request, node) {
        if (request->role == RJ_REQUEST_ADD && request->resource->owner != NULL) {
            rj_requests_undo(request->all, request->resource);
        }
        rj_request_end(request, closing);
    }
}

/* The handles stay valid, so these commands go without them. */
static void queue_revocations(struct rj_client *client)
{
    RJ_LIST_EACH (resource, &client->resources.list, struct rj_resource, node) {
        if (resource->close_flags != 0 && !resource->is_closed &&
            resource->presence == RJ_RESOURCE_HELD) {
            struct rj_command command = {resource->kind->remove_command,
                                         .target_id = resource->registration_id,
                                         .argument = resource->close_flags};
            struct rj_request *request =
                rj_request_new(&client->requests, RJ_REQUEST_TELL, NULL, command);
            if (request != NULL) {
                rj_request_enqueue(request);
            }
        }
    }
}

static void say_farewell(struct rj_client *client)
{
    struct rj_client_wait wait = {.timeout_ns = client->link.options.close_timeout_ns};
    struct rj_connection *connection = client->link.connection;
    bool may_wait = true;
    while (may_wait && rj_connection_driver_lives(connection, NULL)) {
        int written = rj_requests_flush(&client->requests);
        /* Giving up a slot says the same, so it is not worth waiting for room. */
        if (client->requests.queued_count == 0 &&
            (rj_connection_write(connection, (struct rj_command){RJ_COMMAND_CLOSE_CLIENT}, true) !=
                 RJ_NULL_ID ||
             connection->slot != NULL)) {
            return;
        }
        if (connection->slot != NULL) {
            /* Nobody reads the answers any more, and the driver must not wait for that. */
            rj_store_release(&connection->slot->event_position,
                             rj_broadcast_tail(&connection->events));
        }
        rj_link_unlock(&client->link);
        may_wait = rj_client_keep_waiting(&client->link, &wait, written);
        rj_link_lock(&client->link);
    }
}

void rj_client_close(struct rj_client *client)
{
    struct rj_error closing;
    rj_error_closing(&closing);
    rj_link_lock(&client->link);
    if (!rj_link_is_closed(&client->link)) {
        client->link.state = RJ_LINK_CLOSING;
        rj_store_release(&client->link.event_tail, &client->link.event_cursor);
        rj_store_relaxed(&client->link.tick_ns, INT64_MAX);
        rj_notices_discard(&client->notices);
        RJ_LIST_EACH (resource, &client->resources.list, struct rj_resource, node) {
            rj_resource_unbind(resource);
        }
        if (client->link.connection != NULL) {
            drop_needless_requests(client, &closing);
            queue_revocations(client);
            say_farewell(client);
        }
        rj_client_leave(client, &closing, false);
        client->link.state = RJ_LINK_CLOSED;
        pthread_cond_broadcast(&client->notices.has_arrived);
        pthread_cond_broadcast(&client->has_closed);
    }
    rj_link_unlock(&client->link);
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
    rj_waiters_free(client);
    rj_responders_free(client);
    RJ_LIST_EACH (request, &client->requests.finished, struct rj_request, node) {
        rj_request_free(request);
    }
    RJ_LIST_EACH (resource, &client->resources.list, struct rj_resource, node) {
        rj_resource_forget(resource);
    }
    rj_subscriptions_tend(&client->subscriptions, INT64_MAX);
    rj_images_free(&client->subscriptions.images);
    rj_link_destroy(&client->link);
    rj_table_destroy(client->requests.by_id);
    rj_table_destroy(client->resources.index);
    rj_table_destroy(client->resources.logs.by_id);
    pthread_cond_destroy(&client->has_closed);
    pthread_cond_destroy(&client->notices.has_arrived);
    free(client);
}

bool rj_client_check(struct rj_client *client, struct rj_error *error)
{
    rj_link_lock(&client->link);
    rj_client_take_turn(client, true);
    bool is_well = rj_link_is_attached(&client->link, error) &&
                   rj_connection_driver_runs(client->link.connection, error);
    rj_link_unlock(&client->link);
    return is_well;
}

int64_t rj_client_id(struct rj_client *client)
{
    rj_link_lock(&client->link);
    int64_t id = client->link.latest.client_id;
    rj_link_unlock(&client->link);
    return id;
}

const char *rj_client_directory(const struct rj_client *client)
{
    return client->link.options.directory;
}

int64_t rj_client_next_id(struct rj_client *client)
{
    rj_link_lock(&client->link);
    const struct rj_connection *connection = client->link.connection;
    int64_t id = connection != NULL ? rj_connection_lasting_id(connection) : RJ_NULL_ID;
    rj_link_unlock(&client->link);
    return id;
}

int rj_client_pending(struct rj_client *client, rj_request_visitor *visitor, void *context)
{
    return rj_requests_visit(&client->requests, visitor, context);
}

int rj_client_counters(struct rj_client *client, rj_client_counter_visitor *visitor, void *context)
{
    return rj_client_counters_visit(&client->link, RJ_NO_COUNTER, visitor, context);
}

bool rj_client_read_counter(struct rj_client *client, int32_t id,
                            rj_client_counter_visitor *visitor, void *context)
{
    return id >= 0 && rj_client_counters_visit(&client->link, id, visitor, context) > 0;
}

int32_t rj_client_find_counter(struct rj_client *client, int32_t type, int64_t registration_id)
{
    rj_link_lock(&client->link);
    const struct rj_connection *connection = client->link.connection;
    int32_t id = connection != NULL
                     ? rj_counters_find(&connection->cnc.counters, type, registration_id)
                     : RJ_NO_COUNTER;
    rj_link_unlock(&client->link);
    return id;
}
