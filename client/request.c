#include "client/request.h"

#include <stdlib.h>

#include "client/attachment.h"
#include "client/error.h"
#include "client/notice.h"
#include "client/work.h"

static struct rj_request *new_request(struct rj_client *client, enum rj_request_role role,
                                      int32_t type, struct rj_holding *holding, int32_t text_length)
{
    struct rj_request *request = malloc(sizeof(*request) + (size_t)text_length);
    if (request != NULL) {
        *request = (struct rj_request){
            .client = client,
            .role = role,
            .type = type,
            .holding = holding != NULL ? rj_holding_retain(holding) : NULL,
            .started_ns = rj_client_coarse_now(client),
            .text_length = text_length,
        };
        rj_list_init(&request->link);
    }
    return request;
}

static bool is_attached(const struct rj_client *client, struct rj_error *error)
{
    if (rj_client_is_closed(client)) {
        rj_error_closing(error);
    } else if (client->state == RJ_CLIENT_DETACHED) {
        rj_error_copy(error, &client->cause);
    }
    return client->state == RJ_CLIENT_ATTACHED;
}

bool rj_request_admit(struct rj_client *client, enum rj_request_role role,
                      enum rj_request_manner manner, struct rj_error *error)
{
    /* What is never given up has a share of its own. Its blocking form counts too, as it stays. */
    bool stays = role == RJ_REQUEST_REMOVE || role == RJ_REQUEST_TELL;
    int64_t limit = (int64_t)client->options.queue_limit * (stays ? 2 : 1);
    if (client->commands.queued_count < limit || (manner == RJ_REQUEST_BLOCKING && !stays)) {
        return is_attached(client, error);
    }
    rj_client_take_turn(client);
    if (!is_attached(client, error)) {
        return false;
    }
    if (client->commands.queued_count < limit) {
        return true;
    }
    rj_request_diagnose(client, NULL, error);
    rj_error_prefix(error, "%d commands fill the local queue", client->commands.queued_count);
    return false;
}

/* Hands a new request to the application and sets it going, or frees it. */
static struct rj_request *start(struct rj_request *request, struct rj_error *error)
{
    if (request == NULL) {
        rj_error_no_memory(error);
        return NULL;
    }
    struct rj_client *client = request->client;
    if (!rj_attachment_supports(client->attachment, request->type, 0, error) ||
        !rj_request_fits(request, error)) {
        rj_request_label(request, error);
        rj_request_free(request);
        return NULL;
    }
    request->is_owned = true;
    rj_request_enqueue(request);
    rj_request_flush(client);
    return request;
}

struct rj_request *rj_request_add(struct rj_holding *holding, enum rj_request_manner manner,
                                  struct rj_error *error)
{
    struct rj_client *client = holding->client;
    struct rj_request *request = NULL;
    if (rj_request_admit(client, RJ_REQUEST_ADD, manner, error)) {
        rj_list_append(holding->owner != NULL ? &holding->owner->destinations : &client->holdings,
                       &holding->link);
        request = start(new_request(client, RJ_REQUEST_ADD, holding->kind->add_command, holding, 0),
                        error);
    }
    if (request == NULL) {
        rj_holding_forget(holding);
    }
    return request;
}

bool rj_request_restore(struct rj_holding *holding)
{
    struct rj_request *request =
        new_request(holding->client, RJ_REQUEST_ADD, holding->kind->add_command, holding, 0);
    if (request != NULL) {
        request->is_restore = true;
        holding->client->commands.restore_count++;
        rj_request_enqueue(request);
    }
    return request != NULL;
}

/* Without memory to ask for a removal, only leaving the driver keeps both sides agreed. */
static struct rj_request *new_removal(struct rj_holding *holding, int32_t type)
{
    struct rj_client *client = holding->client;
    struct rj_request *request = new_request(client, RJ_REQUEST_REMOVE, type, holding, 0);
    if (request == NULL) {
        struct rj_error error;
        rj_error_no_memory(&error);
        rj_client_give_up(client, &error);
        rj_holding_forget(holding);
    } else {
        rj_holding_close(holding);
    }
    return request;
}

void rj_request_undo(struct rj_holding *holding)
{
    struct rj_client *client = holding->client;
    if (holding->is_closed) {
        return;
    }
    if (client->attachment == NULL || holding->presence == RJ_HOLDING_ABSENT) {
        rj_holding_forget(holding);
        return;
    }
    struct rj_request *request = new_removal(holding, holding->kind->remove_command);
    if (request != NULL) {
        request->is_undo = true;
        rj_request_enqueue(request);
    }
}

