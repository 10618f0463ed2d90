#include "tests/sim/stock.h"

#include <stdio.h>

struct kept_event {
    struct rj_list link;
    struct rj_event event;
};

static void keep(struct sim_stock *stock, const struct rj_event *event)
{
    struct sim_world *world = stock->node->world;
    struct kept_event *kept = sim_allocate(world, sizeof(*kept), NULL);
    kept->event = *event;
    kept->event.text = rj_text_of(
        event->text.length > 0 ? sim_text(world, "%.*s", event->text.length, event->text.bytes)
                               : "");
    kept->event.source = rj_text_of("");
    rj_list_append(&stock->events, &kept->link);
    if (event->type == RJ_EVENT_COUNTER_READY && event->id == stock->id) {
        stock->heartbeat = &stock->node->cnc.counters.values[event->counter_id];
    } else if (event->type == RJ_EVENT_UNAVAILABLE_COUNTER && event->id == stock->id) {
        stock->heartbeat = NULL;
    } else {
        stock->answers += sim_event_is_answer(event);
        stock->refusals += event->type == RJ_EVENT_ERROR;
    }
}

static int run_stock(void *context)
{
    struct sim_stock *stock = context;
    struct sim_world *world = stock->node->world;
    if (stock->heartbeat != NULL) {
        rj_counter_set(stock->heartbeat, rj_epoch_ms(world->now));
    }
    for (int count = 0;; count++) {
        _Alignas(int64_t) uint8_t message[RJ_EVENT_MAX];
        struct rj_record header;
        struct rj_event event;
        enum rj_broadcast_result result = rj_broadcast_read(
            &stock->node->cnc.events, &stock->cursor, &header, message, sizeof(message));
        SIM_REQUIRE(world, result != RJ_BROADCAST_LAPPED, "a stock client is lapped");
        if (result == RJ_BROADCAST_EMPTY) {
            return count;
        }
        rj_event_decode(&event, header.type, message, header.length);
        keep(stock, &event);
    }
}

struct sim_stock *sim_stock(struct sim_node *node)
{
    struct sim_stock *stock = sim_allocate(node->world, sizeof(*stock), NULL);
    *stock = (struct sim_stock){
        .actor = {run_stock, stock},
        .node = node,
        .id = rj_command_ring_next_id(&node->cnc.commands),
        .cursor = rj_broadcast_tail(&node->cnc.events),
        .told = &stock->events,
    };
    rj_list_init(&stock->events);
    sim_add_actor(node->world, &stock->actor);
    return stock;
}

int64_t sim_stock_send(struct sim_stock *stock, struct rj_command command)
{
    const struct rj_command_ring *ring = &stock->node->cnc.commands;
    bool is_anonymous = stock->is_c_client && command.type == RJ_COMMAND_REJECT_IMAGE;
    /* The C client claims four bytes too many for a rejection, and gives it neither id. */
    void *message =
        rj_command_ring_claim(&(struct rj_command_writer){.ring = ring}, command.type,
                              (int32_t)rj_command_length(&command) + 4 * is_anonymous, 0);
    command.client_id = is_anonymous ? 0 : stock->id;
    command.correlation_id = is_anonymous ? 0 : rj_command_ring_next_id(ring);
    if (message == NULL) {
        /* The C client takes the failed claim's -1 for an offset, and goes on. */
        if (stock->is_c_client && (rj_command_is_add(command.type) ||
                                   command.type == RJ_COMMAND_REMOVE_RECEIVE_DESTINATION ||
                                   command.type == RJ_COMMAND_REMOVE_SEND_DESTINATION)) {
            rj_command_encode(&command, ring->data - 1);
        }
        return -1;
    }
    rj_command_encode(&command, message);
    rj_command_ring_commit(message);
    return command.correlation_id;
}

const struct rj_event *sim_stock_answer(const struct sim_stock *stock, int64_t id)
{
    for (struct rj_list *at = stock->events.previous; at != &stock->events; at = at->previous) {
        const struct rj_event *event = &RJ_CONTAINER(at, struct kept_event, link)->event;
        if (event->id == id && sim_event_is_answer(event)) {
            return event;
        }
    }
    return NULL;
}

const struct rj_event *sim_stock_ask(struct sim_stock *stock, struct rj_command command)
{
    int64_t id = sim_stock_send(stock, command);
    const struct rj_event *answer;
    SIM_AWAIT(stock->node->world, 5 * RJ_SECOND, (answer = sim_stock_answer(stock, id)) != NULL);
    return answer;
}

const char *sim_stock_story(struct sim_stock *stock)
{
    const char *story = "";
    for (; stock->told->next != &stock->events; stock->told = stock->told->next) {
        int32_t type = RJ_CONTAINER(stock->told->next, struct kept_event, link)->event.type;
        story = sim_text(stock->node->world, "%s%s%s", story, story[0] != '\0' ? ", " : "",
                         rj_event_name(type));
    }
    return story;
}

void sim_stock_quit(struct sim_stock *stock)
{
    SIM_AWAIT(stock->node->world, 5 * RJ_SECOND,
              SIM_SEND(stock, .type = RJ_COMMAND_CLOSE_CLIENT) >= 0);
    sim_remove_actor(stock->node->world, &stock->actor);
}
