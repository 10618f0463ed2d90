#include <arpa/inet.h>
#include <unistd.h>

#include "dpdk_driver/base/random.h"
#include "dpdk_driver/settings/reader.h"
#include "tests/support/check.h"

#define PORT_0 "ramjet.port.0.device=net_null0\nramjet.port.0.address=10.0.0.1/24\n"

static struct rj_settings_reader *reader;
static struct rj_settings settings;
static struct rj_fault fault;
static const struct rj_channel_options *const options = &settings.conductor.channel.options;

static void restart(void)
{
    rj_settings_reader_destroy(reader);
    reader = rj_settings_reader_create();
    fault = (struct rj_fault){0};
}

static void expect_sound(bool is_sound)
{
    if (!is_sound) {
        fail_msg("%s", fault.text);
    }
}

static bool try_bytes(const char *bytes, size_t length)
{
    restart();
    return rj_settings_read_text(reader, "a.properties", (struct rj_text){bytes, (int32_t)length},
                                 &fault) &&
           rj_settings_resolve(reader, &settings, &fault);
}

static void load(const char *text)
{
    expect_sound(try_bytes(text, strlen(text)));
}

static void load_environment(const char *const *variables)
{
    restart();
    expect_sound(rj_settings_read_environment(reader, (char *const *)variables, &fault) &&
                 rj_settings_resolve(reader, &settings, &fault));
}

static void the_defaults_are_aerons(void **state)
{
    (void)state;
    load("");
    assert_null(rj_settings_note(reader, 0));
    assert_true(options->term_length == 16 << 20 && options->mtu == 1408);
    assert_true(options->receiver_window == 131072 && options->receive_buffer == 131072);
    assert_true(options->is_sparse && options->is_reliable && options->rejoin);
    assert_true(options->is_tethered && !options->has_group_tag && options->max_resend == 16);
    assert_true(options->flow.strategy == RJ_FLOW_CONTROL_MAX && options->flow.group_tag == -1);
    assert_int_equal(settings.conductor.channel.ipc_term_length, 64 << 20);
    assert_int_equal(settings.conductor.tick_ns, RJ_SECOND);
    assert_int_equal(settings.conductor.status_interval_ns, 200 * RJ_MILLISECOND);
    assert_int_equal(settings.receiver.image_liveness_ns, 10 * RJ_SECOND);
    assert_int_equal(settings.receiver.reresolution_interval_ns, RJ_SECOND);
    assert_int_equal(settings.files.cnc.command_capacity, 8 << 20); /* but for this, for bursts */
    assert_int_equal(settings.files.cnc.client_liveness_ns, 10 * RJ_SECOND);
    assert_int_equal(settings.directory.driver_timeout_ms, 10000);
    assert_int_equal(settings.directory.file_mode, 0600);
    assert_int_equal(settings.threads.sender.cpu, RJ_NO_CPU);
    assert_int_equal(settings.threads.shared_idle.steps.longest_sleep_ns, RJ_MILLISECOND);
    assert_string_equal(rj_threading_mode_name(settings.threads.mode), "DEDICATED");
    assert_int_equal(settings.network.default_path, RJ_PATH_KERNEL);
    assert_true(settings.network.has_kernel_path && settings.memory.log_pool.is_automatic);
    assert_false(settings.network.ports[0].is_used || settings.conductor.allows_termination);
    assert_true(settings.loss.random.rate == 0);
}

