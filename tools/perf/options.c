/* The table of options, and reading them. */
#include "tools/perf/options.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/perf/message.h"

#define KIB INT64_C(1024)
#define GIGA INT64_C(1000000000)
#define FIELD(name) offsetof(struct perf_options, name)

const char *const perf_task_names[] = {
    "latency", "throughput", "commands", "floor",   "recovery", "restarts", "client",  "bursts",
    "classes", "compare",    "echo",     "qualify", "settings", "help",     "version", NULL};
const char *const perf_driver_names[] = {"ramjet", "stock", "floor", NULL};
const char *const perf_link_names[] = {"memif", "af_xdp", "af_packet", "kernel", "ipc", NULL};
const char *const perf_client_names[] = {"libramjet", "c", "java", NULL};
const char *const perf_load_names[] = {"sustained",    "rejections", "destinations",
                                       "publications", "stopped",    NULL};
static const char *const page_names[] = {"auto", "huge", "ordinary", NULL};

struct unit {
    const char *suffix;
    double factor;
};

static const struct unit counts[] = {{"", 1}, {"k", 1e3}, {"m", 1e6}, {NULL}};
static const struct unit sizes[] = {{"", 1}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}, {NULL}};
static const struct unit times[] = {{"", 1e9},   {"s", 1e9}, {"ms", 1e6},
                                    {"us", 1e3}, {"ns", 1},  {NULL}};
static const struct unit bit_rates[] = {{"kbit", 1e3}, {"mbit", 1e6}, {"gbit", 1e9}, {NULL}};
static const struct unit shares[] = {{"", 1}, {"%", 0.01}, {NULL}};

enum type {
    FLAG,
    CHOICE,
    NUMBER,
    NUMBERS,
    SHARE,
    TEXT,
    SETTING,
};

struct row {
    const char *name;
    const char *argument;
    const char *help;
    enum type type;
    size_t offset;
    const struct unit *units;
    int64_t least;
    int64_t most;
    const char *const *choices;
};

