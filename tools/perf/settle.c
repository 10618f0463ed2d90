/* What follows from the options, and which of them do not go together. */
#include "tools/perf/options.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>

#define PLACES 4 /* two ends and two deployed drivers */
#define DEFAULT_MAX_RATE (4 << 20)
#define RESTARTS_RATE 10000

bool perf_runs_side(const struct perf_options *options, enum perf_side side)
{
    if (options->task == PERF_TASK_ECHO) {
        return side == PERF_FAR;
    }
    if (options->task == PERF_TASK_CLIENT || options->task == PERF_TASK_BURSTS) {
        return side == PERF_NEAR;
    }
    return side == PERF_NEAR || options->peer == NULL || options->attach[PERF_FAR] != NULL ||
           options->far_device != NULL;
}

bool perf_embeds_driver(const struct perf_options *options, enum perf_side side)
{
    return !options->is_deployed && options->attach[side] == NULL &&
           (options->link != PERF_IPC || side == PERF_NEAR);
}

bool perf_is_occupied(const struct perf_options *options, int place)
{
    enum perf_side side = (enum perf_side)(place % PERF_SIDES);
    bool has_daemon = options->is_deployed && (options->link != PERF_IPC || side == PERF_NEAR);
    return perf_runs_side(options, side) && (place < PERF_SIDES || has_daemon);
}

bool perf_shares_cpu(const struct perf_options *options, int place)
{
    if (options->is_crossed) {
        return options->cpus.values[PERF_NEAR] == options->cpus.values[PERF_SIDES];
    }
    for (int other = 0; other < PLACES; other++) {
        if (other != place && perf_is_occupied(options, other) &&
            options->cpus.values[other] == options->cpus.values[place]) {
            return true;
        }
    }
    return false;
}

static int highest_below(const cpu_set_t *allowed, int cpu)
{
    do {
        cpu--;
    } while (cpu >= 0 && !CPU_ISSET((size_t)cpu, allowed));
    return cpu;
}

/* Takes the highest CPUs, since the kernel favours the low ones for its own work. With too few to
 * go round, a deployed driver shares the CPU of its client. */
static void choose_cpus(struct perf_options *options)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    int64_t *cpus = options->cpus.values;
    int next = highest_below(&allowed, CPU_SETSIZE);
    int highest = next;
    for (int place = 0; place < PLACES; place++) {
        cpus[place] = place < PERF_SIDES ? highest : cpus[place - PERF_SIDES];
        if (options->is_crossed && place % PERF_SIDES == PERF_FAR) {
            cpus[place] = cpus[place - 1];
        } else if (next >= 0 && perf_is_occupied(options, place)) {
            cpus[place] = next;
            next = highest_below(&allowed, next);
        }
    }
}

static bool settle_cpus(struct perf_options *options, struct rj_fault *fault)
{
    struct perf_numbers *cpus = &options->cpus;
    if (cpus->count > PLACES) {
        return perf_fail(fault, "--cpus takes at most four: two ends and two deployed drivers");
    }
    if (options->is_crossed && cpus->count > 0) {
        int64_t *values = cpus->values;
        if (cpus->count != 2) {
            return perf_fail(fault,
                             "with --crossed, --cpus takes two: the ends', and the drivers'");
        }
        *cpus = (struct perf_numbers){PLACES, {values[0], values[0], values[1], values[1]}};
    }
    if (cpus->count == 0) {
        choose_cpus(options);
        cpus->count = PLACES;
    }
    for (int place = cpus->count; place < PLACES; place++) {
        cpus->values[place] = cpus->values[place < PERF_SIDES ? 0 : place - PERF_SIDES];
    }
    cpus->count = PLACES;
    return true;
}

static bool is_address(const char *text)
{
    char host[INET_ADDRSTRLEN + 1];
    struct in_addr address;
    snprintf(host, sizeof(host), "%.*s", (int)strcspn(text, "/"), text);
    return inet_pton(AF_INET, host, &address) == 1;
}

