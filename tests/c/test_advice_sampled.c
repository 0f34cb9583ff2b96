/* The rules that rest on samples, each on a loop with a known fault. */
#include "support/loop.h"

#define STEP_LINE(line) MAIN "train.py(" #line "): step"
#define TOKENIZE STEP_LINE(21) ";train.py(3): tokenize"
#define WORKERS_LOADER "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
#define NEXT_BATCH MAIN "torch/utils/data/dataloader.py(1400): _get_data"
#define FETCH "torch/utils/data/_utils/fetch.py(5): fetch;train.py(12): __getitem__"

static const px_table *advice(int steps, loop_body *body) {
    return TABLE(sketch_loop(steps, body), "advice");
}

static void assert_says(const px_table *table, const char *column, const char *part) {
    const char *text = rows_as_text(table, column);
    if (!strstr(text, part)) {
        fail_msg("\"%s\" is not in \"%s\"", part, text);
    }
}

/* It is the only advice, saves that many milliseconds, and its place begins with that line. */
static void assert_finds(const px_table *table, const char *rule, double ms, const char *line) {
    assert_rows(table, "rule,saving_us", sketch_text("%s,%.0f", rule, ms * MS));
    assert_memory_equal(px_table_cell(table, 0, "place").text, line, strlen(line));
}

/* The fault in hand: how long it lasts, and in which state. */
static int fault_ms;
static px_thread_state fault_state;

static void stands_on_a_line(int index) {
    (void)index;
    MODEL(100 - fault_ms);
    SPEND(fault_ms, TOKENIZE, .state = fault_state,
          .holder = fault_state == PX_STATE_GIL ? "train.py(40): poll" : NULL);
}

TEST(each_state_has_its_rule_and_its_threshold) {
    const struct {
        px_thread_state state;
        const char *rule;
        int least;
    } cases[] = {{PX_STATE_RUNNING, "slow-python", 10},
                 {PX_STATE_SLEEP, "sleep", 5},
                 {PX_STATE_IO, "blocking-io", 5},
                 {PX_STATE_WAIT, "lock-wait", 5},
                 {PX_STATE_GIL, "gil", 5},
                 {PX_STATE_COLLECTING, "garbage-collection", 5}};
    for (size_t i = 0; i < PX_COUNT_OF(cases); i++) {
        fault_state = cases[i].state;
        fault_ms = cases[i].least;
        assert_int_equal(advice(4, stands_on_a_line)->row_count, 0);
        fault_ms = cases[i].least + 1;
        assert_finds(advice(4, stands_on_a_line), cases[i].rule, fault_ms,
                     fault_state == PX_STATE_GIL
                         ? "train.py(40): poll"
                         : "train.py(3): tokenize, from train.py(21): step");
    }
}

TEST(too_few_samples_give_no_advice_and_enough_are_counted) {
    fault_state = PX_STATE_SLEEP;
    fault_ms = 7;
    assert_int_equal(advice(1, stands_on_a_line)->row_count, 0);
    assert_says(advice(2, stands_on_a_line), "evidence", "14 of 200 samples");
}

static void python_inside_the_model(int index) {
    (void)index;
    for (int layer = 0; layer < 10; layer++) {
        MODEL(6);
        RUN(4, sketch_text(STEP_LINE(20) ";" MODEL_CALL "models/net.py(%d): forward;"
                                         "torch/nn/modules/module.py(1790): _call_impl",
                           layer + 1));
    }
}

TEST(the_python_between_a_models_operators_is_no_fault) {
    assert_int_equal(advice(4, python_inside_the_model)->row_count, 0);
}

static void allocates_and_collects(int index) {
    (void)index;
    MODEL(70);
    RUN(10, STEP_LINE(21) ";copy.py(1): deepcopy");
    SPEND(20, STEP_LINE(21) ";copy.py(1): deepcopy", .state = PX_STATE_COLLECTING);
}

TEST(collections_count_towards_the_line_that_sets_them_off) {
    const px_table *table = advice(4, allocates_and_collects);
    assert_finds(table, "slow-python", 30, "train.py(21): step");
    assert_says(table, "evidence", "20.0 ms of that is garbage collection");
    assert_says(table, "evidence", "The line calls deepcopy");
}

