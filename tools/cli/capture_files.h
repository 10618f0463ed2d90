/* Where a capture is written: one file, standard output, or a series of files.
 *
 * A series is named as Wireshark's file sets are: feed.pcapng gives
 * feed_00001_20250131093000.pcapng and so on, in UTC. Each is a whole capture. No file that is
 * already there is written over, and only those of this series are ever deleted. */
#pragma once

#include <jansson.h>

#include "shm/fault.h"
#include "tools/cli/options.h"
#include "tools/cli/pcapng.h"

struct rj_capture_files {
    const struct rj_cli_options *options;
    struct rj_pcapng pcapng; /* its output is NULL while no file is open */
    int64_t number;
    int64_t opened_ns;
    int64_t packet_count; /* in this file */
    json_t *kept;         /* their names, oldest first */
};

static inline bool rj_capture_files_rotate(const struct rj_cli_options *options)
{
    return options->rotation_bytes > 0 || options->rotation_ns > 0;
}

/* Close them whether or not this succeeds. */
bool rj_capture_files_open(struct rj_capture_files *files, const struct rj_cli_options *options,
                           struct rj_fault *fault);

/* Begins the next file first, if this one is too old or the packet would not fit. */
bool rj_capture_files_write(struct rj_capture_files *files, const struct rj_capture_record *record,
                            const struct rj_pcapng_frame *frame, struct rj_fault *fault);

bool rj_capture_files_flush(struct rj_capture_files *files, struct rj_fault *fault);
bool rj_capture_files_close(struct rj_capture_files *files, struct rj_fault *fault);
