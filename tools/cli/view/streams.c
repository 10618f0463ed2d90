#include "tools/cli/view/streams.h"

#include <inttypes.h>

#include "tools/cli/text.h"
#include "tools/cli/view/holder.h"
#include "tools/cli/view/members.h"

/* Each is an object used as a table. */
struct tables {
    json_t *streams;   /* by id */
    json_t *clients;   /* by id */
    json_t *endpoints; /* by each of the names that a stream may find one under */
    json_t *losses;    /* by session and stream id */
};

struct name {
    char text[3 * RJ_COUNTER_LABEL_SIZE];
};

static const struct {
    int32_t type;
    const char *field;
    const char *kind; /* that this counter proves, or NULL */
} fields[] = {
    {RJ_COUNTER_TYPE_PUBLISHER_POSITION, "position", NULL},
    {RJ_COUNTER_TYPE_PUBLISHER_LIMIT, "limit", NULL},
    {RJ_COUNTER_TYPE_SENDER_POSITION, "sender_position", "send"},
    {RJ_COUNTER_TYPE_SENDER_LIMIT, "sender_limit", "send"},
    {RJ_COUNTER_TYPE_SENDER_BACK_PRESSURE, "back_pressure_events", "send"},
    {RJ_COUNTER_TYPE_FLOW_CONTROL_RECEIVERS, "receivers", "send"},
    {RJ_COUNTER_TYPE_NAKS_RECEIVED, "naks", "send"},
    {RJ_COUNTER_TYPE_RECEIVER_HIGH_WATER, "highest_position", "receive"},
    {RJ_COUNTER_TYPE_RECEIVER_POSITION, "position", "receive"},
    {RJ_COUNTER_TYPE_NAKS_SENT, "naks", "receive"},
};

static struct name name_of(const char *sort, int64_t first, int64_t second)
{
    struct name name;
    snprintf(name.text, sizeof(name.text), "%s %" PRId64 " %" PRId64, sort, first, second);
    return name;
}

/* A key holds only the start of a long channel. The label has more, and then perhaps `suffix`. */
static json_t *channel_of(const struct rj_reading *reading, const char *key, int32_t length,
                          size_t room, char suffix)
{
    const char *start = strstr(reading->label, "aeron");
    if ((size_t)length < room || start == NULL) {
        return rj_cli_string((struct rj_text){
            key, (int32_t)strnlen(key, (size_t)rj_min(rj_max(length, 0), (int64_t)room))});
    }
    struct rj_text text = rj_text_of(start);
    const char *space = strrchr(start, ' ');
    if (space != NULL && suffix != '\0' && strchr(space, suffix) != NULL) {
        text.length = (int32_t)(space - start);
    }
    return rj_cli_string(text);
}

static json_t *stream_channel(const struct rj_reading *reading, char suffix)
{
    const struct rj_stream_counter_key *key = &reading->metadata.key.stream;
    return channel_of(reading, key->channel, key->channel_length, sizeof(key->channel), suffix);
}

/* Channels share an endpoint if they have the same first tag, or else the same addresses. */
static struct name identity(const char *kind, const char *channel, bool by_tag)
{
    struct rj_text tag = rj_cli_parameter(channel, "tags=");
    struct rj_text endpoint = rj_cli_parameter(channel, "endpoint=");
    struct rj_text control = rj_cli_parameter(channel, "control=");
    struct rj_text interface = rj_cli_parameter(channel, "interface=");
    struct name name;
    if (by_tag && tag.length > 0) {
        snprintf(name.text, sizeof(name.text), "%s tag %.*s", kind, RJ_TEXT_ARGUMENTS(tag));
    } else {
        snprintf(name.text, sizeof(name.text), "%s %.*s|%.*s|%.*s", kind,
                 RJ_TEXT_ARGUMENTS(endpoint), RJ_TEXT_ARGUMENTS(control),
                 RJ_TEXT_ARGUMENTS(interface));
    }
    return name;
}

json_t *rj_streams_endpoint_channel(const struct rj_reading *reading)
{
    const struct rj_channel_counter_key *key = &reading->metadata.key.channel;
    return channel_of(reading, key->channel, key->channel_length, sizeof(key->channel), ':');
}

