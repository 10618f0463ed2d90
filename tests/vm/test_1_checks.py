"""Before the host is set up: what is refused, and that nothing changes."""
import pytest

from guest import RAMJETD, SETUP
from machine import E1000, MANAGEMENT_NIC, UPLINK


@pytest.fixture(autouse=True)
def nothing_changes(machine):
    yield
    assert machine.huge_pages() == [0, 0]
    assert machine.interface(E1000) and machine.interface(MANAGEMENT_NIC)
    assert "hugetlbfs" not in machine.sh("cat /proc/mounts")


def test_nic_with_the_default_route_is_refused(machine):
    status, output = machine.attempt(f"{SETUP} --device {E1000} --device management")
    assert status == 1 and "management has the default route" in output and "--force" in output


def test_nic_with_an_address_is_refused_unless_forced(machine):
    name = machine.interface(UPLINK)
    machine.sh(f"ip address add 10.99.0.1/24 dev {name}")
    status, output = machine.attempt(f"{SETUP} --device {name} --hugepages 64M")
    assert status == 1 and "has the address 10.99.0.1" in output
    plan = machine.sh(f"{SETUP} --device {name} --hugepages 1:64M --cores 1 --force --dry-run")
    machine.sh(f"ip address flush dev {name}")
    assert f"would: dpdk-devbind.py --force --bind=vfio-pci {UPLINK}" in plan
    assert "would: echo 32 > /sys/devices/system/node/node1/" in plan and "node0" not in plan
    assert "isolcpus=managed_irq,domain,1 nohz_full=1 rcu_nocbs=1 irqaffinity=0" in plan


def test_more_huge_pages_than_memory_are_refused(machine):
    status, output = machine.attempt(f"{SETUP} --device {E1000} --hugepages 64G")
    assert status == 1 and "smaller --hugepages" in output


def test_driver_explains_an_unbound_nic(machine):
    status, output = machine.attempt(
        f"{RAMJETD} -Dramjet.port.0.device={E1000} -Dramjet.port.0.address=10.77.0.100/24")
    assert status == 1 and "bound to e1000" in output and "ramjet-setup --device" in output
    assert not machine.sh("ls /dev/shm")
