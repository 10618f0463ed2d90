"""A stock Cluster of three members, each on a Ramjet driver, with a client on a stock one."""
import contextlib
import itertools

from bed.host import as_options
from bed.peer import udp

INGRESS, CONSENSUS, LOG, CATCH_UP, ARCHIVE = range(9001, 9006)
ROLE_COUNTER = 201
ELECTIONS_COUNTER = 238
LEADER = 2
SETTINGS = {"aeron.term.buffer.length": "256k", "aeron.ipc.term.buffer.length": "256k",
            "ramjet.resume": "on", "aeron.driver.timeout": 30_000}


def start_member(hosts, member):
    host = hosts[member]
    members = "|".join(
        f"{index}," + ",".join(f"{other.address()}:{port}"
                               for port in (INGRESS, CONSENSUS, LOG, CATCH_UP, ARCHIVE))
        for index, other in enumerate(hosts))
    host.spawn("member", host.java_command(
        *host.archive_options(udp(endpoint=f"{host.address()}:{ARCHIVE}")),
        *as_options({
            "aeron.cluster.dir": f"{host.directory}-cluster",
            "aeron.cluster.member.id": member,
            "aeron.cluster.members": members,
            "aeron.cluster.ingress.channel": udp(term_length="256k"),
            "aeron.cluster.log.channel": udp(term_length="256k"),
            "aeron.cluster.replication.channel": udp(endpoint=f"{host.address()}:0"),
            "aeron.cluster.leader.heartbeat.timeout": "10s",
            "aeron.cluster.session.timeout": "60s",
            "aeron.archive.message.timeout": "30s",
            "aeron.driver.timeout": 30_000,
        }), "ClusterNode"))


def leaders(hosts):
    return [member for member, host in enumerate(hosts)
            if host.cnc and host.values(ROLE_COUNTER) == [LEADER]]


def exchange(client, hosts, first, goal):
    """Each live member's DPDK port must take in the messages, as ingress or as log."""
    with contextlib.ExitStack() as stack:
        for host in hosts:
            if host.cnc:
                stack.enter_context(host.carries(sent=1, received=goal - first))
        client.do("send", goal)
        status = client.until(lambda status: status.next == goal, "the echoes")
    assert (status.received, status.gaps, status.faults) == (goal, 0, 0)


def test_keeps_its_leader_through_new_drivers_and_survives_losing_it(own_bed):
    hosts = [own_bed.add_ramjet(f"member{member}", SETTINGS) for member in range(3)]
    for member in range(3):
        start_member(hosts, member)
    ingress = ",".join(f"{member}={host.address()}:{INGRESS}" for member, host in enumerate(hosts))
    client = own_bed.stock.java.open(
        "cluster-client", ingress, udp(endpoint=own_bed.stock.endpoint(), term_length="256k"))
    first_leader = client.status.leader
    assert leaders(hosts) == [first_leader]
    exchange(client, hosts, 0, 300)

    sent = 300
    elections = [host.values(ELECTIONS_COUNTER) for host in hosts]
    assert all(elections)
    for host, how in itertools.product([] if own_bed.options.control else hosts,
                                       ["take-over", "kill"]):
        sent += 50
        client.do("send", sent)
        host.replace_driver(how)
        client.until(lambda status, goal=sent: status.next == goal, "the echoes")
    assert [host.values(ELECTIONS_COUNTER) for host in hosts] == elections
    assert leaders(hosts) == [first_leader]

    hosts[first_leader].kill()
    status = client.until(lambda status: status.leader != first_leader, "a new leader")
    exchange(client, hosts, sent, sent + 300)
    assert leaders(hosts) == [status.leader]
