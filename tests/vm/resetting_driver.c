/* A driver that resets its devices at each SIGUSR1, as a NIC would ask it to. Emulated NICs never
 * do. Its one argument is a settings file. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/runtime/driver.h"
#include "include/ramjet_driver.h"

int main(int count, char **arguments)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    struct rj_driver_options *options = rj_driver_options_create();
    struct rj_driver_error error = {.message = "give a settings file"};
    struct rj_driver *driver = NULL;
    if (count == 2 && rj_driver_options_load_file(options, arguments[1], &error)) {
        driver = rj_driver_start(options, &error);
    }
    rj_driver_options_destroy(options);
    if (driver == NULL) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    for (int number; sigwait(&signals, &number) == 0 && number == SIGUSR1;) {
        for (int path = 0; path < RJ_MAX_PORTS; path++) {
            if (driver->paths.devices[path] != NULL) {
                rj_device_request_reset(driver->paths.devices[path]);
            }
        }
    }
    rj_driver_close(driver);
    return EXIT_SUCCESS;
}
