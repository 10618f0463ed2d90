#include "dpdk_driver/conductor/rejection.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/readers.h"
#include "dpdk_driver/conductor/remote_stream.h"
#include "dpdk_driver/conductor/report.h"

static void tell_publishers(struct rj_conductor *conductor, const struct rj_stream *stream,
                            const struct rj_address *source, struct rj_event *event)
{
    event->type = RJ_EVENT_PUBLICATION_ERROR;
    event->id = stream->id;
    event->session_id = stream->log.session_id;
    event->stream_id = stream->log.stream_id;
    event->reporter.address_type =
        source->family == RJ_FAMILY_IPV6 ? RJ_REPORTER_IPV6 : RJ_REPORTER_IPV4;
    event->reporter.port = source->port;
    memcpy(event->reporter.address, source->bytes, sizeof(event->reporter.address));
    rj_fault_set(&conductor->fault, (enum rj_fault_code)event->code, 0, "%.*s",
                 RJ_TEXT_ARGUMENTS(event->text));
    rj_report_fault(conductor, &conductor->fault, "a receiver's answer to",
                    rj_text_of(stream->channel));
    rj_emit(conductor, event);
}

void rj_rejection_on_message(struct rj_conductor *conductor,
                             const struct rj_conductor_message *message)
{
    const struct rj_error_frame *frame = &message->error.frame;
    const struct rj_stream *stream = rj_index_get(conductor, RJ_INDEX_STREAM, message->id);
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
    tell_publishers(conductor, stream, &message->source, &event);
}

/* All its readers go, since they share the one log; they come back when the rejection has worn off.
 */
static void reject_ipc(struct rj_conductor *conductor, struct rj_local_stream *local,
                       struct rj_text reason)
{
    struct rj_address loopback = rj_address_ipv4(htonl(INADDR_LOOPBACK), 0);
    struct rj_event event = {
        .other_id = RJ_NULL_ID,
        .code = RJ_FAULT_IMAGE_REJECTED,
        .text = reason,
        .reporter = {.receiver_id = RJ_NULL_ID, .group_tag = RJ_NULL_ID},
    };
    tell_publishers(conductor, &local->stream, &loopback, &event);
    local->shunned_until_ns = rj_after(conductor->now.ns, conductor->config.image_liveness_ns);
    rj_readers_shun_all(conductor, &local->stream);
}

/* The first reason stands. The image then hears nothing, and so times out. */
static void reject_remote(struct rj_conductor *conductor, struct rj_remote_stream *remote,
                          struct rj_text reason)
{
    if (remote->rejection == NULL && remote->stream.endpoint != NULL) {
        struct rj_receiver_message message =
            rj_remote_stream_message(remote, RJ_RECEIVE_REJECT_IMAGE);
        remote->rejection = rj_copy_text(reason);
        message.reason = remote->rejection;
        rj_tell_receiver(conductor, &message);
    }
}

enum rj_step rj_reject_stream(struct rj_conductor *conductor, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    struct rj_stream *stream = rj_index_get(conductor, RJ_INDEX_STREAM, command->target_id);
    if (command->text.length > RJ_REJECT_REASON_MAX) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC, "a reason may have %d bytes; shorten it",
                         RJ_REJECT_REASON_MAX);
    }
    if (stream == NULL || stream->kind == RJ_STREAM_SENT) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "there is no UDP or IPC image with correlation id %" PRId64
                         "; a spy's cannot be rejected",
                         command->target_id);
    }
    if (stream->kind == RJ_STREAM_IPC) {
        reject_ipc(conductor, rj_as_local(stream), command->text);
    } else {
        reject_remote(conductor, rj_as_remote(stream), command->text);
    }
    rj_conductor_count(conductor, RJ_SYSTEM_IMAGES_REJECTED);
    rj_emit_success(conductor, command->correlation_id);
    return RJ_STEP_DONE;
}
