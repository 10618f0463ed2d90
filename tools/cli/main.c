/* ramjet: the operator's program. */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "tools/cli/options.h"
#include "tools/cli/text.h"
#include "version.h"

static const struct rj_cli_command *const commands[] = {
    &rj_cli_stat,       &rj_cli_status,  &rj_cli_errors, &rj_cli_loss,
    &rj_cli_neighbours, &rj_cli_capture, &rj_cli_trace,  &rj_cli_exporter,
    &rj_cli_pub,        &rj_cli_sub,     &rj_cli_doctor,
};

static void print_help(FILE *output)
{
    fputs("Usage: ramjet COMMAND [OPTION]...\n"
          "Check a host, and see inside a Ramjet or stock Aeron media driver.\n\n",
          output);
    for (size_t index = 0; index < RJ_COUNT_OF(commands); index++) {
        fprintf(output, "  %-12s%s\n", commands[index]->name, commands[index]->summary);
    }
    fputs("  qualify     Check a port and its link against a far end, and time round trips\n"
          "\nExamples:\n"
          "  ramjet doctor /etc/ramjet/feed.properties\n"
          "  ramjet stat --dir /dev/shm/ramjet-feed\n"
          "  ramjet COMMAND --help\n"
          "  ramjet --version\n\n"
          "Exit status: 0 done, 1 failed or unhealthy, 2 a bad command line.\n",
          output);
}

/* `qualify` needs DPDK, so ramjet-perf does it. That is beside this program, whether installed or
 * in the build folder. */
static enum rj_cli_exit qualify(int count, char **arguments)
{
    static const char *const places[] = {"ramjet-perf", "../perf/ramjet-perf"};
    if (count == 2) {
        rj_cli_complain("name a port with --device; see `ramjet qualify --help`");
        return RJ_CLI_USAGE;
    }
    char own[PATH_MAX] = "";
    const char *slash =
        readlink("/proc/self/exe", own, sizeof(own) - 1) > 0 ? strrchr(own, '/') : NULL;
    for (size_t index = 0; slash != NULL && index < RJ_COUNT_OF(places); index++) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%.*s/%s", (int)(slash - own), own, places[index]);
        execv(path, arguments);
    }
    rj_cli_complain("qualify needs ramjet-perf beside this program: %s", strerror(errno));
    return RJ_CLI_FAILED;
}

static enum rj_cli_exit dispatch(int count, char **arguments)
{
    if (count < 2) {
        print_help(stderr);
        return RJ_CLI_USAGE;
    }
    const char *name = arguments[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help(stdout);
        return RJ_CLI_OK;
    }
    if (strcmp(name, "--version") == 0) {
        puts("ramjet " RJ_RELEASE);
        return RJ_CLI_OK;
    }
    if (strcmp(name, "qualify") == 0) {
        return qualify(count, arguments);
    }
    for (size_t index = 0; index < RJ_COUNT_OF(commands); index++) {
        if (strcmp(name, commands[index]->name) == 0) {
            return rj_cli_run(commands[index], count - 1, arguments + 1);
        }
    }
    rj_cli_complain("unknown command '%s'; see `ramjet --help`", name);
    return RJ_CLI_USAGE;
}

int main(int count, char **arguments)
{
    setvbuf(stderr, NULL, _IOLBF, 0);
    enum rj_cli_exit status = dispatch(count, arguments);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        rj_cli_complain("cannot write the output: %s", strerror(errno));
        return RJ_CLI_FAILED;
    }
    return (int)status;
}
