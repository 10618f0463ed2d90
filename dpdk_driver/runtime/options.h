/* The inside of the embedding API's options and errors. */
#pragma once

#include "dpdk_driver/runtime/paths.h"
#include "dpdk_driver/settings/reader.h"
#include "include/ramjet_driver.h"

/* How a driver that takes over has the live one stop. It returns once that has unlocked the
 * directory, and `with_devices` has closed its devices too. */
struct rj_predecessor_call {
    bool (*ask_to_let_go)(void *context, const char *directory, bool with_devices,
                          struct rj_fault *fault); /* NULL unless it takes over */
    void *context;
};

struct rj_driver_options {
    struct rj_predecessor_call predecessor;
    struct rj_settings_reader *reader;
    struct rj_eal_choice eal;
    rj_driver_log_function *log;
    void *log_context;
    struct rj_wakeup
        *terminating;  /* or NULL; signalled once a client has asked the driver to end */
    bool lacks_memory; /* a setter that cannot fail did; the start reports it */
};

/* Copies a fault into `error`, which may be NULL. A lack of memory overrides `code`. Always false.
 */
bool rj_driver_report(struct rj_driver_error *error, enum rj_driver_error_code code,
                      const struct rj_fault *fault);
