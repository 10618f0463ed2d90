/* The counters that the driver makes, with the keys and labels that stock clients and tools read.
 * Each returns NULL only if the counters are used up; see rj_need_counters(). */
#pragma once

#include "dpdk_driver/base/socket.h"
#include "shm/commands.h"
#include "shm/counter_store.h"
#include "shm/log.h"

struct rj_counter *rj_client_counter_create(struct rj_counter_store *store, int64_t client_id,
                                            int32_t type, const char *name, int64_t value);

/* `description` has all but the key and the label. A subscriber position's label ends in its value.
 */
struct rj_counter *rj_stream_counter_create(struct rj_counter_store *store,
                                            struct rj_counter_description description,
                                            const struct rj_log *log, const char *name,
                                            const char *channel);

/* An endpoint's status, or its count of destinations. `bound` may be NULL. */
struct rj_counter *rj_channel_counter_create(struct rj_counter_store *store, int32_t type,
                                             const char *uri,
                                             const struct rj_command_header *creator,
                                             const struct rj_socket *bound);

struct rj_counter *rj_address_counter_create(struct rj_counter_store *store,
                                             const struct rj_counter *status,
                                             const struct rj_command_header *owner,
                                             const struct rj_socket *socket);
