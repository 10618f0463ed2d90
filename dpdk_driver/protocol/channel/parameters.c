#include "dpdk_driver/protocol/channel/parameters.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/spelling.h"
#include "shm/log.h"

/* For "%.*s": enough of a user's text to find it by, leaving room for the cure. */
#define EXCERPT(text) (int)rj_min((text).length, 120), (text).bytes

#define KEY_TEXT(name, text) {text, sizeof(text) - 1},
static const struct rj_text key_texts[] = {RJ_URI_KEYS(KEY_TEXT)};

static enum rj_uri_key find_key(struct rj_text text)
{
    for (int key = 0; key < RJ_URI_KEY_COUNT; key++) {
        if (key_texts[key].length == text.length && key_texts[key].bytes[0] == text.bytes[0] &&
            memcmp(key_texts[key].bytes, text.bytes, (size_t)text.length) == 0) {
            return (enum rj_uri_key)key;
        }
    }
    return RJ_URI_KEY_COUNT;
}

const char *rj_parameter_meant_by(struct rj_text name)
{
    if (name.length == 0 || find_key(name) != RJ_URI_KEY_COUNT) {
        return NULL;
    }
    const char *nearest = NULL;
    int32_t fewest = INT32_MAX;
    for (int key = 0; key < RJ_URI_KEY_COUNT; key++) {
        /* A shorter key allows fewer edits. */
        int32_t allowed = (int32_t)rj_min(key_texts[key].length / 3, 2);
        if (abs(name.length - key_texts[key].length) <= allowed) {
            int32_t edits = rj_spelling_edits(name, key_texts[key].bytes);
            if (edits <= allowed && edits < fewest) {
                fewest = edits;
                nearest = key_texts[key].bytes;
            }
        }
    }
    return nearest;
}

static bool add_parameter(struct rj_parameters *parameters, struct rj_text pair)
{
    struct rj_text name;
    struct rj_text value = pair;
    bool has_equals = rj_text_cut(&value, '=', &name);
    if (name.length == 0) {
        return rj_fail(parameters->fault, RJ_FAULT_INVALID_CHANNEL,
                       "the parameter \"%.*s\" has no key; write key=value, joined by single bars",
                       EXCERPT(pair));
    }
    enum rj_uri_key key = find_key(name);
    if (!has_equals || (value.length == 0 && key != RJ_URI_KEY_COUNT)) {
        return rj_fail(parameters->fault, RJ_FAULT_INVALID_CHANNEL,
                       "the parameter \"%.*s\" has no value; write key=value, or leave it out",
                       EXCERPT(name));
    }
    if (key != RJ_URI_KEY_COUNT &&
        (key <= RJ_URI_TAGS || !rj_parameter_is_given(parameters, key))) {
        parameters->present |= UINT64_C(1) << key;
        parameters->values[key] = value;
    }
    return true;
}

bool rj_parameters_split(struct rj_parameters *parameters, struct rj_text query,
                         struct rj_fault *fault)
{
    parameters->present = 0;
    parameters->fault = fault;
    while (query.length > 0) {
        struct rj_text pair;
        rj_text_cut(&query, '|', &pair);
        if (!add_parameter(parameters, pair)) {
            return false;
        }
    }
    return true;
}

bool rj_parameter_refuse(const struct rj_parameters *parameters, enum rj_uri_key key,
                         const char *format, ...)
{
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    return rj_fail(parameters->fault, RJ_FAULT_INVALID_CHANNEL, "%s=%.*s: %s", key_texts[key].bytes,
                   EXCERPT(parameters->values[key]), reason);
}

bool rj_parameter_bool(const struct rj_parameters *parameters, enum rj_uri_key key, bool *field)
{
    if (!rj_parameter_is_given(parameters, key)) {
        return true;
    }
    *field = rj_text_is(parameters->values[key], "true");
    return *field || rj_text_is(parameters->values[key], "false") ||
           rj_parameter_refuse(parameters, key, "it must be true or false");
}

bool rj_parameter_integer(const struct rj_parameters *parameters, enum rj_uri_key key,
                          int32_t least, int32_t most, int32_t *field)
{
    int64_t value = *field;
    if (rj_parameter_is_given(parameters, key) &&
        !rj_value_integer(parameters->values[key], least, most, &value)) {
        return rj_parameter_refuse(parameters, key, "it must be a whole number from %d to %d",
                                   least, most);
    }
    *field = (int32_t)value;
    return true;
}

bool rj_parameter_size(const struct rj_parameters *parameters, enum rj_uri_key key, int32_t least,
                       int32_t *field)
{
    int64_t value = *field;
    if (rj_parameter_is_given(parameters, key) &&
        !rj_value_size(parameters->values[key], least, INT32_MAX, &value)) {
        return rj_parameter_refuse(parameters, key,
                                   "it must be a size such as 4096, 64k or 2m, from %d to under 2g",
                                   least);
    }
    *field = (int32_t)value;
    return true;
}

bool rj_parameter_duration(const struct rj_parameters *parameters, enum rj_uri_key key,
                           int64_t *field)
{
    return !rj_parameter_is_given(parameters, key) ||
           rj_value_duration(parameters->values[key], field) ||
           rj_parameter_refuse(parameters, key,
                               "it must be a whole number of ns, us, ms or s, such as 500ms");
}

bool rj_parameter_address(const struct rj_parameters *parameters, enum rj_uri_key key,
                          struct rj_host_port *field)
{
    if (!rj_parameter_is_given(parameters, key)) {
        return true;
    }
    const char *wrong = rj_value_host_port(parameters->values[key], field);
    return wrong == NULL || rj_parameter_refuse(parameters, key, "%s", wrong);
}

bool rj_parameter_timestamp(const struct rj_parameters *parameters, enum rj_uri_key key,
                            int32_t *field)
{
    if (!rj_parameter_is_given(parameters, key)) {
        return true;
    }
    /* Any other negative offset would land in the frame's header. */
    int64_t offset = RJ_TIMESTAMP_RESERVED;
    if (!rj_text_is(parameters->values[key], "reserved") &&
        !rj_text_is(parameters->values[key], "-8") &&
        !rj_value_integer(parameters->values[key], 0, RJ_MTU_MAX, &offset)) {
        return rj_parameter_refuse(parameters, key,
                                   "it must be reserved, or an offset in the payload from 0 to %d",
                                   RJ_MTU_MAX);
    }
    *field = (int32_t)offset;
    return true;
}
