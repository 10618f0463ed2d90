"""The README's demo: what it delivers, and that it leaves nothing behind however it ends."""
import contextlib
import os
import pathlib
import signal
import subprocess

import pytest

RUN = pathlib.Path(__file__).parents[2] / "tools/demo/run"


def arguments_in_group(group):
    """The command lines' words of the live processes in a process group."""
    words = []
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getpgid(int(process.name)) == group:
                words += filter(None, (process / "cmdline").read_text().split("\0"))
    return words


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM])
def test_demo(ending):
    with subprocess.Popen([RUN, os.environ["BUILD"]], stdout=subprocess.PIPE, text=True,
                          start_new_session=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as demo:
        assert any(line.startswith("Casting") for line in demo.stdout)
        os.killpg(demo.pid, signal.SIGSTOP)  # or it might finish first
        directory = next(word for word in arguments_in_group(demo.pid) if "-Daeron.dir=" in word)
        scratch = pathlib.Path(directory.partition("=")[2]).parent
        if ending:
            os.killpg(demo.pid, ending)
        os.killpg(demo.pid, signal.SIGCONT)
        output = demo.stdout.read()

    assert demo.returncode == (128 + ending if ending else 0)
    if not ending:
        assert output.count("500000 of 500000") == 2 and "Removed" in output and "p99" in output
        assert output.index("kill -KILL") < output.index("a new driver") < output.index("went on")
    assert not arguments_in_group(demo.pid)
    assert not scratch.exists()
    assert str(scratch) not in pathlib.Path("/proc/mounts").read_text()
