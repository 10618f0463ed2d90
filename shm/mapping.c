#include "shm/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <numa.h>
#include <numaif.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define SMALLEST_PAGE 4096
#define STAT_BLOCK 512
#define LEAST_RESERVE ((size_t)512 * 1024)
#define READY_SHARE 8

void *rj_reserve(size_t size)
{
    uint8_t *memory = calloc(1, size);
    if (memory != NULL && size >= LEAST_RESERVE) {
        /* This also keeps the first use of the rest from clearing 2 MiB at once. */
        uintptr_t rest =
            (uintptr_t)rj_align((intptr_t)(memory + size / READY_SHARE), getpagesize());
        madvise((void *)rest, (uintptr_t)(memory + size) - rest, MADV_NOHUGEPAGE);
    }
    return memory;
}

bool rj_mapping_touch(void *memory, int64_t length)
{
    size_t lead = (uintptr_t)memory % (uintptr_t)sysconf(_SC_PAGESIZE);
    uint8_t *start = (uint8_t *)memory - lead;
    size_t span = (size_t)length + lead;
    /* This reports a shortage as an error, where touching by hand would raise SIGBUS. */
    if (madvise(start, span, MADV_POPULATE_WRITE) == 0) {
        return true;
    }
    if (errno != EINVAL) {
        return false;
    }
    /* Linux before 5.14. */
    for (size_t offset = 0; offset < span; offset += SMALLEST_PAGE) {
        rj_fetch_add((int32_t *)(start + offset), 0);
    }
    return true;
}

bool rj_mapping_allocate(const struct rj_mapping *mapping, const char *path, int64_t offset,
                         int64_t length)
{
    int error = EOPNOTSUPP;
    int descriptor = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor >= 0) {
        error = fallocate(descriptor, FALLOC_FL_KEEP_SIZE, offset, length) == 0 ? 0 : errno;
        close(descriptor);
    }
    return error == 0 ||
           (error != ENOSPC && rj_mapping_touch((uint8_t *)mapping->memory + offset, length));
}

/* A preference, not a binding: a full node must not turn into SIGBUS. */
static void prefer_node(const struct rj_mapping *mapping, int node)
{
    if (node == RJ_ANY_NODE || numa_available() < 0 || node > numa_max_node()) {
        return;
    }
    struct bitmask *nodes = numa_allocate_nodemask();
    numa_bitmask_setbit(nodes, (unsigned)node);
    mbind(mapping->memory, (unsigned long)mapping->length, MPOL_PREFERRED, nodes->maskp,
          nodes->size + 1, 0);
    numa_free_nodemask(nodes);
}

static int map_whole(struct rj_mapping *mapping, int descriptor, int64_t length, int protection)
{
    void *memory = mmap(NULL, (size_t)length, protection, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED) {
        return errno;
    }
    *mapping = (struct rj_mapping){memory, length};
    return 0;
}

/* Returns 0 or an errno. */
static int fill_new_file(struct rj_mapping *mapping, int descriptor,
                         const struct rj_file_plan *plan, bool is_huge)
{
    if ((plan->group >= 0 && fchown(descriptor, (uid_t)-1, (gid_t)plan->group) != 0) ||
        fchmod(descriptor, plan->mode) != 0 || ftruncate(descriptor, plan->length) != 0) {
        return errno;
    }
    /* On hugetlbfs this reserves every page, or fails. */
    int error = map_whole(mapping, descriptor, plan->length, PROT_READ | PROT_WRITE);
    if (error != 0) {
        return error;
    }
    prefer_node(mapping, plan->numa_node);
    if (plan->is_sparse && !is_huge) {
        return 0;
    }
    if (!is_huge && fallocate(descriptor, 0, 0, plan->length) != 0 && errno != EOPNOTSUPP) {
        return errno;
    }
    return rj_mapping_touch(mapping->memory, plan->length) ? 0 : ENOSPC;
}

bool rj_mapping_create(struct rj_mapping *mapping, const char *path,
                       const struct rj_file_plan *plan, struct rj_fault *fault)
{
    *mapping = (struct rj_mapping){0};
    int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int error = errno;
    if (descriptor >= 0) {
        error = fill_new_file(mapping, descriptor, plan, rj_huge_page_size(path) != 0);
        close(descriptor);
        if (error == 0) {
            return true;
        }
        rj_mapping_close(mapping);
        unlink(path);
    }
    bool is_shortage = error == ENOSPC || error == ENOMEM || error == EDQUOT;
    rj_fault_set(fault, is_shortage ? RJ_FAULT_STORAGE_SPACE : RJ_FAULT_GENERIC, error,
                 "cannot make %s of %" PRId64 " bytes", path, plan->length);
    return false;
}

/* Returns 0 or an errno. */
static int map_existing(struct rj_mapping *mapping, int descriptor, enum rj_mapping_access access)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        return errno;
    }
    if (status.st_size == 0) {
        return ENODATA;
    }
    int error = map_whole(mapping, descriptor, status.st_size,
                          access == RJ_MAP_READ_ONLY ? PROT_READ : PROT_READ | PROT_WRITE);
    if (error == 0 && access == RJ_MAP_PRE_TOUCHED &&
        status.st_blocks * STAT_BLOCK >= status.st_size) {
        rj_mapping_touch(mapping->memory, mapping->length);
    }
    return error;
}

bool rj_mapping_open(struct rj_mapping *mapping, const char *path, enum rj_mapping_access access,
                     struct rj_fault *fault)
{
    *mapping = (struct rj_mapping){0};
    int descriptor =
        open(path, (access == RJ_MAP_READ_ONLY ? O_RDONLY : O_RDWR) | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return rj_fail_os(fault, errno, "cannot open %s", path);
    }
    int error = map_existing(mapping, descriptor, access);
    close(descriptor);
    return error == 0 || rj_fail_os(fault, error, "cannot map %s", path);
}

bool rj_mapping_cover(const struct rj_mapping *mapping)
{
    size_t length = (size_t)mapping->length;
    if (mmap(mapping->memory, length, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED) {
        return false;
    }
    madvise(mapping->memory, length, MADV_NOHUGEPAGE); /* little of it is used */
    return true;
}

bool rj_mapping_uncover(const struct rj_mapping *mapping, const char *path, struct rj_fault *fault)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    bool is_mapped =
        (descriptor >= 0 && mmap(mapping->memory, (size_t)mapping->length, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_FIXED, descriptor, 0) != MAP_FAILED) ||
        rj_fail_os(fault, errno, "cannot map %s", path);
    if (descriptor >= 0) {
        close(descriptor);
    }
    return is_mapped;
}

void rj_mapping_close(struct rj_mapping *mapping)
{
    if (mapping->memory != NULL) {
        munmap(mapping->memory, (size_t)mapping->length);
    }
    *mapping = (struct rj_mapping){0};
}

int64_t rj_huge_page_size(const char *path)
{
    struct statfs status;
    return statfs(path, &status) == 0 && status.f_type == HUGETLBFS_MAGIC ? status.f_bsize : 0;
}

void rj_default_directory(char *path, size_t size)
{
    const char *chosen = getenv("AERON_DIR");
    if (chosen != NULL && chosen[0] != '\0') {
        snprintf(path, size, "%s", chosen);
        return;
    }
    const char *user = getenv("USER");
    struct passwd entry;
    struct passwd *found = NULL;
    char buffer[4096];
    if (user == NULL || user[0] == '\0') {
        getpwuid_r(getuid(), &entry, buffer, sizeof(buffer), &found);
        user = found != NULL ? found->pw_name : "default";
    }
    snprintf(path, size, "/dev/shm/aeron-%s", user);
}
