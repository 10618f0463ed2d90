"""Running the set-up again, and taking it back."""
from guest import SETUP
from machine import E1000, MEMBERS, VIRTIO


def test_second_run_changes_nothing(bound):
    pages = bound.huge_pages()
    output = bound.sh(f"{SETUP} --device {E1000} --device {VIRTIO} --hugepages 160M")
    assert "set up already" in output and bound.huge_pages() == pages == [80, 80]


def test_undo_gives_everything_back(bound, stock):
    # Another program's pages must stay.
    bound.sh("echo 83 >/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages")
    bound.sh(f"{SETUP} --undo")
    assert [bound.driver_of(nic) for nic in (E1000, *MEMBERS, VIRTIO)] == 3 * ["e1000"] + [
        "virtio-pci"]
    assert bound.huge_pages() == [3, 0]
    assert not bound.sh("ls -d /run/ramjet* /etc/security/limits.d/* 2>&- || true")
    name = bound.interface(E1000)
    bound.sh(f"ip address add 10.77.0.102/24 dev {name}; ip link set {name} up; "
             f"until ping -c 1 -W 1 {stock.address()}; do :; done")
    assert "nothing to undo" in bound.sh(f"{SETUP} --undo")
