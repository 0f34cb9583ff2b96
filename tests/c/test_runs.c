/* The public reading API, over folders. */
#include "support/test.h"

#include <praxino/trace.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    RANKS = 12,
    EVENTS_OF_CROWDED_RANK = 4000,
    SMALLEST_TABLE = 32 << 10,
};

/* Rank r has `events` operators of r + 1 microseconds each. */
static const char *folder_of_ranks(int events) {
    const char *folder = scratch_folder();
    for (int rank = 0; rank < RANKS; rank++) {
        char path[600];
        snprintf(path, sizeof path, "%s/w%d.pt.trace.json", folder, RANKS - rank);
        FILE *file = fopen(path, "w");
        assert_non_null(file);
        fprintf(file, "{\"distributedInfo\": {\"rank\": %d}, \"traceEvents\": [", rank);
        for (int i = 0; i < events; i++) {
            fprintf(file,
                    "%s{\"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"a\", \"pid\": 1, "
                    "\"tid\": 1, \"ts\": %d, \"dur\": %d}",
                    i ? "," : "", 100 + 20 * i, rank + 1);
        }
        fprintf(file, "]}");
        assert_int_equal(fclose(file), 0);
    }
    return folder;
}

static const int64_t *column(const px_table *table, const char *name) {
    for (size_t i = 0; i < px_table_column_count(table); i++) {
        if (strcmp(px_table_column_name(table, i), name) == 0) {
            return px_table_integers(table, i);
        }
    }
    fail_msg("no column %s", name);
    return NULL;
}

static px_run *open_run(const char *path, px_open_options options) {
    px_run *run;
    options.size = sizeof options;
    assert_int_equal(px_run_open(path, &options, &run, NULL), PX_OK);
    return run;
}

TEST(rows_come_by_rank_and_outlive_their_run) {
    px_run *run = open_run(folder_of_ranks(3), (px_open_options){.threads = 5});
    px_table *table;
    assert_int_equal(px_run_table(run, "categories", NULL, &table, NULL), PX_OK);
    px_run_close(run);

    assert_int_equal(px_table_row_count(table), RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        assert_int_equal(column(table, "rank")[rank], rank);
        assert_int_equal(column(table, "total_us")[rank], 3000 * (rank + 1));
    }
    assert_string_equal(px_table_text(table, column(table, "worker")[0]), "w12");
    assert_null(px_table_message(table, 0, NULL));
    px_table_free(table);
}

TEST(settings_are_the_options_of_the_command) {
    px_run *run = open_run(folder_of_ranks(1), (px_open_options){.rank = "1,4-6"});
    px_table *table;
    px_error error;
    const char *const settings[] = {"sort", "total_us", "top", "2", NULL};
    assert_int_equal(px_run_table(run, "categories", settings, &table, &error), PX_OK);
    assert_int_equal(px_table_row_count(table), 2);
    assert_true(column(table, "rank")[0] == 6 && column(table, "rank")[1] == 5);
    px_table_free(table);

    const char *const wrong[] = {"step", "three", NULL};
    assert_int_equal(px_run_table(run, "categories", wrong, &table, &error), PX_ERROR_USAGE);
    assert_null(table);
    assert_string_equal(error.message, "--step takes a whole number, not \"three\"");
    px_run_close(run);
}

static void *ask_for_ops(void *run) {
    px_table *table;
    px_run_table(run, "ops", NULL, &table, NULL);
    return table;
}

TEST(threads_can_share_a_run) {
    px_run *run = open_run(folder_of_ranks(200), (px_open_options){.rank = "2"});
    pthread_t threads[6];
    for (size_t i = 0; i < 6; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, ask_for_ops, run), 0);
    }
    for (size_t i = 0; i < 6; i++) {
        void *table;
        pthread_join(threads[i], &table);
        assert_non_null(table);
        assert_int_equal(column(table, "host_self_us")[0], 200 * 3000);
        px_table_free(table);
    }
    px_run_close(run);
}

/* Each limit stops the work at another place, and the sanitizers see whether anything leaks. */
TEST(every_memory_limit_gives_the_whole_answer_or_a_refusal) {
    const char *folder = folder_of_ranks(3000);
    size_t refusals = 0, answers = 0;
    for (uint64_t limit = 1000; answers < 2; limit += limit / 6) {
        px_run *run = open_run(folder, (px_open_options){.max_memory = limit, .rank = "0"});
        px_table *table;
        px_error error;
        px_status status = px_run_table(run, "ops", NULL, &table, &error);
        if (status == PX_OK) {
            assert_int_equal(column(table, "calls")[0], 3000);
            answers++;
        } else {
            assert_int_equal(status, PX_ERROR_LIMIT);
            assert_non_null(strstr(error.message, "--max-memory"));
            refusals++;
        }
        px_table_free(table);
        px_run_close(run);
    }
    assert_true(refusals > 10);
}

static bool gives_every_row(const char *folder, const char *name, px_open_options options) {
    px_run *run = open_run(folder, options);
    px_table *table;
    bool is_whole =
        px_run_table(run, name, NULL, &table, NULL) == PX_OK && !px_table_message(table, 0, NULL);
    if (is_whole) {
        size_t rows = px_table_row_count(table);
        assert_int_equal(rows, strcmp(name, "ops") == 0 ? RANKS : RANKS * EVENTS_OF_CROWDED_RANK);
        for (size_t row = 0; row < rows; row++) {
            assert_int_equal(column(table, "rank")[row], row * RANKS / rows);
        }
    }
    px_table_free(table);
    px_run_close(run);
    return is_whole;
}

/* For `ops` the analysis is what runs short, and for `events` the gathering of the rows. */
TEST(a_limit_that_is_enough_for_one_thread_is_enough_for_more) {
    const char *folder = folder_of_ranks(EVENTS_OF_CROWDED_RANK);
    const char *const names[] = {"ops", "events"};
    for (size_t i = 0; i < 2; i++) {
        px_open_options options = {.threads = 1, .max_memory = 1 << 19};
        while (!gives_every_row(folder, names[i], options)) {
            options.max_memory += options.max_memory / 4;
        }
        /* The tables of all later workers may have to wait for the first one's. */
        options.max_memory += options.max_memory / 8 + (uint64_t)RANKS * SMALLEST_TABLE;
        for (options.threads = 2; options.threads <= 4; options.threads++) {
            assert_true(gives_every_row(folder, names[i], options));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_come_by_rank_and_outlive_their_run),
        cmocka_unit_test(settings_are_the_options_of_the_command),
        cmocka_unit_test(threads_can_share_a_run),
        cmocka_unit_test(every_memory_limit_gives_the_whole_answer_or_a_refusal),
        cmocka_unit_test(a_limit_that_is_enough_for_one_thread_is_enough_for_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
