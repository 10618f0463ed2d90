#include "tools/cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

#include "shm/mapping.h"
#include "tools/cli/memory.h"
#include "tools/cli/text.h"
#include "version.h"

#define OPERAND 1 /* what getopt returns for one, when its option string starts with '-' */

static const struct {
    char key;
    const char *name;
    const char *value;
    const char *help;
} known[] = {
    {'d', "dir", "PATH", "the driver's directory ($AERON_DIR, or /dev/shm/aeron-USER)"},
    {'o', "once", NULL, "print one report and end"},
    {'j', "json", NULL, "print JSON"},
    {'p', "prometheus", NULL, "print Prometheus metrics once"},
    {'i', "interval", "TIME", "between reports, such as 500ms (1s)"},
    {'c', "count", "N", "end after this many"},
    {'e', "duration", "TIME", "end after this long, such as 10s"},
    {'f', "filter", "TEXT", "keep only the packets that match; see pcap-filter(7)"},
    {'n', "snap-length", "N", "keep only the first N bytes of each packet"},
    {'b', "rotate-size", "SIZE", "begin a new file at this size, such as 100m"},
    {'m', "rotate-time", "TIME", "begin a new file after this long, such as 10m"},
    {'k', "keep", "N", "when rotating, keep only the newest N files (all)"},
    {'t', "timeout", "TIME", "give up after waiting this long, such as 10s (never)"},
    {'a', "stall", "TIME", "the heartbeat age that is a stall (1s; stock driver, 2.5s)"},
    {'g', "ignore-legs", NULL, "stay healthy though a leg of a subscription is down"},
    {'q', "quiet", NULL, "print nothing; the exit status tells"},
    {'l', "listen", "ADDRESS", "as IPV4:PORT or [IPV6]:PORT (127.0.0.1:19464)"},
    {'u', "user", "USER", "who will run the driver (you)"},
    {'s', "strict", NULL, "fail on a warning too"},
    {'r', "root", "PATH", "look for /sys, /proc and /dev under this folder"},
    {'h', "help", NULL, "print this"},
    {'V', "version", NULL, "print the version"},
};

static bool takes(const struct rj_cli_command *command, char key)
{
    return key == 'h' || key == 'V' || strchr(command->options, key) != NULL;
}

static void print_help(const struct rj_cli_command *command)
{
    printf("Usage: ramjet %s [OPTION]...%s%s\n%s.\n\n", command->name,
           command->operands != NULL ? " " : "", command->operands != NULL ? command->operands : "",
           command->summary);
    for (size_t index = 0; index < RJ_COUNT_OF(known); index++) {
        if (takes(command, known[index].key)) {
            char left[32];
            snprintf(left, sizeof(left), "%s %s", known[index].name,
                     known[index].value != NULL ? known[index].value : "");
            printf("  --%-17s%s\n", left, known[index].help);
        }
    }
    printf("\n%s", command->help);
}

static bool read_time(const char *name, const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ms", 1e6}, {"s", 1e9}, {"", 1e9}, {"m", 60e9}, {"h", 3600e9}};
    char *unit;
    double number = strtod(text, &unit);
    for (size_t index = 0; index < RJ_COUNT_OF(units); index++) {
        double time = number * units[index].ns;
        if (strcmp(unit, units[index].name) == 0 && time >= 1e6 && time <= 1000 * 3600e9) {
            *ns = (int64_t)time;
            return true;
        }
    }
    rj_cli_complain("--%s takes a time from 1ms to 1000h, such as 500ms or 2s, not '%s'", name,
                    text);
    return false;
}

static bool read_count(const char *name, const char *text, int64_t *count)
{
    char *end;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (errno != 0 || *end != '\0' || *count < 1) {
        rj_cli_complain("--%s takes a whole number from 1, not '%s'", name, text);
        return false;
    }
    return true;
}

