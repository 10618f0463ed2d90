#include "tests/sim/peer.h"

#define PAYLOAD (SIM_HAND_MADE_FRAME - RJ_FRAME_HEADER)
#define MTU 1408

static void answer_arp(struct sim_nic *nic, const uint8_t *packet, int32_t length)
{
    struct sim_peer *peer = RJ_CONTAINER(nic, struct sim_peer, nic);
    uint32_t asker = 0;
    if (sim_packet_arp_question(packet, length, &asker) == nic->address) {
        uint8_t reply[SIM_ARP_LENGTH];
        sim_packet_write_arp(reply, true, nic->address, asker);
        sim_network_send(peer->world->network, nic, reply, sizeof(reply));
    }
}

struct sim_peer *sim_peer(struct sim_world *world, const char *address)
{
    struct sim_peer *peer = sim_allocate(world, sizeof(*peer), NULL);
    peer->world = world;
    peer->address = sim_address(address);
    peer->nic = (struct sim_nic){
        .address = peer->address.ipv4, .receive = answer_arp, .is_hand_made = true};
    sim_network_plug(world->network, &peer->nic);
    return peer;
}

void sim_peer_send(struct sim_peer *peer, const char *to, const void *payload, int32_t length)
{
    uint8_t packet[SIM_MAX_PACKET];
    struct rj_address destination = sim_address(to);
    sim_network_send(peer->world->network, &peer->nic, packet,
                     sim_packet_write_udp(packet, &peer->address, &destination, payload, length));
}

static struct rj_frame header_at(const struct sim_ledger *stream, int64_t position)
{
    return (struct rj_frame){
        .flags = RJ_FRAME_FLAGS_WHOLE,
        .type = RJ_FRAME_DATA,
        .term_offset = (int32_t)(position % RJ_TERM_MIN),
        .session_id = stream->session_id,
        .stream_id = stream->stream_id,
        .term_id = rj_term_id_add(stream->initial_term_id, position / RJ_TERM_MIN),
    };
}

struct rj_setup_frame sim_setup_frame(const struct sim_ledger *stream)
{
    return (struct rj_setup_frame){
        .header = RJ_WIRE_HEADER(RJ_FRAME_SETUP, 0, sizeof(struct rj_setup_frame)),
        .session_id = stream->session_id,
        .stream_id = stream->stream_id,
        .initial_term_id = stream->initial_term_id,
        .term_id = stream->initial_term_id,
        .term_length = RJ_TERM_MIN,
        .mtu = MTU,
    };
}

void sim_peer_set_up(struct sim_peer *peer, const char *to, const struct sim_ledger *stream)
{
    struct rj_setup_frame setup = sim_setup_frame(stream);
    sim_peer_send(peer, to, &setup, sizeof(setup));
}

void sim_make_frame(struct sim_ledger *stream, int64_t index, void *frame)
{
    while (stream->count <= index) {
        sim_ledger_append(stream, (stream->count + 1) * SIM_HAND_MADE_FRAME, PAYLOAD, PAYLOAD);
    }
    struct rj_frame header = header_at(stream, index * SIM_HAND_MADE_FRAME);
    header.length = SIM_HAND_MADE_FRAME;
    header.reserved_value = sim_ledger_reserved_value(stream, index);
    memcpy(frame, &header, sizeof(header));
    sim_ledger_fill(stream, index, (uint8_t *)frame + sizeof(header), PAYLOAD);
}

void sim_peer_publish(struct sim_peer *peer, const char *to, struct sim_ledger *stream,
                      int64_t first, int64_t count)
{
    for (int64_t index = first; index < first + count; index++) {
        uint8_t frame[SIM_HAND_MADE_FRAME];
        sim_make_frame(stream, index, frame);
        sim_peer_send(peer, to, frame, sizeof(frame));
    }
}

void sim_peer_beat(struct sim_peer *peer, const char *to, const struct sim_ledger *stream,
                   int64_t messages, int flags)
{
    struct rj_frame heartbeat = header_at(stream, messages * SIM_HAND_MADE_FRAME);
    heartbeat.flags |= (uint8_t)flags;
    sim_peer_send(peer, to, &heartbeat, sizeof(heartbeat));
}

void sim_peer_report(struct sim_peer *peer, const char *to, const struct sim_ledger *stream,
                     int64_t position, int32_t window, int flags)
{
    struct rj_frame place = header_at(stream, position);
    struct rj_status_frame status = {
        .header = RJ_WIRE_HEADER(RJ_FRAME_STATUS, flags, RJ_STATUS_UNTAGGED_LENGTH),
        .session_id = stream->session_id,
        .stream_id = stream->stream_id,
        .term_id = place.term_id,
        .term_offset = place.term_offset,
        .window = window,
        .receiver_id = (int64_t)peer->address.ipv4 << 16 | peer->address.port,
    };
    sim_peer_send(peer, to, &status, RJ_STATUS_UNTAGGED_LENGTH);
}

void sim_peer_nak(struct sim_peer *peer, const char *to, const struct sim_ledger *stream,
                  int64_t position, int32_t length)
{
    struct rj_frame place = header_at(stream, position);
    struct rj_nak_frame nak = {
        .header = RJ_WIRE_HEADER(RJ_FRAME_NAK, 0, sizeof(nak)),
        .session_id = stream->session_id,
        .stream_id = stream->stream_id,
        .term_id = place.term_id,
        .term_offset = place.term_offset,
        .length = length,
    };
    sim_peer_send(peer, to, &nak, sizeof(nak));
}
