"""DPDK's telemetry, through DPDK's own script. The vm suite covers dpdk-dumpcap."""
import fcntl
import json
import os
import shutil
import subprocess

import pytest

from cli_support import PATIENCE, eventually, need

pytest_plugins = ["cli_support"]


def ask(driver, prefix, *commands):
    output = subprocess.run(
        [shutil.which(need("dpdk-telemetry.py")), "--file-prefix", prefix], text=True, check=True,
        input="\n".join(commands), env=driver.environment | {"PATH": os.defpath},
        capture_output=True, timeout=PATIENCE).stdout
    return [json.loads(line).popitem()[1] for line in output.splitlines()]


def refusal(driver, *settings):
    process = driver.spawn(os.environ["CLI_DRIVER"], *("-D" + text for text in settings),
                           stderr=subprocess.PIPE, text=True)
    return process.communicate(timeout=PATIENCE)[1], process.returncode


def test_drivers_answer_side_by_side_and_leave_nothing(start_on_link, make_driver, tmp_path):
    sender = start_on_link(1, "ramjet.dpdk.prefix=one")
    receiver = start_on_link(2, "ramjet.dpdk.prefix=two")
    plain = make_driver().start()
    assert sorted(os.listdir(tmp_path / "dpdk")) == ["one", "two"]
    text, status = refusal(make_driver(), "ramjet.dpdk.prefix=one")
    assert status == 1 and "a live program has ramjet.dpdk.prefix=one" in text

    subscriber = receiver.subscribe("aeron:udp?endpoint=10.9.0.2:4001", "--count", "1000")
    _, lines = sender.publish("aeron:udp?endpoint=10.9.0.2:4001", 1000)
    assert subscriber.communicate(timeout=PATIENCE)[0] == lines
    listed, info, counters, paths, port, *absent = ask(
        sender, "one", "/", "/ramjet/info", "/ramjet/counters,0", "/ramjet/paths",
        "/ethdev/stats,0", "/ramjet/info,1", "/ramjet/info,x", "/ramjet/info,-1")
    assert "/ramjet/counters" in listed and absent == [None] * 3
    assert (info["directory"], info["threading"]) == (str(sender.directory), "SHARED")
    report = sender.stat()
    assert counters["bytes_sent"] > len(lines) and counters.keys() >= report["counters"].keys()
    assert {name: counts.keys() for name, counts in paths.items()} == \
        {path["name"]: path["counters"].keys() for path in report["paths"]}
    assert paths["port0"]["sent_datagrams"] > 70 and port["obytes"] > len(lines)
    assert ask(receiver, "two", "/ethdev/stats,0")[0]["ibytes"] > len(lines)

    sender.process.kill()
    sender.process.wait()
    sender.start("ramjet.dpdk.prefix=one")
    assert eventually(lambda: ask(sender, "one", "/ramjet/paths"))[0].keys() == {"kernel"}
    for driver in sender, receiver, plain:
        driver.process.terminate()
        assert driver.process.wait(PATIENCE) == 0
    assert list(tmp_path.glob("dpdk/*")) == []


def test_what_is_not_the_drivers_is_left_alone(make_driver, tmp_path):
    for folder in "papers", "dpdk/busy":
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "config").write_text("kept")
    (tmp_path / "dpdk/linked").symlink_to(tmp_path / "papers")
    text, status = refusal(make_driver(), "ramjet.dpdk.prefix=linked")
    assert status == 1 and "reached by a link" in text
    with open(tmp_path / "dpdk/busy/config", "a") as config:
        fcntl.lockf(config, fcntl.LOCK_EX)
        text, status = refusal(make_driver(), "ramjet.dpdk.prefix=busy")
    assert status == 1 and "a live program" in text
    assert [path.read_text() for path in tmp_path.glob("dpdk/*/config")] == ["kept"] * 2


@pytest.mark.parametrize("settings, words", [
    ("ramjet.dpdk.prefix=../x", "only letters"),
    ("ramjet.dpdk.pdump=on", "also needs ramjet.dpdk.prefix"),
    ("ramjet.dpdk.pdump=on ramjet.dpdk.prefix=x", "also needs ramjet.port.0.device"),
    ("ramjet.dpdk.pdump=on ramjet.dpdk.prefix=x ramjet.port.0.device=net_null0 "
     "ramjet.port.0.address=10.9.0.1/24 ramjet.hugepages=off", "cannot go with ramjet.hugepages")])
def test_settings_that_cannot_work_are_refused(make_driver, settings, words):
    text, status = refusal(make_driver(), *settings.split())
    assert status == 2 and words in text