static void ports_are_read(void **state)
{
    (void)state;
    load("ramjet.port.2.device=net_af_packet0,iface=va\n"
         "RAMJET_PORT_2_ADDRESS=10.0.0.1/24\n"
         "ramjet.port.2.gateway=10.0.0.254\n"
         "ramjet.port.2.vlan=7\n"
         "ramjet.port.2.mtu=9000\n"
         "ramjet.port.2.checksum.offload=off\n"
         "ramjet.port.2.routes=10.1.0.0/16 via 10.0.0.9, \\\n  10.2.0.1 via 10.0.0.8\n"
         "ramjet.port.2.neighbours=10.0.0.2 = 02:00:00:00:0A:ff\n"
         "ramjet.port.7.device=0000:3b:00.0\n"
         "ramjet.port.7.address=10.0.1.1/24\n");
    const struct rj_port_settings *port = &settings.network.ports[2];
    assert_true(port->is_used && settings.network.ports[7].is_used);
    assert_int_equal(settings.network.default_path, 2);
    assert_string_equal(port->device.device, "net_af_packet0,iface=va");
    assert_true(port->device.number == 2 && port->device.addresses.entries[0].vlan == 7 &&
                port->device.mtu == 9000);
    assert_true(port->device.disables_checksum_offload);
    assert_false(settings.network.ports[7].device.disables_checksum_offload);
    assert_int_equal(port->device.addresses.entries[0].address, inet_addr("10.0.0.1"));
    assert_int_equal(port->interface.gateway, inet_addr("10.0.0.254"));
    assert_true(port->interface.route_count == 2 && port->interface.routes[1].prefix == 32);
    assert_int_equal(port->interface.routes[0].network, inet_addr("10.1.0.0"));
    assert_memory_equal(port->interface.neighbours[0].mac, "\x02\0\0\0\x0a\xff", 6);
}

static void vlans_are_read(void **state)
{
    (void)state;
    load(PORT_0 "ramjet.port.0.dscp=10\n"
                "ramjet.port.0.vlan.4094.address=10.4.0.1/24\n"
                "ramjet.port.0.vlan.4094.dscp=0\n"
                "RAMJET_PORT_0_VLAN_20_ADDRESS=10.2.0.1/24, 10.3.0.1/16\n"
                "ramjet.port.0.vlan.20.gateway=10.3.0.254\n"
                "ramjet.port.0.vlan.30.address=10.9.0.1/24\n"
                "ramjet.port.0.vlan.30.address=\n"
                "ramjet.port.1.device=net_null1\n"
                "ramjet.port.1.vlan.20.address=10.2.0.2/24\n");
    const struct rj_interface *entries = settings.network.interfaces.entries;
    assert_int_equal(settings.network.interfaces.count, 4);
    const char *const names[] = {"port0", "port0.20", "port0.4094", "port1.20"};
    for (size_t index = 0; index < RJ_COUNT_OF(names); index++) {
        assert_string_equal(rj_interface_name(&entries[index]).text, names[index]);
    }
    assert_true(entries[1].address_count == 2 && entries[1].addresses[1].prefix == 16);
    assert_true(entries[1].gateway == inet_addr("10.3.0.254") && entries[2].gateway == 0);
    assert_true(entries[1].dscp == 10 && entries[2].dscp == 0);
    assert_int_equal(settings.network.ports[0].device.addresses.count, 4);

    char text[4096] = PORT_0;
    for (int vlan = 1; vlan <= RJ_MAX_INTERFACES; vlan++) {
        assert_true(try_bytes(text, strlen(text)));
        sprintf(text + strlen(text), "ramjet.port.0.vlan.%d.address=10.1.%d.1/24\n", vlan, vlan);
    }
    assert_false(try_bytes(text, strlen(text)));
    assert_contains(fault.text, "ramjet.port.0.vlan.64 is one too many");
}

