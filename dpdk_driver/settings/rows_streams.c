/* The settings of streams: channel defaults, flow control, timeouts, names and loss injection. */
#include "dpdk_driver/settings/table.h"
#include "shm/log.h"

#define CHANNEL(member) RJ_FIELD(conductor.channel.member)
#define OPTION(member) CHANNEL(options.member)
#define HOUR (3600 * RJ_SECOND)

/* clang-format off */

static const struct rj_choice group_choices[] = {
    {"infer", RJ_GROUP_INFER}, {"true", RJ_GROUP_YES, "FORCE_TRUE on 1"},
    {"false", RJ_GROUP_NO, "FORCE_FALSE off 0"}, {0}};

const struct rj_setting rj_channel_rows[] = {
    {"aeron.term.buffer.length", &rj_type_power_of_two, OPTION(term_length), "16m",
     "term-length for UDP. A log holds three terms.", RJ_TERM_MIN, RJ_TERM_MAX},
    {"aeron.ipc.term.buffer.length", &rj_type_power_of_two, CHANNEL(ipc_term_length), "64m",
     "term-length for IPC.", RJ_TERM_MIN, RJ_TERM_MAX},
    {"aeron.term.buffer.sparse.file", &rj_type_bool, OPTION(is_sparse), "true",
     "sparse. Logs on huge pages are never sparse."},
    {"aeron.mtu.length", &rj_type_mtu, OPTION(mtu), "1408", "mtu for UDP."},
    {"aeron.ipc.mtu.length", &rj_type_mtu, CHANNEL(ipc_mtu), "1408", "mtu for IPC."},
    {"aeron.publication.term.window.length", &rj_type_size, OPTION(publication_window), "0",
     "pub-wnd for UDP, where it is under half a term; 0 for half a term."},
    {"aeron.ipc.publication.term.window.length", &rj_type_size, CHANNEL(ipc_publication_window), "0",
     "The same for IPC."},
    {"aeron.rcv.initial.window.length", &rj_type_size, OPTION(receiver_window), "128k",
     "rcv-wnd. It may not exceed aeron.socket.so_rcvbuf.", 256},
    {"aeron.socket.so_rcvbuf", &rj_type_size, OPTION(receive_buffer), "128k",
     "so-rcvbuf; 0 for the system's. It bounds the receiver window on every path."},
    {"aeron.socket.so_sndbuf", &rj_type_size, OPTION(send_buffer), "0",
     "so-sndbuf; 0 for the system's. It bounds the mtu on every path."},
    {"aeron.socket.multicast.ttl", &rj_type_integer, OPTION(ttl), "0", "ttl; 0 means 1.", 0, 255},
    {"aeron.spies.simulate.connection", &rj_type_bool, OPTION(spies_simulate_connection), "false",
     "ssc."},
    {"aeron.reliable.stream", &rj_type_bool, OPTION(is_reliable), "true", "reliable."},
    {"aeron.rejoin.stream", &rj_type_bool, OPTION(rejoin), "true", "rejoin."},
    {"aeron.tether.subscriptions", &rj_type_bool, OPTION(is_tethered), "true", "tether."},
    {"aeron.receiver.group.consideration", &rj_type_choice, OPTION(group), "infer", "group.",
     .choices = group_choices},
    {"aeron.receiver.group.tag", &rj_type_integer, OPTION(group_tag), NULL, "gtag.", INT64_MIN},
    {"aeron.flow.control.sm.applicationspecificfeedback", &rj_type_feedback, RJ_DRAFT(receiver_feedback), NULL,
     "The Java driver's older form of aeron.receiver.group.tag, which wins."},
    {"aeron.publication.reserved.session.id.low", &rj_type_integer,
     RJ_FIELD(conductor.reserved_session_low), "-1",
     "The lowest of the session ids that the driver never picks itself.", INT32_MIN},
    {"aeron.publication.reserved.session.id.high", &rj_type_integer,
     RJ_FIELD(conductor.reserved_session_high), "1000", "The highest of them.", INT32_MIN},
    {0},
};

static const struct rj_choice flow_strategies[] = {
    {"max", RJ_FLOW_CONTROL_MAX, "MaxMulticastFlowControl"},
    {"min", RJ_FLOW_CONTROL_MIN, "MinMulticastFlowControl"},
    {"tagged", RJ_FLOW_CONTROL_TAGGED, "TaggedMulticastFlowControl"},
    {0}};