static const struct row rows[] = {
    {"link", "LINK", "memif (the default), af_xdp, af_packet, kernel or ipc", CHOICE, FIELD(link),
     .choices = perf_link_names},
    {"driver", "NAME", "ramjet (the default), stock or floor", CHOICE, FIELD(driver),
     .choices = perf_driver_names},
    {"stock", "DIR", "a build of Aeron's C driver, with lib/ and binaries/", TEXT, FIELD(stock)},
    {"jar", "FILE", "an aeron-all jar, for the Java client of bursts", TEXT, FIELD(jar)},
    {"client", "NAME", "libramjet (the default), Aeron's c, or for bursts its java", CHOICE,
     FIELD(client), .choices = perf_client_names},
    {"load", "NAME", "sustained (the default), rejections, destinations, publications or stopped",
     CHOICE, FIELD(load), .choices = perf_load_names},
    {"length", "N,...", "bytes in a message, 32 to 64k (default 32)", NUMBERS, FIELD(lengths),
     sizes, PERF_MIN_LENGTH, PERF_MAX_LENGTH},
    {"rate", "N,...", "messages a second, as 100k,1m (default 0, a closed loop)", NUMBERS,
     FIELD(rates), counts, 0, 1000000000},
    {"duration", "TIME", "of each run, as 500ms or 10s, up to a day (default 1s)", NUMBER,
     FIELD(duration_ns), times, RJ_MILLISECOND, 86400 * RJ_SECOND},
    {"warm-up", "TIME", "before each run (default 200ms)", NUMBER, FIELD(warm_up_ns), times, 0,
     86400 * RJ_SECOND},
    {"term-length", "SIZE", "a power of two from 64k to 1g (default 1m)", NUMBER,
     FIELD(term_length), sizes, 64 * KIB, KIB *KIB *KIB},
    {"destinations", "N", "cast to 1 to 64 subscriptions with MDC", NUMBER, FIELD(destinations),
     counts, 1, PERF_MAX_DESTINATIONS},
    {"paths", "N", "merge 1 to 64 copies in one subscription with MDS", NUMBER, FIELD(paths),
     counts, 1, PERF_MAX_DESTINATIONS},
    {"loss", "SHARE", "of datagrams that each driver drops, as 1% or 0.01, up to 50%", SHARE,
     FIELD(loss), shares},
    {"bottleneck", "RATE", "narrow af_packet or kernel with tc tbf, as 50mbit", NUMBER,
     FIELD(bottleneck), bit_rates, 1000000, 100 * GIGA},
    {"line-rate", "RATE", "of the near end's port (for classes, the default is --bottleneck)",
     NUMBER, FIELD(line_rate), bit_rates, 1000000, 1000 * GIGA},
    {"max-rate", "SIZE", "bytes a second of the limited stream in classes (default 4m)", NUMBER,
     FIELD(max_rate), sizes, 64 * KIB, 16 * KIB *KIB *KIB},
    {"plain", NULL, "run classes with no priority, line rate or limit, to compare", FLAG,
     FIELD(is_plain)},
    {"idle-streams", "N", "up to 10k silent streams beside the busy one", NUMBER,
     FIELD(idle_streams), counts, 0, 10000},
    {"burst", "N", "packets' worth offered between duty cycles, 1 to 1024 (default 16)", NUMBER,
     FIELD(burst), counts, 1, 1024},
    {"batch", "N", "messages for each update of the log's tail, 1 to 64 (default 1)", NUMBER,
     FIELD(batch), counts, 1, PERF_MAX_BATCH},
    {"ring", "N", "packets in a port's rings, a power of two from 256 to 16k (default 1k)", NUMBER,
     FIELD(ring), sizes, 256, 16 * KIB},
    {"pages", "KIND", "auto (huge if enough are free), huge or ordinary", CHOICE, FIELD(pages),
     .choices = page_names},
    {"cpus", "N,...", "near end, far end, then their deployed drivers", NUMBERS, FIELD(cpus),
     counts, 0, 1023},
    {"deployed", NULL, "run each driver as a process of its own", FLAG, FIELD(is_deployed)},
    {"crossed", NULL, "both ends in one thread, and both drivers in another process's", FLAG,
     FIELD(is_crossed)},
    {"ramjetd", "FILE", "for --deployed (default: the one beside this program)", TEXT,
     FIELD(ramjetd)},
    {"attach", "DIR", "use the driver that runs in this directory", TEXT, FIELD(attach[PERF_NEAR])},
    {"attach-far", "DIR", "and run the far end here too, on this one", TEXT,
     FIELD(attach[PERF_FAR])},
    {"device", "DEVICE", "this host's port: a PCI address or a virtual device", TEXT,
     FIELD(device)},
    {"far-device", "DEVICE", "run the far end here too, on this port, which is cabled to the first",
     TEXT, FIELD(far_device)},
    {"far", NULL, "be the far end of `qualify` for another host, until interrupted", FLAG,
     FIELD(is_far)},
    {"vlan", "N", "for `qualify` to try, or 0 (default 100, but 0 with another host)", NUMBER,
     FIELD(vlan), counts, 0, 4094},
    {"address", "A.B.C.D/N", "this end's address", TEXT, FIELD(address)},
    {"peer", "A.B.C.D", "the address of the other end", TEXT, FIELD(peer)},
    {"udp-port", "N", "the first of 2,000 that may be used (default 20000)", NUMBER,
     FIELD(udp_port), counts, 1024, 63000},
    {"setting", "NAME=VALUE", "a setting for Ramjet; also -DNAME=VALUE", SETTING,
     FIELD(settings[PERF_RAMJET])},
    {"stock-setting", "NAME=VALUE", "a setting for the stock driver", SETTING,
     FIELD(settings[PERF_STOCK])},
    {"patience", "TIME", "the longest wait for a link or an answer (default 20s; qualify, 10s)",
     NUMBER, FIELD(patience_ns), times, 100 * RJ_MILLISECOND, 3600 * RJ_SECOND},
    {"rounds", "N", "of a comparison or of restarts, 1 to 100 (default 5)", NUMBER, FIELD(rounds),
     counts, 1, 100},
    {"kill", NULL, "in restarts, kill -9 each driver in place of a take-over", FLAG, FIELD(kills)},
    {"cache-trip", "TIME", "in a comparison, repeat a run whose CPUs were further apart, as 200ns",
     NUMBER, FIELD(cache_trip_ns), times, 1, RJ_MILLISECOND},
    {"interactive", NULL, "a prompt in place of a batch run; also -i", FLAG, FIELD(is_interactive)},
    {"json", NULL, "print one JSON object in place of tables", FLAG, FIELD(prints_json)},
    {"hgrm", "FILE", "write percentiles for HdrHistogram's plotter", TEXT, FIELD(hgrm)},
    {"report", "FILE", "write a self-contained HTML page with plots; for qualify, JSON", TEXT,
     FIELD(report)},
    {"verbose", NULL, "show what the drivers print", FLAG, FIELD(is_verbose)},
};