static void works_on_three_lines(int index) {
    (void)index;
    MODEL(60);
    RUN(14, STEP_LINE(31));
    RUN(12, STEP_LINE(32));
    RUN(14, STEP_LINE(45));
}

TEST(neighbouring_lines_are_one_finding_and_distant_ones_another) {
    assert_rows(advice(4, works_on_three_lines), "saving_pct,place",
                "26,train.py(31): step, from train.py(50): main",
                "14,train.py(45): step, from train.py(50): main");
}

static const char *outer_operator;

static void runs_an_operator_of_many_parts(int index) {
    (void)index;
    MODEL(10);
    for (int64_t part = 0; part < 200; part++) {
        loop_add(OP("aten::select", loop_now() + 1 + part * 5000, 4000));
    }
    loop_operate(2, outer_operator, STEP_LINE(22));
}

TEST(an_operator_of_many_parts_is_tiny_only_if_it_cuts_a_tensor_up) {
    outer_operator = "aten::unbind";
    assert_finds(advice(8, runs_an_operator_of_many_parts), "tiny-operators", 2,
                 "train.py(22): step");
    outer_operator = "aten::gru";
    assert_int_equal(advice(8, runs_an_operator_of_many_parts)->row_count, 0);
}

/* A model's calls of 20 ms, of which the first `pauses` are followed by 10 ms in those frames.
 * A lone pause is ten times as long. */
static const px_table *advice_on_calls(int pauses, const char *frames, px_thread_state state) {
    sketch_event events[64];
    size_t count = 0;
    int64_t at = 0;
    for (int call = 0; call < 10; call++) {
        events[count++] = SPAN("torch_phase", "model: Net", at, 20 * MS);
        events[count++] = OP("aten::mm", at, 20 * MS);
        events[count++] = SAMPLES(FORWARD, at, 20 * MS, .lacks_gil = true);
        at += 20 * MS;
        int64_t pause = call >= pauses ? 0 : pauses == 1 ? 100 * MS : 10 * MS;
        if (pause) {
            events[count++] = SAMPLES(frames, at, pause, .state = state);
            at += pause;
        }
    }
    return TABLE(sketch_trace(events, count), "advice");
}

TEST(work_between_a_models_calls_gets_advice_and_waiting_there_a_note) {
    const px_table *table = advice_on_calls(8, TOKENIZE, PX_STATE_RUNNING);
    assert_finds(table, "slow-python", 8, "train.py(3): tokenize");
    assert_says(table, "evidence", "28.6% of the steps and the work between them");
    assert_null(find_note(table, "between the model's calls"));
    table = advice_on_calls(8, STEP_LINE(9), PX_STATE_SLEEP);
    assert_int_equal(table->row_count, 0);
    assert_note(table, "8.00 ms per step is spent asleep in train.py(9)");
    assert_int_equal(advice_on_calls(8, "threading.py(9): run", PX_STATE_RUNNING)->row_count, 0);
    table = advice_on_calls(8, STEP_LINE(9) ";threading.py(382): notify", PX_STATE_RUNNING);
    assert_int_equal(table->row_count, 0);
    table = advice_on_calls(1, TOKENIZE, PX_STATE_RUNNING);
    assert_int_equal(table->row_count, 0);
    assert_null(find_note(table, "between the model's calls"));
}

/* Two threads call a model for 20 ms, of which it sleeps 5, and then wait as long for a request. */
static const px_trace *serving(int second_starts_ms) {
    sketch_event events[80];
    size_t count = 0;
    for (int call = 0; call < 16; call++) {
        int tid = 1 + call % 2;
        int64_t at = (call / 2 * 40 + call % 2 * second_starts_ms) * MS;
        events[count++] = SPAN("torch_phase", "model: Net", at, 20 * MS, .tid = tid);
        events[count++] = OP("aten::mm", at, 15 * MS, .tid = tid);
        events[count++] = SAMPLES(FORWARD, at, 15 * MS, .lacks_gil = true, .tid = tid);
        events[count++] =
            SAMPLES(TOKENIZE, at + 15 * MS, 5 * MS, .state = PX_STATE_SLEEP, .tid = tid);
        events[count++] =
            SAMPLES(STEP_LINE(9), at + 20 * MS, 20 * MS, .state = PX_STATE_WAIT, .tid = tid);
    }
    return sketch_trace(events, count);
}

