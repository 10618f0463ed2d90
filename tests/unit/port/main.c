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

#ifdef __SANITIZE_ADDRESS__
/* DPDK's af_xdp driver does not always free this when it closes. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:xsk_umem__create";
}
#endif
