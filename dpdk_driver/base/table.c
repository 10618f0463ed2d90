#include "dpdk_driver/base/table.h"

#include <stdio.h>
#include <stdlib.h>

#include <rte_errno.h>
#include <rte_hash.h>
#include <rte_hash_crc.h>
#include <rte_memory.h>

#include "dpdk_driver/base/allocate.h"

#define LEAST_CAPACITY 16

struct rj_table {
    struct rte_hash *hash;
};

struct rj_table *rj_table_create(int32_t capacity, struct rj_fault *fault)
{
    struct rj_table *table = RJ_NEW(struct rj_table);
    /* DPDK wants a name that is unique in the process. */
    char name[RTE_HASH_NAMESIZE];
    snprintf(name, sizeof(name), "rj%p", (void *)table);
    table->hash = rte_hash_create(&(struct rte_hash_parameters){
        .name = name,
        .entries = (uint32_t)rj_max(capacity, LEAST_CAPACITY),
        .key_len = sizeof(struct rj_key),
        .hash_func = rte_hash_crc,
        .socket_id = SOCKET_ID_ANY,
        .extra_flag = RTE_HASH_EXTRA_FLAGS_EXT_TABLE,
    });
    if (table->hash == NULL) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                     "DPDK has no memory for a table of %d entries (%s); give EAL more with -m, or "
                     "lower the "
                     "ramjet.limit settings",
                     capacity, rte_strerror(rte_errno));
        free(table);
        return NULL;
    }
    return table;
}

void rj_table_destroy(struct rj_table *table)
{
    if (table != NULL) {
        rte_hash_free(table->hash);
        free(table);
    }
}

void *rj_table_get(const struct rj_table *table, struct rj_key key)
{
    void *value = NULL;
    rte_hash_lookup_data(table->hash, &key, &value);
    return value;
}

bool rj_table_put(struct rj_table *table, struct rj_key key, void *value)
{
    return rte_hash_add_key_data(table->hash, &key, value) == 0;
}

void rj_table_remove(struct rj_table *table, struct rj_key key)
{
    rte_hash_del_key(table->hash, &key);
}

int32_t rj_table_count(const struct rj_table *table)
{
    return rte_hash_count(table->hash);
}
