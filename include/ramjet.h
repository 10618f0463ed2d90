/* libramjet: the client of a Ramjet or stock Aeron media driver. This header is its manual.
 * It compiles as C11 and as C++; ramjet.hpp has C++ classes for it.
 *
 * A client attaches to the driver's directory. It sends *commands* to add publications,
 * subscriptions and destinations. Messages then pass through shared logs with no further call to
 * the driver: a *publication* appends to one, and a *subscription* reads one *image* for each
 * publisher that it hears.
 *
 *     struct rj_error error;
 *     struct rj_client *client = rj_client_connect(NULL, RJ_CLIENT_SECONDS(5), &error);
 *     struct rj_publication *publication =
 *         client ? rj_client_add_publication(client, "aeron:ipc", 1, RJ_CLIENT_SECONDS(5), &error)
 *                : NULL;
 *     if (publication == NULL) {
 *         fprintf(stderr, "%s\n", error.message);
 *     } else {
 *         time_t deadline = time(NULL) + 2;
 *         int64_t result;
 *         do {
 *             result = rj_publication_offer(publication, "hello", 5);
 *         } while (rj_offer_may_retry(result) && time(NULL) < deadline);
 *         puts(rj_offer_name(result));
 *     }
 *     rj_client_destroy(client);
 *
 * Errors. A call that can fail returns NULL, false or a negative number and fills in its
 * struct rj_error, which may be NULL and is untouched on success. What no caller waits for goes to
 * on_notice, or without that to stderr. The library never exits or installs a signal handler.
 *
 * Commands. Each has a blocking form, which takes a timeout, and an _async form, which returns a
 * request. A client's commands reach the driver in the order of the calls. When the command ring
 * is full they wait in a bounded local queue, and adds leave an eighth of the ring to removals,
 * rejections and close. Client and driver never differ silently:
 *   - An add that failed, timed out or was abandoned has no effect. If the driver carries it out
 *     late, the client undoes it.
 *   - A removal or rejection that timed out stays pending until it goes through; see
 *     rj_client_pending(). If the driver then refuses it, an RJ_NOTICE_ERROR says so.
 *
 * Threads. Every function may be called from any thread at any time, from inside notice and
 * fragment handlers too, except that:
 *   - an exclusive publication is offered to, claimed from or flushed by one thread at a time;
 *   - a subscription, or each of its images, is polled by one thread at a time, and not from
 *     inside its own handler;
 *   - a request belongs to one thread at a time, and so does rj_waiter_wait() on one waiter;
 *   - a call that frees a handle (the _close, _revoke and _release calls of publications,
 *     subscriptions, counters, images, waiters and requests, and rj_client_destroy) is the last
 *     use of it.
 * rj_client_close() frees nothing, so it may race with anything. Offers, claims and polls take no
 * lock, allocate nothing and make no system call. A forked child must not use its parent's client.
 *
 * C++ exceptions. The handler of a poll or a peek may throw. A poll has then consumed the message
 * or block that the handler was given, and the next poll goes on after it. No other callback may
 * throw.
 *
 * Growth. Structures that the library passes to a handler or visitor may gain fields at the end,
 * and enumerations may gain values. */
#ifndef RAMJET_H
#define RAMJET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#include "ramjet_version.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct rj_client;
struct rj_client_counter;
struct rj_image;
struct rj_publication;
struct rj_request;
struct rj_subscription;
struct rj_waiter;

/* Timeouts are in nanoseconds. */
#define RJ_CLIENT_MILLISECONDS(count) ((int64_t)(count)*1000000)
#define RJ_CLIENT_SECONDS(count) ((int64_t)(count)*1000000000)
#define RJ_CLIENT_FOREVER INT64_MAX

/* The library's release, such as "0.1.0". */
const char *rj_client_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

enum rj_error_code {
    RJ_ERROR_NONE = 0,
    RJ_ERROR_RING_FULL = 1,         /* the driver runs, but its command ring had no room in time */
    RJ_ERROR_BACKLOG = 2,           /* this client's earlier commands are still unanswered */
    RJ_ERROR_DRIVER_STALLED = 3,    /* its heartbeat has stopped, but it or a successor may go on */
    RJ_ERROR_DRIVER_DEAD = 4,       /* it ended without shutting down */
    RJ_ERROR_DRIVER_SHUT_DOWN = 5,  /* it shut down, or a successor took its directory */
    RJ_ERROR_NO_DRIVER = 6,         /* none in this directory; the message names live ones nearby */
    RJ_ERROR_NO_PERMISSION = 7,     /* to open the driver's files */
    RJ_ERROR_INCOMPATIBLE = 8,      /* another file layout, or a driver too old for the command */
    RJ_ERROR_TOO_LONG = 9,          /* see `limit` */
    RJ_ERROR_CLOSING = 10,          /* rj_client_close() was called */
    RJ_ERROR_REFUSED = 11,          /* by the driver; see `driver_code` */
    RJ_ERROR_TIMED_OUT = 12,        /* written to a running driver, which has not answered yet */
    RJ_ERROR_CLIENT_TIMED_OUT = 13, /* the driver gave this client up, and freed all that it held */
    RJ_ERROR_EVENTS_LOST = 14,      /* the client fell too far behind the driver, or its handler */
    RJ_ERROR_INVALID_ARGUMENT = 15,
    RJ_ERROR_SYSTEM = 16,   /* memory, a thread or a mapping could not be had; see `os_error` */
    RJ_ERROR_DAMAGED = 17,  /* shared memory holds what no driver or publisher writes */
    RJ_ERROR_REJECTED = 18, /* a receiver turned a publication away; the message is its reason */
    RJ_ERROR_NOT_RESTORED = 19, /* a handle or destination has ended with its driver, for good */
};

