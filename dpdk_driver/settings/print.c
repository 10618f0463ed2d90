/* The table as text: the configuration in force, --help, and the reference page. */
#include "dpdk_driver/settings/reader.h"
#include "dpdk_driver/settings/table.h"

#define DESCRIPTION_SIZE 400
#define HELP_WIDTH 100
#define HELP_INDENT 6

/* So that it stays one line, and reads back as it was. */
static void print_escaped(const char *text, FILE *output)
{
    for (; *text != '\0'; text++) {
        if ((uint8_t)*text < ' ' || *text == 0x7f) {
            fprintf(output, "\\u%04x", (unsigned)*text);
        } else {
            fputs(*text == '\\' ? "\\\\" : (char[]){*text, '\0'}, output);
        }
    }
}

static void print_setting(const struct rj_settings_reader *reader, struct rj_setting_key key,
                          FILE *output)
{
    struct rj_given given = rj_settings_given(reader, key);
    const struct rj_setting *setting = key.setting;
    if (given.value != NULL) {
        fputs("# From ", output);
        print_escaped(given.origin, output);
        fprintf(output, "\n%s=", rj_setting_name(key).text);
        print_escaped(given.value, output);
        fputc('\n', output);
    } else if (setting->size > 0) {
        fprintf(output, "#%s=%s\n", rj_setting_name(key).text,
                setting->fallback != NULL ? setting->fallback : "");
    }
}

static void print_rows(const struct rj_settings_reader *reader, const struct rj_setting *rows,
                       int32_t port, int32_t vlan, FILE *output)
{
    for (const struct rj_setting *row = rows; row->name != NULL; row++) {
        print_setting(reader, (struct rj_setting_key){row, port, vlan}, output);
    }
}

static void print_ports(const struct rj_settings_reader *reader, FILE *output)
{
    for (int32_t port = 0; port < RJ_MAX_PORTS; port++) {
        /* A port's first row is its device. */
        if (rj_settings_given(reader, (struct rj_setting_key){rj_port_rows, port}).value != NULL) {
            print_rows(reader, rj_port_rows, port, 0, output);
        }
        for (int32_t vlan = 0; (vlan = rj_settings_next_vlan(reader, port, vlan)) != 0;) {
            print_rows(reader, rj_vlan_rows, port, vlan, output);
        }
    }
}

void rj_settings_print(const struct rj_settings_reader *reader, FILE *output)
{
    fputs("# Ramjet's settings. Those that are commented out have their defaults.\n", output);
    print_ports(reader, output);
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        if (!rj_setting_is_of_port(group->rows)) {
            print_rows(reader, group->rows, 0, 0, output);
        }
    }
    const char *note;
    for (int32_t index = 0; (note = rj_settings_note(reader, index)) != NULL; index++) {
        fputs("# Note: ", output);
        print_escaped(note, output);
        fputc('\n', output);
    }
}

static void print_wrapped(const char *text, FILE *output)
{
    struct rj_text rest = rj_text_of(text);
    struct rj_text word;
    int32_t column = 0;
    while (rj_items_next(&rest, " ", &word)) {
        if (column > 0 && column + 1 + word.length > HELP_WIDTH) {
            fputc('\n', output);
            column = 0;
        }
        column +=
            fprintf(output, "%*s%.*s", column == 0 ? HELP_INDENT : 1, "", RJ_TEXT_ARGUMENTS(word));
    }
    fputc('\n', output);
}

void rj_settings_print_help(FILE *output)
{
    fputs("Each setting, shown with its default, is also an environment variable: a.b is A_B.\n"
          "Files win over -D, which wins over the environment.\n",
          output);
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        fprintf(output, "\n%s:\n", group->title);
        for (const struct rj_setting *row = group->rows; row->name != NULL; row++) {
            fprintf(output, "  %s%s%s\n", row->name, row->fallback != NULL ? "=" : "",
                    row->fallback != NULL ? row->fallback : "");
            if (row->size > 0) {
                char values[DESCRIPTION_SIZE];
                char text[2 * DESCRIPTION_SIZE];
                rj_setting_describe(row, values, sizeof(values));
                snprintf(text, sizeof(text), "%s Takes %s.%s", row->help, values,
                         row->is_live ? " A reload applies it." : "");
                print_wrapped(text, output);
            }
        }
    }
}

