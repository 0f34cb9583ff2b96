/* The tables that are made of samples. */
#include "support/loop.h"

#define TOKENIZE MAIN "train.py(21): step;train.py(3): tokenize"
#define LOADER "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
#define NEXT_BATCH                                                                                 \
    MAIN "torch/utils/data/dataloader.py(700): __next__;"                                          \
         "torch/utils/data/dataloader.py(1400): _get_data"

static void every_cause(int index) {
    (void)index;
    SPEND(1, TOKENIZE, .state = PX_STATE_COLLECTING);
    SPEND(2, TOKENIZE, .state = PX_STATE_GIL, .holder = "threading.py(9): run;train.py(40): poll");
    SPEND(3, TOKENIZE, .state = PX_STATE_QUEUED);
    RUN(4, MAIN "torch/_dynamo/convert_frame.py(900): _compile");
    SPEND(5, MAIN "torch/distributed/distributed_c10d.py(80): barrier", .state = PX_STATE_WAIT);
    RUN(6, MAIN "torch/cuda/__init__.py(30): synchronize");
    SPEND(7, NEXT_BATCH, .state = PX_STATE_IO);
    SPEND(8, MAIN "train.py(22): step", .state = PX_STATE_SLEEP);
    SPEND(9, MAIN "torch/serialization.py(5): save", .state = PX_STATE_IO);
    SPEND(10, MAIN "queue.py(1): get;threading.py(2): wait", .state = PX_STATE_WAIT);
    MODEL(11);
    RUN(12, MAIN "copy.py(1): deepcopy;copy.py(9): _deepcopy_dict");
}

TEST(each_cause_has_its_line_its_call_and_its_time) {
    assert_rows(
        TABLE(sketch_loop(3, every_cause), "causes"), "cause,place,call,per_step_us,samples",
        "python,train.py(50): main,deepcopy,12000000,36",
        "operator,train.py(8): forward,aten::mm,11000000,33",
        "wait,train.py(50): main,get,10000000,30", "io,train.py(50): main,torch.save,9000000,27",
        "sleep,train.py(22): step,null,8000000,24", "loader,train.py(50): main,__next__,7000000,21",
        "gpu,train.py(50): main,synchronize,6000000,18",
        "collective,train.py(50): main,barrier,5000000,15",
        "compile,train.py(50): main,_compile,4000000,12",
        "descheduled,train.py(3): tokenize,null,3000000,9", "gil,train.py(40): poll,null,2000000,6",
        "gc,train.py(3): tokenize,null,1000000,3");
}

static void in_libraries(int index) {
    (void)index;
    RUN(4, "runpy.py(1): run;engine/core.py(7): step;torch/nn/functional.py(5): pad");
}

TEST(without_own_code_the_place_is_the_innermost_outside_pytorch) {
    assert_rows(TABLE(sketch_loop(1, in_libraries), "causes"), "place,call",
                "engine/core.py(7): step,pad");
}

static void comprehends(int index) {
    (void)index;
    RUN(2, TOKENIZE ";train.py(4): <listcomp>");
    RUN(3, TOKENIZE ";collections/__init__.py(9): update;train.py(3): <genexpr>");
    RUN(1, TOKENIZE ";train.py(30): <genexpr>");
}

TEST(a_comprehension_counts_as_the_line_that_holds_it) {
    assert_rows(TABLE(sketch_loop(1, comprehends), "causes"), "place,call,samples",
                "train.py(3): tokenize,null,5", "train.py(30): <genexpr>,null,1");
}

static void half_hidden(int index) {
    loop_add(LAUNCH(index + 1, loop_now(), 1000));
    loop_add(KERNEL("gemm", index + 1, loop_now(), 16 * MS));
    MODEL(10);
    RUN(10, TOKENIZE);
}

