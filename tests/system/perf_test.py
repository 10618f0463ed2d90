"""ramjet-perf as a user runs it. These tests assert function, never speed.

PERF and DAEMON name the programs. STOCK_BUILD may name a build of Aeron's C driver.
"""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

PERF = os.environ["PERF"]
SHORT = ["--duration", "50ms", "--warm-up", "0", "--pages", "ordinary"]
PATIENCE = 120


def run(*words, status=0, script=None, timeout=PATIENCE):
    done = subprocess.run([PERF, *SHORT, *map(str, words)], input=script, capture_output=True,
                          text=True, timeout=timeout)
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def is_whole(result):
    return result["messages"] > 0 and not any(result[n] for n in ("lost", "disordered", "damaged"))


def measure(*words):
    result = json.loads(run(*words, "--json").stdout)
    assert result["passed"] and is_whole(result)
    return result


def measure_paced(*words, is_complete=lambda result: True):
    """A run at a set rate fails, as it should, if this host stalls it near its end."""
    for _ in range(10):
        result = json.loads(run(*words, "--json", status=None).stdout)
        assert not any(result[name] for name in ("lost", "disordered", "damaged"))
        assert result["passed"] or "missed its rate" in result["failure"]
        if result["passed"] and is_whole(result) and is_complete(result):
            return result
    pytest.fail(str(result))


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def background(*words):
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def need_namespaces():
    if subprocess.run(["unshare", "-Urn", "ip", "link", "add", "type", "veth"]).returncode != 0:
        pytest.skip("this host gives no network namespace with a veth pair")


def memif(folder, role):
    return f"net_memif0,role={role},socket={folder}/memif,socket-abstract=no"


def test_classes_through_a_bottleneck():
    need_namespaces()
    result = measure_paced(
        "classes", "--link", "af_packet", "--bottleneck", "50mbit", "--duration", "150ms",
        "--rate", "100", "--term-length", "64k", "--max-rate", "1m",
        is_complete=lambda result: result["bulk_bits_per_second"] > 0
        and result.get("limited_most_percent", 0) > 0)
    assert result["settings"]["ramjet.port.0.line.rate"] == "50000kbit"
    assert result["samples"] > 0 and result["quiet"]["samples"] > 0
    assert "--link af_packet or kernel" in run("classes", "--bottleneck", "1gbit", status=2).stderr


def test_batches():
    assert measure("throughput", "--batch", "16")["messages"] % 16 == 0
    assert "fit a packet" in run("throughput", "--batch", "2", "--length", "4k", status=2).stderr


def test_cache_trip_is_timed_only_between_two_cpus():
    cpus = sorted(os.sched_getaffinity(0))
    assert "cache_trip_ns" not in measure("latency", "--cpus", f"{cpus[0]},{cpus[0]}")
    if len(cpus) > 1:
        assert measure("latency", "--cpus", f"{cpus[0]},{cpus[1]}")["cache_trip_ns"] > 0


def test_floor_gives_all_four_figures():
    result = measure("floor", "--length", "288")
    assert 0 < result["p50_ns"] <= result["p99_ns"] <= result["max_ns"]
    bits = 288 * 8
    assert abs(result["bits_per_second"] - result["messages_per_second"] * bits) <= bits


def test_a_sweep_writes_each_run_and_fails_the_one_that_misses_its_rate(tmp_path):
    done = run("latency", "--rate", "0,1000m", "--length", "32,5000", "--json",
               "--hgrm", tmp_path / "t.hgrm", "--report", tmp_path / "r.html", status=1)
    document = json.loads(done.stdout)
    runs = document["runs"]
    assert not document["passed"] and document["host"]["cpus"] > 0
    assert [(r["length"], r["passed"]) for r in runs] == [
        (32, True), (32, False), (5000, True), (5000, False)]
    assert "missed its rate" in runs[1]["failure"]
    assert all(is_whole(r) and r["samples"] == r["messages"] for r in runs)
    assert f"Total count    = {runs[2]['samples']:12}]" in (tmp_path / "t-3.hgrm").read_text()
    assert "Latency by percentile" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("words", [
    "throughput --destinations 3 --length 1344",
    "throughput --paths 2",
    "throughput --link ipc",
    "latency --deployed",
    "throughput --crossed",
    "client",
])
def test_each_shape_delivers_every_message(words):
    assert measure(*words.split())["messages_per_second"] > 0


