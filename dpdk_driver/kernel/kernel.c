#include "dpdk_driver/kernel/kernel.h"

#include <stdlib.h>
#include <sys/epoll.h>

#include <rte_mbuf.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/kernel/kernel_relay.h"
#include "dpdk_driver/port/packet_pool.h"
#include "dpdk_driver/port/system.h"
#include "dpdk_driver/port/thread.h"
#include "shm/port_counters.h"

#define BURST 32
#define MOST_READY 16
#define MBUFS 2047
/* How long a full socket may hold up packets of other sockets, and how long its own alone. */
#define SHARED_PATIENCE_NS (2 * RJ_MILLISECOND)
#define LONE_PATIENCE_NS (20 * RJ_MILLISECOND)

#define CONTROL_SIZE (CMSG_SPACE(sizeof(struct timespec)) + CMSG_SPACE(sizeof(uint32_t)))

struct slot {
    uint64_t state; /* 0 while closed, else the generation and OPEN */
    uint32_t users; /* threads that may be in a system call on its descriptors */
    struct rj_kernel_socket socket;
    struct rj_address local;
    struct rj_address group;
    uint32_t drops[2];     /* as the kernel last counted them; the receiving thread's */
    int64_t full_since_ns; /* or 0; the sending thread's */
};
#define OPEN (UINT64_C(1) << 32)

struct rj_kernel {
    struct rj_port port;
    struct rj_relay *relay;
    struct rj_counter *counters;
    struct slot *slots;
    int32_t slot_count;
    int32_t open_count;
    int poller;

    /* The receiving thread's: empty mbufs, kept from one call to the next. */
    _Alignas(RJ_CACHE_LINE) struct rte_mbuf *spares[BURST];
    int spare_count;
};

static void count(const struct rj_kernel *kernel, enum rj_port_counter counter, int64_t amount)
{
    if (kernel->counters != NULL && amount != 0) {
        rj_counter_add_shared(&kernel->counters[counter], amount);
    }
}

static void release(struct slot *slot)
{
    __atomic_fetch_sub(&slot->users, 1, __ATOMIC_RELEASE);
}

/* NULL if that socket is closed. A user counts itself in and then looks at the state, and
 * rj_kernel_close() clears the state and then looks at the count, so one of them sees the other. */
static struct slot *hold(struct rj_kernel *kernel, int32_t index, uint32_t generation)
{
    if (index < 0 || index >= kernel->slot_count) {
        return NULL;
    }
    struct slot *slot = &kernel->slots[index];
    rj_fetch_add(&slot->users, 1);
    if (__atomic_load_n(&slot->state, __ATOMIC_SEQ_CST) == (OPEN | generation)) {
        return slot;
    }
    release(slot);
    return NULL;
}

/* What epoll gives back for a descriptor. */
union ticket {
    uint64_t word;
    struct {
        uint32_t generation;
        uint32_t index : 31;
        uint32_t which : 1;
    };
};

static void read_control(struct rj_kernel *kernel, struct msghdr *message, uint32_t *drops,
                         struct rj_packet_note *note)
{
    for (struct cmsghdr *header = CMSG_FIRSTHDR(message); header != NULL;
         header = CMSG_NXTHDR(message, header)) {
        if (header->cmsg_type == SCM_TIMESTAMPNS) {
            struct timespec time;
            memcpy(&time, CMSG_DATA(header), sizeof(time));
            note->epoch_ns = time.tv_sec * RJ_SECOND + time.tv_nsec;
        } else if (header->cmsg_type == SO_RXQ_OVFL) {
            uint32_t total;
            memcpy(&total, CMSG_DATA(header), sizeof(total));
            count(kernel, RJ_PORT_DEVICE_MISSED, total - *drops);
            *drops = total;
        }
    }
}

static int stock_spares(struct rj_kernel *kernel, int wanted)
{
    while (kernel->spare_count < wanted) {
        struct rte_mbuf *packet = rte_pktmbuf_alloc(kernel->port.pool);
        if (packet == NULL) {
            count(kernel, RJ_PORT_DEVICE_NO_MBUF, 1);
            return kernel->spare_count;
        }
        packet->data_off = 0;
        kernel->spares[kernel->spare_count++] = packet;
    }
    return wanted;
}

