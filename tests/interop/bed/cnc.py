"""Reads a driver's counters and error log, sharing no code with Ramjet."""
import collections
import mmap
import struct

Counter = collections.namedtuple("Counter", "id type key label value")

SYSTEM = 0
SENDER_POSITION = 2
IMAGE_INDICATOR = 10
RESOLVER_CACHE = 16
FLOW_CONTROL_RECEIVERS = 17
DESTINATIONS = 18
DRIVER = 900
PORT = 901
OF_STREAMS_AND_CHANNELS = {1, 2, 3, 4, 5, 6, 7, 9, 10, 12, 13, 14, 17, 18, 19, 20}

KERNEL_PATH = 8
RECEIVED_DATAGRAMS = 1
SENT_DATAGRAMS = 2


class Cnc:
    def __init__(self, path):
        with path.open("rb") as file:
            self.memory = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        ring, events, metadata, values = struct.unpack_from("<4i", self.memory, 4)
        self.event_capacity = events - 128
        self.events = 128 + ring
        self.metadata = 128 + ring + events
        self.values = self.metadata + metadata
        self.error_log = self.values + values

    @staticmethod
    def is_ready(path):
        try:
            with path.open("rb") as file:
                return any(file.read(4))
        except FileNotFoundError:
            return False

    def counters(self, *types):
        found = []
        for index, offset in enumerate(range(self.metadata, self.values, 512)):
            state, kind, key, length, label = struct.unpack_from(
                "<ii8x112si380s", self.memory, offset)
            if state == 0:
                break
            if state == 1 and (not types or kind in types):
                value, = struct.unpack_from("<q", self.memory, self.values + 128 * index)
                found.append(
                    Counter(index, kind, key, label[:length].decode(errors="replace"), value))
        return found

    def event_bytes(self):
        """How much the driver has ever broadcast."""
        return struct.unpack_from("<q", self.memory, self.metadata - 128 + 8)[0]

    def event_types(self, position):
        """Of the events from `position` on, which must all still be in the buffer."""
        while position < self.event_bytes():
            length, kind = struct.unpack_from(
                "<ii", self.memory, self.events + position % self.event_capacity)
            yield kind
            position += (length + 7) & ~7

    def command_bytes(self):
        """How much room clients have ever claimed in the command ring."""
        return struct.unpack_from("<q", self.memory, self.events - 768 + 128)[0]

    def errors(self):
        """How often each distinct error was seen."""
        found = collections.Counter()
        offset = self.error_log
        while True:
            length, count = struct.unpack_from("<ii", self.memory, offset)
            if length == 0:
                return found
            found[self.memory[offset + 24:offset + length].decode(errors="replace")] += count
            offset += (length + 7) & ~7

    def close(self):
        self.memory.close()
