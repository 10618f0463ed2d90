#include "tools/cli/view/screen.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The alternate screen with no cursor, and back. */
#define ENTER "\033[?1049h\033[?25l"
#define LEAVE "\033[?25h\033[?1049l"

static volatile sig_atomic_t is_suspended;

static void note_signal(int number)
{
    is_suspended |= number == SIGTSTP;
}

void rj_screen_open(struct rj_screen *screen)
{
    screen->has_keyboard = tcgetattr(STDIN_FILENO, &screen->saved) == 0;
    if (screen->has_keyboard) {
        struct termios raw = screen->saved;
        raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        raw.c_cc[VMIN] = 1;
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGWINCH, &action, NULL);
    sigaction(SIGTSTP, &action, NULL);
    fputs(ENTER, stdout);
}

void rj_screen_close(const struct rj_screen *screen)
{
    fputs(LEAVE, stdout);
    fflush(stdout);
    if (screen->has_keyboard) {
        tcsetattr(STDIN_FILENO, TCSANOW, &screen->saved);
    }
}

void rj_screen_measure(struct rj_screen *screen)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    screen->columns = size.ws_col > 0 ? size.ws_col : 80;
    screen->rows = size.ws_row > 0 ? size.ws_row : 24;
}

void rj_screen_show(struct rj_screen *screen, const char *text)
{
    int count = 0;
    for (const char *at = text; (at = strchr(at, '\n')) != NULL; at++) {
        count++;
    }
    int room = screen->rows - 1;
    screen->first_line = (int)rj_max(0, rj_min(screen->first_line, count - room));
    int end = (int)rj_min(count, screen->first_line + room);
    fputs("\033[H", stdout);
    for (int line = 0; line < end; line++) {
        int length = (int)strcspn(text, "\n");
        bool is_cut = length > screen->columns;
        if (line >= screen->first_line) {
            printf("\033[K%.*s%s\n", is_cut ? screen->columns - 1 : length, text,
                   is_cut ? ">" : "");
        }
        text += length + 1;
    }
    char footer[96] = "q quits";
    if (count > room) {
        snprintf(footer, sizeof(footer), "q quits; arrows, space and b scroll; lines %d-%d of %d",
                 screen->first_line + 1, end, count);
    }
    printf("\033[J\033[%d;1H\033[7m%.*s\033[m", screen->rows, screen->columns - 1, footer);
    fflush(stdout);
}

bool rj_screen_wait(struct rj_screen *screen, int64_t ns)
{
    struct pollfd keyboard = {screen->has_keyboard ? STDIN_FILENO : -1, POLLIN, 0};
    char keys[16] = "";
    if (ppoll(&keyboard, 1, &(struct timespec){ns / RJ_SECOND, ns % RJ_SECOND}, NULL) > 0 &&
        read(STDIN_FILENO, keys, sizeof(keys) - 1) <= 0) {
        return false;
    }
    if (is_suspended) {
        is_suspended = 0;
        rj_screen_close(screen);
        signal(SIGTSTP, SIG_DFL);
        raise(SIGTSTP);
        rj_screen_open(screen);
    }
    /* The arrow keys' sequences end in A and B. */
    for (const char *key = keys; *key != '\0'; key++) {
        screen->first_line += (*key == 'j' || *key == 'B') - (*key == 'k' || *key == 'A');
        screen->first_line += ((*key == ' ') - (*key == 'b')) * (screen->rows - 1);
    }
    return strchr(keys, 'q') == NULL;
}
