#include "client/work.h"

#include "client/link/error.h"
#include "client/reconnect.h"
#include "client/requests/outcome.h"
#include "client/requests/queue.h"
#include "client/resources/publication.h"
#include "client/responders.h"

#define TICK_NS (10 * RJ_MILLISECOND)
#define NOTICE_BATCH 64

/* A waiting call spins for some tens of microseconds, which covers most answers. */
#define SPINS 1000
#define YIELDS 20
#define FIRST_SLEEP_NS (20 * RJ_MICROSECOND)
#define LAST_SLEEP_NS RJ_MILLISECOND

/* Old drivers name a failed channel by its status counter, where others put a correlation id. */
static void report_channel_error(struct rj_client *client, const struct rj_event *event)
{
    RJ_LIST_EACH (resource, &client->resources.list, struct rj_resource, node) {
        if (resource->presence == RJ_RESOURCE_HELD && resource->status_counter_id == event->id) {
            struct rj_error error;
            rj_error_set(&error, RJ_ERROR_REFUSED, "the channel %.200s has failed: %.*s",
                         resource->text, RJ_TEXT_ARGUMENTS(event->text));
            error.driver_code = event->code;
            rj_notices_add(&client->notices, resource, RJ_NOTICE(RJ_NOTICE_ERROR, .error = &error));
        }
    }
}

static void announce_counter(struct rj_client *client, enum rj_client_notice_kind kind,
                             const struct rj_event *event)
{
    struct rj_client_notice notice = RJ_NOTICE(kind);
    notice.counter_id = event->counter_id;
    notice.registration_id = event->id;
    rj_notices_add(&client->notices, NULL, notice);
}

/* Every client sees every event. */
static void dispatch(struct rj_client *client, const struct rj_event *event)
{
    struct rj_connection *connection = client->link.connection;
    struct rj_error error;
    switch (event->type) {
    case RJ_EVENT_AVAILABLE_IMAGE:
    case RJ_EVENT_UNAVAILABLE_IMAGE:
        rj_responders_on_image(client, event);
        break;
    case RJ_EVENT_PUBLICATION_ERROR:
        rj_publications_on_error(&client->resources, &client->notices, event);
        break;
    case RJ_EVENT_CLIENT_TIMEOUT:
        if (event->id == connection->client_id) {
            rj_connection_timed_out(connection, &error);
            rj_link_give_up(&client->link, &error);
        }
        break;
    case RJ_EVENT_COUNTER_READY:
        if (event->id == connection->client_id) {
            rj_connection_adopt_heartbeat(connection, event->counter_id);
        }
        rj_requests_answer(&client->requests, event);
        announce_counter(client, RJ_NOTICE_COUNTER_AVAILABLE, event);
        break;
    case RJ_EVENT_UNAVAILABLE_COUNTER:
        announce_counter(client, RJ_NOTICE_COUNTER_UNAVAILABLE, event);
        break;
    default:
        if (event->type == RJ_EVENT_ERROR && event->code == RJ_FAULT_CHANNEL_ENDPOINT) {
            report_channel_error(client, event);
        } else {
            rj_requests_answer(&client->requests, event);
        }
    }
}

/* Faulting in a large log is slow, and a run of them must not hold up the heartbeat. */
static bool maps_log(int32_t type)
{
    return type == RJ_EVENT_AVAILABLE_IMAGE || type == RJ_EVENT_PUBLICATION_READY ||
           type == RJ_EVENT_EXCLUSIVE_PUBLICATION_READY;
}

static int read_events(struct rj_client *client)
{
    struct rj_link *link = &client->link;
    struct rj_event event;
    int count = 0;
    bool is_tick_due = false;
    client->is_reading = true;
    for (; count < RJ_CLIENT_EVENT_BATCH && !is_tick_due && rj_link_read(link, &event); count++) {
        dispatch(client, &event);
        is_tick_due = maps_log(event.type) && rj_link_coarse_now(link) >= link->tick_ns;
    }
    if (count > 0) {
        rj_link_acknowledge(link);
    }
    rj_subscriptions_reopen(&client->subscriptions);
    rj_responders_tend(client);
    client->is_reading = false;
    return count;
}

