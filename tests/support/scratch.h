/* A folder on /dev/shm for one test's files, and small helpers for text and files. */
#pragma once

#include "shm/atomic.h"

/* Made on first use. Other users may search it. */
const char *test_scratch(void);

/* Deletes it with all that is in it, and frees all text from the calls below. */
void test_scratch_remove(void);

/* Formatted text that lasts until test_scratch_remove(). */
char *test_text(const char *format, ...) RJ_PRINTF(1);

/* The contents of a file, or "" if it cannot be read. */
char *test_read_file(const char *path);

void test_write_file(const char *path, const char *text);

/* Whether the name exists, even as a broken link. */
bool test_exists(const char *path);

/* How many paths match a shell pattern. */
int test_count_matches(const char *pattern);

/* The first of them, or "". */
char *test_first_match(const char *pattern);
