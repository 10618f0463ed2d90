/* Builds short text in a buffer, for the few labels that commands make at speed: printf would cost
 * more than the rest of the command. Text that does not fit is cut. */
#pragma once

#include <string.h>

#include "shm/atomic.h"

struct rj_pen {
    char *at; /* always on a terminator */
    char *last;
};

static inline struct rj_pen rj_pen_on(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct rj_pen){buffer, buffer + size - 1};
}

static inline void rj_pen_character(struct rj_pen *pen, char character)
{
    if (pen->at < pen->last) {
        *pen->at++ = character;
        *pen->at = '\0';
    }
}

static inline void rj_pen_text(struct rj_pen *pen, const char *text)
{
    size_t length = (size_t)rj_min((int64_t)strlen(text), pen->last - pen->at);
    pen->at = mempcpy(pen->at, text, length);
    *pen->at = '\0';
}

static inline void rj_pen_number(struct rj_pen *pen, uint32_t number)
{
    char digits[10];
    int count = 0;
    do {
        digits[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number != 0);
    while (count > 0) {
        rj_pen_character(pen, digits[--count]);
    }
}
