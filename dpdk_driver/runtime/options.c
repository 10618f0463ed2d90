#include "dpdk_driver/runtime/options.h"

#include <stdlib.h>
#include <unistd.h>

#include "dpdk_driver/base/allocate.h"
#include "version.h"

const char *rj_driver_version(void)
{
    return RJ_RELEASE;
}

bool rj_driver_report(struct rj_driver_error *error, enum rj_driver_error_code code,
                      const struct rj_fault *fault)
{
    if (error != NULL) {
        error->code = fault->os_error == ENOMEM ? RJ_DRIVER_ERROR_MEMORY : code;
        error->os_error = fault->os_error;
        snprintf(error->message, sizeof(error->message), "%s", fault->text);
    }
    return false;
}

struct rj_driver_options *rj_driver_options_create(void)
{
    struct rj_driver_options *options = RJ_NEW(struct rj_driver_options);
    if (options != NULL && (options->reader = rj_settings_reader_create()) == NULL) {
        free(options);
        return NULL;
    }
    return options;
}

static void free_eal_arguments(struct rj_eal_choice *eal)
{
    for (int index = 0; index < eal->argument_count; index++) {
        free(eal->arguments[index]);
    }
    free(eal->arguments);
    eal->arguments = NULL;
    eal->argument_count = 0;
}

void rj_driver_options_destroy(struct rj_driver_options *options)
{
    if (options != NULL) {
        rj_settings_reader_destroy(options->reader);
        free_eal_arguments(&options->eal);
        free(options);
    }
}

/* A program that does not look at what rj_driver_options_create() returned gets an error later. */
static bool exist(const struct rj_driver_options *options, struct rj_fault *fault)
{
    return options != NULL || rj_fail_memory(fault);
}

bool rj_driver_options_set(struct rj_driver_options *options, const char *name, const char *value,
                           struct rj_driver_error *error)
{
    struct rj_fault fault;
    return (exist(options, &fault) &&
            rj_settings_read_value(options->reader, name, value, &fault)) ||
           rj_driver_report(error, RJ_DRIVER_ERROR_SETTING, &fault);
}

bool rj_driver_options_load_file(struct rj_driver_options *options, const char *path,
                                 struct rj_driver_error *error)
{
    struct rj_fault fault;
    return (exist(options, &fault) && rj_settings_read_file(options->reader, path, &fault)) ||
           rj_driver_report(error, RJ_DRIVER_ERROR_SETTING, &fault);
}

bool rj_driver_options_load_environment(struct rj_driver_options *options,
                                        struct rj_driver_error *error)
{
    struct rj_fault fault;
    return (exist(options, &fault) &&
            rj_settings_read_environment(options->reader, environ, &fault)) ||
           rj_driver_report(error, RJ_DRIVER_ERROR_SETTING, &fault);
}

void rj_driver_options_set_eal_arguments(struct rj_driver_options *options, int count,
                                         const char *const *arguments)
{
    if (options == NULL) {
        return;
    }
    struct rj_eal_choice *eal = &options->eal;
    free_eal_arguments(eal);
    eal->arguments = count > 0 ? rj_allocate((size_t)count * sizeof(*eal->arguments)) : NULL;
    while (eal->arguments != NULL && eal->argument_count < count &&
           (eal->arguments[eal->argument_count] =
                rj_copy_text(rj_text_of(arguments[eal->argument_count]))) != NULL) {
        eal->argument_count++;
    }
    options->lacks_memory = eal->argument_count < count;
}

void rj_driver_options_use_running_eal(struct rj_driver_options *options)
{
    if (options != NULL) {
        options->eal.is_running = true;
    }
}

void rj_driver_options_set_log(struct rj_driver_options *options, rj_driver_log_function *function,
                               void *context)
{
    if (options != NULL) {
        options->log = function;
        options->log_context = context;
    }
}
