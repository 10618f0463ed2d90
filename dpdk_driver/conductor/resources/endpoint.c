#include "dpdk_driver/conductor/resources/endpoint.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dpdk_driver/base/multimap.h"
#include "dpdk_driver/conductor/services/labels.h"
#include "dpdk_driver/conductor/services/needs.h"

#define KEYS_PER_ENDPOINT 3

static struct rj_key tag_key(const struct rj_udp_channel *channel)
{
    return (struct rj_key){channel->uri.channel_tag, 1};
}

static struct rj_key form_key(const struct rj_udp_channel *channel)
{
    return (struct rj_key){(int64_t)rj_text_hash(rj_text_of(channel->canonical_form)), 2};
}

bool rj_endpoints_init(struct rj_endpoints *endpoints, struct rj_services *services,
                       int32_t counter_type)
{
    *endpoints = (struct rj_endpoints){.services = services, .counter_type = counter_type};
    endpoints->index = rj_table_create(KEYS_PER_ENDPOINT * services->limits.sockets, 0);
    return endpoints->index != NULL;
}

void rj_endpoints_destroy(struct rj_endpoints *endpoints)
{
    RJ_ASSERT(endpoints->count == 0);
    rj_table_destroy(endpoints->index);
}

struct rj_endpoint *rj_endpoints_find(const struct rj_endpoints *endpoints, int64_t id)
{
    return rj_table_get(endpoints->index, rj_id_key(id));
}

/* A port that the system chose may be given either as 0 or as it turned out. */
static bool is_same_address(const struct rj_address *given, const struct rj_address *held,
                            const struct rj_endpoint *endpoint)
{
    const struct rj_socket *first = rj_endpoint_first_socket(endpoint);
    return rj_address_equal(given, held) || (held->port == 0 && rj_address_same_host(given, held) &&
                                             first != NULL && given->port == first->local.port);
}

static enum rj_step check_tagged(struct rj_task *task, const struct rj_udp_channel *channel,
                                 const struct rj_endpoint *endpoint)
{
    const struct rj_addresses *given = &channel->addresses;
    const struct rj_addresses *held = &endpoint->facts.channel.addresses;
    enum rj_control_mode mode = channel->uri.control_mode;
    if (mode != RJ_CONTROL_NONE && mode != rj_endpoint_uri(endpoint)->control_mode) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "tag %" PRId64
                         " has mismatched control-mode with %s; use the same, or another tag",
                         channel->uri.channel_tag, endpoint->facts.uri);
    }
    bool names_address = rj_address_is_set(&given->endpoint) ||
                         rj_address_is_set(&given->control) || rj_address_is_set(&given->interface);
    if (names_address && !(is_same_address(&given->endpoint, &held->endpoint, endpoint) &&
                           is_same_address(&given->control, &held->control, endpoint) &&
                           is_same_address(&given->interface, &held->interface, endpoint))) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "tag %" PRId64 " has mismatched endpoint or control with %s; give the "
                         "same addresses, none, or another tag",
                         channel->uri.channel_tag, endpoint->facts.uri);
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_endpoints_match(const struct rj_endpoints *endpoints, struct rj_task *task,
                                const struct rj_udp_channel *channel, struct rj_endpoint **endpoint)
{
    bool has_tag = channel->uri.channel_tag != RJ_NO_TAG;
    *endpoint = has_tag ? rj_table_get(endpoints->index, tag_key(channel)) : NULL;
    if (*endpoint != NULL) {
        return check_tagged(task, channel, *endpoint);
    }
    struct rj_key key = form_key(channel);
    RJ_MULTIMAP_EACH (other, endpoints->index, key, struct rj_endpoint, form_link) {
        bool tags_differ = has_tag && rj_endpoint_uri(other)->channel_tag != RJ_NO_TAG;
        if (!tags_differ && !channel->is_unique &&
            strcmp(other->facts.channel.canonical_form, channel->canonical_form) == 0) {
            *endpoint = other;
            return RJ_STEP_DONE;
        }
    }
    return rj_need_room(task, endpoints->count, task->services->limits.sockets, "channel endpoints",
                        "ramjet.limit.sockets");
}

const char *rj_endpoint_buffer_conflict(const struct rj_endpoint *endpoint,
                                        const struct rj_channel *uri)
{
    const struct rj_channel_options *held = &rj_endpoint_uri(endpoint)->options;
    if ((uri->stated & RJ_STATED_SEND_BUFFER) != 0 &&
        uri->options.send_buffer != held->send_buffer) {
        return "so-sndbuf";
    }
    if ((uri->stated & RJ_STATED_RECEIVE_BUFFER) != 0 &&
        uri->options.receive_buffer != held->receive_buffer) {
        return "so-rcvbuf";
    }
    return NULL;
}

