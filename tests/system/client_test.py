"""libramjet's calls and classes on ramjetd. The interop suite has them on stock drivers."""
import os
import pathlib
import re
import subprocess

from cli_support import PATIENCE, SANITIZER_OPTIONS, need

pytest_plugins = ["cli_support"]

BUILD = pathlib.Path(os.environ["BUILD"])
FEATURES = BUILD / "tests/client/features"
BRISK = ("aeron.timer.interval=10ms", "aeron.publication.linger.timeout=50ms",
         "aeron.rcv.status.message.timeout=20ms")


def run_features(near, far, host):
    for port, *pattern in ["20000"], ["21000", "named_a_publisher*"]:
        subprocess.run([FEATURES, near.directory, far.directory, host, port, "ramjet", *pattern],
                       check=True, env=SANITIZER_OPTIONS, timeout=4 * PATIENCE)


def test_over_ipc(make_driver):
    driver = make_driver().start(*BRISK)
    run_features(driver, driver, "ipc")


def test_between_two_drivers_on_memif(start_on_link):
    run_features(start_on_link(1, *BRISK), start_on_link(2, *BRISK), "10.9.0.2")


def test_cpp_takes_no_more_instructions_than_c(make_driver, tmp_path):
    """With pytest's -s it prints the instructions for each message."""
    subprocess.run([need("valgrind"), "--quiet", "--tool=callgrind",
                    f"--callgrind-out-file={tmp_path}/counts", BUILD / "tools/perf/library/cost",
                    "2"], check=True, env=make_driver().start().environment | {"PATH": os.defpath},
                   stdout=subprocess.DEVNULL, timeout=PATIENCE)
    counts = {}
    for path in tmp_path.glob("counts.*"):
        found = re.search(r"Client Request: (\S+) (.*?)$.*^summary: (\d+)", path.read_text(),
                          re.MULTILINE | re.DOTALL)
        counts.setdefault(found[2], {})[found[1]] = int(found[3]) / 1024
    assert len(counts) == 7
    for name, count in counts.items():
        print(f"{name:20} C {count['C']:6.1f}   C++ {count['C++']:6.1f}")
    # A lambda reaches what it captures through one more pointer, and a Claim keeps its state.
    assert not {name: count for name, count in counts.items() if count["C++"] > count["C"] + 3.5}