TEST(each_thread_of_a_server_answers_for_its_own_calls) {
    for (int second_starts_ms = 0; second_starts_ms <= 20; second_starts_ms += 10) {
        const px_trace *trace = serving(second_starts_ms);
        assert_finds(TABLE(trace, "advice"), "sleep", 5, "train.py(3): tokenize");
        assert_rows(TABLE(trace, "causes", "gpu-idle=true"), "cause,per_step_us",
                    "operator,15000000", "sleep,5000000");
    }
}

static void python_behind_kernels(int index) {
    loop_add(LAUNCH(index + 1, loop_now(), 1000));
    loop_add(KERNEL("h16816gemm", index + 1, loop_now(), fault_ms * MS));
    MODEL(10);
    RUN(90, TOKENIZE);
}

TEST(with_a_gpu_only_its_idle_time_can_be_saved) {
    fault_ms = 60;
    const px_table *table = advice(4, python_behind_kernels);
    assert_finds(table, "slow-python", 40, "train.py(3): tokenize");
    assert_says(table, "evidence", "The GPU idles for 40.0 ms per step");
    fault_ms = 99;
    assert_int_equal(advice(4, python_behind_kernels)->row_count, 0);
}

static void reads_a_value(int index) {
    loop_add(LAUNCH(index + 1, loop_now() + 20 * MS, 1000));
    loop_add(KERNEL("h16816gemm", index + 1, loop_now() + 20 * MS, 80 * MS));
    MODEL(21);
    loop_add(CALL("cudaStreamSynchronize", 0, loop_now() + 1000, 79 * MS - 2000));
    loop_operate(79, "aten::item", STEP_LINE(33));
}

TEST(a_rule_about_events_takes_its_line_from_the_samples) {
    assert_rows(advice(4, reads_a_value), "rule,place",
                "host-sync,aten::item, from train.py(33): step, from train.py(50): main");
}

static void waits_for_a_lock(int index) {
    (void)index;
    MODEL(70);
    loop_add(SAMPLES("train.py(60): upload", loop_now(), 30 * MS, .state = PX_STATE_IO, .tid = 2));
    SPEND(30, STEP_LINE(25), .state = PX_STATE_WAIT);
}

TEST(a_wait_names_who_works_meanwhile) {
    assert_says(advice(4, waits_for_a_lock), "evidence",
                "Meanwhile thread 2 is blocked on I/O in train.py(60): upload.");
}

static void faults_pages(int index) {
    (void)index;
    loop_add(OP("aten::mm", loop_now(), 100 * MS));
    SPEND(70, FORWARD, .lacks_gil = true);
    SPEND(30, FORWARD, .state = PX_STATE_IO);
}

static void faults_pages_once(int index) {
    MODEL(20);
    if (index == 4) {
        loop_add(OP("aten::mm", loop_now(), 100 * MS));
        SPEND(100, FORWARD, .state = PX_STATE_IO);
    }
}

TEST(page_faults_in_the_models_operators_are_not_called_io) {
    const px_table *table = advice(4, faults_pages);
    assert_int_equal(table->row_count, 0);
    assert_note(table, "blocked for 30% of the step");
    assert_int_equal(advice(10, faults_pages_once)->row_count, 0);
}

static void loads(int fetching_ms, const char *waiting) {
    loop_add(RANGE(WORKERS_LOADER, loop_now(), 10 * MS));
    loop_add(SAMPLES(FETCH, loop_now(), fetching_ms * MS, .pid = 7, .tid = 7, .helper = true));
    loop_add(SAMPLES("multiprocessing/queues.py(9): get", loop_now() + fetching_ms * MS,
                     (100 - fetching_ms) * MS, .state = PX_STATE_WAIT, .pid = 7, .tid = 7,
                     .helper = true));
    SPEND(10, waiting, .state = PX_STATE_IO);
    MODEL(90);
}

static void slow_workers(int index) {
    (void)index;
    loads(100, NEXT_BATCH ";torch/multiprocessing/reductions.py(5): rebuild_storage_fd");
}

static void idle_workers(int index) {
    (void)index;
    loads(5, NEXT_BATCH ";torch/multiprocessing/reductions.py(5): rebuild_storage_fd");
}

static void restarted_workers(int index) {
    RUN(index % 2 * 40, MAIN "torch/utils/data/dataloader.py(400): __iter__");
    loads(5, NEXT_BATCH);
    MODEL(40 - index % 2 * 40 + 1);
}

