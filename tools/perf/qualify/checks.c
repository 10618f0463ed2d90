#include "tools/perf/qualify/checks.h"

#define LOSSY "The link loses packets or stalls. Check the cable, and the switch's counters."

const struct perf_port_check perf_checks[PERF_CHECK_COUNT] = {
    {"start", "the driver starts on the port",
     "Do as the error says. `ramjet doctor` checks the host, and `ramjet-setup` binds a NIC."},
    {"link", "the link is up",
     "Check the cable, the transceiver and the switch's port. A slow link needs more --patience."},
    {"arp", "the next hop answers ARP",
     "See that the far end is running, and on this subnet and VLAN. A trunk needs "
     "-Dramjet.port.0.vlan=N. Where ARP is filtered, set ramjet.port.0.neighbours."},
    {"udp", "streams connect both ways",
     "See that the far end runs `ramjet qualify --far` with this --udp-port, and that no filter "
     "drops UDP. If checksums are bad, try -Dramjet.port.0.checksum.offload=off."},
    {"checksum-offload", "the device's checksums are right",
     "If the check `checksums` passes, set ramjet.port.0.checksum.offload=off and update the NIC's "
     "firmware. If not, see its cure.",
     PERF_SETUP_DEFAULT, PERF_PROBE_CHECKSUMS},
    {"mtu", "the longest packets pass both ways",
     "Give both ports and each switch between them the same MTU, or lower ramjet.port.0.mtu."},
    {"flows", "64 UDP flows all arrive, with no loss",
     "Remove filters on UDP ports. With AF_XDP, have the port read every queue, or run `ethtool "
     "--set-channels DEVICE combined 1`.",
     PERF_SETUP_DEFAULT, PERF_PROBE_FLOWS},
    {"groups", "80 groups arrive, and no join interrupts another",
     "Let 239.198.18.0/24 and IGMP through the switch, without storm control, and give a snooping "
     "switch a querier. Trust a virtual function, at either end: `ip link set PF vf N trust on`.",
     PERF_SETUP_DEFAULT, PERF_PROBE_GROUPS},
    {"reset", "every stream goes on after a reset under load",
     "If the link is slow to come back, make the switch's port an edge port, or give more "
     "--patience. Otherwise update the NIC's firmware, and a virtual function's host driver.",
     PERF_SETUP_DEFAULT, PERF_PROBE_RESET},
    {"checksums", "checksums in software are right",
     "Something on the way changes packets. Check the cable, the transceivers and the switch.",
     PERF_SETUP_NO_OFFLOAD, PERF_PROBE_CHECKSUMS},
    {"vlan", "tagged packets pass both ways",
     "Allow the VLAN on the switch's trunks, and take any port VLAN off a virtual function: `ip "
     "link "
     "set PF vf N vlan 0`. --vlan names another VLAN, and --vlan 0 leaves this out.",
     PERF_SETUP_VLAN},
    {"timestamps", "the device's timestamps agree with the wall clock",
     "Leave ramjet.port.0.timestamps off, and see that nothing steps the wall clock or the NIC's.",
     PERF_SETUP_TIMESTAMPS, PERF_PROBE_TIMESTAMPS},
    {"round-trip", "round trips as configured", LOSSY, PERF_SETUP_QUIET},
    {"no-latency-arguments", "round trips without the arguments for latency", LOSSY,
     PERF_SETUP_NO_LATENCY_ARGUMENTS},
    {"bare-port", "round trips on the bare port", NULL, PERF_SETUP_FLOOR},
};
