/* The owner of images: the logs that the receiver writes. It cleans them and sees them to their
 * end. */
#pragma once

#include "dpdk_driver/conductor/resources/subscribers.h"
#include "shm/loss_report.h"

struct rj_image_facts {
    struct rj_address source;
    int64_t transport_id; /* on which its SETUP came; it may be gone by now */
    bool is_reliable;
    bool is_group;
    bool wants_response;
    char *rejection; /* or NULL */
};

struct rj_driver_image {
    struct rj_image_link link; /* with the receiver */
    struct rj_stream stream;
    int64_t shown_consumed;
    struct rj_receiver_counters receiver;
    enum rj_image_ending ending;
    int64_t reported_gaps;
    int64_t reported_bytes;
    struct rj_loss_record *loss;

    struct rj_image_facts facts;
    struct rj_endpoint *endpoint; /* NULL once it lingers */
    int32_t path; /* and how many packets its window may put in that port's RX ring */
    int32_t window_packets;
};

struct rj_images {
    struct rj_streams *streams;
    struct rj_subscriptions *subscriptions;
    struct rj_loss_report loss_report;
    int32_t count;
    int64_t window_packets[RJ_PATH_COUNT];
    bool has_warned_of_ring[RJ_PATH_COUNT];
};

#define RJ_EACH_IMAGE(item, images, stream_id) \
    RJ_EACH_STREAM(item, (images)->streams, true, stream_id, struct rj_driver_image)

/* NULL for a publication, or for NULL. */
static inline struct rj_driver_image *rj_as_image(const struct rj_stream *stream)
{
    return stream != NULL && stream->is_image ? RJ_CONTAINER(stream, struct rj_driver_image, stream)
                                              : NULL;
}

/* Where the stream of a SETUP starts. */
static inline int64_t rj_setup_position(const struct rj_setup_frame *setup)
{
    return (int64_t)rj_term_count(setup->term_id, setup->initial_term_id) * setup->term_length +
           setup->term_offset;
}

/* Makes the image of the task's SETUP in the task's log, with the options of `subscription`. Links
 * every subscription that wants it, and gives it to the receiver. */
void rj_images_add(struct rj_images *images, struct rj_task *task,
                   const struct rj_driver_subscription *subscription, int32_t window);

/* The two halves of that for a successor, which restores the subscribers in between. The first
 * takes a subscription with no endpoint for an image that lingers. */
struct rj_driver_image *rj_images_enter(struct rj_images *images, struct rj_task *task,
                                        const struct rj_driver_subscription *subscription,
                                        int32_t window);
void rj_images_resume(struct rj_images *images, struct rj_driver_image *image, int64_t high_water);

void rj_images_remove(struct rj_images *images, struct rj_driver_image *image);

/* Links and announces the subscription to each image that it wants and is not linked to yet. */
void rj_images_link(struct rj_images *images, struct rj_driver_subscription *subscription);

/* With no event. If it was the last, the senders are told and the image is removed. */
void rj_images_unlink(struct rj_images *images, struct rj_subscriber *subscriber);

/* The first reason stands. The image then hears nothing, and so times out. */
void rj_images_reject(struct rj_images *images, struct rj_driver_image *image,
                      struct rj_text reason);

/* Has it tell its sender, or stop telling it, the session that responses will come under. */
void rj_images_set_response(struct rj_images *images, const struct rj_driver_image *image,
                            bool is_wanted, int32_t session_id);

/* Its turn on the poll set. */
int rj_images_visit(struct rj_images *images, struct rj_driver_image *image);
