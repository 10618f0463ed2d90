"""docs/deployment.md from top to bottom, in a guest. Each test goes on from the one before."""
import contextlib
import os
import pathlib
import shlex

import pytest
import yaml

from guest import E1000, FAR, FEED, ISOLATION, SR_IOV, WITHOUT_IOMMU, Guest
from pages import PROJECT, deployment, readme
from root import run

UNIT = "ramjetd@feed"
DROP_INS = f"/etc/systemd/system/{UNIT}.service.d"
EXAMPLES = "/usr/share/doc/ramjet/examples"
# A busy host can stall an emulated core for longer than the unit allows.
PATIENCE = "/etc/systemd/system/ramjetd@.service.d/patience.conf"
BACKOFF = "10,20,1ms,20ms"
# One NIC. The agents sleep when idle, since five emulated cores may share two real ones.
FEED_EDITS = "/^ramjet.port.1/d\n" + "".join(
    f"$a aeron.{agent}.idle.strategy=backoff\n$a aeron.{agent}.idle.strategy.init.args={BACKOFF}\n"
    for agent in ("conductor", "sender", "receiver"))
FAR_SETTINGS = f"""ramjet.port.0.device={FAR}
ramjet.port.0.address=10.10.1.6/24
ramjet.kernel.path=off
ramjet.hugepages=require
aeron.threading.mode=SHARED
aeron.shared.idle.strategy=backoff
aeron.shared.idle.strategy.init.args={BACKOFF}
aeron.term.buffer.length=1m
"""
CHANNEL = "aeron:udp?endpoint=10.10.1.6:4000"
# The images' entry points.
APPLICATION = f"#!/bin/sh\nexec /usr/local/bin/publish '{CHANNEL}'\n"
DRIVER = '#!/bin/sh\nexec "$@"\n'


@pytest.fixture(scope="module")
def guest(stages, copy_of):
    root = copy_of("host", "guest")
    root.write("etc/ramjet/far.properties", FAR_SETTINGS)
    root.write(PATIENCE[1:], "[Service]\nWatchdogSec=60s\nTimeoutStartSec=300s\n")
    root.write("etc/systemd/network/10-eth2.link",
               f"[Match]\nPath=pci-{SR_IOV}\n[Link]\nName=eth2\n")
    # lspci would read every vendor's name each time that dpdk-devbind.py runs it.
    root.write("usr/share/misc/pci.ids", "")
    root.write("usr/local/images/my-application", APPLICATION, 0o755)
    root.write("usr/local/images/my-ramjet", DRIVER, 0o755)
    root.sh("""useradd --create-home --uid 1000 --shell /bin/bash trader
        flags=$(pkg-config --cflags --libs ramjet)
        for name in publish subscribe; do
            cc /usr/share/doc/libramjet-dev/examples/$name.c $flags -o /usr/local/bin/$name
        done
        cc -O2 -D_GNU_SOURCE -I/usr -idirafter . tools/demo/*.c $flags -o /usr/local/bin/ramjet-demo
        """, folder="/source", shares=[(stages["builder"].path / "new/ramjet", "source")])
    cache = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache"))
    boot = stages.folder / "boot"
    run(PROJECT / "tests/vm/make-guest", cache / "ramjet/guest", boot,
        PROJECT / "tests/packages/init")
    with contextlib.closing(Guest(root, stages["emulator"], boot)) as booted:
        yield booted


def assert_far_hears(guest, publisher=f"AERON_DIR=/dev/shm/ramjet-feed publish '{CHANNEL}'"):
    output = guest.sh(f"AERON_DIR=/dev/shm/ramjet-far timeout 120 subscribe '{CHANNEL}' &\n"
                      f"timeout 120 sh -c {shlex.quote(publisher)}; wait $!")
    assert "received: written in place" in output and "3 messages" in output


def test_choosing_the_nic_and_cores(guest):
    assert FEED in guest.sh(deployment.block("--status-dev"))


def test_the_kernels_arguments_are_those_that_it_booted_with(guest):
    assert ISOLATION in guest.sh(deployment.block("--cores 2-4"))
    assert guest.sh("cat /sys/devices/system/cpu/isolated") == "2-4"


def test_setting_up_the_host(guest):
    guest.sh(deployment.block("enable --now ramjet-setup"))
    assert guest.driver_of(FEED) == "vfio-pci"
    assert guest.sh("cat /proc/sys/vm/nr_hugepages") == "1024"


def test_the_readmes_two_settings(guest):
    guest.sh(f"systemd-run --unit=readme --service-type=notify {readme.block('ramjetd -D')}")
    guest.sh("systemctl stop readme")
    assert FEED in guest.sh("journalctl --unit readme")


def test_writing_and_checking_the_settings(guest):
    guest.sh(deployment.block("ramjet doctor"), edits=FEED_EDITS)


def test_starting(guest):
    assert FEED in guest.sh(deployment.block("enable --now ramjetd@feed"))
    guest.sh("test -s /dev/shm/ramjet-feed/cnc.dat")
    status = guest.sh(f"cat /proc/{guest.show(UNIT, 'MainPID')}/status")
    assert f"Uid:\t{guest.sh('id -u ramjet')}\t" in status and f"CapEff:\t{0:016}" in status


def test_both_units_come_back_after_a_reboot(guest):
    guest.reboot()
    assert guest.sh(f"systemctl is-active ramjet-setup {UNIT}").split() == ["active", "active"]


def test_connecting_applications(guest):
    guest.sh(deployment.block("usermod"))
    assert "3 messages" in guest.sh(deployment.block("./subscribe") + "wait $!", user="trader")


