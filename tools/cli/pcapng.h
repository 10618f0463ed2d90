/* Writes captured packets as pcapng. Each port is an Ethernet interface, and so is the kernel side
 * path, whose datagrams are given headers as on Linux's loopback. */
#pragma once

#include <stdio.h>

#include "shm/capture.h"

/* What a packet adds to the output beside its frame, with the block of a new interface. */
#define RJ_PCAPNG_MOST_OVERHEAD 96

struct rj_pcapng_frame {
    uint32_t length; /* as it was */
    uint32_t captured_length;
    uint8_t bytes[UINT16_MAX + 128];
};

/* The Ethernet frame of a record. */
void rj_pcapng_make_frame(struct rj_pcapng_frame *frame, const struct rj_capture_record *record,
                          const uint8_t *packet);

struct rj_pcapng {
    FILE *output;
    int64_t length; /* written so far */
    uint32_t snap_length;
    uint32_t interface_count;
    uint32_t interfaces[UINT8_MAX + 1]; /* for each record's port, its id plus one; 0 if unseen */
};

/* Failures show in ferror(output). `snap_length` is 0 if no frame is cut. */
void rj_pcapng_begin(struct rj_pcapng *pcapng, FILE *output, uint32_t snap_length);
void rj_pcapng_write(struct rj_pcapng *pcapng, const struct rj_capture_record *record,
                     const struct rj_pcapng_frame *frame);
