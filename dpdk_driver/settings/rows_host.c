/* The settings that fit a driver to its host: ports, memory, cores, files and limits. */
#include "dpdk_driver/port/port.h"
#include "dpdk_driver/settings/table.h"
#include "shm/log.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define PORT(member) RJ_FIELD(network.ports[0].member)
#define LIVE .is_live = true

/* clang-format off */

static const struct rj_choice on_unless_disabled[] = {
    {"on", false, "true yes 1"}, {"off", true, "false no 0"}, {0}};

const struct rj_setting rj_port_rows[] = {
    {"ramjet.port.N.device", &rj_type_device, PORT(device.device), NULL,
     "A PCI address, a VMBus UUID, or a virtual device such as net_af_packet0,iface=va. N is from 0 to 7."},
    {"ramjet.port.N.address", &rj_type_port_address, PORT(interface), NULL,
     "The port's own address and subnet, or several between commas. Every port needs a device, and "
     "an address here or on a VLAN.", LIVE},
    {"ramjet.port.N.gateway", &rj_type_ipv4, PORT(interface.gateway), NULL,
     "The next hop for addresses that no subnet or route covers.", LIVE},
    {"ramjet.port.N.routes", &rj_type_routes, PORT(interface), NULL,
     "Static routes, between commas.", LIVE},
    {"ramjet.port.N.neighbours", &rj_type_neighbours, PORT(interface), NULL,
     "Static ARP entries, between commas.", LIVE},
    {"ramjet.port.N.arp.rate", &rj_type_integer, PORT(arp_rate), "1000",
     "The most ARP requests that it broadcasts in a second.", 10, 10000, LIVE},
    {"ramjet.port.N.vlan", &rj_type_integer, PORT(vlan), "0",
     "The VLAN tag of the port's own addresses; 0 for untagged.", 0, RJ_MOST_VLAN, LIVE},
    {"ramjet.port.N.dscp", &rj_type_integer, PORT(interface.dscp), "0",
     "The DSCP of every IP packet that is sent.", 0, 63, LIVE},
    {"ramjet.port.N.mtu", &rj_type_integer, PORT(device.mtu), "1500",
     "The longest IP packet. A channel's mtu can be up to 28 bytes less.", 576, 16000},
    {"ramjet.port.N.mac", &rj_type_mac, PORT(device.mac), NULL,
     "Replaces the device's own MAC address."},
    {"ramjet.port.N.rx.ring", &rj_type_integer, PORT(device.receive_ring), "0",
     "Receive descriptors, cut to the device's limits; 0 for 2048, or 1024 in software, doubled "
     "until they hold two of aeron.rcv.initial.window.length.", 0, 32768},
    {"ramjet.port.N.tx.ring", &rj_type_integer, PORT(device.transmit_ring), "0",
     "Transmit descriptors, cut to the device's limits; 0 for 512.", 0, 32768},
    {"ramjet.port.N.tx.queues", &rj_type_integer, PORT(device.transmit_queues), "0",
     "Transmit queues to ask for; 0 for one for each agent that sends, and one for priority streams.",
     0, RJ_PORT_MOST_QUEUES},
    {"ramjet.port.N.line.rate", &rj_type_line_rate, PORT(line_rate), "auto",
     "Paces all that the port's publications send, for a slower link beyond the switch. Auto is the "
     "link's own speed.", LIVE},
    {"ramjet.port.N.mbufs", &rj_type_integer, PORT(device.mbufs), "0",
     "Packet buffers; 0 for enough to fill every ring, and a margin.", 0, 4 * MIB},
    {"ramjet.port.N.checksum.offload", &rj_type_choice, PORT(device.disables_checksum_offload), "on",
     "Whether the device works out checksums, where it can.", .choices = on_unless_disabled},
    {"ramjet.port.N.latency.arguments", &rj_type_choice, PORT(device.disables_latency_arguments), "on",
     "Whether a NIC gets its driver's arguments for low latency. Your own win either way.",
     .choices = on_unless_disabled},
    {"ramjet.port.N.timestamps", &rj_type_bool, PORT(device.wants_timestamps), "false",
     "Take media-rcv-ts-offset times from the device's clock, where it has one."},
    {"ramjet.port.N.promiscuous", &rj_type_bool, PORT(device.is_promiscuous), "false",
     "Take frames for any MAC address."},
    {"ramjet.port.N.pause.frames", &rj_type_bool, PORT(device.allows_pause_frames), "false",
     "Allow Ethernet flow control."},
    {0},
};

