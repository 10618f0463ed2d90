#!/usr/bin/env python3
"""Sums up meson's test logs: why each test was skipped, which failed, and the totals.

With CI=true a skipped test counts as failed, since CI must run everything.
"""
import argparse
import json
import os
import pathlib
import sys


def last_line(text: str) -> str:
    return (text.strip().splitlines() or ["no reason given"])[-1]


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
                failed.append(name)

    for name in failed:
        print(f"Failed: {name}")
    print(f"{len(passed)} passed, {len(failed)} failed"
          + (f", {len(skipped)} skipped" if skipped else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
