#include "dpdk_driver/state/state_file.h"

#include <rte_hash_crc.h>

uint32_t rj_state_checksum(const void *bytes, size_t length, uint32_t earlier)
{
    return rte_hash_crc(bytes, (uint32_t)length, earlier);
}

int64_t rj_state_file_length(int32_t receiver_count, int64_t cells_length)
{
    return (int64_t)sizeof(struct rj_state_header) +
           receiver_count * (int64_t)sizeof(struct rj_saved_receiver) + cells_length;
}

static void locate(struct rj_state_file *file, void *memory, struct rj_state_identity identity)
{
    *file = (struct rj_state_file){.header = memory, .identity = identity};
    file->receivers = (struct rj_saved_receiver *)(file->header + 1);
    file->cells = (struct rj_state_cell *)(file->receivers + identity.receiver_count);
}

void rj_state_file_format(struct rj_state_file *file, void *memory, int64_t length,
                          struct rj_state_identity identity)
{
    identity.magic = RJ_STATE_MAGIC;
    identity.version = RJ_STATE_VERSION;
    identity.cell_count = (int32_t)((length - rj_state_file_length(identity.receiver_count, 0)) /
                                    (int64_t)sizeof(struct rj_state_cell));
    identity.checksum = RJ_STATE_CHECKSUM_OF(&identity);
    locate(file, memory, identity);
    file->header->commits[0].checksum = RJ_STATE_CHECKSUM_OF(&file->header->commits[0]);
    file->header->identity = identity;
}

bool rj_state_file_attach(struct rj_state_file *file, void *memory, int64_t length,
                          struct rj_fault *fault)
{
    if (length < (int64_t)sizeof(struct rj_state_header)) {
        return rj_fail_damaged(fault, "it is too short");
    }
    struct rj_state_identity identity = ((const struct rj_state_header *)memory)->identity;
    if (identity.magic == RJ_STATE_MAGIC && identity.version > RJ_STATE_VERSION) {
        return rj_fail(fault, RJ_FAULT_NOT_SUPPORTED,
                       RJ_STATE_FILE " has format version %d, and this release reads up to %d",
                       identity.version, RJ_STATE_VERSION);
    }
    if (identity.magic != RJ_STATE_MAGIC || identity.checksum != RJ_STATE_CHECKSUM_OF(&identity) ||
        identity.receiver_count <= 0 || identity.cell_count <= 0 || identity.first_counter < 0 ||
        rj_state_file_length(identity.receiver_count,
                             identity.cell_count * (int64_t)sizeof(struct rj_state_cell)) >
            length) {
        return rj_fail_damaged(fault, "its header is wrong");
    }
    locate(file, memory, identity);
    return true;
}
