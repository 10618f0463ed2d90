#include "dpdk_driver/settings/properties.h"

#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/settings/table.h"

struct parser {
    struct rj_text rest;
    int32_t line_number; /* of the last line taken */
    char *joined;        /* a line with its continuations; as long as the whole file */
};

static int32_t put_utf8(char *output, uint32_t code)
{
    static const uint8_t first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int32_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    output[0] = (char)(first_bits[more] | code >> (6 * more));
    for (int32_t i = 1; i <= more; i++) {
        output[i] = (char)(0x80 | (code >> (6 * (more - i)) & 0x3f));
    }
    return more + 1;
}

/* Appends a UTF-16 unit. `high` carries the first half of a surrogate pair to the next call. */
static int32_t put_utf16(char *output, uint32_t unit, uint32_t *high)
{
    uint32_t first = *high;
    *high = (unit & 0xfc00) == 0xd800 ? unit : 0;
    if (first != 0 && (unit & 0xfc00) == 0xdc00) {
        return put_utf8(output, 0x10000 + ((first & 0x3ff) << 10 | (unit & 0x3ff)));
    }
    return *high != 0 ? 0 : put_utf8(output, unit);
}

/* Windows saves "Unicode" as UTF-16. That is converted into `converted`, which has room for twice
 * its length. Anything else is left as it is. */
static void convert_utf16(struct rj_text *contents, char *converted)
{
    const uint8_t *bytes = (const uint8_t *)contents->bytes;
    if (contents->length < 2 || contents->length % 2 != 0) {
        return;
    }
    bool is_little = (bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] != 0 && bytes[1] == 0);
    bool is_big = (bytes[0] == 0xfe && bytes[1] == 0xff) || (bytes[0] == 0 && bytes[1] != 0);
    if (!is_little && !is_big) {
        return;
    }
    int32_t length = 0;
    uint32_t high = 0;
    for (int32_t i = 0; i < contents->length; i += 2) {
        uint32_t unit = (uint32_t)bytes[i + is_little] << 8 | bytes[i + is_big];
        length += put_utf16(converted + length, unit, &high);
    }
    *contents = (struct rj_text){converted, length};
}

/* Lines end in LF, CRLF or CR. */
static struct rj_text take_line(struct parser *parser)
{
    struct rj_text line = {parser->rest.bytes, 0};
    while (line.length < parser->rest.length && line.bytes[line.length] != '\n' &&
           line.bytes[line.length] != '\r') {
        line.length++;
    }
    parser->rest = (struct rj_text){line.bytes + line.length, parser->rest.length - line.length};
    rj_text_take_prefix(&parser->rest, "\r");
    rj_text_take_prefix(&parser->rest, "\n");
    parser->line_number++;
    return rj_text_trim(line);
}

static bool is_continued(struct rj_text line)
{
    int32_t backslashes = 0;
    while (backslashes < line.length && line.bytes[line.length - 1 - backslashes] == '\\') {
        backslashes++;
    }
    return backslashes % 2 == 1;
}

static struct rj_text join_lines(struct parser *parser, struct rj_text line)
{
    int32_t length = 0;
    for (;; line = take_line(parser)) {
        memcpy(parser->joined + length, line.bytes, (size_t)line.length);
        length += line.length;
        if (!is_continued(line)) {
            return (struct rj_text){parser->joined, length};
        }
        length--;
    }
}

static bool read_code_unit(const char *digits, int32_t room, int64_t *unit)
{
    return room >= 4 &&
           rj_value_integer(
               (struct rj_text){(char[]){'0', 'x', digits[0], digits[1], digits[2], digits[3]}, 6},
               1, UINT16_MAX, unit);
}

/* Undoes the escapes that Java writes, in place. As in Aeron's C driver, any other backslash stays.
 */
