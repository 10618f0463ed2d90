/* The parts that need no EAL. */
#include <stdio.h>

#include "dpdk_driver/ethdev/device_clock.h"
#include "dpdk_driver/ethdev/device_string.h"
#include "dpdk_driver/kernel/kernel_interfaces.h"
#include "tests/unit/port/fixture.h"

static void device_strings_are_tidied(void **state)
{
    (void)state;
    struct rj_device_string string;
    struct rj_device_string member;
    struct rj_fault fault;
    char text[256];
    assert_true(rj_device_string_parse(&string, " 3B:00.1 , rx_low_latency = 1,", &fault));
    assert_int_equal(string.kind, RJ_DEVICE_PCI);
    assert_string_equal(string.name, "0000:3b:00.1");
    rj_device_string_join(&string, text, sizeof(text));
    assert_string_equal(text, "rx_low_latency=1");

    assert_true(rj_device_string_parse(
        &string, "net_bonding0,mode=4,slave=3b:00.0,member=net_af_packet0;iface=va", &fault));
    assert_int_equal(rj_device_string_leaf_count(&string), 2);
    rj_device_string_leaf(&string, 1, &member);
    assert_int_equal(member.kind, RJ_DEVICE_AF_PACKET);
    assert_string_equal(rj_device_string_get(&member, "iface"), "va");
}

static void bad_device_strings_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "is not a device"},
        {"eth0", "net_af_packet0,iface="},
        {"0000:3b:20.0", "is not a device"},
        {"0000:3b:00.0x", "is not a device"},
        {"net_bonding0,mode=2,member=3b:00.0", "mode=1"},
        {"net_bonding0,mode=1", "members"},
        {"net_bonding0,mode=1,member=eth0", "\"eth0\" is not a device"},
        {"net_null0,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a", "more than 24"},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(cases); index++) {
        struct rj_device_string string;
        struct rj_fault fault;
        assert_false(rj_device_string_parse(&string, cases[index][0], &fault));
        assert_contains(fault.text, cases[index][1]);
    }
}

static void ticks_become_epoch_time(void **state)
{
    (void)state;
    const int64_t epoch = INT64_C(1800000000) * RJ_SECOND;
    const uint64_t ticks = UINT64_MAX - 999; /* about to wrap; four nanoseconds each */
    struct rj_device_clock clock = {0};
    rj_device_clock_read(&clock, ticks, RJ_SECOND, epoch);
    assert_int_equal(rj_device_clock_convert(&clock, ticks), 0);
    /* The wall clock steps by an hour meanwhile. */
    rj_device_clock_read(&clock, ticks + 250000000, 2 * RJ_SECOND, epoch + 3601 * RJ_SECOND);
    assert_int_equal(rj_device_clock_convert(&clock, ticks + 250000010),
                     epoch + 3601 * RJ_SECOND + 40);
    assert_int_equal(rj_device_clock_convert(&clock, ticks + 249999990),
                     epoch + 3601 * RJ_SECOND - 40);
    rj_device_clock_read(&clock, 5, 3 * RJ_SECOND, epoch); /* the device was reset */
    assert_int_equal(rj_device_clock_convert(&clock, 6), 0);
}

static const char *find(const char *host, int prefix, bool is_multicast)
{
    struct rj_kernel_interface entries[] = {
        {"lo", 1, .prefix = 8, .is_up = true, .is_loopback = true},
        {"wide", 2, .prefix = 16, .is_up = true, .has_multicast = true},
        {"narrow", 3, .prefix = 24, .is_up = true, .has_multicast = true},
        {"down", 4, .prefix = 30, .has_multicast = true},
    };
    const char *addresses[] = {"127.0.0.1", "10.1.0.1", "10.1.2.1", "10.1.3.1"};
    for (size_t index = 0; index < RJ_COUNT_OF(entries); index++) {
        rj_address_parse_host(&entries[index].address, addresses[index], 0);
    }
    struct rj_interface_pattern pattern = {
        .is_given = host[0] != '\0', .where.port = 7, .prefix = prefix};
    snprintf(pattern.where.host, sizeof(pattern.where.host), "%s", host);
    pattern.is_name = !rj_address_parse_host(&pattern.where.address, host, 7);
    static struct rj_fault fault;
    static struct rj_address_text text;
    struct rj_address address;
    if (!rj_kernel_interfaces_find(&(struct rj_kernel_interfaces){entries, RJ_COUNT_OF(entries)},
                                   &pattern, RJ_FAMILY_IPV4, is_multicast, &address, &fault)) {
        return fault.text;
    }
    text = rj_address_format(&address);
    return text.text;
}

static void interfaces_are_found(void **state)
{
    (void)state;
    assert_string_equal(find("10.1.0.1", -1, false), "10.1.0.1:7");
    assert_string_equal(find("10.0.0.0", 8, false), "10.1.2.1:7");
    assert_string_equal(find("127.0.0.0", 8, true), "127.0.0.1:7");
    assert_string_equal(find("0.0.0.0", -1, false), "0.0.0.0:7");
    assert_string_equal(find("", -1, true), "10.1.2.1:0");
    assert_string_equal(find("wide", -1, false), "10.1.0.1:7");
    assert_contains(find("down", -1, false), "unknown interface down");
    assert_contains(find("10.9.9.9", -1, false), "narrow (10.1.2.1/24)");
}

static void the_snapshot_has_loopback(void **state)
{
    (void)state;
    struct rj_kernel_interfaces interfaces;
    struct rj_fault fault;
    assert_true(rj_kernel_interfaces_read(&interfaces, &fault));
    assert_true(interfaces.count > 0 && interfaces.entries[0].is_loopback);
    assert_int_equal(interfaces.entries[0].prefix, 8);
    rj_kernel_interfaces_free(&interfaces);
}

int run_plain_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(device_strings_are_tidied),
        cmocka_unit_test(bad_device_strings_are_refused),
        cmocka_unit_test(ticks_become_epoch_time),
        cmocka_unit_test(interfaces_are_found),
        cmocka_unit_test(the_snapshot_has_loopback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
