#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/demo/demo.h"

#define WARM_UP 1000
#define MAX_TRIPS 20000
/* For the warm-up, and again for the trips that count. */
#define TIME_ALLOWED RJ_CLIENT_SECONDS(2)

struct ping {
    int64_t number;
    uint8_t filler[24];
};

/* One direction. */
struct leg {
    struct rj_publication *publication;
    struct rj_subscription *subscription;
};

static struct leg open_leg(const struct demo_host *from, const struct demo_host *to)
{
    struct demo_channel channel = demo_endpoint(to, 40010);
    struct leg leg = {.subscription = demo_subscribe(to, channel.text)};
    leg.publication = demo_publish(from, channel.text);
    return leg;
}

static void check_ping(void *context, const struct rj_fragment *fragment)
{
    if (fragment->length != sizeof(struct ping) ||
        memcmp(fragment->data, context, sizeof(struct ping)) != 0) {
        demo_fail("round trips", "a message was damaged");
    }
}

static void travel(const struct leg *leg, struct ping *ping, int64_t start_ns)
{
    while (!demo_offer(leg->publication, ping, sizeof(*ping))) {
        demo_idle(start_ns, "a connection for round trips");
    }
    while (rj_subscription_poll(leg->subscription, check_ping, ping, 1) == 0) {
        demo_idle(start_ns, "a round trip");
    }
}

/* Returns how many trips there was time for; at least one. */
static int time_trips(const struct leg *out, const struct leg *back, int64_t *times_ns, int limit)
{
    int64_t end_ns = demo_now_ns() + TIME_ALLOWED;
    int count = 0;
    do {
        struct ping ping = {.number = count};
        int64_t start_ns = demo_now_ns();
        travel(out, &ping, start_ns);
        travel(back, &ping, start_ns);
        times_ns[count++] = demo_now_ns() - start_ns;
    } while (count < limit && demo_now_ns() < end_ns);
    return count;
}

static int compare_times(const void *left, const void *right)
{
    int64_t first = *(const int64_t *)left;
    int64_t second = *(const int64_t *)right;
    return (first > second) - (first < second);
}

void demo_round_trips(const struct demo_host *near, const struct demo_host *far)
{
    static int64_t times_ns[MAX_TRIPS];
    static const double percentiles[] = {50, 90, 99, 99.9};
    struct leg out = open_leg(near, far);
    struct leg back = open_leg(far, near);
    time_trips(&out, &back, times_ns, WARM_UP);
    int count = time_trips(&out, &back, times_ns, MAX_TRIPS);
    qsort(times_ns, (size_t)count, sizeof(times_ns[0]), compare_times);

    printf("\n%d round trips of %zu bytes, in microseconds:\n", count, sizeof(struct ping));
    for (size_t index = 0; index < sizeof(percentiles) / sizeof(percentiles[0]); index++) {
        int rank = (int)(percentiles[index] * count / 100);
        printf("  p%g %.1f", percentiles[index], (double)times_ns[rank] / 1000);
    }
    printf("\nNothing is pinned here, and the link is not a NIC. ramjet-perf measures properly.\n");
}
