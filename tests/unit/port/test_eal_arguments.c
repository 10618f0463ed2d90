/* What EAL is given. It is never started, so this knows the options of every release. */
#include <stdio.h>
#include <stdlib.h>

#include <rte_eal.h>

#include "dpdk_driver/eal/eal.h"
#include "tests/unit/port/fixture.h"

static char command[4096];

int rte_eal_init(int argc, char **argv)
{
    size_t used = 0;
    for (int index = 0; index < argc; index++) {
        used += (size_t)snprintf(command + used, sizeof(command) - used, "%s ", argv[index]);
        free(argv[index]); /* a real EAL starts once, and keeps them */
    }
    return argc - 1;
}

static bool is_added_beside(const char *added, const char *given)
{
    assert_true(rj_eal_start(&(struct rj_eal_config){&given, 1}, &(struct rj_fault){0}));
    const char *own = strstr(command, given);
    assert_non_null(own);
    return strstr(own + strlen(given), added) != NULL;
}

static void the_users_own_win_under_each_name(void **state)
{
    (void)state;
    static const char *const rivals[][2] = {
        {" --no-huge", "--socket-mem=64"},
        {" --no-huge", "--socket-limit=64"},
        {" --no-huge", "--numa-mem=64"},
        {" --no-huge", "--numa-limit=64"},
        {" -m", "-m64"},
        {" -m", "--memory-size=64"},
        {" --lcores", "-c1"},
        {" --lcores", "--coremask=1"},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(rivals); index++) {
        assert_true(is_added_beside(rivals[index][0], "--no-hpet"));
        assert_false(is_added_beside(rivals[index][0], rivals[index][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_users_own_win_under_each_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
