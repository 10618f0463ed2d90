"""Live changes to a port's network, with the kernel as the peer and as the router."""
import pytest

from bed import cnc
from bed.host import ReloadableHost
from bed.peer import Refused, udp
from bed.process import run

ROUTED = "172.30.0.1"
SECOND_ADDRESS = "10.77.0.101"


def test_changes_apply_and_other_streams_lose_no_packet(own_bed):
    host = own_bed.add(ReloadableHost, "ramjet", {"aeron.threading.mode": "DEDICATED"})
    stock = own_bed.stock
    run(*stock.inside("ip", "address", "add", f"{ROUTED}/32", "dev", "lo"))

    def open_stream(source, sink, endpoint, near=None, far=None):
        subscription = sink.libramjet.subscribe(udp(endpoint=endpoint, **far or {}))
        return source.libramjet.publish(udp(endpoint=endpoint, **near or {})), subscription

    def losses():
        return [stock.count("NAKs sent"), host.count("NAKs sent")] + [
            counter.value for counter in host.cnc.counters(cnc.PORT)
            if "dropped" in counter.label and "no route" not in counter.label]

    streams = [open_stream(host, stock, stock.endpoint()),
               open_stream(stock, host, host.endpoint()),
               open_stream(stock, host, "239.77.0.1:4000", {"interface": stock.address()})]
    for publication, subscription in streams:
        publication.deliver(10, subscription)
        publication.trickle()
    before = losses()

    routed = open_stream(host, stock, f"{ROUTED}:4001", {"interface": "{port0}"})
    with pytest.raises(Refused, match="not an address of this driver"):
        host.libramjet.subscribe(udp(endpoint=f"{SECOND_ADDRESS}:4000"))
    assert not routed[0].status.connected
    lines = [f"ramjet.port.0.routes=172.30.0.0/16 via {stock.address()}",
             f"ramjet.port.0.address={host.address()}/24,{SECOND_ADDRESS}/24",
             f"ramjet.port.1.routes=239.78.0.0/16 via {stock.address(1)}"]
    host.reload(*lines)
    streams += [routed, open_stream(stock, host, f"{SECOND_ADDRESS}:4000"),
                open_stream(host, stock, "239.78.0.1:4000", far={"interface": stock.address(1)})]
    for publication, subscription in streams[-3:]:
        publication.deliver(10, subscription)
        publication.trickle()

    for turn in range(1, 11):
        host.reload(*lines, f"ramjet.port.0.vlan.{turn}.address=10.{turn}.0.1/24",
                    f"ramjet.port.0.neighbours=10.77.0.{200 + turn}=02:00:00:00:00:01",
                    f"ramjet.log.pool=64k:{turn % 3 + 1}",
                    f"ramjet.traffic.rules=stream-id={turn + 1} priority=high")
    marked = own_bed.switch.watch(host, f"ip daddr {ROUTED} ip dscp 46")
    lines += [f"ramjet.traffic.rules=endpoint={ROUTED}:4001 dscp=46"]
    assert SECOND_ADDRESS in host.reload(
        *lines, f"ramjet.port.0.address={host.address()}/24", status=2)
    routed[0].deliver(10, routed[1])
    assert marked() == 0
    host.reload(*lines)
    for publication, subscription in streams:
        subscription.has_all(publication.deliver(50, subscription))
    assert marked() >= 50
    assert losses() == before


def test_streams_resume_on_the_paths_that_a_reload_left_them(own_bed):
    """New channels would now take port 1, and those that are open must not."""
    host = own_bed.add(ReloadableHost, "ramjet", {"ramjet.resume": "on"})
    far = own_bed.add(ReloadableHost, "far", {})
    routed, control = far.endpoint(), far.endpoint()
    streams = [(host.libramjet.publish(udp(endpoint=routed)),
                far.libramjet.subscribe(udp(endpoint=routed))),
               (far.libramjet.publish(udp(control=control, control_mode="dynamic")),
                host.libramjet.subscribe(udp(control=control, control_mode="dynamic")))]
    for publication, subscription in streams:
        publication.deliver(10, subscription)
    host.reload("ramjet.default.port=1",
                f"ramjet.port.1.routes={far.address()}/32 via {far.address(1)}")
    host.crash_and_restart()
    with host.carries(sent=10, received=10):
        for publication, subscription in streams:
            subscription.has_all(publication.deliver(10, subscription))
