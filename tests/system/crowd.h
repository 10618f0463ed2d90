/* Publishers and subscribers in processes of their own, on two drivers that memif joins, for tests
 * that do them harm. Subscribers check every byte, and each publisher's order within an image. */
#pragma once

#include "tests/system/command_support.h"

#define CROWD_TO_A "aeron:udp?endpoint=" TEST_ADDRESS_A ":9000"
#define CROWD_TO_B "aeron:udp?endpoint=" TEST_ADDRESS_B ":9000"

/* So many messages take a stream with the smallest terms round its whole log. */
#define CROWD_LAP 150

/* What the two ports take for packet buffers, beside any mount. */
#define CROWD_PORT_PAGES 32

/* In memory that the test shares with the process. */
struct member {
    pid_t pid; /* 0 while it is not running */
    int (*run)(void *member);
    const char *directory;
    const char *channel;
    int32_t stream_id;
    bool is_exclusive;
    size_t length;    /* of a publisher's messages; 0 for many lengths */
    int64_t quota;    /* it pauses when `count` gets here */
    int64_t count;    /* messages sent or received */
    int64_t wrong;    /* damaged, repeated, or after a gap */
    int64_t sources;  /* how many times it has begun to hear a publisher */
    int64_t pause_ns; /* between bursts */
};

struct feed {
    struct member *publisher;
    struct member *subscriber;
};

/* The streams that no test touches: IPC on each driver, and one each way over memif. */
enum bystander {
    IPC_ON_A,
    IPC_ON_B,
    A_TO_B,
    B_TO_A,
    BYSTANDER_COUNT
};

extern struct crowd {
    struct test_daemon *drivers[2];
    struct feed bystanders[BYSTANDER_COUNT];
    const char *const *settings;
} crowd;

/* Starts the drivers, with `extra` arguments (or NULL), and the bystanders. */
void crowd_gather(const char *const *extra);

/* Starts a process like `plan` on driver 0 or 1. It publishes unless `run` says otherwise. */
struct member *crowd_add(int driver, struct member plan);
struct member *crowd_add_subscriber(int driver, const char *channel, int32_t stream_id);

/* A publisher like `plan`, and a subscriber to it. */
struct feed crowd_add_feed(int from, int to, struct member plan);

void member_start(struct member *member);

/* Both fail if the process has ended by itself. */
void member_kill(struct member *member);
void member_assert_alive(const struct member *member);

/* Waits until its count has grown by so much. */
void member_await(const struct member *member, int64_t more);

/* Waits until a bystander, or each, has gone round its log again, all in one sound image. */
void crowd_check_bystander(enum bystander which);
void crowd_check_bystanders(void);

/* From 0 to below `bound`. The seed is $TEST_SEED, else 1. */
uint64_t crowd_random(uint64_t bound);

void crowd_kill_all(void);

/* A cmocka tear-down. */
int crowd_tear_down(void **state);
