/* Aeron's C driver and client, loaded at run time from a build that the user names. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/perf/backend/backend.h"

#define STOCK_RING_FULL 1004 /* an error code */

struct stock_claim {
    uint8_t *frame;
    uint8_t *data;
    size_t length;
};

typedef void error_handler(void *context, int code, const char *message);
typedef void fragment_handler(void *context, const uint8_t *bytes, size_t length, void *header);

/* Result, name after "aeron_", and parameters. Every handle is opaque; below 0 is failure. */
#define STOCK_FUNCTIONS(X)                                                                         \
    X(const char *, errmsg, void)                                                                  \
    X(int, errcode, void)                                                                          \
    X(const char *, version_text, void)                                                            \
    X(int, driver_context_init, void **)                                                           \
    X(int, driver_context_close, void *)                                                           \
    X(int, driver_init, void **, void *)                                                           \
    X(int, driver_start, void *, bool)                                                             \
    X(int, driver_main_do_work, void *)                                                            \
    X(int, driver_close, void *)                                                                   \
    X(int, context_init, void **)                                                                  \
    X(int, context_set_dir, void *, const char *)                                                  \
    X(int, context_set_use_conductor_agent_invoker, void *, bool)                                  \
    X(int, context_set_pre_touch_mapped_memory, void *, bool)                                      \
    X(int, context_set_error_handler, void *, error_handler *, void *)                             \
    X(int, context_close, void *)                                                                  \
    X(int, init, void **, void *)                                                                  \
    X(int, start, void *)                                                                          \
    X(int, main_do_work, void *)                                                                   \
    X(int, close, void *)                                                                          \
    X(int, async_add_exclusive_publication, void **, void *, const char *, int32_t)                \
    X(int, async_add_exclusive_publication_poll, void **, void *)                                  \
    X(int, async_add_subscription, void **, void *, const char *, int32_t, void *, void *, void *, \
      void *)                                                                                      \
    X(int, async_add_subscription_poll, void **, void *)                                           \
    X(int, exclusive_publication_async_add_destination, void **, void *, void *, const char *)     \
    X(int, exclusive_publication_async_remove_destination, void **, void *, void *, const char *)  \
    X(int, exclusive_publication_async_destination_poll, void *)                                   \
    X(int, subscription_async_add_destination, void **, void *, void *, const char *)              \
    X(int, subscription_async_remove_destination, void **, void *, void *, const char *)           \
    X(int, subscription_async_destination_poll, void *)                                            \
    X(bool, exclusive_publication_is_connected, void *)                                            \
    X(bool, subscription_is_connected, void *)                                                     \
    X(int64_t, exclusive_publication_try_claim, void *, size_t, struct stock_claim *)              \
    X(int, buffer_claim_commit, struct stock_claim *)                                              \
    X(int64_t, exclusive_publication_offer, void *, const uint8_t *, size_t, void *, void *)       \
    X(void *, subscription_image_at_index, void *, size_t)                                         \
    X(int, image_reject, void *, const char *)                                                     \
    X(int, subscription_poll, void *, fragment_handler *, void *, size_t)

#define POINTER(result, name, ...) result (*(name))(__VA_ARGS__);
static struct {
    STOCK_FUNCTIONS(POINTER)
} aeron;

#define SYMBOL(result, name, ...) {"aeron_" #name, &aeron.name},
static const struct {
    const char *name;
    void *pointer;
} symbols[] = {STOCK_FUNCTIONS(SYMBOL)};

struct host {
    void *driver_context;
    void *driver;
    void *client_context;
    void *client;
    void *rejected; /* an image, which is kept */
    struct stock_claim claim;
    struct rj_fault trouble;
};

bool perf_stock_find(const char *build, const char *name, char path[PERF_PATH_SIZE],
                     struct rj_fault *fault)
{
    static const char *const folders[] = {"lib", "binaries", "bin", "."};
    for (size_t index = 0; index < RJ_COUNT_OF(folders); index++) {
        snprintf(path, PERF_PATH_SIZE, "%s/%s/%s", build, folders[index], name);
        if (access(path, R_OK) == 0) {
            return true;
        }
    }
    return perf_fail(fault,
                     "there is no %s under %s: --stock takes the folder in which Aeron's C "
                     "driver was built, the one with lib/ and binaries/",
                     name, build);
}

