/* ramjet pub and ramjet sub: lines between the standard streams and a channel. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "include/ramjet.h"
#include "tools/cli/memory.h"
#include "tools/cli/options.h"
#include "tools/cli/process.h"
#include "tools/cli/text.h"

#define COMMAND_TIMEOUT RJ_CLIENT_SECONDS(30)
#define FRAGMENTS_PER_POLL 256

struct session {
    const struct rj_cli_options *options;
    const char *channel;
    int32_t stream_id;
    struct rj_client *client;
    struct rj_error error;
    int64_t count;       /* of lines so far */
    int64_t idle_ns;     /* when the present wait began; 0 if there is none */
    bool is_on_terminal; /* of stdout */
};

static bool fail(const struct session *session)
{
    rj_cli_complain("%s", session->error.message);
    return false;
}

/* Waits a little: longer, the longer that nothing has happened. False if waiting is in vain. */
static bool wait_for(struct session *session, const char *what)
{
    if (!rj_client_check(session->client, &session->error) &&
        session->error.code != RJ_ERROR_DRIVER_STALLED) {
        return fail(session);
    }
    int64_t now_ns = rj_cli_now_ns();
    session->idle_ns = session->idle_ns != 0 ? session->idle_ns : now_ns;
    int64_t waited_ns = now_ns - session->idle_ns;
    if (session->options->timeout_ns != 0 && waited_ns > session->options->timeout_ns) {
        rj_cli_complain("gave up after %" PRId64 " lines: no %s for %s", session->count, what,
                        rj_cli_duration((double)session->options->timeout_ns).text);
        return false;
    }
    rj_cli_sleep(rj_min(waited_ns / 4 + RJ_MICROSECOND, 2 * RJ_MILLISECOND));
    return true;
}

static bool offer(struct session *session, struct rj_publication *publication, const char *line,
                  size_t length)
{
    bool has_hinted = session->count > 0 || !isatty(STDERR_FILENO);
    int64_t result;
    while ((result = rj_publication_offer(publication, line, length)) < 0) {
        bool is_alone = result == RJ_OFFER_NOT_CONNECTED;
        if (rj_cli_must_stop() || result == RJ_OFFER_MAX_POSITION) {
            rj_cli_complain("line %" PRId64 " was not sent: %s", session->count + 1,
                            rj_offer_name(result));
            return false;
        }
        if (!wait_for(session, is_alone ? "subscriber" : "room in the stream")) {
            return false;
        }
        if (is_alone && !has_hinted && rj_cli_now_ns() - session->idle_ns > RJ_SECOND) {
            rj_cli_complain("waiting for a subscriber");
            has_hinted = true;
        }
    }
    session->idle_ns = 0;
    session->count++;
    return true;
}

static bool copy_input(struct session *session, struct rj_publication *publication, char *line,
                       size_t most)
{
    size_t length = 0;
    int byte;
    while (!rj_cli_must_stop() && (byte = getchar_unlocked()) != EOF) {
        if (byte == '\n') {
            if (!offer(session, publication, line, length)) {
                return false;
            }
            length = 0;
        } else if (length < most) {
            line[length++] = (char)byte;
        } else {
            rj_cli_complain("line %" PRId64 " is longer than %zu bytes, the most that this channel "
                            "takes. Raise its term-length",
                            session->count + 1, most);
            return false;
        }
    }
    if (rj_cli_must_stop()) {
        return true;
    }
    if (ferror(stdin)) {
        rj_cli_complain("cannot read the input: %s", strerror(errno));
        return false;
    }
    return length == 0 || offer(session, publication, line, length);
}

static bool publish(struct session *session)
{
    struct rj_publication *publication = rj_client_add_exclusive_publication(
        session->client, session->channel, session->stream_id, COMMAND_TIMEOUT, &session->error);
    if (publication == NULL) {
        return fail(session);
    }
    rj_cli_catch_stop();
    size_t most = rj_publication_max_message(publication);
    char *line = rj_cli_allocate(most);
    bool is_copied = copy_input(session, publication, line, most);
    free(line);
    return is_copied &&
           (rj_publication_close(publication, COMMAND_TIMEOUT, &session->error) || fail(session));
}

