"""An emulated PC that boots a clean root with systemd. It has the cores and PCI address that the
docs use as examples, and no link to anything outside."""
import base64
import contextlib
import os
import pathlib
import select
import shlex
import socket
import subprocess
import time

from pages import PROJECT
from root import ENVIRONMENT, run

CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache"), "ramjet")
DEADLINE = 300  # emulation is slow, and more so on a busy host
ISOLATION = "iommu=pt isolcpus=managed_irq,domain,2-4 nohz_full=2-4 rcu_nocbs=2-4 irqaffinity=0-1"

# These four are on one cable.
FEED = "0000:3b:00.0"
FAR = "0000:00:04.0"
E1000 = "0000:00:05.0"
WITHOUT_IOMMU = "0000:81:00.0"

VIRTIO = "virtio-net-pci,disable-legacy=on,iommu_platform=on"
# Without ERMS and FSRM the guest copies and clears by words, which is far quicker to emulate.
QEMU = f"""exec qemu-system-x86_64 -nodefaults -display none -no-reboot -accel tcg,thread=multi
    -M q35,kernel-irqchip=split -cpu max,erms=off,fsrm=off,la57=off -smp 5 -m 3G
    -device intel-iommu,intremap=on,caching-mode=on
    -kernel boot/vmlinuz -initrd boot/initrd -append 'console=ttyS0 quiet intel_iommu=on
        mitigations=off no_timer_check cryptomgr.notests tsc=reliable {ISOLATION}'
    -serial file:boot/console -serial unix:boot/shell
    -fsdev local,id=root,path=.,security_model=passthrough,multidevs=remap
    -device virtio-9p-pci,fsdev=root,mount_tag=root,addr=3
    -netdev hubport,hubid=0,id=far -device {VIRTIO},netdev=far,romfile=,addr=4
    -netdev hubport,hubid=0,id=e1000 -device e1000,netdev=e1000,romfile=,addr=5
    -device pxb-pcie,id=bus3a,bus_nr=0x3a,addr=7
    -device pcie-root-port,id=port2,bus=bus3a,chassis=2
    -netdev hubport,hubid=0,id=feed -device {VIRTIO},netdev=feed,romfile=,bus=port2
    -device pxb-pcie,id=bus80,bus=pcie.0,bus_nr=0x80,addr=8,bypass_iommu=on
    -device pcie-root-port,id=port3,bus=bus80,chassis=3
    -netdev hubport,hubid=0,id=bare
    -device virtio-net-pci,disable-legacy=on,netdev=bare,romfile=,bus=port3
""".replace("\n", " ")

# Runs each line from the second serial port as a script, and answers with a line. Both are base64.
SHELL = """#!/bin/bash
exec </dev/ttyS1 >/dev/ttyS1
stty raw -echo
echo ready
while read -r line; do
    base64 -d <<<"$line" >/run/script
    HOME=/root bash -e -o pipefail /run/script </dev/null &>/run/output
    echo "$? $(base64 -w0 /run/output)"
    rm /run/output
done
"""
SHELL_UNIT = """[Unit]
After=multi-user.target
[Service]
ExecStart=/usr/local/sbin/serial-shell
[Install]
WantedBy=graphical.target
"""
# The user's editor applies the sed script in $EDITS.
EDITOR = '#!/bin/sh\nexec sed -i -e "$EDITS" "$1"\n'


class Guest:
    def __init__(self, root, emulator=None, devices=""):
        """`emulator` is a root whose QEMU runs in place of this host's."""
        boot = root.path / "boot"
        run(PROJECT / "tests/vm/make-guest", CACHE / "guest", boot, PROJECT / "tests/packages/init")
        # lspci would read every vendor's name each time that dpdk-devbind.py runs it.
        root.write("usr/share/misc/pci.ids", "")
        root.write("usr/local/sbin/serial-shell", SHELL, 0o755)
        root.write("etc/systemd/system/serial-shell.service", SHELL_UNIT)
        root.write("usr/local/bin/editor", EDITOR, 0o755)
        root.write("usr/local/bin/docker", (PROJECT / "tests/packages/docker").read_text(), 0o755)
        root.sh("systemctl enable serial-shell; systemctl mask getty.target timers.target")
        self.root = root
        self.command = ["sh", "-c", QEMU + devices]
        if emulator:
            self.command = emulator.command(QEMU + devices, "/guest", shares=[(root.path, "guest")])
        self.console = boot / "console"
        self.power_on()

    def power_on(self):
        address = self.root.path / "boot/shell"
        address.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(address))
            listener.listen()
            self.qemu = subprocess.Popen(self.command, cwd=self.root.path, env=ENVIRONMENT,
                                         stdin=subprocess.DEVNULL)
            assert select.select([listener], [], [], DEADLINE)[0], "QEMU did not start"
            self.connection = listener.accept()[0]
        self.connection.settimeout(DEADLINE)
        self.answers = self.connection.makefile("r", errors="replace")
        while not self.answer().endswith("ready\n"):
            pass

    def answer(self):
        with contextlib.suppress(TimeoutError):
            if line := self.answers.readline():
                return line
        raise AssertionError(f"the guest is silent:\n{self.console.read_text(errors='replace')}")

    def send(self, script):
        self.connection.sendall(base64.b64encode(script.encode()) + b"\n")

    def reboot(self):
        """With a new QEMU: one that is only reset can take minutes to boot again."""
        self.send("systemctl reboot; sleep infinity")
        self.qemu.wait(DEADLINE)
        self.power_on()

    def attempt(self, script):
        """A script's exit status, and its output with its errors."""
        self.send(script)
        status, _, output = self.answer().partition(" ")
        return int(status), base64.b64decode(output).decode(errors="replace").strip()

    def sh(self, script, edits="", user=None):
        if user:
            script = f"su --login {user} --command {shlex.quote('set -e;' + script)}"
        status, output = self.attempt(f"export EDITS={shlex.quote(edits)}\n{script}")
        print(f"$ {script}\n{output}")
        assert status == 0, self.attempt("journalctl --lines=40")[1]
        return output

    def until(self, script):
        deadline = time.monotonic() + DEADLINE
        while self.attempt(script)[0] != 0:
            assert time.monotonic() < deadline, f"{script}\n{self.sh('journalctl --lines=40')}"
            time.sleep(0.5)

    def show(self, unit, name):
        return self.sh(f"systemctl show {unit} --value --property={name}")

    def driver_of(self, address):
        return self.sh(f"basename $(readlink /sys/bus/pci/devices/{address}/driver)")

    def close(self):
        self.qemu.kill()
        self.qemu.wait()
