/* Flushing a publication: following the driver's counters until they have passed its position. */
#include <inttypes.h>

#include "client/data_path/stream.h"
#include "client/link/error.h"
#include "client/resources/publication.h"
#include "client/resources/uri.h"
#include "client/work.h"

/* A stock receiver reports a position only once it is this share of its window past the last. */
#define REPORTS_PER_WINDOW 4

struct flush {
    struct rj_publication *publication;
    const struct rj_resource *resource;
    enum rj_flush_level level;
    int32_t generation;
    int64_t position; /* that everybody must reach */
    int64_t reached;  /* by whoever holds it up, or -1 */
    const char *laggard;
    const struct rj_counter *sent;  /* UDP: the sender's position, */
    const struct rj_counter *limit; /* and its limit */
    int32_t passed_id;              /* IPC: no subscriber up to this counter is behind */
    bool is_witnessed;              /* and one of those has read it all */
};

static bool has_reached(struct flush *flush, const char *who, int64_t position)
{
    flush->laggard = who;
    flush->reached = position;
    return position >= flush->position;
}

static bool is_read_locally(struct flush *flush, const struct rj_offer_stream *stream)
{
    const struct rj_cnc *cnc = &flush->resource->all->link->connection->cnc;
    bool is_connected = rj_publication_is_connected(flush->publication);
    /* With no subscriber left, Ramjet's limit is how far they had read, until the stream ends. */
    bool was_read = !is_connected && cnc->client_table != NULL &&
                    rj_publication_limit(flush->publication) >= flush->position &&
                    rj_load_acquire(&stream->log.metadata->end_position) == INT64_MAX;
    const struct rj_counters *counters = &cnc->counters;
    flush->reached = -1;
    if (!is_connected && !was_read) {
        return flush->is_witnessed;
    }
    for (int32_t id; (id = rj_counters_next(counters, flush->passed_id)) != RJ_NO_COUNTER;
         flush->passed_id = id) {
        if (rj_load_relaxed(&counters->metadata[id].type) == RJ_COUNTER_TYPE_SUBSCRIBER_POSITION &&
            rj_load_relaxed(&counters->values[id].reference_id) == flush->resource->target_id) {
            if (!has_reached(flush, "a subscriber", rj_counter_get(&counters->values[id]))) {
                return false;
            }
            flush->is_witnessed = true;
        }
    }
    flush->passed_id = RJ_NO_COUNTER;
    return flush->is_witnessed || was_read;
}

/* Moves the receivers on far enough to make them report. */
static void pad(const struct flush *flush, struct rj_offer_stream *stream)
{
    int32_t window = rj_load_relaxed(&flush->limit->widest_window);
    if (stream->flush_end > flush->position || window <= 0) {
        return;
    }
    int64_t length = rj_min(rj_align(window / REPORTS_PER_WINDOW, RJ_FRAME_ALIGNMENT),
                            (int64_t)stream->max_message);
    int64_t start = rj_log_publisher_position(&stream->log);
    int64_t end = rj_publication_append_padding(flush->publication, (size_t)length);
    if (end > 0) {
        /* Another thread's message may have come in between. */
        bool is_alone = stream->is_exclusive || end - start == length + RJ_FRAME_HEADER;
        stream->flush_start = is_alone ? start : end - length - RJ_FRAME_HEADER;
        stream->flush_end = end;
    }
}

/* The stream that is being flushed, or NULL with the reason. */
static struct rj_offer_stream *stream_of(const struct flush *flush, struct rj_error *error)
{
    if (!rj_link_is_attached(flush->resource->all->link, error)) {
        return NULL;
    }
    if (flush->publication->live == NULL ||
        rj_publication_generation(flush->publication) != flush->generation) {
        rj_error_set(error, RJ_ERROR_NOT_RESTORED,
                     "the stream has ended, and what was offered may never have been sent");
        return NULL;
    }
    return flush->publication->live;
}

static const struct rj_counter *counter_of(const struct flush *flush, int32_t type)
{
    const struct rj_connection *connection = flush->resource->all->link->connection;
    return rj_connection_counter(
        connection, rj_counters_find(&connection->cnc.counters, type, flush->resource->target_id));
}