struct rj_request *rj_request_remove(struct rj_holding *holding, int32_t type, int64_t flags,
                                     struct rj_error *error)
{
    struct rj_client *client = holding->client;
    struct rj_request *request =
        new_removal(holding, type != 0 ? type : holding->kind->remove_command);
    if (request == NULL) {
        rj_error_no_memory(error);
        return NULL;
    }
    request->is_owned = true;
    request->argument = flags;
    if (client->state == RJ_CLIENT_ATTACHED) {
        rj_request_enqueue(request);
        rj_request_flush(client);
    } else {
        /* Closing the client has removed it, but not revoked it. Reconnecting will leave it out. */
        bool is_done = rj_client_is_closed(client) ? flags == 0 : client->options.reconnect;
        struct rj_error cause;
        is_attached(client, &cause);
        rj_holding_forget(holding);
        rj_request_end(request, is_done ? NULL : &cause);
    }
    return request;
}

struct rj_request *rj_request_send(struct rj_client *client, enum rj_request_role role,
                                   const struct rj_command *command, enum rj_request_manner manner,
                                   struct rj_error *error)
{
    if (!rj_request_admit(client, role, manner, error)) {
        return NULL;
    }
    struct rj_request *request =
        new_request(client, role, command->type, NULL, command->text.length);
    if (request != NULL) {
        request->target_id = command->target_id;
        request->argument = command->argument;
        request->stream_id = command->stream_id;
        if (command->text.length > 0) {
            memcpy(request->text, command->text.bytes, (size_t)command->text.length);
        }
    }
    return start(request, error);
}

struct rj_request *rj_request_add_channel(struct rj_client *client,
                                          const struct rj_holding_kind *kind, const char *channel,
                                          int32_t stream_id, enum rj_request_manner manner,
                                          struct rj_error *error)
{
    struct rj_text text;
    struct rj_holding *holding = rj_holding_check_channel(channel, &text, error)
                                     ? rj_holding_new(client, kind, text, error)
                                     : NULL;
    if (holding == NULL) {
        return NULL;
    }
    holding->stream_id = stream_id;
    rj_client_lock(client);
    struct rj_request *request = rj_request_add(holding, manner, error);
    rj_client_unlock(client);
    return request;
}

struct rj_request *rj_request_close_handle(struct rj_holding *holding, struct rj_error *error)
{
    if (holding == NULL) {
        rj_error_set(error, RJ_ERROR_INVALID_ARGUMENT, "there is no handle to close");
        return NULL;
    }
    struct rj_client *client = holding->client;
    rj_client_lock(client);
    struct rj_request *request = rj_request_remove(holding, 0, 0, error);
    rj_client_unlock(client);
    return request;
}

static void let_go(struct rj_request *request, bool keeps_destination)
{
    struct rj_client *client = request->client;
    struct rj_holding *holding = request->holding;
    bool is_kept =
        holding != NULL && holding->owner != NULL && (keeps_destination || request->is_seen);
    bool is_given_up = request->role == RJ_REQUEST_ASK ||
                       (request->role == RJ_REQUEST_ADD && holding != NULL && !is_kept);
    bool is_pending = request->state == RJ_REQUEST_PENDING;
    request->is_owned = false;
    if (is_given_up && holding != NULL) {
        if (is_pending && !request->is_written) {
            holding->presence = RJ_HOLDING_ABSENT;
        }
        rj_request_undo(holding);
    }
    if (!is_pending) {
        rj_request_free(request);
    } else if (is_given_up && !request->is_written) {
        rj_request_end(request, NULL);
    }
    if (is_given_up) {
        rj_request_flush(client);
    }
}

void rj_request_release(struct rj_request *request)
{
    if (request != NULL) {
        struct rj_client *client = request->client;
        rj_client_lock(client);
        let_go(request, false);
        rj_client_unlock(client);
    }
}

/* The state, with the error if it is FAILED. It needs no lock. */
static enum rj_request_state observe(struct rj_request *request, struct rj_error *error)
{
    /* Pairs with the release in rj_request_end(). */
    enum rj_request_state state = rj_load_acquire(&request->state);
    if (state != RJ_REQUEST_PENDING) {
        request->is_seen = true;
    }
    if (state == RJ_REQUEST_FAILED && request->error != NULL) {
        rj_error_copy(error, request->error);
    } else if (state == RJ_REQUEST_FAILED) {
        rj_error_no_memory(error);
    }
    return state;
}

