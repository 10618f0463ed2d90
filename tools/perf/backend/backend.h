/* What the measures need of a driver and its client. Ramjet, the stock driver and the bare port all
 * stand behind this, so that one message loop serves all three. One thread makes every call. */
#pragma once

#include "tools/perf/message.h"
#include "tools/perf/site.h"

/* Where a subscription's fragments go. */
struct perf_sink {
    struct perf_checker checker;
    void *subscription;
    /* Gets each intact message other than PERF_DATA. */
    void (*on_message)(struct perf_sink *sink, const struct perf_header *header);
    void *context;
};

static inline void perf_sink_take(struct perf_sink *sink, const uint8_t *bytes, size_t length)
{
    if (perf_check(&sink->checker, bytes, length) && sink->checker.header.kind != PERF_DATA) {
        sink->on_message(sink, &sink->checker.header);
    }
}

enum perf_verb {
    PERF_ADD_PUBLICATION, /* an exclusive one */
    PERF_ADD_SUBSCRIPTION,
    PERF_ADD_SEND_DESTINATION,
    PERF_REMOVE_SEND_DESTINATION,
    PERF_ADD_RECEIVE_DESTINATION,
    PERF_REMOVE_RECEIVE_DESTINATION,
};

struct perf_command {
    enum perf_verb verb;
    const char *channel;
    int32_t stream_id;
    void *handle;  /* a destination's publication or subscription; else what the add made */
    void *request; /* the backend's, from request() until reply() says that it is over */
};

enum perf_reply {
    PERF_FAILED = -1,
    PERF_PENDING,
    PERF_DONE,
};

struct perf_backend {
    /* Attaches a client to the site's directory, having started a driver there if `embeds`. It
     * returns the host that the other calls take, or NULL. */
    void *(*open)(const struct perf_options *options, const struct perf_site *site, bool embeds,
                  struct rj_fault *fault);
    void (*close)(void *host);

    /* One duty cycle of the embedded driver, if any. Returns 0 if it had nothing to do. */
    int (*drive)(void *host);
    /* One duty cycle of the client. Returns 0 if it had nothing to do. */
    int (*work)(void *host);
    /* The same. False once it has lost its driver. */
    bool (*attend)(void *host, struct rj_fault *fault);

    /* Neither waits. The fault's os_error is ENOBUFS if the ring had no room for the command, and
     * ETIMEDOUT if no answer can come. */
    bool (*request)(void *host, struct perf_command *command, struct rj_fault *fault);
    enum perf_reply (*reply)(void *host, struct perf_command *command, struct rj_fault *fault);

    /* Stock only: rejects the subscription's first image, and takes no answer. */
    bool (*reject)(void *host, void *subscription, struct rj_fault *fault);

    bool (*has_receiver)(void *publication);
    bool (*has_sender)(void *subscription);

    /* Room for a message of one packet, to be committed before the next claim; NULL if none now. */
    uint8_t *(*claim)(void *host, void *publication, size_t length);
    void (*commit)(void *host);
    /* Ramjet only: the same for a batch of messages of one length. False if there is no room now.
     */
    bool (*claim_batch)(void *host, void *publication, size_t length, size_t count,
                        uint8_t **rooms);
    void (*commit_batch)(void *host, size_t count);
    /* For longer messages. False if there is no room now. */
    bool (*offer)(void *publication, const uint8_t *message, size_t length);
    int (*poll)(struct perf_sink *sink, int limit);

    /* Static text, valid once a host is open. */
    const char *(*version)(void);
};

extern const struct perf_backend perf_ramjet_backend;
extern const struct perf_backend perf_stock_backend;
extern const struct perf_backend perf_floor_backend;

/* The driver that is embedded in a host of Ramjet's backend. */
struct rj_driver *perf_ramjet_driver(void *host);

/* Finds lib/NAME or binaries/NAME in a stock build, or NAME in that folder itself. */
bool perf_stock_find(const char *build, const char *name, char path[PERF_PATH_SIZE],
                     struct rj_fault *fault);