static int receive_from(struct rj_kernel *kernel, struct slot *slot, union ticket ticket,
                        struct rte_mbuf **packets, int most)
{
    struct mmsghdr messages[BURST];
    struct iovec vectors[BURST];
    union rj_kernel_address sources[BURST];
    _Alignas(struct cmsghdr) char controls[BURST][CONTROL_SIZE];
    most = stock_spares(kernel, most);
    for (int index = 0; index < most; index++) {
        struct rte_mbuf *spare = kernel->spares[kernel->spare_count - 1 - index];
        vectors[index] = (struct iovec){spare->buf_addr, spare->buf_len};
        messages[index].msg_hdr = (struct msghdr){
            .msg_name = &sources[index],
            .msg_namelen = sizeof(sources[index]),
            .msg_iov = &vectors[index],
            .msg_iovlen = 1,
            .msg_control = controls[index],
            .msg_controllen = CONTROL_SIZE,
        };
    }
    int received =
        recvmmsg(slot->socket.descriptors[ticket.which], messages, (unsigned)most, 0, NULL);
    received = (int)rj_min(rj_max(received, 0), most);
    int64_t bytes = 0;
    for (int index = 0; index < received; index++) {
        struct rte_mbuf *packet = kernel->spares[--kernel->spare_count];
        packet->pkt_len = packet->data_len = (uint16_t)messages[index].msg_len;
        bytes += packet->data_len;
        struct rj_packet_note *note = rte_mbuf_to_priv(packet);
        *note = (struct rj_packet_note){
            .socket_index = (int32_t)ticket.index,
            .socket_generation = ticket.generation,
            .peer = rj_address_from_kernel(&sources[index].any),
        };
        read_control(kernel, &messages[index].msg_hdr, &slot->drops[ticket.which], note);
        packets[index] = packet;
    }
    count(kernel, RJ_PORT_DEVICE_RECEIVED_PACKETS, received);
    count(kernel, RJ_PORT_DEVICE_RECEIVED_BYTES, bytes);
    return received;
}

/* Each ready socket gets an equal share of the burst, and epoll takes them in turn. */
static uint16_t receive(struct rj_port *port, struct rte_mbuf **packets, uint16_t most)
{
    struct rj_kernel *kernel = (struct rj_kernel *)port;
    if (rj_load_relaxed(&kernel->open_count) == 0 || most == 0) {
        return 0;
    }
    struct epoll_event events[MOST_READY];
    int ready = epoll_wait(kernel->poller, events, (int)rj_min(MOST_READY, most), 0);
    int received = 0;
    for (int index = 0; index < ready; index++) {
        union ticket ticket = {events[index].data.u64};
        struct slot *slot = hold(kernel, (int32_t)ticket.index, ticket.generation);
        if (slot != NULL) {
            int share = (int)rj_min((most - received) / (ready - index), BURST);
            received += receive_from(kernel, slot, ticket, packets + received, share);
            release(slot);
        }
    }
    return (uint16_t)received;
}

struct mark {
    _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int))];
};

/* For each datagram, since the publications of a channel share its socket. */
static void add_dscp(struct msghdr *message, struct mark *mark, const struct rj_packet_note *note)
{
    bool is_ipv6 = note->peer.family == RJ_FAMILY_IPV6;
    int traffic_class = note->dscp << 2;
    *mark = (struct mark){0};
    message->msg_control = mark->bytes;
    message->msg_controllen = sizeof(mark->bytes);
    struct cmsghdr *header = CMSG_FIRSTHDR(message);
    header->cmsg_len = CMSG_LEN(sizeof(traffic_class));
    header->cmsg_level = is_ipv6 ? IPPROTO_IPV6 : IPPROTO_IP;
    header->cmsg_type = is_ipv6 ? IPV6_TCLASS : IP_TOS;
    memcpy(CMSG_DATA(header), &traffic_class, sizeof(traffic_class));
}

