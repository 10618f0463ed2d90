"""Streams that keep flowing while something is done to the NIC."""
from bed.peer import ENDLESS, udp
from bed.process import wait
from bed.switch import DATA
from streams import BothWays

PACE_NS = 20_000_000


def group_stream(guest, stock, number, network=DATA):
    group = f"239.77.{number}.1:4000"
    return (stock.java.publish(udp(endpoint=group, interface=stock.address(network))),
            guest.peer.subscribe(udp(endpoint=group, interface=guest.address(network))))


class Load(BothWays):
    """One each way, and a group to the guest."""

    def __init__(self, guest, stock, network=DATA):
        super().__init__(guest, stock, network)
        publication, subscription = group_stream(guest, stock, 0, network)
        publication.deliver(10, subscription)
        self.streams.append((publication, subscription))
        for publication, _ in self.streams:
            publication.do("send", ENDLESS, PACE_NS)


def check_reset(guest, stock, network=DATA):
    load = Load(guest, stock, network)
    before = guest.driver.output().count("was reset")
    guest.driver.signal("USR1")
    wait(lambda: guest.driver.output().count("was reset") > before, "the reset")
    load.finish()
