"""Every pairing of client and driver, on every kind of channel, with and without loss."""
import pytest

from bed import cnc
from bed.bed import over_dpdk
from bed.host import TERM_LENGTH
from bed.peer import port_of, udp
from bed.process import wait

STRETCH = 300  # messages, or seven terms
# The slowest receiver leads, so none is overrun. One that is cut off is dropped after `t`.
SLOWEST = "min,t:5s"


def unicast(source, sender, sink, receiver):
    channel = udp(endpoint=sink.endpoint())
    subscription = receiver.subscribe(channel)
    publication = sender.publish(channel)
    publication.deliver(3 * STRETCH, subscription)
    assert subscription.status.source.startswith(source.address() + ":")
    return publication, subscription


def join_late(publication, subscription):
    """The subscription comes in while messages flow, and misses none from there on."""
    status = subscription.until(lambda status: status.received, "the late joiner's first message")
    assert status.first >= STRETCH
    publication.deliver(STRETCH, subscription)


def manual_mdc(source, sender, sink, receiver):
    channels = [udp(endpoint=sink.endpoint()) for _ in range(3)]
    stays, goes, late = [receiver.subscribe(channel) for channel in channels]
    publication = sender.publish(udp(control_mode="manual", fc=SLOWEST), exclusive=True)
    publication.add(channels[0])
    publication.add(channels[1])
    wait(lambda: source.values(cnc.FLOW_CONTROL_RECEIVERS) == [2], "both receivers")
    goes.has_all(publication.deliver(STRETCH, stays, goes))

    publication.trickle()
    publication.add(channels[2])
    join_late(publication, late)

    publication.trickle()
    publication.remove(channels[1])
    wait(lambda: source.values(cnc.DESTINATIONS) == [2], "the destination to go")
    last = goes.status
    assert (last.gaps, last.faults) == (0, 0)
    strays = source.bed.switch.watch(source, f"udp dport {port_of(channels[1])}")
    goes.close()  # or it would go on holding the others back
    publication.deliver(STRETCH, stays, late)
    assert strays() == 0
    return publication, stays


def dynamic_mdc(source, sender, sink, receiver):
    control = source.endpoint()
    publication = sender.publish(udp(control=control, control_mode="dynamic", fc=SLOWEST))
    stays = receiver.subscribe(udp(control=control, endpoint=sink.endpoint()))
    goes = receiver.subscribe(udp(control=control, endpoint=f"{sink.address()}:0"))
    wait(lambda: source.values(cnc.FLOW_CONTROL_RECEIVERS) == [2], "both receivers")
    goes.has_all(publication.deliver(STRETCH, stays, goes))

    publication.trickle()
    late = receiver.subscribe(udp(control=control, endpoint=sink.endpoint()))
    join_late(publication, late)

    publication.trickle()
    goes.close()
    publication.deliver(STRETCH, stays, late)
    return publication, stays


def mds(source, sender, sink, receiver):
    first, second, third = channels = [udp(endpoint=sink.endpoint()) for _ in range(3)]
    subscription = receiver.subscribe(udp(control_mode="manual"))
    subscription.add(first)
    subscription.add(second)
    publication = sender.publish(udp(control_mode="manual"), exclusive=True)
    for channel in channels:
        publication.add(channel)
    publication.deliver(STRETCH, subscription)
    subscription.until(lambda status: status.transports == 2, "both destinations")

    publication.trickle()
    subscription.remove(first)
    publication.deliver(STRETCH, subscription)
    subscription.until(lambda status: status.transports == 1, "one destination")

    publication.trickle()
    subscription.add(third)
    subscription.until(lambda status: status.transports == 2, "the new destination")
    subscription.remove(second)
    publication.deliver(STRETCH, subscription)
    return publication, subscription


def check(bed, origin, target, scenario, lossy):
    source, sender = bed.application(origin)
    sink, receiver = bed.application(target)
    retransmits = source.count("Retransmits sent")
    if lossy:
        bed.switch.lose(source, sink)

    def loss_was_repaired():
        return (bed.switch.dropped(source) and bed.switch.dropped(sink)
                and source.count("Retransmits sent") > retransmits)

    with over_dpdk(source, sink, 3 * STRETCH):
        publication, subscription = scenario(source, sender, sink, receiver)
        if lossy:
            wait(lambda: loss_was_repaired() or not publication.deliver(STRETCH, subscription),
                 "loss both ways")
    end = publication.status
    subscription.has_all(end.sent)
    assert end.position > 20 * TERM_LENGTH

    bed.switch.clear()  # a publication lingers here for too few heartbeats to risk one
    publication.close()
    assert subscription.left().ended


@pytest.mark.parametrize("lossy", [False, True], ids=["clean", "lossy"])
@pytest.mark.parametrize("scenario", [unicast, manual_mdc, dynamic_mdc, mds])
@pytest.mark.parametrize("origin, target", [
    ("java@ramjet", "java@stock"),
    ("java@stock", "java@ramjet"),
    ("libramjet@ramjet", "libramjet@stock"),
    ("libramjet@stock", "libramjet@ramjet"),
    ("libramjet@ramjet2", "java@ramjet"),
    ("java@ramjet", "libramjet@ramjet2"),
])
def test_pairing(bed, origin, target, scenario, lossy):
    check(bed, origin, target, scenario, lossy)


@pytest.mark.parametrize("scenario", [unicast, mds])
@pytest.mark.parametrize("origin, target", [
    ("old_java@ramjet", "libramjet@old_stock"),
    ("libramjet@old_stock", "old_java@ramjet"),
])
def test_oldest_supported_release(bed, origin, target, scenario):
    check(bed, origin, target, scenario, lossy=True)
