#include "tools/perf/site.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define SOCKET_BUFFER (2 << 20)

static RJ_PRINTF(3) void put(struct perf_settings *settings, const char *name, const char *format,
                             ...)
{
    struct perf_setting *row = settings->rows;
    while (row < settings->rows + settings->count && strcmp(row->name, name) != 0) {
        row++;
    }
    settings->count += row == settings->rows + settings->count;
    snprintf(row->name, sizeof(row->name), "%s", name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(row->value, sizeof(row->value), format, arguments);
    va_end(arguments);
}

/* The largest socket buffer, up to the one wanted, that the kernel grants. It reports twice that.
 */
static int socket_buffer(int option)
{
    int size = SOCKET_BUFFER;
    socklen_t length = sizeof(size);
    int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe >= 0) {
        setsockopt(probe, SOL_SOCKET, option, &size, length);
        size = getsockopt(probe, SOL_SOCKET, option, &size, &length) == 0 ? size / 2 : size;
        close(probe);
    }
    return size;
}

static void tune_sockets(struct perf_settings *settings)
{
    put(settings, "aeron.socket.so_rcvbuf", "%d", socket_buffer(SO_RCVBUF));
    put(settings, "aeron.socket.so_sndbuf", "%d", socket_buffer(SO_SNDBUF));
    put(settings, "aeron.rcv.initial.window.length", "%d", socket_buffer(SO_RCVBUF));
}

/* All the windows on a port together fill half of its receive ring, which leaves room for short
 * packets, repairs and control frames. */
static void tune_port(struct perf_settings *settings, const struct perf_options *options)
{
    int64_t copies = rj_max(options->destinations + options->paths, 1);
    int64_t window = rj_max(options->ring / 2 / copies, 2) * PERF_MTU;
    put(settings, "ramjet.port.0.rx.ring", "%" PRId64, options->ring);
    put(settings, "ramjet.port.0.tx.ring", "%" PRId64, options->ring);
    put(settings, "aeron.rcv.initial.window.length", "%" PRId64, window);
    /* No window may exceed this, even where there is no socket. */
    put(settings, "aeron.socket.so_rcvbuf", "%" PRId64, rj_max(window, SOCKET_BUFFER));
}

void perf_settings_tune(struct perf_settings *settings, const struct perf_options *options)
{
    put(settings, "aeron.mtu.length", "%d", PERF_MTU);
    put(settings, "aeron.term.buffer.length", "%" PRId64, options->term_length);
    put(settings, "aeron.term.buffer.sparse.file", "false");
    /* For as long as a repair lingers, the sender ignores a NAK for the same bytes: so a lost
     * repair stops the stream for 10 ms by default. A few round trips is long enough. */
    put(settings, "aeron.retransmit.unicast.linger", "50us");
    if (options->driver == PERF_STOCK) {
        put(settings, "aeron.sender.io.vector.capacity", "16");
        put(settings, "aeron.receiver.io.vector.capacity", "16");
        put(settings, "aeron.network.publication.max.messages.per.send", "16");
        put(settings, "aeron.perform.storage.checks", "false");
    }
    bool has_port =
        options->link == PERF_EXTERNAL ? options->device != NULL : options->link < PERF_KERNEL;
    if (options->driver == PERF_RAMJET && has_port) {
        tune_port(settings, options);
    } else {
        tune_sockets(settings);
    }
}

static void place(struct perf_site *site, const struct perf_options *options)
{
    struct perf_settings *settings = &site->settings;
    bool is_huge = site->huge_directory[0] != '\0';
    put(settings, "aeron.dir", "%s", site->directory);
    put(settings, "aeron.dir.delete.on.shutdown", "true");
    if (options->driver == PERF_STOCK) {
        put(settings, "aeron.file.page.size", is_huge ? "2m" : "4k");
        return;
    }
    /* Without huge pages some NICs do not start, so `qualify` lets the driver find what it can. */
    bool may_be_huge =
        is_huge || (options->is_qualifying && options->pages == PERF_PAGES_AUTOMATIC);
    put(settings, "ramjet.hugepages",
        !may_be_huge                        ? "off"
        : options->pages == PERF_PAGES_HUGE ? "require"
                                            : "prefer");
    if (is_huge) {
        put(settings, "ramjet.hugepages.dir", "%s", site->huge_directory);
    }
    if (site->device[0] != '\0') {
        put(settings, "ramjet.port.0.device", "%s", site->device);
        put(settings, "ramjet.port.0.address", "%s", site->address);
    }
    if (options->line_rate > 0 && site->side == PERF_NEAR) {
        put(settings,
            site->device[0] != '\0' ? "ramjet.port.0.line.rate" : "ramjet.kernel.line.rate",
            "%" PRId64 "kbit", options->line_rate / 1000);
    }
    bool uses_pool = options->task == PERF_TASK_COMMANDS && site->side == PERF_NEAR;
    put(settings, "ramjet.log.pool", uses_pool ? PERF_POOL_TERM ":%d" : "none", PERF_POOL_LOGS);
    if (options->task == PERF_TASK_RESTARTS) {
        put(settings, "ramjet.resume", "on");
    }
}

