#include <inttypes.h>

#include "tests/sim/app.h"

struct sim_reader *sim_reader_begin(struct sim_app *app, const char *channel, int32_t stream_id)
{
    struct sim_reader *reader = sim_allocate(app->world, sizeof(*reader), NULL);
    *reader = (struct sim_reader){.app = app, .poll_limit = 16};
    reader->request =
        rj_client_add_subscription_async(app->client, channel, stream_id, &app->last_error);
    rj_list_init(&reader->views);
    rj_list_append(&app->readers, &reader->link);
    return reader;
}

void sim_reader_settle(struct sim_reader *reader)
{
    if (reader->request != NULL &&
        rj_request_poll(reader->request, &reader->app->last_error) != RJ_REQUEST_PENDING) {
        reader->subscription = rj_request_subscription(reader->request);
        rj_request_release(reader->request);
        reader->request = NULL;
    }
}

void sim_reader_drop_images(struct sim_reader *reader)
{
    RJ_LIST_EACH (view, &reader->views, struct sim_view, link) {
        if (view->image != NULL) {
            rj_image_release(view->image);
            view->image = NULL;
        }
    }
}

void sim_reader_close(struct sim_reader *reader)
{
    sim_reader_drop_images(reader);
    rj_request_release(reader->request);
    if (reader->subscription != NULL) {
        rj_request_release(rj_subscription_close_async(reader->subscription, NULL));
    }
    reader->request = NULL;
    reader->subscription = NULL;
    rj_list_remove(&reader->link);
}

static struct sim_view *begin_view(struct sim_reader *reader, struct rj_image *image)
{
    struct sim_world *world = reader->app->world;
    struct sim_view *view = sim_allocate(world, sizeof(*view), NULL);
    rj_image_retain(image);
    view->image = image;
    view->position = rj_image_join_position(image);
    view->ledger = sim_ledger(world, rj_subscription_stream_id(reader->subscription),
                              rj_image_session_id(image), rj_image_initial_term_id(image));
    /* After a reconnection it is a new subscriber, which starts wherever the stream is. */
    view->disconnections = reader->app->notices[RJ_NOTICE_DISCONNECTED];
    RJ_LIST_EACH (earlier, &reader->views, struct sim_view, link) {
        if (earlier->ledger == view->ledger && earlier->disconnections == view->disconnections &&
            !reader->may_repeat && !reader->believes_anything) {
            SIM_REQUIRE(world, view->position >= earlier->position,
                        "stream %d is joined again at %" PRId64 ", having been read to %" PRId64,
                        view->ledger->stream_id, view->position, earlier->position);
        }
    }
    rj_list_append(&reader->views, &view->link);
    reader->images_begun++;
    reader->latest = view;
    return view;
}

/* A message may come before its image's notice. */
static struct sim_view *view_for(struct sim_reader *reader, struct rj_image *image)
{
    RJ_LIST_EACH (view, &reader->views, struct sim_view, link) {
        if (view->image == image) {
            return view;
        }
    }
    return begin_view(reader, image);
}

static bool has_read_all(const struct sim_view *view)
{
    return sim_ledger_seek(view->ledger, view->position) == view->ledger->count;
}

static void check_ending(const struct sim_reader *reader, const struct sim_view *view)
{
    struct sim_world *world = reader->app->world;
    int32_t stream_id = view->ledger->stream_id;
    /* A revocation during reconnection ends a new, empty stream, which the writer never saw. */
    SIM_REQUIRE(world, !view->was_revoked || view->ledger->is_revoked || view->ledger->count == 0,
                "stream %d seems revoked, and is not", stream_id);
    SIM_REQUIRE(world, !view->was_complete || has_read_all(view) || reader->may_skip,
                "stream %d seems complete at %" PRId64 ", and is not", stream_id, view->position);
    /* A sender that closes before it has heard of a receiver does not stay to say so. */
    bool has_flowed = view->position > rj_image_join_position(view->image);
    SIM_REQUIRE(world,
                view->was_complete || view->ledger->is_revoked || reader->may_be_cut || !has_flowed,
                "an image of stream %d is cut off at %" PRId64, stream_id, view->position);
}