/* `qualify` takes the options that are named here, and no others. */
static const char qualify_help[] =
    "Usage: ramjet qualify OPTION...\n"
    "Check that a port and its link do all that Ramjet needs, and time round trips.\n"
    "It resets the port.\n"
    "\n"
    "  --device DEVICE       the port to check: a PCI address or a virtual device\n"
    "  --far-device DEVICE   a second port of this host, cabled to the first\n"
    "  --address A.B.C.D/N   this port's address, if the far end is another host\n"
    "  --peer A.B.C.D        that host's address\n"
    "  --far                 be the far end for another host, until interrupted\n"
    "  --link LINK           in place of a port: memif, af_xdp or af_packet\n"
    "  --vlan N              the VLAN to try, or 0 (100; with another host, 0)\n"
    "  --setting NAME=VALUE  a setting of the driver; also -DNAME=VALUE\n"
    "  --patience TIME       how long a check waits before it fails (10s)\n"
    "  --duration TIME       of each check's traffic (1s)\n"
    "  --warm-up TIME        before round trips are timed (200ms)\n"
    "  --cpus N,N            of the near end and the far end\n"
    "  --pages KIND          auto, huge or ordinary (auto)\n"
    "  --udp-port N          the first of 2,000 that may be used (20000)\n"
    "  --report FILE         where the JSON goes (" PERF_QUALIFY_REPORT ")\n"
    "  --json                print the JSON in place of the text\n"
    "  --verbose             show what the drivers print\n"
    "  --help                print this\n"
    "\n"
    "Examples:\n"
    "  ramjet qualify --device 0000:3b:00.0 --far-device 0000:3b:00.1\n"
    "  ramjet qualify --device 5e:00.0 --address 10.0.0.2/24 --peer 10.0.0.1 --far\n"
    "  ramjet qualify --device 3b:00.0 --address 10.0.0.1/24 --peer 10.0.0.2\n"
    "\n"
    "Exit status: 0 if no check failed, 1 if one did, 2 for a bad option.\n";

void perf_options_init(struct perf_options *options)
{
    *options = (struct perf_options){
        .task = PERF_TASK_LATENCY,
        .lengths = {1, {PERF_MIN_LENGTH}},
        .rates = {1, {0}},
        .duration_ns = RJ_SECOND,
        .warm_up_ns = 200 * RJ_MILLISECOND,
        .term_length = KIB * KIB,
        .ring = KIB,
        .burst = 16,
        .batch = 1,
        .udp_port = 20000,
        .rounds = 5,
        .vlan = -1,
    };
}

static int find_choice(const char *const *choices, const char *word)
{
    for (int index = 0; choices[index] != NULL; index++) {
        if (strcmp(choices[index], word) == 0) {
            return index;
        }
    }
    return -1;
}

/* Reads up to a comma or the end, and leaves *text there. NAN if it is no number. */
static double read_quantity(const char **text, const struct unit *units)
{
    char *suffix;
    double value = strtod(*text, &suffix);
    size_t length = strcspn(suffix, ",");
    bool has_digits = suffix != *text;
    *text = suffix + length;
    for (; has_digits && units->suffix != NULL; units++) {
        if (strlen(units->suffix) == length && strncasecmp(units->suffix, suffix, length) == 0) {
            return value * units->factor;
        }
    }
    return NAN;
}