static void unmarked_loader(int index) {
    (void)index;
    SPEND(10, NEXT_BATCH, .state = PX_STATE_IO);
    MODEL(90);
}

TEST(the_loaders_cure_follows_what_its_workers_do) {
    const px_table *table = advice(4, slow_workers);
    assert_finds(table, "data-loader", 10, "train.py(12): __getitem__");
    assert_says(table, "change", "do not keep up");
    assert_int_equal(advice(4, idle_workers)->row_count, 0);
    table = advice(4, restarted_workers);
    assert_rows(table, "rule,saving_us", "data-loader,30000000");
    assert_says(table, "change", "persistent_workers");
    assert_finds(advice(4, unmarked_loader), "data-loader", 10, "train.py(50): main");
}

static px_native_load load;

static void queues(int index) {
    if (!index) {
        load.time = (px_interval){0, 1000 * MS};
        loop_add((sketch_event){.name = "", .load = &load});
    }
    MODEL(40);
    loop_add(OP("aten::mm", loop_now(), 60 * MS));
    SPEND(60, FORWARD, .state = PX_STATE_QUEUED, .lacks_gil = true);
}

TEST(a_lack_of_cores_is_the_jobs_doing_or_the_machines) {
    load = (px_native_load){
        .running_ns = 1600 * MS, .queued_ns = 9000 * MS, .threads = 15, .cores = 2, .quota = 2};
    const px_table *table = advice(10, queues);
    assert_finds(table, "too-many-threads", 60, "train.py(8): forward");
    assert_says(table, "change", "torch.set_num_threads(2)");
    load = (px_native_load){
        .running_ns = 400 * MS, .queued_ns = 1600 * MS, .threads = 15, .cores = 2, .quota = 2};
    assert_finds(advice(10, queues), "too-many-threads", 60, "train.py(8): forward");
    load = (px_native_load){.throttled_ns = 600 * MS, .cores = 8, .quota = 1};
    assert_finds(advice(10, queues), "cpu-quota", 60, "train.py(8): forward");
    load = (px_native_load){
        .running_ns = 400 * MS, .queued_ns = 600 * MS, .threads = 1, .cores = 2, .quota = 2};
    table = advice(10, queues);
    assert_int_equal(table->row_count, 0);
    assert_note(table, "the machine was busy");
}

static void shares_with_holder(int index) {
    (void)index;
    loop_add(SAMPLES("train.py(40): poll", loop_now(), 50 * MS, .tid = 2));
    SPEND(4, FORWARD, .state = PX_STATE_GIL, .holder = "train.py(40): poll");
    SPEND(46, FORWARD, .state = PX_STATE_QUEUED, .lacks_gil = true);
    MODEL(50);
}

TEST(a_busy_holder_of_the_gil_also_answers_for_the_core_that_it_takes) {
    const px_table *table = advice(4, shares_with_holder);
    assert_finds(table, "gil", 50, "train.py(40): poll");
    assert_says(table, "evidence", "held by thread 2");
    assert_null(find_note(table, "the machine was busy"));
}

static void stalls_once(int index) {
    MODEL(20);
    SPEND(index == 4 ? 200 : 0, STEP_LINE(27), .state = fault_state);
}

static void computes_longer_once(int index) {
    MODEL(index == 4 ? fault_ms : 20);
}

TEST(a_slow_step_says_what_was_different_unless_the_machine_was) {
    fault_state = PX_STATE_IO;
    const px_table *table = advice(10, stalls_once);
    assert_finds(table, "slow-step", 20, "train.py(27): step");
    assert_says(table, "evidence", "Step 14 takes 220 ms");
    assert_says(table, "evidence", "200 ms more is spent blocked on I/O in train.py(27): step");
    fault_state = PX_STATE_QUEUED;
    assert_int_equal(advice(10, stalls_once)->row_count, 0);
    fault_ms = 50;
    assert_int_equal(advice(10, computes_longer_once)->row_count, 0);
    fault_ms = 70;
    assert_finds(advice(10, computes_longer_once), "slow-step", 5, "train.py(8): forward");
}

static void stalls_in_a_gap(int index) {
    if (!index) {
        loop_add(METADATA("praxino_gaps", "[60000000,340000000]"));
    }
    if (index < 3 || index > 6) {
        MODEL(20);
        return;
    }
    SPEND(20, FORWARD ";torch/nn/functional.py(3): linear", .lacks_gil = true);
    SPEND(index == 4 ? 200 : 0, STEP_LINE(27), .state = PX_STATE_IO);
}

