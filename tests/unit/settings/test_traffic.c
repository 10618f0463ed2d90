/* From a file's rules and a channel's URI to a publication's class. */
#include <stdio.h>

#include "dpdk_driver/settings/reader.h"
#include "tests/support/check.h"

#define RULES "ramjet.traffic.rules="
#define UDP "aeron:udp?endpoint=10.1.2.3:9000"

static struct rj_settings settings;
static struct rj_fault fault;

static bool load(const char *text)
{
    struct rj_settings_reader *reader = rj_settings_reader_create();
    fault = (struct rj_fault){0};
    bool is_sound = rj_settings_read_text(reader, "a.properties", rj_text_of(text), &fault) &&
                    rj_settings_resolve(reader, &settings, &fault);
    rj_settings_reader_destroy(reader);
    return is_sound;
}

static bool parse(struct rj_channel *channel, const char *uri, enum rj_channel_use use)
{
    return rj_channel_parse(channel, rj_text_of(uri), use, &settings.conductor.channel, &fault);
}

static void check_class(const char *uri, int32_t stream_id, const char *expected)
{
    struct rj_channel channel;
    assert_string_equal(fault.text, "");
    assert_true(parse(&channel, uri, RJ_USE_PUBLICATION));
    struct rj_traffic_subject subject = {uri, stream_id, &channel.endpoint,
                                         &channel.endpoint.address};
    struct rj_traffic_class traffic =
        rj_traffic_rules_apply(&settings.traffic.rules, &subject, &channel.traffic);
    assert_string_equal(rj_traffic_format(&traffic).text, expected);
}

static void a_uri_gives_a_class(void **state)
{
    (void)state;
    load("");
    check_class(UDP, 1, "no class");
    check_class(UDP "|max-rate=2m|vlan-priority=5|dscp=0x2e|priority=HIGH", 1,
                "priority=7|dscp=46|vlan-priority=5|max-rate=2097152");
    check_class(UDP "|priority=low|max-rate=none|dscp=0", 1, "priority=low|dscp=0|max-rate=none");
    check_class(UDP "|max-rate=1024g", 1, "max-rate=1099511627776");
    check_class("aeron:ipc?priority=high", 1, "no class");
}

static void a_wrong_uri_is_refused_but_not_on_a_subscription(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {UDP "|priority=8", "priority=8: it must be low, normal, high, or a number from 0"},
        {UDP "|dscp=64", "dscp=64: it must be a whole number from 0 to 63"},
        {UDP "|vlan-priority=-1", "from 0 to 7"},
        {UDP "|max-rate=0", "from 1k to 1024g, such as 512k or 2m; or none"},
        {UDP "|max-rate=50mbit", "bytes a second"},
        {"aeron:ipc?max-rate=2m", "IPC has no sender to pace it"},
    };
    load("");
    for (size_t index = 0; index < RJ_COUNT_OF(cases); index++) {
        struct rj_channel channel;
        assert_false(parse(&channel, cases[index][0], RJ_USE_PUBLICATION));
        assert_contains(fault.text, cases[index][1]);
        assert_true(parse(&channel, cases[index][0], RJ_USE_SUBSCRIPTION));
    }
}

static void each_parameter_comes_from_the_first_rule_that_gives_it(void **state)
{
    (void)state;
    load(RULES " alias=orders* priority=high max-rate=none ,\\\r\n"
               "\tstream-id=10-19|endpoint=10.1.0.0/16:9000|priority=low|dscp=8;\\\r\n"
               "  stream-id=-9--2 dscp=9, stream-id=* max-rate=1k,");
    check_class(UDP "|alias=orders-eu|dscp=46", 1, "priority=7|dscp=46|max-rate=none");
    check_class(UDP "|alias=orders|dscp=46", 10, "priority=7|dscp=8|max-rate=none");
    check_class(UDP "|alias=my-orders|priority=3", 19, "priority=low|dscp=8|max-rate=1024");
    check_class(UDP "|my-alias=orders", 20, "max-rate=1024");
    check_class(UDP, -2, "dscp=9|max-rate=1024");
    check_class("aeron:udp?endpoint=10.2.2.3:9000", 10, "max-rate=1024");
}

