"""docs/deployment.md from top to bottom, in a guest. Each test goes on from the one before."""
import contextlib
import shlex

import pytest
import yaml

from guest import E1000, FAR, FEED, ISOLATION, WITHOUT_IOMMU, Guest
from pages import deployment, readme

UNIT = "ramjetd@feed"
DROP_INS = f"/etc/systemd/system/{UNIT}.service.d"
EXAMPLES = "/usr/share/doc/ramjet/examples"
# A busy host can stall an emulated core for longer than the unit allows.
PATIENCE = "[Service]\nWatchdogSec=60s\nTimeoutStartSec=300s\n"
BACKOFF = "10,20,1ms,20ms"
# It can also take longer to restart a driver than peers and clients wait.
LONG_WAITS = ["aeron.driver.timeout=120000", "aeron.image.liveness.timeout=120s"]
# One NIC. The agents sleep when idle, since five emulated cores may share two real ones.
FEED_EDITS = "/^ramjet.port.1/d\n" + "".join(
    f"$a aeron.{agent}.idle.strategy=backoff\n$a aeron.{agent}.idle.strategy.init.args={BACKOFF}\n"
    for agent in ("conductor", "sender", "receiver")) + f"$a {LONG_WAITS[0]}\n"
ONE_THREAD = f"""aeron.threading.mode=SHARED
aeron.shared.idle.strategy=backoff
aeron.shared.idle.strategy.init.args={BACKOFF}
aeron.term.buffer.length=1m
"""
FAR_SETTINGS = f"""ramjet.port.0.device={FAR}
ramjet.port.0.address=10.10.1.6/24
ramjet.kernel.path=off
ramjet.hugepages=require
{LONG_WAITS[1]}
{ONE_THREAD}"""
CHANNEL = "aeron:udp?endpoint=10.10.1.6:4000"
# The images' entry points.
APPLICATION = f"#!/bin/sh\nexec /usr/local/bin/publish '{CHANNEL}'\n"
DRIVER = '#!/bin/sh\nexec "$@"\n'
# For the extra tests.
POD = deployment.block("kind: Pod")
DRIVER_CONTAINER = deployment.block("my-ramjet")
GRANTING_CAPABILITIES = deployment.block("daemon-reload")
BINDING_TO_UIO = deployment.block("--bind=uio_pci_generic")


@pytest.fixture(scope="module")
def guest(stages, copy_of):
    root = copy_of("host", "guest")
    root.write("etc/ramjet/far.properties", FAR_SETTINGS)
    root.write("etc/ramjet/watched.properties", f"ramjet.hugepages=off\n{ONE_THREAD}")
    for name in "feed", "far":
        root.write(f"usr/lib/systemd/system/ramjetd@{name}.service.d/patience.conf", PATIENCE)
    root.write("usr/local/images/my-application", APPLICATION, 0o755)
    root.write("usr/local/images/my-ramjet", DRIVER, 0o755)
    root.sh("""useradd --create-home --uid 1000 --shell /bin/bash trader
        flags=$(pkg-config --cflags --libs ramjet)
        for name in publish subscribe; do
            cc /usr/share/doc/libramjet-dev/examples/$name.c $flags -o /usr/local/bin/$name
        done
        cc -O2 -D_GNU_SOURCE -DMESSAGES=50000 -DPATIENCE=120 -I/usr -idirafter . tools/demo/*.c \
            $flags -o /usr/local/bin/ramjet-demo
        """, folder="/source", shares=[(stages["builder"].path / "new/ramjet", "source")])
    with contextlib.closing(Guest(root)) as booted:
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


@pytest.mark.extra
def test_both_units_come_back_after_a_reboot(guest):
    guest.reboot()
    assert guest.sh(f"systemctl is-active ramjet-setup {UNIT}").split() == ["active", "active"]


