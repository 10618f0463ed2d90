#include "dpdk_driver/conductor/resources/classes.h"

#include "dpdk_driver/conductor/resources/endpoint.h"

#define PUBLICATIONS_AT_ONCE 64

static bool is_same(const struct rj_traffic_class *one, const struct rj_traffic_class *other)
{
    return one->given == other->given &&
           memcmp(one->values, other->values, sizeof(one->values)) == 0;
}

/* Returns whether the class has changed. A URI shows its own, so only what rules did is logged. */
static bool classify(struct rj_services *services, struct rj_driver_publication *publication)
{
    const struct rj_udp_channel *channel = &publication->endpoint->facts.channel;
    const struct rj_stream *stream = &publication->stream;
    bool has_endpoint = rj_host_is_given(&channel->uri.endpoint);
    struct rj_traffic_subject subject = {
        .uri = stream->facts.channel,
        .stream_id = stream->log.stream_id,
        .where = has_endpoint ? &channel->uri.endpoint : &channel->uri.control,
        .address = has_endpoint ? &channel->addresses.endpoint : &channel->addresses.control,
    };
    struct rj_traffic_class before = publication->traffic;
    publication->traffic =
        rj_traffic_rules_apply(&services->traffic.rules, &subject, &publication->facts.traffic);
    publication->traffic_version = services->traffic.version;
    struct rj_traffic_text shown = publication->traffic.given != 0
                                       ? rj_traffic_format(&publication->traffic)
                                       : (struct rj_traffic_text){""};
    _Static_assert(sizeof(shown) == sizeof(publication->sender.position->traffic_class), "it fits");
    memcpy(publication->sender.position->traffic_class, &shown, sizeof(shown));
    if (is_same(&before, &publication->traffic)) {
        return false;
    }
    rj_journal_write(services->journal, RJ_SEVERITY_INFO,
                     "by ramjet.traffic.rules, stream %d has %s in session %d on %s",
                     stream->log.stream_id, rj_traffic_format(&publication->traffic).text,
                     stream->log.session_id, stream->facts.channel);
    return true;
}

struct rj_traffic_class rj_classes_assign(struct rj_services *services,
                                          struct rj_driver_publication *publication)
{
    publication->traffic = publication->facts.traffic;
    classify(services, publication);
    return publication->traffic;
}

enum rj_step rj_classes_check_shared(struct rj_task *task, const struct rj_channel *uri,
                                     const struct rj_driver_publication *publication)
{
    const struct rj_traffic_class *held = &publication->facts.traffic;
    for (enum rj_traffic_parameter parameter = 0; parameter < RJ_TRAFFIC_PARAMETERS; parameter++) {
        if (rj_traffic_has(&uri->traffic, parameter) &&
            uri->traffic.values[parameter] != held->values[parameter]) {
            return rj_refuse(task, RJ_FAULT_GENERIC,
                             "the existing publication was added with %s, so %s cannot differ; "
                             "give the same, or add an exclusive publication",
                             rj_traffic_format(held).text, rj_traffic_keys[parameter]);
        }
    }
    return RJ_STEP_DONE;
}

void rj_classes_configure(struct rj_streams *streams, const struct rj_traffic_rules *rules,
                          const struct rj_lines_config *lines)
{
    struct rj_traffic_config *config = &streams->services->traffic;
    config->rules = *rules;
    config->lines = *lines;
    config->version++;
    config->has_new_lines = true;
    config->has_new_rules = true;
    rj_classes_catch_up(streams);
}

/* False if it stopped short. */
static bool reclassify(struct rj_services *services, struct rj_list *entries, int *room)
{
    RJ_LIST_EACH (stream, entries, struct rj_stream, entry.link) {
        struct rj_driver_publication *publication = rj_as_publication(stream);
        if (publication == NULL || publication->endpoint == NULL ||
            publication->traffic_version == services->traffic.version) {
            continue;
        }
        if ((*room)-- == 0 || rj_pipelines_are_behind(services)) {
            return false;
        }
        if (classify(services, publication)) {
            struct rj_sender_message message = {
                .kind = RJ_SEND_SET_CLASS,
                .endpoint_id = publication->endpoint->facts.id,
                .stream = {stream->log.session_id, stream->log.stream_id,
                           .traffic = publication->traffic},
            };
            rj_tell_sender(services, &message);
        }
    }
    return true;
}

void rj_classes_catch_up(struct rj_streams *streams)
{
    struct rj_services *services = streams->services;
    struct rj_traffic_config *config = &services->traffic;
    if (!config->has_new_rules || rj_pipelines_are_behind(services)) {
        return;
    }
    if (config->has_new_lines) {
        config->has_new_lines = false;
        rj_tell_sender(services, &(struct rj_sender_message){.kind = RJ_SEND_SET_LINES,
                                                             .lines = config->lines});
    }
    int room = PUBLICATIONS_AT_ONCE;
    config->has_new_rules = !reclassify(services, &streams->poll_set.hot, &room) ||
                            !reclassify(services, &streams->poll_set.cold, &room);
}
