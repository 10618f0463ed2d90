/* The types of setting that describe the use of cores and memory. */
#include "dpdk_driver/settings/table.h"
#include "shm/log.h"

#define MOST_POOLED_LOGS 4096

static bool read_cpus(const struct rj_setting *setting, struct rj_text text, void *field,
                      struct rj_fault *fault)
{
    (void)setting;
    struct rj_cpu_list *list = field;
    struct rj_text item;
    *list = (struct rj_cpu_list){0};
    while (rj_items_next(&text, ",", &item)) {
        struct rj_text start;
        int64_t first;
        int64_t last;
        bool is_range = rj_text_cut(&item, '-', &start);
        if (!rj_value_integer(rj_text_trim(start), 0, RJ_MAX_CPUS - 1, &first) ||
            !rj_value_integer(rj_text_trim(is_range ? item : start), first, RJ_MAX_CPUS - 1,
                              &last)) {
            return rj_refuse(fault, "expected CPUs below %d, such as 0,2-3", RJ_MAX_CPUS);
        }
        for (int64_t cpu = first; cpu <= last; cpu++) {
            rj_cpu_list_add(list, (int32_t)cpu);
        }
    }
    return true;
}

static bool add_pool_size(struct rj_log_pool_plan *plan, struct rj_text item,
                          struct rj_fault *fault)
{
    struct rj_text length_text;
    int64_t length;
    int64_t logs;
    rj_text_cut(&item, ':', &length_text);
    if (!rj_value_size(rj_text_trim(length_text), 0, INT32_MAX, &length) ||
        !rj_term_length_is_valid(length) ||
        !rj_value_integer(rj_text_trim(item), 0, MOST_POOLED_LOGS, &logs)) {
        return rj_refuse(fault,
                         "expected none, or term lengths and counts such as 64k:16,16m:2; a length "
                         "is a power of two from 64k to 1g, and a count is at most %d",
                         MOST_POOLED_LOGS);
    }
    for (int32_t i = 0; i < plan->count; i++) {
        if (plan->sizes[i].term_length == length) {
            return rj_refuse(fault, "%.*s is listed twice", RJ_EXCERPT(length_text));
        }
    }
    if (logs > 0) {
        plan->sizes[plan->count].term_length = (int32_t)length;
        plan->sizes[plan->count++].logs = (int32_t)logs;
    }
    return true;
}

static bool read_log_pool(const struct rj_setting *setting, struct rj_text text, void *field,
                          struct rj_fault *fault)
{
    (void)setting;
    struct rj_log_pool_plan *plan = field;
    struct rj_text item;
    *plan = (struct rj_log_pool_plan){.is_automatic = rj_text_is_any_case(text, "auto")};
    if (plan->is_automatic || rj_text_is_any_case(text, "none") ||
        rj_text_is_any_case(text, "off")) {
        return true;
    }
    while (rj_items_next(&text, ",", &item)) {
        if (!add_pool_size(plan, item, fault)) {
            return false;
        }
    }
    return true;
}

/* A strategy's name also sets its steps, which a later row may replace. */
static bool read_idle(const struct rj_setting *setting, struct rj_text text, void *field,
                      struct rj_fault *fault)
{
    const struct rj_choice *choice = rj_read_choice(setting, text, fault);
    if (choice == NULL) {
        return false;
    }
    bool is_long = strcmp(choice->word, "sleep-ms") == 0;
    *(struct rj_idle_settings *)field = (struct rj_idle_settings){
        .kind = (enum rj_idle_kind)choice->value,
        .steps = {10, 20, is_long ? RJ_MILLISECOND : RJ_MICROSECOND, RJ_MILLISECOND},
    };
    return true;
}

static bool read_idle_steps(const struct rj_setting *setting, struct rj_text text, void *field,
                            struct rj_fault *fault)
{
    struct rj_idle_steps *steps = field;
    struct rj_text item;
    int64_t numbers[4];
    size_t count = 0;
    bool is_sound = true;
    while (is_sound && rj_items_next(&text, ",-", &item)) {
        is_sound = count < RJ_COUNT_OF(numbers) && rj_value_duration(item, &numbers[count]) &&
                   numbers[count++] <= RJ_SECOND;
    }
    if (is_sound && count == 1) {
        steps->shortest_sleep_ns = rj_max(numbers[0], 1);
        steps->longest_sleep_ns = rj_max(steps->longest_sleep_ns, numbers[0]);
        return true;
    }
    if (is_sound && count == 4 && numbers[2] > 0 && numbers[2] <= numbers[3]) {
        *steps = (struct rj_idle_steps){numbers[0], numbers[1], numbers[2], numbers[3]};
        return true;
    }
    return rj_refuse(fault, "expected %s", setting->type->name);
}

const struct rj_setting_type rj_type_cpus = {"CPUs, such as 0,2-3", read_cpus};
const struct rj_setting_type rj_type_log_pool = {"auto, none, or a list such as 64k:16,16m:2",
                                                 read_log_pool};
const struct rj_setting_type rj_type_idle = {"", read_idle};
const struct rj_setting_type rj_type_idle_steps = {
    "a sleep of up to 1s, or spins, yields, shortest and longest sleep, such as 10,20,1us,1ms",
    read_idle_steps};
