/* cmocka, with the headers that it needs first, and a few assertions that it lacks. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* A failed assertion never returns, which the static analyser cannot see in cmocka's header. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_false
#undef assert_non_null
#undef fail
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_false(condition) assert_true(!(condition))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define fail() abort()
#endif

static inline void check_contains(const char *text, const char *fragment, const char *file,
                                  int line)
{
    if (strstr(text, fragment) == NULL) {
        print_error("\"%s\" does not contain \"%s\"\n", text, fragment);
        _fail(file, line);
    }
}

#define assert_contains(text, fragment) check_contains((text), (fragment), __FILE__, __LINE__)
