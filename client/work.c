#include "client/work.h"

#include "client/image.h"
#include "client/logs.h"
#include "client/notice.h"
#include "client/request.h"
#include "client/subscription.h"

#define NOTICE_BATCH 64

/* A waiting call spins for some tens of microseconds, which covers most answers. */
#define SPINS 1000
#define YIELDS 20
#define FIRST_SLEEP_NS (20 * RJ_MICROSECOND)
#define LAST_SLEEP_NS RJ_MILLISECOND

static void tick(struct rj_client *client, int64_t now_ns)
{
    rj_store_relaxed(&client->watch.tick_ns, now_ns + RJ_CLIENT_TICK_NS);
    rj_client_tend_connection(client, now_ns);
    rj_subscriptions_tidy(client, now_ns);
    rj_subscriptions_reopen(client, now_ns);
    rj_client_logs_retire(client, now_ns);
    if (rj_load_relaxed(&client->watch.has_damage)) {
        rj_images_report_damage(client);
    }
}

int rj_client_take_turn(struct rj_client *client)
{
    if (rj_client_is_closed(client)) {
        return 0;
    }
    int work = client->attachment != NULL ? rj_client_read_events(client) : 0;
    int64_t now_ns = rj_client_coarse_now(client);
    if (rj_unlikely(now_ns >= client->watch.tick_ns)) {
        tick(client, now_ns);
    }
    if (rj_unlikely(client->state == RJ_CLIENT_ATTACHED && client->cause.code != RJ_ERROR_NONE)) {
        rj_client_detach(client);
        return work + 1;
    }
    work += rj_request_flush(client);
    if (rj_unlikely(client->is_reconnecting && client->commands.restore_count == 0)) {
        client->is_reconnecting = false;
        rj_client_post(client, NULL, rj_client_notice_of(RJ_NOTICE_RECONNECTED, NULL));
    }
    return work;
}

/* A stale reading costs a needless turn, or puts one off until the next look. */
static bool has_work(const struct rj_client *client)
{
    const struct rj_client_watch *watch = &client->watch;
    if (rj_load_relaxed(rj_load_acquire(&watch->event_tail)) >
        rj_load_relaxed(&watch->event_cursor)) {
        return true;
    }
    int64_t retry_ns = rj_load_relaxed(&watch->retry_ns);
    return rj_client_coarse_now(client) >= rj_load_relaxed(&watch->tick_ns) ||
           (retry_ns != 0 && rj_client_now(client) >= retry_ns);
}

int rj_client_work(struct rj_client *client)
{
    if (!has_work(client)) {
        return 0;
    }
    rj_client_lock(client);
    int work = rj_client_take_turn(client);
    rj_client_unlock(client);
    return work;
}

int rj_client_do_work(struct rj_client *client)
{
    int work = rj_client_work(client);
    if (rj_unlikely(rj_load_relaxed(&client->watch.has_notices)) &&
        client->options.is_application_driven) {
        rj_client_lock(client);
        /* A turn after each keeps the client alive through a run of slow handlers. */
        for (int count = 0; count < NOTICE_BATCH && rj_client_deliver_notice(client); count++) {
            work += 1 + rj_client_take_turn(client);
        }
        rj_client_unlock(client);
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

bool rj_client_keep_waiting(struct rj_client *client, struct rj_client_wait *wait, int work_done)
{
    if (client->options.idle != NULL && client->options.idle(client->options.idle_context) > 0) {
        work_done++;
    }
    int64_t now_ns = rj_client_now(client);
    if (wait->rounds++ == 0) {
        wait->deadline_ns = rj_after(now_ns, wait->timeout_ns);
    }
    if (now_ns >= wait->deadline_ns) {
        return false;
    }
    int64_t idle_rounds = wait->idle_rounds = work_done > 0 ? 0 : wait->idle_rounds + 1;
    if (idle_rounds > SPINS + YIELDS) {
        int64_t sleep_ns = rj_min((idle_rounds - SPINS - YIELDS) * FIRST_SLEEP_NS, LAST_SLEEP_NS);
        client->platform.pause(client->platform.context,
                               rj_min(sleep_ns, wait->deadline_ns - now_ns));
    } else if (idle_rounds > SPINS) {
        client->platform.pause(client->platform.context, 0);
    } else if (idle_rounds > 0) {
        relax_processor();
    }
    return true;
}
