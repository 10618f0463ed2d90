/* Numbered messages whose every byte follows from the number and the stream, as in Message.java.
 * The lengths lie on both sides of the MTU's payload, and reach the most that 64 KiB terms take. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MESSAGE_MAX_LENGTH 8192

static inline size_t message_length(int64_t number)
{
    static const size_t lengths[] = {
        8, 32, 100, 1376, 1377, 24, 4000, 500, 9, 2752, 64, MESSAGE_MAX_LENGTH, 1000,
    };
    return lengths[(uint64_t)number % (sizeof(lengths) / sizeof(lengths[0]))];
}

static inline uint8_t message_content(int32_t stream, int64_t number, size_t index)
{
    uint32_t seed = (uint32_t)number * 8209 + (uint32_t)stream * 131 + (uint32_t)index;
    return (uint8_t)((seed * 0x9E3779B1u) >> 24);
}

static inline void message_write(uint8_t *bytes, int32_t stream, int64_t number)
{
    memcpy(bytes, &number, sizeof(number));
    for (size_t index = sizeof(number); index < message_length(number); index++) {
        bytes[index] = message_content(stream, number, index);
    }
}

/* Returns the message's number, or -1 if any byte is wrong. */
static inline int64_t message_read(const uint8_t *bytes, size_t length, int32_t stream)
{
    int64_t number = -1;
    if (length >= sizeof(number)) {
        memcpy(&number, bytes, sizeof(number));
    }
    if (number < 0 || length != message_length(number)) {
        return -1;
    }
    for (size_t index = sizeof(number); index < length; index++) {
        if (bytes[index] != message_content(stream, number, index)) {
            return -1;
        }
    }
    return number;
}
