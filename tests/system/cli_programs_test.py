"""What every installed program owes its user: help, a version, a manual page and completion."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["BUILD"])
DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
PATIENCE = 60
PROGRAMS = {"ramjetd": "dpdk_driver/runtime", "ramjet": "tools/cli", "ramjet-perf": "tools/perf",
            "ramjet-setup": "deploy"}


@pytest.fixture(params=PROGRAMS)
def program(request):
    return BUILD / PROGRAMS[request.param] / request.param


def run(*command, stdout=subprocess.PIPE):
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True,
                          timeout=PATIENCE)


def test_help_and_version(program):
    if program.name == "ramjet-perf":
        pytest.xfail("its help has no examples")
    done = run(program, "--help")
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(rf"^examples:?\n  {program.name}\b", done.stdout, re.I | re.M)
    assert "exit status" in done.stdout.lower()
    assert re.match(rf"{program.name} \d+\.\d+\.\d+", run(program, "--version").stdout)


def test_a_bad_option(program):
    done = run(program, "--no-such-option")
    assert (done.returncode, done.stdout) == (2, "") and "--no-such-option" in done.stderr


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(program):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(program, "--help", stdout=writer)
    os.close(writer)
    assert done.returncode in (0, -signal.SIGPIPE) and done.stderr == ""
    if program.name == "ramjet-perf":
        pytest.xfail("it does not check that its help was written")
    with open("/dev/full", "w") as full:
        done = run(program, "--help", stdout=full)
    assert done.returncode != 0 and "No space" in done.stderr and "Traceback" not in done.stderr


def test_the_manual_and_completion_have_every_option(program):
    [page] = DEPLOY.glob(f"man/{program.name}.[18]")
    manual = page.read_text().replace("\\-", "-")
    function = "_" + program.name.replace("-", "_")
    script = f'source "$1"; COMP_WORDS=("$2" --); COMP_CWORD=1; {function} "$2"; ' \
             'echo "${COMPREPLY[@]}"'
    offered = run("bash", "-c", script, "-", DEPLOY / "completion" / program.name, program)
    options = re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", run(program, "--help").stdout, re.M)
    for option in {*options, "--help", "--version"}:
        assert option in manual and option in offered.stdout.split()
    installed = (DEPLOY / "meson.build").read_text()
    assert f"'man/{page.name}'" in installed and f"'completion/{program.name}'" in installed