struct rj_error {
    enum rj_error_code code;
    int32_t driver_code; /* REFUSED and REJECTED: Aeron's error code, else 0 */
    int32_t os_error;    /* the errno behind it, or 0 */
    bool was_written;    /* the command had entered the ring */
    int64_t limit;       /* TOO_LONG: the most bytes allowed */
    /* The driver as it was seen at the time; all 0 if none was attached. */
    int64_t driver_pid; /* in the driver's own pid namespace */
    int64_t heartbeat_age_ns;
    int64_t ring_capacity;
    int64_t ring_used;
    int64_t reserved[8];
    char message[1280]; /* cause and cure, with a terminator */
};

/* A few lower-case words, such as "ring full". */
const char *rj_error_name(enum rj_error_code code);

/* ---- Notices --------------------------------------------------------------------------------- */

/* With the fields of the notice that each one sets. */
enum rj_client_notice_kind {
    /* Something failed that no caller is waiting for: error, and the handle if there is one. With
     * RJ_ERROR_NOT_RESTORED, destination_id is set if only that destination has ended. */
    RJ_NOTICE_ERROR = 1,
    RJ_NOTICE_IMAGE_AVAILABLE = 2,   /* subscription, image */
    RJ_NOTICE_IMAGE_UNAVAILABLE = 3, /* subscription, image */
    /* A receiver rejected the stream: publication, error, source, receiver_id, group_tag,
     * destination_id. */
    RJ_NOTICE_PUBLICATION_REJECTED = 4,
    RJ_NOTICE_COUNTER_AVAILABLE = 5,   /* of any client: counter_id, registration_id */
    RJ_NOTICE_COUNTER_UNAVAILABLE = 6, /* the same */
    /* The driver is lost to this client: error. All images end, and offers stop succeeding. */
    RJ_NOTICE_DISCONNECTED = 7,
    /* One handle works again, on a NEW stream: positions start afresh, the session id may differ,
     * and what was offered before may never have been sent. publication, subscription or counter.
     */
    RJ_NOTICE_RESTORED = 8,
    /* Attached again, and every handle and destination has been tried. One that the driver refused
     * has had an RJ_NOTICE_ERROR, and is tried again each second. */
    RJ_NOTICE_RECONNECTED = 9,
    /* Another driver has carried on from the last one (ramjet.resume=on). Nothing was lost, and
     * every handle, id and position is as it was. */
    RJ_NOTICE_RESUMED = 10,
};

/* All of it is valid until the handler returns. Unset pointers are NULL, and unset ids -1. */
struct rj_client_notice {
    enum rj_client_notice_kind kind;
    int32_t counter_id;
    struct rj_client *client;
    const struct rj_error *error;
    struct rj_publication *publication;
    struct rj_subscription *subscription;
    struct rj_image *image; /* rj_image_retain() keeps it for longer */
    struct rj_client_counter *counter;
    const char *source; /* the receiver's address and port */
    int64_t receiver_id;
    int64_t group_tag;
    int64_t destination_id;
    int64_t registration_id;
};

/* Notices come in order, one at a time, with no lock held. Closing a handle cancels the notices
 * about it, except for one whose delivery has begun; the handle stays valid for that one. */
typedef void rj_client_notice_handler(void *context, const struct rj_client_notice *notice);

/* ---- The client ------------------------------------------------------------------------------ */

/* Start from RJ_CLIENT_OPTIONS(), which takes designated initialisers. Zero means the default. */
struct rj_client_options {
    size_t size;           /* of this structure, as the caller was compiled */
    const char *directory; /* default: $AERON_DIR, else /dev/shm/aeron-<user> */
    const char *name;      /* shown in the client's heartbeat counter; at most 100 bytes */

    /* By default the client has a thread that keeps it alive and reads the driver's events, and
     * another for on_notice, so a handler may take as long as it likes. With this set it has no
     * thread: call rj_client_do_work() often, and never pause, in a handler or elsewhere, for the
     * driver's client liveness timeout (10 s unless changed). */
    bool is_application_driven;

    /* When the driver is lost, keep trying to attach to one in the same directory. Then restore
     * publications, subscriptions, destinations and counters behind the same handles. Meanwhile
     * offers return RJ_OFFER_NOT_CONNECTED, adds fail with the cause, and removals succeed.
     * A channel that says reconnect=false, or that holds an id, session or tag which cannot be
     * translated for the next driver, ends with RJ_ERROR_NOT_RESTORED; see the client guide. Its
     * handle then acts as if the client were closed, and must still be closed. */
    bool reconnect;

    int32_t queue_limit; /* _async commands that may wait for room in the ring; default 4096 */

    /* A heartbeat this old is reported as a stall. Default: 250 ms; 2.5 s for a stock driver. */
    int64_t stall_ns;
    /* A stock driver whose heartbeat is this old counts as dead; default 10 s. A Ramjet driver's
     * death is known at once, and one that is only stopped is waited for however long. */
    int64_t driver_timeout_ns;
    int64_t close_timeout_ns; /* how long close waits for room in the ring; default 1 s */

    rj_client_notice_handler *on_notice; /* default: print errors and disconnections to stderr */
    void *notice_context;

    /* Called over and over while a blocking call waits, on the caller's thread. It returns above 0
     * if it did some work. This is the place to run a driver that is embedded in the same thread.
     */
    int (*idle)(void *context);
    void *idle_context;
};
#ifndef __cplusplus /* for C++, see the end of this file */
#define RJ_CLIENT_OPTIONS(...) \
    ((struct rj_client_options){.size = sizeof(struct rj_client_options), __VA_ARGS__})
#endif

/* Attaches to a driver, waiting up to the timeout for one to appear; 0 tries once. `options` may be
 * NULL, and is copied. */
struct rj_client *rj_client_connect(const struct rj_client_options *options, int64_t timeout_ns,
                                    struct rj_error *error);

