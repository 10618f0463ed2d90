#include "tests/sim/credit.h"

#include <inttypes.h>

struct credit {
    struct rj_list link;
    struct rj_log shape; /* ids and term length only */
    int64_t edge;
};

static struct credit *find(struct sim_credits *credits, int32_t session_id, int32_t stream_id)
{
    RJ_LIST_EACH (credit, &credits->list, struct credit, link) {
        if (credit->shape.session_id == session_id && credit->shape.stream_id == stream_id) {
            return credit;
        }
    }
    return NULL;
}

static bool is_excused(const struct sim_credits *credits, int32_t stream_id)
{
    for (int index = 0; index < credits->excused_count; index++) {
        if (credits->excused[index] == stream_id) {
            return true;
        }
    }
    return false;
}

static void on_setup(struct sim_world *world, struct sim_credits *credits,
                     const struct rj_setup_frame *setup)
{
    struct credit *credit = find(credits, setup->session_id, setup->stream_id);
    if (credit == NULL) {
        credit = sim_allocate(world, sizeof(*credit), NULL);
        rj_list_append(&credits->list, &credit->link);
    } else if (credit->shape.initial_term_id == setup->initial_term_id) {
        return;
    }
    credit->edge = 0;
    credit->shape = (struct rj_log){.session_id = setup->session_id,
                                    .stream_id = setup->stream_id,
                                    .initial_term_id = setup->initial_term_id,
                                    .term_length = setup->term_length};
}

static void on_status(struct sim_credits *credits, const struct rj_status_frame *status)
{
    struct credit *credit = find(credits, status->session_id, status->stream_id);
    if (credit != NULL) {
        int64_t position = rj_log_position(&credit->shape, status->term_id, status->term_offset);
        credit->edge = rj_max(credit->edge, position + status->window);
    }
}

static void on_data(struct sim_world *world, struct sim_credits *credits,
                    const struct sim_datagram *datagram)
{
    const struct rj_frame *frame = &datagram->frame.data;
    if (is_excused(credits, frame->stream_id)) {
        return;
    }
    struct credit *credit = find(credits, frame->session_id, frame->stream_id);
    SIM_REQUIRE(world, credit != NULL, "stream %d sends data before any SETUP", frame->stream_id);
    int64_t end =
        rj_log_position(&credit->shape, frame->term_id, frame->term_offset) + datagram->length;
    SIM_REQUIRE(world, end <= credit->edge,
                "stream %d overruns flow control: sent up to %" PRId64 ", allowed %" PRId64,
                frame->stream_id, end, credit->edge);
}

void sim_credits_observe(struct sim_world *world, struct sim_credits *credits,
                         const struct sim_datagram *datagram, bool is_hand_made)
{
    if (datagram->kind == SIM_STATUS) {
        on_status(credits, &datagram->frame.status);
    } else if (datagram->kind == SIM_SETUP && !is_hand_made) {
        on_setup(world, credits, &datagram->frame.setup);
    } else if (datagram->kind == SIM_DATA && !is_hand_made) {
        on_data(world, credits, datagram);
    }
}

void sim_credits_excuse(struct sim_world *world, struct sim_credits *credits, int32_t stream_id)
{
    if (!is_excused(credits, stream_id)) {
        SIM_REQUIRE(world, credits->excused_count < SIM_MAX_EXCUSED, "too many excused streams");
        credits->excused[credits->excused_count++] = stream_id;
    }
}