static void take_endpoint(struct tables *tables, int32_t id, const struct rj_reading *reading)
{
    const char *kind = reading->metadata.type == RJ_COUNTER_TYPE_SEND_CHANNEL ? "send" : "receive";
    json_t *channel = rj_streams_endpoint_channel(reading);
    json_t *endpoint = json_pack("{s[]}", "sockets");
    const struct name names[] = {
        name_of("status", id, 0),
        name_of("creator", reading->counter.registration_id, 0),
        identity(kind, json_string_value(channel), true),
        identity(kind, json_string_value(channel), false),
    };
    for (size_t index = 0; index < RJ_COUNT_OF(names); index++) {
        json_object_set(tables->endpoints, names[index].text, endpoint);
    }
    json_decref(endpoint);
    json_decref(channel);
}

static void take_socket(struct tables *tables, const struct rj_reading *reading)
{
    const struct rj_address_counter_key *key = &reading->metadata.key.address;
    json_t *endpoint =
        json_object_get(tables->endpoints, name_of("status", key->status_counter_id, 0).text);
    const char *path = strstr(reading->label, " path=");
    struct rj_text address = {
        key->address, (int32_t)rj_max(0, rj_min(key->address_length, sizeof(key->address)))};
    json_array_append_new(
        json_object_get(endpoint, "sockets"),
        json_pack("{so so}", "address", rj_cli_string(address), "path",
                  rj_cli_string(rj_text_of(path != NULL ? path + strlen(" path=") : "kernel"))));
}

static void take_extras(json_t *stream, const struct rj_reading *reading)
{
    const struct rj_counter *counter = &reading->counter;
    if (reading->metadata.type == RJ_COUNTER_TYPE_NAKS_RECEIVED) {
        rj_snapshot_set(stream, "retransmitted_bytes", counter->retransmitted_bytes);
    } else if (reading->metadata.type == RJ_COUNTER_TYPE_SENDER_LIMIT &&
               counter->receiver.ip_version != 0) {
        json_object_set_new(stream, "limiting_receiver", rj_snapshot_address(&counter->receiver));
    } else if (reading->metadata.type == RJ_COUNTER_TYPE_SENDER_POSITION &&
               counter->traffic_class[0] != '\0') {
        size_t length = strnlen(counter->traffic_class, sizeof(counter->traffic_class));
        json_object_set_new(
            stream, "traffic_class",
            rj_cli_string((struct rj_text){counter->traffic_class, (int32_t)length}));
    }
}

static void take_position(struct tables *tables, const struct rj_reading *reading, bool is_ramjet)
{
    size_t index = 0;
    while (index < RJ_COUNT_OF(fields) && fields[index].type != reading->metadata.type) {
        index++;
    }
    if (index == RJ_COUNT_OF(fields)) {
        return;
    }
    struct rj_stream_counter_key key = reading->metadata.key.stream;
    json_t *stream = json_object_get(tables->streams, rj_snapshot_key(key.registration_id).text);
    if (stream == NULL) {
        stream = json_pack("{sI ss si si so s[]}", "id", (json_int_t)key.registration_id, "kind",
                           "ipc", "stream_id", key.stream_id, "session_id", key.session_id,
                           "channel", stream_channel(reading, '\0'), "subscribers");
        json_object_set_new(tables->streams, rj_snapshot_key(key.registration_id).text, stream);
    }
    rj_snapshot_set(stream, fields[index].field, reading->counter.value);
    if (is_ramjet) {
        take_extras(stream, reading);
    }
    if (fields[index].kind != NULL) {
        json_object_set_new(stream, "kind", json_string(fields[index].kind));
    }
}

static void take_subscriber(struct tables *tables, const struct rj_reading *reading)
{
    const struct rj_counter *counter = &reading->counter;
    json_t *stream = json_object_get(tables->streams, rj_snapshot_key(counter->reference_id).text);
    json_t *client = json_object_get(tables->clients, rj_snapshot_key(counter->owner_id).text);
    json_array_append_new(json_object_get(stream, "subscribers"),
                          json_pack("{sI sO? so sI}", "id", (json_int_t)counter->registration_id,
                                    "client", client, "channel", stream_channel(reading, '@'),
                                    "position", (json_int_t)counter->value));
}

