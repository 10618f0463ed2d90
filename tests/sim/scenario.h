/* The words that directed scenarios are written in.
 *
 * Each scenario has a fresh `world`. Its nodes are 10.0.0.1, 10.0.0.2 and so on, in the order of
 * their making. Whatever it tests, every message that a reader gets is checked, and at the end all
 * must be freed: see sim_wind_up(). */
#pragma once

#include "tests/sim/app.h"
#include "tests/sim/peer.h"
#include "tests/sim/stock.h"
#include "tests/support/check.h"

#define US RJ_MICROSECOND
#define MS RJ_MILLISECOND
#define SECONDS RJ_SECOND
#define KIB 1024
#define STREAM 7

extern struct sim_world *world;

void scenario_register(const char *name, void (*body)(void));

#define SCENARIO(name)                                             \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        scenario_register(#name, name);                            \
    }                                                              \
    static void name(void)

#define WITHIN(duration_ns, condition) SIM_AWAIT(world, duration_ns, condition)
#define NODE(...) SIM_NODE(world, __VA_ARGS__)
#define WATCH(...) SIM_WATCH(world, __VA_ARGS__)
#define TEXT(...) sim_text(world, __VA_ARGS__)

void pass(int64_t duration_ns);

/* An application on a new node with the usual settings. */
struct sim_app *machine(void);

/* These wait for the driver, and fail if it refuses. Publications are exclusive. */
struct sim_writer *publish_on(struct sim_app *app, const char *channel, int32_t stream_id);
struct sim_reader *subscribe_on(struct sim_app *app, const char *channel, int32_t stream_id);
struct sim_writer *publish(struct sim_app *app, const char *channel);
struct sim_writer *publish_shared(struct sim_app *app, const char *channel);
struct sim_reader *subscribe(struct sim_app *app, const char *channel);
void send_to(struct sim_writer *writer, const char *destination);
void stop_sending_to(struct sim_writer *writer, const char *destination);
void receive_at(struct sim_reader *reader, const char *destination);
void stop_receiving_at(struct sim_reader *reader, const char *destination);

/* The driver's reason for refusing. */
const char *refusal_to_publish(struct sim_app *app, const char *channel);
const char *refusal_to_subscribe(struct sim_app *app, const char *channel);

bool is_connected(const struct sim_writer *writer);

/* Waits until the reader has an image of the writer's stream, and the writer may offer. */
void connect_to(struct sim_reader *reader, struct sim_writer *writer);

/* Waits until the reader has all that the writer has to offer, after adding so many messages. */
void deliver(struct sim_writer *writer, struct sim_reader *reader, int64_t count);

/* Closes the writer, and waits for the reader's image to end, whole. */
void finish(struct sim_writer *writer, struct sim_reader *reader);

/* Loss, duplication and reordering, all heavy. */
void make_weather_bad(void);

/* Both directions between two addresses, for so long. */
void cut(const char *one, const char *other, int64_t duration_ns);

/* Two machines with a unicast stream from the first to 10.0.0.2:9000, connected. The options are
 * added to the channels, and start with a bar. */
struct pair {
    struct sim_node *source;
    struct sim_node *sink;
    struct sim_writer *writer;
    struct sim_reader *reader;
};
struct pair unicast_pair(const char *publication_options, const char *subscription_options);
