/* ramjet exporter: metrics over HTTP. */
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/cli/options.h"
#include "tools/cli/text.h"
#include "tools/cli/view/metrics.h"
#include "tools/cli/view/snapshot.h"

#define MOST_CONNECTIONS 64U
#define IDLE_SECONDS 10U

/* Only the server's one thread uses it. */
struct exporter {
    const char *directory;
    bool has_complained;
};

static void write_metrics(struct exporter *exporter, FILE *body)
{
    struct rj_fault fault;
    json_t *snapshot = rj_snapshot_take(exporter->directory, 0, &fault);
    if (snapshot == NULL && !exporter->has_complained) {
        rj_cli_complain("%s", fault.text);
    }
    exporter->has_complained = snapshot == NULL;
    rj_metrics_write(body, snapshot);
    json_decref(snapshot);
}

static unsigned write_body(struct exporter *exporter, const char *method, const char *path,
                           FILE *body)
{
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
        fputs("Only GET and HEAD are served.\n", body);
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    }
    if (strcmp(path, "/metrics") != 0) {
        fputs("The metrics are at /metrics.\n", body);
        return MHD_HTTP_NOT_FOUND;
    }
    write_metrics(exporter, body);
    return MHD_HTTP_OK;
}

static enum MHD_Result answer(void *exporter, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_length, void **request)
{
    (void)version;
    (void)upload;
    (void)upload_length;
    (void)request;
    char *text = NULL;
    size_t length = 0;
    FILE *body = open_memstream(&text, &length);
    if (body == NULL) {
        return MHD_NO;
    }
    unsigned status = write_body(exporter, method, path, body);
    struct MHD_Response *response =
        fclose(body) == 0 ? MHD_create_response_from_buffer(length, text, MHD_RESPMEM_MUST_COPY)
                          : NULL;
    free(text);
    if (response == NULL) {
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static struct addrinfo *parse_address(const char *text)
{
    const char *colon = strrchr(text, ':');
    if (colon == NULL || colon[1] == '\0' || strspn(colon + 1, "0123456789") != strlen(colon + 1) ||
        strtoul(colon + 1, NULL, 10) > UINT16_MAX) {
        return NULL;
    }
    int bracket = text[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof(host), "%.*s", (int)(colon - text) - 2 * bracket, text + bracket);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                   .ai_family = bracket ? AF_INET6 : AF_INET,
                                   .ai_socktype = SOCK_STREAM};
    struct addrinfo *address = NULL;
    return getaddrinfo(host, colon + 1, &hints, &address) == 0 ? address : NULL;
}

/* Returns the socket, or -1. `address` is given the port that was bound. */
static int listen_on(struct addrinfo *address, const char *text)
{
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 &&
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, MOST_CONNECTIONS) == 0 &&
        getsockname(listener, address->ai_addr, &address->ai_addrlen) == 0) {
        return listener;
    }
    rj_cli_complain("cannot listen on %s: %s. Choose another address with --listen", text,
                    strerror(errno));
    if (listener >= 0) {
        close(listener);
    }
    return -1;
}

static bool serve(const struct rj_cli_options *options, int listener,
                  const struct addrinfo *address)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);
    struct exporter exporter = {.directory = options->directory};
    struct MHD_Daemon *server = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, &exporter,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (server == NULL) {
        rj_cli_complain("cannot start the HTTP server: %s", strerror(errno));
        return false;
    }
    char port[NI_MAXSERV] = "";
    getnameinfo(address->ai_addr, address->ai_addrlen, NULL, 0, port, sizeof(port), NI_NUMERICSERV);
    printf("Serving http://%.*s:%s/metrics\n",
           (int)(strrchr(options->listen, ':') - options->listen), options->listen, port);
    fflush(stdout);
    int number;
    sigwait(&stops, &number);
    MHD_stop_daemon(server);
    return true;
}

static enum rj_cli_exit run(const struct rj_cli_options *options)
{
    struct addrinfo *address = parse_address(options->listen);
    if (address == NULL) {
        rj_cli_complain("--listen takes IPV4:PORT or [IPV6]:PORT, not '%s'", options->listen);
        return RJ_CLI_USAGE;
    }
    int listener = listen_on(address, options->listen);
    bool has_served = listener >= 0 && serve(options, listener, address);
    freeaddrinfo(address);
    return has_served ? RJ_CLI_OK : RJ_CLI_FAILED;
}

const struct rj_cli_command rj_cli_exporter = {
    .name = "exporter",
    .summary = "Serve a driver's Prometheus metrics over HTTP, at /metrics",
    .options = "dl",
    .help = "It outlasts the driver: while there is none, ramjet_up is 0. There is no TLS and\n"
            "no authentication.\n\n"
            "Examples:\n"
            "  ramjet exporter --dir /dev/shm/ramjet-feed\n"
            "  ramjet exporter --listen 10.0.9.5:19464\n\n"
            "Exit status: 0 ended by SIGINT or SIGTERM, 1 cannot listen, 2 a bad option.\n",
    .run = run,
};
