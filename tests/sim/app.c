#include "tests/sim/app.h"

#include <inttypes.h>

static void on_notice(void *context, const struct rj_client_notice *notice)
{
    struct sim_app *app = context;
    SIM_TRACE(app->world, "%s: notice %d %s", app->node->name, notice->kind,
              notice->error != NULL ? notice->error->message : "");
    app->notices[notice->kind]++;
    if (notice->error != NULL) {
        app->last_error = *notice->error;
    }
    RJ_LIST_EACH (writer, &app->writers, struct sim_writer, link) {
        sim_writer_settle(writer);
        writer->has_ended |=
            notice->error != NULL && notice->error->code == RJ_ERROR_NOT_RESTORED &&
            notice->publication != NULL && notice->publication == writer->publication &&
            notice->destination_id < 0;
    }
    RJ_LIST_EACH (reader, &app->readers, struct sim_reader, link) {
        sim_reader_settle(reader);
        if (notice->subscription != NULL && notice->subscription == reader->subscription) {
            sim_reader_on_notice(reader, notice);
        }
    }
}

static int run_app(void *context)
{
    struct sim_app *app = context;
    int work = rj_client_do_work(app->client);
    RJ_LIST_EACH (writer, &app->writers, struct sim_writer, link) {
        work += sim_writer_work(writer);
    }
    RJ_LIST_EACH (reader, &app->readers, struct sim_reader, link) {
        work += sim_reader_work(reader);
    }
    return work;
}

void sim_app_quit(struct sim_app *app)
{
    if (app->client == NULL) {
        return;
    }
    rj_list_remove(&app->link);
    sim_remove_actor(app->world, &app->process.actor);
    RJ_LIST_EACH (writer, &app->writers, struct sim_writer, link) {
        writer->request = NULL;
        writer->publication = NULL;
    }
    RJ_LIST_EACH (reader, &app->readers, struct sim_reader, link) {
        sim_reader_drop_images(reader);
        reader->request = NULL;
        reader->subscription = NULL;
    }
    rj_client_destroy(app->client);
    app->client = NULL;
}

void sim_app_kill(struct sim_app *app)
{
    sim_files_save(app->world, app->node->file->path);
    app->process.is_dying = true;
    sim_app_quit(app);
    sim_files_restore(app->world);
}

static void end_app(void *object)
{
    struct sim_app *app = object;
    app->process.is_dying = true;
    sim_app_quit(app);
}

struct sim_app *sim_app_try(struct sim_node *node, bool reconnects)
{
    struct sim_app *app = sim_allocate(node->world, sizeof(*app), end_app);
    app->world = node->world;
    app->node = node;
    app->reconnects = reconnects;
    app->process = (struct sim_process){.world = node->world, .actor = {run_app, app}};
    rj_list_init(&app->writers);
    rj_list_init(&app->readers);
    struct rj_client_platform platform = sim_platform(&app->process);
    struct rj_client_options options =
        RJ_CLIENT_OPTIONS(.directory = node->name, .is_application_driven = true,
                          .reconnect = reconnects, .on_notice = on_notice, .notice_context = app);
    app->client = rj_client_attach(&platform, &options, 0, &app->last_error);
    if (app->client == NULL) {
        SIM_TRACE(app->world, "%s: no client: %s", node->name, app->last_error.message);
        return NULL;
    }
    rj_list_append(&app->world->apps, &app->link);
    sim_add_actor(app->world, &app->process.actor);
    return app;
}

struct sim_app *sim_app(struct sim_node *node)
{
    struct sim_app *app = sim_app_try(node, false);
    SIM_REQUIRE(node->world, app != NULL, "cannot attach to %s", node->name);
    return app;
}

void sim_wind_up(struct sim_world *world, int64_t within_ns)
{
    RJ_LIST_EACH (app, &world->apps, struct sim_app, link) {
        sim_app_quit(app);
    }
    int64_t deadline_ns = world->now.ns + within_ns;
    for (int index = 0; index < world->node_count; index++) {
        struct sim_node *node = world->nodes[index];
        const char *leftover;
        while (node->is_running && (leftover = sim_node_leftover(node)) != NULL) {
            SIM_REQUIRE(world, world->now.ns < deadline_ns, "%s never frees %s", node->name,
                        leftover);
            sim_run(world, rj_max(100 * RJ_MILLISECOND, world->longest_step_ns));
        }
    }
    for (int index = 0; index < world->node_count; index++) {
        struct sim_node *node = world->nodes[index];
        if (node->is_running) {
            int64_t id = sim_audit_unanswered(&node->audit);
            SIM_REQUIRE(world, id < 0, "%s never answers command %" PRId64, node->name, id);
            sim_node_stop(node, false);
        }
    }
    RJ_LIST_EACH (file, &world->files, struct sim_file, link) {
        SIM_REQUIRE(world, file->is_linked && file->users == 1, "a client leaves %s mapped",
                    file->path);
    }
}