void rj_request_detach(struct rj_request *request)
{
    if (request == NULL) {
        return;
    }
    struct rj_client *client = request->client;
    rj_client_lock(client);
    if (request->state == RJ_REQUEST_FAILED && !request->is_seen && request->error != NULL) {
        rj_client_post_error(client, NULL, request->error);
    }
    let_go(request, true);
    rj_client_unlock(client);
}

enum rj_request_state rj_request_poll(struct rj_request *request, struct rj_error *error)
{
    if (rj_load_relaxed(&request->state) == RJ_REQUEST_PENDING) {
        rj_client_work(request->client);
    }
    return observe(request, error);
}

/* Returns with the lock held. */
static enum rj_request_state await(struct rj_request *request, int64_t timeout_ns,
                                   struct rj_error *error)
{
    struct rj_client *client = request->client;
    struct rj_client_wait wait = {.timeout_ns = timeout_ns};
    while (rj_load_relaxed(&request->state) == RJ_REQUEST_PENDING &&
           rj_client_keep_waiting(client, &wait, rj_client_work(client))) {
    }
    rj_client_lock(client);
    if (request->state == RJ_REQUEST_PENDING) {
        /* The cause may be one that the timed duties have yet to find. */
        rj_store_relaxed(&client->watch.tick_ns, INT64_MIN);
        rj_client_take_turn(client);
    }
    if (request->state == RJ_REQUEST_PENDING) {
        rj_request_diagnose(client, request, error);
        rj_request_label(request, error);
    }
    return observe(request, error);
}

enum rj_request_state rj_request_wait(struct rj_request *request, int64_t timeout_ns,
                                      struct rj_error *error)
{
    enum rj_request_state state = await(request, timeout_ns, error);
    rj_client_unlock(request->client);
    return state;
}

bool rj_request_finish(struct rj_request *request, int64_t timeout_ns, int64_t *value,
                       struct rj_error *error)
{
    if (request == NULL) {
        return false;
    }
    struct rj_client *client = request->client;
    bool is_done = await(request, timeout_ns, error) == RJ_REQUEST_DONE;
    if (is_done && value != NULL) {
        *value = request->value;
    }
    let_go(request, false);
    rj_client_unlock(client);
    return is_done;
}

/* The holding's first reference keeps it until the application closes it. */
static struct rj_holding *take_handle(struct rj_request *request)
{
    struct rj_holding *holding = request->holding;
    request->holding = NULL;
    holding->references--;
    return holding;
}

void *rj_request_finish_add(struct rj_request *request, int64_t timeout_ns, struct rj_error *error)
{
    if (request == NULL) {
        return NULL;
    }
    struct rj_client *client = request->client;
    void *handle =
        await(request, timeout_ns, error) == RJ_REQUEST_DONE ? take_handle(request) : NULL;
    let_go(request, false);
    rj_client_unlock(client);
    return handle;
}

static void *take_handle_made_by(struct rj_request *request, int32_t type, int32_t other_type)
{
    void *handle = NULL;
    rj_client_lock(request->client);
    if (request->state == RJ_REQUEST_DONE && request->holding != NULL &&
        (request->type == type || request->type == other_type)) {
        handle = take_handle(request);
    }
    rj_client_unlock(request->client);
    return handle;
}

struct rj_publication *rj_request_publication(struct rj_request *request)
{
    return take_handle_made_by(request, RJ_COMMAND_ADD_PUBLICATION,
                               RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION);
}

struct rj_subscription *rj_request_subscription(struct rj_request *request)
{
    return take_handle_made_by(request, RJ_COMMAND_ADD_SUBSCRIPTION, RJ_COMMAND_ADD_SUBSCRIPTION);
}

struct rj_client_counter *rj_request_counter(struct rj_request *request)
{
    return take_handle_made_by(request, RJ_COMMAND_ADD_COUNTER, RJ_COMMAND_ADD_STATIC_COUNTER);
}

int64_t rj_request_value(struct rj_request *request)
{
    return observe(request, NULL) == RJ_REQUEST_DONE ? request->value : RJ_NULL_ID;
}
