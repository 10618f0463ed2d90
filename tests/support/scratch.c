#include "tests/support/scratch.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/support/check.h"

#define OPEN_FOLDERS 16

struct kept_text {
    struct kept_text *next;
    char *text;
};

static char folder[64];
static struct kept_text *texts;

static char *keep(char *text)
{
    struct kept_text *kept = malloc(sizeof(*kept));
    assert_non_null(kept);
    *kept = (struct kept_text){texts, text};
    texts = kept;
    return text;
}

const char *test_scratch(void)
{
    if (folder[0] == '\0') {
        snprintf(folder, sizeof(folder), "/dev/shm/ramjet-test-XXXXXX");
        assert_non_null(mkdtemp(folder));
        assert_int_equal(chmod(folder, 0755), 0);
    }
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    remove(path);
    return 0;
}

void test_scratch_remove(void)
{
    if (folder[0] != '\0') {
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
        folder[0] = '\0';
    }
    while (texts != NULL) {
        struct kept_text *kept = texts;
        texts = kept->next;
        free(kept->text);
        free(kept);
    }
}

char *test_text(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    assert_true(length >= 0);
    return keep(text);
}

char *test_read_file(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t size = 0;
    bool is_read = file != NULL && getdelim(&text, &size, '\0', file) > 0;
    if (file != NULL) {
        fclose(file);
    }
    keep(text);
    return is_read ? text : test_text("%s", "");
}

void test_write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

bool test_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

int test_count_matches(const char *pattern)
{
    glob_t matches = {0};
    int count = glob(pattern, 0, NULL, &matches) == 0 ? (int)matches.gl_pathc : 0;
    globfree(&matches);
    return count;
}

char *test_first_match(const char *pattern)
{
    glob_t matches = {0};
    char *path = test_text("%s", glob(pattern, 0, NULL, &matches) == 0 ? matches.gl_pathv[0] : "");
    globfree(&matches);
    return path;
}
