"""docs/deployment.md's steps for a virtual function, in a guest whose eth2 is an emulated igb."""
import contextlib

import pytest

from guest import Guest
from pages import deployment

STEPS = deployment.block("sriov_numvfs")
IGB = "-device pcie-root-port,id=port1,bus=pcie.0,chassis=1,addr=6 -device igb,bus=port1,romfile="


@pytest.mark.extra
def test_making_a_virtual_function(stages, copy_of):
    root = copy_of("host", "scratch")
    with contextlib.closing(Guest(root, stages["emulator"], IGB)) as guest:
        guest.until('udevadm settle; ip link set "$(ls /sys/bus/pci/drivers/igb/*/net)" name eth2')
        address = guest.sh(STEPS)
        assert "02:00:00:00:01:05" in guest.sh("ip link show eth2")
        guest.sh(f"ramjet-setup --device {address} --hugepages 0")
        assert guest.driver_of(address) == "vfio-pci"
        assert guest.driver_of("$(basename $(readlink /sys/class/net/eth2/device))") == "igb"