static void the_settings_of_the_host_are_read(void **state)
{
    (void)state;
    load("ramjet.command.ring.size=4k\naeron.conductor.buffer.length=2097920\n"
         "aeron.clients.buffer.length=2097280\nramjet.log.pool=64k:16, 16m:2\n"
         "ramjet.housekeeping.cpus=0, 64-66,65\nramjet.client.group=traders\nramjet.trace=on\n"
         "aeron.sender.idle.strategy=backoff\naeron.sender.idle.strategy.init.args=1-2-3us-4ms\n"
         "aeron.driver.timeout=3s\nramjet.names=a=10.0.0.2, b=[::1]\nramjet.loss.rate=2%\n"
         "ramjet.loss.frames=data\naeron.term.buffer.length=1 MB\n");
    assert_int_equal(settings.files.cnc.command_capacity, 4096);
    assert_int_equal(settings.files.cnc.event_capacity, 2 << 20);
    assert_true(settings.memory.log_pool.count == 2 && settings.memory.log_pool.sizes[1].logs == 2);
    assert_int_equal(settings.threads.housekeeping_cpus.count, 4);
    assert_true(rj_cpu_list_has(&settings.threads.housekeeping_cpus, 66));
    assert_int_equal(settings.directory.file_mode, 0660);
    assert_int_equal(settings.log_level, RJ_SEVERITY_TRACE);
    assert_int_equal(settings.threads.sender.idle.steps.shortest_sleep_ns, 3000);
    assert_int_equal(settings.directory.driver_timeout_ms, 3000);
    assert_int_equal(settings.names.table.rows[1].address.family, RJ_FAMILY_IPV6);
    assert_true(settings.loss.random.rate == 0.02 && settings.loss.random.type_mask == 3);
    assert_int_equal(options->term_length, 1 << 20);
}

static void a_java_drivers_file_keeps_its_meaning(void **state)
{
    (void)state;
    load("#Fri Dec 25 06:00:00 UTC 2026\n! old\n"
         "aeron.multicast.FlowControl.supplier=io.aeron.driver.MinMulticastFlowControlSupplier\n"
         "aeron.CongestionControl.supplier : io.aeron.driver.ext.CubicCongestionControlSupplier\n"
         "aeron.CubicCongestionControl.measureRtt true\n"
         "aeron.sender.idle.strategy=org.agrona.concurrent.SleepingMillisIdleStrategy\n"
         "aeron.driver.termination.validator=io.aeron.driver.DefaultAllowTerminationValidator\n"
         "aeron.receiver.group.consideration=FORCE_TRUE\naeron.socket.so_rcvbuf=2m\n"
         "aeron.name.resolver.threshold=1s\naeron.untethered.linger.timeout=-1\n"
         "aeron.driver.resolver.interface=0.0.0.0\\:8050\naeron.driver.resolver.name=caf\\u00e9\n"
         "aeron.ReceiveChannelEndpoint.supplier="
         "io.aeron.driver.ext.DebugReceiveChannelEndpointSupplier\n"
         "aeron.debug.receive.data.loss.rate=0.10\n");
    assert_true(options->flow.strategy == RJ_FLOW_CONTROL_MIN && options->group == RJ_GROUP_YES);
    assert_true(options->congestion == RJ_CONGESTION_CUBIC && settings.receiver.cubic.measures_rtt);
    assert_int_equal(options->receive_buffer, 2 << 20);
    assert_int_equal(settings.threads.sender.idle.kind, RJ_IDLE_SLEEP);
    assert_int_equal(settings.threads.sender.idle.steps.shortest_sleep_ns, RJ_MILLISECOND);
    assert_true(settings.conductor.allows_termination);
    assert_int_equal(settings.names.threshold_ns, RJ_SECOND);
    assert_int_equal(settings.names.supplier, RJ_NAMES_GOSSIP);
    assert_int_equal(settings.names.gossip.interface.where.port, 8050);
    assert_string_equal(settings.names.gossip.name, "caf\xc3\xa9");
    assert_true(settings.loss.random.rate == 0.1);
}

