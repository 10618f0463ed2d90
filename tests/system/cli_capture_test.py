"""ramjet capture, as Wireshark reads it."""
import re
import signal
import socket
import struct
import subprocess
import time

import pytest

from cli_support import PATIENCE, RAMJET, eventually, need

pytest_plugins = ["cli_support"]
FIELDS = ["frame.interface_name", "frame.packet_flags_direction", "frame.protocols",
          "frame.time_epoch", "ip.src", "ip.dst", "ipv6.dst", "udp.dstport",
          "ip.checksum.status", "udp.checksum.status", "aeron.data.type", "aeron.setup.type",
          "aeron.sm.type", "aeron.nak.type", "data.data", "_ws.malformed"]
INBOUND, OUTBOUND = "0x00000001", "0x00000002"
BAD_CHECKSUM, GOOD_CHECKSUM = "0", "1"
COUNT = 1000  # more than a term, so that there is padding too


def begin(driver, *options, file=None):
    file = file or driver.directory.with_suffix(".pcapng")
    process = driver.spawn(RAMJET, "capture", *options, file, stdout=subprocess.PIPE,
                           stderr=subprocess.PIPE)
    assert process.stderr.readline().startswith(b"Capturing")
    return process


def finish(capture):
    capture.send_signal(signal.SIGINT)
    totals = capture.communicate(timeout=PATIENCE)[1]
    assert capture.returncode == 0 and b" 0 left out" in totals
    return capture.args[-1].read_bytes()


def dissect(*captures):
    """Each packet's fields. Captures may simply follow each other."""
    output = subprocess.run(
        [need("tshark"), "-n", "-r", "-", "--enable-heuristic", "aeron_udp", "-T", "fields",
         "-o", "udp.try_heuristic_first:TRUE", "-o", "ip.check_checksum:TRUE",
         "-o", "udp.check_checksum:TRUE", *(f"-e{field}" for field in FIELDS)],
        input=b"".join(captures), capture_output=True, timeout=PATIENCE, check=True).stdout
    packets = [dict(zip(FIELDS, line.split("\t"))) for line in output.decode().splitlines()]
    for packet in packets:
        assert packet["_ws.malformed"] == ""
        assert ":aeron" in packet["frame.protocols"] or ":arp" in packet["frame.protocols"]
        assert abs(float(packet["frame.time_epoch"]) - time.time()) < 600
    return packets


def having(packets, field, path, direction):
    return [packet for packet in packets if packet[field] and
            (packet["frame.interface_name"], packet["frame.packet_flags_direction"]) ==
            (path, direction)]


def lines_in(packets):
    return [bytes.fromhex(message) for packet in packets
            for message in packet["data.data"].split(",") if message]


def carry(sender, receiver, channel):
    subscriber = receiver.subscribe(channel, "--count", str(COUNT))
    if channel.endswith(":0"):
        channel = receiver.bound_channel()
    _, lines = sender.publish(channel, COUNT)
    assert subscriber.communicate(timeout=PATIENCE)[0] == lines
    return channel, set(lines.splitlines())


@pytest.mark.parametrize("mode", ["DEDICATED", "SHARED_NETWORK", "SHARED", "INVOKER"])
def test_a_port_and_the_kernel_in_every_mode(start_on_link, make_driver, mode):
    near = start_on_link(1, "aeron.threading.mode=" + mode)
    capture = begin(near)
    far = start_on_link(2, "ramjet.loss.rate=10%", "ramjet.loss.frames=data",
                        "aeron.cubiccongestioncontrol.measurertt=true")
    _, lines = carry(near, far, "aeron:udp?endpoint=10.9.0.2:4001|cc=cubic|gtag=5")
    channel, _ = carry(make_driver().start(), near, "aeron:udp?endpoint=127.0.0.1:0")
    packets = dissect(finish(capture))

    sent = having(packets, "aeron.data.type", "port0", OUTBOUND)
    assert set(lines_in(sent)) == lines
    assert {(packet["ip.src"], packet["ip.dst"], packet["udp.dstport"]) for packet in sent} == \
        {("10.9.0.1", "10.9.0.2", "4001")}
    assert having(packets, "aeron.setup.type", "port0", OUTBOUND)
    assert having(packets, "aeron.nak.type", "port0", INBOUND)
    assert any(":arp" in packet["frame.protocols"] for packet in packets)
    received = having(packets, "aeron.data.type", "kernel", INBOUND)
    assert set(lines_in(received)) == lines
    assert {f"aeron:udp?endpoint={packet['ip.dst']}:{packet['udp.dstport']}"
            for packet in received} == {channel}
    assert having(packets, "aeron.sm.type", "kernel", OUTBOUND)
    assert all(BAD_CHECKSUM not in (packet["ip.checksum.status"], packet["udp.checksum.status"])
               for packet in packets)
    eventually(lambda: not (near.directory / "capture.dat").exists())


