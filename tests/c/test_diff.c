#include "support/sketch.h"

#include "analysis/diff/align.h"
#include "analysis/diff/chance.h"
#include "analysis/diff/gate.h"

#define MODULE(name, id, ...)                                                                      \
    PYTHON("nn.Module: " name, __VA_ARGS__, .args = "Python module id=" #id)
#define FLOW(letter, at, thread)                                                                   \
    ((sketch_event){.category = "fwdbwd",                                                          \
                    .name = "fwdbwd",                                                              \
                    .phase = (letter),                                                             \
                    .start = (at),                                                                 \
                    .id = 1,                                                                       \
                    .tid = (thread)})
#define TREE .view = PX_DIFF_TREE
#define DIFF(before, after, ...) compare(before, after, (px_diff_options){__VA_ARGS__})

static px_table *last_table;

/* Valid until the next call. */
static const px_table *compare(const px_trace *before, const px_trace *after,
                               px_diff_options options) {
    px_side *first, *second;
    px_table_free(last_table);
    assert_int_equal(px_side_of(before, true, PX_NO_PHASE, &first, NULL), PX_OK);
    assert_int_equal(px_side_of(after, true, PX_NO_PHASE, &second, NULL), PX_OK);
    assert_int_equal(px_diff(first, second, &options, &last_table, NULL), PX_OK);
    px_side_free(first);
    px_side_free(second);
    return last_table;
}

/* Its texts are gone. */
static px_verdict compare_steps(const px_trace *before, const px_trace *after) {
    px_pool pool = {0};
    px_diff_trace traces[] = {{"a", "a", .rank = -1}, {"b", "b", .rank = -1}};
    assert_int_equal(px_side_of(before, false, PX_NO_PHASE, &traces[0].side, NULL), PX_OK);
    assert_int_equal(px_side_of(after, false, PX_NO_PHASE, &traces[1].side, NULL), PX_OK);
    px_diff_workers workers = px_group_runs(traces, 2, &pool);
    px_verdict verdict =
        px_judge(&workers.items[0], &workers.items[1], &(px_gate){PX_MEDIAN, 5}, &pool);
    px_side_free(traces[0].side);
    px_side_free(traces[1].side);
    px_pool_clear(&pool);
    return verdict;
}

TEST(runs_of_different_length_compare_per_complete_step) {
    const px_trace *before =
        TRACE(STEP(1, 0, 100), OP("same", 0, 10), OP("gone", 10, 5), OP("slower", 20, 10),
              OP("twice", 40, 2), OP("outside", 200, 50));
    const px_trace *after =
        TRACE(STEP(1, 0, 100), OP("same", 0, 10), OP("slower", 20, 30), OP("twice", 50, 2),
              OP("twice", 52, 2), STEP(2, 100, 100), OP("same", 100, 10), OP("slower", 120, 50),
              RANGE("new", 170, 16), OP("twice", 190, 2), OP("twice", 192, 2),
              STEP(3, 200, 100, .flags = PX_EVENT_INCOMPLETE), OP("same", 200, 99));
    assert_rows(
        DIFF(before, after, 0),
        "category,name,change,calls_before,calls_after,before_us,after_us,delta_us,delta_pct",
        "other,(other),null,null,null,73,38,-35,-47.9452", "cpu_op,slower,same,1,1,10,40,30,300",
        "user_annotation,new,added,0,0.5,0,8,8,null", "cpu_op,gone,removed,1,0,5,0,-5,-100",
        "cpu_op,twice,more,1,2,2,4,2,100");
}

TEST(a_kernel_counts_in_the_step_that_launched_it) {
    const px_trace *before = TRACE(STEP(1, 0, 10), LAUNCH(1, 1, 1), KERNEL("k", 1, 50, 20),
                                   KERNEL("earlier", 9, -20, 5));
    const px_trace *after = TRACE(STEP(1, 0, 10), LAUNCH(1, 1, 1), KERNEL("k", 1, 2, 5));
    assert_rows(DIFF(before, after, 0), "category,name,delta_us", "other,(other),-45",
                "kernel,k,-15");
}

TEST(each_instant_goes_to_one_row_and_totals_keep_what_is_inside) {
    const px_trace *trace =
        TRACE(STEP(1, 0, 100), RANGE("forward", 0, 90), OP("aten::linear", 10, 40),
              OP("aten::mm", 20, 20), LAUNCH(1, 22, 2), LAUNCH(2, 24, 2), KERNEL("k", 1, 35, 30),
              KERNEL("nccl", 2, 60, 12, .tid = 9));
    assert_rows(DIFF(TRACE(STEP(1, 0, 100)), trace, 0), "name,own_after_us,after_us",
                "(other),10,10", "k,30,30", "forward,28,90", "aten::mm,11,20", "aten::linear,10,40",
                "nccl,7,12", "cudaLaunchKernel,4,4");
}

static const px_trace *two_layers(void) {
    return TRACE(STEP(1, 0, 100), MODULE("Net_0", 0, 0, 60), MODULE("Linear_0", 0, 0, 20),
                 OP("aten::mm", 1, 10), MODULE("Linear_1", 1, 30, 20), OP("aten::mm", 31, 10),
                 RANGE("Optimizer.step#SGD.step", 70, 20));
}

TEST(the_tree_stays_aligned_around_extra_operators) {
    const px_trace *after =
        TRACE(STEP(1, 0, 130), MODULE("Net_0", 0, 0, 90), MODULE("Linear_0", 0, 0, 20),
              OP("aten::mm", 1, 10), OP("aten::clone", 20, 20), OP("aten::mm", 40, 10),
              MODULE("Linear_1", 1, 60, 20), OP("aten::mm", 61, 10),
              RANGE("Optimizer.step#SGD.step", 100, 20));
    assert_rows(DIFF(two_layers(), after, TREE, .unchanged = true),
                "id,parent,depth,name,change,before_us,after_us", "0,null,0,step,same,100,130",
                "1,0,1,Net_0,same,60,90", "2,1,2,Linear_0,same,20,20",
                "3,1,2,(operators),added,0,30", "4,1,2,Linear_1,same,20,20",
                "5,0,1,Optimizer.step#SGD.step,same,20,20");
    assert_rows(DIFF(two_layers(), after, TREE), "id", "0", "1", "3");
    assert_rows(DIFF(two_layers(), after, TREE, .depth = 1), "id", "0", "1");
    assert_rows(DIFF(two_layers(), after, .view = PX_DIFF_OPERATORS, .pair = 1),
                "name,calls_before,calls_after,host_total_delta_us", "aten::clone,0,1,20",
                "aten::mm,2,3,10");
    assert_int_equal(DIFF(two_layers(), after, .view = PX_DIFF_OPERATORS, .pair = 4)->row_count, 0);
}

TEST(an_anchor_on_one_side_has_a_blank_partner) {
    const px_trace *after =
        TRACE(STEP(1, 0, 100), MODULE("Net_0", 0, 0, 60), MODULE("Linear_1", 1, 30, 20),
              OP("aten::mm", 31, 10), RANGE("Optimizer.step#SGD.step", 70, 20));
    assert_rows(DIFF(two_layers(), after, TREE), "name,change,delta_us", "step,same,0",
                "Net_0,same,0", "Linear_0,removed,-20");
}

TEST(loaders_pair_whatever_their_workers) {
    assert_rows(DIFF(TRACE(STEP(1, 0, 50), RANGE("enumerate(DataLoader)#_Single.__next__", 0, 40)),
                     TRACE(STEP(1, 0, 15), RANGE("enumerate(DataLoader)#_Multi.__next__", 0, 5)),
                     TREE),
                "kind,delta_us", "step,-35", "loader,-35");
}

static const px_trace *backward_of(int64_t kernel_ns) {
    return TRACE(STEP(1, 0, 100), MODULE("Net_0", 0, 0, 30), MODULE("Linear_0", 0, 1, 20),
                 OP("aten::mm", 2, 10), FLOW('s', 2, 0),
                 OP("autograd::engine::evaluate_function: MmBackward0", 40, 20, .tid = 2),
                 OP("MmBackward0", 41, 10, .tid = 2), FLOW('f', 41, 2), LAUNCH(1, 42, 1, .tid = 2),
                 KERNEL("k", 1, 45, kernel_ns));
}

TEST(the_backward_pass_lines_up_under_twins_of_the_modules) {
    assert_rows(DIFF(backward_of(10), backward_of(30), TREE), "depth,name,after_us,device_delta_us",
                "0,step,100,20", "1,Net_0.backward,20,20", "2,Linear_0.backward,20,20");
}

static void assert_matches(const char *first, const char *second, const char *expected) {
    px_pool pool = {0};
    px_indices a = {0}, b = {0};
    for (const char *key = first; *key; key++) {
        PX_PUSH(&pool, &a, (uint32_t)*key);
    }
    for (const char *key = second; *key; key++) {
        PX_PUSH(&pool, &b, (uint32_t)*key);
    }
    const uint32_t *partner = px_match_lists(&a, &b, &pool);
    char places[16] = "";
    for (size_t at = 0; at < a.count; at++) {
        places[at] = partner[at] == PX_NONE ? '-' : (char)('0' + partner[at]);
    }
    px_pool_clear(&pool);
    assert_string_equal(places, expected);
}

TEST(an_extra_call_of_a_shared_module_skips_nothing) {
    assert_matches("arrbrcr", "arbrcr", "01-2345");
    assert_matches("arbrcr", "arrbrcr", "013456");
    assert_matches("abcd", "bcda", "-012");
    assert_matches("rrr", "rr", "01-");
    assert_matches("ab", "", "--");
}

static const px_trace *steps_of(int64_t a, int64_t b, int64_t c) {
    return TRACE(STEP(1, 0, a), STEP(2, a, b), STEP(3, a + b, c));
}

static bool grew(const px_trace *before, const px_trace *after) {
    px_verdict verdict = compare_steps(before, after);
    assert_true(verdict.comparable);
    return verdict.fails;
}

TEST(a_step_has_grown_only_past_the_limit_and_the_scatter) {
    assert_true(grew(steps_of(100, 100, 100), steps_of(106, 106, 106)));
    assert_false(grew(steps_of(106, 106, 106), steps_of(100, 100, 100)));
    assert_false(grew(steps_of(100, 100, 100), steps_of(105, 105, 105)));
    assert_false(grew(steps_of(100, 100, 100), steps_of(100, 900, 100)));
    assert_false(grew(steps_of(90, 100, 110), steps_of(110, 110, 110)));
    assert_true(grew(steps_of(90, 100, 110), steps_of(111, 111, 111)));
}

/* In how many of 2,000 trials the second side stands out. A third of the runs are disturbed. */
static int count_alarms(size_t before, size_t after, double slowdown) {
    uint64_t seed = 5;
    int alarms = 0;
    for (int trial = 0; trial < 2000; trial++) {
        px_pool pool = {0};
        px_reals sides[2] = {0};
        for (size_t i = 0; i < before + after; i++) {
            int64_t noise = random_below(&seed, random_below(&seed, 3) ? 500 : 2000);
            PX_PUSH(&pool, &sides[i >= before],
                    (double)(10000 + noise) * (i < before ? 1 : slowdown));
        }
        alarms += px_is_beyond_chance(&sides[0], &sides[1], 0, 4, &pool);
        px_pool_clear(&pool);
    }
    return alarms;
}

TEST(chance_alone_stands_out_once_in_25_times_and_a_slowdown_nearly_always) {
    assert_in_range(count_alarms(5, 5, 1), 55, 100);
    assert_in_range(count_alarms(4, 6, 1), 50, 100);
    assert_in_range(count_alarms(7, 7, 1), 55, 100); /* The deals are drawn. */
    assert_in_range(count_alarms(5, 5, 1.15), 1950, 2000);
}

TEST(a_trace_without_steps_is_not_set_against_a_step_silently) {
    const px_trace *whole = TRACE(OP("a", 0, 500));
    assert_false(compare_steps(steps_of(1, 1, 1), whole).comparable);
    assert_true(compare_steps(whole, whole).comparable);
    assert_note(DIFF(steps_of(1, 1, 1), whole, 0), "NEW marks no steps");
}

static const px_trace *random_trace(uint64_t *seed) {
    static const char *const names[] = {"a", "b", "c"};
    sketch_event events[43] = {STEP(1, 0, 100), STEP(2, 100, 100), STEP(3, 200, 100)};
    for (int64_t i = 3; i < 43; i += 4) {
        int64_t at = random_below(seed, 300), ns = random_below(seed, 60);
        events[i] = RANGE(names[random_below(seed, 3)], at, ns);
        events[i + 1] = OP(names[random_below(seed, 3)], random_below(seed, 300), ns / 2);
        events[i + 2] = LAUNCH(i, at, 0);
        events[i + 3] = KERNEL("k", i, at + 5, ns);
    }
    return sketch_trace(events, PX_COUNT_OF(events));
}

static double sum_of(const px_table *table, const char *column) {
    double sum = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        sum += px_table_number(table, row, column);
    }
    return sum;
}