def test_the_crossed_shape_delivers_every_message_at_a_rate():
    result = measure_paced("latency", "--crossed", "--idle-streams", "3", "--rate", "10k")
    assert result["messages_per_second"] > 0


@pytest.mark.parametrize("words", ["floor --link af_packet", "latency --link af_packet"])
def test_veth(words):
    need_namespaces()
    assert "virtual link" in measure(*words.split())["medium"]


def test_loss_is_injected_and_repaired():
    assert measure("throughput", "--loss", "20%", "--length", "1344", "--burst", "128",
                   "--duration", "200ms")["retransmits"] > 0


def test_recovery_records_only_round_trips_that_were_repaired():
    result = measure("recovery", "--duration", "1s")
    assert 0 < result["samples"] < result["messages"]


def test_idle_streams_each_get_a_first_message():
    assert measure("latency", "--idle-streams", "5")["idle_first_message"]["samples"] == 5


def test_commands():
    result = measure("commands")
    for name in ("add_send_destination", "remove_send_destination", "add_receive_destination",
                 "remove_receive_destination", "add_publication_in_driver", "stream_quiet",
                 "stream_disturbed"):
        assert result[name]["p50_ns"] > 0
    assert result["commands_per_second"] > 0 and result["hung_lookups"] == 1


@pytest.mark.parametrize("load", ["sustained", "stopped"])
def test_a_steady_load_of_commands(load):
    result = json.loads(run("bursts", "--load", load, "--json").stdout)
    assert result["done"] == result["commands"] > 0
    assert 0 < result["command_mean_ns"] <= result["command_max_ns"]


def test_a_burst_accounts_for_every_command():
    result = json.loads(run("bursts", "--load", "publications", "-Dramjet.limit.publications=10",
                            "--json").stdout)
    assert [result[name] for name in ("done", "unwritten", "refused", "unanswered")] == [
        10, 0, 17990, 0]
    assert "ramjet.limit.publications" in result["first_error"]
    assert result["bystander"]["done"] == result["bystander"]["commands"] > 0


@pytest.mark.parametrize("words, restart", [("--link kernel --idle-streams 3", "take-over"),
                                            ("--link af_xdp", "take-over"),
                                            ("--link af_packet --kill", "kill")])
def test_restarts_times_one_pause_for_each_driver(words, restart):
    if "af_xdp" in words and os.geteuid() != 0:
        pytest.skip("af_xdp needs root")
    need_namespaces()
    done = run("restarts", "--rounds", "1", "--json", "--verbose", *words.split())
    result = json.loads(done.stdout)
    assert is_whole(result) and result["restart"] == restart
    assert done.stderr.count("resumed 1 clients") == result["samples"] == 2
    assert result["round_trip"]["samples"] == result["messages"]
    assert 0 < result["p50_ns"] <= result["max_ns"] < result["elapsed_ns"]


def test_compare_pairs_the_runs_of_each_round():
    document = json.loads(run("compare", "round-trip", "--rounds", "1", "--json").stdout)
    comparison = document["comparisons"]["round-trip"]
    (runs,) = comparison["rounds"]
    difference = runs["ramjet"]["p50_ns"] - runs["floor"]["p50_ns"]
    assert comparison["figures"]["ramjet.p50_ns - floor.p50_ns"]["median"] == difference


def test_compare_gives_no_figures_from_cpus_that_are_too_far_apart():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("this needs two CPUs")
    words = ("compare", "mds", "--rounds", "1", "--json", "--cache-trip")
    near = json.loads(run(*words, "1ms").stdout)["comparisons"]["mds"]
    assert 0 < near["rounds"][0]["ramjet"]["cache_trip_ns"] <= 1e6
    far = json.loads(run(*words, "1ns", status=1, timeout=300).stdout)["comparisons"]["mds"]
    assert far["figures"] == {} and "--cache-trip" in far["rounds"][0]["ramjet"]["failure"]


def test_the_prompt():
    script = ("set length 9\r\nset len\t288\nstart\nwait 100ms\nadd destination 198.18.0.2:20009\n"
              "remove destination 198.18.0.2:20009\nadd destination aeron:nonsense\nclear\n"
              "wait 100ms\nset rate max\nwait 50ms\nstop\nshow latency\nshow port stats")
    output = run("-i", "--json", script=script).stdout
    assert "32 to 64k" in output and output.count("done in") == 2 and "Bytes sent" in output
    runs = json.loads(output.splitlines()[-1])["runs"]
    assert [(r["task"], r["length"], r["passed"]) for r in runs] == [
        ("latency", 288, True), ("throughput", 288, True)]


