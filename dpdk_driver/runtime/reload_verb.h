/* `ramjetd --reload`, at both ends of the control socket.
 *
 * The request carries no setting. The driver reads its own environment, arguments and files again,
 * and answers with one message: the exit status in a byte, and then the text for the operator. */
#pragma once

#include "dpdk_driver/runtime/driver.h"
#include "dpdk_driver/settings/reader.h"

#define RJ_VERB_RELOAD "reload"

struct rj_reload_verb {
    struct rj_driver *driver;
    struct rj_settings_reader **in_force; /* a reload replaces it */
    int argument_count;
    char *const *arguments; /* as rj_settings_read_arguments() had them */
};

/* The verb, whose context is an rj_reload_verb. */
void rj_reload_serve(void *context, int connection);

/* Asks the driver of the settings' directory, prints its answer, and returns the exit status. */
int rj_reload_ask(const struct rj_settings *settings);