def test_what_turns_round_inside_the_driver(start_on_link):
    driver = start_on_link(1, "aeron.threading.mode=DEDICATED")
    capture = begin(driver)
    _, lines = carry(driver, driver, "aeron:udp?endpoint=10.9.0.1:4001")
    packets = dissect(finish(capture))
    assert set(lines_in(having(packets, "aeron.data.type", "port0", OUTBOUND))) == lines


def test_ipv6_and_long_datagrams(make_driver):
    try:
        with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as probe:
            probe.bind(("::1", 0))
    except OSError:
        pytest.skip("this host has no IPv6 loopback")
    driver = make_driver().start("aeron.mtu.length=8k")
    capture = begin(driver)
    _, lines = carry(driver, driver, "aeron:udp?endpoint=[::1]:0")
    packets = dissect(finish(capture))
    assert set(lines_in(having(packets, "aeron.data.type", "kernel", INBOUND))) == lines
    assert all(packet["udp.checksum.status"] == GOOD_CHECKSUM for packet in packets)
    assert "::1" in {packet["ipv6.dst"] for packet in packets}


def test_a_stuck_reader_costs_only_its_own_packets(make_driver):
    driver = make_driver().start("aeron.term.buffer.length=1m")
    capture = begin(driver)
    capture.send_signal(signal.SIGSTOP)
    subscriber = driver.subscribe("aeron:udp?endpoint=127.0.0.1:0", "--count", "80000")
    _, lines = driver.publish(driver.bound_channel(), 80000)
    assert subscriber.communicate(timeout=PATIENCE)[0] == lines
    capture.send_signal(signal.SIGINT)
    capture.send_signal(signal.SIGCONT)
    totals = capture.communicate(timeout=PATIENCE)[1].split()
    assert capture.returncode == 0 and int(totals[0]) > 0 and int(totals[3]) > 0


def packets_of(capture):
    """The frame and the original length of each packet."""
    while capture:
        kind, length = struct.unpack_from("<II", capture)
        if kind == 6:
            kept, original = struct.unpack_from("<II", capture, 20)
            yield capture[28:28 + kept], original
        capture = capture[length:]


@pytest.mark.parametrize("vlan, extra", [(0, ""), (7, ""), (0, " and udp[udp[4] & 0] != 255")])
def test_a_filter_and_a_snap_length(start_on_link, vlan, extra):
    """The last filter has an offset that the packet gives, which the driver declines."""
    settings = [f"ramjet.port.0.vlan={vlan}"] * bool(vlan)
    near, far = start_on_link(1, *settings), start_on_link(2, *settings)
    file = near.directory.with_suffix(".pcapng")
    capture = near.spawn(RAMJET, "capture", "--snap-length", "60", "--filter",
                         "(dst port 4001 or dst host 127.0.0.2) and greater 100" + extra, file,
                         stderr=subprocess.PIPE)
    assert (b"cannot run this filter" in capture.stderr.readline()) == bool(extra)
    for channel in "127.0.0.2:0", "10.9.0.2:4001", "10.9.0.2:4002":
        carry(near, far, "aeron:udp?endpoint=" + channel)
    with open(near.directory / "capture.dat", "rb") as shared:
        rings = shared.read()
    # Only a driver that filters keeps the datagrams for 10.9.0.2:4002 out of its rings.
    assert bool(re.search(rb"\x0a\x09\x00\x02..\x0f\xa2", rings, re.DOTALL)) == bool(extra)
    packets = list(packets_of(finish(capture)))
    assert all(len(frame) == 60 and 100 <= original <= 1500 for frame, original in packets)
    untagged = [frame[4:] if frame[12:14] == b"\x81\x00" else frame for frame, _ in packets]
    seen = {(socket.inet_ntoa(frame[30:34]), frame[36:38] == b"\x0f\xa1") for frame in untagged}
    assert seen == {("10.9.0.2", True), ("127.0.0.2", False)}


