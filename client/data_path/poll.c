/* The subscribing side of the data path. One loop serves every kind of poll: it is inlined with a
 * constant style, so each kind pays only for what it does.
 *
 * A C++ handler may throw through it. The file is built with -fexceptions, so that the cleanup
 * attributes run then; they cost nothing otherwise. */
#include "client/data_path/poll.h"

#include <string.h>

#include "shm/invariant.h"

enum style {
    MESSAGES,
    CONTROLLED_MESSAGES,
    FRAGMENTS,
    BLOCKS,
};

struct callback {
    rj_fragment_handler *handler;       /* for MESSAGES */
    rj_fragment_controller *controller; /* for CONTROLLED_MESSAGES and FRAGMENTS */
    void *context;
    rj_block_handler *block_handler;
    bool is_bounded;
    int64_t bound; /* no frame that starts at or after it is read */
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

/* Returns the length of the frame at `position`, which has `room` bytes left in its term; or 0 if
 * there is none yet, or it is damaged. */
RJ_INLINE int32_t length_of(struct rj_image *image, const struct rj_frame *frame, int32_t term_id,
                            int64_t room)
{
    /* Pairs with the release that commits a frame. */
    int32_t length = rj_load_acquire(&frame->length);
    if (length <= 0) {
        return 0;
    }
    /* The stream does not wait for an untethered subscriber that has yet to hear it was dropped. */
    if (rj_unlikely(frame->term_id != term_id)) {
        mark_damaged(image, RJ_IMAGE_OVERWRITTEN);
        return 0;
    }
    if (rj_unlikely(length < RJ_FRAME_HEADER || length > room)) {
        mark_damaged(image, RJ_IMAGE_BAD_FRAME);
        return 0;
    }
    return length;
}

RJ_INLINE void consume_block(const struct rj_block *block)
{
    advance(block->image, block->position);
}

/* Padding is a block by itself, as only its header has been written. */
static int poll_block(struct rj_image *image, const struct callback *callback, int limit)
{
    const struct rj_log *log = &image->log;
    const int64_t start = image->position;
    int32_t room = rj_log_term_remainder(log, start);
    int32_t term_id = rj_log_term_id(log, start);
    int32_t size = 0;
    bool is_padding = false;
    while (size < room && size < limit && !is_padding && !rj_load_relaxed(&image->is_closed)) {
        const struct rj_frame *frame = rj_log_frame(log, start + size);
        int32_t space =
            (int32_t)rj_align(length_of(image, frame, term_id, room - size), RJ_FRAME_ALIGNMENT);
        if (space == 0 || (size > 0 && (frame->type == RJ_FRAME_PAD || space > limit - size))) {
            break;
        }
        is_padding = frame->type == RJ_FRAME_PAD;
        size += space;
    }
    if (size > 0) {
        __attribute__((cleanup(consume_block))) struct rj_block block = {
            .data = rj_log_frame(log, start),
            .length = (size_t)size,
            .position = start + size,
            .image = image,
            .session_id = log->session_id,
            .stream_id = log->stream_id,
            .term_id = term_id,
            .term_offset = log->term_length - room,
            .is_padding = is_padding,
        };
        callback->block_handler(callback->context, &block);
    }
    return size;
}

/* If a handler throws, its message counts as consumed. */
RJ_INLINE void consume_thrown(const struct rj_fragment **in_handler)
{
    if (*in_handler != NULL) {
        advance((*in_handler)->image, (*in_handler)->position);
    }
}

RJ_INLINE int poll_image(enum style style, struct rj_image *image, const struct callback *callback,
                         int limit, bool *is_broken_off)
{
    if (style == BLOCKS) {
        return poll_block(image, callback, limit);
    }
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
    int64_t end = callback->is_bounded ? rj_min(term_end, callback->bound) : term_end;
    while (count < limit && position < end && rj_likely(!rj_load_relaxed(&image->is_closed))) {
        int32_t length = length_of(image, frame, term_id, term_end - position);
        if (length == 0) {
            break;
        }
        enum rj_fragment_action action = RJ_FRAGMENT_CONTINUE;
        if (rj_likely(frame->type != RJ_FRAME_PAD)) {
            /* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the cleanup reads it. */
            __attribute__((cleanup(consume_thrown))) const struct rj_fragment *in_handler =
                &fragment;
            action = deliver(style, callback, frame, length, position, &fragment);
            in_handler = NULL;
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

RJ_INLINE void end_poll(struct rj_subscription **subscription)
{
    rj_store_release(&(*subscription)->is_polling, false);
}

RJ_INLINE int poll_subscription(enum style style, struct rj_subscription *subscription,
                                const struct callback *callback, int limit)
{
    __attribute__((cleanup(end_poll))) struct rj_subscription *polled = subscription;
    rj_store_relaxed(&polled->is_polling, true);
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

int rj_image_poll_bounded(struct rj_image *image, rj_fragment_handler *handler, void *context,
                          int64_t bound, int limit)
{
    struct callback callback = {handler, NULL, context, .is_bounded = true, .bound = bound};
    return poll_image(MESSAGES, image, &callback, limit, &(bool){false});
}

int rj_image_poll_bounded_controlled(struct rj_image *image, rj_fragment_controller *handler,
                                     void *context, int64_t bound, int limit)
{
    struct callback callback = {NULL, handler, context, .is_bounded = true, .bound = bound};
    return poll_image(CONTROLLED_MESSAGES, image, &callback, limit, &(bool){false});
}

int rj_subscription_poll_blocks(struct rj_subscription *subscription, rj_block_handler *handler,
                                void *context, int length_limit)
{
    struct callback callback = {.context = context, .block_handler = handler};
    return poll_subscription(BLOCKS, subscription, &callback, length_limit);
}

int rj_image_poll_block(struct rj_image *image, rj_block_handler *handler, void *context,
                        int length_limit)
{
    struct callback callback = {.context = context, .block_handler = handler};
    return poll_block(image, &callback, length_limit);
}

/* The length of the frame at a position that the poller has not passed, or 0. */
static int32_t length_at(struct rj_image *image, int64_t position)
{
    const struct rj_log *log = &image->log;
    if (position - image->position >= log->term_length || rj_load_relaxed(&image->is_closed)) {
        return 0;
    }
    return length_of(image, rj_log_frame(log, position), rj_log_term_id(log, position),
                     rj_log_term_remainder(log, position));
}

/* Whether whole frames lead from the image's position to this one. */
static bool is_reachable(struct rj_image *image, int64_t position)
{
    int64_t reached =
        position >= image->peeked ? rj_max(image->peeked, image->position) : image->position;
    for (int32_t length; reached < position && (length = length_at(image, reached)) > 0;) {
        reached += rj_align(length, RJ_FRAME_ALIGNMENT);
    }
    return reached == position;
}

int64_t rj_image_peek(struct rj_image *image, int64_t from, rj_fragment_controller *handler,
                      void *context, int64_t bound)
{
    if (!is_reachable(image, from)) {
        return -1;
    }
    struct callback callback = {NULL, handler, context};
    struct rj_fragment fragment = {
        .image = image, .session_id = image->log.session_id, .stream_id = image->log.stream_id};
    enum rj_fragment_action action = RJ_FRAGMENT_CONTINUE;
    int64_t position = from;
    int64_t result = from;
    int32_t length;
    while (action != RJ_FRAGMENT_BREAK && position < bound &&
           (length = length_at(image, position)) > 0) {
        const struct rj_frame *frame = rj_log_frame(&image->log, position);
        bool is_padding = frame->type == RJ_FRAME_PAD;
        if (!is_padding && (action = deliver(FRAGMENTS, &callback, frame, length, position,
                                             &fragment)) == RJ_FRAGMENT_ABORT) {
            break;
        }
        position += rj_align(length, RJ_FRAME_ALIGNMENT);
        result = is_padding || fragment.is_last ? position : result;
    }
    image->peeked = result;
    return result;
}

bool rj_image_set_position(struct rj_image *image, int64_t position)
{
    bool is_possible = is_reachable(image, position);
    if (is_possible) {
        advance(image, position);
    }
    return is_possible;
}
