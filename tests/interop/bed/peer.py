"""Applications: java/Peer.java on a stock client, and c/peer.c on libramjet.

A peer reads one command a line, its words parted by tabs, and answers with one line:
KEY=VALUE fields and "ok", or a reason and "error". Between commands it sends and polls.

    open NAME KIND ARGUMENTS...   makes a publication, subscription, counter...
    VERB NAME ARGUMENTS...        status, close, send, add-destination, reject...
    reset                         closes everything, and counts the client's errors
"""
import itertools
import re
import select
import types

from .process import DEADLINE, wait

ENDLESS = 2**62
TRICKLE_NS = 2_000_000


class Refused(Exception):
    pass


class Peer:
    def __init__(self, process):
        self.process = process
        self.names = itertools.count()

    def ask(self, *words):
        line = "\t".join(str(word) for word in words)
        if words[0] != "status":
            self.process.note(f"> {line}")
        child = self.process.child
        print(line, file=child.stdin, flush=True)
        assert select.select([child.stdout], [], [], 2 * DEADLINE)[0], f"no answer to {line}"
        *fields, outcome = child.stdout.readline().strip("\t\n").split("\t")
        if outcome == "error":
            raise Refused(" ".join(fields))
        assert outcome == "ok", f"{self.process.name} answered {outcome!r} to {line}"
        pairs = (field.split("=", 1) for field in fields)
        return types.SimpleNamespace(**{
            key: int(value) if re.fullmatch(r"-?\d+", value) else value for key, value in pairs})

    def open(self, kind, *arguments, handle=None):
        name = str(next(self.names))
        self.ask("open", name, kind, *arguments)
        return (handle or Handle)(self, name)

    def publish(self, channel, stream=1, exclusive=False):
        kind = "exclusive-publication" if exclusive else "publication"
        return self.open(kind, channel, stream, handle=Publication)

    def subscribe(self, channel, stream=1):
        return self.open("subscription", channel, stream, handle=Subscription)


class Handle:
    def __init__(self, peer, name):
        self.peer = peer
        self.name = name

    def do(self, verb, *arguments):
        return self.peer.ask(verb, self.name, *arguments)

    @property
    def status(self):
        return self.do("status")

    def until(self, condition, what):
        def met():
            status = self.status
            return status if condition(status) else None
        return wait(met, what, lambda: self.status)

    def add(self, destination):
        self.do("add-destination", destination)

    def remove(self, destination):
        self.do("remove-destination", destination)

    def close(self):
        self.do("close")


class Publication(Handle):
    def connected(self):
        return self.until(lambda status: status.connected, "the publication to connect")

    def send(self, count):
        """Starts on `count` more messages, and returns how many there will then be in all."""
        self.do("send", 0, 0)
        goal = self.status.sent + count
        self.do("send", goal, 0)
        return goal

    def trickle(self):
        """Keeps messages flowing until the next send()."""
        self.do("send", ENDLESS, TRICKLE_NS)

    def deliver(self, count, *subscriptions):
        """Sends `count` more, which each subscription must get whole and in order."""
        for subscription in subscriptions:
            subscription.joined()
        goal = self.send(count)
        for subscription in subscriptions:
            subscription.reaches(goal)
        return goal

    def held_back(self):
        return self.until(lambda status: status.blocked > 200, "back pressure")


class Subscription(Handle):
    def joined(self, images=1):
        return self.until(lambda status: status.joined >= images, "an image")

    def left(self, images=1):
        return self.until(lambda status: status.left >= images, "the image to go")

    def reaches(self, goal):
        status = self.until(lambda status: status.next >= goal or status.gaps or status.faults,
                            f"message {goal - 1}")
        assert (status.faults, status.gaps, status.next) == (0, 0, goal), status
        return status

    def has_all(self, goal):
        """Got messages 0 to goal - 1, once each, on one image."""
        status = self.reaches(goal)
        assert (status.first, status.received, status.joined) == (0, goal, 1), status


def udp(**parameters):
    """udp(control_mode="manual") is "aeron:udp?control-mode=manual"."""
    return "aeron:udp?" + "|".join(
        f"{key.replace('_', '-')}={value}" for key, value in parameters.items())


def port_of(address):
    return address.rpartition(":")[2]
