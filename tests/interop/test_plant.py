"""The plant of docs/plant.md, from the page's own settings, channels and messages."""
import json
import pathlib
import re
import shlex

from bed.host import ReloadableHost
from bed.process import wait
from bed.switch import DATA

PAGE = (pathlib.Path(__file__).resolve().parents[2] / "docs/plant.md").read_text()
_, SET_UP, STREAMS, CHANGE, DEAD_LEG = PAGE.split("\n## ")


def settings_in(section):
    """Lines by host. Only the device is not the page's."""
    return {name: re.sub(r"(?<=device=).*", f"net_af_packet0,iface=eth{DATA}", text).splitlines()
            for name, text in re.findall(r"```properties\n# (\w+)\n(.*?)```", section, re.DOTALL)}


class PlantHost(ReloadableHost):
    def with_ports(self, chosen):
        return {"ramjet.hugepages": "off", **chosen}

    def first_lines(self):
        return settings_in(SET_UP)[self.name]

    def report_of(self, *command):
        return json.loads(self.tool(*command, "--json").stdout)

    def problems(self):
        return self.report_of("status", "--stall", "60s")["problems"]

    def rows(self, table):
        return self.report_of("stat", "--interval", "1ms")[table]


class Plant:
    def __init__(self, bed):
        self.switch = bed.switch
        self.hosts = {name: bed.add(PlantHost, name, None) for name in settings_in(SET_UP)}
        self.feed, self.trader, _ = self.hosts.values()
        self.streams = {}
        self.marked = [self.switch.watch(host, match) for host, match in (
            (self.feed, "vlan id 100 ip daddr 232.1.1.1"),
            (self.trader, "vlan id 200 vlan pcp 5 ip dscp 46 udp dport 40003"),
            (self.trader, "vlan id 200 vlan pcp 0 ip dscp 8 udp dport 40004"))]

    def open_streams(self, section):
        for stream, row in re.findall(r"^\| (\d+) \| (`.*)", section, re.MULTILINE):
            source, sink, channel, *destinations = re.findall("`(.*?)`", row.replace("\\|", "|"))
            self.streams[stream] = (self.hosts[source].libramjet.publish(channel, stream),
                                    self.hosts[sink].libramjet.subscribe(channel, stream))
            for end in self.streams[stream]:
                for destination in destinations:
                    end.add(destination)

    def deliver(self):
        for publication, subscription in self.streams.values():
            subscription.has_all(publication.deliver(20, subscription))
            publication.trickle()

    def legs(self):
        return sorted((leg["address"], leg["stream_id"], leg["state"])
                      for leg in self.trader.rows("legs"))

    def check(self, replay_mebibytes):
        self.deliver()
        before = [packets() for packets in self.marked]
        self.deliver()
        assert all(packets() > count for packets, count in zip(self.marked, before))
        replay, = [row for row in self.trader.rows("streams") if row["stream_id"] == 2002]
        assert f"max-rate={replay_mebibytes << 20}" in replay["traffic_class"]
        assert replay["path"] == "port0"
        wait(lambda: self.legs() == [(f"10.1.{leg}.2:40002", 1002, "flowing") for leg in (1, 2)],
             "both legs to flow", self.legs)
        wait(lambda: not self.trader.problems(), "a healthy trader", self.trader.problems)
        wait(lambda: {"10.1.1.2:40002", "10.1.2.2:40002"} <= {
            row["address"] for row in self.feed.rows("destinations") if not row["is_silent"]},
            "both destinations to answer")
        assert self.switch.sources_of(self.trader, "232.1.1.1") == ("include", ["10.1.0.1"])
        assert self.switch.sources_of(self.feed, "232.1.1.2") == ("include", ["10.1.0.2"])


def test_the_plant_runs_changes_outlives_its_drivers_and_shows_a_dead_leg(own_bed):
    plant = Plant(own_bed)
    feed, trader = plant.feed, plant.trader
    plant.open_streams(STREAMS)
    plant.check(20)

    # A successor can be reloaded, and its own successor carries on from the changed settings.
    for host in feed, trader:
        host.take_over()
    plant.check(20)
    for name, lines in settings_in(CHANGE).items():
        host = plant.hosts[name]
        answer = host.reload(*host.first_lines(), *lines)
        assert all(f"{line.split('=')[0]} is now" in answer for line in lines)
    plant.open_streams(CHANGE)
    assert len(plant.streams) == 5
    plant.check(5)
    trader.crash_and_restart()
    plant.check(5)

    own_bed.switch.drop(feed, "vlan id 101")
    message = re.search("```text\n(.*)", DEAD_LEG)[1]
    wait(lambda: trader.problems() == [message], "the dead leg", trader.problems)
    plant.deliver()
    *options, file = shlex.split(re.search("^ramjet (capture .*)", DEAD_LEG, re.MULTILINE)[1])
    own_bed.switch.clear()
    assert trader.tool(*options, "--count", "3", own_bed.folder / file).returncode == 0
    # By the tag alone: the trader's new driver is still announcing itself by ARP.
    assert (own_bed.folder / file).read_bytes().count(b"\x81\x00\x00\x65\x08") == 3
    wait(lambda: not trader.problems(), "the leg to come back", trader.problems)
