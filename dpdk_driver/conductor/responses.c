#include "dpdk_driver/conductor/responses.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/accounts.h"
#include "dpdk_driver/conductor/interests.h"
#include "dpdk_driver/conductor/remote_stream.h"
#include "dpdk_driver/conductor/stream.h"

static struct rj_interest *find_response_interest(const struct rj_conductor *conductor, int64_t id,
                                                  bool is_ipc)
{
    const struct rj_registration *subscriber =
        rj_registration_find(conductor, id, RJ_REGISTRATION_SUBSCRIBER);
    struct rj_interest *interest = subscriber != NULL ? rj_main_interest(subscriber) : NULL;
    return interest != NULL && interest->kind == (is_ipc ? RJ_STREAM_IPC : RJ_STREAM_RECEIVED)
               ? interest
               : NULL;
}

static enum rj_step check_request_stream(struct rj_conductor *conductor,
                                         const struct rj_channel *channel)
{
    const struct rj_stream *request =
        rj_index_get(conductor, RJ_INDEX_STREAM, channel->response_id);
    if (request == NULL ||
        request->kind != (channel->is_ipc ? RJ_STREAM_IPC : RJ_STREAM_RECEIVED)) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "image.correlationId=%" PRId64
                         " not found; give that of the request's image",
                         channel->response_id);
    }
    bool wants_response = channel->is_ipc ? rj_as_local(request)->response_id >= 0
                                          : rj_as_remote(request)->wants_response;
    if (!wants_response) {
        return rj_refuse(
            conductor, RJ_FAULT_GENERIC,
            "image.correlationId=%" PRId64
            " did not request a response channel; its publication needs response-correlation-id",
            channel->response_id);
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_response_check(struct rj_conductor *conductor, struct rj_channel *channel)
{
    int64_t id = channel->response_id;
    if (channel->control_mode != RJ_CONTROL_RESPONSE) {
        if (id != RJ_NO_RESPONSE &&
            find_response_interest(conductor, id, channel->is_ipc) == NULL) {
            return rj_refuse(
                conductor, RJ_FAULT_GENERIC,
                "unable to find response subscription for response-correlation-id=%" PRId64, id);
        }
        return RJ_STEP_DONE;
    }
    if (id == RJ_NO_RESPONSE) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "control-mode=response needs response-correlation-id: the correlation id "
                         "of the request's image");
    }
    if (id != RJ_RESPONSE_PROTOTYPE) {
        return check_request_stream(conductor, channel);
    }
    channel->stated &= ~(unsigned)RJ_STATED_POSITION;
    channel->options.term_length = RJ_TERM_MIN;
    channel->options.publication_window = RJ_TERM_MIN / 2;
    return RJ_STEP_DONE;
}

static void set_invitation(struct rj_conductor *conductor, struct rj_local_stream *local,
                           bool is_wanted)
{
    const struct rj_remote_stream *request =
        rj_as_remote(rj_index_get(conductor, RJ_INDEX_STREAM, local->response_id));
    local->awaits_requester = is_wanted;
    if (request != NULL && request->stream.endpoint != NULL) {
        struct rj_receiver_message message =
            rj_remote_stream_message(request, RJ_RECEIVE_SET_RESPONSE);
        message.response.is_wanted = is_wanted;
        message.response.session_id = local->stream.log.session_id;
        rj_tell_receiver(conductor, &message);
    }
}

void rj_response_begin(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    if (!local->is_response || local->response_id < 0) {
        return;
    }
    if (local->stream.kind == RJ_STREAM_IPC) {
        rj_response_on_invitation(conductor, local->response_id, local->stream.log.session_id);
    } else {
        set_invitation(conductor, local, true);
    }
}

void rj_response_stop_inviting(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    set_invitation(conductor, local, false);
}

void rj_response_end(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    if (!local->is_response) {
        return;
    }
    if (local->awaits_requester) {
        rj_response_stop_inviting(conductor, local);
    }
    struct rj_local_stream *heir = NULL;
    RJ_LIST_EACH (stream, rj_streams_of(conductor, local->stream.log.stream_id), struct rj_stream,
                  topic_link) {
        struct rj_local_stream *other = rj_as_local(stream);
        if (other != NULL && other->is_response && other->response_id == local->response_id &&
            stream->state == RJ_STREAM_ACTIVE) {
            heir = other;
        }
    }
    if (heir != NULL) {
        rj_response_begin(conductor, heir);
    }
}

void rj_response_on_invitation(struct rj_conductor *conductor, int64_t request_id,
                               int32_t session_id)
{
    const struct rj_local_stream *request =
        rj_as_local(rj_index_get(conductor, RJ_INDEX_STREAM, request_id));
    if (request == NULL || request->is_response) {
        return;
    }
    struct rj_interest *interest = find_response_interest(conductor, request->response_id,
                                                          request->stream.kind == RJ_STREAM_IPC);
    /* An answer to a request that has been closed and replaced may still be on its way. */
    if (interest != NULL && interest->is_response &&
        (request->stream.state == RJ_STREAM_ACTIVE || request_id >= interest->request_id)) {
        interest->request_id = request_id;
        rj_interest_pin(conductor, interest, session_id);
    }
}
