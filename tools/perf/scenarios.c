#include "tools/perf/scenarios.h"

#include "shm/atomic.h"

#define STOCK " --driver stock"
#define FLOOR " --driver floor"
#define BOTH(arguments)          \
    {"ramjet", arguments},       \
    {                            \
        "stock", arguments STOCK \
    }
#define ALL_THREE(arguments)     \
    BOTH(arguments),             \
    {                            \
        "floor", arguments FLOOR \
    }
#define AGAINST_STOCK "stock.p50_ns / ramjet.p50_ns", "stock.p99_ns / ramjet.p99_ns"
#define CACHE_TRIPS "ramjet.cache_trip_ns", "floor.cache_trip_ns"
#define ROUND_TRIP                                                                 \
    AGAINST_STOCK, "ramjet.p50_ns - floor.p50_ns", "ramjet.p50_ns / floor.p50_ns", \
        "ramjet.p99_ns / floor.p99_ns", "ramjet.p99_9_ns / floor.p99_9_ns", CACHE_TRIPS
#define BULK                                          \
    "ramjet.bits_per_second / stock.bits_per_second", \
        "ramjet.bits_per_second / floor.bits_per_second", CACHE_TRIPS
#define ORDINARY "latency --pages ordinary --length 32"
#define CROSSED "latency --length 32 --crossed"
#define QUIET ORDINARY " --idle-streams 1000"
#define FIRST_OF(trial)                                                                        \
    trial ".idle_first_message.p50_ns", trial ".idle_first_message.p50_ns / " trial ".p50_ns", \
        trial ".idle_next_message.p50_ns"
#define STOCK_CLIENTS(arguments)                              \
    {"ramjet_c", "bursts --client c " arguments},             \
        {"stock_c", "bursts --client c " arguments STOCK},    \
        {"ramjet_java", "bursts --client java " arguments},   \
    {                                                         \
        "stock_java", "bursts --client java " arguments STOCK \
    }
#define EVERY_CLIENT(arguments)          \
    STOCK_CLIENTS(arguments),            \
    {                                    \
        "libramjet", "bursts " arguments \
    }
#define BURST_OF(trial)                                                       \
    trial ".done", trial ".unwritten", trial ".refused", trial ".unanswered", \
        trial ".bystander.command_max_ns", trial ".libramjet_bystander.command_max_ns"
#define BURST \
    BURST_OF("ramjet_c"), BURST_OF("stock_c"), BURST_OF("ramjet_java"), BURST_OF("stock_java")

