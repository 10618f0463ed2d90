#include "shm/roster.h"

bool rj_roster_take_seat(struct rj_roster *roster, int32_t index, int64_t client_id, int64_t pid,
                         int64_t event_position)
{
    struct rj_seat *seat = &roster->seats[index];
    /* Pairs with the conductor's release of 0. */
    if (rj_load_acquire(&seat->client_id) != 0) {
        return false;
    }
    int32_t used = rj_load_relaxed(&roster->seats_used);
    while (used <= index && !rj_compare_exchange(&roster->seats_used, &used, index + 1)) {
    }
    rj_store_relaxed(&seat->pid, pid);
    rj_store_relaxed(&seat->event_position, event_position);
    rj_store_release(&seat->client_id, client_id);
    return true;
}

int32_t rj_roster_find(const struct rj_roster *roster, int64_t client_id)
{
    int32_t extent = client_id != 0 ? rj_roster_extent(roster) : 0;
    for (int32_t index = 0; index < extent; index++) {
        if (rj_load_acquire(&roster->seats[index].client_id) == client_id) {
            return index;
        }
    }
    return -1;
}
