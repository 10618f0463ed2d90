"""The roots that the tests share. Each is made once, on a thread of its own."""
import concurrent.futures
import shutil
import threading

from pages import PROJECT, deployment, readme
from root import Root, debian_sources, run

LAST_RELEASE = "4c864048f10af794a3704d9d2792260287c062f0"  # 0.1.0


def clone(root, folder, revision="HEAD"):
    path = root.path / folder
    run("git", "-c", "safe.directory=*", "clone", "--quiet", "--no-hardlinks", PROJECT, path)
    run("git", "-C", path, "checkout", "--quiet", revision)


class Stages:
    """A method make_NAME fills the root NAME. Its output is kept, and so is a finished root."""

    def __init__(self, folder):
        self.folder = folder
        self.threads = concurrent.futures.ThreadPoolExecutor(max_workers=16)
        self.futures = {}
        self.lock = threading.Lock()
        self.build_block = deployment.block("dpkg-buildpackage")
        self.install_block = deployment.block("./libramjet-dev_")
        self.embedding_block = deployment.block("./libramjet-driver-dev_")
        self.demo_line, self.test_line = readme.block("quickstart.sh demo").splitlines()

    def start(self, name):
        with self.lock:
            if name not in self.futures:
                self.futures[name] = self.threads.submit(self.make, name)
            return self.futures[name]

    def __getitem__(self, name):
        return self.start(name).result()

    def make(self, name):
        root = Root(self.folder / name)
        log = self.folder / f"{name}.log"
        if not log.exists():
            shutil.rmtree(root.path, ignore_errors=True)
            log.write_text(getattr(self, f"make_{name}")(root) or "")
        root.output = log.read_text()
        return root

    def make_base(self, root):
        root.bootstrap()

    def make_builder(self, root):
        root.copy(self["base"])
        clone(root, "new/ramjet")
        return root.sh(self.build_block, folder="/new/ramjet")

    def make_released(self, root):
        """Only a folder with the last release's packages, unoptimised to save time."""
        builder = self["builder"]
        shutil.rmtree(builder.path / "old", ignore_errors=True)
        clone(builder, "old/ramjet", LAST_RELEASE)
        builder.sh("DEB_CFLAGS_APPEND='-O0 -g0' DEB_BUILD_OPTIONS='nocheck noautodbgsym' "
                   "dpkg-buildpackage --build=binary --no-sign", folder="/old/ramjet")
        (builder.path / "old").rename(root.path)

    def make_newcomer(self, root):
        root.copy(self["base"])
        root.install("sudo")
        root.write("etc/sudoers.d/newcomer", "newcomer ALL=(ALL) NOPASSWD: ALL\n", 0o440)
        clone(root, "home/ramjet")
        root.sh("useradd newcomer; chown -R newcomer: /home/ramjet")
        return root.sh(self.demo_line, folder="/home/ramjet", user="newcomer")

    def make_server(self, root):
        """What any host that boots has."""
        root.copy(self["base"])
        root.install("systemd-sysv", "udev", "dbus", "kmod", "iproute2")

    def make_host(self, root):
        root.copy(self["server"])
        shutil.copytree(self["builder"].path / "new", root.path / "new",
                        ignore=shutil.ignore_patterns("ramjet"))
        return root.sh(self.install_block, folder="/new")

    def make_embedder(self, root):
        root.copy(self["host"])
        return root.sh(self.embedding_block, folder="/new")

    def make_emulator(self, root):
        """A NIC with SR-IOV needs QEMU 8 or later, which Debian 12 has as a backport."""
        root.copy(self["base"])
        release, mirror, _ = debian_sources()
        if release == "bookworm":
            release += "-backports"
            root.write("etc/apt/sources.list.d/backports.list", f"deb {mirror} {release} main\n")
            root.sh("apt-get update")
        root.install("--target-release", release, "qemu-system-x86")
