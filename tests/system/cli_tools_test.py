"""The operator's tools, against live drivers on IPC, loopback and memif."""
import fcntl
import http.client
import json
import mmap
import os
import pty
import re
import select
import signal
import socket
import struct
import subprocess
import termios
from pathlib import Path

import pytest

from cli_support import PATIENCE, RAMJET, eventually, need

pytest_plugins = ["cli_support"]
SOURCE = Path(__file__).resolve().parents[2]
COMMANDS = ["stat", "status", "errors", "loss", "neighbours", "capture", "trace", "exporter",
            "pub", "sub", "doctor"]
ALIAS = b'a"b\\c\nd\x1b[31m\xc2\x9b\xff%s'
IPC = "aeron:ipc?term-length=64k"
ANY_PORT = "aeron:udp?endpoint=127.0.0.1:0"


def is_plain(output):
    return re.fullmatch(rb"[ -~\n]*", output) is not None


@pytest.fixture(params=["ramjet"] + ["stock"] * ("STOCK_BUILD" in os.environ))
def either(request, make_driver):
    """STOCK_BUILD may name a build of the C driver. The interop suite covers the Java one."""
    if request.param == "ramjet":
        return make_driver().start()
    return make_driver().start(program=os.environ["STOCK_BUILD"] + "/binaries/aeronmd")


