#include "dpdk_driver/sender/cast.h"

/* Then other publications, and status messages, have a turn. */
#define PACKETS_PER_TURN 64
#define PATIENCE_NS (100 * RJ_MILLISECOND)
#define PATIENCE_OF_OTHER_PATHS_NS RJ_MILLISECOND

static bool is_another_path_ready(const struct rj_tx_context *context,
                                  const struct rj_tx_group *group, int32_t path)
{
    if (group->count > RJ_TX_FEW_DESTINATIONS) {
        return false;
    }
    RJ_LIST_EACH (other, &group->destinations, struct rj_tx_destination, link) {
        if (other->has_address && other->route.path != path &&
            rj_net_is_ready(context->agent, &other->route)) {
            return true;
        }
    }
    return false;
}

static bool gives_up_on(const struct rj_tx_context *context, struct rj_tx_group *group,
                        int32_t path)
{
    if (group->count == 1) {
        return false;
    }
    if (group->refused_ns[path] == 0) {
        group->refused_ns[path] = context->now.ns;
    }
    return context->now.ns - group->refused_ns[path] >=
           (is_another_path_ready(context, group, path) ? PATIENCE_OF_OTHER_PATHS_NS : PATIENCE_NS);
}

int rj_tx_cast_resume(struct rj_tx_context *context, struct rj_tx_cast *cast)
{
    struct rj_tx_group *group = cast->group;
    struct rj_tx_cursor *cursor = &cast->cursor;
    int sent = 0;
    for (; cursor->next != NULL && sent < PACKETS_PER_TURN; rj_tx_cursor_advance(cursor, group)) {
        struct rj_tx_destination *destination = cursor->next;
        int32_t path = destination->route.path;
        if (rj_unlikely(!destination->has_address)) {
            continue;
        }
        if (rj_unlikely(!rj_net_is_ready(context->agent, &destination->route)) &&
            (rj_net_is_pacing(context->agent, &destination->route) ||
             !is_another_path_ready(context, group, path))) {
            break;
        }
        if (rj_likely(rj_tx_destination_send(context, destination, cast->payload, cast->length))) {
            group->refused_ns[path] = 0;
            sent++;
        } else if (!gives_up_on(context, group, path)) {
            break;
        }
    }
    if (cursor->next == NULL) {
        rj_tx_cast_stop(cast);
    } else {
        rj_list_move_to_end(&group->cursors, &cursor->link);
    }
    return sent;
}

void rj_tx_cast_control(struct rj_tx_context *context, struct rj_tx_cast *cast, const void *frame,
                        int32_t length)
{
    RJ_ASSERT(!rj_tx_cast_is_busy(cast) && (size_t)length <= sizeof(cast->control));
    memcpy(&cast->control, frame, (size_t)length);
    rj_tx_cast_begin(context, cast, NULL, &cast->control, length);
}
