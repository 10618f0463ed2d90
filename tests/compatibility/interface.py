"""Describes what a version offers its users as sets of facts, one to a line.

A later version is compatible if it still has each fact of the release.
"""
import json
import re
import subprocess
import time
from xml.etree import ElementTree

from installation import LIBRARIES, run

PERF_TASKS = [["latency", "--length", "32,64"], ["latency", "--rate", "1k", "--idle-streams", "1"],
              ["throughput", "--destinations", "2"], ["commands"], ["floor"], ["client"],
              ["recovery"], ["compare", "round-trip", "--rounds", "1"]]
# Their members are named by the data, or exist only on some hosts.
VARIABLE_MEMBERS = re.compile("^settings$|cache_trip_ns|governor|isolated_cpus|failure")


def describe_abi(installation, library, path):
    run("abidw", "--headers-dir", installation.include, "--drop-private-types",
        "--exported-interfaces-only", "--no-show-locs", "--no-corpus-path", "--no-comp-dir-path",
        "--no-elf-needed", "--short-locs", "--type-id-style", "hash", "--out-file", path,
        installation.lib / f"lib{library}.so")
    return path


def header_text(installation):
    text = "".join((installation.include / f"{name}.h").read_text() for name in LIBRARIES)
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def constants(installation, folder):
    """What a program has compiled in: each constant and prototype, and where each member is.

    abidiff sees no macro, no enumeration that a function returns as a number, nothing in a
    structure that it has been told may grow, and no function that gcc has merged with another."""
    text = header_text(installation)
    values = re.findall(r"^ +(RJ_\w+) = ", text, re.MULTILINE)
    values += re.findall(r"^#define (RJ_\w+) +[(\w][^_]", text, re.MULTILINE)
    values += [f"{name}(3)" for name in re.findall(r"#define (RJ_\w+)\(count\)", text)]
    values += [f"rj_offer_may_retry({result})" for result in range(-6, 1)]
    for library in LIBRARIES:
        tree = ElementTree.parse(describe_abi(installation, library, folder / "described.abi"))
        for record in tree.iter("class-decl"):
            name = record.get("name")
            for member in (item.get("name") for item in record.iter("var-decl")):
                if f"struct {name} {{" in text and not member.startswith("reserved"):
                    values += [f"offsetof(struct {name}, {member})",
                               f"sizeof(((struct {name} *)0)->{member})"]
    source = folder / "constants.c"
    source.write_text(
        "#include <ramjet.h>\n#include <ramjet_driver.h>\n#include <stdio.h>\nint main(void) {\n"
        + "".join(f'printf("{value} %lld\\n", (long long)({value}));\n' for value in values)
        + "}\n")
    program = installation.compile(source, folder / "constants", "-aux-info", folder / "declared")
    prototypes = re.findall(r"extern (.*\brj_\w+ \(.*)", (folder / "declared").read_text())
    return {*run(program).splitlines(), *prototypes}


def flags(installation):
    """Commands, tasks and options, from --help; and the defaults of ramjet-perf."""
    facts = set()
    pending = [["ramjet"], ["ramjetd"], ["ramjet-perf"], ["ramjet-setup"]]
    while pending:
        words = pending.pop()
        command = " ".join(words)
        text = run(installation.bin / words[0], *words[1:], "--help")
        if command in ("ramjet", "ramjet-perf"):
            names = re.findall(r"^  ([a-z]+)(?: \[\S+)?  ", text, re.MULTILINE)
            facts |= {f"{command} {name}" for name in names}
            pending += [[command, name] for name in names if command == "ramjet"]
        for line in re.findall(r"^ {2,6}(-.*)", text, re.MULTILINE):
            usage, _, meaning = line.partition("  ")
            names = re.findall(r"(?:^|, )(--?[a-z][a-z-]*)", usage)
            names += re.findall(r"also (-[a-zA-Z])", meaning)
            facts |= {f"{command} {name}" for name in names}
            if default := re.search(r"\(default (\d\w*)|(\w+) \(the default\)", meaning):
                facts.add(f"{command} {names[0]} defaults to {default[1] or default[2]}")
    return facts


def setting_defaults(installation):
    """Each setting as `name` or `name=default`."""
    text = run(installation.bin / "ramjetd", "--help")
    lines = re.findall(r"^  ((?:aeron|ramjet)\.\S+)$", text, re.MULTILINE)
    return set(lines) | {line.partition("=")[0] for line in lines}


