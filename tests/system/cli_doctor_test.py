"""`ramjet doctor` against a made-up host: a tuned one passes, and each flaw is found alone."""
import json
import os
import re
import shutil
import subprocess

import pytest

RAMJET = os.environ["CLI"]
NIC = "0000:3b:00.0"
PCI = f"sys/bus/pci/devices/{NIC}"
CPU = "sys/devices/system/cpu"
SMALL = "sys/kernel/mm/hugepages/hugepages-2048kB"
NODE = "sys/devices/system/node/node{}"
STRANGER = "54321"
SETTINGS = f"""\ufefframjet.port.0.device = {NIC}\r
ramjet.port.0.address=10.0.0.1/24\r
aeron.conductor.cpu.affinity=4
aeron.sender.cpu.affinity=5
aeron.receiver.cpu.affinity=6
ramjet.hugepages=require"""
TUNED = {
    f"{PCI}/class": "0x020000", f"{PCI}/vendor": "0x8086", f"{PCI}/numa_node": "1",
    f"{PCI}/driver": "->vfio-pci", f"{PCI}/iommu_group": "->7",
    f"sys/kernel/iommu_groups/7/devices/{NIC}": "", "dev/vfio/vfio": "", "dev/vfio/7": "",
    f"{CPU}/online": "0-7", f"{CPU}/isolated": "4-7", f"{CPU}/nohz_full": "4-7",
    f"{CPU}/cpu4/topology/thread_siblings_list": "4,7",
    f"{CPU}/cpu4/cpufreq/scaling_governor": "performance",
    f"{NODE.format(0)}/cpulist": "0-3", f"{NODE.format(1)}/cpulist": "4-7",
    f"{NODE.format(1)}/hugepages/hugepages-2048kB/free_hugepages": "512",
    f"{SMALL}/free_hugepages": "512", f"{SMALL}/resv_hugepages": "0",
    "proc/self/mounts": "tmpfs /dev/shm tmpfs rw 0 0\nnone /huge hugetlbfs rw,pagesize=2M 0 0",
    "proc/self/limits": "Max locked memory         unlimited  unlimited  bytes",
    "proc/self/status": "CapEff:\t0000000000000000",
    "proc/irq/30/effective_affinity_list": "0", "proc/irq/30/smp_affinity_list": "0-7",
    "huge/keep": "", "dev/shm/keep": "",
}


def examine(root, changes, *arguments):
    shutil.rmtree(root)
    for name, content in {**TUNED, **changes, "a.properties": SETTINGS}.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o755)
        if content is not None and content.startswith("->"):
            path.symlink_to("../elsewhere/" + content[2:])
        elif content is not None:
            path.write_text(content + "\n")
            path.chmod(0o600)
    overrides = root / "b.properties"
    overrides.write_text("\n".join(word for word in arguments if "=" in word))
    options = [word for word in arguments if "=" not in word]
    return subprocess.run([RAMJET, "doctor", "--root", root, root / "a.properties", overrides,
                           *options], env={}, capture_output=True, text=True, timeout=60)


def flaws(root, changes, *arguments):
    done = examine(root, changes, "--json", *arguments)
    report = json.loads(done.stdout)
    assert done.returncode == (1 if report["errors"] else 0) and report["ok"] != done.returncode
    found = [finding for finding in report["findings"] if finding["severity"] != "ok"]
    assert all(finding["cure"] for finding in found)
    return found


def test_a_tuned_host_passes_every_check(tmp_path):
    done = examine(tmp_path, {}, "--strict")
    assert done.returncode == 0 and "0 errors, 0 warnings" in done.stdout
    assert {line.split()[1] for line in done.stdout.splitlines() if line.startswith("ok")} == {
        "binding", "iommu", "permissions", "hugepages", "numa", "isolation", "siblings",
        "governor", "interrupts", "memlock"}
    assert "174 MiB for cnc.dat and the log pool" in done.stdout  # 37 pages, and 2 logs of 25


