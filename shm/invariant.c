#include "shm/invariant.h"

#include <stdio.h>
#include <stdlib.h>

void rj_assertion_failed(const char *condition, const char *file, int line)
{
    fprintf(stderr, "ramjet: %s:%d: \"%s\" does not hold. This is a bug; please report it.\n", file,
            line, condition);
    abort();
}
