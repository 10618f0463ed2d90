#include "tools/cli/text.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "tools/cli/memory.h"

/* The length of the valid UTF-8 sequence at `bytes`, or 0. */
static int32_t sequence_length(const uint8_t *bytes, int32_t available)
{
    static const uint32_t least[] = {0, 1, 0x80, 0x800, 0x10000};
    uint8_t first = bytes[0];
    int32_t length = first < 0x80 ? 1 : first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    if (length == 0 || length > available || first >= 0xf8) {
        return 0;
    }
    uint32_t point = length == 1 ? first : first & (0x7fU >> length);
    for (int32_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xc0) != 0x80) {
            return 0;
        }
        point = point << 6 | (bytes[index] & 0x3fU);
    }
    bool is_surrogate = point >= 0xd800 && point < 0xe000;
    return point >= least[length] && point <= 0x10ffff && !is_surrogate ? length : 0;
}

json_t *rj_cli_string(struct rj_text text)
{
    static const char replacement[] = {'\xef', '\xbf', '\xbd'};
    char *clean = rj_cli_allocate((size_t)text.length * sizeof(replacement) + 1);
    size_t used = 0;
    for (int32_t index = 0; index < text.length;) {
        /* The text may be in shared memory, so it is the copy that is checked. */
        uint8_t copy[4] = {0};
        int32_t available = (int32_t)rj_min(sizeof(copy), text.length - index);
        memcpy(copy, text.bytes + index, (size_t)available);
        int32_t length = sequence_length(copy, available);
        size_t written = length > 0 ? (size_t)length : sizeof(replacement);
        memcpy(clean + used, length > 0 ? (const void *)copy : replacement, written);
        used += written;
        index += length > 0 ? length : 1;
    }
    json_t *string = json_stringn(clean, used);
    free(clean);
    return string;
}

void rj_cli_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    putchar('\n');
}

int rj_cli_write_within(FILE *output, const char *text, int columns)
{
    int used = 0;
    for (const uint8_t *byte = (const uint8_t *)text; *byte != '\0'; byte++) {
        bool is_plain = *byte >= ' ' && *byte <= '~';
        int width = is_plain ? 1 : 4;
        if (width > columns - used) {
            break;
        }
        if (output != NULL) {
            fprintf(output, is_plain ? "%c" : "\\x%02x", *byte);
        }
        used += width;
    }
    return used;
}

void rj_cli_write(FILE *output, const char *text)
{
    rj_cli_write_within(output, text, INT_MAX);
}

void rj_cli_complain(const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    fputs("ramjet: ", stderr);
    rj_cli_write(stderr, message);
    fputc('\n', stderr);
}

/* `steps` holds the ratio of each unit to the one before, and ends with 0. */
static struct rj_cli_word scale(double value, const double *steps, const char *const *units)
{
    size_t unit = 0;
    for (; steps[unit] != 0 && value >= steps[unit] - 0.5; unit++) {
        value /= steps[unit];
    }
    struct rj_cli_word word;
    snprintf(word.text, sizeof(word.text), "%.*f%s", unit > 0 && value < 9.95, value, units[unit]);
    return word;
}

struct rj_cli_word rj_cli_count(double count)
{
    static const double steps[] = {1000, 1000, 1000, 1000, 0};
    static const char *const units[] = {"", "k", "M", "G", "T"};
    return scale(count, steps, units);
}

struct rj_cli_word rj_cli_bytes(double bytes)
{
    static const double steps[] = {1024, 1024, 1024, 1024, 0};
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return scale(bytes, steps, units);
}

struct rj_cli_word rj_cli_duration(double ns)
{
    static const double steps[] = {1000, 1000, 1000, 60, 60, 24, 0};
    static const char *const units[] = {"ns", "us", "ms", "s", "min", "h", "d"};
    return scale(ns, steps, units);
}

struct rj_cli_word rj_cli_date(int64_t epoch_ms)
{
    struct rj_cli_word word = {"?"};
    time_t seconds = epoch_ms / 1000;
    struct tm parts;
    if (epoch_ms >= 0 && gmtime_r(&seconds, &parts) != NULL) {
        size_t length = strftime(word.text, sizeof(word.text), "%FT%T", &parts);
        snprintf(word.text + length, sizeof(word.text) - length, ".%03dZ", (int)(epoch_ms % 1000));
    }
    return word;
}

const char *rj_cli_text_in(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text != NULL ? text : "";
}

int64_t rj_cli_integer_in(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

struct rj_text rj_cli_parameter(const char *channel, const char *name)
{
    for (const char *at = strchr(channel, '?'); at != NULL; at = strchr(at + 1, '|')) {
        if (strncmp(at + 1, name, strlen(name)) == 0) {
            const char *value = at + 1 + strlen(name);
            return (struct rj_text){value, (int32_t)strcspn(value, "|,")};
        }
    }
    return rj_text_of("");
}
