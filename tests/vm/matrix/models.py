"""Each NIC that QEMU and DPDK both have, in a slot of its own from which it can be unplugged."""
import contextlib
import dataclasses

from bed.process import run, wait
from bed.switch import DATA, SECOND, batch
from guest import SETUP
from machine import Machine, tap

VLAN = 42
JUMBO = 9000
VIRTIO = "virtio-net-pci,disable-legacy=on,iommu_platform=on"


@dataclasses.dataclass
class Model:
    name: str
    pmd: str
    device: str         # QEMU's, with its options
    bus: int
    tap_options: str = ""
    is_function: bool = False   # a virtual function of that device, which the kernel drives

    @property
    def slot(self):
        return f"0000:{self.bus:02x}:00.0"

    @property
    def address(self):
        return f"0000:{self.bus:02x}:10.0" if self.is_function else self.slot

    @property
    def mac(self):
        return f"52:54:00:00:77:{self.bus:02x}"

    @property
    def options(self):
        return (f"{self.device},id={self.name},netdev={self.name}-cable,romfile=,mac={self.mac},"
                f"bus={self.name}-slot")


FUNCTION = Model("igbvf", "net_e1000_igb_vf", "igb", 5, is_function=True)
MODELS = (
    Model("e1000e", "net_e1000_em", "e1000e", 1),
    Model("vmxnet3", "net_vmxnet3", "vmxnet3", 2),
    Model("virtio", "net_virtio", f"{VIRTIO},mq=on,vectors=10", 3, ",queues=4"),
    Model("igb", "net_e1000_igb", "igb", 4),
    FUNCTION,
)
# The guest's kernel joins these two, so that VLAN on the DATA network is the SECOND network.
TRUNK = "0000:00:04.0"
ACCESS = "0000:00:05.0"
TAPS = {model.name: DATA for model in MODELS} | {"trunk": DATA, "access": SECOND}


def nics():
    command = []
    for name, slot in (("trunk", 4), ("access", 5)):
        command += ["-netdev", f"{tap(name)},id={name}",
                    "-device", f"virtio-net-pci,netdev={name},romfile=,addr={slot}"]
    for model in MODELS:
        command += ["-device", f"pcie-root-port,id={model.name}-slot,chassis={model.bus},"
                    f"addr={0x10 + model.bus:x}",
                    "-netdev", f"{tap(model.name)}{model.tap_options},id={model.name}-cable",
                    "-device", model.options]
    return command


class Rack(Machine):
    """A machine with every model, bound to vfio-pci, on networks that carry jumbo frames."""

    def __init__(self, bed, has_iommu):
        super().__init__(bed, nics(), TAPS, has_iommu)
        self.bed = bed
        batch(bed.switch.namespace, [f"link set {link} mtu {JUMBO + 4}" for link in (
            *TAPS, bed.stock.link(DATA), bed.stock.link(SECOND))])
        batch(bed.stock.namespace, [f"link set eth{each} mtu {JUMBO}" for each in (DATA, SECOND)])
        for each in (DATA, SECOND):  # or a checksum that a NIC leaves to its tap is never checked
            bed.switch.inside("ethtool", "-K", bed.stock.link(each), "tx", "off")
        trunk, access = self.interface(TRUNK), self.interface(ACCESS)
        self.sh("echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6; modprobe igb")
        self.ip(["link add switch up type bridge mcast_snooping 0",
                 f"link set {trunk} up mtu {JUMBO}",
                 f"link set {access} up mtu {JUMBO} master switch",
                 f"link add link {trunk} name tagged up master switch type vlan id {VLAN}"])
        self.make_function(FUNCTION)
        if not has_iommu:
            self.sh("rmmod vfio_iommu_type1 vfio; insmod /build/tests/vm/vfio.ko; "
                    "chmod 666 /dev/vfio/vfio")
        self.sh(f"{SETUP} --hugepages 320M" + " --no-iommu" * (not has_iommu)
                + "".join(f" --device {model.address}" for model in MODELS))

    def choose(self, chosen):
        """Only one model is on the network at a time, as all have the same IP address."""
        batch(self.bed.switch.namespace, [
            f"link set {model.name} " + (f"master net{DATA}" if model == chosen else "nomaster")
            for model in MODELS])
        run(*self.bed.stock.inside("ip", "neighbour", "flush", "all"))

    def make_function(self, model):
        """As the deployment page does."""
        port = wait(lambda: self.interface(model.slot), "the physical port")
        self.sh(f"echo 1 >/sys/class/net/{port}/device/sriov_numvfs")
        self.ip([f"link set {port} up mtu {JUMBO}",
                 f"link set {port} vf 0 mac 02{model.mac[2:]} trust on"])

    def has(self, address):
        return self.attempt(f"test -d /sys/bus/pci/devices/{address}")[0] == 0

    def unplug(self, model):
        """The kernel lets the device go only once its driver has."""
        if model.is_function:
            self.sh(f"echo 0 >/sys/bus/pci/devices/{model.slot}/sriov_numvfs")
        else:
            self.tell("device_del", id=model.name)
        wait(lambda: not self.has(model.address), "the device to go")

    def plug(self, model):
        if model.is_function:
            self.make_function(model)
        else:
            self.tell("human-monitor-command", **{"command-line": f"device_add {model.options}"})
            wait(lambda: self.has(model.address), "the device to come")
        self.bind_again(model.address)


@contextlib.contextmanager
def booted(bed, has_iommu):
    rack = Rack(bed, has_iommu)
    yield rack
    rack.qemu.kill()