const struct rj_setting rj_vlan_rows[] = {
    {"ramjet.port.N.vlan.V.address", &rj_type_port_address, RJ_DRAFT(vlan), NULL,
     "The port's address and subnet on VLAN V, from 1 to 4094, or several between commas. A "
     "channel names it as interface={portN.V}.", LIVE},
    {"ramjet.port.N.vlan.V.gateway", &rj_type_ipv4, RJ_DRAFT(vlan.gateway), NULL,
     "That VLAN's next hop for addresses that no subnet or route covers.", LIVE},
    {"ramjet.port.N.vlan.V.routes", &rj_type_routes, RJ_DRAFT(vlan), NULL,
     "Its static routes, between commas.", LIVE},
    {"ramjet.port.N.vlan.V.neighbours", &rj_type_neighbours, RJ_DRAFT(vlan), NULL,
     "Its static ARP entries, between commas.", LIVE},
    {"ramjet.port.N.vlan.V.dscp", &rj_type_integer, RJ_DRAFT(vlan.dscp), NULL,
     "The DSCP of what is sent on it. Unset: the port's.", 0, 63, LIVE},
    {0},
};

const struct rj_setting rj_network_rows[] = {
    {"ramjet.default.port", &rj_type_path, RJ_FIELD(network.default_path), NULL,
     "For a channel with no local address and no peer to route by. Unset: the first port, if any.", LIVE},
    {"ramjet.kernel.path", &rj_type_bool, RJ_FIELD(network.has_kernel_path), "on",
     "Use kernel sockets for addresses that no DPDK port serves. Off refuses such channels."},
    {"aeron.sender.wildcard.port.range", &rj_type_port_range, RJ_FIELD(network.sender_ports), NULL,
     "Where a publication's control port 0 comes from."},
    {"aeron.receiver.wildcard.port.range", &rj_type_port_range, RJ_FIELD(network.receiver_ports), NULL,
     "Where a subscription's endpoint port 0 comes from."},
    {0},
};

const struct rj_setting rj_traffic_rows[] = {
    {"ramjet.traffic.rules", &rj_type_traffic_rules, RJ_FIELD(traffic.rules), NULL,
     "Sets priority, dscp, vlan-priority and max-rate by alias, stream-id and endpoint. A rule wins over the URI.",
     LIVE},
    {"ramjet.traffic.queue.time", &rj_type_duration, RJ_FIELD(traffic.queue_ns), "100us",
     "How much a lower priority may have queued ahead of a higher one, in time on the line.",
     RJ_MICROSECOND, RJ_SECOND, LIVE},
    {"ramjet.kernel.line.rate", &rj_type_line_rate, RJ_FIELD(traffic.kernel_line_rate), "auto",
     "As ramjet.port.N.line.rate, for all of the kernel side path but loopback. Auto is no limit.", LIVE},
    {0},
};

static const struct rj_choice hugepage_policies[] = {
    {"require", RJ_HUGEPAGES_REQUIRE}, {"prefer", RJ_HUGEPAGES_PREFER},
    {"off", RJ_HUGEPAGES_OFF, "false no 0"}, {0}};

static const struct rj_choice memory_locks[] = {
    {"auto", RJ_LOCK_AUTOMATIC}, {"on", RJ_LOCK_ALWAYS, "true yes 1"},
    {"off", RJ_LOCK_NEVER, "false no 0"}, {0}};

const struct rj_setting rj_memory_rows[] = {
    {"ramjet.hugepages", &rj_type_choice, RJ_FIELD(memory.hugepages), "prefer",
     "Whether cnc.dat and the logs go on huge pages. With prefer, ordinary pages are the fallback.",
     .choices = hugepage_policies},
    {"ramjet.hugepages.dir", &rj_type_text, RJ_FIELD(memory.hugepages_directory), NULL,
     "A directory on hugetlbfs for those files. Unset: a mount that the driver can write to."},
    {"ramjet.log.pool", &rj_type_log_pool, RJ_FIELD(memory.log_pool), "auto",
     "Term lengths, and how many logs of each to keep ready. Auto is a few on huge pages, else none.", LIVE},
    {"ramjet.memory.lock", &rj_type_choice, RJ_FIELD(memory.lock), "auto",
     "Lock the driver's memory. Auto does so with a pinned agent and a DPDK port on huge pages.",
     .choices = memory_locks},
    {"aeron.file.page.size", &rj_type_power_of_two, RJ_FIELD(files.page_size), "4k",
     "File lengths are rounded up to this.", RJ_PAGE_MIN, RJ_PAGE_MAX},
    {"aeron.perform.storage.checks", &rj_type_bool, RJ_FIELD(files.checks_storage), "true",
     "Refuse a log for which its file system has no room, and allocate sparse logs ahead of use."},
    {"aeron.low.file.store.warning.threshold", &rj_type_size, RJ_FIELD(files.low_storage_threshold), "160m",
     "Warn when a log is made with no more than this free."},
    {0},
};