static bool settle_ends(struct perf_options *options, struct rj_fault *fault)
{
    bool is_attached = options->attach[PERF_NEAR] != NULL;
    if (options->attach[PERF_FAR] != NULL && (!is_attached || options->task == PERF_TASK_ECHO)) {
        return perf_fail(fault, "--attach-far goes with --attach, and not with echo");
    }
    if (is_attached &&
        (options->is_deployed || options->device != NULL || options->loss > 0 ||
         options->settings[PERF_RAMJET].count + options->settings[PERF_STOCK].count > 0 ||
         options->driver == PERF_FLOOR || options->task == PERF_TASK_RECOVERY)) {
        return perf_fail(fault, "an attached driver keeps its own settings, so --attach rules out "
                                "--deployed, --device, --loss, -D, recovery and the floor");
    }
    if (options->far_device != NULL &&
        (options->device == NULL || options->task == PERF_TASK_ECHO)) {
        return perf_fail(fault, "--far-device goes with --device, and not with echo or --far");
    }
    if (options->far_device != NULL && options->address == NULL && options->peer == NULL) {
        options->address = PERF_NEAR_HOST;
        options->peer = PERF_FAR_HOST;
    }
    bool is_external = options->peer != NULL || options->address != NULL ||
                       options->device != NULL || options->task == PERF_TASK_ECHO;
    if (options->link == PERF_IPC) {
        options->attach[PERF_FAR] = options->attach[PERF_NEAR];
        return !is_external ||
               perf_fail(fault, "IPC stays on one host: leave out --address, --peer and --device");
    }
    if (!is_external && !is_attached) {
        options->link = options->driver == PERF_STOCK ? PERF_KERNEL : options->link;
        return true;
    }
    if (options->address == NULL || options->peer == NULL || !is_address(options->address) ||
        !is_address(options->peer)) {
        return perf_fail(fault, "give both ends' IPv4 addresses, as in --address 10.0.0.1/24 "
                                "--peer 10.0.0.2");
    }
    if (options->driver == PERF_STOCK && options->device != NULL) {
        return perf_fail(fault, "the stock driver uses kernel sockets: leave out --device");
    }
    if (options->task == PERF_TASK_ECHO) {
        options->attach[PERF_FAR] = options->attach[PERF_NEAR];
    }
    options->link = PERF_EXTERNAL;
    return true;
}

static bool check_streams(const struct perf_options *options, struct rj_fault *fault)
{
    bool is_shaped = options->destinations > 0 || options->paths > 0 || options->loss > 0;
    bool needs_network = options->task == PERF_TASK_COMMANDS ||
                         options->task == PERF_TASK_RECOVERY || options->task == PERF_TASK_CLASSES;
    if (options->destinations > 0 && options->paths > 0) {
        return perf_fail(fault, "give --destinations or --paths, not both");
    }
    if (options->link == PERF_IPC && (is_shaped || needs_network)) {
        return perf_fail(fault, "IPC has no destinations, paths or loss: choose another --link");
    }
    if (options->driver != PERF_FLOOR) {
        return true;
    }
    if (is_shaped || needs_network || options->idle_streams > 0 || options->is_deployed) {
        return perf_fail(fault, "the floor is a bare port: it measures plain latency and "
                                "throughput only");
    }
    if (options->link == PERF_KERNEL || options->link == PERF_IPC ||
        (options->link == PERF_EXTERNAL && options->device == NULL)) {
        return perf_fail(fault, "the floor needs a DPDK port: give --device, or --link memif, "
                                "af_xdp or af_packet");
    }
    return true;
}

bool perf_options_check_lengths(const struct perf_options *options, struct rj_fault *fault)
{
    bool needs_one_packet = options->driver == PERF_FLOOR || options->task == PERF_TASK_RECOVERY;
    int64_t longest = needs_one_packet ? PERF_MAX_UNFRAGMENTED : options->term_length / 8;
    for (int index = 0; index < options->lengths.count; index++) {
        if (options->lengths.values[index] > longest) {
            return perf_fail(fault, "a message can have at most %" PRId64 " bytes here, %s",
                             longest,
                             needs_one_packet ? "to fit one packet" : "an eighth of --term-length");
        }
    }
    return true;
}

