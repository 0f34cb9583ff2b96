#include "support/test.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json_text.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/strings.h"
#include "base/text.h"
#include "trace/json.h"

static px_status allocate_megabytes(void *context, px_error *error) {
    (void)error;
    for (int i = 0; i < 8; i++) {
        px_pool_alloc(context, 1 << 20, 1);
    }
    return PX_OK;
}

TEST(a_pool_past_its_budget_raises_and_gives_everything_back) {
    px_budget budget = {.limit = 4 << 20};
    px_pool pool = {.budget = &budget};
    px_error error;

    assert_int_equal(px_guard(allocate_megabytes, &pool, &error), PX_ERROR_LIMIT);

    assert_non_null(strstr(error.message, "limit of 4 MiB"));
    assert_in_range(budget.used, 3 << 20, 4 << 20);
    px_pool_clear(&pool);
    assert_int_equal(budget.used, 0);
}

TEST(a_block_of_huge_pages_keeps_its_items_and_gives_its_slack_back) {
    px_budget budget = {.limit = 16 << 20};
    px_pool pool = {.budget = &budget};
    uint32_t *items = NULL, count = 0;
    for (; count < 20; count++) {
        items = px_pool_resize(&pool, items, (size_t)(count + 1) << 16, sizeof *items);
        items[count << 16] = count;
    }

    items = px_pool_resize(&pool, items, 19 << 16, sizeof *items);

    for (uint32_t i = 0; i < 19; i++) {
        assert_int_equal(items[i << 16], i);
    }
    assert_in_range(budget.used, 19 << 18, (19 << 18) + 100);
    px_pool_clear(&pool);
    assert_int_equal(budget.used, 0);
}

TEST(an_error_keeps_its_cause_under_a_long_context) {
    char context[2000];
    memset(context, 'x', sizeof context - 1);
    context[sizeof context - 1] = '\0';
    px_error error;

    px_fail(&error, PX_ERROR_INPUT, "byte %d", 7);
    px_error_wrap(&error, PX_ERROR_INPUT, "a.json");
    assert_string_equal(error.message, "a.json: byte 7");

    px_error_wrap(&error, PX_ERROR_INPUT, "%s", context);
    assert_true(px_ends_with(error.message, "x: a.json: byte 7"));
}

TEST(maps_and_strings_find_what_they_were_given_as_they_grow) {
    px_pool pool = {0};
    px_map map = {0};
    px_strings strings = {0};
    for (uint32_t round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < 5000; i++) {
            const char *text = px_pool_printf(&pool, "%*u", (int)(i % 40), i);
            assert_int_equal(px_map_add(&pool, &map, (uint64_t)i << 32, i + round), i);
            assert_int_equal(px_strings_add(&pool, &strings, text, strlen(text)), i);
        }
    }
    assert_int_equal(px_map_get(&map, 1), PX_NONE);
    assert_int_equal(px_strings_find(&strings, "absent", 6), PX_NONE);
    px_pool_clear(&pool);
}

/* The first `sorted` keys are in order already. */
static void assert_sorts_stably(uint32_t count, uint32_t sorted, unsigned *seed) {
    px_pool pool = {0};
    int64_t *keys = PX_NEW(&pool, int64_t, count);
    uint32_t *items = PX_NEW(&pool, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = i < sorted ? (int64_t)i * 40 / sorted - 20 : rand_r(seed) % 50 - 25;
        items[i] = i;
    }

    px_sort_by_key(&pool, items, count, keys);

    for (uint32_t i = 1; i < count; i++) {
        int64_t rise = keys[items[i]] - keys[items[i - 1]];
        assert_true(rise > 0 || (rise == 0 && items[i] > items[i - 1]));
    }
    px_pool_clear(&pool);
}

TEST(sorting_is_stable_at_every_length) {
    unsigned seed = 1;
    for (uint32_t count = 0; count < 2000; count += 1 + count / 16) {
        for (uint32_t rest = count; rest; rest /= 2) {
            assert_sorts_stably(count, count - rest, &seed);
        }
        assert_sorts_stably(count, count, &seed);
    }
}

static px_status count_or_raise(void *context, size_t index, px_error *error) {
    (void)error;
    if (index == 900) {
        px_raise(PX_ERROR_INPUT, "job %zu", index);
    }
    *(_Atomic size_t *)context += index;
    return PX_OK;
}

TEST(parallel_jobs_each_run_once_and_a_raise_becomes_the_result) {
    _Atomic size_t sum = 0;
    px_error error;
    assert_int_equal(px_parallel(100, 4, count_or_raise, &sum, &error), PX_OK);
    assert_int_equal(sum, 4950);
    assert_int_equal(px_parallel(1000, 4, count_or_raise, &sum, &error), PX_ERROR_INPUT);
    assert_string_equal(error.message, "job 900");
}

