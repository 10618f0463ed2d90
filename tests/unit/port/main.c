#include "tests/unit/port/fixture.h"

int main(void)
{
    enter_namespace();
    int failures = run_plain_tests();
    failures += run_eal_tests();
    failures += run_device_tests();
    failures += run_kernel_tests();
    return failures != 0;
}
