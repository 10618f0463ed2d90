/* The terminal, for a view that redraws itself. */
#pragma once

#include <termios.h>

#include "shm/atomic.h"

struct rj_screen {
    struct termios saved;
    bool has_keyboard;
    int columns;
    int rows;
    int first_line; /* scrolling */
};

/* Takes over stdout, and stdin if that is a terminal too. Closing puts both back. */
void rj_screen_open(struct rj_screen *screen);
void rj_screen_close(const struct rj_screen *screen);

void rj_screen_measure(struct rj_screen *screen);

/* Shows as much as fits of `text`, which is lines of printable ASCII. */
void rj_screen_show(struct rj_screen *screen, const char *text);

/* Waits for a key, a signal or the time. False if the user has quit. */
bool rj_screen_wait(struct rj_screen *screen, int64_t ns);
