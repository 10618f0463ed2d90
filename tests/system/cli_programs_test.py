"""What every installed program owes its user: help, a version, a manual page and completion."""
import os
import re
import signal
import socket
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


@pytest.mark.parametrize("example", sorted(DEPLOY.glob("examples/*.properties")),
                         ids=lambda path: path.name)
def test_the_example_settings_are_accepted(example):
    done = run(BUILD / PROGRAMS["ramjetd"] / "ramjetd", "--check", example)
    assert (done.returncode, done.stderr) == (0, "")


def test_only_a_bad_setting_has_the_status_that_stops_restarts(tmp_path):
    ramjetd = BUILD / PROGRAMS["ramjetd"] / "ramjetd", f"-Daeron.dir={tmp_path}/aeron"
    done = run(*ramjetd, "--check", "-Dramjet.port.0.device=net_bonding0",
               "-Dramjet.port.0.address=10.9.0.1/24")
    assert done.returncode == 2 and "ramjet.port.0.device" in done.stderr
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        done = run(*ramjetd, "-Daeron.name.resolver.supplier=driver",
                   "-Daeron.driver.resolver.name=a",
                   "-Daeron.driver.resolver.interface={}:{}".format(*taken.getsockname()))
    assert done.returncode == 1 and "in use" in done.stderr