def test_rotation_loses_nothing_and_keeps_the_newest(make_driver, tmp_path):
    driver = make_driver().start()
    capture = begin(driver, "--rotate-size", "32k", file=tmp_path / "all.pcapng")
    channel, lines = carry(driver, driver, "aeron:udp?endpoint=127.0.0.1:0")
    capture.send_signal(signal.SIGINT)
    assert capture.wait(PATIENCE) == 0
    files = [path.read_bytes() for path in sorted(tmp_path.glob("all_0*_*.pcapng"))]
    assert len(files) > 4 and all(30000 < len(file) <= 32768 for file in files[:-1])
    assert set(lines_in(dissect(*files))) == lines and dissect(files[1])

    driver.subscribe(channel)
    driver.publish(channel, 10 * COUNT)
    stranger = tmp_path / "last_00001_20200101000000.pcapng"
    stranger.touch()
    capture = begin(driver, "--rotate-time", "1ms", "--keep", "2", file=tmp_path / "last.pcapng")
    eventually(lambda: any(int(path.name[5:10]) > 3 for path in tmp_path.glob("last_*")))
    capture.send_signal(signal.SIGINT)
    assert capture.wait(PATIENCE) == 0
    first, older, newer = sorted(int(path.name[5:10]) for path in tmp_path.glob("last_*"))
    assert (first, older + 1) == (1, newer) and stranger.exists()


def test_a_successor_can_be_captured_and_has_measures_of_its_own(make_driver):
    driver = make_driver().start("ramjet.resume=on")
    driver.process.kill()
    driver.process.wait()
    inode = (driver.directory / "measures.dat").stat().st_ino
    driver.start("ramjet.resume=on")
    driver.run("capture", "--duration", "1ms", "--filter", "udp", "-")
    eventually(lambda: (driver.directory / "measures.dat").stat().st_ino != inode)
    eventually(lambda: driver.stat()["agents"][0]["cycle_time"]["sum_ns"] > 0)


def test_how_captures_end(make_driver):
    driver = make_driver()
    file = driver.directory / "capture.dat"
    assert b"no driver in" in driver.run("capture", "-", status=1).stderr
    driver.start()
    first = begin(driver)
    assert b"being captured already" in driver.run("capture", "-", status=1).stderr
    first.kill()
    eventually(lambda: not file.exists())
    assert driver.run("capture", "--duration", "10ms", "-").stdout.startswith(b"\n\r\r\n")
    assert b"No space" in driver.run("capture", "/dev/full", status=1).stderr
    assert b"cannot write to" in driver.run("capture", driver.directory, status=1).stderr

    driver.subscribe("aeron:udp?endpoint=127.0.0.1:0")
    driver.publish(driver.bound_channel(), 10 * COUNT)
    assert len(dissect(driver.run("capture", "--count", "3", "-").stdout)) == 3
    cut = begin(driver, file="-")
    cut.stdout.close()
    assert cut.wait(PATIENCE) == -signal.SIGPIPE

    for stop in signal.SIGKILL, signal.SIGTERM:
        last = begin(driver)
        driver.process.send_signal(stop)
        assert b"driver has ended" in last.communicate(timeout=PATIENCE)[1]
        driver.process.wait(PATIENCE)
        driver.start()
        assert last.returncode == 1 and not file.exists()
