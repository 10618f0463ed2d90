"""Multicast through a bridge that snoops IGMP, queries, and forwards only to members."""
import itertools
import time

import pytest

from bed import cnc
from bed.bed import over_dpdk
from bed.peer import udp
from bed.process import wait

odd_bytes = itertools.count(1, 2)


class Group:
    def __init__(self):
        last = next(odd_bytes)
        self.data = f"239.77.0.{last}"
        self.control = f"239.77.0.{last + 1}"

    def on(self, host, **parameters):
        return udp(endpoint=f"{self.data}:40456", interface=host.address(), **parameters)


@pytest.mark.parametrize("lossy", [False, True], ids=["clean", "lossy"])
def test_every_member_gets_everything(bed, hosts, lossy):
    source, sink = hosts
    group = Group()
    publication = source.java.publish(group.on(source, fc="min,g:/2,t:20s"))
    with over_dpdk(source, sink, 600), bed.ramjet2.carries(received=600):
        subscriptions = [host.java.subscribe(group.on(host)) for host in (sink, bed.ramjet2)]
        publication.connected()
        naks = source.count("NAKs received")
        if lossy:
            bed.switch.lose(source, sink, bed.ramjet2)
        publication.deliver(600, *subscriptions)
    for subscription in subscriptions:
        subscription.has_all(600)
    if lossy:
        assert bed.switch.dropped(source) and source.count("NAKs received") > naks


def test_nak_waits_and_goes_to_the_control_group(own_bed):
    """In so large a group, about one wait in a million is below a tenth of the longest."""
    source, group = own_bed.stock, Group()
    sink = own_bed.add_ramjet("ramjet", {
        "aeron.nak.multicast.group.size": 1_000_000,
        "aeron.nak.multicast.max.backoff": "1s",
        "aeron.udp.channel.incoming.interceptors": "fixed-loss",
        "aeron.udp.channel.transport.bindings.fixed.loss.args": "term-id=1|term-offset=0|length=1"})
    # A frame's type is the two bytes at offset 6 of the payload, low byte first.
    naks = own_bed.switch.watch(sink, f"ip daddr {group.control} ip protocol udp @th,112,16 0x300")
    with over_dpdk(source, sink, 5):
        subscription = sink.libramjet.subscribe(group.on(sink))
        publication = source.libramjet.publish(
            group.on(source, init_term_id=1, term_id=1, term_offset=0), exclusive=True)
        publication.connected()
        subscription.joined()
        start = time.monotonic()
        subscription.has_all(publication.deliver(10, subscription))
    assert time.monotonic() - start > 0.1
    assert naks() > 0


def test_member_on_the_senders_own_host(bed):
    group = Group()
    with over_dpdk(bed.ramjet, bed.stock, 100):
        subscriptions = [host.java.subscribe(group.on(host)) for host in (bed.ramjet, bed.stock)]
        publication = bed.ramjet.java.publish(group.on(bed.ramjet, fc="min,g:/2,t:20s"))
        publication.deliver(100, *subscriptions)
    for subscription in subscriptions:
        subscription.has_all(100)


def test_mds_moves_from_unicast_to_multicast(bed):
    group = Group()
    unicast = udp(endpoint=bed.ramjet.endpoint())
    start = {"session_id": 6, "init_term_id": 1, "term_id": 1, "term_offset": 0}
    subscription = bed.ramjet.java.subscribe(udp(control_mode="manual"))
    subscription.add(unicast)
    first = bed.ramjet2.java.publish(
        unicast + "|" + udp(**start).partition("?")[2], exclusive=True)
    first.deliver(5, subscription)

    with over_dpdk(bed.stock, bed.ramjet, 200):
        subscription.add(group.on(bed.ramjet))
        second = bed.stock.java.publish(group.on(bed.stock, **start), exclusive=True)
        second.connected()
        subscription.remove(unicast)
        subscription.has_all(second.deliver(200, subscription))


def test_time_to_live(bed):
    group = Group()
    wrong = bed.switch.watch(bed.ramjet, f"ip daddr {group.data} ip protocol udp ip ttl != 5")
    right = bed.switch.watch(bed.ramjet, f"ip daddr {group.data} ip protocol udp ip ttl 5")
    subscription = bed.stock.java.subscribe(group.on(bed.stock, ttl=5))
    bed.ramjet.java.publish(group.on(bed.ramjet, ttl=5)).deliver(50, subscription)
    assert right() >= 50 and wrong() == 0


@pytest.mark.parametrize("own_bed, report", [
    ({"igmp_version": 3}, "membership-report-v3"),
    ({"igmp_version": 2}, "membership-report-v2"),
], indirect=["own_bed"], ids=["v3", "v2"])
def test_joins_answers_queries_and_leaves(own_bed, report):
    switch, host = own_bed.switch, own_bed.ramjet
    reports = switch.watch(host, f"ip saddr {host.address()} igmp type {report}")
    received, sent = Group(), Group()
    subscription = host.libramjet.subscribe(received.on(host))
    publication = host.libramjet.publish(sent.on(host))
    groups = (received.data, sent.control)

    def memberships():
        return [switch.is_member(host, group) for group in groups]

    # A join is announced twice, so the third return can only be the answer to a query.
    for _ in range(3):
        wait(lambda: all(memberships()), "reports", memberships)
        for group in groups:
            switch.forget_member(host, group)
    wait(lambda: all(memberships()), "answers to a query", memberships)
    assert reports() > 0
    assert not switch.is_member(host, received.control) and not switch.is_member(host, sent.data)

    subscription.close()
    publication.close()
    wait(lambda: not any(memberships()), "leaves", memberships)
    assert not host.values(cnc.SENDER_POSITION)
