"""Every command, from the stock client on Ramjet and from libramjet on the stock driver."""
import concurrent.futures
import signal
import time

import pytest

from bed import cnc
from bed.bed import over_dpdk
from bed.peer import Refused, udp
from bed.process import wait

REASON = "prices older than 5 s | 100% refused: %s {0}"
COUNTER_TYPE = 1001

foreign = pytest.mark.parametrize("place", ["java@ramjet", "libramjet@stock"])
across = pytest.mark.parametrize("origin, target", [
    ("java@ramjet", "java@stock"),
    ("java@stock", "java@ramjet"),
    ("libramjet@ramjet", "libramjet@stock"),
    ("libramjet@stock", "libramjet@ramjet"),
])


@across
def test_rejection_reaches_the_publisher(bed, origin, target):
    source, sender = bed.application(origin)
    sink, receiver = bed.application(target)
    source.expected_errors = [REASON]
    channel = udp(endpoint=sink.endpoint())
    with over_dpdk(source, sink, 50), source.raises_count("Error Frames received"):
        subscription = receiver.subscribe(channel)
        publication = sender.publish(channel)
        publication.deliver(50, subscription)
        subscription.do("reject", REASON)
        assert publication.until(lambda status: status.rejection, "the reason").rejection == REASON
    publication.until(lambda status: not status.connected, "the receiver to be dropped")


@foreign
def test_ipc_rejection_reaches_the_publisher(bed, place):
    host, peer = bed.application(place)
    host.expected_errors = [REASON]
    subscription = peer.subscribe("aeron:ipc")
    publication = peer.publish("aeron:ipc", exclusive=True)
    publication.deliver(50, subscription)
    subscription.do("reject", REASON)
    assert publication.until(lambda status: status.rejection, "the reason").rejection == REASON
    subscription.left()


@across
def test_revoke_ends_the_image_unread(bed, origin, target):
    source, sender = bed.application(origin)
    sink, receiver = bed.application(target)
    channel = udp(endpoint=sink.endpoint())
    with over_dpdk(source, sink, 50), sink.raises_count("Publication Images Revoked"):
        subscription = receiver.subscribe(channel)
        publication = sender.publish(channel + "|linger=1s", exclusive=True)
        publication.deliver(50, subscription)
        subscription.do("pause")
        publication.trickle()
        publication.held_back()
        publication.do("revoke")
        status = subscription.left()
    assert (status.revoked, status.received) == (1, 50)


@foreign
def test_publications_are_shared_unless_exclusive(bed, place):
    _, peer = bed.application(place)
    subscription = peer.subscribe("aeron:ipc", stream=2)
    first, second = (peer.publish("aeron:ipc", stream=2) for _ in range(2))
    exclusive = peer.publish("aeron:ipc", stream=2, exclusive=True)
    assert first.status.session == second.status.session != exclusive.status.session
    subscription.joined(2)

    first.close()
    second.deliver(200, subscription)
    assert subscription.status.left == 0
    second.close()
    exclusive.close()
    subscription.left(2)


@foreign
def test_destinations_are_removed_by_channel_and_by_id(bed, place):
    host, peer = bed.application(place)
    far = bed.stock if host is bed.ramjet else bed.ramjet
    kept, by_channel, by_id = (udp(endpoint=far.endpoint()) for _ in range(3))
    publication = peer.publish(udp(control_mode="manual"))
    publication.add(by_channel)
    publication.do("add-and-remove-by-id", by_id)
    publication.add(kept)
    publication.remove(by_channel)
    subscriptions = [far.java.subscribe(channel) for channel in (kept, by_channel, by_id)]
    publication.deliver(50, subscriptions[0])
    assert host.values(cnc.DESTINATIONS) == [1]
    assert [subscription.status.joined for subscription in subscriptions] == [1, 0, 0]


@foreign
def test_counters(bed, place):
    host, peer = bed.application(place)

    def seen():
        return {counter.label: counter.value for counter in host.cnc.counters(COUNTER_TYPE)}

    owned = peer.open("counter", COUNTER_TYPE, "orders")
    static = peer.open("static-counter", COUNTER_TYPE, "restarts", 77)
    owned.do("set", 5)
    static.do("set", 2**40)
    assert seen() == {"orders": 5, "restarts": 2**40}

    before = static.status
    owned.close()
    static.close()
    wait(lambda: seen() == {"restarts": 2**40}, "only the static counter to stay", seen)
    assert peer.open("static-counter", COUNTER_TYPE, "restarts", 77).status == before


@foreign
def test_next_session_id_skips_one_in_use(bed, place):
    _, peer = bed.application(place)
    first = peer.ask("next-session-id", 3).session
    assert peer.ask("next-session-id", 3).session == first + 1
    peer.publish(f"aeron:ipc?session-id={first + 2}", stream=3)
    assert peer.ask("next-session-id", 3).session == first + 3


@foreign
def test_refusal_carries_the_drivers_words(bed, place):
    host, peer = bed.application(place)
    host.expected_errors = ["length", "in use"]
    with pytest.raises(Refused, match="(?i)term.length"):
        peer.publish("aeron:ipc?term-length=100k")
    port = host.endpoint()
    peer.subscribe(udp(endpoint=port, tags=1))
    with pytest.raises(Refused, match="Address already in use"):
        peer.subscribe(udp(endpoint=port, tags=2))


@pytest.mark.parametrize("client, driver", [("java", "ramjet"), ("libramjet", "stock")])
def test_terminate(own_bed, client, driver):
    java_class = driver == "stock" and not own_bed.options.aeronmd or own_bed.options.control
    host = getattr(own_bed, f"add_{driver}")(driver, {
        "aeron.driver.termination.validator":
            "io.aeron.driver.DefaultAllowTerminationValidator" if java_class else "allow"})
    getattr(host, client).ask("terminate")
    wait(lambda: host.driver.child.poll() is not None, "the driver to exit")
    assert host.driver.child.returncode == 0
    assert not host.directory.exists()


def test_stock_client_survives_a_command_burst(bed):
    """The stock client stalls as libramjet's replies begin, and is not given them to read."""
    host = bed.ramjet
    subscription = host.java.subscribe("aeron:ipc", stream=4)
    publication = host.libramjet.publish(udp(control_mode="manual"))
    stock_client = host.java.process.child
    before = host.cnc.event_bytes()

    with concurrent.futures.ThreadPoolExecutor() as pool:
        stock_client.send_signal(signal.SIGSTOP)
        burst = pool.submit(publication.do, "burst", udp(endpoint=bed.stock.endpoint()), 70_000)
        time.sleep(1)
        stock_client.send_signal(signal.SIGCONT)
        burst.result()

    assert host.cnc.event_bytes() - before < 70_000
    host.java.publish("aeron:ipc", stream=4).deliver(50, subscription)