/* Sends packets of one socket. Returns how many are done with, sent or not: 0 for back pressure. */
static int send_run(struct rj_kernel *kernel, struct slot *slot, struct rte_mbuf **packets,
                    int length, int64_t patience_ns)
{
    struct mmsghdr messages[BURST];
    struct iovec vectors[BURST];
    union rj_kernel_address destinations[BURST];
    struct mark marks[BURST];
    for (int index = 0; index < length; index++) {
        const struct rj_packet_note *note = rte_mbuf_to_priv(packets[index]);
        vectors[index] =
            (struct iovec){rte_pktmbuf_mtod(packets[index], void *), packets[index]->data_len};
        messages[index].msg_hdr = (struct msghdr){
            .msg_name = &destinations[index],
            .msg_namelen = rj_address_to_kernel(&slot->socket, &note->peer, &destinations[index]),
            .msg_iov = &vectors[index],
            .msg_iovlen = 1,
        };
        if (note->dscp != 0) {
            add_dscp(&messages[index].msg_hdr, &marks[index], note);
        }
    }
    int sent =
        (int)rj_min(sendmmsg(slot->socket.descriptors[0], messages, (unsigned)length, 0), length);
    if (sent > 0) {
        int64_t bytes = 0;
        for (int index = 0; index < sent; index++) {
            bytes += packets[index]->data_len;
        }
        count(kernel, RJ_PORT_DEVICE_SENT_PACKETS, sent);
        count(kernel, RJ_PORT_DEVICE_SENT_BYTES, bytes);
        slot->full_since_ns = 0;
        return sent;
    }
    if (errno != EAGAIN) { /* no route to the first one's peer, say */
        count(kernel, RJ_PORT_DEVICE_SEND_ERRORS, 1);
        return 1;
    }
    int64_t now_ns = rj_port_monotonic_ns();
    if (slot->full_since_ns == 0) {
        slot->full_since_ns = now_ns;
    }
    if (now_ns - slot->full_since_ns < patience_ns) {
        return 0;
    }
    count(kernel, RJ_PORT_DEVICE_UNSENT, length);
    return length;
}

static bool is_same_socket(const struct rj_packet_note *a, const struct rj_packet_note *b)
{
    return a->socket_index == b->socket_index && a->socket_generation == b->socket_generation;
}

static uint16_t transmit(struct rj_port *port, uint16_t queue, struct rte_mbuf **packets,
                         uint16_t total)
{
    (void)queue;
    struct rj_kernel *kernel = (struct rj_kernel *)port;
    int taken = 0;
    while (taken < total) {
        const struct rj_packet_note *note = rte_mbuf_to_priv(packets[taken]);
        int run = 1;
        while (taken + run < total &&
               is_same_socket(note, rte_mbuf_to_priv(packets[taken + run]))) {
            run++;
        }
        struct slot *slot = hold(kernel, note->socket_index, note->socket_generation);
        if (slot != NULL) {
            run = send_run(kernel, slot, packets + taken, (int)rj_min(run, BURST),
                           taken + run == total ? LONE_PATIENCE_NS : SHARED_PATIENCE_NS);
            release(slot);
        }
        if (run == 0) {
            break;
        }
        rte_pktmbuf_free_bulk(packets + taken, (unsigned)run);
        taken += run;
    }
    return (uint16_t)taken;
}

/* So that a polling thread takes no page fault for a datagram of the usual size. */
static void touch(struct rte_mempool *pool, void *context, void *object, unsigned index)
{
    (void)pool;
    (void)context;
    (void)index;
    memset(((struct rte_mbuf *)object)->buf_addr, 0, RTE_MBUF_DEFAULT_BUF_SIZE);
}

static bool set_up(struct rj_kernel *kernel, const struct rj_kernel_config *config,
                   struct rj_fault *fault)
{
    kernel->poller = epoll_create1(EPOLL_CLOEXEC);
    if (kernel->poller < 0) {
        return rj_fail_os(fault, errno, "cannot make an epoll descriptor");
    }
    struct rj_pool_shape shape = {MBUFS, UINT16_MAX, RJ_POOL_SPARSE};
    kernel->port.pool = rj_packet_pool_create(shape, -1, fault);
    if (kernel->port.pool == NULL || !config->is_relayed) {
        return kernel->port.pool != NULL;
    }
    rte_mempool_obj_iter(kernel->port.pool, touch, NULL);
    kernel->relay = rj_relay_create(&kernel->port, kernel->poller, config->relay_cpus, fault);
    return kernel->relay != NULL;
}

struct rj_kernel *rj_kernel_create(const struct rj_kernel_config *config, struct rj_fault *fault)
{
    static const struct rj_port_operations operations = {receive, transmit};
    struct rj_kernel *kernel = rj_allocate_lines(sizeof(*kernel));
    struct slot *slots = rj_allocate((size_t)config->socket_limit * sizeof(*slots));
    if (kernel == NULL || slots == NULL) {
        free(kernel);
        free(slots);
        rj_fail_memory(fault);
        return NULL;
    }
    kernel->port = (struct rj_port){
        .operations = &operations,
        .transmit_queues = RJ_PORT_MOST_QUEUES,
        .mtu = UINT16_MAX,
        .numa_node = -1,
        .has_timestamps = true,
        .link_epoch = 1,
    };
    kernel->counters = config->counters;
    kernel->slot_count = config->socket_limit;
    kernel->slots = slots;
    if (!set_up(kernel, config, fault)) {
        rj_kernel_destroy(kernel);
        return NULL;
    }
    count(kernel, RJ_PORT_LINK_UP, 1);
    return kernel;
}