TEST(a_stall_of_which_only_the_samples_were_kept_is_pointed_out) {
    const px_trace *trace = sketch_loop(10, stalls_in_a_gap);
    assert_note(TABLE(trace, "advice"), "The worst takes 220 ms, and `praxino causes --step 14`");
    const px_table *causes = TABLE(trace, "causes", "step=14");
    assert_rows(causes, "cause,samples", "io,200", "operator,20");
    assert_null(find_note(causes, "covers only"));
}

static void collects_once(int index) {
    MODEL(18);
    RUN(1, TOKENIZE);
    SPEND(index == 4 ? 40 : 0, TOKENIZE, .state = PX_STATE_COLLECTING);
}

TEST(one_full_collection_gets_only_a_note) {
    const px_table *table = advice(10, collects_once);
    assert_int_equal(table->row_count, 0);
    assert_note(table, "step 14 spends 40.0 ms collecting garbage");
}

TEST(samples_alone_get_advice_too) {
    const px_trace *trace = TRACE(SAMPLES(FORWARD, 0, 60 * MS, .lacks_gil = true),
                                  SAMPLES(TOKENIZE, 60 * MS, 40 * MS, .state = PX_STATE_SLEEP));
    assert_says(TABLE(trace, "advice"), "rule,place", "sleep,train.py(3): tokenize");
    assert_says(TABLE(trace, "advice"), "evidence", "of the trace, asleep");
    assert_int_equal(TABLE(trace, "advice", "to=50ms")->row_count, 0);
}

static const px_table *advice_on_last_collection(const char *frames) {
    return TABLE(TRACE(SAMPLES(FORWARD, 0, 20 * MS, .lacks_gil = true),
                       SAMPLES(frames, 20 * MS, 80 * MS, .state = PX_STATE_COLLECTING)),
                 "advice");
}

TEST(the_collections_of_pythons_exit_get_no_advice) {
    assert_rows(advice_on_last_collection(TOKENIZE), "rule", "garbage-collection");
    assert_int_equal(advice_on_last_collection(NULL)->row_count, 0);
}

static void grows(int index) {
    MODEL(20);
    RUN(index, TOKENIZE);
}

static void drifts(int index) {
    MODEL(40 + index);
}

TEST(a_job_that_gets_slower_is_told_what_grew) {
    const px_table *table = advice(40, grows);
    assert_finds(table, "slowdown", 19.5, "train.py(3): tokenize");
    assert_says(table, "evidence", "from 25.0 ms in steps 10 to 19 to 55.0 ms in steps 40 to 49");
    assert_says(table, "evidence",
                "from 4.50 ms to 34.5 ms per step, is the time spent running Python");
    table = advice(40, drifts);
    assert_int_equal(table->row_count, 0);
    assert_note(table, "grew from 45.0 ms to 75.0 ms");
}

static void record_block(int64_t at, int64_t bytes, int address) {
    loop_add((sketch_event){"", "[memory]", at, .phase = 'i',
                            .args = sketch_text("Device Type=0;Device Id=-1;Bytes=%lld;Addr=%d",
                                                (long long)bytes, address)});
}

static bool leaks;

static void allocates(int index) {
    record_block(loop_now() + MS, 1 << 20, 2 * index + 1);
    MODEL(50);
    record_block(loop_now() + MS, 1 << 19, 2 * index + 2);
    loop_operate(5, "aten::mm", STEP_LINE(35));
    record_block(loop_now() - 2, -(1 << 20), 2 * index + 1);
    if (!leaks) {
        record_block(loop_now() - 1, -(1 << 19), 2 * index + 2);
    }
    SPEND(20, STEP_LINE(36), .state = PX_STATE_SLEEP);
}

TEST(a_leak_comes_first_and_names_the_line_that_allocates) {
    leaks = true;
    const px_table *table = advice(8, allocates);
    assert_rows(table, "rule,place",
                "memory-growth,aten::mm, from train.py(35): step, from train.py(50): main",
                "sleep,train.py(36): step, from train.py(50): main");
    assert_says(table, "evidence", "grows by 512 KiB per step");
    leaks = false;
    assert_rows(advice(8, allocates), "rule", "sleep");
}

