/* ramjet trace. The switch is a counter, which the conductor looks at before each trace line. */
#include "shm/system_counters.h"
#include "tools/cli/options.h"
#include "tools/cli/text.h"
#include "tools/cli/view/source.h"

/* `choice` is "on", "off", or NULL to print which it is. */
static bool use_switch(const struct rj_source *source, const char *choice)
{
    int64_t age_ns;
    const char *state = rj_source_state(source, 0, &age_ns);
    if (strcmp(state, "dead") == 0 || strcmp(state, "stopped") == 0) {
        rj_cli_complain("the driver in %s is %s", source->directory, state);
        return false;
    }
    const struct rj_counters *counters = &source->cnc.counters;
    int32_t id = rj_counters_find(counters, RJ_COUNTER_TYPE_DRIVER, RJ_DRIVER_TRACE);
    if (source->cnc.roster == NULL || id == RJ_NO_COUNTER) {
        rj_cli_complain("the driver in %s is not Ramjet; see aeron.event.log", source->directory);
        return false;
    }
    if (choice != NULL) {
        rj_counter_set(&counters->values[id], strcmp(choice, "on") == 0);
    } else {
        puts(rj_counter_get(&counters->values[id]) != 0 ? "on" : "off");
    }
    return true;
}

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
    if (!rj_source_open(&source, options->directory,
                        choice != NULL ? RJ_MAP_READ_WRITE : RJ_MAP_READ_ONLY, &fault)) {
        rj_cli_complain("%s", fault.text);
        return RJ_CLI_FAILED;
    }
    bool is_done = use_switch(&source, choice);
    rj_source_close(&source);
    return is_done ? RJ_CLI_OK : RJ_CLI_FAILED;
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