int rj_client_take_turn(struct rj_client *client, bool is_thorough)
{
    struct rj_link *link = &client->link;
    int work = client->is_reading ? 0 : read_events(client);
    if (rj_link_is_closed(link)) {
        return work;
    }
    int64_t now_ns = rj_link_coarse_now(link);
    if (rj_unlikely(is_thorough || now_ns >= link->tick_ns)) {
        rj_store_relaxed(&link->tick_ns, now_ns + TICK_NS);
        rj_client_tend_link(client, now_ns);
        rj_subscriptions_tend(&client->subscriptions, now_ns);
        rj_link_sweep(link, now_ns);
    }
    if (rj_unlikely(link->state == RJ_LINK_ATTACHED && link->cause.code != RJ_ERROR_NONE)) {
        rj_client_detach(client);
        return work + 1;
    }
    work += rj_requests_flush(&client->requests);
    if (rj_unlikely(client->is_reconnecting && client->requests.restore_count == 0)) {
        client->is_reconnecting = false;
        rj_notices_add(&client->notices, NULL, RJ_NOTICE(RJ_NOTICE_RECONNECTED));
    }
    return work;
}

/* A stale reading costs a needless turn, or puts one off until the next look. */
static bool has_work(const struct rj_client *client)
{
    const struct rj_link *link = &client->link;
    if (rj_load_relaxed(rj_load_acquire(&link->event_tail)) >
        rj_load_relaxed(&link->event_cursor)) {
        return true;
    }
    int64_t retry_ns = rj_load_relaxed(&client->requests.retry_ns);
    return rj_link_coarse_now(link) >= rj_load_relaxed(&link->tick_ns) ||
           (retry_ns != 0 && rj_link_now(&client->link) >= retry_ns);
}

int rj_client_work(struct rj_client *client)
{
    if (!has_work(client)) {
        return 0;
    }
    rj_link_lock(&client->link);
    int work = rj_client_take_turn(client, false);
    rj_link_unlock(&client->link);
    return work;
}

int rj_client_do_work(struct rj_client *client)
{
    int work = rj_client_work(client);
    if (rj_unlikely(rj_load_relaxed(&client->notices.count) > 0) &&
        client->link.options.is_application_driven) {
        rj_link_lock(&client->link);
        /* A turn after each keeps the client alive through a run of slow handlers. */
        for (int count = 0; count < NOTICE_BATCH && rj_notices_deliver(&client->notices); count++) {
            work += 1 + rj_client_take_turn(client, false);
        }
        rj_link_unlock(&client->link);
    }
    return work;
}

static void relax_processor(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

bool rj_client_keep_waiting(struct rj_link *link, struct rj_client_wait *wait, int work_done)
{
    if (link->options.idle != NULL && link->options.idle(link->options.idle_context) > 0) {
        work_done++;
    }
    int64_t now_ns = rj_link_now(link);
    if (wait->rounds++ == 0) {
        wait->deadline_ns = rj_after(now_ns, wait->timeout_ns);
    }
    if (now_ns >= wait->deadline_ns) {
        return false;
    }
    int64_t idle_rounds = wait->idle_rounds = work_done > 0 ? 0 : wait->idle_rounds + 1;
    if (idle_rounds > SPINS + YIELDS) {
        int64_t sleep_ns = rj_min((idle_rounds - SPINS - YIELDS) * FIRST_SLEEP_NS, LAST_SLEEP_NS);
        RJ_PLATFORM(&link->platform, pause, rj_min(sleep_ns, wait->deadline_ns - now_ns));
    } else if (idle_rounds > SPINS) {
        RJ_PLATFORM(&link->platform, pause, 0);
    } else if (idle_rounds > 0) {
        relax_processor();
    }
    return true;
}
