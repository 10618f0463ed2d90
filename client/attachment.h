/* One client's tie to one run of a driver: its file, a slot, and the signs of life both ways. */
#pragma once

#include "client/client.h"
#include "shm/cnc.h"
#include "shm/commands.h"

struct rj_attachment {
    struct rj_list link; /* among the old ones */
    struct rj_mapping mapping;
    struct rj_cnc cnc;
    struct rj_command_writer writer;
    struct rj_client_slot *slot; /* NULL without one */
    void *presence;              /* NULL under a stock driver */
    int64_t client_id;
    int64_t driver_pid;
    int64_t aeron_version;
    bool has_session_ids;
    size_t window; /* the most commands to leave unanswered */

    int32_t heartbeat_id;     /* of our own counter, once the driver has made it */
    int64_t driver_heartbeat; /* as last seen, and when it last changed */
    int64_t driver_heartbeat_ns;

    int64_t ended_ns;
    bool is_retired;
};

/* One try. It needs no lock. */
struct rj_attachment *rj_attachment_open(const struct rj_client *client, struct rj_error *error);

/* Gives up the slot. The file stays mapped, since the data path may still be looking at it. */
void rj_attachment_end(const struct rj_client *client, struct rj_attachment *attachment);
void rj_attachment_free(const struct rj_client *client, struct rj_attachment *attachment);

/* False, with the reason, if the driver has shut down or died. */
bool rj_attachment_driver_lives(const struct rj_client *client, struct rj_attachment *attachment,
                                struct rj_error *error);

/* False, with the reason, if the driver's heartbeat is too old. */
bool rj_attachment_driver_runs(const struct rj_client *client,
                               const struct rj_attachment *attachment, struct rj_error *error);

void rj_attachment_adopt_heartbeat(const struct rj_client *client, struct rj_attachment *attachment,
                                   int32_t counter_id);

/* Shows the driver that the client lives. False, with the reason, if it is too late for that. */
bool rj_attachment_beat(const struct rj_client *client, const struct rj_attachment *attachment,
                        struct rj_error *error);
void rj_attachment_timed_out(const struct rj_client *client, const struct rj_attachment *attachment,
                             struct rj_error *error);

/* False, with the reason, if the driver is too old for the command. */
bool rj_attachment_supports(const struct rj_attachment *attachment, int32_t type, int64_t flags,
                            struct rj_error *error);

/* Adds the driver's pid, heartbeat age and ring figures to an error. */
void rj_attachment_describe(const struct rj_client *client, const struct rj_attachment *attachment,
                            struct rj_error *error);

/* The counter that an event names, or NULL if there can be no such counter. */
static inline struct rj_counter *rj_attachment_counter(const struct rj_attachment *attachment,
                                                       int32_t id)
{
    const struct rj_counters *counters = &attachment->cnc.counters;
    return id >= 0 && id < counters->capacity ? &counters->values[id] : NULL;
}
