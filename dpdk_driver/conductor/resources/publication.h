/* One publication, over IPC or to the network: its publishers' limit, its subscribers and its way
 * to its end. publications.h makes, finds and removes them. */
#pragma once

#include "dpdk_driver/conductor/resources/subscribers.h"

struct rj_publication_facts {
    bool is_exclusive;
    bool is_group;
    bool is_response;
    bool signals_end;
    bool spies_simulate_connection;
    int32_t start_term_id;
    int32_t start_term_offset;
    int64_t entity_tag;
    int64_t response_id;
    int64_t linger_ns;
    int32_t max_resend;
    struct rj_flow_control_options flow;
    struct rj_traffic_class traffic; /* what its channel asks for */
};

/* The log is not cleaned past this position for now. */
struct rj_spared {
    int64_t position;
    int64_t until_ns; /* 0 if unused */
    int64_t events;   /* the news is among this many of the broadcast buffer's */
};

/* For finding a publisher that died between its claim and its commit. */
struct rj_blockage {
    int64_t position;
    int64_t since_ns;
    int64_t tail;         /* the publishers' position at that time */
    int64_t overdue_tail; /* any claim before this has outlasted the unblock timeout */
};

struct rj_driver_publication {
    struct rj_publication_link link; /* with the sender */
    struct rj_stream stream;
    struct rj_endpoint *endpoint; /* NULL for IPC */
    int64_t limit;
    int64_t
        furthest; /* the sender's position; for IPC, the furthest that any subscriber has come */
    int64_t sample_ns;
    struct rj_spared spared[2]; /* the oldest, and all that came since, so that cleaning moves on */
    int32_t publishers;
    bool is_connected;
    bool is_wanted; /* it has been connected or is about to be, so its log needs pages */
    bool is_revoked;
    bool has_had_subscribers;
    bool awaits_requester; /* a response that has had no receiver yet; see responses.h */
    struct rj_counter *limit_counter;
    struct rj_counter *position_counter;
    struct rj_sender_counters sender;

    struct rj_publication_facts facts;
    int64_t end_position;      /* INT64_MAX while it is active */
    int64_t rejected_until_ns; /* IPC: no subscriber is linked while a rejection lasts; else 0 */
    int64_t connected_ns;      /* the last tick of draining at which it had enough receivers */
    struct rj_blockage blockage;
    struct rj_traffic_class traffic; /* with the rules of `traffic_version`; see classes.h */
    int64_t traffic_version;
    struct rj_list session_link;
    struct rj_list tag_link;
    struct rj_list response_link;
};

/* NULL for an image, or for NULL. */
static inline struct rj_driver_publication *rj_as_publication(const struct rj_stream *stream)
{
    return stream != NULL && !stream->is_image
               ? RJ_CONTAINER(stream, struct rj_driver_publication, stream)
               : NULL;
}

bool rj_publication_matches(const struct rj_driver_publication *publication,
                            const struct rj_driver_subscription *subscription);

/* Has its log given pages, if a subscription on this channel might connect it. False until then. */
bool rj_publication_prepare_for(struct rj_driver_publication *publication,
                                const struct rj_channel *uri);

/* Links and announces the subscription, or each of them, if it matches and is not linked yet. */
void rj_publication_link(struct rj_services *services, struct rj_driver_publication *publication,
                         struct rj_driver_subscription *subscription);
void rj_publication_link_all(struct rj_services *services,
                             struct rj_driver_publication *publication,
                             const struct rj_subscriptions *subscriptions);

/* With no event. */
void rj_publication_unlink(struct rj_services *services, struct rj_subscriber *subscriber);
void rj_publication_unlink_all(struct rj_services *services,
                               struct rj_driver_publication *publication);

/* Publishers can offer no more, and what they have offered is still delivered. */
void rj_publication_drain(struct rj_services *services, struct rj_driver_publication *publication);

/* One publisher has gone. After the last, it drains. */
void rj_publication_leave(struct rj_services *services, struct rj_driver_publication *publication);

/* Ends it now, with nothing drained. The caller then dismisses its subscribers. */
void rj_publication_cut_short(struct rj_services *services,
                              struct rj_driver_publication *publication);
void rj_publication_dismiss_subscribers(struct rj_services *services,
                                        struct rj_driver_publication *publication);

/* IPC: all its subscribers go, since they share the one log. They come back when the rejection has
 * worn off. */
void rj_publication_reject(struct rj_services *services, struct rj_driver_publication *publication);

/* Tells the sender, unless it is for IPC. */
void rj_publication_tell_sender(struct rj_services *services,
                                const struct rj_driver_publication *publication,
                                enum rj_sender_message_kind kind);

/* Whether it has ended for everybody, and only waits a moment to be freed. */
bool rj_publication_is_about_to_go(const struct rj_services *services,
                                   const struct rj_driver_publication *publication);

/* Its turn on the poll set. Returns the work done, or RJ_POLL_SET_REMOVED if the caller must now
 * remove it. */
int rj_publication_visit(struct rj_services *services, struct rj_driver_publication *publication,
                         const struct rj_subscriptions *subscriptions);
