/* Each setting of Aeron's C and Java drivers works, is noted as having no effect, or is refused. */
#include <sched.h>
#include <stdlib.h>

#include "dpdk_driver/settings/reader.h"
#include "tests/support/check.h"

static const char *names_path;
static struct rj_settings_reader *reader;
static struct rj_settings settings;
static struct rj_fault fault;

/* These two stand in for a kernel that confines the process to the cpuset 4,5,10,11. */
static uint64_t affinity = 1 << 5;

int sched_setaffinity(pid_t pid, size_t cpusetsize, const cpu_set_t *cpuset)
{
    (void)pid;
    (void)cpusetsize;
    memcpy(&affinity, cpuset, sizeof(affinity));
    affinity &= 1 << 4 | 1 << 5 | 1 << 10 | 1 << 11;
    return 0;
}

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    (void)pid;
    memset(cpuset, 0, cpusetsize);
    memcpy(cpuset, &affinity, sizeof(affinity));
    return 0;
}

static bool try_load(const char *text)
{
    rj_settings_reader_destroy(reader);
    reader = rj_settings_reader_create();
    return rj_settings_read_text(reader, "a.properties", rj_text_of(text), &fault) &&
           rj_settings_resolve(reader, &settings, &fault);
}

/* What `ramjetd --check` prints for these settings, until the next call. */
static const char *check(const char *text)
{
    static char printed[1 << 16];
    if (!try_load(text)) {
        fail_msg("%s", fault.text);
    }
    FILE *output = fmemopen(printed, sizeof(printed), "w");
    rj_settings_print(reader, output);
    fclose(output);
    return printed;
}

static void no_setting_of_aerons_drivers_is_unknown(void **state)
{
    (void)state;
    FILE *names = fopen(names_path, "re");
    assert_non_null(names);
    char name[200];
    int count = 0;
    for (; fscanf(names, "%199s", name) == 1; count++) {
        char line[sizeof(name) + 2];
        snprintf(line, sizeof(line), "%s=1", name);
        if (try_load(line) && !rj_settings_is_given(reader, name)) {
            fail_msg("%s has no row", name);
        }
    }
    fclose(names);
    assert_true(count > 100);
}

static void the_check_prints_every_note_as_a_comment(void **state)
{
    (void)state;
    const char *printed = check("aeron.driver.connect=false\naeron.mtu.lenght=8k\n");
    assert_contains(printed, "\n# Note: a.properties:1: aeron.driver.connect: it has no effect");
    assert_contains(printed, "\n# Note: a.properties:2: aeron.mtu.lenght is not a driver's");
    assert_contains(check("aeron.a\033z=1"), "aeron.a\\u001bz is not");
    assert_null(strstr(check("aeron.mtu.length=8k"), "Note"));
}

static void other_programs_settings_do_not_crowd_out_a_note(void **state)
{
    (void)state;
    char text[8192] = "aeron.driver.connect=false\n";
    for (int i = 0; i < 300; i++) {
        snprintf(text + strlen(text), sizeof(text) - strlen(text), "app.%d=1\n", i);
    }
    const char *printed = check(text);
    assert_contains(printed, "aeron.driver.connect: it has no effect");
    assert_contains(printed, "more names are not a driver's settings");
}

static void with_cpuset_affinity_a_cpu_is_a_place_in_the_cpuset(void **state)
{
    (void)state;
    const char *printed = check("aeron.driver.cpuset.affinity=true\n"
                                "aeron.conductor.cpu.affinity=0\naeron.sender.cpu.affinity=2\n"
                                "aeron.driver.native.resource.agent.cpu.affinity=3\n");
    assert_int_equal(settings.threads.conductor.cpu, 4);
    assert_int_equal(settings.threads.sender.cpu, 10);
    assert_int_equal(settings.threads.receiver.cpu, RJ_NO_CPU);
    assert_int_equal(settings.threads.housekeeping_cpus.count, 1);
    assert_true(rj_cpu_list_has(&settings.threads.housekeeping_cpus, 11));
    assert_contains(printed, "aeron.sender.cpu.affinity: place 2 in the cpuset is CPU 10");
    assert_int_equal(affinity, 1 << 5);

    assert_false(try_load("aeron.driver.cpuset.affinity=true\naeron.receiver.cpu.affinity=4"));
    assert_contains(fault.text, "a.properties:2: aeron.receiver.cpu.affinity=4");
    assert_contains(fault.text, "from 0 to 3");

    check("aeron.driver.cpuset.affinity=false\naeron.sender.cpu.affinity=2");
    assert_int_equal(settings.threads.sender.cpu, 2);
}

