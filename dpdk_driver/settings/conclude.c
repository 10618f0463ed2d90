/* What follows from several settings together, and the checks between them. */
#include "dpdk_driver/settings/reader.h"
#include "dpdk_driver/settings/table.h"

struct conclusion {
    struct rj_draft *draft;
    struct rj_settings *settings;
    const struct rj_settings_reader *reader;
    struct rj_fault *fault;
};

static struct rj_setting_key key_of(const char *name)
{
    return rj_setting_key_of(name, 0);
}

static void cite(const struct conclusion *work, const char *name)
{
    rj_settings_cite(work->reader, key_of(name), work->fault);
}

static bool require(const struct conclusion *work, bool holds, const char *first,
                    const char *relation, const char *second)
{
    return holds || rj_settings_refuse_pair(work->reader, key_of(first), relation, key_of(second),
                                            work->fault);
}

static bool check_timeouts(const struct conclusion *work)
{
    static const char longer[] = "must be longer than";
    static const char tick[] = "aeron.timer.interval";
    const struct rj_conductor_config *config = &work->settings->conductor;
    const struct rj_untethered_timeouts *untethered = &config->channel.options.untethered;
    return require(work, config->unblock_ns > config->client_liveness_ns,
                   "aeron.publication.unblock.timeout", longer, "aeron.client.liveness.timeout") &&
           require(work, config->client_liveness_ns > config->tick_ns,
                   "aeron.client.liveness.timeout", longer, tick) &&
           require(work, untethered->window_limit_ns > config->tick_ns,
                   "aeron.untethered.window.limit.timeout", longer, tick) &&
           require(work, untethered->resting_ns > config->tick_ns,
                   "aeron.untethered.resting.timeout", longer, tick);
}

static bool check_channels(const struct conclusion *work)
{
    static const char within[] = "must not exceed";
    const struct rj_conductor_config *config = &work->settings->conductor;
    const struct rj_channel_options *options = &config->channel.options;
    int64_t reserved = (int64_t)config->reserved_session_high - config->reserved_session_low;
    return require(work, options->send_buffer == 0 || options->mtu <= options->send_buffer,
                   "aeron.mtu.length", within, "aeron.socket.so_sndbuf") &&
           require(work,
                   options->receive_buffer == 0 ||
                       options->receiver_window <= options->receive_buffer,
                   "aeron.rcv.initial.window.length", within, "aeron.socket.so_rcvbuf") &&
           require(work, reserved >= 0, "aeron.publication.reserved.session.id.low", within,
                   "aeron.publication.reserved.session.id.high") &&
           require(work, reserved < INT32_MAX, "aeron.publication.reserved.session.id.low",
                   "must be within 2^31 of", "aeron.publication.reserved.session.id.high");
}

static bool conclude_files(const struct conclusion *work)
{
    struct rj_settings *settings = work->settings;
    struct rj_cnc_plan *plan = &settings->files.cnc;
    plan->event_ring_count = (int32_t)rj_min(settings->limits.clients, RJ_MOST_EVENT_RINGS);
    plan->client_liveness_ns = settings->conductor.client_liveness_ns;
    plan->counter_values_length = rj_align(plan->counter_values_length, sizeof(struct rj_counter));
    plan->error_log_length = rj_align(plan->error_log_length, RJ_CACHE_LINE);
    if (settings->directory.file_mode == 0) {
        settings->directory.file_mode = settings->directory.client_group[0] != '\0' ? 0660 : 0600;
    }
    return rj_cnc_length(plan, settings->files.page_size) <= INT32_MAX ||
           rj_refuse(work->fault,
                     "cnc.dat would be 2 GiB or more, which clients cannot map; lower "
                     "aeron.counters.buffer.length, which counts five times, or the sizes of the "
                     "command ring, event buffer or error log");
}

static bool conclude_names(const struct conclusion *work)
{
    static const char interface[] = "aeron.driver.resolver.interface";
    struct rj_names_config *names = &work->settings->names;
    const struct rj_gossip_config *gossip = &names->gossip;
    if (names->supplier == RJ_NAMES_SWITCHED) {
        struct rj_fault cause;
        if (rj_read_switched_names(rj_text_of(work->draft->resolver_arguments), &names->switched,
                                   &cause)) {
            return true;
        }
        rj_fault_set(work->fault, RJ_FAULT_GENERIC, 0, "%s, in ", cause.text);
        cite(work, "aeron.name.resolver.init.args");
        return false;
    }
    if (gossip->interface.is_given) {
        names->supplier = RJ_NAMES_GOSSIP;
        return require(work, gossip->name[0] != '\0', interface, "also needs",
                       "aeron.driver.resolver.name");
    }
    return require(work, names->supplier != RJ_NAMES_GOSSIP, "aeron.name.resolver.supplier",
                   "also needs", interface);
}

