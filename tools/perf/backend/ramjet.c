/* Ramjet, through its two public headers and nothing else. */
#include <errno.h>
#include <stdlib.h>

#include "include/ramjet.h"
#include "include/ramjet_driver.h"
#include "tools/perf/backend/backend.h"

struct host {
    struct rj_driver *driver;
    struct rj_client *client;
    struct rj_claim claim;
    struct rj_error error;
    bool is_disconnected;
    struct rj_claim batch[PERF_MAX_BATCH];
};

static struct rj_driver *start_driver(const struct perf_settings *settings, struct rj_fault *fault)
{
    struct rj_driver_error error;
    struct rj_driver_options *options = rj_driver_options_create();
    bool is_set = true;
    for (int index = 0; is_set && index < settings->count; index++) {
        const struct perf_setting *row = &settings->rows[index];
        is_set = rj_driver_options_set(options, row->name, row->value, &error);
    }
    struct rj_driver *driver = is_set ? rj_driver_start(options, &error) : NULL;
    rj_driver_options_destroy(options);
    if (driver == NULL) {
        (void)perf_fail(fault, "%s", error.message);
    }
    return driver;
}

static int drive(void *context)
{
    struct host *host = context;
    return host->driver != NULL ? rj_driver_work(host->driver) : 0;
}

struct rj_driver *perf_ramjet_driver(void *host)
{
    return ((struct host *)host)->driver;
}

static void on_notice(void *context, const struct rj_client_notice *notice)
{
    struct host *host = context;
    if (notice->kind == RJ_NOTICE_DISCONNECTED) {
        host->error = *notice->error;
        host->is_disconnected = true;
    }
}

static void close_host(void *context)
{
    struct host *host = context;
    rj_client_destroy(host->client);
    rj_driver_close(host->driver);
    free(host);
}

static void *open_host(const struct perf_options *options, const struct perf_site *site,
                       bool embeds, struct rj_fault *fault)
{
    (void)options;
    struct host *host = calloc(1, sizeof(*host));
    if (host == NULL) {
        (void)perf_fail(fault, "out of memory");
        return NULL;
    }
    host->driver = embeds ? start_driver(&site->settings, fault) : NULL;
    if (host->driver != NULL || !embeds) {
        host->client = rj_client_connect(
            &RJ_CLIENT_OPTIONS(.directory = site->directory, .name = "ramjet-perf",
                               .is_application_driven = true, .on_notice = on_notice,
                               .notice_context = host, .idle = drive, .idle_context = host),
            RJ_CLIENT_SECONDS(2), &host->error);
        if (host->client != NULL) {
            return host;
        }
        (void)perf_fail(fault, "%s", host->error.message);
    }
    close_host(host);
    return NULL;
}

static int work(void *context)
{
    struct host *host = context;
    return rj_client_do_work(host->client);
}

static bool explain(const struct rj_error *error, struct rj_fault *fault)
{
    (void)perf_fail(fault, "%s", error->message);
    bool is_unwritten = error->code == RJ_ERROR_RING_FULL || error->code == RJ_ERROR_BACKLOG;
    fault->os_error = is_unwritten ? ENOBUFS : error->code != RJ_ERROR_REFUSED ? ETIMEDOUT : 0;
    return false;
}

static bool attend(void *context, struct rj_fault *fault)
{
    struct host *host = context;
    rj_client_do_work(host->client);
    return !host->is_disconnected || perf_fail(fault, "%s", host->error.message);
}

static struct rj_request *issue(struct host *host, const struct perf_command *command)
{
    const char *channel = command->channel;
    struct rj_error *error = &host->error;
    switch (command->verb) {
    case PERF_ADD_PUBLICATION:
        return rj_client_add_exclusive_publication_async(host->client, channel, command->stream_id,
                                                         error);
    case PERF_ADD_SUBSCRIPTION:
        return rj_client_add_subscription_async(host->client, channel, command->stream_id, error);
    case PERF_ADD_SEND_DESTINATION:
        return rj_publication_add_destination_async(command->handle, channel, error);
    case PERF_REMOVE_SEND_DESTINATION:
        return rj_publication_remove_destination_async(command->handle, channel, error);
    case PERF_ADD_RECEIVE_DESTINATION:
        return rj_subscription_add_destination_async(command->handle, channel, error);
    case PERF_REMOVE_RECEIVE_DESTINATION:
        return rj_subscription_remove_destination_async(command->handle, channel, error);
    }
    return NULL;
}

static bool request(void *context, struct perf_command *command, struct rj_fault *fault)
{
    struct host *host = context;
    command->request = issue(host, command);
    return command->request != NULL || explain(&host->error, fault);
}

static enum perf_reply reply(void *context, struct perf_command *command, struct rj_fault *fault)
{
    struct host *host = context;
    enum rj_request_state state = rj_request_poll(command->request, &host->error);
    if (state == RJ_REQUEST_PENDING) {
        return PERF_PENDING;
    }
    if (state == RJ_REQUEST_FAILED) {
        explain(&host->error, fault);
    } else if (command->verb == PERF_ADD_PUBLICATION) {
        command->handle = rj_request_publication(command->request);
    } else if (command->verb == PERF_ADD_SUBSCRIPTION) {
        command->handle = rj_request_subscription(command->request);
    }
    rj_request_release(command->request);
    command->request = NULL;
    return state == RJ_REQUEST_DONE ? PERF_DONE : PERF_FAILED;
}

static bool has_receiver(void *publication)
{
    return rj_publication_is_connected(publication);
}

static bool has_sender(void *subscription)
{
    return rj_subscription_image_count(subscription) > 0;
}

static uint8_t *claim(void *context, void *publication, size_t length)
{
    struct host *host = context;
    return rj_publication_claim(publication, length, &host->claim) > 0 ? host->claim.data : NULL;
}

static void commit(void *context)
{
    struct host *host = context;
    rj_claim_commit(&host->claim);
}

static bool claim_batch(void *context, void *publication, size_t length, size_t count,
                        uint8_t **rooms)
{
    struct host *host = context;
    for (size_t at = 0; at < count; at++) {
        host->batch[at].length = length;
    }
    bool has_room = rj_publication_claim_batch(publication, host->batch, count) > 0;
    for (size_t at = 0; at < count; at++) {
        rooms[at] = host->batch[at].data;
    }
    return has_room;
}

static void commit_batch(void *context, size_t count)
{
    struct host *host = context;
    rj_claim_commit_batch(host->batch, count);
}

static bool offer(void *publication, const uint8_t *message, size_t length)
{
    return rj_publication_offer(publication, message, length) > 0;
}

static void on_fragment(void *sink, const struct rj_fragment *fragment)
{
    perf_sink_take(sink, fragment->data, fragment->length);
}

static int poll_sink(struct perf_sink *sink, int limit)
{
    return rj_subscription_poll(sink->subscription, on_fragment, sink, limit);
}

const struct perf_backend perf_ramjet_backend = {
    .open = open_host,
    .close = close_host,
    .drive = drive,
    .work = work,
    .attend = attend,
    .request = request,
    .reply = reply,
    .has_receiver = has_receiver,
    .has_sender = has_sender,
    .claim = claim,
    .commit = commit,
    .claim_batch = claim_batch,
    .commit_batch = commit_batch,
    .offer = offer,
    .poll = poll_sink,
    .version = rj_client_version,
};
