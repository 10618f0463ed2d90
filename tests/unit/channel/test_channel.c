#include <stdio.h>

#include "dpdk_driver/base/random.h"
#include "dpdk_driver/protocol/channel/channel.h"
#include "tests/support/check.h"

#define UDP "aeron:udp?endpoint=10.0.0.1:9000"
#define MANUAL "aeron:udp?control-mode=manual"
#define PUBLISH RJ_USE_PUBLICATION
#define SUBSCRIBE RJ_USE_SUBSCRIPTION
#define SEND_TO RJ_USE_SEND_DESTINATION
#define RECEIVE_AT RJ_USE_RECEIVE_DESTINATION

static const struct rj_channel_defaults defaults = {
    .options = {.term_length = 16 << 20,
                .mtu = 1408,
                .linger_ns = 5 * RJ_SECOND,
                .is_sparse = true,
                .max_resend = 16,
                .flow = {RJ_FLOW_CONTROL_MAX, -1, 0, 5 * RJ_SECOND, 4},
                .ttl = 3,
                .receiver_window = 128 << 10,
                .is_reliable = true,
                .rejoin = true,
                .is_tethered = true,
                .untethered = {5 * RJ_SECOND, 0, 10 * RJ_SECOND},
                .receive_buffer = 128 << 10},
    .ipc_term_length = 64 << 20,
    .ipc_mtu = 8192,
    .ipc_publication_window = 1 << 20,
};

/* From a heap block of exactly its length, so that a sanitizer sees any read past the end. */
static bool parse_bytes(struct rj_channel *channel, const char *uri, size_t length,
                        enum rj_channel_use use, struct rj_fault *fault)
{
    char *copy = malloc(length > 0 ? length : 1);
    assert_non_null(copy);
    memcpy(copy, uri, length);
    bool is_sound =
        rj_channel_parse(channel, (struct rj_text){copy, (int32_t)length}, use, &defaults, fault);
    free(copy);
    return is_sound;
}

static struct rj_channel parse(const char *uri, enum rj_channel_use use)
{
    struct rj_channel channel;
    struct rj_fault fault;
    if (!parse_bytes(&channel, uri, strlen(uri), use, &fault)) {
        fail_msg("%s: %s", uri, fault.text);
    }
    return channel;
}

static void each_side_reads_its_own_sources(void **state)
{
    (void)state;
    static const char uri[] = UDP "|sources=10.0.1.2, 9.0.0.3,10.0.1.2|control-sources=1.1.1.1";
    struct rj_sources sources = parse(uri, RECEIVE_AT).sources;
    assert_int_equal(sources.count, 2);
    assert_memory_equal(sources.addresses, "\x09\0\0\x03\x0a\0\x01\x02", 8);
    assert_int_equal(parse(uri, PUBLISH).control_sources.addresses[0], 0x01010101);
    assert_int_equal(parse("aeron-spy:" UDP "|sources=1.1.1.1", SUBSCRIBE).sources.count, 0);
    static const char *const wrong[] = {
        "host",
        "::1",
        "0.0.0.0",
        "239.1.1.1",
        ",",
        "1.1.1.1:5",
        "1.0.0.1,1.0.0.2,1.0.0.3,1.0.0.4,1.0.0.5,1.0.0.6,1.0.0.7,1.0.0.8,1.0.0.9"};
    for (size_t index = 0; index < RJ_COUNT_OF(wrong); index++) {
        char text[200];
        struct rj_channel channel;
        struct rj_fault fault;
        int length = snprintf(text, sizeof(text), UDP "|sources=%s", wrong[index]);
        assert_false(parse_bytes(&channel, text, (size_t)length, SUBSCRIBE, &fault));
        assert_contains(fault.text, "sources=");
    }
}

