"""Today's build has all that was recorded of the release. It may have more."""
import re

import pytest

import interface
from installation import BASELINE, HERE, LIBRARIES, PATIENCE, PROJECT, run

# Capacities, so that whatever fitted in the release still does. CHANGELOG.md lists them.
RAISED_DEFAULTS = {
    "aeron.conductor.buffer.length=1m": "aeron.conductor.buffer.length=8m",
    "aeron.clients.buffer.length=1m": "aeron.clients.buffer.length=16m",
    "ramjet.limit.held.commands=4096": "ramjet.limit.held.commands=32768",
}


def recorded(name):
    facts = set((BASELINE / f"{name}.txt").read_text().splitlines())
    assert facts
    return facts


def check(name, facts):
    lost = sorted(recorded(name) - facts)
    if lost:
        pytest.fail(f"Of {name}.txt, these no longer hold:\n" + "\n".join(lost), pytrace=False)


def exported(*nm_arguments):
    lines = run("nm", "--defined-only", *nm_arguments).splitlines()
    return {words[2] for words in map(str.split, lines) if len(words) == 3 and words[1] != "A"}


@pytest.mark.parametrize("library", LIBRARIES)
def test_abi(today, library, tmp_path):
    described = interface.describe_abi(today, library, tmp_path / "today.abi")
    # abidiff takes a versioned symbol for the release's plain one, but then compares no types.
    text = re.sub(r"@@\w+_0\.1| version='\w+_0\.1' is-default-version='yes'", "",
                  described.read_text())
    described.write_text(text)
    assert "elf-symbol-id" in text, "the build needs debugging information"
    run("abidiff", "--no-added-syms", "--no-default-suppression", "--suppressions",
        HERE / "growth.abignore", BASELINE / f"lib{library}.abi", described)


@pytest.mark.parametrize("library, package",
                         [("ramjet", "libramjet0"), ("ramjet_driver", "libramjet-driver0")])
def test_a_library_exports_its_header_and_no_more(today, release, library, package):
    header = re.sub(r"/\*.*?\*/|(typedef|static inline) .*?[;{]", "",
                    (today.include / f"{library}.h").read_text().split('extern "C++"')[0],
                    flags=re.DOTALL)
    declared = set(re.findall(r"\b(rj_\w+)\(", header))
    nodes = dict(name.split("@@") for name in exported("-D", today.lib / f"lib{library}.so"))
    assert nodes.keys() == declared
    assert exported("-g", today.lib / f"lib{library}.a") == declared

    in_first_node = {name for name, node in nodes.items() if node.endswith("_0.1")}
    assert in_first_node == exported("-D", release.lib / f"lib{library}.so")
    packaged = re.findall(r"\(symver\)(\S+)", (PROJECT / f"debian/{package}.symbols").read_text())
    assert set(nodes.values()) <= set(packaged)


def test_constants(today, tmp_path):
    check("constants", interface.constants(today, tmp_path))


def test_flags(today):
    check("flags", interface.flags(today))


def test_settings(today):
    defaults = interface.setting_defaults(today)
    check("settings", defaults | {old for old, new in RAISED_DEFAULTS.items() if new in defaults})
    check("setting-values",
          {value for value in recorded("setting-values") if interface.takes(today, value)})


def test_the_settings_files_of_the_release_are_read_whole(today, release):
    def given(installation, path):
        printed = run(installation.bin / "ramjetd", "--check", path, env={})
        return sorted(line for line in printed.splitlines() if not line.startswith("#"))

    paths = list(release.prefix.rglob("*.properties"))
    assert paths
    for path in paths:
        assert given(today, path) == given(release, path)


def test_perf_fields(today):
    # On a busy host a short run can end without a sample, and so without its times.
    facts = set()
    for _ in range(3):
        if not facts >= recorded("perf-fields"):
            facts |= interface.perf_fields(today)
    check("perf-fields", facts)


@pytest.mark.parametrize("driver, tools",
                         [("today", "today"), ("today", "release"), ("release", "today")])
def test_fields_and_metrics(request, bed, driver, tools):
    driver, tools = map(request.getfixturevalue, (driver, tools))
    for facts in interface.watch_fields(bed, driver, tools, PATIENCE):
        if facts >= recorded("fields"):
            break
    check("fields", facts)
