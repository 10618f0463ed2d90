"""Child processes with their logs, and waiting."""
import subprocess
import time

DEADLINE = 40


def run(*command, stdin=None):
    """The output of a command that must succeed."""
    done = subprocess.run([str(word) for word in command], input=stdin, text=True,
                          capture_output=True, timeout=DEADLINE, check=False)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def wait(condition, what, describe=str):
    """The first true value of condition()."""
    end = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < end, f"gave up waiting for {what} {describe()}"
        time.sleep(0.005)
    return value


class Process:
    def __init__(self, name, command, folder, piped=False):
        self.name = name
        self.log = folder / f"{name}.log"
        self.mark = 0
        with self.log.open("a") as log:
            self.child = subprocess.Popen(
                [str(word) for word in command], cwd=folder, stderr=log, encoding="utf-8",
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log)

    def check_alive(self):
        assert self.child.poll() is None, f"{self.name} exited with {self.child.returncode}"

    def note(self, line):
        with self.log.open("a") as log:
            print(line, file=log)

    def forget_output(self):
        self.mark = self.log.stat().st_size

    def output(self):
        return self.log.read_bytes()[self.mark:].decode(errors="replace")

    def kill(self):
        self.child.kill()
        self.child.wait()

    def stop(self):
        self.check_alive()
        self.child.terminate()
        self.child.wait(DEADLINE)
