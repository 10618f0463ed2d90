/* Reading a driver's error log and loss report. It needs no client, and no live driver. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "client/link/error.h"
#include "shm/cnc.h"
#include "shm/loss_report.h"
#include "shm/mapping.h"

static bool map(struct rj_mapping *mapping, const char *directory, const char *file,
                struct rj_error *error)
{
    char usual[PATH_MAX];
    if (directory == NULL || directory[0] == '\0') {
        rj_default_directory(usual, sizeof(usual));
        directory = usual;
    }
    char path[PATH_MAX];
    if (snprintf(path, sizeof(path), "%s/%s", directory, file) >= PATH_MAX) {
        return rj_error_too_long(error, "directory", strlen(directory),
                                 PATH_MAX - 2 - (int64_t)strlen(file));
    }
    struct rj_fault fault;
    if (rj_mapping_open(mapping, path, RJ_MAP_READ_ONLY, &fault)) {
        return true;
    }
    if (fault.os_error == ENOENT || fault.os_error == ENOTDIR || fault.os_error == ENODATA) {
        return rj_error_fail(error, RJ_ERROR_NO_DRIVER,
                             "no driver has left a %s in %s. Name the driver's directory", file,
                             directory);
    }
    rj_error_from_fault(error, &fault);
    return false;
}

int rj_read_error_log(const char *directory, int64_t since_epoch_ms,
                      rj_logged_error_visitor *visitor, void *context, struct rj_error *error)
{
    struct rj_mapping mapping = {0};
    if (!map(&mapping, directory, RJ_CNC_FILE, error)) {
        return -1;
    }
    struct rj_cnc cnc;
    struct rj_fault fault;
    enum rj_cnc_state state = rj_cnc_attach(&cnc, mapping.memory, mapping.length, &fault);
    int count = 0;
    struct rj_error_entry entry;
    for (int64_t offset = 0;
         state == RJ_CNC_READY && rj_error_log_next(&cnc.errors, &offset, &entry);) {
        bool is_wanted = entry.count > 0 && entry.last_epoch_ms >= since_epoch_ms;
        if (is_wanted && visitor != NULL) {
            visitor(context, &(struct rj_logged_error){entry.text.bytes, (size_t)entry.text.length,
                                                       entry.count, entry.first_epoch_ms,
                                                       entry.last_epoch_ms});
        }
        count += is_wanted;
    }
    rj_mapping_close(&mapping);
    if (state != RJ_CNC_READY) {
        rj_error_set(error,
                     state == RJ_CNC_NOT_READY      ? RJ_ERROR_NO_DRIVER
                     : state == RJ_CNC_INCOMPATIBLE ? RJ_ERROR_INCOMPATIBLE
                                                    : RJ_ERROR_DAMAGED,
                     "cannot read the error log: %s", fault.text);
        return -1;
    }
    return count;
}

int rj_read_loss_report(const char *directory, rj_reported_loss_visitor *visitor, void *context,
                        struct rj_error *error)
{
    struct rj_mapping mapping = {0};
    if (!map(&mapping, directory, RJ_LOSS_REPORT_FILE, error)) {
        return -1;
    }
    struct rj_loss_report report = {mapping.memory, mapping.length};
    struct rj_loss_entry entry;
    int count = 0;
    for (; rj_loss_report_next(&report, &entry); count++) {
        const struct rj_loss_record *record = &entry.record;
        struct rj_reported_loss loss = {
            entry.channel.bytes,    (size_t)entry.channel.length,
            entry.source.bytes,     (size_t)entry.source.length,
            record->session_id,     record->stream_id,
            record->count,          record->bytes,
            record->first_epoch_ms, record->last_epoch_ms,
        };
        if (visitor != NULL) {
            visitor(context, &loss);
        }
    }
    rj_mapping_close(&mapping);
    return count;
}
