"""Channel features on DPDK ports, with a stock driver at the far end."""
import time

import pytest

from bed import cnc
from bed.bed import over_dpdk
from bed.host import TERM_LENGTH
from bed.peer import Refused, port_of, udp
from bed.process import wait


def test_spy_sees_what_is_sent(bed):
    channel = udp(endpoint=bed.stock.endpoint())
    with over_dpdk(bed.ramjet, bed.stock, 300):
        remote = bed.stock.java.subscribe(channel)
        spy = bed.ramjet.java.subscribe("aeron-spy:" + channel)
        bed.ramjet.java.publish(channel).deliver(300, remote, spy)
    remote.has_all(300)
    spy.has_all(300)


def test_spy_simulates_a_connection_until_a_receiver_comes(bed):
    channel = udp(endpoint=bed.stock.endpoint())
    spy = bed.ramjet.java.subscribe("aeron-spy:" + channel)
    publication = bed.ramjet.java.publish(channel + "|ssc=true")
    publication.deliver(100, spy)
    position = publication.status.position
    wait(lambda: bed.ramjet.values(cnc.SENDER_POSITION) == [position], "the sender to follow")

    with over_dpdk(bed.ramjet, bed.stock, 100):
        remote = bed.stock.java.subscribe(channel)
        with bed.ramjet.raises_count("Status Messages received"):
            remote.joined()
        spy.has_all(publication.deliver(100, remote, spy))
    assert (remote.status.first, remote.status.join_position) == (100, position)


def test_mds_takes_network_ipc_and_spy_destinations(bed):
    inbound = udp(endpoint=bed.ramjet.endpoint())
    outbound = udp(endpoint=bed.stock.endpoint())
    subscription = bed.ramjet.java.subscribe(udp(control_mode="manual"), stream=5)
    for destination in (inbound, "aeron:ipc", "aeron-spy:" + outbound):
        subscription.add(destination)
    bed.stock.java.subscribe(outbound, stream=5)
    with bed.ramjet.carries(sent=100, received=100):
        publications = [bed.stock.java.publish(inbound, stream=5),
                        bed.ramjet.java.publish("aeron:ipc", stream=5),
                        bed.ramjet.java.publish(outbound, stream=5)]
        subscription.joined(3)
        for publication in publications:
            publication.send(100)
        status = subscription.until(lambda status: status.received == 300, "all three streams")
    assert (status.gaps, status.faults) == (0, 0)

    subscription.remove("aeron:ipc")
    subscription.remove("aeron-spy:" + outbound)
    assert subscription.left(2).images == 1


def test_mds_merges_two_publishers_and_outlives_one(bed):
    """A stock driver and Ramjet send the same session, so their frames must be the same."""
    sink = bed.ramjet
    subscription = sink.java.subscribe(udp(control_mode="manual"))
    publications = []
    for source in (bed.stock, bed.ramjet2):
        endpoint = sink.endpoint()
        subscription.add(udp(endpoint=endpoint))
        publications.append(source.java.publish(
            udp(endpoint=endpoint, session_id=5, init_term_id=9, term_id=9, term_offset=0),
            exclusive=True))
    with sink.carries(received=200):
        for publication in publications:
            publication.connected()
        for _ in range(10):
            goal = max(publication.send(10) for publication in publications)
            for publication in publications:
                publication.until(lambda status, goal=goal: status.sent == goal, "both to send")
            subscription.reaches(goal)
        bed.switch.drop(bed.stock)
        subscription.has_all(publications[1].deliver(200, subscription))


def test_untethered_subscription_is_left_behind_and_comes_back(bed):
    channel = udp(endpoint=bed.ramjet.endpoint(), untethered_window_limit_timeout="100ms",
                  untethered_linger_timeout="100ms", untethered_resting_timeout="200ms")
    with over_dpdk(bed.stock, bed.ramjet, 300):
        tethered = bed.ramjet.java.subscribe(channel)
        loose = bed.ramjet.java.subscribe(channel + "|tether=false")
        loose.do("pause")
        publication = bed.stock.java.publish(channel)
        loose.joined()
        publication.deliver(300, tethered)
        loose.left()
        loose.do("resume")
        publication.trickle()
        status = loose.until(lambda status: status.joined > 1 and status.next > 300, "a return")
        tethered.has_all(publication.deliver(10, tethered))
    assert status.faults == 0 and status.received < status.next


def test_subscription_to_one_session(hosts):
    source, sink = hosts
    channel = udp(endpoint=sink.endpoint())
    with over_dpdk(source, sink, 150):
        one = sink.java.subscribe(channel + "|session-id=12")
        unwanted = source.java.publish(channel + "|session-id=11", exclusive=True)
        wanted = source.java.publish(channel + "|session-id=12", exclusive=True)
        wanted.deliver(50, one)
        assert not unwanted.status.connected

        every = sink.java.subscribe(channel)
        every.joined(2)
        unwanted.deliver(100, every)
    one.has_all(50)
    assert one.status.session == 12


