"""The same checks on each model, with an unprivileged driver and a stock one outside."""
import json
import re
import shlex

import pytest

from bed import process
from bed.host import ports
from bed.peer import udp
from bed.process import wait
from bed.switch import DATA, SECOND
from guest import RESETTING_DRIVER, started
from load import Load, check_reset, group_stream
from machine import GuestProcess
from models import FUNCTION, JUMBO, MODELS, VLAN, booted
from streams import BothWays, directions, stream

GROUPS = 36
GROUPS_OF_A_FUNCTION = 29
FLOWS = 8
QUALIFY = ("qualify", "--patience", "60s")
NEAR, FAR = "10.77.0.101", "10.77.0.102"


@pytest.fixture(scope="module")
def rack(bed):
    with booted(bed, has_iommu=True) as machine:
        yield machine


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: model.name)
def model(request):
    return request.param


@pytest.fixture(scope="class")
def driver(request, rack, model):
    rack.choose(model)
    settings = {f"ramjet.port.0.{name}": value for name, value in request.cls.PORT.items()}
    with started(rack, [model.address], settings, program=RESETTING_DRIVER) as running:
        yield running


@pytest.fixture
def guest(driver):
    yield driver
    assert driver.peer.ask("reset").errors == 0


class TestDefaults:
    PORT = {}

    def test_start(self, guest, model):
        log = guest.driver.output()
        assert f"is driven by {model.pmd} " in log and "does not know" not in log
        assert not re.search("error", log, re.IGNORECASE)

    def test_many_flows(self, guest, stock):
        """A NIC may spread these over its RX queues."""
        for _ in range(FLOWS):
            BothWays(guest, stock)
        assert guest.count(0, "bad checksum") == 0

    def test_more_groups_than_a_filter_holds(self, guest, stock, model):
        load = Load(guest, stock)
        groups = []
        for number in range(1, GROUPS):
            groups.append(group_stream(guest, stock, number))
            if not model.is_function or number < GROUPS_OF_A_FUNCTION:
                groups[-1][0].deliver(5, groups[-1][1])
        if model.is_function:  # it hears no group for now; see the test with dpdk-testpmd
            wait(lambda: "is full with 30 multicast" in guest.driver.output(), "the warning")
        # Those that came last get into the filter when it has room again.
        for publication, subscription in groups[:-5]:
            subscription.close()
            publication.close()
        load.finish()
        for publication, subscription in groups[-5:]:
            subscription.has_all(publication.deliver(5, subscription))

    def test_pulled_link(self, guest, stock, model):
        load = Load(guest, stock)
        guest.machine.set_link(model.name, False)
        try:
            guest.until(0, "link up", 0)
        finally:
            guest.machine.set_link(model.name, True)
        load.finish()

    def test_reset_under_load(self, guest, stock):
        check_reset(guest, stock)

    def test_unplugged_under_load(self, guest, stock, model):
        load = Load(guest, stock)
        guest.machine.unplug(model)
        guest.until(0, "link up", 0)
        guest.machine.plug(model)
        load.finish()
        log = guest.driver.output()
        assert f"{model.address} was removed" in log and f"{model.address} is back" in log


class TestTaggedJumboFrames:
    PORT = {"vlan": VLAN, "mtu": JUMBO, "address": "10.77.1.100/24"}

    def test_longest_frames(self, guest, stock):
        stream(stock.java, guest.peer, guest.endpoint(SECOND))
        for sender, receiver, sink in directions(guest, stock):
            channel = udp(endpoint=sink.endpoint(SECOND), mtu=(JUMBO - 28) // 32 * 32,
                          term_length="128k")
            subscription = receiver.subscribe(channel)
            subscription.has_all(sender.publish(channel).deliver(100, subscription))
        assert guest.count(0, "sent in fragments") == guest.count(0, "datagrams reassembled") == 0

    def test_reset_under_load(self, guest, stock):
        check_reset(guest, stock, SECOND)


@pytest.fixture(scope="module")
def far_end(bed):
    """For `ramjet qualify`, beside the stock driver's address."""
    far = bed.stock.spawn("qualify", [
        f"{bed.options.build}/tools/cli/ramjet", *QUALIFY, "--far", "--pages", "ordinary",
        "--device", f"net_af_packet0,iface=eth{DATA}", "--address", f"{FAR}/24", "--peer", NEAR])
    yield far
    far.kill()


def test_qualify(rack, model, far_end):
    rack.choose(model)
    command = shlex.join([*QUALIFY, "--device", model.address, "--address", f"{NEAR}/24", "--peer",
                          FAR, "--vlan", "100", "--duration", "100ms", "--warm-up", "0", "--json"])
    qualify = GuestProcess(rack, "qualify", "ramjet",
                           f"/build/tools/cli/ramjet {command} --report /tmp/qualify.json")
    qualify.connection.settimeout(10 * process.DEADLINE)
    report = json.load(qualify.child.stdout)
    assert report["pmd"] == model.pmd
    # QEMU's function cannot have so many groups, as the next test shows.
    assert {name: check["result"] for name, check in report["checks"].items()
            if check["result"] != "pass"} == {
        "timestamps": "not applicable", "no-latency-arguments": "not applicable"
    } | ({"groups": "fail"} if model.is_function else {}), report["checks"]


def test_function_cannot_take_all_multicast_in_qemu(rack, stock):
    """With dpdk-testpmd, and no Ramjet. If this fails QEMU has learnt, and FUNCTION can do more."""
    rack.choose(FUNCTION)
    # It is linked with drivers that the guest's init hides.
    hidden = rack.sh("mkdir /tmp/usr; mount --bind /usr /tmp/usr; echo /tmp/usr/lib/*/dpdk/pmds-*")
    testpmd = GuestProcess(
        rack, "testpmd", "ramjet", f"env LD_LIBRARY_PATH=/tmp/drivers:{hidden} stdbuf -oL "
        f"dpdk-testpmd --in-memory --no-telemetry -a {FUNCTION.address} -- -i "
        "--total-num-mbufs 2048 --forward-mode rxonly >&2")

    def hears_group(*commands):
        mark = next(ports)
        print(*commands, f"mark-{mark}", sep="\n", file=testpmd.child.stdin, flush=True)
        wait(lambda: f"mark-{mark}" in testpmd.output(), "dpdk-testpmd", testpmd.output)
        start = len(testpmd.output())

        def hears_broadcast():
            for address in ("224.0.0.77", "10.77.0.255"):
                stock.spawn("ping", ["busybox", "ping", "-c1", "-W1", "-I", "eth0", address]
                            ).child.wait()
            return testpmd.output()[start:].count("dst=FF:FF:FF:FF:FF:FF") > 1
        wait(hears_broadcast, "broadcasts", testpmd.output)
        return "dst=01:00:5E:00:00:4D" in testpmd.output()[start:]
    try:
        assert hears_group("set promisc 0 off", "set allmulti 0 off", "set verbose 1",
                           "mcast_addr add 0 01:00:5e:00:00:4d", "start")
        assert not hears_group("set allmulti 0 on")
        assert hears_group("set allmulti 0 off")
    finally:
        testpmd.stop("KILL")


def test_function_outlives_a_restart_of_its_physical_port(rack, stock):
    """Only the link tells: QEMU 10.0 drops the mailbox's interrupt on vector 0, which DPDK uses."""
    rack.choose(FUNCTION)
    with started(rack, [FUNCTION.address], {}) as guest:
        load = Load(guest, stock)
        port = rack.interface(FUNCTION.slot)
        rack.ip([f"link set {port} down", f"link set {port} up"])
        load.finish()
        assert guest.count(0, "device resets") > 0
