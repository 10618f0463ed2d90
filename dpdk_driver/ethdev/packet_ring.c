#include "dpdk_driver/ethdev/packet_ring.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/if_ether.h>
#include <linux/if_packet.h>

#include "dpdk_driver/port/system.h"

static int get_option(int descriptor, int name)
{
    int value = 0;
    getsockopt(descriptor, SOL_PACKET, name, &value, &(socklen_t){sizeof(value)});
    return value;
}

static bool is_fanned_out_on(int descriptor, const void *interface_index)
{
    struct sockaddr_ll address = {0};
    socklen_t length = sizeof(address);
    return getsockname(descriptor, (struct sockaddr *)&address, &length) == 0 &&
           address.sll_family == AF_PACKET &&
           address.sll_ifindex == *(const int *)interface_index &&
           get_option(descriptor, PACKET_FANOUT) != 0;
}

/* Where a socket's rings are mapped. Returns their length, or 0. */
static size_t find_mapping(int descriptor, void **address)
{
    struct stat status;
    FILE *maps = fstat(descriptor, &status) == 0 ? fopen("/proc/self/maps", "re") : NULL;
    if (maps == NULL) {
        return 0;
    }
    char name[48];
    snprintf(name, sizeof(name), "socket:[%llu]", (unsigned long long)status.st_ino);
    size_t length = 0;
    for (char line[512]; length == 0 && fgets(line, sizeof(line), maps) != NULL;) {
        if (strstr(line, name) != NULL) {
            char *dash;
            uintptr_t start = strtoull(line, &dash, 16);
            *address = (void *)start;
            length = strtoull(dash + 1, NULL, 16) - start;
        }
    }
    fclose(maps);
    return length;
}

static bool set_up_like(int descriptor, int model, const struct tpacket_req *ring,
                        int interface_index)
{
    static const int options[] = {PACKET_VERSION, PACKET_LOSS, PACKET_QDISC_BYPASS};
    for (size_t index = 0; index < RJ_COUNT_OF(options); index++) {
        int value = get_option(model, options[index]);
        if (setsockopt(descriptor, SOL_PACKET, options[index], &value, sizeof(value)) != 0) {
            return false;
        }
    }
    /* What the kernel itself sends on the interface is not for us. Old kernels lack this. */
    setsockopt(descriptor, SOL_PACKET, PACKET_IGNORE_OUTGOING, &(int){1}, sizeof(int));
    struct sockaddr_ll address = {
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = interface_index};
    return setsockopt(descriptor, SOL_PACKET, PACKET_RX_RING, ring, sizeof(*ring)) == 0 &&
           setsockopt(descriptor, SOL_PACKET, PACKET_TX_RING, ring, sizeof(*ring)) == 0 &&
           bind(descriptor, (struct sockaddr *)&address, sizeof(address)) == 0;
}

int rj_packet_ring_adopt(int interface_index, unsigned block_size, unsigned frame_size)
{
    int old = rj_port_find_descriptor(is_fanned_out_on, &interface_index);
    void *address = NULL;
    size_t length = old >= 0 ? find_mapping(old, &address) : 0;
    if (length == 0 || block_size == 0 || frame_size == 0) {
        return old;
    }
    unsigned blocks = (unsigned)(length / 2 / block_size); /* the RX ring, then the TX ring */
    struct tpacket_req ring = {block_size, blocks, frame_size, blocks * (block_size / frame_size)};
    int plain = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (plain >= 0 && set_up_like(plain, old, &ring, interface_index) &&
        mmap(address, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, plain, 0) ==
            address) {
        dup3(plain, old, O_CLOEXEC);
    }
    rj_port_close_descriptor(&plain);
    return old;
}
