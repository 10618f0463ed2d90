/* ramjet trace. The switch is a counter, which the conductor looks at before each trace line. */
#include "tools/cli/options.h"
#include "tools/cli/text.h"
#include "tools/cli/view/source.h"

static enum rj_cli_exit run(const struct rj_cli_options *options)
{
    const char *choice = options->operand_count > 0 ? options->operands[0] : NULL;
    if (options->operand_count > 1 ||
        (choice != NULL && strcmp(choice, "on") != 0 && strcmp(choice, "off") != 0)) {
        rj_cli_complain("give on, off or nothing; see `ramjet trace --help`");
        return RJ_CLI_USAGE;
    }
    struct rj_source source;
    struct rj_fault fault;
    struct rj_counter *counter = NULL;
    if (rj_source_open(&source, options->directory,
                       choice != NULL ? RJ_MAP_READ_WRITE : RJ_MAP_READ_ONLY, &fault)) {
        counter = rj_source_switch(&source, RJ_DRIVER_TRACE, "see aeron.event.log", &fault);
    }
    if (counter == NULL) {
        rj_cli_complain("%s", fault.text);
    } else if (choice != NULL) {
        rj_counter_set(counter, strcmp(choice, "on") == 0);
    } else {
        puts(rj_counter_get(counter) != 0 ? "on" : "off");
    }
    rj_source_close(&source);
    return counter != NULL ? RJ_CLI_OK : RJ_CLI_FAILED;
}

const struct rj_cli_command rj_cli_trace = {
    .name = "trace",
    .summary = "Switch a running driver's trace of commands and events on or off",
    .operands = "[on|off]",
    .options = "d",
    .help = "With neither word it prints which it is. The lines go to the driver's log, whose\n"
            "ramjet.log.level must be info (the default) or trace.\n\n"
            "Examples:\n"
            "  ramjet trace on --dir /dev/shm/ramjet-feed; journalctl -fu ramjetd@feed\n"
            "  ramjet trace off\n\n"
            "Exit status: 0 done, 1 no live Ramjet driver, 2 a bad command line.\n",
    .run = run,
};
