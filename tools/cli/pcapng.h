/* Writes captured packets as pcapng. Each port is an Ethernet interface, and so is the kernel side
 * path, whose datagrams are given headers as on Linux's loopback. */
#pragma once

#include <stdio.h>

#include "shm/capture.h"

struct rj_pcapng {
    FILE *output;
    uint32_t interface_count;
    uint32_t interfaces[UINT8_MAX + 1]; /* for each record's port, its id plus one; 0 if unseen */
};

/* Failures show in ferror(output). */
void rj_pcapng_begin(struct rj_pcapng *pcapng, FILE *output);
void rj_pcapng_write(struct rj_pcapng *pcapng, const struct rj_capture_record *record,
                     const uint8_t *packet);
