#include "dpdk_driver/directory/predecessor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dpdk_driver/threads/clock.h"
#include "shm/mapping.h"

#define MOST_LOGGED_ERRORS 20

enum error_fate {
    DISCARD_ERRORS,
    SAVE_ERRORS,
    LOG_ERRORS, /* another directory's, so there is no place to save them */
};

struct retirement {
    enum error_fate fate;
    const char *directory;
    struct rj_logger *logger;
};

struct old_cnc {
    struct rj_mapping mapping;
    struct rj_cnc cnc;
};

/* On failure nothing stays mapped. */
static bool open_old_cnc(struct old_cnc *old, const char *folder, enum rj_mapping_access access)
{
    struct rj_fault ignored;
    if (!rj_mapping_open(&old->mapping, rj_file_path_join(folder, RJ_CNC_FILE).text, access,
                         &ignored)) {
        return false;
    }
    if (rj_cnc_attach(&old->cnc, old->mapping.memory, old->mapping.length, &ignored) !=
        RJ_CNC_READY) {
        rj_mapping_close(&old->mapping);
        return false;
    }
    return true;
}

int64_t rj_predecessor_pid(const char *directory)
{
    struct old_cnc old;
    if (!open_old_cnc(&old, directory, RJ_MAP_READ_ONLY)) {
        return 0;
    }
    int64_t pid = old.cnc.header->pid;
    rj_mapping_close(&old.mapping);
    return pid;
}

bool rj_predecessor_holds_lock(const char *directory)
{
    struct rj_presence presence;
    bool is_held = rj_presence_open(&presence, directory, O_RDONLY, 0, &(struct rj_fault){0}) &&
                   rj_presence_is_held(&presence, RJ_PRESENCE_DRIVER);
    rj_presence_close(&presence);
    return is_held;
}

static bool process_exists(int64_t pid)
{
    return pid > 0 && pid <= INT32_MAX && (kill((pid_t)pid, 0) == 0 || errno != ESRCH);
}

/* A cnc.dat without a version is a driver's that is starting, for as long as clients would wait. */
static bool is_starting(const char *directory, const struct rj_directory_settings *settings,
                        struct rj_fault *fault)
{
    struct stat status;
    if (settings->deletes_on_start ||
        stat(rj_file_path_join(directory, RJ_CNC_FILE).text, &status) != 0 ||
        rj_system_epoch_ms() - status.st_mtim.tv_sec * 1000 > settings->driver_timeout_ms) {
        return false;
    }
    rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                 "the directory %s is in use: another driver seems to be starting in it. Give this "
                 "one another aeron.dir, or set aeron.dir.delete.on.start=true if it is not so",
                 directory);
    fault->os_error = EBUSY;
    return true;
}

bool rj_predecessor_is_live(const char *directory, const struct rj_directory_settings *settings,
                            struct rj_fault *fault)
{
    bool has_lock_file = access(rj_file_path_join(directory, RJ_PRESENCE_FILE).text, F_OK) == 0;
    struct old_cnc old;
    if (!open_old_cnc(&old, directory, RJ_MAP_READ_ONLY)) {
        return !has_lock_file && is_starting(directory, settings, fault);
    }
    bool goes_by_lock = has_lock_file && old.cnc.client_table != NULL;
    int64_t heartbeat_ms = rj_load_acquire(&old.cnc.commands.trailer->heartbeat_epoch_ms);
    int64_t pid = old.cnc.header->pid;
    rj_mapping_close(&old.mapping);
    int64_t age_ms = rj_system_epoch_ms() - rj_max(heartbeat_ms, 0);
    if (goes_by_lock || heartbeat_ms <= 0 || age_ms > settings->driver_timeout_ms ||
        (settings->deletes_on_start && !process_exists(pid))) {
        return false;
    }
    rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                 "the directory %s is in use by a live driver (pid %" PRId64 ", heartbeat %" PRId64
                 " ms old). Stop it, or give this one another aeron.dir. If "
                 "it has just died, wait %" PRId64 " ms or set aeron.dir.delete.on.start=true",
                 directory, pid, age_ms, settings->driver_timeout_ms - age_ms);
    fault->os_error = EBUSY;
    return true;
}

struct date {
    char text[40];
};

static struct date date_of(int64_t epoch_ms)
{
    struct date date = {"?"};
    struct tm parts;
    time_t seconds = epoch_ms / 1000;
    if (gmtime_r(&seconds, &parts) != NULL) {
        size_t length = strftime(date.text, sizeof(date.text), "%Y-%m-%dT%H%M%S", &parts);
        snprintf(date.text + length, sizeof(date.text) - length, ".%03dZ", (int)(epoch_ms % 1000));
    }
    return date;
}

