#include "tools/cli/doctor/doctor.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "dpdk_driver/settings/reader.h"
#include "tools/cli/memory.h"
#include "tools/cli/options.h"

static const char *const verdicts[] = {"ok", "warning", "error"};

static void set_text(struct rj_doctor *doctor, const char *name, const char *format,
                     va_list arguments) __attribute__((format(printf, 3, 0)));
static void set_text(struct rj_doctor *doctor, const char *name, const char *format,
                     va_list arguments)
{
    char text[2048];
    vsnprintf(text, sizeof(text), format, arguments);
    json_t *last = json_array_get(doctor->findings, json_array_size(doctor->findings) - 1);
    json_object_set_new(last, name, rj_cli_string(rj_text_of(text)));
}

void rj_doctor_find(struct rj_doctor *doctor, enum rj_verdict verdict, const char *check,
                    const char *format, ...)
{
    json_array_append_new(doctor->findings, json_pack("{ss ss sn sn}", "check", check, "severity",
                                                      verdicts[verdict], "message", "cure"));
    va_list arguments;
    va_start(arguments, format);
    set_text(doctor, "message", format, arguments);
    va_end(arguments);
}

void rj_doctor_cure(struct rj_doctor *doctor, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_text(doctor, "cure", format, arguments);
    va_end(arguments);
}

static int count_of(const json_t *findings, enum rj_verdict verdict)
{
    int count = 0;
    for (size_t index = 0; index < json_array_size(findings); index++) {
        const char *severity = rj_cli_text_in(json_array_get(findings, index), "severity");
        count += strcmp(severity, verdicts[verdict]) == 0;
    }
    return count;
}

static void print_findings(const json_t *findings)
{
    for (size_t index = 0; index < json_array_size(findings); index++) {
        const json_t *finding = json_array_get(findings, index);
        printf("%-8s%-12s", rj_cli_text_in(finding, "severity"), rj_cli_text_in(finding, "check"));
        rj_cli_write(stdout, rj_cli_text_in(finding, "message"));
        if (*rj_cli_text_in(finding, "cure") != '\0') {
            printf("\n%20sCure: ", "");
            rj_cli_write(stdout, rj_cli_text_in(finding, "cure"));
        }
        putchar('\n');
    }
}

static enum rj_cli_exit report(json_t *findings, const struct rj_cli_options *options)
{
    int errors = count_of(findings, RJ_VERDICT_ERROR);
    int warnings = count_of(findings, RJ_VERDICT_WARNING);
    bool passes = errors == 0 && (warnings == 0 || !options->is_strict);
    if (options->wants_json) {
        json_t *whole = json_pack("{sb si si sO}", "ok", passes, "errors", errors, "warnings",
                                  warnings, "findings", findings);
        rj_cli_print_json(whole);
        json_decref(whole);
    } else {
        print_findings(findings);
        printf("\n%d error%s, %d warning%s\n", errors, errors == 1 ? "" : "s", warnings,
               warnings == 1 ? "" : "s");
    }
    return passes ? RJ_CLI_OK : RJ_CLI_FAILED;
}

static bool read_settings(const struct rj_cli_options *options, struct rj_settings *settings)
{
    struct rj_settings_reader *reader = rj_settings_reader_create();
    struct rj_fault fault;
    bool is_read =
        rj_settings_read_environment(reader, environ, &fault) &&
        rj_settings_read_arguments(reader, options->operand_count, options->operands, &fault) &&
        rj_settings_resolve(reader, settings, &fault);
    if (!is_read) {
        rj_cli_complain("%s", fault.text);
    }
    rj_settings_reader_destroy(reader);
    return is_read;
}

static enum rj_cli_exit run(const struct rj_cli_options *options)
{
    struct stat status;
    if (!rj_host_stat(options->root, &status, "/sys/devices")) {
        rj_cli_complain("there is no %s/sys/devices; mount sysfs, or check --root", options->root);
        return RJ_CLI_USAGE;
    }
    struct rj_settings *settings = rj_cli_allocate(sizeof(*settings));
    struct rj_doctor doctor = {
        .root = options->root, .settings = settings, .findings = json_array()};
    enum rj_cli_exit result = RJ_CLI_USAGE;
    if (!rj_doctor_set_user(&doctor, options->user)) {
        rj_cli_complain("there is no user '%s'; `ramjet-setup --user` makes one", options->user);
    } else if (read_settings(options, settings)) {
        rj_doctor_check_devices(&doctor);
        rj_doctor_check_pages(&doctor);
        rj_doctor_check_cores(&doctor);
        rj_doctor_check_access(&doctor);
        result = report(doctor.findings, options);
    }
    json_decref(doctor.findings);
    free(settings);
    return result;
}

const struct rj_cli_command rj_cli_doctor = {
    .name = "doctor",
    .summary = "Check this host against a driver's settings, before it starts",
    .operands = "[-Dname=value]... [FILE.properties]...",
    .options = "Djusr",
    .help = "Settings are read as ramjetd reads them. Nothing is changed. An error stops the\n"
            "driver from starting; a warning costs latency.\n\n"
            "Examples:\n"
            "  ramjet doctor --user ramjet /etc/ramjet/feed.properties\n"
            "  ramjet doctor --strict --json -Daeron.sender.cpu.affinity=3\n\n"
            "Exit status: 0 no errors, 1 errors, 2 a bad setting or command line.\n",
    .run = run,
};
