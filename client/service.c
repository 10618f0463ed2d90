/* Requesters and responders: the channels that a service's two sides need. */
#include <inttypes.h>
#include <stdio.h>

#include "client/call.h"
#include "client/link/error.h"
#include "client/resources/uri.h"

#define ADDRESS_MAX 300
#define PARAMETERS_MAX 1024
#define CHANNEL_SIZE 1536
#define RESPONSE_ID "response-correlation-id"

struct channels {
    char requests[CHANNEL_SIZE];
    char responses[CHANNEL_SIZE];
};

static bool check_address(const char *address, const char *name, struct rj_error *error)
{
    if (strlen(address) > ADDRESS_MAX) {
        return rj_error_too_long(error, name, strlen(address), ADDRESS_MAX);
    }
    const char *colon = strrchr(address, ':');
    return (colon != NULL && rj_uri_number(rj_text_of(colon + 1)) > 0 &&
            strpbrk(address, "|?= ") == NULL) ||
           rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                         "the %s must be host:port, with a port above 0, and is \"%s\"", name,
                         address);
}

static bool check_parameters(const char *parameters, struct rj_error *error)
{
    static const char *const own_keys[] = {"endpoint",  "control",    "control-mode",
                                           RESPONSE_ID, "session-id", "tags"};
    if (strlen(parameters) > PARAMETERS_MAX) {
        return rj_error_too_long(error, "service's parameters", strlen(parameters), PARAMETERS_MAX);
    }
    char channel[CHANNEL_SIZE];
    snprintf(channel, sizeof(channel), "?%s", parameters);
    for (size_t at = 0; at < RJ_COUNT_OF(own_keys); at++) {
        if (rj_uri_value(channel, own_keys[at]).length > 0) {
            return rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                                 "a service's parameters go to all of its channels, so they cannot "
                                 "have %s. Leave it out",
                                 own_keys[at]);
        }
    }
    return true;
}

static bool check_driver(struct rj_link *link, bool is_ipc, struct rj_error *error)
{
    rj_link_lock(link);
    bool is_able = rj_link_is_attached(link, error) &&
                   (link->connection->aeron_version >= RJ_SEMVER(1, is_ipc ? 49 : 48, 0) ||
                    rj_error_fail(error, RJ_ERROR_INCOMPATIBLE,
                                  "response channels need a driver of Aeron 1.48 or later, and "
                                  "1.49 over IPC. Upgrade it"));
    rj_link_unlock(link);
    return is_able;
}

static bool name_channels(struct rj_client *client, const struct rj_service *service,
                          struct channels *channels, struct rj_error *error)
{
    const char *parameters = service->parameters != NULL ? service->parameters : "";
    bool is_ipc = service->request_address == NULL;
    if (is_ipc != (service->response_address == NULL)) {
        return rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                             "a service needs both of its addresses for UDP, or neither for IPC");
    }
    if (is_ipc && service->request_stream_id == service->response_stream_id) {
        return rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                             "over IPC a responder would read its own responses. Give requests "
                             "and responses different stream ids");
    }
    if ((!is_ipc && (!check_address(service->request_address, "request address", error) ||
                     !check_address(service->response_address, "response address", error))) ||
        !check_parameters(parameters, error) || !check_driver(&client->link, is_ipc, error)) {
        return false;
    }
    bool has_more = parameters[0] != '\0';
    snprintf(channels->requests, CHANNEL_SIZE, "%s%s%s%s",
             is_ipc ? RJ_URI_IPC : RJ_URI_UDP "endpoint=", is_ipc ? "" : service->request_address,
             !has_more ? ""
             : is_ipc  ? "?"
                       : "|",
             parameters);
    snprintf(channels->responses, CHANNEL_SIZE, "%s?control-mode=response%s%s%s%s",
             is_ipc ? RJ_URI_IPC : "aeron:udp",
             is_ipc ? "" : "|control=", is_ipc ? "" : service->response_address,
             has_more ? "|" : "", parameters);
    return true;
}

bool rj_client_add_requester(struct rj_client *client, const struct rj_service *service,
                             struct rj_requester *requester, int64_t timeout_ns,
                             struct rj_error *error)
{
    *requester = (struct rj_requester){NULL, NULL};
    int64_t deadline_ns = rj_after(rj_link_now(&client->link), timeout_ns);
    struct channels channels;
    struct rj_subscription *responses =
        name_channels(client, service, &channels, error)
            ? rj_client_add_subscription(client, channels.responses, service->response_stream_id,
                                         timeout_ns, error)
            : NULL;
    if (responses == NULL) {
        return false;
    }
    char channel[2 * CHANNEL_SIZE];
    snprintf(channel, sizeof(channel), "%s%c" RESPONSE_ID "=%" PRId64, channels.requests,
             strchr(channels.requests, '?') != NULL ? '|' : '?',
             rj_subscription_registration_id(responses));
    requester->requests = rj_client_add_exclusive_publication(
        client, channel, service->request_stream_id,
        rj_max(deadline_ns - rj_link_now(&client->link), 0), error);
    if (requester->requests == NULL) {
        rj_request_release(rj_subscription_close_async(responses, NULL));
        return false;
    }
    requester->responses = responses;
    return true;
}

struct rj_subscription *rj_client_add_responder(struct rj_client *client,
                                                const struct rj_service *service,
                                                rj_client_notice_handler *on_notice, void *context,
                                                int64_t timeout_ns, struct rj_error *error)
{
    struct channels channels;
    struct rj_resource *resource =
        name_channels(client, service, &channels, error)
            ? rj_subscription_new(&client->subscriptions, channels.requests,
                                  service->request_stream_id, error)
            : NULL;
    if (resource == NULL) {
        return NULL;
    }
    resource->on_notice = on_notice;
    resource->notice_context = context;
    char *start = NULL;
    struct rj_request *request = NULL;
    bool is_named = asprintf(&start, "%s|" RESPONSE_ID "=", channels.responses) >= 0;
    rj_link_lock(&client->link);
    if (is_named) {
        *rj_subscription_response_plan(resource) =
            (struct rj_response_plan){start, service->response_stream_id};
        request = rj_call_add(resource, RJ_CALL_BLOCKING, error);
    } else {
        rj_resource_forget(resource);
        rj_error_no_memory(error);
    }
    rj_link_unlock(&client->link);
    return rj_call_finish_add(request, timeout_ns, error);
}
