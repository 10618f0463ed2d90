#include "dpdk_driver/ethdev/groups.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"

bool rj_groups_join(struct rj_groups *groups, struct rj_vlan_address address)
{
    pthread_mutex_lock(&groups->lock);
    struct rj_vlan_address *addresses =
        reallocarray(groups->addresses, groups->count + 1, sizeof(address));
    if (addresses != NULL) {
        addresses[groups->count++] = address;
        groups->addresses = addresses;
        groups->has_changed = true;
    }
    pthread_mutex_unlock(&groups->lock);
    return addresses != NULL;
}

void rj_groups_leave(struct rj_groups *groups, struct rj_vlan_address address)
{
    pthread_mutex_lock(&groups->lock);
    for (size_t index = 0; index < groups->count; index++) {
        if (memcmp(&groups->addresses[index], &address, sizeof(address)) == 0) {
            groups->addresses[index] = groups->addresses[--groups->count];
            groups->has_changed = true;
            break;
        }
    }
    pthread_mutex_unlock(&groups->lock);
}

bool rj_groups_take_change(struct rj_groups *groups)
{
    pthread_mutex_lock(&groups->lock);
    bool has_changed = groups->has_changed;
    groups->has_changed = false;
    pthread_mutex_unlock(&groups->lock);
    return has_changed;
}

struct rj_vlan_address *rj_groups_copy(struct rj_groups *groups, size_t *count)
{
    pthread_mutex_lock(&groups->lock);
    *count = groups->count;
    struct rj_vlan_address *copy = rj_allocate((*count + 1) * sizeof(*copy));
    if (copy != NULL && *count > 0) {
        memcpy(copy, groups->addresses, *count * sizeof(*copy));
    }
    pthread_mutex_unlock(&groups->lock);
    return copy;
}

void rj_groups_free(struct rj_groups *groups)
{
    free(groups->addresses);
}
