/* What the driver says of things that work, but perhaps not as they were meant to. */
#include "tests/sim/scenario.h"

SCENARIO(a_window_larger_than_the_rx_ring_is_advice_and_no_error)
{
    struct sim_app *app = machine();
    struct sim_node *node = NODE(.receive_ring = 64, .keeps_log = true);
    struct sim_reader *reader = subscribe(sim_app(node), "aeron:udp?endpoint=10.0.0.2:9000");
    for (int count = 0; count < 4; count++) {
        connect_to(reader, publish(app, "aeron:udp?endpoint=10.0.0.2:9000"));
    }
    assert_int_equal(sim_lines_with(node, "raise ramjet.port.0.rx.ring"), 1);
    assert_int_equal(sim_system_counter(node, RJ_SYSTEM_ERRORS), 0);
}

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