/* Leaves the driver, which then frees all that the client held, however much that is. Commands
 * under way end with RJ_ERROR_CLOSING, though queued removals and rejections are still sent. Later
 * commands fail in the same way, offers return RJ_OFFER_CLOSED, polls find nothing, and no further
 * notice begins. Every handle stays valid. Harmless a second time. */
void rj_client_close(struct rj_client *client);

/* Closes the client, waits for a running notice handler, and frees the client with all of its
 * handles and requests. Not from inside a handler. NULL is ignored. */
void rj_client_destroy(struct rj_client *client);

/* Reads the driver's events, writes queued commands and keeps the client alive. For an
 * application-driven client it also runs the notice handler, which no other call does. Returns how
 * much was done. When there is nothing to do it takes a few nanoseconds, and no lock. Blocking
 * calls and rj_request_poll() do this work themselves, so they never wait for another thread. */
int rj_client_do_work(struct rj_client *client);

/* True while the client is attached and the driver's heartbeat is fresh. Otherwise says why not. */
bool rj_client_check(struct rj_client *client, struct rj_error *error);

/* The id that the driver knows the client by. It changes on reconnection. */
int64_t rj_client_id(struct rj_client *client);
const char *rj_client_directory(const struct rj_client *client);

/* An id that no other client of this driver or of a later one has or will get, so it is safe as a
 * tag; or -1 if no driver is attached. */
int64_t rj_client_next_id(struct rj_client *client);

/* A command that has not been answered. */
struct rj_request_status {
    const char *command; /* "remove subscription", "reject image" and so on */
    const char *subject; /* its channel, label or reason; may be empty */
    int32_t stream_id;
    bool is_removal;  /* or a rejection, or the undoing of an add */
    bool was_written; /* it is in the ring or with the driver, not in the local queue */
    int64_t age_ns;
};
typedef void rj_request_visitor(void *context, const struct rj_request_status *status);

/* Returns how many commands are unanswered, or -1 for lack of memory, and shows each to `visitor`
 * (which may be NULL), oldest first. Like every visitor, it sees a copy and runs with no lock. */
int rj_client_pending(struct rj_client *client, rj_request_visitor *visitor, void *context);

/* ---- Requests -------------------------------------------------------------------------------- */

/* An _async call never waits. It returns NULL if the command cannot even be queued. Otherwise end
 * the request with rj_request_release() or rj_request_detach(). */
enum rj_request_state {
    RJ_REQUEST_FAILED = -1,
    RJ_REQUEST_PENDING = 0,
    RJ_REQUEST_DONE = 1,
};

enum rj_request_state rj_request_poll(struct rj_request *request, struct rj_error *error);

/* PENDING after the timeout, with `error` saying what holds it up. The request carries on. */
enum rj_request_state rj_request_wait(struct rj_request *request, int64_t timeout_ns,
                                      struct rj_error *error);

/* What a DONE request made; else NULL. The caller now owns the handle. */
struct rj_publication *rj_request_publication(struct rj_request *request);
struct rj_subscription *rj_request_subscription(struct rj_request *request);
struct rj_client_counter *rj_request_counter(struct rj_request *request);

/* Of a DONE request: the id of the destination that was added, or the session id; else -1. */
int64_t rj_request_value(struct rj_request *request);

/* Frees the request. This abandons an add that the caller has not seen to be DONE, or whose handle
 * it has not taken: that add is undone. A removal or rejection carries on. NULL is ignored. */
void rj_request_release(struct rj_request *request);

/* The same, except that the add of a destination carries on too. Failure becomes a notice. */
void rj_request_detach(struct rj_request *request);

/* ---- Publications ---------------------------------------------------------------------------- */

/* Any number of threads and clients may offer to a shared publication, as one stream. */
struct rj_publication *rj_client_add_publication(struct rj_client *client, const char *channel,
                                                 int32_t stream_id, int64_t timeout_ns,
                                                 struct rj_error *error);
struct rj_request *rj_client_add_publication_async(struct rj_client *client, const char *channel,
                                                   int32_t stream_id, struct rj_error *error);

/* An exclusive publication is a stream of its own, for one thread at a time, and is quicker. */
struct rj_publication *rj_client_add_exclusive_publication(struct rj_client *client,
                                                           const char *channel, int32_t stream_id,
                                                           int64_t timeout_ns,
                                                           struct rj_error *error);
struct rj_request *rj_client_add_exclusive_publication_async(struct rj_client *client,
                                                             const char *channel, int32_t stream_id,
                                                             struct rj_error *error);

/* Frees the handle, whatever the result. What was offered is still delivered. NULL is ignored. */
bool rj_publication_close(struct rj_publication *publication, int64_t timeout_ns,
                          struct rj_error *error);
struct rj_request *rj_publication_close_async(struct rj_publication *publication,
                                              struct rj_error *error);

/* Closes an exclusive publication, and ends its subscribers' images without delivering the rest.
 * The handle stays open only after RJ_ERROR_INVALID_ARGUMENT (it is shared) or
 * RJ_ERROR_INCOMPATIBLE (a driver before Aeron 1.48). */
bool rj_publication_revoke(struct rj_publication *publication, int64_t timeout_ns,
                           struct rj_error *error);
struct rj_request *rj_publication_revoke_async(struct rj_publication *publication,
                                               struct rj_error *error);

/* Makes closing this exclusive publication, or its client, revoke it. The errors are those above.
 */
bool rj_publication_revoke_on_close(struct rj_publication *publication, struct rj_error *error);

/* An offer or claim returns the stream's position after the message, or one of these, having
 * written nothing. */
