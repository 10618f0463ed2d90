"""Bursts of commands from the stock Java client, by the program that ramjet-perf has for them."""
import collections
import concurrent.futures
import select
import signal
import time

import pytest

from bed.process import DEADLINE, wait

SUCCESS = 0x0F04
SUBSCRIPTION_READY = 0x0F07

Report = collections.namedtuple("Report", "done unwritten refused unanswered first_error")


class Clients:
    """One JVM. tools/perf/bursts/client.h has the lines that it prints."""

    def __init__(self, host, role, clients=1, count=0):
        self.child = host.spawn(role, host.java_command(
            "Bursts", host.directory, role, host.address(), clients, count, 30000,
            DEADLINE * 1000), piped=True).child
        assert self.read() == "ready"

    def read(self):
        line = b""
        while not line.endswith(b"\n"):
            assert select.select([self.child.stdout], [], [], 2 * DEADLINE)[0], "the client hangs"
            letter = self.child.stdout.buffer.raw.read(1)
            assert letter, "the client exited"
            line += letter
        return line.decode().removesuffix("\n")

    def prompt(self):
        print(file=self.child.stdin, flush=True)

    def write_burst(self):
        self.prompt()
        assert self.read() == "written"

    def report(self):
        *numbers, first_error = self.read().split(" ", 6)
        return Report(*map(int, numbers[:4]), first_error)


@pytest.fixture
def host(own_bed, request):
    if own_bed.options.control:
        pytest.skip("the stock driver does not bear these bursts")
    return own_bed.add_ramjet("ramjet", {
        "ramjet.limit.publications": 200, **getattr(request, "param", {})})


@pytest.mark.parametrize("role, clients, count", [
    ("rejections", 1, 30000), ("destinations", 8, 5000), ("publications", 6, 3000)])
def test_every_command_of_a_burst_is_written_and_answered(host, role, clients, count):
    burst = Clients(host, role, clients, count)
    burst.write_burst()
    report = burst.report()
    if role == "publications":
        assert report[:4] == (200, 0, clients * count - 200, 0), report
        assert "ramjet.limit." in report.first_error
    else:
        assert report == (clients * count, 0, 0, 0, "")


def test_a_bystander_is_answered_before_a_burst_that_was_written_first(host):
    count = 2000
    host.java.subscribe("aeron:ipc")
    burst = Clients(host, "destinations", 1, count)
    host.driver.child.send_signal(signal.SIGSTOP)
    burst.write_burst()
    commands, events = host.cnc.command_bytes(), host.cnc.event_bytes()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        subscribed = pool.submit(host.java.subscribe, "aeron:ipc")
        try:
            wait(lambda: host.cnc.command_bytes() > commands, "the bystander's command")
        finally:
            host.driver.child.send_signal(signal.SIGCONT)
        subscribed.result()
    assert burst.report() == (count, 0, 0, 0, "")
    answers = [kind for kind in host.cnc.event_types(events)
               if kind in (SUCCESS, SUBSCRIPTION_READY)]
    assert answers.index(SUBSCRIPTION_READY) < count / 2


# Without pacing, the answers to the load would go round so short a buffer during the pause. The
# pace is below the default, which the simulator tests, since a busy machine lengthens the pause.
@pytest.mark.parametrize("host", [{"aeron.clients.buffer.length": "64k",
                                   "ramjet.events.pace": "8k"}], indirect=True)
def test_a_client_that_pauses_beside_commands_at_full_speed_lives_on(host):
    host.java.subscribe("aeron:ipc")
    load = Clients(host, "destinations", 1, 5000)
    events = host.cnc.event_bytes()
    host.java.process.child.send_signal(signal.SIGSTOP)
    load.prompt()
    time.sleep(2)
    host.java.process.child.send_signal(signal.SIGCONT)
    assert load.read() == "written"
    assert load.report() == (5000, 0, 0, 0, "")
    assert host.cnc.event_bytes() - events > host.cnc.event_capacity
    host.java.publish("aeron:ipc").deliver(10, host.java.subscribe("aeron:ipc"))
    assert host.java.ask("reset").errors == 0
