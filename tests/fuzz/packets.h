/* The streams that the `packets` target has established before each input. A stream's number is its
 * stream id and its session id, and its term ids wrap after the first. */
#pragma once

#include "tests/fuzz/fuzz.h"
#include "tests/sim/peer.h"

#define PEER "10.0.0.9:7000"
#define FIRST_TERM_ID 2147483647

/* A record is an Ethernet frame. Unless its kind says otherwise, these are made right. */
#define KEEPS_LENGTHS 1
#define KEEPS_CHECKSUMS 2

enum stream_number {
    IN_UNICAST = 1,
    IN_MULTICAST,
    IN_MERGED,
    IN_RESPONSE, /* has no image until the input gives it one */
    OUT_UNICAST, /* asks for that response */
    OUT_DYNAMIC,
    OUT_MULTICAST,
    STREAM_END,
};

/* Where the peer sends a stream's frames. */
extern const char *const stream_addresses[STREAM_END];
