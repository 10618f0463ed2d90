#include "client/waiter.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/link/error.h"
#include "client/thread.h"
#include "client/work.h"

#define FIRST_SLEEP_NS (16 * RJ_MICROSECOND)
#define DEFAULT_INTERVAL_NS RJ_MILLISECOND
#define LONGEST_INTERVAL_NS \
    (100 * RJ_MILLISECOND) /* its looks may be what keeps the client alive */

struct member {
    struct rj_list node;
    struct rj_resource *subscription; /* a reference */
};

/* The client's lock guards it. */
struct rj_waiter {
    struct rj_list node;
    struct rj_client *client;
    struct rj_list members; /* the longest unreported first */
    int64_t interval_ns;
    bool is_interrupted; /* set with no lock */

    int descriptor; /* -1 until it is asked for; then the watcher runs */
    bool is_readable;
    bool is_closing;
    pthread_t watcher;
    pthread_cond_t has_changed;
};

struct rj_waiter *rj_client_add_waiter(struct rj_client *client, int64_t interval_ns,
                                       struct rj_error *error)
{
    if (interval_ns < 0 || interval_ns > LONGEST_INTERVAL_NS) {
        rj_error_set(error, RJ_ERROR_INVALID_ARGUMENT,
                     "a waiter's interval is at most 100 ms, in nanoseconds. 0 gives the default");
        return NULL;
    }
    struct rj_waiter *waiter = malloc(sizeof(*waiter));
    if (waiter == NULL) {
        rj_error_no_memory(error);
        return NULL;
    }
    *waiter = (struct rj_waiter){.client = client,
                                 .interval_ns = interval_ns > 0 ? interval_ns : DEFAULT_INTERVAL_NS,
                                 .descriptor = -1};
    rj_list_init(&waiter->members);
    pthread_cond_init(&waiter->has_changed, NULL);
    rj_link_lock(&client->link);
    rj_list_append(&client->waiters, &waiter->node);
    rj_link_unlock(&client->link);
    return waiter;
}

static void drop(struct member *member)
{
    rj_list_remove(&member->node);
    rj_resource_release(member->subscription);
    free(member);
}

static struct member *find(const struct rj_waiter *waiter, const struct rj_resource *subscription)
{
    RJ_LIST_EACH (member, &waiter->members, struct member, node) {
        if (member->subscription == subscription) {
            return member;
        }
    }
    return NULL;
}

bool rj_waiter_add(struct rj_waiter *waiter, struct rj_subscription *subscription,
                   struct rj_error *error)
{
    struct rj_link *link = &waiter->client->link;
    struct rj_resource *resource = rj_subscription_resource(subscription);
    if (resource == NULL || resource->all->link != link) {
        return rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                             "a waiter takes only subscriptions of its own client");
    }
    rj_link_lock(link);
    struct member *member = find(waiter, resource);
    if (member == NULL && (member = malloc(sizeof(*member))) != NULL) {
        member->subscription = rj_resource_retain(resource);
        rj_list_append(&waiter->members, &member->node);
    }
    rj_link_unlock(link);
    return member != NULL || rj_error_no_memory(error);
}

void rj_waiter_remove(struct rj_waiter *waiter, struct rj_subscription *subscription)
{
    rj_link_lock(&waiter->client->link);
    struct member *member = find(waiter, rj_subscription_resource(subscription));
    if (member != NULL) {
        drop(member);
    }
    rj_link_unlock(&waiter->client->link);
}

/* Returns how many have messages, up to `capacity`. Those put in `ready` go to the back. */
static int look(struct rj_waiter *waiter, struct rj_subscription **ready, int capacity)
{
    struct rj_list reported;
    rj_list_init(&reported);
    int count = 0;
    RJ_LIST_EACH (member, &waiter->members, struct member, node) {
        if (member->subscription->is_closed) {
            drop(member);
        } else if (count < capacity && rj_subscription_has_frames(member->subscription)) {
            if (ready != NULL) {
                ready[count] = rj_resource_handle(member->subscription);
                rj_list_move_to_end(&reported, &member->node);
            }
            count++;
        }
    }
    RJ_LIST_EACH (member, &reported, struct member, node) {
        rj_list_move_to_end(&waiter->members, &member->node);
    }
    return count;
}

/* False if no message can come any more. */
static bool may_go_on(const struct rj_link *link, struct rj_error *error)
{
    return (link->options.reconnect && !rj_link_is_closed(link)) ||
           rj_link_is_attached(link, error);
}

static bool has_notices(const struct rj_client *client)
{
    return client->link.options.is_application_driven && client->notices.count > 0 &&
           !client->notices.is_delivering;
}

static int64_t next_sleep(const struct rj_waiter *waiter, int64_t last_ns)
{
    return rj_min(rj_max(2 * last_ns, FIRST_SLEEP_NS), waiter->interval_ns);
}

