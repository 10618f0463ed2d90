#include "tools/perf/bursts/client.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/perf/clock.h"
#include "tools/perf/driver_view.h"

#define STREAM 7001
#define NAP_NS (50 * RJ_MICROSECOND)
#define CHANNEL_SIZE 64

struct client {
    const struct perf_backend *backend;
    const struct perf_burst_plan *plan;
    void *host;
    void *subscription;
    int64_t figures[PERF_BURST_FIGURES];
    struct rj_fault fault;
    struct rj_fault first_fault;
    char channels[PERF_BURST_PORTS][CHANNEL_SIZE];
};

static void say(const char *line)
{
    dprintf(STDOUT_FILENO, "%s\n", line);
}

static bool is_prompted(void)
{
    char byte;
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0 &&
           read(STDIN_FILENO, &byte, 1) == 1;
}

/* Only the sustained load spins, so that many clients can share a CPU. */
static void work(struct client *client)
{
    if (client->backend->work(client->host) <= 0 && client->plan->role != PERF_ROLE_SUSTAINED) {
        perf_sleep(NAP_NS);
    }
}

static void count_failure(struct client *client)
{
    int cause = client->fault.os_error;
    client->figures[cause == ENOBUFS     ? PERF_BURST_UNWRITTEN
                    : cause == ETIMEDOUT ? PERF_BURST_UNANSWERED
                                         : PERF_BURST_REFUSED]++;
    if (client->first_fault.code == RJ_FAULT_NONE) {
        client->first_fault = client->fault;
    }
}

static void start(struct client *client, struct perf_command *command)
{
    if (!client->backend->request(client->host, command, &client->fault)) {
        command->request = NULL;
        count_failure(client);
    }
}

/* Counts the outcome of a command that was started, and returns whether it was done. */
static bool finish(struct client *client, struct perf_command *command, int64_t deadline)
{
    if (command->request == NULL) {
        return false;
    }
    enum perf_reply reply;
    while ((reply = client->backend->reply(client->host, command, &client->fault)) ==
           PERF_PENDING) {
        if (perf_monotonic_ns() > deadline) {
            (void)rj_fail_os(&client->fault, ETIMEDOUT, "no answer came");
            break;
        }
        work(client);
    }
    if (reply == PERF_DONE) {
        client->figures[PERF_BURST_DONE]++;
    } else {
        count_failure(client);
    }
    return reply == PERF_DONE;
}

static bool execute(struct client *client, struct perf_command *command)
{
    start(client, command);
    return finish(client, command, perf_monotonic_ns() + client->plan->patience_ns);
}

static struct perf_command command_for(struct client *client, int64_t number)
{
    if (client->plan->role == PERF_ROLE_PUBLICATIONS) {
        return (struct perf_command){PERF_ADD_PUBLICATION, "aeron:ipc?term-length=64k|sparse=true",
                                     STREAM};
    }
    return (struct perf_command){
        number % 2 == 0 ? PERF_ADD_RECEIVE_DESTINATION : PERF_REMOVE_RECEIVE_DESTINATION,
        client->channels[number / 2 % PERF_BURST_PORTS], .handle = client->subscription};
}

static void run_steadily(struct client *client)
{
    int64_t *figures = client->figures;
    for (int64_t number = 0, prompts = 0; prompts < 2; number++) {
        struct perf_command command = command_for(client, number);
        int64_t began = perf_monotonic_ns();
        execute(client, &command);
        int64_t ended = perf_monotonic_ns();
        figures[PERF_BURST_TOTAL_NS] += ended - began;
        figures[PERF_BURST_LONGEST_NS] = rj_max(figures[PERF_BURST_LONGEST_NS], ended - began);
        while (client->plan->role == PERF_ROLE_BYSTANDER &&
               perf_monotonic_ns() < ended + RJ_MILLISECOND) {
            work(client);
        }
        if (is_prompted() && ++prompts == 1) {
            memset(client->figures, 0, sizeof(client->figures));
        }
    }
}

