/* What the port tests share. They run in a network namespace of their own, where the host allows.
 */
#pragma once

#include "dpdk_driver/port/port.h"
#include "dpdk_driver/port/system.h"
#include "dpdk_driver/port/thread.h"
#include "tests/support/check.h"

/* Runs `step` until `condition` holds. */
#define AWAIT(condition, step)                                                        \
    for (int64_t deadline = rj_port_monotonic_ns() + 30 * RJ_SECOND; !(condition);) { \
        assert_true(rj_port_monotonic_ns() < deadline);                               \
        step;                                                                         \
        rj_sleep(200 * RJ_MICROSECOND);                                               \
    }

struct packet {
    struct rj_packet_note note;
    size_t length;
    uint8_t bytes[UINT16_MAX];
};

/* Before any thread starts. */
void enter_namespace(void);

/* Skips the test if there is no namespace to change. */
void run_in_namespace(const char *command);

/* False if the port did not take it. `note` may be NULL. */
bool send_packet(struct rj_port *port, const struct rj_packet_note *note, const void *bytes,
                 size_t length);

/* NULL if there is none. It is valid until this thread's next call. */
const struct packet *poll_packet(struct rj_port *port);
const struct packet *await_packet(struct rj_port *port);

unsigned mbufs_in_use(const struct rj_port *port);

int run_plain_tests(void);
int run_eal_tests(void); /* which start EAL for the rest */
int run_device_tests(void);
int run_kernel_tests(void);
