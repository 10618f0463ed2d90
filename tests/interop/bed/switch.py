"""A namespace with three bridges, which stand for three switched networks."""
import json

from .process import run

DATA = 0        # Ramjet's port 0; snoops IGMP, and floods no multicast
SECOND = 1      # Ramjet's port 1
MANAGEMENT = 2  # the kernel's on every host, with IPv6
NETWORKS = (DATA, SECOND, MANAGEMENT)


def batch(namespace, lines):
    run("ip", "-n", namespace, "-batch", "-", stdin="\n".join(lines) + "\n")


class Switch:
    def __init__(self, namespace, igmp_version):
        self.namespace = namespace
        run("ip", "netns", "add", namespace)
        # Times are in hundredths of a second. A membership outlasts any test unless it is left.
        batch(namespace, [f"link add net{network} up type bridge" for network in NETWORKS] + [
            f"link set net{DATA} type bridge mcast_snooping 1 mcast_igmp_version {igmp_version} "
            "mcast_query_interval 100 mcast_startup_query_interval 100 "
            "mcast_query_response_interval 20 mcast_last_member_interval 20",
            # A querier forwards no group for the response interval that it starts with.
            f"link set net{DATA} type bridge mcast_querier 1"])
        self.nft("add table bridge bed",
                 "add chain bridge bed loss { type filter hook forward priority 0; }",
                 "add chain bridge bed watch { type filter hook prerouting priority 0; }")

    def inside(self, *command, stdin=None):
        return run("ip", "netns", "exec", self.namespace, *command, stdin=stdin)

    def nft(self, *lines):
        self.inside("nft", "-f", "-", stdin="\n".join(lines) + "\n")

    def plug(self, host):
        """Gives the host's namespace the links eth0 to eth2."""
        lines = []
        for network in NETWORKS:
            lines += [f"link add {host.link(network)} up master net{network} type veth "
                      f"peer name eth{network} netns {host.namespace}"]
        batch(self.namespace,
              lines + [f"link set {host.link(DATA)} type bridge_slave mcast_flood off"])

    def drop(self, source, match=""):
        self.nft(f'add rule bridge bed loss iifname "{source.link(DATA)}" meta l4proto udp '
                 f'{match} counter drop comment "{source.name}"')

    def lose(self, *sources, percent=2):
        for source in sources:
            self.drop(source, f"numgen random mod 100 < {percent}")

    def dropped(self, source):
        return self._packets("loss", source.name)

    def watch(self, source, match):
        """Returns a function that counts the matching packets from `source` since now."""
        name = f"{source.name} {match}"
        self.nft(f'add rule bridge bed watch iifname "{source.link(DATA)}" {match} counter '
                 f'comment "{name}"')
        return lambda: self._packets("watch", name)

    def _packets(self, chain, comment):
        listing = json.loads(self.inside("nft", "-j", "list", "chain", "bridge", "bed", chain))
        rules = [item["rule"] for item in listing["nftables"] if "rule" in item]
        return sum(step["counter"]["packets"] for rule in rules if rule["comment"] == comment
                   for step in rule["expr"] if "counter" in step)

    def clear(self):
        self.nft("flush chain bridge bed loss", "flush chain bridge bed watch")

    def is_member(self, host, group):
        return f"port {host.link(DATA)} grp {group} " in self.inside("bridge", "mdb", "show")

    def sources_of(self, host, group):
        """The bridge's filter mode for a host, and the sources that it forwards there."""
        tables = json.loads(self.inside("bridge", "-d", "-j", "mdb", "show"))
        return next(((entry["filter_mode"], sorted(source["address"]
                                                   for source in entry.get("source_list", [])))
                     for table in tables for entry in table["mdb"] if "src" not in entry
                     and (entry["port"], entry["grp"]) == (host.link(DATA), group)), None)

    def forget_member(self, host, group):
        self.inside("bridge", "mdb", "del", "dev", f"net{DATA}", "port", host.link(DATA),
                    "grp", group)