static void *open_library(const char *build, const char *name, struct rj_fault *fault)
{
    char path[PERF_PATH_SIZE];
    if (!perf_stock_find(build, name, path, fault)) {
        return NULL;
    }
    /* Global, because the driver finds its own strategies and interceptors by name. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (library == NULL) {
        (void)perf_fail(fault, "cannot load the stock build: %s", dlerror());
    }
    return library;
}

static bool load(const char *build, struct rj_fault *fault)
{
    if (open_library(build, "libaeron.so", fault) == NULL ||
        open_library(build, "libaeron_driver.so", fault) == NULL) {
        return false;
    }
    for (size_t index = 0; index < RJ_COUNT_OF(symbols); index++) {
        void *function = dlsym(RTLD_DEFAULT, symbols[index].name);
        if (function == NULL) {
            return perf_fail(fault, "the build in %s lacks %s: use Aeron 1.49 or later", build,
                             symbols[index].name);
        }
        memcpy(symbols[index].pointer, &function, sizeof(function));
    }
    return true;
}

static bool explain(struct rj_fault *fault)
{
    (void)perf_fail(fault, "the stock build says: %s", aeron.errmsg());
    fault->os_error = aeron.errcode() == -STOCK_RING_FULL ? ENOBUFS : 0;
    return false;
}

static void on_error(void *context, int code, const char *message)
{
    struct host *host = context;
    if (code != STOCK_RING_FULL) { /* which the command itself reports too */
        (void)perf_fail(&host->trouble, "the stock client reports error %d: %s", code, message);
    }
}

static bool start_driver(struct host *host, const struct perf_site *site)
{
    perf_settings_export(&site->settings);
    return aeron.driver_context_init(&host->driver_context) >= 0 &&
           aeron.driver_init(&host->driver, host->driver_context) >= 0 &&
           aeron.driver_start(host->driver, true) >= 0 &&
           aeron.driver_main_do_work(host->driver) >= 0;
}

static bool start_client(struct host *host, const struct perf_site *site, bool pre_touches)
{
    return aeron.context_init(&host->client_context) >= 0 &&
           aeron.context_set_dir(host->client_context, site->directory) >= 0 &&
           aeron.context_set_use_conductor_agent_invoker(host->client_context, true) >= 0 &&
           aeron.context_set_pre_touch_mapped_memory(host->client_context, pre_touches) >= 0 &&
           aeron.context_set_error_handler(host->client_context, on_error, host) >= 0 &&
           aeron.init(&host->client, host->client_context) >= 0 && aeron.start(host->client) >= 0;
}

static void close_host(void *context)
{
    struct host *host = context;
    aeron.close(host->client);
    aeron.context_close(host->client_context);
    if (host->driver != NULL) {
        aeron.driver_close(host->driver);
        aeron.driver_context_close(host->driver_context);
    }
    free(host);
}

static void *open_host(const struct perf_options *options, const struct perf_site *site,
                       bool embeds, struct rj_fault *fault)
{
    if (!load(options->stock, fault)) {
        return NULL;
    }
    struct host *host = calloc(1, sizeof(*host));
    if (host == NULL || (embeds && !start_driver(host, site)) ||
        !start_client(host, site, options->task != PERF_TASK_BURSTS)) {
        explain(fault);
        free(host);
        return NULL;
    }
    return host;
}

static int drive(void *context)
{
    struct host *host = context;
    return host->driver != NULL ? aeron.driver_main_do_work(host->driver) : 0;
}

static int work(void *context)
{
    struct host *host = context;
    return aeron.main_do_work(host->client);
}

static bool attend(void *context, struct rj_fault *fault)
{
    struct host *host = context;
    work(host);
    if (host->trouble.code != RJ_FAULT_NONE) {
        *fault = host->trouble;
        fault->os_error = ETIMEDOUT;
    }
    return host->trouble.code == RJ_FAULT_NONE;
}

