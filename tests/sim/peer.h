/* A host that answers ARP, and otherwise says only what a test has it say. Watches show what it is
 * sent. Addresses are "a.b.c.d:port". */
#pragma once

#include "tests/sim/ledger.h"
#include "tests/sim/network.h"

/* A hand-made stream has 64 KiB terms, and messages that each take this much of it. */
#define SIM_HAND_MADE_FRAME 128

struct sim_peer {
    struct sim_nic nic;
    struct sim_world *world;
    struct rj_address address; /* what it sends from */
};

struct sim_peer *sim_peer(struct sim_world *world, const char *address);
void sim_peer_send(struct sim_peer *peer, const char *to, const void *payload, int32_t length);

/* As a publisher. Messages are named by number, and enter the ledger when first made. */
struct rj_setup_frame sim_setup_frame(const struct sim_ledger *stream);
void sim_make_frame(struct sim_ledger *stream, int64_t index, void *frame);
void sim_peer_set_up(struct sim_peer *peer, const char *to, const struct sim_ledger *stream);
void sim_peer_publish(struct sim_peer *peer, const char *to, struct sim_ledger *stream,
                      int64_t first, int64_t count);
void sim_peer_beat(struct sim_peer *peer, const char *to, const struct sim_ledger *stream,
                   int64_t messages, int flags);

/* As a receiver of a stream with 64 KiB terms. Its receiver id follows from its address. */
void sim_peer_report(struct sim_peer *peer, const char *to, const struct sim_ledger *stream,
                     int64_t position, int32_t window, int flags);
void sim_peer_nak(struct sim_peer *peer, const char *to, const struct sim_ledger *stream,
                  int64_t position, int32_t length);
