"""An emulated PC with two NUMA nodes, and the NICs of the vm suite."""
import json
import shlex
import socket
import time
import types

from bed import process
from bed.process import Process, run, wait
from bed.switch import DATA, SECOND, batch

MANAGEMENT_NIC = "0000:00:03.0"
E1000 = "0000:00:04.0"                         # on the DATA network
VIRTIO = "0000:81:00.0"                        # on the SECOND network, and on NUMA node 1
MEMBERS = ("0000:00:05.0", "0000:00:06.0")     # e1000, each cabled to one of PARTNERS
PARTNERS = ("0000:00:07.0", "0000:00:08.0")    # the guest's kernel plays a switch with these
UPLINK = "0000:00:09.0"                        # and joins it to the DATA network with this

SHELL = ("127.0.0.1", 2323)
MONITOR = ("127.0.0.1", 2324)
TAPS = {"e1000": DATA, "virtio": SECOND, "uplink": DATA}


def nic(name, model, place, backend):
    return ["-netdev", f"{backend},id={name}-cable",
            "-device", f"{model},id={name},netdev={name}-cable,romfile=,{place}"]


def tap(name):
    return f"tap,ifname={name},script=no,downscript=no"


def qemu_command(build, has_iommu):
    """Slots 3, a and b are taken."""
    command = shlex.split(
        "qemu-system-x86_64 -nodefaults -display none -serial stdio -no-reboot "
        "-accel tcg,thread=multi -M q35,kernel-irqchip=split -cpu max -smp 2,sockets=2 -m 1536 "
        "-append 'console=ttyS0 quiet panic=-1 intel_iommu=on iommu=pt mitigations=off "
        "no_timer_check cryptomgr.notests'")
    command += ["-device", "intel-iommu,intremap=on,caching-mode=on"] * has_iommu
    command += ["-kernel", f"{build}/tests/vm/vmlinuz", "-initrd", f"{build}/tests/vm/initrd",
                "-qmp", "tcp:{}:{},server=on,wait=off".format(*MONITOR)]
    for node in (0, 1):
        command += ["-object", f"memory-backend-ram,id=memory{node},size=768M",
                    "-numa", f"node,nodeid={node},cpus={node},memdev=memory{node}"]
    command += nic("management", "virtio-net-pci", "addr=3",
                   "user,restrict=on,hostfwd=tcp:{}:{}-:23".format(*SHELL))
    for slot, (tag, path) in enumerate({"usr": "/usr", "build": build}.items(), 10):
        command += ["-fsdev", f"local,id={tag},path={str(path).replace(',', ',,')},readonly=on,"
                    "security_model=none,multidevs=remap",
                    "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag},addr={slot:x}"]
    return command


def usual_nics():
    command = nic("e1000", "e1000", "addr=4", tap("e1000"))
    for index in (0, 1):
        cable = f"hubport,hubid={index}"
        command += nic(f"member{index}", "e1000", f"addr={5 + index}", cable)
        command += nic(f"partner{index}", "virtio-net-pci,speed=1000,duplex=full",
                       f"addr={7 + index}", cable)
    command += nic("uplink", "virtio-net-pci", "addr=9", tap("uplink"))
    command += ["-device", "pxb-pcie,id=far,bus_nr=128,numa_node=1,addr=c",
                "-device", "pcie-root-port,id=far-port,bus=far,chassis=1"]
    return command + nic("virtio", "virtio-net-pci,disable-legacy=on,iommu_platform=on",
                         "bus=far-port,mq=on,vectors=10", tap("virtio") + ",queues=4")


