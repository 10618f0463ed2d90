"""libramjet's calls and classes on each kind of driver: the tests of tests/client/features.cpp."""
import pathlib

from bed.host import RamjetHost, ports
from bed.process import DEADLINE


def run_features(near, far, *pattern):
    program = pathlib.Path(near.bed.options.peer).parents[1] / "client/features"
    first_port = [next(ports) for _ in range(100)][0]
    for host in near, far:
        host.expected_errors += ["mtu"]
    process = near.spawn("features", [
        program, near.directory, far.directory, "ipc" if near is far else far.address(),
        first_port, "ramjet" if isinstance(near, RamjetHost) else "stock", *pattern])
    assert process.child.wait(3 * DEADLINE) == 0
    assert "[       OK ]" in process.output()


def test_over_udp(hosts):
    run_features(*hosts)


def test_over_ipc_on_a_stock_driver(bed):
    run_features(bed.stock, bed.stock)


def test_flush_on_the_oldest_stock_driver(bed):
    run_features(bed.old_stock, bed.old_stock, "flush*")
    run_features(bed.old_stock, bed.ramjet, "flush*")


def test_with_loss(bed, hosts):
    bed.switch.lose(hosts[0], percent=10)
    run_features(*hosts, "named_lossy*")