const struct rj_choice rj_threading_modes[] = {
    {"DEDICATED", RJ_THREADING_DEDICATED}, {"SHARED_NETWORK", RJ_THREADING_SHARED_NETWORK},
    {"SHARED", RJ_THREADING_SHARED}, {"INVOKER", RJ_THREADING_INVOKER}, {0}};

static const struct rj_choice idle_kinds[] = {
    {"auto", RJ_IDLE_AUTOMATIC},
    {"noop", RJ_IDLE_NOTHING, "NoOpIdleStrategy aeron_idle_strategy_noop"},
    {"spin", RJ_IDLE_SPIN, "BusySpinIdleStrategy aeron_idle_strategy_busy_spinning"},
    {"yield", RJ_IDLE_YIELD, "YieldingIdleStrategy aeron_idle_strategy_yielding"},
    {"sleep-ns", RJ_IDLE_SLEEP, "sleep sleeping SleepingIdleStrategy aeron_idle_strategy_sleeping"},
    {"sleep-ms", RJ_IDLE_SLEEP, "SleepingMillisIdleStrategy"},
    {"backoff", RJ_IDLE_BACK_OFF, "BackoffIdleStrategy aeron_idle_strategy_backoff"},
    {0}};

#define IDLE_ROWS(word, member, who)                                                        \
    {"aeron." word ".idle.strategy", &rj_type_idle, RJ_FIELD(threads.member), "auto",       \
     "What " who " does with no work. Auto spins on a core that it was given, else backs off.", \
     .choices = idle_kinds},                                                                \
    {"aeron." word ".idle.strategy.init.args", &rj_type_idle_steps,                         \
     RJ_FIELD(threads.member.steps), NULL, "The times of that strategy."}

