#include "tools/cli/host.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Fills `path` with the root and then the caller's formatted arguments. */
#define FORMAT_PATH(path, root, format)                                      \
    do {                                                                     \
        va_list arguments;                                                   \
        va_start(arguments, format);                                         \
        size_t used = (size_t)snprintf(path, PATH_MAX / 2, "%.2000s", root); \
        vsnprintf((path) + used, PATH_MAX - used, format, arguments);        \
        va_end(arguments);                                                   \
    } while (0)

static struct rj_host_text find_line(const char *path, const char *start)
{
    struct rj_host_text found = {""};
    FILE *file = fopen(path, "re");
    char line[sizeof(found.text)];
    while (file != NULL && fgets(line, sizeof(line), file) != NULL) {
        if (strncmp(line, start, strlen(start)) == 0) {
            const char *rest = line + strlen(start);
            rest += strspn(rest, " \t");
            memcpy(found.text, rest, strcspn(rest, "\n"));
            break;
        }
    }
    if (file != NULL) {
        fclose(file);
    }
    return found;
}

struct rj_host_text rj_host_line(const char *root, const char *format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, root, format);
    return find_line(path, "");
}

int64_t rj_host_number(const char *root, int64_t otherwise, const char *format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, root, format);
    struct rj_host_text line = find_line(path, "");
    char *end;
    int64_t number = strtoll(line.text, &end, 0);
    return end != line.text ? number : otherwise;
}

struct rj_host_text rj_host_field(const char *root, const char *path, const char *name)
{
    char whole[PATH_MAX];
    snprintf(whole, sizeof(whole), "%s%s", root, path);
    return find_line(whole, name);
}

struct rj_host_text rj_host_link(const char *root, const char *format, ...)
{
    char path[PATH_MAX];
    char target[PATH_MAX] = {0};
    FORMAT_PATH(path, root, format);
    struct rj_host_text name = {""};
    if (readlink(path, target, sizeof(target) - 1) > 0) {
        snprintf(name.text, sizeof(name.text), "%s", basename(target));
    }
    return name;
}

bool rj_host_stat(const char *root, struct stat *status, const char *format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, root, format);
    return stat(path, status) == 0;
}

glob_t rj_host_glob(const char *root, const char *format, ...)
{
    char pattern[PATH_MAX];
    FORMAT_PATH(pattern, root, format);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t index = 0; index < found.gl_pathc; index++) {
        char *path = found.gl_pathv[index];
        const char *rest = path + strnlen(path, strlen(root));
        memmove(path, rest, strlen(rest) + 1);
    }
    return found;
}

cpu_set_t rj_host_parse_cpus(const char *list)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    while (isdigit((unsigned char)*list)) {
        char *end;
        size_t first = strtoul(list, &end, 10);
        size_t last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (size_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++) {
            CPU_SET(cpu, &cpus);
        }
        list = end + (*end == ',');
    }
    return cpus;
}

struct rj_host_text rj_host_format_cpus(const cpu_set_t *cpus)
{
    struct rj_host_text list = {""}; /* has room for the longest */
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus)) {
            continue;
        }
        size_t first = cpu;
        while (CPU_ISSET(cpu + 1, cpus)) {
            cpu++;
        }
        size_t used = strlen(list.text);
        used += (size_t)snprintf(list.text + used, sizeof(list.text) - used, "%s%zu",
                                 used > 0 ? "," : "", first);
        if (cpu > first) {
            snprintf(list.text + used, sizeof(list.text) - used, "-%zu", cpu);
        }
    }
    return list;
}
