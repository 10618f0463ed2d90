#include "dpdk_driver/conductor/needs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "dpdk_driver/conductor/report.h"
#include "dpdk_driver/conductor/stream.h"

enum rj_step rj_need_counters(struct rj_conductor *conductor, int32_t count)
{
    struct rj_counter_store *store = conductor->counters;
    enum rj_counter_growth growth = rj_counter_store_expect(store, count);
    int32_t available = rj_counter_store_available(store, conductor->now.ns);
    if (available >= count) {
        return RJ_STEP_DONE;
    }
    if (growth == RJ_COUNTERS_GROWING) {
        return RJ_STEP_WAIT;
    }
    /* A client that waits for its reply for much longer than this takes the driver for dead. */
    if (available + store->resting_count >= count && store->rest_ns <= 5 * RJ_SECOND) {
        return RJ_STEP_WAIT;
    }
    if (growth == RJ_COUNTERS_STARVED) {
        return rj_refuse(conductor, RJ_FAULT_STORAGE_SPACE,
                         "no room for more counters in " RJ_CNC_FILE
                         ". Free some space in its file system, or enlarge it");
    }
    return rj_refuse(
        conductor, RJ_FAULT_GENERIC,
        "all %d counters are in use; close some, or raise aeron.counters.buffer.length",
        store->counters.capacity);
}

enum rj_step rj_need_stream_counters(struct rj_conductor *conductor, int32_t stream_id)
{
    int32_t count = RJ_COUNTERS_PER_TASK;
    RJ_LIST_EACH (interest, rj_interests_of(conductor, stream_id), struct rj_interest, topic_link) {
        count++;
    }
    return rj_need_counters(conductor, count);
}

static enum rj_step outcome_of(struct rj_conductor *conductor, const struct rj_errand *errand)
{
    if (!errand->is_finished) {
        return RJ_STEP_WAIT;
    }
    if (errand->job.has_failed) {
        conductor->fault = errand->job.fault;
    }
    return rj_step_of(!errand->job.has_failed);
}

static enum rj_step check_wanted(struct rj_conductor *conductor, const struct rj_task *task)
{
    return task->is_abandoned ? rj_refuse(conductor, RJ_FAULT_TRY_AGAIN, "the client has gone")
                              : RJ_STEP_DONE;
}

enum rj_step rj_need_name(struct rj_conductor *conductor, struct rj_task *task, enum rj_need need,
                          const struct rj_host_port *name, struct rj_address *address)
{
    *address = name->address;
    if (!rj_host_is_given(name) || rj_address_is_set(address)) {
        return RJ_STEP_DONE;
    }
    if (task->errands[need] == NULL) {
        RJ_REQUIRE(check_wanted(conductor, task));
        task->errands[need] = rj_errand_create(RJ_JOB_RESOLVE);
        task->errands[need]->job.resolve.name = *name;
        task->errands[need]->job.resolve.parameter =
            need == RJ_NEED_CONTROL_NAME ? "control" : "endpoint";
        task->errands[need]->job.resolve.is_repeat = task->is_own;
        rj_errand_start(conductor, task->errands[need]);
    }
    RJ_REQUIRE(outcome_of(conductor, task->errands[need]));
    *address = task->errands[need]->job.resolve.address;
    return RJ_STEP_DONE;
}

static enum rj_step need_interface(struct rj_conductor *conductor, struct rj_task *task,
                                   const struct rj_interface_pattern *pattern,
                                   struct rj_addresses *addresses)
{
    const struct rj_address *peer =
        rj_address_is_set(&addresses->endpoint) ? &addresses->endpoint : &addresses->control;
    bool is_multicast = rj_address_is_multicast(&addresses->endpoint);
    bool is_wildcard = rj_address_is_set(&pattern->where.address) &&
                       rj_address_is_wildcard(&pattern->where.address);
    addresses->interface = pattern->where.address;
    if (!is_multicast && (!pattern->is_given || is_wildcard)) {
        return RJ_STEP_DONE;
    }
    struct rj_errand **errand = &task->errands[RJ_NEED_INTERFACE];
    if (*errand == NULL) {
        RJ_REQUIRE(check_wanted(conductor, task));
        *errand = rj_errand_create(RJ_JOB_FIND_INTERFACE);
        (*errand)->job.interface.pattern = *pattern;
        (*errand)->job.interface.family =
            rj_address_is_set(peer) ? peer->family : (uint16_t)RJ_FAMILY_IPV4;
        (*errand)->job.interface.is_multicast = is_multicast;
        rj_errand_start(conductor, *errand);
    }
    RJ_REQUIRE(outcome_of(conductor, *errand));
    addresses->interface = (*errand)->job.interface.address;
    return RJ_STEP_DONE;
}

