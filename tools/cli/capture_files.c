#include "tools/cli/capture_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tools/cli/process.h"

static void name_next(struct rj_capture_files *files, char *name, size_t size)
{
    const char *given = files->options->operands[0];
    const char *slash = strrchr(given, '/');
    const char *base = slash != NULL ? slash + 1 : given;
    const char *dot = strrchr(base, '.');
    const char *extension = dot != NULL && dot != base ? dot : strchr(base, '\0');
    time_t now = time(NULL);
    struct tm parts;
    char date[32];
    strftime(date, sizeof(date), "%Y%m%d%H%M%S", gmtime_r(&now, &parts));
    snprintf(name, size, "%.*s_%05" PRId64 "_%s%s", (int)(extension - given), given,
             ++files->number, date, extension);
}

/* Returns a descriptor, or -1 with errno set. */
static int open_next(struct rj_capture_files *files, char *name, size_t size)
{
    int descriptor;
    do {
        name_next(files, name, size);
        descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    } while (descriptor < 0 && errno == EEXIST);
    int64_t most = files->options->kept_count;
    if (descriptor >= 0 && most > 0) {
        json_array_append_new(files->kept, json_string_nocheck(name));
        if ((int64_t)json_array_size(files->kept) > most) {
            unlink(json_string_value(json_array_get(files->kept, 0)));
            json_array_remove(files->kept, 0);
        }
    }
    return descriptor;
}

static bool begin_file(struct rj_capture_files *files, struct rj_fault *fault)
{
    const char *name = files->options->operands[0];
    char numbered[2 * PATH_MAX]; /* what is too long for a path is never cut to fit one */
    FILE *output = stdout;
    if (strcmp(name, "-") != 0) {
        int descriptor = rj_capture_files_rotate(files->options)
                             ? open_next(files, numbered, sizeof(numbered))
                             : open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        output = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    }
    if (output == NULL) {
        return rj_fail_os(fault, errno, "cannot write to %s", name);
    }
    static char buffer[256 * 1024];
    setvbuf(output, buffer, _IOFBF, sizeof(buffer));
    rj_pcapng_begin(&files->pcapng, output, (uint32_t)files->options->snap_length);
    files->opened_ns = rj_cli_now_ns();
    files->packet_count = 0;
    return true;
}

static bool end_file(struct rj_capture_files *files, struct rj_fault *fault)
{
    FILE *output = files->pcapng.output;
    bool is_written = output == NULL || rj_capture_files_flush(files, fault);
    files->pcapng.output = NULL;
    if (output != NULL && output != stdout && fclose(output) != 0 && is_written) {
        return rj_fail_os(fault, errno, "cannot write the capture");
    }
    return is_written;
}

bool rj_capture_files_open(struct rj_capture_files *files, const struct rj_cli_options *options,
                           struct rj_fault *fault)
{
    *files = (struct rj_capture_files){.options = options, .kept = json_array()};
    return begin_file(files, fault);
}

static bool is_over(const struct rj_capture_files *files, const struct rj_pcapng_frame *frame)
{
    const struct rj_cli_options *options = files->options;
    int64_t length = files->pcapng.length + frame->captured_length + RJ_PCAPNG_MOST_OVERHEAD;
    return (options->rotation_bytes > 0 && length > options->rotation_bytes) ||
           (options->rotation_ns > 0 && rj_cli_now_ns() - files->opened_ns >= options->rotation_ns);
}

bool rj_capture_files_write(struct rj_capture_files *files, const struct rj_capture_record *record,
                            const struct rj_pcapng_frame *frame, struct rj_fault *fault)
{
    if (files->packet_count == 0) {
        files->opened_ns = rj_cli_now_ns();
    } else if (is_over(files, frame) && !(end_file(files, fault) && begin_file(files, fault))) {
        return false;
    }
    rj_pcapng_write(&files->pcapng, record, frame);
    files->packet_count++;
    return !ferror(files->pcapng.output) || rj_capture_files_flush(files, fault);
}

bool rj_capture_files_flush(struct rj_capture_files *files, struct rj_fault *fault)
{
    FILE *output = files->pcapng.output;
    if (fflush(output) != 0 || ferror(output)) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot write the capture");
        clearerr(output); /* or main() would say so again */
        return false;
    }
    return true;
}

bool rj_capture_files_close(struct rj_capture_files *files, struct rj_fault *fault)
{
    json_decref(files->kept);
    return end_file(files, fault);
}
