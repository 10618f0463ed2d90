#include "dpdk_driver/conductor/interests.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/readers.h"
#include "dpdk_driver/conductor/remote_stream.h"
#include "dpdk_driver/conductor/stream.h"

static void tell_receiver(struct rj_conductor *conductor, const struct rj_interest *interest,
                          enum rj_receiver_message_kind kind)
{
    if (interest->endpoint != NULL && (interest->has_session || !interest->is_response)) {
        rj_tell_receiver(conductor, &(struct rj_receiver_message){
                                        .kind = kind,
                                        .endpoint_id = interest->endpoint->id,
                                        .session_id = interest->session_id,
                                        .stream_id = interest->topic->stream_id,
                                        .is_for_any_session = !interest->has_session,
                                    });
    }
}

struct rj_interest *rj_interest_add(struct rj_conductor *conductor,
                                    struct rj_registration *subscriber, int32_t stream_id,
                                    struct rj_text uri, const struct rj_place *place,
                                    struct rj_endpoint *endpoint)
{
    const struct rj_channel *channel = &place->channel;
    struct rj_interest *interest = RJ_NEW(struct rj_interest);
    *interest = (struct rj_interest){
        .subscriber = subscriber,
        .topic = rj_topic_open(conductor, stream_id),
        .kind = channel->is_ipc   ? RJ_STREAM_IPC
                : channel->is_spy ? RJ_STREAM_SENT
                                  : RJ_STREAM_RECEIVED,
        .endpoint = endpoint != NULL ? rj_endpoint_join(endpoint) : NULL,
        .channel = rj_copy_text(uri),
        .spied_identity =
            channel->is_spy && !place->is_unique ? rj_copy_text(rj_text_of(place->identity)) : NULL,
        .channel_tag = channel->channel_tag,
        .has_session = (channel->stated & RJ_STATED_SESSION_ID) != 0,
        .session_id = channel->session_id,
        .is_response = channel->control_mode == RJ_CONTROL_RESPONSE && !channel->is_spy,
        .is_tethered = channel->options.is_tethered,
        .rejoin = channel->options.rejoin,
        .is_reliable = channel->options.is_reliable,
        .is_sparse = channel->options.is_sparse,
        .group = channel->options.group,
    };
    /* A destination counts as a registration of its own. */
    conductor->census.registrations += !rj_list_is_empty(&subscriber->interests);
    rj_list_init(&interest->readers);
    rj_list_append(&subscriber->interests, &interest->link);
    rj_list_append(&interest->topic->interests, &interest->topic_link);
    tell_receiver(conductor, interest, RJ_RECEIVE_ADD_SUBSCRIPTION);
    if (interest->has_session) {
        tell_receiver(conductor, interest, RJ_RECEIVE_ASK_FOR_SETUP);
    }
    return interest;
}

void rj_interest_pin(struct rj_conductor *conductor, struct rj_interest *interest,
                     int32_t session_id)
{
    /* A responder that restarts answers under a new session. */
    if (!interest->has_session || interest->session_id != session_id) {
        tell_receiver(conductor, interest, RJ_RECEIVE_REMOVE_SUBSCRIPTION);
        interest->has_session = true;
        interest->session_id = session_id;
        tell_receiver(conductor, interest, RJ_RECEIVE_ADD_SUBSCRIPTION);
        rj_readers_link_interest(conductor, interest);
    }
    tell_receiver(conductor, interest, RJ_RECEIVE_ASK_FOR_SETUP);
}

static void remove_interest(struct rj_conductor *conductor, struct rj_interest *interest)
{
    /* First, or the receiver might make the images again as soon as they are taken from it. */
    tell_receiver(conductor, interest, RJ_RECEIVE_REMOVE_SUBSCRIPTION);
    RJ_LIST_EACH (reader, &interest->readers, struct rj_reader, interest_link) {
        struct rj_remote_stream *remote = rj_as_remote(reader->stream);
        rj_reader_remove(conductor, reader);
        if (remote != NULL) {
            rj_remote_stream_check_wanted(conductor, remote);
        }
    }
    rj_endpoint_leave(conductor, interest->endpoint);
    rj_list_remove(&interest->link);
    conductor->census.registrations -= !rj_list_is_empty(&interest->subscriber->interests);
    rj_list_remove(&interest->topic_link);
    rj_topic_close_if_empty(conductor, interest->topic);
    free(interest->channel);
    free(interest->spied_identity);
    free(interest);
}

void rj_interest_dismiss(struct rj_conductor *conductor, struct rj_interest *interest)
{
    RJ_LIST_EACH (reader, &interest->readers, struct rj_reader, interest_link) {
        rj_reader_dismiss(conductor, reader);
    }
    remove_interest(conductor, interest);
}

void rj_interests_remove_all(struct rj_conductor *conductor, struct rj_registration *subscriber)
{
    RJ_LIST_EACH (interest, &subscriber->interests, struct rj_interest, link) {
        remove_interest(conductor, interest);
    }
}