static bool read_size(const char *name, const char *text, int64_t *bytes)
{
    static const char *const units[] = {"", "k", "m", "g"};
    char *unit;
    int64_t number = strtoll(text, &unit, 10);
    for (size_t index = 0; index < RJ_COUNT_OF(units); index++) {
        if (strcasecmp(unit, units[index]) == 0 && number < INT64_MAX &&
            !__builtin_mul_overflow(number, INT64_C(1) << (10 * index), bytes) && *bytes >= 1024) {
            return true;
        }
    }
    rj_cli_complain("--%s takes a size from 1k, such as 100m or 2g, not '%s'", name, text);
    return false;
}

static bool take(struct rj_cli_options *options, int key, char *value)
{
    switch (key) {
    case OPERAND:
        options->operands[options->operand_count++] = value;
        break;
    case 'd':
        options->directory = value;
        break;
    case 'r':
        options->root = value;
        break;
    case 'u':
        options->user = value;
        break;
    case 'l':
        options->listen = value;
        break;
    case 'i':
        return read_time("interval", value, &options->interval_ns);
    case 'e':
        return read_time("duration", value, &options->duration_ns);
    case 't':
        return read_time("timeout", value, &options->timeout_ns);
    case 'a':
        return read_time("stall", value, &options->stall_ns);
    case 'c':
        return read_count("count", value, &options->count);
    case 'f':
        options->filter = value;
        break;
    case 'n':
        return read_count("snap-length", value, &options->snap_length);
    case 'b':
        return read_size("rotate-size", value, &options->rotation_bytes);
    case 'm':
        return read_time("rotate-time", value, &options->rotation_ns);
    case 'k':
        return read_count("keep", value, &options->kept_count);
    default:
        options->wants_json |= key == 'j';
        options->wants_prometheus |= key == 'p';
        options->is_once |= key == 'o';
        options->is_strict |= key == 's';
        options->is_quiet |= key == 'q';
        options->ignores_legs |= key == 'g';
    }
    return true;
}

static enum rj_cli_exit misuse(const struct rj_cli_command *command, const char *problem,
                               const char *argument)
{
    rj_cli_complain("%s '%s'; see `ramjet %s --help`", problem, argument, command->name);
    return RJ_CLI_USAGE;
}

static enum rj_cli_exit parse_and_run(const struct rj_cli_command *command, int count,
                                      char **arguments, struct rj_cli_options *options)
{
    struct option table[RJ_COUNT_OF(known) + 1] = {0};
    for (size_t index = 0, used = 0; index < RJ_COUNT_OF(known); index++) {
        if (takes(command, known[index].key)) {
            table[used++] = (struct option){known[index].name, known[index].value != NULL, NULL,
                                            known[index].key};
        }
    }
    const char *letters = takes(command, 'D') ? "-:hD::" : "-:h";
    int key;
    for (int at = optind; (key = getopt_long(count, arguments, letters, table, NULL)) != -1;
         at = optind) {
        if (key == 'h') {
            print_help(command);
            return RJ_CLI_OK;
        }
        if (key == 'V') {
            puts("ramjet " RJ_RELEASE);
            return RJ_CLI_OK;
        }
        if (key == '?' || key == ':') {
            return misuse(command, key == '?' ? "unknown option" : "no value for", arguments[at]);
        }
        if (!take(options, key == 'D' ? OPERAND : key, key == 'D' ? arguments[at] : optarg)) {
            return RJ_CLI_USAGE;
        }
    }
    while (optind < count) {
        take(options, OPERAND, arguments[optind++]);
    }
    if (command->operands == NULL && options->operand_count > 0) {
        return misuse(command, "unexpected argument", options->operands[0]);
    }
    return command->run(options);
}

enum rj_cli_exit rj_cli_run(const struct rj_cli_command *command, int count, char **arguments)
{
    char directory[PATH_MAX];
    rj_default_directory(directory, sizeof(directory));
    char **operands = rj_cli_allocate((size_t)count * sizeof(*operands));
    struct rj_cli_options options = {
        .directory = directory,
        .root = "",
        .listen = "127.0.0.1:19464",
        .interval_ns = RJ_SECOND,
        .operands = operands,
    };
    enum rj_cli_exit status = parse_and_run(command, count, arguments, &options);
    free(operands);
    return status;
}
