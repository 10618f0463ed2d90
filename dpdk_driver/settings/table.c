/* The order of the table, and finding a setting in it by name. */
#include "dpdk_driver/settings/table.h"

#include <stdio.h>

#include "dpdk_driver/base/spelling.h"

#define EXAMPLE_VLAN 100

const struct rj_setting_group rj_setting_groups[] = {
    {"DPDK ports", rj_port_rows},
    {"VLANs of a trunk port", rj_vlan_rows},
    {"Paths", rj_network_rows},
    {"Classes of traffic", rj_traffic_rows},
    {"Memory", rj_memory_rows},
    {"Threads", rj_thread_rows},
    {"The directory", rj_directory_rows},
    {"Commands, events and counters", rj_control_file_rows},
    {"Limits", rj_limit_rows},
    {"The driver's own log", rj_log_rows},
    {"DPDK's tools", rj_tool_rows},
    {"Channel defaults", rj_channel_rows},
    {"Flow control and recovery", rj_flow_control_rows},
    {"Timeouts", rj_timer_rows},
    {"Host names", rj_name_rows},
    {"Loss injection", rj_loss_rows},
    {"Plug-ins, which are refused", rj_plug_in_rows},
    {"Accepted, with no effect", rj_no_effect_rows},
    {NULL, NULL},
};

static bool is_same_name(struct rj_text name, const char *other)
{
    if (other == NULL || strlen(other) != (size_t)name.length) {
        return false;
    }
    for (int32_t i = 0; i < name.length; i++) {
        if (rj_spelling_fold(name.bytes[i]) != rj_spelling_fold(other[i])) {
            return false;
        }
    }
    return true;
}

struct rj_setting_name rj_setting_name(struct rj_setting_key key)
{
    _Static_assert(RJ_MAX_PORTS <= 10, "a port's number is one digit");
    struct rj_setting_name name = {""};
    rj_text_copy(rj_text_of(key.setting->name), name.text, sizeof(name.text));
    if (rj_setting_is_of_vlan(key.setting)) {
        snprintf(name.text, sizeof(name.text), "ramjet.port.%d.vlan.%d.%s", key.port, key.vlan,
                 key.setting->name + strlen(RJ_VLAN_SETTING_PREFIX));
    } else if (rj_setting_is_of_port(key.setting)) {
        name.text[strlen(RJ_PORT_SETTING_PREFIX) - 2] = (char)('0' + key.port);
    }
    return name;
}

/* The number that stands where a VLAN's would. A name with none is near to any VLAN's settings. */
static int32_t vlan_in(struct rj_text name)
{
    int32_t vlan = 0;
    for (int32_t at = (int32_t)strlen(RJ_VLAN_SETTING_PREFIX) - 2;
         at < name.length && name.bytes[at] >= '0' && name.bytes[at] <= '9' && vlan <= RJ_MOST_VLAN;
         at++) {
        vlan = vlan * 10 + name.bytes[at] - '0';
    }
    return vlan > 0 && vlan <= RJ_MOST_VLAN ? vlan : EXAMPLE_VLAN;
}

struct rj_setting_key rj_setting_find(struct rj_text name)
{
    int32_t at = (int32_t)strlen(RJ_PORT_SETTING_PREFIX) - 2;
    int32_t port = name.length > at ? name.bytes[at] - '0' : -1;
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        bool is_of_port = rj_setting_is_of_port(group->rows);
        if (is_of_port && (port < 0 || port >= RJ_MAX_PORTS)) {
            continue;
        }
        for (const struct rj_setting *row = group->rows; row->name != NULL; row++) {
            struct rj_setting_key key = {row, is_of_port ? port : 0,
                                         group->rows == rj_vlan_rows ? vlan_in(name) : 0};
            if (is_same_name(name, is_of_port ? rj_setting_name(key).text : row->name) ||
                is_same_name(name, row->alias)) {
                return key;
            }
        }
    }
    return (struct rj_setting_key){NULL};
}

struct rj_setting_key rj_setting_key_of(const char *name, int32_t port)
{
    char text[RJ_SETTING_NAME_SIZE];
    rj_text_copy(rj_text_of(name), text, sizeof(text));
    char *number = strchr(text, 'N');
    if (number != NULL) {
        *number = (char)('0' + port);
    }
    return rj_setting_find(rj_text_of(text));
}

struct rj_setting_key rj_setting_nearest(struct rj_text name, int32_t *distance)
{
    struct rj_setting_key best = {NULL};
    *distance = INT32_MAX;
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        for (const struct rj_setting *row = group->rows; row->name != NULL; row++) {
            for (int32_t port = 0; port < rj_setting_copies(row); port++) {
                struct rj_setting_key key = {row, port,
                                             group->rows == rj_vlan_rows ? vlan_in(name) : 0};
                int32_t edits = rj_spelling_edits(name, rj_setting_name(key).text);
                if (edits < *distance) {
                    *distance = edits;
                    best = key;
                }
            }
        }
    }
    return best;
}

const char *rj_threading_mode_name(enum rj_threading_mode mode)
{
    const struct rj_choice *choice = rj_threading_modes;
    while (choice->word != NULL && choice->value != mode) {
        choice++;
    }
    return choice->word;
}