static void the_resource_agents_cpu_is_the_housekeepers(void **state)
{
    (void)state;
    check("aeron.driver.native.resource.agent.cpu.affinity=7");
    assert_true(rj_cpu_list_has(&settings.threads.housekeeping_cpus, 7));
    check("aeron.driver.native.resource.agent.cpu.affinity=7\nramjet.housekeeping.cpus=1");
    assert_false(rj_cpu_list_has(&settings.threads.housekeeping_cpus, 7));
}

static void javas_older_names_for_group_tags_work(void **state)
{
    (void)state;
    const struct rj_channel_options *options = &settings.conductor.channel.options;
    check("aeron.flow.control.sm.applicationSpecificFeedback=0201000000000000\n"
          "aeron.PreferredMulticastFlowControl.asf=FEffFFffFFffFFff\n");
    assert_true(options->has_group_tag);
    assert_int_equal(options->group_tag, 0x102);
    assert_int_equal(options->flow.group_tag, -2);

    check("aeron.receiver.group.tag=5\naeron.flow.control.group.tag=6\n"
          "aeron.flow.control.sm.applicationSpecificFeedback=0201000000000000\n"
          "aeron.PreferredMulticastFlowControl.asf=0201000000000000\n");
    assert_true(options->group_tag == 5 && options->flow.group_tag == 6);

    assert_false(try_load("aeron.flow.control.sm.applicationSpecificFeedback=0201"));
    assert_contains(fault.text, "16 hexadecimal digits");
}

static void a_setting_that_another_turns_off_is_noted(void **state)
{
    (void)state;
    /* A setting, then what it has an effect with, and what it has none with. */
    static const char *const cases[][3] = {
        {"aeron.conductor.cpu.affinity=1", "", "aeron.threading.mode=INVOKER"},
        {"aeron.sender.cpu.affinity=1", "aeron.threading.mode=SHARED_NETWORK",
         "aeron.threading.mode=SHARED"},
        {"aeron.receiver.cpu.affinity=1", "", "aeron.threading.mode=SHARED_NETWORK"},
        {"aeron.sender.idle.strategy.init.args=1us", "", "aeron.threading.mode=SHARED_NETWORK"},
        {"aeron.shared.idle.strategy=spin", "aeron.threading.mode=INVOKER", ""},
        {"aeron.conductor.buffer.length=2m", "", "ramjet.command.ring.size=1m"},
        {"aeron.multicast.flow.control.strategy=min",
         "aeron.multicast.flowcontrol.supplier=default",
         "aeron.multicast.flowcontrol.supplier=max"},
        {"aeron.driver.resolver.bootstrap.neighbor=a:1",
         "aeron.driver.resolver.interface=0.0.0.0:1\naeron.driver.resolver.name=b", ""},
        {"aeron.name.resolver.init.args=a,1.1.1.1,2.2.2.2",
         "aeron.name.resolver.supplier=csv_table", ""},
        {"aeron.debug.receive.data.loss.rate=0.1",
         "aeron.ReceiveChannelEndpoint.supplier=DebugReceiveChannelEndpointSupplier", ""},
        {"aeron.udp.channel.transport.bindings.loss.args=rate=0.1",
         "aeron.udp.channel.incoming.interceptors=loss", ""},
    };
    for (size_t i = 0; i < RJ_COUNT_OF(cases); i++) {
        char text[400];
        snprintf(text, sizeof(text), "%s\n%s", cases[i][0], cases[i][1]);
        assert_null(strstr(check(text), "Note"));
        snprintf(text, sizeof(text), "%s\n%s", cases[i][0], cases[i][2]);
        const char *printed = check(text);
        snprintf(text, sizeof(text), "# Note: a.properties:1: %.*s: it has no effect",
                 (int)strcspn(cases[i][0], "="), cases[i][0]);
        assert_contains(printed, text);
    }
}

/* The argument is a file with the names of the settings of Aeron's drivers. */
int main(int count, char **arguments)
{
    names_path = arguments[count - 1];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_setting_of_aerons_drivers_is_unknown),
        cmocka_unit_test(the_check_prints_every_note_as_a_comment),
        cmocka_unit_test(other_programs_settings_do_not_crowd_out_a_note),
        cmocka_unit_test(with_cpuset_affinity_a_cpu_is_a_place_in_the_cpuset),
        cmocka_unit_test(the_resource_agents_cpu_is_the_housekeepers),
        cmocka_unit_test(javas_older_names_for_group_tags_work),
        cmocka_unit_test(a_setting_that_another_turns_off_is_noted),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rj_settings_reader_destroy(reader);
    return failures;
}
