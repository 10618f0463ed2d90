/* A client's connection to one run of a driver: its file, a slot, and the signs of life both ways.
 * The functions that return false give the reason in `error`, which may be NULL. */
#pragma once

#include "client/link/platform.h"
#include "shm/cnc.h"
#include "shm/commands.h"

struct rj_connection {
    const struct rj_client_platform *platform;
    const struct rj_client_options *options;
    struct rj_mapping mapping;
    struct rj_cnc cnc;
    int64_t first_overruns;
    struct rj_broadcast events;  /* its slot's event ring, or else the buffer that clients share */
    struct rj_client_slot *slot; /* NULL without one */
    int32_t slot_index;
    void *presence; /* NULL under a stock driver */
    int64_t client_id;
    int64_t driver_pid;
    int32_t resumptions;
    int64_t aeron_version;
    bool has_session_ids;
    int64_t window; /* the most commands to leave unanswered */

    int32_t heartbeat_id;     /* of our own counter, once the driver has made it */
    int64_t driver_heartbeat; /* as last seen, and when it last changed */
    int64_t driver_heartbeat_ns;
};

/* One try. It moves the driver's sequence of ids on to at least `first_id`. The platform and the
 * options must outlast the connection. On failure there is nothing to close. */
bool rj_connection_open(struct rj_connection *connection, const struct rj_client_platform *platform,
                        const struct rj_client_options *options, int64_t first_id,
                        struct rj_error *error);

/* Gives up the slot. The caller unmaps the file, once the data path has left it. */
void rj_connection_close(struct rj_connection *connection);

/* Whether another driver has carried on since the last call. */
bool rj_connection_take_resumption(struct rj_connection *connection);

/* False if the driver has shut down, or has died and no successor can come. */
bool rj_connection_driver_lives(struct rj_connection *connection, struct rj_error *error);

/* False if the driver's heartbeat is too old. */
bool rj_connection_driver_runs(const struct rj_connection *connection, struct rj_error *error);

void rj_connection_adopt_heartbeat(struct rj_connection *connection, int32_t counter_id);

/* Shows the driver that the client lives. False if it is too late for that. */
bool rj_connection_beat(const struct rj_connection *connection, struct rj_error *error);
void rj_connection_timed_out(const struct rj_connection *connection, struct rj_error *error);

/* False if the driver is too old for the command. */
bool rj_connection_supports(const struct rj_connection *connection, int32_t type, int64_t flags,
                            struct rj_error *error);

/* Returns the command's correlation id, or RJ_NULL_ID if the ring has no room. A command that is
 * not urgent leaves an eighth of the ring free. */
int64_t rj_connection_write(struct rj_connection *connection, struct rj_command command,
                            bool is_urgent);

/* An id that neither this driver nor a later one on the host gives to anybody else. */
int64_t rj_connection_lasting_id(const struct rj_connection *connection);

/* Adds the driver's pid, heartbeat age and ring figures to an error. */
void rj_connection_describe(const struct rj_connection *connection, struct rj_error *error);

/* The counter that an event names, or NULL if there can be no such counter. */
static inline struct rj_counter *rj_connection_counter(const struct rj_connection *connection,
                                                       int32_t id)
{
    const struct rj_counters *counters = &connection->cnc.counters;
    return id >= 0 && id < counters->capacity ? &counters->values[id] : NULL;
}

/* Whether a stock client has written over the command ring since the connection was opened. */
bool rj_connection_was_overrun(const struct rj_connection *connection);