/* Ids are used again in any order, so what belongs to something is read in a second pass. */
static void read_counters(struct tables *tables, const struct rj_source *source)
{
    struct rj_reading reading;
    for (int32_t id = RJ_NO_COUNTER; rj_source_next(source, &id, &reading);) {
        int32_t type = reading.metadata.type;
        if (type == RJ_COUNTER_TYPE_SEND_CHANNEL || type == RJ_COUNTER_TYPE_RECEIVE_CHANNEL) {
            take_endpoint(tables, id, &reading);
        } else {
            take_position(tables, &reading, source->cnc.client_table != NULL);
        }
    }
    for (int32_t id = RJ_NO_COUNTER; rj_source_next(source, &id, &reading);) {
        if (reading.metadata.type == RJ_COUNTER_TYPE_SUBSCRIBER_POSITION) {
            take_subscriber(tables, &reading);
        } else if (reading.metadata.type == RJ_COUNTER_TYPE_LOCAL_ADDRESS) {
            take_socket(tables, &reading);
        } else if (reading.metadata.type == RJ_COUNTER_TYPE_DESTINATIONS) {
            struct name creator = name_of("creator", reading.counter.registration_id, 0);
            rj_snapshot_set(json_object_get(tables->endpoints, creator.text), "destinations",
                            reading.counter.value);
        }
    }
}

static json_t *endpoint_of(const struct tables *tables, const json_t *stream)
{
    json_t *endpoint = NULL;
    const char *kind = rj_cli_text_in(stream, "kind");
    if (strcmp(kind, "send") == 0) {
        endpoint = json_object_get(tables->endpoints,
                                   name_of("creator", rj_cli_integer_in(stream, "id"), 0).text);
    }
    const json_t *subscribers = json_object_get(stream, "subscribers");
    for (size_t index = 0; endpoint == NULL && index < json_array_size(subscribers); index++) {
        int64_t id = rj_cli_integer_in(json_array_get(subscribers, index), "id");
        endpoint = json_object_get(tables->endpoints, name_of("creator", id, 0).text);
    }
    for (int by_tag = 1; endpoint == NULL && by_tag >= 0; by_tag--) {
        endpoint = json_object_get(tables->endpoints,
                                   identity(kind, rj_cli_text_in(stream, "channel"), by_tag).text);
    }
    return endpoint;
}

static void add_path(const struct tables *tables, json_t *stream)
{
    if (strcmp(rj_cli_text_in(stream, "kind"), "ipc") == 0) {
        json_object_set_new(stream, "path", json_string("ipc"));
        return;
    }
    json_t *endpoint = endpoint_of(tables, stream);
    json_object_update(stream, endpoint);
    const json_t *sockets = json_object_get(endpoint, "sockets");
    char paths[96] = "";
    for (size_t index = 0; index < json_array_size(sockets); index++) {
        const char *path = rj_cli_text_in(json_array_get(sockets, index), "path");
        size_t used = strlen(paths);
        if (strstr(paths, path) == NULL) {
            snprintf(paths + used, sizeof(paths) - used, "%s%s", used > 0 ? "+" : "", path);
        }
    }
    json_object_set_new(stream, "path",
                        paths[0] != '\0' ? rj_cli_string(rj_text_of(paths)) : json_null());
}

static struct name loss_name(const json_t *item)
{
    return name_of("loss", rj_cli_integer_in(item, "session_id"),
                   rj_cli_integer_in(item, "stream_id"));
}

json_t *rj_streams_read(const struct rj_source *source, const json_t *clients)
{
    struct tables tables = {json_object(), json_object(), json_object(), json_object()};
    struct rj_fault ignored;
    json_t *losses = rj_source_losses(source, &ignored);
    size_t index;
    json_t *item;
    json_array_foreach (clients, index, item) {
        json_object_set(tables.clients, rj_snapshot_key(rj_cli_integer_in(item, "id")).text, item);
    }
    json_array_foreach (losses, index, item) {
        json_object_set(tables.losses, loss_name(item).text, item);
    }
    read_counters(&tables, source);

    json_t *streams = json_array();
    const char *key;
    json_object_foreach (tables.streams, key, item) {
        if (json_object_get(item, "position") == NULL) {
            continue; /* it is being made or freed */
        }
        add_path(&tables, item);
        if (losses != NULL && strcmp(rj_cli_text_in(item, "kind"), "receive") == 0) {
            const json_t *loss = json_object_get(tables.losses, loss_name(item).text);
            rj_snapshot_set(item, "gaps", rj_cli_integer_in(loss, "gaps"));
            rj_snapshot_set(item, "gap_bytes", rj_cli_integer_in(loss, "bytes"));
        }
        rj_holder_find(source, item);
        json_array_append(streams, item);
    }
    json_decref(losses);
    json_decref(tables.streams);
    json_decref(tables.clients);
    json_decref(tables.endpoints);
    json_decref(tables.losses);
    return streams;
}
