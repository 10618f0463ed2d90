/* capture.dat: copies of packets on their way from the driver's agents to one reader.
 *
 *   1. The reader locks RJ_PRESENCE_CAPTURE, and adds one to the counter RJ_DRIVER_CAPTURES.
 *   2. The driver makes the file afresh, starts copying, and releases that number in `request`.
 *   3. The reader closes or dies, and the kernel drops its lock.
 *   4. The driver stops copying and deletes the file.
 *
 * A reader that wants a filter or a snap length also locks RJ_PRESENCE_CAPTURE_CHOICE in step 1. In
 * step 2 the driver then copies nothing until the reader has filled in `choice`, and it answers. A
 * driver of 0.1.0 leaves `takes_choice` at 0, and its file ends before `choice`.
 *
 * Each agent has a ring of its own. It never waits: a packet with no room is counted instead. */
#pragma once

#include "shm/address.h"
#include "shm/client_table.h"
#include "shm/presence.h"

#define RJ_CAPTURE_FILE "capture.dat"
#define RJ_PRESENCE_CAPTURE RJ_PRESENCE_SLOT(RJ_CLIENT_SLOTS)
#define RJ_PRESENCE_CAPTURE_CHOICE (RJ_PRESENCE_CAPTURE + 1)
#define RJ_CAPTURE_RINGS 3
#define RJ_CAPTURE_CAPACITY (INT64_C(8) << 20)
#define RJ_CAPTURE_KERNEL UINT8_MAX
#define RJ_CAPTURE_MOST_INSTRUCTIONS 1024

/* The packet follows it: an Ethernet frame, or from the kernel side path a bare UDP payload. */
struct rj_capture_record {
    int64_t epoch_ns;
    uint16_t length;
    uint8_t port; /* the DPDK port's number in the settings, or RJ_CAPTURE_KERNEL */
    uint8_t is_sent;
    struct rj_shared_address local; /* both only for the kernel side path */
    struct rj_shared_address peer;
    uint32_t cut_bytes; /* that the snap length took off its end */
};
RJ_ASSERT_SIZE(rj_capture_record, 56);

struct rj_capture_ring {
    _Alignas(2 * RJ_CACHE_LINE) int64_t written;
    int64_t drops;
    _Alignas(2 * RJ_CACHE_LINE) int64_t read;
    /* A record that crosses the capacity runs on into the spare bytes, so that it is in one piece.
     */
    _Alignas(2 * RJ_CACHE_LINE)
        uint8_t bytes[RJ_CAPTURE_CAPACITY + sizeof(struct rj_capture_record) + UINT16_MAX];
};

/* Classic BPF, laid out as libpcap's struct bpf_insn. */
struct rj_capture_instruction {
    uint16_t code;
    uint8_t if_true;
    uint8_t if_false;
    uint32_t constant;
};

enum rj_capture_answer {
    RJ_CAPTURE_UNANSWERED,
    RJ_CAPTURE_APPLIED,  /* to the frames of DPDK ports; the kernel's have no headers to match */
    RJ_CAPTURE_DECLINED, /* every packet is copied whole */
};

struct rj_capture_choice {
    int32_t is_made; /* the reader releases this, last */
    int32_t answer;  /* an enum rj_capture_answer, which the driver releases */
    uint32_t snap_length;
    uint32_t instruction_count; /* 0 for every packet; more than there is room for is declined */
    struct rj_capture_instruction instructions[RJ_CAPTURE_MOST_INSTRUCTIONS];
};

struct rj_capture_file {
    int64_t request;
    int64_t takes_choice;
    struct rj_capture_ring rings[RJ_CAPTURE_RINGS];
    struct rj_capture_choice choice;
};
RJ_ASSERT_OFFSET(rj_capture_file, rings, 128);

/* For the ring's one writer. It stays inside the ring whatever the reader has stored there. */
void rj_capture_write(struct rj_capture_ring *ring, const struct rj_capture_record *record,
                      const void *packet);

/* Copies the oldest record and returns its packet, or NULL if there is none before `end`, which is
 * a value acquired from `written`. */
const uint8_t *rj_capture_peek(const struct rj_capture_ring *ring, int64_t end,
                               struct rj_capture_record *record);

/* Gives the room of that record back. */
void rj_capture_consume(struct rj_capture_ring *ring, const struct rj_capture_record *record);
