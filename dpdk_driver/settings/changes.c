#include "dpdk_driver/settings/changes.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/settings/table.h"

struct comparison {
    const struct rj_settings_reader *readers[2];
    struct rj_draft *drafts; /* one for each */
    void (*visit)(void *context, const struct rj_setting_change *change);
    void *context;
};

static bool read_alike(const struct comparison *work, struct rj_setting_key key,
                       const char *const values[2])
{
    void *fields[2];
    for (int side = 0; side < 2; side++) {
        struct rj_fault unused;
        fields[side] = memset(rj_draft_field(&work->drafts[side], key), 0, key.setting->size);
        if (values[side] == NULL ||
            !rj_draft_apply(&work->drafts[side], key, rj_text_of(values[side]), &unused)) {
            return false;
        }
    }
    return memcmp(fields[0], fields[1], key.setting->size) == 0;
}

/* A setting with no field has no effect, so it cannot change. */
static void compare_rows(const struct comparison *work, const struct rj_setting *rows, int32_t port,
                         int32_t vlan)
{
    for (const struct rj_setting *row = rows; row->name != NULL; row++) {
        struct rj_setting_key key = {row, port, vlan};
        const char *values[2];
        for (int side = 0; side < 2; side++) {
            const char *given = rj_settings_given(work->readers[side], key).value;
            values[side] = given != NULL ? given : row->fallback;
        }
        bool is_same_text = values[0] == values[1] || (values[0] != NULL && values[1] != NULL &&
                                                       strcmp(values[0], values[1]) == 0);
        if (row->size > 0 && !is_same_text && !read_alike(work, key, values)) {
            struct rj_setting_name name = rj_setting_name(key);
            work->visit(work->context,
                        &(struct rj_setting_change){name.text, values[0], values[1], row->is_live});
        }
    }
}

/* Of either reading. */
static int32_t next_vlan(const struct comparison *work, int32_t port, int32_t vlan)
{
    int32_t first = rj_settings_next_vlan(work->readers[0], port, vlan);
    int32_t second = rj_settings_next_vlan(work->readers[1], port, vlan);
    return first == 0 || (second != 0 && second < first) ? second : first;
}

bool rj_settings_each_change(const struct rj_settings_reader *before,
                             const struct rj_settings_reader *after,
                             void (*visit)(void *context, const struct rj_setting_change *change),
                             void *context)
{
    struct comparison work = {
        {before, after}, rj_allocate(2 * sizeof(struct rj_draft)), visit, context};
    if (work.drafts == NULL) {
        return false;
    }
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        for (int32_t port = 0; port < rj_setting_copies(group->rows); port++) {
            if (group->rows != rj_vlan_rows) {
                compare_rows(&work, group->rows, port, 0);
                continue;
            }
            for (int32_t vlan = 0; (vlan = next_vlan(&work, port, vlan)) != 0;) {
                compare_rows(&work, group->rows, port, vlan);
            }
        }
    }
    free(work.drafts);
    return true;
}
