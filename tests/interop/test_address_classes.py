"""Every class of address in every role of a channel, on one host and between two.

Each cell carries a stream, or is refused with the cause and the cure, or carries nothing on a
stock driver either, or depends on a router.
"""
import collections
import pathlib

import pytest

from bed.cnc import Cnc
from bed.host import ports
from bed.peer import Peer, Refused, udp
from bed.process import wait
from bed.switch import DATA, MANAGEMENT, SECOND

OWN = {"port0": DATA, "port1": SECOND, "kernel": MANAGEMENT}
UNICAST = ("wildcard", "loopback", *OWN)
BROADCAST = ("subnet-broadcast", "broadcast")
CLASSES = (*UNICAST, "multicast", *BROADCAST)

# One side binds `bound`. The other sends to `target`, from `source` if that is given.
Cell = collections.namedtuple("Cell", "role place bound target source")


def cells(role):
    for target in CLASSES:
        for bound in dict.fromkeys((target, "wildcard")):
            for source in (None, *CLASSES):
                yield Cell(role, "same-host", bound, target, source)
            if target not in ("wildcard", "loopback"):
                yield Cell(role, "inbound", bound, target, None)
        if target in (*OWN, "multicast"):
            for source in (None, *CLASSES):
                yield Cell(role, "outbound", target, target, source)


def address(host, kind, port):
    return host.address(OWN[kind]) if kind in OWN else {
        "wildcard": "0.0.0.0", "loopback": "127.0.0.1",
        "multicast": f"239.77.{port // 128 % 256}.{port % 128 * 2 + 1}",
        "subnet-broadcast": "10.77.0.255", "broadcast": "255.255.255.255"}[kind]


def open_cell(cell, binder, caller):
    """A publication and a subscription, one on each host."""
    port = next(ports)
    bound = f"{address(binder, cell.bound, port)}:{port}"
    target = f"{address(binder, cell.target, port)}:{port}"
    source = cell.source and address(caller, cell.source, port)
    if cell.role == "endpoint":
        extra = {"interface": binder.address()} if cell.bound == "multicast" else {}
        subscription = binder.libramjet.subscribe(udp(endpoint=bound, **extra), port)
        if cell.target == "multicast":  # a stock driver would choose any interface
            source = source or caller.address()
        extra = {"interface": source} if source else {}
        return caller.libramjet.publish(udp(endpoint=target, **extra), port), subscription
    if cell.role == "control":
        publication = binder.libramjet.publish(udp(control=bound, control_mode="dynamic"), port)
        extra = {"endpoint": f"{source}:0"} if source else {}
        return publication, caller.libramjet.subscribe(
            udp(control=target, control_mode="dynamic", **extra), port)
    subscription = binder.libramjet.subscribe(udp(control_mode="manual"), port)
    subscription.add(udp(endpoint=bound))
    extra = {"control": f"{source}:0"} if source else {}
    publication = caller.libramjet.publish(udp(control_mode="manual", **extra), port)
    publication.add(udp(endpoint=target))
    return publication, subscription


def is_carried(cell):
    """By Ramjet, as docs/network.md has it."""
    if cell.target == "multicast":
        return (cell.role, cell.bound) == ("endpoint", "multicast") and cell.source in (
            None, "port0")
    if cell.target not in UNICAST or cell.source not in (None, *UNICAST):
        return False
    if cell.source in (None, "wildcard", cell.target):
        return True
    if cell.role == "destination":
        return (cell.place, cell.source, cell.target) != ("outbound", "loopback", "kernel")
    return cell.place == "same-host" and cell.source.startswith("port") == cell.target.startswith(
        "port")


def needs_router(cell):
    """From the kernel to a port's subnet. It is accepted, and this bed has no router."""
    return not is_carried(cell) and cell.source == "kernel" and cell.target.startswith("port")


def is_dead_on_stock(cell):
    """A group that the other side has not joined, or a stock sender that tries to broadcast."""
    return not is_carried(cell) and (
        cell.target == "multicast" or (cell.role, cell.source) == ("control", "multicast")
        or (cell.place == "inbound" and cell.target in BROADCAST))


@pytest.mark.parametrize("role", ["endpoint", "control", "destination"])
def test_each_cell_is_carried_or_refused(own_bed, role):
    local, remote = own_bed.ramjet, own_bed.stock
    causes = "broadcast address|no route from|own address|not an address|unknown interface"
    streams = {}
    for cell in cells(role):
        hosts = (remote if cell.place == "outbound" else local,
                 remote if cell.place == "inbound" else local)
        if is_carried(cell):
            streams[cell] = open_cell(cell, *hosts)
            streams[cell][0].do("send", 3, 0)
        elif not is_dead_on_stock(cell) and not needs_router(cell):
            with pytest.raises(Refused, match=causes):
                open_cell(cell, *hosts)
                pytest.fail(f"{cell} was accepted")
    local.expected_errors += causes.split("|")

    def silent():
        return [cell for cell, (_, subscription) in streams.items()
                if subscription.status.received != 3]
    wait(lambda: not silent(), "these cells:", silent)
    own_bed.reset()


def test_a_kernel_address_may_send_to_a_ports_subnet_with_a_warning(own_bed):
    host = own_bed.add_ramjet("ramjet")
    host.expected_errors += ["only through a router", "the kernel has no route"]
    host.libramjet.publish(udp(endpoint=host.endpoint(), interface=host.address(MANAGEMENT)))
    wait(lambda: any("only through a router" in error for error in host.new_errors()), "a warning")


def test_a_wildcard_hears_another_driver_of_its_host(own_bed):
    host = own_bed.add_ramjet("ramjet")
    directory = f"{host.directory}-other"
    other = host.spawn("other", [own_bed.options.ramjetd, f"-Daeron.dir={directory}",
                                 "-Dramjet.hugepages=off", "-Daeron.term.buffer.length=64k"])
    wait(lambda: other.check_alive() or Cnc.is_ready(pathlib.Path(directory, "cnc.dat")), "it")
    client = Peer(host.spawn("client", [own_bed.options.peer, directory], piped=True))
    port = next(ports)
    subscription = host.libramjet.subscribe(udp(endpoint=f"0.0.0.0:{port}"))
    publication = client.publish(udp(endpoint=f"127.0.0.1:{port}"))
    subscription.has_all(publication.deliver(50, subscription))

    # Where the other driver has the UDP port in the kernel, the DPDK ports still listen.
    port = next(ports)
    client.subscribe(udp(endpoint=f"127.0.0.1:{port}"))
    subscription = host.libramjet.subscribe(udp(endpoint=f"0.0.0.0:{port}"))
    publication = host.libramjet.publish(udp(endpoint=f"{host.address()}:{port}"))
    subscription.has_all(publication.deliver(50, subscription))