static const struct rj_choice flow_suppliers[] = {
    {"default", RJ_CHOICE_KEEP, "DefaultMulticastFlowControlSupplier"},
    {"multicast_max", RJ_FLOW_CONTROL_MAX,
     "max MaxMulticastFlowControlSupplier aeron_max_multicast_flow_control_strategy_supplier"},
    {"multicast_min", RJ_FLOW_CONTROL_MIN,
     "min MinMulticastFlowControlSupplier aeron_min_flow_control_strategy_supplier"},
    {"multicast_tagged", RJ_FLOW_CONTROL_TAGGED,
     "tagged TaggedMulticastFlowControlSupplier aeron_tagged_flow_control_strategy_supplier"},
    {0}};

static const struct rj_choice congestion_suppliers[] = {
    {"static", RJ_CONGESTION_STATIC,
     "default DefaultCongestionControlSupplier aeron_congestion_control_default_strategy_supplier "
     "aeron_static_window_congestion_control_strategy_supplier"},
    {"cubic", RJ_CONGESTION_CUBIC,
     "CubicCongestionControlSupplier aeron_cubic_congestion_control_strategy_supplier"},
    {0}};

const struct rj_setting rj_flow_control_rows[] = {
    {"aeron.multicast.flow.control.strategy", &rj_type_choice, OPTION(flow.strategy), "max",
     "The strategy of fc, for multicast and MDC.", .choices = flow_strategies},
    {"aeron.multicast.flowcontrol.supplier", &rj_type_choice, OPTION(flow.strategy), "default",
     "The same, which wins.", .choices = flow_suppliers},
    {"aeron.flow.control.receiver.timeout", &rj_type_duration, OPTION(flow.receiver_timeout_ns), "5s",
     "t: of fc. A receiver that is silent for so long no longer holds the sender back."},
    {"aeron.flow.control.group.tag", &rj_type_integer, OPTION(flow.group_tag), "-1",
     "The tag in g: of fc.", INT64_MIN},
    {"aeron.preferredmulticastflowcontrol.asf", &rj_type_feedback, RJ_DRAFT(preferred_feedback), NULL,
     "The Java driver's older form of aeron.flow.control.group.tag, which wins."},
    {"aeron.flow.control.group.min.size", &rj_type_integer, OPTION(flow.group_size), "0",
     "The count in g: of fc: the fewest receivers that count as connected."},
    {"aeron.multicast.flow.control.rrwm", &rj_type_integer, OPTION(flow.retransmit_windows), "4",
     "rrwm: of fc: the longest retransmission, in receiver windows.", 1},
    {"aeron.unicast.flow.control.rrwm", &rj_type_integer, RJ_FIELD(conductor.unicast_retransmit_windows),
     "16", "The same for unicast.", 1},
    {"aeron.congestioncontrol.supplier", &rj_type_choice, OPTION(congestion), "static", "cc.",
     .choices = congestion_suppliers},
    {"aeron.cubiccongestioncontrol.initialrtt", &rj_type_duration, RJ_FIELD(receiver.cubic.initial_rtt_ns),
     "100us", "The round trip that cubic assumes at first.", 1, HOUR},
    {"aeron.cubiccongestioncontrol.measurertt", &rj_type_bool, RJ_FIELD(receiver.cubic.measures_rtt),
     "false", "Whether cubic measures the round trip."},
    {"aeron.cubiccongestioncontrol.tcpmode", &rj_type_bool, RJ_FIELD(receiver.cubic.is_tcp_friendly),
     "false", "Whether cubic grows at least as fast as TCP would."},
    {"aeron.rcv.status.message.timeout", &rj_type_duration, RJ_FIELD(receiver.status_interval_ns), "200ms",
     "The longest time between a receiver's status messages.", 1, HOUR},
    {"ramjet.heartbeat.first.delay", &rj_type_duration, RJ_FIELD(sender.first_heartbeat_ns), "200us",
     "From the last data to the first heartbeat, which shows a receiver that the tail was lost.",
     RJ_MICROSECOND, HOUR},
    {"aeron.nak.unicast.delay", &rj_type_duration, OPTION(nak_delay_ns), "1us",
     "nak-delay: from a gap to its first NAK. Less than 1us counts as 1us.", 0, HOUR},
    {"aeron.nak.unicast.retry.delay.ratio", &rj_type_integer, RJ_FIELD(receiver.nak_retry_ratio), "100",
     "A NAK is repeated after so many times that delay.", 1, 1000000},
    {"aeron.nak.multicast.group.size", &rj_type_integer, RJ_FIELD(receiver.nak_group_size), "10",
     "The number of receivers that the NAK back-off of a group assumes.", 1},
    {"aeron.nak.multicast.max.backoff", &rj_type_duration, RJ_FIELD(receiver.nak_group_backoff_ns), "10ms",
     "The longest such back-off.", 1, HOUR},
    {"aeron.retransmit.unicast.delay", &rj_type_duration, RJ_FIELD(sender.retransmit_delay_ns), "0",
     "From a NAK to its retransmission.", 0, HOUR},
    {"aeron.retransmit.unicast.linger", &rj_type_duration, RJ_FIELD(sender.retransmit_linger_ns), "10ms",
     "How long further NAKs for a range that was sent again are ignored. A stalled unicast stream answers sooner.", 0, HOUR},
    {"aeron.max.resend", &rj_type_integer, OPTION(max_resend), "16",
     "max-resend: a publication's retransmissions at one time.", 1, 256},
    {0},
};

