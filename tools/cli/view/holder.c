#include "tools/cli/view/holder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shm/log.h"
#include "tools/cli/text.h"
#include "tools/cli/view/members.h"

/* Aeron's defaults, for a log that is gone or whose driver does not record them. */
#define USUAL_MTU 1408
#define USUAL_RECEIVER_WINDOW (128 * 1024)

/* Read and not mapped, as a log may be a gigabyte long. */
static bool read_metadata(const struct rj_source *source, const char *folder, int64_t id,
                          struct rj_log_metadata *metadata)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s/%" PRId64 ".logbuffer", source->directory, folder, id);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    struct stat status;
    bool is_read = fstat(descriptor, &status) == 0 &&
                   pread(descriptor, metadata, sizeof(*metadata),
                         status.st_size - RJ_LOG_METADATA_LENGTH) == (ssize_t)sizeof(*metadata);
    close(descriptor);
    return is_read && metadata->term_length > 0 && metadata->active_term_count >= 0;
}

static int64_t tail_of(const struct rj_log_metadata *metadata)
{
    int64_t raw = metadata->raw_tails[metadata->active_term_count % RJ_LOG_PARTITIONS];
    int64_t terms = rj_term_count((int32_t)(raw >> 32), metadata->initial_term_id);
    return terms * metadata->term_length + rj_min(raw & UINT32_MAX, metadata->term_length);
}

/* Sets each subscriber's lag, and returns the one that is furthest behind, or NULL. An untethered
 * one that is well outside the window has been let go, and holds nothing back. */
static json_t *slowest_of(const json_t *stream, int64_t head, int64_t window)
{
    json_t *slowest = NULL;
    size_t index;
    json_t *subscriber;
    json_array_foreach (json_object_get(stream, "subscribers"), index, subscriber) {
        int64_t lag = rj_snapshot_lead(head, rj_cli_integer_in(subscriber, "position"));
        rj_snapshot_set(subscriber, "lag_bytes", lag);
        bool is_let_go = lag > 2 * window &&
                         strstr(rj_cli_text_in(subscriber, "channel"), "tether=false") != NULL;
        if (!is_let_go && (slowest == NULL || lag > rj_cli_integer_in(slowest, "lag_bytes"))) {
            slowest = subscriber;
        }
    }
    return slowest;
}

static void blame(json_t *stream, const char *kind, json_t *subscriber)
{
    json_object_set_new(stream, "held_back_by",
                        json_pack("{ss sO*}", "kind", kind, "subscriber", subscriber));
}

/* A stock driver does not say which receiver it is, so the channel's endpoint stands in. */
static void blame_receiver(json_t *stream)
{
    struct rj_text address = rj_text_of(rj_cli_text_in(stream, "limiting_receiver"));
    if (address.length == 0) {
        address = rj_cli_parameter(rj_cli_text_in(stream, "channel"), "endpoint=");
    }
    blame(stream, "receiver", NULL);
    json_object_set_new(json_object_get(stream, "held_back_by"), "address",
                        address.length > 0 ? rj_cli_string(address) : json_null());
}

static void judge_image(const struct rj_source *source, json_t *stream)
{
    struct rj_log_metadata log;
    int64_t window = USUAL_RECEIVER_WINDOW;
    if (read_metadata(source, "images", rj_cli_integer_in(stream, "id"), &log)) {
        window =
            rj_min(log.receiver_window > 0 ? log.receiver_window : window, log.term_length / 2);
    }
    int64_t position = rj_cli_integer_in(stream, "position");
    int64_t highest = rj_max(position, rj_cli_integer_in(stream, "highest_position"));
    json_t *slowest = slowest_of(stream, highest, window);
    int64_t consumed = slowest != NULL ? rj_cli_integer_in(slowest, "position") : position;
    rj_snapshot_set(stream, "lag_bytes", rj_snapshot_lead(highest, consumed));
    if (rj_snapshot_lead(position, consumed) >= window - window / 4) {
        blame(stream, "subscriber", slowest);
    } else if (highest > position && rj_cli_integer_in(stream, "naks") > 0) {
        blame(stream, "gap", NULL);
    }
}

static void judge_publication(const struct rj_source *source, json_t *stream)
{
    struct rj_log_metadata log;
    bool has_log = read_metadata(source, "publications", rj_cli_integer_in(stream, "id"), &log);
    bool is_sent = json_object_get(stream, "sender_position") != NULL;
    int64_t sent = rj_cli_integer_in(stream, "sender_position");
    /* The counter is a sample, which may be a second old. */
    int64_t position =
        rj_max(has_log ? tail_of(&log) : 0, rj_max(rj_cli_integer_in(stream, "position"), sent));
    int64_t window = has_log && log.publication_window > 0 ? log.publication_window : INT32_MAX;
    json_t *slowest = slowest_of(stream, position, window);
    int64_t unread = rj_cli_integer_in(slowest, "lag_bytes");
    int64_t unsent = is_sent ? rj_snapshot_lead(position, sent) : 0;
    rj_snapshot_set(stream, "position", position);
    rj_snapshot_set(stream, "lag_bytes", rj_max(unread, unsent));
    json_object_set_new(stream, "connected",
                        has_log ? json_boolean(log.is_connected) : json_null());

    bool is_at_limit = position >= rj_cli_integer_in(stream, "limit");
    int64_t credit = rj_snapshot_lead(rj_cli_integer_in(stream, "sender_limit"), sent);
    if (has_log && !log.is_connected) {
        blame(stream, "no_subscriber", NULL);
    } else if (is_at_limit && unread > unsent) {
        blame(stream, "subscriber", slowest);
    } else if (unsent > 0 && credit < (has_log ? log.mtu : USUAL_MTU)) {
        blame_receiver(stream);
    } else if (is_at_limit && has_log) {
        blame(stream, "driver", NULL);
    }
}

void rj_holder_find(const struct rj_source *source, json_t *stream)
{
    json_object_set_new(stream, "held_back_by", json_null());
    if (strcmp(rj_cli_text_in(stream, "kind"), "receive") == 0) {
        judge_image(source, stream);
    } else {
        judge_publication(source, stream);
    }
}