def test_tags_share_endpoints_and_sessions(hosts):
    source, sink = hosts
    endpoint = sink.endpoint()
    with over_dpdk(source, sink, 200):
        first = sink.java.subscribe(udp(endpoint=endpoint, tags=1001))
        second = sink.java.subscribe(udp(tags=1001), stream=2)
        leader = source.java.publish(udp(endpoint=endpoint, tags="2001,2002", session_id=21))
        follower = source.java.publish(udp(tags=2001, session_id="tag:2002"), stream=2)
        first.has_all(leader.deliver(100, first))
        second.has_all(follower.deliver(100, second))
    assert first.status.session == second.status.session == 21
    assert first.status.source == second.status.source


def test_initial_position_with_term_ids_that_wrap(hosts):
    source, sink = hosts
    channel = udp(endpoint=sink.endpoint())
    with over_dpdk(source, sink, 300):
        subscription = sink.java.subscribe(channel)
        publication = source.java.publish(
            f"{channel}|term-length=64k|init-term-id={2**31 - 100_003}|term-id={2**31 - 3}"
            "|term-offset=4096", exclusive=True)
        subscription.has_all(publication.deliver(300, subscription))
    assert subscription.status.join_position == 100_000 * TERM_LENGTH + 4096


def test_wildcard_ports(hosts):
    source, sink = hosts
    with over_dpdk(source, sink, 100):
        subscription = sink.java.subscribe(udp(endpoint=f"{sink.address()}:0"))
        publication = source.java.publish(udp(endpoint=subscription.status.address))
        subscription.has_all(publication.deliver(50, subscription))

        publication = source.java.publish(
            udp(control=f"{source.address()}:0", control_mode="dynamic"))
        subscription = sink.java.subscribe(udp(control=publication.status.address))
        subscription.has_all(publication.deliver(50, subscription))


def test_wildcard_ports_come_from_the_configured_range(own_bed):
    sink = own_bed.add_ramjet("ramjet", {"aeron.receiver.wildcard.port.range": "9100 9101",
                                         "aeron.sender.wildcard.port.range": "9200 9201"})
    wildcard = udp(endpoint=f"{sink.address()}:0")
    subscriptions = [sink.libramjet.subscribe(wildcard) for _ in range(2)]
    assert [port_of(each.status.address) for each in subscriptions] == ["9100", "9101"]
    with pytest.raises(Refused, match="no available ports in range 9100 9101"):
        sink.libramjet.subscribe(wildcard)
    with over_dpdk(own_bed.stock, sink, 50):
        publication = own_bed.stock.libramjet.publish(udp(endpoint=f"{sink.address()}:9101"))
        subscriptions[1].has_all(publication.deliver(50, subscriptions[1]))

    publication = sink.libramjet.publish(udp(control=f"{sink.address()}:0", control_mode="dynamic"))
    assert port_of(publication.status.address) == "9200"


def test_datagrams_longer_than_the_links_mtu(hosts):
    source, sink = hosts
    channel = udp(endpoint=sink.endpoint(), mtu=8192)
    with over_dpdk(source, sink, 30):
        subscription = sink.java.subscribe(channel)
        subscription.has_all(source.java.publish(channel).deliver(300, subscription))


def test_response_channels(hosts):
    client, server = hosts
    requests = udp(endpoint=server.endpoint())
    responses = udp(control=server.endpoint(), control_mode="response")
    with over_dpdk(client, server, 100), over_dpdk(server, client, 100):
        inbox = server.java.subscribe(requests)
        answers = []
        for count in (1, 2):
            answers.append(client.java.subscribe(responses, stream=2))
            request = client.java.publish(
                f"{requests}|response-correlation-id={answers[-1].status.id}")
            image = inbox.joined(count).image
            request.deliver(50 * count, inbox)
            response = server.java.publish(f"{responses}|response-correlation-id={image}", stream=2)
            response.deliver(50 * count, answers[-1])
    answers[0].has_all(50)
    answers[1].has_all(100)


@pytest.mark.parametrize("parameter, origin, target", [
    ("channel-snd-ts-offset", "java@ramjet", "java@stock"),
    ("channel-rcv-ts-offset", "java@stock", "java@ramjet"),
    ("media-rcv-ts-offset", "java@stock", "java@ramjet"),
])
def test_timestamps(bed, parameter, origin, target):
    source, sender = bed.application(origin)
    sink, receiver = bed.application(target)
    plain = udp(endpoint=sink.endpoint())
    stamped = f"{plain}|{parameter}=reserved"
    with over_dpdk(source, sink, 1):
        subscription = receiver.subscribe(stamped if sink is bed.ramjet else plain)
        publication = sender.publish(stamped if source is bed.ramjet else plain)
        publication.connected()
        before = time.time_ns()
        publication.deliver(1, subscription)
    slack = 50_000_000  # a driver may work from a clock that it sets only now and then
    assert before - slack <= subscription.status.reserved <= time.time_ns() + slack


def test_abandoned_claim_is_unblocked(own_bed):
    source = own_bed.add_ramjet("ramjet", {"aeron.client.liveness.timeout": "5s",
                                           "aeron.publication.unblock.timeout": "5100ms"})
    channel = udp(endpoint=own_bed.stock.endpoint())
    with over_dpdk(source, own_bed.stock, 100), source.raises_count("Unblocked Publications"):
        subscription = own_bed.stock.libramjet.subscribe(channel)
        publication = source.java.publish(channel)
        publication.deliver(50, subscription)
        publication.do("abandon-claim")
        subscription.has_all(publication.deliver(50, subscription))
