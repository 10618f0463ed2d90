#include "dpdk_driver/settings/reader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/settings/properties.h"
#include "dpdk_driver/settings/table.h"
#include "shm/invariant.h"

/* A name that is not ours and is so near to a setting's is probably a slip. */
#define NEAR_EDITS 3
#define MOST_UNKNOWN_NAMES 256
#define MOST_NOTES 1024 /* more than the table can give rise to */

struct entry {
    struct rj_setting_key key;
    char *value;
    char *origin;
    struct entry *next;
};

struct texts {
    int32_t count;
    bool has_lost_one; /* for lack of memory */
    char *items[MOST_NOTES];
};

struct rj_settings_reader {
    struct entry *entries;
    struct texts unknown_names;
    struct texts unknown_notes;
    struct texts setting_notes; /* of the last resolving */
    struct rj_draft draft;      /* also where a new value is tried out */
};

struct rj_settings_reader *rj_settings_reader_create(void)
{
    return RJ_NEW(struct rj_settings_reader);
}

static void free_entry(struct entry *entry)
{
    free(entry->value);
    free(entry->origin);
    free(entry);
}

static void add_text(struct texts *texts, struct rj_text text)
{
    RJ_ASSERT(texts->count < MOST_NOTES);
    char *copy = rj_copy_text(text);
    if (copy != NULL) {
        texts->items[texts->count++] = copy;
    } else {
        texts->has_lost_one = true;
    }
}

static void clear_texts(struct texts *texts)
{
    texts->has_lost_one = false;
    while (texts->count > 0) {
        free(texts->items[--texts->count]);
    }
}

void rj_settings_reader_destroy(struct rj_settings_reader *reader)
{
    if (reader == NULL) {
        return;
    }
    while (reader->entries != NULL) {
        struct entry *entry = reader->entries;
        reader->entries = entry->next;
        free_entry(entry);
    }
    clear_texts(&reader->unknown_names);
    clear_texts(&reader->unknown_notes);
    clear_texts(&reader->setting_notes);
    free(reader);
}

/* One note for each name, and one for all that are past the limit. */
static void note_unknown(struct rj_settings_reader *reader, struct rj_text name, const char *text)
{
    for (int32_t i = 0; i < reader->unknown_names.count; i++) {
        if (rj_text_is(name, reader->unknown_names.items[i])) {
            return;
        }
    }
    if (rj_max(reader->unknown_names.count, reader->unknown_notes.count) < MOST_UNKNOWN_NAMES) {
        add_text(&reader->unknown_names, name);
        add_text(&reader->unknown_notes, rj_text_of(text));
    } else if (reader->unknown_notes.count == MOST_UNKNOWN_NAMES) {
        add_text(&reader->unknown_notes,
                 rj_text_of("more names are not a driver's settings, and are ignored"));
    }
}

