/* Notes the settings that were given, and that the value of another leaves without effect. */
#include "dpdk_driver/settings/reader.h"
#include "dpdk_driver/settings/table.h"

/* Of every setting whose name starts with `prefix`. */
static void note_unless(struct rj_settings_reader *reader, bool is_used, const char *prefix,
                        const char *condition, const char *other)
{
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        for (const struct rj_setting *row = group->rows; row->name != NULL; row++) {
            struct rj_setting_key key = {row, 0};
            if (!is_used && strncmp(row->name, prefix, strlen(prefix)) == 0 &&
                rj_settings_given(reader, key).value != NULL) {
                rj_settings_add_note(reader, key, "it has no effect %s%s", condition, other);
            }
        }
    }
}

static void note_threads(struct rj_settings_reader *reader, enum rj_threading_mode mode)
{
    enum {
        DEDICATED = 1 << RJ_THREADING_DEDICATED,
        SHARED_NETWORK = 1 << RJ_THREADING_SHARED_NETWORK,
        SHARED = 1 << RJ_THREADING_SHARED,
        INVOKER = 1 << RJ_THREADING_INVOKER,
    };
    static const struct {
        const char *prefix;
        int modes;
    } uses[] = {
        {"aeron.conductor.cpu.", DEDICATED | SHARED_NETWORK | SHARED},
        {"aeron.sender.cpu.", DEDICATED | SHARED_NETWORK},
        {"aeron.receiver.cpu.", DEDICATED},
        {"aeron.conductor.idle.", DEDICATED | SHARED_NETWORK},
        {"aeron.sender.idle.", DEDICATED},
        {"aeron.receiver.idle.", DEDICATED},
        {"aeron.sharednetwork.idle.", SHARED_NETWORK},
        {"aeron.shared.idle.", SHARED | INVOKER},
    };
    for (size_t i = 0; i < RJ_COUNT_OF(uses); i++) {
        note_unless(reader, (uses[i].modes >> mode & 1) != 0, uses[i].prefix,
                    "with aeron.threading.mode=", rj_threading_mode_name(mode));
    }
}

static void note_overruled(struct rj_settings_reader *reader)
{
    static const char *const losers_and_winners[][2] = {
        {"aeron.conductor.buffer.length", "ramjet.command.ring.size"},
        {"aeron.clients.buffer.length", "ramjet.event.buffer.size"},
        {"aeron.driver.native.resource.agent.cpu.affinity", "ramjet.housekeeping.cpus"},
        {"aeron.flow.control.sm.applicationspecificfeedback", "aeron.receiver.group.tag"},
        {"aeron.preferredmulticastflowcontrol.asf", "aeron.flow.control.group.tag"},
    };
    for (size_t i = 0; i < RJ_COUNT_OF(losers_and_winners); i++) {
        const char *winner = losers_and_winners[i][1];
        note_unless(reader, !rj_settings_is_given(reader, winner), losers_and_winners[i][0],
                    "beside ", winner);
    }

    static const char supplier[] = "aeron.multicast.flowcontrol.supplier";
    struct rj_setting_key key = rj_setting_find(rj_text_of(supplier));
    const char *value = rj_settings_given(reader, key).value;
    struct rj_fault unused;
    bool is_default =
        value == NULL ||
        rj_read_choice(key.setting, rj_text_of(value), &unused)->value == RJ_CHOICE_KEEP;
    note_unless(reader, is_default, "aeron.multicast.flow.control.strategy", "beside ", supplier);
}

static void note_names(struct rj_settings_reader *reader, const struct rj_names_config *names)
{
    static const char table[] = "aeron.name.resolver.supplier=csv_table";
    bool has_table = names->supplier == RJ_NAMES_SWITCHED;
    note_unless(reader, has_table, "aeron.name.resolver.init.args", "without ", table);
    note_unless(reader, names->supplier == RJ_NAMES_GOSSIP, "aeron.driver.resolver.",
                has_table ? "with " : "without ",
                has_table ? table : "aeron.driver.resolver.interface");
}

static void note_loss(struct rj_settings_reader *reader, const struct rj_draft *draft)
{
    static const char lacking[] = "unless aeron.udp.channel.incoming.interceptors has ";
    note_unless(reader, (draft->interceptors & RJ_INTERCEPT_RANDOM) != 0,
                "aeron.udp.channel.transport.bindings.loss.", lacking, "loss");
    note_unless(reader, (draft->interceptors & RJ_INTERCEPT_FIXED) != 0,
                "aeron.udp.channel.transport.bindings.fixed.", lacking, "fixed-loss");
    note_unless(reader, (draft->interceptors & RJ_INTERCEPT_GAPS) != 0,
                "aeron.udp.channel.transport.bindings.multi.", lacking, "multi-gap-loss");
    note_unless(reader, draft->has_debug_endpoint, "aeron.debug.receive.data.", "without ",
                "aeron.receivechannelendpoint.supplier=DebugReceiveChannelEndpointSupplier");
}

void rj_draft_note_unused(const struct rj_draft *draft, struct rj_settings_reader *reader)
{
    note_threads(reader, draft->settings.threads.mode);
    note_overruled(reader);
    note_names(reader, &draft->settings.names);
    note_loss(reader, draft);
}
