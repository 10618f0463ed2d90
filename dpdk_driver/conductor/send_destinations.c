#include "dpdk_driver/conductor/send_destinations.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/accounts.h"
#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/report.h"
#include "dpdk_driver/conductor/send_endpoint.h"

/* Clients name the publication by its original registration id, or by their own. */
static enum rj_step find_endpoint(struct rj_conductor *conductor, int64_t id,
                                  struct rj_endpoint **endpoint)
{
    const struct rj_local_stream *local = rj_as_local(rj_index_get(conductor, RJ_INDEX_STREAM, id));
    if (local == NULL) {
        const struct rj_registration *publisher =
            rj_registration_find(conductor, id, RJ_REGISTRATION_PUBLISHER);
        local = publisher != NULL ? publisher->stream : NULL;
    }
    if (local == NULL || local->stream.kind != RJ_STREAM_SENT) {
        return rj_refuse(conductor, RJ_FAULT_UNKNOWN_PUBLICATION,
                         "there is no UDP publication with registration id %" PRId64, id);
    }
    *endpoint = local->stream.endpoint;
    if ((*endpoint)->channel.control_mode != RJ_CONTROL_MANUAL || (*endpoint)->is_multicast) {
        return rj_refuse(conductor, RJ_FAULT_INVALID_CHANNEL,
                         "%s takes no destinations; publish with control-mode=manual",
                         (*endpoint)->uri);
    }
    return RJ_STEP_DONE;
}

static enum rj_step parse(struct rj_conductor *conductor, const struct rj_command *command,
                          struct rj_channel *channel, struct rj_endpoint **endpoint)
{
    RJ_REQUIRE(rj_step_of(rj_channel_parse(channel, command->text, RJ_USE_SEND_DESTINATION,
                                           &conductor->config.channel, &conductor->fault)));
    return find_endpoint(conductor, command->target_id, endpoint);
}

/* A name that does not resolve gives an unset address: its host may not be up yet. */
static enum rj_step resolve(struct rj_conductor *conductor, struct rj_task *task,
                            const struct rj_channel *channel, struct rj_address *address)
{
    enum rj_step outcome =
        rj_need_name(conductor, task, RJ_NEED_ENDPOINT_NAME, &channel->endpoint, address);
    return outcome == RJ_STEP_FAILED && conductor->fault.code == RJ_FAULT_UNKNOWN_HOST
               ? RJ_STEP_DONE
               : outcome;
}

static bool is_named(const struct rj_target *target, const struct rj_host_port *name)
{
    return target->name.port == name->port && strcmp(target->name.host, name->host) == 0;
}

/* A destination outlives its client while the endpoint does. If that client comes back and adds it
 * again, the old one would double the traffic, and go on after the new one is removed. */
static void remove_orphans(struct rj_conductor *conductor, struct rj_endpoint *endpoint,
                           const struct rj_host_port *name)
{
    RJ_LIST_EACH (target, &endpoint->targets, struct rj_target, link) {
        if (is_named(target, name) &&
            rj_index_get(conductor, RJ_INDEX_ACCOUNT, target->client_id) == NULL) {
            rj_target_remove(conductor, target);
        }
    }
}

enum rj_step rj_add_send_destination(struct rj_conductor *conductor, struct rj_task *task)
{
    struct rj_channel channel;
    struct rj_endpoint *endpoint;
    struct rj_address address;
    int32_t path = RJ_PATH_KERNEL;
    RJ_REQUIRE(parse(conductor, &task->command, &channel, &endpoint));
    RJ_REQUIRE(rj_step_of(rj_target_check_room(conductor)));
    RJ_REQUIRE(resolve(conductor, task, &channel, &address));
    if (rj_address_is_set(&address)) {
        RJ_REQUIRE(rj_need_way_to(conductor, task, endpoint, &address, &path));
    } else {
        rj_report_warning(conductor,
                          "%s; the destination is added, and its name will be looked up again",
                          conductor->fault.text);
    }
    remove_orphans(conductor, endpoint, &channel.endpoint);
    struct rj_target *target =
        rj_target_add(conductor, endpoint, task->command.correlation_id, &channel.endpoint);
    target->client_id = task->command.client_id;
    rj_target_aim(conductor, target, &address, path);
    rj_emit_success(conductor, task->command.correlation_id);
    return RJ_STEP_DONE;
}

static struct rj_target *find_by_name(const struct rj_endpoint *endpoint,
                                      const struct rj_host_port *name)
{
    RJ_LIST_EACH (target, &endpoint->targets, struct rj_target, link) {
        if (is_named(target, name)) {
            return target;
        }
    }
    return NULL;
}

static struct rj_target *find_by_address(const struct rj_endpoint *endpoint,
                                         const struct rj_address *address)
{
    RJ_LIST_EACH (target, &endpoint->targets, struct rj_target, link) {
        if (rj_address_is_set(address) && rj_address_equal(&target->address, address)) {
            return target;
        }
    }
    return NULL;
}

enum rj_step rj_remove_send_destination(struct rj_conductor *conductor, struct rj_task *task)
{
    struct rj_channel channel;
    struct rj_endpoint *endpoint;
    RJ_REQUIRE(parse(conductor, &task->command, &channel, &endpoint));
    /* As written first: that needs no look-up, and works for a name that has moved or gone. */
    struct rj_target *target = find_by_name(endpoint, &channel.endpoint);
    if (target == NULL) {
        struct rj_address address;
        RJ_REQUIRE(resolve(conductor, task, &channel, &address));
        target = find_by_address(endpoint, &address);
    }
    if (target != NULL) {
        rj_target_remove(conductor, target);
    }
    rj_emit_success(conductor, task->command.correlation_id);
    return RJ_STEP_DONE;
}

enum rj_step rj_remove_send_destination_by_id(struct rj_conductor *conductor, struct rj_task *task)
{
    struct rj_endpoint *endpoint;
    RJ_REQUIRE(find_endpoint(conductor, task->command.target_id, &endpoint));
    struct rj_target *target = rj_index_get(conductor, RJ_INDEX_TARGET, task->command.argument);
    if (target != NULL && target->endpoint == endpoint) {
        rj_target_remove(conductor, target);
    }
    rj_emit_success(conductor, task->command.correlation_id);
    return RJ_STEP_DONE;
}
