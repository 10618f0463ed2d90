/* What the driver says of things that work, but perhaps not as they were meant to. */
#include "tests/sim/scenario.h"

SCENARIO(a_warning_is_marked_in_the_error_log_and_not_twice_in_the_drivers_log)
{
    struct sim_node *node = NODE(.keeps_log = true);
    send_to(publish(sim_app(node), "aeron:udp?control-mode=manual"),
            "aeron:udp?endpoint=nowhere:9000");
    pass(MS);
    assert_int_equal(sim_errors_with(node, "WARNING: unknown host"), 1);
    assert_int_equal(sim_lines_with(node, "the destination is added"), 1);
    assert_int_equal(sim_lines_with(node, "WARNING"), 0);
}

SCENARIO(a_misspelt_parameter_is_accepted_with_one_warning)
{
    struct sim_node *node = NODE(.keeps_log = true);
    struct sim_app *app = sim_app(node);
    publish(app, "aeron:ipc?term-lenght=1m");
    subscribe(app, "aeron:udp?endpoint=10.0.0.1:9000|term-lenght=2m");
    publish(app, "aeron:ipc?desk=equities");
    pass(MS);
    assert_int_equal(sim_lines_with(node, "term-lenght"), 1);
    assert_int_equal(sim_lines_with(node, "term-length"), 1);
    assert_int_equal(sim_lines_with(node, "desk"), 0);
    assert_int_equal(sim_system_counter(node, RJ_SYSTEM_ERRORS), 0);
}
