"""A guest with no IOMMU, as most clouds give. The driver has its drop-in's capabilities."""
import re
from pathlib import Path

import pytest

from guest import RESETTING_DRIVER, started
from load import check_reset
from models import MODELS, booted

EXAMPLES = Path(__file__).parents[3] / "deploy/examples"


@pytest.fixture(scope="module")
def rack(bed):
    with booted(bed, has_iommu=False) as machine:
        yield machine


def check(rack, stock, model, drop_in, line):
    words = re.search(f"{line}.*", (EXAMPLES / drop_in).read_text())[0]
    capabilities = re.findall(r"cap_(\w+)", words.lower())
    rack.choose(model)
    with started(rack, [model.address], {}, RESETTING_DRIVER, capabilities) as guest:
        check_reset(guest, stock)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_vfio(rack, stock, model):
    assert rack.sh(f"cat /sys/bus/pci/devices/{model.address}/iommu_group/name") == "vfio-noiommu"
    check(rack, stock, model, "capabilities.conf", "VFIO with no IOMMU")


@pytest.mark.parametrize("model", [model for model in MODELS if not model.is_function],
                         ids=lambda model: model.name)
def test_uio(rack, stock, model):
    rack.sh("modprobe uio_pci_generic")
    rack.bind_to("uio_pci_generic", model.address)
    check(rack, stock, model, "uio.conf", "AmbientCapabilities")