def test_checked_mdc_and_mds_streams_cross_two_nics(guest):
    guest.sh(f"ramjet-setup --device {FAR} --hugepages 2G; systemctl start ramjetd@far")
    output = guest.sh("ramjet-demo /dev/shm/ramjet-feed 10.10.1.5 /dev/shm/ramjet-far 10.10.1.6",
                      user="trader")
    assert output.count("500000 of 500000, in order, every byte checked") == 2
    assert guest.show(UNIT, "NRestarts") == "0"


def test_systemd_replaces_a_driver_that_died_or_hangs(guest):
    def signal(name):
        old = guest.show(UNIT, "MainPID")
        guest.sh(f"kill -{name} {old}")
        guest.until(f"test ! -e /proc/{old} && systemctl is-active {UNIT}")

    # The driver that hangs has the unit's own watchdog.
    guest.sh(f"mv {PATIENCE} /root/; systemctl daemon-reload")
    signal("KILL")
    signal("STOP")
    guest.sh(f"mv /root/patience.conf {PATIENCE}; systemctl daemon-reload")
    guest.sh(f"systemctl restart {UNIT}")
    assert "Watchdog timeout (limit 5s)" in guest.sh(f"journalctl --boot --unit {UNIT}")
    assert_far_hears(guest)


def test_a_bad_setting_is_not_tried_again(guest):
    guest.sh("echo aeron.mtu.length=3 >/etc/ramjet/bad.properties; ! systemctl start ramjetd@bad")
    assert guest.show("ramjetd@bad", "SubState") == "failed"
    assert guest.show("ramjetd@bad", "ExecMainStatus") == "2"


def test_a_client_in_a_container_needs_both_mounts(guest):
    command = deployment.block("--group-add")
    assert_far_hears(guest, command)
    status, output = guest.attempt("".join(line for line in command.splitlines(keepends=True)
                                           if "hugepages" not in line))
    assert status == 1 and "NO_DRIVER" in output, output


def test_a_containers_mounts_outlast_a_restart(guest):
    identity = "stat -c %d:%i /dev/shm/ramjet-feed /run/ramjet-hugepages"
    assert guest.sh(identity) == guest.sh(f"systemctl restart {UNIT}; {identity}")


def test_a_client_in_a_pod(guest):
    group = guest.sh("id -g ramjet")
    pod = yaml.safe_load(deployment.block("kind: Pod").replace("990", group))["spec"]
    [container] = pod["containers"]
    sources = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    assert_far_hears(guest, shlex.join([
        "docker", "run", "--user={runAsUser}:{runAsGroup}".format(**pod["securityContext"]),
        *(f"--group-add={each}" for each in pod["securityContext"]["supplementalGroups"]),
        *(f"--env={each['name']}={each['value']}" for each in container["env"]),
        *(f"--mount=source={sources[each['name']]},target={each['mountPath']}"
          for each in container["volumeMounts"]), container["image"]]))


def test_the_driver_in_a_container(guest):
    guest.sh(f"systemctl stop {UNIT}")
    guest.sh(deployment.block("my-ramjet"))
    guest.until("ramjet status --dir /dev/shm/ramjet-feed")
    assert_far_hears(guest, deployment.block("--group-add"))
    guest.sh("systemctl stop my-ramjet")


def use_port(guest, device):
    """Stops the service, takes its drop-ins away, and gives it this port and little memory."""
    settings = FAR_SETTINGS.replace(FAR, device).replace("10.10.1.6", "10.10.1.5")
    guest.sh(f"""systemctl stop {UNIT}; rm -rf {DROP_INS}; systemctl daemon-reload
        echo '{settings}' >/etc/ramjet/feed.properties""")


def test_without_an_iommu(guest):
    use_port(guest, WITHOUT_IOMMU)
    guest.sh(f"ramjet-setup --device {WITHOUT_IOMMU} --hugepages 2G --no-iommu")
    needed = guest.sh(f"sed -n 's/.*no IOMMU *//p' {EXAMPLES}/capabilities.conf")
    guest.sh(deployment.block("daemon-reload"), edits=f"s/=CAP.*/={needed}/")
    guest.sh(f"systemctl start {UNIT}")
    assert_far_hears(guest)


@pytest.mark.parametrize("drop_in, device, preparation", [
    ("af-xdp.conf", "net_af_xdp0,iface=wire", f"""
        ip link add wire up type veth peer cable; ip link add switch up type bridge
        ip link set cable up master switch
        ip link set "$(ls /sys/bus/pci/devices/{E1000}/net)" up master switch"""),
    ("uio.conf", E1000,
     f"modprobe uio_pci_generic; dpdk-devbind.py --force --bind=uio_pci_generic {E1000}"),
], ids=["af_xdp", "uio"])
def test_a_port_that_the_unit_forbids_works_with_its_drop_in(guest, drop_in, device, preparation):
    use_port(guest, device)
    guest.sh(preparation)
    assert guest.attempt(f"systemctl start {UNIT}")[0] != 0
    guest.sh(f"systemctl stop {UNIT}; journalctl --lines=8 --unit {UNIT}")
    guest.sh(f"mkdir {DROP_INS}; cp {EXAMPLES}/{drop_in} {DROP_INS}; systemctl daemon-reload\n"
             f"systemctl start {UNIT}")
    assert_far_hears(guest)


def test_making_a_virtual_function(guest):
    address = guest.sh(deployment.block("sriov_numvfs"))
    assert "would: dpdk-devbind.py" in guest.sh(f"ramjet-setup --device {address} --dry-run")
    assert "02:00:00:00:01:05" in guest.sh("ip link show eth2")


def test_taking_it_back(guest):
    guest.sh("systemctl stop ramjetd@far")
    guest.sh(deployment.block("disable --now"))
    assert guest.driver_of(FEED) == "virtio-pci"
    assert guest.sh("cat /proc/sys/vm/nr_hugepages") == "0"
