#include "dpdk_driver/conductor/stop.h"

#include "dpdk_driver/protocol/wire.h"

/* An application that has stopped reading does not hold the driver up for longer. */
#define LOCAL_PATIENCE_NS (100 * RJ_MILLISECOND)

static bool is_delivered(const struct rj_driver_publication *publication, int64_t elapsed_ns)
{
    bool is_read = elapsed_ns >= LOCAL_PATIENCE_NS || publication->is_revoked ||
                   rj_subscribers_span(&publication->stream).slowest >= publication->end_position;
    /* Receivers leave once they have all of a stream that shows its end. */
    bool is_sent = !rj_load_acquire(&publication->link.has_receivers) ||
                   (!publication->facts.signals_end && elapsed_ns >= RJ_HEARTBEAT_INTERVAL_NS &&
                    publication->furthest >= publication->end_position);
    return is_read && is_sent;
}

static bool stop_all(struct rj_services *services, const struct rj_list *entries,
                     int64_t elapsed_ns)
{
    bool are_delivered = true;
    RJ_LIST_EACH (stream, entries, struct rj_stream, entry.link) {
        struct rj_driver_publication *publication = rj_as_publication(stream);
        if (publication != NULL) {
            rj_publication_drain(services, publication);
            are_delivered &= is_delivered(publication, elapsed_ns);
        }
    }
    return are_delivered;
}

bool rj_stop_publications(struct rj_resources *resources, int64_t elapsed_ns)
{
    struct rj_streams *streams = &resources->streams;
    bool are_delivered = stop_all(streams->services, &streams->poll_set.hot, elapsed_ns);
    return stop_all(streams->services, &streams->poll_set.cold, elapsed_ns) && are_delivered;
}
