"""ramjet qualify on virtual links: it passes a sound one, and names each fault that is planted.

CLI names the program. The ports are veths on a bridge, in namespaces that end with the test.
"""
import json
import os
import signal
import subprocess

import pytest

QUALIFY = [os.environ["CLI"], "qualify"]
SHORT = ["--duration", "20ms", "--warm-up", "0", "--pages", "ordinary"]
PATIENCE = 120
NEAR, FAR = "net_af_packet0,iface=near", "net_af_packet0,iface=far"
BOTH_HERE = ["--device", NEAR, "--far-device", FAR]
IS_ROOT = os.geteuid() == 0
NOT_ON_VIRTUAL_LINKS = {"checksum-offload", "timestamps", "no-latency-arguments"}
# af_packet's fanout group is its process id xor its interface's index, and two must not share one.
SWITCH = """
ip link add switch up type bridge mcast_snooping 0
ip link add near index 16384 mtu 9000 up type veth peer name to-near mtu 9000
ip link add far index 32768 mtu 9000 up type veth peer name to-far mtu 9000
ip link set to-near master switch up
ip link set to-far master switch up
echo ready; read -r _
"""


class Network:
    def __init__(self, holder, folder):
        self.enter = ["nsenter", "-n", "-t", str(holder.pid)]
        self.enter += [] if IS_ROOT else ["-U", "--preserve-credentials"]
        self.folder = folder

    def run(self, *command, **options):
        subprocess.run([*self.enter, *command], check=True, text=True, **options)

    def plant(self, *rules):
        if not IS_ROOT and any(" set " in rule for rule in rules):
            pytest.skip("nftables changes packets only for root")
        flags = "".join(f"set {name} {{ type ifname; flags dynamic; }}\n"
                        for name in ("joined", "restarted"))
        chain = "\n".join(["type filter hook forward priority 0;", *rules])
        self.run("nft", "-f", "-",
                 input=f"table bridge faults {{\n{flags}chain forward {{\n{chain}\n}}\n}}\n")

    def qualify(self, *words):
        return qualify(self.folder, *words, prefix=self.enter)


