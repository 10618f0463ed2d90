"""Flow control, congestion control and unreliable streams, each way across a stock driver."""
import pytest

from bed import cnc
from bed.bed import over_dpdk
from bed.host import TERM_LENGTH
from bed.peer import port_of, udp
from bed.process import wait


def cast(source, sink, flow_control, *receiver_parameters):
    """An MDC publication, and a subscription for each set of parameters."""
    publication = source.java.publish(udp(control_mode="manual", fc=flow_control))
    subscriptions = []
    for parameters in receiver_parameters:
        endpoint = sink.endpoint()
        subscriptions.append(sink.java.subscribe(udp(endpoint=endpoint, **parameters)))
        publication.add(udp(endpoint=endpoint))
    for subscription in subscriptions:
        subscription.joined()
    return publication, *subscriptions


def test_max_follows_the_fastest(hosts):
    with over_dpdk(*hosts, 300):
        publication, fast, stopped = cast(*hosts, "max,rrwm:2", {}, {})
        stopped.do("pause")
        fast.has_all(publication.deliver(300, fast))
    assert stopped.status.received == 0


def test_min_follows_the_slowest(hosts):
    with over_dpdk(*hosts, 300):
        publication, fast, slow = cast(*hosts, "min,g:/2,t:20s,rrwm:8", {}, {})
        slow.do("pause")
        publication.connected()
        publication.send(300)
        assert publication.held_back().position <= TERM_LENGTH + 8192
        slow.do("resume")
        slow.has_all(300)
        fast.has_all(300)


def test_tagged_follows_the_slowest_with_the_tag(hosts):
    with over_dpdk(*hosts, 300):
        publication, member, other, untagged = cast(
            *hosts, "tagged,g:42/1,t:20s", {"gtag": 42}, {"gtag": 43}, {})
        publication.connected()
        member.do("pause")
        publication.send(300)
        assert publication.held_back().position <= TERM_LENGTH + 8192
        other.do("pause")
        untagged.do("pause")
        member.do("resume")
        member.has_all(300)


@pytest.mark.parametrize("flow_control", ["min,g:/2", "tagged,g:42/2"])
def test_not_connected_below_the_group_size(hosts, flow_control):
    source, sink = hosts
    publication, first = cast(source, sink, flow_control, {"gtag": 42})
    wait(lambda: source.values(cnc.FLOW_CONTROL_RECEIVERS) == [1], "the first receiver")
    publication.send(50)
    status = publication.held_back()
    assert (status.connected, status.sent) == (0, 0)

    with over_dpdk(source, sink, 50):
        endpoint = sink.endpoint()
        second = sink.java.subscribe(udp(endpoint=endpoint, gtag=42))
        publication.add(udp(endpoint=endpoint))
        first.has_all(50)
        second.has_all(50)


def test_min_drops_a_silent_receiver(bed, hosts):
    source, sink = hosts
    publication, heard, silent = cast(source, sink, "min,t:1s", {}, {})
    wait(lambda: source.values(cnc.FLOW_CONTROL_RECEIVERS) == [2], "both receivers")
    with over_dpdk(source, sink, 300):
        bed.switch.drop(sink, f"udp sport {port_of(silent.status.address)}")
        heard.has_all(publication.deliver(300, heard))
    wait(lambda: source.values(cnc.FLOW_CONTROL_RECEIVERS) == [1], "one receiver")


def test_static_window_bounds_the_sender(hosts):
    source, sink = hosts
    channel = udp(endpoint=sink.endpoint(), cc="static", rcv_wnd=8192)
    with over_dpdk(source, sink, 300):
        subscription = sink.java.subscribe(channel)
        subscription.do("pause")
        publication = source.java.publish(channel)
        publication.connected()
        publication.send(300)
        publication.held_back()
        wait(lambda: 4096 < source.values(cnc.SENDER_POSITION)[0] <= 8192 + 1408, "a full window")
        subscription.do("resume")
        subscription.has_all(300)


def cubic(host, indicator):
    return next(counter.value for counter in host.cnc.counters(cnc.IMAGE_INDICATOR)
                if f"cubic-{indicator}" in counter.label)


def test_cubic_narrows_its_window_on_loss(bed, hosts):
    source, sink = hosts
    channel = udp(endpoint=sink.endpoint(), cc="cubic")
    with over_dpdk(source, sink, 300):
        subscription = sink.java.subscribe(channel)
        publication = source.java.publish(channel)
        publication.deliver(300, subscription)
        wide = cubic(sink, "wnd")
        bed.switch.lose(source, percent=10)
        publication.trickle()
        wait(lambda: cubic(sink, "wnd") < wide, "a narrower window")
        bed.switch.clear()
        subscription.has_all(publication.deliver(50, subscription))