enum rj_offer_result {
    RJ_OFFER_NOT_CONNECTED = -1,  /* nobody is subscribed, or the client is reconnecting */
    RJ_OFFER_BACK_PRESSURED = -2, /* the slowest subscriber, or the network, is a window behind */
    RJ_OFFER_TRY_AGAIN = -3,      /* another publisher is moving the log on to its next term */
    RJ_OFFER_CLOSED = -4,         /* the client is closed or has lost its driver */
    RJ_OFFER_MAX_POSITION = -5,   /* the stream is full for good: add a new publication */
    RJ_OFFER_TOO_LONG = -6,       /* see rj_publication_max_message() and _max_claim() */
    RJ_OFFER_INVALID = -7,        /* only from rj_publication_offer_block() */
};

static inline bool rj_offer_may_retry(int64_t result)
{
    return result < 0 && result >= RJ_OFFER_TRY_AGAIN;
}

/* A few lower-case words for any result. */
const char *rj_offer_name(int64_t result);

/* Appends one message, in fragments if it is longer than rj_publication_max_claim(). */
int64_t rj_publication_offer(struct rj_publication *publication, const void *message,
                             size_t length);

/* Appends the parts as one message. Subscribers see `reserved_value` beside it. */
int64_t rj_publication_offer_vector(struct rj_publication *publication, const struct iovec *parts,
                                    size_t count, int64_t reserved_value);

/* The same, but each fragment's reserved value comes from the supplier, such as a checksum or a
 * time. It sees the fragment's bytes in the log, just before subscribers can. */
typedef int64_t rj_reserved_value_supplier(void *context, const void *data, size_t length);
int64_t rj_publication_offer_supplied(struct rj_publication *publication, const struct iovec *parts,
                                      size_t count, rj_reserved_value_supplier *supplier,
                                      void *context);

struct rj_claim {
    void *data; /* aligned to 32 */
    size_t length;
    int64_t reserved_value; /* 0; may be set before the commit */
};

/* Reserves room in the log for the caller to fill. Subscribers wait at it until it is committed or
 * aborted, so do exactly one of those promptly, and before the publication is closed. */
int64_t rj_publication_claim(struct rj_publication *publication, size_t length,
                             struct rj_claim *claim);
void rj_claim_commit(const struct rj_claim *claim);
void rj_claim_abort(const struct rj_claim *claim);

/* A batch is many messages for one update of the log's tail: all are appended or none, and no other
 * publisher's message comes between them. Subscribers see ordinary messages, which appear together.
 * Each fragment takes its length plus 32 bytes, rounded up to 32; a batch that takes more than
 * rj_publication_max_message() is RJ_OFFER_TOO_LONG. An empty one returns the position. */
int64_t rj_publication_offer_batch(struct rj_publication *publication, const struct iovec *messages,
                                   size_t count);

/* Set each claim's length first. Afterwards commit them together, or commit or abort each. */
int64_t rj_publication_claim_batch(struct rj_publication *publication, struct rj_claim *claims,
                                   size_t count);
void rj_claim_commit_batch(const struct rj_claim *claims, size_t count);

/* Moves the position on as a message of one fragment of this length would, but subscribers pass
 * over it, and only its header is sent. The limit is rj_publication_max_message(). */
int64_t rj_publication_append_padding(struct rj_publication *publication, size_t length);

/* Appends whole frames, such as a struct rj_block, to an exclusive publication, and gives them its
 * session and stream ids. Their term id and offsets must be those of its position, and each must
 * fit its MTU; anything else is RJ_OFFER_INVALID. To start at a given position, set init-term-id,
 * term-id, term-offset and term-length in the channel. If the block changes during the call, as
 * under an untethered subscriber that is lapped, the rest becomes padding, with the same result. */
int64_t rj_publication_offer_block(struct rj_publication *publication, const void *block,
                                   size_t length);

enum rj_flush_level {
    /* The driver has sent it. It may yet be lost and repaired. Over IPC this holds at once. */
    RJ_FLUSH_SENT = 1,
    /* Over IPC, every subscriber has read it. Over UDP, every receiver that is still connected has
     * reported that it has it, which it does once its subscribers have read it; spies do not count.
     * Receivers report only every quarter of their window, so the flush appends that much padding.
     * For UDP the publisher's own driver must be ramjetd 0.2.0 or later: others do not show their
     * receivers' positions, and give RJ_ERROR_INCOMPATIBLE. The receivers may be stock drivers. */
    RJ_FLUSH_RECEIVED = 2,
};

/* Waits until all that was offered to the stream before this call has got so far. After
 * RJ_ERROR_TIMED_OUT, which says who is behind, the stream goes on and can be flushed again; a
 * timeout of 0 asks without waiting. That error comes at once if the receivers that were sent the
 * last message have left without reporting it, and others have joined after it. It uses a lock, so
 * it is not for every message. */
bool rj_publication_flush(struct rj_publication *publication, enum rj_flush_level level,
                          int64_t timeout_ns, struct rj_error *error);

bool rj_publication_is_connected(const struct rj_publication *publication);

/* Offers succeed while the position is below the limit. Both may be RJ_OFFER_CLOSED or, while
 * reconnecting, RJ_OFFER_NOT_CONNECTED. */
int64_t rj_publication_position(const struct rj_publication *publication);
int64_t rj_publication_limit(const struct rj_publication *publication);

const char *rj_publication_channel(const struct rj_publication *publication);
int32_t rj_publication_stream_id(const struct rj_publication *publication);

/* These describe the latest stream behind the handle. The generation counts its restorations. */
int32_t rj_publication_generation(const struct rj_publication *publication);
int64_t rj_publication_registration_id(const struct rj_publication *publication);
/* That of the first add of a shared stream, by which its counters are registered. */
int64_t rj_publication_original_registration_id(const struct rj_publication *publication);
int32_t rj_publication_session_id(const struct rj_publication *publication);
int32_t rj_publication_initial_term_id(const struct rj_publication *publication);
int32_t rj_publication_term_length(const struct rj_publication *publication);
size_t rj_publication_max_message(const struct rj_publication *publication);
size_t rj_publication_max_claim(const struct rj_publication *publication);

