"""Drivers with settings of their own: placement, small rings, resets, bonds and VLANs."""
import re

import pytest

from bed.peer import udp
from bed.process import run, wait
from bed.switch import DATA, SECOND, batch
from guest import RESETTING_DRIVER
from machine import E1000, MEMBERS, PARTNERS, UPLINK, VIRTIO
from streams import BothWays, directions, stream

VLAN = 42
ROUTED_VLAN = 43
ON_SECOND = {"ramjet.port.0.address": "10.77.1.100/24"}


@pytest.fixture
def with_driver(start):
    """Like start, and the driver lasts until the test's report has been made."""
    managers = []

    def begin(*arguments, **options):
        managers.append(start(*arguments, **options))
        return managers[-1].__enter__()
    yield begin
    for manager in managers:
        manager.__exit__(None, None, None)


def test_placement_and_locking(bound, with_driver):
    free = bound.huge_pages("free")
    guest = with_driver([VIRTIO], ON_SECOND | {"aeron.conductor.cpu.affinity": 0,
                                               "ramjet.port.0.mbufs": 16383})
    assert "runs on core 0 of NUMA node 0, but port 0 is on node 1" in guest.driver.output()
    taken = [before - after for before, after in zip(free, bound.huge_pages("free"))]
    pool_pages = 16383 * 2048 >> 21
    assert taken[1] > pool_pages > taken[0], taken
    maps = bound.sh(f"cat /proc/{guest.driver.pid}/numa_maps")
    assert re.search(r"cnc\.dat huge .*N1=", maps) and not re.search(r"cnc\.dat.*N0=", maps)
    flags = bound.sh(f"grep -A 30 -F '[heap]' /proc/{guest.driver.pid}/smaps | grep -m 1 VmFlags")
    assert "lo" in flags.split()

    def resident_share(library):
        size, resident = bound.sh(
            f"grep -A 30 'r-xp.*/{library}.so' /proc/{guest.driver.pid}/smaps"
            " | grep -m 2 -E '^(Size|Rss):' | tr -dc '0-9\\n'").split()
        return int(resident) / int(size)
    for library in ("librte_net_virtio", "librte_mempool_ring", "librte_ethdev", "libc"):
        assert resident_share(library) == 1, library
    assert resident_share("librte_net_e1000") < 0.5


def test_resets_are_survived(stock, with_driver):
    guest = with_driver([E1000, VIRTIO], {}, program=RESETTING_DRIVER)
    streams = [BothWays(guest, stock, network) for network in (DATA, SECOND)]
    subscription = guest.peer.subscribe(udp(endpoint="239.77.9.1:4000", interface=guest.address()))
    publication = stock.java.publish(udp(endpoint="239.77.9.1:4000", interface=stock.address()))
    publication.deliver(10, subscription)
    for each in streams:
        each.trickle()
    guest.driver.signal("USR1")
    for network, each in enumerate(streams):
        guest.until(network, "device resets", 1)
        each.finish()
    subscription.has_all(publication.deliver(100, subscription))


def test_a_nic_that_is_taken_away_is_used_again(stock, with_driver):
    """The kernel's unbind waits until the driver has given the NIC back."""
    guest = with_driver([E1000, VIRTIO], {})
    BothWays(guest, stock).trickle()
    guest.machine.sh(f"echo {E1000} >/sys/bus/pci/drivers/vfio-pci/unbind")
    guest.until(DATA, "link up", 0)
    for peer in (guest.peer, stock.java):  # or those streams would keep the guest busy
        assert peer.ask("reset").errors == 0
    stream(guest.peer, stock.java, stock.endpoint(SECOND))
    guest.machine.bind_again(E1000)
    guest.until(DATA, "link up", 1)
    BothWays(guest, stock).finish()
    assert f"the device {E1000} is back" in guest.driver.output()


def test_starved_ports_lose_nothing(bed, stock, with_driver):
    """Port 0 has a tiny TX ring and checksums in software; port 1 has jumbo frames."""
    links = ("virtio", stock.link(SECOND))
    batch(bed.switch.namespace, [f"link set {link} mtu 9000" for link in links])
    run(*stock.inside("ip", "link", "set", f"eth{SECOND}", "mtu", 9000))
    guest = with_driver([E1000, VIRTIO], {
        "ramjet.port.0.rx.ring": 64, "ramjet.port.0.tx.ring": 64, "ramjet.port.0.tx.queues": 1,
        "ramjet.port.0.mbufs": 150, "ramjet.port.0.checksum.offload": "off",
        "ramjet.port.1.mtu": 9000, "ramjet.port.1.rx.ring": 256, "ramjet.port.1.mbufs": 2047})
    publication = guest.peer.publish(udp(control_mode="manual", fc="min,t:60s", mtu=256))
    subscriptions = []
    for _ in range(3):
        channel = udp(endpoint=stock.endpoint())
        subscriptions.append(stock.java.subscribe(channel))
        publication.add(channel)
    publication.deliver(200, *subscriptions)
    for subscription in subscriptions:
        subscription.has_all(200)
    assert guest.count(0, "transmit was full") + guest.count(0, "found no mbuf") > 0

    for sender, receiver, sink in directions(guest, stock):
        channel = udp(endpoint=sink.endpoint(SECOND), mtu=8192)
        subscription = receiver.subscribe(channel)
        subscription.has_all(sender.publish(channel).deliver(100, subscription))
    assert guest.count(1, "sent in fragments") == guest.count(1, "datagrams reassembled") == 0


