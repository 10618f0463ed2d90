/* A client that behaves as Aeron's do: it takes no slot, writes raw commands, and keeps its
 * heartbeat counter fresh. */
#pragma once

#include "shm/commands.h"
#include "tests/sim/node.h"

struct sim_stock {
    struct sim_actor actor;
    struct sim_node *node;
    int64_t id;
    int64_t cursor;
    struct rj_counter *heartbeat;
    struct rj_list events; /* all that it has read */
    struct rj_list *told;  /* the last that sim_stock_story() has told */
    int64_t answers;
    int64_t refusals;
    bool is_c_client; /* else it is as the Java one, which writes nothing when the ring is full */
};

struct sim_stock *sim_stock(struct sim_node *node);

/* Fills in the ids. Returns the correlation id, or -1 if the ring is full. */
int64_t sim_stock_send(struct sim_stock *stock, struct rj_command command);
#define SIM_SEND(stock, ...) sim_stock_send((stock), (struct rj_command){__VA_ARGS__})

/* NULL while there is none. The event's text has a terminator. */
const struct rj_event *sim_stock_answer(const struct sim_stock *stock, int64_t id);

/* Sends a command and waits for its answer. */
const struct rj_event *sim_stock_ask(struct sim_stock *stock, struct rj_command command);
#define SIM_ASK(stock, ...) sim_stock_ask((stock), (struct rj_command){__VA_ARGS__})

/* The names of the events since the last call, with commas between. */
const char *sim_stock_story(struct sim_stock *stock);

/* Says goodbye, and stops for good. */
void sim_stock_quit(struct sim_stock *stock);
