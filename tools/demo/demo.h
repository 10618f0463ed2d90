/* The demo plays the applications of two hosts from one thread. Any failure ends the program. */
#pragma once

#include "include/ramjet.h"

#ifndef PATIENCE /* an emulated PC is given longer */
#define PATIENCE 20
#endif
#define DEMO_TIMEOUT RJ_CLIENT_SECONDS(PATIENCE)

struct demo_host {
    struct rj_client *client;
    const char *address;
};

struct demo_channel {
    char text[96];
};

/* Casts a checked stream from `near` to three destinations on `far`, of which one subscription
 * merges two, and removes one of those mid-stream. Half way, a shell runs `command`, unless that is
 * NULL. */
void demo_cast(const struct demo_host *near, const struct demo_host *far, char *command);

/* Prints the percentiles of the time from `near` to `far` and back. */
void demo_round_trips(const struct demo_host *near, const struct demo_host *far);

struct demo_channel demo_endpoint(const struct demo_host *host, int port);
struct rj_publication *demo_publish(const struct demo_host *host, const char *channel);
struct rj_subscription *demo_subscribe(const struct demo_host *host, const char *channel);

/* False if the offer should be tried again. */
bool demo_offer(struct rj_publication *publication, const void *message, size_t length);

int64_t demo_now_ns(void);

/* Gives the core to the drivers, unless the wait that began at `since_ns` has been too long. */
void demo_idle(int64_t since_ns, const char *waiting_for);

_Noreturn void demo_fail(const char *what, const char *why);