const struct perf_scenario perf_scenarios[] = {
    {"round-trip", "Round trip, 32 B", {ALL_THREE("latency --length 32")}, {ROUND_TRIP}},
    {"round-trip-288", "Round trip, 288 B", {ALL_THREE("latency --length 288")}, {ROUND_TRIP}},
    {"af-xdp",
     "Round trip on the same wire, 32 B",
     {ALL_THREE("latency --length 32 --link af_xdp")},
     {ROUND_TRIP}},
    {"open-loop",
     "Open loop, 288 B",
     {{"ramjet_100k", "latency --length 288 --rate 100k"},
      {"ramjet_1m", "latency --length 288 --rate 1m"},
      {"stock_100k", "latency --length 288 --rate 100k" STOCK}},
     {"stock_100k.p99_ns / ramjet_1m.p99_ns", "stock_100k.p99_ns / ramjet_100k.p99_ns"}},
    {"throughput",
     "Throughput, 32 B",
     {BOTH("throughput --length 32"), {"batched", "throughput --length 32 --batch 16"}},
     {"ramjet.messages_per_second / stock.messages_per_second",
      "batched.messages_per_second / stock.messages_per_second", "ramjet.cache_trip_ns"}},
    {"throughput-1344", "Throughput, 1344 B", {ALL_THREE("throughput --length 1344")}, {BULK}},
    {"af-xdp-throughput",
     "Throughput on the same wire, 1344 B",
     {ALL_THREE("throughput --length 1344 --link af_xdp")},
     {BULK}},
    {"ipc",
     "IPC, 32 B",
     {BOTH("latency --length 32 --link ipc"),
      {"ramjet_flood", "throughput --length 32 --link ipc"},
      {"stock_flood", "throughput --length 32 --link ipc" STOCK}},
     {AGAINST_STOCK, "ramjet_flood.messages_per_second / stock_flood.messages_per_second"}},
    {"client",
     "Offer and poll alone, 32 B",
     {BOTH("client --length 32")},
     {"stock.offer_ns / ramjet.offer_ns", "stock.poll_ns / ramjet.poll_ns"}},
    {"recovery",
     "A lost last packet on a quiet stream",
     {BOTH("recovery --length 32"), {"ramjet_mdc", "recovery --length 32 --destinations 1"}},
     {"stock.p50_ns / ramjet.p50_ns", "ramjet.p99_ns", "ramjet_mdc.p50_ns", "ramjet_mdc.p99_ns"}},
    {"loss",
     "Throughput with 1% loss both ways",
     {{"lossy", "throughput --length 1344 --loss 1%"},
      {"lossless", "throughput --length 1344 --loss 0"},
      {"lossy_32", "throughput --length 32 --loss 1%"},
      {"lossless_32", "throughput --length 32 --loss 0"},
      {"stock_lossy", "throughput --length 1344 --loss 1%" STOCK}},
     {"lossy.bits_per_second / lossless.bits_per_second",
      "lossy_32.messages_per_second / lossless_32.messages_per_second",
      "lossy.bits_per_second / stock_lossy.bits_per_second"}},
    {"fan-out",
     "MDC, one 1344 B message in each packet",
     {{"to_16", "throughput --length 1344 --destinations 16"},
      {"to_1", "throughput --length 1344 --destinations 1"},
      {"stock_to_16", "throughput --length 1344 --destinations 16" STOCK}},
     {"to_16.deliveries_per_second / to_1.deliveries_per_second",
      "to_16.deliveries_per_second / stock_to_16.deliveries_per_second"}},
    {"mds",
     "Round trip through MDS with two paths, 32 B",
     {BOTH("latency --length 32 --paths 2")},
     {AGAINST_STOCK}},
    {"idle-streams",
     "Round trip beside idle streams, 32 B",
     {{"alone", ORDINARY " --idle-streams 0"},
      {"with_100", ORDINARY " --idle-streams 100"},
      {"with_1000", ORDINARY " --idle-streams 1000"}},
     {"with_100.p50_ns / alone.p50_ns", "with_1000.p50_ns / alone.p50_ns",
      "with_100.idle_first_message.p50_ns", "with_1000.idle_first_message.p50_ns",
      "with_1000.idle_first_message.max_ns", "with_100.idle_streams_setup_ns",
      "with_1000.idle_streams_setup_ns", "alone.memory_bytes", "with_100.memory_bytes",
      "with_1000.memory_bytes", "with_100.file_bytes", "with_1000.file_bytes"}},
    {"quiet",
     "The first round trip on one of 1,000 quiet streams, 32 B",
     {{"embedded", QUIET}, {"libramjet", QUIET " --crossed"}, {"c", QUIET " --crossed --client c"}},
     {FIRST_OF("embedded"), FIRST_OF("libramjet"), FIRST_OF("c")}},
    {"crossed",
     "Round trip with clients and drivers on different CPUs, 32 B",
     {{"embedded", "latency --length 32"},
      {"libramjet", CROSSED},
      {"c", CROSSED " --client c"},
      {"stock", CROSSED STOCK}},
     {"libramjet.p50_ns - embedded.p50_ns", "c.p50_ns - embedded.p50_ns",
      "stock.p50_ns / libramjet.p50_ns", "stock.p50_ns / c.p50_ns", "stock.p99_ns / c.p99_ns",
      "stock.p99_9_ns / c.p99_9_ns", "embedded.cache_trip_ns"}},
    {"classes",
     "A priority stream beside a flood, through a 50 Mbit/s bottleneck",
     {{"classes", "classes --link af_packet --bottleneck 50mbit"},
      {"plain", "classes --link af_packet --bottleneck 50mbit --plain"}},
     {"classes.p99_ns / classes.quiet.p99_ns", "plain.p99_ns / plain.quiet.p99_ns",
      "classes.p50_ns", "classes.quiet.p50_ns", "plain.p50_ns",
      "classes.bulk_bits_per_second / plain.bulk_alone_bits_per_second",
      "classes.limited_least_percent", "classes.limited_most_percent"}},
    {"commands",
     "Commands",
     {BOTH("commands --length 32")},
     {"stock.add_send_destination.p50_ns / ramjet.add_send_destination.p50_ns",
      "stock.remove_send_destination.p50_ns / ramjet.remove_send_destination.p50_ns",
      "stock.add_receive_destination.p50_ns / ramjet.add_receive_destination.p50_ns",
      "stock.remove_receive_destination.p50_ns / ramjet.remove_receive_destination.p50_ns",
      "ramjet.commands_per_second / stock.commands_per_second",
      "stock.add_publication_in_driver.p50_ns / ramjet.add_publication_in_driver.p50_ns",
      "ramjet.add_publication_in_driver.max_ns", "ramjet.pool_misses",
      "ramjet.stream_disturbed.p99_ns / ramjet.stream_quiet.p99_ns",
      "ramjet.disturbing_commands_per_second", "ramjet.hung_lookups"}},
    {"sustained",
     "Receive destinations, added and removed one at a time by a client process",
     {EVERY_CLIENT("--load sustained --warm-up 2s")},
     {"stock_c.command_mean_ns / ramjet_c.command_mean_ns",
      "stock_java.command_mean_ns / ramjet_java.command_mean_ns",
      "stock_c.command_mean_ns / libramjet.command_mean_ns"}},
    {"rejection-burst",
     "30,000 image rejections at once",
     {STOCK_CLIENTS("--load rejections")},
     {BURST}},
    {"destination-burst",
     "8 clients, 5,000 destination commands each, at once",
     {STOCK_CLIENTS("--load destinations")},
     {BURST}},
    {"publication-burst",
     "6 clients, 3,000 publication adds each, at once",
     {STOCK_CLIENTS("--load publications")},
     {BURST}},
    {"stopped-client",
     "A client's longest command while a libramjet client is stopped",
     {EVERY_CLIENT("--load stopped --duration 6s")},
     {"ramjet_c.command_max_ns", "stock_c.command_max_ns", "ramjet_java.command_max_ns",
      "stock_java.command_max_ns", "libramjet.command_max_ns"}},
    {"deployed",
     "A client process through a driver process, 32 B",
     {BOTH("latency --length 32 --deployed"),
      {"ramjet_flood", "throughput --length 32 --deployed"},
      {"stock_flood", "throughput --length 32 --deployed" STOCK}},
     {AGAINST_STOCK, "ramjet_flood.messages_per_second / stock_flood.messages_per_second",
      "ramjet.memory_bytes"}},
};

const size_t perf_scenario_count = RJ_COUNT_OF(perf_scenarios);