static bool check_load(const struct perf_options *options, struct rj_fault *fault)
{
    if (!rj_is_power_of_two(options->term_length) || !rj_is_power_of_two(options->ring)) {
        return perf_fail(fault, "--term-length and --ring must be powers of two");
    }
    bool is_timed = options->task != PERF_TASK_THROUGHPUT && options->task != PERF_TASK_CLIENT;
    if (options->hgrm != NULL && !is_timed && !options->is_interactive) {
        return perf_fail(fault, "%s times no single message, so it has nothing for --hgrm",
                         perf_task_names[options->task]);
    }
    if (options->batch > 1 && (is_timed || options->driver != PERF_RAMJET)) {
        return perf_fail(fault, "--batch is for throughput and client, with --driver ramjet");
    }
    for (int at = 0; options->batch > 1 && at < options->lengths.count; at++) {
        int64_t length = options->lengths.values[at];
        if (length > PERF_MAX_UNFRAGMENTED ||
            options->batch * rj_align(PERF_FRAME_HEADER + length, PERF_FRAME_HEADER) >
                options->term_length / 8) {
            return perf_fail(fault,
                             "each message of a batch must fit a packet, and all of them an eighth "
                             "of a term: lower --length or --batch, or raise --term-length");
        }
    }
    bool takes_rate = is_timed && options->task != PERF_TASK_RECOVERY;
    if (!takes_rate && (options->rates.count > 1 || options->rates.values[0] > 0)) {
        return perf_fail(fault, "%s sets its own pace; for a fixed rate use latency --rate",
                         perf_task_names[options->task]);
    }
    return true;
}

static bool settle_qualify(struct perf_options *options, struct rj_fault *fault)
{
    if (options->patience_ns == 0) {
        options->patience_ns = (options->is_qualifying ? 10 : 20) * RJ_SECOND;
    }
    if (!options->is_qualifying) {
        return (!options->is_far && options->vlan < 0) ||
               perf_fail(fault, "--far and --vlan go with qualify");
    }
    options->task = options->is_far ? PERF_TASK_ECHO : PERF_TASK_LATENCY;
    bool is_addressed = options->address != NULL || options->peer != NULL || options->is_far;
    if (options->device == NULL && (is_addressed || options->link >= PERF_KERNEL)) {
        return perf_fail(
            fault,
            "qualify needs a DPDK port: give --device, or --link memif, af_xdp or af_packet");
    }
    if (options->device != NULL && options->far_device == NULL && !is_addressed) {
        return perf_fail(fault, "qualify needs a far end: give --far-device, or --address and the "
                                "--peer that runs `ramjet qualify --far`");
    }
    if (options->vlan < 0) { /* a switch gets no tag that its owner has not named */
        options->vlan =
            perf_runs_side(options, PERF_FAR) && !perf_is_always_tagged(options) ? 100 : 0;
    }
    return options->settings[PERF_RAMJET].count < PERF_MAX_LIST ||
           perf_fail(fault, "qualify has room for %d settings", PERF_MAX_LIST - 1);
}

static bool settle_restarts(struct perf_options *options, struct rj_fault *fault)
{
    if (options->task != PERF_TASK_RESTARTS) {
        return !options->kills || perf_fail(fault, "--kill goes with restarts");
    }
    options->is_deployed = true;
    for (int index = 0; index < options->rates.count; index++) {
        if (options->rates.values[index] == 0) {
            options->rates.values[index] = RESTARTS_RATE;
        }
    }
    return (options->driver == PERF_RAMJET && options->attach[PERF_NEAR] == NULL) ||
           perf_fail(fault,
                     "restarts starts Ramjet drivers of its own: leave out --driver and --attach");
}

static bool settle_crossed(struct perf_options *options, struct rj_fault *fault)
{
    options->is_deployed |= options->is_crossed;
    bool is_plain = options->task == PERF_TASK_LATENCY || options->task == PERF_TASK_THROUGHPUT;
    return !options->is_crossed ||
           (is_plain && options->link != PERF_IPC && options->peer == NULL &&
            options->device == NULL) ||
           perf_fail(fault, "--crossed is for latency and throughput, on a --link other than ipc");
}