void rj_kernel_close_all(struct rj_kernel *kernel)
{
    for (int32_t index = 0; kernel != NULL && index < kernel->slot_count; index++) {
        uint64_t state = rj_load_relaxed(&kernel->slots[index].state);
        if (state != 0) {
            rj_kernel_close(kernel, &(struct rj_socket){index, (uint32_t)state});
        }
    }
}

void rj_kernel_destroy(struct rj_kernel *kernel)
{
    if (kernel == NULL) {
        return;
    }
    rj_relay_destroy(kernel->relay);
    for (int32_t index = 0; index < kernel->slot_count; index++) {
        if (kernel->slots[index].state != 0) {
            rj_kernel_socket_close(&kernel->slots[index].socket);
        }
    }
    rj_port_close_descriptor(&kernel->poller);
    rte_mempool_free(kernel->port.pool);
    free(kernel->slots);
    free(kernel);
}

struct rj_port *rj_kernel_port(struct rj_kernel *kernel)
{
    return kernel->relay != NULL ? rj_relay_port(kernel->relay) : &kernel->port;
}

struct rj_address rj_kernel_local_address(struct rj_kernel *kernel,
                                          const struct rj_packet_note *note, bool is_sent)
{
    struct rj_address address = {0};
    struct slot *slot = hold(kernel, note->socket_index, note->socket_generation);
    if (slot != NULL) {
        address = !is_sent && rj_address_is_set(&slot->group) ? slot->group : slot->local;
        release(slot);
    }
    return address;
}

int rj_kernel_wait_descriptor(const struct rj_kernel *kernel)
{
    return kernel->relay != NULL ? -1 : kernel->poller;
}

static void count_open(struct rj_kernel *kernel, int32_t change)
{
    rj_store_relaxed(&kernel->open_count, kernel->open_count + change);
    if (kernel->relay != NULL) {
        rj_relay_set_active(kernel->relay, kernel->open_count > 0);
    }
}

bool rj_kernel_open(struct rj_kernel *kernel, const struct rj_socket_request *request,
                    struct rj_socket *socket, struct rj_fault *fault)
{
    if (socket->index < 0 || socket->index >= kernel->slot_count ||
        kernel->slots[socket->index].state != 0) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "socket number %d is not free", socket->index);
    }
    struct slot *slot = &kernel->slots[socket->index];
    if (!rj_kernel_socket_open(&slot->socket, request, &socket->local, fault)) {
        return false;
    }
    socket->agent = request->agent;
    socket->path = RJ_PATH_KERNEL;
    socket->source = rj_kernel_socket_source(&slot->socket, &socket->local, &request->peer);
    socket->group = request->group;
    socket->ttl = request->ttl;
    socket->max_payload = RJ_KERNEL_MAX_PAYLOAD;
    socket->receive_packets = 0;
    slot->local = socket->local;
    slot->group = socket->group;
    slot->drops[0] = slot->drops[1] = 0;
    slot->full_since_ns = 0;
    rj_store_release(&slot->state, OPEN | socket->generation);
    count_open(kernel, 1);
    for (unsigned which = 0; which < 2 && slot->socket.descriptors[which] >= 0; which++) {
        union ticket ticket = {.generation = socket->generation,
                               .index = (uint32_t)socket->index & INT32_MAX,
                               .which = which & 1};
        struct epoll_event event = {.events = EPOLLIN, .data.u64 = ticket.word};
        if (epoll_ctl(kernel->poller, EPOLL_CTL_ADD, slot->socket.descriptors[which], &event) !=
            0) {
            rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot poll a socket");
            rj_kernel_close(kernel, socket);
            return false;
        }
    }
    return true;
}

void rj_kernel_close(struct rj_kernel *kernel, const struct rj_socket *socket)
{
    struct slot *slot = hold(kernel, socket->index, socket->generation);
    if (slot == NULL) {
        return;
    }
    release(slot);
    if (kernel->relay != NULL) {
        rj_relay_flush(kernel->relay);
    }
    for (int which = 0; which < 2 && slot->socket.descriptors[which] >= 0; which++) {
        epoll_ctl(kernel->poller, EPOLL_CTL_DEL, slot->socket.descriptors[which], NULL);
    }
    __atomic_store_n(&slot->state, 0, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&slot->users, __ATOMIC_SEQ_CST) != 0) {
        rj_sleep(10 * RJ_MICROSECOND);
    }
    rj_kernel_socket_close(&slot->socket);
    count_open(kernel, -1);
}
