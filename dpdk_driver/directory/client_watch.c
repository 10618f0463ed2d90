#include "dpdk_driver/directory/client_watch.h"

#define SCAN_INTERVAL_NS (50 * RJ_MILLISECOND)

static int mark_departed(struct rj_client_table *client_table, const struct rj_presence *presence)
{
    int count = 0;
    int32_t extent = rj_client_table_extent(client_table);
    for (int32_t index = 0; index < extent; index++) {
        struct rj_client_slot *slot = &client_table->slots[index];
        /* The id is read first: its client locked the byte before releasing it. */
        int64_t client_id = rj_load_acquire(&slot->client_id);
        if (client_id != 0 && rj_load_relaxed(&slot->departed_id) != client_id &&
            !rj_presence_is_held(presence, RJ_PRESENCE_SLOT(index))) {
            rj_store_release(&slot->departed_id, client_id);
            count++;
        }
    }
    return count;
}

int rj_client_watch_work(struct rj_client_watch *watch, int64_t now_ns)
{
    const struct rj_command_trailer *trailer = watch->cnc->commands.trailer;
    int64_t head = rj_load_acquire(&trailer->head);
    bool is_stuck = head == watch->last_head && rj_load_acquire(&trailer->tail) != head;
    watch->last_head = head;
    if (!is_stuck && now_ns < watch->next_scan_ns) {
        return 0;
    }
    watch->next_scan_ns = now_ns + SCAN_INTERVAL_NS;
    return mark_departed(watch->cnc->client_table, watch->presence);
}