static void bare_channels_take_the_defaults(void **state)
{
    (void)state;
    struct rj_channel udp = parse(UDP, PUBLISH);
    assert_string_equal(rj_address_format(&udp.endpoint.address).text, "10.0.0.1:9000");
    assert_int_equal(udp.stated, 0);
    assert_int_equal(udp.options.publication_window, 8 << 20);
    assert_int_equal(udp.options.untethered.linger_ns, 5 * RJ_SECOND);
    assert_int_equal(udp.channel_tag, RJ_NO_TAG);
    assert_int_equal(udp.response_id, RJ_NO_RESPONSE);
    assert_int_equal(udp.send_timestamp_offset, RJ_TIMESTAMP_OFF);
    assert_true(udp.signals_end);

    struct rj_channel ipc = parse("aeron:ipc", PUBLISH);
    assert_true(ipc.is_ipc);
    assert_int_equal(ipc.options.term_length, 64 << 20);
    assert_int_equal(ipc.options.mtu, 8192);
    assert_int_equal(ipc.options.publication_window, 1 << 20);
    assert_int_equal(parse("aeron:ipc?term-length=64k", PUBLISH).options.publication_window, 32768);
}

static void every_publication_parameter_is_read(void **state)
{
    (void)state;
    struct rj_channel channel = parse(
        "aeron:udp?control=host-a:0|control-mode=dynamic|tags=7,8|session-id=-5|stream-id=0x10|"
        "term-length=128KB|mtu=4k|init-term-id=2147483647|term-id=-2147483648|term-offset=131072|"
        "pub-wnd=8k|linger=0|eos=false|ssc=true|sparse=false|max-resend=256|ttl=999|so-sndbuf=1m|"
        "fc=tagged,g:1001/3,t:2S,rrwm:9|channel-snd-ts-offset=reserved|alias=a=b,c:/d|"
        "untethered-window-limit-timeout=7ms|untethered-resting-timeout=99999999999999999999s|",
        PUBLISH);
    const struct rj_channel_options *options = &channel.options;
    assert_string_equal(channel.control.host, "host-a");
    assert_false(rj_address_is_set(&channel.control.address));
    assert_int_equal(channel.control_mode, RJ_CONTROL_DYNAMIC);
    assert_true(channel.channel_tag == 7 && channel.entity_tag == 8);
    assert_true(channel.session_id == -5 && channel.stream_id == 16);
    assert_true(options->term_length == 131072 && options->mtu == 4096);
    assert_true(channel.initial_term_id == INT32_MAX && channel.term_id == INT32_MIN);
    assert_true(channel.term_offset == 131072 && options->publication_window == 8192);
    assert_true(options->linger_ns == 0 && !channel.signals_end && !options->is_sparse);
    assert_true(options->spies_simulate_connection && options->max_resend == 256);
    assert_true(options->ttl == 255 && options->send_buffer == 1 << 20);
    assert_true(options->flow.strategy == RJ_FLOW_CONTROL_TAGGED &&
                options->flow.group_tag == 1001);
    assert_true(options->flow.group_size == 3 && options->flow.retransmit_windows == 9);
    assert_int_equal(options->flow.receiver_timeout_ns, 2 * RJ_SECOND);
    assert_int_equal(channel.send_timestamp_offset, RJ_TIMESTAMP_RESERVED);
    assert_int_equal(options->untethered.linger_ns, 7 * RJ_MILLISECOND);
    assert_int_equal(options->untethered.resting_ns, INT64_MAX);
    assert_int_equal(channel.stated, RJ_STATED_SESSION_ID | RJ_STATED_STREAM_ID |
                                         RJ_STATED_TERM_LENGTH | RJ_STATED_MTU |
                                         RJ_STATED_POSITION | RJ_STATED_PUBLICATION_WINDOW |
                                         RJ_STATED_SEND_BUFFER | RJ_STATED_FLOW_CONTROL);
}

