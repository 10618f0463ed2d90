#include "tests/unit/shm/groups.h"

int main(void)
{
    int failures = run_layout_tests();
    failures += run_ring_tests();
    failures += run_broadcast_tests();
    failures += run_counter_tests();
    failures += run_report_tests();
    failures += run_capture_tests();
    failures += run_measures_tests();
    failures += run_log_tests();
    failures += run_file_tests();
    return failures != 0;
}
