/* Huge pages for a test, without taking any from the rest of the host. It needs root. */
#pragma once

#include <stdbool.h>

/* Gives this process a mount namespace of its own, without the host's hugetlbfs mounts. Call it
 * before any thread is started. False, having printed why, if that is not allowed. */
bool test_private_mounts(void);

/* Adds 2 MiB pages to the host's pool until this process ends, however it does. False, having
 * printed why, if they cannot be had. */
bool test_huge_pages_reserve(int pages);

/* Mounts a hugetlbfs that has exactly `pages` of those set aside, in a new folder `name` of the
 * scratch folder, and returns its path. */
const char *test_huge_pages_mount(const char *name, int pages);

/* How many of a mount's pages are in use. */
int test_huge_pages_used(const char *mount);

/* Undoes every mount. Call it before the scratch folder is removed. */
void test_huge_pages_unmount(void);