static bool begin(struct flush *flush, struct rj_error *error)
{
    const struct rj_offer_stream *stream = stream_of(flush, error);
    if (stream == NULL) {
        return false;
    }
    /* An earlier flush's padding needs no flush itself. */
    int64_t position = rj_log_publisher_position(&stream->log);
    flush->position = position == stream->flush_end ? stream->flush_start : position;
    if (rj_uri_is(flush->resource->text, RJ_URI_IPC)) {
        return true;
    }
    const struct rj_client_table *table = flush->resource->all->link->connection->cnc.client_table;
    if (flush->level == RJ_FLUSH_RECEIVED &&
        (table == NULL || (table->features & RJ_FEATURE_RECEIVED_POSITION) == 0)) {
        return rj_error_fail(error, RJ_ERROR_INCOMPATIBLE,
                             "this driver does not show its receivers' positions. Use ramjetd "
                             "0.2.0 or later, or RJ_FLUSH_SENT");
    }
    flush->sent = counter_of(flush, RJ_COUNTER_TYPE_SENDER_POSITION);
    flush->limit = counter_of(flush, RJ_COUNTER_TYPE_SENDER_LIMIT);
    return (flush->sent != NULL && flush->limit != NULL) ||
           rj_error_fail(error, RJ_ERROR_DAMAGED, "the driver has no counters for its sender");
}

static enum rj_request_state check(struct flush *flush, struct rj_error *error)
{
    struct rj_offer_stream *stream = stream_of(flush, error);
    if (stream == NULL) {
        return RJ_REQUEST_FAILED;
    }
    bool is_done = flush->level == RJ_FLUSH_SENT || flush->position <= stream->flush_received;
    if (flush->sent == NULL) {
        is_done = is_done || is_read_locally(flush, stream);
    } else if (!has_reached(flush, "the sender", rj_counter_get(flush->sent))) {
        is_done = false;
    } else if (!is_done) {
        /* Pairs with the sender's release, which follows its store of the missed position. */
        is_done =
            has_reached(flush, "a receiver", rj_load_acquire(&flush->limit->received_position));
        int64_t missed = rj_load_relaxed(&flush->limit->missed_position);
        if (is_done && missed >= flush->position) {
            rj_error_set(error, RJ_ERROR_TIMED_OUT,
                         "its receivers left before they had reported position %" PRId64 ", and "
                         "the next joined at position %" PRId64 ". Offer again what it needs",
                         flush->position, missed);
            return RJ_REQUEST_FAILED;
        }
        if (is_done) {
            stream->flush_received = flush->position;
        } else {
            pad(flush, stream);
        }
    }
    return is_done ? RJ_REQUEST_DONE : RJ_REQUEST_PENDING;
}

static void explain(const struct flush *flush, struct rj_error *error)
{
    const struct rj_connection *connection = flush->resource->all->link->connection;
    if (!rj_connection_driver_runs(connection, error)) {
        return;
    }
    if (flush->reached < 0 || !rj_publication_is_connected(flush->publication)) {
        rj_error_set(error, RJ_ERROR_TIMED_OUT,
                     "it is not connected, and is not known to have reached position %" PRId64
                     ". Keep subscribers open until the flush has ended",
                     flush->position);
    } else {
        rj_error_set(error, RJ_ERROR_TIMED_OUT,
                     "%s is at position %" PRId64 " of %" PRId64 ". Allow more time, and see "
                     "whether every subscriber polls and every claim is committed",
                     flush->laggard, flush->reached, flush->position);
    }
    rj_connection_describe(connection, error);
}

bool rj_publication_flush(struct rj_publication *publication, enum rj_flush_level level,
                          int64_t timeout_ns, struct rj_error *error)
{
    if (level != RJ_FLUSH_SENT && level != RJ_FLUSH_RECEIVED) {
        return rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                             "the level of a flush is RJ_FLUSH_SENT or RJ_FLUSH_RECEIVED");
    }
    struct flush flush = {publication, rj_publication_resource(publication), level,
                          rj_publication_generation(publication), .passed_id = RJ_NO_COUNTER};
    struct rj_link *link = flush.resource->all->link;
    struct rj_client_wait wait = {.timeout_ns = timeout_ns};
    rj_link_lock(link);
    enum rj_request_state state = begin(&flush, error) ? check(&flush, error) : RJ_REQUEST_FAILED;
    for (bool has_time = true; state == RJ_REQUEST_PENDING && has_time;) {
        rj_link_unlock(link);
        has_time = rj_client_keep_waiting(link, &wait, rj_client_work(link->client));
        rj_link_lock(link);
        state = check(&flush, error);
    }
    if (state == RJ_REQUEST_PENDING) {
        explain(&flush, error);
    }
    rj_link_unlock(link);
    if (state != RJ_REQUEST_DONE) {
        rj_error_prefix(error, "cannot flush %.200s, stream %d", flush.resource->text,
                        flush.resource->stream_id);
    }
    return state == RJ_REQUEST_DONE;
}