static void choose_threads(struct perf_site *site, const struct perf_options *options)
{
    struct perf_settings *settings = &site->settings;
    bool has_thread = options->is_deployed && !options->is_crossed;
    put(settings, "aeron.threading.mode", has_thread ? "SHARED" : "INVOKER");
    if (has_thread) {
        int place = PERF_SIDES + (int)site->side;
        put(settings, "aeron.conductor.cpu.affinity", "%" PRId64, options->cpus.values[place]);
        put(settings, "aeron.shared.idle.strategy",
            perf_shares_cpu(options, place) ? "yield" : "noop");
    }
}

static void inject_loss(struct perf_site *site, const struct perf_options *options)
{
    struct perf_settings *settings = &site->settings;
    if (options->loss > 0) {
        put(settings, "aeron.udp.channel.incoming.interceptors", "loss");
        put(settings, "aeron.udp.channel.transport.bindings.loss.args",
            "rate=%.9f|seed=%d|recv-msg-mask=0xffff", options->loss, 1234567 * (1 + site->side));
    }
    if (options->task == PERF_TASK_RECOVERY && site->side == PERF_FAR) {
        /* One gap in each stretch of the first term that holds a few of the longest messages. */
        int64_t radix = 256;
        for (int index = 0; index < options->lengths.count; index++) {
            while (radix < 3 * (options->lengths.values[index] + PERF_FRAME_HEADER)) {
                radix *= 2;
            }
        }
        put(settings, "aeron.udp.channel.incoming.interceptors", "multi-gap-loss");
        put(settings, "aeron.udp.channel.transport.bindings.multi.gap.loss.args",
            "term-id=0|gap-radix=%" PRId64 "|gap-length=32|total-gaps=%" PRId64, radix,
            options->term_length / radix - 1);
    }
}

void perf_site_configure(struct perf_site *site, const struct perf_options *options)
{
    site->settings.count = 0;
    if (options->driver == PERF_FLOOR || options->attach[site->side] != NULL) {
        return;
    }
    if (!options->is_qualifying) {
        perf_settings_tune(&site->settings, options);
    }
    place(site, options);
    choose_threads(site, options);
    inject_loss(site, options);
    const struct perf_texts *own = &options->settings[options->driver];
    for (int index = 0; index < own->count; index++) {
        const char *equals = strchr(own->values[index], '=');
        char name[sizeof(site->settings.rows[0].name)];
        snprintf(name, sizeof(name), "%.*s", (int)(equals - own->values[index]),
                 own->values[index]);
        put(&site->settings, name, "%s", equals + 1);
    }
}

void perf_settings_export(const struct perf_settings *settings)
{
    char name[sizeof(settings->rows[0].name)];
    for (char **entry = environ; *entry != NULL;) {
        bool is_setting = strncmp(*entry, "AERON_", 6) == 0 || strncmp(*entry, "RAMJET_", 7) == 0;
        size_t length = strcspn(*entry, "=");
        if (is_setting && length < sizeof(name) && (*entry)[length] == '=') {
            snprintf(name, sizeof(name), "%.*s", (int)length, *entry);
            unsetenv(name); /* which moves the later entries down */
        } else {
            entry++;
        }
    }
    for (int index = 0; index < settings->count; index++) {
        memcpy(name, settings->rows[index].name, sizeof(name));
        for (char *letter = name; *letter != '\0'; letter++) {
            *letter = *letter == '.' ? '_' : (char)toupper((unsigned char)*letter);
        }
        setenv(name, settings->rows[index].value, 1);
    }
}