const struct rj_setting rj_timer_rows[] = {
    {"aeron.timer.interval", &rj_type_duration, RJ_FIELD(conductor.tick_ns), "1s",
     "How often the conductor checks timeouts.", RJ_MICROSECOND, HOUR},
    {"aeron.client.liveness.timeout", &rj_type_duration, RJ_FIELD(conductor.client_liveness_ns), "10s",
     "A client that is silent for so long is removed. Longer than the timer interval."},
    {"aeron.image.liveness.timeout", &rj_type_duration, RJ_FIELD(conductor.image_liveness_ns), "10s",
     "An image that gets no packet for so long ends.", RJ_MICROSECOND},
    {"aeron.publication.connection.timeout", &rj_type_duration, RJ_FIELD(sender.connection_timeout_ns), "5s",
     "A receiver that is silent for so long no longer counts as connected.", RJ_MICROSECOND},
    {"aeron.publication.linger.timeout", &rj_type_duration, OPTION(linger_ns), "5s",
     "linger: how long a closed publication still retransmits."},
    {"aeron.publication.unblock.timeout", &rj_type_duration, RJ_FIELD(conductor.unblock_ns), "15s",
     "A claim left open for so long is padded over. Longer than the client liveness timeout."},
    {"aeron.untethered.window.limit.timeout", &rj_type_duration, OPTION(untethered.window_limit_ns), "5s",
     "How long an untethered subscriber may lag. Longer than the timer interval."},
    {"aeron.untethered.linger.timeout", &rj_type_optional_duration, OPTION(untethered.linger_ns), NULL,
     "How long it then still holds the stream back. Unset: the same time again."},
    {"aeron.untethered.resting.timeout", &rj_type_duration, OPTION(untethered.resting_ns), "10s",
     "How long it then stays out. Longer than the timer interval."},
    {0},
};

static const struct rj_choice name_suppliers[] = {
    {"default", RJ_NAMES_SYSTEM, "aeron_default_name_resolver_supplier"},
    {"driver", RJ_NAMES_GOSSIP, "aeron_driver_name_resolver_supplier"},
    {"csv_table", RJ_NAMES_SWITCHED, "aeron_csv_table_name_resolver_supplier"},
    {0}};