def test_cubic_measures_round_trips_each_way(own_bed):
    initial_ns = 1000  # less than any real round trip
    settings = {"aeron.CubicCongestionControl.measureRtt": "true",
                "aeron.CubicCongestionControl.initialRtt": initial_ns}
    hosts = [own_bed.add_ramjet("ramjet", settings), own_bed.add_stock("stock", settings)]
    for source, sink in (hosts, hosts[::-1]):
        channel = udp(endpoint=sink.endpoint(), cc="cubic")
        with over_dpdk(source, sink, 50):
            subscription = sink.libramjet.subscribe(channel)
            subscription.has_all(source.libramjet.publish(channel).deliver(50, subscription))
            wait(lambda sink=sink: cubic(sink, "rtt") > initial_ns, "a measured round trip")


def test_unreliable_stream_skips_what_is_lost(bed, hosts):
    source, sink = hosts
    channel = udp(endpoint=sink.endpoint(), reliable="false")
    naks = sink.count("NAKs sent")
    with over_dpdk(source, sink, 100), sink.raises_count("Loss gap fills"):
        subscription = sink.java.subscribe(channel)
        publication = source.java.publish(channel)
        publication.deliver(100, subscription)
        bed.switch.lose(source, percent=10)
        publication.trickle()
        subscription.until(lambda status: status.gaps >= 10, "gaps")
        bed.switch.clear()
        goal = publication.send(100)
        status = subscription.until(lambda status: status.next == goal, "the last message")
    assert status.faults == 0 and status.received < goal
    assert sink.count("NAKs sent") == naks


def test_lost_window_that_ends_in_padding_is_repaired(bed):
    """A stock receiver ignores a heartbeat that is more than half a term ahead of it."""
    source, sink = bed.ramjet, bed.stock
    endpoint = sink.endpoint()
    subscription = sink.java.subscribe(udp(endpoint=endpoint))
    publication = source.java.publish(
        udp(endpoint=endpoint, init_term_id=1, term_id=1, term_offset=TERM_LENGTH // 2 - 32,
            term_length=TERM_LENGTH), exclusive=True)
    subscription.joined()
    publication.connected()
    bed.switch.drop(source, f"udp dport {port_of(endpoint)}")
    goal = publication.send(100)
    wait(lambda: source.values(cnc.SENDER_POSITION) == [TERM_LENGTH], "the padding to be sent")
    bed.switch.clear()
    subscription.has_all(goal)


def test_tagged_receiver_that_returns_from_far_behind_catches_up(bed):
    source, sink = bed.ramjet, bed.stock
    publication, member, other = cast(source, sink, "tagged,g:42,t:1s", {"gtag": 42}, {})
    wait(lambda: source.values(cnc.FLOW_CONTROL_RECEIVERS) == [1], "the member")
    port = port_of(member.status.address)
    bed.switch.drop(source, f"udp dport {port}")
    bed.switch.drop(sink, f"udp sport {port}")
    while publication.status.position < TERM_LENGTH * 5 // 8:
        publication.deliver(1, other)
    bed.switch.clear()
    wait(lambda: source.values(cnc.FLOW_CONTROL_RECEIVERS) == [1], "the member to return")
    member.has_all(publication.send(100))


def test_sender_that_delays_its_repairs_is_left_to_make_them(own_bed):
    """A stock unicast sender holds one request, and another restarts its delay."""
    source = own_bed.add_stock("stock", {"aeron.retransmit.unicast.delay": "10ms"})
    sink = own_bed.add_ramjet("ramjet", {"ramjet.loss.rate": 0.2, "ramjet.loss.frames": "data"})
    channel = udp(endpoint=sink.endpoint())
    subscription = sink.libramjet.subscribe(channel)
    subscription.has_all(source.libramjet.publish(channel).deliver(60, subscription))


def interceptor(name, arguments):
    return {"aeron.udp.channel.incoming.interceptors": name,
            f"aeron.udp.channel.transport.bindings.{name.replace('-', '.')}.args": arguments}


def test_injected_loss_is_repaired(own_bed):
    source = own_bed.stock
    for number, settings in enumerate([
            {"ramjet.loss.rate": 0.05},
            interceptor("loss", "rate=0.05|seed=7|recv-msg-mask=0x2"),
            interceptor("fixed-loss", "term-id=2|term-offset=0|length=8192"),
            interceptor("multi-gap-loss", "term-id=2|gap-radix=4096|gap-length=64|total-gaps=8")]):
        sink = own_bed.add_ramjet(f"ramjet{number}", settings)
        channel = udp(endpoint=sink.endpoint())
        with over_dpdk(source, sink, 300), source.raises_count("Retransmits sent"):
            subscription = sink.libramjet.subscribe(channel)
            publication = source.libramjet.publish(
                channel + "|init-term-id=1|term-id=1|term-offset=0", exclusive=True)
            subscription.has_all(publication.deliver(300, subscription))
        assert sink.count("Datagrams dropped by loss injection") > 0, settings
