/* Small services of the operating system that several parts of the ports need. */
#pragma once

#include "shm/fault.h"

int64_t rj_port_monotonic_ns(void);

/* The number that a file of /proc or /sys starts with, or `otherwise`. */
int64_t rj_port_read_number(int64_t otherwise, const char *path_format, ...) RJ_PRINTF(2);

/* Closes a descriptor unless it is -1, and makes it -1. */
void rj_port_close_descriptor(int *descriptor);