static bool save_errors(const struct rj_error_log *errors, const struct retirement *retirement)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s-%s-error.log", retirement->directory,
             date_of(rj_system_epoch_ms()).text);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) {
        return false;
    }
    bool is_written = true;
    struct rj_error_entry entry;
    for (int64_t offset = 0; is_written && rj_error_log_next(errors, &offset, &entry);) {
        is_written = dprintf(descriptor, "Seen %d times, from %s to %s:\n%.*s\n\n", entry.count,
                             date_of(entry.first_epoch_ms).text, date_of(entry.last_epoch_ms).text,
                             RJ_TEXT_ARGUMENTS(entry.text)) > 0;
    }
    close(descriptor);
    if (!is_written) {
        unlink(path);
        return false;
    }
    rj_logger_write(retirement->logger, RJ_SEVERITY_WARNING,
                    "the previous driver recorded errors, which are saved in %s", path);
    return true;
}

static void keep_errors(const struct rj_cnc *cnc, const struct retirement *retirement)
{
    struct rj_error_entry entry;
    int64_t offset = 0;
    if (retirement->fate == DISCARD_ERRORS || !rj_error_log_next(&cnc->errors, &offset, &entry) ||
        (retirement->fate == SAVE_ERRORS && save_errors(&cnc->errors, retirement))) {
        return;
    }
    int count = 0;
    do {
        rj_logger_write(retirement->logger, RJ_SEVERITY_WARNING,
                        "an earlier driver (pid %" PRId64 ") recorded %d times: %.*s",
                        cnc->header->pid, entry.count, RJ_TEXT_ARGUMENTS(entry.text));
    } while (++count < MOST_LOGGED_ERRORS && rj_error_log_next(&cnc->errors, &offset, &entry));
}

static bool is_own(const char *path, mode_t type)
{
    struct stat status;
    return lstat(path, &status) == 0 && (status.st_mode & S_IFMT) == type &&
           status.st_uid == geteuid();
}

/* The folder is locked. */
static void retire_cnc(const char *folder, const struct retirement *retirement)
{
    struct old_cnc old;
    if (is_own(rj_file_path_join(folder, RJ_CNC_FILE).text, S_IFREG) &&
        open_old_cnc(&old, folder, RJ_MAP_READ_WRITE)) {
        rj_store_release(&old.cnc.commands.trailer->heartbeat_epoch_ms, RJ_HEARTBEAT_SHUT_DOWN);
        keep_errors(&old.cnc, retirement);
        rj_mapping_close(&old.mapping);
    }
}

/* A driver directory may lie on the same mount under any name, so the sticky bit, which only a
 * driver's folder of huge files has, tells them apart. */
bool rj_predecessor_is_huge_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    struct stat status;
    return slash != NULL &&
           strncmp(slash + 1, RJ_HUGE_FOLDER_PREFIX, strlen(RJ_HUGE_FOLDER_PREFIX)) == 0 &&
           is_own(path, S_IFDIR) && lstat(path, &status) == 0 && (status.st_mode & S_ISVTX) != 0 &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && rj_huge_page_size(path) != 0;
}

/* Another directory's streams may yet be resumed. */
static bool awaits_successor(const char *folder, const struct retirement *retirement)
{
    struct old_cnc old;
    if (retirement->fate != LOG_ERRORS || !open_old_cnc(&old, folder, RJ_MAP_READ_ONLY)) {
        return false;
    }
    int64_t heartbeat_ms = rj_load_acquire(&old.cnc.commands.trailer->heartbeat_epoch_ms);
    bool awaits = old.cnc.client_table != NULL && old.cnc.client_table->resume_ms > 0 &&
                  heartbeat_ms >= rj_system_epoch_ms() - old.cnc.client_table->resume_ms;
    rj_mapping_close(&old.mapping);
    return awaits;
}

static void reclaim_folder(const char *path, const struct retirement *retirement)
{
    struct rj_presence presence;
    struct rj_fault ignored;
    if (rj_predecessor_is_huge_folder(path) && !awaits_successor(path, retirement) &&
        rj_folder_lock(path, &presence, &ignored)) {
        retire_cnc(path, retirement);
        rj_folder_delete(path, true);
        rj_presence_close(&presence);
        rj_logger_write(retirement->logger, RJ_SEVERITY_INFO,
                        "reclaimed the huge pages that a dead driver left in %s", path);
    }
}

void rj_predecessor_retire(const char *directory, bool saves_errors, struct rj_logger *logger)
{
    struct retirement retirement = {saves_errors ? SAVE_ERRORS : DISCARD_ERRORS, directory, logger};
    struct rj_file_path link = rj_file_path_join(directory, RJ_CNC_FILE);
    struct rj_file_path target = {""};
    if (is_own(link.text, S_IFLNK) &&
        readlink(link.text, target.text, sizeof(target.text) - 1) > 0) {
        rj_file_path_ascend(&target);
        reclaim_folder(target.text, &retirement);
    }
    retire_cnc(directory, &retirement);
    rj_folder_clear(directory);
}

void rj_predecessor_reclaim_mount(const char *mount, struct rj_logger *logger)
{
    struct retirement retirement = {.fate = LOG_ERRORS, .logger = logger};
    DIR *folder = opendir(mount);
    if (folder == NULL) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        reclaim_folder(rj_file_path_join(mount, entry->d_name).text, &retirement);
    }
    closedir(folder);
}