static bool read_numbers(const struct row *row, const char *text, struct perf_numbers *numbers)
{
    numbers->count = 0;
    do {
        double value = read_quantity(&text, row->units);
        if (!(value >= (double)row->least && value <= (double)row->most) ||
            fabs(value - round(value)) > 0.01 || numbers->count == PERF_MAX_LIST) {
            return false;
        }
        numbers->values[numbers->count++] = llround(value);
    } while (*text++ == ',');
    return true;
}

static bool add_text(struct perf_texts *texts, const char *text)
{
    if (texts->count == PERF_MAX_LIST) {
        return false;
    }
    texts->values[texts->count++] = text;
    return true;
}

static bool store(const struct row *row, void *field, const char *text)
{
    struct perf_numbers numbers;
    switch (row->type) {
    case FLAG:
        *(bool *)field = true;
        return text == NULL;
    case CHOICE:
        *(int *)field = find_choice(row->choices, text);
        return *(int *)field >= 0;
    case NUMBER:
        if (!read_numbers(row, text, &numbers) || numbers.count != 1) {
            return false;
        }
        *(int64_t *)field = numbers.values[0];
        return true;
    case NUMBERS:
        return read_numbers(row, text, field);
    case SHARE:
        *(double *)field = read_quantity(&text, row->units);
        return *text == '\0' && *(double *)field >= 0 && *(double *)field <= 0.5;
    case TEXT:
        *(const char **)field = text;
        return *text != '\0';
    case SETTING:
        return *text != '=' && strchr(text, '=') != NULL && add_text(field, text);
    }
    return false;
}

static const struct row *find_row(const char *name, size_t length)
{
    for (size_t index = 0; index < RJ_COUNT_OF(rows); index++) {
        if (strlen(rows[index].name) == length && strncmp(rows[index].name, name, length) == 0) {
            return &rows[index];
        }
    }
    return NULL;
}

static bool apply(struct perf_options *options, const struct row *row, const char *value,
                  struct rj_fault *fault)
{
    char entry[32];
    snprintf(entry, sizeof(entry), "\n  --%s ", row->name);
    if (options->is_qualifying && strstr(qualify_help, entry) == NULL) {
        return perf_fail(fault, "qualify takes no --%s; see ramjet qualify --help", row->name);
    }
    if (row->type != FLAG && value == NULL) {
        return perf_fail(fault, "--%s needs %s: %s", row->name, row->argument, row->help);
    }
    void *field = (char *)options + row->offset;
    if (store(row, field, value)) {
        return true;
    }
    if (row->type == FLAG) {
        return perf_fail(fault, "--%s takes no value", row->name);
    }
    /* Both kinds of list begin with their count. */
    bool is_full = (row->type == NUMBERS || row->type == SETTING) && *(int *)field == PERF_MAX_LIST;
    return perf_fail(fault, "\"%s\" will not do for --%s %s: %s%s", value, row->name, row->argument,
                     row->help, is_full ? "; there is room for 32" : "");
}

bool perf_options_set(struct perf_options *options, const char *name, const char *value,
                      struct rj_fault *fault)
{
    const struct row *row = find_row(name, strlen(name));
    return row != NULL ? apply(options, row, value, fault)
                       : perf_fail(fault, "there is no option --%s", name);
}

/* Returns how many words it used, or 0 on failure. */
static int read_option(struct perf_options *options, const char *word, const char *next,
                       struct rj_fault *fault)
{
    if (strncmp(word, "-D", 2) == 0) {
        return perf_options_set(options, "setting", word + 2, fault);
    }
    if (strcmp(word, "-i") == 0) {
        return perf_options_set(options, "interactive", NULL, fault);
    }
    size_t length = strcspn(word, "=");
    const struct row *row = word[1] == '-' ? find_row(word + 2, length - 2) : NULL;
    if (row == NULL) {
        return perf_fail(fault, "there is no option %s; see ramjet-perf --help", word);
    }
    if (word[length] == '=') {
        return apply(options, row, word + length + 1, fault);
    }
    if (row->type == FLAG) {
        return apply(options, row, NULL, fault);
    }
    return apply(options, row, next, fault) ? 2 : 0;
}

