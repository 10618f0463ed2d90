#include <inttypes.h>

#include "tests/sim/app.h"

#define LONGEST_BURST 8
#define ABORT_CHANCE 0.05

struct sim_writer *sim_writer_begin(struct sim_app *app, const char *channel, int32_t stream_id,
                                    bool is_exclusive)
{
    struct sim_writer *writer = sim_allocate(app->world, sizeof(*writer), NULL);
    *writer = (struct sim_writer){.app = app, .is_exclusive = is_exclusive, .longest = 4000};
    writer->request = (is_exclusive ? rj_client_add_exclusive_publication_async
                                    : rj_client_add_publication_async)(app->client, channel,
                                                                       stream_id, &app->last_error);
    rj_list_append(&app->writers, &writer->link);
    return writer;
}

void sim_writer_close(struct sim_writer *writer)
{
    rj_request_release(writer->request);
    if (writer->publication != NULL) {
        rj_request_release(rj_publication_close_async(writer->publication, NULL));
    }
    writer->request = NULL;
    writer->publication = NULL;
    rj_list_remove(&writer->link);
}

void sim_writer_revoke(struct sim_writer *writer)
{
    if (writer->publication != NULL && writer->is_exclusive) {
        writer->ledger->is_revoked = true;
        rj_request_release(rj_publication_revoke_async(writer->publication, NULL));
        writer->publication = NULL;
    }
    sim_writer_close(writer);
}

void sim_writer_settle(struct sim_writer *writer)
{
    if (writer->request != NULL &&
        rj_request_poll(writer->request, &writer->app->last_error) != RJ_REQUEST_PENDING) {
        writer->publication = rj_request_publication(writer->request);
        rj_request_release(writer->request);
        writer->request = NULL;
    }
    const struct rj_publication *publication = writer->publication;
    if (publication != NULL &&
        (writer->ledger == NULL || writer->generation != rj_publication_generation(publication))) {
        writer->generation = rj_publication_generation(publication);
        writer->ledger = sim_ledger(writer->app->world, rj_publication_stream_id(publication),
                                    rj_publication_session_id(publication),
                                    rj_publication_initial_term_id(publication));
        writer->ledger->meant_for = writer->meant_for;
        writer->ledger->reply_to = writer->reply_to;
    }
}

static int64_t offer_in_place(struct sim_writer *writer, size_t length)
{
    struct rj_claim claim;
    if (sim_chance(writer->app->world, ABORT_CHANCE) &&
        rj_publication_claim(writer->publication, length, &claim) > 0) {
        memset(claim.data, UINT8_MAX, length);
        rj_claim_abort(&claim);
    }
    int64_t result = rj_publication_claim(writer->publication, length, &claim);
    if (result > 0) {
        sim_ledger_fill(writer->ledger, writer->ledger->count, claim.data, length);
        claim.reserved_value = sim_ledger_reserved_value(writer->ledger, writer->ledger->count);
        rj_claim_commit(&claim);
    }
    return result;
}

static int64_t offer_in_parts(struct sim_writer *writer, size_t length)
{
    uint8_t message[SIM_LONGEST_MESSAGE];
    sim_ledger_fill(writer->ledger, writer->ledger->count, message, length);
    size_t cut = (size_t)sim_between(writer->app->world, 0, (int64_t)length);
    struct iovec parts[] = {{message, cut}, {message + cut, length - cut}};
    return rj_publication_offer_vector(
        writer->publication, parts, RJ_COUNT_OF(parts),
        sim_ledger_reserved_value(writer->ledger, writer->ledger->count));
}

/* A subscriber that is past a position takes whatever comes for it as a duplicate. */
static void check_that_nobody_is_past(const struct sim_writer *writer, int64_t position)
{
    struct sim_world *world = writer->app->world;
    RJ_LIST_EACH (app, &world->apps, struct sim_app, link) {
        RJ_LIST_EACH (reader, &app->readers, struct sim_reader, link) {
            const struct sim_view *view = sim_view_of(reader, writer);
            SIM_REQUIRE(
                world, view == NULL || view->position < position || reader->believes_anything,
                "stream %d accepts a message up to %" PRId64 " that will vanish as a duplicate",
                writer->ledger->stream_id, position);
        }
    }
}

static bool offer(struct sim_writer *writer)
{
    struct sim_world *world = writer->app->world;
    struct rj_publication *publication = writer->publication;
    int64_t limit = rj_publication_limit(publication);
    int64_t position = rj_publication_position(publication);
    size_t most_claimed = rj_publication_max_claim(publication);
    /* An empty message finds out as well as any that there is no room, and is quicker to make. */
    int64_t length = 0;
    if (position < limit) {
        length =
            writer->shortest - 1 + sim_scaled(world, 1, writer->longest - writer->shortest + 1);
        length = rj_min(length, (int64_t)rj_publication_max_message(publication));
    }
    bool claims = length > 0 && (size_t)length <= most_claimed &&
                  writer->shortest != writer->longest && sim_chance(world, 0.5);
    writer->last_result = (claims ? offer_in_place : offer_in_parts)(writer, (size_t)length);
    if (writer->last_result < 0) {
        return false;
    }
    SIM_REQUIRE(world, position < limit, "an offer at %" PRId64 " passed the limit of %" PRId64,
                position, limit);
    check_that_nobody_is_past(writer, writer->last_result);
    sim_ledger_append(writer->ledger, writer->last_result, (int32_t)length, (int32_t)most_claimed);
    return true;
}

int sim_writer_work(struct sim_writer *writer)
{
    struct sim_world *world = writer->app->world;
    sim_writer_settle(writer);
    if (writer->publication == NULL || writer->unsent == 0 || world->now.ns < writer->next_ns) {
        return 0;
    }
    int count = 0;
    int64_t burst = sim_between(world, 1, LONGEST_BURST);
    for (; count < burst && writer->unsent > 0 && offer(writer); count++) {
        writer->unsent--;
    }
    if (count > 0 && writer->pause_ns > 0) {
        writer->next_ns = world->now.ns + sim_between(world, 0, writer->pause_ns);
    }
    return count;
}