static const char introduction[] =
    "# Settings\n"
    "\n"
    "<!-- Made from the table in dpdk_driver/settings by `ninja -C build settings-page`. -->\n"
    "\n"
    "```sh\n"
    "ramjetd [EAL arguments --] [-Dname=value]... [FILE.properties]...\n"
    "RAMJET_PORT_0_DEVICE=0000:3b:00.0 RAMJET_PORT_0_ADDRESS=10.0.0.1/24 ramjetd\n"
    "```\n"
    "\n"
    "Aeron's settings keep their `aeron.*` names and meanings. Ramjet's own are `ramjet.*`.\n"
    "\n"
    "- Each is also an environment variable: `a.b` is `A_B`. Case does not matter in a name.\n"
    "- As in Aeron, the last value wins, in this order: the environment, `-D`, then each file. An\n"
    "  empty value brings back the default.\n"
    "- A size may end in `k`, `m` or `g`. A duration may end in `ns`, `us`, `ms` or `s`; **with "
    "no\n"
    "  unit it is in nanoseconds**. True and false may be `on` and `off`, or `1` and `0`.\n"
    "- Where Aeron takes a stock Java class or C symbol, that name works too, such as\n"
    "  `io.aeron.driver.MinMulticastFlowControlSupplier`. Any other class is refused.\n"
    "- A bad value or an unknown `ramjet.*` name stops start-up, with the file, the line and the\n"
    "  nearest right name. No value is silently clamped or replaced by its default. Any other\n"
    "  unknown name is noted once and ignored, so a file can be shared with clients, Archive and\n"
    "  Cluster.\n"
    "- [A reload](driver.md#live-changes) applies the settings that are marked as live.\n"
    "- A setting that has no effect, here or beside another, is noted in the log at start-up.\n"
    "- `ramjetd --check` prints each value and where it came from, then the notes, and starts\n"
    "  nothing. `aeron.print.configuration=true` prints the same at start-up.\n"
    "\n"
    "## Properties files\n"
    "\n"
    "A line is `name=value`, `name: value` or `name value`. `#` or `!` starts a comment, which\n"
    "needs a line of its own. A final `\\` continues a line, and Java's escapes are understood.\n"
    "Blanks and quotes around a value are dropped, as is `export` before a name. A file is UTF-8\n"
    "or UTF-16, with any line ends, and at most 1 MiB. It is named by a path or a `file://` URL.\n";

static void print_cell(const char *text, FILE *output)
{
    fputc(' ', output);
    for (; *text != '\0'; text++) {
        fputs(*text == '|' ? "\\|" : (char[]){*text, '\0'}, output);
    }
    fputs(" |", output);
}

static void print_row(const struct rj_setting *row, FILE *output)
{
    char values[DESCRIPTION_SIZE];
    rj_setting_describe(row, values, sizeof(values));
    fprintf(output, "| `%s`", row->name);
    if (row->alias != NULL) {
        fprintf(output, ", `%s`", row->alias);
    }
    fputs(row->is_live ? " (live) |" : " |", output);
    if (row->size > 0) {
        fprintf(output, row->fallback != NULL ? " `%s` |" : " |", row->fallback);
    }
    print_cell(values[0] != '\0' ? values : "nothing", output);
    print_cell(row->help, output);
    fputc('\n', output);
}

void rj_settings_print_reference(FILE *output)
{
    fputs(introduction, output);
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        fprintf(output, "\n## %s\n\n", group->title);
        if (group->rows == rj_channel_rows) {
            fputs(
                "Most are the default of the [channel parameter](channels.md) that they name.\n\n",
                output);
        }
        fputs(group->rows->size > 0 ? "| Setting | Default | Takes | Meaning |\n|---|---|---|---|\n"
                                    : "| Setting | Takes | Why |\n|---|---|---|\n",
              output);
        for (const struct rj_setting *row = group->rows; row->name != NULL; row++) {
            print_row(row, output);
        }
    }
}
