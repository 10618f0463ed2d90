/* What has been seen to end can be opened again. */
#include "tests/sim/scenario.h"

#define SESSION "linger=0|session-id=77"

static void reopen(struct sim_app *app, struct sim_reader *reader, const char *channel)
{
    for (int round = 0; round < 3; round++) {
        struct sim_writer *writer = publish(app, channel);
        connect_to(reader, writer);
        deliver(writer, reader, 10);
        finish(writer, reader);
    }
}

SCENARIO(a_session_opens_again_once_its_end_has_been_seen)
{
    struct sim_app *app = machine();
    reopen(app, subscribe(machine(), "aeron:udp?endpoint=10.0.0.2:9000"),
           "aeron:udp?endpoint=10.0.0.2:9000|" SESSION);
    reopen(app, subscribe(app, "aeron:ipc"), "aeron:ipc?" SESSION);
    reopen(app, subscribe(app, "aeron-spy:aeron:udp?endpoint=10.0.0.2:9001"),
           "aeron:udp?endpoint=10.0.0.2:9001|ssc=true|" SESSION);
}

SCENARIO(a_group_session_opens_again_when_its_receiver_is_quick_to_see_the_end)
{
    struct sim_app *app = machine();
    struct sim_app *quick = sim_app(NODE(.settings = "aeron.timer.interval=10ms\n"
                                                     "aeron.rcv.status.message.timeout=2ms"));
    reopen(app, subscribe(quick, "aeron:udp?endpoint=239.1.1.1:9000|interface=10.0.0.2"),
           "aeron:udp?endpoint=239.1.1.1:9000|interface=10.0.0.1|" SESSION);
}

SCENARIO(a_control_port_is_free_once_the_end_has_been_seen)
{
    struct sim_app *app = machine();
    struct sim_reader *reader =
        subscribe(machine(), "aeron:udp?endpoint=10.0.0.2:9000|control=10.0.0.1:9100");
    reopen(app, reader, "aeron:udp?control=10.0.0.1:9100|control-mode=dynamic|linger=0");
    subscribe(app, "aeron:udp?endpoint=10.0.0.1:9100");
}

SCENARIO(a_session_that_still_lingers_for_repairs_clashes)
{
    const char *channel = "aeron:udp?endpoint=239.1.1.1:9000|interface=10.0.0.1|session-id=77";
    struct sim_app *app = machine();
    sim_writer_close(publish(app, channel));
    pass(2 * SECONDS);
    assert_contains(refusal_to_publish(app, channel), "clashing sessionId");
    pass(5 * SECONDS);
    publish(app, channel);
}
