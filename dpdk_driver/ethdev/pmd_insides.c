#include "dpdk_driver/ethdev/pmd_insides.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <rte_ethdev.h>

#include "dpdk_driver/port/system.h"

#define MOST_XDP_SOCKETS 256

struct mapping {
    void *address;
    size_t length;
};

/* Calls `visit` for each of the process's mappings that has `name` in its name. */
static void visit_mappings(const char *name, void (*visit)(struct mapping mapping, void *context),
                           void *context)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (maps == NULL) {
        return;
    }
    for (char line[512]; fgets(line, sizeof(line), maps) != NULL;) {
        if (strstr(line, name) != NULL) {
            char *dash;
            uintptr_t start = strtoull(line, &dash, 16);
            visit((struct mapping){(void *)start, strtoull(dash + 1, NULL, 16) - start}, context);
        }
    }
    fclose(maps);
}

/* The highest of the process's descriptors that `matches`, or -1. */
static int find_descriptor(bool (*matches)(int descriptor, const void *wanted), const void *wanted)
{
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL) {
        return -1;
    }
    int found = -1;
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > found && matches(descriptor, wanted)) {
            found = descriptor;
        }
    }
    closedir(folder);
    return found;
}

static int get_option(int descriptor, int name)
{
    int value = 0;
    getsockopt(descriptor, SOL_PACKET, name, &value, &(socklen_t){sizeof(value)});
    return value;
}

/* A socket that set_up_like() made is another port's, and ignores what goes out. */
static bool is_pmd_socket_on(int descriptor, const void *interface_index)
{
    struct sockaddr_ll address = {0};
    socklen_t length = sizeof(address);
    return getsockname(descriptor, (struct sockaddr *)&address, &length) == 0 &&
           address.sll_family == AF_PACKET &&
           address.sll_ifindex == *(const int *)interface_index &&
           get_option(descriptor, PACKET_VERSION) == TPACKET_V2 &&
           get_option(descriptor, PACKET_IGNORE_OUTGOING) == 0;
}

static void keep_mapping(struct mapping mapping, void *kept)
{
    *(struct mapping *)kept = mapping;
}

/* Its length is 0 if the socket has no rings. */
static struct mapping find_rings(int descriptor)
{
    struct mapping rings = {0};
    struct stat status;
    if (fstat(descriptor, &status) == 0) {
        char name[48];
        snprintf(name, sizeof(name), "socket:[%llu]", (unsigned long long)status.st_ino);
        visit_mappings(name, keep_mapping, &rings);
    }
    return rings;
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

int rj_insides_replace_packet_socket(int interface_index, unsigned block_size, unsigned frame_size)
{
    int old = find_descriptor(is_pmd_socket_on, &interface_index);
    struct mapping rings = find_rings(old);
    if (rings.length == 0 || block_size == 0 || frame_size == 0) {
        return old;
    }
    unsigned blocks = (unsigned)(rings.length / 2 / block_size); /* the RX ring, then the TX ring */
    struct tpacket_req ring = {block_size, blocks, frame_size, blocks * (block_size / frame_size)};
    int plain = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (plain >= 0 && set_up_like(plain, old, &ring, interface_index) &&
        mmap(rings.address, rings.length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, plain,
             0) == rings.address) {
        dup3(plain, old, O_CLOEXEC);
    }
    rj_port_close_descriptor(&plain);
    return old;
}

struct xdp_sockets {
    int count;
    int descriptors[MOST_XDP_SOCKETS];
    ino_t inodes[MOST_XDP_SOCKETS];
};

static bool note_xdp_socket(int descriptor, const void *list)
{
    struct xdp_sockets *sockets = (struct xdp_sockets *)list;
    struct stat status;
    int domain = 0;
    getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof(domain)});
    if (domain == AF_XDP && sockets->count < MOST_XDP_SOCKETS && fstat(descriptor, &status) == 0 &&
        find_rings(descriptor).length > 0) {
        sockets->descriptors[sockets->count] = descriptor;
        sockets->inodes[sockets->count++] = status.st_ino;
    }
    return false;
}

void rj_insides_close_af_xdp(void (*close_device)(void *context), void *context)
{
    struct xdp_sockets sockets = {0};
    find_descriptor(note_xdp_socket, &sockets);
    close_device(context);
    for (int index = 0; index < sockets.count; index++) {
        int descriptor = sockets.descriptors[index];
        struct stat status;
        if (fstat(descriptor, &status) == 0 && status.st_ino == sockets.inodes[index] &&
            find_rings(descriptor).length == 0) {
            close(descriptor);
        }
    }
}

/* Never by hand: it may be another link's, and be unmapped at any time. */
static void fault_in(struct mapping mapping, void *context)
{
    (void)context;
    madvise(mapping.address, mapping.length, MADV_POPULATE_WRITE);
}

void rj_insides_fault_in_memif(void)
{
    visit_mappings("/memfd:memif_region", fault_in, NULL);
}

static bool is_listening_on(int descriptor, const void *wanted)
{
    const struct iovec *name = wanted;
    struct sockaddr_un address = {0};
    socklen_t length = sizeof(address);
    int is_listening = 0;
    socklen_t size = sizeof(is_listening);
    return getsockname(descriptor, (struct sockaddr *)&address, &length) == 0 &&
           length == name->iov_len && memcmp(&address, name->iov_base, length) == 0 &&
           getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &size) == 0 &&
           is_listening;
}

void rj_insides_silence_memif_listener(const struct sockaddr *address, socklen_t length)
{
    int listener = find_descriptor(is_listening_on, &(struct iovec){(void *)address, length});
    int silent = eventfd(0, EFD_CLOEXEC);
    if (listener >= 0 && silent >= 0) {
        dup3(silent, listener, O_CLOEXEC);
    }
    rj_port_close_descriptor(&silent);
}

void rj_insides_hide_link_interrupt(uint16_t id)
{
    struct rte_eth_dev_info info;
    if (rte_eth_dev_info_get(id, &info) == 0) {
        *(uint32_t *)info.dev_flags &= ~(uint32_t)RTE_ETH_DEV_INTR_LSC;
    }
}