/* How many rejections have reached the publication. If any, `latest` is given the last. */
int64_t rj_publication_rejections(struct rj_publication *publication, struct rj_error *latest);

/* ---- Subscriptions and images ---------------------------------------------------------------- */

struct rj_subscription *rj_client_add_subscription(struct rj_client *client, const char *channel,
                                                   int32_t stream_id, int64_t timeout_ns,
                                                   struct rj_error *error);
struct rj_request *rj_client_add_subscription_async(struct rj_client *client, const char *channel,
                                                    int32_t stream_id, struct rj_error *error);

/* The notices about this subscription, from its first image on, go to `on_notice` and not to the
 * client's handler. They come on the same thread, and in the same order. */
struct rj_subscription *
rj_client_add_subscription_with_handler(struct rj_client *client, const char *channel,
                                        int32_t stream_id, rj_client_notice_handler *on_notice,
                                        void *context, int64_t timeout_ns, struct rj_error *error);
struct rj_request *rj_client_add_subscription_with_handler_async(
    struct rj_client *client, const char *channel, int32_t stream_id,
    rj_client_notice_handler *on_notice, void *context, struct rj_error *error);

/* Frees the handle, whatever the result; its own handlers may do so. NULL is ignored. The blocking
 * form also waits for the subscription's own notice handler, if another thread is in it. */
bool rj_subscription_close(struct rj_subscription *subscription, int64_t timeout_ns,
                           struct rj_error *error);
struct rj_request *rj_subscription_close_async(struct rj_subscription *subscription,
                                               struct rj_error *error);

/* A message, or one fragment of it. All of it is valid until the handler returns. */
struct rj_fragment {
    const void *data;
    size_t length;
    int64_t position;       /* of the stream, after it */
    int64_t reserved_value; /* of a reassembled message: its first fragment's */
    struct rj_image *image;
    int32_t session_id;
    int32_t stream_id;
    bool is_first; /* both are true of a whole message */
    bool is_last;
};

enum rj_fragment_action {
    RJ_FRAGMENT_CONTINUE = 0,
    RJ_FRAGMENT_COMMIT = 1, /* continue, and let flow control know at once that this was consumed */
    RJ_FRAGMENT_BREAK = 2,  /* consume this and end the poll */
    RJ_FRAGMENT_ABORT = 3,  /* leave this for the next poll, and go on to the next image if any */
};

typedef void rj_fragment_handler(void *context, const struct rj_fragment *message);
typedef enum rj_fragment_action rj_fragment_controller(void *context,
                                                       const struct rj_fragment *fragment);

/* Delivers whole messages, each image's in order, taking the images in turn. A message of one
 * fragment is read in place, and a longer one is reassembled. Consumes at most `limit` fragments,
 * and returns how many. */
int rj_subscription_poll(struct rj_subscription *subscription, rj_fragment_handler *handler,
                         void *context, int limit);
int rj_subscription_poll_controlled(struct rj_subscription *subscription,
                                    rj_fragment_controller *handler, void *context, int limit);

/* Delivers each fragment in place, with no reassembly. */
int rj_subscription_poll_fragments(struct rj_subscription *subscription,
                                   rj_fragment_controller *handler, void *context, int limit);

/* Whole frames as they lie in the log, each with Aeron's header of 32 bytes: for recording or
 * relaying a stream. All of it is valid until the handler returns. */
struct rj_block {
    const void *data;
    size_t length;
    int64_t position; /* of the stream, after it */
    struct rj_image *image;
    int32_t session_id;
    int32_t stream_id;
    int32_t term_id;
    int32_t term_offset;
    bool is_padding; /* it is one frame, of which only the header means anything */
};
typedef void rj_block_handler(void *context, const struct rj_block *block);

/* Delivers a block from each image in turn, until `length_limit` bytes are consumed, and returns
 * how many were. A block has at least one frame, even if that is longer than the limit. */
int rj_subscription_poll_blocks(struct rj_subscription *subscription, rj_block_handler *handler,
                                void *context, int length_limit);

const char *rj_subscription_channel(const struct rj_subscription *subscription);
int32_t rj_subscription_stream_id(const struct rj_subscription *subscription);
int64_t rj_subscription_registration_id(const struct rj_subscription *subscription);
int rj_subscription_image_count(const struct rj_subscription *subscription);
bool rj_subscription_is_connected(const struct rj_subscription *subscription); /* it has one */

/* Both return NULL, or an image that the caller must release. */
struct rj_image *rj_subscription_image_at(struct rj_subscription *subscription, int index);
struct rj_image *rj_subscription_image_of_session(struct rj_subscription *subscription,
                                                  int32_t session_id);

/* A retained image stays valid after it closes, and keeps its log in memory. */
void rj_image_retain(struct rj_image *image);
void rj_image_release(struct rj_image *image);

/* As for a subscription. The caller must have retained the image. */
int rj_image_poll(struct rj_image *image, rj_fragment_handler *handler, void *context, int limit);
int rj_image_poll_controlled(struct rj_image *image, rj_fragment_controller *handler, void *context,
                             int limit);
int rj_image_poll_fragments(struct rj_image *image, rj_fragment_controller *handler, void *context,
                            int limit);
int rj_image_poll_block(struct rj_image *image, rj_block_handler *handler, void *context,
                        int length_limit);

/* As the polls of whole messages, but no fragment that starts at or after `bound` is read. */
int rj_image_poll_bounded(struct rj_image *image, rj_fragment_handler *handler, void *context,
                          int64_t bound, int limit);
