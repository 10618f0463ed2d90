"""What the tests of the operator's tools share, as a pytest plugin. PYTEST_DONT_REWRITE"""
import json
import os
import re
import shutil
import subprocess
import time

import pytest

RAMJET = os.environ["CLI"]
PATIENCE = 60
SANITIZER_OPTIONS = {name: value for name, value in os.environ.items()
                     if name.endswith("SAN_OPTIONS")}


def need(program):
    if shutil.which(program) is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(program + " is missing")
    return program


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class Driver:
    """A driver's directory, and every process that a test starts for it."""

    def __init__(self, directory):
        self.directory = directory
        self.environment = {"AERON_DIR": str(directory), "TERM": "xterm",
                            "RUNTIME_DIRECTORY": str(directory.parent), **SANITIZER_OPTIONS}
        self.log = directory.with_suffix(".log")
        self.processes = []

    def spawn(self, *command, **streams):
        self.processes.append(subprocess.Popen(command, env=self.environment, **streams))
        return self.processes[-1]

    def start(self, *settings, program=os.environ["CLI_DRIVER"]):
        settings = ["ramjet.hugepages=off", "aeron.threading.mode=SHARED",
                    "aeron.term.buffer.length=64k", "aeron.client.liveness.timeout=120s",
                    "aeron.publication.unblock.timeout=180s", *settings]
        with self.log.open("w") as log:
            self.process = self.spawn(program, *("-D" + text for text in settings), stdout=log)
        eventually(self.is_running)
        return self

    def is_running(self):
        """For a moment, the files of one that was killed may pass for its successor's."""
        status = self.json("status")
        return status["state"] == "running" and status["driver"]["pid"] == self.process.pid

    def run(self, *arguments, status=0, **options):
        done = subprocess.run([RAMJET, *arguments], env=self.environment, capture_output=True,
                              timeout=PATIENCE, **options)
        assert status is None or done.returncode == status, done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json", status=None).stdout)

    def state(self):
        return self.json("status")["state"]

    def stat(self):
        return self.json("stat", "--interval", "20ms")

    def stream(self, kind, holder=None):
        def find():
            return [stream for stream in self.stat()["streams"] if stream["kind"] == kind and
                    (holder is None or (stream["held_back_by"] or {}).get("kind") == holder)]
        return eventually(find)[0]

    def subscribe(self, channel, *options):
        return self.spawn(RAMJET, "sub", channel, "7", *options, stdout=subprocess.PIPE)

    def publish(self, channel, count=10000):
        """By default it publishes 1 MB, which is more than a pipe and every window hold."""
        path = self.directory.with_suffix(".lines")
        path.write_bytes(b"".join(b"%099d\n" % number for number in range(count)))
        with path.open() as lines:
            return self.spawn(RAMJET, "pub", channel, "7", stdin=lines), path.read_bytes()

    def bound_channel(self):
        """The address that this driver's one subscription was given."""
        def find():
            return re.search(rb"rcv-local-sockaddr: \d+ (\S+:[1-9]\d*)",
                             (self.directory / "cnc.dat").read_bytes())
        return "aeron:udp?endpoint=" + eventually(find)[1].decode()


@pytest.fixture
def make_driver(tmp_path):
    drivers = []

    def make():
        drivers.append(Driver(tmp_path / f"driver{len(drivers)}"))
        return drivers[-1]
    yield make
    for driver in drivers:
        for process in reversed(driver.processes):
            process.kill()
            process.wait()
    shutil.rmtree(tmp_path)


@pytest.fixture
def start_on_link(make_driver, tmp_path):
    """Starts host 1 or 2 of 10.9.0.0/24, which is a memif link."""
    def start(host, *settings):
        role = "server" if host == 1 else "client"
        return make_driver().start(
            f"ramjet.port.0.device=net_memif0,role={role},socket={tmp_path}/link",
            f"ramjet.port.0.address=10.9.0.{host}/24", *settings)
    return start
