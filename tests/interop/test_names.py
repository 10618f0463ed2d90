"""Host names in channels on DPDK ports."""
from bed import cnc
from bed.bed import over_dpdk
from bed.peer import udp
from bed.process import wait


def test_static_table(own_bed):
    sink = own_bed.stock
    source = own_bed.add_ramjet("ramjet", {"ramjet.names": f"exchange={sink.address()}"})
    with over_dpdk(source, sink, 100):
        subscription = sink.libramjet.subscribe(udp(endpoint=f"{sink.address()}:9000"))
        publication = source.libramjet.publish(udp(endpoint="exchange:9000"))
        subscription.has_all(publication.deliver(100, subscription))


def resolver(name, number, neighbour=None):
    """Settings for the `number`th host of a bed."""
    settings = {"aeron.name.resolver.supplier": "driver",
                "aeron.driver.resolver.name": name,
                "aeron.driver.resolver.interface": f"10.77.0.{number}:8050"}
    if neighbour:
        settings["aeron.driver.resolver.bootstrap.neighbor"] = f"{neighbour.address()}:8050"
    return settings


def test_drivers_learn_names_from_each_other_and_follow_a_move(own_bed):
    stock = own_bed.add_stock("stock", resolver("exchange", 1))
    ramjet = own_bed.add_ramjet("ramjet", resolver("trader", 2, stock))
    for host in (stock, ramjet):
        wait(lambda host=host: host.values(cnc.RESOLVER_CACHE) == [1], f"{host.name} to learn")

    with over_dpdk(stock, ramjet, 100):
        subscription = ramjet.libramjet.subscribe(udp(endpoint="trader:9000"))
        publication = stock.libramjet.publish(udp(endpoint="trader:9000"))
        subscription.has_all(publication.deliver(100, subscription))
    with over_dpdk(ramjet, stock, 100):
        subscription = stock.libramjet.subscribe(udp(endpoint="exchange:9000"))
        publication = ramjet.libramjet.publish(udp(endpoint="exchange:9000"))
        subscription.has_all(publication.deliver(100, subscription))

    stock.kill()
    with ramjet.raises_count("Resolution changes"):
        standby = own_bed.add_stock("standby", resolver("exchange", 3, ramjet))
        subscription = standby.libramjet.subscribe(udp(endpoint=f"{standby.address()}:9000"))
    with over_dpdk(ramjet, standby, 100):
        assert publication.deliver(100, subscription) == 200
    assert subscription.status.first == 100