int rj_image_poll_bounded_controlled(struct rj_image *image, rj_fragment_controller *handler,
                                     void *context, int64_t bound, int limit);

/* Shows the fragments that start from `from` and before `bound`, in place, and consumes nothing.
 * They stay valid until the position passes them. It looks at most a term ahead of the position,
 * and BREAK and ABORT end it. Returns the position after the last whole message that was not
 * aborted, from which to peek on; or -1 if `from` is not a position that could be set. */
int64_t rj_image_peek(struct rj_image *image, int64_t from, rj_fragment_controller *handler,
                      void *context, int64_t bound);

/* Consumes up to a position, such as the result of a peek. False, with no effect, unless that is
 * the image's position or the end of a later frame that has arrived. It counts as a poll. */
bool rj_image_set_position(struct rj_image *image, int64_t position);

int64_t rj_image_id(const struct rj_image *image); /* never one of an earlier driver's */
int32_t rj_image_session_id(const struct rj_image *image);
int32_t rj_image_initial_term_id(const struct rj_image *image);
int32_t rj_image_term_length(const struct rj_image *image);
int32_t rj_image_mtu(const struct rj_image *image);
const char *rj_image_source(const struct rj_image *image); /* "address:port", or "aeron:ipc" */
int64_t rj_image_join_position(const struct rj_image *image);
int64_t rj_image_position(const struct rj_image *image);     /* consumed so far */
int64_t rj_image_end_position(const struct rj_image *image); /* INT64_MAX until it is known */
bool rj_image_is_end_of_stream(const struct rj_image *image);
bool rj_image_is_revoked(const struct rj_image *image);
bool rj_image_is_closed(const struct rj_image *image);
int32_t rj_image_transport_count(const struct rj_image *image); /* paths that now feed it */

/* Has the driver drop the image for all of its subscribers, and tell the publisher why, in at most
 * 1023 bytes. Needs Aeron 1.47. */
bool rj_image_reject(struct rj_image *image, const char *reason, int64_t timeout_ns,
                     struct rj_error *error);
struct rj_request *rj_image_reject_async(struct rj_image *image, const char *reason,
                                         struct rj_error *error);

/* ---- Waiting without spinning ---------------------------------------------------------------- */

/* A waiter sleeps until one of its subscriptions has something to poll. Nothing wakes it, so
 * neither publishers nor the driver pay for it, and any driver will do: it looks between sleeps,
 * which start at some tens of microseconds and double up to the interval. So after a silence a
 * message waits for half an interval on average, and a shorter interval costs more CPU; the client
 * guide has figures. The interval is at most 100 ms, and 0 means 1 ms. */
struct rj_waiter *rj_client_add_waiter(struct rj_client *client, int64_t interval_ns,
                                       struct rj_error *error);

/* Frees it, and closes its descriptor. NULL is ignored. */
void rj_waiter_close(struct rj_waiter *waiter);

/* For subscriptions of the same client. Both are harmless a second time, and closing a subscription
 * removes it. */
bool rj_waiter_add(struct rj_waiter *waiter, struct rj_subscription *subscription,
                   struct rj_error *error);
void rj_waiter_remove(struct rj_waiter *waiter, struct rj_subscription *subscription);

/* Puts up to `capacity` subscriptions that are ready in `ready`, taking them in turn, and returns
 * how many; with NULL it returns 1 if any is. One stays ready until it has been polled empty, and
 * its poll may find only padding or part of a message.
 * Returns 0 after the timeout, when interrupted, or when an application-driven client has notices
 * for rj_client_do_work(). Returns -1 if the client is closed, or has lost its driver for good.
 * Like every blocking call it keeps the client alive, and runs the `idle` option. */
int rj_waiter_wait(struct rj_waiter *waiter, struct rj_subscription **ready, int capacity,
                   int64_t timeout_ns, struct rj_error *error);

/* Ends the present wait within an interval, or else the next that would sleep. A signal handler may
 * call it. */
void rj_waiter_interrupt(struct rj_waiter *waiter);

/* A descriptor for epoll or poll, or -1. It becomes readable when a wait would return at once, and
 * stays so until a wait returns 0. So when it is readable, wait with a timeout of 0 and poll,
 * until the wait returns 0. Do not read or close it. The first call starts a thread, which does the
 * looking. */
int rj_waiter_descriptor(struct rj_waiter *waiter, struct rj_error *error);

/* ---- Request and response -------------------------------------------------------------------- */

/* A responder reads the requests of any number of requesters, and answers each on a stream of its
 * own. These are Aeron's response channels, so either side may be a stock application instead. They
 * need Aeron 1.48, and 1.49 over IPC. Both sides give the same description, which is copied. */
struct rj_service {
    const char *request_address;  /* "host:port" on which the responder listens; NULL for IPC */
    const char *response_address; /* another port of its host, from which it answers; likewise */
    int32_t request_stream_id;
    int32_t response_stream_id; /* over IPC it must differ */
    const char *parameters;     /* for every channel, such as "term-length=64k|mtu=1024"; or NULL */
};

/* Two ordinary handles, to be closed as usual. The responses end when the requests are closed. */
struct rj_requester {
    struct rj_publication *requests; /* exclusive; not connected until there is a responder */
    struct rj_subscription *responses;
};

bool rj_client_add_requester(struct rj_client *client, const struct rj_service *service,
                             struct rj_requester *requester, int64_t timeout_ns,
                             struct rj_error *error);

/* Returns a subscription to the requests, with an image for each requester. The library adds a
 * response publication for each image, and removes it when the image or the subscription goes. An
 * image appears only once that publication is connected, or has failed to be for 2 s. If the driver
 * refuses it, as for a publisher that is no requester, there is an RJ_NOTICE_ERROR and the image
 * has none. `on_notice` may be NULL; see rj_client_add_subscription_with_handler(). */
