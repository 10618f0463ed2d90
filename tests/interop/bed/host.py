"""A namespace with a driver in it, and that driver's applications."""
import collections
import contextlib
import functools
import itertools
import pathlib
import signal
import socket
import struct
import subprocess

from . import cnc
from .peer import Peer
from .process import DEADLINE, Process, run, wait
from .switch import DATA, MANAGEMENT, NETWORKS, SECOND, batch

CURRENT = "1.49.3"
OLDEST = "1.44.1"
TERM_LENGTH = 65536

# Small terms rotate often. Timers that tests wait for are short, and those that would end a
# stream on a busy machine are long.
SETTINGS = {
    "aeron.threading.mode": "SHARED",
    "aeron.term.buffer.length": TERM_LENGTH,
    "aeron.ipc.term.buffer.length": TERM_LENGTH,
    "aeron.timer.interval": "20ms",
    "aeron.publication.linger.timeout": "200ms",
    "aeron.rcv.status.message.timeout": "20ms",
    "aeron.client.liveness.timeout": "30s",
    "aeron.publication.unblock.timeout": "40s",
    "aeron.image.liveness.timeout": "20s",
    "aeron.publication.connection.timeout": "20s",
    "aeron.dir.delete.on.shutdown": "true",
}

ports = itertools.count(20000)


def as_options(settings):
    return [f"-D{name}={value}" for name, value in settings.items()]


class Host:
    """Runs a stock driver."""

    kernel_networks = NETWORKS

    def __init__(self, bed, name, number, version):
        self.bed = bed
        self.name = name
        self.number = number
        self.version = version
        self.namespace = f"{bed.prefix}-{name}"
        self.directory = bed.folder / name
        self.processes = []
        self.peers = []
        self.launch = None
        self.driver = None
        self.cnc = None
        self.known_errors = collections.Counter()
        self.expected_errors = []

    def link(self, network):
        return f"h{self.number}n{network}"

    def address(self, network=DATA):
        return f"10.77.{network}.{self.number}"

    def endpoint(self, network=DATA):
        """An address of this host with a port that no test has used."""
        return f"{self.address(network)}:{next(ports)}"

    def endpoint6(self):
        return f"[fd77::{self.number}]:{next(ports)}"

    def start(self, settings):
        run("ip", "netns", "add", self.namespace)
        self.bed.switch.plug(self)
        lines = ["link set lo up"] + [f"link set eth{network} up" for network in NETWORKS]
        lines += [f"address add {self.address(network)}/24 dev eth{network}"
                  for network in self.kernel_networks]
        lines += [f"address add fd77::{self.number}/64 dev eth{MANAGEMENT} nodad"]
        batch(self.namespace, lines)
        for network in self.kernel_networks:
            # A veth leaves checksums unfinished, and a packet socket sees them so.
            run(*self.inside("ethtool", "-K", f"eth{network}", "tx", "off"))
        self.launch = self.driver_command({"aeron.dir": self.directory, **SETTINGS, **settings})
        self.driver = self.spawn("driver", self.launch)
        wait(lambda: self.driver.check_alive() or cnc.Cnc.is_ready(self.directory / "cnc.dat"),
             f"the driver of {self.name}")
        self.cnc = cnc.Cnc(self.directory / "cnc.dat")

    def driver_command(self, chosen):
        options = as_options(chosen)
        if self.bed.options.aeronmd and self.version == CURRENT:
            return [self.bed.options.aeronmd, *options]
        return self.java_command(*options, "io.aeron.driver.MediaDriver", version=self.version)

    def inside(self, *command):
        return ["ip", "netns", "exec", self.namespace, *command]

    def spawn(self, name, command, piped=False):
        process = Process(f"{self.name}-{name}", self.inside(*command), self.bed.folder, piped)
        self.processes.append(process)
        return process

    def java_command(self, *arguments, version=CURRENT):
        options = self.bed.options
        return ["java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
                "-Xmx256m", "-Dfile.encoding=UTF-8", f"-Daeron.dir={self.directory}",
                "--add-opens", "java.base/jdk.internal.misc=ALL-UNNAMED",
                "--add-opens", "java.base/sun.nio.ch=ALL-UNNAMED",
                "--add-opens", "java.base/java.util.zip=ALL-UNNAMED",
                "-cp", f"{options.jars}/aeron-all-{version}.jar:{options.classes}", *arguments]

    def archive_options(self, control):
        """For an Archive on this host that takes requests on the channel `control`."""
        return as_options({
            "aeron.archive.dir": f"{self.directory}-archive",
            "aeron.archive.control.channel": control,
            "aeron.archive.replication.channel": f"aeron:udp?endpoint={self.address()}:0",
            "aeron.archive.threading.mode": "SHARED",
            "aeron.archive.segment.file.length": "256k",
            "aeron.archive.connect.timeout": "30s",
            "aeron.archive.low.storage.space.threshold": 0,
        })

    def peer(self, name, command):
        self.peers.append(Peer(self.spawn(name, [*command, self.directory], piped=True)))
        return self.peers[-1]

    @functools.cached_property
    def java(self):
        return self.peer("java", self.java_command("Peer"))

    @functools.cached_property
    def old_java(self):
        return self.peer("old_java", self.java_command("Peer", version=OLDEST))

    @functools.cached_property
    def libramjet(self):
        return self.peer("libramjet", [self.bed.options.peer])

    def tool(self, *arguments):
        """Runs the ramjet program on this host's driver."""
        program = pathlib.Path(self.bed.options.ramjetd).parents[2] / "tools/cli/ramjet"
        return subprocess.run([program, *arguments, "--dir", self.directory], text=True,
                              capture_output=True, timeout=DEADLINE, check=False)

    def count(self, label):
        """The driver's own counter whose label starts so."""
        return next(counter.value for counter in self.cnc.counters(cnc.SYSTEM, cnc.DRIVER)
                    if counter.label.startswith(label))

    def values(self, counter_type):
        return [counter.value for counter in self.cnc.counters(counter_type)]

    @contextlib.contextmanager
    def raises_count(self, label):
        before = self.count(label)
        yield
        wait(lambda: self.count(label) > before, f"'{label}' to rise on {self.name}")

    def carries(self, sent=0, received=0, paths=(DATA,)):
        """Only Ramjet has paths to choose from."""
        return contextlib.nullcontext()

    def new_errors(self):
        return list(self.cnc.errors() - self.known_errors)

    def leftovers(self):
        self.driver.check_alive()
        return [counter.label for counter in self.cnc.counters(*cnc.OF_STREAMS_AND_CHANNELS)] + [
            log.name for folder in ("publications", "images")
            for log in (self.directory / folder).iterdir()]

    def check_clean(self):
        """With its applications' resources closed, nothing may remain."""
        wait(lambda: not self.leftovers(), f"{self.name} to free", self.leftovers)

    def forget(self):
        self.known_errors = self.cnc.errors()
        self.expected_errors = []
        for process in self.processes:
            process.forget_output()

    def report(self):
        """Titles and texts, for a failed test."""
        for process in self.processes:
            yield f"{process.name} (exit status {process.child.poll()})", process.output()[-8000:]
        if self.cnc:
            yield f"{self.name} errors", "\n".join(self.new_errors())[-4000:]
            yield f"{self.name} counters", "\n".join(
                f"{counter.value:>12} {counter.label}" for counter in self.cnc.counters()
                if counter.value or counter.type in cnc.OF_STREAMS_AND_CHANNELS)

    def kill(self):
        for process in self.processes:
            process.kill()
        if self.cnc:
            self.cnc.close()
            self.cnc = None


