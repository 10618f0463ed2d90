#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/demo/demo.h"

#ifndef MESSAGES /* an emulated PC is given fewer */
#define MESSAGES 500000
#endif
#define BATCH 64
#define DESTINATIONS 3
#define TRICKLE_US 1000

struct message {
    uint64_t words[8];
};

struct subscriber {
    const char *name;
    struct rj_subscription *subscription;
    int64_t received;
};

struct cast {
    struct rj_publication *publication;
    int64_t sent;
    int64_t delivered_ns; /* when the plain subscription last got something */
    int64_t longest_pause_ns;
    struct subscriber plain;
    struct subscriber merged;
};

static struct message numbered(int64_t number)
{
    struct message message;
    for (uint64_t index = 0; index < 8; index++) {
        message.words[index] = ((uint64_t)number * 8 + index) * UINT64_C(0x9E3779B97F4A7C15);
    }
    return message;
}

static void check_message(void *context, const struct rj_fragment *fragment)
{
    struct subscriber *subscriber = context;
    struct message due = numbered(subscriber->received);
    if (fragment->length != sizeof(due) || memcmp(fragment->data, &due, sizeof(due)) != 0) {
        demo_fail(subscriber->name, "a message was lost, repeated or damaged");
    }
    subscriber->received++;
}

static int read_some(struct subscriber *subscriber)
{
    return rj_subscription_poll(subscriber->subscription, check_message, subscriber, BATCH);
}

static int send_some(struct cast *cast, int64_t goal)
{
    int count = 0;
    for (; count < BATCH && cast->sent < goal; count++) {
        struct message message = numbered(cast->sent);
        if (!demo_offer(cast->publication, &message, sizeof(message))) {
            break;
        }
        cast->sent++;
    }
    return count;
}

static int step(struct cast *cast, int64_t goal)
{
    int sent = send_some(cast, goal);
    int delivered = read_some(&cast->plain);
    if (delivered > 0) {
        int64_t now_ns = demo_now_ns();
        if (now_ns - cast->delivered_ns > cast->longest_pause_ns) {
            cast->longest_pause_ns = now_ns - cast->delivered_ns;
        }
        cast->delivered_ns = now_ns;
    }
    return sent + delivered + read_some(&cast->merged);
}

static void stream_until(struct cast *cast, int64_t received, int64_t most_sent)
{
    int64_t progress_ns = demo_now_ns();
    while (cast->plain.received < received || cast->merged.received < received) {
        if (step(cast, most_sent) > 0) {
            progress_ns = demo_now_ns();
        } else {
            demo_idle(progress_ns, "the stream");
        }
    }
}

/* The stream slows to a trickle meanwhile, so that it outlasts the command. */
static void run_beside(struct cast *cast, char *command)
{
    pid_t child;
    int status = -1;
    printf("After %" PRId64 " messages: %s\n", cast->plain.received, command);
    cast->longest_pause_ns = 0;
    char *words[] = {(char[]){"sh"}, (char[]){"-c"}, command, NULL};
    if (posix_spawn(&child, "/bin/sh", NULL, NULL, words, environ) == 0) {
        while (waitpid(child, &status, WNOHANG) == 0) {
            step(cast, cast->sent + (cast->sent < MESSAGES - BATCH));
            usleep(TRICKLE_US);
        }
    }
    if (status != 0) {
        demo_fail(command, "it failed");
    }
}

/* Until the subscriber has its image, fed by so many destinations. */
static void wait_for_paths(const struct subscriber *subscriber, int32_t count)
{
    for (int64_t since_ns = demo_now_ns();; demo_idle(since_ns, subscriber->name)) {
        struct rj_image *image = rj_subscription_image_at(subscriber->subscription, 0);
        if (image != NULL) {
            int32_t paths = rj_image_transport_count(image);
            rj_image_release(image);
            if (paths == count) {
                return;
            }
        }
    }
}

static void set_up(struct cast *cast, const struct demo_host *near, const struct demo_host *far,
                   const struct demo_channel *destinations)
{
    /* With fc=min the slowest receiver sets the pace, so none is overrun. */
    cast->publication = demo_publish(near, "aeron:udp?control-mode=manual|fc=min,g:/2");
    cast->plain.subscription = demo_subscribe(far, destinations[0].text);
    cast->merged.subscription = demo_subscribe(far, "aeron:udp?control-mode=manual");
    for (int index = 0; index < DESTINATIONS; index++) {
        struct rj_error error;
        const char *channel = destinations[index].text;
        const struct subscriber *subscriber = index == 0 ? &cast->plain : &cast->merged;
        if ((subscriber == &cast->merged &&
             rj_subscription_add_destination(subscriber->subscription, channel, DEMO_TIMEOUT,
                                             &error) < 0) ||
            rj_publication_add_destination(cast->publication, channel, DEMO_TIMEOUT, &error) < 0) {
            demo_fail(channel, error.message);
        }
        printf("  %s  read by the %s\n", channel, subscriber->name);
    }
    wait_for_paths(&cast->plain, 1);
    wait_for_paths(&cast->merged, 2);
}

static void remove_destination(struct cast *cast, const char *channel)
{
    struct rj_error error;
    if (!rj_subscription_remove_destination(cast->merged.subscription, channel, DEMO_TIMEOUT,
                                            &error) ||
        !rj_publication_remove_destination(cast->publication, channel, DEMO_TIMEOUT, &error)) {
        demo_fail(channel, error.message);
    }
    printf("Removed %s after %" PRId64 " messages.\n", channel, cast->merged.received);
}

static void report(const struct cast *cast, const struct subscriber *subscriber)
{
    printf("Delivered to the %s: %" PRId64 " of %" PRId64 ", in order, every byte checked.\n",
           subscriber->name, subscriber->received, cast->sent);
}

void demo_cast(const struct demo_host *near, const struct demo_host *far, char *command)
{
    struct demo_channel destinations[DESTINATIONS];
    for (int index = 0; index < DESTINATIONS; index++) {
        destinations[index] = demo_endpoint(far, 40001 + index);
    }
    struct cast cast = {.plain.name = "plain subscription", .merged.name = "MDS subscription"};
    printf("\nCasting %d messages of %zu bytes from %s to %d destinations (MDC):\n", MESSAGES,
           sizeof(struct message), near->address, DESTINATIONS);
    set_up(&cast, near, far, destinations);
    stream_until(&cast, MESSAGES / 4, MESSAGES / 2);
    remove_destination(&cast, destinations[1].text);
    /* With nothing left unread, which would hide a pause. */
    stream_until(&cast, MESSAGES / 2, MESSAGES / 2);
    if (command != NULL) {
        run_beside(&cast, command);
        stream_until(&cast, MESSAGES, MESSAGES);
        printf("The stream paused for %" PRId64 " ms, and went on.\n",
               cast.longest_pause_ns / RJ_CLIENT_MILLISECONDS(1));
    }
    stream_until(&cast, MESSAGES, MESSAGES);
    report(&cast, &cast.plain);
    report(&cast, &cast.merged);
}
