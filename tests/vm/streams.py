"""Checked streams between the guest and the stock driver outside it."""
from bed.peer import udp
from bed.switch import DATA


def stream(source, sink, endpoint):
    """A publication and a subscription that have carried their first messages."""
    subscription = sink.subscribe(udp(endpoint=endpoint))
    publication = source.publish(udp(endpoint=endpoint))
    publication.deliver(50, subscription)
    return publication, subscription


def directions(guest, stock):
    """For each way: the application that sends, the one that receives, and the latter's host."""
    return (guest.peer, stock.java, stock), (stock.java, guest.peer, guest)


class BothWays:
    def __init__(self, guest, stock, network=DATA, stock_network=None):
        far = stock.endpoint(network if stock_network is None else stock_network)
        self.streams = [stream(guest.peer, stock.java, far),
                        stream(stock.java, guest.peer, guest.endpoint(network))]

    def trickle(self):
        for publication, _ in self.streams:
            publication.trickle()

    def finish(self):
        """Every message so far, and some more, must have arrived once and in order."""
        for publication, subscription in self.streams:
            subscription.has_all(publication.deliver(100, subscription))