class RamjetHost(Host):
    """Runs ramjetd with two DPDK ports, on whose links the kernel has no address."""

    kernel_networks = (MANAGEMENT,)

    def with_ports(self, chosen):
        settings = {"ramjet.hugepages": "off"}
        for port in (DATA, SECOND):
            settings[f"ramjet.port.{port}.device"] = f"net_af_packet{port},iface=eth{port}"
            settings[f"ramjet.port.{port}.address"] = f"{self.address(port)}/24"
        return settings | chosen

    def driver_command(self, chosen):
        return [self.bed.options.ramjetd, *as_options(self.with_ports(chosen))]

    def replace_driver(self, how):
        """By "kill" or by "take-over". The host needs ramjet.resume=on."""
        old = self.driver
        if how == "kill":
            old.kill()
        self.processes.remove(old)
        old.forget_output()
        self.driver = self.spawn("driver", self.launch + ["--take-over"] * (how == "take-over"))
        wait(lambda: self.driver.check_alive() or "INFO resumed" in old.output(), "the successor")
        assert old.child.wait(DEADLINE) == (0 if how == "take-over" else -signal.SIGKILL)

    def datagrams(self):
        """Counts by path and statistic."""
        return collections.Counter({struct.unpack_from("<ii", counter.key): counter.value
                                    for counter in self.cnc.counters(cnc.PORT)})

    @contextlib.contextmanager
    def carries(self, sent=0, received=0, paths=(DATA,)):
        """Each of `paths` must carry at least so many datagrams, and the other paths none."""
        before = self.datagrams()
        yield
        least = {cnc.SENT_DATAGRAMS: sent, cnc.RECEIVED_DATAGRAMS: received}
        wait(lambda: all((self.datagrams() - before)[path, statistic] >= least[statistic]
                         for path in paths for statistic in least),
             f"{least} datagrams on paths {paths} of {self.name}",
             lambda: self.datagrams() - before)
        assert not [path for path, statistic in self.datagrams() - before
                    if statistic in least and path not in paths], "another path was used"

    def check_clean(self):
        super().check_clean()
        # A driver that the machine holds up answers late. One that never does fails the test.
        late = [f" {host.address(port)} does not answer ARP" for host in self.bed.hosts
                if isinstance(host, RamjetHost) for port in (DATA, SECOND)]
        assert not [error for error in self.new_errors()
                    if not any(text in error for text in self.expected_errors + late)]


class ReloadableHost(RamjetHost):
    """Its driver also reads a file, and can be replaced if that turns ramjet.resume on."""

    def first_lines(self):
        return []

    def driver_command(self, chosen):
        self.file = self.directory.with_suffix(".properties")
        self.file.write_text("\n".join(self.first_lines()))
        self.command = [*super().driver_command(chosen), self.file]
        return self.command

    def start(self, settings):
        super().start(settings)
        wait(self.listens, f"the driver of {self.name} to listen")

    def listens(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as probe:
            return probe.connect_ex(str(self.directory / "control.sock")) == 0

    def reload(self, *lines, status=0):
        self.file.write_text("\n".join(lines))
        done = subprocess.run([*self.command, "--reload"], capture_output=True, text=True,
                              timeout=DEADLINE, check=False)
        assert done.returncode == status, done
        return done.stdout + done.stderr

    def start_successor(self, *options):
        self.driver = self.spawn(f"driver{len(self.processes)}", [*self.command, *options])
        wait(lambda: self.driver.check_alive() or "is ready" in self.driver.output(), "a successor")
        assert "resumed" in self.driver.output()

    def take_over(self):
        predecessor = self.driver
        self.start_successor("--take-over")
        assert predecessor.child.wait(DEADLINE) == 0
        wait(self.listens, "the successor to listen")

    def crash_and_restart(self):
        self.driver.kill()
        self.start_successor()
