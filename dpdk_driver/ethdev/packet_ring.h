/* DPDK's af_packet driver puts its socket in a fan-out group that has the kernel join IP fragments.
 * The whole datagram is then cut to the size of a ring's frame, and so lost however often it is
 * sent. A socket cannot leave its group, so a plain one takes its place. Private to the ports. */
#pragma once

/* For a device that has just been made on that interface, with rings of that shape. Returns the
 * driver's descriptor, which stays the driver's to close, or -1 if it was not found. */
int rj_packet_ring_adopt(int interface_index, unsigned block_size, unsigned frame_size);