TEST(amounts_are_read_as_people_type_them) {
    int64_t ns;
    uint64_t bytes;
    assert_true(px_parse_duration("1.5ms", 1000, &ns) && ns == 1500000);
    assert_true(px_parse_duration("30", 1000, &ns) && ns == 30000);
    assert_true(px_parse_duration("7889238000001.001", 1000, &ns) && ns == 7889238000001001);
    assert_true(px_parse_size("1.5 GiB", &bytes) && bytes == 3ULL << 29);
    assert_false(px_parse_duration("-1s", 1, &ns) || px_parse_duration("ms", 1, &ns));
    assert_false(px_parse_size("1e30", &bytes) || px_parse_size("12 parsecs", &bytes));
    assert_false(px_parse_integer("9223372036854775808", &ns) || px_parse_integer("1x", &ns));
}

TEST(amounts_are_printed_exactly_or_readably) {
    assert_string_equal(px_exact_microseconds(INT64_MIN).text, "-9223372036854775.808");
    assert_string_equal(px_exact_microseconds(7).text, "0.007");
    assert_string_equal(px_readable_time(999600).text, "1.00 ms");
    assert_string_equal(px_readable_time(12345).text, "12.3 us");
    assert_string_equal(px_readable_bytes(3670016).text, "3.50 MiB");
    assert_string_equal(px_readable_count(-1234567).text, "-1,234,567");
    assert_string_equal(px_exact_real(0.1 + 0.2).text, "0.30000000000000004");
}

TEST(json_text_escapes_what_json_or_a_terminal_would_act_on) {
    static const char text[] = "a\"\\\n\x1b\xc2\x9b\xff\xc3\xa9";
    px_pool pool = {0};
    px_bytes json = {0};
    px_bytes_add_json(&pool, &json, text, strlen(text));
    assert_string_equal(json.items, "\"a\\\"\\\\\\n\\u001b\\u009b\\ufffd\xc3\xa9\"");
    px_pool_clear(&pool);
}

TEST(a_json_view_is_not_misled_by_brackets_in_strings) {
    px_pool pool = {0};
    px_json top = px_json_of(
        "{\"a\":\"],\\\"rank\\\":1\",\"b\":[[1,2],[],\"\\ud83d\\ude00\\n\"],\"rank\":3}");
    int64_t number;
    assert_true(px_json_integer(px_json_member(top, "rank"), &number) && number == 3);
    px_json list = px_json_member(top, "b");
    assert_true(px_json_integer(px_json_item(px_json_item(list, 0), 1), &number) && number == 2);
    assert_null(px_json_item(px_json_item(list, 1), 0).at);
    assert_string_equal(px_json_string(px_json_item(list, 2), &pool), "\xf0\x9f\x98\x80\n");
    assert_null(px_json_member(top, "c").at);
    px_pool_clear(&pool);
}

TEST(a_failed_output_leaves_the_old_file_and_nothing_else) {
    const char *path = scratch_file("out.json", "old", 3);
    px_new_file file;
    assert_int_equal(px_new_file_open(&file, path, NULL), PX_OK);
    assert_int_equal(px_new_file_write(&file, "newer", 5, NULL), PX_OK);

    assert_int_equal(px_new_file_finish(&file, PX_ERROR_CANCELLED, NULL), PX_ERROR_CANCELLED);

    struct stat status;
    assert_true(stat(path, &status) == 0 && status.st_size == 3);
    assert_int_not_equal(access(file.temporary, F_OK), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pool_past_its_budget_raises_and_gives_everything_back),
        cmocka_unit_test(a_block_of_huge_pages_keeps_its_items_and_gives_its_slack_back),
        cmocka_unit_test(an_error_keeps_its_cause_under_a_long_context),
        cmocka_unit_test(maps_and_strings_find_what_they_were_given_as_they_grow),
        cmocka_unit_test(sorting_is_stable_at_every_length),
        cmocka_unit_test(parallel_jobs_each_run_once_and_a_raise_becomes_the_result),
        cmocka_unit_test(amounts_are_read_as_people_type_them),
        cmocka_unit_test(amounts_are_printed_exactly_or_readably),
        cmocka_unit_test(json_text_escapes_what_json_or_a_terminal_would_act_on),
        cmocka_unit_test(a_json_view_is_not_misled_by_brackets_in_strings),
        cmocka_unit_test(a_failed_output_leaves_the_old_file_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