@pytest.fixture
def network(tmp_path):
    with subprocess.Popen(["unshare", "-n" if IS_ROOT else "-Urn", "sh", "-ec", SWITCH],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "ready\n":
            pytest.skip("this host gives no network namespace with a bridge")
        yield Network(holder, tmp_path)


def qualify(folder, *words, prefix=()):
    """The report, once it is seen to agree with the text and the exit status."""
    done = subprocess.run([*prefix, *QUALIFY, *SHORT, *words], cwd=folder, capture_output=True,
                          text=True, timeout=PATIENCE)
    print(done.stdout, done.stderr)
    report = json.loads((folder / "ramjet-qualify.json").read_text())
    failed = having(report, "fail")
    assert (done.returncode, report["passed"]) == ((1, False) if failed else (0, True))
    assert {line.split()[1] for line in done.stdout.splitlines() if "FAIL " in line} == failed
    assert all(report["checks"][name]["cure"] in done.stdout for name in failed)
    assert len(report["checks"]) == 15
    return report


def having(report, result):
    return {name for name, check in report["checks"].items() if check["result"] == result}


def test_a_sound_link_passes(tmp_path):
    report = qualify(tmp_path, "--link", "memif", "--patience", "60s")
    assert report["checks"].keys() - having(report, "pass") == NOT_ON_VIRTUAL_LINKS
    assert having(report, "not applicable") == NOT_ON_VIRTUAL_LINKS
    assert report["pmd"] == "net_memif" and "virtual link" in report["medium"]
    assert report["dpdk"].startswith("DPDK ") and report["firmware"] == ""
    assert report["host"]["kernel"] == os.uname().release
    assert [(run["label"], run["driver"]) for run in report["runs"]] == [
        ("round-trip", "ramjet"), ("bare-port", "floor")]
    assert all(run["p50_ns"] > 0 for run in report["runs"])
    assert "ramjet.port.0.rx.ring" not in report["runs"][0]["settings"]  # it has the defaults


FAULTS = {
    "long frames, a filter of 30 groups, and one checksum": (
        ["meta length > 1499 drop", "ip daddr 239.198.18.61-239.198.18.255 drop",
         "iifname to-near meta length 572 numgen inc mod 100000 0 udp checksum set 1"],
        {"mtu": "in vain for an echo", "groups": "nothing arrives on 50 ",
         "checksums": "0 packets came with a bad checksum, and 1 reached"}),
    "one flow, tags, and a little multicast": (
        ["udp dport 20233 drop", "vlan id 100 drop",
         "ip daddr 239.198.18.1 meta length 124 numgen inc mod 20 1 drop"],
        {"flows": "nothing arrives on 1 ", "vlan": "in vain", "groups": "packets were lost"}),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_fails_its_own_check_and_no_other(network, name):
    rules, expected = FAULTS[name]
    network.plant(*rules)
    report = network.qualify(*BOTH_HERE, "--patience", "4s")
    assert having(report, "fail") == expected.keys() and not having(report, "not run")
    assert having(report, "not applicable") == NOT_ON_VIRTUAL_LINKS
    for check, words in expected.items():
        entry = report["checks"][check]
        assert words in entry["detail"]
        assert entry["near"]["counters"]["link up"] == 1 and "port 0" in entry["far"]["log"]


@pytest.mark.parametrize("fault, passed, failed", [
    ("ip link delete near", set(), {"start"}),
    ("ip link set to-near down", {"start"}, {"link"}),
    ("ether type arp drop", {"start", "link"}, {"arp"}),
    ("ip protocol udp udp checksum set 1", {"start", "link", "arp"}, {"udp", "checksums"}),
])
def test_a_dead_link_is_traced_to_its_cause(network, fault, passed, failed):
    if fault.startswith("ip link"):
        network.run(*fault.split())
    else:
        network.plant(fault)
    report = network.qualify(*BOTH_HERE, "--patience", "4s")
    assert (having(report, "pass"), having(report, "fail")) == (passed, failed)
    assert "groups" in having(report, "not run")


def test_a_far_end_on_another_host_follows_even_through_failures(network):
    """Long frames pass, but not with a tag. Groups pass until the port, having joined the last of
    them, asks again for its neighbour, as it does after a reset."""
    network.plant("vlan id 7 meta length > 1600 drop",
                  "ip daddr 239.198.18.160 add @joined { iifname }",
                  "iifname @joined arp operation request arp daddr ip 10.9.0.2 "
                  "add @restarted { iifname }",
                  "oifname @restarted ip daddr 239.0.0.0/8 drop")
    both = ["-Dramjet.port.0.mtu=1900", "--patience", "4s"]
    with subprocess.Popen([*network.enter, *QUALIFY, *SHORT, *both, "--far", "--device", FAR,
                           "--address", "10.9.0.2/24", "--peer", "10.9.0.1"]) as far:
        try:
            report = network.qualify(*both, "--device", NEAR, "--address", "10.9.0.1/24", "--peer",
                                     "10.9.0.2", "--vlan", "7",
                                     "--cpus", str(min(os.sched_getaffinity(0))))
            assert far.poll() is None
        finally:
            far.send_signal(signal.SIGINT)
    assert far.returncode == 0 and report["mtu"] == 1900
    assert having(report, "fail") == {"vlan", "reset"}
    assert having(report, "not applicable") == NOT_ON_VIRTUAL_LINKS
    assert not having(report, "not run")
    assert "had been arriving" in report["checks"]["reset"]["detail"]
    assert "an echo" in report["checks"]["vlan"]["detail"]


@pytest.mark.parametrize("words, status, cause", [
    ("", 2, "--device"),
    (f"--device {NEAR}", 2, "needs a far end"),
    ("--link kernel", 2, "needs a DPDK port"),
    ("--link memif --loss 1%", 2, "takes no --loss"),
    ("--link memif --vlan 4095", 2, "--vlan"),
    ("--link memif --report no/such/folder", 1, "cannot write no/such/folder"),
])
def test_bad_input_is_refused_at_once(tmp_path, words, status, cause):
    done = subprocess.run([*QUALIFY, *words.split()], cwd=tmp_path, capture_output=True, text=True,
                          timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (status, "") and cause in done.stderr
    assert not list(tmp_path.iterdir())
