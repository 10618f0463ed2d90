/* libramjet_driver: Ramjet's media driver, inside your own process.
 *
 *     struct rj_driver_error error;
 *     struct rj_driver_options *options = rj_driver_options_create();
 *     rj_driver_options_set(options, "aeron.threading.mode", "INVOKER", &error);
 *     struct rj_driver *driver = rj_driver_start(options, &error);
 *     rj_driver_options_destroy(options);
 *     while (!rj_driver_is_terminating(driver)) {
 *         rj_driver_work(driver);
 *         ... offer and poll, through any Aeron client attached to rj_driver_directory(driver) ...
 *     }
 *     rj_driver_close(driver);
 *
 * A process may run several drivers, each with its own directory and devices. They share DPDK's
 * EAL, which the first one starts and which stays until the process ends. The library installs no
 * signal handler, its threads take no signal, and it leaves the caller's CPU affinity as it was.
 *
 * Every `error` may be NULL, and is written only on failure. */
#ifndef RAMJET_DRIVER_H
#define RAMJET_DRIVER_H

#include <stdbool.h>
#include <stdint.h>

#include "ramjet_version.h"

#ifdef __cplusplus
extern "C" {
#endif

#define RJ_DRIVER_API __attribute__((visibility("default")))

struct rj_driver;
struct rj_driver_options;

/* Later releases may add codes. */
enum rj_driver_error_code {
    RJ_DRIVER_ERROR_SETTING = 1,          /* a bad name, value, file or combination of settings */
    RJ_DRIVER_ERROR_DIRECTORY_IN_USE = 2, /* a live driver has the directory */
    RJ_DRIVER_ERROR_DIRECTORY = 3,        /* the directory cannot be made or trusted */
    RJ_DRIVER_ERROR_MEMORY = 4,           /* too few huge pages, or too little space or memory */
    RJ_DRIVER_ERROR_DEVICE = 5,           /* EAL or a port did not start */
    RJ_DRIVER_ERROR_SYSTEM = 6,           /* the host refused something else, such as a thread */
};

struct rj_driver_error {
    enum rj_driver_error_code code;
    int os_error;       /* the errno behind it, or 0 */
    char message[1024]; /* the cause and the cure; always terminated */
};

enum rj_driver_log_level {
    RJ_DRIVER_LOG_ERROR = 0,
    RJ_DRIVER_LOG_WARNING = 1,
    RJ_DRIVER_LOG_INFO = 2,
    RJ_DRIVER_LOG_TRACE = 3,
};

/* Takes one event as one line: no newline at its end, and control characters written as \xNN.
 * Calls for one driver never overlap. They come from rj_driver_start(), rj_driver_close() and the
 * driver's logging thread, and it must not call back into the driver. While it blocks, those two
 * calls wait; the driver goes on, and drops and counts the lines that it has no room for. */
typedef void rj_driver_log_function(void *context, enum rj_driver_log_level level,
                                    const char *line);

/* The library's release, such as "1.2.3". */
RJ_DRIVER_API const char *rj_driver_version(void);

/* Options: one thread at a time. They begin with every setting at its default, and the environment
 * is not read unless you ask. Of two values for one setting, the later wins. */

/* NULL if memory is short. The calls that take options accept that NULL, and those with an `error`
 * then fail with RJ_DRIVER_ERROR_MEMORY. */
RJ_DRIVER_API struct rj_driver_options *rj_driver_options_create(void);

/* NULL is ignored. A driver keeps a copy of the options that it was started with. */
RJ_DRIVER_API void rj_driver_options_destroy(struct rj_driver_options *options);

/* Sets one setting by the name that a properties file gives it: "aeron.dir",
 * "ramjet.port.0.device". False for an unknown ramjet.* name or a bad value. */
RJ_DRIVER_API bool rj_driver_options_set(struct rj_driver_options *options, const char *name,
                                         const char *value, struct rj_driver_error *error);

/* Reads a properties file. */
RJ_DRIVER_API bool rj_driver_options_load_file(struct rj_driver_options *options, const char *path,
                                               struct rj_driver_error *error);

/* Reads the AERON_* and RAMJET_* variables. */
RJ_DRIVER_API bool rj_driver_options_load_environment(struct rj_driver_options *options,
                                                      struct rj_driver_error *error);

/* Arguments for EAL, without a program name. They are copied, and added to those that the driver
 * works out from its settings. Only the first driver of a process can use them. */
RJ_DRIVER_API void rj_driver_options_set_eal_arguments(struct rj_driver_options *options, int count,
                                                       const char *const *arguments);

/* Says that the application has called rte_eal_init() itself. The driver then leaves EAL's
 * arguments and log alone, and touches only the devices that its settings name. */
RJ_DRIVER_API void rj_driver_options_use_running_eal(struct rj_driver_options *options);

/* Where log lines go. By default, and with NULL, they are printed on stdout. */
RJ_DRIVER_API void rj_driver_options_set_log(struct rj_driver_options *options,
                                             rj_driver_log_function *function, void *context);

/* Starts a driver. Clients can attach as soon as it returns, though a port's link may come up
 * later. On failure it returns NULL and leaves no thread, file or open device behind. */
RJ_DRIVER_API struct rj_driver *rj_driver_start(const struct rj_driver_options *options,
                                                struct rj_driver_error *error);

/* Whether aeron.threading.mode is INVOKER, so that the application must call rj_driver_work(). */
RJ_DRIVER_API bool rj_driver_needs_invoking(const struct rj_driver *driver);

/* One duty cycle of receiver, sender and conductor. Returns 0 if there was nothing to do, and
 * always in the other threading modes. It never waits. Call it from one thread at a time, and well
 * within every client's driver timeout: it keeps the heartbeat. The first call registers its thread
 * as a DPDK lcore, if it is not one. */
RJ_DRIVER_API int rj_driver_work(struct rj_driver *driver);

/* For a loop that should not spin: given the work done in the last round, waits as
 * aeron.shared.idle.strategy says. On the thread that calls rj_driver_work(). */
RJ_DRIVER_API void rj_driver_idle(struct rj_driver *driver, int work);

/* These four are safe from any thread, until rj_driver_close(). */

/* The absolute path that clients attach to. */
RJ_DRIVER_API const char *rj_driver_directory(const struct rj_driver *driver);

/* Whether a client has asked the driver to end, and aeron.driver.termination.validator allows it.
 * The driver goes on working until it is closed. */
RJ_DRIVER_API bool rj_driver_is_terminating(const struct rj_driver *driver);

/* Whether ramjet.port.<port> exists and its link is up. */
RJ_DRIVER_API bool rj_driver_link_is_up(const struct rj_driver *driver, int port);

/* For a watchdog: the longest that any agent has now gone without starting a duty cycle, or that
 * the housekeeper has been at one round of work, in nanoseconds. */
RJ_DRIVER_API int64_t rj_driver_stalled_ns(const struct rj_driver *driver);

/* Sends what publishers had offered, for up to ramjet.stop.timeout. Then stops the threads, tells
 * clients that the driver has shut down, deletes its logs and closes its ports. With
 * ramjet.resume=on it only stops the threads and closes its ports, and the next driver in the
 * directory carries on. No other call on this driver may be running, or follow. NULL is ignored. */
RJ_DRIVER_API void rj_driver_close(struct rj_driver *driver);

#ifdef __cplusplus
}
#endif

#endif
