#!/usr/bin/env python3
"""Checks that includes point only down the table of folders in docs/architecture.md, and form no
circle inside a folder, where foo.c and foo.h count as one unit.

Folders on one row may not include each other. DPDK is for the driver and the bare-port floor.
"""
import graphlib
import pathlib
import re
import sys

ROOT = pathlib.Path(__file__).resolve().parents[1]
DPDK_USERS = ("dpdk_driver/", "tools/perf/")


def read_ranks() -> dict[str, int]:
    """Each folder's row. A later name on a row is a sibling of the first."""
    table = (ROOT / "docs/architecture.md").read_text().split("\n## Folders\n")[1].split("\n## ")[0]
    ranks: dict[str, int] = {}
    for rank, cell in enumerate(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)):
        names = re.findall("`(.*?)`", cell)
        parent = pathlib.PurePath(names[0]).parent
        ranks |= {f"{parent / pathlib.PurePath(name).name}/": rank for name in names}
    return ranks


def read_includes(ranks: dict[str, int]) -> dict[str, list[str]]:
    """What each source file includes. A file beside it is named from the root, like the rest."""
    includes = {}
    for top in sorted({folder.split("/")[0] for folder in ranks}):
        for path in sorted([*(ROOT / top).rglob("*.[ch]"), *(ROOT / top).rglob("*.cpp")]):
            found = re.findall(r'^\s*#\s*include (["<])(.*?)[">]', path.read_text(), re.MULTILINE)
            here = path.parent.relative_to(ROOT)
            includes[str(here / path.name)] = [
                f"{here}/{name}" if mark == '"' and (path.parent / name).exists() else name
                for mark, name in found]
    return includes


def folder_of(path: str, ranks: dict[str, int]) -> str:
    return max((folder for folder in ranks if path.startswith(folder)), key=len, default="")


def faults_in(path: str, names: list[str], ranks: dict[str, int]) -> list[str]:
    own = folder_of(path, ranks)
    if not own:
        return [f"{path}: its folder is not in the table"]
    faults = []
    for name in names:
        other = folder_of(name, ranks)
        is_wrong = ("../" in name or name.startswith(("tests/", "examples/"))
                    or (name.startswith("rte_") and not path.startswith(DPDK_USERS))
                    or (other not in ("", own) and ranks[other] <= ranks[own])
                    or (other.startswith("client/") and own.startswith("dpdk_driver/")))
        if is_wrong:
            faults.append(f"{path}: it may not include {name}")
    return faults


def circles_in(includes: dict[str, list[str]]) -> list[str]:
    """Each circle that is found is cut at one include, until none is left."""
    units: dict[str, list[str]] = {}
    for path, names in includes.items():
        units.setdefault(path[:-2], []).extend(
            name[:-2] for name in names if name in includes and name[:-2] != path[:-2])
    circles: list[str] = []
    while True:
        try:
            graphlib.TopologicalSorter(units).prepare()
            return circles
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            circles.append("a circle of includes: " + " -> ".join(circle))
            units[circle[0]] = [unit for unit in units[circle[0]] if unit != circle[1]]


def main() -> int:
    ranks = read_ranks()
    includes = read_includes(ranks)
    faults = [fault for path, names in includes.items() for fault in faults_in(path, names, ranks)]
    faults += circles_in(includes)
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
