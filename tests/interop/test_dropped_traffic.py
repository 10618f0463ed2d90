"""What a port drops shows in the error log, and costs its network little."""
import time

from bed.peer import udp
from bed.process import wait

ARP_RATE = 1000


def reports(host, text):
    wait(lambda: any(text in error for error in host.new_errors()), text, host.new_errors)


def test_no_route_reaches_the_error_log(own_bed):
    host = own_bed.add_ramjet("ramjet")
    host.libramjet.publish(udp(endpoint="192.0.2.1:4000", interface=host.address()))
    reports(host, "port0 has no route to 192.0.2.1")
    host.libramjet.publish(udp(endpoint="192.0.2.2:4000"))
    reports(host, "the kernel has no route")


def test_more_silent_hosts_than_arp_entries_raise_no_storm(own_bed):
    host = own_bed.add_ramjet("ramjet", {"ramjet.port.0.address": "10.78.0.1/16"})
    started = time.monotonic()
    requests = own_bed.switch.watch(host, "ether type arp")
    publication = host.libramjet.publish(udp(control_mode="manual"))
    for index in range(1200):
        publication.add(udp(endpoint=f"10.78.{1 + index // 200}.{1 + index % 200}:4000"))
    wait(lambda: requests() > 3 * ARP_RATE, "the port to ask")
    assert requests() <= ARP_RATE * (time.monotonic() - started + 0.5)
    for text in "ramjet.limit.neighbours", "ramjet.port.0.arp.rate", "does not answer ARP":
        reports(host, text)