static void every_subscription_parameter_is_read(void **state)
{
    (void)state;
    struct rj_channel channel =
        parse("aeron:udp?endpoint=[ff02::1%eth0]:1|interface=[fe80::1]:7/64|gtag=-9|cc=cubic|"
              "rcv-wnd=1m|so-rcvbuf=2m|nak-delay=50us|reliable=false|group=true|rejoin=false|ttl=0|"
              "tether=false|session-id=010|channel-rcv-ts-offset=0|media-rcv-ts-offset=reserved",
              SUBSCRIBE);
    const struct rj_channel_options *options = &channel.options;
    assert_string_equal(rj_address_format(&channel.endpoint.address).text, "[ff02::1]:1");
    assert_string_equal(rj_address_format(&channel.interface.where.address).text, "[fe80::1]:7");
    assert_int_equal(channel.interface.prefix, 64);
    assert_true(options->has_group_tag && options->group_tag == -9 && options->ttl == 3);
    assert_true(options->congestion == RJ_CONGESTION_CUBIC && options->group == RJ_GROUP_YES);
    assert_true(options->receiver_window == 1 << 20 && options->receive_buffer == 2 << 20);
    assert_int_equal(options->nak_delay_ns, 50000);
    assert_false(options->is_reliable || options->rejoin || options->is_tethered);
    assert_int_equal(channel.session_id, 10);
    assert_true(channel.receive_timestamp_offset == 0 && channel.media_timestamp_offset == -8);

    struct rj_interface_pattern named = parse(UDP "|interface={lo}:5", SUBSCRIBE).interface;
    assert_true(named.is_given && named.is_name && named.where.port == 5 && named.prefix == -1);
    assert_string_equal(named.where.host, "lo");
}

static void what_is_not_meant_for_this_side_is_ignored(void **state)
{
    (void)state;
    assert_int_equal(parse(UDP "|mtux=64|mt=64|unknown=|alias=", PUBLISH).options.mtu, 1408);
    assert_true(parse(UDP "|reliable=perhaps|rcv-wnd=x|fc=junk", PUBLISH).options.is_reliable);
    assert_int_equal(parse(UDP "|mtu=7|term-id=1|fc=junk", SUBSCRIBE).stated, 0);
    assert_false(rj_host_is_given((struct rj_host_port[]){
        parse("aeron:ipc?endpoint=junk|linger=x|ats=true", PUBLISH).endpoint}));
    assert_true(parse("aeron-spy:aeron:udp?tags=4|control=h:0|mtu=64", RECEIVE_AT).is_spy);
    assert_int_equal(parse(UDP "|control-mode=other", PUBLISH).control_mode, RJ_CONTROL_NONE);
}

static void repeated_keys_follow_aeron(void **state)
{
    (void)state;
    struct rj_channel channel = parse(UDP "|mtu=64|endpoint=b:2|mtu=128", PUBLISH);
    assert_string_equal(channel.endpoint.host, "b");
    assert_int_equal(channel.options.mtu, 64);
}

static void a_tagged_session_is_not_held_to_the_default_term_length(void **state)
{
    (void)state;
    struct rj_channel channel =
        parse(UDP "|session-id=tag:9|init-term-id=1|term-id=1|term-offset=33554432", PUBLISH);
    assert_int_equal(channel.session_tag, 9);
    assert_int_equal(channel.term_offset, 32 << 20);
}

static void a_response_prototype_has_the_shortest_term(void **state)
{
    (void)state;
    struct rj_channel channel = parse(
        "aeron:udp?control=h:1|control-mode=response|response-correlation-id=prototype", PUBLISH);
    assert_int_equal(channel.response_id, RJ_RESPONSE_PROTOTYPE);
    assert_int_equal(channel.options.term_length, 65536);
}