static void the_environment_of_aerons_tests_is_accepted(void **state)
{
    (void)state;
    load_environment((const char *const[]){
        "PATH=/bin",
        "AERON_EVENT_LOG=admin",
        "AERON_EVENT_LOG_DISABLE=",
        "AERON_DRIVER_ASYNC_EXECUTOR_THREADS=1",
        "AERON_SOCKET_SO_SNDBUF=0",
        "AERON_NAK_UNICAST_DELAY=0",
        "AERON_RECEIVER_GROUP_TAG=0",
        "AERON_SHARED_IDLE_STRATEGY=yield",
        "AERON_PUBLICATION_CONNECTION_TIMEOUT=9223372036854775807",
        "AERON_RECEIVER_WILDCARD_PORT_RANGE=20700 20701",
        "AERON_MULTICAST_FLOWCONTROL_SUPPLIER=aeron_tagged_flow_control_strategy_supplier",
        "AERON_UNICAST_FLOWCONTROL_SUPPLIER=aeron_unicast_flow_control_strategy_supplier",
        "AERON_NAME_RESOLVER_SUPPLIER=csv_table",
        "AERON_NAME_RESOLVER_INIT_ARGS=node0,localhost,127.0.0.2|node1,a,b|",
        "AERON_DRIVER_RESOLVER_BOOTSTRAP_NEIGHBOR=just:wrong,nowhere:8050,localhost:8050",
        "AERON_UDP_CHANNEL_INCOMING_INTERCEPTORS=loss,multi-gap-loss",
        ("AERON_UDP_CHANNEL_TRANSPORT_BINDINGS_LOSS_ARGS=rate=1.0E-1|seed=-3|recv-msg-mask=0x4c"),
        "AERON_UDP_CHANNEL_TRANSPORT_BINDINGS_FIXED_LOSS_ARGS=term-id=5|term-offset=102|length=9",
        ("AERON_UDP_CHANNEL_TRANSPORT_BINDINGS_MULTI_GAP_LOSS_ARGS="
         "term-id=0|gap-radix=4096|gap-length=100|total-gaps=7"),
        NULL,
    });
    assert_true(options->nak_delay_ns == 1000 && options->has_group_tag);
    assert_int_equal(options->flow.strategy, RJ_FLOW_CONTROL_TAGGED);
    assert_int_equal(settings.network.receiver_ports.high, 20701);
    assert_int_equal(settings.names.switched.count, 2);
    assert_string_equal(settings.names.switched.rows[0].hosts[1], "127.0.0.2");
    assert_int_equal(settings.names.gossip.bootstrap.count, 2);
    assert_contains(rj_settings_note(reader, 0), "\"just:wrong\" cannot be used");
    assert_true(settings.loss.random.rate == 0.1 && settings.loss.random.type_mask == 0x4c);
    assert_true(settings.loss.gaps.count == 7 && settings.loss.fixed.length == 0);
}

static void files_win_over_definitions_and_those_over_the_environment(void **state)
{
    (void)state;
    char url[] = "file:///tmp/ramjet-settings-XXXXXX";
    char *path = url + strlen("file://");
    int file = mkstemp(path);
    assert_true(dprintf(file, "aeron.mtu.length=4k\naeron.max.resend=") > 0);
    close(file);
    load_environment((const char *const[]){"AERON_MTU_LENGTH=1k", "AERON_IPC_MTU_LENGTH=1k",
                                           "AERON_MAX_RESEND=3", "AERON_DIR=/a", NULL});
    const char *arguments[] = {url, "-Daeron.mtu.length=2k", "-Daeron.ipc.mtu.length=2k"};
    bool is_read = rj_settings_read_arguments(reader, 3, (char *const *)arguments, &fault);
    unlink(path);
    expect_sound(is_read);
    assert_false(rj_settings_read_value(reader, "aeron.mtu.length", "junk", &fault));
    expect_sound(rj_settings_resolve(reader, &settings, &fault));
    assert_true(options->mtu == 4096 && settings.conductor.channel.ipc_mtu == 2048);
    assert_int_equal(options->max_resend, 16);
    assert_string_equal(settings.directory.path, "/a");

    static const char *const bad[][2] = {
        {"/no/such/file", "No such file"}, {"/", "Is a directory"},
        {"/dev/zero", "over 1 MiB"},       {"http://localhost/a", "not fetched"},
        {"-l", "EAL's arguments"},         {"-Daeron.dir", "-Dname=value"},
    };
    for (size_t i = 0; i < RJ_COUNT_OF(bad); i++) {
        assert_false(rj_settings_read_arguments(reader, 1, (char *const *)bad[i], &fault));
        assert_contains(fault.text, bad[i][1]);
    }
}

