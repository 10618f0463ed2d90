/* The subscribing side of the data path. One loop serves every kind of poll: it is inlined with a
 * constant style, so each kind pays only for what it does. */
#include "client/data_path/poll.h"

#include <string.h>

#include "shm/invariant.h"

enum style {
    MESSAGES,
    CONTROLLED_MESSAGES,
    FRAGMENTS,
};

struct callback {
    rj_fragment_handler *handler;       /* for MESSAGES */
    rj_fragment_controller *controller; /* for the others */
    void *context;
};

static __attribute__((noinline, cold)) void mark_damaged(struct rj_image *image,
                                                         enum rj_image_damage damage)
{
    if (image->damage != damage) {
        rj_store_relaxed(&image->damage, damage);
        rj_store_release(image->has_damage, true);
    }
}

/* Adds a fragment that starts at `position` to the message. If it is the last, it becomes the whole
 * message and the result is true; nothing is then changed, so that it can be aborted and read
 * again. A message whose start was missed, or that has a gap, is dropped. */
static __attribute__((noinline)) bool reassemble(struct rj_image *image, int64_t position,
                                                 struct rj_fragment *fragment)
{
    if (fragment->is_first) {
        image->message_length = 0;
        image->message_reserved_value = fragment->reserved_value;
    } else if (position != image->next_fragment_position) {
        return false;
    }
    size_t length = image->message_length + fragment->length;
    if (length > (size_t)rj_max_message_length(image->log.term_length)) {
        mark_damaged(image, RJ_IMAGE_LONG_MESSAGE);
        return false;
    }
    memcpy(image->message + image->message_length, fragment->data, fragment->length);
    if (!fragment->is_last) {
        image->message_length = length;
        image->next_fragment_position = fragment->position;
        return false;
    }
    fragment->data = image->message;
    fragment->length = length;
    fragment->reserved_value = image->message_reserved_value;
    fragment->is_first = true;
    return true;
}

/* The release tells the driver that it may clean what was read. The counter of a closed image may
 * already be somebody else's. */
RJ_INLINE void advance(struct rj_image *image, int64_t position)
{
    RJ_ASSERT_DATA_PATH(position >= image->position && position % RJ_FRAME_ALIGNMENT == 0);
    rj_store_relaxed(&image->position, position);
    if (rj_likely(!rj_load_relaxed(&image->is_closed))) {
        rj_counter_set(image->position_counter, position);
    }
}

RJ_INLINE enum rj_fragment_action deliver(enum style style, const struct callback *callback,
                                          const struct rj_frame *frame, int32_t length,
                                          int64_t position, struct rj_fragment *fragment)
{
    uint8_t flags = frame->flags;
    fragment->data = frame + 1;
    fragment->length = (size_t)(length - RJ_FRAME_HEADER);
    fragment->position = position + rj_align(length, RJ_FRAME_ALIGNMENT);
    fragment->reserved_value = frame->reserved_value;
    if (style == FRAGMENTS || rj_unlikely((flags & RJ_FRAME_FLAGS_WHOLE) != RJ_FRAME_FLAGS_WHOLE)) {
        fragment->is_first = (flags & RJ_FRAME_FLAG_BEGIN) != 0;
        fragment->is_last = (flags & RJ_FRAME_FLAG_END) != 0;
        if (style != FRAGMENTS && !reassemble(fragment->image, position, fragment)) {
            fragment->is_first = true;
            fragment->is_last = true;
            return RJ_FRAGMENT_CONTINUE;
        }
    }
    if (style == MESSAGES) {
        callback->handler(callback->context, fragment);
        return RJ_FRAGMENT_CONTINUE;
    }
    return callback->controller(callback->context, fragment);
}