static bool families_differ(const struct rj_address *a, const struct rj_address *b)
{
    return rj_address_is_set(a) && rj_address_is_set(b) && a->family != b->family;
}

enum rj_step rj_need_addresses(struct rj_conductor *conductor, struct rj_task *task,
                               const struct rj_channel *channel, struct rj_addresses *addresses)
{
    const struct rj_address *endpoint = &addresses->endpoint;
    RJ_REQUIRE(rj_need_name(conductor, task, RJ_NEED_ENDPOINT_NAME, &channel->endpoint,
                            &addresses->endpoint));
    RJ_REQUIRE(rj_need_name(conductor, task, RJ_NEED_CONTROL_NAME, &channel->control,
                            &addresses->control));
    if (rj_address_is_multicast(endpoint) &&
        endpoint->bytes[endpoint->family == RJ_FAMILY_IPV6 ? 15 : 3] % 2 == 0) {
        return rj_refuse(conductor, RJ_FAULT_INVALID_CHANNEL,
                         "the multicast group %s ends in an even byte; choose an odd one, as the "
                         "next address carries "
                         "its control traffic",
                         rj_address_format_host(endpoint).text);
    }
    RJ_REQUIRE(need_interface(conductor, task, &channel->interface, addresses));
    if (families_differ(endpoint, &addresses->control) ||
        families_differ(endpoint, &addresses->interface)) {
        return rj_refuse(conductor, RJ_FAULT_INVALID_CHANNEL,
                         "it mixes IPv4 and IPv6 addresses; use one kind");
    }
    return RJ_STEP_DONE;
}

static int64_t bytes_of(int32_t term_length)
{
    return rj_log_file_length(term_length, RJ_PAGE_MIN);
}

void rj_give_back_log(struct rj_conductor *conductor, struct rj_errand *file)
{
    conductor->census.log_bytes -= bytes_of(file->job.log.term_length);
    rj_errand_undo(conductor, file);
}

enum rj_step rj_need_log(struct rj_conductor *conductor, struct rj_task *task,
                         const struct rj_log_wish *wish)
{
    struct rj_errand **errand = &task->errands[RJ_NEED_LOG];
    if (*errand != NULL && ((*errand)->job.log.term_length != wish->term_length ||
                            (*errand)->job.log.position != wish->position)) {
        return rj_refuse(conductor, RJ_FAULT_TRY_AGAIN,
                         "the publication that its session tag names has been replaced");
    }
    if (*errand == NULL) {
        RJ_REQUIRE(check_wanted(conductor, task));
        /* The network cannot take the last eighth, and so keep local publishers out. */
        int64_t most = conductor->limits.log_memory;
        most -= wish->is_image ? most / 8 : 0;
        if (most != 0 &&
            !rj_check_limit(conductor,
                            conductor->census.log_bytes + bytes_of(wish->term_length) - 1, most,
                            "bytes of logs", "ramjet.limit.log.memory")) {
            conductor->fault.code = RJ_FAULT_STORAGE_SPACE;
            return RJ_STEP_FAILED;
        }
        conductor->census.log_bytes += bytes_of(wish->term_length);
        *errand = rj_errand_create(RJ_JOB_MAKE_LOG);
        (*errand)->job.log.id = wish->id;
        (*errand)->job.log.is_image = wish->is_image;
        (*errand)->job.log.term_length = wish->term_length;
        (*errand)->job.log.is_sparse = wish->is_sparse;
        (*errand)->job.log.position = wish->position;
        (*errand)->job.log.length = rj_backing_first_length(wish->is_image, wish->overshoot);
        (*errand)->job.log.path = wish->path;
        rj_errand_start(conductor, *errand);
    }
    return outcome_of(conductor, *errand);
}

