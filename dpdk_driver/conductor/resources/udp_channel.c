#include "dpdk_driver/conductor/resources/udp_channel.h"

#include "dpdk_driver/base/text_buffer.h"
#include "dpdk_driver/conductor/services/needs.h"

static int last_byte(const struct rj_address *address)
{
    return address->family == RJ_FAMILY_IPV6 ? 15 : 3;
}

struct rj_address rj_control_group(const struct rj_address *data_group)
{
    struct rj_address group = *data_group;
    group.bytes[last_byte(&group)]++;
    return group;
}

static enum rj_step need_interface(struct rj_task *task, const struct rj_interface_pattern *pattern,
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
    return rj_need_interface(task, pattern,
                             rj_address_is_set(peer) ? peer->family : (uint16_t)RJ_FAMILY_IPV4,
                             is_multicast ? &addresses->endpoint : NULL, &addresses->interface);
}

static bool families_differ(const struct rj_address *a, const struct rj_address *b)
{
    return rj_address_is_set(a) && rj_address_is_set(b) && a->family != b->family;
}

static enum rj_step need_addresses(struct rj_task *task, const struct rj_channel *uri,
                                   struct rj_addresses *addresses)
{
    const struct rj_address *endpoint = &addresses->endpoint;
    RJ_REQUIRE(rj_need_name(task, RJ_NEED_ENDPOINT_NAME, &uri->endpoint, &addresses->endpoint));
    RJ_REQUIRE(rj_need_name(task, RJ_NEED_CONTROL_NAME, &uri->control, &addresses->control));
    if (rj_address_is_multicast(endpoint) && endpoint->bytes[last_byte(endpoint)] % 2 == 0) {
        return rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                         "the multicast group %s ends in an even byte; choose an odd one, as the "
                         "next address carries its control traffic",
                         rj_address_format_host(endpoint).text);
    }
    if (uri->sources.count + uri->control_sources.count > 0 &&
        !(endpoint->family == RJ_FAMILY_IPV4 && rj_address_is_multicast(endpoint))) {
        return rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                         "it lists sources, which only an IPv4 multicast group has; give such an "
                         "endpoint in the same URI, or remove the list");
    }
    RJ_REQUIRE(need_interface(task, &uri->interface, addresses));
    if (families_differ(endpoint, &addresses->control) ||
        families_differ(endpoint, &addresses->interface)) {
        return rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                         "it mixes IPv4 and IPv6 addresses; use one kind");
    }
    return RJ_STEP_DONE;
}

/* A name counts as it is written, so that the form stays the same when the name moves. */
static void write_half(struct rj_text_buffer *form, const struct rj_host_port *written,
                       const struct rj_address *resolved)
{
    if (written != NULL && rj_host_is_given(written)) {
        rj_text_buffer_text(form, written->host);
        rj_text_buffer_character(form, ':');
        rj_text_buffer_number(form, written->port);
    } else {
        bool is_open = rj_address_is_wildcard(resolved) && resolved->port == 0;
        rj_text_buffer_text(form, is_open ? "*" : rj_address_format(resolved).text);
    }
    rj_text_buffer_character(form, '|');
}

enum rj_step rj_need_uri(struct rj_task *task, enum rj_channel_use use, struct rj_channel *uri)
{
    struct rj_fault warning;
    if (rj_command_is_add(task->command.type) &&
        rj_channel_find_near_miss(task->command.text, &warning)) {
        rj_errors_advise(&task->services->errors, warning.text);
    }
    return rj_step_of(rj_channel_parse(uri, task->command.text, use,
                                       &task->services->config.channel, task->fault));
}

enum rj_step rj_need_channel(struct rj_task *task, enum rj_channel_use use,
                             struct rj_udp_channel *channel)
{
    RJ_REQUIRE(rj_need_uri(task, use, &channel->uri));
    if (!channel->uri.is_ipc) {
        RJ_REQUIRE(need_addresses(task, &channel->uri, &channel->addresses));
        rj_udp_channel_form(channel);
    }
    return RJ_STEP_DONE;
}

void rj_udp_channel_form(struct rj_udp_channel *channel)
{
    const struct rj_channel *uri = &channel->uri;
    const struct rj_addresses *addresses = &channel->addresses;
    bool is_multicast = rj_address_is_multicast(&addresses->endpoint);
    struct rj_text_buffer form =
        rj_text_buffer_on(channel->canonical_form, sizeof(channel->canonical_form));
    write_half(&form, is_multicast ? NULL : &uri->control, &addresses->interface);
    write_half(&form, is_multicast ? NULL : &uri->endpoint, &addresses->endpoint);
    /* A publication's control-sources are left out, so that a spy finds it. */
    for (int32_t index = 0; index < uri->sources.count; index++) {
        struct rj_address source = rj_address_ipv4(uri->sources.addresses[index], 0);
        write_half(&form, NULL, &source);
    }
    bool has_endpoint = rj_host_is_given(&uri->endpoint);
    bool has_control = rj_host_is_given(&uri->control);
    channel->is_unique = !is_multicast && ((!has_endpoint && !has_control) ||
                                           (has_endpoint && uri->endpoint.port == 0) ||
                                           (has_control && uri->control.port == 0));
}
