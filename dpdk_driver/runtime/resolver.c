#include "dpdk_driver/runtime/resolver.h"

#include <inttypes.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/port/thread.h"
#include "dpdk_driver/threads/clock.h"
#include "dpdk_driver/threads/helper.h"
#include "shm/list.h"

/* Hung look-ups must leave room among the jobs for sockets and logs. */
#define MOST_WAITERS (RJ_MOST_JOBS / 2)
/* For a look-up that got no thread or no memory. */
#define RETRY_INTERVAL_NS (100 * RJ_MILLISECOND)

/* Shared by the resolver and a thread; whichever lets go last frees it. */
struct look_up {
    char host[RJ_NAME_SIZE];
    struct rj_address address;
    int error;                /* getaddrinfo()'s */
    bool is_done;             /* released by the thread, after the two above */
    bool is_seen_done;        /* the resolver's copy, which holds still for a round */
    struct rj_wakeup *wakeup; /* NULL once either has let go */
};

/* Guards every look-up's `wakeup`, since a hung thread may outlive its driver. */
static pthread_mutex_t letting_go = PTHREAD_MUTEX_INITIALIZER;

struct waiter {
    struct rj_list link;
    struct rj_job *job;
    const char *host;
    struct look_up *look_up; /* NULL while every thread is taken */
    int64_t start_ns;
};

struct rj_resolver {
    struct rj_resolver_parts parts;
    struct look_up *look_ups[RJ_MOST_LOOK_UPS];
    struct rj_list waiters; /* oldest first */
    int32_t waiter_count;
};

static void let_go(struct look_up *look_up)
{
    pthread_mutex_lock(&letting_go);
    if (look_up->wakeup != NULL) {
        rj_wakeup_signal(look_up->wakeup);
        look_up->wakeup = NULL;
    } else {
        free(look_up);
    }
    pthread_mutex_unlock(&letting_go);
}