static enum rj_fragment_action print_message(void *context, const struct rj_fragment *message)
{
    struct session *session = context;
    if (session->is_on_terminal) {
        json_t *text = rj_cli_string((struct rj_text){message->data, (int32_t)message->length});
        rj_cli_write(stdout, json_string_value(text));
        json_decref(text);
    } else {
        fwrite(message->data, 1, message->length, stdout);
    }
    putchar('\n');
    session->idle_ns = 0;
    return ++session->count == session->options->count ? RJ_FRAGMENT_BREAK : RJ_FRAGMENT_CONTINUE;
}

static bool subscribe(struct session *session)
{
    struct rj_subscription *subscription = rj_client_add_subscription(
        session->client, session->channel, session->stream_id, COMMAND_TIMEOUT, &session->error);
    if (subscription == NULL) {
        return fail(session);
    }
    rj_cli_catch_stop();
    int64_t wanted = session->options->count != 0 ? session->options->count : INT64_MAX;
    while (session->count < wanted && !rj_cli_must_stop() && !ferror(stdout)) {
        if (rj_subscription_poll_controlled(subscription, print_message, session,
                                            FRAGMENTS_PER_POLL) == 0 &&
            fflush(stdout) == 0 && !wait_for(session, "message")) {
            return false;
        }
    }
    return true;
}

static enum rj_cli_exit run(const struct rj_cli_options *options, const char *name,
                            bool (*move_lines)(struct session *))
{
    char *end = NULL;
    long long stream_id = options->operand_count == 2 ? strtoll(options->operands[1], &end, 10) : 0;
    if (end == NULL || end == options->operands[1] || *end != '\0' || stream_id < INT32_MIN ||
        stream_id > INT32_MAX) {
        rj_cli_complain("give a channel and a 32-bit stream id, as in `%s aeron:ipc 1`", name);
        return RJ_CLI_USAGE;
    }
    struct session session = {.options = options,
                              .channel = options->operands[0],
                              .stream_id = (int32_t)stream_id,
                              .is_on_terminal = isatty(STDOUT_FILENO)};
    session.client =
        rj_client_connect(&RJ_CLIENT_OPTIONS(.directory = options->directory, .name = name),
                          options->timeout_ns, &session.error);
    bool is_done = session.client != NULL ? move_lines(&session) : fail(&session);
    rj_client_destroy(session.client);
    return is_done ? RJ_CLI_OK : RJ_CLI_FAILED;
}

static enum rj_cli_exit run_pub(const struct rj_cli_options *options)
{
    return run(options, "ramjet pub", publish);
}

static enum rj_cli_exit run_sub(const struct rj_cli_options *options)
{
    return run(options, "ramjet sub", subscribe);
}

const struct rj_cli_command rj_cli_pub = {
    .name = "pub",
    .summary = "Publish each line of standard input as a message",
    .operands = "CHANNEL STREAM",
    .options = "dt",
    .help = "It waits for a subscriber and for room, so no line is dropped.\n\n"
            "Examples:\n"
            "  echo hello | ramjet pub aeron:ipc 1\n"
            "  ramjet pub --timeout 5s 'aeron:udp?endpoint=10.0.0.2:40456' 1 <orders.txt\n\n"
            "Exit status: 0 the driver took every line, 1 it did not, 2 a bad command line.\n",
    .run = run_pub,
};

const struct rj_cli_command rj_cli_sub = {
    .name = "sub",
    .summary = "Print each message of a stream as a line",
    .operands = "CHANNEL STREAM",
    .options = "dtc",
    .help = "A pipe or file gets the bytes as they are. A terminal gets all but printable\n"
            "ASCII as \\xNN.\n\n"
            "Examples:\n"
            "  ramjet sub aeron:ipc 1\n"
            "  ramjet sub --count 10 --timeout 5s 'aeron:udp?endpoint=10.0.0.2:40456' 1\n\n"
            "Exit status: 0 counted or interrupted, 1 failed or timed out, 2 a bad command.\n",
    .run = run_sub,
};