static void swells(int index) {
    static px_native_load sizes[12];
    int64_t grown = leaks ? 20 * index : 200 - (200 >> index);
    sizes[index] = (px_native_load){{loop_now() - 500 * MS, loop_now() + 500 * MS},
                                    .resident_bytes = (500 + grown) << 20};
    loop_add((sketch_event){.name = "", .load = &sizes[index]});
    MODEL(1000);
}

TEST(a_process_that_keeps_growing_is_told_to_record_memory) {
    leaks = true;
    const px_table *table = advice(12, swells);
    assert_says(table, "evidence", "by about 20.0 MiB per step");
    assert_says(table, "change", "--memory");
    leaks = false;
    assert_int_equal(advice(12, swells)->row_count, 0);
}

static bool is_differentiated;

static void computes_aside(int index) {
    const char *first = sketch_text("Sequence number=%d", 2 * index),
               *second = sketch_text("Sequence number=%d", 2 * index + 1);
    loop_add(OP("aten::mm", loop_now(), 40 * MS, .args = first));
    SPEND(40, FORWARD, .lacks_gil = true);
    loop_add(OP("aten::svd", loop_now(), 30 * MS, .args = second));
    SPEND(30, STEP_LINE(38), .lacks_gil = true);
    for (int i = 0; i < 2; i++) {
        loop_add(
            OP("autograd::engine::evaluate_function: MmBackward0", loop_now(), 15 * MS,
               .args = sketch_text("%s;Fwd thread id=1", i && is_differentiated ? second : first)));
        SPEND(15, STEP_LINE(39) ";torch/autograd/graph.py(8): _engine_run_backward",
              .lacks_gil = true);
    }
}

TEST(heavy_operators_are_side_work_unless_they_have_a_backward_pass) {
    is_differentiated = false;
    const px_table *table = advice(4, computes_aside);
    assert_finds(table, "side-operators", 30, "train.py(38): step");
    assert_says(table, "evidence", "aten::svd");
    is_differentiated = true;
    assert_int_equal(advice(4, computes_aside)->row_count, 0);
}

static void detects_anomalies(int index) {
    (void)index;
    MODEL(95);
    loop_operate(5, "aten::add", FORWARD ";torch/fx/traceback.py(9): format_stack");
}

TEST(anomaly_detection_is_known_by_its_tracebacks) {
    assert_finds(advice(4, detects_anomalies), "anomaly-detection", 5, "train.py(8): forward");
}

TEST(unexplained_time_names_the_option_that_would_explain_it) {
    const px_table *table = TABLE(TRACE(STEP(5, 0, 100), OP("aten::mm", 0, 40)), "advice");
    assert_note(table, "60% of the step is unexplained");
    assert_note(table, "with_stack=True");
    table = TABLE(
        TRACE(STEP(5, 0, 10 * MS), OP("aten::mm", 0, 4 * MS), SAMPLES(TOKENIZE, 4 * MS, 6 * MS)),
        "advice");
    assert_note(table, "--sample-rate");
    assert_null(
        find_note(TABLE(TRACE(STEP(5, 0, 100), OP("aten::mm", 0, 90)), "advice"), "unexplained"));
}

static uint64_t seed;

static const char *any_stack(void) {
    static const char *const stacks[] = {FORWARD,
                                         TOKENIZE,
                                         STEP_LINE(22),
                                         NEXT_BATCH,
                                         FETCH,
                                         "<string>",
                                         "torch/nn/functional.py(3): linear",
                                         "train.py(4): <genexpr>",
                                         STEP_LINE(23) ";subprocess.py(7): run",
                                         MAIN "torch/utils/data/dataloader.py(400): __iter__",
                                         FORWARD ";torch/fx/traceback.py(9): format_stack"};
    return stacks[random_below(&seed, PX_COUNT_OF(stacks))];
}

