#define ALLOW_EXPERIMENTAL_API /* rte_bpf_convert() */
#include "dpdk_driver/runtime/capture_filter.h"

#include <pcap/pcap.h>
#include <rte_bpf.h>
#include <rte_malloc.h>

#define MOST_PATHS 4096
#define FURTHEST_OFFSET UINT16_MAX
/* Beside a bit for each word of scratch memory that has been written. */
#define INDEX_IS_SMALL (1U << BPF_MEMWORDS)

_Static_assert(sizeof(struct rj_capture_instruction) == sizeof(struct bpf_insn),
               "one is read as the other");

/* What holds at an instruction, whichever way it was reached. */
struct place {
    uint32_t facts;
    uint32_t paths;
};

static uint32_t word_of(struct rj_capture_instruction instruction)
{
    return instruction.constant < BPF_MEMWORDS ? 1U << instruction.constant : 0;
}

static bool may_load(struct rj_capture_instruction instruction, uint32_t facts)
{
    switch (BPF_MODE(instruction.code)) {
    case BPF_IND:
        return instruction.constant <= FURTHEST_OFFSET && (facts & INDEX_IS_SMALL) != 0;
    case BPF_ABS:
    case BPF_MSH:
        return instruction.constant <= FURTHEST_OFFSET;
    case BPF_MEM:
        return (facts & word_of(instruction)) != 0;
    default:
        return true;
    }
}

/* False if the instruction is unsafe. Otherwise brings `facts` up to date. */
static bool step(struct rj_capture_instruction instruction, uint32_t *facts)
{
    switch (BPF_CLASS(instruction.code)) {
    case BPF_LD:
        return may_load(instruction, *facts);
    case BPF_LDX:
        *facts &= ~INDEX_IS_SMALL;
        *facts |= BPF_MODE(instruction.code) == BPF_MSH ? INDEX_IS_SMALL : 0;
        return may_load(instruction, *facts);
    case BPF_ST:
    case BPF_STX:
        *facts |= word_of(instruction);
        return word_of(instruction) != 0;
    case BPF_MISC:
        *facts &= BPF_MISCOP(instruction.code) == BPF_TAX ? ~INDEX_IS_SMALL : UINT32_MAX;
        return true;
    default:
        return true;
    }
}

static bool reach(struct place *places, uint32_t count, uint64_t target, struct place from)
{
    if (target >= count) {
        return false;
    }
    struct place *place = &places[target];
    place->facts = place->paths > 0 ? place->facts & from.facts : from.facts;
    place->paths += from.paths;
    return place->paths <= MOST_PATHS;
}

/* Jumps only go forward, so one pass sees every way to an instruction before the instruction. */
static bool is_safe(const struct rj_capture_instruction *program, uint32_t count)
{
    struct place places[RJ_CAPTURE_MOST_INSTRUCTIONS] = {{INDEX_IS_SMALL, 1}};
    uint32_t paths = 0;
    bool is_sound = count > 0 && count <= RJ_COUNT_OF(places);
    for (uint32_t index = 0; is_sound && index < count; index++) {
        struct rj_capture_instruction instruction = program[index];
        struct place here = places[index];
        uint64_t next = index + 1;
        if (here.paths == 0 || !step(instruction, &here.facts)) {
            is_sound = false;
        } else if (BPF_CLASS(instruction.code) == BPF_RET) {
            paths += here.paths;
        } else if (BPF_CLASS(instruction.code) != BPF_JMP) {
            is_sound = reach(places, count, next, here);
        } else if (BPF_OP(instruction.code) == BPF_JA) {
            is_sound = reach(places, count, next + instruction.constant, here);
        } else {
            is_sound = reach(places, count, next + instruction.if_true, here) &&
                       reach(places, count, next + instruction.if_false, here);
        }
    }
    return is_sound && paths <= MOST_PATHS;
}

/* In DPDK 22.11 to 25.11, rte_bpf_convert() indexes a load of a byte or a word by A instead of X.
 * It keeps A in register 0, and X in register 7. */
static void mend_indexed_loads(const struct rte_bpf_prm *converted)
{
    struct ebpf_insn *instructions = (struct ebpf_insn *)converted->ins;
    for (uint32_t index = 0; index < converted->nb_ins; index++) {
        struct ebpf_insn *instruction = &instructions[index];
        if (BPF_CLASS(instruction->code) == BPF_LD && BPF_MODE(instruction->code) == BPF_IND &&
            instruction->src_reg == EBPF_REG_0) {
            instruction->src_reg = EBPF_REG_7;
        }
    }
}

struct rte_bpf *rj_capture_filter_load(struct rj_capture_instruction *program, uint32_t count)
{
    if (!is_safe(program, count)) {
        return NULL;
    }
    struct rte_bpf_prm *converted =
        rte_bpf_convert(&(struct bpf_program){count, (struct bpf_insn *)program});
    if (converted == NULL) {
        return NULL;
    }
    mend_indexed_loads(converted);
    struct rte_bpf *filter = rte_bpf_load(converted);
    rte_free(converted);
    return filter;
}