def set_cable(machine, index, is_up):
    for end in ("member", "partner"):
        machine.set_link(f"{end}{index}", is_up)


@pytest.fixture(params=[1, 4], ids=["active-backup", "lacp"])
def mode(request, bound):
    """The guest's kernel as a switch: two trunk ports, and the uplink untagged in one of their
    VLANs. It routes between that and the other."""
    partners = [bound.interface(nic) for nic in PARTNERS]
    lines = ["link add switch up type bridge mcast_snooping 0",
             f"link set {bound.interface(UPLINK)} up master switch",
             "link add routed up type bridge mcast_snooping 0",
             "address add 10.77.0.99/24 dev switch", "address add 10.43.0.99/24 dev routed"]
    trunks = partners
    if request.param == 4:
        trunks = ["lag"]
        lines += ["link add lag up type bond mode 802.3ad miimon 100 lacp_rate fast"]
        lines += [f"link set {name} master lag" for name in partners]
    for trunk in trunks:
        lines += [f"link set {trunk} up",
                  f"link add link {trunk} name {trunk}.v up master switch type vlan id {VLAN}",
                  f"link add link {trunk} name {trunk}.r up master routed "
                  f"type vlan id {ROUTED_VLAN}"]
    bound.ip(lines)
    bound.sh("for name in switch routed; do echo 1 >/proc/sys/net/ipv4/conf/$name/forwarding; done")
    yield request.param
    for index in (0, 1):
        set_cable(bound, index, True)
    bound.ip([f"link delete {trunk}.{vlan}" for trunk in trunks for vlan in "vr"]
             + ["link delete switch", "link delete routed"]
             + [f"link set {name} down nomaster" for name in partners]
             + ["link delete lag"] * (request.param == 4))


def test_tagged_bond_outlives_each_member(mode, stock, with_driver):
    members = ",".join(f"member={nic}" for nic in MEMBERS)
    guest = with_driver([f"net_bonding0,mode={mode},{members}"], {
        "ramjet.port.0.vlan": VLAN,
        f"ramjet.port.0.vlan.{ROUTED_VLAN}.address": "10.43.0.100/24",
        f"ramjet.port.0.vlan.{ROUTED_VLAN}.gateway": "10.43.0.99"}, program=RESETTING_DRIVER)
    machine = guest.machine

    def await_aggregation():
        # The two bits say that our end collects and distributes.
        wait(lambda: mode != 4 or all(int(state) & 0x30 == 0x30 for state in machine.sh(
            "cat /sys/class/net/lag/lower_*/bonding_slave/ad_partner_oper_port_state").split()),
            "LACP to agree")
    await_aggregation()
    # The far host speaks first, so its broadcast has to get through.
    run(*stock.inside("ip", "neighbour", "flush", "all"))
    stream(stock.java, guest.peer, guest.endpoint())
    streams = BothWays(guest, stock)
    run(*stock.inside("ip", "route", "replace", "10.43.0.0/24", "via", "10.77.0.99"))
    streams.streams.append(stream(stock.java, guest.peer, "10.43.0.100:4000"))
    assert guest.count(0, "link changes") < 10, "the link flaps"
    for index in (0, 1):
        streams.trickle()
        set_cable(machine, index, False)
        streams.finish()
        set_cable(machine, index, True)
        await_aggregation()
    if mode == 1:  # LACP takes a minute to agree again after both members were reset
        streams.trickle()
        guest.driver.signal("USR1")
        wait(lambda: guest.driver.output().count("was reset") == 2, "both members to be reset")
        streams.finish()


def test_the_kernels_bonds_and_vlans_are_seen(mode, bound):
    """What a NIC that is shared with the kernel relies on."""
    def ask(interface, vlan):
        return bound.sh(f"/build/tests/vm/ask_interface {interface} {vlan}")
    partner = bound.interface(PARTNERS[0])
    trunk = "lag" if mode == 4 else partner
    assert (ask(trunk, VLAN), ask(trunk, ROUTED_VLAN + 1)) == ("0 1", "0 0")
    assert ask(bound.interface(UPLINK), VLAN) == "0 0"  # a bridge is no bond
    if mode == 4:
        assert ask(partner, VLAN) == bound.sh("cat /sys/class/net/lag/ifindex") + " 0"
