"""A switch and its hosts. Hosts and their applications start when first used."""
import contextlib
import functools
import pathlib
import shutil
import subprocess
import tempfile

from .host import CURRENT, OLDEST, Host, RamjetHost
from .switch import Switch


class Bed:
    def __init__(self, options, igmp_version=3):
        self.options = options
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="ramjet-interop-", dir="/dev/shm"))
        self.prefix = self.folder.name
        self.hosts = []
        self.switch = Switch(f"{self.prefix}-switch", igmp_version)

    def add(self, kind, name, settings, version=CURRENT):
        host = kind(self, name, len(self.hosts) + 1, version)
        self.hosts.append(host)
        host.start(settings or {})
        return host

    def add_ramjet(self, name, settings=None):
        return self.add(Host if self.options.control else RamjetHost, name, settings)

    def add_stock(self, name, settings=None):
        return self.add(Host, name, settings)

    @functools.cached_property
    def ramjet(self):
        mount = self.options.hugepages
        return self.add_ramjet(
            "ramjet", mount and {"ramjet.hugepages": "prefer", "ramjet.hugepages.dir": mount})

    @functools.cached_property
    def ramjet2(self):
        return self.add_ramjet("ramjet2", {"aeron.threading.mode": "DEDICATED"})

    @functools.cached_property
    def stock(self):
        return self.add_stock("stock")

    @functools.cached_property
    def old_stock(self):
        return self.add(Host, "old_stock", None, OLDEST)

    def application(self, place):
        """The host and the peer that "java@ramjet" names."""
        client, name = place.split("@")
        host = getattr(self, name)
        return host, getattr(host, client)

    def reset(self):
        """Closes what a test left open, and checks that clients and drivers are sound."""
        self.switch.clear()
        for host in self.hosts:
            for peer in host.peers:
                assert peer.ask("reset").errors == 0, f"{peer.process.name} met errors"
        for host in self.hosts:
            host.check_clean()
            host.forget()

    def close(self):
        for host in self.hosts:
            host.kill()
        for owner in (*self.hosts, self.switch):
            subprocess.run(["ip", "netns", "delete", owner.namespace], check=False)
        shutil.rmtree(self.folder)


@contextlib.contextmanager
def over_dpdk(source, sink, messages):
    """Port 0 must carry the stream. Its messages average more than a datagram each."""
    with source.carries(sent=messages, received=1), sink.carries(sent=1, received=messages):
        yield
