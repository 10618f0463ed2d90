/* The types of setting for classes of traffic: the operator's rules, and a line's rate. */
#include <ctype.h>

#include "dpdk_driver/settings/table.h"

#define LEAST_LINE_RATE INT64_C(100000)
#define MOST_LINE_RATE INT64_C(1000000000000)
#define MOST_DECIMALS 3

enum condition {
    ALIAS,
    STREAM_ID,
    ENDPOINT,
    CONDITIONS,
};

static const char *const condition_keys[CONDITIONS] = {"alias", "stream-id", "endpoint"};

static const char *read_pattern(struct rj_text text, char pattern[RJ_TRAFFIC_PATTERN_SIZE])
{
    return rj_text_copy(text, pattern, RJ_TRAFFIC_PATTERN_SIZE)
               ? NULL
               : "it is longer than 127 bytes; end it with a *";
}

/* Either number may be negative. */
static const char *read_stream_ids(struct rj_text text, struct rj_traffic_rule *rule)
{
    const char *dash = memchr(text.bytes + 1, '-', (size_t)text.length - 1);
    struct rj_text low = text;
    struct rj_text high = text;
    if (dash != NULL) {
        low.length = (int32_t)(dash - text.bytes);
        high = (struct rj_text){dash + 1, text.length - low.length - 1};
    }
    int64_t first = INT32_MIN;
    int64_t last = INT32_MAX;
    if (!rj_text_is(text, "*") && !(rj_value_integer(low, INT32_MIN, INT32_MAX, &first) &&
                                    rj_value_integer(high, first, INT32_MAX, &last))) {
        return "it must be a stream id, a rising range such as 1000-1099, or *";
    }
    rule->first_stream_id = (int32_t)first;
    rule->last_stream_id = (int32_t)last;
    return NULL;
}

/* Digits and dots alone are an address with a slip in it. */
static bool is_host_pattern(struct rj_text text)
{
    bool is_numeric = text.length > 0;
    for (int32_t index = 0; index < text.length; index++) {
        unsigned char letter = (unsigned char)text.bytes[index];
        if (!isalnum(letter) && strchr(".-_*?", letter) == NULL) {
            return false;
        }
        is_numeric &= isdigit(letter) || letter == '.';
    }
    return !is_numeric;
}

static const char *read_endpoint(struct rj_text text, struct rj_traffic_rule *rule)
{
    static const char wrong[] = "it must be such as 10.0.0.2:9000, 10.1.0.0/16, [fd00::]/64:9000, "
                                "md-*.example.com or *:9000";
    const char *bracket = memchr(text.bytes, ']', (size_t)text.length);
    const char *after = bracket != NULL ? bracket : text.bytes;
    struct rj_text port_text = {after, (int32_t)(text.bytes + text.length - after)};
    struct rj_text host;
    int64_t port = 0;
    if (rj_text_cut(&port_text, ':', &host)) {
        text.length -= port_text.length + 1;
        if (!rj_value_integer(port_text, 1, UINT16_MAX, &port)) {
            return wrong;
        }
    }
    rule->port = (uint16_t)port;
    bool has_prefix = rj_text_cut(&text, '/', &host);
    if (host.length == 0 || !rj_read_host(host, &rule->subnet)) {
        return !has_prefix && is_host_pattern(host) ? read_pattern(host, rule->host) : wrong;
    }
    int64_t prefix = rule->subnet.family == RJ_FAMILY_IPV4 ? 32 : 128;
    bool is_sound = !has_prefix || rj_value_integer(text, 0, prefix, &prefix);
    rule->prefix = (int32_t)prefix;
    return is_sound ? NULL : wrong;
}

/* `conditions` has a bit for each that has been read. Gives NULL, or what is wrong. */
static const char *read_word(struct rj_text word, struct rj_traffic_rule *rule,
                             unsigned *conditions)
{
    static const char twice[] = "the rule has that key already; put a comma between two rules";
    struct rj_text key;
    if (!rj_text_cut(&word, '=', &key) || word.length == 0) {
        return "write key=value, with no space around the =";
    }
    for (enum rj_traffic_parameter parameter = 0; parameter < RJ_TRAFFIC_PARAMETERS; parameter++) {
        if (rj_text_is_any_case(key, rj_traffic_keys[parameter])) {
            return rj_traffic_has(&rule->traffic, parameter)
                       ? twice
                       : rj_traffic_read(&rule->traffic, parameter, word);
        }
    }
    enum condition condition = 0;
    while (condition < CONDITIONS && !rj_text_is_any_case(key, condition_keys[condition])) {
        condition++;
    }
    if (condition == CONDITIONS) {
        return "a rule matches by alias, stream-id and endpoint, and sets priority, dscp, "
               "vlan-priority and max-rate";
    }
    if ((*conditions >> condition & 1) != 0) {
        return twice;
    }
    *conditions |= 1U << condition;
    return condition == ALIAS       ? read_pattern(word, rule->alias)
           : condition == STREAM_ID ? read_stream_ids(word, rule)
                                    : read_endpoint(word, rule);
}