struct rj_subscription *rj_client_add_responder(struct rj_client *client,
                                                const struct rj_service *service,
                                                rj_client_notice_handler *on_notice, void *context,
                                                int64_t timeout_ns, struct rj_error *error);

/* Offers a message to the image's requester. After back pressure, a controlled poll can abort the
 * request and see it again. The result is RJ_OFFER_CLOSED if the requester has gone, or the image
 * has no response publication. */
int64_t rj_image_respond(const struct rj_image *image, const void *message, size_t length);

/* That publication, or NULL. It is exclusive, and valid for as long as the image is: retain the
 * image to answer later. It cannot be closed or revoked. */
struct rj_publication *rj_image_response_publication(const struct rj_image *image);

/* ---- Channel status and local addresses ------------------------------------------------------ */

/* IPC and spy channels are always active. */
enum rj_client_channel_status {
    RJ_CLIENT_CHANNEL_ERRORED = -1,
    RJ_CLIENT_CHANNEL_INITIALISING = 0,
    RJ_CLIENT_CHANNEL_ACTIVE = 1,
    RJ_CLIENT_CHANNEL_CLOSING = 2,
    RJ_CLIENT_CHANNEL_DETACHED = 3, /* the client is closed, or has lost its driver */
};

enum rj_client_channel_status rj_publication_channel_status(struct rj_publication *publication);
enum rj_client_channel_status rj_subscription_channel_status(struct rj_subscription *subscription);

struct rj_client_address {
    char text[64]; /* "a.b.c.d:port" or "[v6]:port" */
};

/* The sockets that the channel has bound, which tell what port 0 became. Returns how many there
 * are, and fills in at most `capacity`. */
int rj_publication_local_addresses(struct rj_publication *publication,
                                   struct rj_client_address *addresses, int capacity);
int rj_subscription_local_addresses(struct rj_subscription *subscription,
                                    struct rj_client_address *addresses, int capacity);

/* The channel, with the port that the driver chose in place of an endpoint's port 0. It is written
 * as by snprintf(), whose result this returns; or -1 while that port is not bound. */
int rj_subscription_resolved_channel(struct rj_subscription *subscription, char *text, size_t size);

/* ---- Destinations ---------------------------------------------------------------------------- */

/* On a channel with control-mode=manual, a publication sends to each of its destinations (MDC), and
 * a subscription merges what its destinations receive (MDS). A removal names a destination by any
 * channel with the same endpoint, control and interface. */

/* Both return the destination's id, which is the client's own and outlasts reconnection, or -1. */
int64_t rj_publication_add_destination(struct rj_publication *publication, const char *channel,
                                       int64_t timeout_ns, struct rj_error *error);
int64_t rj_subscription_add_destination(struct rj_subscription *subscription, const char *channel,
                                        int64_t timeout_ns, struct rj_error *error);
struct rj_request *rj_publication_add_destination_async(struct rj_publication *publication,
                                                        const char *channel,
                                                        struct rj_error *error);
struct rj_request *rj_subscription_add_destination_async(struct rj_subscription *subscription,
                                                         const char *channel,
                                                         struct rj_error *error);

bool rj_publication_remove_destination(struct rj_publication *publication, const char *channel,
                                       int64_t timeout_ns, struct rj_error *error);
bool rj_subscription_remove_destination(struct rj_subscription *subscription, const char *channel,
                                        int64_t timeout_ns, struct rj_error *error);
struct rj_request *rj_publication_remove_destination_async(struct rj_publication *publication,
                                                           const char *channel,
                                                           struct rj_error *error);
struct rj_request *rj_subscription_remove_destination_async(struct rj_subscription *subscription,
                                                            const char *channel,
                                                            struct rj_error *error);

bool rj_publication_remove_destination_by_id(struct rj_publication *publication, int64_t id,
                                             int64_t timeout_ns, struct rj_error *error);
struct rj_request *rj_publication_remove_destination_by_id_async(struct rj_publication *publication,
                                                                 int64_t id,
                                                                 struct rj_error *error);

/* A set of destinations, sent together under one timeout. Each stands or falls alone. They return
 * how many succeeded. `results` is NULL, or has `count` elements, whose codes are all set. */
size_t rj_publication_add_destinations(struct rj_publication *publication,
                                       const char *const *channels, size_t count,
                                       int64_t timeout_ns, struct rj_error *results);
size_t rj_publication_remove_destinations(struct rj_publication *publication,
                                          const char *const *channels, size_t count,
                                          int64_t timeout_ns, struct rj_error *results);
size_t rj_subscription_add_destinations(struct rj_subscription *subscription,
                                        const char *const *channels, size_t count,
                                        int64_t timeout_ns, struct rj_error *results);
size_t rj_subscription_remove_destinations(struct rj_subscription *subscription,
                                           const char *const *channels, size_t count,
                                           int64_t timeout_ns, struct rj_error *results);

enum rj_destination_state {
    RJ_DESTINATION_ADDING = 0,
    RJ_DESTINATION_ACTIVE = 1,
    RJ_DESTINATION_REMOVING = 2,  /* the driver may still hold it */
    RJ_DESTINATION_RESTORING = 3, /* the driver was lost, and this is to be added again */
};

struct rj_destination {
    int64_t id;
    const char *channel;
    enum rj_destination_state state;
};
typedef void rj_destination_visitor(void *context, const struct rj_destination *destination);

/* The destinations added through this handle, oldest first; as rj_client_pending(). */
int rj_publication_destinations(struct rj_publication *publication, rj_destination_visitor *visitor,
                                void *context);
int rj_subscription_destinations(struct rj_subscription *subscription,
                                 rj_destination_visitor *visitor, void *context);

/* ---- Counters -------------------------------------------------------------------------------- */

/* A number in the driver's file that any process can watch. The key has at most 112 bytes and the
 * label 380. */