static bool read_operand(struct perf_options *options, const char *word, bool *has_task,
                         struct rj_fault *fault)
{
    if (*has_task) {
        return (options->task == PERF_TASK_COMPARE && add_text(&options->scenarios, word)) ||
               perf_fail(fault, "\"%s\" is one word too many; see ramjet-perf --help", word);
    }
    int task = find_choice(perf_task_names, word);
    if (task < 0) {
        return perf_fail(fault, "there is no task \"%s\"; see ramjet-perf --help", word);
    }
    options->task = (enum perf_task)task;
    options->is_qualifying = task == PERF_TASK_QUALIFY;
    *has_task = true;
    return true;
}

bool perf_options_parse(struct perf_options *options, int count, char *const *words,
                        struct rj_fault *fault)
{
    bool has_task = false;
    for (int index = 0; index < count;) {
        const char *word = words[index];
        bool asks_version = strcmp(word, "--version") == 0;
        if (asks_version || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            options->task = asks_version ? PERF_TASK_VERSION : PERF_TASK_HELP;
            return true;
        }
        const char *next = index + 1 < count ? words[index + 1] : NULL;
        int used = word[0] == '-' ? read_option(options, word, next, fault)
                                  : read_operand(options, word, &has_task, fault);
        if (used == 0) {
            return false;
        }
        if (index > 0 && word[0] != '-' && options->is_qualifying) {
            return perf_fail(fault, "put qualify before its options");
        }
        index += used;
    }
    return has_task || options->is_interactive ||
           perf_fail(fault, "name a task, such as latency; see ramjet-perf --help");
}

bool perf_is_always_tagged(const struct perf_options *options)
{
    static const char start[] = "ramjet.port.0.vlan=";
    const struct perf_texts *own = &options->settings[PERF_RAMJET];
    bool is_tagged = false;
    for (int index = 0; index < own->count; index++) {
        if (strncmp(own->values[index], start, strlen(start)) == 0) {
            is_tagged = strtol(own->values[index] + strlen(start), NULL, 10) != 0;
        }
    }
    return is_tagged;
}

void perf_options_print_help(const struct perf_options *options, FILE *file)
{
    if (options->is_qualifying) {
        fputs(qualify_help, file);
        return;
    }
    fputs("Usage: ramjet-perf TASK [OPTION]...\n"
          "Sets up two ends, measures, checks every message, and cleans up.\n\n"
          "Tasks\n"
          "  latency             round trips, in a closed loop or at a fixed --rate\n"
          "  throughput          one way, as fast as flow control allows\n"
          "  commands            the command path, and what it costs a live stream\n"
          "  floor               latency and throughput of the bare link\n"
          "  recovery            round trips whose packet was lost, on a quiet stream\n"
          "  restarts            the pause in a stream when a driver is replaced\n"
          "  client              the cost of an offer and of a poll\n"
          "  bursts              client processes that load a driver with commands\n"
          "  classes             a priority stream beside a flood, and a limited stream\n"
          "  compare [NAME]...   interleave Ramjet, the floor and the stock driver\n"
          "  echo                be the far end for another host, until interrupted\n"
          "  qualify             check a port and its link; see qualify --help\n"
          "  settings            print the driver's low-latency settings as properties\n\n"
          "Options\n",
          file);
    for (const struct row *row = rows; row < rows + RJ_COUNT_OF(rows); row++) {
        int width = fprintf(file, "  --%s %s", row->name, row->argument ? row->argument : "");
        fprintf(file, "%*s%s\n", 30 - width, "", row->help);
    }
    fputs("\nExamples:\n"
          "  ramjet-perf latency --length 288 --rate 1m --report report.html\n"
          "  ramjet-perf compare round-trip throughput --stock ~/aeron/build\n\n"
          "Exit status: 0 if every run passed, 1 if one failed, 2 for a bad option.\n",
          file);
}
