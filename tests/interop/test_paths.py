"""Two DPDK ports, the kernel side path, and turning round inside the driver."""
import pytest

from bed.cnc import KERNEL_PATH
from bed.peer import Refused, udp
from bed.switch import DATA, MANAGEMENT, SECOND

EVERY_PATH = (DATA, SECOND, KERNEL_PATH)


@pytest.mark.parametrize("network, path", [
    (SECOND, SECOND), (MANAGEMENT, KERNEL_PATH), (None, KERNEL_PATH),
], ids=["second-port", "kernel-ipv4", "kernel-ipv6"])
def test_channel_takes_the_path_of_its_address(hosts, network, path):
    source, sink = hosts
    channel = udp(endpoint=sink.endpoint6() if network is None else sink.endpoint(network))
    with source.carries(sent=300, paths=[path]), sink.carries(received=300, paths=[path]):
        subscription = sink.java.subscribe(channel)
        subscription.has_all(source.java.publish(channel).deliver(300, subscription))


def test_mdc_mixes_paths(bed):
    publication = bed.ramjet.java.publish(udp(control_mode="manual", fc="min,g:/3,t:20s"))
    with bed.ramjet.carries(sent=300, received=1, paths=EVERY_PATH):
        subscriptions = []
        for network in (DATA, SECOND, MANAGEMENT):
            channel = udp(endpoint=bed.stock.endpoint(network))
            subscriptions.append(bed.stock.java.subscribe(channel))
            publication.add(channel)
        publication.deliver(300, *subscriptions)
    for network, subscription in enumerate(subscriptions):
        subscription.has_all(300)
        assert subscription.status.source.startswith(bed.ramjet.address(network) + ":")


@pytest.mark.parametrize("survivor", [DATA, SECOND, MANAGEMENT])
def test_mds_mixes_paths(bed, survivor):
    channels = [udp(endpoint=bed.ramjet.endpoint(network))
                for network in (DATA, SECOND, MANAGEMENT)]
    subscription = bed.ramjet.java.subscribe(udp(control_mode="manual"))
    publication = bed.stock.java.publish(udp(control_mode="manual"))
    with bed.ramjet.carries(sent=1, received=50, paths=EVERY_PATH):
        for channel in channels:
            subscription.add(channel)
            publication.add(channel)
        publication.deliver(100, subscription)
        subscription.until(lambda status: status.transports == 3, "all three paths")

    publication.trickle()
    for channel in channels:
        if channel != channels[survivor]:
            subscription.remove(channel)
    subscription.has_all(publication.deliver(200, subscription))


@pytest.mark.parametrize("network", [DATA, SECOND], ids=["same-port", "other-port"])
def test_local_traffic_turns_round_inside_the_driver(bed, network):
    host = bed.ramjet
    on_the_wire = bed.switch.watch(host, "meta l4proto udp")
    channel = udp(endpoint=host.endpoint(network))
    with host.carries(paths=(DATA, SECOND)):
        subscription = host.java.subscribe(channel)
        publication = host.libramjet.publish(f"{channel}|interface={host.address(DATA)}")
        subscription.has_all(publication.deliver(300, subscription))
    assert on_the_wire() == 0


def test_kernel_path_can_be_turned_off(own_bed):
    host = own_bed.add_ramjet("ramjet", {"ramjet.kernel.path": "off"})
    host.libramjet.subscribe(udp(endpoint=host.endpoint(DATA)))
    with pytest.raises(Refused, match="ramjet.kernel.path"):
        host.libramjet.subscribe(udp(endpoint=host.endpoint(MANAGEMENT)))
