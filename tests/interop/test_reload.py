"""Live changes to a port's network, with the kernel as the peer and as the router."""
import subprocess

import pytest

from bed import cnc
from bed.host import RamjetHost
from bed.peer import Refused, udp
from bed.process import DEADLINE, run

ROUTED = "172.30.0.1"
SECOND_ADDRESS = "10.77.0.101"


class Reloadable(RamjetHost):
    def driver_command(self, chosen):
        self.file = self.directory.with_suffix(".properties")
        self.file.touch()
        self.command = [*super().driver_command(chosen), self.file]
        return self.command

    def reload(self, *lines, status=0):
        self.file.write_text("\n".join(lines))
        done = subprocess.run([*self.command, "--reload"], capture_output=True, text=True,
                              timeout=DEADLINE, check=False)
        assert done.returncode == status, done
        return done.stdout + done.stderr


def test_changes_apply_and_other_streams_lose_no_packet(own_bed):
    host = own_bed.add(Reloadable, "ramjet", {"aeron.threading.mode": "DEDICATED"})
    stock = own_bed.stock
    run(*stock.inside("ip", "address", "add", f"{ROUTED}/32", "dev", "lo"))

    def open_stream(source, sink, endpoint, near=None, far=None):
        return (source.libramjet.publish(udp(endpoint=endpoint, **near or {})),
                sink.libramjet.subscribe(udp(endpoint=endpoint, **far or {})))

    def losses():
        return [stock.count("NAKs sent"), host.count("NAKs sent")] + [
            counter.value for counter in host.cnc.counters(cnc.PORT)
            if "dropped" in counter.label and "no route" not in counter.label]

    streams = [open_stream(host, stock, stock.endpoint()), open_stream(stock, host, host.endpoint()),
               open_stream(stock, host, "239.77.0.1:4000", {"interface": stock.address()})]
    for publication, subscription in streams:
        publication.deliver(10, subscription)
        publication.trickle()
    before = losses()

    routed = open_stream(host, stock, f"{ROUTED}:4000", {"interface": "{port0}"})
    with pytest.raises(Refused, match="not an address of this driver"):
        host.libramjet.subscribe(udp(endpoint=f"{SECOND_ADDRESS}:4000"))
    assert not routed[0].status.connected
    lines = [f"ramjet.port.0.routes=172.30.0.0/16 via {stock.address()}",
             f"ramjet.port.0.address={host.address()}/24,{SECOND_ADDRESS}/24",
             f"ramjet.port.1.routes=239.78.0.0/16 via {stock.address(1)}"]
    host.reload(*lines)
    streams += [routed, open_stream(stock, host, f"{SECOND_ADDRESS}:4000"),
                open_stream(host, stock, "239.78.0.1:4000", far={"interface": stock.address(1)})]
    for publication, subscription in streams[-3:]:
        publication.deliver(10, subscription)
        publication.trickle()

    for turn in range(1, 11):
        host.reload(*lines, f"ramjet.port.0.vlan.{turn}.address=10.{turn}.0.1/24",
                    f"ramjet.port.0.neighbours=10.77.0.{200 + turn}=02:00:00:00:00:01",
                    f"ramjet.log.pool=64k:{turn % 3 + 1}",
                    f"ramjet.traffic.rules=stream-id={turn + 1} priority=high")
    marked = own_bed.switch.watch(host, f"ip daddr {ROUTED} ip dscp 46")
    lines += [f"ramjet.traffic.rules=endpoint={ROUTED}:4000 dscp=46"]
    assert SECOND_ADDRESS in host.reload(
        *lines, f"ramjet.port.0.address={host.address()}/24", status=2)
    routed[0].deliver(10, routed[1])
    assert marked() == 0
    host.reload(*lines)
    for publication, subscription in streams:
        subscription.has_all(publication.deliver(50, subscription))
    assert marked() >= 50
    assert losses() == before
