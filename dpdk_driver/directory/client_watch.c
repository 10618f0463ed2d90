#include "dpdk_driver/directory/client_watch.h"

#define SCAN_INTERVAL_NS (50 * RJ_MILLISECOND)
/* For a first client that sends no command. */
#define EMPTY_SCAN_INTERVAL_NS RJ_SECOND

/* Returns whether any slot is taken. */
static bool mark_departed(const struct rj_client_watch *watch)
{
    struct rj_client_table *client_table = watch->cnc->client_table;
    int32_t extent = rj_client_table_extent(client_table);
    bool has_clients = false;
    for (int32_t index = 0; index < extent; index++) {
        struct rj_client_slot *slot = &client_table->slots[index];
        /* The id is read first: its client locked the byte before releasing it. */
        int64_t client_id = rj_load_acquire(&slot->client_id);
        has_clients |= client_id != 0;
        if (client_id != 0 && rj_load_relaxed(&slot->departed_id) != client_id &&
            !rj_presence_is_held(watch->presence, RJ_PRESENCE_SLOT(index))) {
            rj_store_release(&slot->departed_id, client_id);
        }
    }
    return has_clients;
}

int64_t rj_client_watch_scan(struct rj_client_watch *watch, int64_t now_ns)
{
    if (__atomic_exchange_n(&watch->is_urgent, false, __ATOMIC_RELAXED) ||
        now_ns >= watch->next_scan_ns) {
        bool has_clients = mark_departed(watch);
        rj_store_relaxed(&watch->has_clients, has_clients);
        watch->next_scan_ns = now_ns + (has_clients ? SCAN_INTERVAL_NS : EMPTY_SCAN_INTERVAL_NS);
    }
    return watch->next_scan_ns - now_ns;
}

bool rj_client_watch_poll(struct rj_client_watch *watch)
{
    const struct rj_command_trailer *trailer = watch->cnc->commands.trailer;
    int64_t head = rj_load_acquire(&trailer->head);
    bool has_moved = head != watch->last_head;
    watch->last_head = head;
    bool is_due = rj_client_table_extent(watch->cnc->client_table) > 0 &&
                  (has_moved ? !rj_load_relaxed(&watch->has_clients)
                             : rj_load_acquire(&trailer->tail) != head);
    if (is_due) {
        rj_store_relaxed(&watch->is_urgent, true);
    }
    return is_due;
}
