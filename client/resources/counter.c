#include "client/resources/counter.h"

#include "client/link/error.h"

struct rj_client_counter {
    struct rj_resource resource; /* its text is the label */
    int64_t *value;              /* in the driver's file, or `kept`; released */
    int64_t kept;
    int32_t id;
    int32_t type;
    int64_t static_id;
    int32_t key_length;
    char key[RJ_COUNTER_KEY_SIZE];
};

static void describe_counter(const struct rj_resource *resource, struct rj_command *command)
{
    const struct rj_client_counter *counter = (const struct rj_client_counter *)resource;
    command->target_id = counter->static_id;
    command->counter_type = counter->type;
    command->key = (struct rj_text){counter->key, counter->key_length};
}

static bool bind_counter(struct rj_resource *resource, const struct rj_event *event,
                         struct rj_error *error)
{
    struct rj_client_counter *counter = (struct rj_client_counter *)resource;
    struct rj_counter *shared =
        rj_connection_counter(resource->all->link->connection, event->counter_id);
    if (shared == NULL) {
        return rj_error_fail(error, RJ_ERROR_DAMAGED, "the driver gave it the impossible id %d",
                             event->counter_id);
    }
    /* A static counter that has a value already keeps it. */
    int64_t zero = 0;
    (void)rj_compare_exchange(&shared->value, &zero, rj_load_relaxed(&counter->kept));
    rj_store_relaxed(&counter->id, event->counter_id);
    rj_store_release(&counter->value, &shared->value);
    return true;
}

/* When a driver times its client out, the counter may be another's by now, and its value too. */
static void unbind_counter(struct rj_resource *resource)
{
    struct rj_client_counter *counter = (struct rj_client_counter *)resource;
    if (counter->value != NULL && counter->value != &counter->kept) {
        const struct rj_counter *shared = RJ_CONTAINER(counter->value, struct rj_counter, value);
        int64_t own_id =
            resource->kind->remove_command != 0 ? resource->registration_id : counter->static_id;
        if (rj_load_acquire(&shared->registration_id) == own_id) {
            rj_store_relaxed(&counter->kept, rj_counter_get(shared));
        }
    }
    rj_store_relaxed(&counter->id, RJ_NO_COUNTER);
    rj_store_release(&counter->value, &counter->kept);
}

static const struct rj_resource_kind ordinary_kind = {
    .class = RJ_RESOURCE_COUNTER,
    .add_command = RJ_COMMAND_ADD_COUNTER,
    .remove_command = RJ_COMMAND_REMOVE_COUNTER,
    .reply = RJ_EVENT_COUNTER_READY,
    .size = sizeof(struct rj_client_counter),
    .describe = describe_counter,
    .bind = bind_counter,
    .unbind = unbind_counter,
};

static const struct rj_resource_kind static_kind = {
    .class = RJ_RESOURCE_COUNTER,
    .add_command = RJ_COMMAND_ADD_STATIC_COUNTER,
    .reply = RJ_EVENT_STATIC_COUNTER,
    .size = sizeof(struct rj_client_counter),
    .describe = describe_counter,
    .bind = bind_counter,
    .unbind = unbind_counter,
};

struct rj_resource *rj_client_counter_new(struct rj_resources *all,
                                          struct rj_counter_description description,
                                          struct rj_error *error)
{
    const char *label = description.label != NULL ? description.label : "";
    size_t key_length = description.key != NULL ? description.key_length : 0;
    if (key_length > RJ_COUNTER_KEY_SIZE) {
        rj_error_too_long(error, "counter's key", key_length, RJ_COUNTER_KEY_SIZE);
        return NULL;
    }
    if (strlen(label) > RJ_COUNTER_LABEL_SIZE) {
        rj_error_too_long(error, "counter's label", strlen(label), RJ_COUNTER_LABEL_SIZE);
        return NULL;
    }
    struct rj_resource *resource = rj_resource_new(
        all, description.static_id != NULL ? &static_kind : &ordinary_kind, label, error);
    if (resource == NULL) {
        return NULL;
    }
    struct rj_client_counter *counter = (struct rj_client_counter *)resource;
    counter->type = description.type;
    counter->static_id = description.static_id != NULL ? *description.static_id : RJ_NULL_ID;
    counter->key_length = (int32_t)key_length;
    if (key_length > 0) {
        memcpy(counter->key, description.key, key_length);
    }
    return resource;
}

int32_t rj_client_counter_id(const struct rj_client_counter *counter)
{
    return rj_load_relaxed(&counter->id);
}

int64_t rj_client_counter_registration_id(const struct rj_client_counter *counter)
{
    return counter->resource.kind == &static_kind
               ? counter->static_id
               : rj_load_relaxed(&counter->resource.registration_id);
}

int64_t rj_client_counter_get(const struct rj_client_counter *counter)
{
    return rj_load_acquire(rj_load_acquire(&counter->value));
}

void rj_client_counter_set(struct rj_client_counter *counter, int64_t value)
{
    rj_store_release(rj_load_acquire(&counter->value), value);
}

void rj_client_counter_add(struct rj_client_counter *counter, int64_t amount)
{
    rj_fetch_add(rj_load_acquire(&counter->value), amount);
}

int rj_client_counters_visit(struct rj_link *link, int32_t only_id,
                             rj_client_counter_visitor *visitor, void *context)
{
    rj_link_lock(link);
    struct rj_link_file *file = link->connection != NULL ? link->cnc_file : NULL;
    struct rj_counters counters = link->latest.cnc.counters;
    if (file != NULL) {
        file->readers++;
    }
    rj_link_unlock(link);
    if (file == NULL) {
        return 0;
    }
    int count = 0;
    int32_t id = RJ_NO_COUNTER;
    if (only_id != RJ_NO_COUNTER) {
        id = only_id - 1;
        counters.capacity = (int32_t)rj_min(counters.capacity, (int64_t)only_id + 1);
    }
    while ((id = rj_counters_next(&counters, id)) != RJ_NO_COUNTER) {
        count++;
        if (visitor == NULL) {
            continue;
        }
        uint8_t key[RJ_COUNTER_KEY_SIZE] __attribute__((aligned(8)));
        char label[RJ_COUNTER_LABEL_SIZE + 1];
        memcpy(key, counters.metadata[id].key.bytes, sizeof(key));
        rj_counters_label(&counters, id, label);
        struct rj_client_counter_reading reading = {
            .id = id,
            .type = counters.metadata[id].type,
            .value = rj_counter_get(&counters.values[id]),
            .registration_id = rj_load_acquire(&counters.values[id].registration_id),
            .owner_id = rj_load_relaxed(&counters.values[id].owner_id),
            .key = key,
            .label = label,
            .reference_id = rj_load_relaxed(&counters.values[id].reference_id),
        };
        visitor(context, &reading);
    }
    rj_link_lock(link);
    file->readers--;
    rj_link_unlock(link);
    return count;
}