static void a_file_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "aeron.dir=/a b\naeron.mtu.length=4k",
        ("\xef\xbb\xbf"
         "aeron.dir=/a b\r\naeron.mtu.length=4k\r\n"),
        "aeron.dir=/a b\raeron.mtu.length=4k\r",
        "\n\t aeron.dir \t= /a b \t\n\n  # a comment\\\naeron.mtu.length\xc2\xa0=4K\xc2\xa0\n",
        "export AERON_DIR=\"/a b\"\nAERON_MTU_LENGTH='4096'\n",
        "aeron.dir=/a\\ \\ \r\n   b\naeron.mtu.length=4\\\nk\\",
    };
    for (size_t i = 0; i < RJ_COUNT_OF(forms); i++) {
        load(forms[i]);
        assert_string_equal(settings.directory.path, "/a b");
        assert_int_equal(options->mtu, 4096);
        assert_null(rj_settings_note(reader, 0));
    }
    static const uint16_t wide[] = u"\ufeffaeron.dir=/\u00e9\U0001F600\r\n";
    expect_sound(try_bytes((const char *)wide, sizeof(wide) - 2));
    assert_string_equal(settings.directory.path, "/\xc3\xa9\xf0\x9f\x98\x80");
    assert_false(try_bytes("aeron.dir=/a\0b", 14));
}

static void what_means_nothing_here_is_noted_once(void **state)
{
    (void)state;
    load("aeron.mtu.lenght=1k\nother.password=secret\nother.password=secret\n"
         "aeron.driver.connect=true\nAERON_DRIVER_CONNECT=false\n");
    expect_sound(rj_settings_resolve(reader, &settings, &fault));
    assert_contains(rj_settings_note(reader, 0), "the nearest is aeron.mtu.length");
    assert_string_equal(rj_settings_note(reader, 1),
                        "a.properties:2: other.password is not a driver's setting, and is ignored");
    assert_contains(rj_settings_note(reader, 2), ":5: aeron.driver.connect: it has no effect");
    assert_null(rj_settings_note(reader, 3));
}

