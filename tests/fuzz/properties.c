/* An input is a properties file. If it is accepted, the configuration that the driver prints must
 * read back as the same settings. */
#include <stdlib.h>

#include "dpdk_driver/settings/reader.h"
#include "dpdk_driver/settings/table.h"
#include "tests/fuzz/fuzz.h"

static void check_printed(const struct rj_settings_reader *reader,
                          const struct rj_settings *settings)
{
    char *printed = NULL;
    size_t length = 0;
    FILE *output = open_memstream(&printed, &length);
    rj_settings_print(reader, output);
    fclose(output);

    static struct rj_settings again;
    struct rj_fault fault;
    struct rj_settings_reader *second = rj_settings_reader_create();
    FUZZ_REQUIRE(rj_settings_read_text(second, "printed",
                                       (struct rj_text){printed, (int32_t)length}, &fault) &&
                     rj_settings_resolve(second, &again, &fault),
                 "what is printed is refused: %s", fault.text);
    FUZZ_REQUIRE(memcmp((const void *)settings, (const void *)&again, sizeof(again)) == 0,
                 "what is printed reads back differently:\n%s", printed);
    rj_settings_reader_destroy(second);
    free(printed);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static struct rj_settings settings;
    struct rj_fault fault = {0};
    struct rj_settings_reader *reader = rj_settings_reader_create();
    if (rj_settings_read_text(reader, "input",
                              (struct rj_text){(const char *)bytes, (int32_t)length}, &fault) &&
        rj_settings_resolve(reader, &settings, &fault)) {
        const char *note;
        for (int32_t index = 0; (note = rj_settings_note(reader, index)) != NULL; index++) {
            FUZZ_REQUIRE(strlen(note) > 0, "an empty note");
        }
        check_printed(reader, &settings);
    } else {
        FUZZ_REQUIRE(fault.text[0] != '\0' && fault.code != RJ_FAULT_NONE, "no reason given");
    }
    rj_settings_reader_destroy(reader);
    return 0;
}

static void seed_each_setting(void)
{
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        for (const struct rj_setting *row = group->rows; row->name != NULL; row++) {
            if (group->rows == rj_port_rows) {
                fuzz_seed_text(
                    "ramjet.port.0.device=net_null0\nramjet.port.0.address=10.0.0.1/24\n");
            }
            fuzz_seed_text("%s=%s\n", rj_setting_name((struct rj_setting_key){row, 0}).text,
                           row->fallback != NULL ? row->fallback : "1");
            fuzz_save_seed();
        }
    }
}

void fuzz_make_seeds(void)
{
    static const char *const files[] = {
        "# a comment\r\n! another\rexport AERON_DIR = \"/a b\"\naeron.mtu.length : 4\\\n  k\n",
        "\xef\xbb\xbf"
        "aeron.dir /caf\\u00e9\\t\\ud83d\\ude00\nother.name=1\n",
        "ramjet.port.1.device=0000:3b:00.0,a=b\nramjet.port.1.address=10.0.0.1/24\n"
        "ramjet.port.1.gateway=10.0.0.254\nramjet.port.1.vlan=5\nramjet.default.port=1\n",
        "ramjet.port.0.device=net_af_packet0,iface=a\nramjet.port.0.address=10.0.0.1/31\n",
        "ramjet.log.pool=64k:2,1m:1\nramjet.housekeeping.cpus=0-2,5\n",
        "aeron.sender.wildcard.port.range=20000 20063\naeron.threading.mode=SHARED\n",
        "aeron.driver.resolver.name=a\naeron.driver.resolver.interface=0.0.0.0:8050\n"
        "aeron.driver.resolver.bootstrap.neighbor=b:8050,[::1]:8051\n",
    };
    for (size_t index = 0; index < RJ_COUNT_OF(files); index++) {
        fuzz_seed_text("%s", files[index]);
        fuzz_save_seed();
    }
    static const uint16_t wide[] = u"\ufeffaeron.dir=/\U0001f600\n";
    fuzz_seed_bytes(wide, sizeof(wide) - sizeof(wide[0]));
    fuzz_save_seed();
    seed_each_setting();
}
