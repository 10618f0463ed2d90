/* The one table of settings. To add one, give it a field in settings.h and a row in rows_*.c, then
 * run `ninja -C build settings-page`. Private to this folder. */
#pragma once

#include "dpdk_driver/protocol/channel/value.h"
#include "dpdk_driver/settings/settings.h"

#define RJ_SETTING_NAME_SIZE 128
#define RJ_SETTING_VALUE_SIZE 32768
#define RJ_PORT_SETTING_PREFIX "ramjet.port.N."
#define RJ_VLAN_SETTING_PREFIX RJ_PORT_SETTING_PREFIX "vlan.V."
#define RJ_MOST_VLAN 4094
#define RJ_DATA_FRAME_MASK 0x3U /* padding and data, in rj_loss_config */

enum rj_interceptor {
    RJ_INTERCEPT_RANDOM = 1 << 0,
    RJ_INTERCEPT_FIXED = 1 << 1,
    RJ_INTERCEPT_GAPS = 1 << 2,
};

/* What the rows write to: the settings, and values that count only together with another. */
struct rj_draft {
    struct rj_settings settings;
    struct rj_interface vlan; /* the ramjet.port.N.vlan.V that is being read */
    bool counts_cpus_in_cpuset;
    int32_t resource_agent_cpu;
    int64_t receiver_feedback; /* the Java driver's older forms of the two group tags */
    int64_t preferred_feedback;
    unsigned interceptors;
    struct rj_loss_config intercepted;
    bool has_debug_endpoint;
    double debug_loss_rate;
    int64_t debug_loss_seed;
    char resolver_arguments[RJ_SETTING_VALUE_SIZE];
};

struct rj_setting;

struct rj_setting_type {
    const char *name; /* for the reader of the docs */
    /* `text` is trimmed, and not empty. On false the fault says what would be right. On true, a
     * fault that has been given a code holds a note for the operator. */
    bool (*read)(const struct rj_setting *setting, struct rj_text text, void *field,
                 struct rj_fault *fault);
};

/* A list of these ends with a NULL word. Case does not matter. */
struct rj_choice {
    const char *word;
    int64_t value;        /* or RJ_CHOICE_KEEP, to leave the field alone */
    const char *synonyms; /* Aeron's C symbols and Java classes, between spaces */
};
#define RJ_CHOICE_KEEP INT64_MIN

/* Rows are applied in order, so of two that share a field the later wins. A row with no value and
 * no default leaves its field alone. */
struct rj_setting {
    const char *name;
    const struct rj_setting_type *type;
    size_t offset; /* in the draft; for a port's setting, that of port 0 */
    size_t size;
    const char *fallback; /* the default, as an operator would write it; or NULL */
    const char *help;
    int64_t least; /* the range of a number; a `most` of 0 is all that the field holds */
    int64_t most;
    const struct rj_choice *choices;
    const char *alias; /* its other name in Aeron */
    bool is_live;      /* a reload applies it; see runtime/reload.h */
};

#define RJ_DRAFT(member) offsetof(struct rj_draft, member), sizeof(((struct rj_draft *)0)->member)
#define RJ_FIELD(member) RJ_DRAFT(settings.member)
#define RJ_NO_FIELD 0, 0

struct rj_setting_group {
    const char *title;
    const struct rj_setting *rows; /* ends with a NULL name */
};

/* Ends with a NULL title. */
extern const struct rj_setting_group rj_setting_groups[];

extern const struct rj_setting rj_port_rows[], rj_vlan_rows[], rj_network_rows[], rj_traffic_rows[],
    rj_memory_rows[], rj_thread_rows[], rj_directory_rows[], rj_control_file_rows[],
    rj_limit_rows[], rj_log_rows[], rj_tool_rows[], rj_channel_rows[], rj_flow_control_rows[],
    rj_timer_rows[], rj_name_rows[], rj_loss_rows[], rj_plug_in_rows[], rj_no_effect_rows[];

extern const struct rj_choice rj_booleans[], rj_threading_modes[];

/* types.c */
extern const struct rj_setting_type rj_type_bool, rj_type_integer, rj_type_size,
    rj_type_power_of_two, rj_type_mtu, rj_type_trailed_size, rj_type_duration,
    rj_type_optional_duration, rj_type_milliseconds, rj_type_fraction, rj_type_file_mode,
    rj_type_feedback, rj_type_text, rj_type_choice, rj_type_plug_in, rj_type_no_effect;
/* types_host.c */
extern const struct rj_setting_type rj_type_cpus, rj_type_log_pool, rj_type_idle,
    rj_type_idle_steps;
/* types_network.c */
extern const struct rj_setting_type rj_type_port_address, rj_type_ipv4, rj_type_mac, rj_type_routes,
    rj_type_neighbours, rj_type_port_range, rj_type_path, rj_type_device;
/* types_traffic.c */
extern const struct rj_setting_type rj_type_traffic_rules, rj_type_line_rate;
/* types_names.c */
extern const struct rj_setting_type rj_type_static_names, rj_type_interface, rj_type_bootstrap;
/* types_loss.c */
extern const struct rj_setting_type rj_type_interceptors, rj_type_random_loss, rj_type_fixed_loss,
    rj_type_gap_loss;