static const struct {
    enum rj_channel_use use;
    const char *uri;
    const char *fragment;
} refusals[] = {
    {PUBLISH, "", "starts with aeron:"},
    {PUBLISH, "Aeron:ipc", "lower case"},
    {PUBLISH, "aeron:tcp?endpoint=a:1", "starts with aeron:"},
    {PUBLISH, "aeron:ipcx", "\"x\" follows aeron:ipc"},
    {PUBLISH, "aeron:ipc|sparse=true", "\"|sparse=true\" follows"},
    {PUBLISH, "aeron:ipc?sparse=perhaps", "sparse=perhaps: it must be true or false"},
    {PUBLISH, "aeron:udp", "needs endpoint"},
    {PUBLISH, "aeron:udp?", "needs endpoint"},
    {PUBLISH, "aeron:ipc?=1", "has no key"},
    {PUBLISH, "aeron:ipc?a=1||b=2", "has no key"},
    {PUBLISH, "aeron:ipc?sparse", "\"sparse\" has no value"},
    {PUBLISH, "aeron:ipc?mtu=|a=b", "\"mtu\" has no value"},
    {PUBLISH, "aeron-spy:" UDP, "spies are invalid"},
    {SUBSCRIBE, "aeron-spy:aeron:ipc", "a spy watches a UDP channel"},
    {PUBLISH, UDP "junk", "stray text after the port"},
    {PUBLISH, UDP " ", "stray text after the port"},
    {PUBLISH, "aeron:udp?endpoint=host", "port is missing"},
    {PUBLISH, "aeron:udp?endpoint=:1", "host is missing"},
    {PUBLISH, "aeron:udp?endpoint=a b:1", "a space"},
    {PUBLISH, "aeron:udp?endpoint=a:65536", "0 to 65535"},
    {PUBLISH, "aeron:udp?endpoint=a:-1", "0 to 65535"},
    {PUBLISH, "aeron:udp?endpoint=::1:80", "brackets"},
    {PUBLISH, "aeron:udp?endpoint=[::1:80", "closing bracket"},
    {PUBLISH, "aeron:udp?endpoint=[::1]80", "only a colon"},
    {PUBLISH, "aeron:udp?endpoint=[1.2.3.4]:80", "only an IPv6"},
    {PUBLISH, UDP "|interface=10.0.0.0/33", "prefix"},
    {PUBLISH, UDP "|interface={lo", "closing brace"},
    {PUBLISH, "aeron:udp?control-mode=dynamic", "needs control="},
    {PUBLISH, "aeron:udp?tags=a", "tags=a"},
    {PUBLISH, "aeron:udp?tags=1,2,3", "tags=1,2,3"},
    {PUBLISH, UDP "|ats=true", "cannot encrypt"},
    {PUBLISH, UDP "|ttl=-1", "ttl=-1"},
    {PUBLISH, UDP "|term-length=100k", "power of two"},
    {PUBLISH, UDP "|term-length=2g", "power of two"},
    {PUBLISH, UDP "|term-length=64kx", "power of two"},
    {PUBLISH, UDP "|mtu=1500", "multiple of 32"},
    {PUBLISH, UDP "|mtu=64k", "multiple of 32"},
    {PUBLISH, UDP "|mtu=1056|so-sndbuf=1024", "at least the mtu"},
    {PUBLISH, UDP "|session-id=2147483648", "session-id="},
    {PUBLISH, UDP "|session-id=tag:", "a number must follow"},
    {PUBLISH, UDP "|term-id=1|term-offset=0", "needs all of"},
    {PUBLISH, UDP "|init-term-id=2|term-id=1|term-offset=0", "lies before"},
    {PUBLISH, UDP "|init-term-id=1|term-id=1|term-offset=8", "multiple of 32"},
    {PUBLISH, UDP "|init-term-id=1|term-id=1|term-offset=65568|term-length=64k", "not exceed"},
    {PUBLISH, UDP "|pub-wnd=1k", "from the MTU"},
    {PUBLISH, UDP "|pub-wnd=33k|term-length=64k", "half the term"},
    {PUBLISH, UDP "|linger=1.5s", "linger=1.5s"},
    {PUBLISH, UDP "|max-resend=0", "1 to 256"},
    {PUBLISH, UDP "|channel-snd-ts-offset=-4", "reserved"},
    {PUBLISH, UDP "|response-correlation-id=-2", "prototype"},
    {PUBLISH, "aeron:udp?endpoint=a:0", "port 0"},
    {PUBLISH, "aeron:udp?control=a:1", "needs an endpoint"},
    {PUBLISH, "aeron:udp?control=a:1|control-mode=response", "needs response-correlation-id"},
    {PUBLISH, MANUAL "|fc=minimum", "max, min or tagged"},
    {PUBLISH, MANUAL "|fc=,t:1s", "max, min or tagged"},
    {PUBLISH, MANUAL "|fc=max,t:1s", "\"t:1s\" is not an option"},
    {PUBLISH, MANUAL "|fc=min,g:", "\"g:\" is not an option"},
    {PUBLISH, MANUAL "|fc=min,g:1/-1", "not an option"},
    {PUBLISH, "aeron:udp?endpoint=224.0.1.1:1|fc=min,rrwm:0", "not an option"},
    {SUBSCRIBE, UDP "|control=a:0", "port 0"},
    {SUBSCRIBE, UDP "|session-id=tag:1", "session-id=tag:1"},
    {SUBSCRIBE, UDP "|cc=reno", "static or cubic"},
    {SUBSCRIBE, UDP "|rcv-wnd=129k", "exceeds the receive buffer"},
    {SUBSCRIBE, UDP "|channel-rcv-ts-offset=8|media-rcv-ts-offset=15", "overlaps"},
    {SEND_TO, "aeron-spy:" UDP, "spies are invalid"},
    {SEND_TO, "aeron:ipc", "cannot be IPC"},
    {SEND_TO, "aeron:udp?control=a:1", "needs endpoint"},
    {SEND_TO, "aeron:udp?endpoint=a:0", "port 0"},
    {SEND_TO, UDP "|mtu=4096", "mtu=4096: a destination"},
    {SEND_TO, UDP "|rcv-wnd=4096", "rcv-wnd=4096: a destination"},
    {RECEIVE_AT, UDP "|so-rcvbuf=4096", "so-rcvbuf=4096: a destination"},
    {RECEIVE_AT, UDP "|so-sndbuf=4096", "so-sndbuf=4096: a destination"},
    {RECEIVE_AT, UDP "|response-correlation-id=1", "response-correlation-id=1: a destination"},
    {RECEIVE_AT, UDP "|control-mode=response", "control-mode=response: a destination"},
};

