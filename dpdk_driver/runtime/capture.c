#include "dpdk_driver/runtime/capture.h"

#include <stdlib.h>
#include <unistd.h>

#include <rte_mbuf.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/port/guard.h"
#include "shm/capture.h"
#include "shm/mapping.h"

#define READER_CHECK_INTERVAL_NS (50 * RJ_MILLISECOND)

_Static_assert(RJ_CAPTURE_RINGS == RJ_NET_AGENT_COUNT, "each agent has a ring");

struct rj_capture {
    struct rj_tap tap;
    struct rj_capture_parts parts;
    struct rj_mapping file; /* the agents use it only inside the guard */
    int64_t request;        /* the last one seen */
    struct rj_port_guard guard;
};

/* On a polling thread. */
static void copy_burst(struct rj_tap *tap, const struct rj_tap_burst *burst)
{
    struct rj_capture *capture = (struct rj_capture *)tap;
    if (!rj_port_guard_enter(&capture->guard, (int)burst->agent)) {
        return;
    }
    struct rj_capture_file *file = capture->file.memory;
    struct rj_capture_record record = {
        .epoch_ns = rj_clock_read(capture->parts.clock).epoch_ns,
        .port = burst->path == RJ_PATH_KERNEL ? RJ_CAPTURE_KERNEL : (uint8_t)burst->path,
        .is_sent = burst->is_sent,
    };
    for (int index = 0; index < burst->count; index++) {
        struct rte_mbuf *packet = burst->packets[index];
        if (burst->path == RJ_PATH_KERNEL) {
            const struct rj_packet_note *note = rte_mbuf_to_priv(packet);
            record.local = rj_address_share(
                rj_kernel_local_address(capture->parts.kernel, note, burst->is_sent));
            record.peer = rj_address_share(note->peer);
        }
        record.length = packet->data_len;
        rj_capture_write(&file->rings[burst->agent], &record, rte_pktmbuf_mtod(packet, void *));
    }
    rj_port_guard_leave(&capture->guard, (int)burst->agent);
}

struct rj_capture *rj_capture_create(const struct rj_capture_parts *parts)
{
    struct rj_capture *capture = rj_allocate_lines(sizeof(*capture));
    if (capture != NULL) {
        capture->tap.show = copy_burst;
        capture->parts = *parts;
    }
    return capture;
}

static void begin(struct rj_capture *capture)
{
    const struct rj_capture_parts *parts = &capture->parts;
    struct rj_fault fault;
    if (!rj_directory_make_file(parts->directory, RJ_CAPTURE_FILE, sizeof(struct rj_capture_file),
                                &capture->file, &fault)) {
        rj_logger_write(parts->logger, RJ_SEVERITY_ERROR, "cannot capture: %s", fault.text);
        return;
    }
    rj_port_guard_open(&capture->guard);
    rj_net_set_tap(*parts->net, &capture->tap);
    struct rj_capture_file *file = capture->file.memory;
    rj_store_release(&file->request, capture->request);
    rj_logger_write(parts->logger, RJ_SEVERITY_INFO, "capture started");
}

static void end(struct rj_capture *capture)
{
    if (capture->file.memory == NULL) {
        return;
    }
    rj_net_set_tap(*capture->parts.net, NULL);
    rj_port_guard_shut(&capture->guard);
    rj_mapping_close(&capture->file);
    unlink(rj_file_path_join(capture->parts.directory->path, RJ_CAPTURE_FILE).text);
    rj_logger_write(capture->parts.logger, RJ_SEVERITY_INFO, "capture ended");
}

int64_t rj_capture_tend(struct rj_capture *capture)
{
    int64_t request = rj_counter_get(capture->parts.requests);
    bool is_new = request != capture->request;
    if (!is_new && capture->file.memory == NULL) {
        return RJ_NEVER;
    }
    capture->request = request;
    bool has_reader = rj_presence_is_held(&capture->parts.directory->presence, RJ_PRESENCE_CAPTURE);
    if (is_new || !has_reader) {
        end(capture);
    }
    if (is_new && has_reader) {
        begin(capture);
    }
    return READER_CHECK_INTERVAL_NS;
}

void rj_capture_destroy(struct rj_capture *capture)
{
    if (capture != NULL) {
        end(capture);
        free(capture);
    }
}
