/* Aeron's settings that have no counterpart here: refused if ignoring them could do harm. */
#include "dpdk_driver/settings/table.h"

/* clang-format off */

static const struct rj_choice stock_media[] = {
    {"default", 0, "aeron_udp_channel_transport_bindings_default"}, {0}};

static const struct rj_choice stock_unicast[] = {
    {"unicast_max", 0, "default unicast max UnicastFlowControl DefaultUnicastFlowControlSupplier "
                       "aeron_unicast_flow_control_strategy_supplier"}, {0}};

static const struct rj_choice stock_send_endpoints[] = {
    {"DefaultSendChannelEndpointSupplier"}, {"DebugSendChannelEndpointSupplier"}, {0}};

static const struct rj_choice zero[] = {{"0", 0, "0.0 0.00"}, {0}};

#define PLUG_IN(name, help, harmless) \
    {name, &rj_type_plug_in, RJ_NO_FIELD, NULL, help, .choices = (harmless)}

#define USE_LOSS_RATE "ramjet.loss.rate injects loss."

const struct rj_setting rj_plug_in_rows[] = {
    PLUG_IN("aeron.driver.dynamic.libraries", "It names libraries to load.", NULL),
    PLUG_IN("aeron.agent.on.start.function", "It names a function to call.", NULL),
    PLUG_IN("aeron.udp.channel.outgoing.interceptors", "An interceptor may be encryption.", NULL),
    PLUG_IN("aeron.transport.security.conf.dir", "It configures encryption.", NULL),
    PLUG_IN("aeron.transport.security.conf.file", "It configures encryption.", NULL),
    PLUG_IN("aeron.udp.channel.transport.bindings.media",
            "ramjet.port.N.device chooses the transport.", stock_media),
    PLUG_IN("aeron.conductor.udp.channel.transport.bindings.media",
            "ramjet.port.N.device chooses the transport.", stock_media),
    PLUG_IN("aeron.unicast.flowcontrol.supplier", "Unicast has one strategy.", stock_unicast),
    PLUG_IN("aeron.unicast.flow.control.strategy", "Unicast has one strategy.", stock_unicast),
    PLUG_IN("aeron.sendchannelendpoint.supplier", "It names a Java class.", stock_send_endpoints),
    PLUG_IN("aeron.debug.receive.control.loss.rate", USE_LOSS_RATE, zero),
    PLUG_IN("aeron.debug.send.data.loss.rate", USE_LOSS_RATE, zero),
    PLUG_IN("aeron.debug.send.control.loss.rate", USE_LOSS_RATE, zero),
    {0},
};

#define NO_EFFECT(name, help) {name, &rj_type_no_effect, RJ_NO_FIELD, NULL, help}

#define BURSTS "Packets move in bursts."
#define HOUSEKEEPER "The housekeeper does that work; see ramjet.housekeeping.cpus."
#define NO_SUCH_LOSS "See ramjet.loss.seed."
#define JAVA "It is for the Java driver."
#define TRACE "See ramjet.trace."

const struct rj_setting rj_no_effect_rows[] = {
    NO_EFFECT("aeron.sender.io.vector.capacity", BURSTS),
    NO_EFFECT("aeron.receiver.io.vector.capacity", BURSTS),
    NO_EFFECT("aeron.network.publication.max.messages.per.send", BURSTS),
    NO_EFFECT("aeron.send.to.status.poll.ratio", "Status messages are read in every duty cycle."),
    NO_EFFECT("aeron.driver.connect", "Sockets are never connected."),
    NO_EFFECT("aeron.driver.resource.free.limit", HOUSEKEEPER),
    NO_EFFECT("aeron.driver.async.executor.threads", HOUSEKEEPER),
    NO_EFFECT("aeron.driver.async.executor.enabled", HOUSEKEEPER),
    NO_EFFECT("aeron.driver.async.executor.idle.strategy", HOUSEKEEPER),
    NO_EFFECT("aeron.driver.native.resource.agent.idle.strategy", HOUSEKEEPER),
    NO_EFFECT("aeron.driver.native.resource.agent.idle.strategy.init.args", HOUSEKEEPER),
    NO_EFFECT("aeron.driver.cpuset.warnings.as.errors", "ramjet doctor --strict checks the choice of cores."),
    NO_EFFECT("aeron.enable.experimental.features", "Every feature is always on."),
    NO_EFFECT("aeron.event.log", TRACE),
    NO_EFFECT("aeron.event.log.disable", TRACE),
    NO_EFFECT("aeron.event.log.filename", TRACE),
    NO_EFFECT("aeron.event.log.file.max.length", TRACE),
    NO_EFFECT("aeron.event.log.reader.classname", TRACE),
    NO_EFFECT("aeron.event.buffer.length", TRACE),
    NO_EFFECT("aeron.debug.receive.control.loss.seed", NO_SUCH_LOSS),
    NO_EFFECT("aeron.debug.send.data.loss.seed", NO_SUCH_LOSS),
    NO_EFFECT("aeron.debug.send.control.loss.seed", NO_SUCH_LOSS),
    NO_EFFECT("aeron.debug.timeout", "To stop a client in a debugger, raise aeron.client.liveness.timeout."),
    NO_EFFECT("aeron.fallback.logger", JAVA),
    NO_EFFECT("aeron.secure.random.algorithm", JAVA),
    NO_EFFECT("aeron.pre.touch.mapped.memory", "It is a setting of stock clients."),
    NO_EFFECT("aeron.use.windows.high.res.timer", "It is for Windows."),
    {0},
};
