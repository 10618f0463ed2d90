/* ramjet capture: the reader of shm/capture.h. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pcap/pcap.h>
#include <unistd.h>

#include "tools/cli/capture_files.h"
#include "tools/cli/memory.h"
#include "tools/cli/process.h"
#include "tools/cli/text.h"
#include "tools/cli/view/source.h"

#define START_PATIENCE_NS (10 * RJ_SECOND)
#define POLL_NS RJ_MILLISECOND
#define LONGEST_SNAP 262144 /* that libpcap reads */

struct capture {
    struct rj_source source;
    struct rj_presence presence;
    struct rj_mapping mapping;
    struct rj_capture_files files;
    struct bpf_program filter; /* empty for none */
    uint32_t snap_length;
    bool does_driver_filter;
    int64_t count;
    int64_t most;
};

/* On a trunk some frames have a tag, and a device may strip it. So an expression that does not
 * speak of VLANs is applied past any tag, as it is on Linux. */
static bool compile(struct bpf_program *program, const char *expression)
{
    pcap_t *pcap = pcap_open_dead(DLT_EN10MB, LONGEST_SNAP);
    bool is_compiled = pcap != NULL && pcap_compile(pcap, program, expression, 1, 0) == 0;
    if (is_compiled && program->bf_len > 1 && strstr(expression, "vlan") == NULL) {
        size_t size = 2 * strlen(expression) + 64;
        char *either = rj_cli_allocate(size);
        snprintf(either, size, "(not ether proto 0x8100 and (%s)) or (vlan and (%s))", expression,
                 expression);
        pcap_freecode(program);
        is_compiled = pcap_compile(pcap, program, either, 1, 0) == 0;
        free(either);
    }
    if (!is_compiled) {
        rj_cli_complain("--filter '%s': %s; see `man pcap-filter`", expression,
                        pcap != NULL ? pcap_geterr(pcap) : "out of memory");
    }
    if (pcap != NULL) {
        pcap_close(pcap);
    }
    return is_compiled;
}

/* The file may still be that of an earlier capture. */
static bool map_answer(struct capture *capture, int64_t request)
{
    struct rj_fault ignored;
    if (!rj_source_map(&capture->source, RJ_CAPTURE_FILE, RJ_MAP_PRE_TOUCHED, &capture->mapping,
                       &ignored)) {
        return false;
    }
    const struct rj_capture_file *file = capture->mapping.memory;
    if (capture->mapping.length < (int64_t)offsetof(struct rj_capture_file, choice) ||
        rj_load_acquire(&file->request) != request ||
        (file->takes_choice != 0 && capture->mapping.length < (int64_t)sizeof(*file))) {
        rj_mapping_close(&capture->mapping);
        return false;
    }
    return true;
}

static bool make_choice(struct capture *capture, int64_t deadline_ns, struct rj_fault *fault)
{
    struct rj_capture_choice *choice = &((struct rj_capture_file *)capture->mapping.memory)->choice;
    const struct bpf_program *filter = &capture->filter;
    choice->snap_length = capture->snap_length;
    choice->instruction_count = filter->bf_len;
    if (filter->bf_len > 0 && filter->bf_len <= RJ_COUNT_OF(choice->instructions)) {
        memcpy(choice->instructions, filter->bf_insns, filter->bf_len * sizeof(*filter->bf_insns));
    }
    rj_store_release(&choice->is_made, true);
    int32_t answer;
    while ((answer = rj_load_acquire(&choice->answer)) == RJ_CAPTURE_UNANSWERED) {
        if (rj_cli_now_ns() > deadline_ns) {
            return rj_fail(fault, RJ_FAULT_GENERIC,
                           "the driver did not start a capture; see `ramjet status` and its log");
        }
        rj_cli_sleep(POLL_NS);
    }
    capture->does_driver_filter = answer == RJ_CAPTURE_APPLIED;
    return true;
}

