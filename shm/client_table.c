#include "shm/client_table.h"

bool rj_client_table_take_slot(struct rj_client_table *client_table, int32_t index,
                               int64_t client_id, int64_t pid, int64_t event_position,
                               bool reads_ring)
{
    struct rj_client_slot *slot = &client_table->slots[index];
    /* Pairs with the conductor's release of 0. */
    if (rj_load_acquire(&slot->client_id) != 0) {
        return false;
    }
    int32_t used = rj_load_relaxed(&client_table->slots_used);
    while (used <= index && !rj_compare_exchange(&client_table->slots_used, &used, index + 1)) {
    }
    rj_store_relaxed(&slot->pid, pid);
    rj_store_relaxed(&slot->ring_reader_id, reads_ring ? client_id : 0);
    rj_store_relaxed(&slot->event_position, event_position);
    rj_store_release(&slot->client_id, client_id);
    return true;
}

int32_t rj_client_table_find(const struct rj_client_table *client_table, int64_t client_id)
{
    int32_t extent = client_id != 0 ? rj_client_table_extent(client_table) : 0;
    for (int32_t index = 0; index < extent; index++) {
        if (rj_load_acquire(&client_table->slots[index].client_id) == client_id) {
            return index;
        }
    }
    return -1;
}
