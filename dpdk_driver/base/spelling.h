/* How far a name that a user wrote is from one that Ramjet knows. */
#pragma once

#include "shm/codec.h"

#define RJ_SPELLING_LONGEST 127

/* Spelling ignores case, and takes an underscore for a dot, as the environment does. */
static inline char rj_spelling_fold(char character)
{
    if (character >= 'A' && character <= 'Z') {
        return (char)(character - 'A' + 'a');
    }
    return (char)(character == '_' ? '.' : character);
}

/* Levenshtein's distance. Only the first RJ_SPELLING_LONGEST bytes of `name` count. */
static inline int32_t rj_spelling_edits(struct rj_text name, const char *known)
{
    int32_t row[RJ_SPELLING_LONGEST + 1] = {0};
    int32_t length = (int32_t)rj_min(name.length, RJ_SPELLING_LONGEST);
    for (int32_t i = 0; i <= length; i++) {
        row[i] = i;
    }
    for (; *known != '\0'; known++) {
        int32_t diagonal = row[0]++;
        for (int32_t i = 1; i <= length; i++) {
            int32_t replaced =
                diagonal + (rj_spelling_fold(name.bytes[i - 1]) != rj_spelling_fold(*known));
            diagonal = row[i];
            row[i] = (int32_t)rj_min(replaced, rj_min(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}