def test_systemctl_reload_fails_or_succeeds_with_the_change(guest):
    file = "/etc/ramjet/feed.properties"
    guest.sh(f"""cp {file} /tmp/kept; echo aeron.mtu.length=1024 >>{file}
        ! systemctl reload {UNIT}""")
    guest.until(f"journalctl --unit {UNIT} | grep 'aeron.mtu.length needs a take-over'")
    guest.sh(f"""cat /tmp/kept >{file}; echo ramjet.port.0.vlan.7.address=10.7.7.1/24 >>{file}
        systemctl reload {UNIT}; cat /tmp/kept >{file}; systemctl reload {UNIT}""")
    guest.until(f"journalctl --unit {UNIT} | grep 'vlan.7.address is now unset'")


def test_connecting_applications(guest):
    guest.sh(deployment.block("usermod"))
    assert "3 messages" in guest.sh(deployment.block("./subscribe") + "wait $!", user="trader")


def test_checked_mdc_and_mds_streams_cross_two_nics_during_an_upgrade(guest):
    guest.sh(f"ramjet-setup --device {FAR} --hugepages 2G; systemctl start ramjetd@far")
    # The same version stands in for the next, and apt would skip it.
    upgrade = deployment.block("systemctl restart").replace("apt-get install", "dpkg --install")
    old = guest.show(UNIT, "MainPID"), guest.sh("stat -c %i /usr/bin/ramjetd")
    output = guest.sh("cd /new; ramjet-demo /dev/shm/ramjet-feed 10.10.1.5 /dev/shm/ramjet-far "
                      f"10.10.1.6 {shlex.quote('set -e;' + upgrade)}")
    assert output.count(": 50000 of 50000, in order, every byte checked") == 2
    assert "After 25000 messages" in output  # so the other half was not yet on its way
    assert old[0] != guest.show(UNIT, "MainPID")
    assert old[1] != guest.sh("stat -c %i /usr/bin/ramjetd")
    assert "resumed 1 clients, 1 publications" in guest.sh(f"journalctl --unit {UNIT}")
    assert guest.show(UNIT, "NRestarts") == "0"


def await_replacement(guest, unit, signal):
    old = guest.show(unit, "MainPID")
    guest.sh(f"kill -{signal} {old}")
    guest.until(f"test ! -e /proc/{old} && systemctl is-active {unit}")


def test_systemd_replaces_a_driver_that_died(guest):
    await_replacement(guest, UNIT, "KILL")
    assert_far_hears(guest)


def test_systemd_replaces_a_driver_that_hangs(guest):
    unit = "ramjetd@watched"  # with the unit's own watchdog
    guest.sh(f"systemctl start {unit}")
    await_replacement(guest, unit, "STOP")
    assert "Watchdog timeout (limit 5s)" in guest.sh(f"journalctl --unit {unit}")
    guest.sh(f"systemctl stop {unit}")


def test_a_bad_setting_is_not_tried_again(guest):
    guest.sh("echo aeron.mtu.length=3 >/etc/ramjet/bad.properties; ! systemctl start ramjetd@bad")
    assert guest.show("ramjetd@bad", "SubState") == "failed"
    assert guest.show("ramjetd@bad", "ExecMainStatus") == "2"


def test_a_client_in_a_container_needs_both_mounts(guest):
    command = deployment.block("--group-add")
    assert_far_hears(guest, command)
    status, output = guest.attempt("".join(line for line in command.splitlines(keepends=True)
                                           if "hugepages" not in line))
    assert status == 1 and "also mount the host's /run/ramjet-hugepages" in output, output


@pytest.mark.extra
def test_a_containers_mounts_outlast_a_restart(guest):
    identity = "stat -c %d:%i /dev/shm/ramjet-feed /run/ramjet-hugepages"
    assert guest.sh(identity) == guest.sh(f"systemctl restart {UNIT}; {identity}")