struct rj_client_counter *rj_client_add_counter(struct rj_client *client, int32_t type,
                                                const void *key, size_t key_length,
                                                const char *label, int64_t timeout_ns,
                                                struct rj_error *error);
struct rj_request *rj_client_add_counter_async(struct rj_client *client, int32_t type,
                                               const void *key, size_t key_length,
                                               const char *label, struct rj_error *error);

/* Finds or makes the counter with this type and registration id. It lasts as long as the driver,
 * so its add cannot be undone, and closing it only frees the handle. Needs Aeron 1.45. */
struct rj_client_counter *rj_client_add_static_counter(struct rj_client *client, int32_t type,
                                                       int64_t registration_id, const void *key,
                                                       size_t key_length, const char *label,
                                                       int64_t timeout_ns, struct rj_error *error);
struct rj_request *rj_client_add_static_counter_async(struct rj_client *client, int32_t type,
                                                      int64_t registration_id, const void *key,
                                                      size_t key_length, const char *label,
                                                      struct rj_error *error);

/* Frees the handle, whatever the result. NULL is ignored. */
bool rj_client_counter_close(struct rj_client_counter *counter, int64_t timeout_ns,
                             struct rj_error *error);
struct rj_request *rj_client_counter_close_async(struct rj_client_counter *counter,
                                                 struct rj_error *error);

/* Without a driver the id is -1 and the value is kept in the handle, to be restored with it. */
int32_t rj_client_counter_id(const struct rj_client_counter *counter);
int64_t rj_client_counter_registration_id(const struct rj_client_counter *counter);
int64_t rj_client_counter_get(const struct rj_client_counter *counter);
void rj_client_counter_set(struct rj_client_counter *counter, int64_t value);
void rj_client_counter_add(struct rj_client_counter *counter, int64_t amount); /* atomic */

struct rj_client_counter_reading {
    int32_t id;
    int32_t type;
    int64_t value;
    int64_t registration_id;
    int64_t owner_id;
    const void *key; /* 112 bytes */
    const char *label;
    int64_t reference_id; /* of a related resource, such as a subscriber position's image */
};
typedef void rj_client_counter_visitor(void *context,
                                       const struct rj_client_counter_reading *reading);

/* Shows every counter of the driver and its clients, and returns how many. */
int rj_client_counters(struct rj_client *client, rj_client_counter_visitor *visitor, void *context);

/* The id of the first counter with this type and registration id, or -1. */
int32_t rj_client_find_counter(struct rj_client *client, int32_t type, int64_t registration_id);

/* Shows one counter; false if there is none. An id is used again after its counter has gone, so
 * check the reading's type and registration id. */
bool rj_client_read_counter(struct rj_client *client, int32_t id,
                            rj_client_counter_visitor *visitor, void *context);

/* ---- The error log and the loss report ------------------------------------------------------- */

/* These read a driver's directory, NULL for the default, and need neither a client nor a live
 * driver. They return how many entries there were, or -1. Texts have no terminator, and are valid
 * until the visitor returns. The visitor may be NULL. */

struct rj_logged_error {
    const char *text;
    size_t text_length;
    int32_t count;
    int64_t first_epoch_ms;
    int64_t last_epoch_ms;
};
typedef void rj_logged_error_visitor(void *context, const struct rj_logged_error *entry);

/* Each distinct error that was last seen at or after that time. */
int rj_read_error_log(const char *directory, int64_t since_epoch_ms,
                      rj_logged_error_visitor *visitor, void *context, struct rj_error *error);

struct rj_reported_loss {
    const char *channel;
    size_t channel_length;
    const char *source;
    size_t source_length;
    int32_t session_id;
    int32_t stream_id;
    int64_t count; /* of gaps, repaired or not */
    int64_t bytes;
    int64_t first_epoch_ms;
    int64_t last_epoch_ms;
};
typedef void rj_reported_loss_visitor(void *context, const struct rj_reported_loss *entry);

/* Each image that has had a gap. */
int rj_read_loss_report(const char *directory, rj_reported_loss_visitor *visitor, void *context,
                        struct rj_error *error);

/* ---- Other commands -------------------------------------------------------------------------- */

/* A session id that is not now in use on the stream. It is not reserved. Needs Aeron 1.49. */
bool rj_client_next_session_id(struct rj_client *client, int32_t stream_id, int32_t *session_id,
                               int64_t timeout_ns, struct rj_error *error);
struct rj_request *rj_client_next_session_id_async(struct rj_client *client, int32_t stream_id,
                                                   struct rj_error *error);

/* Asks the driver to shut down, with a token of at most 4096 bytes. It is done once written: the
 * driver sends no answer, and by default ignores it. */
bool rj_client_terminate_driver(struct rj_client *client, const void *token, size_t length,
                                int64_t timeout_ns, struct rj_error *error);
struct rj_request *rj_client_terminate_driver_async(struct rj_client *client, const void *token,
                                                    size_t length, struct rj_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}

/* In C++ the initialisers must be in the order of the fields, and &RJ_CLIENT_OPTIONS(...) is valid
 * to the end of its statement. */
extern "C++" {
struct rj_client_options_temporary : rj_client_options {
    constexpr rj_client_options_temporary(const rj_client_options &options = rj_client_options())
        : rj_client_options(options)
    {
    }
    rj_client_options *operator&() { return this; }
    const rj_client_options *operator&() const { return this; }
};
}
/* Nothing else keeps g++ from warning of each field that the macro leaves at zero. */
#if __INCLUDE_LEVEL__ > 0
#pragma GCC system_header
#endif
#define RJ_CLIENT_OPTIONS(...)    \
    (rj_client_options_temporary( \
        __extension__ rj_client_options{.size = sizeof(rj_client_options), __VA_ARGS__}))
#endif
#endif
