#include "tools/perf/library/c_loops.h"

#include <string.h>

int cost_c_offer(struct rj_publication *publication, const char *message)
{
    int count = 0;
    while (count < COST_MESSAGES && rj_publication_offer(publication, message, COST_LENGTH) >= 0) {
        count++;
    }
    return count;
}

int cost_c_claim(struct rj_publication *publication, const char *message)
{
    int count = 0;
    struct rj_claim claim;
    while (count < COST_MESSAGES && rj_publication_claim(publication, COST_LENGTH, &claim) >= 0) {
        memcpy(claim.data, message, COST_LENGTH);
        rj_claim_commit(&claim);
        count++;
    }
    return count;
}

int cost_c_batch(struct rj_publication *publication, const char *message)
{
    struct iovec batch[COST_BATCH];
    for (int at = 0; at < COST_BATCH; at++) {
        batch[at] = (struct iovec){(void *)message, COST_LENGTH};
    }
    int count = 0;
    while (count < COST_MESSAGES &&
           rj_publication_offer_batch(publication, batch, COST_BATCH) >= 0) {
        count += COST_BATCH;
    }
    return count;
}

static void add_length(void *total, const struct rj_fragment *message)
{
    *(size_t *)total += message->length;
}

static enum rj_fragment_action add_and_continue(void *total, const struct rj_fragment *message)
{
    add_length(total, message);
    return RJ_FRAGMENT_CONTINUE;
}

int cost_c_poll(struct rj_subscription *subscription)
{
    size_t total = 0;
    while (rj_subscription_poll(subscription, add_length, &total, COST_BATCH) > 0) {
    }
    return (int)(total / COST_LENGTH);
}

int cost_c_poll_controlled(struct rj_subscription *subscription)
{
    size_t total = 0;
    while (rj_subscription_poll_controlled(subscription, add_and_continue, &total, COST_BATCH) >
           0) {
    }
    return (int)(total / COST_LENGTH);
}

int cost_c_poll_empty(struct rj_subscription *subscription)
{
    size_t total = 0;
    int count = 0;
    while (count < COST_MESSAGES &&
           rj_subscription_poll(subscription, add_length, &total, COST_BATCH) == 0) {
        count++;
    }
    return count;
}
