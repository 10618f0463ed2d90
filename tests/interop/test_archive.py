"""The stock Archive and its client, with Ramjet under each in turn."""
import pytest

from bed.bed import over_dpdk
from bed.peer import udp


def connect(server, client):
    control = udp(endpoint=server.endpoint())
    process = server.spawn("archive", server.java_command(
        *server.archive_options(control), "io.aeron.archive.Archive"))
    return process, client.java.open(
        "archive-client", control, udp(endpoint=f"{client.address()}:0"))


def record_and_replay(archive, server, client):
    channel = udp(endpoint=server.endpoint())
    with over_dpdk(client, server, 300):
        archive.do("record", channel, 8, "REMOTE")
        publication = client.java.publish(channel, stream=8, exclusive=True)
        publication.send(100)
        middle = publication.until(lambda status: status.sent == 100, "a part to be sent").position
        publication.send(200)
        end = publication.until(lambda status: status.sent == 300, "the rest to be sent").position
        archive.until(lambda status: status.recorded == end, "the recording to catch up")
        publication.close()
        archive.until(lambda status: status.stopped == end, "the recording to stop")

    for position, first in ((0, 0), (middle, 100)):
        with over_dpdk(server, client, 200):
            subscription = client.java.subscribe(udp(endpoint=f"{client.address()}:0"), stream=8)
            archive.do("replay", udp(endpoint=subscription.status.address), position)
            assert subscription.reaches(300).first == first
            assert subscription.left().ended


def replay_merge(archive, server, client):
    control = server.endpoint()
    publication = server.java.publish(
        udp(control=control, control_mode="dynamic", ssc="true", fc="min,t:20s"),
        stream=9, exclusive=True)
    session = publication.status.session
    archive.do("record", udp(control=control, session_id=session), 9, "LOCAL")
    publication.send(300)
    past = publication.until(lambda status: status.sent == 300, "a past to replay").position
    archive.until(lambda status: status.recorded == past, "the recording to catch up")

    with over_dpdk(server, client, 600):
        publication.do("send", 10**9, 10_000_000)
        subscription = client.java.subscribe(udp(control_mode="manual", session_id=session), 9)
        archive.do("merge", subscription.name, udp(session_id=session),
                   udp(endpoint=f"{client.address()}:0"),
                   udp(endpoint=client.endpoint(), control=control))
        subscription.until(lambda status: status.merged, "the merge")
        subscription.has_all(publication.deliver(300, subscription))


@pytest.mark.parametrize("scenario", [record_and_replay, replay_merge])
@pytest.mark.parametrize("archive_on", ["ramjet", "stock"])
def test_archive(bed, archive_on, scenario):
    server, client = (bed.ramjet, bed.stock) if archive_on == "ramjet" else (bed.stock, bed.ramjet)
    process, archive = connect(server, client)
    scenario(archive, server, client)
    for host in (client, server):
        assert host.java.ask("reset").errors == 0
    process.stop()
