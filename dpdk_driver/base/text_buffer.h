/* Builds short text in a buffer, for the few labels that commands make at speed: printf would cost
 * more than the rest of the command. Text that does not fit is cut. */
#pragma once

#include <string.h>

#include "shm/atomic.h"

struct rj_text_buffer {
    char *at; /* always on a terminator */
    char *last;
};

static inline struct rj_text_buffer rj_text_buffer_on(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct rj_text_buffer){buffer, buffer + size - 1};
}

static inline void rj_text_buffer_character(struct rj_text_buffer *text_buffer, char character)
{
    if (text_buffer->at < text_buffer->last) {
        *text_buffer->at++ = character;
        *text_buffer->at = '\0';
    }
}

static inline void rj_text_buffer_text(struct rj_text_buffer *text_buffer, const char *text)
{
    size_t length = (size_t)rj_min((int64_t)strlen(text), text_buffer->last - text_buffer->at);
    text_buffer->at = mempcpy(text_buffer->at, text, length);
    *text_buffer->at = '\0';
}

static inline void rj_text_buffer_number(struct rj_text_buffer *text_buffer, uint32_t number)
{
    char digits[10];
    int count = 0;
    do {
        digits[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number != 0);
    while (count > 0) {
        rj_text_buffer_character(text_buffer, digits[--count]);
    }
}