/* A setting, and for a port's, which port, and for a VLAN's, which VLAN. */
struct rj_setting_key {
    const struct rj_setting *setting; /* NULL if there is none of that name */
    int32_t port;
    int32_t vlan;
};

struct rj_setting_name {
    char text[RJ_SETTING_NAME_SIZE];
};

static inline bool rj_setting_is_of_port(const struct rj_setting *setting)
{
    return strncmp(setting->name, RJ_PORT_SETTING_PREFIX, strlen(RJ_PORT_SETTING_PREFIX)) == 0;
}

static inline bool rj_setting_is_of_vlan(const struct rj_setting *setting)
{
    return strncmp(setting->name, RJ_VLAN_SETTING_PREFIX, strlen(RJ_VLAN_SETTING_PREFIX)) == 0;
}

static inline int32_t rj_setting_copies(const struct rj_setting *setting)
{
    return rj_setting_is_of_port(setting) ? RJ_MAX_PORTS : 1;
}

/* Case does not matter, and a dot is an underscore. */
struct rj_setting_key rj_setting_find(struct rj_text name);

/* `distance` is the number of edits that lead to it. */
struct rj_setting_key rj_setting_nearest(struct rj_text name, int32_t *distance);

/* With the port's number for N, and the VLAN's for V. */
struct rj_setting_name rj_setting_name(struct rj_setting_key key);

/* The values that it takes, in words. */
void rj_setting_describe(const struct rj_setting *setting, char *text, size_t size);

/* Helpers for the types. */
#define rj_refuse(fault, ...) rj_fail((fault), RJ_FAULT_GENERIC, __VA_ARGS__)
/* For "%.*s": enough of an operator's text to find it by. */
#define RJ_EXCERPT(text) (int)rj_min((text).length, 200), (text).bytes

struct rj_text rj_text_trim(struct rj_text text);

/* Takes the next trimmed item of a list, passing over empty ones. False at the end. */
bool rj_items_next(struct rj_text *list, const char *separators, struct rj_text *item);

/* False if it does not fit. */
bool rj_text_copy(struct rj_text text, char *buffer, size_t size);

/* From 0 to 1, or a percentage, whatever the locale. */
bool rj_read_fraction(struct rj_text text, double *fraction);

/* The setting's choice of that word or synonym. If there is none, NULL and a fault. */
const struct rj_choice *rj_read_choice(const struct rj_setting *setting, struct rj_text text,
                                       struct rj_fault *fault);

/* A numeric host, with or without brackets. */
bool rj_read_host(struct rj_text text, struct rj_address *address);

/* The rows of csv_table. */
bool rj_read_switched_names(struct rj_text text, struct rj_switched_names *names,
                            struct rj_fault *fault);

/* Works out what follows from several settings, and checks them against each other. */
struct rj_settings_reader;
bool rj_draft_conclude(struct rj_draft *draft, const struct rj_settings_reader *reader,
                       struct rj_fault *fault);
bool rj_draft_conclude_network(struct rj_draft *draft, const struct rj_settings_reader *reader,
                               struct rj_fault *fault);
bool rj_draft_conclude_cpus(struct rj_draft *draft, struct rj_settings_reader *reader,
                            struct rj_fault *fault);
void rj_draft_note_unused(const struct rj_draft *draft, struct rj_settings_reader *reader);

/* Adds a note about a setting, after its name and where it was given. */
void rj_settings_add_note(struct rj_settings_reader *reader, struct rj_setting_key key,
                          const char *format, ...) RJ_PRINTF(3);

/* What the operator gave, and where: both NULL if nothing. */
struct rj_given {
    const char *value;
    const char *origin;
};

struct rj_given rj_settings_given(const struct rj_settings_reader *reader,
                                  struct rj_setting_key key);

/* The lowest VLAN above `vlan` for which the port was given a setting, or 0. */
int32_t rj_settings_next_vlan(const struct rj_settings_reader *reader, int32_t port, int32_t vlan);

static inline void *rj_draft_field(struct rj_draft *draft, struct rj_setting_key key)
{
    size_t stride = key.vlan != 0 ? 0 : sizeof(struct rj_port_settings);
    return (uint8_t *)draft + key.setting->offset + (size_t)key.port * stride;
}

/* Reads a value into its field. On false the fault says what would be right. */
bool rj_draft_apply(struct rj_draft *draft, struct rj_setting_key key, struct rj_text value,
                    struct rj_fault *fault);

/* A row by its name in the table, for a port. */
struct rj_setting_key rj_setting_key_of(const char *name, int32_t port);

/* Appends "name=value (where it was set)". */
void rj_settings_cite(const struct rj_settings_reader *reader, struct rj_setting_key key,
                      struct rj_fault *fault);

/* Sets the fault "<first> <relation> <second>". Always false. */
bool rj_settings_refuse_pair(const struct rj_settings_reader *reader, struct rj_setting_key first,
                             const char *relation, struct rj_setting_key second,
                             struct rj_fault *fault);