static bool conclude_loss(const struct conclusion *work)
{
    const struct rj_draft *draft = work->draft;
    struct rj_loss_config *loss = &work->settings->loss;
    bool is_debugged = draft->has_debug_endpoint && draft->debug_loss_rate > 0;
    bool is_intercepted = (draft->interceptors & RJ_INTERCEPT_RANDOM) != 0;
    const char *other = is_intercepted ? "aeron.udp.channel.incoming.interceptors"
                                       : "aeron.debug.receive.data.loss.rate";
    if (!require(work, loss->random.rate == 0 || !(is_debugged || is_intercepted),
                 "ramjet.loss.rate", "cannot go with", other)) {
        return false;
    }
    if (is_intercepted) {
        loss->random = draft->intercepted.random;
    } else if (is_debugged) {
        loss->random.rate = draft->debug_loss_rate;
        loss->random.seed = (uint64_t)draft->debug_loss_seed;
        loss->random.type_mask = RJ_DATA_FRAME_MASK;
    }
    if ((draft->interceptors & RJ_INTERCEPT_FIXED) != 0) {
        loss->fixed = draft->intercepted.fixed;
    }
    if ((draft->interceptors & RJ_INTERCEPT_GAPS) != 0) {
        loss->gaps = draft->intercepted.gaps;
    }
    return true;
}

/* The prefix becomes part of the names of files. */
static bool check_dpdk_tools(const struct conclusion *work)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    const struct rj_dpdk_settings *dpdk = &work->settings->dpdk;
    if (dpdk->prefix[strspn(dpdk->prefix, allowed)] != '\0') {
        rj_fault_set(work->fault, RJ_FAULT_GENERIC, 0, "use only letters, digits, - and _ in ");
        cite(work, "ramjet.dpdk.prefix");
        return false;
    }
    return require(work, !dpdk->has_pdump || dpdk->prefix[0] != '\0', "ramjet.dpdk.pdump",
                   "also needs", "ramjet.dpdk.prefix") &&
           require(work, !dpdk->has_pdump || rj_settings_have_port(work->settings),
                   "ramjet.dpdk.pdump", "also needs", "ramjet.port.N.device") &&
           require(work, !dpdk->has_pdump || work->settings->memory.hugepages != RJ_HUGEPAGES_OFF,
                   "ramjet.dpdk.pdump", "cannot go with", "ramjet.hugepages");
}

/* Some values go to two parts, or stand for more than themselves. */
static void spread(const struct conclusion *work)
{
    struct rj_settings *settings = work->settings;
    struct rj_channel_options *options = &settings->conductor.channel.options;
    options->has_group_tag = rj_settings_is_given(work->reader, "aeron.receiver.group.tag");
    if (!options->has_group_tag &&
        rj_settings_is_given(work->reader, "aeron.flow.control.sm.applicationspecificfeedback")) {
        options->has_group_tag = true;
        options->group_tag = work->draft->receiver_feedback;
    }
    if (!rj_settings_is_given(work->reader, "aeron.flow.control.group.tag") &&
        rj_settings_is_given(work->reader, "aeron.preferredmulticastflowcontrol.asf")) {
        options->flow.group_tag = work->draft->preferred_feedback;
    }
    options->nak_delay_ns = rj_max(options->nak_delay_ns, RJ_MICROSECOND);
    settings->conductor.status_interval_ns = settings->receiver.status_interval_ns;
    settings->receiver.image_liveness_ns = settings->conductor.image_liveness_ns;
    settings->receiver.reresolution_interval_ns = settings->sender.reresolution_interval_ns;
    if (settings->conductor.traces || settings->log_level == RJ_SEVERITY_TRACE) {
        settings->conductor.traces = true;
        settings->log_level = RJ_SEVERITY_TRACE;
    }
}

bool rj_draft_conclude(struct rj_draft *draft, const struct rj_settings_reader *reader,
                       struct rj_fault *fault)
{
    struct conclusion work = {draft, &draft->settings, reader, fault};
    spread(&work);
    return check_timeouts(&work) && check_channels(&work) && conclude_files(&work) &&
           rj_draft_conclude_network(draft, reader, fault) && conclude_names(&work) &&
           conclude_loss(&work) && check_dpdk_tools(&work);
}