TEST(a_diff_with_itself_is_empty_and_swapping_sides_negates_it) {
    uint64_t seed = 11;
    for (int round = 0; round < 100; round++) {
        const px_trace *a = random_trace(&seed), *b = random_trace(&seed);
        for (px_diff_view view = PX_DIFF_CHANGES; view <= PX_DIFF_OPERATORS; view++) {
            assert_int_equal(DIFF(a, a, .view = view)->row_count, 0);
            assert_true(DIFF(a, b, .view = view)->row_count > 0);
        }
        double forwards = sum_of(DIFF(a, b, 0), "own_delta_us");
        double step = px_table_number(DIFF(a, b, TREE, .unchanged = true), 0, "delta_us");
        assert_true(fabs(forwards - step) <= 9); /* Each of nine rows is rounded. */
        assert_true(forwards == -sum_of(DIFF(b, a, 0), "own_delta_us"));
        forget_sketches();
    }
}

/* The label of each new worker's partner, or "-". */
static void assert_partners(px_diff_workers before, px_diff_workers after, const char *expected) {
    px_pool pool = {0};
    px_bytes partners = {0};
    px_pair_workers(before, after, &pool);
    PX_FOR_EACH (worker, &after) {
        px_bytes_printf(&pool, &partners, "%s", worker->partner ? worker->partner->label : "-");
    }
    assert_string_equal(partners.items, expected);
    px_pool_clear(&pool);
}