static void end_view(struct sim_reader *reader, struct sim_view *view)
{
    view->was_revoked = rj_image_is_revoked(view->image);
    view->was_complete = rj_image_is_end_of_stream(view->image) && !view->was_revoked;
    if (!reader->believes_anything) {
        check_ending(reader, view);
    }
    rj_image_release(view->image);
    view->image = NULL;
    reader->images_ended++;
}

void sim_reader_on_notice(struct sim_reader *reader, const struct rj_client_notice *notice)
{
    if (notice->kind == RJ_NOTICE_IMAGE_AVAILABLE) {
        view_for(reader, notice->image);
    } else if (notice->kind == RJ_NOTICE_IMAGE_UNAVAILABLE) {
        end_view(reader, view_for(reader, notice->image));
    }
}

static void on_message(void *context, const struct rj_fragment *message)
{
    struct sim_reader *reader = context;
    struct sim_world *world = reader->app->world;
    struct sim_view *view = view_for(reader, message->image);
    const struct sim_ledger *ledger = view->ledger;
    SIM_REQUIRE(world, ledger->meant_for == NULL || ledger->meant_for == reader,
                "stream %d gives a reader a message that was meant for another", ledger->stream_id);
    int64_t index = sim_ledger_seek(ledger, view->position);
    while (reader->may_skip && index < ledger->count &&
           ledger->entries[index].end < message->position) {
        index++;
    }
    SIM_REQUIRE(world, index < ledger->count,
                "stream %d gives a message at %" PRId64 " that is repeated or was never offered",
                ledger->stream_id, message->position);
    const struct sim_entry *entry = &ledger->entries[index];
    SIM_REQUIRE(world, entry->end == message->position && (size_t)entry->length == message->length,
                "stream %d gives %zu bytes up to %" PRId64 " in place of %d up to %" PRId64,
                ledger->stream_id, message->length, message->position, entry->length, entry->end);
    uint8_t expected[SIM_LONGEST_MESSAGE];
    sim_ledger_fill(ledger, index, expected, message->length);
    SIM_REQUIRE(world,
                memcmp(message->data, expected, message->length) == 0 &&
                    message->reserved_value == sim_ledger_reserved_value(ledger, index),
                "stream %d gives the wrong bytes up to %" PRId64, ledger->stream_id, entry->end);
    view->position = message->position;
    reader->received++;
    world->messages_read++;
    reader->last_received_ns = world->now.ns;
    sim_record(world, &message->position, sizeof(message->position));
}

static void on_any_message(void *context, const struct rj_fragment *message)
{
    struct sim_reader *reader = context;
    sim_record(reader->app->world, message->data, message->length);
    reader->received++;
}

int sim_reader_work(struct sim_reader *reader)
{
    sim_reader_settle(reader);
    if (reader->subscription == NULL || reader->app->world->now.ns < reader->paused_until_ns) {
        return 0;
    }
    return rj_subscription_poll(reader->subscription,
                                reader->believes_anything ? on_any_message : on_message, reader,
                                reader->poll_limit);
}

struct sim_view *sim_view_of(const struct sim_reader *reader, const struct sim_writer *writer)
{
    RJ_LIST_EACH (view, &reader->views, struct sim_view, link) {
        if (view->image != NULL && view->ledger == writer->ledger) {
            return view;
        }
    }
    return NULL;
}

bool sim_has_caught_up(const struct sim_reader *reader, const struct sim_writer *writer)
{
    const struct sim_view *view = sim_view_of(reader, writer);
    return view != NULL && writer->unsent == 0 &&
           (has_read_all(view) ||
            (reader->may_skip &&
             rj_image_position(view->image) >= view->ledger->entries[view->ledger->count - 1].end));
}