static void each_refusal_points_at_its_cause(void **state)
{
    (void)state;
    for (size_t i = 0; i < RJ_COUNT_OF(refusals); i++) {
        struct rj_channel channel;
        struct rj_fault fault = {0};
        const char *uri = refusals[i].uri;
        if (parse_bytes(&channel, uri, strlen(uri), refusals[i].use, &fault)) {
            fail_msg("%s was accepted", uri);
        }
        assert_int_equal(fault.code, RJ_FAULT_INVALID_CHANNEL);
        assert_contains(fault.text, refusals[i].fragment);
    }
}

static void lengths_are_limited(void **state)
{
    (void)state;
    char uri[4200];
    struct rj_channel channel;
    struct rj_fault fault;
    snprintf(uri, sizeof(uri), "aeron:ipc?alias=%04100d", 0);
    assert_true(parse_bytes(&channel, uri, 4095, PUBLISH, &fault));
    assert_false(parse_bytes(&channel, uri, 4096, PUBLISH, &fault));
    assert_contains(fault.text, "the limit is 4095");

    snprintf(uri, sizeof(uri), "aeron:udp?endpoint=h%0382d:1", 0);
    assert_true(parse_bytes(&channel, uri, strlen(uri), PUBLISH, &fault));
    snprintf(uri, sizeof(uri), "aeron:udp?endpoint=h%0383d:1", 0);
    assert_false(parse_bytes(&channel, uri, strlen(uri), PUBLISH, &fault));
    assert_contains(fault.text, "longer than 383");

    static const char with_zero[] = "aeron:udp?endpoint=a\0b:1";
    assert_false(parse_bytes(&channel, with_zero, sizeof(with_zero) - 1, PUBLISH, &fault));
}

static void the_order_of_parameters_never_matters(void **state)
{
    (void)state;
    const char *parts[] = {"endpoint=224.0.1.1:9", "mtu=8k",         "term-length=64m",
                           "pub-wnd=20m",          "init-term-id=3", "term-id=4",
                           "term-offset=33554432", "fc=min,g:/2",    "so-sndbuf=8k",
                           "term-length-x=1",      "control=a:1",    "control-mode=dynamic"};
    struct rj_random random = {1};
    static struct rj_channel first;
    for (int round = 0; round < 500; round++) {
        char uri[400] = "aeron:udp?";
        for (size_t i = 0; i < RJ_COUNT_OF(parts); i++) {
            size_t other = i + rj_random_next(&random) % (RJ_COUNT_OF(parts) - i);
            const char *part = parts[other];
            parts[other] = parts[i];
            parts[i] = part;
            snprintf(uri + strlen(uri), sizeof(uri) - strlen(uri), "%s|", part);
        }
        struct rj_channel channel;
        struct rj_fault fault;
        assert_true(parse_bytes(round == 0 ? &first : &channel, uri, strlen(uri), PUBLISH, &fault));
        if (round > 0) {
            assert_memory_equal(&channel, &first, sizeof(first));
        }
    }
}

