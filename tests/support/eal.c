#include "tests/support/eal.h"

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_eal.h>

void test_eal_start(int megabytes)
{
    static bool is_started;
    if (is_started) {
        return;
    }
    char words[][32] = {
        "test", "--no-pci", "--no-huge", "--no-shconf", "--no-telemetry", "--log-level=*:error",
        "",     ""};
    enum {
        MEMORY = 6,
        CORE = 7,
        COUNT = 8
    };
    snprintf(words[MEMORY], sizeof(words[MEMORY]), "-m%d", megabytes);
    snprintf(words[CORE], sizeof(words[CORE]), "--lcores=0@%d", sched_getcpu());
    char *arguments[COUNT];
    for (int index = 0; index < COUNT; index++) {
        arguments[index] = words[index];
    }
    cpu_set_t affinity;
    sched_getaffinity(0, sizeof(affinity), &affinity);
    if (rte_eal_init(COUNT, arguments) < 0) {
        fprintf(stderr, "DPDK's EAL did not start\n");
        exit(EXIT_FAILURE);
    }
    sched_setaffinity(0, sizeof(affinity), &affinity);
    is_started = true;
}