static int ask_system(const char *host, int family, struct rj_address *address)
{
    struct addrinfo hints = {.ai_family = family, .ai_socktype = SOCK_DGRAM};
    struct addrinfo *found = NULL;
    int error = getaddrinfo(host, NULL, &hints, &found);
    if (error != 0) {
        return error;
    }
    if (found->ai_family == AF_INET) {
        *address = rj_address_ipv4(((struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr, 0);
    } else {
        *address = rj_address_wildcard(RJ_FAMILY_IPV6);
        memcpy(address->bytes, &((struct sockaddr_in6 *)found->ai_addr)->sin6_addr,
               sizeof(address->bytes));
    }
    freeaddrinfo(found);
    return 0;
}

static void *run_look_up(void *argument)
{
    struct look_up *look_up = argument;
    look_up->error = ask_system(look_up->host, AF_INET, &look_up->address);
    if (look_up->error != 0 && ask_system(look_up->host, AF_INET6, &look_up->address) == 0) {
        look_up->error = 0;
    }
    rj_store_release(&look_up->is_done, true);
    let_go(look_up);
    return NULL;
}

static struct look_up *start_look_up(const char *host, struct rj_wakeup *wakeup)
{
    struct look_up *look_up = RJ_NEW(struct look_up);
    if (look_up == NULL) {
        return NULL;
    }
    snprintf(look_up->host, sizeof(look_up->host), "%s", host);
    look_up->wakeup = wakeup;
    struct rj_thread thread;
    struct rj_fault ignored;
    if (!rj_thread_start(&thread, "rj-resolver", NULL, run_look_up, look_up, &ignored)) {
        free(look_up);
        return NULL;
    }
    pthread_detach(thread.id);
    return look_up;
}

/* Names that are looked up again and again must leave room for those that clients wait for. */
static int32_t share_for(const struct rj_job *job, int32_t whole)
{
    return job->kind == RJ_JOB_RESOLVE && job->resolve.is_repeat ? whole / 2 : whole;
}

/* The look-up of the waiter's host that is running, else a new one, else NULL. */
static struct look_up *join_look_up(struct rj_resolver *resolver, const struct waiter *waiter)
{
    const char *host = waiter->host;
    struct look_up **vacant = NULL;
    for (int index = 0; index < RJ_MOST_LOOK_UPS; index++) {
        struct look_up **slot = &resolver->look_ups[index];
        if (*slot == NULL) {
            vacant = index < share_for(waiter->job, RJ_MOST_LOOK_UPS) ? slot : vacant;
        } else if (strcmp((*slot)->host, host) == 0) {
            return *slot;
        }
    }
    return vacant != NULL ? (*vacant = start_look_up(host, resolver->parts.wakeup)) : NULL;
}

static const struct rj_host_port *question_of(const struct rj_job *job)
{
    return job->kind == RJ_JOB_RESOLVE ? &job->resolve.name : &job->interface.pattern.where;
}

static void succeed(struct rj_job *job, struct rj_address address)
{
    address.port = question_of(job)->port;
    *(job->kind == RJ_JOB_RESOLVE ? &job->resolve.address : &job->interface.pattern.where.address) =
        address;
}

static void fail(struct rj_job *job, const char *why)
{
    const struct rj_host_port *question = question_of(job);
    job->has_failed = true;
    rj_fault_set(&job->fault, RJ_FAULT_UNKNOWN_HOST, 0,
                 "Unable to resolve host for %s=%s:%d: %s. Check the name, or give an address",
                 job->kind == RJ_JOB_RESOLVE ? job->resolve.parameter : "interface", question->host,
                 question->port, why);
}

/* Finishes an RJ_JOB_RESOLVE from the names' answer, unless that is to ask the system. */
static bool settle(struct rj_job *job, const struct rj_name_answer *answer)
{
    struct rj_address numeric;
    if (answer->outcome == RJ_NAME_FOUND) {
        succeed(job, answer->address);
    } else if (answer->outcome == RJ_NAME_UNKNOWN) {
        fail(job, "the driver's name table refuses it");
    } else if (rj_address_parse_host(&numeric, answer->host, 0)) {
        succeed(job, numeric);
    } else {
        return false;
    }
    return true;
}

struct rj_resolver *rj_resolver_create(const struct rj_resolver_parts *parts)
{
    struct rj_resolver *resolver = RJ_NEW(struct rj_resolver);
    if (resolver != NULL) {
        resolver->parts = *parts;
        rj_list_init(&resolver->waiters);
    }
    return resolver;
}

static void count_time(struct rj_resolver *resolver, int64_t waited_ns)
{
    struct rj_counter *system = resolver->parts.statistics.system;
    rj_counter_raise_to(&system[RJ_SYSTEM_RESOLVER_MAX_TIME], waited_ns);
    if (waited_ns > resolver->parts.config->threshold_ns) {
        rj_counter_add(&system[RJ_SYSTEM_RESOLVER_SLOW_LOOKUPS], 1);
    }
}

void rj_resolver_ask(struct rj_resolver *resolver, struct rj_job *job, int64_t now_ns)
{
    int64_t asked_ns = rj_system_ns(CLOCK_MONOTONIC);
    struct rj_name_answer answer = {.outcome = RJ_NAME_ASK_SYSTEM, .host = question_of(job)->host};
    if (job->kind == RJ_JOB_RESOLVE) {
        answer = rj_names_look_up(resolver->parts.names, question_of(job));
    }
    job->has_failed = false;
    struct waiter *waiter;
    if (settle(job, &answer)) {
        count_time(resolver, rj_system_ns(CLOCK_MONOTONIC) - asked_ns);
    } else if (resolver->waiter_count >= share_for(job, MOST_WAITERS)) {
        fail(job, "too many look-ups are waiting for the system's resolver");
    } else if ((waiter = RJ_NEW(struct waiter)) == NULL) {
        job->has_failed = !rj_fail_memory(&job->fault);
    } else {
        *waiter = (struct waiter){.job = job, .host = answer.host, .start_ns = now_ns};
        waiter->look_up = join_look_up(resolver, waiter);
        rj_list_append(&resolver->waiters, &waiter->link);
        resolver->waiter_count++;
        return;
    }
    resolver->parts.answer(resolver->parts.context, job);
}

static void dismiss(struct rj_resolver *resolver, struct waiter *waiter, int64_t waited_ns)
{
    count_time(resolver, waited_ns);
    struct rj_job *job = waiter->job;
    rj_list_remove(&waiter->link);
    resolver->waiter_count--;
    free(waiter);
    resolver->parts.answer(resolver->parts.context, job);
}

/* Whether the waiter's job has now succeeded or failed. */
static bool is_settled(const struct rj_resolver *resolver, struct waiter *waiter, int64_t now_ns)
{
    const struct look_up *look_up = waiter->look_up;
    int64_t timeout_ns = resolver->parts.config->timeout_ns;
    if (look_up != NULL && look_up->is_seen_done && look_up->error == 0) {
        succeed(waiter->job, look_up->address);
    } else if (look_up != NULL && look_up->is_seen_done) {
        fail(waiter->job, gai_strerror(look_up->error));
    } else if (now_ns - waiter->start_ns > timeout_ns) {
        char why[128];
        snprintf(why, sizeof(why), "the system's resolver gave no answer in %" PRId64 " ms",
                 timeout_ns / RJ_MILLISECOND);
        fail(waiter->job, why);
    } else {
        return false;
    }
    return true;
}

int64_t rj_resolver_work(struct rj_resolver *resolver, int64_t now_ns)
{
    bool has_vacancy = false;
    for (int index = 0; index < RJ_MOST_LOOK_UPS; index++) {
        struct look_up *look_up = resolver->look_ups[index];
        if (look_up != NULL) {
            look_up->is_seen_done = rj_load_acquire(&look_up->is_done);
        }
        has_vacancy |= look_up == NULL;
    }
    int64_t sleep_ns = RJ_NEVER;
    RJ_LIST_EACH (waiter, &resolver->waiters, struct waiter, link) {
        if (waiter->look_up == NULL && has_vacancy) {
            waiter->look_up = join_look_up(resolver, waiter);
        }
        if (is_settled(resolver, waiter, now_ns)) {
            dismiss(resolver, waiter, now_ns - waiter->start_ns);
        } else {
            int64_t left_ns = resolver->parts.config->timeout_ns - (now_ns - waiter->start_ns);
            sleep_ns = rj_min(sleep_ns, rj_min(left_ns, RETRY_INTERVAL_NS));
        }
    }
    for (int index = 0; index < RJ_MOST_LOOK_UPS; index++) {
        if (resolver->look_ups[index] != NULL && resolver->look_ups[index]->is_seen_done) {
            let_go(resolver->look_ups[index]);
            resolver->look_ups[index] = NULL;
            sleep_ns = 0; /* a waiter may want the slot */
        }
    }
    return sleep_ns;
}

void rj_resolver_destroy(struct rj_resolver *resolver)
{
    RJ_LIST_EACH (waiter, &resolver->waiters, struct waiter, link) {
        fail(waiter->job, "the driver is shutting down");
        dismiss(resolver, waiter, 0);
    }
    for (int index = 0; index < RJ_MOST_LOOK_UPS; index++) {
        if (resolver->look_ups[index] != NULL) {
            let_go(resolver->look_ups[index]);
        }
    }
    free(resolver);
}