RJ_INLINE int poll_image(enum style style, struct rj_image *image, const struct callback *callback,
                         int limit, bool *is_broken_off)
{
    const int64_t start = image->position;
    const struct rj_frame *frame = rj_log_frame(&image->log, start);
    if (rj_load_relaxed(&frame->length) <= 0) {
        return 0;
    }
    struct rj_fragment fragment = {
        .image = image,
        .session_id = image->log.session_id,
        .stream_id = image->log.stream_id,
        .is_first = true,
        .is_last = true,
    };
    int64_t position = start;
    int64_t term_end = start + rj_log_term_remainder(&image->log, start);
    int32_t term_id = rj_log_term_id(&image->log, start);
    int count = 0;
    while (count < limit && position < term_end && rj_likely(!rj_load_relaxed(&image->is_closed))) {
        /* Pairs with the release that commits a frame. */
        int32_t length = rj_load_acquire(&frame->length);
        if (length <= 0) {
            break;
        }
        /* The stream does not wait for an untethered subscriber that has yet to hear it was
         * dropped. */
        if (rj_unlikely(frame->term_id != term_id)) {
            mark_damaged(image, RJ_IMAGE_OVERWRITTEN);
            break;
        }
        if (rj_unlikely(length < RJ_FRAME_HEADER || length > term_end - position)) {
            mark_damaged(image, RJ_IMAGE_BAD_FRAME);
            break;
        }
        enum rj_fragment_action action = RJ_FRAGMENT_CONTINUE;
        if (rj_likely(frame->type != RJ_FRAME_PAD)) {
            action = deliver(style, callback, frame, length, position, &fragment);
            if (action == RJ_FRAGMENT_ABORT) {
                break;
            }
            count++;
        }
        int64_t space = rj_align(length, RJ_FRAME_ALIGNMENT);
        position += space;
        frame = (const struct rj_frame *)((const uint8_t *)frame + space);
        if (action == RJ_FRAGMENT_BREAK) {
            *is_broken_off = true;
            break;
        }
        if (action == RJ_FRAGMENT_COMMIT) {
            advance(image, position);
        }
    }
    if (position != start) {
        advance(image, position);
    }
    return count;
}

RJ_INLINE int poll_subscription(enum style style, struct rj_subscription *subscription,
                                const struct callback *callback, int limit)
{
    rj_store_relaxed(&subscription->is_polling, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    const struct rj_image_list *list = rj_load_acquire(&subscription->list);
    int count = 0;
    if (list != NULL) {
        rj_store_release(&subscription->seen_version, list->version);
        int at = subscription->next_image < list->count ? subscription->next_image : 0;
        subscription->next_image = at + 1;
        bool is_broken_off = false;
        for (int left = list->count; left > 0 && count < limit && !is_broken_off; left--) {
            count += poll_image(style, list->images[at], callback, limit - count, &is_broken_off);
            at = at + 1 < list->count ? at + 1 : 0;
        }
    }
    rj_store_release(&subscription->is_polling, false);
    return count;
}

int rj_subscription_poll(struct rj_subscription *subscription, rj_fragment_handler *handler,
                         void *context, int limit)
{
    return poll_subscription(MESSAGES, subscription, &(struct callback){handler, NULL, context},
                             limit);
}

int rj_subscription_poll_controlled(struct rj_subscription *subscription,
                                    rj_fragment_controller *handler, void *context, int limit)
{
    return poll_subscription(CONTROLLED_MESSAGES, subscription,
                             &(struct callback){NULL, handler, context}, limit);
}

int rj_subscription_poll_fragments(struct rj_subscription *subscription,
                                   rj_fragment_controller *handler, void *context, int limit)
{
    return poll_subscription(FRAGMENTS, subscription, &(struct callback){NULL, handler, context},
                             limit);
}

int rj_image_poll(struct rj_image *image, rj_fragment_handler *handler, void *context, int limit)
{
    return poll_image(MESSAGES, image, &(struct callback){handler, NULL, context}, limit,
                      &(bool){false});
}

int rj_image_poll_controlled(struct rj_image *image, rj_fragment_controller *handler, void *context,
                             int limit)
{
    return poll_image(CONTROLLED_MESSAGES, image, &(struct callback){NULL, handler, context}, limit,
                      &(bool){false});
}

int rj_image_poll_fragments(struct rj_image *image, rj_fragment_controller *handler, void *context,
                            int limit)
{
    return poll_image(FRAGMENTS, image, &(struct callback){NULL, handler, context}, limit,
                      &(bool){false});
}