static void does_anything(int index) {
    static const char *const names[] = {"aten::mm", WORKERS_LOADER, "gloo:all_reduce"};
    for (int64_t left = random_below(&seed, 5); left >= 0; left--) {
        int64_t ms = 1 + random_below(&seed, random_below(&seed, 9) ? 9 + index : 200),
                kind = random_below(&seed, 7);
        if (kind < 3) {
            loop_add(SPAN(kind ? "user_annotation" : "cpu_op", names[kind], loop_now(), ms * MS));
        } else if (kind == 3) {
            loop_add(SAMPLES(any_stack(), loop_now(), ms * MS, .tid = 2));
        } else if (kind == 4) {
            loop_add(SAMPLES(any_stack(), loop_now(), ms * MS, .pid = 7, .tid = 7, .helper = true));
        }
        px_thread_state state = (px_thread_state)random_below(&seed, PX_STATE_COUNT);
        SPEND(ms, any_stack(), .state = state, .lacks_gil = random_below(&seed, 2),
              .holder = state == PX_STATE_GIL && random_below(&seed, 2) ? any_stack() : NULL);
    }
}

static double sum_of(const px_table *table, const char *column) {
    double sum = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        sum += px_table_number(table, row, column);
    }
    return sum;
}

TEST(on_any_samples_the_causes_add_up_to_the_step_and_no_saving_exceeds_it) {
    size_t findings = 0;
    for (uint64_t round = 1; round <= 150; round++) {
        seed = round;
        int steps = 1 + (int)random_below(&seed, 24);
        const px_trace *trace = sketch_loop(steps, does_anything);
        double step = sum_of(TABLE(trace, "steps"), "total_us") / steps;
        assert_true(fabs(sum_of(TABLE(trace, "causes"), "per_step_us") - step) <= 1);
        assert_true(fabs(sum_of(TABLE(trace, "causes", "children"), "per_step_us") - step) <= 1);
        const px_table *table = TABLE(trace, "advice");
        findings += table->row_count;
        for (size_t row = 0; row < table->row_count; row++) {
            double saving = px_table_number(table, row, "saving_us");
            assert_true(saving > 0 && saving <= step + 1);
            assert_null(strstr(px_table_cell(table, row, "evidence").text, "(null)"));
        }
        forget_sketches();
    }
    assert_true(findings > 150);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_state_has_its_rule_and_its_threshold),
        cmocka_unit_test(too_few_samples_give_no_advice_and_enough_are_counted),
        cmocka_unit_test(the_python_between_a_models_operators_is_no_fault),
        cmocka_unit_test(collections_count_towards_the_line_that_sets_them_off),
        cmocka_unit_test(neighbouring_lines_are_one_finding_and_distant_ones_another),
        cmocka_unit_test(an_operator_of_many_parts_is_tiny_only_if_it_cuts_a_tensor_up),
        cmocka_unit_test(work_between_a_models_calls_gets_advice_and_waiting_there_a_note),
        cmocka_unit_test(each_thread_of_a_server_answers_for_its_own_calls),
        cmocka_unit_test(with_a_gpu_only_its_idle_time_can_be_saved),
        cmocka_unit_test(a_rule_about_events_takes_its_line_from_the_samples),
        cmocka_unit_test(a_wait_names_who_works_meanwhile),
        cmocka_unit_test(page_faults_in_the_models_operators_are_not_called_io),
        cmocka_unit_test(the_loaders_cure_follows_what_its_workers_do),
        cmocka_unit_test(a_lack_of_cores_is_the_jobs_doing_or_the_machines),
        cmocka_unit_test(a_busy_holder_of_the_gil_also_answers_for_the_core_that_it_takes),
        cmocka_unit_test(a_slow_step_says_what_was_different_unless_the_machine_was),
        cmocka_unit_test(a_stall_of_which_only_the_samples_were_kept_is_pointed_out),
        cmocka_unit_test(one_full_collection_gets_only_a_note),
        cmocka_unit_test(samples_alone_get_advice_too),
        cmocka_unit_test(the_collections_of_pythons_exit_get_no_advice),
        cmocka_unit_test(a_job_that_gets_slower_is_told_what_grew),
        cmocka_unit_test(a_leak_comes_first_and_names_the_line_that_allocates),
        cmocka_unit_test(a_process_that_keeps_growing_is_told_to_record_memory),
        cmocka_unit_test(heavy_operators_are_side_work_unless_they_have_a_backward_pass),
        cmocka_unit_test(anomaly_detection_is_known_by_its_tracebacks),
        cmocka_unit_test(unexplained_time_names_the_option_that_would_explain_it),
        cmocka_unit_test(on_any_samples_the_causes_add_up_to_the_step_and_no_saving_exceeds_it),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    forget_sketches();
    return failed;
}
