/* ramjet capture: the reader of shm/capture.h. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "tools/cli/options.h"
#include "tools/cli/pcapng.h"
#include "tools/cli/process.h"
#include "tools/cli/text.h"
#include "tools/cli/view/source.h"

#define START_PATIENCE_NS (10 * RJ_SECOND)
#define POLL_NS RJ_MILLISECOND

struct capture {
    struct rj_source source;
    struct rj_presence presence;
    struct rj_mapping mapping;
    struct rj_pcapng pcapng;
    int64_t count;
    int64_t most;
};

/* The file may still be that of an earlier capture. */
static bool map_answer(struct capture *capture, int64_t request)
{
    struct rj_fault ignored;
    if (!rj_source_map(&capture->source, RJ_CAPTURE_FILE, RJ_MAP_PRE_TOUCHED, &capture->mapping,
                       &ignored)) {
        return false;
    }
    const struct rj_capture_file *file = capture->mapping.memory;
    if (capture->mapping.length < (int64_t)sizeof(*file) ||
        rj_load_acquire(&file->request) != request) {
        rj_mapping_close(&capture->mapping);
        return false;
    }
    return true;
}

static bool ask_driver(struct capture *capture, struct rj_counter *requests, struct rj_fault *fault)
{
    if (!rj_presence_lock(&capture->presence, RJ_PRESENCE_CAPTURE)) {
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
    }
    return true;
}

/* Writes what the rings hold now, oldest first. */
static void drain(struct capture *capture)
{
    struct rj_capture_ring *rings = ((struct rj_capture_file *)capture->mapping.memory)->rings;
    struct rj_capture_record records[RJ_CAPTURE_RINGS];
    const uint8_t *packets[RJ_CAPTURE_RINGS];
    int64_t ends[RJ_CAPTURE_RINGS];
    for (int ring = 0; ring < RJ_CAPTURE_RINGS; ring++) {
        ends[ring] = rj_load_acquire(&rings[ring].written);
        packets[ring] = rj_capture_peek(&rings[ring], ends[ring], &records[ring]);
    }
    while (capture->count < capture->most && !ferror(capture->pcapng.output)) {
        int oldest = -1;
        for (int ring = 0; ring < RJ_CAPTURE_RINGS; ring++) {
            if (packets[ring] != NULL &&
                (oldest < 0 || records[ring].epoch_ns < records[oldest].epoch_ns)) {
                oldest = ring;
            }
        }
        if (oldest < 0) {
            return;
        }
        rj_pcapng_write(&capture->pcapng, &records[oldest], packets[oldest]);
        capture->count++;
        rj_capture_consume(&rings[oldest], &records[oldest]);
        packets[oldest] = rj_capture_peek(&rings[oldest], ends[oldest], &records[oldest]);
    }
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
        int64_t count_before = capture->count;
        drain(capture);
        if (fflush(capture->pcapng.output) != 0 || ferror(capture->pcapng.output)) {
            rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot write the capture");
            clearerr(capture->pcapng.output); /* or main() would say so again */
            return false;
        }
        if (is_last || capture->count == capture->most) {
            return true;
        }
        if (!has_driver) {
            return rj_fail(fault, RJ_FAULT_GENERIC, "the driver has ended, and so has the capture");
        }
        if (capture->count == count_before) {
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
    const char *name = options->operands[0];
    FILE *output = stdout;
    if (strcmp(name, "-") != 0) {
        int descriptor = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        output = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    }
    if (output == NULL) {
        return rj_fail_os(fault, errno, "cannot write to %s", name);
    }
    static char buffer[256 * 1024];
    setvbuf(output, buffer, _IOFBF, sizeof(buffer));
    rj_cli_catch_stop();
    rj_pcapng_begin(&capture->pcapng, output);
    fputs("Capturing; Ctrl-C ends it\n", stderr);
    bool is_done = follow(capture, options->duration_ns, fault);
    print_totals(capture);
    if (output != stdout && fclose(output) != 0 && is_done) {
        return rj_fail_os(fault, errno, "cannot write to %s", name);
    }
    return is_done;
}

static enum rj_cli_exit run(const struct rj_cli_options *options)
{
    if (options->operand_count != 1) {
        rj_cli_complain("give one file to write, or -; see `ramjet capture --help`");
        return RJ_CLI_USAGE;
    }
    if (strcmp(options->operands[0], "-") == 0 && isatty(STDOUT_FILENO)) {
        rj_cli_complain("a capture is not text; name a file, or pipe it to `tshark -r -`");
        return RJ_CLI_USAGE;
    }
    struct capture capture = {.presence.descriptor = -1,
                              .most = options->count > 0 ? options->count : INT64_MAX};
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
    if (!is_done) {
        rj_cli_complain("%s", fault.text);
    }
    return is_done ? RJ_CLI_OK : RJ_CLI_FAILED;
}

const struct rj_cli_command rj_cli_capture = {
    .name = "capture",
    .summary = "Write what a running driver sends and receives, as pcapng",
    .operands = "FILE|-",
    .options = "dce",
    .help = "It covers DPDK ports and the kernel side path. The driver never waits for it:\n"
            "packets that are not written in time are left out, and counted.\n\n"
            "Examples:\n"
            "  ramjet capture --duration 10s feed.pcapng\n"
            "  ramjet capture - | tshark -l -r - --enable-heuristic aeron_udp\n\n"
            "Exit status: 0 done; 1 no live Ramjet driver, another capture is running, or a\n"
            "write failed; 2 a bad command line.\n",
    .run = run,
};
