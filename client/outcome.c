/* What the end of a request means for its holding. */
#include <stdlib.h>

#include "client/attachment.h"
#include "client/destination.h"
#include "client/error.h"
#include "client/notice.h"
#include "client/request.h"

void rj_request_free(struct rj_request *request)
{
    rj_list_remove(&request->link);
    rj_holding_release(request->holding);
    free(request->error);
    free(request);
}

void rj_request_end(struct rj_request *request, const struct rj_error *cause)
{
    struct rj_client_commands *commands = &request->client->commands;
    if (!request->is_written && !rj_list_is_empty(&request->link)) {
        commands->queued_count--;
    }
    commands->restore_count -= request->is_restore;
    rj_client_index_remove(&commands->by_id, &request->entry);
    if (!request->is_owned) {
        rj_request_free(request);
        return;
    }
    if (cause != NULL && (request->error = malloc(sizeof(*cause))) != NULL) {
        *request->error = *cause;
        rj_request_label(request, request->error);
    }
    if (request->role == RJ_REQUEST_REMOVE) {
        rj_holding_release(request->holding);
        request->holding = NULL;
    }
    rj_list_move_to_end(&commands->finished, &request->link);
    rj_store_release(&request->state, cause != NULL ? RJ_REQUEST_FAILED : RJ_REQUEST_DONE);
}

void rj_request_succeed(struct rj_request *request)
{
    struct rj_holding *holding = request->holding;
    if (request->role == RJ_REQUEST_REMOVE) {
        if (request->names_channel && holding->is_forgotten) {
            rj_destination_forget_twin(holding);
        }
        holding->presence = RJ_HOLDING_ABSENT;
        rj_holding_forget(holding);
    }
    rj_request_end(request, NULL);
}

/* Returns whether the failure is news to the application. */
static bool fail_add(struct rj_request *request)
{
    struct rj_holding *holding = request->holding;
    bool is_wanted = !holding->is_closed;
    holding->presence = RJ_HOLDING_ABSENT;
    if (!request->is_restore || !is_wanted) {
        rj_holding_forget(holding);
        return is_wanted;
    }
    bool is_first = !holding->has_failed_to_restore;
    holding->has_failed_to_restore = true;
    request->client->has_unrestored = true;
    return is_first;
}

static void fail_removal(struct rj_request *request)
{
    struct rj_holding *holding = request->holding;
    if (holding->owner != NULL && !holding->is_forgotten) {
        holding->presence = RJ_HOLDING_HELD;
        holding->is_closed = false;
        rj_destination_index(holding);
    } else {
        holding->presence = RJ_HOLDING_ABSENT;
        rj_holding_forget(holding);
    }
}

static void report_if_unowned(const struct rj_request *request, const struct rj_error *cause)
{
    if (!request->is_owned) {
        struct rj_error error = *cause;
        rj_request_label(request, &error);
        rj_client_post_error(request->client, request->holding, &error);
    }
}

void rj_request_fail(struct rj_request *request, const struct rj_error *cause)
{
    bool is_news = request->role != RJ_REQUEST_ASK;
    if (request->role == RJ_REQUEST_ADD) {
        is_news = fail_add(request);
    } else if (request->role == RJ_REQUEST_REMOVE) {
        fail_removal(request);
    }
    if (is_news) {
        report_if_unowned(request, cause);
    }
    rj_request_end(request, cause);
}

static void confirm_add(struct rj_request *request, const struct rj_event *event)
{
    struct rj_holding *holding = request->holding;
    struct rj_error error;
    if (holding->presence == RJ_HOLDING_WRITTEN) {
        holding->presence = RJ_HOLDING_HELD;
    }
    if (!holding->is_closed && holding->kind->bind != NULL &&
        !holding->kind->bind(holding, event, &error)) {
        report_if_unowned(request, &error);
        if (!request->is_restore) {
            rj_request_undo(holding);
        } else {
            /* The handle is the application's, so a stand-in is removed in its place. */
            struct rj_holding *stand_in =
                rj_holding_new(holding->client, holding->kind, holding->text, NULL);
            if (stand_in != NULL) {
                stand_in->presence = RJ_HOLDING_HELD;
                stand_in->registration_id = holding->registration_id;
                rj_list_append(&holding->client->holdings, &stand_in->link);
                rj_request_undo(stand_in);
            }
            fail_add(request);
        }
        rj_request_end(request, &error);
        return;
    }
    holding->is_confirmed = true;
    holding->has_failed_to_restore = false;
    if (holding->owner != NULL) {
        request->value = rj_destination_id(holding);
    } else if (request->is_restore) {
        rj_client_post(request->client, holding, rj_client_notice_of(RJ_NOTICE_RESTORED, NULL));
    }
    rj_request_end(request, NULL);
}

static void refuse(struct rj_request *request, const struct rj_event *event)
{
    struct rj_error error;
    rj_error_set(&error, RJ_ERROR_REFUSED, "the driver refused (%s): %.*s",
                 rj_fault_name(event->code), RJ_TEXT_ARGUMENTS(event->text));
    error.driver_code = event->code;
    rj_attachment_describe(request->client, request->client->attachment, &error);
    rj_request_fail(request, &error);
}

void rj_request_answer(struct rj_request *request, const struct rj_event *event)
{
    if (event->type == RJ_EVENT_ERROR) {
        refuse(request, event);
    } else if (request->role == RJ_REQUEST_ADD) {
        if (event->type == request->holding->kind->reply) {
            confirm_add(request, event);
        }
    } else if (event->type == RJ_EVENT_SUCCESS || event->type == RJ_EVENT_NEXT_SESSION_ID) {
        request->value = event->session_id;
        rj_request_succeed(request);
    }
}
