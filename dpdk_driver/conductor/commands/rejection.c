#include "dpdk_driver/conductor/commands/rejection.h"

#include <inttypes.h>
#include <netinet/in.h>

#include "dpdk_driver/conductor/services/needs.h"

static void tell_publishers(struct rj_services *services, const struct rj_stream *stream,
                            const struct rj_address *source, struct rj_event *event)
{
    event->type = RJ_EVENT_PUBLICATION_ERROR;
    event->id = stream->facts.id;
    event->session_id = stream->log.session_id;
    event->stream_id = stream->log.stream_id;
    event->reporter.address_type =
        source->family == RJ_FAMILY_IPV6 ? RJ_REPORTER_IPV6 : RJ_REPORTER_IPV4;
    event->reporter.port = source->port;
    memcpy(event->reporter.address, source->bytes, sizeof(event->reporter.address));
    struct rj_fault fault;
    rj_fault_set(&fault, (enum rj_fault_code)event->code, 0, "%.*s",
                 RJ_TEXT_ARGUMENTS(event->text));
    rj_errors_report(&services->errors, &fault, "a receiver's answer to", stream->facts.channel);
    rj_emit(services, RJ_EVERY_CLIENT, event);
}

void rj_on_receiver_error(const struct rj_resources *resources,
                          const struct rj_conductor_message *message)
{
    const struct rj_error_frame *frame = &message->error.frame;
    const struct rj_stream *stream = rj_streams_find(&resources->streams, message->id);
    if (stream == NULL) {
        return;
    }
    struct rj_event event = {
        .other_id = message->error.destination_id,
        .code = frame->code >= 0 ? frame->code : RJ_FAULT_GENERIC,
        .text = {message->error.text, frame->text_length},
        .reporter.receiver_id = frame->receiver_id,
        .reporter.group_tag =
            (frame->header.flags & RJ_ERROR_FLAG_GROUP_TAG) != 0 ? frame->group_tag : RJ_NULL_ID,
    };
    tell_publishers(resources->streams.services, stream, &message->source, &event);
}

static void reject_ipc(struct rj_services *services, struct rj_driver_publication *publication,
                       struct rj_text reason)
{
    struct rj_address loopback = rj_address_ipv4(htonl(INADDR_LOOPBACK), 0);
    struct rj_event event = {
        .other_id = RJ_NULL_ID,
        .code = RJ_FAULT_IMAGE_REJECTED,
        .text = reason,
        .reporter = {.receiver_id = RJ_NULL_ID, .group_tag = RJ_NULL_ID},
    };
    tell_publishers(services, &publication->stream, &loopback, &event);
    rj_publication_reject(services, publication);
}

enum rj_step rj_reject_image(struct rj_resources *resources, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    const struct rj_stream *stream = rj_streams_find(&resources->streams, command->target_id);
    struct rj_driver_publication *publication = rj_as_publication(stream);
    if (command->text.length > RJ_REJECT_REASON_MAX) {
        return rj_refuse(task, RJ_FAULT_GENERIC, "a reason may have %d bytes; shorten it",
                         RJ_REJECT_REASON_MAX);
    }
    if (stream == NULL || (publication != NULL && publication->endpoint != NULL)) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "there is no UDP or IPC image with correlation id %" PRId64
                         "; a spy's cannot be rejected",
                         command->target_id);
    }
    if (publication != NULL) {
        reject_ipc(task->services, publication, command->text);
    } else {
        RJ_REQUIRE(rj_need_memory(task));
        rj_images_reject(&resources->images, rj_as_image(stream), command->text);
    }
    rj_count(task->services, RJ_SYSTEM_IMAGES_REJECTED);
    return rj_succeed(task);
}

int64_t rj_rejecting_client(const struct rj_resources *resources, int64_t image_id)
{
    const struct rj_stream *stream = rj_streams_find(&resources->streams, image_id);
    int64_t found = 0;
    for (int list = 0; stream != NULL && list < 2; list++) {
        RJ_LIST_EACH (subscriber, list == 0 ? &stream->subscribers : &stream->resting_subscribers,
                      struct rj_subscriber, link) {
            const struct rj_driver_client *client = rj_clients_find(
                &resources->clients, subscriber->subscription->registration.client_id);
            if (client == NULL || !client->facts.is_stock) {
                continue;
            }
            if (found != 0 && found != client->facts.id) {
                return 0;
            }
            found = client->facts.id;
        }
    }
    return found;
}