void rj_settings_add_note(struct rj_settings_reader *reader, struct rj_setting_key key,
                          const char *format, ...)
{
    char text[RJ_FAULT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    const char *origin = rj_settings_given(reader, key).origin;
    struct rj_fault note;
    rj_fault_set(&note, RJ_FAULT_NONE, 0, "%s: %s: %s", origin != NULL ? origin : "the default",
                 rj_setting_name(key).text, text);
    add_text(&reader->setting_notes, rj_text_of(note.text));
}

const char *rj_settings_note(const struct rj_settings_reader *reader, int32_t index)
{
    const struct texts *notes = &reader->unknown_notes;
    if (index >= notes->count) {
        index -= notes->count;
        notes = &reader->setting_notes;
    }
    return index >= 0 && index < notes->count ? notes->items[index] : NULL;
}

static bool is_same_key(struct rj_setting_key a, struct rj_setting_key b)
{
    return a.setting == b.setting && a.port == b.port && a.vlan == b.vlan;
}

struct rj_given rj_settings_given(const struct rj_settings_reader *reader,
                                  struct rj_setting_key key)
{
    for (const struct entry *entry = reader->entries; entry != NULL; entry = entry->next) {
        if (is_same_key(entry->key, key)) {
            return (struct rj_given){entry->value, entry->origin};
        }
    }
    return (struct rj_given){NULL, NULL};
}

int32_t rj_settings_next_vlan(const struct rj_settings_reader *reader, int32_t port, int32_t vlan)
{
    int32_t next = 0;
    for (const struct entry *entry = reader->entries; entry != NULL; entry = entry->next) {
        if (entry->key.port == port && entry->key.vlan > vlan &&
            (next == 0 || entry->key.vlan < next)) {
            next = entry->key.vlan;
        }
    }
    return next;
}

void rj_settings_cite(const struct rj_settings_reader *reader, struct rj_setting_key key,
                      struct rj_fault *fault)
{
    struct rj_given given = rj_settings_given(reader, key);
    const char *value = given.value != NULL ? given.value : key.setting->fallback;
    rj_fault_append(fault, "%s", rj_setting_name(key).text);
    if (value != NULL) {
        rj_fault_append(fault, "=%.100s (%s)", value,
                        given.value != NULL ? given.origin : "the default");
    }
}

bool rj_settings_refuse_pair(const struct rj_settings_reader *reader, struct rj_setting_key first,
                             const char *relation, struct rj_setting_key second,
                             struct rj_fault *fault)
{
    rj_fault_set(fault, RJ_FAULT_GENERIC, 0, "%s", "");
    rj_settings_cite(reader, first, fault);
    rj_fault_append(fault, " %s ", relation);
    rj_settings_cite(reader, second, fault);
    return false;
}

bool rj_settings_is_given(const struct rj_settings_reader *reader, const char *name)
{
    return rj_settings_given(reader, rj_setting_find(rj_text_of(name))).value != NULL;
}

static void forget(struct rj_settings_reader *reader, struct rj_setting_key key)
{
    for (struct entry **link = &reader->entries; *link != NULL; link = &(*link)->next) {
        struct entry *entry = *link;
        if (is_same_key(entry->key, key)) {
            *link = entry->next;
            free_entry(entry);
            return;
        }
    }
}

static bool remember(struct rj_settings_reader *reader, struct rj_setting_key key,
                     struct rj_text value, const char *origin)
{
    struct entry *entry = RJ_NEW(struct entry);
    if (entry == NULL) {
        return false;
    }
    *entry = (struct entry){key, rj_copy_text(value), rj_copy_text(rj_text_of(origin))};
    if (entry->value == NULL || entry->origin == NULL) {
        free_entry(entry);
        return false;
    }
    forget(reader, key);
    entry->next = reader->entries;
    reader->entries = entry;
    return true;
}

bool rj_draft_apply(struct rj_draft *draft, struct rj_setting_key key, struct rj_text value,
                    struct rj_fault *fault)
{
    fault->code = RJ_FAULT_NONE;
    return key.setting->type->read(key.setting, value, rj_draft_field(draft, key), fault);
}

static bool has_prefix(struct rj_text name, const char *word)
{
    size_t length = strlen(word);
    return (size_t)name.length > length && strncasecmp(name.bytes, word, length) == 0 &&
           (name.bytes[length] == '.' || name.bytes[length] == '_');
}

/* A file may be shared with clients, Archive and Cluster, so only our own names must be right. The
 * value is never repeated: it may be another program's secret. */
static bool take_unknown(struct rj_settings_reader *reader, const char *origin, struct rj_text name,
                         struct rj_fault *fault)
{
    int32_t edits;
    struct rj_setting_name nearest = rj_setting_name(rj_setting_nearest(name, &edits));
    if (has_prefix(name, "ramjet")) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0, "%s: there is no setting %.*s; the nearest is %s",
                     origin, RJ_EXCERPT(name), nearest.text);
        if (strncmp(nearest.text, "ramjet.port.", strlen("ramjet.port.")) == 0) {
            rj_fault_append(fault, " (ports are numbered from 0 to %d%s)", RJ_MAX_PORTS - 1,
                            strstr(nearest.text, ".vlan.") != NULL ? ", and VLANs from 1 to 4094"
                                                                   : "");
        }
        return false;
    }
    struct rj_fault note;
    rj_fault_set(&note, RJ_FAULT_NONE, 0, "%s: %.*s is not a driver's setting, and is ignored",
                 origin, RJ_EXCERPT(name));
    if (edits <= NEAR_EDITS) {
        rj_fault_append(&note, "; the nearest is %s", nearest.text);
    }
    note_unknown(reader, name, note.text);
    return true;
}

static bool take(void *context, const char *origin, struct rj_text name, struct rj_text value,
                 struct rj_fault *fault)
{
    struct rj_settings_reader *reader = context;
    name = rj_text_trim(name);
    value = rj_text_trim(value);
    struct rj_setting_key key = rj_setting_find(name);
    if (key.setting == NULL) {
        return take_unknown(reader, origin, name, fault);
    }
    struct rj_fault cause;
    if (value.length > 0 && !rj_draft_apply(&reader->draft, key, value, &cause)) {
        bool has_comment = memchr(value.bytes, '#', (size_t)value.length) != NULL;
        return rj_refuse(fault, "%s: %.*s=%.*s: %s%s", origin, RJ_EXCERPT(name), RJ_EXCERPT(value),
                         cause.text, has_comment ? "; a comment needs a line of its own" : "");
    }
    if (value.length == 0) {
        forget(reader, key);
        return true;
    }
    return remember(reader, key, value, origin) || rj_fail_memory(fault);
}

