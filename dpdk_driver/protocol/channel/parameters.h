/* A URI's parameters, found by key. Reading goes through this, in an order of its own, so that the
 * order in the text never matters. Private to this folder. */
#pragma once

#include "dpdk_driver/protocol/channel/value.h"
#include "shm/fault.h"

/* Of a key that is repeated the first counts, apart from those up to TAGS, as in Aeron. */
#define RJ_URI_KEYS(X)                                            \
    X(ENDPOINT, "endpoint")                                       \
    X(CONTROL, "control")                                         \
    X(CONTROL_MODE, "control-mode")                               \
    X(INTERFACE, "interface")                                     \
    X(TTL, "ttl")                                                 \
    X(TAGS, "tags")                                               \
    X(SOURCES, "sources")                                         \
    X(CONTROL_SOURCES, "control-sources")                         \
    X(SESSION_ID, "session-id")                                   \
    X(STREAM_ID, "stream-id")                                     \
    X(TERM_LENGTH, "term-length")                                 \
    X(MTU, "mtu")                                                 \
    X(INITIAL_TERM_ID, "init-term-id")                            \
    X(TERM_ID, "term-id")                                         \
    X(TERM_OFFSET, "term-offset")                                 \
    X(PUBLICATION_WINDOW, "pub-wnd")                              \
    X(LINGER, "linger")                                           \
    X(END_OF_STREAM, "eos")                                       \
    X(SPIES_CONNECT, "ssc")                                       \
    X(SPARSE, "sparse")                                           \
    X(MAX_RESEND, "max-resend")                                   \
    X(PRIORITY, "priority")                                       \
    X(DSCP, "dscp")                                               \
    X(VLAN_PRIORITY, "vlan-priority")                             \
    X(MAX_RATE, "max-rate")                                       \
    X(FLOW_CONTROL, "fc")                                         \
    X(GROUP_TAG, "gtag")                                          \
    X(CONGESTION, "cc")                                           \
    X(RECEIVER_WINDOW, "rcv-wnd")                                 \
    X(NAK_DELAY, "nak-delay")                                     \
    X(RELIABLE, "reliable")                                       \
    X(GROUP, "group")                                             \
    X(REJOIN, "rejoin")                                           \
    X(TETHER, "tether")                                           \
    X(UNTETHERED_WINDOW_LIMIT, "untethered-window-limit-timeout") \
    X(UNTETHERED_LINGER, "untethered-linger-timeout")             \
    X(UNTETHERED_RESTING, "untethered-resting-timeout")           \
    X(SEND_BUFFER, "so-sndbuf")                                   \
    X(RECEIVE_BUFFER, "so-rcvbuf")                                \
    X(RESPONSE_ID, "response-correlation-id")                     \
    X(SEND_TIMESTAMP, "channel-snd-ts-offset")                    \
    X(RECEIVE_TIMESTAMP, "channel-rcv-ts-offset")                 \
    X(MEDIA_TIMESTAMP, "media-rcv-ts-offset")                     \
    X(ENCRYPTION, "ats")

#define RJ_URI_KEY_ID(name, text) RJ_URI_##name,
enum rj_uri_key {
    RJ_URI_KEYS(RJ_URI_KEY_ID) RJ_URI_KEY_COUNT
};
_Static_assert(RJ_URI_KEY_COUNT <= 64, "one bit for each key");

struct rj_parameters {
    uint64_t present;                        /* a bit for each key */
    struct rj_text values[RJ_URI_KEY_COUNT]; /* set only where present, and never empty */
    struct rj_fault *fault;
};

/* `query` is what follows the question mark. Unknown keys are passed over. */
bool rj_parameters_split(struct rj_parameters *parameters, struct rj_text query,
                         struct rj_fault *fault);

/* The known key that an unknown `name` may be a slip for; otherwise NULL. */
const char *rj_parameter_meant_by(struct rj_text name);

static inline bool rj_parameter_is_given(const struct rj_parameters *parameters,
                                         enum rj_uri_key key)
{
    return (parameters->present >> key & 1) != 0;
}

/* Sets the fault to "<key>=<value>: <reason>". Always false. */
bool rj_parameter_refuse(const struct rj_parameters *parameters, enum rj_uri_key key,
                         const char *format, ...) RJ_PRINTF(3);

/* Each of these is true, and leaves the field alone, if the key is absent. */
bool rj_parameter_bool(const struct rj_parameters *parameters, enum rj_uri_key key, bool *field);
bool rj_parameter_integer(const struct rj_parameters *parameters, enum rj_uri_key key,
                          int32_t least, int32_t most, int32_t *field);
bool rj_parameter_size(const struct rj_parameters *parameters, enum rj_uri_key key, int32_t least,
                       int32_t *field);
bool rj_parameter_duration(const struct rj_parameters *parameters, enum rj_uri_key key,
                           int64_t *field);
bool rj_parameter_address(const struct rj_parameters *parameters, enum rj_uri_key key,
                          struct rj_host_port *field);
bool rj_parameter_timestamp(const struct rj_parameters *parameters, enum rj_uri_key key,
                            int32_t *field);

struct rj_channel;

/* What only one side reads, and its refusals. The addresses have been read by now. */
bool rj_channel_read_publication(struct rj_channel *channel,
                                 const struct rj_parameters *parameters);
bool rj_channel_read_subscription(struct rj_channel *channel,
                                  const struct rj_parameters *parameters);