void rj_endpoints_add(struct rj_endpoints *endpoints, struct rj_endpoint *endpoint,
                      const struct rj_task *task, const struct rj_udp_channel *channel)
{
    struct rj_services *services = endpoints->services;
    const struct rj_tracked_job *opened = task->jobs[RJ_NEED_SOCKET];
    struct rj_endpoint_facts *facts = &endpoint->facts;
    facts->id = ++endpoints->last_id;
    facts->creator = rj_header_of(&task->command);
    facts->uri = rj_reserve_copy_text(&services->reserve, task->command.text);
    facts->channel = *channel;
    endpoint->status = rj_channel_counter_create(
        services->counters, endpoints->counter_type, facts->uri, &facts->creator,
        opened != NULL ? &opened->job.socket.socket : NULL);
    rj_list_init(&endpoint->sockets);
    RJ_ASSERT(rj_table_put(endpoints->index, rj_id_key(facts->id), endpoint));
    if (channel->uri.channel_tag != RJ_NO_TAG) {
        RJ_ASSERT(rj_table_put(endpoints->index, tag_key(channel), endpoint));
    }
    if (!channel->is_unique) {
        rj_multimap_add(endpoints->index, form_key(channel), &endpoint->form_link);
    }
    endpoints->count++;
    rj_state_enter(&services->state, &endpoint->saved,
                   endpoints->counter_type == RJ_COUNTER_TYPE_SEND_CHANNEL
                       ? RJ_SAVED_SEND_ENDPOINT
                       : RJ_SAVED_RECEIVE_ENDPOINT);
}

void rj_endpoint_add_socket(struct rj_endpoint *endpoint, struct rj_endpoint_socket *held,
                            struct rj_task *task, const struct rj_command_header *owner)
{
    held->job = rj_take_socket(task);
    held->endpoint = endpoint;
    held->address_counter = rj_address_counter_create(task->services->counters, endpoint->status,
                                                      owner, rj_socket_of(held));
    rj_list_append(&endpoint->sockets, &held->link);
}

static void close_socket(struct rj_services *services, struct rj_retiree *retiree)
{
    struct rj_endpoint_socket *held = RJ_CONTAINER(retiree, struct rj_endpoint_socket, retiree);
    services->sockets_in_flux[true] -= rj_socket_of(held)->path == RJ_PATH_KERNEL;
    rj_jobs_undo(&services->jobs, held->job);
    rj_free_counter(services, held->address_counter);
    free(held);
}

static bool has_kernel_socket(const struct rj_endpoint *endpoint)
{
    RJ_LIST_EACH (held, &endpoint->sockets, struct rj_endpoint_socket, link) {
        if (rj_socket_of(held)->path == RJ_PATH_KERNEL) {
            return true;
        }
    }
    return false;
}

void rj_endpoint_remove_socket(struct rj_services *services, struct rj_endpoint *endpoint,
                               struct rj_endpoint_socket *held)
{
    rj_list_remove(&held->link);
    rj_state_forget(&services->state, &held->saved);
    /* On a DPDK port the next user's messages follow these, so its UDP port is free at once. */
    if (rj_socket_of(held)->path != RJ_PATH_KERNEL) {
        close_socket(services, &held->retiree);
        return;
    }
    /* Applications take the end of the status counter to mean that the kernel has the port back. */
    if (endpoint->users == 0 && !has_kernel_socket(endpoint) && !services->is_leaving) {
        rj_set_closing(services, endpoint->status);
        held->job->status = endpoint->status;
        endpoint->status = NULL;
    }
    /* The kernel's socket must outlast the last frames that the pipelines send from it. */
    rj_set_closing(services, held->address_counter);
    services->sockets_in_flux[true]++;
    rj_retire(services, &held->retiree, close_socket);
}

static void release(struct rj_services *services, struct rj_retiree *retiree)
{
    struct rj_endpoint *endpoint = RJ_CONTAINER(retiree, struct rj_endpoint, retiree);
    rj_free_counter(services, endpoint->destination_count);
    rj_free_counter(services, endpoint->status);
    free(endpoint->facts.uri);
    free(endpoint);
}

void rj_endpoints_remove(struct rj_endpoints *endpoints, struct rj_endpoint *endpoint)
{
    const struct rj_udp_channel *channel = &endpoint->facts.channel;
    RJ_ASSERT(endpoint->users == 0 && rj_list_is_empty(&endpoint->sockets));
    rj_set_closing(endpoints->services, endpoint->status);
    rj_state_forget(&endpoints->services->state, &endpoint->saved);
    rj_table_remove(endpoints->index, rj_id_key(endpoint->facts.id));
    rj_table_remove(endpoints->index, tag_key(channel));
    if (!channel->is_unique) {
        rj_multimap_remove(endpoints->index, form_key(channel), &endpoint->form_link);
    }
    endpoints->count--;
    rj_retire(endpoints->services, &endpoint->retiree, release);
}
