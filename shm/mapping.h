/* Shared files in memory: making them, on huge or ordinary pages, and mapping them. */
#pragma once

#include "shm/fault.h"

#define RJ_ANY_NODE (-1)

struct rj_mapping {
    void *memory; /* NULL when nothing is mapped */
    int64_t length;
};

struct rj_file_plan {
    int64_t length; /* on hugetlbfs, a multiple of its page size */
    unsigned mode;  /* exactly these permissions, whatever the umask */
    int64_t group;  /* its group id, or -1 to leave it */
    int numa_node;  /* where its pages should lie, or RJ_ANY_NODE */
    /* Leave pages to be allocated on first use. Otherwise all are allocated and faulted in now, so
     * that no user of the file can meet a shortage later. */
    bool is_sparse;
};

/* Makes a new file, never through a link or over an old one, and maps it. On failure no file is
 * left, and a shortage of space or pages has the code RJ_FAULT_STORAGE_SPACE. */
bool rj_mapping_create(struct rj_mapping *mapping, const char *path,
                       const struct rj_file_plan *plan, struct rj_fault *fault);

enum rj_mapping_access {
    RJ_MAP_READ_ONLY,
    RJ_MAP_READ_WRITE,
    /* Read-write, and if all of the file's pages exist, fault them in now. */
    RJ_MAP_PRE_TOUCHED,
};

/* Maps the whole of an existing file. fault->os_error is ENODATA for an empty one. */
bool rj_mapping_open(struct rj_mapping *mapping, const char *path, enum rj_mapping_access access,
                     struct rj_fault *fault);

/* Faults in part of a mapping for writing, without changing it. False if pages ran out. */
bool rj_mapping_touch(void *memory, int64_t length);

/* Gives pages to part of the file at `path`, which is quicker than touching it. False if they ran
 * out. */
bool rj_mapping_allocate(const struct rj_mapping *mapping, const char *path, int64_t offset,
                         int64_t length);

/* Puts private zeros in the place of a mapped file, and the file at `path` back in that place. What
 * points into the mapping stays valid. False if memory is short. */
bool rj_mapping_cover(const struct rj_mapping *mapping);
bool rj_mapping_uncover(const struct rj_mapping *mapping, const char *path, struct rj_fault *fault);

/* Harmless on an empty mapping. */
void rj_mapping_close(struct rj_mapping *mapping);

/* Zeroed heap, or NULL, for an array that is sized for a limit and used from its start. The
 * driver's locking of memory faults in only the first eighth of a large one. Release with free().
 */
void *rj_reserve(size_t size);

/* The page size of the hugetlbfs that holds `path`, or 0 if it is on another file system. */
int64_t rj_huge_page_size(const char *path);

/* The directory where stock clients look: $AERON_DIR, else /dev/shm/aeron-<user>. */
void rj_default_directory(char *path, size_t size);
