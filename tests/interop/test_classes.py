"""A stock client passes a class of traffic through, and a stock driver receives it unawares."""
import time

from bed import cnc
from bed.host import RamjetHost
from bed.peer import udp

RATE = 256 * 1024


def test_the_uri_and_a_rule_mark_and_pace_a_stock_clients_streams(own_bed):
    sink = own_bed.stock
    source = own_bed.add(RamjetHost, "classes", {
        "ramjet.port.0.line.rate": "50mbit",
        "ramjet.traffic.rules": f"alias=replay* priority=low dscp=8 max-rate={RATE}"})
    orders, replay = sink.endpoint(), sink.endpoint()
    expedited = own_bed.switch.watch(source, "ip dscp 46")
    background = own_bed.switch.watch(source, "ip dscp 8")

    subscription = sink.java.subscribe(udp(endpoint=replay))
    publication = source.java.publish(udp(endpoint=replay, alias="replay-1", dscp=46))
    subscription.joined()
    start = time.monotonic()
    subscription.has_all(publication.deliver(100, subscription))
    [position] = source.values(cnc.SENDER_POSITION)
    assert time.monotonic() - start > 0.8 * position / RATE > 0.1  # padding takes no time
    assert background() > 0 and expedited() == 0

    subscription = sink.java.subscribe(udp(endpoint=orders))
    publication = source.java.publish(udp(endpoint=orders, priority="high", dscp=46, max_rate="2m"))
    subscription.has_all(publication.deliver(100, subscription))
    assert expedited() > 0
