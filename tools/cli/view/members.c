#include "tools/cli/view/members.h"

#include <ctype.h>
#include <inttypes.h>

struct rj_snapshot_key rj_snapshot_key(int64_t id)
{
    struct rj_snapshot_key key;
    snprintf(key.text, sizeof(key.text), "%" PRId64, id);
    return key;
}

struct rj_snapshot_key rj_snapshot_field(const char *constant)
{
    struct rj_snapshot_key key = {""};
    for (size_t index = 0; constant[index] != '\0'; index++) {
        key.text[index] = (char)tolower(constant[index]);
    }
    return key;
}
