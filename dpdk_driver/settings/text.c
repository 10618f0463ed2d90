/* Taking an operator's text apart. */
#include <locale.h>
#include <stdlib.h>

#include "dpdk_driver/settings/table.h"

/* With the no-break space, zero-width space and byte order mark that pasted text brings. */
static const char *const blanks[] = {" ",  "\t",       "\r",           "\n",
                                     "\f", "\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf"};

static bool take_blank(struct rj_text *text)
{
    for (size_t i = 0; i < RJ_COUNT_OF(blanks); i++) {
        int32_t length = (int32_t)strlen(blanks[i]);
        if (rj_text_take_prefix(text, blanks[i])) {
            return true;
        }
        if (text->length >= length &&
            memcmp(text->bytes + text->length - length, blanks[i], (size_t)length) == 0) {
            text->length -= length;
            return true;
        }
    }
    return false;
}

struct rj_text rj_text_trim(struct rj_text text)
{
    while (take_blank(&text)) {
    }
    return text;
}

bool rj_items_next(struct rj_text *list, const char *separators, struct rj_text *item)
{
    while (list->length > 0) {
        int32_t length = 0;
        while (length < list->length && strchr(separators, list->bytes[length]) == NULL) {
            length++;
        }
        *item = rj_text_trim((struct rj_text){list->bytes, length});
        int32_t taken = (int32_t)rj_min(length + 1, list->length);
        *list = (struct rj_text){list->bytes + taken, list->length - taken};
        if (item->length > 0) {
            return true;
        }
    }
    return false;
}

bool rj_text_copy(struct rj_text text, char *buffer, size_t size)
{
    if ((size_t)text.length >= size) {
        return false;
    }
    memcpy(buffer, text.bytes, (size_t)text.length);
    buffer[text.length] = '\0';
    return true;
}

bool rj_read_fraction(struct rj_text text, double *fraction)
{
    char digits[64];
    char *end;
    if (!rj_text_copy(text, digits, sizeof(digits))) {
        return false;
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    double number = strtod_l(digits, &end, plain);
    freelocale(plain);
    struct rj_text unit = rj_text_trim(rj_text_of(end));
    *fraction = rj_text_take_prefix(&unit, "%") ? number / 100 : number;
    return end != digits && unit.length == 0 && *fraction >= 0 && *fraction <= 1;
}

bool rj_read_host(struct rj_text text, struct rj_address *address)
{
    char host[RJ_HOST_SIZE];
    text = rj_text_trim(text);
    if (text.length >= 2 && text.bytes[0] == '[' && text.bytes[text.length - 1] == ']') {
        text = (struct rj_text){text.bytes + 1, text.length - 2};
    }
    return rj_text_copy(text, host, sizeof(host)) && rj_address_parse_host(address, host, 0);
}
