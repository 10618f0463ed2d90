/* Reading a host's /sys, /proc and /dev, which may be copies under `root`. Nothing is written, and
 * no device is opened. */
#pragma once

#include <glob.h>
#include <sched.h>
#include <sys/stat.h>

#include "shm/atomic.h"

/* Empty for a file that is missing or unreadable. */
struct rj_host_text {
    char text[4096];
};

/* The first line of a file. */
struct rj_host_text rj_host_line(const char *root, const char *format, ...) RJ_PRINTF(2);
int64_t rj_host_number(const char *root, int64_t otherwise, const char *format, ...) RJ_PRINTF(3);

/* What follows `name` and any blanks, on the line of the file that starts with it. */
struct rj_host_text rj_host_field(const char *root, const char *path, const char *name);

/* The last part of a link's target. */
struct rj_host_text rj_host_link(const char *root, const char *format, ...) RJ_PRINTF(2);

bool rj_host_stat(const char *root, struct stat *status, const char *format, ...) RJ_PRINTF(3);

/* The paths that match, without `root`. Release them with globfree(). */
glob_t rj_host_glob(const char *root, const char *format, ...) RJ_PRINTF(2);

/* From and to lists such as 0,2-3. */
cpu_set_t rj_host_parse_cpus(const char *list);
struct rj_host_text rj_host_format_cpus(const cpu_set_t *cpus);