static void damaged_text_is_refused_or_gives_sound_values(void **state)
{
    (void)state;
    static const char sound[] = "aeron:udp?endpoint=[ff02::1%1]:9|interface={a}:1|mtu=2k|tags=1,2|"
                                "term-length=1m|fc=tagged,g:1/2,t:1s|session-id=5|pub-wnd=4k";
    static const char noise[] = "|=:,/[]{}%-0129kmx\0\xff";
    struct rj_random random = {2};
    for (int round = 0; round < 50000; round++) {
        char uri[sizeof(sound)];
        memcpy(uri, sound, sizeof(uri));
        for (int i = 0; i < 2; i++) {
            uri[rj_random_next(&random) % sizeof(uri)] =
                noise[rj_random_next(&random) % sizeof(noise)];
        }
        struct rj_channel channel;
        struct rj_fault fault = {0};
        size_t length = round % 2 == 0 ? sizeof(uri) - 1 : rj_random_next(&random) % sizeof(uri);
        if (!parse_bytes(&channel, uri, length, PUBLISH, &fault)) {
            assert_int_equal(fault.code, RJ_FAULT_INVALID_CHANNEL);
        } else {
            assert_true(rj_is_power_of_two(channel.options.term_length));
            assert_true(channel.options.publication_window <= channel.options.term_length / 2);
        }
    }
}

static void integers_end_exactly_at_their_limits(void **state)
{
    (void)state;
    int64_t value = 0;
    assert_true(rj_value_integer(rj_text_of("-9223372036854775808"), INT64_MIN, INT64_MAX, &value));
    assert_true(value == INT64_MIN);
    static const char *const bad[] = {"9223372036854775808",
                                      "-9223372036854775809",
                                      "18446744073709551617",
                                      "",
                                      "-",
                                      "0x",
                                      "1 ",
                                      "--1",
                                      "1a"};
    for (size_t i = 0; i < RJ_COUNT_OF(bad); i++) {
        assert_false(rj_value_integer(rj_text_of(bad[i]), INT64_MIN, INT64_MAX, &value));
    }
    assert_false(rj_value_size(rj_text_of("17179869185g"), 0, INT32_MAX, &value));
}

static void a_key_that_is_nearly_known_is_pointed_out(void **state)
{
    (void)state;
    static const char *const slips[][2] = {
        {UDP "|alias=a|term-lenght=1m", "\"term-lenght\" is not a channel parameter"},
        {"aeron:ipc?term_length=1m", "the nearest is term-length"},
        {UDP "|FC=min", "the nearest is fc"},
        {UDP "|mtux=8k", "the nearest is mtu"},
        {UDP "|rcv-wnd =1m", "the nearest is rcv-wnd"},
    };
    struct rj_fault warning;
    for (size_t i = 0; i < RJ_COUNT_OF(slips); i++) {
        assert_true(rj_channel_find_near_miss(rj_text_of(slips[i][0]), &warning));
        assert_contains(warning.text, slips[i][1]);
    }
    static const char *const others[] = {
        "aeron:ipc",
        "aeron:ipc?=|",
        UDP "|term-id=1|alias=term-lenght|response-endpoint=a:1|id=3|app=x|owner=desk",
    };
    for (size_t i = 0; i < RJ_COUNT_OF(others); i++) {
        assert_false(rj_channel_find_near_miss(rj_text_of(others[i]), &warning));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bare_channels_take_the_defaults),
        cmocka_unit_test(every_publication_parameter_is_read),
        cmocka_unit_test(every_subscription_parameter_is_read),
        cmocka_unit_test(what_is_not_meant_for_this_side_is_ignored),
        cmocka_unit_test(each_side_reads_its_own_sources),
        cmocka_unit_test(repeated_keys_follow_aeron),
        cmocka_unit_test(a_tagged_session_is_not_held_to_the_default_term_length),
        cmocka_unit_test(a_response_prototype_has_the_shortest_term),
        cmocka_unit_test(each_refusal_points_at_its_cause),
        cmocka_unit_test(a_key_that_is_nearly_known_is_pointed_out),
        cmocka_unit_test(lengths_are_limited),
        cmocka_unit_test(the_order_of_parameters_never_matters),
        cmocka_unit_test(damaged_text_is_refused_or_gives_sound_values),
        cmocka_unit_test(integers_end_exactly_at_their_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