@pytest.mark.parametrize("changes, settings, check, severity, words", [
    ({f"{PCI}/class": None}, [], "binding", "error", "no NIC"),
    ({f"{PCI}/driver": "->ice"}, [], "binding", "error", f"ramjet-setup --device {NIC}"),
    ({f"{PCI}/vendor": "0x15b3", "proc/self/status": "CapEff: 3000"}, [], "binding", "error",
     "mlx5_core"),
    ({f"{PCI}/vendor": "0x15b3", f"{PCI}/driver": "->mlx5_core",
      "proc/self/status": "CapEff: 2000"}, [], "permissions", "error", "CAP_NET_ADMIN"),
    ({}, [f"ramjet.port.0.device=net_bonding0,mode=1,member={NIC},member=0000:3c:00.0"],
     "binding", "error", "0000:3c:00.0"),
    ({}, ["ramjet.port.0.device=net_af_packet0,iface=va"], "binding", "error", "'va'"),
    ({"sys/class/net/va/mtu": ""}, ["ramjet.port.0.device=net_af_packet0,iface=va"],
     "permissions", "error", "CAP_NET_RAW"),
    ({"sys/class/net/va/mtu": "", "proc/self/status": "CapEff: 2000"},
     ["ramjet.port.0.device=net_af_packet0,iface=va"], "permissions", "error", "CAP_NET_ADMIN"),
    ({f"{PCI}/iommu_group": None}, [], "iommu", "error", "intel_iommu=on"),
    ({"dev/vfio/noiommu-7": "", "proc/self/status": "CapEff: ffffffff"}, [], "iommu", "warning",
     "anywhere"),
    ({"sys/kernel/iommu_groups/7/devices/0000:3b:00.1": "",
      "sys/bus/pci/devices/0000:3b:00.1/driver": "->ice"}, [], "iommu", "error", "0000:3b:00.1"),
    ({"dev/vfio/7": None}, [], "permissions", "error", "/dev/vfio/7"),
    ({f"{SMALL}/resv_hugepages": "500"}, [], "hugepages", "error", "24 MiB of 2048 KiB"),
    ({f"{SMALL}/free_hugepages": "0"}, ["ramjet.hugepages=prefer"], "hugepages", "warning",
     "--hugepages 1G"),
    ({"proc/self/mounts": ""}, [], "hugepages", "error", "no hugetlbfs"),
    ({}, ["ramjet.hugepages.dir=/dev/shm"], "hugepages", "error", "not on hugetlbfs"),
    ({"proc/self/mounts": "none /huge hugetlbfs pagesize=2M,size=4194304 0 0"}, [], "hugepages",
     "error", "size="),
    ({"proc/self/mounts": f"none /huge hugetlbfs pagesize=2M,size={160 << 20} 0 0"}, [],
     "hugepages", "warning", "leaves 160 MiB"),
    ({}, ["ramjet.port.0.device=000d3a4f-b1c2-000d-3a4f-b1c2000d3a4f"], "binding", "error",
     "uio_hv_generic"),
    ({f"{PCI}/vendor": "0x1414", f"{PCI}/device": "0x00ba", "proc/self/status": "CapEff: 3000"},
     [], "binding", "error", "--bind mana"),
    ({"proc/self/mounts": "none /huge hugetlbfs pagesize=1024M 0 0"}, [], "page-size", "error",
     "whole one"),
    ({f"{NODE.format(1)}/hugepages/hugepages-2048kB/free_hugepages": "0"}, [], "numa", "warning",
     "--hugepages 1:1G"),
    ({f"{NODE.format(1)}/cpulist": "4-5,7"}, [], "numa", "warning", "one of 4-5,7"),
    ({}, ["aeron.sender.cpu.affinity=9"], "cores", "error", "one of 0-7"),
    ({}, ["aeron.sender.cpu.affinity=6"], "cores", "warning", "share core 6"),
    ({}, ["ramjet.housekeeping.cpus=0,4"], "cores", "warning", "0-3,7"),
    ({f"{CPU}/isolated": "4,7"}, [], "isolation", "warning", "cores 5-6"),
    ({f"{CPU}/nohz_full": "(null)"}, [], "isolation", "warning", "nohz_full=4-6"),
    ({f"{CPU}/cpu4/topology/thread_siblings_list": "0,4"}, [], "siblings", "warning", "tasks"),
    ({f"{CPU}/cpu4/topology/thread_siblings_list": "4-5"}, [], "siblings", "warning", "spins"),
    ({f"{CPU}/cpu4/cpufreq/scaling_governor": "powersave"}, [], "governor", "warning", "cpu4"),
    ({"proc/irq/31/smp_affinity_list": "0-7"}, [], "interrupts", "warning", "IRQ 31"),
    ({"proc/self/limits": "Max locked memory 8388608 8388608 bytes"}, [], "memlock", "error",
     "LimitMEMLOCK"),
    ({}, ["ramjet.client.group=no-such-group"], "permissions", "error", "groupadd"),
])
def test_a_flaw_is_found_with_its_cure(tmp_path, changes, settings, check, severity, words):
    found = flaws(tmp_path, changes, *settings)
    assert {(finding["check"], finding["severity"]) for finding in found} == {(check, severity)}
    assert words in found[0]["message"] + found[0]["cure"]


def test_the_room_for_logs_ends_at_the_mounts_size(tmp_path):
    mounts = {"proc/self/mounts": f"none /huge hugetlbfs pagesize=2M,size={282 << 20} 0 0"}
    assert set(re.findall(r"room for (\d+) more", examine(tmp_path, mounts).stdout)) == {"2"}


def test_another_users_permissions(tmp_path):
    messages = " ".join(finding["message"] for finding in flaws(tmp_path, {}, "--user", STRANGER))
    assert all(place in messages for place in ("/dev/vfio/vfio", "/huge", "/dev/shm"))


def test_gigabyte_pages_are_explained(tmp_path):
    done = examine(tmp_path, {"sys/kernel/mm/hugepages/hugepages-1048576kB/free_hugepages": "2"})
    assert done.returncode == 0 and "1 GiB pages are left to packet buffers" in done.stdout


def test_exit_statuses(tmp_path):
    assert examine(tmp_path, {f"{CPU}/isolated": ""}, "--strict").returncode == 1
    for argument in "ramjet.hugepages=perhaps", "-Dramjet.nothing", "--bogus", "missing.properties":
        done = examine(tmp_path, {}, argument)
        assert done.returncode == 2 and done.stdout == "" and done.stderr.startswith("ramjet: ")