static const char *const refusals[][2] = {
    {"\r\n#\r\nramjet.hugepage=off",
     "a.properties:3: there is no setting ramjet.hugepage; the nearest is ramjet.hugepages"},
    {"RAMJET_PORT_3_ADRESS=1", "the nearest is ramjet.port.3.address"},
    {"ramjet.port.8.device=a", "numbered from 0 to 7"},
    {"a=\\\nb\naeron.mtu.length=1500",
     "a.properties:3: aeron.mtu.length=1500: expected a multiple"},
    {"[driver]", "a.properties:1: \"[driver]\" is not name=value"},
    {"aeron.mtu.length=8k # jumbo", "a line of its own"},
    {"aeron.term.buffer.length=100k", "a power of two from 64k to 1g"},
    {"aeron.term.buffer.length=65 536", "a power of two"},
    {"aeron.conductor.buffer.length=1000000", "trailer"},
    {"ramjet.command.ring.size=2k", "from 4k to 512m"},
    {"aeron.socket.so_rcvbuf=4g", "within 32 bits"},
    {"aeron.timer.interval=1.5s", "a duration"},
    {"aeron.dir.delete.on.start=perhaps", "true or false"},
    {"aeron.dir=/a\\nb", "control character"},
    {"ramjet.hugepages=true", "require, prefer or off"},
    {"ramjet.file.mode=0755", "octal"},
    {"ramjet.loss.rate=2", "from 0 to 1"},
    {"ramjet.loss.rate=nan", "from 0 to 1"},
    {"ramjet.log.pool=64k", "lengths and counts"},
    {"ramjet.log.pool=64k:1,65536:2", "listed twice"},
    {"ramjet.housekeeping.cpus=3-1", "such as 0,2-3"},
    {"ramjet.names=a=b", "numeric address"},
    {"aeron.sender.wildcard.port.range=9 8", "lowest and highest"},
    {"aeron.sender.idle.strategy.init.args=1,2,3,4,5", "spins, yields"},
    {"ramjet.port.0.address=10.0.0.1", "10.0.0.1/24"},
    {"ramjet.port.0.address=10.0.0.255/24", "broadcast"},
    {"ramjet.port.0.mac=01:00:5e:00:00:01", "unicast MAC"},
    {"ramjet.port.0.routes=10.1.0.1/16 via 10.0.0.2", "zeros after the prefix"},
    {"ramjet.port.1.vlan=5", "(a.properties:1) also needs ramjet.port.1.device"},
    {"ramjet.port.1.device=a", "\"a\" is not a device"},
    {"ramjet.port.1.device=net_null1", "also needs ramjet.port.1.address"},
    {PORT_0 "ramjet.port.0.gateway=10.0.1.1", "subnet of ramjet.port.0.address=10.0.0.1/24"},
    {PORT_0 "ramjet.port.0.routes=0.0.0.0/0 via 10.0.0.1", "another host"},
    {PORT_0 "ramjet.port.1.device=net_null0,a=1\nramjet.port.1.address=10.1.0.1/24", "must differ"},
    {PORT_0 "ramjet.port.1.device=net_null1\nramjet.port.1.address=10.0.0.1/8", "must differ"},
    {"ramjet.port.0.address=10.0.0.1/24,10.0.0.1/8", "twice"},
    {"ramjet.port.0.vlan.4095.address=10.0.0.1/24", "VLANs from 1 to 4094"},
    {"ramjet.port.0.vlan.7.adress=10.0.0.1/24", "the nearest is ramjet.port.0.vlan.7.address"},
    {"ramjet.port.0.vlan.7.address=10.0.0.1/24", "also needs ramjet.port.0.device"},
    {PORT_0 "ramjet.port.0.vlan.7.dscp=1", "also needs ramjet.port.0.vlan.7.address"},
    {PORT_0 "ramjet.port.0.vlan.7.address=10.0.0.1/8", "must differ from ramjet.port.0.address"},
    {PORT_0 "ramjet.port.0.vlan=7\nramjet.port.0.vlan.7.address=10.1.0.1/24", "the same VLAN"},
    {PORT_0 "ramjet.port.0.vlan.7.address=10.1.0.1/24\nramjet.port.0.vlan.7.gateway=10.0.0.9",
     "subnet of ramjet.port.0.vlan.7.address"},
    {("ramjet.port.0.device=net_null0\nramjet.port.0.gateway=10.0.0.9\n"
      "ramjet.port.0.vlan.7.address=10.0.0.1/24"),
     "also needs ramjet.port.0.address"},
    {PORT_0 "ramjet.default.port=1", "also needs ramjet.port.1.device"},
    {"ramjet.default.port=kernel\nramjet.kernel.path=off", "cannot go with"},
    {"aeron.client.liveness.timeout=15s",
     ("aeron.publication.unblock.timeout=15s (the default) must be longer than "
      "aeron.client.liveness.timeout=15s (a.properties:1)")},
    {"aeron.client.liveness.timeout=5000", "longer than aeron.timer.interval"},
    {"aeron.untethered.resting.timeout=1s", "longer than aeron.timer.interval"},
    {"aeron.socket.so_sndbuf=1k", "must not exceed aeron.socket.so_sndbuf"},
    {"aeron.rcv.initial.window.length=2m", "must not exceed aeron.socket.so_rcvbuf"},
    {"aeron.publication.reserved.session.id.low=1001", "must not exceed"},
    {"aeron.counters.buffer.length=400m\nramjet.command.ring.size=64m", "2 GiB"},
    {"aeron.driver.resolver.interface=0.0.0.0:1", "also needs aeron.driver.resolver.name"},
    {"aeron.name.resolver.supplier=driver", "also needs aeron.driver.resolver.interface"},
    {"aeron.name.resolver.supplier=csv_table\naeron.name.resolver.init.args=a,b", "name,host,host"},
    {"aeron.driver.resolver.bootstrap.neighbor=host", "port is missing"},
    {"aeron.udp.channel.incoming.interceptors=loss,aeron_transport_security", "encryption"},
    {"aeron.udp.channel.outgoing.interceptors=loss", "loads no plug-ins"},
    {"aeron.driver.dynamic.libraries=/a.so", "loads no plug-ins"},
    {"aeron.multicast.FlowControl.supplier=com.acme.MinMulticastFlowControlSupplier", "expected"},
    {"aeron.udp.channel.transport.bindings.loss.args=rat=1", "\"rat=1\" is wrong"},
    {"ramjet.loss.rate=0.1\naeron.udp.channel.incoming.interceptors=loss", "cannot go with"},
};