static void run_burst(struct client *client, struct perf_command *commands, int64_t deadline)
{
    for (int number = 0; number < client->plan->count; number++) {
        commands[number] = command_for(client, number);
        start(client, &commands[number]);
    }
    say("written");
    for (int number = 0; number < client->plan->count; number++) {
        finish(client, &commands[number], deadline);
    }
}

/* The C client takes no answer to a rejection, so the driver's counter says how many were done. */
static void run_rejections(struct client *client, const struct perf_driver_view *view,
                           int64_t deadline)
{
    int64_t *figures = client->figures;
    int written = 0;
    for (int number = 0; number < client->plan->count; number++) {
        if (client->backend->reject(client->host, client->subscription, &client->fault)) {
            written++;
        } else {
            count_failure(client);
        }
        client->backend->work(client->host);
    }
    say("written");
    while (figures[PERF_BURST_DONE] < written && perf_monotonic_ns() < deadline) {
        work(client);
        figures[PERF_BURST_DONE] = perf_system_counter(view, RJ_SYSTEM_IMAGES_REJECTED);
    }
    figures[PERF_BURST_UNANSWERED] += written - figures[PERF_BURST_DONE];
}

static bool set_up(struct client *client)
{
    const struct perf_burst_plan *plan = client->plan;
    for (int index = 0; index < PERF_BURST_PORTS; index++) {
        snprintf(client->channels[index], CHANNEL_SIZE, "aeron:udp?endpoint=%s:%d", plan->host,
                 plan->port + index);
    }
    bool needs_image = plan->role == PERF_ROLE_REJECTIONS;
    char loopback[CHANNEL_SIZE];
    snprintf(loopback, sizeof(loopback), "aeron:udp?endpoint=127.0.0.1:%d", plan->port);
    struct perf_command subscribe = {
        PERF_ADD_SUBSCRIPTION, needs_image ? loopback : "aeron:udp?control-mode=manual", STREAM};
    struct perf_command publish = {PERF_ADD_PUBLICATION, loopback, STREAM};
    if (!execute(client, &subscribe) || (needs_image && !execute(client, &publish))) {
        return false;
    }
    client->subscription = subscribe.handle;
    while (needs_image && !client->backend->has_sender(client->subscription)) {
        work(client);
    }
    client->figures[PERF_BURST_DONE] = 0;
    return true;
}

static void report(struct client *client)
{
    for (int figure = 0; figure < PERF_BURST_FIGURES; figure++) {
        dprintf(STDOUT_FILENO, "%" PRId64 " ", client->figures[figure]);
    }
    for (char *end; (end = strchr(client->first_fault.text, '\n')) != NULL;) {
        *end = ' ';
    }
    say(client->first_fault.text);
}

static void run(struct client *client, const struct perf_driver_view *view,
                struct perf_command *commands)
{
    const struct perf_burst_plan *plan = client->plan;
    say("ready");
    if (plan->role <= PERF_ROLE_BYSTANDER) {
        run_steadily(client);
        return;
    }
    while (!is_prompted()) {
        work(client);
    }
    int64_t began = perf_monotonic_ns();
    if (plan->role == PERF_ROLE_REJECTIONS) {
        run_rejections(client, view, began + plan->patience_ns);
    } else {
        run_burst(client, commands, began + plan->patience_ns);
    }
    client->figures[PERF_BURST_TOTAL_NS] = perf_monotonic_ns() - began;
}

void perf_run_burst_client(const struct perf_backend *backend, const struct perf_options *options,
                           const struct perf_site *site, const struct perf_burst_plan *plan,
                           struct rj_fault *fault)
{
    static struct client client; /* a process is one client */
    static struct perf_command commands[PERF_BURST_MAX];
    struct perf_driver_view view;
    client.backend = backend;
    client.plan = plan;
    client.host = backend->open(options, site, false, &client.fault);
    if (client.host == NULL || !perf_driver_view_open(&view, site->directory, &client.fault) ||
        !set_up(&client)) {
        *fault = client.fault;
        return;
    }
    run(&client, &view, commands);
    report(&client);
    for (;;) {
        work(&client);
    }
}