static void make_unreadable(struct rj_waiter *waiter)
{
    if (waiter->is_readable) {
        eventfd_read(waiter->descriptor, &(eventfd_t){0});
        waiter->is_readable = false;
        pthread_cond_signal(&waiter->has_changed);
    }
}

int rj_waiter_wait(struct rj_waiter *waiter, struct rj_subscription **ready, int capacity,
                   int64_t timeout_ns, struct rj_error *error)
{
    if (ready != NULL && capacity <= 0) {
        rj_error_set(error, RJ_ERROR_INVALID_ARGUMENT,
                     "there is no room for a ready subscription. Give a capacity, or no array");
        return -1;
    }
    struct rj_client *client = waiter->client;
    struct rj_link *link = &client->link;
    int64_t deadline_ns = rj_after(rj_link_now(link), timeout_ns);
    for (int64_t sleep_ns = 0;;) {
        bool is_busy =
            link->options.idle != NULL && link->options.idle(link->options.idle_context) > 0;
        is_busy |= rj_client_work(client) > 0;
        rj_link_lock(link);
        int count = may_go_on(link, error) ? look(waiter, ready, ready != NULL ? capacity : 1) : -1;
        bool is_over = count != 0 || has_notices(client);
        if (!is_over) {
            is_over = __atomic_exchange_n(&waiter->is_interrupted, false, __ATOMIC_ACQUIRE);
        }
        /* After any 0 the caller may go back to epoll, and need a new edge. */
        if (count == 0) {
            make_unreadable(waiter);
        }
        rj_link_unlock(link);
        int64_t now_ns = rj_link_now(link);
        if (is_over || now_ns >= deadline_ns) {
            return count;
        }
        sleep_ns = is_busy ? 0 : next_sleep(waiter, sleep_ns);
        if (!is_busy) {
            RJ_PLATFORM(&link->platform, pause, rj_min(sleep_ns, deadline_ns - now_ns));
        }
    }
}

void rj_waiter_interrupt(struct rj_waiter *waiter)
{
    rj_store_release(&waiter->is_interrupted, true);
}

static void *run_watcher(void *argument)
{
    struct rj_waiter *waiter = argument;
    struct rj_client *client = waiter->client;
    struct rj_link *link = &client->link;
    int64_t sleep_ns = 0;
    rj_link_lock(link);
    while (!waiter->is_closing) {
        bool has_news = !waiter->is_readable &&
                        (!may_go_on(link, NULL) || has_notices(client) ||
                         rj_load_relaxed(&waiter->is_interrupted) || look(waiter, NULL, 1) > 0);
        if (has_news) {
            waiter->is_readable = eventfd_write(waiter->descriptor, 1) == 0;
        }
        sleep_ns = waiter->is_readable ? 0 : next_sleep(waiter, sleep_ns);
        rj_client_rest(link, &waiter->has_changed,
                       waiter->is_readable ? LONGEST_INTERVAL_NS : sleep_ns);
        rj_link_unlock(link);
        rj_client_work(client);
        rj_link_lock(link);
    }
    rj_link_unlock(link);
    return NULL;
}

int rj_waiter_descriptor(struct rj_waiter *waiter, struct rj_error *error)
{
    rj_link_lock(&waiter->client->link);
    if (waiter->descriptor < 0) {
        waiter->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (waiter->descriptor < 0) {
            struct rj_fault fault;
            rj_fault_set(&fault, RJ_FAULT_GENERIC, errno, "cannot make the waiter's descriptor");
            rj_error_from_fault(error, &fault);
        } else if (!rj_client_start_thread(&waiter->watcher, run_watcher, waiter, "ramjet-waiter",
                                           error)) {
            close(waiter->descriptor);
            waiter->descriptor = -1;
        }
    }
    int descriptor = waiter->descriptor;
    rj_link_unlock(&waiter->client->link);
    return descriptor;
}

void rj_waiter_close(struct rj_waiter *waiter)
{
    if (waiter == NULL) {
        return;
    }
    rj_link_lock(&waiter->client->link);
    rj_list_remove(&waiter->node);
    RJ_LIST_EACH (member, &waiter->members, struct member, node) {
        drop(member);
    }
    waiter->is_closing = true;
    pthread_cond_signal(&waiter->has_changed);
    rj_link_unlock(&waiter->client->link);
    if (waiter->descriptor >= 0) {
        pthread_join(waiter->watcher, NULL);
        close(waiter->descriptor);
    }
    pthread_cond_destroy(&waiter->has_changed);
    free(waiter);
}

void rj_waiters_free(struct rj_client *client)
{
    RJ_LIST_EACH (waiter, &client->waiters, struct rj_waiter, node) {
        rj_waiter_close(waiter);
    }
}