static void each_refusal_names_the_place_and_the_cure(void **state)
{
    (void)state;
    for (size_t i = 0; i < RJ_COUNT_OF(refusals); i++) {
        if (try_bytes(refusals[i][0], strlen(refusals[i][0]))) {
            fail_msg("%s was accepted", refusals[i][0]);
        }
        assert_contains(fault.text, refusals[i][1]);
    }
}

static void the_printed_configuration_reads_back(void **state)
{
    (void)state;
    static struct rj_settings first;
    load(PORT_0 "aeron.dir=/a\\\\n\naeron.event.log=x\\nramjet.trace=on\naeron.mtu.length=4k");
    first = settings;
    char *text;
    size_t length;
    FILE *output = open_memstream(&text, &length);
    rj_settings_print(reader, output);
    fclose(output);
    assert_contains(text, "# From a.properties:5\naeron.mtu.length=4k\n");
    assert_contains(text, "#aeron.term.buffer.length=16m\n");
    assert_null(strstr(text, "ramjet.port.1."));
    load(text);
    free(text);
    assert_memory_equal(&settings, &first, sizeof(first));
}

static void damaged_files_are_refused_with_a_place(void **state)
{
    (void)state;
    static const char noise[] = "\\\r\n=:,|/-\"#u0 9\xff";
    struct rj_random random = {3};
    for (size_t round = 0; round < 1000; round++) {
        char text[200];
        int length = snprintf(text, sizeof(text), "%s", refusals[round % RJ_COUNT_OF(refusals)][0]);
        text[rj_random_next(&random) % (size_t)length] =
            noise[rj_random_next(&random) % (sizeof(noise) - 1)];
        if (!try_bytes(text, (size_t)length) && strstr(fault.text, "cnc.dat") == NULL) {
            assert_contains(fault.text, "a.properties:");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_are_aerons),
        cmocka_unit_test(ports_are_read),
        cmocka_unit_test(vlans_are_read),
        cmocka_unit_test(the_settings_of_the_host_are_read),
        cmocka_unit_test(a_java_drivers_file_keeps_its_meaning),
        cmocka_unit_test(the_environment_of_aerons_tests_is_accepted),
        cmocka_unit_test(files_win_over_definitions_and_those_over_the_environment),
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(what_means_nothing_here_is_noted_once),
        cmocka_unit_test(each_refusal_names_the_place_and_the_cure),
        cmocka_unit_test(the_printed_configuration_reads_back),
        cmocka_unit_test(damaged_files_are_refused_with_a_place),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rj_settings_reader_destroy(reader);
    return failures;
}
