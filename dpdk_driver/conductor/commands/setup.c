#include "dpdk_driver/conductor/commands/setup.h"

#include "dpdk_driver/conductor/services/needs.h"

/* The oldest that wants it, or NULL. */
static const struct rj_driver_subscription *find_subscription(const struct rj_resources *resources,
                                                              const struct rj_task *task)
{
    const struct rj_setup_frame *setup = &task->message.setup;
    RJ_EACH_SUBSCRIPTION (subscription, &resources->subscriptions, setup->stream_id) {
        if (subscription->endpoint != NULL &&
            subscription->endpoint->facts.id == task->message.endpoint_id &&
            rj_subscription_wants(subscription, setup->session_id)) {
            return subscription;
        }
    }
    return NULL;
}

/* The texts leave out the session and the source, so that a flood makes few distinct errors. */
static enum rj_step check(const struct rj_resources *resources, struct rj_task *task,
                          const struct rj_endpoint *endpoint, int32_t window)
{
    const struct rj_setup_frame *setup = &task->message.setup;
    const struct rj_services *services = task->services;
    if (!rj_term_length_is_valid(setup->term_length) || !rj_mtu_is_valid(setup->mtu) ||
        !rj_term_offset_is_valid(setup->term_offset, setup->term_length) ||
        rj_term_count(setup->term_id, setup->initial_term_id) < 0) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "a SETUP has a term length, MTU or position that no Aeron sender has");
    }
    if (setup->mtu > window) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "the sender's mtuLength=%d > initialWindowLength=%d; raise rcv-wnd, or "
                         "lower the sender's mtu",
                         setup->mtu, window);
    }
    int32_t sessions = 0;
    RJ_EACH_IMAGE (image, &resources->images, setup->stream_id) {
        sessions += image->endpoint == endpoint;
    }
    if (sessions >= services->config.stream_session_limit) {
        return rj_refuse(
            task, RJ_FAULT_GENERIC,
            "stream %d is at its session limit of %d; raise aeron.driver.stream.session.limit",
            setup->stream_id, services->config.stream_session_limit);
    }
    RJ_REQUIRE(rj_need_room(task, setup->term_length - 1, services->limits.remote_term_length,
                            "bytes in a sender's term", "ramjet.limit.remote.term.length"));
    return rj_need_room(task, resources->images.count, services->limits.images, "images",
                        "ramjet.limit.images");
}

static enum rj_step admit(struct rj_resources *resources, struct rj_task *task,
                          const struct rj_driver_subscription *subscription)
{
    const struct rj_setup_frame *setup = &task->message.setup;
    const struct rj_transport *transport =
        rj_transports_find(&resources->receive_endpoints, task->message.id);
    int32_t window = (int32_t)rj_min(
        rj_endpoint_uri(subscription->endpoint)->options.receiver_window, setup->term_length / 2);
    RJ_REQUIRE(check(resources, task, subscription->endpoint, window));
    if (task->message.image_id == 0) {
        task->message.image_id = rj_command_ring_next_id(&resources->ids);
    }
    if (rj_streams_find(&resources->streams, task->message.image_id) != NULL) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "a fresh id is in use; a client is writing over " RJ_CNC_FILE);
    }
    struct rj_log_wish wish = {
        .id = task->message.image_id,
        .is_image = true,
        .term_length = setup->term_length,
        .is_sparse = subscription->facts.is_sparse,
        .position = rj_setup_position(setup),
        .length = rj_backing_first_length(window),
        .path = transport != NULL ? rj_socket_of(&transport->socket)->path : RJ_PATH_KERNEL,
    };
    RJ_REQUIRE(rj_need_memory(task));
    RJ_REQUIRE(rj_need_log(task, &wish));
    RJ_REQUIRE(rj_need_counters(
        task, RJ_COUNTERS_PER_TASK +
                  rj_subscriptions_count(&resources->subscriptions, setup->stream_id)));
    rj_images_add(&resources->images, task, subscription, window);
    return RJ_STEP_DONE;
}

void rj_refuse_setup(struct rj_services *services, int64_t endpoint_id,
                     const struct rj_setup_frame *setup)
{
    struct rj_receiver_message message = {
        .kind = RJ_RECEIVE_REFUSE_SESSION,
        .endpoint_id = endpoint_id,
        .session_id = setup->session_id,
        .stream_id = setup->stream_id,
    };
    rj_tell_receiver(services, &message);
}

enum rj_step rj_on_setup(struct rj_resources *resources, struct rj_task *task)
{
    const struct rj_driver_subscription *subscription = find_subscription(resources, task);
    enum rj_step outcome =
        subscription != NULL ? admit(resources, task, subscription) : RJ_STEP_FAILED;
    if (outcome == RJ_STEP_FAILED) {
        if (subscription != NULL) {
            rj_errors_report(&task->services->errors, task->fault, "making an image",
                             subscription->endpoint->facts.uri);
        }
        rj_refuse_setup(task->services, task->message.endpoint_id, &task->message.setup);
    }
    return outcome;
}
