/* Every reach into a PMD's insides, past DPDK's public API. Each names the test in
 * tests/unit/port/test_device.c that fails when DPDK changes under it. The one reach into EAL's is
 * in eal/lcore.c. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>

/* Older releases of af_packet put the socket in a fan-out group that has the kernel join IP
 * fragments. The whole datagram is then cut to the size of a ring's frame, and so lost however
 * often it is sent. A socket cannot leave its group, so a plain one takes its place.
 *
 * For a device that has just been made on that interface, with rings of that shape. Returns the
 * PMD's descriptor, which stays the PMD's to close, or -1 if it was not found.
 * Test: af_packet_follows_its_interface. */
int rj_insides_replace_packet_socket(int interface_index, unsigned block_size, unsigned frame_size);

/* Closing an af_xdp device can leave its sockets open, and so bound to the interface's queues, with
 * only their rings unmapped. This calls `close_device`, and closes any that it left so.
 * Test: test_restarts_times_one_pause_for_each_driver, in tests/system/perf_test.py. */
void rj_insides_close_af_xdp(void (*close_device)(void *context), void *context);

/* memif maps its rings and buffers without touching them, which would leave a page fault for the
 * polling thread in each. It does not say where they are.
 * Test: a_memif_has_its_pages_before_its_link_is_up. */
void rj_insides_fault_in_memif(void);

/* A closed memif server leaves its listener with EAL's interrupt thread, tied to freed memory. EAL
 * needs that descriptor to stay valid, so it is made one that never fires.
 * Test: a_closed_memif_listens_no_more. */
void rj_insides_silence_memif_listener(const struct sockaddr *address, socklen_t length);

/* A bond polls the links of members that claim no interrupt for them. The claim is often empty:
 * under VFIO, in a guest above all, the interrupt may never come. This withdraws it. Test:
 * a_link_interrupt_can_be_hidden. */
void rj_insides_hide_link_interrupt(uint16_t id);
