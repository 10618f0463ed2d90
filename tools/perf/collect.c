/* What a run leaves: its result, with all that is known of the set-up, and its histogram. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "tools/perf/driver_view.h"
#include "tools/perf/output/result.h"
#include "tools/perf/output/text.h"
#include "tools/perf/rig/host.h"
#include "tools/perf/tasks.h"

const char *perf_describe_medium(const struct perf_options *options)
{
    static const char *const media[] = {"memif, a virtual link", "af_xdp over veth, a virtual link",
                                        "af_packet over veth, a virtual link",
                                        "kernel UDP over veth, a virtual link", "IPC"};
    if (options->link != PERF_EXTERNAL) {
        return media[options->link];
    }
    return options->device != NULL              ? options->device
           : options->attach[PERF_NEAR] != NULL ? "the attached driver's link"
                                                : "kernel UDP";
}

static void describe_threads(json_t *result, const struct perf_options *options)
{
    const char *shape = options->is_crossed                  ? "crossed"
                        : options->is_deployed               ? "deployed"
                        : options->attach[PERF_NEAR] != NULL ? "attached"
                                                             : "embedded";
    static const char *const places[] = {"near end", "far end", "near driver", "far driver"};
    char text[256];
    int length = snprintf(text, sizeof(text), "%s", shape);
    for (int place = 0; place < (int)RJ_COUNT_OF(places); place++) {
        if (perf_is_occupied(options, place)) {
            length +=
                snprintf(text + length, sizeof(text) - (size_t)length, ", %s on CPU %" PRId64 "%s",
                         places[place], options->cpus.values[place],
                         perf_shares_cpu(options, place) ? " (shared)" : "");
        }
    }
    perf_set_text(result, "shape", shape);
    perf_set_text(result, "threads", text);
}

static void describe_memory(json_t *result, const struct perf_session *session)
{
    const struct perf_options *options = session->options;
    const struct perf_site *site = &session->sites[PERF_NEAR];
    struct perf_memory memory =
        perf_measure_memory(options->is_deployed ? session->children.daemons[PERF_NEAR]
                                                 : session->children.ends[PERF_NEAR],
                            site);
    bool is_huge = options->driver == PERF_FLOOR ? site->huge_directory[0] != '\0'
                                                 : memory.huge_files > memory.files / 2;
    json_object_set_new(result, "huge_pages", json_boolean(is_huge));
    if (options->attach[PERF_NEAR] == NULL && options->driver != PERF_FLOOR) {
        perf_set_integer(result, "memory_bytes", memory.other);
        perf_set_integer(result, "file_bytes", memory.files);
        perf_set_integer(result, "huge_file_bytes", memory.huge_files);
    }
}

static void describe_driver(json_t *result, const struct perf_session *session)
{
    const struct perf_site *site = &session->sites[PERF_NEAR];
    perf_set_text(result, "driver_version", session->board->ends[PERF_NEAR].version);
    struct perf_driver_view view;
    struct rj_fault ignored;
    if (perf_driver_view_open(&view, site->directory, &ignored)) {
        perf_set_integer(result, "retransmits",
                         perf_system_counter(&view, RJ_SYSTEM_RETRANSMITS_SENT));
        perf_set_integer(result, "driver_errors", perf_system_counter(&view, RJ_SYSTEM_ERRORS));
        rj_mapping_close(&view.mapping);
    }
    json_t *settings = json_object();
    for (int index = 0; index < site->settings.count; index++) {
        perf_set_text(settings, site->settings.rows[index].name, site->settings.rows[index].value);
    }
    json_object_set_new(result, "settings", settings);
}

json_t *perf_collect(const struct perf_session *session)
{
    json_t *result =
        perf_result(session->options, &session->board->order, &session->board->outcome);
    perf_set_text(result, "medium", perf_describe_medium(session->options));
    describe_threads(result, session->options);
    describe_memory(result, session);
    describe_driver(result, session);
    return result;
}

bool perf_save_hgrm(const struct perf_session *session, size_t number, struct rj_fault *fault)
{
    const char *name = session->options->hgrm;
    const struct perf_histogram *times = &session->board->outcome.times;
    if (name == NULL || times->count == 0) {
        return true;
    }
    char path[PATH_MAX];
    const char *dot = strrchr(name, '.');
    int stem = (int)(dot != NULL && strchr(dot, '/') == NULL ? (size_t)(dot - name) : strlen(name));
    snprintf(path, sizeof(path), "%.*s%s%.0zu%s", stem, name, number > 0 ? "-" : "", number,
             name + stem);
    FILE *file = fopen(path, "we");
    if (file != NULL) {
        perf_histogram_write_hgrm(times, file);
    }
    return (file != NULL && fclose(file) == 0) || rj_fail_os(fault, errno, "cannot write %s", path);
}
