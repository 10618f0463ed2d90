/* An input is a channel URI, which is read for each of its uses. */
#include "dpdk_driver/protocol/channel/parameters.h"
#include "dpdk_driver/settings/reader.h"
#include "shm/commands.h"
#include "shm/log.h"
#include "tests/fuzz/fuzz.h"

static const struct rj_channel_defaults *defaults(void)
{
    static struct rj_settings settings;
    if (settings.conductor.channel.ipc_mtu == 0) {
        struct rj_settings_reader *reader = rj_settings_reader_create();
        struct rj_fault fault;
        FUZZ_REQUIRE(rj_settings_resolve(reader, &settings, &fault), "%s", fault.text);
        rj_settings_reader_destroy(reader);
    }
    return &settings.conductor.channel;
}

static void check_host(const struct rj_host_port *where)
{
    FUZZ_REQUIRE(memchr(where->host, '\0', sizeof(where->host)) != NULL, "a host has no end");
}

/* The conductor makes a log from these without looking again. */
static void check_log_shape(const struct rj_channel *channel)
{
    const struct rj_channel_options *options = &channel->options;
    FUZZ_REQUIRE(rj_term_length_is_valid(options->term_length) && rj_mtu_is_valid(options->mtu),
                 "term length %d with MTU %d", options->term_length, options->mtu);
    FUZZ_REQUIRE(channel->term_offset >= 0 && channel->term_offset % RJ_FRAME_ALIGNMENT == 0,
                 "term offset %d", channel->term_offset);
    if ((channel->stated & RJ_STATED_SESSION_TAG) == 0) {
        FUZZ_REQUIRE(channel->term_offset <= options->term_length &&
                         options->publication_window > 0 &&
                         options->publication_window <= options->term_length / 2,
                     "term offset %d and window %d in a term of %d", channel->term_offset,
                     options->publication_window, options->term_length);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct rj_text uri = {(const char *)bytes, (int32_t)length};
    for (int use = RJ_USE_PUBLICATION; use <= RJ_USE_RECEIVE_DESTINATION; use++) {
        struct rj_channel channel;
        struct rj_fault fault;
        fault.text[0] = '\0';
        if (!rj_channel_parse(&channel, uri, (enum rj_channel_use)use, defaults(), &fault)) {
            FUZZ_REQUIRE(fault.text[0] != '\0' && fault.code != RJ_FAULT_NONE, "no reason given");
            continue;
        }
        FUZZ_REQUIRE(length <= RJ_CHANNEL_MAX, "%zu bytes are accepted", length);
        check_host(&channel.endpoint);
        check_host(&channel.control);
        check_host(&channel.interface.where);
        if (use == RJ_USE_PUBLICATION) {
            check_log_shape(&channel);
        }
    }
    return 0;
}

#define KEY_TEXT(name, text) text,

void fuzz_make_seeds(void)
{
    static const char *const keys[] = {RJ_URI_KEYS(KEY_TEXT)};
    static const char *const values[] = {"64k", "true", "5ms", "2147483647"};
    static const char *const uris[] = {
        "aeron:ipc?alias=a|session-id=tag:5|tags=1,2",
        "aeron:ipc?init-term-id=5|term-id=7|term-offset=64|term-length=128k|pub-wnd=8k|mtu=4k",
        "aeron-spy:aeron:udp?endpoint=localhost:9000|tether=false",
        "aeron:udp?endpoint=[fe80::1%eth0]:9000|interface=[fe80::2]:1/64",
        "aeron:udp?endpoint=239.1.1.1:9000|interface=10.0.0.0/24|fc=tagged,g:1/2,t:1s,rrwm:4",
        "aeron:udp?endpoint=239.1.1.1:9000|interface={eth0}:7|cc=cubic|group=infer",
        "aeron:udp?control=10.0.0.1:9000|control-mode=dynamic|fc=min,g:/3",
        "aeron:udp?control-mode=manual|channel-rcv-ts-offset=reserved|media-rcv-ts-offset=8",
        "aeron:udp?control-mode=response|control=a:1|response-correlation-id=prototype",
    };
    for (size_t index = 0; index < RJ_COUNT_OF(uris); index++) {
        fuzz_seed_text("%s", uris[index]);
        fuzz_save_seed();
    }
    for (size_t index = 0; index < RJ_COUNT_OF(keys) * RJ_COUNT_OF(values); index++) {
        fuzz_seed_text("aeron:udp?endpoint=10.0.0.1:9000|%s=%s", keys[index / RJ_COUNT_OF(values)],
                       values[index % RJ_COUNT_OF(values)]);
        fuzz_save_seed();
    }
}
