#include "tests/unit/port/fixture.h"

#include <stdio.h>
#include <unistd.h>

#include <rte_mbuf.h>

static bool has_namespace;

void enter_namespace(void)
{
    unsigned user = getuid();
    has_namespace = unshare(CLONE_NEWNET) == 0;
    if (!has_namespace && unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0) {
        FILE *map = fopen("/proc/self/uid_map", "we");
        has_namespace = map != NULL && fprintf(map, "0 %u 1", user) > 0 && fclose(map) == 0;
    }
    if (has_namespace) {
        run_in_namespace("ip link set lo up");
    }
}

void run_in_namespace(const char *command)
{
    if (!has_namespace) {
        skip();
    }
    char line[1024];
    snprintf(line, sizeof(line), "set -e; PATH=$PATH:/usr/sbin:/sbin; %s", command);
    assert_int_equal(system(line), 0);
}

bool send_packet(struct rj_port *port, const struct rj_packet_note *note, const void *bytes,
                 size_t length)
{
    struct rte_mbuf *packet = rte_pktmbuf_alloc(port->pool);
    assert_non_null(packet);
    if (note != NULL) {
        packet->data_off = 0;
        *(struct rj_packet_note *)rte_mbuf_to_priv(packet) = *note;
    }
    char *room = rte_pktmbuf_append(packet, (uint16_t)length);
    assert_non_null(room);
    memcpy(room, bytes, length);
    if (port->operations->transmit(port, 0, &packet, 1) == 1) {
        return true;
    }
    rte_pktmbuf_free(packet);
    return false;
}

const struct packet *poll_packet(struct rj_port *port)
{
    static _Thread_local struct packet copy;
    struct rte_mbuf *packet;
    if (port->operations->receive(port, &packet, 1) == 0) {
        return NULL;
    }
    copy.note = *(struct rj_packet_note *)rte_mbuf_to_priv(packet);
    copy.length = packet->data_len;
    memcpy(copy.bytes, rte_pktmbuf_mtod(packet, void *), copy.length);
    rte_pktmbuf_free(packet);
    return &copy;
}

const struct packet *await_packet(struct rj_port *port)
{
    const struct packet *packet;
    AWAIT((packet = poll_packet(port)) != NULL, );
    return packet;
}

unsigned mbufs_in_use(const struct rj_port *port)
{
    return rte_mempool_in_use_count(port->pool);
}