def promtool(*arguments, **options):
    done = subprocess.run([need("promtool"), *arguments], capture_output=True, timeout=PATIENCE,
                          **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_slow_subscriber_is_named_and_loses_nothing(either):
    publisher, lines = either.publish(IPC)
    assert either.stream("ipc", "no_subscriber")["connected"] is False
    slow = either.subscribe(IPC, "--count", "10000")
    eventually(lambda: re.search(rb"held back by subscriber \d+ of client \d+.*: ramjet sub",
                                 either.run("stat", "--interval", "20ms").stdout))
    stream = either.stream("ipc", "subscriber")
    client = stream["held_back_by"]["subscriber"]["client"]
    assert client["name"] == "ramjet sub" and client["pid"] in (slow.pid, None)
    assert stream["lag_bytes"] > 0 and stream["path"] == "ipc" and stream["stream_id"] == 7
    assert slow.communicate(timeout=PATIENCE)[0] == lines
    assert publisher.wait(PATIENCE) == 0 and slow.returncode == 0


def test_the_slower_of_two_is_blamed(make_driver):
    driver = make_driver().start()
    driver.spawn(RAMJET, "sub", IPC, "7", stdout=subprocess.DEVNULL)
    slow = driver.subscribe(IPC)
    driver.publish(IPC)
    eventually(lambda: driver.stream("ipc", "subscriber")["held_back_by"]["subscriber"]["client"]
               ["pid"] == slow.pid)


def test_the_class_of_a_limited_stream_is_shown(make_driver):
    driver = make_driver().start("ramjet.traffic.rules=stream-id=7 max-rate=1k")
    driver.spawn(RAMJET, "sub", ANY_PORT, "7", stdout=subprocess.DEVNULL)
    driver.publish(driver.bound_channel() + "|priority=low")
    assert driver.stream("send", "driver")["traffic_class"] == "priority=low|max-rate=1024"
    eventually(lambda: b"it has priority=low|" in driver.run("stat", "--interval", "1ms").stdout)


def test_both_ends_of_a_udp_stream(either):
    subscriber = either.subscribe(ANY_PORT, "--count", "10000")
    channel = either.bound_channel()
    _, lines = either.publish(channel)
    sent = either.stream("send", "receiver")
    assert channel.endswith(sent["held_back_by"]["address"]) and sent["path"] == "kernel"
    received = either.stream("receive", "subscriber")
    assert received["path"] == "kernel" and channel.endswith(received["sockets"][0]["address"])
    assert received["session_id"] == sent["session_id"]
    assert all(path["counters"]["device_sent_bytes"] > 0 for path in either.stat()["paths"])
    assert either.json("neighbours") == {"neighbours": []}
    assert subscriber.communicate(timeout=PATIENCE)[0] == lines


def test_ports_destinations_loss_and_a_missing_link(start_on_link):
    sender = start_on_link(1)
    assert sender.json("status", "--stall", "60s")["problems"] == ["the link of port0 is down"]
    receiver = start_on_link(2, "ramjet.loss.rate=5%", "ramjet.loss.frames=data")
    eventually(lambda: sender.json("status")["healthy"])
    assert receiver.run("loss").stdout == b"No loss.\n"

    channel = "aeron:udp?endpoint=10.9.0.2:4001|control=10.9.0.1:4000|control-mode=dynamic"
    subscriber = receiver.subscribe(channel, "--count", "10000")
    _, lines = sender.publish("aeron:udp?control=10.9.0.1:4000|control-mode=dynamic")
    sent = sender.stream("send", "receiver")
    assert (sent["path"], sent["destinations"]) == ("port0", 1)
    eventually(lambda: receiver.stream("receive")["gap_bytes"] > 0)
    assert receiver.stream("receive")["path"] == "port0"
    eventually(lambda: sender.stream("send")["retransmitted_bytes"] > 0)
    assert subscriber.communicate(timeout=PATIENCE)[0] == lines

    [loss] = receiver.json("loss")["losses"]
    assert (loss["channel"], loss["source"], loss["stream_id"]) == (channel, "10.9.0.1:4000", 7)
    assert loss["gaps"] > 0 and channel.encode() in receiver.run("loss").stdout
    port = {path["name"]: path for path in sender.stat()["paths"]}["port0"]
    assert port["counters"]["sent_datagrams"] > 700 and "sent_datagrams" in port["per_second"]
    for driver in sender, receiver:
        promtool("check", "metrics", input=driver.run("stat", "--prometheus").stdout)


def test_the_slowest_receiver_of_a_group_is_named(make_driver):
    sender, quick, slow = (make_driver().start() for _ in range(3))
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        control = "aeron:udp?control=127.0.0.1:%d|control-mode=dynamic" % probe.getsockname()[1]
    sender.publish(control + "|fc=min,g:/2,t:60s")
    quick.spawn(RAMJET, "sub", control + "|endpoint=127.0.0.1:0", "7", stdout=subprocess.DEVNULL)
    slow.subscribe(control + "|endpoint=127.0.0.1:0")
    address = slow.stream("receive", "subscriber")["sockets"][0]["address"]
    eventually(lambda: sender.stream("send", "receiver")["held_back_by"]["address"] == address)
    assert b"window, at " + address.encode() in sender.run("stat", "--interval", "1ms").stdout


def test_neighbours_of_every_kind(start_on_link):
    driver = start_on_link(1, "ramjet.port.0.neighbours=10.9.0.10=02:00:00:00:00:0a")
    start_on_link(2, "ramjet.port.0.mac=02:00:00:00:00:02")
    for host in 3, 2:
        driver.publish(f"aeron:udp?endpoint=10.9.0.{host}:4001")
    expected = [["port0", "10.9.0.2", "02:00:00:00:00:02", "reachable"],
                ["port0", "10.9.0.3", None, "failed"],
                ["port0", "10.9.0.10", "02:00:00:00:00:0a", "static"]]
    eventually(lambda: [[row[name] for name in ("path", "address", "mac", "state")]
                        for row in driver.json("neighbours")["neighbours"]] == expected)
    driver.process.kill()
    assert [line.split() for line in driver.run("neighbours", text=True).stdout.splitlines()[1:]] \
        == [[cell or "-" for cell in row] for row in expected]


def test_a_hostile_alias_stays_text(make_driver):
    driver = make_driver().start()
    driver.subscribe(IPC.encode() + b"|alias=" + ALIAS)
    driver.publish(IPC.encode() + b"|alias=" + ALIAS)
    assert driver.stream("ipc", "subscriber")["channel"].endswith(ALIAS.decode(errors="replace"))
    refusal = driver.run("sub", b"aeron:udp?endpoint=|alias=" + ALIAS, "7", status=1).stderr
    assert is_plain(refusal) and refusal.count(b"\n") == 1
    [error] = driver.json("errors")["errors"]
    assert error["count"] == 1 and "endpoint" in error["text"]
    for command in ["stat", "--json"], ["errors"], ["errors", "--json"]:
        assert is_plain(driver.run(*command).stdout)
    assert rb'a"b\c\x0ad\x1b[31m' in driver.run("stat", "--interval", "1ms").stdout
    metrics = driver.run("stat", "--prometheus").stdout
    assert rb'a\"b\\c\\x0ad\\x1b[31m\\x9b' in metrics
    promtool("check", "metrics", input=metrics)


@pytest.mark.parametrize("columns", [80, 160])
def test_the_live_view_fits_and_restores_the_terminal(make_driver, columns):
    driver = make_driver().start()
    driver.publish(IPC.encode() + b"|alias=" + ALIAS + b"x" * 200)
    driver.publish("aeron:udp?control-mode=manual|fc=min,t:60s|term-length=64k|mtu=1408|eos=true|"
                   "linger=1s|sparse=false|ssc=false|alias=orders-to-london|max-resend=2")
    driver.stream("send")
    driver.stream("ipc")
    near, far = pty.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    before = termios.tcgetattr(far)
    view = driver.spawn(RAMJET, "stat", "--interval", "100ms", stdin=far, stdout=far)
    shown = bytearray()

    def shows(text, times):
        if select.select([near], [], [], 0)[0]:
            shown.extend(os.read(near, 65536))
        return shown.count(text) >= times
    eventually(lambda: shows(b"q quits", 2))
    os.write(near, b"q")
    eventually(lambda: shows(b"\x1b[?1049l", 1))
    assert view.wait(PATIENCE) == 0 and termios.tcgetattr(far) == before
    lines = re.findall(rb"\x1b\[K(.*?)\r\n", shown)
    assert max(map(len, lines)) == columns and all(map(is_plain, lines))
    assert (b"SESSION" in shown) == (columns == 160) and b"%" in shown
    assert (b" orders-to-london control-mode=" if columns == 80 else
            b" aeron:udp?alias=orders-to-london|control-mode=") in shown


def test_status_follows_a_drivers_life(make_driver):
    driver = make_driver()
    for command in "stat", "errors", "loss", "neighbours", "trace":
        assert b"no driver in" in driver.run(command, status=1).stderr
    assert b"no driver in" in driver.run("status", status=1).stdout
    driver.start()
    assert driver.run("status", "--quiet", "--stall", "60s").stdout == b""
    subscriber = driver.subscribe(IPC)
    publisher, _ = driver.publish(IPC + "|alias=kept")
    driver.stream("ipc", "subscriber")
    driver.process.send_signal(signal.SIGSTOP)
    eventually(lambda: driver.state() == "stalled")
    driver.run("status", status=1)
    driver.process.kill()
    driver.process.wait()
    assert driver.state() == "dead" and b"alias=kept" in driver.run("stat").stdout
    subscriber.communicate(timeout=PATIENCE)
    assert publisher.wait(PATIENCE) == 1 and subscriber.returncode == 1
    driver.start().process.terminate()
    driver.process.wait(PATIENCE)
    assert driver.stat()["driver"]["state"] == "stopped"
    driver.run("errors")
    (driver.directory / "cnc.dat").write_bytes(b"\xff" * 4096)
    driver.run("stat", status=1)


@pytest.mark.parametrize("setting", ["on", "off"])
def test_the_trace_is_switched_while_running(make_driver, setting):
    driver = make_driver().start("ramjet.trace=" + setting)
    assert driver.run("trace").stdout.decode() == setting + "\n"
    for switch, alias in ("off", "unseen"), ("on", "shown"):
        driver.run("trace", switch)
        driver.run("pub", f"{IPC}|alias={alias}", "7", input=b"")
    eventually(lambda: "alias=shown" in driver.log.read_text())
    assert "alias=unseen" not in driver.log.read_text()
    driver.process.kill()
    driver.process.wait()
    assert b"is dead" in driver.run("trace", "off", status=1).stderr


def test_lines_at_their_limits(make_driver):
    driver = make_driver().start()
    assert b"no subscriber" in driver.run("pub", "--timeout", "50ms", IPC, "7", input=b"a\n",
                                          status=1).stderr
    assert b"no message" in driver.run("sub", "--timeout", "50ms", IPC, "8", status=1).stderr
    subscriber = driver.subscribe(IPC, "--count", "5")
    lines = b"\n\0\xff\r\n" + b"x" * 8192 + b"\nlast"
    driver.run("pub", IPC, "7", input=lines)
    assert b"line 2 is longer than 8192" in driver.run(
        "pub", IPC, "7", input=b"last\n" + b"x" * 8193, status=1).stderr
    assert subscriber.communicate(timeout=PATIENCE)[0] == lines + b"\nlast\n"


def test_pipes(make_driver):
    driver = make_driver().start()
    reports = driver.run("stat", "--json", "--count", "3", "--interval", "5ms").stdout
    assert [json.loads(line)["driver"]["pid"] for line in reports.splitlines()] == \
        [driver.process.pid] * 3
    cut = driver.spawn(RAMJET, "stat", "--count", "9999", "--interval", "5ms",
                       stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    cut.stdout.close()
    assert cut.wait(PATIENCE) == -signal.SIGPIPE and cut.stderr.read() == b""
    with open("/dev/full", "w") as full:
        assert driver.spawn(RAMJET, "errors", stdout=full).wait(PATIENCE) == 1


def test_the_exporter_outlasts_drivers(make_driver):
    driver = make_driver()
    exporter = driver.spawn(RAMJET, "exporter", "--listen", "127.0.0.1:0", stdout=subprocess.PIPE)
    address = re.search(r"//(.*)/metrics", exporter.stdout.readline().decode())[1]

    def ask(method, path):
        connection = http.client.HTTPConnection(address, timeout=PATIENCE)
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read()
    assert ask("GET", "/metrics")[1].endswith(b"\nramjet_up 0\n")
    assert (ask("GET", "/")[0], ask("POST", "/metrics")[0]) == (404, 405)
    driver.start()
    status, metrics = ask("GET", "/metrics")
    assert status == 200 and b"\nramjet_up 1\n" in metrics
    driver.process.kill()
    eventually(lambda: b"\nramjet_up 0\n" in ask("GET", "/metrics")[1])
    assert b"in use" in driver.run("exporter", "--listen", address, status=1).stderr
    exporter.terminate()
    assert exporter.wait(PATIENCE) == 0
    promtool("check", "metrics", input=metrics)


def test_queues_and_command_latency(make_driver):
    driver = make_driver().start()
    subscriber = driver.subscribe(IPC)
    assert [bucket["up_to_ns"] for bucket in driver.stat()["command_latency"]["buckets"]] == [
        10**power for power in range(4, 11)] + [None]
    eventually(lambda: any(b["count"] for b in driver.stat()["command_latency"]["buckets"]))
    eventually(lambda: [client["name"] for client in driver.stat()["clients"]] == ["ramjet sub"])

    # A stopped driver leaves its counters as they are set here.
    driver.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, driver.process.pid, os.WSTOPPED)
    with open(driver.directory / "cnc.dat", "r+b") as file, mmap.mmap(file.fileno(), 0) as cnc:
        ring, events, metadata = struct.unpack_from("<3i", cnc, 4)
        labels = 128 + ring + events
        for label, value in {b"client-queue": 7, b"Commands that took up to 10 us": 100,
                             b"Commands that took over 10 s": 3,
                             b"Time that commands took": 45 * 10**9}.items():
            number = (cnc.find(label, labels) - labels) // 512
            struct.pack_into("<q", cnc, labels + metadata + 128 * number, value)
    snapshot = driver.stat()
    (client,) = snapshot["clients"]
    assert client["queued_commands"] == 7
    page = driver.run("stat", "--interval", "20ms").stdout.decode()
    assert re.search(rf"{client['id']} +{subscriber.pid} +7  ramjet sub\n", page)
    assert re.search(r"LONGER\ncommands +100( +\d+){6} +3\n", page)

    metrics = driver.run("stat", "--prometheus").stdout
    count = sum(bucket["count"] for bucket in snapshot["command_latency"]["buckets"])
    name = "ramjet_command_latency_seconds"
    assert {f'{name}_bucket{{le="1e-05"}} 100', f'{name}_bucket{{le="10"}} {count - 3}',
            f'{name}_bucket{{le="+Inf"}} {count}', f"{name}_count {count}", f"{name}_sum 45",
            f'ramjet_client_queued_commands{{id="{client["id"]}",name="ramjet sub"}} 7',
            "ramjet_ring_overruns_total 0"} <= set(metrics.decode().splitlines())
    assert b"commands_within" not in metrics
    promtool("check", "metrics", input=metrics)


def test_the_alert_rules():
    promtool("check", "rules", SOURCE / "deploy/prometheus/alerts.yml")
    promtool("test", "rules", SOURCE / "tests/system/cli_alerts.yml")


def completions(*words):
    script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ramjet "$1"; ' \
             'echo "${COMPREPLY[@]}"'
    return subprocess.check_output(["bash", "-c", script, "-", SOURCE / "deploy/completion/ramjet",
                                    RAMJET, *words], text=True, timeout=PATIENCE).split()


def test_help_manual_and_completion_agree(make_driver):
    driver = make_driver()
    manual = (SOURCE / "deploy/man/ramjet.1").read_text().replace("\\-", "-")
    assert completions("") == COMMANDS + ["qualify", "--help", "--version"]
    assert re.fullmatch(rb"ramjet \d+\.\d+\.\d+\n", driver.run("--version").stdout)
    for command in COMMANDS:
        text = driver.run(command, "--help").stdout.decode()
        assert "Examples:" in text and "Exit status:" in text
        assert max(map(len, text.splitlines())) <= 80
        options = completions(command, "--")
        assert "--help" in options and all(word in manual for word in [command, *options])


@pytest.mark.parametrize("line", [
    "", "top", "stat extra", "stat --listen x", "stat --dir", "stat --interval 0",
    "stat --interval nan", "stat --count 1x", "stat --json --prometheus", "pub aeron:ipc",
    "trace maybe", "capture", "capture a b", "capture --duration 0 a", "neighbours all",
    "capture --filter prot a", "capture --keep 2 a", "capture --rotate-size 1m -",
    "capture --rotate-size 1x a", "capture --snap-length 0 a", "capture --snap-length 262145 a",
    "sub aeron:ipc 4294967296", "exporter --listen 80", "exporter --listen 127.0.0.1:65536"])
def test_a_bad_command_line(make_driver, line):
    done = make_driver().run(*line.split(), status=2)
    assert done.stdout == b"" and done.stderr != b""
