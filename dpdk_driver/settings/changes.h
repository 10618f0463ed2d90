/* How two readings of the settings differ. */
#pragma once

#include "dpdk_driver/settings/reader.h"

struct rj_setting_change {
    const char *name;
    const char *before; /* as written, or the default; NULL if it is unset */
    const char *after;
    bool is_live; /* a running driver can apply it */
};

/* Calls `visit` for each setting whose value differs, in the order of the table. Two spellings of
 * one value do not differ. False if memory is short. */
bool rj_settings_each_change(const struct rj_settings_reader *before,
                             const struct rj_settings_reader *after,
                             void (*visit)(void *context, const struct rj_setting_change *change),
                             void *context);
