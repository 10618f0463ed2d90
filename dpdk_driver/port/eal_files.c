#include "dpdk_driver/port/eal_files.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    char root[PATH_MAX]; /* the folder "dpdk", which holds one for each prefix */
    bool root_existed;
    char prefix[NAME_MAX];
    pid_t owner;
} files;

void rj_eal_files_prepare(void)
{
    /* The places that EAL tries, in its order. */
    const char *base = getenv("RUNTIME_DIRECTORY");
    if (base == NULL) {
        base = getuid() == 0 ? "/var/run" : getenv("XDG_RUNTIME_DIR");
    }
    snprintf(files.root, sizeof(files.root), "%s/dpdk", base != NULL ? base : "/tmp");
    files.root_existed = access(files.root, F_OK) == 0;
}

static void remove_runtime_folder(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", files.root, files.prefix);
    DIR *folder = opendir(path);
    if (folder != NULL) {
        for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
            unlinkat(dirfd(folder), entry->d_name, 0);
        }
        closedir(folder);
    }
    rmdir(path);
    if (!files.root_existed) {
        rmdir(files.root);
    }
}

/* They are called <prefix>map_<number>, on whichever hugetlbfs EAL chose. */
static void remove_huge_page_files(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (maps == NULL) {
        return;
    }
    char start[NAME_MAX + 8];
    snprintf(start, sizeof(start), "/%smap_", files.prefix);
    char line[PATH_MAX];
    while (fgets(line, sizeof(line), maps) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        if (path != NULL && strncmp(strrchr(path, '/'), start, strlen(start)) == 0) {
            unlink(path);
        }
    }
    fclose(maps);
}

static void remove_at_exit(void)
{
    if (getpid() == files.owner) { /* not a child of a fork */
        remove_huge_page_files();
        remove_runtime_folder();
    }
}

void rj_eal_files_dispose(const char *prefix, bool are_needed)
{
    snprintf(files.prefix, sizeof(files.prefix), "%s", prefix);
    files.owner = getpid();
    if (are_needed) {
        atexit(remove_at_exit);
    } else {
        remove_runtime_folder();
    }
}
