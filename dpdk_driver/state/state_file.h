/* resume.dat: what a successor needs to carry on, beyond what is in cnc.dat and the logs.
 *
 *   header | receivers | cells
 *
 * The conductor keeps records in the cells (state.h), and the sender keeps a row for each remote
 * receiver (receivers.h). This is a stored format: later releases must read it. Nothing here does
 * I/O, and whoever reads the file trusts none of it. */
#pragma once

#include "dpdk_driver/base/address.h"
#include "shm/fault.h"

#define RJ_STATE_FILE "resume.dat"
#define RJ_STATE_MAGIC UINT64_C(0x0200544a4d4152ff)
#define RJ_STATE_VERSION 1
#define RJ_STATE_CELL_PAYLOAD 216

/* Never changes once it is written. */
struct rj_state_identity {
    uint64_t magic;
    int32_t version;
    int32_t first_counter;  /* counters below it are laid out anew by each driver */
    int64_t start_epoch_ms; /* that of its cnc.dat */
    int32_t receiver_count;
    int32_t cell_count;
    uint32_t unused;
    uint32_t checksum;
};

struct rj_state_commit {
    int64_t transaction;
    int64_t command_head;  /* commands before it in the ring are done, or are in records */
    uint64_t record_sum;   /* of the checksums of the records that are alive */
    int32_t is_incomplete; /* some record found no room */
    uint32_t checksum;
};

struct rj_state_header {
    struct rj_state_identity identity;
    int64_t transaction; /* the last one that counts. Storing it commits */
    int32_t extent;      /* no cell at or past it has been used */
    int32_t trials;      /* successors in a row that began to resume, and did not get going */
    int32_t has_crashed; /* the last successor did, soon after it had resumed */
    uint8_t unused_1[4];
    struct rj_state_commit commits[2]; /* by the transaction's lowest bit */
    uint8_t unused_2[128];
    char huge_folder[1024]; /* the drivers' folder on hugetlbfs; empty if they have none */
};
RJ_ASSERT_OFFSET(rj_state_header, transaction, 40);
RJ_ASSERT_OFFSET(rj_state_header, commits, 64);
RJ_ASSERT_SIZE(rj_state_header, 1280);

struct rj_saved_receiver {
    int64_t publication_id;
    int64_t endpoint_id;
    int32_t session_id;
    int32_t stream_id;
    int64_t receiver_id;
    struct rj_address address;
    uint32_t unused;
    uint32_t checksum;
    int32_t flags; /* 0 in a free row */
};
RJ_ASSERT_SIZE(rj_saved_receiver, 64);

/* A record is a chain of cells, and is alive from one transaction until another. */
struct rj_state_cell {
    int64_t born; /* 0 in all but the first cell of a record */
    int64_t died;
    int64_t order; /* from here on, all but `next` is in the first cell only */
    int32_t kind;
    int32_t length;
    uint32_t checksum;
    int32_t next;
    uint8_t payload[RJ_STATE_CELL_PAYLOAD];
};
RJ_ASSERT_SIZE(rj_state_cell, 256);

/* One process's view. The identity is a private copy. */
struct rj_state_file {
    struct rj_state_header *header; /* NULL if the driver keeps no state */
    struct rj_saved_receiver *receivers;
    struct rj_state_cell *cells;
    struct rj_state_identity identity;
    /* For the simulator, which ends a driver between any two writes. Otherwise NULL. */
    void (*before_write)(void *context);
    void *context;
};

/* `cells_length` is in bytes. */
int64_t rj_state_file_length(int32_t receiver_count, int64_t cells_length);

/* Lays out zeroed memory of that length, for the cnc.dat and the counters that `identity` names. */
void rj_state_file_format(struct rj_state_file *file, void *memory, int64_t length,
                          struct rj_state_identity identity);

/* Checks the identity of a mapped file. It only reads. */
bool rj_state_file_attach(struct rj_state_file *file, void *memory, int64_t length,
                          struct rj_fault *fault);

/* CRC-32C. */
uint32_t rj_state_checksum(const void *bytes, size_t length, uint32_t earlier);

/* Of a struct, up to its field `checksum`. */
#define RJ_STATE_CHECKSUM_OF(pointer) \
    rj_state_checksum((pointer), offsetof(__typeof__(*(pointer)), checksum), RJ_STATE_VERSION)

/* Comes before each write whose order matters. Only a later process reads them, so it is enough
 * that the compiler keeps that order. */
static inline void rj_state_file_order(const struct rj_state_file *file)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (rj_unlikely(file->before_write != NULL)) {
        file->before_write(file->context);
    }
}

#define rj_fail_damaged(fault, what) \
    rj_fail((fault), RJ_FAULT_GENERIC, RJ_STATE_FILE " is damaged: %s", (what))
