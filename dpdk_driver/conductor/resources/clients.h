/* The owner of clients, and of the record of what each has registered.
 *
 * A client is known from its first successful add. Once it has closed, died or fallen silent, it is
 * closing: what it holds is removed a little at a time, and then it is freed. */
#pragma once

#include "dpdk_driver/conductor/services/task.h"
#include "shm/table.h"

enum rj_registration_kind {
    RJ_REGISTRATION_PUBLISHER,
    RJ_REGISTRATION_SUBSCRIPTION,
    RJ_REGISTRATION_COUNTER,
};

/* A client's handle. It is embedded in what it stands for, and its id is that of the add command.
 */
struct rj_registration {
    struct rj_list link;
    enum rj_registration_kind kind;
    int64_t id;
    int64_t client_id;
    const struct rj_driver_client *client;
    struct rj_saved saved;
};

struct rj_driver_client {
    struct rj_client_facts {
        int64_t id;
        bool is_stock; /* it has no slot in the client table */
        bool is_closing;
    } facts;
    struct rj_list link;
    struct rj_saved saved;
    struct rj_list registrations;
    struct rj_counter *heartbeat;
    struct rj_counter *commands;
    struct rj_counter *queue_length;
    int64_t last_heartbeat;
    int64_t heartbeat_changed_ns;
};

struct rj_clients {
    struct rj_list closing;
    struct rj_list open;
    struct rj_list static_counters; /* see client_counters.h */
    struct rj_services *services;
    const struct rj_client_table *slots;
    struct rj_table *index;
    int32_t count;              /* open and closing */
    int32_t registration_count; /* with the IPC and spy destinations of subscriptions */
};

/* False if memory is short. Destroy it either way, once every client is freed. */
bool rj_clients_init(struct rj_clients *clients, struct rj_services *services,
                     const struct rj_client_table *slots);
void rj_clients_destroy(struct rj_clients *clients);

/* Checks that the command's client, and one more registration, fit in the limits. */
enum rj_step rj_clients_need_room(struct rj_clients *clients, struct rj_task *task);

/* NULL unless it is open. */
struct rj_driver_client *rj_clients_find(const struct rj_clients *clients, int64_t id);

/* Finds the client, or opens it and announces its heartbeat counter. */
struct rj_driver_client *rj_clients_open(struct rj_clients *clients, int64_t id);

/* For a successor. The first makes a client that rj_clients_find() does not find yet, as one that
 * is closing may share its id. The second has that id mean it, or with NULL nobody. */
struct rj_driver_client *rj_clients_restore(struct rj_clients *clients,
                                            struct rj_client_facts facts);
void rj_clients_name(struct rj_clients *clients, int64_t id, struct rj_driver_client *client);

/* Enters what an add command has made. */
void rj_clients_register(struct rj_clients *clients, struct rj_registration *registration,
                         enum rj_registration_kind kind, struct rj_command_header command);
void rj_clients_unregister(struct rj_clients *clients, struct rj_registration *registration);

/* Both are NULL if there is none; the second, none of that kind. */
struct rj_registration *rj_clients_any_registration(const struct rj_clients *clients, int64_t id);
struct rj_registration *rj_clients_registration(const struct rj_clients *clients, int64_t id,
                                                enum rj_registration_kind kind);

/* Call it once in each tick. */
bool rj_clients_has_fallen_silent(const struct rj_clients *clients,
                                  struct rj_driver_client *client);

void rj_clients_close(struct rj_clients *clients, struct rj_driver_client *client);

/* Something that the oldest closing client still holds, for the caller to remove. If it holds
 * nothing, it is freed and the result is NULL. There must be such a client. */
struct rj_registration *rj_clients_wind_up(struct rj_clients *clients);

static inline bool rj_clients_are_closing(const struct rj_clients *clients)
{
    return !rj_list_is_empty(&clients->closing);
}
