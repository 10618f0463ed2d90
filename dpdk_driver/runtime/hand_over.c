#include "dpdk_driver/runtime/hand_over.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/eal/eal_files.h"
#include "dpdk_driver/port/system.h"

#define PATIENCE_NS (10 * RJ_SECOND)

static void take_request(struct rj_hand_over *hand_over, int connection,
                         enum rj_request_to_stop request)
{
    if (hand_over->connection < 0 &&
        (hand_over->connection = fcntl(connection, F_DUPFD_CLOEXEC, 0)) >= 0) {
        rj_store_release(&hand_over->request, request);
        rj_wakeup_signal(hand_over->asked);
    }
}

void rj_hand_over_on_take_over(void *context, int connection)
{
    take_request(context, connection, RJ_ASKED_TO_HAND_OVER);
}

void rj_hand_over_on_take_devices(void *context, int connection)
{
    take_request(context, connection, RJ_ASKED_FOR_DEVICES);
}

void rj_hand_over_on_stop_for_good(void *context, int connection)
{
    take_request(context, connection, RJ_ASKED_TO_STOP_FOR_GOOD);
}

static void say(int connection, const char *word)
{
    if (connection >= 0) {
        send(connection, word, strlen(word), MSG_NOSIGNAL);
    }
}

/* The length of the next word, 0 at the end, or -1 if none comes in time. */
static ssize_t listen_for_word(int connection)
{
    char word[8];
    return recv(connection, word, sizeof(word), 0);
}

bool rj_hand_over_close(struct rj_hand_over *hand_over, struct rj_driver *driver)
{
    driver->stops_for_good = hand_over->request == RJ_ASKED_TO_STOP_FOR_GOOD;
    if (driver->stops_for_good || hand_over->request == RJ_NOT_ASKED) {
        rj_driver_close(driver);
        say(hand_over->connection, "done");
        return true;
    }
    if (hand_over->request == RJ_ASKED_FOR_DEVICES) {
        rj_driver_close(driver);
        driver = NULL;
        rj_eal_files_give_up();
    } else {
        rj_driver_let_go(driver);
    }
    say(hand_over->connection, "go");
    ssize_t length;
    while ((length = listen_for_word(hand_over->connection)) < 0 && errno == EAGAIN) {
    }
    bool is_interrupted = length < 0 && errno == EINTR;
    rj_driver_close(driver);
    rj_port_close_descriptor(&hand_over->connection);
    hand_over->request = RJ_NOT_ASKED;
    return length > 0 || is_interrupted;
}

bool rj_hand_over_ask(void *context, const char *directory, bool with_devices,
                      struct rj_fault *fault)
{
    struct rj_hand_over *hand_over = context;
    rj_port_close_descriptor(&hand_over->connection);
    hand_over->connection = rj_control_ask(
        directory, with_devices ? RJ_VERB_TAKE_DEVICES : RJ_VERB_TAKE_OVER, PATIENCE_NS, fault);
    /* A driver that has died meanwhile has let go too. The lock will tell. */
    if (hand_over->connection < 0) {
        return fault->os_error == ECONNREFUSED || fault->os_error == ENOENT ||
               fault->os_error == EPIPE || fault->os_error == ECONNRESET;
    }
    return listen_for_word(hand_over->connection) >= 0 || errno == ECONNRESET ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "it did not let go within %d s; see whether it is stopped or stuck",
                   (int)(PATIENCE_NS / RJ_SECOND));
}

void rj_hand_over_conclude(struct rj_hand_over *hand_over)
{
    say(hand_over->connection, "done");
    rj_port_close_descriptor(&hand_over->connection);
}

/* Root clears a directory as its owner, and so can be made to do nothing that the owner could not.
 */
static bool become_owner(const char *directory, struct rj_fault *fault)
{
    struct stat status;
    return geteuid() != 0 || stat(directory, &status) != 0 || status.st_uid == 0 ||
           (setgroups(0, NULL) == 0 && setgid(status.st_gid) == 0 && setuid(status.st_uid) == 0) ||
           rj_fail_os(fault, errno, "cannot become the owner of %s; run this as that user",
                      directory);
}

bool rj_stop_for_good(const struct rj_settings *settings, struct rj_fault *fault)
{
    struct rj_directory_settings afresh = settings->directory;
    struct rj_directory directory;
    struct rj_logger logger = {0};
    afresh.resumes = afresh.warns_if_exists = false;
    if (!rj_directory_visit(&directory, &afresh, fault)) {
        return false;
    }
    int connection = rj_control_ask(directory.path, RJ_VERB_STOP_FOR_GOOD,
                                    rj_after(PATIENCE_NS, afresh.stop_timeout_ns), fault);
    if (connection >= 0) {
        bool has_ended = listen_for_word(connection) > 0;
        close(connection);
        return has_ended || rj_fail(fault, RJ_FAULT_GENERIC,
                                    "the driver in %s did not stop; kill it, and run this again",
                                    directory.path);
    }
    bool is_done = (fault->os_error == ECONNREFUSED || fault->os_error == ENOENT) &&
                   become_owner(directory.path, fault) &&
                   (rj_logger_init(&logger, NULL, NULL) || rj_fail_memory(fault));
    logger.level = settings->log_level;
    is_done = is_done && rj_directory_claim(&directory, &afresh, &logger, fault);
    rj_directory_release(&directory, RJ_DIRECTORY_UNDO);
    rj_logger_destroy(&logger);
    return is_done;
}
