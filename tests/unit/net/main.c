#include "tests/support/eal.h"
#include "tests/unit/net/groups.h"

int main(void)
{
    test_eal_start(96);
    int failures = run_checksum_tests() + run_class_tests() + run_binder_tests() +
                   run_sending_tests() + run_input_tests() + run_arp_tests() + run_agent_tests() +
                   run_multicast_tests() + run_fragment_tests() + run_limit_tests() +
                   run_watching_tests() + run_trunk_tests();
    return failures != 0;
}