static bool ask_driver(struct capture *capture, struct rj_counter *requests, struct rj_fault *fault)
{
    bool has_choice = capture->filter.bf_len > 0 || capture->snap_length < LONGEST_SNAP;
    if (!rj_presence_lock(&capture->presence, RJ_PRESENCE_CAPTURE) ||
        (has_choice && !rj_presence_lock(&capture->presence, RJ_PRESENCE_CAPTURE_CHOICE))) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the driver in %s is being captured already; end that `ramjet capture`",
                       capture->source.directory);
    }
    rj_counter_add(requests, 1);
    int64_t request = rj_counter_get(requests);
    int64_t deadline_ns = rj_cli_now_ns() + START_PATIENCE_NS;
    while (!map_answer(capture, request)) {
        if (rj_cli_now_ns() > deadline_ns) {
            return rj_fail(
                fault, RJ_FAULT_GENERIC,
                "the driver did not start a capture; see its log. It needs %s free in %s",
                rj_cli_bytes(sizeof(struct rj_capture_file)).text, capture->source.directory);
        }
        rj_cli_sleep(POLL_NS);
        /* A successor that is starting sets its counters afresh. */
        if (rj_counter_get(requests) != request) {
            rj_counter_add(requests, 1);
            request = rj_counter_get(requests);
        }
    }
    const struct rj_capture_file *file = capture->mapping.memory;
    return file->takes_choice == 0 || make_choice(capture, deadline_ns, fault);
}

/* Filters and cuts what the driver has not. */
static bool take_packet(struct capture *capture, const struct rj_capture_record *record,
                        const uint8_t *packet, struct rj_fault *fault)
{
    struct rj_pcapng_frame frame;
    rj_pcapng_make_frame(&frame, record, packet);
    struct pcap_pkthdr header = {.caplen = frame.captured_length, .len = frame.length};
    bool is_filtered = capture->filter.bf_len == 0 ||
                       (capture->does_driver_filter && record->port != RJ_CAPTURE_KERNEL);
    if (!is_filtered && pcap_offline_filter(&capture->filter, &header, frame.bytes) == 0) {
        return true;
    }
    frame.captured_length = (uint32_t)rj_min(frame.captured_length, capture->snap_length);
    capture->count++;
    return rj_capture_files_write(&capture->files, record, &frame, fault);
}

/* Writes what the rings hold now, oldest first. */
static bool drain(struct capture *capture, bool *has_read, struct rj_fault *fault)
{
    struct rj_capture_ring *rings = ((struct rj_capture_file *)capture->mapping.memory)->rings;
    struct rj_capture_record records[RJ_CAPTURE_RINGS];
    const uint8_t *packets[RJ_CAPTURE_RINGS];
    int64_t ends[RJ_CAPTURE_RINGS];
    for (int ring = 0; ring < RJ_CAPTURE_RINGS; ring++) {
        ends[ring] = rj_load_acquire(&rings[ring].written);
        packets[ring] = rj_capture_peek(&rings[ring], ends[ring], &records[ring]);
    }
    while (capture->count < capture->most) {
        int oldest = -1;
        for (int ring = 0; ring < RJ_CAPTURE_RINGS; ring++) {
            if (packets[ring] != NULL &&
                (oldest < 0 || records[ring].epoch_ns < records[oldest].epoch_ns)) {
                oldest = ring;
            }
        }
        if (oldest < 0) {
            break;
        }
        if (!take_packet(capture, &records[oldest], packets[oldest], fault)) {
            return false;
        }
        *has_read = true;
        rj_capture_consume(&rings[oldest], &records[oldest]);
        packets[oldest] = rj_capture_peek(&rings[oldest], ends[oldest], &records[oldest]);
    }
    return rj_capture_files_flush(&capture->files, fault);
}

/* A driver that takes the directory over deletes the file. */
static bool is_served(const struct capture *capture)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" RJ_CAPTURE_FILE, capture->source.directory);
    return rj_presence_is_held(&capture->presence, RJ_PRESENCE_DRIVER) && access(path, F_OK) == 0;
}

static bool follow(struct capture *capture, int64_t duration_ns, struct rj_fault *fault)
{
    int64_t end_ns = duration_ns > 0 ? rj_cli_now_ns() + duration_ns : INT64_MAX;
    for (;;) {
        bool has_driver = is_served(capture);
        bool is_last = rj_cli_must_stop() || rj_cli_now_ns() >= end_ns;
        bool has_read = false;
        if (!drain(capture, &has_read, fault)) {
            return false;
        }
        if (is_last || capture->count == capture->most) {
            return true;
        }
        if (!has_driver) {
            return rj_fail(fault, RJ_FAULT_GENERIC, "the driver has ended, and so has the capture");
        }
        if (!has_read) {
            rj_cli_sleep(POLL_NS);
        }
    }
}

