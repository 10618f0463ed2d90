/* The owner of publications, of clients' handles on them, and of their session ids. */
#pragma once

#include "dpdk_driver/conductor/resources/publication.h"
#include "dpdk_driver/conductor/resources/send_endpoints.h"

struct rj_publisher {
    struct rj_registration registration;
    struct rj_driver_publication *publication;
};

struct rj_publications {
    struct rj_streams *streams;
    struct rj_clients *clients;
    struct rj_send_endpoints *endpoints;
    struct rj_table *index;     /* by session, and by tag */
    struct rj_table *responses; /* by request */
    int32_t count;
    int32_t next_session_id;
};

#define RJ_EACH_PUBLICATION(item, publications, stream_id) \
    RJ_EACH_STREAM(item, (publications)->streams, false, stream_id, struct rj_driver_publication)

/* False if memory is short. Destroy it either way, once it is empty. */
bool rj_publications_init(struct rj_publications *publications, struct rj_streams *streams,
                          struct rj_clients *clients, struct rj_send_endpoints *endpoints);
void rj_publications_destroy(struct rj_publications *publications);

/* Each is NULL if there is none. `endpoint` is NULL for IPC. */
struct rj_driver_publication *rj_publications_find(const struct rj_publications *publications,
                                                   int64_t id);
struct rj_publisher *rj_publications_publisher(const struct rj_publications *publications,
                                               int64_t id);
/* One that has not ended. An IPC channel may name any, and a UDP channel only a network one. */
const struct rj_driver_publication *
rj_publications_tagged(const struct rj_publications *publications, int64_t tag, bool is_for_ipc);
/* The one that a concurrent publication on this channel would share. */
struct rj_driver_publication *rj_publications_shared(const struct rj_publications *publications,
                                                     const struct rj_endpoint *endpoint,
                                                     int32_t stream_id, int64_t response_id);
/* The one that keeps another from having this session. */
const struct rj_driver_publication *
rj_publications_session_holder(const struct rj_publications *publications,
                               const struct rj_endpoint *endpoint, int32_t session_id,
                               int32_t stream_id);
/* Of those that answer the same request as `response`, which is among them. */
struct rj_driver_publication *
rj_publications_newest_response(const struct rj_publications *publications,
                                const struct rj_driver_publication *response, bool must_be_active);

/* The next id outside the reserved range that no publication with this stream id has. */
int32_t rj_publications_next_session_id(struct rj_publications *publications, int32_t stream_id);

/* Checks the limit, and gets the log of a new one. It `is_wanted` if a local subscription may
 * match. */
enum rj_step rj_publications_need_log(const struct rj_publications *publications,
                                      struct rj_task *task, const struct rj_channel *uri,
                                      int32_t path, bool is_wanted);

/* Takes the task's log and, unless `endpoint` is NULL, gives the publication to the sender. It has
 * no publisher and no subscriber yet. */
struct rj_driver_publication *rj_publications_add(struct rj_publications *publications,
                                                  struct rj_task *task,
                                                  const struct rj_channel *uri,
                                                  struct rj_endpoint *endpoint);

/* A successor does that itself, once it has set how far the sender had come. */
void rj_publications_give_to_sender(struct rj_services *services,
                                    struct rj_driver_publication *publication, int64_t limit,
                                    bool is_resumed);

void rj_publications_remove(struct rj_publications *publications,
                            struct rj_driver_publication *publication);

void rj_publications_add_publisher(struct rj_publications *publications,
                                   struct rj_driver_publication *publication,
                                   struct rj_command_header command);
void rj_publications_remove_publisher(struct rj_publications *publications,
                                      struct rj_publisher *publisher);