class Machine:
    def __init__(self, bed, nics, taps, has_iommu=True):
        """`nics` are arguments for QEMU, and `taps` gives the network of each tap among them."""
        self.qemu = Process("qemu", qemu_command(bed.options.build, has_iommu) + nics, bed.folder)
        self.qemu.forget_output()
        wait(lambda: self.qemu.child.poll() is not None or "guest is ready" in self.qemu.output(),
             "the guest to boot", self.qemu.output)
        assert self.qemu.child.poll() is None, self.qemu.output()
        for name in taps:
            run("ip", "link", "set", name, "netns", bed.switch.namespace)
        batch(bed.switch.namespace, [f"link set {name} up master net{network}"
                                     for name, network in taps.items()])
        self.monitor = socket.create_connection(MONITOR).makefile("rw")
        self.tell("qmp_capabilities")
        wait(lambda: self.read("echo hello"), "the guest's shell")

    def tell(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self.monitor,
              flush=True)
        while "return" not in (answer := json.loads(self.monitor.readline())):
            assert "error" not in answer, answer

    def set_link(self, name, is_up):
        self.tell("set_link", name=name, up=is_up)

    def connect(self, line):
        connection = socket.create_connection(SHELL, timeout=process.DEADLINE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(f"{line}\n".encode())
        return connection

    def read(self, line):
        time.sleep(0.05)  # or those who poll would leave the guest no time for anything else
        with self.connect(line) as connection:
            return connection.makefile("rb").read()

    def attempt(self, line):
        """A shell command's exit status, and its output with its errors."""
        output, _, status = self.read(f"({line}) 2>&1 </dev/null; echo :$?").rpartition(b":")
        return int(status), output.decode(errors="replace")

    def sh(self, line):
        status, output = self.attempt(f"set -e; {line}")
        assert status == 0, f"{line}: {output}"
        return output.strip()

    def ip(self, lines):
        self.sh(f"printf '%s\\n' {shlex.join(lines)} | $(which ip) -batch -")

    def interface(self, address):
        """The kernel's name for a NIC, or nothing."""
        device = f"/sys/bus/pci/devices/{address}"
        return self.read(f"ls {device}/net 2>&- || ls {device}/virtio*/net 2>&-").decode().strip()

    def driver_of(self, address):
        return self.sh(f"basename $(readlink /sys/bus/pci/devices/{address}/driver)")

    def bind_to(self, driver, address):
        """dpdk-devbind.py takes minutes in a guest that is busy."""
        device = f"/sys/bus/pci/devices/{address}"
        self.sh(f"echo {driver} >{device}/driver_override; "
                f"[ ! -e {device}/driver ] || echo {address} >{device}/driver/unbind; "
                f"echo {address} >/sys/bus/pci/drivers_probe")

    def bind_again(self, address):
        """As ramjet-setup would."""
        self.bind_to("vfio-pci", address)
        group = f"$(basename $(readlink /sys/bus/pci/devices/{address}/iommu_group))"
        self.sh(f"chown ramjet:ramjet /dev/vfio/{group}")

    def huge_pages(self, which="nr"):
        """On each node."""
        return [int(count) for count in self.sh(
            f"cat /sys/devices/system/node/node?/hugepages/*-2048kB/{which}_hugepages").split()]


class GuestProcess:
    """A program in the guest, with as much of bed.process.Process as a peer needs."""

    def __init__(self, machine, name, user, command, capabilities=()):
        self.machine = machine
        self.name = name
        self.log = f"/tmp/{name}.log"
        self.connection = machine.connect(
            f"ulimit -l unlimited; echo $$; exec 2>{self.log} {as_user(user, capabilities)} "
            f"{command}")
        self.child = types.SimpleNamespace(stdin=self.connection.makefile("w"),
                                           stdout=self.connection.makefile("r"))
        self.pid = int(self.child.stdout.readline())

    def note(self, line):
        pass

    def output(self):
        return self.machine.read(f"cat {self.log}").decode(errors="replace")

    def is_alive(self):
        return self.machine.attempt(f"grep -q VmRSS /proc/{self.pid}/status")[0] == 0

    def signal(self, name):
        self.machine.attempt(f"kill -{name} {self.pid}")

    def stop(self, signal="TERM"):
        self.signal(signal)
        wait(lambda: self.machine.attempt(f"test -d /proc/{self.pid}")[0], f"{self.name} to end")
        self.connection.close()


def as_user(user, capabilities=()):
    """With no other capability, and in the clients' group unless it is the stranger."""
    group = user if user == "stranger" else "ramjet"
    kept = ",+".join(["-all", *capabilities])
    return (f"/usr/bin/setpriv --reuid {user} --regid {group} --clear-groups --bounding-set {kept} "
            f"--inh-caps {kept} --ambient-caps {kept}")
