"""Aeron's own tools and oldest supported client, on the files of a Ramjet driver."""
import pathlib
import re

import pytest

from bed import cnc
from bed.bed import over_dpdk
from bed.host import CURRENT, OLDEST
from bed.peer import Refused, udp
from bed.process import run, wait

both_releases = pytest.mark.parametrize("version", [CURRENT, OLDEST])


def tool(host, version, name, *arguments):
    return run(*host.java_command(f"io.aeron.samples.{name}", *arguments, version=version))


@both_releases
def test_aeron_stat_and_stream_stat(bed, version):
    channel = udp(endpoint=bed.stock.endpoint())
    subscription = bed.stock.java.subscribe(channel, stream=77)
    publication = bed.ramjet.java.publish(channel, stream=77)
    publication.deliver(100, subscription)
    status = publication.status

    output = tool(bed.ramjet, version, "AeronStat", "watch=false")
    values = {label: int(re.sub(r"\D", "", value))
              for value, label in re.findall(r"^ *\d+: +(\S+) - (.*)$", output, re.MULTILINE)}
    assert values["Bytes sent"] >= 100_000
    assert values[f"snd-pos: {status.id} {status.session} 77 {channel}"] == status.position

    assert re.search(f"sessionId={status.session} streamId=77 .*snd-pos:.*{status.position}",
                     tool(bed.ramjet, version, "StreamStat"))


def test_system_counters_are_the_stock_drivers(bed):
    """What follows a colon in a label describes the driver."""
    ours, theirs = ({(counter.id, counter.label.partition(":")[0])
                     for counter in host.cnc.counters(cnc.SYSTEM)}
                    for host in (bed.ramjet, bed.stock))
    assert len(theirs) > 40 and not theirs - ours
    major, minor, patch = (int(part) for part in CURRENT.split("."))
    assert bed.ramjet.count("Aeron software") == major << 16 | minor << 8 | patch


def test_a_stream_each_way_has_the_same_counters_on_both_drivers(bed):
    hosts = (bed.ramjet, bed.stock)
    for source, sink in (hosts, hosts[::-1]):
        channel = udp(endpoint=sink.endpoint())
        with over_dpdk(source, sink, 100):
            subscription = sink.java.subscribe(channel)
            publication = source.java.publish(udp(control_mode="manual", fc="min"))
            publication.add(channel)
            publication.deliver(100, subscription)

    def names(host):
        return sorted((counter.type, re.match(r"[\w-]+", counter.label)[0])
                      for counter in host.cnc.counters(*cnc.OF_STREAMS_AND_CHANNELS))

    assert names(bed.ramjet) == names(bed.stock)
    end = publication.status.position
    for name in ("pub-pos", "snd-pos", "rcv-hwm", "rcv-pos", "sub-pos"):
        wait(lambda name=name: [counter.value for host in hosts for counter in host.cnc.counters()
                                if counter.label.startswith(name)] == [end, end], name)


@both_releases
def test_error_stat(bed, version):
    host = bed.ramjet
    channel = udp(endpoint=host.endpoint())
    host.expected_errors = [channel]
    host.java.subscribe(channel + "|tags=1")
    for _ in range(2):
        with pytest.raises(Refused):
            host.java.subscribe(channel + "|tags=2")
    entries = tool(host, version, "ErrorStat").split("\n\n")
    entry = next(entry for entry in entries if channel in entry)
    assert "Address already in use" in entry and entry.strip().startswith("2 observations")


@both_releases
def test_loss_stat(bed, version):
    channel = udp(endpoint=bed.ramjet.endpoint())
    subscription = bed.ramjet.java.subscribe(channel, stream=78)
    publication = bed.stock.java.publish(channel, stream=78)
    publication.connected()
    bed.switch.lose(bed.stock, percent=10)
    publication.deliver(200, subscription)
    status = subscription.status

    rows = [line.split(",") for line in tool(bed.ramjet, version, "LossStat").splitlines()]
    row = next(row for row in rows if channel in row)
    assert int(row[0]) > 0 and int(row[1]) >= 32
    assert row[4:] == [str(status.session), "78", channel, status.source]


def test_driver_tool(own_bed):
    host = own_bed.add_ramjet("ramjet", {
        "aeron.driver.termination.validator": "io.aeron.driver.DefaultAllowTerminationValidator"})
    assert int(tool(host, CURRENT, "DriverTool", "pid")) == host.driver.child.pid
    assert f"PID: {host.driver.child.pid}" in tool(host, OLDEST, "DriverTool")
    tool(host, CURRENT, "DriverTool", "terminate")
    wait(lambda: host.driver.child.poll() is not None, "the driver to exit")
    assert host.driver.child.returncode == 0


@pytest.mark.parametrize("client", ["java", "old_java"])
def test_stock_client_maps_huge_pages(bed, client):
    if not bed.options.hugepages:
        pytest.skip("reserving huge pages needs root")
    peer = getattr(bed.ramjet, client)
    subscription = peer.subscribe("aeron:ipc", stream=79)
    peer.publish("aeron:ipc", stream=79).deliver(300, subscription)
    maps = pathlib.Path(f"/proc/{peer.process.child.pid}/smaps").read_text()
    for name in ("cnc.dat", ".logbuffer"):
        assert re.search(rf"{name}\nSize:.*\nKernelPageSize: +2048 kB", maps), name
