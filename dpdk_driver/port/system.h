/* Small services of the operating system that several parts of the ports need. */
#pragma once

#include "shm/fault.h"

int64_t rj_port_monotonic_ns(void);

/* The number that a file of /proc or /sys starts with, or `otherwise`. */
int64_t rj_port_read_number(int64_t otherwise, const char *path_format, ...) RJ_PRINTF(2);

/* The highest of this process's descriptors that `matches`, or -1. It finds the sockets that DPDK's
 * drivers keep to themselves. */
int rj_port_find_descriptor(bool (*matches)(int descriptor, const void *wanted),
                            const void *wanted);

/* Closes a descriptor unless it is -1, and makes it -1. */
void rj_port_close_descriptor(int *descriptor);
