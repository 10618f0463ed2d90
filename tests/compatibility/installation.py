"""One installed version of Ramjet, and the processes that a test runs from it."""
import json
import pathlib
import subprocess
import time

HERE = pathlib.Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
BASELINE = HERE / "0.1.0"
LIBRARIES = ["ramjet", "ramjet_driver"]
PATIENCE = 60


def run(*command, status=0, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          timeout=PATIENCE, **options)
    assert status in (None, done.returncode), f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


class Installation:
    """What `meson install --destdir ROOT` left."""

    def __init__(self, root):
        [self.bin] = [path.parent for path in root.rglob("bin/ramjetd")]
        [self.lib] = [path.parent for path in root.rglob("libramjet.so.0")]
        self.prefix = self.bin.parent
        self.include = self.prefix / "include"
        self.version = run(self.bin / "ramjet", "--version").split()[1]

    def compile(self, source, output, *flags):
        run("cc", "-D_GNU_SOURCE", "-I", self.include, source, "-o", output, "-L", self.lib, *flags)
        return output


class Bed:
    """Drivers and applications in one folder, which end with the `with` block."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.kill()
            process.wait()

    def environment(self, name):
        return {"AERON_DIR": str(self.folder / name), "RUNTIME_DIRECTORY": str(self.folder),
                "PATH": "/usr/bin:/bin"}

    def spawn(self, name, *command, variables=(), **streams):
        self.processes.append(
            subprocess.Popen(command, env=self.environment(name) | dict(variables), **streams))
        return self.processes[-1]

    def start(self, name, program, tools, *settings, **options):
        """Starts a driver, and waits until `tools` see it run."""
        settings = ["ramjet.hugepages=off", "aeron.threading.mode=SHARED",
                    "aeron.term.buffer.length=64k", "aeron.ipc.term.buffer.length=64k",
                    "aeron.timer.interval=100ms", "aeron.client.liveness.timeout=120s",
                    "aeron.publication.unblock.timeout=180s", *settings]
        driver = self.spawn(name, program, *("-D" + text for text in settings), **options)
        deadline = time.monotonic() + PATIENCE
        # For a moment, the files of one that was killed may pass for its successor's.
        while not ('"running"' in (status := self.ask(name, tools, "status", "--json"))
                   and json.loads(status)["driver"]["pid"] == driver.pid):
            assert driver.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        return driver

    def ask(self, name, tools, *arguments):
        return run(tools.bin / "ramjet", *arguments, env=self.environment(name), status=None)

    def link(self, host):
        """The settings of host 1 or 2 of 10.9.0.0/24, which is a memif link."""
        role = "server" if host == 1 else "client"
        return (f"ramjet.port.0.device=net_memif0,role={role},socket={self.folder}/link",
                f"ramjet.port.0.address=10.9.0.{host}/24")
