#include "dpdk_driver/conductor/resources/responses.h"

#include <inttypes.h>

static struct rj_driver_subscription *find_subscription(const struct rj_resources *resources,
                                                        int64_t id, bool is_ipc)
{
    struct rj_driver_subscription *subscription =
        rj_subscriptions_find(&resources->subscriptions, id);
    enum rj_subscription_kind kind = is_ipc ? RJ_SUBSCRIPTION_IPC : RJ_SUBSCRIPTION_NETWORK;
    return subscription != NULL && subscription->facts.kind == kind ? subscription : NULL;
}

static enum rj_step check_request(const struct rj_resources *resources, struct rj_task *task,
                                  const struct rj_channel *uri)
{
    const struct rj_stream *request = rj_streams_find(&resources->streams, uri->response_id);
    const struct rj_driver_publication *publication = rj_as_publication(request);
    const struct rj_driver_image *image = rj_as_image(request);
    if (uri->is_ipc ? publication == NULL || publication->endpoint != NULL : image == NULL) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "image.correlationId=%" PRId64
                         " not found; give that of the request's image",
                         uri->response_id);
    }
    if (uri->is_ipc ? publication->facts.response_id < 0 : !image->facts.wants_response) {
        return rj_refuse(
            task, RJ_FAULT_GENERIC,
            "image.correlationId=%" PRId64
            " did not request a response channel; its publication needs response-correlation-id",
            uri->response_id);
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_responses_check(const struct rj_resources *resources, struct rj_task *task,
                                struct rj_channel *uri)
{
    int64_t id = uri->response_id;
    if (uri->control_mode != RJ_CONTROL_RESPONSE) {
        if (id != RJ_NO_RESPONSE && find_subscription(resources, id, uri->is_ipc) == NULL) {
            return rj_refuse(
                task, RJ_FAULT_GENERIC,
                "unable to find response subscription for response-correlation-id=%" PRId64, id);
        }
        return RJ_STEP_DONE;
    }
    if (id == RJ_NO_RESPONSE) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "control-mode=response needs response-correlation-id: the correlation id "
                         "of the request's image");
    }
    if (id != RJ_RESPONSE_PROTOTYPE) {
        return check_request(resources, task, uri);
    }
    uri->stated &= ~(unsigned)RJ_STATED_POSITION;
    uri->options.term_length = RJ_TERM_MIN;
    uri->options.publication_window = RJ_TERM_MIN / 2;
    return RJ_STEP_DONE;
}

static void set_invitation(struct rj_resources *resources,
                           struct rj_driver_publication *publication, bool is_wanted)
{
    const struct rj_driver_image *request =
        rj_as_image(rj_streams_find(&resources->streams, publication->facts.response_id));
    publication->awaits_requester = is_wanted;
    rj_state_touch(&resources->streams.services->state, &publication->stream.saved);
    if (request != NULL) {
        rj_images_set_response(&resources->images, request, is_wanted,
                               publication->stream.log.session_id);
    }
}

void rj_responses_begin(struct rj_resources *resources, struct rj_driver_publication *publication)
{
    if (!publication->facts.is_response || publication->facts.response_id < 0) {
        return;
    }
    if (publication->endpoint == NULL) {
        rj_responses_on_invitation(resources, publication->facts.response_id,
                                   publication->stream.log.session_id);
    } else {
        set_invitation(resources, publication, true);
    }
}

void rj_responses_resume(struct rj_resources *resources, struct rj_driver_publication *publication,
                         bool was_inviting)
{
    if (publication->facts.is_response && publication->endpoint != NULL &&
        (was_inviting || (publication->stream.state == RJ_STREAM_ACTIVE &&
                          rj_publications_newest_response(&resources->publications, publication,
                                                          false) == publication))) {
        rj_responses_begin(resources, publication);
    }
}

void rj_responses_stop_inviting(struct rj_resources *resources,
                                struct rj_driver_publication *publication)
{
    set_invitation(resources, publication, false);
}

void rj_responses_end(struct rj_resources *resources, struct rj_driver_publication *publication)
{
    if (!publication->facts.is_response) {
        return;
    }
    if (publication->awaits_requester) {
        rj_responses_stop_inviting(resources, publication);
    }
    struct rj_driver_publication *heir =
        rj_publications_newest_response(&resources->publications, publication, true);
    if (heir != NULL) {
        rj_responses_begin(resources, heir);
    }
}

static bool is_receiving(const struct rj_driver_subscription *subscription)
{
    RJ_LIST_EACH (subscriber, &subscription->subscribers, struct rj_subscriber, subscription_link) {
        if (subscriber->stream->is_image && subscriber->stream->state == RJ_STREAM_ACTIVE &&
            subscriber->stream->log.session_id == subscription->facts.session_id) {
            return true;
        }
    }
    return false;
}

/* An answer to a request that has been closed and replaced may still be on its way. One to an older
 * request that is open is repeated until it is taken, and again by each successor of the
 * responder's driver, so it waits for the newer one's image to end. */
static bool may_answer(const struct rj_driver_publication *request,
                       const struct rj_driver_subscription *subscription)
{
    return request->stream.facts.id >= subscription->facts.request_id ||
           (request->stream.state == RJ_STREAM_ACTIVE && !is_receiving(subscription));
}

void rj_responses_on_invitation(struct rj_resources *resources, int64_t request_id,
                                int32_t session_id)
{
    const struct rj_driver_publication *request =
        rj_publications_find(&resources->publications, request_id);
    if (request == NULL || request->facts.is_response) {
        return;
    }
    struct rj_driver_subscription *subscription =
        find_subscription(resources, request->facts.response_id, request->endpoint == NULL);
    if (subscription != NULL && subscription->facts.is_response &&
        may_answer(request, subscription) &&
        rj_subscriptions_pin(&resources->subscriptions, subscription, request_id, session_id)) {
        rj_resources_link(resources, subscription);
    }
}
