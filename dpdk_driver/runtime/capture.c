#include "dpdk_driver/runtime/capture.h"

#include <stdlib.h>
#include <unistd.h>

#include <rte_bpf.h>
#include <rte_mbuf.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/port/guard.h"
#include "dpdk_driver/runtime/capture_filter.h"
#include "shm/capture.h"
#include "shm/mapping.h"

#define READER_CHECK_INTERVAL_NS (50 * RJ_MILLISECOND)

_Static_assert(RJ_CAPTURE_RINGS == RJ_NET_AGENT_COUNT, "each agent has a ring");

struct rj_capture {
    struct rj_tap tap;
    struct rj_capture_parts parts;
    struct rj_mapping file; /* the agents use it only inside the guard */
    int64_t request;        /* the last one seen */
    bool awaits_choice;
    struct rte_bpf *filter; /* or NULL; this and the next change only while the guard is shut */
    uint32_t snap_length;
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
        record.length = packet->data_len;
        if (burst->path == RJ_PATH_KERNEL) {
            const struct rj_packet_note *note = rte_mbuf_to_priv(packet);
            record.local = rj_address_share(
                rj_kernel_local_address(capture->parts.kernel, note, burst->is_sent));
            record.peer = rj_address_share(note->peer);
        } else if (capture->filter != NULL && rte_bpf_exec(capture->filter, packet) == 0) {
            continue;
        } else {
            record.length = (uint16_t)rj_min(packet->data_len, capture->snap_length);
            record.cut_bytes = (uint32_t)(packet->data_len - record.length);
        }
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

static void start_copying(struct rj_capture *capture)
{
    rj_port_guard_open(&capture->guard);
    rj_net_set_tap(*capture->parts.net, &capture->tap);
    rj_logger_write(capture->parts.logger, RJ_SEVERITY_INFO, "capture started");
}

static void take_choice(struct rj_capture *capture)
{
    struct rj_capture_choice *shared = &((struct rj_capture_file *)capture->file.memory)->choice;
    if (rj_load_acquire(&shared->is_made) == 0) {
        return;
    }
    struct rj_capture_choice choice = *shared;
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* only the copy is read from here on */
    capture->awaits_choice = false;
    capture->filter = rj_capture_filter_load(choice.instructions, choice.instruction_count);
    bool is_applied = capture->filter != NULL || choice.instruction_count == 0;
    if (is_applied) {
        capture->snap_length = choice.snap_length;
    }
    start_copying(capture);
    rj_store_release(&shared->answer, is_applied ? RJ_CAPTURE_APPLIED : RJ_CAPTURE_DECLINED);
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
    capture->snap_length = UINT16_MAX;
    capture->awaits_choice =
        rj_presence_is_held(&parts->directory->presence, RJ_PRESENCE_CAPTURE_CHOICE);
    if (!capture->awaits_choice) {
        start_copying(capture);
    }
    struct rj_capture_file *file = capture->file.memory;
    file->takes_choice = capture->awaits_choice;
    rj_store_release(&file->request, capture->request);
}

static void end(struct rj_capture *capture)
{
    if (capture->file.memory == NULL) {
        return;
    }
    rj_net_set_tap(*capture->parts.net, NULL);
    rj_port_guard_shut(&capture->guard);
    rte_bpf_destroy(capture->filter);
    capture->filter = NULL;
    capture->awaits_choice = false;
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
    if (capture->awaits_choice) {
        take_choice(capture);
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
