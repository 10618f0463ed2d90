#include "dpdk_driver/base/journal.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/base/queue.h"

#define LINES 255

struct rj_journal {
    struct rj_queue *lines;
    struct rj_counter *drops;
    struct rj_wakeup *reader; /* NULL unless it is shared */
    pthread_mutex_t writing;
};

struct rj_journal *rj_journal_create(struct rj_counter *drops)
{
    struct rj_journal *journal = RJ_NEW(struct rj_journal);
    if (journal == NULL) {
        return NULL;
    }
    *journal = (struct rj_journal){
        .lines = rj_queue_create(sizeof(struct rj_journal_line), LINES, RJ_ONE_WRITER),
        .drops = drops,
        .writing = PTHREAD_MUTEX_INITIALIZER,
    };
    if (journal->lines == NULL) {
        free(journal);
        return NULL;
    }
    return journal;
}

void rj_journal_share(struct rj_journal *journal, struct rj_wakeup *reader)
{
    journal->reader = reader;
}

void rj_journal_destroy(struct rj_journal *journal)
{
    if (journal != NULL) {
        rj_queue_destroy(journal->lines);
        free(journal);
    }
}

static bool push(struct rj_journal *journal, const struct rj_journal_line *line)
{
    if (journal->reader == NULL) {
        return rj_queue_push(journal->lines, line);
    }
    pthread_mutex_lock(&journal->writing);
    bool has_room = rj_queue_push(journal->lines, line);
    pthread_mutex_unlock(&journal->writing);
    rj_wakeup_signal(journal->reader);
    return has_room;
}

void rj_journal_write(struct rj_journal *journal, enum rj_severity severity, const char *format,
                      ...)
{
    if (journal == NULL) {
        return;
    }
    struct rj_journal_line line = {.severity = severity};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof(line.text), format, arguments);
    va_end(arguments);
    if (!push(journal, &line) && journal->drops != NULL) {
        rj_counter_add_shared(journal->drops, 1);
    }
}

bool rj_journal_read(struct rj_journal *journal, struct rj_journal_line *line)
{
    return rj_queue_pop(journal->lines, line);
}