static void print_totals(const struct capture *capture)
{
    const struct rj_capture_file *file = capture->mapping.memory;
    uint64_t drops = 0;
    for (int ring = 0; ring < RJ_CAPTURE_RINGS; ring++) {
        drops += (uint64_t)rj_load_relaxed(&file->rings[ring].drops);
    }
    fprintf(stderr, "%" PRId64 " packets captured, %" PRIu64 " left out for want of room\n",
            capture->count, drops);
}

static bool write_capture(struct capture *capture, const struct rj_cli_options *options,
                          struct rj_fault *fault)
{
    bool is_done = rj_capture_files_open(&capture->files, options, fault);
    if (is_done) {
        rj_cli_catch_stop();
        fprintf(stderr, "Capturing; Ctrl-C ends it%s\n",
                capture->filter.bf_len > 0 && !capture->does_driver_filter
                    ? ". The driver cannot run this filter, so it copies every packet to be "
                      "filtered here"
                    : "");
        is_done = follow(capture, options->duration_ns, fault);
        print_totals(capture);
    }
    struct rj_fault later;
    return rj_capture_files_close(&capture->files, is_done ? fault : &later) && is_done;
}

/* NULL if the command line is sound. */
static const char *misuse_of(const struct rj_cli_options *options)
{
    if (options->operand_count != 1) {
        return "give one file to write, or -; a filter goes after --filter, in quotes";
    }
    bool is_piped = strcmp(options->operands[0], "-") == 0;
    if (is_piped && isatty(STDOUT_FILENO)) {
        return "a capture is not text; name a file, or pipe it to `tshark -r -`";
    }
    if (is_piped && rj_capture_files_rotate(options)) {
        return "standard output cannot be rotated; name a file";
    }
    if (options->kept_count > 0 && !rj_capture_files_rotate(options)) {
        return "--keep needs --rotate-size or --rotate-time";
    }
    return options->snap_length > LONGEST_SNAP ? "--snap-length is at most 262144" : NULL;
}

static enum rj_cli_exit run(const struct rj_cli_options *options)
{
    const char *misuse = misuse_of(options);
    if (misuse != NULL) {
        rj_cli_complain("%s", misuse);
        return RJ_CLI_USAGE;
    }
    struct capture capture = {
        .presence.descriptor = -1,
        .snap_length = options->snap_length > 0 ? (uint32_t)options->snap_length : LONGEST_SNAP,
        .most = options->count > 0 ? options->count : INT64_MAX,
    };
    if (options->filter != NULL && !compile(&capture.filter, options->filter)) {
        return RJ_CLI_USAGE;
    }
    struct rj_fault fault;
    struct rj_counter *requests = NULL;
    if (rj_source_open(&capture.source, options->directory, RJ_MAP_READ_WRITE, &fault)) {
        requests = rj_source_switch(&capture.source, RJ_DRIVER_CAPTURES, "use tcpdump", &fault);
    }
    bool is_done = requests != NULL &&
                   rj_presence_open(&capture.presence, options->directory, O_RDWR, 0, &fault) &&
                   ask_driver(&capture, requests, &fault);
    rj_source_close(&capture.source);
    is_done = is_done && write_capture(&capture, options, &fault);
    rj_mapping_close(&capture.mapping);
    rj_presence_close(&capture.presence);
    pcap_freecode(&capture.filter);
    if (!is_done) {
        rj_cli_complain("%s", fault.text);
    }
    return is_done ? RJ_CLI_OK : RJ_CLI_FAILED;
}

const struct rj_cli_command rj_cli_capture = {
    .name = "capture",
    .summary = "Write what a running driver sends and receives, as pcapng",
    .operands = "FILE|-",
    .options = "dcefnbmk",
    .help = "It covers DPDK ports and the kernel side path. The driver never waits for it:\n"
            "packets that are not written in time are left out, and counted.\n\n"
            "Examples:\n"
            "  ramjet capture --duration 10s feed.pcapng\n"
            "  ramjet capture --filter 'udp port 40456' --snap-length 128 orders.pcapng\n"
            "  ramjet capture --rotate-size 100m --keep 10 day.pcapng\n"
            "  ramjet capture - | tshark -l -r - --enable-heuristic aeron_udp\n\n"
            "Exit status: 0 done; 1 no live Ramjet driver, another capture is running, or a\n"
            "write failed; 2 a bad command line.\n",
    .run = run,
};