bool rj_settings_read_value(struct rj_settings_reader *reader, const char *name, const char *value,
                            struct rj_fault *fault)
{
    return take(reader, "the application", rj_text_of(name), rj_text_of(value != NULL ? value : ""),
                fault);
}

bool rj_settings_read_environment(struct rj_settings_reader *reader, char *const *environment,
                                  struct rj_fault *fault)
{
    for (; environment != NULL && *environment != NULL; environment++) {
        struct rj_text value = rj_text_of(*environment);
        struct rj_text name;
        rj_text_cut(&value, '=', &name);
        if ((has_prefix(name, "aeron") || has_prefix(name, "ramjet")) &&
            !take(reader, "the environment", name, value, fault)) {
            return false;
        }
    }
    return true;
}

bool rj_settings_read_text(struct rj_settings_reader *reader, const char *source,
                           struct rj_text text, struct rj_fault *fault)
{
    return rj_properties_parse(source, text, take, reader, fault);
}

bool rj_settings_read_file(struct rj_settings_reader *reader, const char *path,
                           struct rj_fault *fault)
{
    struct rj_text location = rj_text_of(path);
    if (rj_text_take_prefix(&location, "http://") || rj_text_take_prefix(&location, "https://")) {
        return rj_refuse(fault, "%s: settings are not fetched; download the file and name that",
                         path);
    }
    rj_text_take_prefix(&location, "file://");
    FILE *file = fopen(location.bytes, "rbe");
    if (file == NULL) {
        return rj_fail_os(fault, errno, "cannot open the properties file %s", path);
    }
    char *contents = rj_allocate(RJ_PROPERTIES_MAX + 1);
    if (contents == NULL) {
        fclose(file);
        return rj_fail_memory(fault);
    }
    struct rj_text text = {contents, (int32_t)fread(contents, 1, RJ_PROPERTIES_MAX + 1, file)};
    bool is_sound = ferror(file) == 0
                        ? rj_settings_read_text(reader, location.bytes, text, fault)
                        : rj_fail_os(fault, errno, "cannot read the properties file %s", path);
    free(contents);
    fclose(file);
    return is_sound;
}

bool rj_settings_read_arguments(struct rj_settings_reader *reader, int count,
                                char *const *arguments, struct rj_fault *fault)
{
    for (int i = 0; i < count; i++) {
        struct rj_text value = rj_text_of(arguments[i]);
        struct rj_text name;
        if (arguments[i][0] != '-') {
            continue;
        }
        if (!rj_text_take_prefix(&value, "-D") || !rj_text_cut(&value, '=', &name) ||
            name.length == 0) {
            return rj_refuse(fault,
                             "%s is neither -Dname=value nor a properties file; EAL's arguments go "
                             "first, and end with --",
                             arguments[i]);
        }
        if (!take(reader, "the command line", name, value, fault)) {
            return false;
        }
    }
    for (int i = 0; i < count; i++) {
        if (arguments[i][0] != '-' && !rj_settings_read_file(reader, arguments[i], fault)) {
            return false;
        }
    }
    return true;
}

static bool resolve_one(struct rj_settings_reader *reader, struct rj_setting_key key,
                        struct rj_fault *fault)
{
    struct rj_given given = rj_settings_given(reader, key);
    const char *value = given.value != NULL ? given.value : key.setting->fallback;
    if (value == NULL) {
        return true;
    }
    struct rj_fault cause;
    if (!rj_draft_apply(&reader->draft, key, rj_text_of(value), &cause)) {
        return rj_refuse(fault, "%s: %s: %s", given.value != NULL ? given.origin : "the default",
                         rj_setting_name(key).text, cause.text);
    }
    if (cause.code != RJ_FAULT_NONE) {
        rj_settings_add_note(reader, key, "%s", cause.text);
    }
    return true;
}

bool rj_settings_resolve(struct rj_settings_reader *reader, struct rj_settings *settings,
                         struct rj_fault *fault)
{
    memset(&reader->draft, 0, sizeof(reader->draft));
    clear_texts(&reader->setting_notes);
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        for (const struct rj_setting *row = group->rows; row->name != NULL; row++) {
            for (int32_t port = 0; port < rj_setting_copies(row); port++) {
                if (!resolve_one(reader, (struct rj_setting_key){row, port}, fault)) {
                    return false;
                }
            }
        }
    }
    fault->code = RJ_FAULT_NONE;
    if (!rj_draft_conclude(&reader->draft, reader, fault) ||
        !rj_draft_conclude_cpus(&reader->draft, reader, fault)) {
        return false;
    }
    rj_draft_note_unused(&reader->draft, reader);
    if (reader->unknown_notes.has_lost_one || reader->setting_notes.has_lost_one) {
        return rj_fail_memory(fault);
    }
    *settings = reader->draft.settings;
    return true;
}
