#!/usr/bin/env python3
"""Checks that includes point only down the table of folders in docs/architecture.md.

Folders on one row may not include each other. DPDK is for the driver and the bare-port floor.
"""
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


def faults_in(path: str, ranks: dict[str, int]) -> list[str]:
    def folder_of(name: str) -> str:
        return next((folder for folder in ranks if name.startswith(folder)), "")

    own = folder_of(path)
    if not own:
        return [f"{path}: its folder is not in the table"]
    faults = []
    for name in re.findall(r'^\s*#\s*include ["<](.*?)[">]', (ROOT / path).read_text(), re.M):
        other = folder_of(name)
        is_wrong = (name.startswith(("../", "tests/", "examples/"))
                    or (name.startswith("rte_") and not path.startswith(DPDK_USERS))
                    or (other not in ("", own) and ranks[other] <= ranks[own])
                    or (other == "client/" and own.startswith("dpdk_driver/")))
        if is_wrong:
            faults.append(f"{path}: it may not include {name}")
    return faults


def main() -> int:
    ranks = read_ranks()
    faults = [fault for top in sorted({folder.split("/")[0] for folder in ranks})
              for path in sorted((ROOT / top).rglob("*.[ch]"))
              for fault in faults_in(str(path.relative_to(ROOT)), ranks)]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
