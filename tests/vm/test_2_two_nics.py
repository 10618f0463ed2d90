"""One unprivileged driver on e1000 and virtio-net under vfio-pci."""
import re

import pytest

from bed.peer import udp
from bed.process import run, wait
from bed.switch import DATA, MANAGEMENT, SECOND, batch
from guest import DIRECTORY, RAMJETD, SETUP
from machine import E1000, VIRTIO, as_user
from streams import BothWays, directions, stream

NICS = {"e1000": DATA, "virtio": SECOND}
GATEWAY = "10.77.0.254"
each_nic = pytest.mark.parametrize("network", NICS.values(), ids=NICS)


@pytest.fixture(scope="module")
def driver(start):
    with start([E1000, VIRTIO], {"aeron.threading.mode": "DEDICATED",
                                 "ramjet.port.0.gateway": GATEWAY,
                                 "ramjet.port.0.dscp": 46}) as started:
        yield started


@pytest.fixture
def guest(driver):
    yield driver
    assert driver.peer.ask("reset").errors == 0


def test_driver_has_no_privileges(guest):
    status = guest.machine.sh(f"cat /proc/{guest.driver.pid}/status")
    assert not re.search(r"Uid:\s+0", status) and re.search(r"CapEff:\s+0+\n", status)
    assert guest.machine.driver_of(E1000) == guest.machine.driver_of(VIRTIO) == "vfio-pci"
    assert "denied" in guest.machine.attempt(f"{as_user('stranger')} cat {DIRECTORY}/cnc.dat")[1]


def test_busy_nic_is_explained_and_kept(guest):
    status, output = guest.machine.attempt(
        f"{RAMJETD} -Dramjet.port.0.device={E1000} -Dramjet.port.0.address=10.77.0.101/24")
    assert status == 1 and "is busy" in output
    status, output = guest.machine.attempt(f"{SETUP} --undo")
    assert status == 1 and "Stop the driver first" in output


@each_nic
def test_dynamic_mdc_both_ways(guest, stock, network):
    before = guest.count(network, "packets sent by the device")
    for (source, sender), (sink, receiver) in (((guest, guest.peer), (stock, stock.java)),
                                               ((stock, stock.java), (guest, guest.peer))):
        control = source.endpoint(network)
        publication = sender.publish(udp(control=control, control_mode="dynamic", fc="min,t:60s"))
        subscriptions = [receiver.subscribe(udp(endpoint=sink.endpoint(network), control=control))
                         for _ in range(2)]
        publication.deliver(200, *subscriptions)
        for subscription in subscriptions:
            subscription.has_all(200)
    assert guest.count(network, "packets sent by the device") > before + 400
    assert guest.count(network, "bad checksum") == 0


@each_nic
def test_multicast_both_ways(guest, stock, network):
    for last, (source, sender), (sink, receiver) in ((1, (guest, guest.peer), (stock, stock.java)),
                                                     (3, (stock, stock.java), (guest, guest.peer))):
        group = f"239.77.{network}.{last}:40456"
        subscription = receiver.subscribe(udp(endpoint=group, interface=sink.address(network)))
        publication = sender.publish(udp(endpoint=group, interface=source.address(network)))
        subscription.has_all(publication.deliver(200, subscription))


@each_nic
def test_datagrams_in_fragments(guest, stock, network):
    for sender, receiver, sink in directions(guest, stock):
        channel = udp(endpoint=sink.endpoint(network), mtu=8192)
        subscription = receiver.subscribe(channel)
        subscription.has_all(sender.publish(channel).deliver(100, subscription))
    assert guest.count(network, "datagrams reassembled") > 0


@pytest.mark.parametrize("pulled", NICS)
def test_a_and_b_feeds_outlive_a_pulled_link(guest, stock, pulled):
    """Manual MDC into MDS over both NICs, each way. Then the restored link carries it alone."""
    feeds = []
    for sender, receiver, sink in directions(guest, stock):
        publication = sender.publish(udp(control_mode="manual"))
        subscription = receiver.subscribe(udp(control_mode="manual"))
        channels = [udp(endpoint=sink.endpoint(network)) for network in NICS.values()]
        for channel in channels:
            subscription.add(channel)
            publication.add(channel)
        publication.deliver(50, subscription)
        subscription.until(lambda status: status.transports == 2, "both feeds")
        publication.trickle()
        feeds.append((publication, subscription, channels[1 - NICS[pulled]]))

    guest.machine.set_link(pulled, False)
    guest.until(NICS[pulled], "link up", 0)
    for publication, subscription, _ in feeds:
        publication.deliver(100, subscription)
        publication.trickle()
    guest.machine.set_link(pulled, True)
    guest.until(NICS[pulled], "link up", 1)
    for publication, subscription, other in feeds:
        publication.remove(other)
        subscription.has_all(publication.deliver(100, subscription))


def test_lone_stream_resumes_after_its_link_was_pulled(guest, stock):
    streams = BothWays(guest, stock)
    streams.trickle()
    guest.machine.set_link("e1000", False)
    guest.until(DATA, "link up", 0)
    guest.machine.set_link("e1000", True)
    streams.finish()


@each_nic
def test_ping(guest, stock, network):
    run(*stock.inside("busybox", "ping", "-c", 1, "-W", 30, guest.address(network)))
    assert guest.count(network, "ICMP echo replies sent") == 1


def test_routed_stream_follows_its_gateway_to_a_new_mac(bed, guest, stock):
    router = f"{bed.prefix}-router"
    run("ip", "netns", "add", router)
    batch(bed.switch.namespace, [
        f"link add router{network} up master net{network} type veth peer name eth{network} "
        f"netns {router}" for network in (DATA, MANAGEMENT)])
    batch(router, [line for network in (DATA, MANAGEMENT) for line in (
        f"link set eth{network} up", f"address add 10.77.{network}.254/24 dev eth{network}")])
    inside = ("ip", "netns", "exec", router)
    run(*inside, "sysctl", "net.ipv4.ip_forward=1")
    back = (f"{guest.address()}/32", "via", f"10.77.{MANAGEMENT}.254")
    run(*stock.inside("ip", "route", "add", *back))
    try:
        streams = BothWays(guest, stock, stock_network=MANAGEMENT)
        bed.switch.nft(f"add rule bridge bed watch iifname router{MANAGEMENT} ip ttl 63 "
                       "ip dscp 46 counter comment routed")
        streams.trickle()
        assert guest.count(DATA, "neighbour MAC changes") == 0
        run(*inside, "ip", "link", "set", "eth0", "address", "02:00:00:00:77:fe")
        streams.finish()
        assert guest.count(DATA, "neighbour MAC changes") > 0
        assert bed.switch._packets("watch", "routed") >= 100
    finally:
        run(*stock.inside("ip", "route", "delete", *back))
        run("ip", "netns", "delete", router)


def test_logs_are_on_their_ports_numa_node(guest, stock):
    """Only the virtio NIC has a node: 1."""
    stream(guest.peer, stock.java, stock.endpoint(SECOND))
    stream(stock.java, guest.peer, guest.endpoint(SECOND))

    def logs():
        found = guest.machine.sh(f"grep logbuffer /proc/{guest.peer.process.pid}/numa_maps")
        return found.splitlines() if len(found.splitlines()) == 2 else None
    for line in wait(logs, "earlier logs to be unmapped"):
        assert " huge " in line and " N1=" in line and " N0=" not in line, line
