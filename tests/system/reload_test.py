"""ramjetd --reload: its answers, who may ask, and the settings that need no network."""
import os
import signal
import socket
import subprocess

import pytest

from cli_support import PATIENCE, eventually

pytest_plugins = ["cli_support"]

RAMJETD = os.environ["CLI_DRIVER"]
BASE = ["ramjet.hugepages=off", "aeron.threading.mode=SHARED", "aeron.term.buffer.length=64k",
        "ramjet.port.0.device=net_null0,no-rx=1", "ramjet.port.0.address=10.9.0.1/24"]
NOBODY = 65534


class Reloadable:
    def __init__(self, driver, *base):
        self.driver = driver
        self.base = [*BASE, *base]
        self.file = driver.directory.with_suffix(".properties")
        self.write()
        with driver.log.open("w") as log:
            self.process = driver.spawn(RAMJETD, self.file, stdout=log)
        eventually((driver.directory / "control.sock").exists)

    def write(self, *lines):
        self.file.write_text("\n".join([*self.base, *lines]))

    def reload(self, *lines, status=0):
        self.write(*lines)
        return ask(self.driver, self.file, status=status)

    def pool(self):
        return sorted(log.stat().st_size >> 16
                      for log in (self.driver.directory / "pool").iterdir())

    def neighbours(self):
        return [(row["interface"], row["address"])
                for row in self.driver.json("neighbours")["neighbours"]]


def ask(driver, *arguments, status):
    done = subprocess.run([RAMJETD, "--reload", *arguments], env=driver.environment, text=True,
                          capture_output=True, timeout=PATIENCE, check=False)
    assert done.returncode == status, done
    assert not (done.stdout if status else done.stderr)
    return done.stdout + done.stderr


@pytest.fixture
def live(make_driver):
    return Reloadable(make_driver())


@pytest.mark.parametrize("mode", ["DEDICATED", "INVOKER"])
def test_it_says_what_changed(make_driver, mode):
    live = Reloadable(make_driver(), f"aeron.threading.mode={mode}", "aeron.driver.resolver.name=a",
                      "aeron.driver.resolver.interface=10.9.0.1:8050")
    vlan = ["ramjet.port.0.vlan.7.address=10.7.0.1/24",
            "ramjet.port.0.vlan.7.neighbours=10.7.0.2=02:00:00:00:00:02"]
    assert "ramjet.port.0.vlan.7.address is now 10.7.0.1/24 (it was unset)" in live.reload(*vlan)
    assert live.neighbours() == [("port0.7", "10.7.0.2")]
    answer = live.reload(*vlan, "aeron.term.buffer.length=65536", "aeron.mtu.lenght=1408")
    assert "no setting has changed" in answer and "the nearest is aeron.mtu.length" in answer
    assert "address is now unset" in live.reload()
    assert live.neighbours() == []
    assert "socket 10.9.0.1:8050" in live.reload("ramjet.port.0.address=10.9.0.2/24", status=2)
    eventually(lambda: "reload: nothing was changed" in live.driver.log.read_text())


def test_a_refusal_changes_nothing(live):
    wanted = ["ramjet.log.pool=64k:2", "ramjet.port.0.neighbours=10.9.0.2=02:00:00:00:00:02"]
    answer = live.reload(*wanted, "ramjet.port.0.mtu=1400", "aeron.mtu.length=1024", status=2)
    assert "ramjet.port.0.mtu needs a take-over to go from 1500 to 1400" in answer
    assert "aeron.mtu.length needs" in answer and "--take-over" in answer
    live.write(*wanted, "ramjet.port.0.gateway=10.8.0.1")
    assert "needs a next hop" in ask(live.driver, status=2)
    live.file.unlink()
    assert "cannot open" in ask(live.driver, status=2)
    os.mkfifo(live.file)
    assert "not a regular file" in ask(live.driver, status=2)
    live.file.unlink()
    live.driver.subscribe("aeron:udp?endpoint=10.9.0.1:4000")
    live.driver.bound_channel()
    assert "10.9.0.1:4000" in live.reload(*wanted, "ramjet.port.0.vlan=5", status=2)
    assert (live.pool(), live.neighbours()) == ([], [])
    live.reload(*wanted)
    assert (live.pool(), live.neighbours()) == ([3, 3], [("port0", "10.9.0.2")])


def test_the_pool_keeps_the_logs_that_it_still_wants(live):
    def names():
        return {log.name for log in (live.driver.directory / "pool").iterdir()}
    live.reload("ramjet.log.pool=64k:2")
    first = names()
    live.reload("ramjet.log.pool=64k:3,128k:1")
    assert live.pool() == [3, 3, 3, 6] and first < names()
    live.reload("ramjet.log.pool=128k:1")
    assert live.pool() == [6]
    pooled, = names()
    live.driver.subscribe("aeron:ipc")
    live.driver.publish("aeron:ipc?term-length=128k")
    eventually(lambda: [log for log in (live.driver.directory / "publications").iterdir()
                        if log.samefile(live.driver.directory / "pool" / pooled)])
    eventually(lambda: live.pool() == [6, 6])


def test_the_log_level_changes_both_ways(live):
    def traces():
        return live.driver.log.read_text().count("command: add subscription")
    live.reload("ramjet.log.level=trace")
    live.driver.subscribe("aeron:ipc")
    eventually(traces)
    live.reload("ramjet.log.level=error")
    live.driver.subscribe("aeron:udp?endpoint=10.9.0.1:4000")
    live.driver.bound_channel()
    live.reload("aeron.mtu.length=1024", status=2)
    live.reload()
    eventually(lambda: "is now info" in live.driver.log.read_text())
    assert "10.9.0.1:4000" not in live.driver.log.read_text()


def test_a_client_can_change_nothing(live):
    """Even one that has got past the socket's mode."""
    path = live.driver.directory / "control.sock"
    assert path.stat().st_mode & 0o777 == 0o600
    assert "no setting has changed" in ask(live.driver, "-Dramjet.log.pool=64k:1", status=0)
    if os.geteuid() != 0:
        return
    live.write("ramjet.log.pool=64k:1")
    path.chmod(0o666)
    handle = os.open(path, os.O_PATH)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        os.seteuid(NOBODY)
        try:
            connection.connect(f"/proc/self/fd/{handle}")
        finally:
            os.seteuid(0)
        try:
            connection.send(b"reload")
            assert connection.recv(100) == b""
        except ConnectionError:
            pass
    os.close(handle)
    assert live.pool() == []


def test_sighup_still_stops_the_driver(live):
    live.process.send_signal(signal.SIGHUP)
    assert live.process.wait(PATIENCE) == 0
    assert not (live.driver.directory / "control.sock").exists()
    assert "cannot reach a driver" in ask(live.driver, status=1)
