"""Ramjet in the guest, unprivileged, with an application of another user."""
import contextlib
import shlex
import struct

from bed import cnc
from bed.host import SETTINGS, ports
from bed.peer import Peer
from bed.process import wait
from bed.switch import DATA
from machine import GuestProcess

SETUP = "/build/deploy/ramjet-setup"
RAMJETD = "/build/dpdk_driver/runtime/ramjetd"
RESETTING_DRIVER = "/build/tests/vm/resetting_driver"
PEER = "/build/tests/interop/peer"
DIRECTORY = "/dev/shm/ramjet"
MOST_COUNTERS = 512

running = []  # for the report of a failed test


class Guest:
    @staticmethod
    def address(network=DATA):
        return f"10.77.{network}.100"

    def endpoint(self, network=DATA):
        return f"{self.address(network)}:{next(ports)}"

    def __init__(self, machine, devices, settings, program=RAMJETD, capabilities=()):
        """`devices` are on the networks DATA and SECOND, in that order."""
        self.machine = machine
        self.peer = None
        chosen = SETTINGS | {"aeron.dir": DIRECTORY, "ramjet.hugepages": "require",
                             "ramjet.client.group": "ramjet", "ramjet.kernel.path": "off"}
        for port, device in enumerate(devices):
            chosen[f"ramjet.port.{port}.device"] = device
            chosen[f"ramjet.port.{port}.address"] = f"{self.address(port)}/24"
        self.ports = range(len(devices))
        lines = shlex.join(f"{name}={value}" for name, value in (chosen | settings).items())
        machine.sh(f"printf '%s\\n' {lines} >/tmp/settings; rm -rf {DIRECTORY}")
        self.driver = GuestProcess(machine, "driver", "ramjet",
                                   f"{program} /tmp/settings >&2", capabilities)

    def connect(self):
        def is_ready():
            assert self.driver.is_alive(), self.driver.output()
            return any(self.machine.read(f"head -c 4 {DIRECTORY}/cnc.dat 2>&-"))
        wait(is_ready, "the driver")
        self.peer = Peer(GuestProcess(self.machine, "peer", "trader", f"{PEER} {DIRECTORY}"))
        for port in self.ports:
            self.until(port, "link up", 1)

    def part_of_cnc(self, offset, length):
        return self.machine.read(f"dd if={DIRECTORY}/cnc.dat iflag=skip_bytes,count_bytes bs=64k "
                                 f"skip={offset} count={length} 2>&-")

    def counters(self):
        """The ports' counters, by port and label."""
        ring, events, metadata = struct.unpack("<3i", self.part_of_cnc(4, 12))
        records = self.part_of_cnc(128 + ring + events, 512 * MOST_COUNTERS)
        values = self.part_of_cnc(128 + ring + events + metadata, 128 * MOST_COUNTERS)
        return {(port, label[:length].decode()): value
                for (state, kind, port, length, label), (value,) in zip(
                    struct.iter_unpack("<ii8xi108xi380s", records),
                    struct.iter_unpack("<q120x", values))
                if state == 1 and kind == cnc.PORT}

    def count(self, port, words):
        found, = [value for (owner, label), value in self.counters().items()
                  if owner == port and words in label]
        return found

    def until(self, port, words, value):
        wait(lambda: self.count(port, words) == value, f"'{words}' to be {value} on port {port}")

    def report(self):
        yield "guest driver", self.driver.output()[-8000:]
        if self.peer and self.driver.is_alive():
            yield "guest peer", self.peer.process.output()[-4000:]
            yield "guest counters", "\n".join(
                f"{value:>12} {label}" for (_, label), value in self.counters().items() if value)

    def stop(self):
        if self.peer:
            self.peer.process.stop("KILL")
        self.driver.stop()


@contextlib.contextmanager
def started(machine, *arguments, **options):
    running.append(Guest(machine, *arguments, **options))
    try:
        running[-1].connect()
        yield running[-1]
    finally:
        running.pop().stop()