def takes(installation, assignment):
    """Whether `ramjetd --check` knows this setting and finds nothing wrong with its value."""
    port = ["ramjet.port.0.device=net_null0", "ramjet.port.0.address=10.0.0.1/24"]
    printed = run(installation.bin / "ramjetd", "--check",
                  *("-D" + text for text in [*port, assignment]), status=None, env={})
    return assignment in printed.splitlines()


def setting_values(installation):
    """Each word, example and bound that --help gives for a setting, if the driver takes it."""
    text = run(installation.bin / "ramjetd", "--help").replace("\n      ", " ")
    candidates = set()
    for name, values in re.findall(r"^  ([\w.]+)\S* .* Takes (.*)\.$", text, re.MULTILINE):
        words = re.split(", | or ", values) + re.findall(r"(?:from|to) (-?\d\w*)", values)
        words += re.findall("such as (.*)", values)
        candidates |= {f"{name.replace('.N.', '.0.')}={word}" for word in words
                       if " " not in word or word[0].isdigit()}
    return {assignment for assignment in candidates if takes(installation, assignment)}


def members(path, value):
    """The path and type of everything in a JSON document."""
    if isinstance(value, dict):
        return set().union(*(members(f"{path}.{name}", member) for name, member in value.items()
                             if not VARIABLE_MEMBERS.search(name)))
    if isinstance(value, list):
        return set().union(*(members(f"{path}[]", item) for item in value))
    return set() if value is None else {f"{path} {type(value).__name__}"}


def perf_fields(installation):
    facts = set()
    for task in PERF_TASKS:
        printed = run(installation.bin / "ramjet-perf", *task, "--json", "--pages", "ordinary",
                      "--duration", "300ms", "--warm-up", "10ms", status=None)
        facts |= members(f"{task[0]} ", json.loads(printed))
    return facts


def metrics(text):
    facts = {f"metric {name} {kind}" for name, kind in re.findall(r"# TYPE (\w+) (\w+)", text)}
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", text, re.MULTILINE):
        facts |= {f"metric {name} label {label}" for label in re.findall(r'(\w+)="[^"]*"', labels)}
    return facts


def start_traffic(bed, driver, tools):
    """Gives every member something to say: lossy MDC and IPC, both held back, and an error."""
    bed.start("a", driver.bin / "ramjetd", tools, *bed.link(1), "ramjet.dpdk.prefix=a")
    bed.start("b", driver.bin / "ramjetd", tools, *bed.link(2), "ramjet.loss.rate=0.2",
              "ramjet.loss.frames=data")
    lines = bed.folder / "lines"
    lines.write_text("a line of a stream that is longer than every pipe and window\n" * 20000)
    cast = "aeron:udp?control=10.9.0.1:4000|control-mode=dynamic|fc=min"
    ramjet = tools.bin / "ramjet"
    for sink, channel, endpoint in ("b", cast, "|endpoint=10.9.0.2:0"), ("a", "aeron:ipc", ""):
        bed.spawn(sink, ramjet, "sub", channel + endpoint, "7", stdout=subprocess.PIPE)
        with lines.open() as source:
            bed.spawn("a", ramjet, "pub", channel, "7", stdin=source)
    bed.ask("a", tools, "sub", "aeron:udp?endpoint=nonsense", "7")


def watch_fields(bed, driver, tools, seconds):
    """Yields all the JSON members and metrics that have been seen so far, for that long."""
    start_traffic(bed, driver, tools)
    facts = members("doctor ", json.loads(
        bed.ask("c", tools, "doctor", "--json", "-Daeron.sender.cpu.affinity=1000")))
    for line in run("dpdk-telemetry.py", "--file-prefix", "a", env=bed.environment("a"),
                    input="/ramjet/info\n/ramjet/counters\n/ramjet/paths").splitlines():
        facts |= members("telemetry ", json.loads(line))
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for name in "a", "b":
            for command in ["stat", "--interval=20ms"], ["status"], ["errors"], ["loss"], \
                    ["neighbours"]:
                printed = bed.ask(name, tools, *command, "--json")
                facts |= members(f"{command[0]} ", json.loads(printed))
            facts |= metrics(bed.ask(name, tools, "stat", "--prometheus"))
        facts |= members("status ", json.loads(bed.ask("c", tools, "status", "--json")))
        yield facts
