/* The table itself, and what is printed from it. With --write, brings the page up to date. */
#include "dpdk_driver/settings/reader.h"
#include "dpdk_driver/settings/table.h"
#include "tests/support/check.h"

static const char *page_path;

static char *capture(void (*print)(FILE *))
{
    char *text;
    size_t length;
    FILE *output = open_memstream(&text, &length);
    print(output);
    fclose(output);
    return text;
}

static void the_page_is_up_to_date(void **state)
{
    (void)state;
    static char page[256 * 1024];
    FILE *file = fopen(page_path, "re");
    assert_non_null(file);
    page[fread(page, 1, sizeof(page) - 1, file)] = '\0';
    fclose(file);
    char *expected = capture(rj_settings_print_reference);
    bool is_fresh = strcmp(page, expected) == 0;
    free(expected);
    if (!is_fresh) {
        fail_msg("%s is stale; run `ninja -C build settings-page`", page_path);
    }
}

static void every_row_is_found_by_its_name_and_is_in_the_help(void **state)
{
    (void)state;
    char *help = capture(rj_settings_print_help);
    for (const struct rj_setting_group *group = rj_setting_groups; group->title != NULL; group++) {
        for (const struct rj_setting *row = group->rows; row->name != NULL; row++) {
            struct rj_setting_key key = {row, rj_setting_copies(row) - 1,
                                         rj_setting_is_of_vlan(row) ? RJ_MOST_VLAN : 0};
            struct rj_setting_key found = rj_setting_find(rj_text_of(rj_setting_name(key).text));
            assert_ptr_equal(found.setting, row);
            assert_int_equal(found.port, key.port);
            assert_int_equal(found.vlan, key.vlan);
            assert_int_equal(row->help[strlen(row->help) - 1], '.');
            assert_contains(help, row->name);
        }
    }
    free(help);
}

int main(int count, char **arguments)
{
    page_path = count > 1 ? arguments[1] : "docs/settings.md";
    if (count > 2 && strcmp(arguments[2], "--write") == 0) {
        FILE *page = fopen(page_path, "we");
        if (page == NULL) {
            perror(page_path);
            return 1;
        }
        rj_settings_print_reference(page);
        return fclose(page) != 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_is_up_to_date),
        cmocka_unit_test(every_row_is_found_by_its_name_and_is_in_the_help),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
