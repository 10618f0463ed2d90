/* Where cnc.dat and the logs go: on huge pages with a link in the driver directory, or in the
 * directory itself. One thread at a time: the one that starts the driver, then the log thread. */
#pragma once

#include "dpdk_driver/directory/directory.h"
#include "dpdk_driver/directory/huge_folder.h"

/* Must not move while it is open. */
struct rj_storage {
    const struct rj_directory *directory;
    const struct rj_file_settings *files;
    struct rj_logger *logger;
    enum rj_hugepage_policy policy;
    struct rj_huge_folder huge_folder;
    const char *huge_path; /* that folder, or a directory that is on hugetlbfs itself; or NULL */
    int64_t huge_page_size;
    bool is_inherited;            /* that folder is a predecessor's, and is not locked yet */
    bool is_named;                /* in resume.dat */
    struct rj_fault no_huge_path; /* why */
    int64_t fallbacks;            /* files that went on ordinary pages against the preference */
};

enum rj_pages {
    RJ_PAGES_BY_POLICY,
    RJ_PAGES_HUGE,
    RJ_PAGES_ORDINARY,
};

struct rj_storage_request {
    const char *name; /* relative to the directory */
    int64_t length;   /* it is rounded up to whole pages */
    int numa_node;
    bool is_sparse;   /* on ordinary pages */
    bool is_checked;  /* the file system must have room for all of it, even if it is sparse */
    bool is_unlisted; /* on huge pages, it gets no link in the directory */
    enum rj_pages pages;
};

/* All that it is given outlives it. Under `require`, it fails if there is no hugetlbfs to use. */
bool rj_storage_open(struct rj_storage *storage, const struct rj_directory *directory,
                     const struct rj_settings *settings, struct rj_logger *logger,
                     struct rj_fault *fault);

/* For a successor, once it has the directory: takes the inherited folder on hugetlbfs too. */
bool rj_storage_lock(struct rj_storage *storage, struct rj_fault *fault);

/* Leaves that folder to a successor. */
void rj_storage_leave(struct rj_storage *storage);

/* Deletes whatever is left on hugetlbfs, unless it was left. Harmless on a zeroed one. */
void rj_storage_close(struct rj_storage *storage);

/* Makes and maps a file. After success, a fault code other than RJ_FAULT_NONE is a warning. */
bool rj_storage_make(struct rj_storage *storage, const struct rj_storage_request *request,
                     struct rj_log_file *file, struct rj_fault *fault);

bool rj_storage_is_huge(const struct rj_storage *storage, const struct rj_log_file *file);

/* Makes the file at `path` appear in the directory as `name` too. */
bool rj_storage_list(const struct rj_storage *storage, const char *path, const char *name,
                     struct rj_fault *fault);

/* Unmaps a file and deletes it, and its link `name` unless that is NULL. False if it remains. */
bool rj_storage_free(const struct rj_storage *storage, struct rj_log_file *file, const char *name);