TEST(gpu_idle_and_other_keep_only_that_time) {
    const px_trace *trace = sketch_loop(4, half_hidden);
    assert_rows(TABLE(trace, "causes", "gpu-idle"), "place,per_step_us,share_pct",
                "train.py(3): tokenize,4000000,100");
    assert_rows(TABLE(trace, "causes", "other"), "cause,per_step_us", "python,4000000");
    assert_note(TABLE(trace, "causes"), "only 80 samples");
}

static void waits_for_worker(int index) {
    (void)index;
    loop_add(RANGE(LOADER, loop_now(), 6 * MS));
    loop_add(SAMPLES("torch/utils/data/_utils/fetch.py(5): fetch;train.py(12): __getitem__",
                     loop_now(), 10 * MS, .state = PX_STATE_IO, .pid = 7, .tid = 7,
                     .helper = true));
    SPEND(6, NEXT_BATCH, .state = PX_STATE_IO);
    MODEL(4);
}

TEST(children_replace_the_wait_for_a_batch_with_the_workers_causes) {
    const px_trace *trace = sketch_loop(2, waits_for_worker);
    assert_rows(TABLE(trace, "causes"), "cause,per_step_us", "loader,6000000", "operator,4000000");
    assert_rows(TABLE(trace, "causes", "children"), "cause,place,per_step_us",
                "io,train.py(12): __getitem__,6000000", "operator,train.py(8): forward,4000000");
}

TEST(a_traced_call_counts_only_for_its_part_of_the_chosen_time) {
    const px_trace *trace =
        TRACE(STEP(5, 0, 100), PYTHON("train.py(1): feed", 0, 10), LAUNCH(1, 1, 1),
              KERNEL("k", 1, 2, 88), PYTHON("train.py(2): log", 10, 90));
    assert_rows(TABLE(trace, "causes"), "place,per_step_us,samples", "train.py(2): log,90,null",
                "train.py(1): feed,10,null");
    assert_rows(TABLE(trace, "causes", "gpu-idle"), "place,per_step_us", "train.py(2): log,10",
                "train.py(1): feed,2");
    assert_rows(TABLE(trace, "samples"), "stack,total_us,gpu_idle_us", "train.py(2): log,90,10",
                "train.py(1): feed,10,2");
}

static void recurses(int index) {
    (void)index;
    RUN(2, "train.py(1): walk");
    RUN(3, "train.py(2): walk;train.py(1): walk");
    SPEND(4, "train.py(2): walk;train.py(2): walk;train.py(6): rest", .state = PX_STATE_SLEEP);
}

TEST(a_recursive_function_counts_once_in_its_total) {
    const px_trace *trace = sketch_loop(1, recurses);
    assert_rows(TABLE(trace, "functions"), "function,self_us,total_us,running_us",
                "walk,5000000,9000000,5000000", "rest,4000000,4000000,0");
    assert_rows(TABLE(trace, "functions", "by=line"), "line,self_us,total_us", "1,5000000,5000000",
                "6,4000000,4000000", "2,0,7000000");
}

static void lengthens(int index) {
    MODEL(10 + index);
}

TEST(the_trend_gives_the_median_of_each_quarter) {
    assert_rows(TABLE(sketch_loop(20, lengthens), "trend"), "first_step,last_step,median_us",
                "10,14,12000000", "15,19,17000000", "20,24,22000000", "25,29,27000000");
    assert_int_equal(TABLE(sketch_loop(15, lengthens), "trend")->row_count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cause_has_its_line_its_call_and_its_time),
        cmocka_unit_test(without_own_code_the_place_is_the_innermost_outside_pytorch),
        cmocka_unit_test(a_comprehension_counts_as_the_line_that_holds_it),
        cmocka_unit_test(gpu_idle_and_other_keep_only_that_time),
        cmocka_unit_test(children_replace_the_wait_for_a_batch_with_the_workers_causes),
        cmocka_unit_test(a_traced_call_counts_only_for_its_part_of_the_chosen_time),
        cmocka_unit_test(a_recursive_function_counts_once_in_its_total),
        cmocka_unit_test(the_trend_gives_the_median_of_each_quarter),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    forget_sketches();
    return failed;
}
