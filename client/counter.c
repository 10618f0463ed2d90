/* The application's own counters, and a look at everybody's. */
#include "client/attachment.h"
#include "client/error.h"
#include "client/request.h"

struct rj_client_counter {
    struct rj_holding holding; /* its text is the label */
    int64_t *value;            /* in the driver's file, or `kept`; released */
    int64_t kept;
    int32_t id;
    int32_t type;
    int64_t static_id;
    int32_t key_length;
    char key[RJ_COUNTER_KEY_SIZE];
};

struct description {
    int32_t type;
    const int64_t *static_id; /* NULL for an ordinary counter */
    const void *key;
    size_t key_length;
    const char *label;
};

static void describe_counter(const struct rj_holding *holding, struct rj_command *command)
{
    const struct rj_client_counter *counter = (const struct rj_client_counter *)holding;
    command->target_id = counter->static_id;
    command->counter_type = counter->type;
    command->key = (struct rj_text){counter->key, counter->key_length};
}

static bool bind_counter(struct rj_holding *holding, const struct rj_event *event,
                         struct rj_error *error)
{
    struct rj_client_counter *counter = (struct rj_client_counter *)holding;
    struct rj_counter *shared =
        rj_attachment_counter(holding->client->attachment, event->counter_id);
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
static void unbind_counter(struct rj_holding *holding)
{
    struct rj_client_counter *counter = (struct rj_client_counter *)holding;
    if (counter->value != NULL && counter->value != &counter->kept) {
        const struct rj_counter *shared = RJ_CONTAINER(counter->value, struct rj_counter, value);
        int64_t own_id =
            holding->kind->remove_command != 0 ? holding->registration_id : counter->static_id;
        if (rj_load_acquire(&shared->registration_id) == own_id) {
            rj_store_relaxed(&counter->kept, rj_counter_get(shared));
        }
    }
    rj_store_relaxed(&counter->id, RJ_NO_COUNTER);
    rj_store_release(&counter->value, &counter->kept);
}

static const struct rj_holding_kind ordinary_kind = {
    .add_command = RJ_COMMAND_ADD_COUNTER,
    .remove_command = RJ_COMMAND_REMOVE_COUNTER,
    .reply = RJ_EVENT_COUNTER_READY,
    .size = sizeof(struct rj_client_counter),
    .describe = describe_counter,
    .bind = bind_counter,
    .unbind = unbind_counter,
};

static const struct rj_holding_kind static_kind = {
    .add_command = RJ_COMMAND_ADD_STATIC_COUNTER,
    .reply = RJ_EVENT_STATIC_COUNTER,
    .size = sizeof(struct rj_client_counter),
    .describe = describe_counter,
    .bind = bind_counter,
    .unbind = unbind_counter,
};

static struct rj_request *add(struct rj_client *client, struct description description,
                              enum rj_request_manner manner, struct rj_error *error)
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
    struct rj_holding *holding =
        rj_holding_new(client, description.static_id != NULL ? &static_kind : &ordinary_kind,
                       rj_text_of(label), error);
    if (holding == NULL) {
        return NULL;
    }
    struct rj_client_counter *counter = (struct rj_client_counter *)holding;
    counter->type = description.type;
    counter->static_id = description.static_id != NULL ? *description.static_id : RJ_NULL_ID;
    counter->key_length = (int32_t)key_length;
    if (key_length > 0) {
        memcpy(counter->key, description.key, key_length);
    }
    rj_client_lock(client);
    struct rj_request *request = rj_request_add(holding, manner, error);
    rj_client_unlock(client);
    return request;
}

struct rj_client_counter *rj_client_add_counter(struct rj_client *client, int32_t type,
                                                const void *key, size_t key_length,
                                                const char *label, int64_t timeout_ns,
                                                struct rj_error *error)
{
    struct description description = {type, NULL, key, key_length, label};
    return rj_request_finish_add(add(client, description, RJ_REQUEST_BLOCKING, error), timeout_ns,
                                 error);
}

struct rj_request *rj_client_add_counter_async(struct rj_client *client, int32_t type,
                                               const void *key, size_t key_length,
                                               const char *label, struct rj_error *error)
{
    struct description description = {type, NULL, key, key_length, label};
    return add(client, description, RJ_REQUEST_ASYNC, error);
}

struct rj_client_counter *rj_client_add_static_counter(struct rj_client *client, int32_t type,
                                                       int64_t registration_id, const void *key,
                                                       size_t key_length, const char *label,
                                                       int64_t timeout_ns, struct rj_error *error)
{
    struct description description = {type, &registration_id, key, key_length, label};
    return rj_request_finish_add(add(client, description, RJ_REQUEST_BLOCKING, error), timeout_ns,
                                 error);
}

struct rj_request *rj_client_add_static_counter_async(struct rj_client *client, int32_t type,
                                                      int64_t registration_id, const void *key,
                                                      size_t key_length, const char *label,
                                                      struct rj_error *error)
{
    struct description description = {type, &registration_id, key, key_length, label};
    return add(client, description, RJ_REQUEST_ASYNC, error);
}

struct rj_request *rj_client_counter_close_async(struct rj_client_counter *counter,
                                                 struct rj_error *error)
{
    return rj_request_close_handle((struct rj_holding *)counter, error);
}

bool rj_client_counter_close(struct rj_client_counter *counter, int64_t timeout_ns,
                             struct rj_error *error)
{
    return counter == NULL || rj_request_finish(rj_client_counter_close_async(counter, error),
                                                timeout_ns, NULL, error);
}

int32_t rj_client_counter_id(const struct rj_client_counter *counter)
{
    return rj_load_relaxed(&counter->id);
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

int rj_client_counters(struct rj_client *client, rj_client_counter_visitor *visitor, void *context)
{
    /* The file stays mapped for the life of the client, so the scan needs no lock. */
    struct rj_counters counters = {0};
    rj_client_lock(client);
    if (client->attachment != NULL) {
        counters = client->attachment->cnc.counters;
    }
    rj_client_unlock(client);
    int count = 0;
    int32_t id = RJ_NO_COUNTER;
    while (counters.values != NULL && (id = rj_counters_next(&counters, id)) != RJ_NO_COUNTER) {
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
        };
        visitor(context, &reading);
    }
    return count;
}
