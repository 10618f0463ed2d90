#include "tools/perf/rig/host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "tools/perf/output/text.h"

#define HUGE_PAGES "/sys/kernel/mm/hugepages/hugepages-2048kB/"
#define LINE_SIZE 4096

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* What follows `key` and its colon on the first line that starts with it; empty if none does. */
static const char *read_value(const char *path, const char *key, char line[LINE_SIZE])
{
    const char *value = "";
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return value;
    }
    while (*value == '\0' && fgets(line, LINE_SIZE, file) != NULL) {
        if (starts_with(line, key)) {
            line[strcspn(line, "\n")] = '\0';
            value = line + strlen(key) + strspn(line + strlen(key), ": \t");
        }
    }
    fclose(file);
    return value;
}

static int64_t read_number(const char *path)
{
    char line[LINE_SIZE];
    return strtoll(read_value(path, "", line), NULL, 10);
}

int64_t perf_free_huge_pages(void)
{
    return read_number(HUGE_PAGES "free_hugepages") - read_number(HUGE_PAGES "resv_hugepages");
}

json_t *perf_describe_host(const struct perf_clock *clock)
{
    char line[LINE_SIZE];
    struct utsname system = {0};
    uname(&system);
    json_t *host = json_object();
    perf_set_text(host, "cpu", read_value("/proc/cpuinfo", "model name", line));
    perf_set_integer(host, "cpus", sysconf(_SC_NPROCESSORS_ONLN));
    json_object_set_new(
        host, "virtual_machine",
        json_boolean(strstr(read_value("/proc/cpuinfo", "flags", line), " hypervisor")));
    perf_set_text(host, "isolated_cpus", read_value("/sys/devices/system/cpu/isolated", "", line));
    perf_set_text(host, "governor",
                  read_value("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "", line));
    perf_set_integer(host, "memory_bytes", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    perf_set_integer(host, "free_huge_pages", perf_free_huge_pages());
    perf_set_text(host, "kernel", system.release);
    perf_set_text(host, "clock", clock->uses_tsc ? "tsc" : "monotonic");
    perf_set_integer(host, "clock_hz", perf_clock_to_ticks(clock, RJ_SECOND));
    return host;
}

static bool is_driver_file(const char *line, const struct perf_site *site)
{
    bool is_dpdk_memory = strstr(line, "map_") != NULL;
    return strstr(line, ".logbuffer") != NULL || strstr(line, "cnc.dat") != NULL ||
           (!is_dpdk_memory &&
            (strstr(line, site->directory) != NULL ||
             (site->huge_directory[0] != '\0' && strstr(line, site->huge_directory) != NULL)));
}

struct perf_memory perf_measure_memory(pid_t process, const struct perf_site *site)
{
    struct perf_memory memory = {0};
    char line[LINE_SIZE];
    snprintf(line, sizeof(line), "/proc/%d/smaps", process);
    FILE *file = fopen(line, "re");
    if (file == NULL) {
        return memory;
    }
    bool is_file = false;
    while (fgets(line, sizeof(line), file) != NULL) {
        size_t word = strcspn(line, " ");
        bool is_huge =
            starts_with(line, "Shared_Hugetlb:") || starts_with(line, "Private_Hugetlb:");
        if (word > 0 && line[word - 1] != ':') { /* the heading of a mapping */
            is_file = is_driver_file(line, site);
        } else if (is_huge || starts_with(line, "Rss:")) {
            int64_t bytes = strtoll(line + word, NULL, 10) * 1024;
            *(is_file ? &memory.files : &memory.other) += bytes;
            memory.huge_files += is_file && is_huge ? bytes : 0;
        }
    }
    fclose(file);
    return memory;
}