static struct rj_errand *take(struct rj_task *task, enum rj_need need)
{
    struct rj_errand *errand = task->errands[need];
    task->errands[need] = NULL;
    return errand;
}

struct rj_errand *rj_take_log(struct rj_task *task)
{
    return take(task, RJ_NEED_LOG);
}

/* Sockets that might want the same UDP port are opened one at a time. Those of a multicast group on
 * a DPDK port share theirs. */
static bool may_clash(const struct rj_socket_request *request)
{
    return request->path == RJ_PATH_KERNEL || !rj_address_is_set(&request->group);
}

static int32_t *in_flux(struct rj_conductor *conductor, const struct rj_socket_request *request)
{
    return request->path == RJ_PATH_KERNEL ? &conductor->kernel_sockets_in_flux
                                           : &conductor->port_sockets_in_flux;
}

static struct rj_errand *take_socket_errand(struct rj_conductor *conductor, struct rj_task *task)
{
    struct rj_errand *errand = take(task, RJ_NEED_SOCKET);
    const struct rj_socket_request *request = &errand->job.socket.request;
    *in_flux(conductor, request) -= may_clash(request);
    return errand;
}

enum rj_step rj_need_socket(struct rj_conductor *conductor, struct rj_task *task,
                            const struct rj_socket_request *request)
{
    struct rj_errand **errand = &task->errands[RJ_NEED_SOCKET];
    if (*errand == NULL) {
        RJ_REQUIRE(check_wanted(conductor, task));
        if (may_clash(request) && *in_flux(conductor, request) > 0) {
            return RJ_STEP_WAIT;
        }
        *in_flux(conductor, request) += may_clash(request);
        *errand = rj_errand_create(RJ_JOB_OPEN_SOCKET);
        (*errand)->job.socket.request = *request;
        task->may_bind_again = conductor->waiting.abandoned_count > 0 ||
                               !rj_list_is_empty(&conductor->closing_accounts);
        rj_errand_start(conductor, *errand);
    }
    /* The port may be that of a client that has closed, and is not yet cleared away. */
    if ((*errand)->is_finished && (*errand)->job.has_failed &&
        (*errand)->job.fault.os_error == EADDRINUSE && task->may_bind_again) {
        free(take_socket_errand(conductor, task));
        return RJ_STEP_WAIT;
    }
    return outcome_of(conductor, *errand);
}

struct rj_socket rj_take_socket(struct rj_conductor *conductor, struct rj_task *task)
{
    struct rj_errand *errand = take_socket_errand(conductor, task);
    struct rj_socket socket = errand->job.socket.socket;
    free(errand);
    return socket;
}

void rj_needs_drop_look_ups(struct rj_task *task)
{
    static const enum rj_need look_ups[] = {RJ_NEED_ENDPOINT_NAME, RJ_NEED_CONTROL_NAME,
                                            RJ_NEED_INTERFACE};
    for (size_t index = 0; index < RJ_COUNT_OF(look_ups); index++) {
        enum rj_need need = look_ups[index];
        if (task->errands[need] != NULL && !task->errands[need]->is_finished) {
            take(task, need)->is_disposable = true;
        }
    }
}

void rj_needs_release(struct rj_conductor *conductor, struct rj_task *task)
{
    if (task->errands[RJ_NEED_LOG] != NULL) {
        rj_give_back_log(conductor, rj_take_log(task));
    }
    if (task->errands[RJ_NEED_SOCKET] != NULL) {
        rj_errand_undo(conductor, take_socket_errand(conductor, task));
    }
    for (enum rj_need need = 0; need < RJ_NEED_COUNT; need++) {
        free(take(task, need));
    }
}