static bool read_rule(struct rj_text text, int32_t number, struct rj_traffic_rule *rule,
                      struct rj_fault *fault)
{
    memset(rule, 0, sizeof(*rule));
    rule->first_stream_id = INT32_MIN;
    rule->last_stream_id = INT32_MAX;
    unsigned conditions = 0;
    struct rj_text word;
    while (rj_items_next(&text, " \t\r\n|", &word)) {
        const char *wrong = read_word(word, rule, &conditions);
        if (wrong != NULL) {
            return rj_refuse(fault, "in rule %d, \"%.*s\": %s", number, RJ_EXCERPT(word), wrong);
        }
    }
    if (conditions == 0) {
        return rj_refuse(fault,
                         "rule %d names no stream; give it alias=, stream-id= or endpoint=, or "
                         "stream-id=* for all. A comma ends a rule",
                         number);
    }
    return rule->traffic.given != 0 ||
           rj_refuse(fault,
                     "rule %d sets nothing; give it priority=, dscp=, vlan-priority= or max-rate=. "
                     "A comma ends a rule",
                     number);
}

static bool read_rules(const struct rj_setting *setting, struct rj_text text, void *field,
                       struct rj_fault *fault)
{
    (void)setting;
    struct rj_traffic_rules *rules = field;
    struct rj_text item;
    for (rules->count = 0; rj_items_next(&text, ",;", &item); rules->count++) {
        if (rules->count == RJ_MAX_TRAFFIC_RULES) {
            return rj_refuse(fault, "there may be at most %d rules; use patterns and ranges",
                             RJ_MAX_TRAFFIC_RULES);
        }
        if (!read_rule(item, rules->count + 1, &rules->rules[rules->count], fault)) {
            return false;
        }
    }
    return true;
}

/* Removes a number such as 2.5 from the start, and gives it in thousandths. */
static bool take_thousandths(struct rj_text *text, int64_t *value)
{
    int decimals = -1;
    for (*value = 0; text->length > 0 && *value <= MOST_LINE_RATE; text->bytes++, text->length--) {
        if (text->bytes[0] == '.' && decimals < 0) {
            decimals = 0;
        } else if (isdigit((unsigned char)text->bytes[0])) {
            *value = *value * 10 + (text->bytes[0] - '0');
            decimals += decimals >= 0;
        } else {
            break;
        }
    }
    for (int missing = MOST_DECIMALS - (int)rj_max(decimals, 0); missing > 0; missing--) {
        *value *= 10;
    }
    return decimals <= MOST_DECIMALS;
}

/* "50m" is refused, since that is 50 MiB in max-rate and in every size. */
static bool read_line_rate(const struct rj_setting *setting, struct rj_text text, void *field,
                           struct rj_fault *fault)
{
    static const char prefixes[] = {'k', 'm', 'g'};
    int64_t rate = 0;
    if (!rj_text_is_any_case(text, "auto")) {
        bool is_number = take_thousandths(&text, &rate);
        text = rj_text_trim(text);
        const char *prefix =
            text.length > 0
                ? memchr(prefixes, tolower((unsigned char)text.bytes[0]), sizeof(prefixes))
                : NULL;
        for (const char *at = prefixes; prefix != NULL && at < prefix; at++) {
            rate = rj_min(rate, MOST_LINE_RATE + 1) * 1000;
        }
        struct rj_text unit = {text.bytes + 1, text.length - 1};
        if (!is_number || prefix == NULL || rate < LEAST_LINE_RATE || rate > MOST_LINE_RATE ||
            !(rj_text_is_any_case(unit, "bit") || rj_text_is_any_case(unit, "bit/s") ||
              rj_text_is(unit, "bps"))) {
            return rj_refuse(fault, "expected %s", setting->type->name);
        }
    }
    *(int64_t *)field = rate;
    return true;
}

const struct rj_setting_type rj_type_traffic_rules = {
    "a list such as alias=orders* priority=high, stream-id=20-29 max-rate=2m", read_rules};
const struct rj_setting_type rj_type_line_rate = {
    "auto, or a rate from 100kbit to 1000gbit, such as 50mbit or 2.5gbit", read_line_rate};
