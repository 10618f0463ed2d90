#!/usr/bin/env python3
"""Sums up meson's test logs: why each test was skipped or failed, and the totals.

With CI=true a skipped test counts as failed, since CI must run everything.
"""
import argparse
import json
import os
import pathlib
import re
import sys


def last_line(text: str) -> str:
    return (text.strip().splitlines() or ["no reason given"])[-1]


def causes(output: str) -> str:
    """What pytest and cmocka said of the cases that failed. A long log's end may be all that is
    kept, and a test's own output is far above it."""
    said = re.findall(r"^(?:FAILED |ERROR |E  |\[ +(?:ERROR|LINE|FAILED) +\]).*", output, re.M)
    return "".join(f"\n    {line[:300]}" for line in list(dict.fromkeys(said))[-12:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", type=pathlib.Path, metavar="testlog.json")
    parser.add_argument("--passed", action="append", default=[], metavar="CHECK",
                        help="count another check as passed")
    parser.add_argument("--failed", action="append", default=[], metavar="CHECK",
                        help="count another check as failed")
    arguments = parser.parse_args()
    passed: list[str] = arguments.passed
    failed: list[str] = arguments.failed
    skipped: list[str] = []

    for log in arguments.logs:
        for line in log.read_text().splitlines():
            test = json.loads(line)
            name = f"{test['name']} in {log.parent.parent}"
            if test["result"] in ("OK", "EXPECTEDFAIL"):
                passed.append(name)
            elif test["result"] == "SKIP":
                print(f"Skipped {name}: {last_line(test['stdout'] + test.get('stderr', ''))}")
                (failed if os.environ.get("CI") == "true" else skipped).append(name)
            else:
                failed.append(name + causes(test["stdout"] + test.get("stderr", "")))

    for name in failed:
        print(f"Failed: {name}")
    print(f"{len(passed)} passed, {len(failed)} failed"
          + (f", {len(skipped)} skipped" if skipped else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
