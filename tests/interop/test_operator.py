"""The ramjet program on a stock driver's directory."""
import json
import pathlib
import subprocess

import pytest

from bed.peer import udp
from bed.process import DEADLINE, run, wait


@pytest.mark.parametrize("name", ["stock", "old_stock"])
def test_it_reads_a_stock_driver(bed, name):
    host = getattr(bed, name)
    program = pathlib.Path(bed.options.ramjetd).parents[2] / "tools/cli/ramjet"

    def ramjet(*arguments):
        return run(program, *arguments, "--dir", host.directory)

    channel = udp(endpoint=host.endpoint())
    subscription = host.java.subscribe(channel, stream=80)
    publication = host.java.publish(channel, stream=80)
    publication.deliver(100, subscription)
    end = publication.status.position

    def streams():
        report = json.loads(ramjet("stat", "--json", "--interval", "1ms"))
        assert (report["driver"]["kind"], report["driver"]["version"]) == ("stock", host.version)
        return sorted((stream["kind"], stream["channel"], stream["position"], stream["path"])
                      for stream in report["streams"] if stream["stream_id"] == 80)
    expected = [(kind, channel, end, "kernel") for kind in ("receive", "send")]
    wait(lambda: streams() == expected, "both streams", streams)
    assert json.loads(ramjet("status", "--json", "--stall", "60s"))["healthy"]
    assert "\nramjet_up 1\n" in ramjet("stat", "--prometheus")
    assert json.loads(ramjet("neighbours", "--json")) == {"neighbours": []}
    for command in ["capture", "-"], ["trace", "on"]:
        done = subprocess.run([program, *command, "--dir", host.directory], capture_output=True,
                              timeout=DEADLINE)
        assert done.returncode == 1 and b"is not Ramjet" in done.stderr
