/* The driver's filter must pass what libpcap's own would, and load nothing unsafe. */
#include <pcap/pcap.h>
#include <rte_bpf.h>
#include <rte_mbuf.h>

#include "dpdk_driver/base/random.h"
#include "dpdk_driver/runtime/capture_filter.h"
#include "tests/support/check.h"
#include "tests/support/eal.h"

#define PACKETS 20000

static struct bpf_program compile(const char *expression)
{
    pcap_t *pcap = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
    struct bpf_program program;
    assert_int_equal(pcap_compile(pcap, &program, expression, 1, PCAP_NETMASK_UNKNOWN), 0);
    pcap_close(pcap);
    return program;
}

static struct rte_bpf *load(struct bpf_insn *program, size_t count)
{
    return rj_capture_filter_load((struct rj_capture_instruction *)program, (uint32_t)count);
}

/* A datagram from 10.0.0.1:40001 to 239.1.1.1:40002, perhaps tagged, damaged or cut short. */
static uint16_t make_packet(uint8_t *bytes, struct rj_random *random)
{
    static const uint8_t tag[] = {0x81, 0, 0, 200};
    static const uint8_t rest[] = {
        8,    0,    0x45, 0, 0,  44, 0, 0, 0, 0, 64, 17, 0, 0, 10, 0, 0, 1, 239, 1, 1, 1, 0x9c,
        0x41, 0x9c, 0x42, 0, 24, 0,  0, 0, 0, 0, 0,  0,  0, 2, 0,  0, 0, 0, 0,   0, 0, 0, 0};
    size_t tag_length = rj_random_next(random) % 2 * sizeof(tag);
    size_t length = 12 + tag_length + sizeof(rest);
    memset(bytes, 2, 12);
    memcpy(bytes + 12, tag, tag_length);
    memcpy(bytes + 12 + tag_length, rest, sizeof(rest));
    for (uint64_t changes = rj_random_next(random) % 4; changes > 0; changes--) {
        bytes[rj_random_next(random) % length] = (uint8_t)rj_random_next(random);
    }
    return (uint16_t)(rj_random_next(random) % 8 == 0 ? rj_random_next(random) % length : length);
}

static void it_agrees_with_libpcap(void **state)
{
    (void)state;
    static const char *const expressions[] = {
        "udp port 40001",
        "not host 10.0.0.1",
        "dst net 239.1.0.0/16 and udp dst portrange 40000-40010",
        "vlan 200 and ip multicast",
        "udp[14:2] = 0x200 and udp[8:4] = udp[16:4]",
        "greater 60 or arp or igmp",
        "udp[14] = 2 and udp[0:4] & 0x80000000 != 0",
        "((ip[8] ^ ip[9]) << 3) >= (((ip[12] * ip[15]) - (len >> 3)) / ip[17]) % ip[16:4]",
        "(-ip[8]) & 0xff = 0xc0",
        "(not ether proto 0x8100 and (port 1 or port 2 or port 40002)) or (vlan and (port 40002))",
    };
    struct rj_random random = {1};
    for (size_t index = 0; index < RJ_COUNT_OF(expressions); index++) {
        struct bpf_program program = compile(expressions[index]);
        struct rte_bpf *filter = load(program.bf_insns, program.bf_len);
        assert_non_null(filter);
        int passed = 0;
        for (int count = 0; count < PACKETS; count++) {
            uint8_t bytes[128];
            uint16_t length = make_packet(bytes, &random);
            struct rte_mbuf packet = {.buf_addr = bytes, .data_len = length, .pkt_len = length};
            bool passes = rte_bpf_exec(filter, &packet) != 0;
            struct pcap_pkthdr header = {.caplen = length, .len = length};
            assert_int_equal(passes, pcap_offline_filter(&program, &header, bytes) != 0);
            passed += passes;
        }
        assert_in_range(passed, 1, PACKETS - 1);
        rte_bpf_destroy(filter);
        pcap_freecode(&program);
    }
}

static void what_could_read_astray_or_never_end_is_declined(void **state)
{
    (void)state;
    const struct bpf_insn end = BPF_STMT(BPF_RET | BPF_A, 0);
    struct bpf_insn programs[][3] = {
        {BPF_STMT(BPF_LD | BPF_IMM, 1), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, UINT32_MAX - 1), end},
        {BPF_STMT(BPF_LDX | BPF_IMM, UINT32_MAX), BPF_STMT(BPF_LD | BPF_W | BPF_IND, 0), end},
        {BPF_STMT(BPF_MISC | BPF_TAX, 0), BPF_STMT(BPF_LD | BPF_W | BPF_IND, 0), end},
        {BPF_STMT(BPF_ST, 1), BPF_STMT(BPF_LD | BPF_MEM, 2), end},
        {BPF_STMT(BPF_ST, BPF_MEMWORDS), BPF_STMT(BPF_LD | BPF_IMM, 1), end},
        {BPF_STMT(BPF_LD | BPF_IMM, 1), BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX - 1), end},
        {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 2), BPF_STMT(BPF_LD | BPF_IMM, 1), end},
        {BPF_STMT(BPF_LD | BPF_IMM, 1), BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 0), end},
        {BPF_STMT(BPF_LD | BPF_IMM, 1), BPF_STMT(0xff, 0), end},
        {BPF_STMT(BPF_LD | BPF_IMM, 1), BPF_STMT(BPF_ST, 1), BPF_STMT(BPF_LD | BPF_MEM, 1)},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(programs); index++) {
        assert_null(load(programs[index], 3));
    }
    assert_null(load(programs[0], 0));
    assert_null(load(programs[0], RJ_CAPTURE_MOST_INSTRUCTIONS + 1));

    struct bpf_insn forks[2 * 40 + 1];
    for (size_t index = 0; index < RJ_COUNT_OF(forks) - 1; index += 2) {
        forks[index] = (struct bpf_insn)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1);
        forks[index + 1] = (struct bpf_insn)BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0);
    }
    forks[RJ_COUNT_OF(forks) - 1] = end;
    assert_null(load(forks, RJ_COUNT_OF(forks)));
    struct rte_bpf *filter = load(&forks[2 * 28], 2 * 12 + 1);
    assert_non_null(filter);
    rte_bpf_destroy(filter);
}

int main(void)
{
    test_eal_start(16);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_libpcap),
        cmocka_unit_test(what_could_read_astray_or_never_end_is_declined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
