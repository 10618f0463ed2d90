/* The order of the table, and finding a setting in it by name. */
#include "dpdk_driver/settings/table.h"

#include "dpdk_driver/base/spelling.h"

const struct rj_setting_group rj_setting_groups[] = {
    {"DPDK ports", rj_port_rows},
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
    if (rj_setting_is_of_port(key.setting)) {
        name.text[strlen(RJ_PORT_SETTING_PREFIX) - 2] = (char)('0' + key.port);
    }
    return name;
}

static int32_t count_mismatch(struct rj_text name, const char *other)
{
    return is_same_name(name, other) ? 0 : 1;
}

static struct rj_setting_key
find_least(struct rj_text name, int32_t (*measure)(struct rj_text, const char *), int32_t *least)
{
    struct rj_setting_key best = {NULL, 0};
    *least = INT32_MAX;
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        for (const struct rj_setting *row = group->rows; row->name != NULL; row++) {
            for (int32_t port = 0; port < rj_setting_copies(row); port++) {
                struct rj_setting_key key = {row, port};
                int32_t distance =
                    is_same_name(name, row->alias) ? 0 : measure(name, rj_setting_name(key).text);
                if (distance < *least) {
                    *least = distance;
                    best = key;
                }
            }
        }
    }
    return best;
}

struct rj_setting_key rj_setting_find(struct rj_text name)
{
    int32_t mismatch;
    struct rj_setting_key key = find_least(name, count_mismatch, &mismatch);
    return mismatch == 0 ? key : (struct rj_setting_key){NULL, 0};
}

struct rj_setting_key rj_setting_nearest(struct rj_text name, int32_t *distance)
{
    return find_least(name, rj_spelling_edits, distance);
}

const char *rj_threading_mode_name(enum rj_threading_mode mode)
{
    const struct rj_choice *choice = rj_threading_modes;
    while (choice->word != NULL && choice->value != mode) {
        choice++;
    }
    return choice->word;
}
