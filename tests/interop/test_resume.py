"""Stock clients and a stock peer, while the Ramjet driver under them is replaced."""
import time

from bed.peer import ENDLESS, udp
from test_archive import connect

RESUME = {"ramjet.resume": "on", "aeron.driver.timeout": 30_000}
LOAD_NS = 50_000
# A successor that dies sooner than 100 ms is on trial, and the third such ends the streams.
PAST_TRIAL = 0.15


def flows(subscriptions):
    for subscription in subscriptions:
        seen = subscription.status.received
        subscription.until(lambda status, seen=seen: status.received > seen + 20, "more messages")


def test_streams_under_load_outlive_kills_and_take_overs(own_bed):
    ramjet, stock = own_bed.add_ramjet("ramjet", RESUME), own_bed.stock
    control = ramjet.endpoint()
    outward, inward = udp(endpoint=stock.endpoint()), udp(endpoint=ramjet.endpoint())
    streams = [
        (source.java.publish(sending, stream), sink.java.subscribe(receiving, stream))
        for stream, (source, sending, sink, receiving) in enumerate([
            (ramjet, outward, stock, outward),
            (stock, inward, ramjet, inward),
            (ramjet, "aeron:ipc", ramjet, "aeron:ipc"),
            (ramjet, udp(control=control, control_mode="dynamic", fc="min,t:30s"),
             stock, udp(endpoint=stock.endpoint(), control=control))], 1)]
    for publication, subscription in streams:
        publication.deliver(10, subscription)
        publication.do("send", ENDLESS, LOAD_NS)

    for how in ["kill", "take-over"] * own_bed.options.restarts:
        ramjet.replace_driver(how)
        flows(subscription for _, subscription in streams)
        time.sleep(PAST_TRIAL)

    for publication, subscription in streams:
        subscription.has_all(publication.deliver(10, subscription))
        assert subscription.status.left == 0
        print(subscription.status)
    own_bed.reset()


def test_a_recording_stays_one_recording(own_bed):
    server, client = own_bed.add_ramjet("ramjet", RESUME), own_bed.stock
    _, archive = connect(server, client)
    channel = udp(endpoint=server.endpoint())
    archive.do("record", channel, 8, "REMOTE")
    publication = client.java.publish(channel, stream=8, exclusive=True)
    publication.trickle()
    for how in "take-over", "kill":
        seen = max(archive.status.recorded, 0)
        archive.until(lambda status, seen=seen: status.recorded > seen, "the recording to grow")
        server.replace_driver(how)
    goal = publication.send(300)
    end = publication.until(lambda status: status.sent == goal, "all to be sent").position
    archive.until(lambda status: status.recorded == end, "the recording to catch up")
    publication.close()
    archive.until(lambda status: status.stopped == end, "the recording to stop")

    subscription = client.java.subscribe(udp(endpoint=f"{client.address()}:0"), stream=8)
    archive.do("replay", udp(endpoint=subscription.status.address), 0)
    subscription.has_all(goal)
