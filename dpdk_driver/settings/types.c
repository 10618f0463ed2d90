/* The types of setting that hold one number, word or text. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/settings/table.h"
#include "shm/log.h"

struct number_text {
    char text[64];
};

/* Always false. */
static bool refuse_value(const struct rj_setting *setting, struct rj_fault *fault)
{
    char values[400];
    rj_setting_describe(setting, values, sizeof(values));
    return rj_refuse(fault, "expected %s", values);
}

static bool store(const struct rj_setting *setting, void *field, int64_t value)
{
    if (setting->size == sizeof(int64_t)) {
        *(int64_t *)field = value;
    } else if (setting->size == sizeof(int32_t)) {
        *(int32_t *)field = (int32_t)value;
    } else if (setting->size == sizeof(uint8_t)) {
        *(uint8_t *)field = (uint8_t)value;
    }
    return true;
}

static int64_t most_of(const struct rj_setting *setting)
{
    if (setting->most != 0) {
        return setting->most;
    }
    return setting->size == sizeof(int32_t) ? INT32_MAX : INT64_MAX;
}

/* "16 m" is "16m". */
static struct rj_text close_up(struct rj_text text, struct number_text *buffer)
{
    int32_t digits = 0;
    while (digits < text.length && text.bytes[digits] >= '0' && text.bytes[digits] <= '9') {
        digits++;
    }
    struct rj_text unit = rj_text_trim((struct rj_text){text.bytes + digits, text.length - digits});
    if (unit.length == 0 || unit.bytes[0] <= '9' || text.length >= (int32_t)sizeof(buffer->text)) {
        return text;
    }
    snprintf(buffer->text, sizeof(buffer->text), "%.*s%.*s", (int)digits, text.bytes,
             RJ_TEXT_ARGUMENTS(unit));
    return rj_text_of(buffer->text);
}

static bool parse_size(const struct rj_setting *setting, struct rj_text text, int64_t *size)
{
    struct number_text buffer;
    return rj_value_size(close_up(text, &buffer), setting->least, most_of(setting), size);
}

static bool parse_duration(struct rj_text text, int64_t *value_ns)
{
    struct number_text buffer;
    return rj_value_duration(close_up(text, &buffer), value_ns);
}

static bool read_integer(const struct rj_setting *setting, struct rj_text text, void *field,
                         struct rj_fault *fault)
{
    int64_t value;
    return rj_value_integer(text, setting->least, most_of(setting), &value)
               ? store(setting, field, value)
               : refuse_value(setting, fault);
}

static bool read_size(const struct rj_setting *setting, struct rj_text text, void *field,
                      struct rj_fault *fault)
{
    int64_t size;
    bool is_sound = parse_size(setting, text, &size) &&
                    (setting->type != &rj_type_power_of_two || rj_is_power_of_two(size)) &&
                    (setting->type != &rj_type_mtu || rj_mtu_is_valid(size));
    return is_sound ? store(setting, field, size) : refuse_value(setting, fault);
}

/* Aeron counts a ring's trailer in its length. The field takes the capacity alone. */
static bool read_trailed_size(const struct rj_setting *setting, struct rj_text text, void *field,
                              struct rj_fault *fault)
{
    static const int64_t trailers[] = {0, sizeof(struct rj_command_trailer),
                                       sizeof(struct rj_broadcast_trailer)};
    struct number_text buffer;
    int64_t size = 0;
    rj_value_size(close_up(text, &buffer), 0, INT32_MAX, &size);
    for (size_t i = 0; i < RJ_COUNT_OF(trailers); i++) {
        int64_t capacity = size - trailers[i];
        if (rj_is_power_of_two(capacity) && capacity >= setting->least &&
            capacity <= setting->most) {
            return store(setting, field, capacity);
        }
    }
    return refuse_value(setting, fault);
}

static bool read_duration(const struct rj_setting *setting, struct rj_text text, void *field,
                          struct rj_fault *fault)
{
    int64_t value_ns = 0;
    if (setting->type == &rj_type_optional_duration && rj_text_is(text, "-1")) {
        return store(setting, field, 0);
    }
    return parse_duration(text, &value_ns) && value_ns >= setting->least &&
                   value_ns <= most_of(setting)
               ? store(setting, field, value_ns)
               : refuse_value(setting, fault);
}