@pytest.mark.extra
def test_a_client_in_a_pod(guest):
    group = guest.sh("id -g ramjet")
    pod = yaml.safe_load(POD.replace("990", group))["spec"]
    [container] = pod["containers"]
    sources = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    assert_far_hears(guest, shlex.join([
        "docker", "run", "--user={runAsUser}:{runAsGroup}".format(**pod["securityContext"]),
        *(f"--group-add={each}" for each in pod["securityContext"]["supplementalGroups"]),
        *(f"--env={each['name']}={each['value']}" for each in container["env"]),
        *(f"--mount=source={sources[each['name']]},target={each['mountPath']}"
          for each in container["volumeMounts"]), container["image"]]))


@pytest.mark.extra
def test_the_driver_in_a_container(guest):
    guest.sh(f"systemctl stop {UNIT}")
    guest.sh(DRIVER_CONTAINER)
    guest.until("journalctl --unit my-ramjet | grep -E 'is ready|Failed'")
    guest.sh("ramjet status --dir /dev/shm/ramjet-feed")
    assert_far_hears(guest, deployment.block("--group-add"))
    guest.sh("systemctl stop my-ramjet")


def test_no_iommu_is_refused_on_debians_kernel(guest):
    status, output = guest.attempt(f"ramjet-setup --device {WITHOUT_IOMMU} --no-iommu")
    assert status == 1 and "CONFIG_VFIO_NOIOMMU" in output, output
    assert guest.driver_of(WITHOUT_IOMMU) == "virtio-pci"
    assert guest.sh("cat /proc/sys/vm/nr_hugepages") == "1024"


@pytest.fixture(scope="module")
def wire(guest):
    """A kernel interface on the cable."""
    guest.sh(f"""ip link add wire up type veth peer cable; ip link add switch up type bridge
        ip link set cable up master switch
        ip link set "$(ls /sys/bus/pci/devices/{E1000}/net)" up master switch""")
    return "wire"


def assert_works_only_after(guest, device, granting, edits=""):
    settings = FAR_SETTINGS.replace(FAR, device).replace("10.10.1.6", "10.10.1.5")
    guest.sh(f"""systemctl stop {UNIT}; rm -rf {DROP_INS}; systemctl daemon-reload
        echo '{settings}' >/etc/ramjet/feed.properties""")
    assert guest.attempt(f"systemctl start {UNIT}")[0] != 0
    guest.sh(f"systemctl stop {UNIT}; journalctl --lines=8 --unit {UNIT}")
    guest.sh(granting, edits=edits)
    guest.sh(f"systemctl start {UNIT}")
    assert_far_hears(guest)


@pytest.mark.extra
def test_af_packet_with_its_capability(guest, wire):
    needed = guest.sh(f"sed -n 's/.*net_af_packet *//p' {EXAMPLES}/capabilities.conf")
    assert_works_only_after(guest, f"net_af_packet0,iface={wire}", GRANTING_CAPABILITIES,
                            f"s/=CAP.*/={needed}/")


@pytest.mark.extra
def test_af_xdp_with_its_drop_in(guest, wire):
    assert_works_only_after(guest, f"net_af_xdp0,iface={wire}",
                            GRANTING_CAPABILITIES.replace("capabilities.conf", "af-xdp.conf"))


@pytest.mark.extra
def test_uio_with_its_drop_in_where_there_is_no_iommu(guest):
    guest.sh(BINDING_TO_UIO)
    assert_works_only_after(guest, WITHOUT_IOMMU,
                            GRANTING_CAPABILITIES.replace("capabilities.conf", "uio.conf"))


def test_taking_it_back(guest):
    guest.sh("ramjetd --stop-for-good -Daeron.dir=/dev/shm/ramjet-far")
    guest.sh(deployment.block("disable --now"))
    assert guest.sh("find /dev/shm/ramjet-f* -name resume.dat -o -name '*.logbuffer'") == ""
    assert guest.driver_of(FEED) == "virtio-pci"
    assert guest.sh("cat /proc/sys/vm/nr_hugepages") == "0"
