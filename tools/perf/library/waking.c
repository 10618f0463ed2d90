/* waking [INTERVAL_US [SUBSCRIPTIONS [MESSAGES]]]: a waiter's wake-up time after a silence, and the
 * CPU that its process uses while idle, over IPC on the driver in $AERON_DIR. Each subscription has
 * an image. The time runs from just before the offer to the poll's handler. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "include/ramjet.h"
#include "shm/atomic.h"

#define TIMEOUT RJ_CLIENT_SECONDS(10)
#define IDLE_NS RJ_CLIENT_SECONDS(2)
#define FIRST_STREAM 7200
#define MOST_MESSAGES 100000

struct run {
    struct rj_waiter *waiter;
    struct rj_publication *publication;
    int events; /* epoll's descriptor, or -1 to use rj_waiter_wait() alone */
    int64_t interval_ns;
    int wanted;
    int count;
    int64_t delays[MOST_MESSAGES];
};

static void require(bool is_well, const char *why_not)
{
    if (!is_well) {
        fprintf(stderr, "%s\n", why_not);
        exit(EXIT_FAILURE);
    }
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * RJ_SECOND + time.tv_nsec;
}

/* Each silence lets the sleeps reach their longest, and ends at any point of one. */
static void *send_after_silences(void *argument)
{
    const struct run *run = argument;
    for (int sent = 0; sent < run->wanted; sent++) {
        usleep((useconds_t)((RJ_MILLISECOND + 4 * run->interval_ns +
                             random() % (2 * run->interval_ns)) /
                            RJ_MICROSECOND));
        int64_t now_ns = read_clock(CLOCK_MONOTONIC);
        int64_t result = rj_publication_offer(run->publication, &now_ns, sizeof(now_ns));
        require(result > 0, rj_offer_name(result));
    }
    return NULL;
}

static void note_delay(void *context, const struct rj_fragment *message)
{
    struct run *run = context;
    run->delays[run->count++] = read_clock(CLOCK_MONOTONIC) - *(const int64_t *)message->data;
}

/* False after the timeout. */
static bool receive(struct run *run, int64_t timeout_ns)
{
    bool has_woken = run->events >= 0 && epoll_wait(run->events, &(struct epoll_event){0}, 1,
                                                    (int)(timeout_ns / RJ_MILLISECOND)) > 0;
    struct rj_subscription *ready;
    for (int64_t wait_ns = run->events >= 0 ? 0 : timeout_ns;
         rj_waiter_wait(run->waiter, &ready, 1, wait_ns, NULL) > 0; wait_ns = 0) {
        rj_subscription_poll(ready, note_delay, run, 10);
        has_woken = true;
    }
    return has_woken;
}

static int compare(const void *one, const void *other)
{
    return (*(const int64_t *)one > *(const int64_t *)other) -
           (*(const int64_t *)one < *(const int64_t *)other);
}

static double microseconds_at(const struct run *run, int percentile)
{
    int rank = (run->count - 1) * percentile / 100;
    return (double)run->delays[rank] / 1e3;
}

static double idle_percent(struct run *run)
{
    int64_t start_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    if (run != NULL) {
        receive(run, IDLE_NS);
    } else {
        sleep(IDLE_NS / RJ_SECOND);
    }
    return 100 * (double)(read_clock(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / (double)IDLE_NS;
}

static void measure(struct run *run, const char *name)
{
    double idle = idle_percent(run);
    pthread_t sender;
    run->count = 0;
    require(pthread_create(&sender, NULL, send_after_silences, run) == 0, "cannot start a thread");
    while (run->count < run->wanted) {
        require(receive(run, TIMEOUT), "gave up waiting for a message");
    }
    pthread_join(sender, NULL);
    qsort(run->delays, (size_t)run->count, sizeof(run->delays[0]), compare);
    printf("%-10s idle CPU %5.2f%%   wake-up p50 %6.0f us   p99 %6.0f us\n", name, idle,
           microseconds_at(run, 50), microseconds_at(run, 99));
}

int main(int argc, char **argv)
{
    static struct run run;
    run.interval_ns = (argc > 1 ? atoi(argv[1]) : 1000) * RJ_MICROSECOND;
    int streams = argc > 2 ? atoi(argv[2]) : 1;
    run.wanted = argc > 3 ? atoi(argv[3]) : 500;
    require(argc <= 4 && run.interval_ns > 0 && streams > 0 && run.wanted > 0 &&
                run.wanted <= MOST_MESSAGES,
            "usage: waking [INTERVAL_US [SUBSCRIPTIONS [MESSAGES, at most 100000]]]");
    struct rj_error error;
    struct rj_client *client = rj_client_connect(NULL, TIMEOUT, &error);
    require(client != NULL &&
                (run.waiter = rj_client_add_waiter(client, run.interval_ns, &error)) != NULL,
            error.message);
    for (int id = FIRST_STREAM; id < FIRST_STREAM + streams; id++) {
        struct rj_subscription *subscription =
            rj_client_add_subscription(client, "aeron:ipc", id, TIMEOUT, &error);
        require(subscription != NULL && rj_waiter_add(run.waiter, subscription, &error),
                error.message);
        run.publication = rj_client_add_exclusive_publication(client, "aeron:ipc?term-length=64k",
                                                              id, TIMEOUT, &error);
        require(run.publication != NULL, error.message);
    }
    printf("%-10s idle CPU %5.2f%%\n", "no waiter", idle_percent(NULL));
    run.events = -1;
    measure(&run, "wait");
    int descriptor = rj_waiter_descriptor(run.waiter, &error);
    require(descriptor >= 0, error.message);
    run.events = epoll_create1(0);
    require(epoll_ctl(run.events, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){EPOLLIN}) == 0,
            "cannot use epoll");
    measure(&run, "epoll");
    rj_client_destroy(client);
    return EXIT_SUCCESS;
}