static bool read_milliseconds(const struct rj_setting *setting, struct rj_text text, void *field,
                              struct rj_fault *fault)
{
    int64_t value;
    if (rj_value_integer(text, 0, INT64_MAX, &value)) {
        return store(setting, field, rj_min(value, INT64_MAX / RJ_MILLISECOND));
    }
    return parse_duration(text, &value) ? store(setting, field, value / RJ_MILLISECOND)
                                        : refuse_value(setting, fault);
}

static bool read_fraction(const struct rj_setting *setting, struct rj_text text, void *field,
                          struct rj_fault *fault)
{
    return rj_read_fraction(text, field) || refuse_value(setting, fault);
}

static bool read_file_mode(const struct rj_setting *setting, struct rj_text text, void *field,
                           struct rj_fault *fault)
{
    int64_t mode = 0;
    for (int32_t i = 0; i < text.length; i++) {
        if (text.bytes[i] < '0' || text.bytes[i] > '7' || i >= 4) {
            return refuse_value(setting, fault);
        }
        mode = mode * 8 + (text.bytes[i] - '0');
    }
    return (mode & ~0066) == 0600 ? store(setting, field, mode) : refuse_value(setting, fault);
}

static bool read_feedback(const struct rj_setting *setting, struct rj_text text, void *field,
                          struct rj_fault *fault)
{
    char digits[17];
    if (!rj_text_copy(text, digits, sizeof(digits)) ||
        strspn(digits, "0123456789abcdefABCDEF") != sizeof(digits) - 1) {
        return refuse_value(setting, fault);
    }
    return store(setting, field, (int64_t)__builtin_bswap64(strtoull(digits, NULL, 16)));
}

static bool read_text(const struct rj_setting *setting, struct rj_text text, void *field,
                      struct rj_fault *fault)
{
    for (int32_t i = 0; i < text.length; i++) {
        if ((uint8_t)text.bytes[i] < ' ') {
            return rj_refuse(fault, "it holds a control character; in a file, write \\\\ for a "
                                    "backslash");
        }
    }
    return rj_text_copy(text, field, setting->size) ||
           rj_refuse(fault, "it is longer than %zu bytes", setting->size - 1);
}

static const struct rj_choice *find_choice(const struct rj_choice *choices, struct rj_text text)
{
    static const char *const packages[] = {"io.aeron.driver.ext.", "io.aeron.driver.",
                                           "org.agrona.concurrent."};
    for (size_t i = 0; i < RJ_COUNT_OF(packages); i++) {
        rj_text_take_prefix(&text, packages[i]);
    }
    char word[RJ_SETTING_NAME_SIZE];
    if (!rj_text_copy(text, word, sizeof(word))) {
        return NULL;
    }
    for (const struct rj_choice *choice = choices; choice != NULL && choice->word != NULL;
         choice++) {
        struct rj_text synonyms = rj_text_of(choice->synonyms != NULL ? choice->synonyms : "");
        struct rj_text candidate = rj_text_of(choice->word);
        do {
            if (rj_text_is_any_case(candidate, word)) {
                return choice;
            }
        } while (rj_items_next(&synonyms, " ", &candidate));
    }
    return NULL;
}

const struct rj_choice *rj_read_choice(const struct rj_setting *setting, struct rj_text text,
                                       struct rj_fault *fault)
{
    const struct rj_choice *choice = find_choice(setting->choices, text);
    if (choice == NULL) {
        refuse_value(setting, fault);
    }
    return choice;
}

static bool read_choice(const struct rj_setting *setting, struct rj_text text, void *field,
                        struct rj_fault *fault)
{
    const struct rj_choice *choice = rj_read_choice(setting, text, fault);
    return choice != NULL &&
           (choice->value == RJ_CHOICE_KEEP || store(setting, field, choice->value));
}

static bool read_bool(const struct rj_setting *setting, struct rj_text text, void *field,
                      struct rj_fault *fault)
{
    const struct rj_choice *choice = find_choice(rj_booleans, text);
    return choice != NULL ? store(setting, field, choice->value) : refuse_value(setting, fault);
}

