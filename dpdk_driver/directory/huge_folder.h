/* A driver's own folder on hugetlbfs, which holds the files that its directory links to. */
#pragma once

#include "dpdk_driver/directory/folder.h"
#include "dpdk_driver/threads/logger.h"

/* A file takes whole pages, so larger ones (1 GiB, as a rule) would be mostly wasted on logs. */
#define RJ_LARGEST_FILE_PAGE (INT64_C(32) * 1024 * 1024)

/* Must not move while it is open. */
struct rj_huge_folder {
    struct rj_file_path path; /* empty while closed */
    struct rj_presence presence;
};

/* Whether files can go in `path`: it is on hugetlbfs with pages that are small enough. */
bool rj_huge_pages_suit(const char *path, struct rj_fault *fault);

/* Makes it under `mount` or, if that is empty, under the first mount that will do; after taking
 * back what dead drivers left there. */
bool rj_huge_folder_open(struct rj_huge_folder *folder, const char *mount,
                         const struct rj_access *access, struct rj_logger *logger,
                         struct rj_fault *fault);

/* Deletes it with its files. Harmless on a zeroed or closed one. */
void rj_huge_folder_close(struct rj_huge_folder *folder);