static void an_endpoint_is_matched_by_address_name_or_port(void **state)
{
    (void)state;
    load(RULES "endpoint=10.1.2.3:9000 dscp=1, endpoint=10.1.2.3 dscp=2, endpoint=*:7 dscp=3,"
               "endpoint=md-*.example dscp=4, endpoint=[fd00::]/64:9 dscp=5, endpoint=:8 dscp=6");
    check_class(UDP, 1, "dscp=1");
    check_class("aeron:udp?endpoint=10.1.2.3:1", 1, "dscp=2");
    check_class("aeron:udp?endpoint=host:7", 1, "dscp=3");
    check_class("aeron:udp?endpoint=MD-2.example:1", 1, "dscp=4");
    check_class("aeron:udp?endpoint=[fd00::5]:9", 1, "dscp=5");
    check_class("aeron:udp?endpoint=[fd01::5]:9", 1, "no class");
    check_class("aeron:udp?endpoint=10.1.2.4:8", 1, "dscp=6");
    check_class("aeron:udp?control-mode=manual", 1, "no class");
}

static void a_wrong_setting_is_refused_with_its_cure(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {RULES "alias=a dscp=1, alias=b dscp=99", "in rule 2, \"dscp=99\": it must be a whole"},
        {RULES "alias=a dscp=1 alias=b dscp=2", "put a comma between two rules"},
        {RULES "alias=a, dscp=1", "rule 1 sets nothing"},
        {RULES "dscp=1", "stream-id=* for all"},
        {RULES "stream=1 dscp=1", "a rule matches by alias, stream-id and endpoint"},
        {RULES "alias = a dscp=1", "no space around the ="},
        {RULES "stream-id=9-1 dscp=1", "a rising range"},
        {RULES "endpoint=10.0.0.256 dscp=1", "such as 10.0.0.2:9000"},
        {RULES "endpoint=10.0.0.0/33 dscp=1", "such as 10.0.0.2:9000"},
        {RULES "endpoint=fd00::1 dscp=1", "[fd00::]"},
        {"ramjet.kernel.line.rate=50m", "such as 50mbit"},
        {"ramjet.kernel.line.rate=50", "such as 50mbit"},
        {"ramjet.kernel.line.rate=50MBps", "such as 50mbit"},
        {"ramjet.kernel.line.rate=99kbit", "from 100kbit"},
        {"ramjet.kernel.line.rate=99999999999999999999999gbit", "to 1000gbit"},
        {"ramjet.traffic.queue.time=2s", "ramjet.traffic.queue.time"},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(cases); index++) {
        assert_false(load(cases[index][0]));
        assert_contains(fault.text, cases[index][1]);
    }
    char many[4096] = RULES;
    for (int count = 1; count <= RJ_MAX_TRAFFIC_RULES + 1; count++) {
        snprintf(many + strlen(many), sizeof(many) - strlen(many), "alias=a dscp=1,");
        assert_true(count < RJ_MAX_TRAFFIC_RULES || load(many) == (count == RJ_MAX_TRAFFIC_RULES));
    }
    assert_contains(fault.text, "at most 128 rules");
}

static void a_line_rate_is_in_bits(void **state)
{
    (void)state;
    assert_true(load("ramjet.kernel.line.rate=2.5 Gbit/s\nramjet.port.0.line.rate=50Mbps\n"
                     "ramjet.port.0.device=net_null0\nramjet.port.0.address=10.0.0.1/24"));
    assert_int_equal(settings.traffic.kernel_line_rate, INT64_C(2500000000));
    assert_int_equal(settings.network.ports[0].line_rate, 50000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_uri_gives_a_class),
        cmocka_unit_test(a_wrong_uri_is_refused_but_not_on_a_subscription),
        cmocka_unit_test(each_parameter_comes_from_the_first_rule_that_gives_it),
        cmocka_unit_test(an_endpoint_is_matched_by_address_name_or_port),
        cmocka_unit_test(a_wrong_setting_is_refused_with_its_cure),
        cmocka_unit_test(a_line_rate_is_in_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