static bool read_plug_in(const struct rj_setting *setting, struct rj_text text, void *field,
                         struct rj_fault *fault)
{
    (void)field;
    return find_choice(setting->choices, text) != NULL ||
           rj_refuse(fault,
                     "Ramjet loads no plug-ins, and will not run as if it had. %s Remove "
                     "the setting if the driver may run without it",
                     setting->help);
}

static bool read_anything(const struct rj_setting *setting, struct rj_text text, void *field,
                          struct rj_fault *fault)
{
    (void)text;
    (void)field;
    rj_fault_set(fault, RJ_FAULT_NOT_SUPPORTED, 0, "it has no effect here. %s", setting->help);
    return true;
}

const struct rj_choice rj_booleans[] = {
    {"true", true, "on yes 1"}, {"false", false, "off no 0"}, {0}};

const struct rj_setting_type rj_type_bool = {"true or false", read_bool};
const struct rj_setting_type rj_type_integer = {"a whole number", read_integer};
const struct rj_setting_type rj_type_size = {"a size", read_size};
const struct rj_setting_type rj_type_power_of_two = {"a power of two", read_size};
const struct rj_setting_type rj_type_mtu = {"a multiple of 32 from 64 to 65504", read_size};
const struct rj_setting_type rj_type_trailed_size = {
    "a power of two, with or without Aeron's trailer,", read_trailed_size};
const struct rj_setting_type rj_type_duration = {"a duration (ns, us, ms, s)", read_duration};
const struct rj_setting_type rj_type_optional_duration = {"a duration (ns, us, ms, s), or -1",
                                                          read_duration};
const struct rj_setting_type rj_type_milliseconds = {"milliseconds, or a duration with its unit",
                                                     read_milliseconds};
const struct rj_setting_type rj_type_fraction = {"a share from 0 to 1, such as 0.02 or 2%",
                                                 read_fraction};
const struct rj_setting_type rj_type_file_mode = {"an octal mode from 0600 to 0666, without x",
                                                  read_file_mode};
const struct rj_setting_type rj_type_feedback = {"16 hexadecimal digits, lowest byte first",
                                                 read_feedback};
const struct rj_setting_type rj_type_text = {"text", read_text};
const struct rj_setting_type rj_type_choice = {"", read_choice};
const struct rj_setting_type rj_type_plug_in = {"", read_plug_in};
const struct rj_setting_type rj_type_no_effect = {"anything", read_anything};

/* In the largest unit that is exact. */
static struct number_text format_bound(const struct rj_setting *setting, int64_t value)
{
    static const char *const sizes[] = {"", "k", "m", "g"};
    static const char *const durations[] = {"ns", "us", "ms", "s"};
    bool is_duration = setting->type->read == read_duration;
    int64_t step = is_duration ? 1000 : 1024;
    size_t unit = 0;
    while (setting->type != &rj_type_integer && value != 0 && value % step == 0 && unit < 3) {
        value /= step;
        unit++;
    }
    struct number_text result;
    snprintf(result.text, sizeof(result.text), "%" PRId64 "%s", value,
             is_duration && value != 0 ? durations[unit] : sizes[unit]);
    return result;
}

void rj_setting_describe(const struct rj_setting *setting, char *text, size_t size)
{
    const char *name = setting->type->name;
    bool has_floor = setting->least != INT64_MIN && setting->least != INT32_MIN &&
                     (setting->least != 0 || setting->type == &rj_type_integer);
    if (setting->choices != NULL) {
        text[0] = '\0';
        for (const struct rj_choice *choice = setting->choices; choice->word != NULL; choice++) {
            const char *joint = choice[1].word != NULL ? ", " : " or ";
            size_t used = strlen(text);
            snprintf(text + used, size - used, "%s%s", used > 0 ? joint : "", choice->word);
        }
    } else if (setting->most != 0) {
        snprintf(text, size, "%s from %s to %s", name, format_bound(setting, setting->least).text,
                 format_bound(setting, setting->most).text);
    } else if (has_floor) {
        snprintf(text, size, "%s from %s", name, format_bound(setting, setting->least).text);
    } else {
        snprintf(text, size, "%s", name);
    }
    if (setting->most == 0 && setting->size == sizeof(int32_t) &&
        (setting->type == &rj_type_integer || setting->type == &rj_type_size)) {
        snprintf(text + strlen(text), size - strlen(text), ", within 32 bits");
    }
}
