/* Something that a test made by name, and that the peer keeps going between commands. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "include/ramjet.h"

#define TIMEOUT RJ_CLIENT_SECONDS(30)

struct task;

/* `words` is the command: VERB NAME ARGUMENTS..., and then empty strings. */
struct task_kind {
    bool (*open)(struct task *task, const char *const *words, struct rj_error *error);
    int (*work)(struct task *task);
    void (*status)(struct task *task);
    bool (*command)(struct task *task, const char *const *words, struct rj_error *error);
    bool (*close)(struct task *task, struct rj_error *error);
};

struct publisher {
    struct rj_publication *publication;
    int64_t sent;
    int64_t goal;
    int64_t interval_ns;
    int64_t due_ns;
    int64_t blocked;
};

#define MAX_SESSIONS 8

struct subscriber {
    struct rj_subscription *subscription;
    struct rj_image *latest;
    struct {
        int32_t id;
        int64_t next;
    } sessions[MAX_SESSIONS];
    int session_count;
    bool is_paused;
    int64_t received;
    int64_t first;
    int64_t next;
    int64_t gaps;
    int64_t faults;
    int64_t joined;
    int64_t left;
    int64_t reserved;
};

struct task {
    const struct task_kind *kind; /* NULL in a free slot */
    struct rj_client *client;
    char name[24];
    union {
        struct publisher publisher;
        struct subscriber subscriber;
        struct rj_client_counter *counter;
    };
};

extern const struct task_kind publisher_kind;
extern const struct task_kind subscriber_kind;
extern const struct task_kind counter_kind;

void subscriber_notice(struct subscriber *subscriber, const struct rj_client_notice *notice);

static inline bool is(const char *word, const char *text)
{
    return strcmp(word, text) == 0;
}

static inline int64_t number_of(const char *word)
{
    return strtoll(word, NULL, 10);
}

static inline void put_number(const char *key, int64_t value)
{
    printf("\t%s=%" PRId64, key, value);
}

static inline void put_text(const char *key, const char *value)
{
    printf("\t%s=%s", key, value);
}

static inline bool refuse(const char *word, struct rj_error *error)
{
    snprintf(error->message, sizeof(error->message), "cannot do this with %s", word);
    return false;
}