#define CYCLE_ROW(agent)                                                   \
    {"aeron.driver." #agent ".cycle.threshold", &rj_type_duration,         \
     RJ_FIELD(threads.agent.cycle_threshold_ns), "100ms",                  \
     "A longer duty cycle of the " #agent " is counted as a stall."}

const struct rj_setting rj_thread_rows[] = {
    {"aeron.threading.mode", &rj_type_choice, RJ_FIELD(threads.mode), "DEDICATED",
     "Three polling threads, two, one, or none but the embedding application's.",
     .choices = rj_threading_modes},
    {"aeron.conductor.cpu.affinity", &rj_type_integer, RJ_FIELD(threads.conductor.cpu), "-1",
     "The CPU of the conductor, or of the SHARED thread; -1 for any.", RJ_NO_CPU, RJ_MAX_CPUS - 1},
    {"aeron.sender.cpu.affinity", &rj_type_integer, RJ_FIELD(threads.sender.cpu), "-1",
     "The CPU of the sender, or of the SHARED_NETWORK thread; -1 for any.", RJ_NO_CPU, RJ_MAX_CPUS - 1},
    {"aeron.receiver.cpu.affinity", &rj_type_integer, RJ_FIELD(threads.receiver.cpu), "-1",
     "The CPU of the receiver; -1 for any.", RJ_NO_CPU, RJ_MAX_CPUS - 1},
    {"ramjet.housekeeping.cpus", &rj_type_cpus, RJ_FIELD(threads.housekeeping_cpus), NULL,
     "The CPUs of every thread that does not poll. Unset: those that no agent was given."},
    {"aeron.driver.native.resource.agent.cpu.affinity", &rj_type_integer, RJ_DRAFT(resource_agent_cpu), "-1",
     "One CPU for those threads, if ramjet.housekeeping.cpus is unset; -1 for any.", RJ_NO_CPU, RJ_MAX_CPUS - 1},
    {"aeron.driver.cpuset.affinity", &rj_type_bool, RJ_DRAFT(counts_cpus_in_cpuset), "false",
     "Each aeron.*.cpu.affinity is a place in the process's cpuset, counted from 0, and not a CPU's own number."},
    IDLE_ROWS("conductor", conductor.idle, "the conductor"),
    IDLE_ROWS("sender", sender.idle, "the sender"),
    IDLE_ROWS("receiver", receiver.idle, "the receiver"),
    IDLE_ROWS("sharednetwork", shared_network_idle, "the SHARED_NETWORK thread"),
    IDLE_ROWS("shared", shared_idle, "the SHARED thread"),
    CYCLE_ROW(conductor),
    CYCLE_ROW(sender),
    CYCLE_ROW(receiver),
    {0},
};

static const struct rj_choice validators[] = {
    {"allow", true, "DefaultAllowTerminationValidator aeron_driver_termination_validator_default_allow"},
    {"deny", false, "DefaultDenyTerminationValidator aeron_driver_termination_validator_default_deny"},
    {0}};

static const struct rj_choice off_unless_enabled[] = {
    {"on", true, "true yes 1"}, {"off", false, "false no 0"}, {0}};

const struct rj_setting rj_directory_rows[] = {
    {"aeron.dir", &rj_type_text, RJ_FIELD(directory.path), NULL,
     "Where clients find the driver. Unset: /dev/shm/aeron-USER."},
    {"aeron.dir.delete.on.start", &rj_type_bool, RJ_FIELD(directory.deletes_on_start), "false",
     "Remove what an earlier driver left, without saving its errors."},
    {"aeron.dir.delete.on.shutdown", &rj_type_bool, RJ_FIELD(directory.deletes_on_shutdown), "false",
     "Remove the directory at a clean shutdown."},
    {"aeron.dir.warn.if.exists", &rj_type_bool, RJ_FIELD(directory.warns_if_exists), "false",
     "Warn if the directory is there at start-up."},
    {"aeron.driver.timeout", &rj_type_milliseconds, RJ_FIELD(directory.driver_timeout_ms), "10000",
     "The heartbeat age at which a stock driver counts as dead, and a driver's streams as too old to resume."},
    {"ramjet.resume", &rj_type_choice, RJ_FIELD(directory.resumes), "off",
     "Whether streams outlive the driver, for the next one in the directory to carry on.",
     .choices = off_unless_enabled},
    {"ramjet.resume.length", &rj_type_size, RJ_FIELD(directory.state_length), "32m",
     "The room for records in resume.dat. Most things take 256 to 768 bytes.", 256 * KIB, 1024 * MIB},
    {"ramjet.stop.timeout", &rj_type_duration, RJ_FIELD(directory.stop_timeout_ns), "1s",
     "How long a driver that stops for good goes on sending what it has accepted."},
    {"ramjet.client.group", &rj_type_text, RJ_FIELD(directory.client_group), NULL,
     "The group, by name or number, whose members may be clients."},
    {"ramjet.file.mode", &rj_type_file_mode, RJ_FIELD(directory.file_mode), NULL,
     "The permissions of the driver's files. Unset: 0600, or 0660 with a client group."},
    {"aeron.driver.termination.validator", &rj_type_choice, RJ_FIELD(conductor.allows_termination), "deny",
     "Whether a client may shut the driver down.", .choices = validators},
    {0},
};

const struct rj_setting rj_control_file_rows[] = {
    {"aeron.conductor.buffer.length", &rj_type_trailed_size, RJ_FIELD(files.cnc.command_capacity), "8m",
     "The command ring.", 4 * KIB, 512 * MIB},
    {"ramjet.command.ring.size", &rj_type_power_of_two, RJ_FIELD(files.cnc.command_capacity), NULL,
     "The same in plain units, which wins. A command can take an eighth of it.", 4 * KIB, 512 * MIB},
    {"aeron.clients.buffer.length", &rj_type_trailed_size, RJ_FIELD(files.cnc.event_capacity), "16m",
     "The broadcast buffer: stock clients' replies and events.", 64 * KIB, 512 * MIB},
    {"ramjet.event.buffer.size", &rj_type_power_of_two, RJ_FIELD(files.cnc.event_capacity), NULL,
     "The same in plain units, which wins.", 64 * KIB, 512 * MIB},
    {"ramjet.events.pace", &rj_type_size, RJ_FIELD(conductor.event_pace), "0",
     "Bytes a second in that buffer while a stock client is attached; 0 for 7/16 of the buffer.",
     0, 1024 * (1024 * MIB)},
    {"ramjet.events.lag.timeout", &rj_type_duration, RJ_FIELD(conductor.event_lag_ns), "2s",
     "How long events wait for a libramjet client that has stopped reading."},
    {"aeron.counters.buffer.length", &rj_type_size, RJ_FIELD(files.cnc.counter_values_length), "8m",
     "Counter values, 128 bytes each. Their labels take four times as much.", 64 * KIB, 400 * MIB},
    {"aeron.counters.free.to.reuse.timeout", &rj_type_duration, RJ_FIELD(files.counter_rest_ns), "1s",
     "How long a freed counter's id stays unused."},
    {"aeron.error.buffer.length", &rj_type_size, RJ_FIELD(files.cnc.error_log_length), "4m",
     "The error log.", 16 * KIB, 1024 * MIB},
    {"aeron.loss.report.buffer.length", &rj_type_size, RJ_FIELD(files.loss_report_length), "1m",
     "The loss report.", KIB, 1024 * MIB},
    {0},
};

const struct rj_setting rj_limit_rows[] = {
    {"ramjet.limit.clients", &rj_type_integer, RJ_FIELD(limits.clients), "1024",
     "Clients at one time.", 1, 65536},
    {"ramjet.limit.publications", &rj_type_integer, RJ_FIELD(limits.publications), "4096",
     "Publications' logs, UDP and IPC together.", 1, MIB},
    {"ramjet.limit.images", &rj_type_integer, RJ_FIELD(limits.images), "4096",
     "Streams being received.", 1, MIB},
    {"ramjet.limit.registrations", &rj_type_integer, RJ_FIELD(limits.registrations), "32768",
     "Clients' handles on publications, subscriptions and counters.", 1, 4 * MIB},
    {"ramjet.limit.sockets", &rj_type_integer, RJ_FIELD(limits.sockets), "4096",
     "Bound UDP ports, and channel endpoints of each direction.", 1, 65535},
    {"ramjet.limit.destinations", &rj_type_integer, RJ_FIELD(limits.destinations), "8192",
     "Send destinations added by command, and as many learnt.", 1, MIB},
    {"ramjet.limit.receivers", &rj_type_integer, RJ_FIELD(limits.receivers), "16384",
     "Remote receivers of all publications together.", 1, MIB},
    {"ramjet.limit.neighbours", &rj_type_integer, RJ_FIELD(network.neighbour_limit), "1024",
     "Entries in the ARP table, for each of the sender, the receiver and the name resolver.", 1, 65536, .alias = "ramjet.limit.neighbors"},
    {"ramjet.limit.names", &rj_type_integer, RJ_FIELD(names.gossip.limit), "1024",
     "Names learnt from other drivers, and drivers to tell them to.", 1, 16384},
    {"ramjet.limit.held.commands", &rj_type_integer, RJ_FIELD(limits.held_commands), "32768",
     "One client's queue of commands. Past it, adds are refused.", 1, MIB},
    {"ramjet.limit.remote.term.length", &rj_type_power_of_two, RJ_FIELD(limits.remote_term_length), "1g",
     "The longest term that a remote publisher may ask for.", RJ_TERM_MIN, RJ_TERM_MAX},
    {"ramjet.limit.log.memory", &rj_type_size, RJ_FIELD(limits.log_memory), "2048g",
     "The lengths of all logs together, of which images may take seven eighths; 0 for no limit."},
    {"aeron.driver.stream.session.limit", &rj_type_integer, RJ_FIELD(conductor.stream_session_limit),
     "2147483647", "Images of one stream on one endpoint.", 1},
    {0},
};

const struct rj_setting rj_tool_rows[] = {
    {"ramjet.dpdk.prefix", &rj_type_text, RJ_FIELD(dpdk.prefix), NULL,
     "The --file-prefix under which dpdk-telemetry.py finds this driver. Unset: no telemetry."},
    {"ramjet.dpdk.pdump", &rj_type_bool, RJ_FIELD(dpdk.has_pdump), "false",
     "Let dpdk-dumpcap attach under that prefix. It needs a DPDK port and huge pages."},
    {0},
};

static const struct rj_choice severities[] = {
    {"error", RJ_SEVERITY_ERROR}, {"warning", RJ_SEVERITY_WARNING, "warn"},
    {"info", RJ_SEVERITY_INFO}, {"trace", RJ_SEVERITY_TRACE, "debug"}, {0}};

const struct rj_setting rj_log_rows[] = {
    {"ramjet.log.level", &rj_type_choice, RJ_FIELD(log_level), "info",
     "The least severe lines that are printed.", .choices = severities, LIVE},
    {"ramjet.trace", &rj_type_bool, RJ_FIELD(conductor.traces), "false",
     "Log every command, event and change of state. The same as the level trace.", LIVE},
    {"aeron.print.configuration", &rj_type_bool, RJ_FIELD(prints_configuration), "false",
     "Print every setting at start-up."},
    {0},
};
