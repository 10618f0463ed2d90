#include "dpdk_driver/port/system.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int64_t rj_port_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * RJ_SECOND + now.tv_nsec;
}

int64_t rj_port_read_number(int64_t otherwise, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof(path), path_format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return otherwise;
    }
    char line[32];
    bool has_line = fgets(line, sizeof(line), file) != NULL;
    fclose(file);
    char *end = line;
    int64_t number = has_line ? strtoll(line, &end, 0) : 0;
    return end != line ? number : otherwise;
}

int rj_port_find_descriptor(bool (*matches)(int descriptor, const void *wanted), const void *wanted)
{
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL) {
        return -1;
    }
    int found = -1;
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > found && matches(descriptor, wanted)) {
            found = descriptor;
        }
    }
    closedir(folder);
    return found;
}

void rj_port_close_descriptor(int *descriptor)
{
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    *descriptor = -1;
}
