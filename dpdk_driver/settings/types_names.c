/* The types of setting that configure the name resolvers. */
#include <strings.h>

#include "dpdk_driver/settings/table.h"

static bool add_static_name(struct rj_static_names *names, struct rj_text item,
                            struct rj_fault *fault)
{
    if (names->count == RJ_MAX_STATIC_NAMES) {
        return rj_refuse(fault, "the table holds at most %d names", RJ_MAX_STATIC_NAMES);
    }
    struct rj_static_name *row = &names->rows[names->count];
    struct rj_text address = item;
    struct rj_text name;
    rj_text_cut(&address, '=', &name);
    name = rj_text_trim(name);
    if (name.length == 0 || !rj_text_copy(name, row->name, sizeof(row->name)) ||
        !rj_read_host(address, &row->address)) {
        return rj_refuse(fault,
                         "\"%.*s\" is not a name and a numeric address, such as feed=10.0.0.2",
                         RJ_EXCERPT(item));
    }
    for (int32_t i = 0; i < names->count; i++) {
        if (strcasecmp(names->rows[i].name, row->name) == 0) {
            return rj_refuse(fault, "%s is listed twice", row->name);
        }
    }
    names->count++;
    return true;
}

static bool read_static_names(const struct rj_setting *setting, struct rj_text text, void *field,
                              struct rj_fault *fault)
{
    (void)setting;
    struct rj_static_names *names = field;
    struct rj_text item;
    names->count = 0;
    while (rj_items_next(&text, ",", &item)) {
        if (!add_static_name(names, item, fault)) {
            return false;
        }
    }
    return true;
}

static bool take_column(struct rj_text *row, char *column, size_t size)
{
    struct rj_text item;
    return rj_items_next(row, ",", &item) && rj_text_copy(item, column, size);
}

bool rj_read_switched_names(struct rj_text text, struct rj_switched_names *names,
                            struct rj_fault *fault)
{
    struct rj_text item;
    for (names->count = 0; rj_items_next(&text, "|", &item); names->count++) {
        if (names->count == RJ_MAX_SWITCHED_NAMES) {
            return rj_refuse(fault, "csv_table takes at most %d rows", RJ_MAX_SWITCHED_NAMES);
        }
        struct rj_switched_name *row = &names->rows[names->count];
        struct rj_text rest = item;
        if (!take_column(&rest, row->name, sizeof(row->name)) ||
            !take_column(&rest, row->hosts[0], sizeof(row->hosts[0])) ||
            !take_column(&rest, row->hosts[1], sizeof(row->hosts[1])) || rest.length > 0) {
            return rj_refuse(fault, "\"%.*s\" is not name,host,host with a name under %d bytes",
                             RJ_EXCERPT(item), RJ_COUNTER_NAME_SIZE);
        }
    }
    return true;
}

static bool read_interface(const struct rj_setting *setting, struct rj_text text, void *field,
                           struct rj_fault *fault)
{
    const char *wrong = rj_value_interface(text, field);
    return wrong == NULL || rj_refuse(fault, "%s; expected %s", wrong, setting->type->name);
}

/* As in Aeron, one sound neighbour is enough to start with. */
static bool read_bootstrap(const struct rj_setting *setting, struct rj_text text, void *field,
                           struct rj_fault *fault)
{
    (void)setting;
    struct rj_bootstrap_neighbours *neighbours = field;
    struct rj_text item;
    neighbours->count = 0;
    while (rj_items_next(&text, ",", &item)) {
        if (neighbours->count == RJ_MAX_BOOTSTRAP_NEIGHBOURS) {
            return rj_refuse(fault, "it takes at most %d neighbours", RJ_MAX_BOOTSTRAP_NEIGHBOURS);
        }
        const char *wrong = rj_value_host_port(item, &neighbours->rows[neighbours->count]);
        if (wrong == NULL) {
            neighbours->count++;
        } else {
            rj_fault_set(fault, RJ_FAULT_GENERIC, 0, "\"%.*s\" cannot be used: %s",
                         RJ_EXCERPT(item), wrong);
        }
    }
    return neighbours->count > 0 || fault->code == RJ_FAULT_NONE;
}

const struct rj_setting_type rj_type_static_names = {
    "a list such as feed=10.0.0.2,gateway=10.0.0.3", read_static_names};
const struct rj_setting_type rj_type_interface = {"a local address and port, such as 0.0.0.0:8050",
                                                  read_interface};
const struct rj_setting_type rj_type_bootstrap = {"a list of host:port", read_bootstrap};