#define W(name, number) ((px_diff_worker){.label = (name), .rank = (number)})
#define WORKERS(...)                                                                               \
    ((px_diff_workers){.items = (px_diff_worker[]){__VA_ARGS__},                                   \
                       .count = sizeof((px_diff_worker[]){__VA_ARGS__}) / sizeof(px_diff_worker)})

TEST(workers_pair_by_rank_then_by_name_then_in_order) {
    assert_partners(WORKERS(W("a", 0), W("b", 1)), WORKERS(W("a", 1), W("b", 0), W("c", 2)), "ba-");
    assert_partners(WORKERS(W("a", -1), W("b", -1)), WORKERS(W("b", -1), W("c", -1)), "b-");
    assert_partners(WORKERS(W("a", -1), W("b", -1)), WORKERS(W("x", -1), W("y", -1)), "ab");
    assert_partners(WORKERS(W("a", 0), W("b", 1)), WORKERS(W("x", 2), W("y", 3)), "--");
    assert_partners(WORKERS(W("a", 0)), WORKERS(W("x", 7)), "a");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_of_different_length_compare_per_complete_step),
        cmocka_unit_test(a_kernel_counts_in_the_step_that_launched_it),
        cmocka_unit_test(each_instant_goes_to_one_row_and_totals_keep_what_is_inside),
        cmocka_unit_test(the_tree_stays_aligned_around_extra_operators),
        cmocka_unit_test(an_anchor_on_one_side_has_a_blank_partner),
        cmocka_unit_test(loaders_pair_whatever_their_workers),
        cmocka_unit_test(the_backward_pass_lines_up_under_twins_of_the_modules),
        cmocka_unit_test(an_extra_call_of_a_shared_module_skips_nothing),
        cmocka_unit_test(a_step_has_grown_only_past_the_limit_and_the_scatter),
        cmocka_unit_test(chance_alone_stands_out_once_in_25_times_and_a_slowdown_nearly_always),
        cmocka_unit_test(a_trace_without_steps_is_not_set_against_a_step_silently),
        cmocka_unit_test(a_diff_with_itself_is_empty_and_swapping_sides_negates_it),
        cmocka_unit_test(workers_pair_by_rank_then_by_name_then_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
