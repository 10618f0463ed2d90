"""VLANs and source-specific multicast, on the kernel's bridge. It passes tags through untouched, so
the far end of a VLAN is Ramjet here; the vm suite has the kernel there."""
import pytest

from bed.peer import Refused, udp
from bed.process import wait
from bed.switch import DATA, MANAGEMENT


def test_a_trunk_keeps_its_vlans_apart(own_bed):
    """The two VLANs have one subnet, and carry one group."""
    source, sink = [own_bed.add_ramjet(name, {
        "ramjet.port.0.address": f"10.77.0.{number}/24,10.77.0.10{number}/24",
        "ramjet.port.0.vlan.20.address": f"10.20.0.{number}/24",
        "ramjet.port.0.vlan.30.address": f"10.20.0.10{number}/24,10.30.0.{number}/24",
    }) for number, name in enumerate(("source", "sink"), 1)]
    switch = own_bed.switch
    switch.inside("ip", "link", "set", f"net{DATA}", "type", "bridge", "mcast_snooping", 0)
    switch.inside("bridge", "link", "set", "dev", sink.link(DATA), "mcast_flood", "on")
    switch.inside("bridge", "link", "set", "dev", source.link(DATA), "mcast_flood", "on")
    seen = [switch.watch(source, match) for match in (
        "vlan id 20 ip saddr 10.20.0.1 ip daddr 10.20.0.2",
        "vlan id 30 ip saddr 10.30.0.1 ip daddr 10.30.0.2",
        "ether type ip ip daddr 10.77.0.102",
        "vlan id 30 ip saddr 10.20.0.101 ip daddr 239.1.1.1")]

    publication = source.libramjet.publish(udp(control_mode="manual", fc="min,g:/3,t:20s"))
    subscriptions = []
    for address in ("10.20.0.2", "10.30.0.2", "10.77.0.102"):
        subscriptions.append(sink.libramjet.subscribe(udp(endpoint=f"{address}:4000")))
        publication.add(udp(endpoint=f"{address}:4000"))
    publication.deliver(100, *subscriptions)

    on_20, on_30 = [udp(endpoint="239.1.1.1:4000", interface=f"{{port0.{vlan}}}")
                    for vlan in (20, 30)]
    other, member = sink.libramjet.subscribe(on_20), sink.libramjet.subscribe(on_30)
    member.has_all(source.libramjet.publish(on_30).deliver(100, member))
    assert other.status.joined == 0
    assert min(packets() for packets in seen) >= 100
    with pytest.raises(Refused, match="unknown interface port0.40"):
        sink.libramjet.subscribe(udp(endpoint="239.1.1.1:4000", interface="{port0.40}"))


@pytest.mark.parametrize("network", [DATA, MANAGEMENT], ids=["dpdk", "kernel"])
def test_a_subscription_gets_only_its_sources(bed, network):
    sink, senders = bed.ramjet, (bed.stock, bed.ramjet2)
    group = f"232.77.{network}.1"
    addresses = [host.address(network) for host in senders]

    def channel(host, **parameters):
        return udp(endpoint=f"{group}:40456", interface=host.address(network), **parameters)

    def await_switch(state):
        wait(lambda: network != DATA or bed.switch.sources_of(sink, group) == state,
             f"the switch to have {state}", lambda: bed.switch.sources_of(sink, group))

    publications = [host.java.publish(channel(host, control_sources=sink.address(network)))
                    for host in senders]
    subscriptions = [sink.java.subscribe(channel(sink, sources=addresses[0]))]
    await_switch(("include", addresses[:1]))
    subscriptions.append(sink.java.subscribe(channel(sink, sources=addresses[1])))
    await_switch(("include", sorted(addresses)))
    for publication, subscription in zip(publications, subscriptions):
        publication.deliver(100, subscription)

    anything = sink.java.subscribe(channel(sink))
    anything.joined(2)
    wait(lambda: network != DATA or bed.switch.sources_of(sink, group)[0] == "exclude", "exclude")
    anything.close()
    for publication, subscription in zip(publications, subscriptions):
        subscription.has_all(publication.deliver(100, subscription))
    subscriptions[0].close()
    subscriptions[1].close()
    await_switch(None)


def test_sources_that_cannot_apply_are_refused(bed):
    host = bed.ramjet
    host.expected_errors += ["sources"]
    with pytest.raises(Refused, match="only an IPv4 multicast group"):
        host.java.subscribe(udp(endpoint=host.endpoint(), sources="10.77.0.9"))
    host.java.publish(udp(endpoint="232.77.9.1:4000", control_sources="10.77.0.9"))
    with pytest.raises(Refused, match="control-sources differs"):
        host.java.publish(udp(endpoint="232.77.9.1:4000"), stream=2)
