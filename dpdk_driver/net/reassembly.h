/* Puts IPv4 fragments together, in a fixed number of buffers. The receiver owns it.
 *
 * DPDK's rte_ip_frag does not serve here: as packaged it takes 8 fragments, where the longest
 * datagram has 45, and it holds receive mbufs until it gives back a chain of them. */
#pragma once

#include "dpdk_driver/net/path.h"

#define RJ_REASSEMBLY_BUFFERS 32
#define RJ_REASSEMBLY_TIMEOUT_NS RJ_SECOND

struct rte_ipv4_hdr;
struct rj_reassembly;

/* NULL if memory is short. */
struct rj_reassembly *rj_reassembly_create(const struct rj_path *path);

/* Every mbuf that it gave out has been freed. NULL is ignored. */
void rj_reassembly_destroy(struct rj_reassembly *reassembly);

/* Copies a fragment, which is the `length` bytes after the IP header. If that completes a datagram,
 * it returns an mbuf with the whole IP payload in one piece, which any thread may free. */
struct rte_mbuf *rj_reassembly_add(struct rj_reassembly *reassembly, uint16_t vlan,
                                   const struct rte_ipv4_hdr *ip, const uint8_t *bytes,
                                   size_t length, int64_t now_ns);

void rj_reassembly_tick(struct rj_reassembly *reassembly, int64_t now_ns);