static int issue(void *client, struct perf_command *command)
{
    void **request = &command->request;
    const char *channel = command->channel;
    switch (command->verb) {
    case PERF_ADD_PUBLICATION:
        return aeron.async_add_exclusive_publication(request, client, channel, command->stream_id);
    case PERF_ADD_SUBSCRIPTION:
        return aeron.async_add_subscription(request, client, channel, command->stream_id, NULL,
                                            NULL, NULL, NULL);
    case PERF_ADD_SEND_DESTINATION:
        return aeron.exclusive_publication_async_add_destination(request, client, command->handle,
                                                                 channel);
    case PERF_REMOVE_SEND_DESTINATION:
        return aeron.exclusive_publication_async_remove_destination(request, client,
                                                                    command->handle, channel);
    case PERF_ADD_RECEIVE_DESTINATION:
        return aeron.subscription_async_add_destination(request, client, command->handle, channel);
    case PERF_REMOVE_RECEIVE_DESTINATION:
        return aeron.subscription_async_remove_destination(request, client, command->handle,
                                                           channel);
    }
    return -1;
}

/* The client's duty cycle puts the command in the ring. */
static bool request(void *context, struct perf_command *command, struct rj_fault *fault)
{
    struct host *host = context;
    return issue(host->client, command) >= 0 ? attend(host, fault) : explain(fault);
}

static int poll_request(struct perf_command *command)
{
    switch (command->verb) {
    case PERF_ADD_PUBLICATION:
        return aeron.async_add_exclusive_publication_poll(&command->handle, command->request);
    case PERF_ADD_SUBSCRIPTION:
        return aeron.async_add_subscription_poll(&command->handle, command->request);
    case PERF_ADD_SEND_DESTINATION:
    case PERF_REMOVE_SEND_DESTINATION:
        return aeron.exclusive_publication_async_destination_poll(command->request);
    default:
        return aeron.subscription_async_destination_poll(command->request);
    }
}

static enum perf_reply reply(void *host, struct perf_command *command, struct rj_fault *fault)
{
    if (!attend(host, fault)) {
        return PERF_FAILED;
    }
    int state = poll_request(command);
    if (state == 0) {
        return PERF_PENDING;
    }
    command->request = NULL;
    return state > 0 || explain(fault) ? PERF_DONE : PERF_FAILED;
}

static bool reject(void *context, void *subscription, struct rj_fault *fault)
{
    struct host *host = context;
    if (host->rejected == NULL) {
        host->rejected = aeron.subscription_image_at_index(subscription, 0);
    }
    return aeron.image_reject(host->rejected, "a burst") >= 0 ||
           rj_fail_os(fault, ENOBUFS, "the stock client failed to write a rejection");
}

static bool has_receiver(void *publication)
{
    return aeron.exclusive_publication_is_connected(publication);
}

static bool has_sender(void *subscription)
{
    return aeron.subscription_is_connected(subscription);
}

static uint8_t *claim(void *context, void *publication, size_t length)
{
    struct host *host = context;
    return aeron.exclusive_publication_try_claim(publication, length, &host->claim) > 0
               ? host->claim.data
               : NULL;
}

static void commit(void *context)
{
    struct host *host = context;
    aeron.buffer_claim_commit(&host->claim);
}

static bool offer(void *publication, const uint8_t *message, size_t length)
{
    return aeron.exclusive_publication_offer(publication, message, length, NULL, NULL) > 0;
}

static void on_fragment(void *sink, const uint8_t *bytes, size_t length, void *header)
{
    (void)header;
    perf_sink_take(sink, bytes, length);
}

static int poll_sink(struct perf_sink *sink, int limit)
{
    return aeron.subscription_poll(sink->subscription, on_fragment, sink, (size_t)limit);
}

static const char *version(void)
{
    return aeron.version_text();
}

const struct perf_backend perf_stock_backend = {
    .open = open_host,
    .close = close_host,
    .drive = drive,
    .work = work,
    .attend = attend,
    .request = request,
    .reply = reply,
    .reject = reject,
    .has_receiver = has_receiver,
    .has_sender = has_sender,
    .claim = claim,
    .commit = commit,
    .offer = offer,
    .poll = poll_sink,
    .version = version,
};
