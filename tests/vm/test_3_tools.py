"""Capturing on a NIC: ramjet capture, and dpdk-dumpcap, which probes PCI and so runs only here."""
from bed.process import run, wait
from guest import DIRECTORY
from machine import E1000, GuestProcess
from streams import BothWays

CAPTURES = {
    "dumpcap": "dpdk-dumpcap --file-prefix feed -p -q -c 300 -w /tmp/dumpcap.pcapng",
    "capture": f"/build/tools/cli/ramjet capture --dir {DIRECTORY} --count 300 /tmp/capture.pcapng",
}


def test_both_captures_are_decoded(bed, bound, stock, start):
    free = bound.huge_pages("free")
    with start([E1000], {"ramjet.dpdk.prefix": "feed", "ramjet.dpdk.pdump": "true"}) as guest:
        streams = BothWays(guest, stock)
        for name, command in CAPTURES.items():
            tool = GuestProcess(bound, name, "ramjet", command)
            wait(lambda: streams.finish() or not tool.is_alive(), name, tool.output)
            file = bed.folder / f"{name}.pcapng"
            file.write_bytes(bound.read(f"cat /tmp/{file.name}"))
            assert file.stat().st_size > 0, tool.output()
            packets = run("tshark", "-n", "-r", file, "--enable-heuristic", "aeron_udp",
                          "-o", "udp.try_heuristic_first:TRUE", "-Y", "aeron.data || _ws.malformed",
                          "-T", "fields", "-e", "ip.src", "-e", "_ws.malformed")
            assert set(packets.split()) == {guest.address(), stock.address()}
        streams.finish()
    assert bound.huge_pages("free") == free and bound.sh("find /tmp /run -name feed") == ""