const struct rj_setting rj_name_rows[] = {
    {"ramjet.names", &rj_type_static_names, RJ_FIELD(names.table), NULL,
     "Fixed addresses for endpoint and control names, tried before any resolver."},
    {"ramjet.resolver.timeout", &rj_type_duration, RJ_FIELD(names.timeout_ns), "8s",
     "A look-up that takes longer fails as an unknown host.", RJ_MILLISECOND, HOUR},
    {"aeron.driver.name.resolver.threshold", &rj_type_duration, RJ_FIELD(names.threshold_ns), "5s",
     "A look-up that takes longer is counted as slow.", .alias = "aeron.name.resolver.threshold"},
    {"aeron.driver.reresolution.check.interval", &rj_type_duration, RJ_FIELD(sender.reresolution_interval_ns),
     "1s", "How often the names of silent peers are considered for a new look-up; 0 for never."},
    {"aeron.name.resolver.supplier", &rj_type_choice, RJ_FIELD(names.supplier), "default",
     "The system's resolver, names learnt from other drivers, or a table for tests.",
     .choices = name_suppliers},
    {"aeron.name.resolver.init.args", &rj_type_text, RJ_DRAFT(resolver_arguments), NULL,
     "For csv_table: rows of name,host,host between bars."},
    {"aeron.driver.resolver.name", &rj_type_text, RJ_FIELD(names.gossip.name), NULL,
     "This driver's name among other drivers."},
    {"aeron.driver.resolver.interface", &rj_type_interface, RJ_FIELD(names.gossip.interface), NULL,
     "Where it listens for them. Setting this turns the supplier driver on."},
    {"aeron.driver.resolver.bootstrap.neighbor", &rj_type_bootstrap, RJ_FIELD(names.gossip.bootstrap), NULL,
     "Up to 20 drivers to start from, between commas."},
    {"aeron.driver.resolver.neighbor.timeout", &rj_type_duration, RJ_FIELD(names.gossip.timeout_ns), "10s",
     "A name or a driver that is not heard of for so long is forgotten.", RJ_MILLISECOND, 24 * HOUR},
    {"aeron.driver.resolver.self.resolution.interval", &rj_type_duration,
     RJ_FIELD(names.gossip.self_interval_ns), "1s", "How often it announces its own name.",
     RJ_MILLISECOND, 24 * HOUR},
    {"aeron.driver.resolver.neighbor.resolution.interval", &rj_type_duration,
     RJ_FIELD(names.gossip.neighbour_interval_ns), "2s", "How often it passes on what it has learnt.",
     RJ_MILLISECOND, 24 * HOUR},
    {"aeron.driver.resolver.bootstrap.neighbor.resolution.interval", &rj_type_duration,
     RJ_FIELD(names.gossip.bootstrap_interval_ns), "10s",
     "How often a silent bootstrap neighbour's name is looked up again.", RJ_MILLISECOND, 24 * HOUR},
    {0},
};

static const struct rj_choice frame_kinds[] = {
    {"all", UINT32_MAX}, {"data", RJ_DATA_FRAME_MASK}, {"control", UINT32_MAX & ~RJ_DATA_FRAME_MASK}, {0}};

static const struct rj_choice interceptors[] = {
    {"loss", RJ_INTERCEPT_RANDOM, "aeron_udp_channel_interceptor_loss_load"},
    {"fixed-loss", RJ_INTERCEPT_FIXED, "aeron_udp_channel_interceptor_fixed_loss_load"},
    {"multi-gap-loss", RJ_INTERCEPT_GAPS, "aeron_udp_channel_interceptor_multi_gap_loss_load"},
    {0}};

static const struct rj_choice receive_endpoints[] = {
    {"DefaultReceiveChannelEndpointSupplier", false}, {"DebugReceiveChannelEndpointSupplier", true}, {0}};

const struct rj_setting rj_loss_rows[] = {
    {"ramjet.loss.rate", &rj_type_fraction, RJ_FIELD(loss.random.rate), "0",
     "The share of received datagrams that is dropped on purpose, on every path."},
    {"ramjet.loss.frames", &rj_type_choice, RJ_FIELD(loss.random.type_mask), "all",
     "Which datagrams that applies to.", .choices = frame_kinds},
    {"ramjet.loss.seed", &rj_type_integer, RJ_FIELD(loss.random.seed), "1",
     "The same seed drops the same datagrams.", INT64_MIN},
    {"aeron.udp.channel.incoming.interceptors", &rj_type_interceptors, RJ_DRAFT(interceptors), NULL,
     "Aeron's loss generators, between commas. Any other interceptor is refused.",
     .choices = interceptors},
    {"aeron.udp.channel.transport.bindings.loss.args", &rj_type_random_loss, RJ_DRAFT(intercepted), NULL,
     "For loss. Bit n of the mask selects frame type n."},
    {"aeron.udp.channel.transport.bindings.fixed.loss.args", &rj_type_fixed_loss, RJ_DRAFT(intercepted), NULL,
     "For fixed-loss, which drops a term's data once, up to the end of that range."},
    {"aeron.udp.channel.transport.bindings.multi.gap.loss.args", &rj_type_gap_loss, RJ_DRAFT(intercepted),
     NULL, "For multi-gap-loss, which drops evenly spaced ranges of a term once."},
    {"aeron.receivechannelendpoint.supplier", &rj_type_choice, RJ_DRAFT(has_debug_endpoint), NULL,
     "Java's debug endpoint turns on the next two.", .choices = receive_endpoints},
    {"aeron.debug.receive.data.loss.rate", &rj_type_fraction, RJ_DRAFT(debug_loss_rate), "0",
     "The share of received data that it drops."},
    {"aeron.debug.receive.data.loss.seed", &rj_type_integer, RJ_DRAFT(debug_loss_seed), "-1",
     "Its seed.", INT64_MIN},
    {0},
};
