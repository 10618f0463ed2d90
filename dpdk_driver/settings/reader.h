/* Gathers settings from the environment, the command line, files and calls, and checks them.
 *
 * A later value replaces an earlier one, and an empty value brings back the default. A name is
 * matched as its environment variable: `aeron.mtu.length` and `AERON_MTU_LENGTH` are one setting.
 * Every fault names the place, the setting and the cure. Nothing here needs DPDK. It reads only the
 * files that it is given, and the process's cpuset if aeron.driver.cpuset.affinity is on. */
#pragma once

#include <stdio.h>

#include "dpdk_driver/settings/settings.h"

struct rj_settings_reader;

/* NULL if memory is short. Any later call that can fail may fail for that too, with ENOMEM. */
struct rj_settings_reader *rj_settings_reader_create(void);

/* NULL is ignored. */
void rj_settings_reader_destroy(struct rj_settings_reader *reader);

/* Takes the AERON_ and RAMJET_ variables from a list like `environ`. */
bool rj_settings_read_environment(struct rj_settings_reader *reader, char *const *environment,
                                  struct rj_fault *fault);

/* Takes every -Dname=value, then every file, so that files win as they do in Aeron. The caller has
 * removed the program's name, EAL's arguments and its own options; any other option is a fault. */
bool rj_settings_read_arguments(struct rj_settings_reader *reader, int count,
                                char *const *arguments, struct rj_fault *fault);

/* A properties file, by its path or a file:// URL. */
bool rj_settings_read_file(struct rj_settings_reader *reader, const char *path,
                           struct rj_fault *fault);

/* The contents of a properties file. `source` names it in faults. */
bool rj_settings_read_text(struct rj_settings_reader *reader, const char *source,
                           struct rj_text text, struct rj_fault *fault);

/* One setting. A NULL value is an empty one. An unknown ramjet name or a bad value fails at once,
 * here and above, and leaves that setting as it was. */
bool rj_settings_read_value(struct rj_settings_reader *reader, const char *name, const char *value,
                            struct rj_fault *fault);

/* Fills in all of `settings`, and checks them against each other. It may be called again. */
bool rj_settings_resolve(struct rj_settings_reader *reader, struct rj_settings *settings,
                         struct rj_fault *fault);

/* After resolving: the lines to log once, as information, from index 0 until NULL. They name
 * settings that have no effect here, and may hold users' text. */
const char *rj_settings_note(const struct rj_settings_reader *reader, int32_t index);

/* Whether the operator gave this setting a value. */
bool rj_settings_is_given(const struct rj_settings_reader *reader, const char *name);

/* Every setting with its value and where that came from, as a properties file. The notes follow
 * as comments. */
void rj_settings_print(const struct rj_settings_reader *reader, FILE *output);

/* The list of settings for --help. */
void rj_settings_print_help(FILE *output);

/* The reference page, in Markdown. */
void rj_settings_print_reference(FILE *output);
