#include "dpdk_driver/runtime/telemetry.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_telemetry.h>
#include <rte_version.h>

#include "shm/port_counters.h"
#include "version.h"

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

#define NAME(name, label) #name,
#define KEY_SIZE 64

static struct {
    pthread_mutex_t lock;
    struct rj_list drivers;
    bool has_commands;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Under the names that `ramjet stat --json` gives them. */
static void add_counters(struct rte_tel_data *reply, const char *const *names, size_t count,
                         const struct rj_counter *counters)
{
    for (size_t index = 0; index < count; index++) {
        char key[KEY_SIZE] = "";
        for (size_t letter = 0; names[index][letter] != '\0'; letter++) {
            key[letter] = (char)tolower(names[index][letter]);
        }
        rte_tel_data_add_dict_uint(reply, key, (uint64_t)rj_counter_get(&counters[index]));
    }
}

static void describe_driver(const struct rj_telemetry *driver, struct rte_tel_data *reply)
{
    rte_tel_data_add_dict_string(reply, "version", RJ_RELEASE);
    rte_tel_data_add_dict_string(reply, "directory", driver->directory);
    rte_tel_data_add_dict_string(reply, "threading",
                                 rj_threading_mode_name(driver->settings->threads.mode));
}

static void describe_counters(const struct rj_telemetry *driver, struct rte_tel_data *reply)
{
    static const char *const system_names[] = {RJ_SYSTEM_COUNTERS(NAME)};
    static const char *const driver_names[] = {RJ_DRIVER_COUNTERS(NAME)};
    const struct rj_statistics *statistics = &driver->counters->statistics;
    add_counters(reply, system_names, RJ_COUNT_OF(system_names), statistics->system);
    add_counters(reply, driver_names, RJ_COUNT_OF(driver_names), statistics->driver);
}

static void describe_paths(const struct rj_telemetry *driver, struct rte_tel_data *reply)
{
    static const char *const names[] = {RJ_PORT_COUNTERS(NAME)};
    for (int path = 0; path < RJ_PATH_COUNT; path++) {
        const struct rj_counter *counters = driver->counters->paths[path];
        struct rte_tel_data *entry = counters != NULL ? rte_tel_data_alloc() : NULL;
        if (entry == NULL) {
            continue;
        }
        char key[KEY_SIZE] = "kernel";
        if (path != RJ_PATH_KERNEL) {
            snprintf(key, sizeof(key), "port%d", path);
        }
        rte_tel_data_start_dict(entry);
        add_counters(entry, names, RJ_COUNT_OF(names), counters);
        rte_tel_data_add_dict_container(reply, key, entry, 0);
    }
}

static const struct {
    const char *name;
    void (*describe)(const struct rj_telemetry *driver, struct rte_tel_data *reply);
    const char *help;
} commands[] = {
    {"/ramjet/info", describe_driver, "A driver's version and directory. Parameter: its number"},
    {"/ramjet/counters", describe_counters, "A driver's counters. Parameter: its number"},
    {"/ramjet/paths", describe_paths, "The counters of a driver's ports. Parameter: its number"},
};

/* Drivers are numbered from 0, which is the default, in the order of their starts. */
static const struct rj_telemetry *find(const char *parameter)
{
    char *end = NULL;
    long number = parameter != NULL ? strtol(parameter, &end, 10) : 0;
    if (number < 0 || (end != NULL && *end != '\0')) {
        return NULL;
    }
    RJ_LIST_EACH (driver, &process.drivers, struct rj_telemetry, link) {
        if (number-- == 0) {
            return driver;
        }
    }
    return NULL;
}

/* On a thread of DPDK's, which answers null to a negative result. */
static int answer(const char *command, const char *parameter, struct rte_tel_data *reply)
{
    pthread_mutex_lock(&process.lock);
    const struct rj_telemetry *driver = find(parameter);
    rte_tel_data_start_dict(reply);
    for (size_t index = 0; driver != NULL && index < RJ_COUNT_OF(commands); index++) {
        if (strcmp(command, commands[index].name) == 0) {
            commands[index].describe(driver, reply);
        }
    }
    pthread_mutex_unlock(&process.lock);
    return driver != NULL ? 0 : -1;
}

void rj_telemetry_add(struct rj_telemetry *driver)
{
    pthread_mutex_lock(&process.lock);
    if (!process.has_commands) {
        process.has_commands = true;
        rj_list_init(&process.drivers);
        for (size_t index = 0; index < RJ_COUNT_OF(commands); index++) {
            rte_telemetry_register_cmd(commands[index].name, answer, commands[index].help);
        }
    }
    rj_list_append(&process.drivers, &driver->link);
    pthread_mutex_unlock(&process.lock);
}

void rj_telemetry_remove(struct rj_telemetry *driver)
{
    if (driver->counters != NULL) {
        pthread_mutex_lock(&process.lock);
        rj_list_remove(&driver->link);
        pthread_mutex_unlock(&process.lock);
    }
}