def test_the_far_end_as_on_another_host(tmp_path):
    with background(PERF, "echo", "--pages", "ordinary", "--device", memif(tmp_path, "server"),
                    "--address", "10.9.0.2/24", "--peer", "10.9.0.1") as far:
        wait_for((tmp_path / "memif").exists)
        result = measure("latency", "--device", memif(tmp_path, "client"),
                         "--address", "10.9.0.1/24", "--peer", "10.9.0.2", "--cpus",
                         min(os.sched_getaffinity(0)))
        assert result["link"] == "device" and far.poll() is None
    assert far.returncode == 0


def test_attached_drivers(tmp_path):
    with contextlib.ExitStack() as stack:
        for number, role in ((2, "server"), (1, "client")):
            stack.enter_context(background(
                os.environ["DAEMON"], f"-Daeron.dir={tmp_path / role}", "-Dramjet.hugepages=off",
                f"-Dramjet.port.0.device={memif(tmp_path, role)}",
                f"-Dramjet.port.0.address=10.9.0.{number}/24"))
            wait_for((tmp_path / role / "cnc.dat").exists)
        result = measure("latency", "--attach", tmp_path / "client", "--attach-far",
                         tmp_path / "server", "--address", "10.9.0.1", "--peer", "10.9.0.2")
        assert result["shape"] == "attached"


def test_errors_name_their_cause(tmp_path):
    assert "32 to 64k" in run("latency", "--length", "8", status=2).stderr
    assert "ramjet.nonsense" in run("latency", "-Dramjet.nonsense=1", status=1).stderr
    assert "libaeron" in run("compare", "--stock", tmp_path, status=1).stderr
    assert "--jar" in run("bursts", "--client", "java", status=2).stderr
    assert "restarts" in run("latency", "--kill", status=2).stderr
    assert "round-trip" in run("compare", "nonsense", status=1).stderr


def ends_of(process):
    """Both ends by name, and their folder, once they are polling."""
    def find():
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        return {Path(f"/proc/{pid}/comm").read_text().strip(): int(pid) for pid in children}
    wait_for(lambda: {"perf-near", "perf-far"} <= find().keys())
    ends = find()
    return ends, Path(os.readlink(f"/proc/{ends['perf-near']}/fd/1")).parent


@pytest.mark.parametrize("victim, number, status", [
    (None, signal.SIGINT, 130), ("perf-far", signal.SIGKILL, 1)])
def test_nothing_is_left_behind(victim, number, status):
    with background(PERF, "latency", *SHORT, "--duration", "100s") as process:
        ends, folder = ends_of(process)
        assert folder.name.startswith("ramjet-perf-")
        os.kill(ends.get(victim, process.pid), number)
        assert process.wait(PATIENCE) == status
    assert not folder.exists()
    assert not any(Path(f"/proc/{pid}").exists() for pid in ends.values())


def test_a_stall_counts_against_every_message_that_was_due():
    with background(PERF, "latency", *SHORT, "--rate", "2k", "--duration", "4s",
                    "--json") as process:
        ends, _ = ends_of(process)
        # Stopped most of the time: a closed loop would show that in a handful of samples.
        with contextlib.suppress(ProcessLookupError):
            while process.poll() is None:
                time.sleep(0.05)
                os.kill(ends["perf-near"], signal.SIGSTOP)
                time.sleep(0.1)
                os.kill(ends["perf-near"], signal.SIGCONT)
        result = json.loads(process.communicate(timeout=PATIENCE)[0])
    assert is_whole(result) and result["p90_ns"] > 30e6


@pytest.mark.skipif("STOCK_BUILD" not in os.environ, reason="STOCK_BUILD names no stock build")
@pytest.mark.parametrize("task", ["latency", "throughput", "commands"])
def test_the_stock_driver(task):
    need_namespaces()
    result = measure(task, "--driver", "stock", "--stock", os.environ["STOCK_BUILD"])
    assert result["driver"] == "stock" and result["link"] == "kernel"