static bool settle_bursts(struct perf_options *options, struct rj_fault *fault)
{
    if (options->task != PERF_TASK_BURSTS) {
        if (options->client == PERF_CLIENT_JAVA || options->load != PERF_LOAD_SUSTAINED) {
            return perf_fail(fault, "--client java and --load go with bursts");
        }
        return options->client == PERF_CLIENT_RAMJET ||
               (options->stock != NULL && options->batch == 1 &&
                (options->is_deployed || options->attach[PERF_NEAR] != NULL)) ||
               perf_fail(fault, "--client c needs --stock DIR, and --crossed, --deployed or "
                                "--attach; and it has no --batch");
    }
    options->is_deployed = true;
    if ((options->link != PERF_MEMIF && options->link != PERF_KERNEL) ||
        options->driver == PERF_FLOOR || options->hgrm != NULL || options->rates.values[0] > 0) {
        return perf_fail(fault, "bursts sets up one driver, on --link memif or kernel, and takes "
                                "no other end, --rate or --hgrm");
    }
    if (options->client == PERF_CLIENT_JAVA && options->jar == NULL) {
        return perf_fail(fault, "name Aeron's aeron-all jar with --jar FILE");
    }
    if (options->client == PERF_CLIENT_C && options->stock == NULL) {
        return perf_fail(fault, "name a build of the stock C client with --stock DIR");
    }
    return options->client != PERF_CLIENT_RAMJET || options->load != PERF_LOAD_REJECTIONS ||
           perf_fail(fault, "--load rejections is for --client c or java");
}

static bool settle_classes(struct perf_options *options, struct rj_fault *fault)
{
    if (options->bottleneck > 0 && options->link != PERF_AF_PACKET &&
        options->link != PERF_KERNEL) {
        return perf_fail(fault, "--bottleneck needs --link af_packet or kernel, whose packets pass "
                                "the kernel's queues");
    }
    bool sets_driver = options->driver == PERF_RAMJET && options->attach[PERF_NEAR] == NULL;
    if (options->line_rate > 0 && (!sets_driver || options->is_plain)) {
        return perf_fail(fault, "--line-rate is a setting of a Ramjet driver that is started here, "
                                "and rules out --plain");
    }
    if (options->task != PERF_TASK_CLASSES) {
        return (options->max_rate == 0 && !options->is_plain) ||
               perf_fail(fault, "--max-rate and --plain go with classes");
    }
    options->is_plain |= options->driver == PERF_STOCK;
    if (options->line_rate == 0 && sets_driver && !options->is_plain) {
        options->line_rate = options->bottleneck;
    }
    if (options->max_rate == 0) {
        options->max_rate = DEFAULT_MAX_RATE;
    }
    return options->destinations + options->paths + options->idle_streams == 0 ||
           perf_fail(fault, "classes takes no --destinations, --paths or --idle-streams");
}

bool perf_options_settle(struct perf_options *options, struct rj_fault *fault)
{
    if (options->task == PERF_TASK_FLOOR) {
        options->driver = PERF_FLOOR;
    }
    if (options->task == PERF_TASK_CLIENT) {
        options->link = PERF_IPC;
    }
    if (!settle_restarts(options, fault) || !settle_crossed(options, fault)) {
        return false;
    }
    if (options->is_interactive && options->task > PERF_TASK_THROUGHPUT) {
        return perf_fail(fault, "the prompt measures latency or throughput only");
    }
    if (options->driver == PERF_STOCK && options->stock == NULL &&
        options->task != PERF_TASK_SETTINGS) {
        return perf_fail(fault, "name a build of the stock C driver with --stock DIR");
    }
    if (options->task == PERF_TASK_RECOVERY && (options->loss > 0 || options->peer != NULL)) {
        return perf_fail(fault, "recovery arranges its own loss at the far end: leave out --loss "
                                "and --peer");
    }
    return settle_qualify(options, fault) && settle_ends(options, fault) &&
           settle_bursts(options, fault) && settle_classes(options, fault) &&
           check_streams(options, fault) && check_load(options, fault) &&
           perf_options_check_lengths(options, fault) && settle_cpus(options, fault);
}
