#include "dpdk_driver/port/system.h"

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

void rj_port_close_descriptor(int *descriptor)
{
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    *descriptor = -1;
}