static struct rj_text unescape(char *text, int32_t length)
{
    static const char escapes[] = "\\:=#! tnrf";
    static const char meanings[] = "\\:=#! \t\n\r\f";
    int32_t kept = 0;
    uint32_t high = 0;
    for (int32_t i = 0; i < length; i++) {
        bool is_escape = text[i] == '\\' && i + 1 < length;
        const char *known = is_escape ? strchr(escapes, text[i + 1]) : NULL;
        int64_t unit;
        if (known != NULL) {
            text[kept++] = meanings[known - escapes];
            i++;
        } else if (is_escape && text[i + 1] == 'u' &&
                   read_code_unit(text + i + 2, length - i - 2, &unit)) {
            kept += put_utf16(text + kept, (uint32_t)unit, &high);
            i += 5;
        } else {
            text[kept++] = text[i];
        }
    }
    return (struct rj_text){text, kept};
}

/* A file that was written for a shell or for systemd quotes its values. */
static struct rj_text unquote(struct rj_text text)
{
    bool is_quoted = text.length >= 2 && (text.bytes[0] == '"' || text.bytes[0] == '\'') &&
                     text.bytes[text.length - 1] == text.bytes[0];
    return is_quoted ? (struct rj_text){text.bytes + 1, text.length - 2} : text;
}

/* A name ends at =, : or a blank. False if nothing follows it. */
static bool split_line(struct rj_text line, struct rj_text *name, struct rj_text *value)
{
    if (rj_text_take_prefix(&line, "export ") || rj_text_take_prefix(&line, "-D")) {
        line = rj_text_trim(line);
    }
    int32_t length = 0;
    while (length < line.length && strchr("=: \t", line.bytes[length]) == NULL) {
        length++;
    }
    *name = unquote(rj_text_trim((struct rj_text){line.bytes, length}));
    *value = rj_text_trim((struct rj_text){line.bytes + length, line.length - length});
    bool has_sign = rj_text_take_prefix(value, "=") || rj_text_take_prefix(value, ":");
    *value = unquote(rj_text_trim(*value));
    return name->length > 0 && (has_sign || value->length > 0);
}

static bool parse_lines(struct parser *parser, const char *source, rj_property_handler *handler,
                        void *context, struct rj_fault *fault)
{
    while (parser->rest.length > 0) {
        struct rj_text line = take_line(parser);
        if (line.length == 0 || line.bytes[0] == '#' || line.bytes[0] == '!') {
            continue;
        }
        /* The end of a long path tells more than its start. */
        char origin[320];
        snprintf(origin, sizeof(origin), "%s:%d", source + rj_max((int64_t)strlen(source) - 300, 0),
                 parser->line_number);
        struct rj_text name;
        struct rj_text value;
        line = join_lines(parser, line);
        if (!split_line(line, &name, &value)) {
            return rj_refuse(fault, "%s: \"%.*s\" is not name=value; a comment starts with #",
                             origin, RJ_EXCERPT(line));
        }
        value = unescape(parser->joined + (value.bytes - parser->joined), value.length);
        if (!handler(context, origin, name, value, fault)) {
            return false;
        }
    }
    return true;
}

bool rj_properties_parse(const char *source, struct rj_text contents, rj_property_handler *handler,
                         void *context, struct rj_fault *fault)
{
    if (contents.length > RJ_PROPERTIES_MAX) {
        return rj_refuse(fault, "%s is over 1 MiB long, so it is not a properties file", source);
    }
    /* One half is for the converted text, and one for its longest line. */
    size_t half = (size_t)contents.length * 2 + 1;
    char *converted = rj_allocate(2 * half);
    if (converted == NULL) {
        return rj_fail_memory(fault);
    }
    convert_utf16(&contents, converted);
    struct parser parser = {contents, 0, converted + half};
    bool is_sound = memchr(contents.bytes, '\0', (size_t)contents.length) == NULL
                        ? parse_lines(&parser, source, handler, context, fault)
                        : rj_refuse(fault, "%s is not text; save it as UTF-8", source);
    free(converted);
    return is_sound;
}
